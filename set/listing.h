/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Listing contents beside their writers. Evictions and rebuilds move keys about a
 * shard, so no cursor into one is safe once its lock is dropped. But no key ever
 * changes shard, and a listing copies each one whole. All of this sleeps.
 */
#ifndef CUCKOO_LISTING_H
#define CUCKOO_LISTING_H

#include "set/entry.h"

/* The entries that one part had at an instant. It holds their comments. */
struct cuckoo_snapshot {
	u32 *records;
	size_t size;
	u32 count;
	u32 part;
	u8 head_words, key_words; /* of a record */
	bool comments; /* whether any has one */
};

/* A listing in progress. Start it zeroed; one task uses it at a time. */
struct cuckoo_listing {
	struct cuckoo_contents *contents; /* NULL if there is none */
	struct cuckoo_snapshot snapshot;
	u32 next_part;
	u32 at; /* the next record */
	u32 read_to; /* where the last reading stopped */
};

/* For a kind of set to fill a zeroed snapshot, with up to @count entries. */
int cuckoo_snapshot_start(struct cuckoo_snapshot *snapshot,
			  const struct cuckoo_contents *contents, u32 part,
			  u32 count);
void cuckoo_snapshot_add(struct cuckoo_snapshot *snapshot,
			 struct cuckoo_contents *contents, const u32 *key,
			 const struct cuckoo_value *value);

/* It takes a reference of its own. The kind must have snapshots. */
void cuckoo_listing_start(struct cuckoo_listing *listing,
			  struct cuckoo_contents *contents);
/*
 * Fills some of @entries, and returns how many, 0 at the end, or an error. The
 * same come again until cuckoo_listing_advance() says that they have arrived.
 */
int cuckoo_listing_read(struct cuckoo_listing *listing,
			const struct cuckoo_entries *entries);
void cuckoo_listing_advance(struct cuckoo_listing *listing);
/*
 * The other way to read one. Returns 1 with the next entry, which lasts until the
 * next call, 0 at the end, or an error.
 */
int cuckoo_listing_next(struct cuckoo_listing *listing,
			struct cuckoo_found *found);
void cuckoo_listing_end(struct cuckoo_listing *listing);

#endif
