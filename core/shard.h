/* SPDX-License-Identifier: GPL-2.0 */
/* How a shard is changed, for the table's own files: cursors, packets and checks. */
#ifndef CUCKOO_SHARD_H
#define CUCKOO_SHARD_H

#include "cuckoo_table.h"

#define CUCKOO_SLOT_WORDS (CUCKOO_KEY_WORDS + CUCKOO_VALUE_WORDS)

/* The buckets that a search may visit under a spinlock: a move or two. */
#define CUCKOO_SHORT_HOPS 32

/* An array that is being filled from a shard's, in order of index. */
struct cuckoo_rebuild {
	struct cuckoo_array array;
	u32 copied; /* what packets do below this index, they do in both */
	u32 skipped; /* but for this one, which is being replaced */
	int err;
};

static __always_inline u64 cuckoo_table_hash(const struct cuckoo_table *table,
					     const u32 *key, bool keyed)
{
	unsigned int words = table->key_words;

	if (keyed && words == 1)
		return cuckoo_spoil(siphash_1u32(*key, &table->sip_key));
	if (keyed)
		return cuckoo_spoil(
			siphash(key, words * sizeof(*key), &table->sip_key));
	if (words == 1)
		return cuckoo_hash(&table->secret, key, 1);
	if (words == 4)
		return cuckoo_hash(&table->secret, key, 4);
	return cuckoo_hash(&table->secret, key, words);
}

static inline u32 cuckoo_table_shard(const struct cuckoo_table *table,
				     const u32 *key)
{
	return cuckoo_shard_of(cuckoo_table_hash(table, key, false));
}

static __always_inline void
cuckoo_table_locate(const struct cuckoo_table *table,
		    const struct cuckoo_array *array, const u32 *key,
		    struct cuckoo_candidates *candidates)
{
	cuckoo_array_candidates(
		array, cuckoo_table_hash(table, key, array->keyed), candidates);
}

/* Lays out a slot of the greatest width, and returns the words that it needs. */
static inline unsigned int cuckoo_slot_pack(u32 *slot, const u32 *key,
					    unsigned int key_words,
					    const struct cuckoo_value *value)
{
	unsigned int i;

	for (i = 0; i < key_words; i++)
		slot[i] = key[i];
	memcpy(slot + key_words, value, sizeof(*value));
	return key_words + cuckoo_value_width(value);
}

/* Keeps packets out of the cursor's shard, if they write it at all. */
static inline void cuckoo_cursor_lock(const struct cuckoo_cursor *cursor)
	__acquires(&cursor->held->lock)
{
	if (cursor->shared)
		spin_lock_bh(&cursor->held->lock);
	else
		__acquire(&cursor->held->lock);
}

static inline void cuckoo_cursor_unlock(const struct cuckoo_cursor *cursor)
	__releases(&cursor->held->lock)
{
	if (cursor->shared)
		spin_unlock_bh(&cursor->held->lock);
	else
		__release(&cursor->held->lock);
}

/* A path for searches under cuckoo_cursor_lock(), with CUCKOO_SHORT_HOPS @hops. */
static inline struct cuckoo_path
cuckoo_cursor_path(const struct cuckoo_cursor *cursor, struct cuckoo_hop *hops)
{
	return cursor->shared ? cuckoo_path_within(hops, CUCKOO_SHORT_HOPS) :
				(struct cuckoo_path){};
}

/* In core/shard.c. */

void cuckoo_shard_init(struct cuckoo_shard *shard, unsigned int key_words);
void cuckoo_array_free(struct cuckoo_table *table,
		       const struct cuckoo_array *array);
size_t cuckoo_array_bytes(const struct cuckoo_array *array);
/* The way_buckets for @slots or more, with those that the allocator throws in. */
u32 cuckoo_array_fit(u64 slots, unsigned int slot_words);
/* As cuckoo_path_find(), for a key with these @candidates. */
int cuckoo_array_find_room(const struct cuckoo_table *table,
			   const struct cuckoo_array *array,
			   const struct cuckoo_candidates *candidates,
			   struct cuckoo_path *path);

/* The next three need the shard's spinlock, and never sleep. */

/* Makes the moves of @path, and fills the slot that they free. */
void cuckoo_shard_insert(struct cuckoo_table *table, struct cuckoo_shard *shard,
			 struct cuckoo_path *path, u8 tag, const u32 *slot);
/* Replaces the first @words of a value. */
void cuckoo_shard_rewrite(struct cuckoo_table *table,
			  struct cuckoo_shard *shard, u32 index,
			  const u32 *value, unsigned int words);
void cuckoo_shard_erase(struct cuckoo_table *table, struct cuckoo_shard *shard,
			u32 index);

/*
 * Moves the cursor's shard to a new array with a new salt; or to none, if it is
 * empty and @way_buckets is 0. @extra, if any, is a slot for the key that was
 * sought. Returns 0, the allocator's error, or -ENOSPC if an entry finds no path.
 */
int cuckoo_shard_rebuild(struct cuckoo_cursor *cursor, enum cuckoo_cause cause,
			 u32 way_buckets, unsigned int slot_words,
			 const u32 *extra);

/* In cuckoo_table.c. */

/* Under cuckoo_cursor_lock(): an &enum cuckoo_insert for its key, or -ENOMEM. */
int cuckoo_cursor_plan(const struct cuckoo_cursor *cursor,
		       struct cuckoo_path *path);
/* Gives a shard the hash, the width and the room that packets need. It sleeps. */
int cuckoo_table_provide(struct cuckoo_table *table, u32 shard);

#endif
