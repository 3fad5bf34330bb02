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
 * with its own writer mutex and salt. An array never changes size or width.
 * When it must, or an insert finds no path, another is built aside and published
 * by RCU. So writers run in parallel, and growing neither stalls for the whole
 * table nor needs room for two of it.
 *
 * Readers. An array's seqcount is odd during each move, store or erase, and a
 * reader that overlaps one tries again. A replaced array is never written to
 * again, so a reader still in it sees the shard as it last was.
 */
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/sched/signal.h>

#include "core/memory.h"
#include "cuckoo_table.h"

/*
 * Loads in percent. Growing by a quarter copies each entry five times in all,
 * which costs less than the memory that doubling would leave idle.
 */
#define LOAD_FITTED (CUCKOO_LOAD_MAX - 1)
#define LOAD_REBUILT (CUCKOO_LOAD_MAX * 4 / 5)
#define LOAD_SPARSE (CUCKOO_LOAD_MAX / 3)

/* Only a broken hash fails this many salts, each with more room than the last. */
#define REBUILD_TRIES 8

/* With more, a bucket number would depend on the bits of the tag. */
#define WAY_BUCKETS_MAX (1U << 24)

#define SLOTS_BETWEEN_RESCHEDS 16384

/* What the path search is given to look at. */
struct store {
	const struct cuckoo_table *table;
	const struct cuckoo_array *array;
};

/* The shard's mutex already keeps writers apart. Readers run in softirq. */
static void write_begin(struct cuckoo_array *array) __acquires(&array->lock)
{
	spin_lock_bh(&array->lock);
	write_seqcount_begin(&array->seq);
}

static void write_end(struct cuckoo_array *array) __releases(&array->lock)
{
	write_seqcount_end(&array->seq);
	spin_unlock_bh(&array->lock);
}

static u32 capacity(const struct cuckoo_array *array)
{
	return cuckoo_array_buckets(array) * CUCKOO_SLOTS;
}

/* One bucket of every way: the unit that an array is sized in. */
static size_t row_bytes(unsigned int slot_words)
{
	return CUCKOO_WAYS * CUCKOO_SLOTS * (1 + slot_words * sizeof(u32));
}

/* The slack lets the slots be aligned, whatever the size of the tags. */
static size_t array_bytes(u32 way_buckets, unsigned int slot_words)
{
	size_t slack = CUCKOO_WAYS * CUCKOO_SLOTS % sizeof(u32) ? 3 : 0;

	return way_buckets * row_bytes(slot_words) + slack;
}

/* Buckets for @count entries at @load, and those that the allocator throws in. */
static u32 buckets_for(u32 count, unsigned int load, unsigned int slot_words)
{
	u64 rows = div_u64(100ULL * count, load * CUCKOO_WAYS * CUCKOO_SLOTS);
	size_t bytes;

	rows = min_t(u64, rows + 1, WAY_BUCKETS_MAX);
	rows = min_t(u64, rows, LONG_MAX / row_bytes(slot_words));
	bytes = cuckoo_memory_size(array_bytes(rows, slot_words));
	rows = (bytes - array_bytes(0, slot_words)) / row_bytes(slot_words);
	return min_t(u64, rows, WAY_BUCKETS_MAX);
}

static struct cuckoo_array *array_new(u32 way_buckets, unsigned int key_words,
				      unsigned int slot_words,
				      void *(*alloc)(size_t size))
{
	struct cuckoo_array *array = alloc(sizeof(*array));
	void *memory;

	if (IS_ERR(array))
		return array;
	memory = alloc(array_bytes(way_buckets, slot_words));
	if (IS_ERR(memory)) {
		cuckoo_memory_free(array, sizeof(*array));
		return memory;
	}
	spin_lock_init(&array->lock);
	seqcount_spinlock_init(&array->seq, &array->lock);
	array->way_buckets = way_buckets;
	array->key_words = key_words;
	array->slot_words = slot_words;
	array->salt = get_random_u64();
	array->tags = memory;
	array->slots =
		(u32 *)memory + DIV_ROUND_UP(capacity(array), sizeof(u32));
	return array;
}

