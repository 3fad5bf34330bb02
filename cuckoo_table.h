/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An exact cuckoo hash table: words in, words out. cuckoo_table.c tells how it
 * works.
 *
 * A lookup needs rcu_read_lock(), with interrupts on, and on PREEMPT_RT preemption
 * too. It may run beside all but cuckoo_table_free(). Its work is bounded whatever
 * writers do: CUCKOO_PASSES passes over two buckets that take no lock and write
 * nothing, and if a writer spoils every one, a last under the shard's spinlock.
 *
 * All else here sleeps. Writers work through a cursor, which locks one shard, so
 * that those on different shards run in parallel. A task holds one cursor at a
 * time. Packets write by core/dynamic.h, which says what that means for cursors.
 */
#ifndef CUCKOO_TABLE_H
#define CUCKOO_TABLE_H

#include <linux/atomic.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/rcupdate.h>
#include <linux/seqlock.h>
#include <linux/siphash.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "core/array.h"
#include "core/memory.h"
#include "core/path.h"

#define CUCKOO_ABSENT (-1)
#define CUCKOO_AGAIN (-2) /* one quick pass could not tell */

/**
 * struct cuckoo_shard - a share of the keys, described in one cache line
 * @seq: odd while @array or anything in it changes
 * @lock: held while @seq is odd, never for more than one short path
 * @array: the entries
 * @cursor: in a table that packets write, the cursor that holds the shard
 * @grow_at: in one that they add to, the count at which it should grow
 * @crowded: and whether packets have asked for that
 * @throttling: in a meter, the last packet to take @lock was over the rate
 */
struct cuckoo_shard {
	seqcount_t seq;
	spinlock_t lock; /* all the rest, against readers and packets */
	struct cuckoo_array array;
	struct cuckoo_cursor *cursor;
	u32 grow_at;
	bool crowded;
	bool throttling;
	unsigned long direct; /* inserts that moved nothing */
} ____cacheline_aligned;

enum cuckoo_cause {
	CUCKOO_GROWN,
	CUCKOO_SHRUNK,
	CUCKOO_WIDENED,
	CUCKOO_RESALTED,
	CUCKOO_CAUSES,
};

struct cuckoo_table {
	struct cuckoo_secret secret;
	siphash_key_t sip_key;
	struct cuckoo_dynamic *dynamic; /* NULL unless packets add to it */
	u32 key_words;
	bool shared; /* packets write it, if only deadlines */
	struct cuckoo_shard shards[CUCKOO_SHARDS];

	struct cuckoo_account *account;
	atomic_long_t paths[CUCKOO_MOVE_BINS]; /* by moves, from 1 */
	atomic_long_t rebuilds[CUCKOO_CAUSES];
	struct mutex holders[CUCKOO_SHARDS]; /* a shard has one cursor */
};

/* A writer's place in a table: a key's slot, or a step of a walk. */
struct cuckoo_cursor {
	struct cuckoo_table *table;
	u32 shard;
	struct cuckoo_shard *held; /* the shard of that number */
	const u32 *key;
	long gained; /* entries added less those erased, since it was locked */
	struct cuckoo_dynamic *dynamic; /* these are the table's, as of then */
	bool shared;

	/* Packets look at these, and at @key, under the shard's spinlock. */
	struct cuckoo_rebuild *rebuild;
	u32 index; /* or CUCKOO_NOWHERE */
	bool walking, seeking;
	bool renewed; /* a packet has put off the deadline at @index */
	u32 renewal; /* after a seek, to this, if it is a short one */
};

static __always_inline u32 cuckoo_shard_of(u64 hash)
{
	return cuckoo_scale(hash >> 32, CUCKOO_SHARDS);
}

/* Copies what a lookup needs of the shard's array. A rebuild can tear it. */
static __always_inline void cuckoo_shard_view(const struct cuckoo_shard *shard,
					      struct cuckoo_array *view)
{
	*view = (struct cuckoo_array){
		.tags = READ_ONCE(shard->array.tags),
		.salt = READ_ONCE(shard->array.salt),
		.way_buckets = READ_ONCE(shard->array.way_buckets),
		.slot_words = READ_ONCE(shard->array.slot_words),
		.keyed = READ_ONCE(shard->array.keyed),
	};
}

/*
 * One pass, with the hash that a @keyed array or a plain one takes. One read
 * section covers every bucket and the value. Checked one at a time, the buckets
 * would miss a key that moved from the second to the first in between.
 */
static __always_inline int cuckoo_shard_pass(const struct cuckoo_shard *shard,
					     u64 hash, bool keyed,
					     bool expected, const u32 *key,
					     unsigned int words,
					     struct cuckoo_value *value)
{
	unsigned int seq = raw_seqcount_begin(&shard->seq);
	struct cuckoo_candidates candidates = {};
	struct cuckoo_array view = {};
	u32 index;

