/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keys seen so far, at under 16 bytes each whatever their size. A filter
 * stores a copy for every add, so a list's duplicates have to go first.
 *
 * Only a keyed digest is kept. Two keys that differ share one with probability
 * 2^-95, so a list of 4,000,000,000 loses a key once in 5,000,000,000 loads.
 */
#ifndef CUCKOOCTL_SEEN_H
#define CUCKOOCTL_SEEN_H

#include "text/text.h"

struct seen;

/* Returns NULL, with errno, on failure. */
struct seen *seen_new(void);
void seen_free(struct seen *seen);

/* Returns 0 for a new key, -EEXIST for a duplicate, or -ENOMEM. */
int seen_add(struct seen *seen, const struct key *key);

#endif