static void array_free(struct cuckoo_array *array)
{
	if (!array)
		return;
	cuckoo_memory_free(array->tags,
			   array_bytes(array->way_buckets, array->slot_words));
	cuckoo_memory_free(array, sizeof(*array));
}

static void array_free_rcu(struct rcu_head *rcu)
{
	array_free(container_of(rcu, struct cuckoo_array, rcu));
}

static void set_tag(struct cuckoo_array *array, u32 index, u8 tag)
{
	cuckoo_tags *tags = &array->tags[index / CUCKOO_SLOTS];
	unsigned int shift = index % CUCKOO_SLOTS * 8;

	WRITE_ONCE(*tags, (*tags & ~(0xffULL << shift)) | (u64)tag << shift);
}

/* For a few words this beats a call to memcpy(). */
static void copy_words(u32 *to, const u32 *from, unsigned int words)
{
	while (words--)
		WRITE_ONCE(to[words], from[words]);
}

static u64 hash_key(const struct cuckoo_table *table, const u32 *key)
{
	if (table->key_words == 1)
		return cuckoo_hash(&table->secret, key, 1);
	if (table->key_words == 4)
		return cuckoo_hash(&table->secret, key, 4);
	return cuckoo_hash(&table->secret, key, table->key_words);
}

static __always_inline int vacancy(const void *context, u32 bucket)
{
	const struct store *store = context;
	u64 free = cuckoo_tags_match(store->array->tags[bucket], 0);

	return free ? __ffs64(free) / 8 : -1;
}

static __always_inline void others(const void *context, u32 bucket, u32 slot,
				   u32 *buckets)
{
	const struct store *store = context;
	struct cuckoo_candidates candidates;
	unsigned int way;
	const u32 *key;

	key = cuckoo_array_slot(store->array, bucket * CUCKOO_SLOTS + slot);
	cuckoo_array_candidates(store->array, hash_key(store->table, key),
				&candidates);
	for (way = 0; way < CUCKOO_WAYS; way++)
		if (candidates.buckets[way] != bucket)
			*buckets++ = candidates.buckets[way];
}

static const struct cuckoo_graph graph = {
	.ways = CUCKOO_WAYS,
	.slots = CUCKOO_SLOTS,
	.vacancy = vacancy,
	.others = others,
};

/* Taking the emptiest bucket puts off the day when a key finds them all full. */
static int find_room(const struct cuckoo_table *table,
		     const struct cuckoo_array *array,
		     const struct cuckoo_candidates *candidates,
		     struct cuckoo_path *path)
{
	const struct store store = { table, array };
	u32 way, best = 0, most = 0;

	for (way = 0; way < CUCKOO_WAYS; way++) {
		u32 free =
			cuckoo_tags_free(array->tags[candidates->buckets[way]]);

		best = free > most ? candidates->buckets[way] : best;
		most = max(free, most);
	}
	if (!most)
		return cuckoo_path_find(path, &graph, &store,
					candidates->buckets);
	cuckoo_path_direct(path, best, vacancy(&store, best));
	return 0;
}

static u32 path_index(const struct cuckoo_path *path)
{
	return path->at.bucket * CUCKOO_SLOTS + path->slot;
}

/* Leaves @path at the slot that it has freed, and returns the moves made. */
static unsigned int evict(struct cuckoo_array *array, struct cuckoo_path *path)
{
	u32 to = path_index(path);
	unsigned int moves;

	for (moves = 0; cuckoo_path_back(path); moves++) {
		u32 from = path_index(path);

		write_begin(array);
		copy_words(cuckoo_array_slot(array, to),
			   cuckoo_array_slot(array, from), array->slot_words);
		set_tag(array, to, cuckoo_array_tag(array, from));
		set_tag(array, from, 0);
		write_end(array);
		cuckoo_pause(CUCKOO_PAUSE_MOVE);
		to = from;
	}
	return moves;
}

