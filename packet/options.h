/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an attachment means, as pure functions of the ABI's types. The module
 * judges packets by these and the tool predicts it by them, so the two agree.
 */
#ifndef CUCKOO_OPTIONS_H
#define CUCKOO_OPTIONS_H

#ifdef __KERNEL__
#include <linux/in.h>
#include <linux/string.h>
#else
#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>
#endif

#include "include/uapi/linux/cuckoo.h"

/* Actions */

static inline bool cuckoo_action_drops(__u32 type)
{
	return type == CUCKOO_ACTION_DROP || type == CUCKOO_ACTION_REJECT;
}

/* Whether it is logged and monitored. */
static inline bool cuckoo_action_is_told(__u32 type)
{
	return cuckoo_action_drops(type) || type == CUCKOO_ACTION_MARK;
}

/*
 * Of two hits, the first is the source's or the sender's. It gives the action,
 * unless only the second drops.
 */
static inline bool cuckoo_second_hit_wins(__u32 first, __u32 second)
{
	return cuckoo_action_drops(second) && !cuckoo_action_drops(first);
}

/* Hooks */

static inline bool cuckoo_hook_sees_frames(__u32 hook)
{
	return hook >= CUCKOO_HOOK_INGRESS;
}

static inline bool cuckoo_hook_needs_dev(__u32 hook)
{
	return hook == CUCKOO_HOOK_INGRESS || hook == CUCKOO_HOOK_EGRESS ||
	       hook == CUCKOO_HOOK_XDP;
}

/* Whether its device is the one that packets leave by. */
static inline bool cuckoo_hook_is_outgoing(__u32 hook)
{
	return hook == CUCKOO_HOOK_OUTPUT || hook == CUCKOO_HOOK_POSTROUTING ||
	       hook == CUCKOO_HOOK_EGRESS;
}

static inline bool cuckoo_hook_lacks(__u32 hook, __u8 field)
{
	/* A card may have taken the tag off before XDP. */
	if (cuckoo_hook_sees_frames(hook))
		return hook == CUCKOO_HOOK_XDP && field == CUCKOO_FIELD_VLAN;
	if (field == CUCKOO_FIELD_SMAC || field == CUCKOO_FIELD_DMAC)
		return cuckoo_hook_is_outgoing(hook);
	return field == CUCKOO_FIELD_VLAN;
}

#define CUCKOO_PRIORITY_DEFRAG (-400) /* netfilter's, in both families */

/* Whether it may run before connection tracking has reassembled fragments. */
static inline bool
cuckoo_attach_precedes_defrag(const struct cuckoo_attach *attach)
{
	return (attach->hook == CUCKOO_HOOK_PREROUTING ||
		attach->hook == CUCKOO_HOOK_OUTPUT) &&
	       attach->priority <= CUCKOO_PRIORITY_DEFRAG;
}

/* Identity and order */

/* Whether attaching one replaces the other. */
static inline bool cuckoo_attach_same(const struct cuckoo_attach *a,
				      const struct cuckoo_attach *b)
{
	return a->hook == b->hook && !strcmp(a->set.name, b->set.name) &&
	       !strcmp(a->dev, b->dev) && !strcmp(a->name, b->name);
}

static inline bool cuckoo_detach_takes(const struct cuckoo_detach *which,
				       const struct cuckoo_attach *attach)
{
	return !strcmp(which->set.name, attach->set.name) &&
	       (which->flags & CUCKOO_DETACH_ANY_HOOK ||
		which->hook == attach->hook) &&
	       (which->flags & CUCKOO_DETACH_ANY_DEV ||
		!strcmp(which->dev, attach->dev)) &&
	       (!(which->flags & CUCKOO_DETACH_NAMED) ||
		!strcmp(which->name, attach->name));
}

/* Whether the two run in one order, so that an accept skips the later. */
static inline bool cuckoo_attach_same_chain(const struct cuckoo_attach *a,
					    const struct cuckoo_attach *b)
{
	return a->hook == b->hook && a->priority == b->priority &&
	       (!cuckoo_hook_needs_dev(a->hook) || !strcmp(a->dev, b->dev));
}

/* Devices */

/* What an attachment's device is to a packet. */
enum cuckoo_naming {
	CUCKOO_NAMES_NONE, /* it has no device */
	CUCKOO_NAMES_DEV, /* the packet's own; in a VRF, the member */
	CUCKOO_NAMES_VRF, /* the VRF that it travels in; at the IP hooks only */
	CUCKOO_NAMES_OTHER,
};

/* An attachment sees a packet once, however often a VRF runs the hook. */
static inline bool cuckoo_naming_sees(enum cuckoo_naming naming)
{
	return naming != CUCKOO_NAMES_OTHER;
}

