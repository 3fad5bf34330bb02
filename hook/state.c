// SPDX-License-Identifier: GPL-2.0
/*
 * Behind tracking, a packet carries its state. Ahead of it, where a drop is
 * cheaper and leaves no entry, the connection is looked up as tracking would.
 */
#include <linux/dccp.h>
#include <linux/icmp.h>
#include <linux/icmpv6.h>
#include <linux/netfilter_ipv4.h>
#include <linux/sctp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/netfilter/nf_conntrack.h>
#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_zones.h>
#include <net/tcp.h>

#include "hook/helpers.h"

#define ICMP_HEADER 8 /* in both families */
#define DCCP_TYPE 8 /* the byte of the header that has it */

static_assert(CUCKOO_PRIORITY_DEFRAG == NF_IP_PRI_CONNTRACK_DEFRAG);

static struct {
	typeof(nf_ct_netns_get) *nf_ct_netns_get;
	typeof(nf_ct_netns_put) *nf_ct_netns_put;
	typeof(nf_ct_get_tuplepr) *nf_ct_get_tuplepr;
	typeof(nf_ct_invert_tuple) *nf_ct_invert_tuple;
	typeof(nf_conntrack_find_get) *nf_conntrack_find_get;
	typeof(nf_conntrack_in) *nf_conntrack_in;
} helpers;

int cuckoo_state_get(struct net *net)
{
	bool found;
	int err;

	mutex_lock(&cuckoo_helpers_lock);
	found = CUCKOO_HELPER_GET(helpers, nf_ct_netns_get, "nf_conntrack") &&
		CUCKOO_HELPER_GET(helpers, nf_ct_netns_put, "nf_conntrack") &&
		CUCKOO_HELPER_GET(helpers, nf_ct_get_tuplepr, "nf_conntrack") &&
		CUCKOO_HELPER_GET(helpers, nf_ct_invert_tuple,
				  "nf_conntrack") &&
		CUCKOO_HELPER_GET(helpers, nf_conntrack_find_get,
				  "nf_conntrack");
	mutex_unlock(&cuckoo_helpers_lock);
	if (!found)
		return -ENOPKG;
	err = helpers.nf_ct_netns_get(net, NFPROTO_INET);
	return err == -E2BIG ? -EXFULL : err;
}

void cuckoo_state_put(struct net *net)
{
	helpers.nf_ct_netns_put(net, NFPROTO_INET);
}

void cuckoo_state_exit(void)
{
	CUCKOO_HELPER_PUT(helpers, nf_ct_netns_get);
	CUCKOO_HELPER_PUT(helpers, nf_ct_netns_put);
	CUCKOO_HELPER_PUT(helpers, nf_ct_get_tuplepr);
	CUCKOO_HELPER_PUT(helpers, nf_ct_invert_tuple);
	CUCKOO_HELPER_PUT(helpers, nf_conntrack_find_get);
	CUCKOO_HELPER_PUT(helpers, nf_conntrack_in);
}

bool cuckoo_state_load(void)
{
	lockdep_assert_held(&cuckoo_helpers_lock);
	return CUCKOO_HELPER_GET(helpers, nf_conntrack_in, "nf_conntrack");
}

void cuckoo_state_track(struct sk_buff *skb, const struct nf_hook_state *state)
{
	if (helpers.nf_conntrack_in && (state->hook == NF_INET_PRE_ROUTING ||
					state->hook == NF_INET_LOCAL_OUT))
		helpers.nf_conntrack_in(skb, state);
}

/* Returns the offset of the transport header, or a negative number. */
static int transport_find(const struct sk_buff *skb, u8 pf, u8 *proto)
{
	__be16 fragment;
	int offset;

	if (pf == NFPROTO_IPV4) {
		*proto = ip_hdr(skb)->protocol;
		return ip_hdr(skb)->frag_off & htons(IP_OFFSET) ?
			       -1 :
			       ip_hdrlen(skb);
	}
	*proto = ipv6_hdr(skb)->nexthdr;
	offset =
		ipv6_skip_exthdr(skb, sizeof(struct ipv6hdr), proto, &fragment);
	return fragment & htons(IP6_OFFSET) ? -1 : offset;
}

