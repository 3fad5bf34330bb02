// SPDX-License-Identifier: GPL-2.0
/*
 * The table on real cores, beside DPDK's rte_hash and libcuckoo.
 *
 * usage: [QUICK=1] bench
 *
 * A wrong answer fails it; a slow one does not. The quick form is too small for
 * its times to mean anything.
 */
#include "race.h"
#include "shim.h"

#define ROUNDS_MAX 15
#define GROWTH_ROUNDS 3

static u32 keys = 1000000, lookups = 4000000, grown = 10000000;
static unsigned int rounds = ROUNDS_MAX;

static void report_lookups(void)
{
	static const struct contender *const all[] = {
		&contender_cuckoo,
#ifdef WITH_DPDK
		&contender_rte_hash,
		&contender_rte_hash_bulk,
#endif
		&contender_libcuckoo,
	};
	double ns[ARRAY_SIZE(all)][2][ROUNDS_MAX];
	void *sets[ARRAY_SIZE(all)];

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		race_load(all[i], &sets[i], keys);
	for (unsigned int r = 0; r < rounds; r++)
		for (int hit = 0; hit < 2; hit++)
			for (size_t i = 0; i < ARRAY_SIZE(all); i++)
				ns[i][hit][r] = race_find(all[i], sets[i], keys,
							  hit, lookups, r);
	print_heading(
		"Table | Miss, ns | over ours | Hit, ns | over ours",
		"Lookups among %s keys of 16 bytes (median of %u rounds):",
		grouped(keys), rounds);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		printf("| %s |", all[i]->name);
		for (int hit = 0; hit < 2; hit++) {
			double theirs = median(ns[i][hit], rounds);

			printf(" %.1f | %.2fx |", theirs,
			       theirs / median(ns[0][hit], rounds));
		}
		putchar('\n');
		all[i]->destroy(sets[i]);
	}
}

/* A thread that adds and deletes keys of its own, until it is stopped. */
struct writer {
	const struct contender *c;
	void *set;
	u64 next;
	bool stop;
	pthread_t thread;
	atomic_long_t changes;
} ____cacheline_aligned;

static void churn(void *argument)
{
	struct writer *w = argument;

	for (; !READ_ONCE(w->stop); w->next += RACE_CHUNK) {
		race_add(w->c, w->set, w->next, RACE_CHUNK);
		race_del(w->c, w->set, w->next, RACE_CHUNK);
		atomic_long_add(2 * RACE_CHUNK, &w->changes);
	}
}

static void start(struct writer *w, const struct contender *c, void *set,
		  u64 number)
{
	*w = (struct writer){ .c = c, .set = set, .next = (number + 1) << 40 };
	w->thread = shim_thread(churn, w);
	while (!atomic_long_read(&w->changes))
		sched_yield();
}

static void stop(struct writer *w)
{
	WRITE_ONCE(w->stop, true);
	pthread_join(w->thread, NULL);
}

/* Millions of changes a second, by one or two writers together. */
static double write_rate(const struct contender *c, void *set, int count)
{
	const struct timespec run = { .tv_nsec = lookups * 50 };
	struct writer writers[2];
	long changes = 0;
	u64 ns;

	for (int i = 0; i < count; i++)
		start(&writers[i], c, set, i);
	ns = now_ns();
	for (int i = 0; i < count; i++)
		changes -= atomic_long_read(&writers[i].changes);
	nanosleep(&run, NULL);
	for (int i = 0; i < count; i++)
		changes += atomic_long_read(&writers[i].changes);
	ns = now_ns() - ns;
	for (int i = 0; i < count; i++)
		stop(&writers[i]);
	return 1e3 * changes / ns;
}

