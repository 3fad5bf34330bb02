/* SPDX-License-Identifier: GPL-2.0 */
/* An attachment, as hook/attach.c makes it and packets read it. */
#ifndef CUCKOO_ATTACHMENT_H
#define CUCKOO_ATTACHMENT_H

#include <asm/local64.h>

#include "packet/parse.h"
#include "set/set.h"

#define CUCKOO_ANY_DEVICE 0
#define CUCKOO_NO_DEVICE (-1)

/* What is counted: each outcome, and then this. */
#define CUCKOO_DROPPED CUCKOO_OUTCOMES
#define CUCKOO_COUNTS (CUCKOO_DROPPED + 1)

/* One for each CPU. */
struct cuckoo_tally {
	local64_t counts[CUCKOO_COUNTS];
};

/* The keys that have a copy of the lookup with their length built in. */
enum cuckoo_quick {
	CUCKOO_QUICK_NONE,
	CUCKOO_QUICK_ADDRESS,
	CUCKOO_QUICK_MAC,
	CUCKOO_QUICK_FLOW,
	CUCKOO_QUICK_METER, /* of one address */
};

/* Packets see only @ifindex change. New options make a new attachment. */
struct cuckoo_attachment {
	/* All that the usual packet reads is in one cache line. */
	struct cuckoo_set *set;
	struct cuckoo_tally __percpu *tally;
	int ifindex;
	struct cuckoo_action miss;
	u8 quick; /* the short cut to try first */
	bool swap; /* for the short cut */
	bool dry_run;
	u8 effects; /* a bit for each outcome that the short cut cannot finish */

	bool meters; /* its set is a meter */
	bool writes; /* it learns, refreshes or adds to a set */
	struct cuckoo_scope scope;
	struct cuckoo_set *add_to; /* or NULL */
	struct cuckoo_scope add_to_scope;
	struct cuckoo_attach options;
	u8 uses, add_to_uses; /* the CUCKOO_USE_* that it is counted in */
	u32 lane; /* its set's in the summary, if it can be in a run */
	atomic64_t log_due; /* see hook/log.c */

	/* Under the namespace's attach_lock. */
	struct list_head order;
	struct cuckoo_chain *chain;
	const struct net_device *dev; /* only to compare: it is not held */
	u64 zeroed[CUCKOO_COUNTS]; /* what the tallies read when last cleared */
	u64 passed_over; /* misses that its steps hold; see cuckoo_chain_count() */
	bool leaving; /* replaced, and running until every packet meets the new one */
	struct rcu_head rcu;
};

#endif
