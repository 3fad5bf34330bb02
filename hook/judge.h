/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one attachment does to a packet that it sees. These need rcu_read_lock(),
 * and return NF_DROP, NF_ACCEPT or CUCKOO_GO_ON.
 */
#ifndef CUCKOO_JUDGE_H
#define CUCKOO_JUDGE_H

#include "hook/attachment.h"
#include "hook/verdict.h"

#define CUCKOO_GO_ON (-1)

/* Counts the packet, and drops, accepts or marks it. */
static __always_inline int cuckoo_act(const struct cuckoo_attachment *at,
				      struct sk_buff *skb, int outcome,
				      struct cuckoo_action action)
{
	/* Output can be preempted, and on PREEMPT_RT so can every hook. */
	struct cuckoo_tally *tally = get_cpu_ptr(at->tally);

	local64_inc(&tally->counts[outcome]);
	if (cuckoo_action_drops(action.type))
		local64_inc(&tally->counts[CUCKOO_DROPPED]);
	put_cpu_ptr(at->tally);

	if (action.type == CUCKOO_ACTION_PASS || unlikely(at->dry_run))
		return CUCKOO_GO_ON;
	if (cuckoo_action_drops(action.type))
		return NF_DROP;
	if (action.type == CUCKOO_ACTION_ACCEPT)
		return NF_ACCEPT;
	skb->mark = (skb->mark & ~action.mask) | action.mark;
	return CUCKOO_GO_ON;
}

static inline int cuckoo_skip(const struct cuckoo_attachment *at,
			      struct sk_buff *skb)
{
	return cuckoo_act(at, skb, CUCKOO_SKIPPED,
			  (struct cuckoo_action){ CUCKOO_ACTION_PASS });
}

/* Any attachment, any set, any packet. */
int cuckoo_judge(struct cuckoo_attachment *at, struct sk_buff *skb,
		 const struct nf_hook_state *state);

/* Derives what packets read from the options, and from the set's definition. */
void cuckoo_judge_prepare(struct cuckoo_attachment *at,
			  const struct cuckoo_spec *spec);
/* And from that of the set that it adds to. */
void cuckoo_judge_prepare_add_to(struct cuckoo_attachment *at,
				 const struct cuckoo_spec *spec);

#endif
