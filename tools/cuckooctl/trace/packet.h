/* SPDX-License-Identifier: GPL-2.0 */
/* An imagined packet, or with some of it unknown, a whole class of them. */
#ifndef CUCKOOCTL_PACKET_H
#define CUCKOOCTL_PACKET_H

#include <netinet/icmp6.h>
#include "text/field.h"

#define HOOK_BIT(name) (1U << CUCKOO_HOOK_##name)
#define ALL_HOOKS (~0U)
#define INCOMING_HOOKS                                          \
	(HOOK_BIT(XDP) | HOOK_BIT(INGRESS) | HOOK_BIT(BRIDGE) | \
	 HOOK_BIT(PREROUTING) | HOOK_BIT(INPUT))
#define OUTGOING_HOOKS \
	(HOOK_BIT(OUTPUT) | HOOK_BIT(POSTROUTING) | HOOK_BIT(EGRESS))

#define LAYERS_MAX 8 /* the kernel's MAX_NEST_DEV */

struct layer {
	char dev[CUCKOO_DEV_SIZE]; /* empty for any member of @master */
	__u32 master;
	__u16 vlan; /* the frame's tag at this device */
	bool port; /* of a bridge */
};

/* The devices that a packet passes, from the one that IP knows down to the wire. */
struct stack {
	int count; /* 0 if unknown */
	struct layer layers[LAYERS_MAX];
	char vrf[CUCKOO_DEV_SIZE];
	bool loopback;
	bool discovers; /* the next hop is found by ARP or neighbour discovery */
	__u8 hop[16];
};

enum packet_kind {
	PACKET_ANY,
	PACKET_FIRST, /* of its connection; in TCP, a SYN */
	PACKET_ANSWERED, /* a reply, or one that follows a reply */
	PACKET_DISCOVERY, /* ARP, or IPv6 neighbour discovery */
};

struct packet {
	struct key key;
	unsigned int known; /* FIELD_BIT() bits */
	unsigned int hooks; /* HOOK_BIT() bits: those on its way */
	enum packet_kind kind;
	__u8 icmp_type; /* 0 if unknown */
	unsigned int pace; /* how many such come in a second; 0 for a lone one */
	struct stack stack;
};

/* The packet that answers @packet. */
struct packet packet_reversed(const struct packet *packet);

/*
 * Its key in a set, at one @layer of its stack, or with NULL at any.
 * Returns false if a field is not known.
 */
bool packet_key(const struct packet *packet, const struct layer *layer,
		const struct cuckoo_spec *spec, bool swapped, struct key *key);

/* Makes @key the prefix around it that has @host_bits. Returns false past /0. */
bool key_widen(struct key *key, const __u8 *fields, unsigned int host_bits);

/* Whether @entry, once a set has cut it, matches @key. */
bool key_covers(struct key entry, const struct cuckoo_spec *spec,
		struct key key);

#endif
