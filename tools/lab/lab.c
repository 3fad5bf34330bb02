// SPDX-License-Identifier: GPL-2.0
/*
 * Measures the cuckoo family, and prints the tables of docs/cuckoo-hashing.md.
 *
 * usage: [QUICK=1] [SEED=N] lab [shapes|paths|hashes|filter|times]...
 *
 * Only "times" depends on the machine. The rest follows from the seed.
 */
#include "race.h"
#include "rates.h"
#include "shape.h"

#define ROUNDS_MAX 7

static const unsigned int hashes[] = { CUCKOO_HASH_FOLD, CUCKOO_HASH_SIPHASH,
				       CUCKOO_HASH_TABULATION };
static u32 slots = 262144, keys = 1000000, queries = 50000000;
static unsigned int rounds = ROUNDS_MAX;

/* 2, 3 and 4 ways, each with 1, 2, 4 and 8 slots. */
#define SIZES 12

static const struct shape *fill(unsigned int size, unsigned int search,
				struct trial *trial)
{
	const struct shape *shape = shape_find(2 + size / 4, 1 << size % 4,
					       search, CUCKOO_HASH_FOLD);

	shape_trial(shape, KEYS_RANDOM, slots, rounds, trial);
	return shape;
}

static void report_shapes(void)
{
	static const unsigned int loads[] = { 50, 70, 85, 90, 95 };
	const struct shape *shape;
	struct trial trial;

	print_heading(
		"Ways, slots | First failure | 50% | 70% | 85% | 90% | 95%",
		"The load at the first failed insert (median of %u tables of %s slots), and\n"
		"the evictions an insert over the last point before each load:",
		rounds, grouped(slots));
	for (unsigned int size = 0; size < SIZES; size++) {
		shape = fill(size, CUCKOO_SEARCH_BFS, &trial);
		printf("| %u, %u | %.2f%% |", shape->ways, shape->slots,
		       trial.load);
		for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
			typeof(*trial.at) at = trial.at[loads[i] - 1];

			if (at.inserts)
				printf(" %.3f |",
				       (double)at.evictions / at.inserts);
			else
				printf(" - |");
		}
		putchar('\n');
	}
}

static void print_paths(const struct trial *trial, unsigned int load)
{
	u64 inserts = 0, evictions = 0, longest = 0;

	for (unsigned int i = load - 5; i < load; i++) {
		inserts += trial->at[i].inserts;
		evictions += trial->at[i].evictions;
		longest = max(longest, trial->at[i].longest);
	}
	printf(" %.2f | %llu |", (double)evictions / inserts, longest);
}

static void report_paths(void)
{
	const struct shape *shape;
	struct trial bfs, walk;

	print_heading(
		"Ways, slots | Load | Breadth-first: mean | longest | Random walk: mean | longest",
		"Evictions an insert near the first failure:");
	for (unsigned int size = 0; size < SIZES; size++) {
		unsigned int load;

		shape = fill(size, CUCKOO_SEARCH_BFS, &bfs);
		fill(size, CUCKOO_SEARCH_WALK, &walk);
		load = (unsigned int)(min(bfs.load, walk.load) - 1) / 5 * 5;
		printf("| %u, %u | %u-%u%% |", shape->ways, shape->slots,
		       load - 5, load);
		print_paths(&bfs, load);
		print_paths(&walk, load);
		putchar('\n');
	}
}

static void report_hashes(void)
{
	struct trial trial;

	print_heading(
		"Hash | Ways, slots | Random | IPv4 in a row | One vendor's MACs | Ports in a row",
		"The load at the first failed insert, by hash and kind of key:");
	for (unsigned int width = 8; width; width /= 8) {
		for (size_t h = 0; h < ARRAY_SIZE(hashes); h++) {
			const struct shape *shape = shape_find(
				2, width, CUCKOO_SEARCH_BFS, hashes[h]);

			printf("| %s | 2, %u |", shape_hash_name(shape), width);
			for (int kind = 0; kind < KEY_KINDS; kind++) {
				shape_trial(shape, kind, slots, rounds, &trial);
				printf(" %.2f%% |", trial.load);
			}
			putchar('\n');
		}
	}
}

static void report_filter(void)
{
	print_heading(
		"Fingerprint | Bits a key | False positives | libbloom: bits a key | false positives | Our size",
		"A full filter of %s keys, asked for %s others, beside a Bloom\n"
		"filter made for the rate that ours measured:",
		grouped(keys), grouped(queries));
	for (unsigned int bits = 8; bits <= 16; bits += 4) {
		struct rates ours = rates_of_filter(keys, bits, queries);
		struct rates bloom =
			rates_of_bloom(keys, ours.false_positives, queries);

		printf("| %u bits | %.2f | %.3g%% | %.2f | %.3g%% | %+.1f%% |\n",
		       bits, ours.bits, 100 * ours.false_positives, bloom.bits,
		       100 * bloom.false_positives,
		       100 * (ours.bits / bloom.bits - 1));
	}
}

