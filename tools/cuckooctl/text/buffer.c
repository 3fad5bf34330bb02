// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "text/buffer.h"

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	char *end = buffer->text + buffer->length;

	vsnprintf(end, buffer->size - buffer->length, format, args);
	buffer->length += strlen(end);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(buffer, format, args);
	va_end(args);
}

void buffer_number(struct buffer *buffer, unsigned long long number)
{
	if (number >= 10)
		buffer_number(buffer, number / 10);
	buffer_char(buffer, '0' + number % 10);
}

void buffer_hex(struct buffer *buffer, const void *bytes, size_t count)
{
	for (const unsigned char *byte = bytes; count--; byte++) {
		buffer_char(buffer, "0123456789abcdef"[*byte >> 4]);
		buffer_char(buffer, "0123456789abcdef"[*byte & 15]);
	}
}

void buffer_escape(struct buffer *buffer, const char *text, const char *also)
{
	for (; *text; text++) {
		if (*text >= ' ' && *text <= '~' && !strchr(also, *text)) {
			buffer_char(buffer, *text);
		} else {
			buffer_add(buffer, "\\x");
			buffer_hex(buffer, text, 1);
		}
	}
}