/* Adds a slot's first @words to an array that no reader can see yet. */
static int place(const struct cuckoo_table *table, struct cuckoo_array *array,
		 const u32 *slot, unsigned int words, struct cuckoo_path *path)
{
	struct cuckoo_candidates candidates;
	int err;

	cuckoo_array_candidates(array, hash_key(table, slot), &candidates);
	err = find_room(table, array, &candidates, path);
	if (err)
		return err;
	if (evict(array, path))
		memset(cuckoo_array_slot(array, path_index(path)), 0,
		       array->slot_words * sizeof(u32));
	copy_words(cuckoo_array_slot(array, path_index(path)), slot, words);
	set_tag(array, path_index(path), candidates.tag);
	array->count++;
	return 0;
}

/* Copies the shard into @new, with @extra, if any, for the entry at the cursor. */
static int fill(const struct cuckoo_cursor *cursor, struct cuckoo_array *new,
		const u32 *extra)
{
	const struct cuckoo_array *old = cursor->array;
	u32 index, end = old ? capacity(old) : 0;
	struct cuckoo_path path = {};
	int err = 0;

	if (extra)
		err = place(cursor->table, new, extra, new->slot_words, &path);
	for (index = 0; index < end && !err; index++) {
		if (index % SLOTS_BETWEEN_RESCHEDS == 0)
			cond_resched();
		if (!cuckoo_array_tag(old, index) ||
		    (extra && index == cursor->index))
			continue;
		err = place(cursor->table, new, cuckoo_array_slot(old, index),
			    old->slot_words, &path);
		cuckoo_pause(CUCKOO_PAUSE_COPY);
	}
	cuckoo_path_free(&path);
	return err;
}

static void publish(struct cuckoo_cursor *cursor, struct cuckoo_array *new)
{
	struct cuckoo_array *old = cursor->array;

	lockdep_assert_held(&cursor->table->shards[cursor->shard].lock);
	rcu_assign_pointer(cursor->table->arrays[cursor->shard], new);
	cursor->array = new;
	cursor->index = CUCKOO_NOWHERE;
	if (old)
		call_rcu(&old->rcu, array_free_rcu);
}

/* One try, with a new salt. Returns -ENOSPC if some entry finds no path. */
static int rebuild(struct cuckoo_cursor *cursor, enum cuckoo_rebuild cause,
		   u32 way_buckets, unsigned int slot_words, const u32 *extra)
{
	struct cuckoo_array *new;
	int err;

	new = array_new(way_buckets, cursor->table->key_words, slot_words,
			cause == CUCKOO_SHRUNK ? cuckoo_memory_alloc_uncapped :
						 cuckoo_memory_alloc);
	if (IS_ERR(new))
		return PTR_ERR(new);
	err = fill(cursor, new, extra);
	if (err) {
		array_free(new);
		return err;
	}
	if (cursor->array)
		atomic_long_inc(&cursor->table->rebuilds[cause]);
	publish(cursor, new);
	return 0;
}

/* Stores @slot, which the present array cannot take, by rebuilding around it. */
static int store_aside(struct cuckoo_cursor *cursor, enum cuckoo_rebuild cause,
		       const u32 *slot, unsigned int words)
{
	const struct cuckoo_array *old = cursor->array;
	u32 buckets, count = old ? old->count + 1 : 1;
	unsigned int try;
	int err = -ENOSPC;

	if (old)
		words = max_t(unsigned int, words, old->slot_words);
	if (cause == CUCKOO_GROWN)
		buckets = buckets_for(count, LOAD_REBUILT, words);
	else
		buckets = old->way_buckets;
	for (try = 0; try < REBUILD_TRIES && err == -ENOSPC; try++) {
		err = rebuild(cursor, cause, buckets, words, slot);
		buckets = buckets_for(buckets * CUCKOO_WAYS * CUCKOO_SLOTS, 80,
				      words);
	}
	return err;
}

/* Failing to shrink does no harm, so nobody is told. */
static void shrink(struct cuckoo_cursor *cursor, unsigned int load)
{
	const struct cuckoo_array *old = cursor->array;
	u32 buckets;

	if (!old->count) {
		publish(cursor, NULL);
		return;
	}
	buckets = buckets_for(old->count, load, old->slot_words);
	if (buckets < old->way_buckets)
		rebuild(cursor, CUCKOO_SHRUNK, buckets, old->slot_words, NULL);
}