static void report_writers(void)
{
	static const struct contender *const all[] = { &contender_cuckoo,
						       &contender_libcuckoo };
	enum {
		MISS,
		BUSY_MISS,
		HIT,
		BUSY_HIT,
		ONE,
		TWO,
		FIGURES
	};
	double figures[ARRAY_SIZE(all)][FIGURES][ROUNDS_MAX];
	void *sets[ARRAY_SIZE(all)];
	u32 n = lookups / 4;
	struct writer writer;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		race_load(all[i], &sets[i], keys);
	for (unsigned int r = 0; r < rounds; r++) {
		for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
			double(*f)[ROUNDS_MAX] = figures[i];
			const struct contender *c = all[i];
			void *set = sets[i];

			f[MISS][r] = race_find(c, set, keys, false, n, r);
			f[HIT][r] = race_find(c, set, keys, true, n, r);
			start(&writer, c, set, 0);
			f[BUSY_MISS][r] = race_find(c, set, keys, false, n, ~r);
			f[BUSY_HIT][r] = race_find(c, set, keys, true, n, ~r);
			stop(&writer);
			f[ONE][r] = write_rate(c, set, 1);
			f[TWO][r] = write_rate(c, set, 2);
		}
	}
	print_heading(
		"Table | Miss, ns | with a writer | Hit, ns | with a writer | One writer, M/s | Two, M/s",
		"The same sets while threads add and delete as fast as they can:");
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		printf("| %s |", all[i]->name);
		for (int f = 0; f < FIGURES; f++)
			printf(" %.1f |", median(figures[i][f], rounds));
		putchar('\n');
		all[i]->destroy(sets[i]);
	}
}

enum {
	LONGEST,
	WHOLE,
	PEAK,
	FINAL,
	GROWTH_FIGURES
};

/* A whole rebuild is the sum of the adds that last rebuilt each shard. */
static void grow(unsigned int words, double (*figures)[GROWTH_ROUNDS],
		 int round)
{
	u64 rebuilds[CUCKOO_SHARDS] = {}, longest = 0, whole = 0, count = 0;
	struct cuckoo_table *table;
	u32 key[4] = {};

	rcu_barrier();
	shim_memory.peak = 0;
	table = must(cuckoo_table_new(&shim_account, words));
	for (u32 n = 0; n < grown; n++) {
		const void *before;
		u32 shard;
		u64 ns;

		key[0] = n * 0x9e3779b1;
		shard = cuckoo_shard_of(
			cuckoo_hash(&table->secret, key, words));
		before = table->shards[shard].array.tags;
		ns = now_ns();
		if (table_put(table, key, NULL))
			errx(1, "the table refused a key");
		ns = now_ns() - ns;
		longest = max(longest, ns);
		if (table->shards[shard].array.tags != before)
			rebuilds[shard] = ns;
	}
	for (u32 shard = 0; shard < CUCKOO_SHARDS; shard++)
		whole += rebuilds[shard];
	rcu_barrier();
	figures[LONGEST][round] = longest / 1e6;
	figures[WHOLE][round] = whole / 1e6;
	figures[PEAK][round] = shim_memory.peak / 1e6;
	figures[FINAL][round] = shim_memory.used / 1e6;
	if (cuckoo_table_check(table, &count) || count != grown)
		errx(1, "the table is damaged after growing");
	cuckoo_table_free(table);
}

static void report_growth(void)
{
	print_heading(
		"Key | Longest add, ms | Whole rebuild, ms | Share | Peak, MB | Final, MB | Ratio",
		"Growing from empty to %s keys (median of %u runs):",
		grouped(grown), GROWTH_ROUNDS);
	for (unsigned int words = 1; words <= 4; words *= 4) {
		double figures[GROWTH_FIGURES][GROWTH_ROUNDS],
			m[GROWTH_FIGURES];

		for (int round = 0; round < GROWTH_ROUNDS; round++)
			grow(words, figures, round);
		for (int f = 0; f < GROWTH_FIGURES; f++)
			m[f] = median(figures[f], GROWTH_ROUNDS);
		printf("| %u bytes | %.1f | %.0f | 1/%.0f | %.1f | %.1f | %.2f |\n",
		       words * 4, m[LONGEST], m[WHOLE], m[WHOLE] / m[LONGEST],
		       m[PEAK], m[FINAL], m[PEAK] / m[FINAL]);
	}
}

int main(void)
{
	shim_start(1);
	race_start();
	if (setting("QUICK", 0)) {
		keys = 20000;
		lookups = 100000;
		grown = 100000;
		rounds = 3;
		puts("The quick form checks the answers. Its times mean nothing.");
	}
	report_lookups();
	report_writers();
	report_growth();
	return 0;
}
