// SPDX-License-Identifier: GPL-2.0
/* Looks a table over, for "check" and "show". Nothing here changes it. */
#include <linux/sched/signal.h>

#include "cuckoo_table.h"

/* Returns the hash of the entry that a walk is at. */
static u64 rehash(const struct cuckoo_cursor *cursor,
		  struct cuckoo_candidates *candidates)
{
	const struct cuckoo_table *table = cursor->table;
	u64 hash = cuckoo_hash(&table->secret, cursor->key, table->key_words);

	cuckoo_array_candidates(cursor->array, hash, candidates);
	return hash;
}

static const char *check_shard(struct cuckoo_cursor *cursor, u32 count)
{
	struct cuckoo_array *array = cursor->array;
	struct cuckoo_value value;
	struct cuckoo_candidates candidates;
	u32 found;

	if (array && raw_read_seqcount(&array->seq) & 1)
		return "a write section was left open";
	while (cuckoo_cursor_next(cursor, &value)) {
		if (cuckoo_shard_of(rehash(cursor, &candidates)) !=
		    cursor->shard)
			return "a key is in the wrong shard";
		if (candidates.tag != cuckoo_array_tag(array, cursor->index))
			return "a key has the wrong tag";
		found = cuckoo_array_find(array, &candidates, cursor->key,
					  array->key_words);
		if (found == CUCKOO_NOWHERE)
			return "a key is in none of its buckets";
		if (found != cursor->index)
			return "a key is stored twice";
		count--;
	}
	return count ? "a shard's count is wrong" : NULL;
}

const char *cuckoo_table_check(struct cuckoo_table *table, u64 *count)
{
	const char *fault = NULL;
	struct cuckoo_cursor cursor;
	u32 shard, entries;

	for (shard = 0; shard < CUCKOO_SHARDS && !fault; shard++) {
		if (fatal_signal_pending(current))
			break;
		entries = cuckoo_table_walk(table, shard, &cursor);
		fault = check_shard(&cursor, entries);
		cuckoo_cursor_leave(&cursor);
		*count += entries;
	}
	return fault;
}

static void count_buckets(const struct cuckoo_array *array,
			  struct cuckoo_bucket_stats *stats)
{
	u32 bucket, used;

	for (bucket = 0; bucket < cuckoo_array_buckets(array); bucket++) {
		used = CUCKOO_SLOTS - cuckoo_tags_free(array->tags[bucket]);
		stats->occupancy[used]++;
		if (bucket >= array->way_buckets)
			stats->displaced += used;
	}
}

void cuckoo_table_bucket_stats(struct cuckoo_table *table,
			       struct cuckoo_bucket_stats *stats)
{
	struct cuckoo_cursor cursor;
	u32 i;

	for (i = 0; i < CUCKOO_SHARDS && !fatal_signal_pending(current); i++) {
		if (cuckoo_table_walk(table, i, &cursor))
			count_buckets(cursor.array, stats);
		stats->paths[0] += table->shards[i].direct;
		cuckoo_cursor_leave(&cursor);
		cond_resched();
	}
	for (i = 1; i < CUCKOO_PATH_BINS; i++)
		stats->paths[i] += atomic_long_read(&table->paths[i]);
	stats->grown += atomic_long_read(&table->rebuilds[CUCKOO_GROWN]);
	stats->shrunk += atomic_long_read(&table->rebuilds[CUCKOO_SHRUNK]);
	stats->widened += atomic_long_read(&table->rebuilds[CUCKOO_WIDENED]);
	stats->resalted += atomic_long_read(&table->rebuilds[CUCKOO_RESALTED]);
}

void cuckoo_table_stats(struct cuckoo_table *table, struct cuckoo_stats *stats)
{
	cuckoo_table_bucket_stats(table, (void *)stats->occupancy);
}

int cuckoo_cursor_explain(const struct cuckoo_cursor *cursor,
			  struct cuckoo_insert_plan *plan)
{
	const struct cuckoo_array *array = cursor->array;
	struct cuckoo_candidates candidates;
	struct cuckoo_path path = {};
	struct cuckoo_place *place;
	int outcome, i;

	plan->shard = cursor->shard;
	outcome = cuckoo_cursor_plan(cursor, &path);
	plan->outcome = outcome;
	if (outcome < 0 || !array)
		goto out;
	cuckoo_array_candidates(array, cursor->hash, &candidates);
	plan->buckets = cuckoo_array_buckets(array);
	plan->bucket_slots = CUCKOO_SLOTS;
	plan->tag = candidates.tag;
	cuckoo_plan_draw(plan, &path, candidates.buckets);
	for (i = 0; (place = cuckoo_plan_place(plan, i)); i++) {
		u32 index = place->bucket * CUCKOO_SLOTS + place->slot;

		place->tag = cuckoo_array_tag(array, index);
		if (place->tag)
			memcpy(place->key, cuckoo_array_slot(array, index),
			       array->key_words * sizeof(u32));
	}
out:
	cuckoo_path_free(&path);
	return min(outcome, 0);
}
