// SPDX-License-Identifier: GPL-2.0
#include <linux/workqueue.h>

#include "harness.h"

/* The worker runs only when a test says so. */
static bool growth_wanted;
#define queue_delayed_work(...) (growth_wanted = true)

#include "../../core/dynamic.c"
#include "../../core/shard.c"
#include "../../core/table_check.c"
#include "../../cuckoo_table.c"

#define ONE_SHARD (U64_MAX >> CUCKOO_SHARD_BITS)
#define UNIVERSE 3000
#define ABSENT U32_MAX
#define FOR_EVER 0

static struct cuckoo_table *table;
static struct cuckoo_dynamic dynamic;
static atomic_long_t count;
static u32 model[UNIVERSE]; /* the deadline of each key */
static u32 now, rival_calls;

static void begin(struct kunit *test, unsigned int words, long limit)
{
	memset(model, 0xff, sizeof(model));
	atomic_long_set(&count, 0);
	growth_wanted = false;
	rival_calls = 0;
	now = 1;
	table = cuckoo_table_new(&account, words);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, table);
	dynamic = (struct cuckoo_dynamic){ &count, limit, .value_words = 1 };
	cuckoo_dynamic_init(&dynamic);
}

static void begin_open(struct kunit *test, unsigned int words, long limit)
{
	begin(test, words, limit);
	KUNIT_ASSERT_EQ(test, cuckoo_dynamic_open(&dynamic, 0, table), 0);
}

static void finish(struct kunit *test)
{
	u64 entries = 0;

	rival = NULL;
	KUNIT_EXPECT_STREQ(test, cuckoo_table_check(table, &entries) ?: "", "");
	KUNIT_EXPECT_EQ(test, entries, atomic_long_read(&count));
	cuckoo_dynamic_destroy(&dynamic);
	cuckoo_table_free(table);
}

static void grow(void)
{
	if (growth_wanted)
		dynamic_grow(&dynamic.grower.work);
	growth_wanted = false;
}

static u32 deadline_of(const u32 *key)
{
	struct cuckoo_value value;
	bool found;

	rcu_read_lock();
	found = cuckoo_table_lookup(table, key, table->key_words, &value);
	rcu_read_unlock();
	return found ? value.words[0] : ABSENT;
}

/* As a packet would: adds the key, renews it, or with ABSENT erases it. */
static int packet_write(const u32 *key, u32 deadline)
{
	struct cuckoo_value old, value = { { deadline } };
	struct cuckoo_update update;
	bool found;
	int err = 0;

	rcu_read_lock();
	found = cuckoo_update_key(table, key, &update, &old);
	if (deadline == ABSENT)
		err = found ? cuckoo_update_erase(&update) : 0;
	else if (found)
		cuckoo_update_renew(&update, deadline);
	else
		err = cuckoo_update_add(&update, &value, now);
	cuckoo_update_release(&update);
	rcu_read_unlock();
	return err;
}

/* And as user space would, with a value of two words if @wide. */
static int cursor_write(const u32 *key, u32 deadline, bool wide)
{
	struct cuckoo_value old, value = { { deadline, wide } };
	struct cuckoo_cursor cursor;
	bool found;
	int err = 0;

	found = cuckoo_table_seek(table, key, &cursor, &old);
	if (deadline != ABSENT)
		err = cuckoo_cursor_store(&cursor, &value);
	else if (found)
		cuckoo_cursor_erase(&cursor);
	if (!err && table->key_words == 1)
		model[*key] = deadline;
	atomic_long_add(cursor.gained, &count);
	cuckoo_cursor_leave(&cursor);
	return err;
}

static void assert_all_agree(struct kunit *test)
{
	u32 key;

	for (key = 0; key < UNIVERSE; key++)
		KUNIT_ASSERT_EQ_MSG(test, deadline_of(&key), model[key],
				    "key %u", key);
}

static u32 deadline_next = 2, erase_in_ten;

static void random_packet(void)
{
	u32 key = below(UNIVERSE);
	u32 deadline = below(10) < erase_in_ten ? ABSENT : deadline_next++;

	if (!packet_write(&key, deadline))
		model[key] = deadline;
}

static void write_while_copied(struct kunit *test, int where)
{
	unsigned int i;

	for (i = 0; where == CUCKOO_PAUSE_COPY && i < 4; i++, rival_calls++)
		random_packet();
}

