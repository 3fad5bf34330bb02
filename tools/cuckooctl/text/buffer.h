/* SPDX-License-Identifier: GPL-2.0 */
/* Text that is built piece by piece. It is always terminated, and cut to fit. */
#ifndef CUCKOOCTL_TEXT_BUFFER_H
#define CUCKOOCTL_TEXT_BUFFER_H

#include <stdarg.h>
#include <string.h>
#include "util.h"

/* Any line of options fits, and any entry with its comment. */
#define BUFFER_LINE 4096

struct buffer {
	char *text;
	size_t length;
	size_t size;
};

/* An empty text in the @size bytes at @text. */
static inline struct buffer buffer_on(char *text, size_t size)
{
	*text = '\0';
	return (struct buffer){ text, 0, size };
}

#define DECLARE_BUFFER(name, size) \
	char name##_bytes[size];   \
	struct buffer name = buffer_on(name##_bytes, sizeof(name##_bytes))

static inline void buffer_put(struct buffer *buffer, const char *bytes,
			      size_t length)
{
	size_t room = buffer->size - 1 - buffer->length;

	if (length > room)
		length = room;
	memcpy(buffer->text + buffer->length, bytes, length);
	buffer->length += length;
	buffer->text[buffer->length] = '\0';
}

static inline void buffer_add(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

static inline void buffer_char(struct buffer *buffer, char c)
{
	if (buffer->length + 1 < buffer->size) {
		buffer->text[buffer->length++] = c;
		buffer->text[buffer->length] = '\0';
	}
}

/* Adds @separator, unless the text is empty. */
static inline void buffer_separate(struct buffer *buffer, const char *separator)
{
	if (buffer->length)
		buffer_add(buffer, separator);
}

/* Goes back to a @length that it had. */
static inline void buffer_cut(struct buffer *buffer, size_t length)
{
	buffer->length = length;
	buffer->text[length] = '\0';
}

__printf(2, 3) void buffer_printf(struct buffer *buffer, const char *format,
				  ...);
__printf(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format,
				   va_list args);
/* Several times as quick as "%llu", which tells in a listing of millions. */
void buffer_number(struct buffer *buffer, unsigned long long number);
/* Two digits for each byte. */
void buffer_hex(struct buffer *buffer, const void *bytes, size_t count);
/* Adds @text, with \xNN for all but printable ASCII and for what is in @also. */
void buffer_escape(struct buffer *buffer, const char *text, const char *also);

#endif
