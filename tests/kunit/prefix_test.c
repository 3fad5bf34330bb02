// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include <linux/ktime.h>

static u32 clock_now;
#define ktime_get_boottime_seconds() clock_now

#include "../../core/shard.c"
#include "../../core/table_check.c"
#include "../../set/map.c"
#include "../../set/prefix.c"
#include "../../set/bloom.c"
#include "../../set/summary.c"
#include "../../cuckoo_table.c"

#define ENTRIES 600

/* The naive model. Its values name their entries. */
static struct entry {
	u8 address[16] __aligned(4);
	unsigned int host_bits;
	u32 expiry;
	u32 port; /* in keys that have a word after the address */
	bool present;
} model[ENTRIES];

static struct cuckoo_map map;

static void flip(u8 *address, unsigned int bit)
{
	address[map.address_words * 4 - 1 - bit / 8] ^= 1 << bit % 8;
}

static bool covers(const struct entry *entry, const struct entry *host)
{
	unsigned int i, length = map.address_words * 32 - entry->host_bits;

	for (i = 0; i < length; i++)
		if ((entry->address[i / 8] ^ host->address[i / 8]) << i % 8 &
		    0x80)
			return false;
	return entry->port == host->port;
}

static void key_of(const struct entry *entry, u32 *key)
{
	memcpy(key, entry->address, sizeof(entry->address));
	key[map.address_words] = entry->port;
	if (entry->host_bits)
		cuckoo_prefix_encode(key, map.address_words, entry->host_bits);
}

