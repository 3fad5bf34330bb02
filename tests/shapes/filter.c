// SPDX-License-Identifier: GPL-2.0
/* The filter's promises that take millions of keys to test. */
#include "rates.h"
#include "shim.h"
#include "util.h"

static u32 key[RATES_KEY_WORDS];

static int add(struct cuckoo_filter *filter, u64 n)
{
	return cuckoo_filter_add(filter, rates_key(key, n), ARRAY_SIZE(key));
}

static bool del(struct cuckoo_filter *filter, u64 n)
{
	return cuckoo_filter_del(filter, rates_key(key, n), ARRAY_SIZE(key));
}

static bool has(struct cuckoo_filter *filter, u64 n)
{
	return cuckoo_filter_lookup(filter, rates_key(key, n), ARRAY_SIZE(key));
}

static bool takes(u32 capacity, unsigned int bits, unsigned int times)
{
	while (times--) {
		struct cuckoo_filter *filter =
			must(cuckoo_filter_new(&shim_account, capacity, bits));
		u32 n = 0;

		while (n < capacity && !add(filter, n))
			n++;
		cuckoo_filter_free(filter);
		if (n < capacity) {
			printf("# only %u keys of %u went in\n", n, capacity);
			return false;
		}
	}
	return true;
}

static bool takes_its_capacity(unsigned int bits)
{
	unsigned int effort = setting("EFFORT", 1);
	bool well = true;

	for (u32 capacity = 1; capacity <= 300; capacity++)
		well &= takes(capacity, bits, 100 * effort);
	for (u32 capacity = 301; capacity < 1000000; capacity += capacity / 2)
		well &= takes(capacity, bits, (1 + 200000 / capacity) * effort);
	return well;
}

static bool is_small(unsigned int bits)
{
	bool well = true;

	for (u32 capacity = 100000; capacity < 5000000;
	     capacity += capacity / 9) {
		struct cuckoo_filter *filter =
			must(cuckoo_filter_new(&shim_account, capacity, bits));

		well &= 8.0 * shim_account.bytes / capacity <= bits / 0.94;
		cuckoo_filter_free(filter);
	}
	return well;
}

/*
 * With @past, the stated capacity is lifted, so that it is the search that gives
 * up. Deleting every key shows that each fingerprint is in one of its own buckets.
 */
static bool loses_nothing(u32 capacity, unsigned int bits, bool past)
{
	struct cuckoo_filter *filter =
		must(cuckoo_filter_new(&shim_account, capacity, bits));
	bool *accepted = zalloc(2 * capacity + 2000, sizeof(*accepted));
	bool well = true;
	u32 end = 0;

	if (past)
		filter->capacity = U32_MAX;
	while (!add(filter, end))
		accepted[end++] = true;
	for (u32 more = 0; more <= 1000; more++, end++)
		accepted[end] = !add(filter, end);
	for (u32 n = 0; n < end; n++)
		well &= !accepted[n] || has(filter, n);
	well &= !cuckoo_filter_check(filter);
	for (u32 n = 0; n < end; n++)
		well &= !accepted[n] || del(filter, n);
	well &= !cuckoo_filter_count(filter) && !cuckoo_filter_check(filter);
	free(accepted);
	cuckoo_filter_free(filter);
	return well;
}

static bool loses_nothing_at_any_size(unsigned int bits, bool past)
{
	bool well = true;

	for (u32 capacity = 1; capacity < 100000; capacity = capacity * 3 + 1)
		well &= loses_nothing(capacity, bits, past);
	return well;
}

static bool refuses_copies(unsigned int bits)
{
	struct cuckoo_filter *filter =
		must(cuckoo_filter_new(&shim_account, 100000, bits));
	long used = shim_memory.used;
	bool well = true;

	for (u32 copy = 0; copy < 10000; copy++)
		well &= add(filter, 7) ==
			(copy < 2 * CUCKOO_FILTER_SLOTS ? 0 : -EMLINK);
	well &= shim_memory.used == used;
	for (u32 copy = 0; copy < 2 * CUCKOO_FILTER_SLOTS; copy++)
		well &= has(filter, 7) && del(filter, 7);
	well &= !has(filter, 7);
	cuckoo_filter_free(filter);
	return well;
}

static bool restores(unsigned int bits)
{
	const u32 capacity = 10007, piece = 1001;
	struct cuckoo_filter *saved =
		must(cuckoo_filter_new(&shim_account, capacity, bits));
	struct cuckoo_filter *copy =
		must(cuckoo_filter_new(&shim_account, capacity, bits));
	size_t size = cuckoo_filter_size(saved);
	u8 seed[CUCKOO_SEED_SIZE];
	bool well = true;

	for (u32 n = 0; n < capacity; n++)
		well &= !add(saved, n);
	cuckoo_filter_seed(saved, seed);
	for (size_t at = 0; at < size; at += piece)
		cuckoo_filter_write(copy, seed, at, saved->data + at,
				    min(size - at, piece));
	for (u32 n = 0; n < 50 * capacity; n++)
		well &= has(copy, n) == has(saved, n);
	well &= cuckoo_filter_count(copy) == capacity;
	cuckoo_filter_free(saved);
	cuckoo_filter_free(copy);
	return well;
}

static void test_rates(unsigned int bits, double most)
{
	const u32 keys = 200000;
	struct rates ours = rates_of_filter(keys, bits, 10000000), bloom;

	tap(100 * ours.false_positives <= most,
	    "%u bits: at most %g%% false positives (%.3g%%)", bits, most,
	    100 * ours.false_positives);
	if (bits < 16)
		return;
	bloom = rates_of_bloom(keys, ours.false_positives, 1);
	tap(ours.bits <= 0.92 * bloom.bits,
	    "16 bits: at least 8%% smaller than a Bloom filter of that rate (%.1f%%)",
	    100 * (1 - ours.bits / bloom.bits));
}

/* The example in the SipHash paper: bytes 0 to 14, under the key 0 to 15. */
static bool siphash_is_standard(void)
{
	const siphash_key_t secret = { { 0x0706050403020100,
					 0x0f0e0d0c0b0a0908 } };
	u8 message[15];

	for (size_t i = 0; i < sizeof(message); i++)
		message[i] = i;
	return siphash(message, sizeof(message), &secret) == 0xa129ca6149be45e5;
}

int main(void)
{
	static const double rates[] = { [8] = 3.2, [12] = 0.21, [16] = 0.015 };

	printf("# SEED=%llu\n", shim_start(1));
	tap(siphash_is_standard(), "the shim's SipHash is the standard one");
	for (unsigned int bits = 8; bits <= 16; bits += 4) {
		tap(takes_its_capacity(bits),
		    "%u bits: takes its capacity every time", bits);
		tap(is_small(bits),
		    "%u bits: at most bits / 0.94 a key, from 100,000 keys up",
		    bits);
		tap(loses_nothing_at_any_size(bits, false),
		    "%u bits: full and offered 1,000 more, it loses no key",
		    bits);
		tap(loses_nothing_at_any_size(bits, true),
		    "%u bits: a search that gives up loses no key, at any size",
		    bits);
		tap(refuses_copies(bits),
		    "%u bits: one key added 10,000 times takes 8 slots", bits);
		tap(restores(bits),
		    "%u bits: a restored filter answers as before", bits);
		test_rates(bits, rates[bits]);
	}
	return tap_finish();
}
