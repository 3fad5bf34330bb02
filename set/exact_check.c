// SPDX-License-Identifier: GPL-2.0
/* Inspecting an exact set. */
#include "set/exact.h"

int cuckoo_exact_info(struct cuckoo_contents *contents,
		      struct cuckoo_info *info)
{
	unsigned int v6;

	if (!(info->set.flags & CUCKOO_F_ROUGH) &&
	    cuckoo_expiry_sweep(contents))
		return -EINTR;
	info->entries = atomic_long_read(&contents->count);
	for (v6 = 0; v6 < ARRAY_SIZE(contents->maps); v6++) {
		info->prefixes += READ_ONCE(contents->maps[v6].prefix_count);
		info->bytes += cuckoo_map_bytes(&contents->maps[v6]);
	}
	info->bytes += cuckoo_pool_bytes(&contents->counters) +
		       cuckoo_comments_bytes(&contents->comments);
	return 0;
}

static const char *value_fault(const struct cuckoo_visit *visit)
{
	struct cuckoo_attrs attrs = cuckoo_value_unpack(&visit->value);
	const struct cuckoo_contents *contents = visit->contents;
	u32 earliest =
		atomic_read(&contents->expiry.earliest[visit->cursor.shard]);

	if (!cuckoo_action_valid(&attrs.action))
		return "an entry's action is not valid";
	if (attrs.expiry && attrs.expiry < earliest)
		return "the sweep does not expect an entry's expiry";
	if (cuckoo_value_expired(&visit->value))
		return NULL;
	if (attrs.cell ? !contents->has_cells :
			 cuckoo_contents_counts(contents))
		return "an entry and its set disagree about counters";
	return NULL;
}

static int value_check(struct cuckoo_visit *visit, void *context)
{
	const char **fault = context;

	*fault = value_fault(visit);
	return *fault ? -EUCLEAN : 0;
}

/* Packets do not stop for a check, and one that is adding a key counts it last. */
static bool count_stood_still(struct cuckoo_contents *contents, long count,
			      u64 attempts)
{
	if (count != atomic_long_read(&contents->count))
		return false;
	synchronize_rcu();
	return attempts == cuckoo_learn_attempts(contents);
}

static const char *maps_check(struct cuckoo_contents *contents)
{
	u64 attempts = cuckoo_learn_attempts(contents);
	long before = atomic_long_read(&contents->count);
	const char *fault;
	u64 count = 0;

	fault = cuckoo_map_check(&contents->maps[0], &count) ?:
			cuckoo_map_check(&contents->maps[1], &count);
	if (fault || cuckoo_exact_walk(contents, true, value_check, &fault))
		return fault;
	if (count != before && count_stood_still(contents, before, attempts))
		return "the set's count is wrong";
	return NULL;
}

const char *cuckoo_exact_check(struct cuckoo_contents *contents)
{
	const char *fault = NULL;

	if (down_write_killable(&contents->writers))
		return NULL;
	if (!mutex_lock_killable(&contents->expiry.sweeping)) {
		fault = maps_check(contents);
		mutex_unlock(&contents->expiry.sweeping);
	}
	up_write(&contents->writers);
	return fault;
}

void cuckoo_exact_stats(struct cuckoo_contents *contents,
			struct cuckoo_bucket_stats *stats)
{
	struct cuckoo_map *map;

	cuckoo_expiry_sweep(contents);
	for (map = contents->maps; map < contents->maps + 2; map++) {
		if (cuckoo_map_table(&map->hosts))
			cuckoo_table_bucket_stats(map->hosts, stats);
		if (cuckoo_map_table(&map->prefixes))
			cuckoo_table_bucket_stats(map->prefixes, stats);
	}
}

int cuckoo_exact_explain(struct cuckoo_contents *contents,
			 const struct cuckoo_packed *key,
			 struct cuckoo_insert_plan *plan)
{
	struct cuckoo_map *map = &contents->maps[key->v6];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	int err;

	err = cuckoo_expiry_sweep(contents);
	if (err)
		return err;
	if (cuckoo_map_seek(map, key->words, key->host_bits, CUCKOO_READING,
			    &cursor, &value) < 0) {
		plan->outcome = CUCKOO_INSERT_GROW;
		return 0;
	}
	err = cuckoo_cursor_explain(&cursor, plan);
	cuckoo_map_leave(map, &cursor);
	return err;
}
