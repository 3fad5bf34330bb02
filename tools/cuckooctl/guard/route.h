/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOOCTL_ROUTE_H
#define CUCKOOCTL_ROUTE_H

#include "guard/verdict.h"

/*
 * Fills in what the kernel's tables know of an incoming packet with these
 * addresses: its device, its MACs and its bridge port, taking it to come the way
 * that answers go. A link-local source needs the device given. Sends no packet.
 */
void route_complete(struct packet *packet);

#endif
