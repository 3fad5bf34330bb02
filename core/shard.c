// SPDX-License-Identifier: GPL-2.0
/*
 * Every store to a shard: in place, inside a write section, or by a rebuild.
 *
 * A rebuild copies the live array in order of index while packets go on writing
 * to it. Whatever they do to a slot that has been copied, they do to the copy too,
 * under the same spinlock. So the two agree when the copy is published.
 */
#include <linux/math64.h>
#include <linux/sched.h>

#include "core/shard.h"

/* With more, a bucket number would depend on the bits of the tag. */
#define WAY_BUCKETS_MAX (1U << 24)

#define SLOTS_A_COPY 32 /* under one hold of the spinlock */
#define SLOTS_BETWEEN_RESCHEDS 4096

/* Ends an array's allocation, so that freeing it needs no other. */
struct array_tail {
	struct rcu_head rcu;
	size_t bytes;
};

/* What the path search is given to look at. */
struct array_store {
	const struct cuckoo_table *table;
	const struct cuckoo_array *array;
};

static cuckoo_tags no_tags;

/* One bucket of every way: the unit that an array is sized in. */
static size_t row_bytes(unsigned int slot_words)
{
	return CUCKOO_WAYS * CUCKOO_SLOTS * (1 + slot_words * sizeof(u32));
}

static size_t rows_bytes(u32 rows, unsigned int slot_words)
{
	return round_up(rows * row_bytes(slot_words), sizeof(long)) +
	       sizeof(struct array_tail);
}

u32 cuckoo_array_fit(u64 slots, unsigned int slot_words)
{
	u64 rows = div_u64(slots, CUCKOO_WAYS * CUCKOO_SLOTS) + 1;
	size_t bytes;

	rows = min_t(u64, rows, WAY_BUCKETS_MAX);
	rows = min_t(u64, rows, LONG_MAX / row_bytes(slot_words));
	bytes = cuckoo_memory_size(rows_bytes(rows, slot_words));
	bytes = round_down(bytes, sizeof(long)) - sizeof(struct array_tail);
	return min_t(size_t, bytes / row_bytes(slot_words), WAY_BUCKETS_MAX);
}

size_t cuckoo_array_bytes(const struct cuckoo_array *array)
{
	if (!array->way_buckets)
		return 0;
	return cuckoo_memory_size(
		rows_bytes(array->way_buckets, array->slot_words));
}

static struct array_tail *array_tail(const struct cuckoo_array *array)
{
	char *start = (char *)cuckoo_array_slot(
		array, cuckoo_array_capacity(array) - 1);

	return (struct array_tail *)(start + rows_bytes(array->way_buckets,
							array->slot_words)) -
	       1;
}

static int array_alloc(struct cuckoo_table *table, struct cuckoo_array *array,
		       size_t replaced)
{
	size_t bytes = rows_bytes(array->way_buckets, array->slot_words);
	u32 *slots = cuckoo_alloc(table->account, bytes, replaced);

	if (IS_ERR(slots))
		return PTR_ERR(slots);
	slots += (size_t)cuckoo_array_capacity(array) * array->slot_words;
	array->tags = (cuckoo_tags *)slots;
	array->salt = get_random_u64();
	array_tail(array)->bytes = bytes;
	return 0;
}

static void array_free_rcu(struct rcu_head *rcu)
{
	struct array_tail *tail = container_of(rcu, struct array_tail, rcu);

	cuckoo_free(NULL, (char *)(tail + 1) - tail->bytes, tail->bytes);
}

void cuckoo_array_free(struct cuckoo_table *table,
		       const struct cuckoo_array *array)
{
	if (!array->way_buckets)
		return;
	cuckoo_uncharge(table->account, array_tail(array)->bytes);
	array_free_rcu(&array_tail(array)->rcu);
}

void cuckoo_shard_init(struct cuckoo_shard *shard, unsigned int key_words)
{
	seqcount_init(&shard->seq);
	spin_lock_init(&shard->lock);
	shard->array.tags = &no_tags;
	shard->array.key_words = key_words;
	shard->array.slot_words = key_words;
}

