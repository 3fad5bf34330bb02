// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include <linux/ktime.h>

static u32 clock_now;
#define ktime_get_boottime_seconds() clock_now

#include "../../core/table_check.c"
#include "../../set/map.c"
#include "../../cuckoo_table.c"

#define ENTRIES 600

/* The naive model. Its values name their entries. */
static struct entry {
	u8 address[16] __aligned(4);
	unsigned int host_bits;
	u32 expiry;
	bool present;
} model[ENTRIES];

static struct cuckoo_map map;

static void flip(u8 *address, unsigned int bit)
{
	address[map.words * 4 - 1 - bit / 8] ^= 1 << bit % 8;
}

static bool covers(const struct entry *entry, const u8 *address)
{
	unsigned int i, length = map.words * 32 - entry->host_bits;

	for (i = 0; i < length; i++)
		if ((entry->address[i / 8] ^ address[i / 8]) << i % 8 & 0x80)
			return false;
	return true;
}

static void change(struct kunit *test, struct entry *entry, bool present)
{
	struct cuckoo_value old, value = { { entry->expiry, entry - model } };
	struct cuckoo_cursor cursor;
	int found, err = 0;
	u32 key[4];

	memcpy(key, entry->address, sizeof(key));
	if (entry->host_bits)
		cuckoo_prefix_encode(key, map.words, entry->host_bits);
	found = cuckoo_map_seek(&map, key, entry->host_bits, present, &cursor,
				&old);
	if (found >= 0) {
		if (present)
			err = cuckoo_cursor_store(&cursor, &value);
		else if (found)
			cuckoo_cursor_erase(&cursor);
		cuckoo_map_leave(&map, &cursor);
	}
	KUNIT_EXPECT_EQ(test, err, 0);
	KUNIT_EXPECT_EQ(test, found > 0, entry->present);
	entry->present = present;
}

/* Both return the number of the entry that matches, or -1. */
static int ask_model(const u8 *address)
{
	int i, best = -1;

	for (i = 0; i < ENTRIES; i++)
		if (model[i].present &&
		    (!model[i].expiry || model[i].expiry >= clock_now) &&
		    (best < 0 || model[i].host_bits < model[best].host_bits) &&
		    covers(&model[i], address))
			best = i;
	return best;
}

static int ask_map(const u8 *address)
{
	struct cuckoo_value value;
	int host_bits;

	rcu_read_lock();
	host_bits = cuckoo_map_lookup(&map, (const u32 *)address, map.words, 0,
				      &value);
	rcu_read_unlock();
	if (host_bits < 0)
		return -1;
	KUNIT_EXPECT_EQ(running, host_bits, model[value.words[1]].host_bits);
	return value.words[1];
}

/* Distinct entries of every length, most of them a bit away from another. */
static void invent(void)
{
	unsigned int i, j, bits = map.words * 32;

	memset(model, 0, sizeof(model));
	for (i = 0; i < ENTRIES; i += j == i) {
		struct entry *entry = &model[i];

		get_random_bytes(entry->address, map.words * 4);
		if (i && below(8)) {
			*entry = model[below(i)];
			flip(entry->address, below(bits));
		}
		entry->host_bits = below(4) ? below(below(bits + 1) + 1) : 0;
		if (i == 1)
			entry->host_bits = bits;
		for (j = 0; j < i; j++)
			if (model[j].host_bits == entry->host_bits &&
			    covers(&model[j], entry->address))
				break;
	}
}

static void finish(struct kunit *test)
{
	u64 count = 0;

	rival = NULL;
	KUNIT_EXPECT_STREQ(test, cuckoo_map_check(&map, &count) ?: "", "");
	cuckoo_map_destroy(&map);
}

static void churn(struct kunit *test, unsigned int words)
{
	u32 step, hits = 0, steps = 6000;
	u8 address[16] __aligned(4);

	cuckoo_map_init(&map, words);
	clock_now = 1;
	invent();
	for (step = 0; step < steps; step++) {
		struct entry *entry = &model[below(ENTRIES)];
		bool adding = below(10) < (step * 4 / steps % 2 ? 1 : 8);
		int wanted;

		if (adding)
			entry->expiry = below(2) ? clock_now + below(20) : 0;
		change(test, entry, adding);
		clock_now += !below(30);

		memcpy(address, model[below(ENTRIES)].address, sizeof(address));
		if (below(2))
			flip(address, below(words * 32));
		wanted = ask_model(address);
		KUNIT_ASSERT_EQ(test, ask_map(address), wanted);
		hits += wanted >= 0;
	}
	KUNIT_EXPECT_TRUE(test, hits > steps / 4 && hits < steps);
	for (step = 0; step < ENTRIES; step++)
		change(test, &model[step], false);
	KUNIT_EXPECT_NULL(test, rcu_access_pointer(map.index));
	finish(test);
}

static void ipv4_agrees_with_a_model(struct kunit *test)
{
	churn(test, 1);
}

static void ipv6_agrees_with_a_model(struct kunit *test)
{
	churn(test, 4);
}

static bool traded;

/*
 * Adds a host that the reader has just missed, and deletes the prefix that it is
 * about to try. Writers sleep, so this steps out of the reader's RCU section; the
 * other prefixes keep all that the reader holds from being freed.
 */
static void trade(struct kunit *test, int where)
{
	if (where != CUCKOO_PAUSE_PROBE || traded)
		return;
	traded = true;
	rcu_read_unlock();
	change(test, &model[1], true);
	change(test, &model[0], false);
	rcu_read_lock();
}

static void address_covered_throughout_is_never_missed(struct kunit *test)
{
	unsigned int i;

	cuckoo_map_init(&map, 1);
	memset(model, 0, sizeof(model));
	model[0] = (struct entry){ { 198, 51, 0, 0 }, 16 };
	model[1] = (struct entry){ { 198, 51, 100, 7 }, 0 };
	change(test, &model[0], true);
	for (i = 2; i < 5; i++) {
		model[i] = (struct entry){ { 10, i }, 16 };
		change(test, &model[i], true);
	}
	traded = false;
	rival = trade;
	KUNIT_EXPECT_EQ(test, ask_map(model[1].address), 1);
	KUNIT_EXPECT_TRUE(test, traded);
	finish(test);
}

static void check_finds_a_prefix_that_the_index_lacks(struct kunit *test)
{
	struct cuckoo_index *index;
	u64 count = 0;

	cuckoo_map_init(&map, 1);
	model[0] = (struct entry){ { 198, 51, 100, 0 }, 8 };
	change(test, &model[0], true);
	index = rcu_dereference_protected(map.index, 1);
	memset(index->cells, 0, (index->mask + 1) * sizeof(u32));
	KUNIT_EXPECT_STREQ(test, cuckoo_map_check(&map, &count) ?: "",
			   "a prefix is missing from the index");
	cuckoo_map_destroy(&map);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(ipv4_agrees_with_a_model),
	KUNIT_CASE_SLOW(ipv6_agrees_with_a_model),
	KUNIT_CASE(address_covered_throughout_is_never_missed),
	KUNIT_CASE(check_finds_a_prefix_that_the_index_lacks),
	{}
};

CUCKOO_SUITE("cuckoo_prefix", cases);
