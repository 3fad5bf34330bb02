// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "io/message.h"
#include "text/buffer.h"

#define SENTENCE_MAX 8192
#define PROGRESS_DELAY_MS 500
#define PROGRESS_PERIOD_MS 100
#define ERASE_LINE "\r\033[K"

static bool silent, json;
static char last_error[SENTENCE_MAX];
static const char *place_file;
static uint64_t place_line;
static uint64_t progress_due;
static bool progress_shown;

void message_set_quiet(bool quiet)
{
	silent = quiet;
}

bool message_is_quiet(void)
{
	return silent;
}

void message_set_json(bool wanted)
{
	json = wanted;
}

void message_set_place(const char *file, uint64_t line)
{
	place_file = file;
	place_line = line;
}

/* Where the rest of a URL starts, if the word at @text is one, or a mistyped one. */
static char *url_rest(char *text, char *end)
{
	char *slashes = memmem(text, end - text, "://", 3),
	     *at = memchr(text, '@', end - text);
	char *colon = at ? memchr(text, ':', at - text) : NULL;

	if (slashes)
		return slashes + 3;
	for (char *http = text; (http = strcasestr(http, "http")) && http < end;
	     http++) {
		char *after = http + 4 + (http[4] == 's' || http[4] == 'S');

		if (*after == ':' || *after == ';' || !strncmp(after, "//", 2))
			return after + strspn(after, ":;/");
	}
	return colon ? colon + 1 : NULL;
}

/* A URL in the wrong place is quoted like any word, but may hold a secret. */
static void hide_urls(char *text)
{
	for (; *text; text += strcspn(text, " "), text += !!*text) {
		char *end = strchrnul(text, ' '), *rest;

		while (end > text && strchr("':;,)", end[-1]))
			end--;
		rest = url_rest(text, end);
		/* Cut short, a password looks like a host. */
		if (rest && rest < end &&
		    (rest + strcspn(rest, "@/?#") < end || end[-1] == '.')) {
			*rest = '*';
			memmove(rest + 1, end, strlen(end) + 1);
		}
	}
}

static __printf(2, 0) void put_sentence(struct buffer *out, const char *format,
					va_list args)
{
	DECLARE_BUFFER(text, SENTENCE_MAX);

	buffer_vprintf(&text, format, args);
	hide_urls(text.text);
	buffer_escape(out, text.text, "");
}

static void complain(const char *kind, const char *sentence)
{
	DECLARE_BUFFER(place, SENTENCE_MAX);

	progress_end();
	fflush(stdout);
	if (place_file) {
		buffer_escape(&place, place_file, "");
		buffer_printf(&place, ":%" PRIu64 ": ", place_line);
	}
	fprintf(stderr, "cuckooctl: %s%s%s\n", place.text, kind, sentence);
}

void message_error(const char *format, ...)
{
	struct buffer text = buffer_on(last_error, sizeof(last_error));
	va_list args;

	va_start(args, format);
	put_sentence(&text, format, args);
	va_end(args);
	complain("", text.text);
}

const char *message_last_error(void)
{
	return last_error;
}

void message_warning(const char *format, ...)
{
	DECLARE_BUFFER(text, SENTENCE_MAX);
	va_list args;

	if (silent)
		return;
	va_start(args, format);
	put_sentence(&text, format, args);
	va_end(args);
	complain("warning: ", text.text);
}

/* It goes round stdout's buffer: work that is done does not fail for want of it. */
void summary(const char *format, ...)
{
	DECLARE_BUFFER(text, SENTENCE_MAX);
	va_list args;

	if (silent || json)
		return;
	progress_end();
	va_start(args, format);
	put_sentence(&text, format, args);
	va_end(args);
	fflush(stdout);
	dprintf(STDOUT_FILENO, "%s\n", text.text);
}

void progress(const char *verb, uint64_t entries, uint64_t done, uint64_t total)
{
	struct timespec clock;
	uint64_t now;

	if (silent || progress_due == UINT64_MAX)
		return;
	clock_gettime(CLOCK_MONOTONIC, &clock);
	now = clock.tv_sec * 1000ULL + clock.tv_nsec / 1000000;
	if (!progress_due)
		progress_due = isatty(STDERR_FILENO) ? now + PROGRESS_DELAY_MS :
						       UINT64_MAX;
	if (now < progress_due)
		return;

	fprintf(stderr, ERASE_LINE "%s: %s keys", verb, COUNT(entries));
	if (total && done <= total)
		fprintf(stderr, " (%" PRIu64 "%%)", 100 * done / total);
	fflush(stderr);
	progress_shown = true;
	progress_due = now + PROGRESS_PERIOD_MS;
}

void progress_end(void)
{
	if (progress_shown) {
		fputs(ERASE_LINE, stderr);
		fflush(stderr);
	}
	progress_shown = false;
	progress_due = 0;
}

void *allocated(void *memory)
{
	if (!memory)
		exit(fail("out of memory; free some and try again"));
	return memory;
}

void *array_grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return allocated(reallocarray(array, count ? 2 * count : 1, size));
}

const char *size_format(char *out, uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double size = bytes;
	size_t unit = 0;

	for (; size >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	snprintf(out, TEXT_MAX, "%.*f %s", unit ? 1 : 0, size, units[unit]);
	return out;
}