static void no_rebuild_loses_a_write(struct kunit *test)
{
	struct cuckoo_bucket_stats stats = {};
	u32 step, key;

	hash_mask = ONE_SHARD;
	begin_open(test, 1, LONG_MAX);
	rival = write_while_copied;
	for (step = 0; step < 60000; step++) {
		erase_in_ten = step / 15000 % 2 ? 10 : 1;
		key = below(UNIVERSE);
		if (below(2))
			random_packet();
		else
			KUNIT_ASSERT_EQ(test,
					cursor_write(&key,
						     below(10) < erase_in_ten ?
							     ABSENT :
							     deadline_next++,
						     !below(2000)),
					0);
		grow();
		if (step % 2000 == 0)
			assert_all_agree(test);
	}
	assert_all_agree(test);
	cuckoo_table_bucket_stats(table, &stats);
	KUNIT_EXPECT_TRUE(test, stats.grown && stats.shrunk && stats.widened);
	KUNIT_EXPECT_GT(test, rival_calls, 1000);
	finish(test);
}

static void renew_while_copied(struct kunit *test, int where)
{
	u32 key = below(UNIVERSE);

	if (where != CUCKOO_PAUSE_COPY)
		return;
	rcu_read_lock();
	cuckoo_table_renew(table, &key, ++deadline_next);
	rcu_read_unlock();
	if (model[key] != ABSENT && model[key] != FOR_EVER) {
		model[key] = deadline_next;
		rival_calls++;
	}
}

static void shared_table_keeps_renewals_and_stays_small(struct kunit *test)
{
	u32 key;

	hash_mask = ONE_SHARD;
	begin(test, 1, LONG_MAX);
	cuckoo_table_share(table);
	rival = renew_while_copied;
	for (key = 0; key < UNIVERSE; key++)
		KUNIT_ASSERT_EQ(test, cursor_write(&key, !!(key % 4), false),
				0);
	assert_all_agree(test);
	KUNIT_EXPECT_GT(test, rival_calls, 50);
	KUNIT_EXPECT_FALSE(test, table->shards[0].array.keyed);
	KUNIT_EXPECT_LT(test, cuckoo_array_capacity(&table->shards[0].array),
			UNIVERSE * 3 / 2);
	finish(test);
}

static void packets_respect_a_cursor(struct kunit *test)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 key = 1, other = 2;

	hash_mask = ONE_SHARD;
	begin_open(test, 1, LONG_MAX);
	KUNIT_EXPECT_FALSE(test,
			   cuckoo_table_seek(table, &key, &cursor, &value));
	KUNIT_EXPECT_EQ(test, packet_write(&key, 5), -EBUSY);
	KUNIT_EXPECT_EQ(test, packet_write(&other, 5), 0);
	cuckoo_cursor_leave(&cursor);

	cuckoo_table_walk(table, 0, &cursor);
	KUNIT_EXPECT_TRUE(test, cuckoo_cursor_next(&cursor, &value));
	KUNIT_EXPECT_EQ(test, packet_write(&other, ABSENT), -EBUSY);
	KUNIT_EXPECT_EQ(test, packet_write(&other, 9), 0);
	KUNIT_EXPECT_FALSE(test, cuckoo_cursor_erase(&cursor));
	cuckoo_cursor_leave(&cursor);

	KUNIT_EXPECT_EQ(test, packet_write(&other, 7), 0);
	KUNIT_EXPECT_EQ(test, deadline_of(&other), 9);
	KUNIT_EXPECT_EQ(test, cuckoo_dynamic_read(&dynamic, CUCKOO_REFUSED), 2);
	finish(test);
}

/* The first store widens the shard, and the second is in place. */
static void store_can_keep_a_renewal(struct kunit *test)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 key = 1, deadline;

	begin_open(test, 1, LONG_MAX);
	KUNIT_EXPECT_EQ(test, packet_write(&key, 5), 0);
	for (deadline = 6; deadline <= 7; deadline++) {
		KUNIT_EXPECT_TRUE(test, cuckoo_table_seek(table, &key, &cursor,
							  &value));
		cuckoo_table_renew(table, &key, deadline);
		value.words[1] = deadline;
		KUNIT_EXPECT_EQ(test, cuckoo_cursor_store(&cursor, &value), 0);
		cuckoo_cursor_keep_renewal(&cursor);
		cuckoo_cursor_leave(&cursor);
		KUNIT_EXPECT_EQ(test, deadline_of(&key), deadline);
	}
	finish(test);
}

static void lapsed_entries_make_way_and_live_ones_do_not(struct kunit *test)
{
	u32 key, added = 0;

	hash_mask = ONE_SHARD;
	begin_open(test, 1, 1000);
	for (key = 0; key < 1100; key++, grow())
		KUNIT_ASSERT_EQ(test, packet_write(&key, 10),
				key < 1000 ? 0 : -EDQUOT);
	now = 11;
	for (; key < 1200; key++)
		added += !packet_write(&key, 20);
	KUNIT_EXPECT_GE(test, added, 95);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&count), 1000);
	KUNIT_EXPECT_EQ(test, cuckoo_dynamic_read(&dynamic, CUCKOO_EVICTED), 0);
	finish(test);
}

