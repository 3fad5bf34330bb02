// SPDX-License-Identifier: GPL-2.0
/*
 * A newcomer to a full set takes the slot of the entry with the earliest deadline
 * in its own two buckets, which costs no search and no move. Only when those offer
 * too little choice, in a small set or one that the other family has filled, is a
 * sample taken from other shards.
 */
#include "core/compat.h"
#include "core/dynamic.h"
#include "core/shard.h"

/* The earliest of this many is, on average, in the first ninth of them all. */
#define VICTIM_CHOICE 8
#define SAMPLE_BUCKETS 128 /* of each table */

struct victim {
	struct cuckoo_table *table;
	struct cuckoo_shard *shard;
	u32 index;
	u32 choice; /* the entries that it was the earliest of */
	u64 deadline;
	u64 now;
	u64 newcomer; /* its deadline */
};

static bool slot_is_pinned(const struct cuckoo_shard *shard, u32 index)
{
	return shard->cursor && shard->cursor->index == index;
}

static bool update_is_pinned(const struct cuckoo_update *update)
{
	const struct cuckoo_cursor *cursor = update->shard->cursor;

	if (update->index != CUCKOO_NOWHERE)
		return slot_is_pinned(update->shard, update->index);
	return cursor && cursor->seeking &&
	       !memcmp(cursor->key, update->key,
		       update->table->key_words * sizeof(u32));
}

static u64 slot_deadline(const struct cuckoo_table *table,
			 const struct cuckoo_shard *shard, u32 index)
{
	if (shard->array.slot_words == table->key_words)
		return CUCKOO_NO_DEADLINE;
	return cuckoo_dynamic_deadline(table->dynamic,
				       cuckoo_array_slot(&shard->array, index) +
					       table->key_words);
}

/* An erased slot keeps its words. */
static void slot_retire(struct cuckoo_table *table, struct cuckoo_shard *shard,
			u32 index, bool evicted)
{
	struct cuckoo_value value;

	if (!table->dynamic->retire)
		return;
	cuckoo_array_value(&shard->array, index, table->key_words, &value);
	table->dynamic->retire(table, cuckoo_array_slot(&shard->array, index),
			       &value, evicted);
}

static bool victim_may_be(const struct victim *victim,
			  const struct cuckoo_dynamic *dynamic, u64 deadline)
{
	if (deadline < victim->now)
		return true;
	if (dynamic->long_deadlines)
		return !(deadline & CUCKOO_PROTECTED);
	return deadline != CUCKOO_NO_DEADLINE && deadline <= victim->newcomer;
}

static void victim_consider(struct victim *victim, struct cuckoo_table *table,
			    struct cuckoo_shard *shard, u32 bucket)
{
	u32 index = bucket * CUCKOO_SLOTS;
	u64 tags, deadline;

	for (tags = shard->array.tags[bucket]; tags; tags >>= 8, index++) {
		if (!(u8)tags || slot_is_pinned(shard, index))
			continue;
		deadline = slot_deadline(table, shard, index);
		if (!victim_may_be(victim, table->dynamic, deadline))
			continue;
		victim->choice++;
		if (deadline < victim->deadline) {
			victim->table = table;
			victim->shard = shard;
			victim->index = index;
			victim->deadline = deadline;
		}
	}
}

/* Leaves its place in the set's count to the caller. */
static void victim_erase(const struct victim *victim)
{
	if (victim->deadline >= victim->now)
		cuckoo_dynamic_count(victim->table->dynamic, CUCKOO_EVICTED);
	cuckoo_shard_erase(victim->table, victim->shard, victim->index);
	slot_retire(victim->table, victim->shard, victim->index, true);
}

/* A look at some buckets, which ends at @enough candidates or with its @budget. */
struct sample {
	struct victim *victim;
	struct cuckoo_table *table;
	u32 random;
	u32 enough;
	u32 budget;
};

static bool sample_goes_on(const struct sample *sample)
{
	return sample->budget && sample->victim->choice < sample->enough;
}

