/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes from the packet path, to tables that have been opened for them.
 *
 * An update holds one shard's spinlock. It needs the contexts of a lookup, never
 * sleeps or allocates, and does bounded work: a search of 32 buckets, and in a
 * full set a sample of at most 256 more. It never waits for a cursor or a rebuild.
 * A worker grows each shard well before it is full.
 *
 * Cursors go on working beside packets. The entry at a cursor stays where it is,
 * and only its deadline can change; a key that a cursor has sought is not added.
 * During a walk no entry moves, so one that stays is met exactly once.
 */
#ifndef CUCKOO_DYNAMIC_H
#define CUCKOO_DYNAMIC_H

#include <asm/local64.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "core/shard.h"

#define CUCKOO_NO_DEADLINE U64_MAX
/* The lowest bit of a long deadline: until then, no newcomer evicts the entry. */
#define CUCKOO_PROTECTED 1ULL

enum cuckoo_writes {
	CUCKOO_ADDED, /* keys that packets added */
	CUCKOO_EVICTED, /* entries that made way before their deadline */
	CUCKOO_REFUSED, /* keys that packets could not add, or could not erase */
	CUCKOO_WRITES,
};

/* One for each CPU, or a flood on several would fight over them. */
struct cuckoo_dynamic_stats {
	local64_t counts[CUCKOO_WRITES];
};

/**
 * struct cuckoo_dynamic - the terms on which packets write the tables of one set
 * @count: the set's entries, which updates keep up to date
 * @limit: the most of them. It and @evict may change, by WRITE_ONCE().
 * @evict: at the limit, a newcomer replaces an entry with an early deadline. With
 *	short deadlines, that is never one that would outlast the newcomer.
 * @value_words: the width of the values that packets store
 * @long_deadlines: a deadline is a value's first two words, the high one first.
 *	If not, it is the first word, when that is positive as an s32.
 * @retire: if set, is shown each entry that an update takes out, under a spinlock
 * @tables: those that are open
 * @stats: what packets have done; NULL until a table is open
 * @grower: makes room in crowded shards
 * @others: what is to be added to @stats
 */
struct cuckoo_dynamic {
	atomic_long_t *count;
	long limit;
	bool evict;
	u8 value_words;
	bool long_deadlines;
	void (*retire)(const struct cuckoo_table *table, const u32 *key,
		       const struct cuckoo_value *value, bool evicted);
	struct cuckoo_table *tables[2];
	struct cuckoo_dynamic_stats __percpu *stats;

	struct delayed_work grower;
	atomic64_t others[CUCKOO_WRITES];
};

/* A packet's hold on the place of one key. */
struct cuckoo_update {
	struct cuckoo_table *table;
	struct cuckoo_shard *shard;
	const u32 *key;
	u64 hash;
	struct cuckoo_candidates candidates;
	u32 index; /* or CUCKOO_NOWHERE */
};

static inline u64 cuckoo_dynamic_deadline(const struct cuckoo_dynamic *dynamic,
					  const u32 *value)
{
	if (dynamic->long_deadlines)
		return (u64)value[0] << 32 | value[1];
	return (s32)value[0] > 0 ? value[0] : CUCKOO_NO_DEADLINE;
}

/* For packets. */
static inline void cuckoo_dynamic_count(struct cuckoo_dynamic *dynamic,
					enum cuckoo_writes what)
{
	local64_inc(&get_cpu_ptr(dynamic->stats)->counts[what]);
	put_cpu_ptr(dynamic->stats);
}

u64 cuckoo_dynamic_read(const struct cuckoo_dynamic *dynamic,
			enum cuckoo_writes what);

/* Takes a place in the set's count, if the limit leaves one. */
static inline bool cuckoo_dynamic_admit(struct cuckoo_dynamic *dynamic)
{
	long count = atomic_long_read(dynamic->count);

	do {
		if (count >= READ_ONCE(dynamic->limit))
			return false;
	} while (!atomic_long_try_cmpxchg(dynamic->count, &count, count + 1));
	return true;
}

