// SPDX-License-Identifier: GPL-2.0
/*
 * Chains: where they are hooked, and how they get new rules.
 *
 * Two chains cannot change in one step. If a commit moves a drop from a later chain to
 * an earlier one, a packet could pass the first before the change and the second after
 * it. So for one grace period, new rules also ask those that they replace, and a packet
 * that either would drop is dropped.
 */
#include <linux/kmod.h>
#include <linux/netfilter_bridge.h>

#include "hook/ruleset.h"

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
	[CUCKOO_HOOK_XDP] = { NFPROTO_NETDEV, NF_NETDEV_INGRESS,
			      !IS_ENABLED(CONFIG_NETFILTER_INGRESS) },
};

u8 cuckoo_hook_family(enum cuckoo_hook hook)
{
	return hooks[hook].absent ? NFPROTO_UNSPEC : hooks[hook].pf;
}

static int chain_hook(struct cuckoo_net *cn, struct cuckoo_chain *chain,
		      struct net_device *dev)
{
	int err;

	lockdep_assert_held(&cn->lock);
	if (chain->hooked)
		return 0;
	chain->ops.dev = dev;
	err = nf_register_net_hook(cn->net, &chain->ops);
	WRITE_ONCE(chain->hooked, !err);
	if (err)
		chain->ops.dev = NULL;
	return err == -E2BIG ? -EXFULL : err;
}

static void chain_unhook(struct cuckoo_net *cn, struct cuckoo_chain *chain)
{
	lockdep_assert_held(&cn->lock);
	if (chain->hooked)
		nf_unregister_net_hook(cn->net, &chain->ops);
	WRITE_ONCE(chain->hooked, false);
	chain->ops.dev = NULL;
}

static void chain_disconnect(struct cuckoo_net *cn, struct cuckoo_chain *chain)
{
	chain_unhook(cn, chain);
	cuckoo_xdp_leave(chain);
}

/* A hook that stood by for XDP would cost each frame as much again, so it is one or the other. */
static int chain_follow(struct cuckoo_net *cn, struct cuckoo_chain *chain,
			struct net_device *dev, unsigned long event)
{
	u32 mode = chain->hook == CUCKOO_HOOK_XDP ? cuckoo_xdp_mode(dev) : 0;
	int err;

	if (mode) {
		cuckoo_xdp_enter(chain, dev, mode);
		chain_unhook(cn, chain);
		return 0;
	}
	err = chain_hook(cn, chain, dev);
	cuckoo_xdp_leave(chain);
	if (chain->hook == CUCKOO_HOOK_XDP &&
	    (event == NETDEV_UP || event == NETDEV_CHANGENAME))
		cuckoo_xdp_ask(dev);
	return err;
}

/*
 * A move to another namespace is an UNREGISTER here and a REGISTER there. The former
 * can come again when the name and index are another device's.
 *
 * A device that cannot be given its hooks is refused, rather than left unguarded.
 * A move cannot be refused, but leaves the device down, and coming up can.
 *
 * When netlink changes the XDP program of a device that is up, that is a CHANGE.
 */
static int device_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct cuckoo_chain *chain;
	struct cuckoo_net *cn;
	int err = 0;

	if (event != NETDEV_REGISTER && event != NETDEV_CHANGENAME &&
	    event != NETDEV_PRE_UP && event != NETDEV_UP &&
	    event != NETDEV_CHANGE && event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;
	cn = cuckoo_net(dev_net(dev));
	mutex_lock(&cn->lock);
	list_for_each_entry(chain, &cn->chains, link) {
		if (event != NETDEV_UNREGISTER &&
		    !strcmp(chain->dev, dev->name))
			err = chain_follow(cn, chain, dev, event) ?: err;
		else if (chain->ops.dev == dev || chain->xdp_dev == dev)
			chain_disconnect(cn, chain);
	}
	mutex_unlock(&cn->lock);
	return notifier_from_errno(err);
}

static struct notifier_block device_notifier = {
	.notifier_call = device_event,
};

/*
 * This needs no RTNL. Whatever happens to the device after it is looked up has its
 * event later still, and that waits for the namespace's lock.
 */
static int chain_connect(struct cuckoo_net *cn, struct cuckoo_chain *chain)
{
	struct net_device *dev;
	int err = 0;

	if (!chain->dev[0])
		return chain_hook(cn, chain, NULL);
	dev = dev_get_by_name(cn->net, chain->dev);
	if (!dev)
		return 0;
	/* Alternative names come and go without an event, so they do not count. */
	if (!strcmp(dev->name, chain->dev))
		err = chain_hook(cn, chain, dev);
	dev_put(dev);
	return err;
}

struct cuckoo_chain *cuckoo_chain_get(struct cuckoo_net *cn,
				      const struct cuckoo_attach *options)
{
	const char *dev = cuckoo_hook_needs_dev(options->hook) ? options->dev :
								 "";
	int priority = options->hook == CUCKOO_HOOK_XDP ? INT_MIN :
							  options->priority;
	struct cuckoo_chain *chain;
	int err;

	list_for_each_entry(chain, &cn->chains, link)
		if (chain->hook == options->hook &&
		    chain->ops.priority == priority && !strcmp(chain->dev, dev))
			return chain;
	chain = kzalloc(sizeof(*chain), GFP_CUCKOO_CALL);
	if (!chain)
		return ERR_PTR(-ENOMEM);
	RCU_INIT_POINTER(chain->rules, &cuckoo_no_rules);
	chain->hook = options->hook;
	strscpy(chain->dev, dev, sizeof(chain->dev));
	chain->ops.hook = cuckoo_netfilter_hook(options->hook);
	chain->ops.priv = chain;
	chain->ops.pf = hooks[options->hook].pf;
	chain->ops.hooknum = hooks[options->hook].number;
	chain->ops.priority = priority;
	/* The tool is about to need it, and a program cannot load a module. */
	if (options->hook == CUCKOO_HOOK_XDP)
		request_module("cuckoo_xdp");

	mutex_lock(&cn->lock);
	list_add_tail(&chain->link, &cn->chains);
	err = chain_connect(cn, chain);
	mutex_unlock(&cn->lock);
	return err ? ERR_PTR(err) : chain;
}

