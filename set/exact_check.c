// SPDX-License-Identifier: GPL-2.0
#include "core/memory.h"
#include "set/listing.h"

/* What a listing keeps of a value. The counts are there only with counters. */
struct record {
	u32 words[CUCKOO_VALUE_COUNTER];
	u64 packets;
	u64 bytes;
} __packed __aligned(4);

static size_t record_words(const struct cuckoo_contents *contents)
{
	if (contents->spec.flags & CUCKOO_SET_COUNTERS)
		return sizeof(struct record) / sizeof(u32);
	return CUCKOO_VALUE_COUNTER;
}

/* The caller keeps the counter alive, by RCU or by the shard's lock. */
static void record_take(struct record *record, const struct cuckoo_value *value)
{
	const struct cuckoo_counter *counter = cuckoo_value_counter(value);

	memcpy(record->words, value->words, sizeof(record->words));
	record->packets = counter ? atomic64_read(&counter->packets) : 0;
	record->bytes = counter ? atomic64_read(&counter->bytes) : 0;
}

/* Fills all of @entry but its key. Returns false if it has expired. */
static bool record_export(const struct record *record,
			  struct cuckoo_entry *entry)
{
	u32 expiry = record->words[CUCKOO_VALUE_EXPIRY];
	struct cuckoo_value value = {};

	memcpy(value.words, record->words, sizeof(record->words));
	entry->action = cuckoo_value_action(&value);
	entry->timeout = CUCKOO_TIMEOUT_NEVER;
	if (expiry)
		entry->timeout = max_t(s64, (s64)expiry - cuckoo_now(), 1);
	entry->packets = record->packets;
	entry->bytes = record->bytes;
	return !cuckoo_value_expired(&value);
}

int cuckoo_query_get(struct cuckoo_contents *contents,
		     struct cuckoo_entry *entry)
{
	struct record record = {};
	struct cuckoo_value value;
	struct cuckoo_packed key;
	int found;

	found = cuckoo_contents_key(contents, &entry->key, &key);
	if (found)
		return found;
	if (contents->filter) {
		if (!cuckoo_filter_lookup(contents->filter, key.words,
					  key.length))
			return -ENODATA;
	} else {
		rcu_read_lock();
		found = cuckoo_map_lookup(&contents->maps[key.v6], key.words,
					  key.length, key.host_bits, &value);
		if (found >= 0)
			record_take(&record, &value);
		rcu_read_unlock();
		if (found < 0)
			return -ENODATA;
	}
	if (found)
		cuckoo_prefix_encode(key.words, key.length, found);
	cuckoo_key_export(&entry->key, key.words, contents->fields, key.v6,
			  found);
	record_export(&record, entry);
	return 0;
}

void cuckoo_query_info(struct cuckoo_contents *contents,
		       struct cuckoo_info_ext *info)
{
	unsigned int i;

	info->spec = contents->spec;
	info->prefixes = 0;
	info->bytes += cuckoo_memory_size(sizeof(*contents));
	if (contents->filter) {
		info->entries = cuckoo_filter_count(contents->filter);
		info->bytes += cuckoo_filter_bytes(contents->filter);
		return;
	}
	if (!(info->set.flags & CUCKOO_F_ROUGH))
		cuckoo_contents_collect(contents);
	info->entries = atomic_long_read(&contents->count);
	for (i = 0; i < ARRAY_SIZE(contents->maps); i++) {
		info->prefixes += READ_ONCE(contents->maps[i].prefix_count);
		info->bytes += cuckoo_map_bytes(&contents->maps[i]);
	}
	if (contents->spec.flags & CUCKOO_SET_COUNTERS)
		info->bytes += info->entries * cuckoo_memory_size(sizeof(
						       struct cuckoo_counter));
}

