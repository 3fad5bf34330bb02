/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An exact cuckoo hash table: words in, words out. cuckoo_table.c tells how it
 * works.
 *
 * A lookup needs rcu_read_lock(), in any context but hard interrupts. It takes no
 * lock, writes nothing shared, and may run beside all but cuckoo_table_free().
 *
 * All else sleeps. Writers work through a cursor, which locks one shard, so that
 * those on different shards run in parallel. A task holds one cursor at a time.
 */
#ifndef CUCKOO_TABLE_H
#define CUCKOO_TABLE_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/rcupdate.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "core/hash.h"
#include "core/path.h"
#include "include/uapi/linux/cuckoo.h"

/* A bucket's tags, slot 0 in the low byte. A free slot's is 0, and none is 1. */
#if CUCKOO_SLOTS == 8
#define cuckoo_tags u64
#elif CUCKOO_SLOTS == 4
#define cuckoo_tags u32
#elif CUCKOO_SLOTS == 2
#define cuckoo_tags u16
#elif CUCKOO_SLOTS == 1
#define cuckoo_tags u8
#endif

#define CUCKOO_EACH_TAG(byte) ((cuckoo_tags)0x0101010101010101ULL * (u64)(byte))
#define CUCKOO_NOWHERE U32_MAX

#define CUCKOO_ABSENT (-1)
#define CUCKOO_AGAIN (-2) /* a writer got in the way */

/* Zero words at the end of a value take no room. */
struct cuckoo_value {
	u32 words[CUCKOO_VALUE_WORDS];
};

/**
 * struct cuckoo_array - the entries of one shard
 * @seq: odd while a tag or slot changes. Nothing above @count ever does.
 * @way_buckets: buckets in each way's own part of the array
 * @salt: makes this array's buckets and tags unlike its predecessor's
 * @tags: a word for each bucket, and the start of the one allocation
 * @slots: a key and a value for each index, bucket * CUCKOO_SLOTS + slot
 * @key_words: the key's share of a slot
 * @slot_words: all of a slot
 * @count: slots in use
 * @lock: held in write sections, for PREEMPT_RT's readers to wait on
 * @rcu: frees it after a rebuild
 */
struct cuckoo_array {
	seqcount_spinlock_t seq;
	u32 way_buckets;
	u64 salt;
	cuckoo_tags *tags;
	u32 *slots;
	u16 key_words;
	u16 slot_words;
	u32 count;
	spinlock_t lock; /* see above */
	struct rcu_head rcu;
};

enum cuckoo_rebuild {
	CUCKOO_GROWN,
	CUCKOO_SHRUNK,
	CUCKOO_WIDENED,
	CUCKOO_RESALTED,
	CUCKOO_REBUILD_CAUSES,
};

struct cuckoo_shard {
	struct mutex lock; /* the shard's array, and the pointer to it */
	u64 direct; /* inserts with no eviction */
};

struct cuckoo_table {
	struct cuckoo_secret secret;
	struct cuckoo_array __rcu *arrays[CUCKOO_SHARDS]; /* NULL if empty */

	/* Readers never come down here. */
	u32 key_words ____cacheline_aligned;
	atomic_long_t paths[CUCKOO_PATH_BINS]; /* by evictions, from 1 */
	atomic_long_t rebuilds[CUCKOO_REBUILD_CAUSES];
	struct cuckoo_shard shards[CUCKOO_SHARDS];
};

/* Where a key may be in one array. */
struct cuckoo_candidates {
	u32 buckets[CUCKOO_WAYS];
	u8 tag;
};

/* A writer's place in a table: a key's slot, or a step of a walk. */
struct cuckoo_cursor {
	struct cuckoo_table *table;
	struct cuckoo_array *array; /* NULL if the shard is empty */
	const u32 *key;
	u64 hash;
	u32 shard;
	u32 index; /* or CUCKOO_NOWHERE */
	long gained; /* entries added less those erased, since it was locked */
};

static __always_inline u32 cuckoo_shard_of(u64 hash)
{
	return cuckoo_scale(hash >> 32, CUCKOO_SHARDS);
}

static __always_inline u32 cuckoo_array_buckets(const struct cuckoo_array *array)
{
	return array->way_buckets * CUCKOO_WAYS;
}

