// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>
#include "read/lines.h"
#include "text/text.h"

#define BLOCK (256 * 1024)
#define NO_DECODER ((iconv_t)(-1))

struct lines {
	FILE *in;
	const char *name;
	uint64_t *bytes;
	char *error;
	uint64_t size; /* read from this file */
	uint64_t number;
	char *next, *end; /* the part of text[] not yet taken */
	bool ended; /* all that is left is in text[] */
	bool bare_cr; /* the last line ended in CR alone */
	iconv_t decoder;
	size_t raw_length;
	/* Two bytes of UTF-16 give up to three of UTF-8. */
	char raw[BLOCK / 2];
	/* A line and its CR, a block, and an LF that stops the search. */
	char text[LINES_LONGEST + 1 + BLOCK + 1];
};

bool lines_fail(struct lines *lines, const char *format, ...)
{
	char *at = lines->error, name[TEXT_MAX];
	size_t length = strlen(lines->name);
	/* Of a long path, the end says most. */
	size_t cut = length > 150 ? length - 150 : 0;
	va_list arguments;

	at += sprintf(at, "%s%s:", cut ? "..." : "",
		      text_quote(name, lines->name + cut, length - cut));
	if (lines->number)
		at += sprintf(at, "%" PRIu64 ":", lines->number);
	*at++ = ' ';
	va_start(arguments, format);
	vsnprintf(at, lines->error + LINES_ERROR_SIZE - at, format, arguments);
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

static bool too_large(struct lines *lines)
{
	return lines_fail(
		lines,
		"the file is larger than the limit of %llu GiB; split it",
		LINES_LARGEST >> 30);
}

static bool not_text(struct lines *lines, const char *nul)
{
	for (const char *at = lines->next; at < nul; at++)
		lines->number += *at == '\n';
	lines->number++;
	return lines_fail(
		lines,
		"the file is not text, as it has a zero byte; unpack it if it is compressed, or save it as plain text or CSV in UTF-8");
}

static bool read_block(struct lines *lines, char *to, size_t size, size_t *got)
{
	*got = fread(to, 1, size, lines->in);
	if (ferror(lines->in))
		return lines_fail(lines, "cannot read the file: %s",
				  strerror(errno));
	lines->ended = *got < size;
	lines->size += *got;
	*lines->bytes += *got;
	return lines->size <= LINES_LARGEST || too_large(lines);
}

/* Moves raw[] to the end of text[], but for a character that is not all there. */
static bool decode(struct lines *lines)
{
	char *from = lines->raw;
	size_t room = BLOCK;

	if (iconv(lines->decoder, &from, &lines->raw_length, &lines->end,
		  &room) == (size_t)-1 &&
	    (errno != EINVAL || lines->ended))
		return lines_fail(
			lines,
			"the file is damaged or cut-off UTF-16; save it again, as UTF-8");
	memmove(lines->raw, from, lines->raw_length);
	return true;
}

static bool accept_text(struct lines *lines)
{
	const char *nul = memchr(lines->next, '\0', lines->end - lines->next);

	*lines->end = '\n';
	return !nul || not_text(lines, nul);
}

static bool refill(struct lines *lines)
{
	size_t kept = lines->end - lines->next, got;

	lines->next = memmove(lines->text, lines->next, kept);
	lines->end = lines->next + kept;
	if (lines->decoder == NO_DECODER) {
		if (!read_block(lines, lines->end, BLOCK, &got))
			return false;
		lines->end += got;
	} else {
		if (!read_block(lines, lines->raw + lines->raw_length,
				sizeof(lines->raw) - lines->raw_length, &got))
			return false;
		lines->raw_length += got;
		if (!decode(lines))
			return false;
	}
	return accept_text(lines);
}

static bool first_fill(struct lines *lines)
{
	struct span head;
	struct stat file;
	size_t got;

	if (!fstat(fileno(lines->in), &file) && S_ISREG(file.st_mode) &&
	    (uint64_t)file.st_size > LINES_LARGEST)
		return too_large(lines);
	if (!read_block(lines, lines->text, sizeof(lines->raw), &got))
		return false;

	head = span_between(lines->text, lines->text + got);
	if (span_starts(head, "\xff\xfe") || span_starts(head, "\xfe\xff")) {
		lines->decoder = iconv_open("UTF-8", "UTF-16");
		if (lines->decoder == NO_DECODER)
			return lines_fail(
				lines,
				"this system cannot read UTF-16; save the file as UTF-8");
		memcpy(lines->raw, lines->text, got);
		lines->raw_length = got;
		return decode(lines) && accept_text(lines);
	}
	if (span_starts(head, "\xef\xbb\xbf"))
		lines->next += 3;
	lines->end += got;
	return accept_text(lines);
}

struct lines *lines_open(FILE *in, const char *name, uint64_t *bytes,
			 char *error)
{
	static struct lines only;
	struct lines *lines = &only;

	*error = '\0';
	/* Pages of the buffers that a short file never reaches cost nothing. */
	memset(lines, 0, offsetof(struct lines, raw));
	lines->in = in;
	lines->name = name;
	lines->bytes = bytes;
	lines->error = error;
	lines->next = lines->text;
	lines->end = lines->text;
	lines->decoder = NO_DECODER;
	if (first_fill(lines))
		return lines;
	lines_close(lines);
	return NULL;
}

bool lines_next(struct lines *lines, struct text_line *line)
{
	char *at;

	for (;;) {
		for (at = lines->next; *at != '\n' && *at != '\r'; at++)
			;
		if (at - lines->next > LINES_LONGEST) {
			lines->number++;
			return lines_fail(
				lines,
				"the line is longer than the limit of %d KiB; put each entry on a line of its own",
				LINES_LONGEST / 1024);
		}
		/* What follows a CR says whether it stands alone. */
		if (lines->ended || at + (*at == '\r') < lines->end)
			break;
		if (!refill(lines))
			return false;
	}
	if (lines->next == lines->end)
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
	return true;
}

void lines_close(struct lines *lines)
{
	if (lines->decoder != NO_DECODER)
		iconv_close(lines->decoder);
}