static const char *check_value(struct cuckoo_contents *contents,
			       const struct cuckoo_value *value)
{
	struct cuckoo_action action = cuckoo_value_action(value);
	u32 expiry = value->words[CUCKOO_VALUE_EXPIRY];

	if (!cuckoo_action_valid(&action))
		return "an entry's action is not valid";
	if (expiry && expiry < (u32)atomic_read(&contents->earliest))
		return "the collector does not expect an entry's expiry";
	if (!cuckoo_value_counter(value) !=
	    !(contents->spec.flags & CUCKOO_SET_COUNTERS))
		return "an entry and its set disagree about counters";
	return NULL;
}

static const char *check_map(struct cuckoo_contents *contents,
			     struct cuckoo_map *map, u64 *count)
{
	const char *fault = cuckoo_map_check(map, count);
	struct cuckoo_value value;
	struct cuckoo_cursor cursor;
	u32 part;

	for (part = 0; part < CUCKOO_MAP_PARTS && !fault; part++) {
		if (cuckoo_map_walk(map, part, &cursor) < 0)
			continue;
		while (!fault && cuckoo_cursor_next(&cursor, &value))
			fault = check_value(contents, &value);
		cuckoo_map_leave(map, &cursor);
	}
	return fault;
}

const char *cuckoo_query_check(struct cuckoo_contents *contents)
{
	const char *fault;
	u64 count = 0;

	if (contents->filter)
		return cuckoo_filter_check(contents->filter);
	down_write(&contents->writers);
	mutex_lock(&contents->collecting);
	fault = check_map(contents, &contents->maps[0], &count);
	if (!fault)
		fault = check_map(contents, &contents->maps[1], &count);
	if (!fault && count != atomic_long_read(&contents->count))
		fault = "the set's count is wrong";
	mutex_unlock(&contents->collecting);
	up_write(&contents->writers);
	return fault;
}

void cuckoo_query_stats(struct cuckoo_contents *contents,
			struct cuckoo_stats *stats)
{
	struct cuckoo_map *map;

	if (contents->filter) {
		stats->bucket_slots = CUCKOO_FILTER_SLOTS;
		cuckoo_filter_stats(contents->filter, stats);
		return;
	}
	stats->bucket_slots = CUCKOO_SLOTS;
	cuckoo_contents_collect(contents);
	for (map = contents->maps; map < contents->maps + 2; map++) {
		if (cuckoo_map_table(&map->hosts))
			cuckoo_table_stats(map->hosts, stats);
		if (cuckoo_map_table(&map->prefixes))
			cuckoo_table_stats(map->prefixes, stats);
	}
}

static int explain_cursor(const struct cuckoo_cursor *cursor, u8 fields,
			  const struct cuckoo_packed *key,
			  struct cuckoo_explain *explain)
{
	const struct cuckoo_array *array = cursor->array;
	struct cuckoo_path path = {};
	struct cuckoo_cell *cell;
	struct cuckoo_candidates candidates;
	int plan, i;

	explain->shard = cursor->shard;
	if (!array)
		return 0;
	plan = cuckoo_cursor_plan(cursor, &path);
	if (plan < 0)
		goto out;
	cuckoo_array_candidates(array, cursor->hash, &candidates);
	explain->plan = plan;
	explain->buckets = cuckoo_array_buckets(array);
	explain->bucket_slots = CUCKOO_SLOTS;
	explain->tag = candidates.tag;
	cuckoo_path_draw(plan > CUCKOO_PLAN_PLACE ? NULL : &path,
			 candidates.buckets, explain);
	for (i = 0; (cell = cuckoo_path_cell(explain, i)); i++) {
		u32 index = cell->bucket * CUCKOO_SLOTS + cell->slot;

		cell->tag = cuckoo_array_tag(array, index);
		if (cell->tag)
			cuckoo_key_export(&cell->key,
					  cuckoo_array_slot(array, index),
					  fields, key->v6, key->host_bits);
	}
out:
	cuckoo_path_free(&path);
	return min(plan, 0);
}

