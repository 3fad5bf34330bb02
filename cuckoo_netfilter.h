/* SPDX-License-Identifier: GPL-2.0 */
/* The packet path, and what it reads. hook/attach.c writes these. */
#ifndef CUCKOO_NETFILTER_H
#define CUCKOO_NETFILTER_H

#include <asm/local64.h>
#include <linux/netfilter.h>

#include "hook/packet.h"
#include "set/set.h"

#define CUCKOO_ANY_DEVICE 0
#define CUCKOO_NO_DEVICE (-1)

/* One for each CPU. */
struct cuckoo_tally {
	local64_t packets[CUCKOO_OUTCOMES];
	local64_t dropped;
};

/* The attachments that share a netfilter hook, a priority and so an order. */
struct cuckoo_chain {
	struct list_head attachments; /* RCU */
	struct nf_hook_ops ops;
	bool hooked;
};

/* Packets see only @ifindex change. New options make a new attachment. */
struct cuckoo_attachment {
	struct list_head link;
	struct cuckoo_set *set;
	struct cuckoo_tally __percpu *tally;
	int ifindex;
	u8 quick; /* the short cut to try first, if any */
	bool swap; /* for the short cut */
	struct cuckoo_scope scope;
	struct cuckoo_attach_ext options;

	struct list_head order; /* in the namespace */
	struct cuckoo_chain *chain;
	const struct net_device *dev; /* only to compare: it is not held */
};

/* Derives @quick, @swap and @scope from the options and the set's fields. */
void cuckoo_netfilter_prepare(struct cuckoo_attachment *attachment, u8 fields);

/* The nf_hookfn for a hook of the ABI. Its private data is a chain. */
nf_hookfn *cuckoo_netfilter_hook(enum cuckoo_hook hook);

#endif
