/* SPDX-License-Identifier: GPL-2.0 */
/* What a table or a filter can tell about itself. */
#ifndef CUCKOO_STATS_H
#define CUCKOO_STATS_H

#include <linux/types.h>

#include "core/params.h"

#define CUCKOO_SLOTS_MAX 8
#define CUCKOO_MOVE_BINS 8
#define CUCKOO_PLAN_PLACES 16

/**
 * struct cuckoo_bucket_stats - how entries lie, and how they got there
 * @occupancy: buckets that hold 0, 1, ... entries
 * @displaced: entries of a table that are outside their first bucket
 * @paths: inserts that moved 0, 1, ... entries; the last bin is "or more"
 * @grown: rebuilds of a shard because it was full
 * @shrunk: because it was sparse, or wider than its entries
 * @widened: because an entry was wider than its slots
 * @resalted: because an insert found no path
 */
struct cuckoo_bucket_stats {
	u64 occupancy[CUCKOO_SLOTS_MAX + 1];
	u64 displaced;
	u64 paths[CUCKOO_MOVE_BINS];
	u64 grown;
	u64 shrunk;
	u64 widened;
	u64 resalted;
};

enum cuckoo_insert {
	CUCKOO_INSERT_PRESENT,
	CUCKOO_INSERT_PLACE,
	CUCKOO_INSERT_GROW,
	CUCKOO_INSERT_NO_PATH,
};

/* One slot. It is free if @tag is 0, and a filter's has no @key. */
struct cuckoo_place {
	u32 bucket;
	u16 slot;
	u16 tag;
	u32 key[CUCKOO_KEY_WORDS];
};

/**
 * struct cuckoo_insert_plan - what adding a key would do; start it zeroed
 * @outcome: an &enum cuckoo_insert
 * @shard: the key's shard
 * @buckets: buckets in that shard; with 0, nothing below is filled
 * @bucket_slots: slots in a bucket
 * @tag: the key's tag or fingerprint
 * @moves: entries that would move
 * @candidates: the slots of its first two buckets
 * @path: the key takes path[0], whose entry moves to path[1], and so on
 */
struct cuckoo_insert_plan {
	u32 outcome;
	u32 shard;
	u32 buckets;
	u32 bucket_slots;
	u32 tag;
	u32 moves;
	struct cuckoo_place candidates[2][CUCKOO_SLOTS_MAX];
	struct cuckoo_place path[CUCKOO_PLAN_PLACES];
};

#endif
