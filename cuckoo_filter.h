/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cuckoo filter: an approximate set of fixed capacity, with deletion.
 *
 * cuckoo_filter_lookup() has the contexts and the bound of a table's lookup, and
 * may run beside everything but cuckoo_filter_free(). All else sleeps, and runs
 * one at a time under the filter's mutex.
 */
#ifndef CUCKOO_FILTER_H
#define CUCKOO_FILTER_H

#include <linux/mutex.h>
#include <linux/seqlock.h>
#include <linux/siphash.h>
#include <linux/spinlock.h>

#include "core/memory.h"
#include "core/path.h"

#define CUCKOO_FILTER_SLOTS 4
#define CUCKOO_SEED_SIZE 16

struct cuckoo_filter {
	seqcount_t seq; /* odd while a bucket changes */
	u32 buckets;
	u32 bits;
	u64 ones; /* the lowest bit of each of a bucket's fingerprints */
	siphash_key_t key;
	u8 *data;

	spinlock_t section; /* held while @seq is odd, and for a last pass */
	struct mutex lock; /* all that changes */
	u64 capacity;
	u64 count;
	u64 paths[CUCKOO_MOVE_BINS];
	struct cuckoo_account *account;
};

/* Takes 8, 12 or 16 @bits. Returns a filter with a random seed, or ERR_PTR(). */
struct cuckoo_filter *cuckoo_filter_new(struct cuckoo_account *account,
					u64 capacity, unsigned int bits);
/* Fills a filter of the same capacity and bits, which nobody else has yet. */
void cuckoo_filter_copy(struct cuckoo_filter *to, struct cuckoo_filter *from);
/* No reader or writer may be left. Takes NULL. */
void cuckoo_filter_free(struct cuckoo_filter *filter);

bool cuckoo_filter_lookup(const struct cuckoo_filter *filter, const u32 *key,
			  unsigned int words);
/*
 * Stores one more copy of the key. Fails, changing nothing, with -ENOSPC if the
 * filter is full, -EMLINK if copies fill both the key's buckets, or -ENOMEM.
 */
int cuckoo_filter_add(struct cuckoo_filter *filter, const u32 *key,
		      unsigned int words);
/* Removes one copy, and returns whether there was one. */
bool cuckoo_filter_del(struct cuckoo_filter *filter, const u32 *key,
		       unsigned int words);
void cuckoo_filter_clear(struct cuckoo_filter *filter);

u64 cuckoo_filter_count(struct cuckoo_filter *filter);
/* The size of the array at @data. */
size_t cuckoo_filter_size(const struct cuckoo_filter *filter);

void cuckoo_filter_seed(const struct cuckoo_filter *filter, u8 *seed);
/* Sets the seed and a piece of the array, in a filter that has no reader yet. */
void cuckoo_filter_write(struct cuckoo_filter *filter, const u8 *seed,
			 size_t offset, const void *piece, size_t length);

/* What adding the key would do. Returns 0 or -ENOMEM. */
int cuckoo_filter_plan(struct cuckoo_filter *filter, const u32 *key,
		       unsigned int words, struct cuckoo_insert_plan *plan);

/* A fatal signal cuts the next three short, and their answer is then void. */

/* The fingerprints that two filters share; none unless seed and shape agree. */
u64 cuckoo_filter_common(struct cuckoo_filter *a, struct cuckoo_filter *b);
/* Adds the filter's figures to @stats. */
void cuckoo_filter_bucket_stats(struct cuckoo_filter *filter,
				struct cuckoo_bucket_stats *stats);
/* Returns NULL or a broken invariant. */
const char *cuckoo_filter_check(struct cuckoo_filter *filter);

#endif
