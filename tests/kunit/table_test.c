// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "harness.h"

/* A fatal signal comes after this many looks for one. */
static unsigned int signal_after = UINT_MAX, signal_looks;
#define fatal_signal_pending(...) (signal_looks++ >= signal_after)

/* While this is set, a search gets no memory for its queue. */
static bool search_starved;

static void *search_realloc(void *queue, size_t size, gfp_t gfp)
{
	return search_starved ? NULL : krealloc(queue, size, gfp);
}

#undef krealloc
#define krealloc search_realloc

#include "../../core/shard.c"
#include "../../core/table_check.c"
#include "../../cuckoo_table.c"

#ifndef TABLE_SUITE
#define TABLE_SUITE "cuckoo_table"
#endif

#define ONE_SHARD (U64_MAX >> CUCKOO_SHARD_BITS)
#define CANDIDATE_SLOTS (CUCKOO_WAYS * CUCKOO_SLOTS)
#define UNIVERSE 3000

/* The naive model: key number n is model[n]. */
static struct {
	bool present;
	struct cuckoo_value value;
} model[UNIVERSE];

static struct cuckoo_table *table;
static unsigned int pauses[CUCKOO_PAUSE_COPY + 1];

static void begin(struct kunit *test, unsigned int words)
{
	memset(model, 0, sizeof(model));
	memset(pauses, 0, sizeof(pauses));
	table = cuckoo_table_new(&account, words);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, table);
}

static void finish(struct kunit *test, u64 entries)
{
	u64 count = 0;

	rival = NULL;
	KUNIT_EXPECT_STREQ(test, cuckoo_table_check(table, &count) ?: "", "");
	KUNIT_EXPECT_EQ(test, count, entries);
	cuckoo_table_free(table);
}

/* Keys differ in one word, and which one varies, so none can be ignored. */
static const u32 *key_of(u32 n, u32 *key)
{
	memset(key, 0, table->key_words * sizeof(*key));
	key[n % table->key_words] = n;
	return key;
}

static int put_key(const u32 *key, const struct cuckoo_value *value)
{
	struct cuckoo_value old;
	struct cuckoo_cursor cursor;
	int err;

	cuckoo_table_seek(table, key, &cursor, &old);
	err = cuckoo_cursor_store(&cursor, value);
	cuckoo_cursor_leave(&cursor);
	return err;
}

static bool has_key(const u32 *key, struct cuckoo_value *value)
{
	bool found;

	rcu_read_lock();
	found = cuckoo_table_lookup(table, key, table->key_words, value);
	rcu_read_unlock();
	return found;
}

static bool has(u32 n)
{
	struct cuckoo_value value;
	u32 key[CUCKOO_KEY_WORDS];

	return has_key(key_of(n, key), &value);
}

/* These two keep the model in step, for the keys that it covers. */
static int put(u32 n, unsigned int value_words)
{
	struct cuckoo_value value = {};
	u32 key[CUCKOO_KEY_WORDS];
	int err;

	get_random_bytes(&value, value_words * sizeof(u32));
	err = put_key(key_of(n, key), &value);
	if (!err && n < UNIVERSE) {
		model[n].present = true;
		model[n].value = value;
	}
	return err;
}

static bool del(u32 n)
{
	struct cuckoo_value value;
	u32 key[CUCKOO_KEY_WORDS];
	struct cuckoo_cursor cursor;
	bool found;

	if (n < UNIVERSE)
		model[n].present = false;
	found = cuckoo_table_seek(table, key_of(n, key), &cursor, &value);
	if (found)
		cuckoo_cursor_erase(&cursor);
	cuckoo_cursor_leave(&cursor);
	return found;
}

static bool agrees(u32 n)
{
	struct cuckoo_value value;
	u32 key[CUCKOO_KEY_WORDS];

	if (!has_key(key_of(n, key), &value))
		return !model[n].present;
	return model[n].present &&
	       !memcmp(&value, &model[n].value, sizeof(value));
}

static u32 assert_all_agree(struct kunit *test)
{
	u32 n, present = 0;

	for (n = 0; n < UNIVERSE; n++) {
		KUNIT_ASSERT_TRUE_MSG(test, agrees(n), "key %u", n);
		present += model[n].present;
	}
	return present;
}

