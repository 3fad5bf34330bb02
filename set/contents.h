/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a set holds: a definition, and entries in maps or in a filter.
 *
 * The functions for packets need rcu_read_lock(), and never sleep or allocate. The
 * others need a reference, sleep, and may all run at once. Whoever takes contents or
 * a definition away from packets waits for a grace period before it goes on.
 */
#ifndef CUCKOO_CONTENTS_H
#define CUCKOO_CONTENTS_H

#include <linux/kref.h>
#include <linux/rwsem.h>

#include "core/dynamic.h"
#include "set/comments.h"
#include "set/key.h"
#include "set/map.h"

/**
 * struct cuckoo_meter - a rate and a burst, in the units of set/meter.c
 * @origin: the meter's clock read this
 * @since: at this time
 * @multiplier: with @shift, how fast it runs
 * @shift: see @multiplier
 * @coarse: it moves by timer ticks
 * @offset: this definition reads it this far ahead
 * @burst: what a full bucket holds
 * @token: what a packet takes, or in a meter of bytes, a byte
 */
struct cuckoo_meter {
	u64 origin;
	u64 since;
	u32 multiplier;
	u8 shift;
	bool coarse;
	u16 token;
	u64 offset;
	u64 burst;
};

/**
 * struct cuckoo_definition - a set as one generation of rules sees it
 * @spec: what it is. It never changes while anyone can see it.
 * @contents: what it holds
 * @appended: entries that it holds too, until a commit has moved them to @contents
 * @meter: of a meter
 */
struct cuckoo_definition {
	struct cuckoo_spec spec;
	struct cuckoo_contents *contents;
	struct cuckoo_contents *appended;
	struct cuckoo_meter meter;
};

#define CUCKOO_NEVER INT_MAX

/* When to erase what has expired. Readers ignore that, so it can wait. */
struct cuckoo_expiry {
	/* Nothing in that shard, of any of the tables, expires before this. */
	atomic_t earliest[CUCKOO_SHARDS];
	struct mutex sweeping; /* held while one of those is not true */
	atomic_t due; /* the expiry that the worker is set for */
	struct delayed_work worker;
};

struct cuckoo_found;
struct cuckoo_observer;

/* It is called under rcu_read_lock(), while no other writer can get at the key. */
typedef void cuckoo_change_fn(const struct cuckoo_observer *observer,
			      const struct cuckoo_contents *contents,
			      enum cuckoo_change change,
			      const struct cuckoo_found *found);

struct cuckoo_observer {
	cuckoo_change_fn *changed; /* NULL while nobody cares */
};

/**
 * struct cuckoo_contents - a definition and its entries
 * @layout: of its keys
 * @direct: one try in the maps, by cuckoo_key_pack(), is all that a lookup needs
 * @blank: a filter that is being cleared, and meanwhile holds nothing
 * @meter: its entries are token buckets, and their values are not set/value.h's
 * @maps: for IPv4 or no address, and for IPv6
 * @filter: of a filter, whose maps stay empty
 * @def: the definition in force: one of @defs. Packets go by their rule's. To read
 *	it, hold @writers, a lock of the namespace, or rcu_read_lock().
 * @defs: a commit fills the one that is not in force
 * @counters: the cells that entries count in
 * @comments: those of its entries
 * @has_cells: entries may have counters, if only from an earlier definition
 * @shared: packets may restart timeouts
 * @open: they may add and delete too. Only a commit changes these three.
 * @ref: the set, and each call or listing that uses it
 * @writers: calls that add or delete share it, so that a commit can stop them
 * @count: entries in the maps, expired or not
 * @marks: those of them that have a mark of their own, or -1 while none may
 * @dynamic: the limit on @count, and the terms on which packets write
 * @restock: keeps counters ready for the keys that packets add
 * @expiry: when to sweep the maps
 * @observer: of its entries, while it is a set's in force; or NULL
 * @name: of that set
 * @account: all of its memory. Its cgroup is held until the workers have ended.
 */
