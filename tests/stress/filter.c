// SPDX-License-Identifier: GPL-2.0
/* A small filter that is kept full, with each size of fingerprint in turn. */
#include "cuckoo_filter.h"
#include "stress.h"

#define STEPS 8000

/* Keys are numbers: the stable ones, then those that each writer passes through. */
enum {
	STABLE = 128,
	HELD = 64,
	PASSING = 128,
	ABSENT = 64
};
#define ADDED (STABLE + WRITERS * PASSING)

static struct cuckoo_filter *filter;
static u32 absent[ABSENT];

static void add(u32 key)
{
	expect(!cuckoo_filter_add(filter, &key, 1), "a key was refused");
}

static void del(u32 key)
{
	expect(cuckoo_filter_del(filter, &key, 1),
	       "a key to delete was missing");
}

/*
 * A fingerprint never leaves its two buckets. So a key that is no false positive
 * of any key that will be added must never match, wherever those move.
 */
static void choose_absent(void)
{
	bool matches[4 * ABSENT] = {};
	u32 chosen = 0;

	for (u32 first = 0; first < ADDED; first += STABLE) {
		for (u32 key = first; key < first + STABLE; key++)
			add(key);
		for (u32 i = 0; i < ARRAY_SIZE(matches); i++)
			matches[i] |= cuckoo_filter_lookup(
				filter, &(u32){ ADDED + i }, 1);
		cuckoo_filter_clear(filter);
	}
	for (u32 i = 0; i < ARRAY_SIZE(matches) && chosen < ABSENT; i++)
		if (!matches[i])
			absent[chosen++] = ADDED + i;
	expect(chosen == ABSENT, "most keys are false positives");
}

static void begin(void)
{
	static unsigned int round;

	filter = must(cuckoo_filter_new(&shim_account, STABLE + WRITERS * HELD,
					8 + round++ % 3 * 4));
	choose_absent();
	for (u32 key = 0; key < STABLE; key++)
		add(key);
}

static void change(unsigned int writer)
{
	const u32 first = STABLE + writer * PASSING;

	for (u32 step = 0; step < STEPS; step++) {
		if (step >= HELD)
			del(first + (step - HELD) % PASSING);
		add(first + step % PASSING);
	}
}

static void look_up(u64 random)
{
	u32 key = (random >> 32) % (STABLE + ABSENT);

	if (key < STABLE)
		expect(cuckoo_filter_lookup(filter, &key, 1),
		       "a stable key was missed");
	else
		expect(!cuckoo_filter_lookup(filter, &absent[key - STABLE], 1),
		       "an absent key matched");
}

static void end(struct cuckoo_bucket_stats *tally)
{
	const char *fault = cuckoo_filter_check(filter);

	expect(!fault, fault);
	cuckoo_filter_bucket_stats(filter, tally);
	cuckoo_filter_free(filter);
}

const struct subject subject_filter = {
	.name = "filter",
	.promise = "stable keys match and absent keys do not",
	.begin = begin,
	.write = change,
	.read = look_up,
	.end = end,
};
