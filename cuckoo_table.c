// SPDX-License-Identifier: GPL-2.0
/*
 * Cuckoo hashing: every key has two buckets, and is in one of them. A lookup
 * therefore reads two buckets, however full the table is and whatever is in it.
 * The work falls to the insert that finds both full, which makes room by moving
 * other keys to their other buckets. With buckets of one slot, adding X:
 *
 *	        way 0     way 1
 *	X -----> [A] ---> [B]		A's other bucket holds B,
 *	         [ ] <-----'		and B's other bucket is free.
 *
 * The path is found first (core/path.h) and then taken from its free end:
 * B moves, A moves, X goes in. Between moves every key is in place.
 *
 * Tags. Each slot has a byte of its key's hash, kept apart from the keys, and
 * the eight of a bucket are compared as one word. A miss, which is nearly every
 * packet against a blocklist, usually reads two such words and no key. They come
 * to little over a byte an entry, so they stay in cache when the keys do not.
 *
 * Shards. The top bits of the hash choose one of 64 arrays, each a cuckoo table
 * with its own locks and salt. An array never changes size or width. When it
 * must, or an insert finds no path, another is built aside and takes its place,
 * and RCU frees the old. So writers run in parallel, and growing neither stalls
 * for the whole table nor needs room for two of it.
 *
 * Readers. A shard's seqcount is odd during each move, store, erase or change of
 * array, and a reader that overlaps one makes another pass. It cannot be starved:
 * after a few it takes the spinlock that writers hold for those sections.
 *
 * This file has the cursors, and decides when a shard is rebuilt and how large.
 * core/shard.c makes the changes, and core/dynamic.c lets packets make some.
 */
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/sched/signal.h>

#include "core/dynamic.h"
#include "core/shard.h"

/*
 * Loads in percent. Growing by a quarter copies each entry five times in all,
 * which costs less than the memory that doubling would leave idle.
 */
#define LOAD_FITTED (CUCKOO_LOAD_MAX - 1)
#define LOAD_REBUILT (CUCKOO_LOAD_MAX * 4 / 5)
#define LOAD_SPARSE (CUCKOO_LOAD_MAX / 3)

/*
 * Packets cannot wait for a rebuild, so their shards keep room for a burst. A
 * small one has at least SPARE_MIN slots, and quadruples until it has SPARE_BURST
 * to spare. None is made larger than the set's limit calls for, at LOAD_LIMIT.
 */
#define LOAD_OPEN (CUCKOO_LOAD_MAX * 3 / 5)
#define LOAD_LIMIT (CUCKOO_LOAD_MAX * 7 / 8)
#define SPARE_MIN 256U
#define SPARE_BURST 6144U
#define SPARE_LEFT 1024U /* when packets ask for more */

/* Only a broken hash fails this many salts, each with more room than the last. */
#define REBUILD_TRIES 8

#define SLOTS_BETWEEN_STEPS 16384

bool cuckoo_table_retry(const struct cuckoo_table *table, const u32 *key,
			struct cuckoo_value *value)
{
	const struct cuckoo_shard *shard =
		&table->shards[cuckoo_table_shard(table, key)];
	spinlock_t *lock = (spinlock_t *)&shard->lock;
	bool keyed = READ_ONCE(shard->array.keyed);
	u64 hash = cuckoo_table_hash(table, key, keyed);
	unsigned int pass;
	int found;

	for (pass = 1; pass < CUCKOO_PASSES; pass++) {
		found = cuckoo_shard_pass(shard, hash, keyed, false, key,
					  table->key_words, value);
		if (likely(found != CUCKOO_AGAIN))
			return !found;
	}
	spin_lock_bh(lock);
	keyed = shard->array.keyed;
	found = cuckoo_shard_pass(shard, cuckoo_table_hash(table, key, keyed),
				  keyed, false, key, table->key_words, value);
	spin_unlock_bh(lock);
	return !found;
}

