// SPDX-License-Identifier: GPL-2.0
/*
 * Going through all the entries, beside their writers. A walk holds one shard at a
 * time. Evictions and rebuilds move keys about a shard, so no place in one is safe
 * once its lock is dropped. But no key ever changes shard, so a listing copies each
 * shard whole, and holds nothing while it is read.
 */
#include <linux/overflow.h>
#include <linux/sched/signal.h>

#include "set/entry.h"

/* What a record has before its key. The counts are there only with counters. */
struct head {
	struct cuckoo_value value;
	u64 packets;
	u64 bytes;
} __packed __aligned(4);

int cuckoo_walk_part(struct cuckoo_contents *contents, u32 part,
		     cuckoo_visit_fn *fn, void *context)
{
	struct cuckoo_map *map = &contents->maps[cuckoo_part_is_v6(part)];
	struct cuckoo_visit visit = { contents, .part = part };
	int err = 0;

	if (cuckoo_map_walk(map, part % CUCKOO_MAP_PARTS, &visit.cursor) < 0)
		return 0;
	while (!err && cuckoo_cursor_next(&visit.cursor, &visit.value))
		err = fn(&visit, context);
	cuckoo_map_leave(map, &visit.cursor);
	return err;
}

int cuckoo_walk(struct cuckoo_contents *contents, bool killable,
		cuckoo_visit_fn *fn, void *context)
{
	int err = 0;
	u32 part;

	for (part = 0; part < CUCKOO_PARTS && !err; part++) {
		if (killable && fatal_signal_pending(current))
			return -EINTR;
		err = cuckoo_walk_part(contents, part, fn, context);
	}
	return err;
}

bool cuckoo_visit_twin(const struct cuckoo_visit *visit,
		       const struct cuckoo_contents *other,
		       struct cuckoo_attrs *attrs)
{
	bool v6 = cuckoo_part_is_v6(visit->part);
	unsigned int words = other->layout.words[v6];
	u32 key[CUCKOO_KEY_WORDS];
	struct cuckoo_value value;
	int host_bits = 0;

	memcpy(key, visit->cursor.key, words * sizeof(u32));
	if (cuckoo_part_has_prefixes(visit->part))
		host_bits = cuckoo_prefix_decode(key, cuckoo_address_words(v6));
	if (cuckoo_map_lookup(&other->maps[v6], key, words, host_bits,
			      &value) != host_bits)
		return false;
	*attrs = cuckoo_value_unpack(&value);
	return true;
}

static size_t record_words(const struct cuckoo_listing *listing, u32 part)
{
	return listing->head_words +
	       listing->contents->layout.words[cuckoo_part_is_v6(part)];
}

/* A meter lists the keys that are over its rate, and nothing about them. */
static void record_add(struct cuckoo_listing *listing, const u32 *key,
		       const struct cuckoo_value *value)
{
	struct cuckoo_contents *contents = listing->contents;
	size_t words = record_words(listing, listing->next_part);
	u32 *record = listing->records + listing->count * words;
	struct cuckoo_found found = {};
	struct head head = {};
	bool listed = true;

	if (contents->meter) {
		rcu_read_lock();
		listed = cuckoo_meter_is_over(cuckoo_contents_def(contents),
					      value);
		rcu_read_unlock();
	} else {
		found.attrs = cuckoo_value_unpack(value);
		cuckoo_found_count(contents, &found);
		cuckoo_comments_hold(&contents->comments, found.attrs.comment);
		listing->comments |= found.attrs.comment;
		head = (struct head){ *value, found.packets, found.bytes };
	}
	memcpy(record, &head, listing->head_words * sizeof(u32));
	memcpy(record + listing->head_words, key,
	       (words - listing->head_words) * sizeof(u32));
	listing->count += listed;
}

/* Returns false if the entry has expired. */
static bool record_get(const struct cuckoo_listing *listing, u32 i,
		       struct cuckoo_found *found)
{
	u32 part = listing->next_part - 1;
	const u32 *record = listing->records + i * record_words(listing, part);
	struct cuckoo_value value;
	struct head head = {};

	memcpy(&head, record, listing->head_words * sizeof(u32));
	value = head.value;
	*found = (struct cuckoo_found){
		.key = record + listing->head_words,
		.v6 = cuckoo_part_is_v6(part),
		.prefix = cuckoo_part_has_prefixes(part),
		.attrs = cuckoo_value_unpack(&value),
		.packets = head.packets,
		.bytes = head.bytes,
	};
	return !cuckoo_value_expired(&value);
}

static void records_free(struct cuckoo_listing *listing)
{
	struct cuckoo_found found;
	u32 i;

	for (i = 0; listing->comments && i < listing->count; i++) {
		record_get(listing, i, &found);
		cuckoo_comments_put(&listing->contents->comments,
				    found.attrs.comment);
		cond_resched();
	}
	cuckoo_free(&listing->account, listing->records, listing->size);
	listing->records = NULL;
	listing->count = 0;
	listing->at = 0;
	listing->comments = false;
}

static int records_copy(struct cuckoo_listing *listing)
{
	u32 part = listing->next_part, *records = NULL;
	struct cuckoo_map *map =
		&listing->contents->maps[cuckoo_part_is_v6(part)];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	long most;

	most = cuckoo_map_walk(map, part % CUCKOO_MAP_PARTS, &cursor);
	if (most < 0)
		return 0;
	listing->size =
		array3_size(most, record_words(listing, part), sizeof(u32));
	if (most)
		records = cuckoo_alloc(&listing->account, listing->size, 0);
	if (most && !IS_ERR(records)) {
		listing->records = records;
		while (cuckoo_cursor_next(&cursor, &value))
			record_add(listing, cursor.key, &value);
	}
	cuckoo_map_leave(map, &cursor);
	return PTR_ERR_OR_ZERO(records);
}

void cuckoo_listing_start(struct cuckoo_listing *listing,
			  struct cuckoo_contents *contents)
{
	bool counts = cuckoo_contents_spec(contents).flags &
		      CUCKOO_SET_COUNTERS;

	listing->contents = cuckoo_contents_get(contents);
	listing->account.tenant = contents->account.tenant;
	listing->account.reserve = true;
	listing->head_words = (counts ? sizeof(struct head) :
					offsetof(struct head, packets)) /
			      sizeof(u32);
}

bool cuckoo_listing_step(struct cuckoo_listing *listing,
			 struct cuckoo_found *found)
{
	while (listing->at < listing->count)
		if (record_get(listing, listing->at++, found))
			return true;
	return false;
}

int cuckoo_listing_next(struct cuckoo_listing *listing,
			struct cuckoo_found *found)
{
	int err;

	while (!cuckoo_listing_step(listing, found)) {
		records_free(listing);
		if (listing->next_part == CUCKOO_PARTS)
			return 0;
		err = fatal_signal_pending(current) ? -EINTR :
						      records_copy(listing);
		if (err)
			return err;
		listing->next_part++;
	}
	return 1;
}

void cuckoo_listing_end(struct cuckoo_listing *listing)
{
	records_free(listing);
	cuckoo_contents_put(listing->contents);
	*listing = (struct cuckoo_listing){};
}
