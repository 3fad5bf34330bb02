/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOO_NET_H
#define CUCKOO_NET_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "set/summary.h"

/* The module's share of a network namespace. */
struct cuckoo_net {
	struct mutex lock; /* the next three, and the sets' definitions */
	struct list_head sets; /* by id */
	unsigned int set_count;
	u64 last_id;

	struct mutex change_lock; /* to attach or detach; waits for packets */
	struct mutex attach_lock; /* the next two; inside @change_lock or RTNL */
	struct list_head attachments; /* in the order that they run */
	unsigned int attachment_count;
	struct list_head detached; /* at exit, waiting for a grace period */

	/* Under @change_lock: steps whose counts are not yet in the tallies. */
	struct list_head retired;
	unsigned int retired_count;
	unsigned long retired_at; /* RCU's state when the last was added */

	struct cuckoo_summary summary;

	struct list_head listeners; /* RCU; hook/monitor.c has the lock */
};

extern unsigned int cuckoo_net_id;

static inline struct cuckoo_net *cuckoo_net(const struct net *net)
{
	return net_generic(net, cuckoo_net_id);
}

#endif