/* The most keys that a shard gets of a full set: four deviations over the mean. */
static u32 shard_quota(const struct cuckoo_dynamic *dynamic)
{
	u32 mean = min_t(long, READ_ONCE(dynamic->limit) / CUCKOO_SHARDS,
			 1L << 28);

	return mean + 4 * int_sqrt(mean) + 4;
}

static u64 slots_at(u32 count, unsigned int load)
{
	return div_u64(100ULL * count, load);
}

/* The slots for @count entries: at @load, unless packets need more. */
static u64 shard_slots(const struct cuckoo_cursor *cursor, u32 count,
		       unsigned int load)
{
	u64 slots, most;
	u32 quota;

	if (!cursor->dynamic)
		return slots_at(count, load);
	slots = max_t(u64, count + min_t(u64, 3ULL * count, SPARE_BURST),
		      SPARE_MIN);
	slots = max(slots, slots_at(count, LOAD_OPEN));
	quota = shard_quota(cursor->dynamic);
	if (count > quota)
		return slots;
	/* A short last step is not worth a rebuild of its own. */
	most = slots_at(quota, LOAD_LIMIT);
	return most > slots + min_t(u64, 8ULL * count, SPARE_BURST) ? slots :
								      most;
}

static unsigned int shard_least_words(const struct cuckoo_cursor *cursor)
{
	return cursor->table->key_words +
	       (cursor->dynamic ? READ_ONCE(cursor->dynamic->value_words) : 0);
}

/* Packets ask for growth while there is room for a burst, or an eighth of all. */
static void shard_plan_growth(struct cuckoo_cursor *cursor)
{
	struct cuckoo_shard *shard = cursor->held;
	u32 slots = cuckoo_array_capacity(&shard->array);
	u32 quota = shard_quota(cursor->dynamic), spare;

	spin_lock_bh(&shard->lock);
	spare = min(slots * 3 / 8, SPARE_LEFT);
	shard->grow_at = slots - max(spare, slots / 8);
	if (slots >= slots_at(quota, LOAD_LIMIT))
		shard->grow_at = max(shard->grow_at, quota + 1);
	WRITE_ONCE(shard->crowded, false);
	spin_unlock_bh(&shard->lock);
}

/* Rebuilds with @buckets or, while some entry finds no path, with more. */
static int shard_remake(struct cuckoo_cursor *cursor, enum cuckoo_cause cause,
			u32 buckets, unsigned int words, const u32 *extra)
{
	unsigned int tries = cause == CUCKOO_SHRUNK ? 1 : REBUILD_TRIES;
	int err = -ENOSPC;

	while (tries-- && err == -ENOSPC) {
		err = cuckoo_shard_rebuild(cursor, cause, buckets, words,
					   extra);
		buckets = cuckoo_array_fit(
			slots_at(buckets * CUCKOO_WAYS * CUCKOO_SLOTS, 80),
			words);
	}
	if (!err && cursor->dynamic)
		shard_plan_growth(cursor);
	return err;
}

/* Rebuilds with slots of at least @words, around @extra if there is one. */
static int shard_enlarge(struct cuckoo_cursor *cursor, enum cuckoo_cause cause,
			 unsigned int words, const u32 *extra)
{
	const struct cuckoo_array *old = &cursor->held->array;
	u32 count = READ_ONCE(old->count) + 1, buckets = old->way_buckets;

	words = max_t(unsigned int, words, old->slot_words);
	words = max(words, shard_least_words(cursor));
	if (cause == CUCKOO_GROWN)
		buckets = cuckoo_array_fit(
			shard_slots(cursor, count, LOAD_REBUILT), words);
	return shard_remake(cursor, cause, buckets, words, extra);
}