static __always_inline u32 *cuckoo_array_slot(const struct cuckoo_array *array,
					      u32 index)
{
	return array->slots + (size_t)index * array->slot_words;
}

static inline u8 cuckoo_array_tag(const struct cuckoo_array *array, u32 index)
{
	return array->tags[index / CUCKOO_SLOTS] >> index % CUCKOO_SLOTS * 8;
}

/*
 * Each 64 bits of salted hash give two buckets. Scaling uses the top bits of each
 * half, which leaves the lowest byte for the tag. The multipliers are the
 * fractions of the golden ratio and of pi.
 */
static __always_inline void
cuckoo_array_candidates(const struct cuckoo_array *array, u64 hash,
			struct cuckoo_candidates *candidates)
{
	u64 mixed[] = {
		cuckoo_fold(hash ^ array->salt, 0x9e3779b97f4a7c15ULL),
		cuckoo_fold(hash ^ array->salt, 0x243f6a8885a308d3ULL),
	};
	u32 way, n = array->way_buckets;

	for (way = 0; way < CUCKOO_WAYS; way++)
		candidates->buckets[way] =
			way * n +
			cuckoo_scale(mixed[way / 2] >> way % 2 * 32, n);
	candidates->tag = max_t(u32, mixed[0] & 0xff, 2);
}

/*
 * Sets the top bit of each byte of @tags that equals @tag. A match borrows from the
 * byte above, and marks that too if it is @tag ^ 1. Comparing keys weeds those
 * out, unless the slot is free or a free one is sought: hence no tag is 1.
 */
static __always_inline u64 cuckoo_tags_match(u64 tags, u8 tag)
{
	u64 differ = tags ^ CUCKOO_EACH_TAG(tag);

	return (differ - CUCKOO_EACH_TAG(1)) & ~differ & CUCKOO_EACH_TAG(0x80);
}

static __always_inline u32 cuckoo_tags_free(u64 tags)
{
	return (cuckoo_tags_match(tags, 0) >> 7) * 0x0101010101010101ULL >> 56;
}

/*
 * Returns the key's index, or CUCKOO_NOWHERE. The matches of all ways are merged
 * into one word, bit slot * 8 + way, so that a miss is one predictable branch and
 * no branch asks which bucket holds a hit.
 */
static __always_inline u32
cuckoo_array_find(const struct cuckoo_array *array,
		  const struct cuckoo_candidates *candidates, const u32 *key,
		  unsigned int words)
{
	unsigned int way, i;
	u64 matches = 0;

	for (way = 0; way < CUCKOO_WAYS; way++) {
		u64 tags = READ_ONCE(array->tags[candidates->buckets[way]]);

		matches |= cuckoo_tags_match(tags, candidates->tag) >>
			   (7 - way);
		cuckoo_pause(CUCKOO_PAUSE_READ);
	}
	for (; matches; matches &= matches - 1) {
		unsigned int bit = __ffs64(matches);
		u32 index = candidates->buckets[0], differ = 0;
		const u32 *slot;

		for (way = 1; way < CUCKOO_WAYS; way++)
			index += (candidates->buckets[way] - index) &
				 -(bit % 8 == way);
		index = index * CUCKOO_SLOTS + bit / 8;
		slot = cuckoo_array_slot(array, index);
#pragma GCC unroll 18
		for (i = 0; i < words; i++)
			differ |= slot[i] ^ key[i];
		if (!differ)
			return index;
	}
	return CUCKOO_NOWHERE;
}

static __always_inline void cuckoo_array_value(const struct cuckoo_array *array,
					       u32 index, unsigned int words,
					       struct cuckoo_value *value)
{
	const u32 *slot = cuckoo_array_slot(array, index);
	unsigned int i;

	/* Constant indices keep a value in registers, and most have no words. */
	*value = (struct cuckoo_value){};
#pragma GCC unroll 6
	for (i = 0; i < CUCKOO_VALUE_WORDS; i++) {
		if (words + i >= array->slot_words)
			break;
		value->words[i] = READ_ONCE(slot[words + i]);
	}
}

