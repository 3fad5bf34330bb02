/* SPDX-License-Identifier: GPL-2.0 */
/* JSON: how to know it, and a document that is held whole, as nft's dump is. */
#ifndef CUCKOOCTL_DOCUMENT_H
#define CUCKOOCTL_DOCUMENT_H

#include <jansson.h>
#include "io/lines.h"

/* Whether it starts as an object or an array does, and not as [2001:db8::7]:443. */
bool starts_like_json(struct span text);

/* Returns a root for json_decref(), or NULL after writing a failure. */
json_t *document_read(struct lines *lines);

#endif
