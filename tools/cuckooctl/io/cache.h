/* SPDX-License-Identifier: GPL-2.0 */
/* The last good copy of each URL, in a file of its own. Nothing here prints. */
#ifndef CUCKOOCTL_CACHE_H
#define CUCKOOCTL_CACHE_H

#include "io/fetch.h"
#include "io/source.h"

/* It starts the file, and the body follows. */
struct stamp {
	struct validators validators;
	int64_t time; /* when the server last gave or confirmed the body; 0 if there is none */
	int64_t refused,
		wait; /* when it last said Retry-After, and its seconds */
	uint64_t unmarked;
	uint64_t digest; /* of the body, and then of the above */
};

struct copy {
	uint64_t key;
	struct stamp stamp;
	struct body body;
	uint64_t digest; /* of the body */
	bool damaged; /* and so it is as if there were none */
};

/* FNV-1a, which goes on from @hash. */
uint64_t cache_hash(uint64_t hash, const void *bytes, size_t size);

/* Returns a file with no name in the cache's folder, or -1. */
int cache_scratch(void);
/* Fills in what there is of the copy with this key. */
void cache_read(struct copy *copy);
/* Writes its stamp, and the body too if one is given. A failure leaves what was there. */
void cache_write(struct copy *copy, const struct body *body);

#endif
