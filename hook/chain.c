// SPDX-License-Identifier: GPL-2.0
#include <linux/netfilter_bridge.h>

#include "core/memory.h"
#include "core/net.h"
#include "cuckoo_netfilter.h"
#include "hook/chain.h"

static const struct {
	u8 pf;
	u8 number;
	bool absent;
} hooks[] = {
	[CUCKOO_HOOK_PREROUTING] = { NFPROTO_INET, NF_INET_PRE_ROUTING },
	[CUCKOO_HOOK_INPUT] = { NFPROTO_INET, NF_INET_LOCAL_IN },
	[CUCKOO_HOOK_FORWARD] = { NFPROTO_INET, NF_INET_FORWARD },
	[CUCKOO_HOOK_OUTPUT] = { NFPROTO_INET, NF_INET_LOCAL_OUT },
	[CUCKOO_HOOK_POSTROUTING] = { NFPROTO_INET, NF_INET_POST_ROUTING },
	[CUCKOO_HOOK_INGRESS] = { NFPROTO_NETDEV, NF_NETDEV_INGRESS,
				  !IS_ENABLED(CONFIG_NETFILTER_INGRESS) },
	[CUCKOO_HOOK_EGRESS] = { NFPROTO_NETDEV, NF_NETDEV_EGRESS,
				 !IS_ENABLED(CONFIG_NETFILTER_EGRESS) },
	[CUCKOO_HOOK_BRIDGE] = { NFPROTO_BRIDGE, NF_BR_PRE_ROUTING,
				 !IS_ENABLED(CONFIG_NETFILTER_FAMILY_BRIDGE) },
};

u8 cuckoo_hook_family(enum cuckoo_hook hook)
{
	return hooks[hook].absent ? NFPROTO_UNSPEC : hooks[hook].pf;
}

static int chain_hook(struct net *net, struct cuckoo_chain *chain,
		      struct net_device *dev)
{
	int err;

	if (chain->hooked)
		return 0;
	chain->ops.dev = dev;
	err = nf_register_net_hook(net, &chain->ops);
	chain->hooked = !err;
	if (err)
		chain->ops.dev = NULL;
	return err == -E2BIG ? -EXFULL : err;
}

static void chain_unhook(struct net *net, struct cuckoo_chain *chain)
{
	if (chain->hooked)
		nf_unregister_net_hook(net, &chain->ops);
	chain->hooked = false;
	chain->ops.dev = NULL;
}

static int device_bind(struct cuckoo_attachment *at, struct net_device *dev)
{
	int err = 0;

	if (cuckoo_hook_needs_dev(at->options.hook))
		err = chain_hook(dev_net(dev), at->chain, dev);
	if (err)
		return err;
	at->dev = dev;
	WRITE_ONCE(at->ifindex, dev->ifindex);
	return 0;
}

static void device_unbind(struct cuckoo_attachment *at, struct net_device *dev)
{
	at->dev = NULL;
	WRITE_ONCE(at->ifindex, CUCKOO_NO_DEVICE);
	if (cuckoo_hook_needs_dev(at->options.hook))
		chain_unhook(dev_net(dev), at->chain);
}

/*
 * A move to another namespace is an UNREGISTER here and a REGISTER there. The former
 * can come again when the name and index are another device's.
 *
 * A device that cannot be given its hooks is refused, rather than left unguarded.
 * A move cannot be refused, but leaves the device down, and coming up can.
 */
static int device_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct cuckoo_attachment *at;
	struct cuckoo_net *cn;
	int err = 0;

	if (event != NETDEV_REGISTER && event != NETDEV_CHANGENAME &&
	    event != NETDEV_PRE_UP && event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;
	cn = cuckoo_net(dev_net(dev));
	mutex_lock(&cn->attach_lock);
	list_for_each_entry(at, &cn->attachments, order) {
		if (event != NETDEV_UNREGISTER &&
		    !strcmp(at->options.dev, dev->name))
			err = device_bind(at, dev) ?: err;
		else if (at->dev == dev || at->chain->ops.dev == dev)
			device_unbind(at, dev);
	}
	mutex_unlock(&cn->attach_lock);
	return notifier_from_errno(err);
}

static struct notifier_block device_notifier = {
	.notifier_call = device_event,
};

/*
 * This needs no RTNL. Whatever happens to the device after it is looked up has its
 * event later still, and that waits for attach_lock.
 */
