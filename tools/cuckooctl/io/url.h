/* SPDX-License-Identifier: GPL-2.0 */
/* A URL and its headers as the user gives them. Either may hold a secret. */
#ifndef CUCKOOCTL_URL_H
#define CUCKOOCTL_URL_H

#include <stdbool.h>
#include "text/buffer.h"

/* Whether @text starts with SCHEME://. */
bool is_url(const char *text);
/* Adds the scheme and the host to @origin. Returns NULL, or a sentence on what is wrong. */
const char *url_check(const char *url, struct buffer *origin);

/* Likewise for "NAME: VALUE" or "@FILE". */
const char *header_check(const char *text);
/* Adds the lines that @text stands for. Returns false after adding a sentence to @fault. */
bool header_read(struct buffer *lines, const char *text, const char *directory,
		 struct buffer *fault);

#endif
