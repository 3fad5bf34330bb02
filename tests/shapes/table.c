// SPDX-License-Identifier: GPL-2.0
/* Every shape of the table against a naive model, and against the known loads. */
#include <inttypes.h>

#include "shape.h"
#include "util.h"

#define KEYS 1500
#define STEPS 12000

/* The naive model: an array indexed by the key's number. */
struct model {
	const struct shape *shape;
	struct cuckoo_table *table;
	unsigned int words;
	u32 count;
	bool present[KEYS];
	struct cuckoo_value values[KEYS];
};

static uint64_t state;

/* Key 0 is all zeros, and the rest differ from it in one word only. */
static const u32 *key_of(const struct model *m, u32 n)
{
	static u32 key[CUCKOO_KEY_WORDS];

	memset(key, 0, sizeof(key));
	key[n % m->words] = htobe32(n);
	return key;
}

static struct model *model_new(const struct shape *shape, unsigned int words)
{
	struct model *m = zalloc(1, sizeof(*m));

	m->shape = shape;
	m->words = words;
	m->table = must(shape->create(words));
	return m;
}

static int put(struct model *m, u32 n, unsigned int width)
{
	struct cuckoo_value value = {};
	int error;

	while (width--)
		value.words[width] = random_next(&state);
	error = m->shape->put(m->table, key_of(m, n), &value);
	if (!error) {
		m->count += !m->present[n];
		m->present[n] = true;
		m->values[n] = value;
	}
	return error;
}

static bool del(struct model *m, u32 n)
{
	bool was = m->present[n];

	m->count -= was;
	m->present[n] = false;
	return m->shape->del(m->table, key_of(m, n)) == was;
}

static bool agrees_on(struct model *m, u32 n)
{
	struct cuckoo_value value;

	if (!m->shape->get(m->table, key_of(m, n), &value))
		return !m->present[n];
	return m->present[n] && !memcmp(&value, &m->values[n], sizeof(value));
}

static bool agrees(struct model *m)
{
	u64 count = 0;
	const char *fault = m->shape->check(m->table, &count);

	if (fault)
		printf("# %s\n", fault);
	for (u32 n = 0; n < KEYS; n++)
		if (!agrees_on(m, n))
			return false;
	return !fault && count == m->count;
}

/* Frees the model. Returns whether all went well and it agrees at the end. */
static bool model_end(struct model *m, bool well)
{
	well = well && agrees(m);
	m->shape->destroy(m->table);
	free(m);
	return well;
}

/* Mostly adding and mostly deleting by turns, with a spell of no memory. */
static bool follows_the_model(const struct shape *shape, unsigned int words)
{
	struct model *m = model_new(shape, words);
	struct cuckoo_bucket_stats stats = {};
	bool well = true;

	for (u32 step = 0; step < STEPS && well; step++) {
		unsigned int widest = step * (CUCKOO_VALUE_WORDS + 1) / STEPS;
		bool filling = step / (STEPS / 4) % 2 == 0;
		u32 n = random_below(&state, KEYS);

		shim_memory.refuse = step % 1000 >= 800;
		if (random_below(&state, 16) < (filling ? 15 : 1))
			well = !put(m, n, random_below(&state, widest + 1)) ||
			       shim_memory.refuse;
		else
			well = del(m, n);
		if (step % 2500 == 0)
			shape->fit(m->table);
		well = well && agrees_on(m, n) && (step % 1000 || agrees(m));
	}
	shim_memory.refuse = false;
	shape->stats(m->table, &stats);
	return model_end(m,
			 well && stats.grown && stats.shrunk && stats.widened);
}

static bool survives_a_constant_hash(const struct shape *shape)
{
	u32 room = shape->ways * shape->slots;
	struct model *m = model_new(shape, 1);
	bool well = true;

	shape_knobs.constant_hash = true;
	for (u32 n = 0; n <= room; n++)
		well &= put(m, n, 1) == (n < room ? 0 : -ENOSPC);
	well = model_end(m, well && del(m, 0) && !put(m, room, 1));
	shape_knobs.constant_hash = false;
	return well;
}

static void test_load(const struct shape *shape, const char *name)
{
	static const double known[5][9] = {
		[2][1] = 50, [3][1] = 91, [4][1] = 97,
		[2][4] = 95, [2][8] = 98, [3][4] = 99.9,
	};
	double figure = known[shape->ways][shape->slots], least = 100;
	struct trial trial;

	if (!figure)
		return;
	for (int kind = 0; kind < KEY_KINDS; kind++) {
		/* Small classic tables fail at very different loads. */
		shape_trial(shape, kind, figure > 50 ? 8192 : 65536, 5, &trial);
		least = min(least, trial.load);
	}
	tap(least >= figure - 3,
	    "%s comes within 3 points of %g%% on random and dense keys (%.1f%%)",
	    name, figure, least);
}

int main(void)
{
	static const unsigned int lengths[] = { 1, 2, 3, 5, CUCKOO_KEY_WORDS };
	char name[64];

	state = shim_start(1);
	printf("# SEED=%" PRIu64 "\n", state);
	for (const struct shape *shape = shapes; shape; shape = shape->next) {
		bool well = true;

		snprintf(name, sizeof(name), "(%u,%u) %s, %s:", shape->ways,
			 shape->slots, shape_search_name(shape),
			 shape_hash_name(shape));
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
			well &= follows_the_model(shape, lengths[i]);
		tap(well, "%s agrees with a naive model", name);
		tap(survives_a_constant_hash(shape),
		    "%s with a constant hash, refuses and loses nothing", name);
		test_load(shape, name);
	}
	rcu_barrier();
	tap(shapes && !shim_memory.used, "every byte is given back");
	return tap_finish();
}
