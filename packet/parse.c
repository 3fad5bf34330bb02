// SPDX-License-Identifier: GPL-2.0
/*
 * One walk from the link header to the ports, which stops as soon as it has what
 * is wanted: damage further on is not its business.
 *
 * The kernel's helpers do not fit. ipv6_skip_exthdr() fails on a valid No Next
 * Header, ipv6_find_hdr() steps over AH, and neither stops at the IP length,
 * past which a frame may have a trailer.
 */
#include <linux/if_vlan.h>
#include <linux/ppp_defs.h>
#include <net/ipv6.h>
#include <net/ndisc.h>

#include "packet/parse.h"

#define PPPOE_HEADER 6 /* RFC 2516 */
#define ARP_SIZE 28 /* for IPv4 over Ethernet */
#define FROM_IP (CUCKOO_ADDRS | CUCKOO_PROTO | CUCKOO_PORTS)

struct walk {
	const struct cuckoo_buffer *buffer;
	const struct cuckoo_scope *scope;
	struct cuckoo_packet *packet;
	unsigned int offset; /* from the buffer's data */
	unsigned int end;
	bool later_fragment;
	bool fragment, routed; /* IPv6 had such a header */
};

static bool wants(const struct walk *walk, u16 fields)
{
	return walk->scope->fields & fields;
}

/* The next @length bytes, in the packet or in @copy. NULL if it ends first. */
static const u8 *peek(const struct walk *walk, unsigned int length, void *copy)
{
	if (walk->offset + length > walk->end)
		return NULL;
	return cuckoo_buffer_peek(walk->buffer, walk->offset, length, copy);
}

/* Returns as much of a header of @size as there is, if that is @needed or more. */
static const u8 *peek_ip(const struct walk *walk, unsigned int needed,
			 unsigned int size)
{
	if (walk->offset + needed > walk->end)
		return NULL;
	return peek(walk, min(size, walk->end - walk->offset),
		    walk->packet->ip);
}

/* A GSO packet over 64 KiB has zero in its length field. */
static void limit(struct walk *walk, unsigned int field, unsigned int uncounted)
{
	if (field || !cuckoo_is_merged(walk->buffer->skb))
		walk->end = min(walk->end, walk->offset + uncounted + field);
}

static int link_out(struct walk *walk, __be16 *type)
{
	struct cuckoo_packet *packet = walk->packet;
	const u8 *eth;

	if (!cuckoo_dev_has_macs(walk->buffer->skb->dev)) {
		walk->offset = max(skb_network_offset(walk->buffer->skb), 0);
		return wants(walk, CUCKOO_MACS) ? CUCKOO_SKIPPED : 0;
	}
	/* A packet socket may set skb->protocol to anything. */
	eth = peek(walk, ETH_HLEN, &packet->eth);
	if (!eth)
		return CUCKOO_MALFORMED;
	packet->view.dmac = eth;
	packet->view.smac = eth + ETH_ALEN;
	*type = htons(get_unaligned_be16(eth + 2 * ETH_ALEN));
	walk->offset = ETH_HLEN;
	return 0;
}

static bool is_tag(__be16 type)
{
	return eth_type_vlan(type) || type == htons(ETH_P_QINQ1);
}

/* The outer tag may have been pulled already. Others are in the data. */
static int tags(struct walk *walk, __be16 *type)
{
	const struct cuckoo_buffer *buffer = walk->buffer;
	struct cuckoo_view *view = &walk->packet->view;
	unsigned int count = 0;
	u8 copy[VLAN_HLEN];
	const u8 *tag;

	if (!buffer->skb) {
		count = buffer->data != (u8 *)buffer->xdp->data + ETH_HLEN;
	} else if (skb_vlan_tag_present(buffer->skb)) {
		view->vlan = skb_vlan_tag_get_id(buffer->skb);
		count++;
	}
	while (is_tag(*type) &&
	       (wants(walk, FROM_IP) || walk->scope->neighbours ||
		(wants(walk, CUCKOO_VLAN) && !view->vlan))) {
		tag = peek(walk, VLAN_HLEN, copy);
		if (!tag || ++count > CUCKOO_VLAN_TAGS_MAX)
			return CUCKOO_MALFORMED;
		if (!view->vlan)
			view->vlan = get_unaligned_be16(tag) & VLAN_VID_MASK;
		*type = htons(get_unaligned_be16(tag + 2));
		walk->offset += VLAN_HLEN;
	}
	return 0;
}