static struct cuckoo_bucket_stats statistics(void)
{
	struct cuckoo_bucket_stats stats = {};

	cuckoo_table_bucket_stats(table, &stats);
	return stats;
}

/* Tides of adds and deletes, with ever wider values. Returns the adds refused. */
static u32 churn(struct kunit *test, u32 universe, u32 steps)
{
	u32 step, refused = 0;

	for (step = 0; step < steps; step++) {
		u32 n = below(universe), tide = step * 6 / steps;
		bool was = model[n].present;
		int err;

		if (below(10) < (tide % 2 ? 1 : 9)) {
			err = put(n, below(tide + 1) * !below(8));
			KUNIT_ASSERT_TRUE(test, !err || err == -ENOSPC);
			refused += !!err;
		} else {
			KUNIT_ASSERT_EQ(test, del(n), was);
		}
		KUNIT_ASSERT_TRUE(test, agrees(n) && agrees(below(universe)));
		if (step % (steps / 10) == 0)
			assert_all_agree(test);
	}
	return refused;
}

static void random_operations_agree_with_a_model(struct kunit *test)
{
	static const u8 lengths[] = { 1, 2, 3, 4, 10, CUCKOO_KEY_WORDS };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		hash_mask = i % 2 ? ONE_SHARD : U64_MAX;
		begin(test, lengths[i]);
		KUNIT_EXPECT_EQ(test, churn(test, UNIVERSE, 30000), 0);
		KUNIT_EXPECT_GT(test, statistics().grown, 0);
		KUNIT_EXPECT_GT(test, statistics().shrunk, 0);
		KUNIT_EXPECT_GT(test, statistics().widened, 0);
		finish(test, assert_all_agree(test));
	}
}

static void constant_hash_agrees_with_a_model(struct kunit *test)
{
	hash_mask = 0;
	begin(test, 2);
	KUNIT_EXPECT_GT(test, churn(test, CANDIDATE_SLOTS + 4, 300), 0);
	finish(test, assert_all_agree(test));
}

static void keys_with_no_place_are_refused_with_memory_flat(struct kunit *test)
{
	size_t bytes;
	u32 n;

	hash_mask = 0;
	begin(test, 1);
	for (n = 0; n < CANDIDATE_SLOTS; n++)
		KUNIT_ASSERT_EQ(test, put(n, 1), 0);
	bytes = account.bytes;
	for (; n < CANDIDATE_SLOTS + 20; n++)
		KUNIT_ASSERT_EQ(test, put(n, 1), -ENOSPC);
	KUNIT_EXPECT_EQ(test, account.bytes, bytes);
	KUNIT_EXPECT_EQ(test, put(0, 2), 0);
	finish(test, assert_all_agree(test));
}

static void table_that_cannot_grow_loses_nothing(struct kunit *test)
{
	u32 n, refused = 0;

	begin(test, 1);
	for (n = 0; n < 1000; n++)
		KUNIT_ASSERT_EQ(test, put(n, 1), 0);
	max_memory_mb = 0;
	for (; n < UNIVERSE && refused < 100; n++) {
		int err = put(n, 1);

		KUNIT_ASSERT_TRUE(test, !err || err == -ENOBUFS);
		refused += !!err;
	}
	KUNIT_EXPECT_EQ(test, refused, 100);
	KUNIT_EXPECT_EQ(test, put(0, 2), -ENOBUFS);
	finish(test, assert_all_agree(test));
}

/* A weak hash would show as uneven shards, new salts or a table that won't fit. */
static void dense(struct kunit *test, unsigned int words,
		  void (*make)(u32 n, u32 *key))
{
	const u32 count = 65536, mean = count / CUCKOO_SHARDS;
	struct cuckoo_value value = {};
	struct cuckoo_cursor cursor;
	u32 n, key[2];

	begin(test, words);
	for (n = 0; n < count; n++) {
		make(n, key);
		KUNIT_ASSERT_EQ(test, put_key(key, &value), 0);
	}
	KUNIT_EXPECT_LE(test, statistics().resalted,
			CUCKOO_SLOTS > 1 ? 2 : 200);
	cuckoo_table_fit(table);
	for (n = 0; n < 2 * count; n++) {
		make(n, key);
		KUNIT_ASSERT_EQ(test, has_key(key, &value), n < count);
	}
	for (n = 0; n < CUCKOO_SHARDS; n++) {
		int entries = cuckoo_table_walk(table, n, &cursor);

		cuckoo_cursor_leave(&cursor);
		KUNIT_EXPECT_LT(test, abs(entries - (int)mean), mean / 5);
	}
	finish(test, count);
}

