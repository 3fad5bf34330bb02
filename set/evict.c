// SPDX-License-Identifier: GPL-2.0
/*
 * Making room in a full set for a key from user space. Unlike a packet, this may
 * sleep: it takes a wider sample, prefixes included, and finds a victim if the set
 * has any. In a set of a few dozen entries that is the very next to expire.
 */
#include <linux/sched.h>

#include "set/exact.h"

#define CHOICE 64
#define CHOICE_IN_PART 16

struct victim {
	u32 key[CUCKOO_KEY_WORDS];
	u32 part;
	u32 expiry;
	u32 choice; /* the entries that it was the earliest of */
};

static bool entry_is_being_merged(const struct cuckoo_visit *visit)
{
	const struct cuckoo_contents *staged = visit->contents->merging;
	struct cuckoo_attrs twin;
	bool found;

	rcu_read_lock();
	found = staged && cuckoo_exact_twin(visit, staged, &twin);
	rcu_read_unlock();
	return found;
}

static void victim_sample_part(struct victim *victim,
			       struct cuckoo_contents *contents, u32 part,
			       bool whole)
{
	struct cuckoo_map *map = &contents->maps[cuckoo_part_is_v6(part)];
	u32 expiry, enough = victim->choice + CHOICE_IN_PART;
	struct cuckoo_visit visit = { contents, .part = part };
	struct cuckoo_cursor *cursor = &visit.cursor;

	if (cuckoo_map_walk(map, part % CUCKOO_MAP_PARTS, cursor) < 0)
		return;
	if (!whole)
		cuckoo_cursor_skip(cursor, CHOICE_IN_PART);
	while (victim->choice < enough &&
	       cuckoo_cursor_next(cursor, &visit.value)) {
		expiry = cuckoo_value_expiry(&visit.value);
		if (!expiry || entry_is_being_merged(&visit) ||
		    (victim->choice++ && expiry >= victim->expiry))
			continue;
		memcpy(victim->key, cursor->key, map->words * sizeof(u32));
		victim->part = part;
		victim->expiry = expiry;
	}
	cuckoo_map_leave(map, cursor);
}

static bool victim_sample(struct victim *victim,
			  struct cuckoo_contents *contents, bool whole)
{
	u32 first = get_random_u32(), i, part;

	victim->choice = 0;
	for (i = 0; i < CUCKOO_SHARDS && victim->choice < CHOICE; i++) {
		part = (first + i) % CUCKOO_SHARDS;
		if (!whole && atomic_read(&contents->expiry.earliest[part]) ==
				      CUCKOO_NEVER)
			continue;
		for (; part < CUCKOO_PARTS; part += CUCKOO_SHARDS)
			victim_sample_part(victim, contents, part, whole);
	}
	return victim->choice;
}

/* Fails if another writer has meanwhile taken the entry, or its timeout. */
static bool victim_erase(const struct victim *victim,
			 struct cuckoo_contents *contents)
{
	struct cuckoo_map *map =
		&contents->maps[cuckoo_part_is_v6(victim->part)];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	bool erase;

	/* The table has been walked, so it is there. */
	erase = cuckoo_map_seek(map, victim->key,
				cuckoo_part_has_prefixes(victim->part),
				CUCKOO_ERASING, &cursor, &value) > 0 &&
		cuckoo_value_expiry(&value);
	if (erase) {
		cuckoo_cursor_erase(&cursor);
		cuckoo_exact_retire(contents, &value);
		atomic64_inc(&contents->learning.dynamic.evicted);
	}
	cuckoo_map_leave(map, &cursor);
	return erase;
}

bool cuckoo_exact_evict(struct cuckoo_contents *contents)
{
	struct victim victim;

	if (!READ_ONCE(contents->learning.dynamic.evict))
		return false;
	while (victim_sample(&victim, contents, false) ||
	       victim_sample(&victim, contents, true)) {
		if (victim_erase(&victim, contents))
			return true;
		cond_resched();
	}
	return false;
}
