/* SPDX-License-Identifier: GPL-2.0 */
/* What a netmask cuts. The module and the tool both go by this. */
#ifndef CUCKOO_NETMASK_H
#define CUCKOO_NETMASK_H

#include <linux/types.h>

/* Whether two IPv6 networks overlap, given their first 64 bits and their lengths. */
static inline int cuckoo_networks_overlap(__u64 a, unsigned int a_length,
					  __u64 b, unsigned int b_length)
{
	return !((a ^ b) >> (64 - (a_length < b_length ? a_length : b_length)));
}

/*
 * A netmask takes a network for one subscriber. That is false where strangers share a
 * /64, so there the whole address is the key. @top is the first 64 bits of an IPv6
 * address, and @length is the netmask.
 */
static inline int cuckoo_netmask_spares(__u64 top, unsigned int length)
{
	/* Link-local; NAT64 (RFCs 6052 and 8215); Teredo; loopback and IPv4-mapped. */
	return cuckoo_networks_overlap(top, length, 0xfe80ULL << 48, 10) ||
	       cuckoo_networks_overlap(top, length, 0x0064ff9bULL << 32, 32) ||
	       cuckoo_networks_overlap(top, length, 0x2001ULL << 48, 32) ||
	       cuckoo_networks_overlap(top, length, 0, 64);
}

#endif
