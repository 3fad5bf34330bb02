/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Netfilter runs hooks of equal priority newest first, and NF_ACCEPT from one
 * does not skip the next. So attachments that must have an order share one
 * registered hook: a chain, which lasts while it has any.
 *
 * The namespace's list of attachments is the truth, and a chain's steps are made
 * from it. The caller holds attach_lock. The device notifier takes that under
 * RTNL, so nothing here waits for packets.
 */
#ifndef CUCKOO_CHAIN_H
#define CUCKOO_CHAIN_H

#include <linux/netfilter.h>

#include "hook/steps.h"

struct cuckoo_chain {
	struct cuckoo_steps __rcu *steps;
	struct nf_hook_ops ops;
	bool hooked;
	bool counted; /* for cuckoo_chain_count() */
	struct rcu_head rcu;
};

/* The netfilter family of a hook of the ABI, or NFPROTO_UNSPEC if it is not built. */
u8 cuckoo_hook_family(enum cuckoo_hook hook);

/*
 * Puts an attachment in force that has just been entered in the namespace's list.
 * If it replaces one in the same chain, that has been taken out, and it has @chain.
 */
int cuckoo_chain_join(struct net *net, struct cuckoo_attachment *at);

/* For one that has just been taken out. Packets see it for a grace period more. */
void cuckoo_chain_leave(struct net *net, struct cuckoo_attachment *at);

/* Brings @passed_over up to date in every attachment. It needs change_lock too. */
void cuckoo_chain_count(struct cuckoo_net *cn);

int cuckoo_chain_init(void);
void cuckoo_chain_exit(void);

#endif
