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
#include <net/ip.h>

#include "packet/buffer.h"
#include "packet/options.h"
#include "set/key.h"

#define CUCKOO_VLAN_TAGS_MAX 8
/* A packet that follows RFC 8200 has at most five of those stepped over. */
#define CUCKOO_EXTENSIONS_MAX 16
#define CUCKOO_ND_OPTIONS_MAX 64

/* Where a buffer's data starts. */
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
	bool glances; /* cuckoo_packet_glance() can serve it */
	const struct cuckoo_attach *narrowing; /* or NULL */
};

/* Skips the packets that @attach does not take. */
static inline void cuckoo_scope_narrow(struct cuckoo_scope *scope,
				       const struct cuckoo_attach *attach)
{
	scope->narrowing = attach;
	scope->fields |= CUCKOO_PROTO |
			 (attach->dport_count ? CUCKOO_DPORT : 0) |
			 (attach->sport_count ? CUCKOO_SPORT : 0);
}

static __always_inline bool
cuckoo_view_has_ports_of(const struct cuckoo_view *view,
			 const struct cuckoo_attach *narrowing)
{
	return cuckoo_attach_takes_port(narrowing, false, view->dport) &&
	       cuckoo_attach_takes_port(narrowing, true, view->sport);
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
 * the data starts with, which for a frame is skb->protocol.
 */
int cuckoo_packet_parse(const struct cuckoo_buffer *buffer, __be16 type,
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
static __always_inline bool
cuckoo_packet_macs(const struct cuckoo_buffer *buffer, struct cuckoo_view *view)
{
	const struct sk_buff *skb = buffer->skb;

	if (skb &&
	    (!cuckoo_dev_has_macs(skb->dev) || !skb_mac_header_was_set(skb) ||
	     skb_mac_header(skb) + ETH_HLEN > skb->data))
		return false;
	view->dmac = skb ? skb_mac_header(skb) : buffer->xdp->data;
	view->smac = view->dmac + ETH_ALEN;
	return true;
}

/*
 * The rest are short cuts for the usual packet: an IP header at the start, with what
 * is wanted in the linear part. What they find, cuckoo_packet_parse() would have found.
 */

static __always_inline bool cuckoo_packet_ports(const u8 *transport, u8 proto,
						struct cuckoo_view *view)
{
	view->proto = proto;
	view->sport = get_unaligned_be16(transport);
	view->dport = get_unaligned_be16(transport + 2);
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP;
}

/* @more is the bytes wanted of the TCP or UDP header, which start with its ports, or 0. */
static __always_inline bool
cuckoo_packet_plain4(const struct cuckoo_buffer *buffer, unsigned int more,
		     struct cuckoo_view *view)
{
	const struct iphdr *ip = (const void *)buffer->data;
	unsigned int wanted = sizeof(*ip) + more;

	/* The first byte is the version and the length, which only the ports depend on. */
	if (buffer->linear < wanted ||
	    (u8)(buffer->data[0] - 0x45) > (more ? 0 : 0xa) ||
	    ntohs(ip->tot_len) < wanted)
		return false;
	view->saddr = (const u8 *)&ip->saddr;
	view->daddr = (const u8 *)&ip->daddr;
	return !more ||
	       (!(ip->frag_off & htons(IP_OFFSET)) &&
		cuckoo_packet_ports((const u8 *)(ip + 1), ip->protocol, view));
}

static __always_inline bool
cuckoo_packet_plain6(const struct cuckoo_buffer *buffer, unsigned int more,
		     struct cuckoo_view *view)
{
	const struct ipv6hdr *ip = (const void *)buffer->data;

	if (buffer->linear < sizeof(*ip) + more || buffer->data[0] >> 4 != 6 ||
	    ntohs(ip->payload_len) < more)
		return false;
	view->saddr = (const u8 *)&ip->saddr;
	view->daddr = (const u8 *)&ip->daddr;
	if (more)
		return cuckoo_packet_ports((const u8 *)(ip + 1), ip->nexthdr,
					   view);
	/* Discovery has one of these two limits. */
	return (ip->hop_limit != 255 && ip->hop_limit != 1) ||
	       ip->nexthdr == IPPROTO_TCP || ip->nexthdr == IPPROTO_UDP;
}

static __always_inline bool
cuckoo_packet_plain(const struct cuckoo_buffer *buffer, __be16 type,
		    unsigned int more, struct cuckoo_view *view)
{
	view->v6 = type == htons(ETH_P_IPV6);
	if (view->v6)
		return cuckoo_packet_plain6(buffer, more, view);
	return type == htons(ETH_P_IP) &&
	       cuckoo_packet_plain4(buffer, more, view);
}

#define CUCKOO_UNUSUAL (-1)

/*
 * Returns 0 or CUCKOO_SKIPPED, or CUCKOO_UNUSUAL if it takes cuckoo_packet_parse() to
 * tell.
 */
static __always_inline int
cuckoo_packet_glance(const struct cuckoo_buffer *buffer, __be16 type,
		     const struct cuckoo_scope *scope, struct cuckoo_view *view)
{
	const struct cuckoo_attach *narrowing = scope->narrowing;
	bool syn = narrowing && narrowing->flags & CUCKOO_ATTACH_SYN;
	unsigned int more = scope->fields & ~CUCKOO_ADDRS ? 4 : 0;

	if (!scope->glances ||
	    !cuckoo_packet_plain(buffer, type,
				 syn ? CUCKOO_TCP_FLAGS + 1 : more, view))
		return CUCKOO_UNUSUAL;
	if (!narrowing)
		return 0;
	if (!cuckoo_attach_takes_proto(narrowing, view->proto) ||
	    !cuckoo_view_has_ports_of(view, narrowing))
		return CUCKOO_SKIPPED;
	more = view->v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	return !syn || cuckoo_tcp_is_syn(
			       buffer->data[more + CUCKOO_TCP_FLAGS]) ?
		       0 :
		       CUCKOO_SKIPPED;
}

/* Call it once the rest of the scope is filled in. */
static inline void cuckoo_scope_finish(struct cuckoo_scope *scope)
{
	scope->glances = scope->fields & CUCKOO_ADDRS &&
			 !(scope->fields & ~CUCKOO_FLOW) &&
			 !scope->neighbours &&
			 scope->layer != CUCKOO_LAYER_FRAME_OUT;
}

#endif
