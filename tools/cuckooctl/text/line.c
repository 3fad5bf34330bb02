// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "text/line.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum line_result line_read(struct line *line, FILE *in)
{
	size_t length = 0;
	int c;

	while (line->unfinished) {
		c = getc_unlocked(in);
		if (c == EOF)
			return LINE_END;
		line->unfinished = c != '\n';
	}

	c = getc_unlocked(in);
	if (c == EOF)
		return LINE_END;
	line->number++;
	line->unfinished = true;
	for (; c != '\n' && c != EOF; c = getc_unlocked(in)) {
		if (!c || length == LINE_LENGTH_MAX) {
			line->fault =
				c ? "the line is longer than 1 MiB; split it" :
				    "the line has a NUL byte; save the file as plain text, in ASCII or UTF-8";
			return LINE_BAD;
		}
		line->buffer[length++] = c;
	}
	if (c == EOF && ferror(in))
		return LINE_END;
	line->unfinished = c == EOF;

	if (length && line->buffer[length - 1] == '\r')
		length--;
	line->buffer[length] = '\0';
	line->text = line->buffer;
	if (line->number == 1 &&
	    !strncmp(line->text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line->text += strlen(BYTE_ORDER_MARK);
	return LINE_READ;
}