static void sample_shard(struct sample *sample, struct cuckoo_shard *shard)
{
	u32 buckets = cuckoo_array_buckets(&shard->array), left;
	u32 bucket = cuckoo_scale(sample->random, buckets);

	for (left = buckets; left && sample_goes_on(sample); left--) {
		victim_consider(sample->victim, sample->table, shard, bucket);
		bucket = bucket + 1 < buckets ? bucket + 1 : 0;
		sample->budget--;
	}
}

static void sample_try_shard(struct sample *sample, struct cuckoo_shard *shard)
{
	if (!spin_trylock_bh(&shard->lock))
		return;
	sample_shard(sample, shard);
	spin_unlock_bh(&shard->lock);
}

/* Looks at shards from a random one on. It only tries for locks, holding @own. */
static void victim_sample(struct victim *victim, struct cuckoo_table *table,
			  const struct cuckoo_shard *own)
{
	struct sample sample = { victim, table, get_random_u32(),
				 victim->choice + VICTIM_CHOICE,
				 SAMPLE_BUCKETS };
	struct cuckoo_shard *shard;
	u32 i;

	for (i = 0; i < CUCKOO_SHARDS && sample_goes_on(&sample); i++) {
		shard = &table->shards[(sample.random + i) % CUCKOO_SHARDS];
		if (!READ_ONCE(shard->array.count))
			continue;
		if (shard == own)
			sample_shard(&sample, shard);
		else
			sample_try_shard(&sample, shard);
	}
}

/* Erases the best of @victim and a sample, unless it has changed meanwhile. */
static bool victim_erase_sampled(struct cuckoo_dynamic *dynamic,
				 struct victim victim,
				 const struct cuckoo_shard *own)
{
	struct cuckoo_table *table;
	struct cuckoo_shard *shard;
	unsigned int i;
	bool same;

	for (i = 0; i < ARRAY_SIZE(dynamic->tables); i++) {
		/* Pairs with the release in cuckoo_dynamic_open(). */
		table = smp_load_acquire(&dynamic->tables[i]);
		if (table)
			victim_sample(&victim, table, own);
	}
	shard = victim.shard;
	if (shard && shard == own) {
		victim_erase(&victim);
		return true;
	}
	if (!shard || !spin_trylock_bh(&shard->lock))
		return false;
	same = victim.index < cuckoo_array_capacity(&shard->array) &&
	       cuckoo_array_tag(&shard->array, victim.index) &&
	       !slot_is_pinned(shard, victim.index) &&
	       slot_deadline(victim.table, shard, victim.index) ==
		       victim.deadline;
	if (same)
		victim_erase(&victim);
	spin_unlock_bh(&shard->lock);
	return same;
}

bool cuckoo_update_key(struct cuckoo_table *table, const u32 *key,
		       struct cuckoo_update *update, struct cuckoo_value *value)
	__acquires(&update->shard->lock)
{
	cuckoo_update_locate(table, key, table->key_words, update);
	return cuckoo_update_lock(update, table->key_words, value);
}

static bool update_insert(struct cuckoo_update *update, const u32 *slot)
{
	struct cuckoo_shard *shard = update->shard;
	const struct cuckoo_cursor *cursor = shard->cursor;
	struct cuckoo_hop hops[CUCKOO_SHORT_HOPS] __uninitialized;
	struct cuckoo_path path = cuckoo_path_within(hops, ARRAY_SIZE(hops));

	/* With no room to search in, only a free slot will do. */
	if (cursor && (cursor->walking || cursor->index != CUCKOO_NOWHERE))
		path.room = 0;
	if (cuckoo_array_find_room(update->table, &shard->array,
				   &update->candidates, &path))
		return false;
	cuckoo_shard_insert(update->table, shard, &path, update->candidates.tag,
			    slot);
	return true;
}