/*
 * Whether it skips what the host sends to itself, over loopback or within a VRF.
 * Published lists hold 127.0.0.0/8.
 */
static inline bool cuckoo_naming_spares_host(enum cuckoo_naming naming)
{
	return naming != CUCKOO_NAMES_DEV;
}

/* Narrowing */

#define CUCKOO_TCP_FLAGS 13 /* the byte of the header */
#define CUCKOO_TCP_SYN 0x02
#define CUCKOO_TCP_ACK 0x10

static inline bool cuckoo_tcp_is_syn(__u8 flags)
{
	return (flags & (CUCKOO_TCP_SYN | CUCKOO_TCP_ACK)) == CUCKOO_TCP_SYN;
}

static inline bool cuckoo_proto_has_ports(__u8 proto)
{
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP ||
	       proto == IPPROTO_UDPLITE || proto == IPPROTO_SCTP ||
	       proto == IPPROTO_DCCP;
}

/* Whether @proto is among those given. None is, if none were. */
static inline bool cuckoo_attach_has_proto(const struct cuckoo_attach *attach,
					   __u8 proto)
{
	return attach->flags & CUCKOO_ATTACH_PROTO &&
	       (proto == attach->proto ||
		attach->protos[proto / 8] & 1 << proto % 8);
}

/* Keeps the lowest in @proto, as the ABI asks. */
static inline void cuckoo_attach_add_proto(struct cuckoo_attach *attach,
					   __u8 proto)
{
	bool first = !(attach->flags & CUCKOO_ATTACH_PROTO);
	__u8 higher = proto > attach->proto ? proto : attach->proto;

	if (!first && proto != attach->proto)
		attach->protos[higher / 8] |= 1 << higher % 8;
	if (first || proto < attach->proto)
		attach->proto = proto;
	attach->flags |= CUCKOO_ATTACH_PROTO;
}

static inline bool cuckoo_attach_has_ports(const struct cuckoo_attach *attach)
{
	return attach->dport_count || attach->sport_count;
}

#define CUCKOO_NARROWING_FLAGS (CUCKOO_ATTACH_PROTO | CUCKOO_ATTACH_SYN)

static inline bool cuckoo_attach_narrows(const struct cuckoo_attach *attach)
{
	return attach->flags & CUCKOO_NARROWING_FLAGS ||
	       cuckoo_attach_has_ports(attach) || attach->icmp_types;
}

/* Whether they take the very same packets. */
static inline bool cuckoo_attach_narrows_alike(const struct cuckoo_attach *a,
					       const struct cuckoo_attach *b)
{
	return !((a->flags ^ b->flags) & CUCKOO_NARROWING_FLAGS) &&
	       a->proto == b->proto && a->dport_count == b->dport_count &&
	       a->sport_count == b->sport_count &&
	       a->icmp_types == b->icmp_types &&
	       !memcmp(a->protos, b->protos, sizeof(a->protos)) &&
	       !memcmp(a->dports, b->dports, sizeof(a->dports));
}

/* Whether any packet of this protocol gets past the narrowing. */
static inline bool cuckoo_attach_takes_proto(const struct cuckoo_attach *attach,
					     __u8 proto)
{
	return (!(attach->flags & CUCKOO_ATTACH_PROTO) ||
		cuckoo_attach_has_proto(attach, proto)) &&
	       (!(attach->flags & CUCKOO_ATTACH_SYN) || proto == IPPROTO_TCP) &&
	       (!cuckoo_attach_has_ports(attach) ||
		cuckoo_proto_has_ports(proto)) &&
	       (!attach->icmp_types || proto == IPPROTO_ICMP ||
		proto == IPPROTO_ICMPV6);
}

static inline unsigned int
cuckoo_attach_range_count(const struct cuckoo_attach *attach, bool source)
{
	return source ? attach->sport_count : attach->dport_count;
}

/* Where in @dports a range of the @source ports is, or of the others. */
static inline unsigned int cuckoo_range_index(bool source, unsigned int n)
{
	return source ? CUCKOO_PORT_RANGES_MAX - 1 - n : n;
}

static inline bool cuckoo_attach_takes_port(const struct cuckoo_attach *attach,
					    bool source, __u16 port)
{
	unsigned int i, count = cuckoo_attach_range_count(attach, source);
	const struct cuckoo_port_range *range;

	for (i = 0; i < count; i++) {
		range = &attach->dports[cuckoo_range_index(source, i)];
		if (port >= range->first && port <= range->last)
			return true;
	}
	return !count;
}

