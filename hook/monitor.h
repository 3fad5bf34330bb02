/* SPDX-License-Identifier: GPL-2.0 */
/* Tells listeners what happens to packets. The ABI's header is the manual. */
#ifndef CUCKOO_MONITOR_H
#define CUCKOO_MONITOR_H

#include <linux/jump_label.h>

#include "core/net.h"
#include "hook/attachment.h"
#include "hook/verdict.h"

DECLARE_STATIC_KEY_FALSE(cuckoo_monitored);

struct cuckoo_news {
	const struct sk_buff *skb;
	const struct nf_hook_state *state;
	const struct cuckoo_attachment *at; /* NULL for an iptables rule */
	const struct cuckoo_set *set;
	const struct cuckoo_view *view; /* not read for a malformed packet */
	bool swap;
	const struct cuckoo_verdict *verdict; /* NULL: the key was added */
};

/* These two are for packets. */
static __always_inline bool cuckoo_monitor_is_on(const struct net *net)
{
	return static_branch_unlikely(&cuckoo_monitored) &&
	       !list_empty(&cuckoo_net(net)->listeners);
}

void cuckoo_monitor_tell(const struct cuckoo_news *news);

int cuckoo_monitor_init(void);
void cuckoo_monitor_exit(void);
void cuckoo_monitor_exit_net(struct net *net);

#endif