static int pppoe(struct walk *walk, __be16 *type)
{
	const u8 *field;
	u8 copy[2];
	u16 proto;

	walk->offset += PPPOE_HEADER;
	field = peek(walk, 2, copy);
	if (!field)
		return CUCKOO_MALFORMED;
	/* An odd first byte is the whole of a compressed field (RFC 1661). */
	proto = field[0] & 1 ? field[0] : get_unaligned_be16(field);
	walk->offset += field[0] & 1 ? 1 : 2;
	if (proto == PPP_IP || proto == PPP_IPV6)
		*type = proto == PPP_IP ? htons(ETH_P_IP) : htons(ETH_P_IPV6);
	return 0;
}

static int ipv4(struct walk *walk)
{
	struct cuckoo_view *view = &walk->packet->view;
	unsigned int needed = offsetofend(struct iphdr, protocol);
	const u8 *ip;

	if (wants(walk, CUCKOO_DADDR))
		needed = offsetofend(struct iphdr, daddr);
	else if (wants(walk, CUCKOO_SADDR))
		needed = offsetofend(struct iphdr, saddr);
	ip = peek_ip(walk, needed, sizeof(struct iphdr));
	if (!ip || ip[0] >> 4 != 4 || (ip[0] & 0xf) < 5)
		return CUCKOO_MALFORMED;
	limit(walk, get_unaligned_be16(ip + offsetof(struct iphdr, tot_len)),
	      0);
	if (walk->offset + needed > walk->end)
		return CUCKOO_MALFORMED;

	view->saddr = ip + offsetof(struct iphdr, saddr);
	view->daddr = ip + offsetof(struct iphdr, daddr);
	view->proto = ip[offsetof(struct iphdr, protocol)];
	walk->later_fragment =
		get_unaligned_be16(ip + offsetof(struct iphdr, frag_off)) &
		IP_OFFSET;
	walk->offset += (ip[0] & 0xf) * 4;
	return 0;
}

static bool is_extension(u8 next)
{
	return next == NEXTHDR_HOP || next == NEXTHDR_ROUTING ||
	       next == NEXTHDR_FRAGMENT || next == NEXTHDR_DEST;
}

static int extensions(struct walk *walk)
{
	struct cuckoo_view *view = &walk->packet->view;
	unsigned int count = 0;
	const u8 *header;
	u8 copy[4];

	while (is_extension(view->proto)) {
		bool fragment = view->proto == NEXTHDR_FRAGMENT;

		/* The rest of the chain is in the first fragment. */
		if (walk->later_fragment)
			return CUCKOO_SKIPPED;
		header = peek(walk, fragment ? 4 : 2, copy);
		if (!header || ++count > CUCKOO_EXTENSIONS_MAX)
			return CUCKOO_MALFORMED;
		if (fragment)
			walk->later_fragment = get_unaligned_be16(header + 2) &
					       IP6_OFFSET;
		walk->fragment |= fragment;
		walk->routed |= view->proto == NEXTHDR_ROUTING;
		view->proto = header[0];
		walk->offset += fragment ? 8 : (header[1] + 1) * 8;
	}
	return 0;
}

/*
 * Only what can have come from the link itself counts, as in ndisc_rcv() and the
 * MLD code. Otherwise a blocked host could get through by choosing its ICMP type.
 */
static bool is_discovery(const struct walk *walk, const u8 *ip)
{
	const u8 *source = ip + offsetof(struct ipv6hdr, saddr), *type;
	u8 copy, hops = ip[offsetof(struct ipv6hdr, hop_limit)];

	if (walk->packet->view.proto != IPPROTO_ICMPV6 || walk->fragment ||
	    walk->routed)
		return false;
	type = peek(walk, 1, &copy);
	if (!type)
		return false;
	switch (*type) {
	case NDISC_ROUTER_SOLICITATION ... NDISC_REDIRECT:
		return hops == 255;
	case ICMPV6_MGM_QUERY ... ICMPV6_MGM_REDUCTION:
	case ICMPV6_MLD2_REPORT:
		return hops == 1 &&
		       ip[offsetof(struct ipv6hdr, daddr)] == 0xff &&
		       (get_unaligned_be16(source) >> 6 == 0xfe80 >> 6 ||
			!(get_unaligned_be64(source) |
			  get_unaligned_be64(source + 8)));
	default:
		return false;
	}
}