static void make_address(u32 n, u32 *key)
{
	key[0] = (__force u32)cpu_to_be32(0xc6120000 + n);
}

static void make_mac(u32 n, u32 *key)
{
	key[0] = (__force u32)cpu_to_be32(0x00005e00 + (n >> 16));
	key[1] = (__force u32)cpu_to_be32(n << 16);
}

static void whole_slash_16_spreads_evenly(struct kunit *test)
{
	dense(test, 1, make_address);
}

static void macs_of_one_vendor_spread_evenly(struct kunit *test)
{
	dense(test, 2, make_mac);
}

static void all_zero_key_is_ordinary(struct kunit *test)
{
	u32 round, n;

	/* Unused slots are zero too, under whatever tag the salt gives the key. */
	hash_mask = ONE_SHARD;
	for (round = 0; round < 1000; round++) {
		begin(test, 1 + round % 4);
		for (n = 1; n < 4; n++)
			KUNIT_ASSERT_EQ(test, put(n, 0), 0);
		KUNIT_ASSERT_FALSE(test, has(0));
		KUNIT_ASSERT_EQ(test, put(0, 0), 0);
		KUNIT_ASSERT_TRUE(test, has(0));
		KUNIT_ASSERT_TRUE(test, del(0));
		KUNIT_ASSERT_FALSE(test, has(0));
		finish(test, 3);
	}
}

/* A match may be in vain, but never a free slot for a full one or the reverse. */
static void tags_match_their_equals(struct kunit *test)
{
	u32 round, slot;

	for (round = 0; round < 20000; round++) {
		u8 tag = below(256) >> below(9), near;
		u64 tags = 0, must = 0, may = 0, found;

		tag += tag == 1;
		for (slot = 0; slot < CUCKOO_SLOTS; slot++) {
			near = tag ^ (below(2) << below(8));
			near = near == 1 || !below(4) ? 0 : near;
			tags |= (u64)near << slot * 8;
			must |= (u64)(near == tag) << (slot * 8 + 7);
			may |= (u64)(tag && near == (tag ^ 1))
			       << (slot * 8 + 7);
		}
		found = cuckoo_tags_match(tags, tag);
		KUNIT_ASSERT_EQ(test, found & ~may, must);
	}
}

#define WATCHED 400

static void look_up_everything(struct kunit *test, int where)
{
	u32 n;

	if (where == CUCKOO_PAUSE_READ)
		return;
	pauses[where]++;
	for (n = 0; n < WATCHED; n++)
		if (model[n].present && !agrees(n))
			KUNIT_FAIL(test, "key %u is lost at pause %d", n,
				   where);
}

static void no_step_of_a_rebuild_hides_a_key(struct kunit *test)
{
	struct cuckoo_bucket_stats stats;
	u32 n;

	hash_mask = ONE_SHARD;
	begin(test, 1);
	rival = look_up_everything;
	for (n = 0; n < WATCHED; n++)
		KUNIT_ASSERT_EQ(test, put(n, n == WATCHED / 2), 0);
	for (n = 10; n < WATCHED; n++)
		KUNIT_ASSERT_TRUE(test, del(n));
	stats = statistics();
	KUNIT_EXPECT_TRUE(test, stats.grown && stats.widened && stats.shrunk);
	KUNIT_EXPECT_GT(test, pauses[CUCKOO_PAUSE_COPY],
			WATCHED / SLOTS_A_COPY);
	finish(test, 10);
}