static void change(struct kunit *test, struct entry *entry, bool present)
{
	struct cuckoo_value old, value = { { entry->expiry, entry - model } };
	struct cuckoo_cursor cursor;
	int found, err = 0;
	u32 key[5];

	key_of(entry, key);
	found = cuckoo_map_seek(&map, key, entry->host_bits,
				present ? CUCKOO_STORING : CUCKOO_ERASING,
				&cursor, &old);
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
static int ask_model(const struct entry *host)
{
	int i, best = -1;

	for (i = 0; i < ENTRIES; i++)
		if (model[i].present &&
		    (!model[i].expiry || model[i].expiry >= clock_now) &&
		    (best < 0 || model[i].host_bits < model[best].host_bits) &&
		    covers(&model[i], host))
			best = i;
	return best;
}

static int ask_map(const struct entry *host)
{
	struct cuckoo_value value;
	int host_bits;
	u32 key[5];

	key_of(host, key);
	rcu_read_lock();
	host_bits = cuckoo_map_lookup(&map, key, map.words, 0, &value);
	rcu_read_unlock();
	if (host_bits < 0)
		return -1;
	KUNIT_EXPECT_EQ(running, host_bits, model[value.words[1]].host_bits);
	return value.words[1];
}

/* Distinct entries of every length, most of them a bit away from another. */
static void invent(void)
{
	unsigned int i, j, bits = map.address_words * 32;

	memset(model, 0, sizeof(model));
	for (i = 0; i < ENTRIES; i += j == i) {
		struct entry *entry = &model[i];

		get_random_bytes(entry->address, bits / 8);
		if (i && below(8)) {
			*entry = model[below(i)];
			flip(entry->address, below(bits));
		}
		entry->port = map.words > map.address_words ? below(2) : 0;
		entry->host_bits = below(4) ? below(below(bits + 1) + 1) : 0;
		if (i == 1)
			entry->host_bits = bits;
		for (j = 0; j < i; j++)
			if (model[j].host_bits == entry->host_bits &&
			    covers(&model[j], entry))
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

static void churn(struct kunit *test, unsigned int words, bool v6)
{
	u32 step, hits = 0, steps = 6000;
	struct entry host;

	cuckoo_map_setup(&map, &account, words, v6);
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

		host = model[below(ENTRIES)];
		host.host_bits = 0;
		if (below(2))
			flip(host.address, below(map.address_words * 32));
		wanted = ask_model(&host);
		KUNIT_ASSERT_EQ(test, ask_map(&host), wanted);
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
	churn(test, 1, false);
}

static void ipv6_agrees_with_a_model(struct kunit *test)
{
	churn(test, 4, true);
}

static void keys_with_a_port_agree_with_a_model(struct kunit *test)
{
	churn(test, 2, false);
	churn(test, 5, true);
}

/* Four /16s, so that one can come and go and the index stay. */
static void setup_four(struct kunit *test)
{
	unsigned int i;

	cuckoo_map_setup(&map, &account, 1, false);
	memset(model, 0, sizeof(model));
	clock_now = 1;
	for (i = 0; i < 4; i++) {
		model[i] = (struct entry){ { 10, i }, 16 };
		change(test, &model[i], true);
	}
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
	change(test, &model[4], true);
	change(test, &model[0], false);
	rcu_read_lock();
}

static void address_covered_throughout_is_never_missed(struct kunit *test)
{
	setup_four(test);
	model[4] = (struct entry){ { 10, 0, 100, 7 }, 0 };
	traded = false;
	rival = trade;
	KUNIT_EXPECT_EQ(test, ask_map(&model[4]), 4);
	KUNIT_EXPECT_TRUE(test, traded);
	finish(test);
}

static unsigned int pauses;

/* The index has one level, so this runs once a pass. It would wait for a pin. */
static void toggle(struct kunit *test, int where)
{
	if (where != CUCKOO_PAUSE_PROBE || ++pauses > 2 * CUCKOO_MAP_PASSES ||
	    atomic_read(&map.pins))
		return;
	rcu_read_unlock();
	change(test, &model[1], !model[1].present);
	rcu_read_lock();
}

static void lookup_ends_beside_a_writer_that_never_rests(struct kunit *test)
{
	const struct entry host = { { 10, 0, 0, 7 } };

	setup_four(test);
	pauses = 0;
	rival = toggle;
	KUNIT_EXPECT_EQ(test, ask_map(&host), 0);
	KUNIT_EXPECT_EQ(test, pauses, CUCKOO_MAP_PASSES);
	KUNIT_EXPECT_EQ(test, atomic_read(&map.pins), 0);
	finish(test);
}

static void only_a_change_of_matches_disturbs_readers(struct kunit *test)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 key[5], generation;

	setup_four(test);
	generation = map.generation;
	model[0].expiry = model[1].expiry = 5;
	change(test, &model[0], true);
	change(test, &model[1], true);
	model[4] = (struct entry){ { 10, 4 }, 16 };
	change(test, &model[4], false);
	key_of(&model[2], key);
	KUNIT_ASSERT_EQ(test,
			cuckoo_map_seek(&map, key, true, CUCKOO_READING,
					&cursor, &value),
			1);
	cuckoo_map_leave(&map, &cursor);
	clock_now = 6;
	change(test, &model[0], false);
	KUNIT_EXPECT_EQ(test, map.generation, generation);

	model[1].expiry = 0;
	change(test, &model[1], true);
	change(test, &model[2], false);
	change(test, &model[4], true);
	KUNIT_EXPECT_EQ(test, map.generation, generation + 3);
	finish(test);
}

static void count_bucket(struct kunit *test, int where)
{
	pauses += where == CUCKOO_PAUSE_READ;
}

static void miss_takes_few_probes_whatever_the_lengths(struct kunit *test)
{
	unsigned int i, misses = 2000;
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	struct entry host = {};
	u32 key[5];

	cuckoo_map_setup(&map, &account, 4, true);
	for (i = 0; i < 10000; i++) {
		get_random_bytes(host.address, sizeof(host.address));
		host.address[0] = 0x2a;
		host.host_bits = 128 - (i < 5 ? 19 + i : 24 + below(104));
		key_of(&host, key);
		KUNIT_ASSERT_GE(test,
				cuckoo_map_seek(&map, key, true, CUCKOO_STORING,
						&cursor, &value),
				0);
		value = (struct cuckoo_value){};
		KUNIT_EXPECT_EQ(test, cuckoo_cursor_store(&cursor, &value), 0);
		cuckoo_map_leave(&map, &cursor);
	}
	cuckoo_map_fit(&map);
	pauses = 0;
	rival = count_bucket;
	for (i = 0, host.host_bits = 0; i < misses; i++) {
		get_random_bytes(host.address, sizeof(host.address));
		host.address[0] = 0x2b;
		KUNIT_EXPECT_EQ(test, ask_map(&host), -1);
	}
	KUNIT_EXPECT_GT(test, pauses, 0);
	KUNIT_EXPECT_LT(test, pauses / CUCKOO_WAYS, misses / 4);
	finish(test);
}

static void check_finds_a_prefix_that_the_index_lacks(struct kunit *test)
{
	struct cuckoo_index *index;
	u64 count = 0;

	cuckoo_map_setup(&map, &account, 1, false);
	model[0] = (struct entry){ { 198, 51, 100, 0 }, 8 };
	change(test, &model[0], true);
	index = rcu_dereference_protected(map.index, 1);
	memset(index->cells, 0, index->size * sizeof(u32));
	KUNIT_EXPECT_STREQ(test, cuckoo_map_check(&map, &count) ?: "",
			   "a prefix is missing from the index");
	cuckoo_map_destroy(&map);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(ipv4_agrees_with_a_model),
	KUNIT_CASE_SLOW(ipv6_agrees_with_a_model),
	KUNIT_CASE_SLOW(keys_with_a_port_agree_with_a_model),
	KUNIT_CASE(lookup_ends_beside_a_writer_that_never_rests),
	KUNIT_CASE(only_a_change_of_matches_disturbs_readers),
	KUNIT_CASE(miss_takes_few_probes_whatever_the_lengths),
	KUNIT_CASE(address_covered_throughout_is_never_missed),
	KUNIT_CASE(check_finds_a_prefix_that_the_index_lacks),
	{}
};

CUCKOO_SUITE("cuckoo_prefix", cases);