	cuckoo_shard_view(shard, &view);
	if (unlikely(read_seqcount_retry(&shard->seq, seq) ||
		     view.keyed != keyed))
		return CUCKOO_AGAIN;
	cuckoo_array_candidates(&view, hash, &candidates);
	if (expected)
		cuckoo_array_prefetch(&view, &candidates, 0);
	index = cuckoo_array_find(&view, &candidates, key, words);
	if (index == CUCKOO_NOWHERE)
		return read_seqcount_retry(&shard->seq, seq) ? CUCKOO_AGAIN :
							       CUCKOO_ABSENT;
	cuckoo_array_value(&view, index, words, value);
	return read_seqcount_retry(&shard->seq, seq) ? CUCKOO_AGAIN : 0;
}

/*
 * The first pass of a lookup: 0, CUCKOO_ABSENT, or CUCKOO_AGAIN, on which call
 * cuckoo_table_lookup(). Never loop: for a table that packets add to it is the only
 * answer. @words is the table's key length; pass a constant where speed matters.
 * If the key is @expected, a hit waits for memory once and not twice.
 */
static __always_inline int cuckoo_table_try(const struct cuckoo_table *table,
					    const u32 *key, unsigned int words,
					    bool expected,
					    struct cuckoo_value *value)
{
	u64 hash = cuckoo_hash(&table->secret, key, words);

	return cuckoo_shard_pass(&table->shards[cuckoo_shard_of(hash)], hash,
				 false, expected, key, words, value);
}

/* The passes after the first. */
bool cuckoo_table_retry(const struct cuckoo_table *table, const u32 *key,
			struct cuckoo_value *value);

static __always_inline bool
cuckoo_table_lookup(const struct cuckoo_table *table, const u32 *key,
		    unsigned int words, struct cuckoo_value *value)
{
	int found = cuckoo_table_try(table, key, words, false, value);

	if (unlikely(found == CUCKOO_AGAIN))
		return cuckoo_table_retry(table, key, value);
	return !found;
}

/* Returns an empty table or ERR_PTR(). */
struct cuckoo_table *cuckoo_table_new(struct cuckoo_account *account,
				      unsigned int key_words);
/* No reader or writer may be left. Takes NULL. */
void cuckoo_table_free(struct cuckoo_table *table);

/* Locks the key's shard, and fills @value if it is there. @key is not copied. */
bool cuckoo_table_seek(struct cuckoo_table *table, const u32 *key,
		       struct cuckoo_cursor *cursor,
		       struct cuckoo_value *value);
/*
 * Locks a shard for a walk, and returns how many entries it has; or, if packets
 * add to the table, the most that the walk can come to.
 */
u32 cuckoo_table_walk(struct cuckoo_table *table, u32 shard,
		      struct cuckoo_cursor *cursor);
/* Starts a walk at a random slot, if the shard has more than @few entries. */
void cuckoo_cursor_skip(struct cuckoo_cursor *cursor, u32 few);
/* Steps a walk to its next entry, which is then in cursor->key and @value. */
bool cuckoo_cursor_next(struct cuckoo_cursor *cursor,
			struct cuckoo_value *value);
/*
 * Adds or replaces the key that was sought; once for each seek. On failure the
 * table is as it was: -ENOSPC if no rebuild helps, or the allocator's error.
 */
int cuckoo_cursor_store(struct cuckoo_cursor *cursor,
			const struct cuckoo_value *value);
/*
 * Erases the entry that was found or stepped to. In a walk it returns false
 * instead if a packet has renewed the entry since the step.
 */
bool cuckoo_cursor_erase(struct cuckoo_cursor *cursor);
/* Unlocks the shard, after shrinking or narrowing it if that is due. */
void cuckoo_cursor_leave(struct cuckoo_cursor *cursor);
/* What storing the key sought would do. Returns 0 or -ENOMEM. */
int cuckoo_cursor_explain(const struct cuckoo_cursor *cursor,
			  struct cuckoo_insert_plan *plan);

/* These lock each shard in turn, and stop early on a fatal signal. */

/* Gives back the room that growth left spare, as far as memory allows. */
void cuckoo_table_fit(struct cuckoo_table *table);
/* Returns NULL or a broken invariant, and adds the entries to *@count. */
const char *cuckoo_table_check(struct cuckoo_table *table, u64 *count);
/* Adds the table's figures to @stats. */
void cuckoo_table_bucket_stats(struct cuckoo_table *table,
			       struct cuckoo_bucket_stats *stats);

#endif