static bool must_grow(const struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = cursor->array;

	return !array || (cursor->index == CUCKOO_NOWHERE &&
			  100ULL * (array->count + 1) >
				  (u64)CUCKOO_LOAD_MAX * capacity(array));
}

static int insert(struct cuckoo_cursor *cursor, const u32 *slot)
{
	struct cuckoo_array *array = cursor->array;
	struct cuckoo_table *table = cursor->table;
	struct cuckoo_path path = {};
	struct cuckoo_candidates candidates;
	unsigned int moves;
	int err;

	cuckoo_array_candidates(array, cursor->hash, &candidates);
	err = find_room(table, array, &candidates, &path);
	if (err)
		goto out;
	moves = min_t(unsigned int, evict(array, &path), CUCKOO_PATH_BINS - 1);

	write_begin(array);
	copy_words(cuckoo_array_slot(array, path_index(&path)), slot,
		   array->slot_words);
	set_tag(array, path_index(&path), candidates.tag);
	array->count++;
	write_end(array);

	if (moves)
		atomic_long_inc(&table->paths[moves]);
	else
		table->shards[cursor->shard].direct++;
out:
	cuckoo_path_free(&path);
	return err;
}

static void replace(struct cuckoo_cursor *cursor, const u32 *slot)
{
	struct cuckoo_array *array = cursor->array;

	if (array->slot_words == array->key_words)
		return;
	write_begin(array);
	copy_words(cuckoo_array_slot(array, cursor->index), slot,
		   array->slot_words);
	write_end(array);
}

int cuckoo_cursor_store(struct cuckoo_cursor *cursor,
			const struct cuckoo_value *value)
{
	unsigned int key_words = cursor->table->key_words;
	unsigned int words = key_words + CUCKOO_VALUE_WORDS;
	u32 slot[CUCKOO_KEY_WORDS + CUCKOO_VALUE_WORDS];
	bool new = cursor->index == CUCKOO_NOWHERE;
	int err = 0;

	lockdep_assert_held(&cursor->table->shards[cursor->shard].lock);
	copy_words(slot, cursor->key, key_words);
	copy_words(slot + key_words, value->words, CUCKOO_VALUE_WORDS);
	while (words > key_words && !slot[words - 1])
		words--;

	if (must_grow(cursor)) {
		err = store_aside(cursor, CUCKOO_GROWN, slot, words);
	} else if (words > cursor->array->slot_words) {
		err = store_aside(cursor, CUCKOO_WIDENED, slot, words);
	} else if (new) {
		err = insert(cursor, slot);
		if (err == -ENOSPC)
			err = store_aside(cursor, CUCKOO_RESALTED, slot, words);
	} else {
		replace(cursor, slot);
	}
	cursor->gained += new && !err;
	return err;
}

void cuckoo_cursor_erase(struct cuckoo_cursor *cursor)
{
	lockdep_assert_held(&cursor->table->shards[cursor->shard].lock);
	write_begin(cursor->array);
	set_tag(cursor->array, cursor->index, 0);
	cursor->array->count--;
	write_end(cursor->array);
	cursor->gained--;
}

int cuckoo_cursor_plan(const struct cuckoo_cursor *cursor,
		       struct cuckoo_path *path)
{
	struct cuckoo_candidates candidates;
	int err;

	if (must_grow(cursor))
		return CUCKOO_PLAN_GROW;
	if (cursor->index != CUCKOO_NOWHERE) {
		cuckoo_path_direct(path, cursor->index / CUCKOO_SLOTS,
				   cursor->index % CUCKOO_SLOTS);
		return CUCKOO_PLAN_PRESENT;
	}
	cuckoo_array_candidates(cursor->array, cursor->hash, &candidates);
	err = find_room(cursor->table, cursor->array, &candidates, path);
	if (err == -ENOSPC)
		return CUCKOO_PLAN_NO_PATH;
	return err ?: CUCKOO_PLAN_PLACE;
}

