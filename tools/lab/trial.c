// SPDX-License-Identifier: GPL-2.0
/* The list of shapes, and filling one until it fails. */
#include "shape.h"
#include "util.h"

struct shape *shapes;
struct shape_knobs shape_knobs;
static u64 evictions;

void shim_pause(int where)
{
	evictions += where == CUCKOO_PAUSE_MOVE;
}

const struct shape *shape_find(unsigned int ways, unsigned int slots,
			       unsigned int search, unsigned int hash)
{
	for (const struct shape *s = shapes; s; s = s->next)
		if (s->ways == ways && s->slots == slots &&
		    s->search == search && s->hash == hash)
			return s;
	errx(2, "shape %u,%u,%u,%u was not built", ways, slots, search, hash);
}

const char *shape_search_name(const struct shape *shape)
{
	return shape->search == CUCKOO_SEARCH_BFS ? "breadth-first" : "walk";
}

const char *shape_hash_name(const struct shape *shape)
{
	static const char *const names[] = {
		[CUCKOO_HASH_FOLD] = "fold",
		[CUCKOO_HASH_SIPHASH] = "SipHash",
		[CUCKOO_HASH_TABULATION] = "tabulation",
	};

	return names[shape->hash];
}

/* Returns the key's length in words. */
static unsigned int make_key(enum key_kind kind, u32 n, u32 *key)
{
	switch (kind) {
	case KEYS_IPV4:
		key[0] = htobe32(0x0a000000 + n);
		return 1;
	case KEYS_MAC:
		key[0] = htobe32(0x02005e00 + (n >> 16));
		key[1] = htobe32(n << 16);
		return 2;
	case KEYS_FLOW:
		key[0] = htobe32(6);
		key[1] = htobe32(n << 16 | 443);
		key[2] = htobe32(0xc0000200 + (n >> 16));
		key[3] = htobe32(0xc6336401);
		return 4;
	default:
		get_random_bytes(key, 4 * sizeof(*key));
		return 4;
	}
}

static u64 slots_in(const struct shape *shape, struct cuckoo_table *table)
{
	struct cuckoo_bucket_stats stats = {};
	u64 buckets = 0;

	shape->stats(table, &stats);
	for (size_t used = 0; used < ARRAY_SIZE(stats.occupancy); used++)
		buckets += stats.occupancy[used];
	return buckets * shape->slots;
}

static double fill(const struct shape *shape, enum key_kind kind, u64 slots,
		   struct trial *trial)
{
	u32 key[4], words = make_key(kind, 0, key), n;
	struct cuckoo_table *table = must(shape->create(words));

	shim_memory.least = table_array_bytes(slots, words);
	if (shape->put(table, key, NULL))
		errx(2, "no memory for %s slots", grouped(slots));
	shim_memory.least = 0;
	slots = slots_in(shape, table);

	/* With no memory to rebuild in, an insert that finds no path fails. */
	shim_memory.refuse = true;
	for (n = 1;; n++) {
		u32 load = 100ULL * n / slots;

		make_key(kind, n, key);
		evictions = 0;
		if (shape->put(table, key, NULL))
			break;
		trial->at[load].inserts++;
		trial->at[load].evictions += evictions;
		trial->at[load].longest =
			max(trial->at[load].longest, evictions);
	}
	shim_memory.refuse = false;
	shape->destroy(table);
	return 100.0 * n / slots;
}

void shape_trial(const struct shape *shape, enum key_kind kind, u32 slots,
		 unsigned int tables, struct trial *trial)
{
	double *loads = zalloc(tables, sizeof(*loads));

	*trial = (struct trial){};
	shape_knobs.never_grow = true;
	for (unsigned int i = 0; i < tables; i++)
		loads[i] = fill(shape, kind, slots, trial);
	shape_knobs.never_grow = false;
	trial->load = median(loads, tables);
	free(loads);
}