struct cuckoo_contents {
	struct cuckoo_key_layout layout;
	bool direct;
	bool blank;
	bool meter;
	struct cuckoo_map maps[2];
	struct cuckoo_filter *filter;
	struct cuckoo_definition *def;
	struct cuckoo_definition defs[2];
	struct cuckoo_pool counters;
	struct cuckoo_comments comments;
	bool has_cells, shared, open;

	struct kref ref;
	struct rw_semaphore writers;
	atomic_long_t count;
	atomic_t marks;
	struct cuckoo_dynamic dynamic;
	struct delayed_work restock;
	struct cuckoo_expiry expiry;
	const struct cuckoo_observer __rcu *observer;
	char name[CUCKOO_NAME_SIZE];
	struct cuckoo_account account;
};

/* For packets. */

/* Any kind of set, any key. In a meter, a miss spends @tokens, which may be 0. */
bool cuckoo_lookup(const struct cuckoo_definition *def,
		   const struct cuckoo_view *view, bool swap, u32 tokens,
		   struct cuckoo_value *value);

/* The entry's own action, or else the set's. */
static __always_inline struct cuckoo_action
cuckoo_entry_action(const struct cuckoo_definition *def,
		    const struct cuckoo_value *value)
{
	struct cuckoo_action own = cuckoo_value_unpack(value).action;

	return own.type ? own : def->spec.action;
}

static __always_inline void
cuckoo_entry_count(const struct cuckoo_contents *contents,
		   const struct cuckoo_value *value, u32 packets, u32 bytes)
{
	u32 number = cuckoo_value_unpack(value).cell;
	union cuckoo_cell_data *cell;

	if (!number)
		return;
	cell = cuckoo_pool_at(&contents->counters, number);
	atomic64_add(packets, &cell->packets);
	atomic64_add(bytes, &cell->bytes);
}

/*
 * What packets write, in set/learn.c. A write never shortens a timeout, gives one
 * to an entry that has none, or changes an action. The next lookup sees it.
 *
 * The first adds the key, unless an entry covers it: then it restarts that one's
 * timeout. It returns 1 or 0 for those, with @value filled, or else an error.
 */
int cuckoo_learn_add(const struct cuckoo_definition *def,
		     const struct cuckoo_view *view, bool swap,
		     struct cuckoo_value *value);
/* Restarts the timeout of the entry that a lookup has found to have @value. */
void cuckoo_learn_refresh(const struct cuckoo_definition *def,
			  const struct cuckoo_view *view, bool swap,
			  const struct cuckoo_value *value);
/* Deletes that very key, and no prefix that covers it. */
void cuckoo_learn_del(const struct cuckoo_definition *def,
		      const struct cuckoo_view *view, bool swap);
/* Whether a new key would probably get in. */
bool cuckoo_learn_has_room(const struct cuckoo_contents *contents);

/* Returns true if the key lacks the @tokens, and else takes them. */
bool cuckoo_meter_spend(const struct cuckoo_definition *def, bool v6,
			const u32 *key, u32 tokens);
/* Whether the bucket with this value lacks the tokens for a packet. */
bool cuckoo_meter_is_over(const struct cuckoo_definition *def,
			  const struct cuckoo_value *value);
/* A bucket whose deadline is no later than this is full, and as good as absent. */
u64 cuckoo_meter_now(const struct cuckoo_definition *def);

/* Returns the host bits of the longest entry that covers @key, or CUCKOO_ABSENT. */
int cuckoo_contents_find(const struct cuckoo_definition *def,
			 const struct cuckoo_packed *key,
			 struct cuckoo_value *value);
/* Call it once the entry is in, so that no sweep overlooks it. @second may be 0. */
void cuckoo_expiry_expect(struct cuckoo_contents *contents, u32 shard,
			  u32 second);

static inline const struct cuckoo_definition *
cuckoo_contents_def(const struct cuckoo_contents *contents)
{
	/* Pairs with the release in cuckoo_definition_enact(). */
	return smp_load_acquire(&contents->def);
}

