// SPDX-License-Identifier: GPL-2.0
/* Looks a table over, for "check", "show" and "explain". Nothing here changes it. */
#include <linux/sched/signal.h>

#include "core/shard.h"

static const char *check_entry(const struct cuckoo_cursor *cursor)
{
	const struct cuckoo_array *array = &cursor->held->array;
	const struct cuckoo_table *table = cursor->table;
	struct cuckoo_candidates candidates;
	u32 found;

	if (cuckoo_table_shard(table, cursor->key) != cursor->shard)
		return "a key is in the wrong shard";
	cuckoo_table_locate(table, array, cursor->key, &candidates);
	if (candidates.tag != cuckoo_array_tag(array, cursor->index))
		return "a key has the wrong tag";
	cuckoo_cursor_lock(cursor);
	found = cuckoo_array_find(array, &candidates, cursor->key,
				  array->key_words);
	cuckoo_cursor_unlock(cursor);
	if (found == CUCKOO_NOWHERE)
		return "a key is in none of its buckets";
	return found == cursor->index ? NULL : "a key is stored twice";
}

/* The counts can be compared only if no packet has changed them meanwhile. */
static const char *check_shard(struct cuckoo_cursor *cursor, u64 *total)
{
	const struct cuckoo_shard *shard = cursor->held;
	const struct cuckoo_array *array = &shard->array;
	unsigned int seq = raw_read_seqcount(&shard->seq);
	u32 count = 0, wide = 0;
	struct cuckoo_value value;
	const char *fault = NULL;

	while (!fault && cuckoo_cursor_next(cursor, &value)) {
		fault = check_entry(cursor);
		wide += !!READ_ONCE(cursor->key[array->slot_words - 1]);
		count++;
	}
	*total += count;
	if (fault)
		return fault;
	cuckoo_cursor_lock(cursor);
	if (raw_read_seqcount(&shard->seq) & 1)
		fault = "a write section was left open";
	else if (!read_seqcount_retry(&shard->seq, seq) &&
		 (count != array->count || wide != array->wide))
		fault = "a shard's count is wrong";
	cuckoo_cursor_unlock(cursor);
	return fault;
}

const char *cuckoo_table_check(struct cuckoo_table *table, u64 *count)
{
	const char *fault = NULL;
	struct cuckoo_cursor cursor;
	u32 shard;

	for (shard = 0; shard < CUCKOO_SHARDS && !fault; shard++) {
		if (fatal_signal_pending(current))
			break;
		cuckoo_table_walk(table, shard, &cursor);
		fault = check_shard(&cursor, count);
		cuckoo_cursor_leave(&cursor);
	}
	return fault;
}

static void count_buckets(const struct cuckoo_array *array,
			  struct cuckoo_bucket_stats *stats)
{
	u32 bucket, used;

	for (bucket = 0; bucket < cuckoo_array_buckets(array); bucket++) {
		used = CUCKOO_SLOTS -
		       cuckoo_tags_free(READ_ONCE(array->tags[bucket]));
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
		cuckoo_table_walk(table, i, &cursor);
		count_buckets(&cursor.held->array, stats);
		stats->paths[0] += READ_ONCE(cursor.held->direct);
		cuckoo_cursor_leave(&cursor);
		cond_resched();
	}
	for (i = 1; i < CUCKOO_MOVE_BINS; i++)
		stats->paths[i] += atomic_long_read(&table->paths[i]);
	stats->grown += atomic_long_read(&table->rebuilds[CUCKOO_GROWN]);
	stats->shrunk += atomic_long_read(&table->rebuilds[CUCKOO_SHRUNK]);
	stats->widened += atomic_long_read(&table->rebuilds[CUCKOO_WIDENED]);
	stats->resalted += atomic_long_read(&table->rebuilds[CUCKOO_RESALTED]);
}

static void plan_fill(struct cuckoo_insert_plan *plan,
		      const struct cuckoo_cursor *cursor,
		      struct cuckoo_path *path)
{
	const struct cuckoo_array *array = &cursor->held->array;
	struct cuckoo_candidates candidates;
	struct cuckoo_place *place;
	u32 i, index;

	cuckoo_table_locate(cursor->table, array, cursor->key, &candidates);
	plan->buckets = cuckoo_array_buckets(array);
	plan->bucket_slots = CUCKOO_SLOTS;
	plan->tag = candidates.tag;
	cuckoo_plan_draw(plan, path, candidates.buckets);
	for (i = 0; (place = cuckoo_plan_place(plan, i)); i++) {
		index = place->bucket * CUCKOO_SLOTS + place->slot;
		place->tag = cuckoo_array_tag(array, index);
		if (place->tag)
			memcpy(place->key, cuckoo_array_slot(array, index),
			       array->key_words * sizeof(u32));
	}
}

int cuckoo_cursor_explain(const struct cuckoo_cursor *cursor,
			  struct cuckoo_insert_plan *plan)
{
	struct cuckoo_hop hops[CUCKOO_SHORT_HOPS];
	struct cuckoo_path path = cuckoo_cursor_path(cursor, hops);
	int outcome;

	plan->shard = cursor->shard;
	cuckoo_cursor_lock(cursor);
	outcome = cuckoo_cursor_plan(cursor, &path);
	if (outcome >= 0)
		plan->outcome = outcome;
	if (outcome >= 0 && cursor->held->array.way_buckets)
		plan_fill(plan, cursor, &path);
	cuckoo_cursor_unlock(cursor);
	cuckoo_path_free(&path);
	return min(outcome, 0);
}