/* Failing to shrink does no harm, so nobody is told. */
static void shard_shrink(struct cuckoo_cursor *cursor, unsigned int load,
			 unsigned int words)
{
	const struct cuckoo_array *old = &cursor->held->array;
	u32 count = READ_ONCE(old->count), buckets;

	if (!count && !cursor->dynamic) {
		shard_remake(cursor, CUCKOO_SHRUNK, 0, old->key_words, NULL);
		return;
	}
	buckets = cuckoo_array_fit(shard_slots(cursor, count, load), words);
	if (buckets < old->way_buckets || words < old->slot_words)
		shard_remake(cursor, CUCKOO_SHRUNK,
			     min(buckets, old->way_buckets), words, NULL);
}

static bool shard_is_full(const struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = &cursor->held->array;

	if (cursor->dynamic)
		return READ_ONCE(array->count) >= cursor->held->grow_at;
	return 100ULL * (array->count + 1) >
	       (u64)CUCKOO_LOAD_MAX * cuckoo_array_capacity(array);
}

static bool shard_is_sparse(const struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = &cursor->held->array;
	u64 slots = shard_slots(cursor, READ_ONCE(array->count), LOAD_SPARSE);

	return (cursor->dynamic ? 2 * slots : slots) <
	       cuckoo_array_capacity(array);
}

/* Says what the cursor is about, where packets can see it. */
static void cursor_restart(struct cuckoo_cursor *cursor, bool walking)
{
	cuckoo_cursor_lock(cursor);
	cursor->index = CUCKOO_NOWHERE;
	cursor->walking = walking;
	cursor->seeking = false;
	if (cursor->shared)
		cursor->held->cursor = cursor;
	cuckoo_cursor_unlock(cursor);
}

static void cursor_enter(struct cuckoo_cursor *cursor,
			 struct cuckoo_table *table, u32 shard, bool walking)
{
	mutex_lock(&table->holders[shard]);
	*cursor = (struct cuckoo_cursor){
		.table = table,
		.shard = shard,
		.held = &table->shards[shard],
		.dynamic = READ_ONCE(table->dynamic),
	};
	cursor->shared = cursor->dynamic || READ_ONCE(table->shared);
	cursor_restart(cursor, walking);
}

/* The words that a slot needs. Only when no entry fills its slot is that a walk. */
static unsigned int shard_needed_words(struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = &cursor->held->array;
	unsigned int words = shard_least_words(cursor);
	struct cuckoo_value value;
	bool wide;

	if (array->slot_words <= words)
		return array->slot_words;
	cuckoo_cursor_lock(cursor);
	wide = array->wide;
	cuckoo_cursor_unlock(cursor);
	if (wide)
		return array->slot_words;
	cursor_restart(cursor, true);
	while (cuckoo_cursor_next(cursor, &value))
		words = max(words,
			    array->key_words + cuckoo_value_width(&value));
	return words;
}

void cuckoo_cursor_leave(struct cuckoo_cursor *cursor)
{
	struct cuckoo_table *table = cursor->table;
	unsigned int words = shard_needed_words(cursor);

	if (words < cursor->held->array.slot_words ||
	    (cursor->gained < 0 && shard_is_sparse(cursor))) {
		cursor_restart(cursor, false);
		shard_shrink(cursor, LOAD_REBUILT, words);
	}
	if (cursor->shared) {
		spin_lock_bh(&cursor->held->lock);
		cursor->held->cursor = NULL;
		spin_unlock_bh(&cursor->held->lock);
	}
	mutex_unlock(&table->holders[cursor->shard]);
}

bool cuckoo_table_seek(struct cuckoo_table *table, const u32 *key,
		       struct cuckoo_cursor *cursor, struct cuckoo_value *value)
{
	struct cuckoo_candidates candidates;
	const struct cuckoo_array *array;

