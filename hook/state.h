/* SPDX-License-Identifier: GPL-2.0 */
/* Asks connection tracking whether a packet belongs to a conversation. */
#ifndef CUCKOO_STATE_H
#define CUCKOO_STATE_H

#include <linux/netfilter.h>

#if IS_ENABLED(CONFIG_NF_CONNTRACK)
/* Loads tracking, and has it on in @net until the put. -ENOPKG if there is none. */
int cuckoo_state_get(struct net *net);
void cuckoo_state_put(struct net *net);
void cuckoo_state_exit(void);

/*
 * Whether the packet is a reply, is of a connection that has had one, or is an ICMP
 * error about a connection. It makes and changes no entry. @priority is the caller's.
 */
bool cuckoo_state_is_answered(const struct sk_buff *skb,
			      const struct nf_hook_state *state, int priority);
#else
static inline int cuckoo_state_get(struct net *net)
{
	return -ENOPKG;
}

static inline void cuckoo_state_put(struct net *net)
{
}

static inline void cuckoo_state_exit(void)
{
}

static inline bool cuckoo_state_is_answered(const struct sk_buff *skb,
					    const struct nf_hook_state *state,
					    int priority)
{
	return false;
}
#endif

#endif
