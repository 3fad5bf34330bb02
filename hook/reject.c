// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers leave resets, ICMP errors and bad checksums unanswered, and limit
 * the rate of ICMP. What they miss before routing is checked here.
 */
#include <linux/icmpv6.h>
#include <linux/netfilter.h>
#include <net/netfilter/ipv4/nf_reject.h>
#include <net/netfilter/ipv6/nf_reject.h>
#include <net/ipv6.h>

#include "hook/helpers.h"

static struct {
	typeof(nf_send_reset) *nf_send_reset;
	typeof(nf_send_unreach) *nf_send_unreach;
	typeof(nf_send_reset6) *nf_send_reset6;
	typeof(nf_send_unreach6) *nf_send_unreach6;
} helpers;

DEFINE_MUTEX(cuckoo_helpers_lock);
static bool enabled;

static bool get_helpers(void)
{
	return CUCKOO_HELPER_GET(helpers, nf_send_reset, "nf_reject_ipv4") &&
	       CUCKOO_HELPER_GET(helpers, nf_send_unreach, "nf_reject_ipv4") &&
	       (!IS_ENABLED(CONFIG_IPV6) ||
		(CUCKOO_HELPER_GET(helpers, nf_send_reset6, "nf_reject_ipv6") &&
		 CUCKOO_HELPER_GET(helpers, nf_send_unreach6,
				   "nf_reject_ipv6")));
}

int cuckoo_reject_enable(void)
{
	bool found;

	/* Pairs with the release below. A load asks for each of its entries. */
	if (smp_load_acquire(&enabled))
		return 0;
	mutex_lock(&cuckoo_helpers_lock);
	found = get_helpers();
	/* Pairs with the acquire above, and with that in cuckoo_reject(). */
	smp_store_release(&enabled, found);
	mutex_unlock(&cuckoo_helpers_lock);
	return found ? 0 : -ENOPROTOOPT;
}

void cuckoo_reject_exit(void)
{
	CUCKOO_HELPER_PUT(helpers, nf_send_reset);
	CUCKOO_HELPER_PUT(helpers, nf_send_unreach);
	CUCKOO_HELPER_PUT(helpers, nf_send_reset6);
	CUCKOO_HELPER_PUT(helpers, nf_send_unreach6);
}

static bool is_unicast4(struct net *net, __be32 address)
{
	unsigned int type = inet_addr_type(net, address);

	return type != RTN_BROADCAST && type != RTN_MULTICAST;
}

static void reject4(struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct iphdr *ip = ip_hdr(skb);

	if (!is_unicast4(state->net, ip->saddr) ||
	    !is_unicast4(state->net, ip->daddr))
		return;
	if (ip->protocol == IPPROTO_TCP)
		helpers.nf_send_reset(state->net, state->sk, skb, state->hook);
	else
		helpers.nf_send_unreach(skb, ICMP_PKT_FILTERED, state->hook);
}

static void reject6(struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct ipv6hdr *ip = ipv6_hdr(skb);
	u8 proto = ip->nexthdr;
	__be16 fragment;

	if (ipv6_addr_is_multicast(&ip->daddr) ||
	    ipv6_skip_exthdr(skb, sizeof(*ip), &proto, &fragment) < 0 ||
	    fragment & htons(IP6_OFFSET))
		return;
	if (proto == IPPROTO_TCP)
		helpers.nf_send_reset6(state->net, state->sk, skb, state->hook);
	else
		helpers.nf_send_unreach6(state->net, skb, ICMPV6_ADM_PROHIBITED,
					 state->hook);
}

void cuckoo_reject(struct sk_buff *skb, const struct nf_hook_state *state)
{
	/* Pairs with the release in cuckoo_reject_enable(). */
	if (!smp_load_acquire(&enabled) || skb->pkt_type == PACKET_BROADCAST ||
	    skb->pkt_type == PACKET_MULTICAST)
		return;
	if (state->pf == NFPROTO_IPV4)
		reject4(skb, state);
	else if (IS_ENABLED(CONFIG_IPV6) && state->pf == NFPROTO_IPV6)
		reject6(skb, state);
}
