// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/net_namespace.h>

#include "core/memory.h"
#include "core/net.h"
#include "dev/ioctl.h"
#include "hook/attach.h"
#include "hook/chain.h"
#include "hook/monitor.h"
#include "hook/reject.h"
#include "hook/state.h"
#include "hook/xtables.h"
#include "set/set.h"

unsigned int cuckoo_net_id __read_mostly;
EXPORT_SYMBOL_GPL(cuckoo_net_id);

static int __net_init cuckoo_init_net(struct net *net)
{
	struct cuckoo_net *cn = cuckoo_net(net);

	mutex_init(&cn->lock);
	INIT_LIST_HEAD(&cn->sets);
	mutex_init(&cn->change_lock);
	mutex_init(&cn->attach_lock);
	INIT_LIST_HEAD(&cn->attachments);
	INIT_LIST_HEAD(&cn->detached);
	INIT_LIST_HEAD(&cn->retired);
	cuckoo_summary_init(&cn->summary);
	INIT_LIST_HEAD(&cn->listeners);
	return 0;
}

static void __net_exit cuckoo_exit_net(struct net *net)
{
	cuckoo_monitor_exit_net(net);
	cuckoo_attach_exit_net(net);
	cuckoo_summary_destroy(&cuckoo_net(net)->summary);
	cuckoo_set_exit_net(net);
	mutex_destroy(&cuckoo_net(net)->lock);
}

/* Unhooking does not wait for packets. The core does, between the two exits. */
static struct pernet_operations cuckoo_net_ops = {
	.init = cuckoo_init_net,
	.pre_exit = cuckoo_attach_pre_exit_net,
	.exit = cuckoo_exit_net,
	.id = &cuckoo_net_id,
	.size = sizeof(struct cuckoo_net),
};

static int __init cuckoo_init(void)
{
	int err;

	cuckoo_memory_init();
	err = register_pernet_subsys(&cuckoo_net_ops);
	if (err)
		return err;
	err = cuckoo_chain_init();
	if (err)
		goto undo_net;
	err = cuckoo_xt_init();
	if (err)
		goto undo_chain;
	err = cuckoo_monitor_init();
	if (err)
		goto undo_xt;
	err = cuckoo_dev_init();
	if (!err)
		return 0;

	cuckoo_monitor_exit();
undo_xt:
	cuckoo_xt_exit();
undo_chain:
	cuckoo_chain_exit();
undo_net:
	unregister_pernet_subsys(&cuckoo_net_ops);
	return err;
}

static void __exit cuckoo_exit(void)
{
	cuckoo_dev_exit();
	cuckoo_monitor_exit();
	cuckoo_xt_exit();
	cuckoo_chain_exit();
	unregister_pernet_subsys(&cuckoo_net_ops);
	cuckoo_reject_exit();
	cuckoo_state_exit();
	cuckoo_memory_exit();
}

module_init(cuckoo_init);
module_exit(cuckoo_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Drop or mark packets by cuckoo hash tables");
MODULE_VERSION(CUCKOO_RELEASE);