static void tag_set(struct cuckoo_array *array, u32 index, u8 tag)
{
	cuckoo_tags *tags = &array->tags[index / CUCKOO_SLOTS];
	unsigned int shift = index % CUCKOO_SLOTS * 8;

	WRITE_ONCE(*tags, (*tags & ~(0xffULL << shift)) | (u64)tag << shift);
}

static bool slot_is_wide(const struct cuckoo_array *array, u32 index)
{
	return cuckoo_array_slot(array, index)[array->slot_words - 1];
}

/* Takes @words from @from, and zeros for the rest. */
static void slot_fill(struct cuckoo_array *array, u32 index, u8 tag,
		      const u32 *from, unsigned int words)
{
	u32 word = 0, *slot = cuckoo_array_slot(array, index);
	unsigned int i, width = array->slot_words;

	tag_set(array, index, tag);
	for (i = 0; i < width; i++) {
		word = i < words ? from[i] : 0;
		WRITE_ONCE(slot[i], word);
	}
	array->wide += !!word;
	WRITE_ONCE(array->count, array->count + 1);
}

static void slot_clear(struct cuckoo_array *array, u32 index)
{
	tag_set(array, index, 0);
	array->wide -= slot_is_wide(array, index);
	WRITE_ONCE(array->count, array->count - 1);
}

static void slot_move(struct cuckoo_array *array, u32 from, u32 to)
{
	slot_fill(array, to, cuckoo_array_tag(array, from),
		  cuckoo_array_slot(array, from), array->slot_words);
	slot_clear(array, from);
}

static __always_inline int array_vacancy(const void *context, u32 bucket)
{
	const struct array_store *store = context;
	u64 free = cuckoo_tags_match(store->array->tags[bucket], 0);

	return free ? __ffs64(free) / 8 : -1;
}

static __always_inline void array_others(const void *context, u32 bucket,
					 u32 slot, u32 *buckets)
{
	const struct array_store *store = context;
	struct cuckoo_candidates candidates;
	unsigned int way;
	const u32 *key;

	key = cuckoo_array_slot(store->array, bucket * CUCKOO_SLOTS + slot);
	cuckoo_table_locate(store->table, store->array, key, &candidates);
	for (way = 0; way < CUCKOO_WAYS; way++)
		if (candidates.buckets[way] != bucket)
			*buckets++ = candidates.buckets[way];
}

static const struct cuckoo_graph array_graph = {
	.ways = CUCKOO_WAYS,
	.slots = CUCKOO_SLOTS,
	.vacancy = array_vacancy,
	.others = array_others,
};

/* Taking the emptiest bucket puts off the day when a key finds them all full. */
int cuckoo_array_find_room(const struct cuckoo_table *table,
			   const struct cuckoo_array *array,
			   const struct cuckoo_candidates *candidates,
			   struct cuckoo_path *path)
{
	const struct array_store store = { table, array };
	u32 way, best = 0, most = 0;

	for (way = 0; way < CUCKOO_WAYS; way++) {
		u32 free =
			cuckoo_tags_free(array->tags[candidates->buckets[way]]);

		best = free > most ? candidates->buckets[way] : best;
		most = max(free, most);
	}
	if (!most)
		return cuckoo_path_find(path, &array_graph, &store,
					candidates->buckets);
	cuckoo_path_direct(path, best, array_vacancy(&store, best));
	return 0;
}

static u32 path_index(const struct cuckoo_path *path)
{
	return path->at.bucket * CUCKOO_SLOTS + path->slot;
}

/* Adds a slot of @words to an array that no reader can see yet. */
static void rebuild_add(const struct cuckoo_table *table,
			struct cuckoo_rebuild *rebuild, const u32 *slot,
			unsigned int words, struct cuckoo_path *path)
{
	struct cuckoo_array *array = &rebuild->array;
	struct cuckoo_candidates candidates;
	u32 to;

	for (to = array->slot_words; to < words; to++)
		if (slot[to]) /* a packet stored it as the shard was narrowed */
			rebuild->err = -ENOSPC;
	if (rebuild->err)
		return;
	cuckoo_table_locate(table, array, slot, &candidates);
	rebuild->err = cuckoo_array_find_room(table, array, &candidates, path);
	if (rebuild->err)
		return;
	for (to = path_index(path); cuckoo_path_back(path);
	     to = path_index(path))
		slot_move(array, path_index(path), to);
	slot_fill(array, to, candidates.tag, slot, words);
}

