/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel's tables say of devices and routes. Nothing here sends a packet. */
#ifndef CUCKOOCTL_ROUTE_H
#define CUCKOOCTL_ROUTE_H

#include "guard/verdict.h"

struct ifaddrs;

/*
 * Fills in the MACs and devices of an incoming packet with these addresses, taking
 * it to come the way that answers go. A link-local source needs the key's device.
 */
void route_complete(struct packet *packet);

/* Fills in its stack from one device of it. Returns false if there is no such. */
bool route_through(struct packet *packet, const char *dev);

/* The device of the default route, or "". */
void route_uplink(char *dev);

/* Makes an IP address of getifaddrs() the source in @key, and gives its device. */
bool route_own_address(const struct ifaddrs *own, struct key *key, char *dev);

/* The index of a device's master, or 0. */
__u32 link_master(const char *dev);

/* NULL, or why its hook never sees its device: "is a port of br0". */
const char *link_blinds(const struct cuckoo_attach_ext *attach);

#endif
