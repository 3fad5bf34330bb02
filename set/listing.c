// SPDX-License-Identifier: GPL-2.0
#include <linux/overflow.h>
#include <linux/sched/signal.h>

#include "core/memory.h"
#include "set/kind.h"
#include "set/listing.h"

/* What a record has before its key. The counts are there only with counters. */
struct head {
	struct cuckoo_value value;
	u64 packets;
	u64 bytes;
} __packed __aligned(4);

static u32 *snapshot_record(const struct cuckoo_snapshot *snapshot, size_t i)
{
	return snapshot->records +
	       i * (snapshot->head_words + snapshot->key_words);
}

int cuckoo_snapshot_start(struct cuckoo_snapshot *snapshot,
			  const struct cuckoo_contents *contents, u32 part,
			  u32 count)
{
	bool counters = cuckoo_contents_counts(contents);
	size_t head = counters ? sizeof(struct head) :
				 offsetof(struct head, packets);
	u32 *records;

	if (!count)
		return 0;
	snapshot->part = part;
	snapshot->head_words = head / sizeof(u32);
	snapshot->key_words = contents->layout.words[cuckoo_part_is_v6(part)];
	snapshot->size = array3_size(
		count, snapshot->head_words + snapshot->key_words, sizeof(u32));
	records = cuckoo_memory_alloc_copy(snapshot->size);
	if (IS_ERR(records))
		return PTR_ERR(records);
	snapshot->records = records;
	return 0;
}

void cuckoo_snapshot_add(struct cuckoo_snapshot *snapshot,
			 struct cuckoo_contents *contents, const u32 *key,
			 const struct cuckoo_value *value)
{
	struct cuckoo_found found = { .attrs = cuckoo_value_unpack(value) };
	u32 *record = snapshot_record(snapshot, snapshot->count++);
	struct head head;

	cuckoo_found_count(contents, &found);
	cuckoo_comments_hold(&contents->comments, found.attrs.comment);
	snapshot->comments |= found.attrs.comment;
	head = (struct head){ *value, found.packets, found.bytes };
	memcpy(record, &head, snapshot->head_words * sizeof(u32));
	memcpy(record + snapshot->head_words, key,
	       snapshot->key_words * sizeof(u32));
}

/* Returns false if the entry has expired. */
static bool snapshot_get(const struct cuckoo_snapshot *snapshot, u32 i,
			 struct cuckoo_found *found)
{
	const u32 *record = snapshot_record(snapshot, i);
	struct cuckoo_value value;
	struct head head = {};

	memcpy(&head, record, snapshot->head_words * sizeof(u32));
	value = head.value;
	*found = (struct cuckoo_found){
		.key = record + snapshot->head_words,
		.v6 = cuckoo_part_is_v6(snapshot->part),
		.prefix = cuckoo_part_has_prefixes(snapshot->part),
		.attrs = cuckoo_value_unpack(&value),
		.packets = head.packets,
		.bytes = head.bytes,
	};
	return !cuckoo_value_expired(&value);
}

static void listing_drop_snapshot(struct cuckoo_listing *listing)
{
	struct cuckoo_snapshot *snapshot = &listing->snapshot;
	struct cuckoo_found found;
	u32 i;

	for (i = 0; snapshot->comments && i < snapshot->count; i++) {
		snapshot_get(snapshot, i, &found);
		cuckoo_comments_put(&listing->contents->comments,
				    found.attrs.comment);
		cond_resched();
	}
	cuckoo_memory_free_copy(snapshot->records, snapshot->size);
	*snapshot = (struct cuckoo_snapshot){};
	listing->at = 0;
	listing->read_to = 0;
}

void cuckoo_listing_start(struct cuckoo_listing *listing,
			  struct cuckoo_contents *contents)
{
	kref_get(&contents->ref);
	listing->contents = contents;
}

/* Reads no further than the snapshot, so that it can be read again. */
static int listing_read_snapshot(struct cuckoo_listing *listing,
				 const struct cuckoo_entries *entries)
{
	struct cuckoo_found found;
	u32 i, filled = 0;
	int err;

	for (i = listing->at;
	     i < listing->snapshot.count && filled < entries->count; i++) {
		if (!snapshot_get(&listing->snapshot, i, &found))
			continue;
		err = cuckoo_found_export(listing->contents, &found,
					  cuckoo_entries_at(entries, filled++),
					  entries->long_form);
		if (err)
			return err;
	}
	listing->read_to = i;
	return filled;
}

/* Returns 1, 0 after the last part, or an error. */
static int listing_next_snapshot(struct cuckoo_listing *listing)
{
	struct cuckoo_contents *contents = listing->contents;
	int err;

	listing_drop_snapshot(listing);
	if (listing->next_part == CUCKOO_PARTS)
		return 0;
	if (fatal_signal_pending(current))
		return -EINTR;
	err = contents->kind->snapshot(contents, listing->next_part,
				       &listing->snapshot);
	listing->next_part += !err;
	return err ?: 1;
}

int cuckoo_listing_read(struct cuckoo_listing *listing,
			const struct cuckoo_entries *entries)
{
	int ret;

	do {
		ret = listing_read_snapshot(listing, entries);
		if (ret || !entries->count)
			return ret;
		ret = listing_next_snapshot(listing);
	} while (ret > 0);
	return ret;
}

int cuckoo_listing_next(struct cuckoo_listing *listing,
			struct cuckoo_found *found)
{
	int ret;

	do {
		while (listing->at < listing->snapshot.count)
			if (snapshot_get(&listing->snapshot, listing->at++,
					 found))
				return 1;
		ret = listing_next_snapshot(listing);
	} while (ret > 0);
	return ret;
}

void cuckoo_listing_advance(struct cuckoo_listing *listing)
{
	listing->at = listing->read_to;
}

void cuckoo_listing_end(struct cuckoo_listing *listing)
{
	listing_drop_snapshot(listing);
	if (listing->contents)
		cuckoo_contents_put(listing->contents);
	*listing = (struct cuckoo_listing){};
}
