/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for an eviction path, shared by the table and the filter.
 *
 * It changes nothing. Once it has found a free slot, the caller walks the path
 * back from there, moving each entry into the slot that the last move freed. So
 * no entry is ever out of the structure, and giving up loses nothing.
 */
#ifndef CUCKOO_PATH_H
#define CUCKOO_PATH_H

#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/slab.h>

#include "core/params.h"
#include "core/stats.h"

#define CUCKOO_WAYS_MAX 4
#define CUCKOO_HOP_ROOT 0xfffffffU

/* What the search needs to know. It is constant, so no call is indirect. */
struct cuckoo_graph {
	unsigned int ways;
	unsigned int slots;
	/* A free slot of the bucket, or -1. */
	int (*vacancy)(const void *store, u32 bucket);
	/* The @ways - 1 other buckets of the entry in a slot. */
	void (*others)(const void *store, u32 bucket, u32 slot, u32 *others);
};

/* The entry in @slot of hop number @from can move to @bucket. */
struct cuckoo_hop {
	u32 bucket;
	u32 from : 28;
	u32 slot : 4;
};

/* Start it zeroed. It may serve many searches before cuckoo_path_free(). */
struct cuckoo_path {
	/* With @slot, the place that is free, or next to be. */
	struct cuckoo_hop at;
	u32 slot;
	u32 room;
	struct cuckoo_hop *hops;
	bool fixed; /* @hops is the caller's, and a search never sleeps */
};

static inline struct cuckoo_path cuckoo_path_within(struct cuckoo_hop *hops,
						    u32 room)
{
	return (struct cuckoo_path){ .room = room,
				     .hops = hops,
				     .fixed = true };
}

static inline void cuckoo_path_free(struct cuckoo_path *path)
{
	if (path->room && !path->fixed)
		kfree(path->hops);
}

/* The path of no evictions. */
static inline void cuckoo_path_direct(struct cuckoo_path *path, u32 bucket,
				      u32 slot)
{
	path->at = (struct cuckoo_hop){ bucket, CUCKOO_HOP_ROOT, 0 };
	path->slot = slot;
}

/* Steps to the entry that moves into the present place. False if that is none. */
static inline bool cuckoo_path_back(struct cuckoo_path *path)
{
	if (path->at.from == CUCKOO_HOP_ROOT)
		return false;
	path->slot = path->at.slot;
	path->at = path->hops[path->at.from];
	return true;
}

/* Numbers the places of a plan that are in use. NULL after the last. */
static inline struct cuckoo_place *
cuckoo_plan_place(struct cuckoo_insert_plan *plan, u32 i)
{
	u32 slots = plan->bucket_slots;

	if (i < 2 * slots)
		return &plan->candidates[i / slots][i % slots];
	i -= 2 * slots;
	if (plan->outcome > CUCKOO_INSERT_PLACE || i > plan->moves ||
	    i >= CUCKOO_PLAN_PLACES)
		return NULL;
	return &plan->path[i];
}

/*
 * Names the bucket and slot of the places of @plan, whose outcome and
 * bucket_slots are set. It uses up @path, if the outcome has one.
 */
static inline void cuckoo_plan_draw(struct cuckoo_insert_plan *plan,
				    struct cuckoo_path *path, const u32 *roots)
{
	struct cuckoo_place *place;
	struct cuckoo_path end;
	u32 i;

	for (i = 0; i < 2 * plan->bucket_slots; i++) {
		place = cuckoo_plan_place(plan, i);
		place->bucket = roots[i / plan->bucket_slots];
		place->slot = i % plan->bucket_slots;
	}
	if (plan->outcome > CUCKOO_INSERT_PLACE)
		return;
	for (end = *path; cuckoo_path_back(&end);)
		plan->moves++;
	for (i = plan->moves + 1; i--; cuckoo_path_back(path)) {
		if (i >= CUCKOO_PLAN_PLACES)
			continue;
		plan->path[i].bucket = path->at.bucket;
		plan->path[i].slot = path->slot;
	}
}

/* Records path->at. The queue starts small: most searches end in a few hops. */
static inline int cuckoo_path_keep(struct cuckoo_path *path, u32 index)
{
	if (index == path->room) {
		u32 room =
			min_t(u32, index ? index * 8 : 64, CUCKOO_SEARCH_HOPS);
		struct cuckoo_hop *hops;

		if (index == room || path->fixed)
			return -ENOSPC;
		hops = krealloc(path->hops, room * sizeof(*hops),
				GFP_KERNEL | __GFP_NOWARN);
		if (!hops)
			return -ENOMEM;
		path->hops = hops;
		path->room = room;
	}
	path->hops[index] = path->at;
	return 0;
}

/* Returns 1 if @hop has a free slot. If not, records it as number @index. */
static __always_inline int cuckoo_path_try(struct cuckoo_path *path,
					   const struct cuckoo_graph *graph,
					   const void *store,
					   struct cuckoo_hop hop, u32 index)
{
	int slot = graph->vacancy(store, hop.bucket);

	path->at = hop;
	path->slot = slot;
	return slot >= 0 ? 1 : cuckoo_path_keep(path, index);
}

/*
 * Finds a path from one of the @roots to a free slot. Returns 0, -ENOSPC or
 * -ENOMEM. It is a shortest one, so it passes no bucket twice, though the
 * search keeps no note of where it has been.
 */
static __always_inline int cuckoo_path_find(struct cuckoo_path *path,
					    const struct cuckoo_graph *graph,
					    const void *store, const u32 *roots)
{
	u32 head, tail = 0, slot, way, others[CUCKOO_WAYS_MAX];
	struct cuckoo_hop hop;
	int ret;

	for (way = 0; way < graph->ways; way++) {
		hop = (struct cuckoo_hop){ roots[way], CUCKOO_HOP_ROOT, 0 };
		ret = cuckoo_path_try(path, graph, store, hop, tail++);
		if (ret)
			return min(ret, 0);
	}
	for (head = 0;; head++) {
		u32 bucket = path->hops[head].bucket;

		for (slot = 0; slot < graph->slots; slot++) {
			graph->others(store, bucket, slot, others);
			for (way = 0; way < graph->ways - 1; way++) {
				hop = (struct cuckoo_hop){ others[way], head,
							   slot };
				ret = cuckoo_path_try(path, graph, store, hop,
						      tail++);
				if (ret)
					return min(ret, 0);
			}
		}
	}
}

#endif
