/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes from the packet path, to tables that have been opened for them.
 *
 * A claim holds one shard's spinlock. It needs the contexts of a lookup, never
 * sleeps or allocates, and does bounded work: a search of 32 buckets, and in a
 * full set a sample of at most 256 more. It never waits for a cursor or a rebuild.
 * A worker grows each shard well before it is full.
 *
 * Cursors go on working beside packets. The entry at a cursor stays where it is,
 * and only its deadline can change; a key that a cursor has sought is not added.
 * During a walk no entry moves, so one that stays is met exactly once.
 */
#ifndef CUCKOO_INTAKE_H
#define CUCKOO_INTAKE_H

#include <linux/workqueue.h>

#include "core/shard.h"

#define CUCKOO_NO_DEADLINE U64_MAX

/**
 * struct cuckoo_intake - the terms on which packets write the tables of one set
 * @count: the set's entries, which claims keep up to date
 * @limit: the most of them. It and @evict may change, by WRITE_ONCE().
 * @evict: at the limit, a newcomer replaces an entry with an early deadline
 * @value_words: the width of the values that packets store
 * @long_deadlines: a deadline is a value's first two words, the high one first.
 *	If not, it is the first word, when that is positive as an s32.
 * @retire: if set, is shown each value that a claim takes out, under a spinlock
 * @tables: those that are open
 * @grower: makes room in crowded shards
 * @memcg: pays for that, and for the set's other workers. The set holds it.
 * @added: keys that packets added
 * @evicted: entries that made way before their deadline
 * @refused: keys that packets could not add, or could not erase
 */
struct cuckoo_intake {
	atomic_long_t *count;
	long limit;
	bool evict;
	u8 value_words;
	bool long_deadlines;
	void (*retire)(struct cuckoo_intake *intake,
		       const struct cuckoo_value *value);
	struct cuckoo_table *tables[2];

	struct delayed_work grower;
	struct mem_cgroup *memcg;
	atomic64_t added, evicted, refused;
};

/* A packet's hold on the place of one key. */
struct cuckoo_claim {
	struct cuckoo_table *table;
	struct cuckoo_shard *shard;
	const u32 *key;
	u64 hash;
	struct cuckoo_candidates candidates;
	u32 index; /* or CUCKOO_NOWHERE */
};

static inline u64 cuckoo_intake_deadline(const struct cuckoo_intake *intake,
					 const u32 *value)
{
	if (intake->long_deadlines)
		return (u64)value[0] << 32 | value[1];
	return (s32)value[0] > 0 ? value[0] : CUCKOO_NO_DEADLINE;
}

/* These three sleep. Set the terms after the first, in memory that was zero. */
void cuckoo_intake_init(struct cuckoo_intake *intake, struct mem_cgroup *memcg);
/*
 * Readies a table, number 0 or 1, for claims, and for good. Call it again after a
 * failure, or when @value_words has grown.
 */
int cuckoo_intake_open(struct cuckoo_intake *intake, unsigned int number,
		       struct cuckoo_table *table);
/* After the last claim, and before the tables are freed. */
void cuckoo_intake_destroy(struct cuckoo_intake *intake);

/*
 * Readies a table for cuckoo_table_renew() alone, and for good. It keeps its hash
 * and its size, so lookups are as fast as before. It sleeps.
 */
void cuckoo_table_share(struct cuckoo_table *table);
/* Puts off the key's short deadline, if it has an earlier one. Not in a claim. */
void cuckoo_table_renew(struct cuckoo_table *table, const u32 *key,
			u32 deadline);
/* After a store, repeats a renewal that a packet has made since the seek. */
void cuckoo_cursor_keep_renewal(struct cuckoo_cursor *cursor);

/* Locks the key's shard, and fills @value if it is there, lapsed or not. */
bool cuckoo_claim_key(struct cuckoo_table *table, const u32 *key,
		      struct cuckoo_claim *claim, struct cuckoo_value *value)
	__acquires(&claim->shard->lock);

/*
 * The same in two steps, for a constant key length. The first asks for the key's
 * buckets, which arrive during other work. A torn view only wastes that.
 */
static __always_inline void cuckoo_claim_prepare(struct cuckoo_table *table,
						 const u32 *key,
						 unsigned int words,
						 struct cuckoo_claim *claim)
{
	u64 hash = cuckoo_hash(&table->secret, key, words);
	struct cuckoo_candidates candidates = {};
	struct cuckoo_array view = {};
	u32 way;

	claim->table = table;
	claim->shard = &table->shards[cuckoo_shard_of(hash)];
	claim->key = key;
	claim->hash = cuckoo_table_hash(table, key, true);
	cuckoo_shard_view(claim->shard, &view);
	cuckoo_array_candidates(&view, claim->hash, &candidates);
	for (way = 0; way < CUCKOO_WAYS; way++)
		prefetch(&view.tags[candidates.buckets[way]]);
	cuckoo_array_prefetch(&view, &candidates, 0);
	cuckoo_array_prefetch(&view, &candidates, CUCKOO_SLOTS - 1);
}

static __always_inline bool cuckoo_claim_lock(struct cuckoo_claim *claim,
					      unsigned int words,
					      struct cuckoo_value *value)
	__acquires(&claim->shard->lock)
{
	const struct cuckoo_array *array = &claim->shard->array;

	spin_lock_bh(&claim->shard->lock);
	cuckoo_array_candidates(array, claim->hash, &claim->candidates);
	claim->index =
		cuckoo_array_find(array, &claim->candidates, claim->key, words);
	if (claim->index == CUCKOO_NOWHERE)
		return false;
	cuckoo_array_value(array, claim->index, words, value);
	return true;
}

/* Between the two: one pass of a lookup, as cuckoo_table_try(). */
static __always_inline int cuckoo_claim_peek(const struct cuckoo_claim *claim,
					     struct cuckoo_value *value)
{
	return cuckoo_shard_pass(claim->shard, claim->hash, true, false,
				 claim->key, claim->table->key_words, value);
}

static inline void cuckoo_claim_release(struct cuckoo_claim *claim)
	__releases(&claim->shard->lock)
{
	spin_unlock_bh(&claim->shard->lock);
}

/* A claim takes one of the next three. */

/*
 * Adds the key, or replaces its entry by a new one. Entries whose deadline is
 * before @now make way. Fails with -EDQUOT at the limit, -ENOSPC if the shard has
 * not grown in time, or -EBUSY if a cursor is at that very key.
 */
int cuckoo_claim_add(struct cuckoo_claim *claim,
		     const struct cuckoo_value *value, u64 now);
/* Puts off the deadline of the entry found, if it has an earlier one. */
void cuckoo_claim_renew(struct cuckoo_claim *claim, u64 deadline);
/* Erases the entry found. Fails with -EBUSY if a cursor is at it. */
int cuckoo_claim_erase(struct cuckoo_claim *claim);

#endif