static int update_add_new(struct cuckoo_update *update, const u32 *slot,
			  u64 now)
{
	struct cuckoo_dynamic *dynamic = update->table->dynamic;
	struct victim victim = {
		.deadline = CUCKOO_NO_DEADLINE,
		.now = now,
		.newcomer = cuckoo_dynamic_deadline(
			dynamic, slot + update->table->key_words),
	};
	struct cuckoo_shard *shard = update->shard;
	bool crowded = shard->array.count >= shard->grow_at;
	bool admitted = cuckoo_dynamic_admit(dynamic),
	     evict = READ_ONCE(dynamic->evict);
	unsigned int way;

	if (admitted && !crowded && update_insert(update, slot))
		return 0;
	for (way = 0; way < CUCKOO_WAYS; way++)
		victim_consider(&victim, update->table, shard,
				update->candidates.buckets[way]);

	/* A lapsed entry is room enough, and no reason to grow. */
	if (victim.deadline >= now) {
		if (!admitted && evict && victim.choice < VICTIM_CHOICE) {
			admitted = victim_erase_sampled(dynamic, victim, shard);
			/* A meter's @victim, one of so few, may be a heavy sender. */
			if (!admitted && dynamic->long_deadlines)
				return -EDQUOT;
		}
		if (admitted && crowded && !shard->crowded) {
			WRITE_ONCE(shard->crowded, true);
			queue_delayed_work(system_unbound_wq, &dynamic->grower,
					   0);
		}
		/* If the sample took @victim, its slot is free and this succeeds. */
		if (admitted && update_insert(update, slot))
			return 0;
	}
	if (admitted)
		atomic_long_dec(dynamic->count);
	if (victim.deadline >= now && !(evict && victim.shard))
		return admitted ? -ENOSPC : -EDQUOT;
	victim_erase(&victim);
	update_insert(update, slot);
	return 0;
}

int cuckoo_update_add(struct cuckoo_update *update,
		      const struct cuckoo_value *value, u64 now)
{
	struct cuckoo_table *table = update->table;
	struct cuckoo_shard *shard = update->shard;
	unsigned int words = shard->array.slot_words;
	u32 slot[CUCKOO_SLOT_WORDS] __uninitialized;
	int err = 0;

	if (update_is_pinned(update)) {
		err = -EBUSY;
	} else if (cuckoo_slot_pack(slot, update->key, table->key_words,
				    value) > words) {
		err = -ENOSPC;
	} else if (update->index == CUCKOO_NOWHERE) {
		err = update_add_new(update, slot, now);
	} else {
		struct cuckoo_value old;

		cuckoo_array_value(&shard->array, update->index,
				   table->key_words, &old);
		cuckoo_shard_rewrite(table, shard, update->index, value->words,
				     words - table->key_words);
		if (table->dynamic->retire)
			table->dynamic->retire(table, update->key, &old, false);
	}
	cuckoo_dynamic_count(table->dynamic,
			     err ? CUCKOO_REFUSED : CUCKOO_ADDED);
	return err;
}

static void slot_renew(struct cuckoo_table *table, struct cuckoo_shard *shard,
		       u32 index, const u32 *deadline, unsigned int words)
{
	cuckoo_shard_rewrite(table, shard, index, deadline, words);
	if (slot_is_pinned(shard, index)) {
		shard->cursor->renewed = true;
		WRITE_ONCE(shard->cursor->renewal, *deadline);
	}
}

void cuckoo_update_renew(struct cuckoo_update *update, u64 deadline)
{
	bool two = update->table->dynamic->long_deadlines;
	u32 words[] = { deadline >> 32, deadline };

	if (deadline >
	    slot_deadline(update->table, update->shard, update->index))
		slot_renew(update->table, update->shard, update->index,
			   words + !two, 1 + two);
}

void cuckoo_table_renew(struct cuckoo_table *table, const u32 *key,
			u32 deadline)
{
	struct cuckoo_shard *shard =
		&table->shards[cuckoo_table_shard(table, key)];
	const struct cuckoo_array *array = &shard->array;
	struct cuckoo_candidates candidates;
	struct cuckoo_value value = {};
	u32 index;

	spin_lock_bh(&shard->lock);
	cuckoo_table_locate(table, array, key, &candidates);
	index = cuckoo_array_find(array, &candidates, key, table->key_words);
	if (index != CUCKOO_NOWHERE)
		cuckoo_array_value(array, index, table->key_words, &value);
	if (value.words[0] && value.words[0] < deadline)
		slot_renew(table, shard, index, &deadline, 1);
	spin_unlock_bh(&shard->lock);
}

