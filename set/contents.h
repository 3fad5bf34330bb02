/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a set holds, its definition included, so that one pointer replaces it.
 *
 * The functions for packets need rcu_read_lock(). The others need a reference,
 * sleep, and may all run at once. Whoever takes contents away from the packet
 * path waits for a grace period before dropping the reference.
 */
#ifndef CUCKOO_CONTENTS_H
#define CUCKOO_CONTENTS_H

#include <linux/kref.h>
#include <linux/rwsem.h>

#include "set/pool.h"
#include "set/comments.h"
#include "set/expiry.h"
#include "set/key.h"
#include "set/learn.h"
#include "set/map.h"
#include "set/value.h"

/**
 * struct cuckoo_contents - a definition and its entries
 * @layout: of its keys
 * @direct: see cuckoo_contents_direct()
 * @blank: a filter that is being cleared, and meanwhile holds nothing
 * @action: for entries that name none: one of @actions
 * @maps: of an exact set: for IPv4 or no address, and for IPv6
 * @filter: of a filter
 * @meter: of a meter
 * @counters: the cells that entries count in
 * @comments: those of its entries
 * @kind: what it does for ioctls
 * @spec: its definition. It changes under @writers and the namespace's lock.
 * @actions: a change fills the one that packets are not reading
 * @has_cells: entries may have counters, if only from an earlier definition
 * @ref: the set, and each call or listing that uses it
 * @writers: calls that add or delete share it, so that others can stop them
 * @merging: under @writers, what is being merged in, and so is not evicted
 * @count: entries in the maps, expired or not
 * @limit: the most that @count may rise to
 * @expiry: when to sweep the maps
 * @learning: how packets write the maps
 * @memcg: pays for what workers allocate, and is held until they have all ended
 */
struct cuckoo_contents {
	struct cuckoo_key_layout layout;
	bool direct;
	bool blank;
	const struct cuckoo_action *action;
	struct cuckoo_map maps[2];
	struct cuckoo_filter *filter;
	struct cuckoo_meter *meter;
	struct cuckoo_pool counters;
	struct cuckoo_comments comments;

	const struct cuckoo_kind *kind;
	struct cuckoo_spec spec;
	struct cuckoo_action actions[2];
	bool has_cells;

	struct kref ref ____cacheline_aligned;
	struct rw_semaphore writers;
	const struct cuckoo_contents *merging;
	atomic_long_t count;
	long limit;
	struct cuckoo_expiry expiry;
	struct cuckoo_learning learning;
	struct mem_cgroup *memcg;
};

/* For packets. */

/* Whether a lookup in the maps, by cuckoo_key_pack(), is all there is to do. */
static __always_inline bool
cuckoo_contents_direct(const struct cuckoo_contents *contents)
{
	return contents->direct;
}

/* Any kind of set, any key. In a meter, a miss spends a token. */
bool cuckoo_contents_lookup(const struct cuckoo_contents *contents,
			    const struct cuckoo_view *view, bool swap,
			    struct cuckoo_value *value);

/* The entry's own action, or else the set's. */
static __always_inline struct cuckoo_action
cuckoo_contents_action(const struct cuckoo_contents *contents,
		       const struct cuckoo_value *value)
{
	struct cuckoo_action own = cuckoo_value_unpack(value).action;

	return own.type ? own : *READ_ONCE(contents->action);
}

static __always_inline void
cuckoo_contents_count(const struct cuckoo_contents *contents,
		      const struct cuckoo_value *value, unsigned int bytes)
{
	u32 number = cuckoo_value_unpack(value).cell;
	union cuckoo_cell_data *cell;

	if (!number)
		return;
	cell = cuckoo_pool_at(&contents->counters, number);
	atomic64_inc(&cell->packets);
	atomic64_add(bytes, &cell->bytes);
}

/*
 * Fills @entry with the one that a packet matches, and spends no token. If there
 * is none it returns false, and @entry has only the packet's key.
 */
bool cuckoo_contents_describe(const struct cuckoo_contents *contents,
			      const struct cuckoo_view *view, bool swap,
			      struct cuckoo_entry_ext *entry);

/* For the rest. */

bool cuckoo_action_valid(const struct cuckoo_action *action);
bool cuckoo_rate_valid(const struct cuckoo_rate *rate);
int cuckoo_spec_check(const struct cuckoo_spec *spec);

/* Returns empty contents for a valid spec, or ERR_PTR(). */
struct cuckoo_contents *cuckoo_contents_new(const struct cuckoo_spec *spec,
					    void *(*alloc)(size_t size));
void cuckoo_contents_put(struct cuckoo_contents *contents);
/* Puts in force what may change. A grace period must pass before it is called again. */
void cuckoo_contents_define(struct cuckoo_contents *contents,
			    const struct cuckoo_spec *spec);

static inline bool
cuckoo_contents_counts(const struct cuckoo_contents *contents)
{
	return READ_ONCE(contents->spec.flags) & CUCKOO_SET_COUNTERS;
}

/* Whether they are of one kind, and pack their keys alike. */
static inline bool cuckoo_contents_alike(const struct cuckoo_contents *a,
					 const struct cuckoo_contents *b)
{
	return a->kind == b->kind &&
	       !memcmp(&a->layout, &b->layout, sizeof(a->layout));
}

/* An entry's action as it is listed: the default, if it has become the set's. */
struct cuckoo_action
cuckoo_contents_own_action(const struct cuckoo_contents *contents,
			   const struct cuckoo_attrs *attrs);

#endif