/* These three sleep. Set the terms after the first, in memory that was zero. */
void cuckoo_dynamic_init(struct cuckoo_dynamic *dynamic);
/*
 * Readies a table, number 0 or 1, for updates, and for good. Call it again after a
 * failure, or when @value_words has grown.
 */
int cuckoo_dynamic_open(struct cuckoo_dynamic *dynamic, unsigned int number,
			struct cuckoo_table *table);
/* After the last update, and before the tables are freed. */
void cuckoo_dynamic_destroy(struct cuckoo_dynamic *dynamic);

/*
 * Readies a table for cuckoo_table_renew() alone, and for good. It keeps its hash
 * and its size, so lookups are as fast as before. It sleeps.
 */
void cuckoo_table_share(struct cuckoo_table *table);
/* Puts off the key's short deadline, if it has an earlier one. Not in an update. */
void cuckoo_table_renew(struct cuckoo_table *table, const u32 *key,
			u32 deadline);
/* After a store, repeats a renewal that a packet has made since the seek. */
void cuckoo_cursor_keep_renewal(struct cuckoo_cursor *cursor);

/* Locks the key's shard, and fills @value if it is there, lapsed or not. */
bool cuckoo_update_key(struct cuckoo_table *table, const u32 *key,
		       struct cuckoo_update *update, struct cuckoo_value *value)
	__acquires(&update->shard->lock);

/*
 * The same in two steps, for a constant key length. The first asks for the key's
 * buckets, which arrive during other work. A torn view only wastes that.
 */
static __always_inline void cuckoo_update_locate(struct cuckoo_table *table,
						 const u32 *key,
						 unsigned int words,
						 struct cuckoo_update *update)
{
	u64 hash = cuckoo_hash(&table->secret, key, words);
	struct cuckoo_candidates candidates = {};
	struct cuckoo_array view = {};
	u32 way;

	update->table = table;
	update->shard = &table->shards[cuckoo_shard_of(hash)];
	update->key = key;
	update->hash = cuckoo_table_hash(table, key, true);
	cuckoo_shard_view(update->shard, &view);
	cuckoo_array_candidates(&view, update->hash, &candidates);
	for (way = 0; way < CUCKOO_WAYS; way++)
		prefetch(&view.tags[candidates.buckets[way]]);
	cuckoo_array_prefetch(&view, &candidates, 0);
	cuckoo_array_prefetch(&view, &candidates, CUCKOO_SLOTS - 1);
}

static __always_inline bool cuckoo_update_lock(struct cuckoo_update *update,
					       unsigned int words,
					       struct cuckoo_value *value)
	__acquires(&update->shard->lock)
{
	const struct cuckoo_array *array = &update->shard->array;

	spin_lock_bh(&update->shard->lock);
	cuckoo_array_candidates(array, update->hash, &update->candidates);
	update->index = cuckoo_array_find(array, &update->candidates,
					  update->key, words);
	if (update->index == CUCKOO_NOWHERE)
		return false;
	cuckoo_array_value(array, update->index, words, value);
	return true;
}

/* Between the two: one pass of a lookup, as cuckoo_table_try(). */
static __always_inline int
cuckoo_update_peek(const struct cuckoo_update *update,
		   struct cuckoo_value *value)
{
	return cuckoo_shard_pass(update->shard, update->hash, true, false,
				 update->key, update->table->key_words, value);
}

static inline void cuckoo_update_release(struct cuckoo_update *update)
	__releases(&update->shard->lock)
{
	spin_unlock_bh(&update->shard->lock);
}

/* An update takes one of the next three. */

/*
 * Adds the key, or replaces its entry by a new one. Entries whose deadline is
 * before @now make way. Fails with -EDQUOT at the limit, -ENOSPC if the shard has
 * not grown in time, or -EBUSY if a cursor is at that very key.
 */
int cuckoo_update_add(struct cuckoo_update *update,
		      const struct cuckoo_value *value, u64 now);
/* Puts off the deadline of the entry found, if it has an earlier one. */
void cuckoo_update_renew(struct cuckoo_update *update, u64 deadline);
/* Erases the entry found. Fails with -EBUSY if a cursor is at it. */
int cuckoo_update_erase(struct cuckoo_update *update);

#endif
