// SPDX-License-Identifier: GPL-2.0
/*
 * The table as the module ships it. All keys are picked to fall in two shards,
 * which are small, so that readers and writers keep meeting.
 */
#include "stress.h"

#define WORDS 4
#define SHARDS 2
#define STEPS 12000

/* Keys that stay and are rewritten, that come and go, and that nobody adds. */
enum {
	STABLE = 64,
	PASSING = 1024,
	ABSENT = 64
};
#define KEYS (STABLE + PASSING + ABSENT)

static struct cuckoo_table *table;
static u32 keys[KEYS][WORDS];
static u32 versions[KEYS]; /* the last whose store has returned */

/* The first word says what all the others must be, and how many are not zero. */
static struct cuckoo_value value_of(u32 key, u32 version, unsigned int width)
{
	struct cuckoo_value value = { { version << 3 | width } };

	for (unsigned int i = 1; i < width; i++)
		value.words[i] =
			scramble((u64)value.words[0] << 32 | key << 3 | i) | 1;
	return value;
}

static void put(u32 key, unsigned int width)
{
	struct cuckoo_value value = value_of(key, versions[key] + 1, width);

	expect(!table_put(table, keys[key], &value), "a store failed");
	/* Pairs with the acquire in look_up(). */
	smp_store_release(&versions[key], versions[key] + 1);
}

static void begin(void)
{
	table = must(cuckoo_table_new(&shim_account, WORDS));
	for (u32 key = 0; key < KEYS; key++) {
		do
			get_random_bytes(keys[key], sizeof(keys[key]));
		while (cuckoo_shard_of(cuckoo_hash(&table->secret, keys[key],
						   WORDS)) >= SHARDS);
		versions[key] = 0;
		if (key < STABLE)
			put(key, 2);
	}
}

/* The keys held rise and fall like a tide, and the values widen on the way. */
static void change(unsigned int writer)
{
	const u32 mine = PASSING / WRITERS, first = STABLE + writer * mine;
	u32 oldest = 0, next = 0;

	for (u32 step = 0; step < STEPS; step++) {
		unsigned int width =
			2 + step * (CUCKOO_VALUE_WORDS - 1) / STEPS;
		u32 phase = step / 16 % 256;
		u32 wanted = phase < 224 ? phase : (255 - phase) * 7;

		if (step % 4 == 0)
			put(draw(STABLE / WRITERS) * WRITERS + writer,
			    2 + draw(width - 1));
		put(first + next++ % mine, width);
		while (next - oldest > wanted)
			expect(table_del(table, keys[first + oldest++ % mine]),
			       "a key to delete was missing");
	}
}

static void look_up(u64 random)
{
	u32 key = (random >> 32) % (random & 1 ? STABLE : KEYS);
	/* Pairs with the release in put(). */
	u32 oldest = smp_load_acquire(&versions[key]);
	struct cuckoo_value value, whole;

	if (!cuckoo_table_lookup(table, keys[key], WORDS, &value)) {
		expect(key >= STABLE, "a stable key was missed");
		return;
	}
	expect(key < STABLE + PASSING, "an absent key matched");
	whole = value_of(key, value.words[0] >> 3,
			 min(value.words[0] & 7, CUCKOO_VALUE_WORDS));
	expect(!memcmp(&value, &whole, sizeof(value)), "a value was torn");
	expect(value.words[0] >> 3 >= oldest, "a value was stale");
}

static void end(struct cuckoo_bucket_stats *tally)
{
	u64 count = 0;
	const char *fault = cuckoo_table_check(table, &count);

	expect(!fault, fault);
	cuckoo_table_bucket_stats(table, tally);
	cuckoo_table_free(table);
}

const struct subject subject_table = {
	.name = "table",
	.promise =
		"stable keys match, absent keys do not, values are whole and fresh",
	.begin = begin,
	.write = change,
	.read = look_up,
	.end = end,
	.rebuilds = true,
};