/* For the rest. */

bool cuckoo_action_valid(const struct cuckoo_action *action);
bool cuckoo_rate_valid(const struct cuckoo_rate *rate, enum cuckoo_unit unit);
int cuckoo_spec_check(const struct cuckoo_spec *spec);

/* Returns empty contents for a valid spec, in the tenant's reserve, or ERR_PTR(). */
struct cuckoo_contents *cuckoo_contents_new(enum cuckoo_tenant tenant,
					    const struct cuckoo_spec *spec);
/* Likewise, with what a filter holds now. */
struct cuckoo_contents *cuckoo_contents_copy(struct cuckoo_contents *filter);
void cuckoo_contents_put(struct cuckoo_contents *contents);

static inline struct cuckoo_contents *
cuckoo_contents_get(struct cuckoo_contents *contents)
{
	kref_get(&contents->ref);
	return contents;
}

/* For a caller that holds nothing else that keeps the definition still. */
static inline struct cuckoo_spec
cuckoo_contents_spec(const struct cuckoo_contents *contents)
{
	struct cuckoo_spec spec;

	rcu_read_lock();
	spec = cuckoo_contents_def(contents)->spec;
	rcu_read_unlock();
	return spec;
}

/* Whether they are of one kind, and pack their keys alike. */
static inline bool cuckoo_contents_alike(const struct cuckoo_contents *a,
					 const struct cuckoo_contents *b)
{
	return !a->filter == !b->filter && a->meter == b->meter &&
	       !memcmp(&a->layout, &b->layout, sizeof(a->layout));
}

/* Fills the definition that is not in force, which the next puts in force. */
struct cuckoo_definition *
cuckoo_definition_next(struct cuckoo_contents *contents,
		       const struct cuckoo_spec *spec);
void cuckoo_definition_enact(struct cuckoo_definition *def);
/* Sets the clock of @def to go on from that of @old, which may be NULL. */
void cuckoo_meter_start(struct cuckoo_definition *def,
			const struct cuckoo_definition *old);

/* Decides @direct anew. If that sets it, a grace period has passed since the cause. */
void cuckoo_contents_redirect(struct cuckoo_contents *contents);
/* The first fails with -EPROTOTYPE if an entry has a mark, and else has adds do that. */
int cuckoo_contents_bar_marks(struct cuckoo_contents *contents);
void cuckoo_contents_allow_marks(struct cuckoo_contents *contents);
/* Gives back spare room. */
void cuckoo_contents_fit(struct cuckoo_contents *contents);
/* Clears the counts of its entries, and of the keys added, evicted and refused. */
void cuckoo_contents_zero(struct cuckoo_contents *contents);

/* Entries, with those that have expired and are not yet swept. */
u64 cuckoo_contents_count(struct cuckoo_contents *contents);
/* These two need the commit lock of a live set. A fatal signal voids a check. */
void cuckoo_contents_clear_filter(struct cuckoo_contents *contents);
const char *cuckoo_contents_check(struct cuckoo_contents *contents);
/* These two take zeroed figures. */
void cuckoo_contents_stats(struct cuckoo_contents *contents,
			   struct cuckoo_bucket_stats *stats);
int cuckoo_contents_explain(struct cuckoo_contents *contents,
			    const struct cuckoo_packed *key,
			    struct cuckoo_insert_plan *plan);

void cuckoo_expiry_init(struct cuckoo_expiry *expiry);
/* Sweeps the shards in which something may have expired. Returns 0 or -EINTR. */
int cuckoo_expiry_sweep(struct cuckoo_contents *contents);

void cuckoo_learn_init(struct cuckoo_contents *contents);
/*
 * These ready the contents, for good, for packets that refresh, or that add and
 * delete under @spec. They run one at a time, and fail only for want of memory.
 */
int cuckoo_learn_share(struct cuckoo_contents *contents);
int cuckoo_learn_open(struct cuckoo_contents *contents,
		      const struct cuckoo_spec *spec);

#endif
