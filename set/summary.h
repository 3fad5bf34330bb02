/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A namespace's summary: one answer for all of its attached sets of addresses, as
 * to which may hold a packet's. set/summary.c tells how it is kept true.
 *
 * cuckoo_summary_lanes() needs rcu_read_lock(), and all else sleeps. Nothing here
 * fails: for want of memory, a summary says "maybe".
 */
#ifndef CUCKOO_SUMMARY_H
#define CUCKOO_SUMMARY_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "set/bloom.h"
#include "set/map.h"

/**
 * struct cuckoo_summary - a Bloom filter, and the sets that are in it
 * @bloom: what packets ask, or NULL
 * @marking: for marking the Bloom filters, their credit, and both pointers to them
 * @next: the Bloom filter that is being filled, or NULL
 * @lock: all else, and the members. It comes before the locks of maps.
 * @members: the sets that have a lane
 * @worker: makes the Bloom filter afresh
 * @sharers: how many members each lane has
 * @account: of the Bloom filters
 */
struct cuckoo_summary {
	struct cuckoo_bloom __rcu *bloom;

	spinlock_t marking ____cacheline_aligned;
	struct cuckoo_bloom *next;
	struct mutex lock; /* see above */
	struct list_head members;
	struct delayed_work worker;
	u16 sharers[CUCKOO_LANES];
	struct cuckoo_account account;
};

/**
 * struct cuckoo_member - a set's place in a summary; all zero before it joins
 * @watcher: how its maps tell of changes
 * @summary: the summary
 * @link: in its members
 * @lane: its bit, or 0 while it is no member. Past CUCKOO_LANES members, some share one.
 * @maps: its maps for IPv4 and IPv6, or NULL if the summary cannot follow it
 * @cut: the host bits that each map's hosts stand for
 * @marked: the Bloom filter has all that is in @maps
 * @appending: the set also holds keys that are not yet in @maps
 * @keys: how many that was, when last counted
 * @bytes: its share of the Bloom filter; read it with READ_ONCE()
 */
struct cuckoo_member {
	struct cuckoo_watcher watcher;
	struct cuckoo_summary *summary;
	struct list_head link;
	u32 lane;
	struct cuckoo_map *maps;
	u8 cut[2];
	bool marked;
	bool appending;
	unsigned long keys;
	size_t bytes;
};

/*
 * The lanes of the sets that may hold @address. A key is in the answer before it
 * is in its set, and the answer is no older than what the caller last read.
 */
static __always_inline u32 cuckoo_summary_lanes(
	const struct cuckoo_summary *summary, const u8 *address, bool v6)
{
	const struct cuckoo_bloom *bloom;

	smp_rmb(); /* pairs with whatever published what the caller read */
	bloom = rcu_dereference(summary->bloom);
	return bloom ? cuckoo_bloom_lanes(bloom, address, v6) : U32_MAX;
}

void cuckoo_summary_init(struct cuckoo_summary *summary,
			 enum cuckoo_tenant tenant);
/* No member may be left. */
void cuckoo_summary_destroy(struct cuckoo_summary *summary);

/* Gives @member a lane, which says "maybe" to all until it has maps. */
void cuckoo_summary_join(struct cuckoo_summary *summary,
			 struct cuckoo_member *member);
/* No packet may still go by its lane. */
void cuckoo_summary_leave(struct cuckoo_member *member);

/*
 * These two go before and after a change of the maps that packets see. The maps'
 * keys must be one address.
 */
void cuckoo_summary_forget(struct cuckoo_member *member);
void cuckoo_summary_follow(struct cuckoo_member *member,
			   struct cuckoo_map *maps, const u8 *cut);
void cuckoo_summary_appending(struct cuckoo_member *member, bool appending);
/*
 * Comes after any number of the calls above, which can only blind a lane. Its time
 * goes by the number of members, and by the size of the maps that are new to it.
 */
void cuckoo_summary_settle(struct cuckoo_summary *summary);

#endif