	cursor_enter(cursor, table, cuckoo_table_shard(table, key), false);
	array = &cursor->held->array;
	cuckoo_table_locate(table, array, key, &candidates);
	/* Buckets fill from their first slot, so a new key likely takes a late one. */
	cuckoo_array_prefetch(array, &candidates, CUCKOO_SLOTS * 3 / 4);
	cuckoo_cursor_lock(cursor);
	cursor->key = key;
	cursor->seeking = true;
	cursor->index =
		cuckoo_array_find(array, &candidates, key, table->key_words);
	if (cursor->index != CUCKOO_NOWHERE)
		cuckoo_array_value(array, cursor->index, table->key_words,
				   value);
	cuckoo_cursor_unlock(cursor);
	return cursor->index != CUCKOO_NOWHERE;
}

u32 cuckoo_table_walk(struct cuckoo_table *table, u32 shard,
		      struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = &table->shards[shard].array;

	cursor_enter(cursor, table, shard, true);
	return cursor->dynamic ? cuckoo_array_capacity(array) : array->count;
}

void cuckoo_cursor_skip(struct cuckoo_cursor *cursor, u32 few)
{
	const struct cuckoo_array *array = &cursor->held->array;
	u32 slot = cuckoo_scale(get_random_u32(), cuckoo_array_capacity(array));

	cuckoo_cursor_lock(cursor);
	if (array->count > few)
		cursor->index = slot - 1;
	cuckoo_cursor_unlock(cursor);
}

bool cuckoo_cursor_next(struct cuckoo_cursor *cursor,
			struct cuckoo_value *value)
{
	const struct cuckoo_array *array = &cursor->held->array;
	u32 index = cursor->index, end = cuckoo_array_capacity(array);
	bool found = false;

	/* CUCKOO_NOWHERE is one before the first. */
	while (!found && ++index < end) {
		if (index % SLOTS_BETWEEN_STEPS == 0)
			cond_resched();
		if (!cuckoo_array_tag(array, index))
			continue;
		cuckoo_cursor_lock(cursor);
		found = cuckoo_array_tag(array, index);
		cursor->index = index;
		cursor->renewed = false;
		cursor->key = cuckoo_array_slot(array, index);
		cuckoo_array_value(array, index, array->key_words, value);
		cuckoo_cursor_unlock(cursor);
	}
	return found;
}

/* A long search may sleep. It comes before the lock unless packets write too. */
static int cursor_insert(struct cuckoo_cursor *cursor, const u32 *slot)
{
	struct cuckoo_shard *shard = cursor->held;
	struct cuckoo_hop hops[CUCKOO_SHORT_HOPS];
	struct cuckoo_path path = cuckoo_cursor_path(cursor, hops);
	struct cuckoo_table *table = cursor->table;
	struct cuckoo_candidates candidates;
	int err = 0;

	cuckoo_table_locate(table, &shard->array, slot, &candidates);
	if (!cursor->shared)
		err = cuckoo_array_find_room(table, &shard->array, &candidates,
					     &path);
	spin_lock_bh(&shard->lock);
	if (cursor->shared)
		err = cuckoo_array_find_room(table, &shard->array, &candidates,
					     &path);
	if (!err)
		cuckoo_shard_insert(table, shard, &path, candidates.tag, slot);
	spin_unlock_bh(&shard->lock);
	cuckoo_path_free(&path);
	return err;
}

int cuckoo_cursor_store(struct cuckoo_cursor *cursor,
			const struct cuckoo_value *value)
{
	const struct cuckoo_array *array = &cursor->held->array;
	bool absent = cursor->index == CUCKOO_NOWHERE;
	u32 slot[CUCKOO_SLOT_WORDS];
	unsigned int words;
	int err = 0;

	words = cuckoo_slot_pack(slot, cursor->key, array->key_words, value);
	if (absent && shard_is_full(cursor)) {
		err = shard_enlarge(cursor, CUCKOO_GROWN, words, slot);
	} else if (words > array->slot_words) {
		err = shard_enlarge(cursor, CUCKOO_WIDENED, words, slot);
	} else if (absent) {
		err = cursor_insert(cursor, slot);
		if (err == -ENOSPC)
			err = shard_enlarge(cursor, CUCKOO_RESALTED, words,
					    slot);
	} else {
		spin_lock_bh(&cursor->held->lock);
		cuckoo_shard_rewrite(cursor->table, cursor->held, cursor->index,
				     value->words,
				     array->slot_words - array->key_words);
		spin_unlock_bh(&cursor->held->lock);
	}
	cursor->gained += absent && !err;
	return err;
}

