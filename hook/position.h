/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which device a packet is on, as an attachment means it. That is the hook's own,
 * but for a VRF, which runs some hooks twice and takes its member's place in others.
 * It needs rcu_read_lock().
 */
#ifndef CUCKOO_POSITION_H
#define CUCKOO_POSITION_H

#include "packet/parse.h"

struct cuckoo_position {
	/* NULL if it has gone, or the packet came through a VRF by no member */
	const struct net_device *dev;
	const struct net_device *vrf; /* or NULL */
	bool from_host; /* the host sent it to itself */
	bool repeated; /* another run of the hook is the one to judge it */
};

/* Whether the position is @dev and no more. A VRF is a master, as are a few others. */
static __always_inline bool cuckoo_dev_is_plain(const struct net_device *dev)
{
	return dev && !(dev->flags & (IFF_LOOPBACK | IFF_MASTER));
}

void cuckoo_position_find(struct cuckoo_position *position,
			  const struct sk_buff *skb,
			  const struct nf_hook_state *state);

/* The EtherType that cuckoo_packet_parse() needs at a hook. */
static __always_inline __be16 cuckoo_type_at(const struct sk_buff *skb,
					     const struct nf_hook_state *state)
{
	if (state->pf == NFPROTO_IPV4 || state->pf == NFPROTO_IPV6)
		return cuckoo_packet_type(state->pf);
	return skb ? skb->protocol : cuckoo_xdp_state(state)->type;
}

/* cuckoo_packet_parse() at a hook, which also supplies the device's name. */
int cuckoo_packet_read(const struct sk_buff *skb,
		       const struct nf_hook_state *state,
		       const struct cuckoo_scope *scope,
		       struct cuckoo_packet *packet);

#endif
