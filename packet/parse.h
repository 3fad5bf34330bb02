/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds a key's fields in a packet. The packet is only read, so it may be shared
 * and non-linear, and nothing in it is trusted.
 */
#ifndef CUCKOO_PARSE_H
#define CUCKOO_PARSE_H

#include <linux/if_arp.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/netdevice.h>
#include <linux/netfilter.h>
#include <linux/skbuff.h>
#include <net/ip.h>

#include "packet/options.h"
#include "set/key.h"

#define CUCKOO_VLAN_TAGS_MAX 8
/* A packet that follows RFC 8200 has at most five of those stepped over. */
#define CUCKOO_EXTENSIONS_MAX 16
#define CUCKOO_ND_OPTIONS_MAX 64

/* Where skb->data is. */
enum cuckoo_layer {
	CUCKOO_LAYER_IP, /* at an IP header */
	CUCKOO_LAYER_FRAME_IN, /* after the link header */
	CUCKOO_LAYER_FRAME_OUT, /* at the link header */
};

/* What to look for. Other fields of the result are not to be read. */
struct cuckoo_scope {
	u16 fields;
	u8 layer;
	bool skip_discovery; /* neighbour discovery and MLD */
	bool neighbours; /* read ARP, and what it and discovery announce */
	const struct cuckoo_attach *narrowing; /* or NULL */
};

/* Skips the packets that @attach does not take. */
static inline void cuckoo_scope_narrow(struct cuckoo_scope *scope,
				       const struct cuckoo_attach *attach)
{
	scope->narrowing = attach;
	scope->fields |= CUCKOO_PROTO |
			 (attach->dport_count ? CUCKOO_DPORT : 0);
}

/* The view may point into the copies, so this is not to be moved. */
struct cuckoo_packet {
	struct cuckoo_view view;
	bool discovery; /* with @skip_discovery: it has that form */
	bool announces;
	struct cuckoo_view
		announced; /* if it does: with the address and MAC that it claims */
	struct ethhdr eth;
	u8 ip[sizeof(struct ipv6hdr)];
	u8 claimed_address[16];
	u8 claimed_mac[ETH_ALEN];
};

/*
 * Returns 0, CUCKOO_SKIPPED or CUCKOO_MALFORMED. @type is the EtherType of what
 * is at skb->data, which for a frame is skb->protocol.
 */
int cuckoo_packet_parse(const struct sk_buff *skb, __be16 type,
			const struct cuckoo_scope *scope,
			struct cuckoo_packet *packet);

/* The @type of a packet at an IP hook. */
static __always_inline __be16 cuckoo_packet_type(u8 pf)
{
	return pf == NFPROTO_IPV4 ? htons(ETH_P_IP) : htons(ETH_P_IPV6);
}

static __always_inline bool cuckoo_dev_has_macs(const struct net_device *dev)
{
	return dev &&
	       (dev->type == ARPHRD_ETHER || dev->type == ARPHRD_LOOPBACK);
}

/* The MACs of a packet on its way in. False if it has none. */
static __always_inline bool cuckoo_packet_macs(const struct sk_buff *skb,
					       struct cuckoo_view *view)
{
	if (!cuckoo_dev_has_macs(skb->dev) || !skb_mac_header_was_set(skb) ||
	    skb_mac_header(skb) + ETH_HLEN > skb->data)
		return false;
	view->dmac = skb_mac_header(skb);
	view->smac = view->dmac + ETH_ALEN;
	return true;
}

/*
 * The next two are short cuts for the usual packet: a bare IP header at
 * skb->data, with what is wanted in the linear part. When they return false,
 * cuckoo_packet_parse() decides; when true, it would have found the same.
 */

static __always_inline bool cuckoo_packet_ports(const u8 *transport, u8 proto,
						struct cuckoo_view *view)
{
	view->proto = proto;
	view->sport = get_unaligned_be16(transport);
	view->dport = get_unaligned_be16(transport + 2);
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP;
}

static __always_inline bool cuckoo_packet_plain4(const struct sk_buff *skb,
						 bool ports,
						 struct cuckoo_view *view)
{
	const struct iphdr *ip = (const void *)skb->data;
	unsigned int wanted = sizeof(*ip) + (ports ? 4 : 0);

	if (skb_headlen(skb) < wanted || skb->data[0] != 0x45 ||
	    ntohs(ip->tot_len) < wanted)
		return false;
	view->saddr = (const u8 *)&ip->saddr;
	view->daddr = (const u8 *)&ip->daddr;
	return !ports ||
	       (!(ip->frag_off & htons(IP_OFFSET)) &&
		cuckoo_packet_ports((const u8 *)(ip + 1), ip->protocol, view));
}

/* Only TCP and UDP, ports wanted or not: the rest may be neighbour discovery. */
static __always_inline bool cuckoo_packet_plain6(const struct sk_buff *skb,
						 struct cuckoo_view *view)
{
	const struct ipv6hdr *ip = (const void *)skb->data;

	if (skb_headlen(skb) < sizeof(*ip) + 4 || skb->data[0] >> 4 != 6 ||
	    ntohs(ip->payload_len) < 4)
		return false;
	view->saddr = (const u8 *)&ip->saddr;
	view->daddr = (const u8 *)&ip->daddr;
	return cuckoo_packet_ports((const u8 *)(ip + 1), ip->nexthdr, view);
}

#endif