static void eviction_takes_early_deadlines_and_no_others(struct kunit *test)
{
	static const u32 limits[] = { 10, 100, 1000, 3000 };
	u32 i, key, lost;

	for (i = 0; i < ARRAY_SIZE(limits); i++) {
		u32 limit = limits[i], tenth = limit / 10;

		begin_open(test, 1, limit);
		dynamic.evict = true;
		for (key = 0; key < 10 * limit; key++, grow())
			KUNIT_ASSERT_EQ(test,
					packet_write(&key,
						     key < tenth ? FOR_EVER :
						     key < 2 * tenth ? 1000000 :
								       2 + key),
					0);
		for (key = 0; key < tenth; key++)
			KUNIT_ASSERT_EQ(test, deadline_of(&key), FOR_EVER);
		for (lost = 0; key < 2 * tenth; key++)
			lost += deadline_of(&key) == ABSENT;
		KUNIT_EXPECT_LE_MSG(test, lost, tenth / 20, "limit %u", limit);
		KUNIT_EXPECT_EQ(test, atomic_long_read(&count), limit);
		KUNIT_EXPECT_EQ(test,
				cuckoo_dynamic_read(&dynamic, CUCKOO_EVICTED),
				9 * limit);
		finish(test);
	}
}

/* With the secret known, a first factor of zero gives every key one fold hash. */
static u32 add_chosen_keys(bool by_packets)
{
	u64 secret = table->secret.words[0][0];
	u32 key[4] = { secret, secret >> 32 }, added = 0;

	for (key[2] = 0; key[2] < 100; key[2]++, grow())
		added += by_packets ? !packet_write(key, 5) :
				      !cursor_write(key, 5, false);
	return added;
}

static void chosen_keys_cannot_crowd_a_bucket(struct kunit *test)
{
	begin(test, 4, 1000);
	KUNIT_EXPECT_EQ(test, add_chosen_keys(false),
			CUCKOO_WAYS * CUCKOO_SLOTS);
	finish(test);
	begin_open(test, 4, 100000);
	KUNIT_EXPECT_EQ(test, add_chosen_keys(true), 100);
	finish(test);
}

static void shard_that_cannot_grow_refuses_and_recovers(struct kunit *test)
{
	u32 key, refused = 0;

	hash_mask = ONE_SHARD;
	begin_open(test, 1, 1000000);
	max_memory_mb = 0;
	for (key = 0; key < 1000; key++, grow()) {
		if (packet_write(&key, 5) == -ENOSPC)
			refused++;
		else
			model[key] = 5;
	}
	KUNIT_EXPECT_GT(test, refused, 0);
	KUNIT_EXPECT_EQ(test, cuckoo_dynamic_read(&dynamic, CUCKOO_REFUSED),
			refused);
	max_memory_mb = 256;
	dynamic_grow(&dynamic.grower.work);
	for (; key < UNIVERSE; key++, grow()) {
		KUNIT_ASSERT_EQ(test, packet_write(&key, 5), 0);
		model[key] = 5;
	}
	assert_all_agree(test);
	finish(test);
}

/* Two steps of growth hold this many keys, and one falls just short. */
#define TWO_STEPS 1190

/* Has packets add that many to one shard, and returns how often it grew. */
static long steps_taken(struct kunit *test, long shard_limit, u32 *slots)
{
	long steps;
	u32 key;

	hash_mask = ONE_SHARD;
	begin_open(test, 1, shard_limit * CUCKOO_SHARDS);
	for (key = 0; key < TWO_STEPS; key++, grow())
		KUNIT_ASSERT_EQ(test, packet_write(&key, 5), 0);
	steps = atomic_long_read(&table->rebuilds[CUCKOO_GROWN]);
	*slots = cuckoo_array_capacity(&table->shards[0].array);
	finish(test);
	return steps;
}

static void growth_skips_only_a_short_last_step(struct kunit *test)
{
	u32 slots;

	KUNIT_EXPECT_EQ(test, steps_taken(test, TWO_STEPS, &slots), 1);
	KUNIT_EXPECT_LT(test, slots, 2 * TWO_STEPS);
	KUNIT_EXPECT_EQ(test, steps_taken(test, 20 * TWO_STEPS, &slots), 2);
	KUNIT_EXPECT_LT(test, slots, 4 * TWO_STEPS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(no_rebuild_loses_a_write),
	KUNIT_CASE(shared_table_keeps_renewals_and_stays_small),
	KUNIT_CASE(packets_respect_a_cursor),
	KUNIT_CASE(store_can_keep_a_renewal),
	KUNIT_CASE(lapsed_entries_make_way_and_live_ones_do_not),
	KUNIT_CASE_SLOW(eviction_takes_early_deadlines_and_no_others),
	KUNIT_CASE(chosen_keys_cannot_crowd_a_bucket),
	KUNIT_CASE(shard_that_cannot_grow_refuses_and_recovers),
	KUNIT_CASE(growth_skips_only_a_short_last_step),
	{}
};

CUCKOO_SUITE("cuckoo_dynamic", cases);
