// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include "../../cuckoo_filter.c"
#include "../../include/uapi/linux/cuckoo.h"

static const unsigned int sizes[] = { 8, 12, 16 };

static struct cuckoo_filter *filter;
static u32 watched, pauses;

static void begin(struct kunit *test, u64 capacity, unsigned int bits)
{
	filter = cuckoo_filter_new(&account, capacity, bits);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, filter);
	watched = 0;
	pauses = 0;
}

static void finish(struct kunit *test, u64 count)
{
	rival = NULL;
	KUNIT_EXPECT_STREQ(test, cuckoo_filter_check(filter) ?: "", "");
	KUNIT_EXPECT_EQ(test, cuckoo_filter_count(filter), count);
	cuckoo_filter_free(filter);
}

static int add(u32 key)
{
	return cuckoo_filter_add(filter, &key, 1);
}

static bool del(u32 key)
{
	return cuckoo_filter_del(filter, &key, 1);
}

static bool has(u32 key)
{
	return cuckoo_filter_lookup(filter, &key, 1);
}

static void other_bucket_is_its_own_inverse_at_any_size(struct kunit *test)
{
	struct cuckoo_filter shape = {};
	u32 round;

	for (round = 0; round < 100000; round++) {
		u32 fingerprint = below(65535) + 1, bucket, second;

		shape.buckets =
			buckets_for(below(CUCKOO_CAPACITY_MAX) >> below(32));
		bucket = below(shape.buckets);
		second = other_bucket(&shape, bucket, fingerprint);
		KUNIT_ASSERT_TRUE(test,
				  second < shape.buckets && second != bucket);
		KUNIT_ASSERT_EQ(test, other_bucket(&shape, second, fingerprint),
				bucket);
	}
}

static void takes_its_capacity_and_no_more(struct kunit *test)
{
	u32 round, key, capacity;

	for (round = 0; round < 60; round++) {
		capacity = 1 + (below(8000) >> below(12));
		begin(test, capacity, sizes[round % 3]);
		for (key = 0; key < capacity; key++)
			KUNIT_ASSERT_EQ(test, add(key), 0);
		KUNIT_EXPECT_EQ(test, add(key), -ENOSPC);
		finish(test, capacity);
	}
}

/* With the capacity lifted, it is the search that gives up. */
static void insert_that_gives_up_loses_nothing(struct kunit *test)
{
	DECLARE_BITMAP(taken, 4096);
	u32 i, key, refused;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		begin(test, 1500, sizes[i]);
		filter->capacity = U64_MAX;
		bitmap_zero(taken, 4096);
		for (key = 0, refused = 0; refused <= 1000; key++) {
			int err = add(key);

			KUNIT_ASSERT_TRUE(test, !err || err == -ENOSPC);
			refused += !!err;
			__assign_bit(key, taken, !err);
		}
		while (key--)
			KUNIT_ASSERT_TRUE(test,
					  !test_bit(key, taken) || has(key));
		finish(test, bitmap_weight(taken, 4096));
	}
}

static void copies_of_one_key_are_refused_and_each_deleted(struct kunit *test)
{
	long bytes;
	u32 i;

	begin(test, 1000, 12);
	bytes = bytes_held();
	for (i = 0; i < 10000; i++)
		KUNIT_ASSERT_EQ(test, add(7), i < 2 * SLOTS ? 0 : -EMLINK);
	KUNIT_EXPECT_EQ(test, bytes_held(), bytes);
	for (i = 0; i < 2 * SLOTS; i++)
		KUNIT_ASSERT_TRUE(test, has(7) && del(7));
	KUNIT_EXPECT_FALSE(test, has(7) || del(7));
	finish(test, 0);
}

/* At 8 bits, many of these keys share a fingerprint and both buckets. */
static void deleting_a_key_never_hides_another(struct kunit *test)
{
	u32 key;

	begin(test, 20000, 8);
	for (key = 0; key < 20000; key++)
		KUNIT_ASSERT_EQ(test, add(key), 0);
	for (key = 0; key < 20000; key += 2)
		KUNIT_ASSERT_TRUE(test, del(key));
	for (key = 1; key < 20000; key += 2)
		KUNIT_ASSERT_TRUE(test, has(key));
	finish(test, 10000);
}

static void look_up_everything(struct kunit *test, int where)
{
	u32 key;

	pauses += where == CUCKOO_PAUSE_MOVE;
	for (key = 0; where == CUCKOO_PAUSE_MOVE && key < watched; key++)
		if (!has(key))
			KUNIT_FAIL(test, "key %u is lost", key);
}

static void no_step_of_a_path_hides_a_key(struct kunit *test)
{
	begin(test, 2000, 12);
	rival = look_up_everything;
	for (; watched < 2000; watched++)
		KUNIT_ASSERT_EQ(test, add(watched), 0);
	KUNIT_EXPECT_GT(test, filter->paths[2], 0);
	KUNIT_EXPECT_GT(test, pauses, 50);
	finish(test, 2000);
}

