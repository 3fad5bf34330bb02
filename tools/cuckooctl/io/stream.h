/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bytes on their way to the line reader: from a server, and through an unpacker.
 * A stream ends cleanly only if it was whole. Nothing here prints or exits.
 */
#ifndef CUCKOOCTL_STREAM_H
#define CUCKOOCTL_STREAM_H

#include <stdbool.h>
#include <stdio.h>
#include "text/buffer.h"

/*
 * Both return a stream for fclose(), or NULL. When they or a read fail, they add
 * a sentence to @fault, unless it has one. It names no file, and no part of a URL.
 */
FILE *fetch_open(const char *url, struct buffer *fault);
/* Gives what @in holds, unpacked if it is packed. @in stays the caller's. */
FILE *unpack_open(FILE *in, struct buffer *fault);

/* Whether @text starts with SCHEME://. */
bool is_url(const char *text);
/* Adds the scheme and host, since secrets sit in the rest. False if it is no URL. */
bool url_origin(struct buffer *out, const char *url);

/* Returns -1, as a read that fails does. */
static inline __printf(2, 3) int stream_fail(struct buffer *fault,
					     const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!fault->length)
		buffer_vprintf(fault, format, arguments);
	va_end(arguments);
	return -1;
}

#endif