static struct cuckoo_rules *rules_of(const struct cuckoo_chain *chain)
{
	return rcu_dereference_protected(chain->rules, 1);
}

/* Counts the rules of each chain, and sees which differ from those in force. */
static void chains_compare(struct cuckoo_commit *commit)
{
	const struct cuckoo_attachment *at;
	const struct cuckoo_rules *rules;
	struct cuckoo_chain *chain;
	u32 i, n;

	for (i = 0; i < commit->attachments.count; i++) {
		at = commit->attachments.at[i];
		chain = at->chain;
		rules = rules_of(chain);
		n = chain->count++;
		chain->changed |= n >= rules->count ||
				  rules->rule[n].at != at ||
				  rules->rule[n].def != at->set->next ||
				  (at->add_to &&
				   rules->rule[n].add_to != at->add_to->next);
	}
}

static void rule_fill(struct cuckoo_rule *rule,
		      const struct cuckoo_attachment *at)
{
	*rule = at->rule;
	rule->def = at->set->next;
	rule->contents = rule->def->contents;
	rule->add_to = at->add_to ? at->add_to->next : NULL;
	if (rule->def->spec.flags & CUCKOO_SET_QUOTA)
		rule->effects |= BIT(CUCKOO_HIT);
	/* The attachment's own only says that it wants one. */
	rule->lane &= at->set->member.lane;
}

int cuckoo_chains_prepare(struct cuckoo_commit *commit)
{
	struct cuckoo_net *cn = commit->cn;
	struct cuckoo_rules *rules;
	struct cuckoo_chain *chain;
	u32 i;

	chains_compare(commit);
	list_for_each_entry(chain, &cn->chains, link) {
		if (!chain->changed && chain->count == rules_of(chain)->count)
			continue;
		rules = cuckoo_rules_new(&cn->account, chain->count,
					 rules_of(chain));
		if (IS_ERR(rules))
			return PTR_ERR(rules);
		rules->summary = &cn->summary;
		chain->other = rules;
		commit->changed_chains++;
	}
	for (i = commit->attachments.count; i--;) {
		chain = commit->attachments.at[i]->chain;
		if (chain->other)
			rule_fill(&chain->other->rule[--chain->count],
				  commit->attachments.at[i]);
	}
	list_for_each_entry(chain, &cn->chains, link)
		if (chain->other && cuckoo_rules_link(chain->other))
			return -ENOMEM;
	return 0;
}

void cuckoo_chains_publish(struct cuckoo_commit *commit)
{
	struct cuckoo_chain *chain;

	list_for_each_entry(chain, &commit->cn->chains, link) {
		if (!chain->other)
			continue;
		if (commit->changed_chains > 1)
			chain->other->previous = rules_of(chain);
		else
			cuckoo_rules_stand_alone(chain->other);
		chain->other =
			rcu_replace_pointer(chain->rules, chain->other,
					    lockdep_is_held(&commit->cn->lock));
	}
}

void cuckoo_chains_settle(struct cuckoo_commit *commit)
{
	struct cuckoo_chain *chain;

	if (commit->changed_chains <= 1)
		return;
	list_for_each_entry(chain, &commit->cn->chains, link)
		if (chain->other)
			cuckoo_rules_stand_alone(rules_of(chain));
	synchronize_rcu_expedited();
}

/* Packets may still be in a chain that has just been unhooked. */
static void chain_free(struct rcu_head *rcu)
{
	struct cuckoo_chain *chain =
		container_of(rcu, struct cuckoo_chain, rcu);

	cuckoo_rules_free(NULL, rules_of(chain));
	kfree(chain);
}

void cuckoo_chains_finish(struct cuckoo_net *cn)
{
	struct cuckoo_chain *chain, *next;

	list_for_each_entry_safe(chain, next, &cn->chains, link) {
		cuckoo_rules_free(&cn->account, chain->other);
		chain->other = NULL;
		chain->count = 0;
		chain->changed = false;
		if (rules_of(chain)->count)
			continue;
		mutex_lock(&cn->lock);
		chain_disconnect(cn, chain);
		list_del(&chain->link);
		mutex_unlock(&cn->lock);
		cuckoo_rules_uncharge(&cn->account, rules_of(chain));
		call_rcu(&chain->rcu, chain_free);
	}
}

void cuckoo_chains_fold(struct cuckoo_net *cn)
{
	struct cuckoo_chain *chain;

	lockdep_assert_held(&cn->commit_lock);
	list_for_each_entry(chain, &cn->chains, link)
		cuckoo_rules_fold(rules_of(chain));
}

void cuckoo_chains_empty(struct cuckoo_net *cn)
{
	struct cuckoo_chain *chain;

	mutex_lock(&cn->lock);
	list_for_each_entry(chain, &cn->chains, link) {
		chain_disconnect(cn, chain);
		chain->other = rcu_replace_pointer(chain->rules,
						   &cuckoo_no_rules,
						   lockdep_is_held(&cn->lock));
	}
	mutex_unlock(&cn->lock);
}

int __init cuckoo_chain_init(void)
{
	return register_netdevice_notifier(&device_notifier);
}

void cuckoo_chain_exit(void)
{
	unregister_netdevice_notifier(&device_notifier);
}
