/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each test module includes this and then the source that it tests, so it has a
 * copy with hooks in it. All that is random there follows from the seed, which
 * "insmod ... seed=N" changes.
 */
#ifndef CUCKOO_TEST_HARNESS_H
#define CUCKOO_TEST_HARNESS_H

#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/random.h>

static unsigned int seed = 1;
module_param(seed, uint, 0444);

static struct rnd_state generator;

/* The bits of a hash that survive. 0 makes it constant. */
static u64 hash_mask;

/* The other side of a race. It is not entered again while it runs. */
static void (*rival)(struct kunit *test, int where);
static struct kunit *running;

static inline void run_rival(int where)
{
	typeof(rival) now = rival;

	if (!now)
		return;
	rival = NULL;
	now(running, where);
	rival = now;
}

static inline u32 below(u32 bound)
{
	return prandom_u32_state(&generator) % bound;
}

static inline u64 seeded_u64(void)
{
	u64 value;

	prandom_bytes_state(&generator, &value, sizeof(value));
	return value;
}

#define cuckoo_pause(where) run_rival(where)
#define cuckoo_spoil(hash) (hash_mask & (hash))
#define get_random_bytes(to, size) prandom_bytes_state(&generator, to, size)
#define get_random_u32() prandom_u32_state(&generator)
#define get_random_u64() seeded_u64()

#include "../../core/memory.c"

static struct cuckoo_account account;

static int start_test(struct kunit *test)
{
	running = test;
	rival = NULL;
	hash_mask = U64_MAX;
	max_memory_mb = 256;
	prandom_seed_state(&generator, seed);
	return 0;
}

static void end_test(struct kunit *test)
{
	rcu_barrier();
	KUNIT_EXPECT_EQ_MSG(test, bytes_held(), 0, "bytes leaked");
	memset(held, 0, sizeof(held));
	account.bytes = 0;
}

static int start_suite(struct kunit_suite *suite)
{
	pr_info("# %s: seed %u\n", suite->name, seed);
	return 0;
}

#define CUCKOO_SUITE(title, cases)          \
	static struct kunit_suite suite = { \
		.name = title,              \
		.suite_init = start_suite,  \
		.init = start_test,         \
		.exit = end_test,           \
		.test_cases = cases,        \
	};                                  \
	kunit_test_suite(suite)

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("KUnit tests of cuckoo");

#endif