int cuckoo_query_explain(struct cuckoo_contents *contents,
			 struct cuckoo_explain *explain)
{
	struct cuckoo_value value;
	struct cuckoo_packed key;
	struct cuckoo_cursor cursor;
	struct cuckoo_map *map;
	int err;

	err = cuckoo_contents_key(contents, &explain->key, &key);
	if (err)
		return err;
	if (contents->filter)
		return cuckoo_filter_explain(contents->filter, key.words,
					     key.length, explain);
	cuckoo_contents_collect(contents);
	explain->plan = CUCKOO_PLAN_GROW;
	map = &contents->maps[key.v6];
	if (cuckoo_map_seek(map, key.words, key.host_bits, false, &cursor,
			    &value) < 0)
		return 0;
	err = explain_cursor(&cursor, contents->fields, &key, explain);
	cuckoo_map_leave(map, &cursor);
	return err;
}

void cuckoo_listing_start(struct cuckoo_listing *listing,
			  struct cuckoo_contents *contents)
{
	kref_get(&contents->ref);
	listing->contents = contents;
}

/*
 * Evictions and rebuilds move keys about a shard, so no cursor into one is safe
 * once its lock is dropped. But no key ever changes shard: copy each one whole.
 */
static int copy_next_part(struct cuckoo_listing *listing)
{
	struct cuckoo_contents *contents = listing->contents;
	size_t words = record_words(contents);
	struct cuckoo_value value;
	struct cuckoo_cursor cursor;
	struct cuckoo_map *map;
	struct record record;
	long count;
	u32 *at;

	cuckoo_memory_free(listing->copy, listing->size);
	listing->copy = NULL;
	map = &contents->maps[listing->parts_done / CUCKOO_MAP_PARTS];
	count = cuckoo_map_walk(map, listing->parts_done % CUCKOO_MAP_PARTS,
				&cursor);
	if (count > 0) {
		listing->size =
			array3_size(count, map->words + words, sizeof(u32));
		at = cuckoo_memory_alloc(listing->size);
		if (IS_ERR(at)) {
			cuckoo_map_leave(map, &cursor);
			return PTR_ERR(at);
		}
		listing->copy = at;
		while (cuckoo_cursor_next(&cursor, &value)) {
			record_take(&record, &value);
			memcpy(at, cursor.key, map->words * sizeof(u32));
			memcpy(at + map->words, &record, words * sizeof(u32));
			at += map->words + words;
		}
		listing->at = 0;
		listing->end = at - listing->copy;
	}
	if (count >= 0)
		cuckoo_map_leave(map, &cursor);
	listing->parts_done++;
	return 0;
}

static bool export_next(struct cuckoo_listing *listing,
			struct cuckoo_entry *entry)
{
	const struct cuckoo_contents *contents = listing->contents;
	u32 part = listing->parts_done - 1;
	bool v6 = part >= CUCKOO_MAP_PARTS;
	const u32 *key = listing->copy + listing->at;
	size_t words = record_words(contents);
	struct record record = {};

	cuckoo_key_export(&entry->key, key, contents->fields, v6,
			  part % CUCKOO_MAP_PARTS >= CUCKOO_SHARDS);
	memcpy(&record, key + contents->maps[v6].words, words * sizeof(u32));
	listing->at += contents->maps[v6].words + words;
	return record_export(&record, entry);
}

int cuckoo_listing_read(struct cuckoo_listing *listing,
			struct cuckoo_entry *entries, u32 count)
{
	int filled = 0, err = 0;

	while (filled < count && !err) {
		if (listing->at < listing->end)
			filled += export_next(listing, entries + filled);
		else if (listing->parts_done < 2 * CUCKOO_MAP_PARTS)
			err = copy_next_part(listing);
		else
			break;
	}
	return filled ?: err;
}

void cuckoo_listing_end(struct cuckoo_listing *listing)
{
	if (listing->contents)
		cuckoo_contents_put(listing->contents);
	cuckoo_memory_free(listing->copy, listing->size);
	*listing = (struct cuckoo_listing){};
}