bool cuckoo_cursor_erase(struct cuckoo_cursor *cursor)
{
	bool erase;

	spin_lock_bh(&cursor->held->lock);
	erase = !(cursor->walking && cursor->renewed);
	if (erase)
		cuckoo_shard_erase(cursor->table, cursor->held, cursor->index);
	spin_unlock_bh(&cursor->held->lock);
	cursor->gained -= erase;
	return erase;
}

int cuckoo_cursor_plan(const struct cuckoo_cursor *cursor,
		       struct cuckoo_path *path)
{
	const struct cuckoo_array *array = &cursor->held->array;
	struct cuckoo_candidates candidates;
	int err;

	if (cursor->index != CUCKOO_NOWHERE) {
		cuckoo_path_direct(path, cursor->index / CUCKOO_SLOTS,
				   cursor->index % CUCKOO_SLOTS);
		return CUCKOO_INSERT_PRESENT;
	}
	if (shard_is_full(cursor))
		return CUCKOO_INSERT_GROW;
	cuckoo_table_locate(cursor->table, array, cursor->key, &candidates);
	err = cuckoo_array_find_room(cursor->table, array, &candidates, path);
	if (err == -ENOSPC)
		return CUCKOO_INSERT_NO_PATH;
	return err ?: CUCKOO_INSERT_PLACE;
}

int cuckoo_table_provide(struct cuckoo_table *table, u32 shard)
{
	const struct cuckoo_array *array = &table->shards[shard].array;
	struct cuckoo_cursor cursor;
	int err = 0;

	cursor_enter(&cursor, table, shard, false);
	shard_plan_growth(&cursor);
	if (!array->keyed || shard_is_full(&cursor))
		err = shard_enlarge(&cursor, CUCKOO_GROWN, 0, NULL);
	else if (array->slot_words < shard_least_words(&cursor))
		err = shard_enlarge(&cursor, CUCKOO_WIDENED, 0, NULL);
	if (err) {
		spin_lock_bh(&cursor.held->lock);
		WRITE_ONCE(cursor.held->crowded, true);
		spin_unlock_bh(&cursor.held->lock);
	}
	cuckoo_cursor_leave(&cursor);
	return err;
}

void cuckoo_table_fit(struct cuckoo_table *table)
{
	struct cuckoo_cursor cursor;
	u32 shard;

	for (shard = 0; shard < CUCKOO_SHARDS && !fatal_signal_pending(current);
	     shard++) {
		cursor_enter(&cursor, table, shard, false);
		if (READ_ONCE(cursor.held->array.count))
			shard_shrink(&cursor, LOAD_FITTED,
				     cursor.held->array.slot_words);
		cuckoo_cursor_leave(&cursor);
	}
}

struct cuckoo_table *cuckoo_table_new(struct cuckoo_account *account,
				      unsigned int key_words)
{
	struct cuckoo_table *table = cuckoo_alloc(account, sizeof(*table), 0);
	u32 shard;

	if (IS_ERR(table))
		return table;
	get_random_bytes(&table->secret, sizeof(table->secret));
	get_random_bytes(&table->sip_key, sizeof(table->sip_key));
	table->account = account;
	table->key_words = key_words;
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		cuckoo_shard_init(&table->shards[shard], key_words);
		mutex_init(&table->holders[shard]);
	}
	return table;
}

void cuckoo_table_free(struct cuckoo_table *table)
{
	u32 shard;

	if (!table)
		return;
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		cuckoo_array_free(table, &table->shards[shard].array);
		mutex_destroy(&table->holders[shard]);
		cond_resched();
	}
	cuckoo_free(table->account, table, sizeof(*table));
}