/* Moves key 1, alone in the filter, to its other bucket. */
static void move_key(struct kunit *test, int where)
{
	struct cuckoo_hop from = { .from = CUCKOO_HOP_ROOT };
	struct cuckoo_path path = { .hops = &from };
	struct candidates candidates;
	u32 key = 1;

	if (pauses++)
		return;
	key_locate(filter, &key, 1, &candidates);
	from.bucket = candidates.buckets[!bucket_match(
		filter, candidates.buckets[0], candidates.fingerprint)];
	path.at.bucket =
		other_bucket(filter, from.bucket, candidates.fingerprint);
	mutex_lock(&filter->lock);
	KUNIT_EXPECT_EQ(test, path_take(filter, &path), 1);
	mutex_unlock(&filter->lock);
}

static void reader_sees_a_key_that_moves_behind_it(struct kunit *test)
{
	int direction;

	begin(test, 100, 16);
	KUNIT_ASSERT_EQ(test, add(1), 0);
	for (direction = 0; direction < 2; direction++) {
		pauses = 0;
		rival = move_key;
		KUNIT_EXPECT_TRUE(test, has(1));
		KUNIT_EXPECT_EQ(test, pauses, 2);
	}
	finish(test, 1);
}

/*
 * Saved filters depend on these, which a separate program worked out from the
 * definition. The seed and the keys are the bytes 0, 1, 2 and so on.
 */
static void hash_and_layout_match_their_vectors(struct kunit *test)
{
	static const struct vector {
		u32 capacity, bits, words, buckets, fingerprint, first, second;
	} vectors[] = {
		{ 1, 8, 1, 4, 114, 3, 0 },
		{ 1000, 8, 2, 272, 147, 157, 224 },
		{ 1000, 12, 4, 272, 3113, 67, 22 },
		{ 100000, 16, 1, 26124, 29064, 21139, 21534 },
		{ 100000, 12, 10, 26124, 75, 1453, 11464 },
	};
	const struct vector *v;
	u8 bytes[40] __aligned(8);
	struct candidates candidates;
	u32 i, bit;

	for (i = 0; i < sizeof(bytes); i++)
		bytes[i] = i;
	for (v = vectors; v < vectors + ARRAY_SIZE(vectors); v++) {
		begin(test, v->capacity, v->bits);
		cuckoo_filter_write(filter, bytes, 0, bytes, 0);
		key_locate(filter, (u32 *)bytes, v->words, &candidates);
		KUNIT_EXPECT_EQ(test, filter->buckets, v->buckets);
		KUNIT_EXPECT_EQ(test, candidates.fingerprint, v->fingerprint);
		KUNIT_EXPECT_EQ(test, candidates.buckets[0], v->first);
		KUNIT_EXPECT_EQ(test, candidates.buckets[1], v->second);

		cuckoo_filter_add(filter, (u32 *)bytes, v->words);
		for (i = 0; i < v->bits; i++) {
			bit = v->first * SLOTS * v->bits + i;
			KUNIT_EXPECT_EQ(test,
					filter->data[bit / 8] >> bit % 8 & 1,
					v->fingerprint >> i & 1);
		}
		finish(test, 1);
	}
}

static void image_written_in_odd_pieces_answers_alike(struct kunit *test)
{
	u8 saved_seed[CUCKOO_SEED_SIZE];
	struct cuckoo_filter *saved;
	size_t at, size, length;
	u32 key;

	begin(test, 3000, 12);
	for (key = 0; key < 3000; key++)
		KUNIT_ASSERT_EQ(test, add(key), 0);
	saved = cuckoo_filter_new(&account, 3000, 12);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, saved);
	cuckoo_filter_copy(saved, filter);
	finish(test, 3000);

	begin(test, 3000, 12);
	cuckoo_filter_seed(saved, saved_seed);
	size = cuckoo_filter_size(saved);
	for (at = 0; at < size; at += length) {
		length = min_t(size_t, size - at, below(20));
		cuckoo_filter_write(filter, saved_seed, at, saved->data + at,
				    length);
	}
	for (key = 0; key < 50000; key++)
		KUNIT_ASSERT_EQ(test, has(key),
				key < 3000 ||
					cuckoo_filter_lookup(saved, &key, 1));
	cuckoo_filter_free(saved);
	finish(test, 3000);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(other_bucket_is_its_own_inverse_at_any_size),
	KUNIT_CASE(takes_its_capacity_and_no_more),
	KUNIT_CASE_SLOW(insert_that_gives_up_loses_nothing),
	KUNIT_CASE(copies_of_one_key_are_refused_and_each_deleted),
	KUNIT_CASE(deleting_a_key_never_hides_another),
	KUNIT_CASE(no_step_of_a_path_hides_a_key),
	KUNIT_CASE(reader_sees_a_key_that_moves_behind_it),
	KUNIT_CASE(hash_and_layout_match_their_vectors),
	KUNIT_CASE(image_written_in_odd_pieces_answers_alike),
	{}
};

CUCKOO_SUITE("cuckoo_filter", cases);
