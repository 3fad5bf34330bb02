// SPDX-License-Identifier: GPL-2.0
/*
 * A summary of several sets, beside adds, packets that add, deletes, loads, members that come and go,
 * and its own worker. Keys are hosts and prefixes of both families, and a key that
 * comes back is a new one, so that no stale mark can stand in for a lost one.
 */
#include "contents.h"
#include "set/summary.h"
#include "stress.h"

#define SETS (3 * WRITERS)
#define KEYS 1500
#define STEPS 4000

static struct cuckoo_summary summary;

static struct set {
	struct cuckoo_member member;
	struct cuckoo_contents *contents;
	u64 seed;
	u32 lane;
	u32 versions[KEYS]; /* odd while the key is in force */
} sets[SETS];

struct key {
	u32 address[4];
	unsigned int host_bits;
	bool v6;
};

static struct key key_of(const struct set *set, u32 n, u32 version)
{
	u64 random = scramble(set->seed + ((u64)n << 32 | version));
	u64 halves[] = { scramble(random), scramble(~random) };
	struct key key = { .v6 = random & 1 };

	memcpy(key.address, halves, sizeof(halves));
	if (random & 2)
		key.host_bits = (random >> 8) % (key.v6 ? 102 : 16);
	/* Its number keeps it apart from the set's other keys. */
	*(u16 *)key.address = htobe16(n << 5 | (key.address[0] & 31));
	return key;
}

static void key_edit(struct cuckoo_map *maps, struct key key, bool adding)
{
	struct cuckoo_map *map = &maps[key.v6];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;

	if (key.host_bits)
		cuckoo_prefix_encode(key.address, map->words, key.host_bits);
	expect(cuckoo_map_seek(map, key.address, key.host_bits,
			       adding ? CUCKOO_STORING : CUCKOO_ERASING,
			       &cursor, &value) == !adding,
	       "a writer found the wrong entries");
	value = (struct cuckoo_value){};
	if (adding)
		expect(!cuckoo_cursor_store(&cursor, &value), "a store failed");
	else
		cuckoo_cursor_erase(&cursor);
	cuckoo_map_leave(map, &cursor);
}

/* Returns whether a packet could add it. */
static bool key_learn(struct cuckoo_contents *contents, struct key key)
{
	struct cuckoo_view view = { (u8 *)key.address, .v6 = key.v6 };
	struct cuckoo_value value;
	int ret;

	if (!contents->open || key.host_bits)
		return false;
	rcu_read_lock();
	ret = cuckoo_learn_add(contents->def, &view, false, &value);
	rcu_read_unlock();
	return ret > 0;
}

static void version_next(struct set *set, u32 n)
{
	__atomic_add_fetch(&set->versions[n], 1, __ATOMIC_SEQ_CST);
}

static void key_toggle(struct set *set, u32 n)
{
	u32 version = set->versions[n];

	if (version % 2) {
		version_next(set, n);
		key_edit(set->contents->maps, key_of(set, n, version), false);
	} else {
		if (!key_learn(set->contents, key_of(set, n, version + 1)))
			key_edit(set->contents->maps,
				 key_of(set, n, version + 1), true);
		version_next(set, n);
	}
}

/* Keeps the keys in force, and brings others, as a commit would. */
static void set_load(struct set *set)
{
	struct cuckoo_contents *old = set->contents,
			       *new = contents_new((struct cuckoo_spec){});
	static const u8 uncut[2];
	u32 n, first = draw(KEYS), last = min(first + draw(100), KEYS - 1U);

	if (set - sets >= WRITERS)
		must(ERR_PTR(cuckoo_learn_open(new, &new->def->spec)));
	for (n = 0; n < KEYS; n++)
		if (set->versions[n] % 2 || (n >= first && n <= last))
			key_edit(new->maps,
				 key_of(set, n, set->versions[n] | 1), true);
	cuckoo_summary_forget(&set->member);
	set->contents = new;
	for (n = first; n <= last; n++)
		if (set->versions[n] % 2 == 0)
			version_next(set, n);
	cuckoo_summary_follow(&set->member, new->maps, uncut);
	cuckoo_summary_settle(&summary);
	cuckoo_contents_put(old);
}

static void set_join(struct set *set)
{
	cuckoo_summary_join(&summary, &set->member);
	WRITE_ONCE(set->lane, set->member.lane);
	set_load(set);
}

static void set_rejoin(struct set *set)
{
	for (u32 n = 0; n < KEYS; n++)
		if (set->versions[n] % 2)
			version_next(set, n);
	cuckoo_summary_leave(&set->member);
	set_join(set);
}

static void summary_begin(void)
{
	cuckoo_summary_init(&summary, CUCKOO_HOST);
	for (struct set *set = sets; set < sets + SETS; set++) {
		*set = (struct set){ .seed = get_random_u64() };
		set_join(set);
	}
}

static void summary_write(unsigned int writer)
{
	for (u32 step = 0; step < STEPS; step++) {
		struct set *set =
			&sets[draw(SETS / WRITERS) * WRITERS + writer];

		key_toggle(set, draw(KEYS));
		if (!draw(400))
			set_load(set);
		if (!draw(4000))
			set_rejoin(set);
		if (!draw(50))
			shim_work(draw(10) ? HZ : 10 * HZ);
	}
}

static void summary_read(u64 random)
{
	struct set *set = &sets[(random >> 32) % SETS];
	u32 n = (u32)random % KEYS, lane, lanes;
	/* Pairs with version_next(), as does the barrier below. */
	u32 version = smp_load_acquire(&set->versions[n]);
	struct key key = key_of(set, n, version);

	lane = READ_ONCE(set->lane);
	lanes = cuckoo_summary_lanes(&summary, (u8 *)key.address, key.v6);
	smp_rmb(); /* see above */
	if (version % 2 && version == READ_ONCE(set->versions[n]))
		expect(lanes & lane, "a key in force was left out");
}

static void summary_end(struct cuckoo_bucket_stats *tally)
{
	u32 maybe = 0;

	shim_work(10 * HZ);
	for (u32 i = 0; i < 1000; i++) {
		u32 address = get_random_u32();

		maybe +=
			!!cuckoo_summary_lanes(&summary, (u8 *)&address, false);
	}
	expect(maybe < 500,
	       "it rules out too little, so the run shows nothing");
	for (struct set *set = sets; set < sets + SETS; set++) {
		cuckoo_summary_leave(&set->member);
		cuckoo_contents_put(set->contents);
	}
	cuckoo_summary_destroy(&summary);
}

const struct subject subject_summary = {
	.name = "summary",
	.promise = "a key in force is always in its set's lane",
	.begin = summary_begin,
	.write = summary_write,
	.read = summary_read,
	.end = summary_end,
	.no_tally = true,
};