u32 cuckoo_table_walk(struct cuckoo_table *table, u32 shard,
		      struct cuckoo_cursor *cursor)
{
	struct mutex *lock = &table->shards[shard].lock;

	mutex_lock(lock);
	cursor->table = table;
	cursor->array = rcu_dereference_protected(table->arrays[shard],
						  lockdep_is_held(lock));
	cursor->shard = shard;
	cursor->index = CUCKOO_NOWHERE;
	cursor->gained = 0;
	return cursor->array ? cursor->array->count : 0;
}

bool cuckoo_cursor_next(struct cuckoo_cursor *cursor,
			struct cuckoo_value *value)
{
	const struct cuckoo_array *array = cursor->array;

	/* CUCKOO_NOWHERE is one before the first. */
	while (array && ++cursor->index < capacity(array)) {
		if (cursor->index % SLOTS_BETWEEN_RESCHEDS == 0)
			cond_resched();
		if (!cuckoo_array_tag(array, cursor->index))
			continue;
		cursor->key = cuckoo_array_slot(array, cursor->index);
		cuckoo_array_value(array, cursor->index, array->key_words,
				   value);
		return true;
	}
	return false;
}

bool cuckoo_table_seek(struct cuckoo_table *table, const u32 *key,
		       struct cuckoo_cursor *cursor, struct cuckoo_value *value)
{
	struct cuckoo_candidates candidates;

	cursor->key = key;
	cursor->hash = hash_key(table, key);
	if (!cuckoo_table_walk(table, cuckoo_shard_of(cursor->hash), cursor))
		return false;
	cuckoo_array_candidates(cursor->array, cursor->hash, &candidates);
	cursor->index = cuckoo_array_find(cursor->array, &candidates, key,
					  table->key_words);
	if (cursor->index == CUCKOO_NOWHERE)
		return false;
	cuckoo_array_value(cursor->array, cursor->index, table->key_words,
			   value);
	return true;
}

void cuckoo_cursor_leave(struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = cursor->array;

	if (cursor->gained < 0 &&
	    100ULL * array->count < (u64)LOAD_SPARSE * capacity(array))
		shrink(cursor, LOAD_REBUILT);
	mutex_unlock(&cursor->table->shards[cursor->shard].lock);
}

void cuckoo_table_fit(struct cuckoo_table *table)
{
	struct cuckoo_cursor cursor;
	u32 shard;

	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		if (fatal_signal_pending(current))
			break;
		if (cuckoo_table_walk(table, shard, &cursor))
			shrink(&cursor, LOAD_FITTED);
		cuckoo_cursor_leave(&cursor);
	}
}

size_t cuckoo_table_bytes(struct cuckoo_table *table)
{
	size_t bytes = cuckoo_memory_size(sizeof(*table));
	const struct cuckoo_array *array;
	u32 shard;

	rcu_read_lock();
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		array = rcu_dereference(table->arrays[shard]);
		if (!array)
			continue;
		bytes += cuckoo_memory_size(sizeof(*array));
		bytes += cuckoo_memory_size(
			array_bytes(array->way_buckets, array->slot_words));
	}
	rcu_read_unlock();
	return bytes;
}

struct cuckoo_table *cuckoo_table_new(unsigned int key_words)
{
	struct cuckoo_table *table = cuckoo_memory_alloc(sizeof(*table));
	u32 shard;

	if (IS_ERR(table))
		return table;
	get_random_bytes(&table->secret, sizeof(table->secret));
	table->key_words = key_words;
	for (shard = 0; shard < CUCKOO_SHARDS; shard++)
		mutex_init(&table->shards[shard].lock);
	return table;
}

void cuckoo_table_free(struct cuckoo_table *table)
{
	u32 shard;

	if (!table)
		return;
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		array_free(rcu_dereference_protected(table->arrays[shard], 1));
		mutex_destroy(&table->shards[shard].lock);
		cond_resched();
	}
	cuckoo_memory_free(table, sizeof(*table));
}
