// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "output/message.h"

#define PROGRESS_DELAY_MS 500
#define PROGRESS_PERIOD_MS 100
#define ERASE_LINE "\r\033[K"

static bool silent, json;
static const char *place_file;
static uint64_t place_line;
static uint64_t progress_due;
static bool progress_shown;

void message_set_quiet(bool quiet)
{
	silent = quiet;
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

static void put_printable(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text >= ' ' && *text <= '~')
			fputc(*text, out);
		else
			fprintf(out, "\\x%02x", (unsigned char)*text);
	}
}

static __printf(2, 0) void put_line(FILE *out, const char *format, va_list args)
{
	char text[8192];

	vsnprintf(text, sizeof(text), format, args);
	put_printable(out, text);
	fputc('\n', out);
}

static void begin_complaint(void)
{
	progress_end();
	fflush(stdout);
	fputs("cuckooctl: ", stderr);
	if (place_file) {
		put_printable(stderr, place_file);
		fprintf(stderr, ":%" PRIu64 ": ", place_line);
	}
}

void message_error(const char *format, ...)
{
	va_list args;

	begin_complaint();
	va_start(args, format);
	put_line(stderr, format, args);
	va_end(args);
}

void message_warning(const char *format, ...)
{
	va_list args;

	if (silent)
		return;
	begin_complaint();
	fputs("warning: ", stderr);
	va_start(args, format);
	put_line(stderr, format, args);
	va_end(args);
}

void summary(const char *format, ...)
{
	va_list args;

	if (silent || json)
		return;
	progress_end();
	va_start(args, format);
	put_line(stdout, format, args);
	va_end(args);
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