static int ipv6(struct walk *walk)
{
	struct cuckoo_view *view = &walk->packet->view;
	unsigned int needed = offsetofend(struct ipv6hdr, nexthdr);
	const u8 *ip;
	int ret;

	if (wants(walk, CUCKOO_DADDR) || walk->scope->skip_discovery)
		needed = offsetofend(struct ipv6hdr, daddr);
	else if (wants(walk, CUCKOO_SADDR))
		needed = offsetofend(struct ipv6hdr, saddr);
	ip = peek_ip(walk, needed, sizeof(struct ipv6hdr));
	if (!ip || ip[0] >> 4 != 6)
		return CUCKOO_MALFORMED;
	limit(walk,
	      get_unaligned_be16(ip + offsetof(struct ipv6hdr, payload_len)),
	      sizeof(struct ipv6hdr));

	view->saddr = ip + offsetof(struct ipv6hdr, saddr);
	view->daddr = ip + offsetof(struct ipv6hdr, daddr);
	view->proto = ip[offsetof(struct ipv6hdr, nexthdr)];
	view->v6 = wants(walk, CUCKOO_ADDRS);
	walk->offset += sizeof(struct ipv6hdr);

	ret = extensions(walk);
	walk->packet->discovery = !ret && walk->scope->skip_discovery &&
				  is_discovery(walk, ip);
	if (ret == CUCKOO_MALFORMED && walk->scope->neighbours)
		return ret;
	return wants(walk, CUCKOO_PROTO | CUCKOO_PORTS) ? ret : 0;
}

static int read_ports(struct walk *walk)
{
	struct cuckoo_view *view = &walk->packet->view;
	const u8 *ports;
	u8 copy[4];

	if (walk->later_fragment)
		return CUCKOO_SKIPPED;
	if (!cuckoo_proto_has_ports(view->proto))
		return 0;
	ports = peek(walk, wants(walk, CUCKOO_DPORT) ? 4 : 2, copy);
	if (!ports)
		return CUCKOO_MALFORMED;
	view->sport = get_unaligned_be16(ports);
	if (wants(walk, CUCKOO_DPORT))
		view->dport = get_unaligned_be16(ports + 2);
	return 0;
}

/* Returns 0 with the byte at @offset of the transport header. */
static int read_byte(struct walk *walk, unsigned int offset, u8 *byte)
{
	const u8 *found;

	if (walk->later_fragment)
		return CUCKOO_SKIPPED;
	walk->offset += offset;
	found = peek(walk, 1, byte);
	if (!found)
		return CUCKOO_MALFORMED;
	*byte = *found;
	return 0;
}

/* Narrows a field at a time, so that a skipped packet is read no further. */
static int transport(struct walk *walk)
{
	const struct cuckoo_attach *narrowing = walk->scope->narrowing;
	struct cuckoo_view *view = &walk->packet->view;
	int ret;
	u8 byte;

	if (narrowing && !cuckoo_attach_takes_proto(narrowing, view->proto))
		return CUCKOO_SKIPPED;
	ret = wants(walk, CUCKOO_PORTS) ? read_ports(walk) : 0;
	if (ret || !narrowing)
		return ret;
	if (!cuckoo_view_has_ports_of(view, narrowing))
		return CUCKOO_SKIPPED;
	if (narrowing->flags & CUCKOO_ATTACH_SYN)
		return read_byte(walk, CUCKOO_TCP_FLAGS, &byte) ?:
			       (cuckoo_tcp_is_syn(byte) ? 0 : CUCKOO_SKIPPED);
	if (narrowing->icmp_types)
		return read_byte(walk, 0, &byte) ?:
			       (cuckoo_attach_takes_icmp(narrowing, view->proto,
							 byte) ?
					0 :
					CUCKOO_SKIPPED);
	return 0;
}

/* A bridge learns its sender's MAC all the same, so --neighbours must judge it. */
static int without_address(struct walk *walk)
{
	static const u8 zero[4];
	struct cuckoo_view *view = &walk->packet->view;

	if (!walk->scope->neighbours || !wants(walk, CUCKOO_SMAC))
		return CUCKOO_SKIPPED;
	view->saddr = zero;
	view->daddr = zero;
	return 0;
}