static noinline void rebuild_mirror(const struct cuckoo_table *table,
				    struct cuckoo_rebuild *rebuild,
				    const u32 *slot, unsigned int words)
{
	struct cuckoo_hop hops[CUCKOO_SHORT_HOPS];
	struct cuckoo_path path = cuckoo_path_within(hops, ARRAY_SIZE(hops));
	struct cuckoo_array *array = &rebuild->array;
	struct cuckoo_candidates candidates;
	u32 index;

	cuckoo_table_locate(table, array, slot, &candidates);
	index = cuckoo_array_find(array, &candidates, slot, array->key_words);
	if (index != CUCKOO_NOWHERE)
		slot_clear(array, index);
	if (words)
		rebuild_add(table, rebuild, slot, words, &path);
}

/* After a change to a slot, makes it in the copy too if that has passed it. */
static void shard_mirror(const struct cuckoo_table *table,
			 const struct cuckoo_shard *shard, u32 index)
{
	struct cuckoo_rebuild *rebuild =
		shard->cursor ? shard->cursor->rebuild : NULL;
	const struct cuckoo_array *array = &shard->array;

	if (rebuild && index < rebuild->copied && index != rebuild->skipped)
		rebuild_mirror(
			table, rebuild, cuckoo_array_slot(array, index),
			cuckoo_array_tag(array, index) ? array->slot_words : 0);
}

/* No reader waits on the seqcount, so on PREEMPT_RT a section may be preempted. */
static void shard_write_begin(struct cuckoo_shard *shard)
{
	lockdep_assert_held(&shard->lock);
	raw_write_seqcount_begin(&shard->seq);
}

static void shard_write_end(struct cuckoo_shard *shard)
{
	raw_write_seqcount_end(&shard->seq);
}

static void shard_move(struct cuckoo_table *table, struct cuckoo_shard *shard,
		       u32 from, u32 to)
{
	shard_write_begin(shard);
	slot_move(&shard->array, from, to);
	shard_write_end(shard);
	shard_mirror(table, shard, from);
	shard_mirror(table, shard, to);
	cuckoo_pause(CUCKOO_PAUSE_MOVE);
}

void cuckoo_shard_insert(struct cuckoo_table *table, struct cuckoo_shard *shard,
			 struct cuckoo_path *path, u8 tag, const u32 *slot)
{
	u32 to, moves = 0;

	for (to = path_index(path); cuckoo_path_back(path);
	     to = path_index(path), moves++)
		shard_move(table, shard, path_index(path), to);
	shard_write_begin(shard);
	slot_fill(&shard->array, to, tag, slot, shard->array.slot_words);
	shard_write_end(shard);
	shard_mirror(table, shard, to);
	if (moves)
		atomic_long_inc(
			&table->paths[min_t(u32, moves, CUCKOO_MOVE_BINS - 1)]);
	else
		WRITE_ONCE(shard->direct, shard->direct + 1);
}

/* A reader sees one word change at once, and need not be disturbed for it. */
void cuckoo_shard_rewrite(struct cuckoo_table *table,
			  struct cuckoo_shard *shard, u32 index,
			  const u32 *value, unsigned int words)
{
	struct cuckoo_array *array = &shard->array;
	u32 *to = cuckoo_array_slot(array, index) + array->key_words;
	unsigned int i;

	array->wide -= slot_is_wide(array, index);
	if (words > 1)
		shard_write_begin(shard);
	for (i = 0; i < words; i++)
		WRITE_ONCE(to[i], value[i]);
	if (words > 1)
		shard_write_end(shard);
	array->wide += slot_is_wide(array, index);
	shard_mirror(table, shard, index);
}

