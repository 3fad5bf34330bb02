/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel's tables say of devices and routes. Nothing here sends a packet. */
#ifndef CUCKOOCTL_ROUTE_H
#define CUCKOOCTL_ROUTE_H

#include "trace/packet.h"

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

/* Unlike if_nametoindex(), this has no module loaded for a name that is absent. */
__u32 link_index(const char *dev);

/* What the device of an attachment is to its hook. */
struct link_role {
	char name[CUCKOO_DEV_SIZE]; /* its primary one; "" if it is absent */
	__u32 master; /* its index, or 0 */
	bool unseen; /* the hook never sees the device */
	char hidden_by[CUCKOO_DEV_SIZE]; /* the master that IP sees instead */
};

struct link_role link_role(const struct cuckoo_attach *attach);

#endif