void cuckoo_cursor_keep_renewal(struct cuckoo_cursor *cursor)
{
	u32 deadline = READ_ONCE(cursor->renewal);

	if (deadline)
		cuckoo_table_renew(cursor->table, cursor->key, deadline);
}

int cuckoo_update_erase(struct cuckoo_update *update)
{
	if (update_is_pinned(update)) {
		cuckoo_dynamic_count(update->table->dynamic, CUCKOO_REFUSED);
		return -EBUSY;
	}
	cuckoo_shard_erase(update->table, update->shard, update->index);
	slot_retire(update->table, update->shard, update->index, false);
	atomic_long_dec(update->table->dynamic->count);
	return 0;
}

/* While memory is short the shards stay marked, and so packets do not ask again. */
static void dynamic_grow(struct work_struct *work)
{
	struct cuckoo_dynamic *dynamic =
		container_of(work, struct cuckoo_dynamic, grower.work);
	struct cuckoo_table *table;
	unsigned int i, shard;
	int err = 0;

	for (i = 0; i < ARRAY_SIZE(dynamic->tables); i++) {
		/* Pairs with the release in cuckoo_dynamic_open(). */
		table = smp_load_acquire(&dynamic->tables[i]);
		for (shard = 0; table && shard < CUCKOO_SHARDS && !err; shard++)
			if (READ_ONCE(table->shards[shard].crowded))
				err = cuckoo_table_provide(table, shard);
	}
	if (err)
		queue_delayed_work(system_unbound_wq, &dynamic->grower, HZ);
}

void cuckoo_table_share(struct cuckoo_table *table)
{
	struct cuckoo_cursor cursor;
	unsigned int shard;

	/* Every cursor that missed this has left once its shard has been ours. */
	WRITE_ONCE(table->shared, true);
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		cuckoo_table_walk(table, shard, &cursor);
		cuckoo_cursor_leave(&cursor);
	}
}

int cuckoo_dynamic_open(struct cuckoo_dynamic *dynamic, unsigned int number,
			struct cuckoo_table *table)
{
	unsigned int shard;
	int err = 0;

	if (!dynamic->stats) /* Pairs with the acquire in cuckoo_dynamic_read(). */
		smp_store_release(&dynamic->stats,
				  alloc_percpu_gfp(struct cuckoo_dynamic_stats,
						   GFP_CUCKOO_CALL));
	if (!dynamic->stats)
		return -ENOMEM;
	WRITE_ONCE(table->dynamic, dynamic);
	for (shard = 0; shard < CUCKOO_SHARDS && !err; shard++)
		err = cuckoo_table_provide(table, shard);
	if (!err) /* Pairs with the acquires of those who go through the tables. */
		smp_store_release(&dynamic->tables[number], table);
	return err;
}

u64 cuckoo_dynamic_read(const struct cuckoo_dynamic *dynamic,
			enum cuckoo_writes what)
{
	u64 sum = atomic64_read(&dynamic->others[what]);
	struct cuckoo_dynamic_stats __percpu *stats;
	unsigned int cpu;

	/* Pairs with the release in cuckoo_dynamic_open(). */
	stats = smp_load_acquire(&dynamic->stats);
	if (stats)
		for_each_possible_cpu(cpu)
			sum += local64_read(
				&per_cpu_ptr(stats, cpu)->counts[what]);
	return sum;
}

void cuckoo_dynamic_init(struct cuckoo_dynamic *dynamic)
{
	INIT_DELAYED_WORK(&dynamic->grower, dynamic_grow);
}

void cuckoo_dynamic_destroy(struct cuckoo_dynamic *dynamic)
{
	cancel_delayed_work_sync(&dynamic->grower);
	free_percpu(dynamic->stats);
}
