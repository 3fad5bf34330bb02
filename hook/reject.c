// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers leave resets, ICMP errors and bad checksums unanswered, and limit
 * the rate of ICMP. What they miss before routing is checked here.
 */
#include <linux/icmpv6.h>
#include <linux/netfilter.h>
#include <net/netfilter/ipv4/nf_reject.h>
#include <net/netfilter/ipv6/nf_reject.h>
#include <net/dst_metadata.h>
#include <net/ipv6.h>
#include <net/l3mdev.h>
#include <net/tcp.h>

#include "hook/helpers.h"

static struct {
	typeof(nf_send_reset) *nf_send_reset;
	typeof(nf_send_unreach) *nf_send_unreach;
	typeof(nf_send_reset6) *nf_send_reset6;
	typeof(nf_send_unreach6) *nf_send_unreach6;
} helpers;

DEFINE_MUTEX(cuckoo_helpers_lock);
DEFINE_PER_CPU(struct cuckoo_answering, cuckoo_answering);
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
	if (found && !enabled && CUCKOO_HAS_STATE)
		cuckoo_state_load();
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

/* Sending an answer can run a queue of other packets, so only what looks like it counts. */
bool cuckoo_answer_matches(const struct sk_buff *skb)
{
	const struct cuckoo_answering *answering =
		raw_cpu_ptr(&cuckoo_answering);
	bool v6 = answering->type == htons(ETH_P_IPV6);
	int start = skb_network_offset(skb);
	u8 ip[sizeof(struct ipv6hdr)], flags, proto;
	size_t size = v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	size_t address = v6 ? sizeof(struct in6_addr) : sizeof(__be32);

	/* In both families the header ends with the destination. */
	if (skb->protocol != answering->type || start < 0 ||
	    skb_copy_bits(skb, start, ip, size) ||
	    memcmp(ip + size - address, &answering->address, address))
		return false;
	proto = ip[v6 ? offsetof(struct ipv6hdr, nexthdr) :
			offsetof(struct iphdr, protocol)];
	if (proto != IPPROTO_TCP)
		return proto == (v6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
	return !skb_copy_bits(skb, start + size + CUCKOO_TCP_FLAGS, &flags,
			      1) &&
	       flags & TCPHDR_RST;
}

/*
 * The answer takes its connection and its routing table from the packet. Without the
 * first a ruleset would drop it as invalid, and the helpers' own lookup knows no VRF.
 * Returns the hook to tell them, or -1 if there is no way back.
 */
static int answer_prepare(struct sk_buff *skb,
			  const struct nf_hook_state *state, struct flowi *back)
{
	struct dst_entry *dst = NULL;

	if (CUCKOO_HAS_STATE)
		cuckoo_state_track(skb, state);
	if (!skb_valid_dst(skb)) {
		back->flowi_oif = l3mdev_master_ifindex_rcu(state->in);
		if (nf_route(state->net, &dst, back, false, state->pf) || !dst)
			return -1;
		skb_dst_drop(skb);
		skb_dst_set(skb, dst);
	}
	return state->hook == NF_INET_PRE_ROUTING ? NF_INET_LOCAL_IN :
						    state->hook;
}

static bool is_unicast4(const struct nf_hook_state *state, __be32 address)
{
	unsigned int type = inet_addr_type_dev_table(
		state->net, state->in ?: state->out, address);

	return type != RTN_BROADCAST && type != RTN_MULTICAST;
}

static void reject4(struct sk_buff *skb, const struct nf_hook_state *state,
		    struct cuckoo_answering *answering)
{
	struct flowi back = { .u.ip4.daddr = ip_hdr(skb)->saddr };
	int hook;

	if (!is_unicast4(state, ip_hdr(skb)->saddr) ||
	    !is_unicast4(state, ip_hdr(skb)->daddr))
		return;
	hook = answer_prepare(skb, state, &back);
	if (hook < 0)
		return;
	*answering = (struct cuckoo_answering){ htons(ETH_P_IP) };
	answering->address.s6_addr32[0] = ip_hdr(skb)->saddr;
	if (ip_hdr(skb)->protocol == IPPROTO_TCP)
		helpers.nf_send_reset(state->net, state->sk, skb, hook);
	else
		helpers.nf_send_unreach(skb, ICMP_PKT_FILTERED, hook);
}

static void reject6(struct sk_buff *skb, const struct nf_hook_state *state,
		    struct cuckoo_answering *answering)
{
	struct flowi back = { .u.ip6.daddr = ipv6_hdr(skb)->saddr };
	u8 proto = ipv6_hdr(skb)->nexthdr;
	__be16 fragment;
	int hook;

	if (ipv6_addr_is_multicast(&ipv6_hdr(skb)->daddr) ||
	    ipv6_skip_exthdr(skb, sizeof(struct ipv6hdr), &proto, &fragment) <
		    0 ||
	    fragment & htons(IP6_OFFSET))
		return;
	hook = answer_prepare(skb, state, &back);
	if (hook < 0)
		return;
	*answering = (struct cuckoo_answering){ htons(ETH_P_IPV6),
						ipv6_hdr(skb)->saddr };
	if (proto == IPPROTO_TCP)
		helpers.nf_send_reset6(state->net, state->sk, skb, hook);
	else
		helpers.nf_send_unreach6(state->net, skb, ICMPV6_ADM_PROHIBITED,
					 hook);
}

void cuckoo_reject(struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct cuckoo_answering *answering;

	/* Pairs with the release in cuckoo_reject_enable(). */
	if (!smp_load_acquire(&enabled) || skb->pkt_type == PACKET_BROADCAST ||
	    skb->pkt_type == PACKET_MULTICAST)
		return;
	local_bh_disable();
	answering = this_cpu_ptr(&cuckoo_answering);
	if (state->pf == NFPROTO_IPV4)
		reject4(skb, state, answering);
	else if (IS_ENABLED(CONFIG_IPV6) && state->pf == NFPROTO_IPV6)
		reject6(skb, state, answering);
	answering->type = 0;
	local_bh_enable();
}