/* @proto is ICMP or ICMPv6. The numbers are those of RFC 792, 1256, 4443 and 4861. */
static inline bool cuckoo_attach_takes_icmp(const struct cuckoo_attach *attach,
					    __u8 proto, __u8 type)
{
	static const short numbers[CUCKOO_ICMP_TYPES][2] = {
		[CUCKOO_ICMP_ECHO_REQUEST] = { 8, 128 },
		[CUCKOO_ICMP_ECHO_REPLY] = { 0, 129 },
		[CUCKOO_ICMP_UNREACHABLE] = { 3, 1 },
		[CUCKOO_ICMP_TOO_BIG] = { -1, 2 },
		[CUCKOO_ICMP_TIME_EXCEEDED] = { 11, 3 },
		[CUCKOO_ICMP_PARAMETER_PROBLEM] = { 12, 4 },
		[CUCKOO_ICMP_REDIRECT] = { 5, 137 },
		[CUCKOO_ICMP_ROUTER_SOLICITATION] = { 10, 133 },
		[CUCKOO_ICMP_ROUTER_ADVERTISEMENT] = { 9, 134 },
		[CUCKOO_ICMP_TIMESTAMP_REQUEST] = { 13, -1 },
		[CUCKOO_ICMP_TIMESTAMP_REPLY] = { 14, -1 },
	};
	unsigned int i;

	for (i = 0; i < CUCKOO_ICMP_TYPES; i++)
		if (numbers[i][proto == IPPROTO_ICMPV6] == type)
			return attach->icmp_types >> i & 1;
	return false;
}

/* Options that cannot go together */

/* The module's error is EINVAL, except where another is named. */
enum cuckoo_conflict {
	CUCKOO_CONFLICT_NONE,
	CUCKOO_CONFLICT_NO_DEV, /* xdp, ingress or egress without a device */
	CUCKOO_CONFLICT_XDP_PRIORITY,
	CUCKOO_CONFLICT_XDP_MARK, /* EPROTOTYPE */
	CUCKOO_CONFLICT_NO_VLAN, /* the hook lacks the field: EADDRNOTAVAIL */
	CUCKOO_CONFLICT_NO_MAC, /* likewise */
	CUCKOO_CONFLICT_STATE_HOOK, /* state new at a hook for frames */
	CUCKOO_CONFLICT_STATE_PRIORITY, /* or ahead of reassembly */
	CUCKOO_CONFLICT_SYN_PROTO, /* syn with a protocol that is not TCP */
	CUCKOO_CONFLICT_ICMP, /* types, with ports, syn or another protocol */
	CUCKOO_CONFLICT_NEIGHBOURS_HOOK, /* neighbours at an IP hook */
	CUCKOO_CONFLICT_NEIGHBOURS_KEY, /* no saddr or smac; a proto or port */
	CUCKOO_CONFLICT_NEIGHBOURS_OPTION, /* narrowed, not src, or writing */
	CUCKOO_CONFLICT_BOTH_WRITES, /* match both, and writing */
	CUCKOO_CONFLICT_ADD_TO_SELF,
	CUCKOO_CONFLICT_WRITES_FILTER, /* EOPNOTSUPP */
	CUCKOO_CONFLICT_WRITES_METER, /* likewise; only its own packets do */
	CUCKOO_CONFLICT_NO_LIMIT, /* likewise; adding to a set without one */
	CUCKOO_CONFLICT_NO_TIMEOUT, /* likewise; refreshing a set without one */
	/* Ports, and a protocol that has none. The module only skips that one. */
	CUCKOO_CONFLICT_NO_PORTS,
};

static inline bool cuckoo_spec_has_field(const struct cuckoo_spec *spec,
					 __u8 field)
{
	return memchr(spec->fields, field, sizeof(spec->fields));
}

/* Whether its packets write to any set. @spec is that of its own. */
static inline bool cuckoo_attach_writes(const struct cuckoo_attach *attach,
					const struct cuckoo_spec *spec)
{
	return attach->flags & (CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH) ||
	       attach->add_to[0] || spec->flags & CUCKOO_SET_METER;
}

static inline enum cuckoo_conflict
cuckoo_key_conflict(__u32 hook, const struct cuckoo_spec *spec)
{
	unsigned int i;

	for (i = 0; i < CUCKOO_FIELDS_MAX; i++)
		if (cuckoo_hook_lacks(hook, spec->fields[i]))
			return spec->fields[i] == CUCKOO_FIELD_VLAN ?
				       CUCKOO_CONFLICT_NO_VLAN :
				       CUCKOO_CONFLICT_NO_MAC;
	return CUCKOO_CONFLICT_NONE;
}

/* For a set that packets are @adding to, or else only refreshing. */
static inline enum cuckoo_conflict
cuckoo_write_conflict(const struct cuckoo_spec *spec, bool adding)
{
	if (spec->flags & CUCKOO_SET_FILTER)
		return CUCKOO_CONFLICT_WRITES_FILTER;
	if (spec->flags & CUCKOO_SET_METER)
		return CUCKOO_CONFLICT_WRITES_METER;
	if (adding)
		return spec->limit ? CUCKOO_CONFLICT_NONE :
				     CUCKOO_CONFLICT_NO_LIMIT;
	return spec->timeout ? CUCKOO_CONFLICT_NONE :
			       CUCKOO_CONFLICT_NO_TIMEOUT;
}

