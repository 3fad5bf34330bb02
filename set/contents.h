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
#include <linux/workqueue.h>

#include "cuckoo_filter.h"
#include "set/key.h"
#include "set/map.h"
#include "set/value.h"

/*
 * The words of a value after CUCKOO_VALUE_EXPIRY, the likeliest to be zero last.
 * A plain entry is all zero and takes no room.
 */
#define CUCKOO_VALUE_TYPE 1
#define CUCKOO_VALUE_MARK 2
#define CUCKOO_VALUE_KEEP 3 /* the mark's bits to leave alone */
#define CUCKOO_VALUE_COUNTER 4 /* a pointer, to the end */

/* It lives outside the table so that no count is lost when an entry moves. */
struct cuckoo_counter {
	atomic64_t packets;
	atomic64_t bytes;
	struct rcu_head rcu;
};

struct cuckoo_contents {
	struct cuckoo_filter *filter; /* if set, the maps stay empty */
	struct cuckoo_spec_ext spec;
	u8 fields;
	struct cuckoo_map maps[2]; /* IPv4 or no address; IPv6 */

	struct kref ref ____cacheline_aligned;
	struct rw_semaphore
		writers; /* shared by them, so that check can stop them */
	atomic_long_t count; /* in the maps, expired or not */

	struct mutex collecting; /* inside @writers, outside the maps' locks */
	atomic_t earliest; /* no entry expires before this, as a u32 */
	struct delayed_work collector;
	struct mem_cgroup *memcg; /* pays for what the collector allocates */
};

static __always_inline struct cuckoo_counter *
cuckoo_value_counter(const struct cuckoo_value *value)
{
	const u32 *words = &value->words[CUCKOO_VALUE_COUNTER];

	return (void *)(unsigned long)(words[0] | (u64)words[1] << 32);
}

static inline void cuckoo_value_set_counter(struct cuckoo_value *value,
					    struct cuckoo_counter *counter)
{
	value->words[CUCKOO_VALUE_COUNTER] = (unsigned long)counter;
	value->words[CUCKOO_VALUE_COUNTER + 1] =
		upper_32_bits((unsigned long)counter);
}

/* The entry's own action, which may be CUCKOO_ACTION_DEFAULT. */
static __always_inline struct cuckoo_action
cuckoo_value_action(const struct cuckoo_value *value)
{
	struct cuckoo_action action = { value->words[CUCKOO_VALUE_TYPE] };

	if (action.type == CUCKOO_ACTION_MARK) {
		action.mark = value->words[CUCKOO_VALUE_MARK];
		action.mask = ~value->words[CUCKOO_VALUE_KEEP];
	}
	return action;
}

static __always_inline void cuckoo_value_count(const struct cuckoo_value *value,
					       unsigned int bytes)
{
	struct cuckoo_counter *counter = cuckoo_value_counter(value);

	if (counter) {
		atomic64_inc(&counter->packets);
		atomic64_add(bytes, &counter->bytes);
	}
}

/* Whether a lookup in the maps, by the key as it is packed, is all there is to do. */
static __always_inline bool
cuckoo_contents_direct(const struct cuckoo_contents *contents)
{
	return !contents->filter;
}

/* What the entry that has @value says itself, which may be CUCKOO_ACTION_DEFAULT. */
static __always_inline u32
cuckoo_value_own_type(const struct cuckoo_value *value)
{
	return value->words[CUCKOO_VALUE_TYPE];
}

/* The entry's own action, or else the set's. */
static __always_inline struct cuckoo_action
cuckoo_contents_action(const struct cuckoo_contents *contents,
		       const struct cuckoo_value *value)
{
	if (value->words[CUCKOO_VALUE_TYPE])
		return cuckoo_value_action(value);
	return contents->spec.action;
}

static __always_inline void
cuckoo_contents_count(const struct cuckoo_contents *contents,
		      const struct cuckoo_value *value, unsigned int bytes)
{
	cuckoo_value_count(value, bytes);
}

/* Whether two values count in one place. */
static __always_inline bool cuckoo_value_same_cell(const struct cuckoo_value *a,
						   const struct cuckoo_value *b)
{
	return cuckoo_value_counter(a) == cuckoo_value_counter(b);
}

/* For packets: any kind of set, any key. */
bool cuckoo_contents_lookup(const struct cuckoo_contents *contents,
			    const struct cuckoo_view *view, bool swap,
			    struct cuckoo_value *value);

bool cuckoo_action_valid(const struct cuckoo_action *action);
int cuckoo_spec_check(const struct cuckoo_spec_ext *spec);

/* Returns empty contents for a valid spec, or ERR_PTR(). */
struct cuckoo_contents *cuckoo_contents_new(const struct cuckoo_spec_ext *spec,
					    void *(*alloc)(size_t size));
void cuckoo_contents_put(struct cuckoo_contents *contents);

/* Both go on from @batch->done and @batch->changed, as the ABI defines those. */
int cuckoo_contents_add(struct cuckoo_contents *contents,
			const struct cuckoo_entry *entries, u32 count,
			struct cuckoo_batch *batch);
int cuckoo_contents_del(struct cuckoo_contents *contents,
			const struct cuckoo_entry *entries, u32 count,
			struct cuckoo_batch *batch);

int cuckoo_contents_key(const struct cuckoo_contents *contents,
			const struct cuckoo_key *key,
			struct cuckoo_packed *packed);
/* Erases what has expired, if anything may have. */
void cuckoo_contents_collect(struct cuckoo_contents *contents);
void cuckoo_contents_fit(struct cuckoo_contents *contents);

#endif
