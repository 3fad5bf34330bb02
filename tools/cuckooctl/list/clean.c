// SPDX-License-Identifier: GPL-2.0
/* What editors, terminals and cautious authors do to a key, and where comments start. */
#include <sys/param.h>
#include "list/reader.h"
#include "text/word.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Returns the ASCII that a character stands for, 0 if it takes no room, or else -1. */
static int ascii_of(unsigned int code)
{
	if (code == 0xa0 || (code >= 0x2000 && code <= 0x200a) ||
	    code == 0x202f || code == 0x3000)
		return ' ';
	if ((code >= 0x2010 && code <= 0x2015) || code == 0x2212)
		return '-';
	if (code >= 0xff01 && code <= 0xff5e)
		return code - 0xff01 + '!';
	if (code == 0xad || (code >= 0x200b && code <= 0x200f) ||
	    code == 0x2060 || code == 0xfeff)
		return 0;
	return -1;
}

/* Returns how many bytes at @at stand for *@ascii. */
static size_t next_character(const char *at, const char *end, int *ascii)
{
	const unsigned char *bytes = (const unsigned char *)at;
	size_t length = utf8_length(at);

	*ascii = -1;
	if (*at == '[' && end - at > 2 && (at[1] == '.' || at[1] == ':') &&
	    at[2] == ']') {
		*ascii = at[1];
		return 3;
	}
	if (*at == '\\' && at[1] == '/') {
		*ascii = '/';
		return 2;
	}
	if (*at == '\033' && at[1] == '[') {
		*ascii = 0;
		return MIN(3 + strspn(at + 2, "0123456789;"),
			   (size_t)(end - at));
	}
	if (*at == '\032') /* DOS ends a file with it */
		*ascii = 0;
	else if (length == 2)
		*ascii = ascii_of((bytes[0] & 31) << 6 | (bytes[1] & 63));
	else if (length == 3)
		*ascii = ascii_of((bytes[0] & 15) << 12 | (bytes[1] & 63) << 6 |
				  (bytes[2] & 63));
	else if (!length) /* Windows-1252 */
		*ascii = *bytes == 0xa0			  ? ' ' :
			 *bytes == 0x96 || *bytes == 0x97 ? '-' :
							    -1;
	return length ?: 1;
}

struct span clean_text(char *text, size_t length)
{
	char *out = text, *end = text + length;

	*end = '\0';
	for (const char *at = text; at < end;) {
		size_t taken = 1;
		int ascii = -1;

		if (*at < ' ' || *at > '~' || *at == '[' || *at == '\\')
			taken = next_character(at, end, &ascii);
		for (size_t i = 0; ascii < 0 && i < taken; i++)
			*out++ = at[i];
		if (ascii > 0)
			*out++ = ascii;
		at += taken;
	}
	*out = '\0';
	return span_trim(span_between(text, out));
}

const char *find_unquoted(struct span text, const char *characters)
{
	for (const char *at = text.start; at < text.end; at++) {
		/* One that is never closed is a sign for inches. */
		if (*at == '"')
			at = span_find(span_between(at + 1, text.end), '"') ?:
									      at;
		else if (*at && strchr(characters, *at))
			return at;
	}
	return text.end;
}

const char *find_comment(struct span line)
{
	struct span rest = line;

	for (;; rest.start++) {
		rest.start = find_unquoted(rest, "#;");
		if (span_empty(rest))
			return rest.end;
		/* A spreadsheet's errors are cells. */
		if (*rest.start == '#' && !span_starts(rest, "#N/A") &&
		    !span_starts(rest, "#REF!") &&
		    !span_starts(rest, "#VALUE!") &&
		    !span_starts(rest, "#NAME?"))
			return rest.start;
		if (*rest.start == ';' &&
		    (rest.start == line.start || is_blank(rest.start[-1]) ||
		     (rest.start - line.start > 1 &&
		      !memcmp(rest.start - 2, NO_BREAK_SPACE, 2))))
			return rest.start;
	}
}

struct span next_line(struct span *head)
{
	struct span line = {};

	while (span_empty(line) && !span_empty(*head)) {
		line.start = head->start;
		while (!span_empty(*head) && *head->start != '\n' &&
		       *head->start != '\r')
			head->start++;
		line.end = head->start;
		head->start += !span_empty(*head);
		line = span_trim(span_between(line.start, find_comment(line)));
	}
	return line;
}