void cuckoo_shard_erase(struct cuckoo_table *table, struct cuckoo_shard *shard,
			u32 index)
{
	shard_write_begin(shard);
	slot_clear(&shard->array, index);
	shard_write_end(shard);
	shard_mirror(table, shard, index);
}

/* Copies the next few slots. Returns whether to go on. */
static bool rebuild_step(struct cuckoo_cursor *cursor,
			 struct cuckoo_rebuild *rebuild,
			 struct cuckoo_path *path)
{
	const struct cuckoo_array *old = &cursor->held->array;
	u32 index = rebuild->copied, end = cuckoo_array_capacity(old);
	bool more;

	cuckoo_cursor_lock(cursor);
	cursor->rebuild = rebuild;
	rebuild->copied = min(index + SLOTS_A_COPY, end);
	for (; index < rebuild->copied; index++)
		if (cuckoo_array_tag(old, index) && index != rebuild->skipped)
			rebuild_add(cursor->table, rebuild,
				    cuckoo_array_slot(old, index),
				    old->slot_words, path);
	more = index < end && !rebuild->err;
	cuckoo_cursor_unlock(cursor);
	return more;
}

static void rebuild_fill(struct cuckoo_cursor *cursor,
			 struct cuckoo_rebuild *rebuild, const u32 *extra)
{
	struct cuckoo_hop hops[CUCKOO_SHORT_HOPS];
	struct cuckoo_path path = cuckoo_cursor_path(cursor, hops);

	if (extra)
		rebuild_add(cursor->table, rebuild, extra,
			    rebuild->array.slot_words, &path);
	while (rebuild_step(cursor, rebuild, &path)) {
		if (rebuild->copied % SLOTS_BETWEEN_RESCHEDS == 0)
			cond_resched();
		cuckoo_pause(CUCKOO_PAUSE_COPY);
	}
	cuckoo_path_free(&path);
}

/* Trades the shard's array for @new. */
static void shard_publish(struct cuckoo_shard *shard, struct cuckoo_array *new)
{
	struct cuckoo_array *live = &shard->array, old = *live;

	shard_write_begin(shard);
	WRITE_ONCE(live->tags, new->tags);
	WRITE_ONCE(live->salt, new->salt);
	WRITE_ONCE(live->way_buckets, new->way_buckets);
	WRITE_ONCE(live->slot_words, new->slot_words);
	WRITE_ONCE(live->keyed, new->keyed);
	WRITE_ONCE(live->count, new->count);
	live->wide = new->wide;
	shard_write_end(shard);
	*new = old;
}

int cuckoo_shard_rebuild(struct cuckoo_cursor *cursor, enum cuckoo_cause cause,
			 u32 way_buckets, unsigned int slot_words,
			 const u32 *extra)
{
	struct cuckoo_rebuild rebuild = {
		.array = {
			.tags = &no_tags,
			.way_buckets = way_buckets,
			.key_words = cursor->table->key_words,
			.slot_words = slot_words,
			.keyed = cursor->dynamic,
		},
		.skipped = extra ? cursor->index : CUCKOO_NOWHERE,
	};
	int err;

	if (way_buckets) {
		err = array_alloc(cursor->table, &rebuild.array,
				  cuckoo_array_bytes(&cursor->held->array));
		if (err)
			return err;
		rebuild_fill(cursor, &rebuild, extra);
	}

	spin_lock_bh(&cursor->held->lock);
	cursor->rebuild = NULL;
	if (!rebuild.err) {
		shard_publish(cursor->held, &rebuild.array);
		cursor->index = CUCKOO_NOWHERE;
	}
	spin_unlock_bh(&cursor->held->lock);

	if (rebuild.err) {
		cuckoo_array_free(cursor->table, &rebuild.array);
	} else if (rebuild.array.way_buckets) {
		cuckoo_uncharge(cursor->table->account,
				array_tail(&rebuild.array)->bytes);
		call_rcu(&array_tail(&rebuild.array)->rcu, array_free_rcu);
		if (way_buckets)
			atomic_long_inc(&cursor->table->rebuilds[cause]);
	}
	return rebuild.err;
}
