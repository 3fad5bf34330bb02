// SPDX-License-Identifier: GPL-2.0
/*
 * In a VRF, a packet is judged in the run of a hook that knows its member: the
 * first of prerouting, and the last of output and postrouting.
 */
#include <linux/etherdevice.h>
#include <linux/netfilter_bridge.h>
#include <linux/netfilter_ipv6.h>
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/route.h>

#include "hook/position.h"

/* A VRF hands what is routed into it, and is for this host, back to itself. */
static bool is_looped(const struct sk_buff *skb, const struct net_device *vrf)
{
	return skb_mac_header_was_set(skb) &&
	       skb_mac_header(skb) + ETH_HLEN <= skb->data &&
	       ether_addr_equal_unaligned(eth_hdr(skb)->h_dest, vrf->dev_addr);
}

/* A route that leaks into the VRF loops other hosts' packets in the same way. */
static bool has_own_source(const struct sk_buff *skb,
			   const struct nf_hook_state *state)
{
	if (state->pf == NFPROTO_IPV4)
		return inet_addr_type_dev_table(state->net, state->in,
						ip_hdr(skb)->saddr) ==
		       RTN_LOCAL;
	return nf_ipv6_chk_addr(state->net, &ipv6_hdr(skb)->saddr, state->in,
				0);
}

static void position_in_vrf(struct cuckoo_position *position,
			    const struct sk_buff *skb,
			    const struct nf_hook_state *state)
{
	int member = state->pf == NFPROTO_IPV4 ? inet_sdif(skb) :
						 inet6_sdif(skb);

	position->vrf = state->in;
	position->dev = NULL;
	/* Neighbour discovery keeps its device for the second run. */
	if (state->hook == NF_INET_PRE_ROUTING &&
	    (member || skb->dev != state->in))
		position->repeated = true;
	else if (is_looped(skb, state->in) && has_own_source(skb, state))
		position->from_host = true;
	else if (member && member != position->vrf->ifindex)
		position->dev = dev_get_by_index_rcu(state->net, member);
}

void cuckoo_position_find(struct cuckoo_position *position,
			  const struct sk_buff *skb,
			  const struct nf_hook_state *state)
{
	bool outgoing = state->hook >= NF_INET_LOCAL_OUT;
	const struct net_device *dev;

	if (state->pf != NFPROTO_IPV4 && state->pf != NFPROTO_IPV6) {
		*position = (struct cuckoo_position){ state->in ?: state->out };
		return;
	}
	/* br_netfilter has no device to give once a queued frame's port has left. */
	dev = outgoing ? state->out : state->in;
	*position = (struct cuckoo_position){ dev };
	if (!dev)
		return;
	if (!netif_is_l3_master(dev)) {
		position->from_host = dev->flags & IFF_LOOPBACK;
		if (netif_is_l3_slave(dev))
			position->vrf = netdev_master_upper_dev_get_rcu(
				(struct net_device *)dev);
	} else if (outgoing) {
		position->repeated = true;
	} else {
		position_in_vrf(position, skb, state);
	}
}

/*
 * Whether what has the form of discovery ends on the link that it came by. Only at
 * prerouting is that open: a router lowers the hop limit before the later hooks.
 */
static bool stays_on_link(const struct sk_buff *skb,
			  const struct nf_hook_state *state)
{
	const struct in6_addr *daddr = &ipv6_hdr(skb)->daddr;

	if (state->hook != NF_INET_PRE_ROUTING)
		return true;
	if (ipv6_hdr(skb)->hop_limit == 1 ||
	    ipv6_addr_type(daddr) & IPV6_ADDR_LINKLOCAL)
		return true;
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	if (nf_bridge_info_exists(skb) &&
	    nf_bridge_info_get(skb)->pkt_otherhost)
		return !ipv6_addr_is_multicast(daddr);
#endif
	return nf_ipv6_chk_addr(state->net, daddr, state->in, 0);
}

int cuckoo_packet_read(const struct sk_buff *skb,
		       const struct nf_hook_state *state,
		       const struct cuckoo_scope *scope,
		       struct cuckoo_packet *packet)
{
	struct cuckoo_buffer buffer = cuckoo_buffer_of(skb, state);
	__be16 type = cuckoo_type_at(skb, state);
	struct cuckoo_position position;
	int ret;

	packet->view = (struct cuckoo_view){};
	packet->announces = false;
	ret = cuckoo_packet_glance(&buffer, type, scope, &packet->view);
	if (ret != CUCKOO_UNUSUAL)
		return ret;
	ret = cuckoo_packet_parse(&buffer, type, scope, packet);
	if (unlikely(packet->discovery) && stays_on_link(skb, state))
		return CUCKOO_SKIPPED;
	if (ret || !(scope->fields & CUCKOO_DEV))
		return ret;
	cuckoo_position_find(&position, skb, state);
	if (!position.dev)
		return CUCKOO_SKIPPED;
	packet->view.dev = position.dev->name;
	packet->announced.dev = position.dev->name;
	return 0;
}
EXPORT_SYMBOL_GPL(cuckoo_packet_read);
