/* SPDX-License-Identifier: GPL-2.0 */
/* A file that is one JSON document, for the readers of lists and of nft's dumps. */
#ifndef CUCKOOCTL_DOCUMENT_H
#define CUCKOOCTL_DOCUMENT_H

#include <jansson.h>
#include "io/lines.h"

enum document_kind {
	DOCUMENT_READ,
	DOCUMENT_NONE, /* other text, or several values, as JSON lines are */
	/* With the next two, a failure has been written. */
	DOCUMENT_DOUBTFUL, /* too large or not valid; it may do as lines */
	DOCUMENT_REFUSED,
};

/*
 * Takes no line of @lines. With DOCUMENT_READ it gives the @text, and a @root for
 * json_decref(). @flags are Jansson's.
 */
enum document_kind document_read(struct lines *lines, size_t flags,
				 struct span *text, json_t **root);

/* Whether it starts as an object or an array does, and not as [2001:db8::7]:443. */
bool starts_like_json(struct span text);

#endif