static int chain_connect(struct net *net, struct cuckoo_attachment *at)
{
	const char *name = at->options.dev;
	struct net_device *dev;
	int err = 0;

	at->ifindex = name[0] ? CUCKOO_NO_DEVICE : CUCKOO_ANY_DEVICE;
	if (!cuckoo_hook_needs_dev(at->options.hook))
		err = chain_hook(net, at->chain, NULL);
	dev = dev_get_by_name(net, name);
	if (!dev)
		return err;
	/* Alternative names come and go without an event, so they do not count. */
	if (!err && !strcmp(dev->name, name))
		err = device_bind(at, dev);
	dev_put(dev);
	return err;
}

static struct cuckoo_steps *steps_of(struct cuckoo_net *cn,
				     const struct cuckoo_chain *chain)
{
	return rcu_dereference_protected(chain->steps,
					 lockdep_is_held(&cn->attach_lock));
}

static void steps_publish(struct cuckoo_net *cn, struct cuckoo_chain *chain,
			  struct cuckoo_steps *steps)
{
	struct cuckoo_steps *old = steps_of(cn, chain);

	rcu_assign_pointer(chain->steps, steps);
	cuckoo_steps_retire(cn, old);
}

static struct cuckoo_chain *chain_new(const struct cuckoo_attach *options)
{
	struct cuckoo_chain *chain =
		cuckoo_memory_alloc_reserved(sizeof(*chain));

	if (IS_ERR(chain))
		return chain;
	RCU_INIT_POINTER(chain->steps, &cuckoo_no_steps);
	chain->ops.hook = cuckoo_netfilter_hook(options->hook);
	chain->ops.priv = chain;
	chain->ops.pf = hooks[options->hook].pf;
	chain->ops.hooknum = hooks[options->hook].number;
	chain->ops.priority = options->priority;
	return chain;
}

static void chain_free(struct rcu_head *rcu)
{
	struct cuckoo_chain *chain =
		container_of(rcu, struct cuckoo_chain, rcu);

	cuckoo_memory_free(chain, sizeof(*chain));
}

/* Even a chain that failed to be hooked for IPv6 may have run for IPv4. */
static void chain_retire(struct net *net, struct cuckoo_chain *chain)
{
	chain_unhook(net, chain);
	steps_publish(cuckoo_net(net), chain, &cuckoo_no_steps);
	call_rcu(&chain->rcu, chain_free);
}

static struct cuckoo_chain *chain_find(struct cuckoo_net *cn,
				       const struct cuckoo_attachment *joiner)
{
	struct cuckoo_attachment *at;

	list_for_each_entry(at, &cn->attachments, order)
		if (at != joiner &&
		    cuckoo_attach_same_chain(&at->options, &joiner->options))
			return at->chain;
	return NULL;
}

int cuckoo_chain_join(struct net *net, struct cuckoo_attachment *at)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_chain *found = at->chain ?: chain_find(cn, at);
	struct cuckoo_steps *steps;
	int err;

	lockdep_assert_held(&cn->attach_lock);
	at->chain = found ?: chain_new(&at->options);
	if (IS_ERR(at->chain))
		return PTR_ERR(at->chain);
	steps = cuckoo_steps_new(cn, at->chain);
	err = PTR_ERR_OR_ZERO(steps) ?: chain_connect(net, at);
	if (!err) {
		steps_publish(cn, at->chain, steps);
		return 0;
	}
	if (!IS_ERR(steps))
		cuckoo_steps_free(steps);
	if (!found)
		chain_retire(net, at->chain);
	return err;
}

void cuckoo_chain_leave(struct net *net, struct cuckoo_attachment *at)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_chain *chain = at->chain;
	struct cuckoo_steps *steps = cuckoo_steps_new(cn, chain);

	if (IS_ERR(steps))
		cuckoo_steps_vacate(steps_of(cn, chain), at);
	else if (steps->count)
		steps_publish(cn, chain, steps);
	else
		chain_retire(net, chain);
}

void cuckoo_chain_count(struct cuckoo_net *cn)
{
	struct cuckoo_attachment *at;

	list_for_each_entry(at, &cn->attachments, order)
		at->chain->counted = false;
	list_for_each_entry(at, &cn->attachments, order) {
		if (!at->chain->counted)
			cuckoo_steps_count(steps_of(cn, at->chain));
		at->chain->counted = true;
	}
}

int __init cuckoo_chain_init(void)
{
	return register_netdevice_notifier(&device_notifier);
}

void cuckoo_chain_exit(void)
{
	unregister_netdevice_notifier(&device_notifier);
}
