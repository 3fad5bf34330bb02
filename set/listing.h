/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading contents back, in the ABI's terms. All of it sleeps, needs a reference
 * to the contents, and may run beside writers.
 */
#ifndef CUCKOO_QUERY_H
#define CUCKOO_QUERY_H

#include "set/contents.h"

/* A listing in progress. Start it zeroed; one task uses it at a time. */
struct cuckoo_listing {
	struct cuckoo_contents *contents; /* NULL if there is none */
	u32 parts_done; /* over both maps */
	u32 *copy; /* of the last of them */
	size_t size;
	size_t at, end; /* in words */
};

int cuckoo_query_get(struct cuckoo_contents *contents,
		     struct cuckoo_entry *entry);
/* Fills the spec and the counts of entries, and adds to the bytes. */
void cuckoo_query_info(struct cuckoo_contents *contents,
		       struct cuckoo_info_ext *info);
/* Returns NULL or a broken invariant. Writers wait meanwhile. */
const char *cuckoo_query_check(struct cuckoo_contents *contents);
/* These two want what they fill to be zero. */
void cuckoo_query_stats(struct cuckoo_contents *contents,
			struct cuckoo_stats *stats);
int cuckoo_query_explain(struct cuckoo_contents *contents,
			 struct cuckoo_explain *explain);

/* It takes a reference of its own. Not for filters. */
void cuckoo_listing_start(struct cuckoo_listing *listing,
			  struct cuckoo_contents *contents);
/* Returns how many it filled, 0 at the end, or an error, which loses none. */
int cuckoo_listing_read(struct cuckoo_listing *listing,
			struct cuckoo_entry *entries, u32 count);
void cuckoo_listing_end(struct cuckoo_listing *listing);

#endif