/* Keeps the shard as full as it gets, and trades keys until paths are long. */
static void no_step_of_a_path_hides_a_key(struct kunit *test)
{
	u32 n, count, most, step;

	hash_mask = ONE_SHARD;
	begin(test, 1);
	for (count = 0, most = WATCHED; count < most; count++) {
		KUNIT_ASSERT_EQ(test, put(count, 1), 0);
		most = cuckoo_array_capacity(&table->shards[0].array);
		most = count < WATCHED / 3 ? WATCHED :
					     most * CUCKOO_LOAD_MAX / 100;
		most = min(most, WATCHED - 50U);
	}
	rival = look_up_everything;
	for (step = 0; step < 20000 && statistics().paths[2] < 5; step++) {
		do
			n = below(WATCHED);
		while (!model[n].present);
		del(n);
		do
			n = below(WATCHED);
		while (model[n].present);
		KUNIT_ASSERT_EQ(test, put(n, 1), 0);
	}
	KUNIT_EXPECT_GE(test, statistics().paths[2], 5);
	KUNIT_EXPECT_GE(test, pauses[CUCKOO_PAUSE_MOVE], 10);
	finish(test, count);
}

static unsigned int moves_left;

/* Once in each of a reader's passes, moves key 1, alone in the table. */
static void move_key(struct kunit *test, int where)
{
	struct cuckoo_shard *shard = &table->shards[0];
	struct cuckoo_candidates candidates;
	u32 key = 1, from, to;

	if (pauses[where]++ % CUCKOO_WAYS || !moves_left)
		return;
	spin_lock_bh(&shard->lock);
	moves_left--;
	cuckoo_table_locate(table, &shard->array, &key, &candidates);
	from = cuckoo_array_find(&shard->array, &candidates, &key, 1);
	to = candidates.buckets[from / CUCKOO_SLOTS == candidates.buckets[0]];
	shard_move(table, shard, from, to * CUCKOO_SLOTS);
	spin_unlock_bh(&shard->lock);
}

/* The pass after CUCKOO_PASSES is the last, as it keeps writers out. */
static void reader_sees_a_key_that_moves_behind_it(struct kunit *test)
{
	static const unsigned int moves[] = { 1, 1, 2, CUCKOO_PASSES,
					      CUCKOO_PASSES };
	unsigned int i;

	hash_mask = ONE_SHARD;
	begin(test, 1);
	KUNIT_ASSERT_EQ(test, put(1, 2), 0);
	for (i = 0; i < ARRAY_SIZE(moves); i++) {
		pauses[CUCKOO_PAUSE_READ] = 0;
		moves_left = moves[i];
		rival = move_key;
		KUNIT_EXPECT_TRUE(test, agrees(1));
		KUNIT_EXPECT_EQ(test, pauses[CUCKOO_PAUSE_READ],
				(moves[i] + 1) * CUCKOO_WAYS);
	}
	finish(test, 1);
}

static void table_narrows_once_its_wide_entries_are_gone(struct kunit *test)
{
	size_t narrow;
	u32 n;

	begin(test, 1);
	for (n = 0; n < 50000; n++)
		KUNIT_ASSERT_EQ(test, put(n, 0), 0);
	narrow = account.bytes;
	for (n = 0; n < 300; n++)
		KUNIT_ASSERT_EQ(test, put(n, 1 + n % 3), 0);
	KUNIT_EXPECT_GT(test, account.bytes, 2 * narrow);
	for (n = 0; n < 300; n++)
		KUNIT_ASSERT_TRUE(test, n % 2 ? del(n) : !put(n, 0));
	KUNIT_EXPECT_LE(test, account.bytes, narrow);
	assert_all_agree(test);
	finish(test, 50000 - 150);
}

static void emptied_table_gives_its_memory_back(struct kunit *test)
{
	size_t empty;
	u32 n;

	begin(test, 1);
	empty = account.bytes;
	for (n = 0; n < 20000; n++)
		KUNIT_ASSERT_EQ(test, put(n, 0), 0);
	rcu_barrier();
	KUNIT_EXPECT_EQ(test, account.bytes, bytes_held());
	max_memory_mb = 0;
	while (n--)
		KUNIT_ASSERT_TRUE(test, del(n));
	KUNIT_EXPECT_EQ(test, account.bytes, empty);
	finish(test, 0);
}