static inline enum cuckoo_conflict
cuckoo_neighbours_conflict(const struct cuckoo_attach *attach,
			   const struct cuckoo_spec *spec)
{
	if (!cuckoo_hook_sees_frames(attach->hook))
		return CUCKOO_CONFLICT_NEIGHBOURS_HOOK;
	if (!(cuckoo_spec_has_field(spec, CUCKOO_FIELD_SADDR) ||
	      cuckoo_spec_has_field(spec, CUCKOO_FIELD_SMAC)) ||
	    cuckoo_spec_has_field(spec, CUCKOO_FIELD_PROTO) ||
	    cuckoo_spec_has_field(spec, CUCKOO_FIELD_SPORT) ||
	    cuckoo_spec_has_field(spec, CUCKOO_FIELD_DPORT))
		return CUCKOO_CONFLICT_NEIGHBOURS_KEY;
	if (cuckoo_attach_narrows(attach) ||
	    attach->match != CUCKOO_MATCH_SRC ||
	    cuckoo_attach_writes(attach, spec))
		return CUCKOO_CONFLICT_NEIGHBOURS_OPTION;
	return CUCKOO_CONFLICT_NONE;
}

static inline enum cuckoo_conflict
cuckoo_proto_conflict(const struct cuckoo_attach *attach)
{
	unsigned int proto;

	if (attach->icmp_types && (cuckoo_attach_has_ports(attach) ||
				   attach->flags & CUCKOO_ATTACH_SYN))
		return CUCKOO_CONFLICT_ICMP;
	for (proto = 0; proto < 256; proto++) {
		if (!cuckoo_attach_has_proto(attach, proto) ||
		    cuckoo_attach_takes_proto(attach, proto))
			continue;
		if (attach->icmp_types)
			return CUCKOO_CONFLICT_ICMP;
		return attach->flags & CUCKOO_ATTACH_SYN ?
			       CUCKOO_CONFLICT_SYN_PROTO :
			       CUCKOO_CONFLICT_NO_PORTS;
	}
	return CUCKOO_CONFLICT_NONE;
}

/* The first conflict of an attachment with itself or with its set's @spec. */
static inline enum cuckoo_conflict
cuckoo_attach_conflict(const struct cuckoo_attach *attach,
		       const struct cuckoo_spec *spec)
{
	enum cuckoo_conflict conflict;
	__u32 flags = attach->flags;

	if (cuckoo_hook_needs_dev(attach->hook) && !attach->dev[0])
		return CUCKOO_CONFLICT_NO_DEV;
	if (attach->hook == CUCKOO_HOOK_XDP &&
	    attach->priority != CUCKOO_PRIORITY_DEFAULT)
		return CUCKOO_CONFLICT_XDP_PRIORITY;
	if (attach->hook == CUCKOO_HOOK_XDP &&
	    (attach->miss.type == CUCKOO_ACTION_MARK ||
	     spec->action.type == CUCKOO_ACTION_MARK))
		return CUCKOO_CONFLICT_XDP_MARK;
	if (flags & CUCKOO_ATTACH_STATE_NEW &&
	    cuckoo_hook_sees_frames(attach->hook))
		return CUCKOO_CONFLICT_STATE_HOOK;
	if (flags & CUCKOO_ATTACH_STATE_NEW &&
	    cuckoo_attach_precedes_defrag(attach))
		return CUCKOO_CONFLICT_STATE_PRIORITY;
	if (attach->match == CUCKOO_MATCH_BOTH &&
	    cuckoo_attach_writes(attach, spec))
		return CUCKOO_CONFLICT_BOTH_WRITES;
	if (attach->add_to[0] && !strcmp(attach->add_to, attach->set.name))
		return CUCKOO_CONFLICT_ADD_TO_SELF;

	conflict = cuckoo_key_conflict(attach->hook, spec);
	if (!conflict && flags & CUCKOO_ATTACH_NEIGHBOURS)
		conflict = cuckoo_neighbours_conflict(attach, spec);
	if (!conflict && flags & (CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH))
		conflict = cuckoo_write_conflict(spec,
						 flags & CUCKOO_ATTACH_LEARN);
	return conflict ?: cuckoo_proto_conflict(attach);
}

/* Likewise with the set that it adds to. */
static inline enum cuckoo_conflict
cuckoo_add_to_conflict(const struct cuckoo_attach *attach,
		       const struct cuckoo_spec *spec)
{
	return cuckoo_key_conflict(attach->hook, spec) ?:
		       cuckoo_write_conflict(spec, true);
}

#endif
