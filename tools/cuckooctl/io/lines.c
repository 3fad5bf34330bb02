// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include "io/lines.h"
#include "text/buffer.h"
#include "text/text.h"

#define BLOCK (128 * 1024)
/* Two bytes of UTF-16 give up to three of UTF-8. */
#define ROOM (2 * BLOCK)
#define NO_DECODER ((iconv_t)(-1))

struct lines {
	FILE *in;
	const char *name; /* NULL if live */
	char *error;
	size_t longest;
	uint64_t size; /* read from this file */
	uint64_t number;
	char *text;
	size_t capacity;
	char *next, *end; /* the part of @text not yet taken; a zero follows */
	bool ended; /* all that is left is in @text */
	bool bare_cr; /* the last line ended in CR alone */
	bool skipping; /* the rest of a bad line */
	iconv_t decoder;
	size_t raw_length;
	char raw[BLOCK];
};

bool lines_fail(struct lines *lines, const char *format, ...)
{
	struct buffer error = buffer_on(lines->error, LINES_ERROR_SIZE);
	char name[TEXT_MAX];
	va_list arguments;

	if (lines->name) {
		size_t length = strlen(lines->name);
		/* Of a long path, the end says most. */
		size_t cut = length > 150 ? length - 150 : 0;

		buffer_printf(&error, "%s%s:", cut ? "..." : "",
			      text_quote(name, lines->name + cut,
					 length - cut));
		if (lines->number)
			buffer_printf(&error, "%" PRIu64 ":", lines->number);
		buffer_char(&error, ' ');
	}
	va_start(arguments, format);
	buffer_vprintf(&error, format, arguments);
	va_end(arguments);
	return false;
}

bool lines_refuse(struct lines *lines, struct span token, const char *phrase)
{
	char quoted[TEXT_MAX];

	return lines_fail(lines, "'%s' %s",
			  text_quote(quoted, token.start, span_length(token)),
			  phrase);
}

uint64_t lines_number(const struct lines *lines)
{
	return lines->number;
}

void lines_blame(struct lines *lines, uint64_t number)
{
	lines->number = number;
}

/* Stops as soon as the line is whole, or known to be bad. */
static size_t read_arrived(struct lines *lines, char *to, size_t size)
{
	size_t got = 0, kept = lines->end - lines->next;
	int c;

	while (got < size && (c = getc_unlocked(lines->in)) != EOF) {
		to[got++] = c;
		if (c == '\n' || kept + got > lines->longest ||
		    (!c && lines->decoder == NO_DECODER))
			break;
	}
	return got;
}

static bool read_block(struct lines *lines, char *to, size_t size, size_t *got)
{
	*got = lines->name ? fread(to, 1, size, lines->in) :
			     read_arrived(lines, to, size);
	if (ferror(lines->in))
		return lines_fail(lines, "cannot read the file: %s",
				  strerror(errno));
	lines->ended = feof(lines->in);
	lines->size += *got;
	return !lines->name || lines->size <= LINES_LARGEST ||
	       lines_fail(lines, LINES_TOO_LARGE);
}

/* Moves raw[] to the end of @text, but for a character that is not all there. */
static bool decode_raw(struct lines *lines)
{
	char *from = lines->raw;
	size_t room = ROOM;

	if (iconv(lines->decoder, &from, &lines->raw_length, &lines->end,
		  &room) == (size_t)-1 &&
	    (errno != EINVAL || lines->ended))
		return lines_fail(
			lines,
			"the file is damaged or cut-off UTF-16; save it again, as UTF-8");
	memmove(lines->raw, from, lines->raw_length);
	return true;
}

/* Takes the file's first @size bytes, which are at the start of @text. */
static bool take_head(struct lines *lines, size_t size)
{
	struct span head = span_between(lines->text, lines->text + size);
	bool little = span_skip(&head, "\xff\xfe");

	if (!little && !span_skip(&head, "\xfe\xff")) {
		if (span_starts(head, "\xef\xbb\xbf"))
			lines->next += 3;
		lines->end += size;
		return true;
	}
	lines->decoder = iconv_open("UTF-8", little ? "UTF-16LE" : "UTF-16BE");
	if (lines->decoder == NO_DECODER)
		return lines_fail(
			lines,
			"this system cannot read UTF-16; save the file as UTF-8");
	lines->raw_length = span_length(head);
	memcpy(lines->raw, head.start, lines->raw_length);
	return decode_raw(lines);
}

static bool make_room(struct lines *lines)
{
	size_t kept = lines->end - lines->next;

	if (kept && lines->next != lines->text)
		memmove(lines->text, lines->next, kept);
	if (kept + ROOM >= lines->capacity) {
		char *text = realloc(lines->text, 2 * (kept + ROOM));

		if (!text)
			return lines_fail(
				lines, "there is no memory to read the file");
		lines->text = text;
		lines->capacity = 2 * (kept + ROOM);
	}
	lines->next = lines->text;
	lines->end = lines->text + kept;
	return true;
}