/* Hosts take only one form of ARP from an Ethernet, whatever its hardware type. */
static int read_arp(struct walk *walk)
{
	struct cuckoo_packet *packet = walk->packet;
	const u8 *arp = peek(walk, ARP_SIZE, packet->ip);

	if (!arp)
		return CUCKOO_MALFORMED;
	if (get_unaligned_be16(arp + 2) != ETH_P_IP || arp[4] != ETH_ALEN ||
	    arp[5] != 4)
		return wants(walk, FROM_IP) ? without_address(walk) : 0;
	packet->view.saddr = arp + 14;
	packet->view.daddr = arp + 24;
	packet->announced = packet->view;
	packet->announced.smac = arp + 8;
	packet->announces = true;
	return 0;
}

/* Hosts differ on which of two link-layer addresses counts, so there may be one. */
static int read_discovery_options(struct walk *walk)
{
	struct cuckoo_packet *packet = walk->packet;
	unsigned int count = 0;
	const u8 *option;
	u8 copy[8];

	for (; walk->offset < walk->end; walk->offset += option[1] * 8) {
		option = peek(walk, sizeof(copy), copy);
		if (!option || !option[1] || ++count > CUCKOO_ND_OPTIONS_MAX)
			return CUCKOO_MALFORMED;
		if (option[0] != ND_OPT_SOURCE_LL_ADDR &&
		    option[0] != ND_OPT_TARGET_LL_ADDR)
			continue;
		if (packet->announced.smac == packet->claimed_mac)
			return CUCKOO_MALFORMED;
		packet->announced.smac =
			memcpy(packet->claimed_mac, option + 2, ETH_ALEN);
	}
	return 0;
}

/* Any IPv6 packet. One that hides its ICMP type could be hiding discovery. */
static int read_discovery(struct walk *walk)
{
	/* Before their options: RS, RA, NS, NA and redirect. */
	static const u8 sizes[] = { 8, 16, 24, 24, 40 };
	struct cuckoo_packet *packet = walk->packet;
	u8 copy[40], type;
	const u8 *message;
	int ret;

	ret = ipv6(walk);
	if (ret || walk->later_fragment || packet->view.proto != IPPROTO_ICMPV6)
		return ret;
	message = peek(walk, 1, copy);
	if (!message)
		return CUCKOO_MALFORMED;
	type = message[0];
	if (type < NDISC_ROUTER_SOLICITATION || type > NDISC_REDIRECT)
		return 0;
	message = peek(walk, sizes[type - NDISC_ROUTER_SOLICITATION], copy);
	/* RFC 6980 forbids fragments, where options could go unread. */
	if (!message || walk->fragment)
		return CUCKOO_MALFORMED;

	packet->announced = packet->view;
	packet->announces = true;
	if (type >= NDISC_NEIGHBOUR_ADVERTISEMENT)
		packet->announced.saddr =
			memcpy(packet->claimed_address, message + 8, 16);
	walk->offset += sizes[type - NDISC_ROUTER_SOLICITATION];
	return read_discovery_options(walk);
}

int cuckoo_packet_parse(const struct cuckoo_buffer *buffer, __be16 type,
			const struct cuckoo_scope *scope,
			struct cuckoo_packet *packet)
{
	struct walk walk = { buffer, scope, packet, .end = buffer->length };
	int ret = 0;

	packet->view = (struct cuckoo_view){};
	packet->announces = false;
	packet->discovery = false;
	if (scope->layer == CUCKOO_LAYER_FRAME_OUT)
		ret = link_out(&walk, &type);
	else if (wants(&walk, CUCKOO_MACS) &&
		 !cuckoo_packet_macs(buffer, &packet->view))
		ret = CUCKOO_SKIPPED;
	if (!ret && scope->layer != CUCKOO_LAYER_IP)
		ret = tags(&walk, &type);
	if (!ret && scope->neighbours && type == htons(ETH_P_ARP))
		return read_arp(&walk);
	if (!ret && scope->neighbours && type == htons(ETH_P_IPV6))
		return read_discovery(&walk);
	if (ret)
		return ret;
	if (!wants(&walk, FROM_IP)) {
		if (scope->skip_discovery && type == htons(ETH_P_IPV6))
			ipv6(&walk);
		return 0;
	}

	if (type == htons(ETH_P_PPP_SES))
		ret = pppoe(&walk, &type);
	if (ret)
		return ret;
	if (type == htons(ETH_P_IP))
		return ipv4(&walk) ?: transport(&walk);
	if (type == htons(ETH_P_IPV6))
		return ipv6(&walk) ?: transport(&walk);
	return without_address(&walk);
}