static void check_names_the_damage(struct kunit *test)
{
	struct cuckoo_value value;
	struct cuckoo_array *array;
	struct cuckoo_cursor cursor;
	u32 key = 1, index;
	u64 count = 0;
	u8 tag;

	begin(test, 1);
	KUNIT_ASSERT_EQ(test, put(key, 0), 0);
	cuckoo_table_seek(table, &key, &cursor, &value);
	cuckoo_cursor_leave(&cursor);
	array = &cursor.held->array;
	index = cursor.index;
	tag = cuckoo_array_tag(array, index);

	tag_set(array, index, tag ^ 0x80 ?: 2);
	KUNIT_EXPECT_STREQ(test, cuckoo_table_check(table, &count),
			   "a key has the wrong tag");
	tag_set(array, index, 0);
	KUNIT_EXPECT_STREQ(test, cuckoo_table_check(table, &count),
			   "a shard's count is wrong");
	tag_set(array, index, tag);
	array->salt++;
	KUNIT_EXPECT_NOT_NULL(test, cuckoo_table_check(table, &count));
	array->salt--;
	finish(test, 1);
}

static void long_scans_end_on_a_fatal_signal(struct kunit *test)
{
	u64 seen = 0;
	u32 n;

	begin(test, 1);
	for (n = 0; n < UNIVERSE; n++)
		KUNIT_ASSERT_EQ(test, put(n, 0), 0);
	signal_after = signal_looks + CUCKOO_SHARDS / 4;
	cuckoo_table_check(table, &seen);
	KUNIT_EXPECT_TRUE(test, seen > 0 && seen < UNIVERSE / 2);
	KUNIT_EXPECT_EQ(test, statistics().occupancy[1], 0);
	cuckoo_table_fit(table);
	signal_after = UINT_MAX;
	KUNIT_EXPECT_EQ(test, statistics().shrunk, 0);
	finish(test, UNIVERSE);
}

static void failed_plan_has_no_wild_outcome(struct kunit *test)
{
	static struct cuckoo_insert_plan plan;
	struct cuckoo_value value = {};
	struct cuckoo_cursor cursor;
	u32 key, failed = 0, worst = 0;

	hash_mask = ONE_SHARD;
	table = cuckoo_table_new(&account, 1);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, table);
	for (key = 0; key < UNIVERSE; key++) {
		memset(&plan, 0, sizeof(plan));
		cuckoo_table_seek(table, &key, &cursor, &value);
		search_starved = true;
		failed += cuckoo_cursor_explain(&cursor, &plan) == -ENOMEM;
		search_starved = false;
		worst = max(worst, plan.outcome);
		KUNIT_EXPECT_EQ(test, cuckoo_cursor_store(&cursor, &value), 0);
		cuckoo_cursor_leave(&cursor);
	}
	KUNIT_EXPECT_GT(test, failed, 0);
	KUNIT_EXPECT_LE(test, worst, CUCKOO_INSERT_NO_PATH);
	cuckoo_table_free(table);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(random_operations_agree_with_a_model),
	KUNIT_CASE(constant_hash_agrees_with_a_model),
	KUNIT_CASE(keys_with_no_place_are_refused_with_memory_flat),
	KUNIT_CASE(table_that_cannot_grow_loses_nothing),
	KUNIT_CASE_SLOW(whole_slash_16_spreads_evenly),
	KUNIT_CASE_SLOW(macs_of_one_vendor_spread_evenly),
	KUNIT_CASE(all_zero_key_is_ordinary),
	KUNIT_CASE(tags_match_their_equals),
	KUNIT_CASE_SLOW(no_step_of_a_rebuild_hides_a_key),
	KUNIT_CASE_SLOW(no_step_of_a_path_hides_a_key),
	KUNIT_CASE(reader_sees_a_key_that_moves_behind_it),
	KUNIT_CASE_SLOW(table_narrows_once_its_wide_entries_are_gone),
	KUNIT_CASE(emptied_table_gives_its_memory_back),
	KUNIT_CASE(check_names_the_damage),
	KUNIT_CASE(long_scans_end_on_a_fatal_signal),
	KUNIT_CASE(failed_plan_has_no_wild_outcome),
	{}
};

CUCKOO_SUITE(TABLE_SUITE, cases);