static const struct contender *const contenders[] = {
	&contender_cuckoo,
	&contender_robin_hood,
	&contender_chained,
	&contender_hsearch,
};

static void report_operations(void)
{
	enum {
		HIT,
		MISS,
		INSERT,
		DELETE,
		OPERATIONS
	};
	double ns[ARRAY_SIZE(contenders)][OPERATIONS][ROUNDS_MAX];

	for (unsigned int r = 0; r < rounds; r++) {
		for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
			const struct contender *c = contenders[i];
			void *set;

			ns[i][INSERT][r] = race_load(c, &set, keys);
			ns[i][HIT][r] = race_find(c, set, keys, true, keys, r);
			ns[i][MISS][r] =
				race_find(c, set, keys, false, keys, r);
			ns[i][DELETE][r] = c->del ? race_del(c, set, 0, keys) :
						    0;
			c->destroy(set);
		}
	}
	print_heading(
		"Table | Hit | Miss | Insert | Delete",
		"Nanoseconds an operation, with %s keys of 16 bytes (median of %u rounds):",
		grouped(keys), rounds);
	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
		printf("| %s |", contenders[i]->name);
		for (int op = 0; op < OPERATIONS; op++)
			if (op == DELETE && !contenders[i]->del)
				printf(" - |");
			else
				printf(" %.1f |", median(ns[i][op], rounds));
		putchar('\n');
	}
}

static void print_tail(const char *name, const char *kind, double *ns)
{
	static const double shares[] = { 0.5, 0.9, 0.99, 0.999, 0.9999 };

	printf("| %s%s |", name, kind);
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++)
		printf(" %.0f |", quantile(ns, keys, shares[i]));
	putchar('\n');
}

static void report_tails(void)
{
	double *ns = zalloc(keys, sizeof(*ns));

	print_heading(
		"Lookup | p50 | p90 | p99 | p99.9 | p99.99",
		"Nanoseconds for one lookup on its own, with the clock's time left in:");
	for (u32 i = 0; i < keys; i++) {
		u64 start = now_ns();

		ns[i] = now_ns() - start;
	}
	print_tail("the clock alone", "", ns);
	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
		const struct contender *c = contenders[i];
		void *set;

		race_load(c, &set, keys);
		race_find_each(c, set, keys, true, keys, 1, ns);
		print_tail(c->name, ", hit", ns);
		race_find_each(c, set, keys, false, keys, 1, ns);
		print_tail(c->name, ", miss", ns);
		c->destroy(set);
	}
	free(ns);
}

static void report_hash_times(void)
{
	static const unsigned int words[] = { 1, 4, 10 };
	double ns[ROUNDS_MAX];

	print_heading("Hash | 4 bytes | 16 bytes | 40 bytes",
		      "Nanoseconds from a key to its hash:");
	for (size_t h = 0; h < ARRAY_SIZE(hashes); h++) {
		const struct shape *shape =
			shape_find(2, 8, CUCKOO_SEARCH_BFS, hashes[h]);
		struct cuckoo_table *table = must(shape->create(1));

		printf("| %s |", shape_hash_name(shape));
		for (size_t w = 0; w < ARRAY_SIZE(words); w++) {
			for (unsigned int r = 0; r < rounds; r++) {
				u64 start = cpu_ns();

				shape->hash_chain(table, words[w], keys);
				ns[r] = (double)(cpu_ns() - start) / keys;
			}
			printf(" %.1f |", median(ns, rounds));
		}
		putchar('\n');
		shape->destroy(table);
	}
}

static void report_times(void)
{
	report_operations();
	report_tails();
	report_hash_times();
}

static const struct report {
	const char *name;
	void (*print)(void);
} reports[] = {
	{ "shapes", report_shapes }, { "paths", report_paths },
	{ "hashes", report_hashes }, { "filter", report_filter },
	{ "times", report_times },
};

int main(int argc, char **argv)
{
	bool wanted[ARRAY_SIZE(reports)] = {};
	u64 seed = shim_start(1);

	for (int arg = 1; arg < argc; arg++) {
		size_t i = 0;

		while (strcmp(argv[arg], reports[i].name))
			if (++i == ARRAY_SIZE(reports))
				errx(2,
				     "'%s' is not one of shapes, paths, hashes, filter and times.",
				     argv[arg]);
		wanted[i] = true;
	}
	if (setting("QUICK", 0)) {
		slots = 8192;
		keys = 20000;
		queries = 500000;
		rounds = 3;
	}
	race_start();
	printf("Seed %llu.\n", seed);
	for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
		shim_seed(seed);
		if (argc == 1 || wanted[i])
			reports[i].print();
	}
	return 0;
}
