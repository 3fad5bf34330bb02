/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What packets write to a set. A write never shortens a timeout, gives one to an
 * entry that has none, or changes an action. The next lookup on any CPU sees it.
 */
#ifndef CUCKOO_LEARN_H
#define CUCKOO_LEARN_H

#include "core/dynamic.h"

struct cuckoo_contents;
struct cuckoo_info;
struct cuckoo_spec;
struct cuckoo_view;

/**
 * struct cuckoo_learning - an exact set's means of being written by packets
 * @dynamic: the terms for its tables of hosts
 * @shared: packets may restart timeouts
 * @open: they may add and delete too. The namespace's lock guards these two.
 * @restock: keeps counters ready for new keys
 */
struct cuckoo_learning {
	struct cuckoo_dynamic dynamic;
	bool shared, open;
	struct delayed_work restock;
};

/*
 * For packets: these have the contexts of a lookup, and never sleep or allocate.
 * The caller is a user of the set, with the CUCKOO_USE_* of the same name.
 */

/*
 * Adds the key, unless an entry covers it: then it restarts that one's timeout.
 * Returns 1 or 0 for those, with @value filled, or an error if it is refused.
 */
int cuckoo_learn_add(struct cuckoo_contents *contents,
		     const struct cuckoo_view *view, bool swap,
		     struct cuckoo_value *value);
/* Restarts the timeout of the entry that a lookup has found to have @value. */
void cuckoo_learn_refresh(struct cuckoo_contents *contents,
			  const struct cuckoo_view *view, bool swap,
			  const struct cuckoo_value *value);
/* Deletes that very key, and no prefix that covers it. A meter forgets it. */
void cuckoo_learn_del(struct cuckoo_contents *contents,
		      const struct cuckoo_view *view, bool swap);
/* Whether a new key would probably get in. Any reader may ask. */
bool cuckoo_learn_has_room(const struct cuckoo_contents *contents);

/* These sleep, and are for exact sets. */

void cuckoo_learn_init(struct cuckoo_contents *contents);
void cuckoo_learn_destroy(struct cuckoo_contents *contents);
/*
 * Readies the contents, for good, for packets that refresh, or that add and delete
 * under @spec. They need the namespace's lock, and fail only for want of memory.
 */
int cuckoo_learn_share(struct cuckoo_contents *contents);
int cuckoo_learn_open(struct cuckoo_contents *contents,
		      const struct cuckoo_spec *spec);
/* It changes when a packet has tried to add a key. */
u64 cuckoo_learn_attempts(struct cuckoo_contents *contents);

/* The counts of keys added, evicted and refused, for any kind of set. */
void cuckoo_learn_info(struct cuckoo_contents *contents,
		       struct cuckoo_info *info);
void cuckoo_learn_zero(struct cuckoo_contents *contents);
void cuckoo_learn_carry(struct cuckoo_contents *new,
			struct cuckoo_contents *old);

#endif