static bool append_block(struct lines *lines)
{
	size_t got;

	if (lines->decoder != NO_DECODER) {
		if (!read_block(lines, lines->raw + lines->raw_length,
				BLOCK - lines->raw_length, &got))
			return false;
		lines->raw_length += got;
		return decode_raw(lines);
	}
	if (!read_block(lines, lines->end, BLOCK, &got))
		return false;
	if (got == lines->size)
		return take_head(lines, got);
	lines->end += got;
	return true;
}

static bool refill(struct lines *lines)
{
	bool good = make_room(lines) && append_block(lines);

	if (!good) {
		lines->next = lines->end;
		lines->ended = true;
	}
	*lines->end = '\0';
	return good;
}

struct lines *lines_open_live(FILE *in, char *error)
{
	struct lines *lines = calloc(1, sizeof(*lines));
	char *text = calloc(1, 1);

	if (!lines || !text) {
		snprintf(error, LINES_ERROR_SIZE,
			 "there is no memory to read a file");
		free(lines);
		free(text);
		return NULL;
	}
	*error = '\0';
	lines->in = in;
	lines->error = error;
	lines->longest = LINES_LONGEST_LIVE;
	lines->text = text;
	lines->next = text;
	lines->end = text;
	lines->decoder = NO_DECODER;
	return lines;
}

struct lines *lines_open(FILE *in, const char *name, char *error)
{
	struct lines *lines = lines_open_live(in, error);

	if (lines) {
		lines->name = name;
		lines->longest = LINES_LONGEST;
	}
	return lines;
}

void lines_close(struct lines *lines)
{
	if (!lines)
		return;
	if (lines->decoder != NO_DECODER)
		iconv_close(lines->decoder);
	free(lines->text);
	free(lines);
}

bool lines_peek(struct lines *lines, size_t size, struct span *text)
{
	while (!lines->ended && (size_t)(lines->end - lines->next) < size)
		if (!refill(lines))
			return false;
	*text = span_between(lines->next, lines->end);
	return true;
}

bool lines_take(struct lines *lines, struct span *block)
{
	if (!lines_peek(lines, 1, block))
		return false;
	lines->next = lines->end;
	return !span_empty(*block);
}

static bool skip_bad_line(struct lines *lines)
{
	char *at;

	while (!(at = memchr(lines->next, '\n', lines->end - lines->next))) {
		lines->next = lines->end;
		if (lines->ended || !refill(lines))
			return false;
	}
	lines->next = at + 1;
	lines->skipping = false;
	return true;
}

static bool refuse_line(struct lines *lines, bool too_long)
{
	lines->number++;
	lines->skipping = true;
	if (!lines->name && too_long)
		return lines_fail(lines,
				  "the line is longer than 1 MiB; split it");
	if (!lines->name)
		return lines_fail(
			lines,
			"the line has a NUL byte; save the file as plain text, in ASCII or UTF-8");
	if (too_long)
		return lines_fail(
			lines,
			"the line is longer than the limit of 64 KiB; put each entry on a line of its own");
	return lines_fail(
		lines,
		"the file is not text, as it has a zero byte; unpack it if it is an archive, or save it as plain text or CSV in UTF-8");
}

/* Returns where the next line ends, or NULL on failure. */
static char *find_line_end(struct lines *lines)
{
	/* A feeder that looks only for LF must not start a command by a CR. */
	const char *ends = lines->name ? "\r\n" : "\n";

	if (lines->skipping && !skip_bad_line(lines))
		return NULL;
	for (;;) {
		size_t length = strcspn(lines->next, ends);
		char *at = lines->next + length;

		if (length > lines->longest || (!*at && at < lines->end)) {
			refuse_line(lines, length > lines->longest);
			return NULL;
		}
		/* What follows a CR says whether it stands alone. */
		if (lines->ended || at + (*at == '\r') < lines->end)
			return at;
		if (!refill(lines))
			return NULL;
	}
}

bool lines_next(struct lines *lines, struct text_line *line)
{
	char *at;

	*lines->error = '\0';
	at = find_line_end(lines);
	line->number = lines->number;
	if (!at || lines->next == lines->end)
		return false;

	line->text = lines->next;
	line->length = at - lines->next;
	line->number = ++lines->number;
	line->unfinished = at == lines->end;
	if (*at == '\r' && at + 1 == lines->end)
		line->unfinished = !lines->bare_cr;
	else if (*at == '\r' && at[1] == '\n')
		at++;
	lines->bare_cr = *at == '\r';
	lines->next = at + (at < lines->end);
	while (line->length && line->text[line->length - 1] == '\r')
		line->length--;
	line->text[line->length] = '\0';
	if (!lines->name && strchr(line->text, '\r'))
		return lines_fail(
			lines,
			"the line has a carriage return in it; end lines with LF or CRLF");
	return true;
}