/* Returns the offset of the packet that an ICMP error quotes, or 0 for any other. */
static int quote_find(const struct sk_buff *skb, u8 pf)
{
	u8 proto, type;
	int offset = transport_find(skb, pf, &proto);
	bool error;

	if (offset < 0 || skb_copy_bits(skb, offset, &type, 1))
		return 0;
	if (pf == NFPROTO_IPV4)
		error = proto == IPPROTO_ICMP && icmp_is_err(type);
	else
		error = proto == IPPROTO_ICMPV6 &&
			!(type & ICMPV6_INFOMSG_MASK);
	return error ? offset + ICMP_HEADER : 0;
}

/*
 * Whether the packet could be part of a connection that is open. One that opens a
 * connection cannot, even on the ports of another, and nor can a TCP segment whose flags
 * no connection sends.
 */
static bool continues(const struct sk_buff *skb, u8 pf)
{
	u8 proto, byte;
	int offset = transport_find(skb, pf, &proto);

	if (offset < 0)
		return true;
	switch (proto) {
	case IPPROTO_TCP:
		if (skb_copy_bits(skb, offset + CUCKOO_TCP_FLAGS, &byte, 1))
			return false;
		return hweight8(byte &
				(TCPHDR_SYN | TCPHDR_FIN | TCPHDR_RST)) <= 1 &&
		       byte & (TCPHDR_ACK | TCPHDR_RST);
	case IPPROTO_SCTP:
		return !skb_copy_bits(skb, offset + sizeof(struct sctphdr),
				      &byte, 1) &&
		       byte != SCTP_CID_INIT;
	case IPPROTO_DCCP:
		return !skb_copy_bits(skb, offset + DCCP_TYPE, &byte, 1) &&
		       (byte >> 1 & 0xf) != DCCP_PKT_REQUEST;
	default:
		return true;
	}
}

/* An error must be on its way to the host that sent what it quotes. */
static bool returns_to_sender(const struct sk_buff *skb, u8 pf,
			      const struct nf_conntrack_tuple *quoted)
{
	if (pf == NFPROTO_IPV4)
		return ip_hdr(skb)->daddr == quoted->src.u3.ip;
	return ipv6_addr_equal(&ipv6_hdr(skb)->daddr, &quoted->src.u3.in6);
}

static bool connection_is_answered(const struct sk_buff *skb, struct net *net,
				   u8 pf)
{
	const struct nf_conntrack_tuple_hash *found;
	struct nf_conntrack_tuple tuple, inverse;
	int quote = quote_find(skb, pf);
	struct nf_conn *ct;
	bool answered;

	if (!helpers.nf_ct_get_tuplepr(skb, quote, pf, net, &tuple))
		return false;
	if (quote && !(returns_to_sender(skb, pf, &tuple) &&
		       helpers.nf_ct_invert_tuple(&inverse, &tuple)))
		return false;
	found = helpers.nf_conntrack_find_get(net, &nf_ct_zone_dflt,
					      quote ? &inverse : &tuple);
	if (!found)
		return false;
	ct = nf_ct_tuplehash_to_ctrack(found);
	answered = quote || NF_CT_DIRECTION(found) == IP_CT_DIR_REPLY ||
		   test_bit(IPS_SEEN_REPLY_BIT, &ct->status);
	nf_conntrack_put(&ct->ct_general);
	return answered;
}

bool cuckoo_state_is_answered(const struct sk_buff *skb,
			      const struct nf_hook_state *state, int priority)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	if (!continues(skb, state->pf))
		return false;
	/* The first packet of an expected connection is related too, and is new. */
	if (ct && !nf_ct_is_template(ct))
		return info == IP_CT_RELATED ? quote_find(skb, state->pf) :
					       info != IP_CT_NEW;
	return info != IP_CT_UNTRACKED && priority <= NF_IP_PRI_CONNTRACK &&
	       (state->hook == NF_INET_PRE_ROUTING ||
		state->hook == NF_INET_LOCAL_OUT) &&
	       connection_is_answered(skb, state->net, state->pf);
}
