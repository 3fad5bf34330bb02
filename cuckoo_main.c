// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/net_namespace.h>

#include "dev/call.h"
#include "hook/helpers.h"

/* Unhooking does not wait for packets. The core does, between the two exits. */
static struct pernet_operations cuckoo_net_ops = {
	.init = cuckoo_ruleset_init,
	.pre_exit = cuckoo_ruleset_pre_exit,
	.exit = cuckoo_ruleset_exit,
	.id = &cuckoo_net_id,
	.size = sizeof(struct cuckoo_net),
};

static int __init cuckoo_init(void)
{
	int err;

	cuckoo_memory_init();
	cuckoo_event_init();
	err = register_pernet_subsys(&cuckoo_net_ops);
	if (err)
		return err;
	err = cuckoo_chain_init();
	if (err)
		goto undo_net;
	err = CUCKOO_HAS_XT ? cuckoo_xt_init() : 0;
	if (err)
		goto undo_chain;
	err = cuckoo_listeners_init();
	if (err)
		goto undo_xt;
	err = cuckoo_dev_init();
	if (!err)
		return 0;

	cuckoo_listeners_exit();
undo_xt:
	if (CUCKOO_HAS_XT)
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
	cuckoo_listeners_exit();
	if (CUCKOO_HAS_XT)
		cuckoo_xt_exit();
	cuckoo_chain_exit();
	unregister_pernet_subsys(&cuckoo_net_ops);
	cuckoo_xdp_exit();
	cuckoo_reject_exit();
	if (CUCKOO_HAS_STATE)
		cuckoo_state_exit();
	cuckoo_memory_exit();
}

module_init(cuckoo_init);
module_exit(cuckoo_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Drop or mark packets by cuckoo hash tables");
MODULE_VERSION(CUCKOO_RELEASE);