/*
 * One attempt at a lookup: 0, CUCKOO_ABSENT or CUCKOO_AGAIN. @words is the table's
 * key length; pass a constant where speed matters.
 *
 * One read section covers every bucket and the value. Checked one at a time, the
 * buckets would miss a key that moved from the second to the first in between.
 */
static __always_inline int cuckoo_table_try(const struct cuckoo_table *table,
					    const u32 *key, unsigned int words,
					    struct cuckoo_value *value)
{
	u64 hash = cuckoo_hash(&table->secret, key, words);
	struct cuckoo_candidates candidates = {};
	struct cuckoo_array *array;
	unsigned int seq;
	u32 index;

	array = rcu_dereference(table->arrays[cuckoo_shard_of(hash)]);
	if (!array)
		return CUCKOO_ABSENT;
	cuckoo_array_candidates(array, hash, &candidates);
	seq = read_seqcount_begin(&array->seq);
	index = cuckoo_array_find(array, &candidates, key, words);
	if (index == CUCKOO_NOWHERE)
		return read_seqcount_retry(&array->seq, seq) ? CUCKOO_AGAIN :
							       CUCKOO_ABSENT;
	cuckoo_array_value(array, index, words, value);
	return read_seqcount_retry(&array->seq, seq) ? CUCKOO_AGAIN : 0;
}

static __always_inline bool
cuckoo_table_lookup(const struct cuckoo_table *table, const u32 *key,
		    unsigned int words, struct cuckoo_value *value)
{
	int found;

	do
		found = cuckoo_table_try(table, key, words, value);
	while (found == CUCKOO_AGAIN);
	return !found;
}

/* Returns an empty table or ERR_PTR(). */
struct cuckoo_table *cuckoo_table_new(unsigned int key_words);
/* No reader or writer may be left. Takes NULL. */
void cuckoo_table_free(struct cuckoo_table *table);
/* Gives back the room that growth left spare, as far as memory allows. */
void cuckoo_table_fit(struct cuckoo_table *table);
size_t cuckoo_table_bytes(struct cuckoo_table *table);

/* Locks the key's shard, and fills @value if it is there. @key is not copied. */
bool cuckoo_table_seek(struct cuckoo_table *table, const u32 *key,
		       struct cuckoo_cursor *cursor,
		       struct cuckoo_value *value);
/* Locks a shard for a walk, and returns how many entries it has. */
u32 cuckoo_table_walk(struct cuckoo_table *table, u32 shard,
		      struct cuckoo_cursor *cursor);
/* Steps a walk to its next entry, which is then in cursor->key and @value. */
bool cuckoo_cursor_next(struct cuckoo_cursor *cursor,
			struct cuckoo_value *value);
/*
 * Adds or replaces the key that was sought; once for each seek. On failure the
 * table is as it was: -ENOSPC if no rebuild helps, or the allocator's error.
 */
int cuckoo_cursor_store(struct cuckoo_cursor *cursor,
			const struct cuckoo_value *value);
/* Erases the entry that was found or stepped to. */
void cuckoo_cursor_erase(struct cuckoo_cursor *cursor);
/* Unlocks the shard, after shrinking it if that is due. */
void cuckoo_cursor_leave(struct cuckoo_cursor *cursor);
/* What storing the key sought would do: an &enum cuckoo_plan, or -ENOMEM. */
int cuckoo_cursor_plan(const struct cuckoo_cursor *cursor,
		       struct cuckoo_path *path);

/*
 * In core/table_check.c. The first two lock each shard in turn, and stop early on
 * a fatal signal, as cuckoo_table_fit() does.
 */

/* Returns NULL or a broken invariant, and adds the entries to *@count. */
const char *cuckoo_table_check(struct cuckoo_table *table, u64 *count);
/* Adds the table's figures to @stats. */
void cuckoo_table_stats(struct cuckoo_table *table, struct cuckoo_stats *stats);
void cuckoo_table_bucket_stats(struct cuckoo_table *table,
			       struct cuckoo_bucket_stats *stats);
/* What storing the key sought would do. Returns 0 or -ENOMEM. */
int cuckoo_cursor_explain(const struct cuckoo_cursor *cursor,
			  struct cuckoo_insert_plan *plan);

#endif
