// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include "../../set/bloom.c"

#define PROBES 50000

static struct cuckoo_bloom *bloom_for(struct kunit *test,
				      const struct cuckoo_census *census)
{
	struct cuckoo_bloom *bloom = cuckoo_bloom_new(&account, census, NULL);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, bloom);
	bloom->blind = 0;
	return bloom;
}

/* The lanes that random addresses get into, for each thousand of them. */
static unsigned int strays(const struct cuckoo_bloom *bloom, bool v6)
{
	unsigned int i, lanes = 0;
	u8 address[16];

	for (i = 0; i < PROBES; i++) {
		get_random_bytes(address, sizeof(address));
		lanes += hweight32(cuckoo_bloom_lanes(bloom, address, v6));
	}
	return lanes / (PROBES / 1000);
}

static void every_address_of_a_prefix_is_in_its_lane(struct kunit *test)
{
	unsigned int round, i, bit;
	u8 address[16];

	for (round = 0; round < 4 * 129; round++) {
		struct cuckoo_census census = {
			100, { 1 << below(14), 1 << below(14) }, 1
		};
		bool v6 = round % 2;
		unsigned int bits = v6 ? 128 : 32;
		unsigned int host_bits = round / 2 % (bits + 1);
		struct cuckoo_bloom *bloom = bloom_for(test, &census);
		u32 lane = BIT(below(CUCKOO_LANES));

		get_random_bytes(address, sizeof(address));
		KUNIT_EXPECT_GT(test,
				cuckoo_bloom_mark(bloom, lane, address, v6,
						  host_bits),
				0);
		for (i = 0; i < 20; i++) {
			KUNIT_EXPECT_EQ(test,
					cuckoo_bloom_lanes(bloom, address, v6),
					lane);
			for (bit = 0; bit < host_bits; bit++)
				address[(bits - 1 - bit) / 8] ^= below(2)
								 << bit % 8;
		}
		KUNIT_EXPECT_EQ(test,
				cuckoo_bloom_mark(bloom, lane, address, v6,
						  host_bits),
				0);
		KUNIT_EXPECT_EQ(test, cuckoo_bloom_lanes(bloom, address, !v6),
				0);
		cuckoo_bloom_retire(&account, bloom);
	}
}

/* Consecutive networks are the hardest on the hash. */
static void few_strangers_get_in_however_many_lanes(struct kunit *test)
{
	unsigned int lanes, i, v6;
	u8 address[16] = {};

	for (lanes = 1; lanes <= 16; lanes *= 4) {
		struct cuckoo_census census = { 40000, {}, BIT(lanes) - 1 };
		struct cuckoo_bloom *bloom = bloom_for(test, &census);

		for (i = 0; i < census.narrow; i++) {
			v6 = i % 2;
			put_unaligned_be32(i / 2 << 4, address + 4 * v6);
			cuckoo_bloom_mark(bloom, BIT(below(lanes)), address, v6,
					  0);
		}
		for (v6 = 0; v6 < 2; v6++)
			KUNIT_EXPECT_LE(test, strays(bloom, v6), 24);
		cuckoo_bloom_retire(&account, bloom);
	}
}

static void vast_prefix_troubles_only_its_own_lane(struct kunit *test)
{
	struct cuckoo_census census = { 0, { 1000, 1000 }, 3 };
	struct cuckoo_bloom *bloom = bloom_for(test, &census);
	const u8 address[16] = { 0xfc };
	unsigned int v6;

	for (v6 = 0; v6 < 2; v6++) {
		cuckoo_bloom_mark(bloom, 1, address, v6, v6 ? 121 : 32);
		cuckoo_bloom_mark(bloom, 2, address, v6, v6 ? 80 : 8);
		KUNIT_EXPECT_LE(test, strays(bloom, v6), 1001);
	}
	cuckoo_bloom_retire(&account, bloom);
}

static void key_takes_three_bytes_at_most(struct kunit *test)
{
	unsigned int round;

	for (round = 0; round < 1000; round++) {
		struct cuckoo_census census = {
			below(1 << below(24)),
			{ below(1 << below(20)), below(1 << below(20)) },
			U32_MAX >> below(CUCKOO_LANES),
		};
		struct cuckoo_bloom plan = {};

		bloom_lay_out(&plan, &census);
		/* With all the keys gone that may go before it is made afresh. */
		KUNIT_EXPECT_LE(test, (long)words_size(&plan),
				3 * ((long)plan.keys - plan.credit) + 352);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_address_of_a_prefix_is_in_its_lane),
	KUNIT_CASE(few_strangers_get_in_however_many_lanes),
	KUNIT_CASE(vast_prefix_troubles_only_its_own_lane),
	KUNIT_CASE(key_takes_three_bytes_at_most),
	{}
};

CUCKOO_SUITE("cuckoo_bloom", cases);
