// SPDX-License-Identifier: GPL-2.0
/*
 * Netfilter runs hooks of equal priority newest first, and NF_ACCEPT from one
 * does not skip the next. So attachments that must have an order share one
 * registered hook: a chain, which lasts while it has any.
 */
#include <linux/netfilter_bridge.h>
#include <linux/rtnetlink.h>

#include "hook/attach.h"
#include "core/memory.h"
#include "core/net.h"
#include "cuckoo_netfilter.h"

#define PLACING (CUCKOO_ATTACH_FIRST | CUCKOO_ATTACH_LAST)
#define KEPT                                                  \
	(CUCKOO_ATTACH_PROTO | CUCKOO_ATTACH_PASS_MALFORMED | \
	 CUCKOO_ATTACH_DRY_RUN)

static const struct {
	u8 pf;
	u8 number;
	u8 lacks; /* fields */
	bool absent;
} hooks[] = {
	[CUCKOO_HOOK_PREROUTING] = { NFPROTO_INET, NF_INET_PRE_ROUTING,
				     CUCKOO_VLAN },
	[CUCKOO_HOOK_INPUT] = { NFPROTO_INET, NF_INET_LOCAL_IN, CUCKOO_VLAN },
	[CUCKOO_HOOK_FORWARD] = { NFPROTO_INET, NF_INET_FORWARD, CUCKOO_VLAN },
	[CUCKOO_HOOK_OUTPUT] = { NFPROTO_INET, NF_INET_LOCAL_OUT,
				 CUCKOO_VLAN | CUCKOO_MACS },
	[CUCKOO_HOOK_POSTROUTING] = { NFPROTO_INET, NF_INET_POST_ROUTING,
				      CUCKOO_VLAN | CUCKOO_MACS },
	[CUCKOO_HOOK_INGRESS] = { NFPROTO_NETDEV, NF_NETDEV_INGRESS, 0,
				  !IS_ENABLED(CONFIG_NETFILTER_INGRESS) },
	[CUCKOO_HOOK_EGRESS] = { NFPROTO_NETDEV, NF_NETDEV_EGRESS, 0,
				 !IS_ENABLED(CONFIG_NETFILTER_EGRESS) },
	[CUCKOO_HOOK_BRIDGE] = { NFPROTO_BRIDGE, NF_BR_PRE_ROUTING, 0,
				 !IS_ENABLED(CONFIG_NETFILTER_FAMILY_BRIDGE) },
};

static bool on_device(u32 hook)
{
	return hooks[hook].pf == NFPROTO_NETDEV;
}

static bool dev_name_valid(const char *name)
{
	size_t length = strnlen(name, CUCKOO_DEV_SIZE);

	return length < CUCKOO_DEV_SIZE && (!length || dev_valid_name(name)) &&
	       !memchr_inv(name + length, 0, CUCKOO_DEV_SIZE - length);
}

static bool ports_valid(const struct cuckoo_attach_ext *options)
{
	unsigned int i;

	for (i = 0; i < CUCKOO_PORT_RANGES_MAX; i++)
		if (options->dports[i].first > options->dports[i].last ||
		    (i >= options->dport_count && options->dports[i].last))
			return false;
	return options->dport_count <= CUCKOO_PORT_RANGES_MAX;
}

static int check_options(const struct cuckoo_attach_ext *options)
{
	if (options->hook >= ARRAY_SIZE(hooks) ||
	    options->match > CUCKOO_MATCH_BOTH ||
	    options->flags & ~(KEPT | PLACING) ||
	    (options->flags & PLACING) == PLACING ||
	    (options->proto && !(options->flags & CUCKOO_ATTACH_PROTO)) ||
	    !options->miss.type || !cuckoo_action_valid(&options->miss) ||
	    !ports_valid(options) || !dev_name_valid(options->dev) ||
	    (on_device(options->hook) && !options->dev[0]) ||
	    memchr_inv(options->reserved, 0, sizeof(options->reserved)))
		return -EINVAL;
	return hooks[options->hook].absent ? -EPROTONOSUPPORT : 0;
}

static int hook(struct net *net, struct cuckoo_chain *chain,
		struct net_device *dev)
{
	int err;

	if (chain->hooked)
		return 0;
	chain->ops.dev = dev;
	err = nf_register_net_hook(net, &chain->ops);
	chain->hooked = !err;
	return err;
}

static void unhook(struct net *net, struct cuckoo_chain *chain)
{
	if (chain->hooked)
		nf_unregister_net_hook(net, &chain->ops);
	chain->hooked = false;
}

static int bind(struct cuckoo_attachment *at, struct net_device *dev)
{
	int err = 0;

	if (on_device(at->options.hook))
		err = hook(dev_net(dev), at->chain, dev);
	if (err)
		return err;
	at->dev = dev;
	WRITE_ONCE(at->ifindex, dev->ifindex);
	return 0;
}

static void unbind(struct cuckoo_attachment *at, struct net_device *dev)
{
	at->dev = NULL;
	WRITE_ONCE(at->ifindex, CUCKOO_NO_DEVICE);
	if (on_device(at->options.hook))
		unhook(dev_net(dev), at->chain);
}

/*
 * A move to another namespace is an UNREGISTER here and a REGISTER there. The former
 * can come again when the name and index are another device's. A device that
 * cannot be given its hooks is refused, rather than left unguarded.
 */
static int device_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct cuckoo_attachment *at;
	int err = 0;

	if (event != NETDEV_REGISTER && event != NETDEV_CHANGENAME &&
	    event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;
	ASSERT_RTNL();
	list_for_each_entry(at, &cuckoo_net(dev_net(dev))->attachments, order) {
		if (event != NETDEV_UNREGISTER &&
		    !strcmp(at->options.dev, dev->name))
			err = bind(at, dev) ?: err;
		else if (at->dev == dev)
			unbind(at, dev);
	}
	return notifier_from_errno(err);
}

static struct notifier_block device_notifier = {
	.notifier_call = device_event,
};

static bool same_chain(const struct cuckoo_attach_ext *a,
		       const struct cuckoo_attach_ext *b)
{
	return a->hook == b->hook && a->priority == b->priority &&
	       (!on_device(a->hook) || !strcmp(a->dev, b->dev));
}

static struct cuckoo_chain *chain_for(struct cuckoo_net *cn,
				      const struct cuckoo_attach_ext *options)
{
	struct cuckoo_attachment *at;
	struct cuckoo_chain *chain;

	list_for_each_entry(at, &cn->attachments, order)
		if (same_chain(&at->options, options))
			return at->chain;
	chain = cuckoo_memory_alloc(sizeof(*chain));
	if (IS_ERR(chain))
		return chain;
	INIT_LIST_HEAD(&chain->attachments);
	chain->ops.hook = cuckoo_netfilter_hook(options->hook);
	chain->ops.priv = chain;
	chain->ops.pf = hooks[options->hook].pf;
	chain->ops.hooknum = hooks[options->hook].number;
	chain->ops.priority = options->priority;
	return chain;
}

/* Finds the attachment its chain, and has netfilter call that if it can yet. */
static int connect(struct net *net, struct cuckoo_attachment *at)
{
	const char *name = at->options.dev;
	struct cuckoo_chain *chain;
	struct net_device *dev;
	int err = 0;

	chain = chain_for(cuckoo_net(net), &at->options);
	if (IS_ERR(chain))
		return PTR_ERR(chain);
	at->chain = chain;
	at->ifindex = name[0] ? CUCKOO_NO_DEVICE : CUCKOO_ANY_DEVICE;
	if (!on_device(at->options.hook))
		err = hook(net, chain, NULL);
	/* Alternative names come and go without an event, so they do not count. */
	dev = __dev_get_by_name(net, name);
	if (!err && dev && !strcmp(dev->name, name))
		err = bind(at, dev);
	if (err && !list_empty(&chain->attachments))
		at->chain = NULL;
	return err;
}

/* Enters it in its chain at the place that it has in the namespace's order. */
static void link(struct cuckoo_net *cn, struct cuckoo_attachment *at)
{
	struct list_head *before = &at->chain->attachments;
	struct cuckoo_attachment *later = at;

	list_for_each_entry_continue(later, &cn->attachments, order) {
		if (later->chain == at->chain) {
			before = &later->link;
			break;
		}
	}
	list_add_tail_rcu(&at->link, before);
}

/* Moves it to @unhooked. It keeps its chain, to free, only if it was the last. */
static void unlink(struct net *net, struct cuckoo_attachment *at,
		   struct list_head *unhooked)
{
	list_del_rcu(&at->link);
	list_move(&at->order, unhooked);
	cuckoo_net(net)->attachment_count--;
	if (list_empty(&at->chain->attachments))
		unhook(net, at->chain);
	else
		at->chain = NULL;
}

/* What an attachment still points to when it is out of use is its own. */
static void attachment_free(struct cuckoo_attachment *at, bool tally)
{
	if (tally)
		free_percpu(at->tally);
	cuckoo_memory_free(at->chain, sizeof(*at->chain));
	if (at->set) {
		cuckoo_set_unuse(at->set, CUCKOO_USE_ATTACHMENT);
		cuckoo_set_put(at->set);
	}
	cuckoo_memory_free(at, sizeof(*at));
}

static void free_all(struct list_head *unhooked, bool tallies)
{
	struct cuckoo_attachment *at, *next;

	list_for_each_entry_safe(at, next, unhooked, order)
		attachment_free(at, tallies);
}

/* Every packet must meet one of the two, so a move lets both run for a while. */
static void succeed(struct net *net, struct cuckoo_attachment *old,
		    struct cuckoo_attachment *new, bool placed,
		    struct list_head *unhooked)
{
	struct cuckoo_net *cn = cuckoo_net(net);

	if (!placed && old->chain == new->chain) {
		list_replace_rcu(&old->link, &new->link);
		list_move(&old->order, unhooked);
		old->chain = NULL;
		return;
	}
	link(cn, new);
	cn->attachment_count++;
	synchronize_net();
	unlink(net, old, unhooked);
}

static bool is_named(const struct cuckoo_attachment *at,
		     const struct cuckoo_detach_ext *which)
{
	return !strcmp(at->set->name, which->set.name) &&
	       (which->flags & CUCKOO_DETACH_ANY_HOOK ||
		at->options.hook == which->hook) &&
	       (which->flags & CUCKOO_DETACH_ANY_DEV ||
		!strcmp(at->options.dev, which->dev));
}

static struct cuckoo_attachment *find(struct cuckoo_net *cn,
				      const struct cuckoo_attach_ext *options)
{
	struct cuckoo_detach_ext which = { options->set,
					   .hook = options->hook };
	struct cuckoo_attachment *at;

	memcpy(which.dev, options->dev, sizeof(which.dev));
	list_for_each_entry(at, &cn->attachments, order)
		if (is_named(at, &which))
			return at;
	return NULL;
}

static int install(struct net *net, struct cuckoo_attachment *new, u32 placing,
		   struct list_head *unhooked)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *old = find(cn, &new->options);
	int err;

	ASSERT_RTNL();
	if (!old && cn->attachment_count == CUCKOO_ATTACHMENTS_MAX)
		return -EMFILE;
	err = connect(net, new);
	if (err)
		return err;

	if (placing == CUCKOO_ATTACH_FIRST)
		list_add(&new->order, &cn->attachments);
	else if (old && !placing)
		list_add(&new->order, &old->order);
	else
		list_add_tail(&new->order, &cn->attachments);
	if (old) {
		free_percpu(new->tally);
		new->tally = old->tally;
		succeed(net, old, new, placing, unhooked);
	} else {
		link(cn, new);
		cn->attachment_count++;
	}
	return 0;
}

static int prepare(struct net *net, struct cuckoo_attachment *at)
{
	struct cuckoo_set *set;
	struct cuckoo_key_layout layout;
	struct cuckoo_spec_ext spec;

	set = cuckoo_set_get(net, at->options.set.name, CUCKOO_USE_ATTACHMENT,
			     &spec);
	if (IS_ERR(set))
		return PTR_ERR(set);
	at->set = set;
	cuckoo_key_layout_init(&layout, &spec);
	if (layout.fields & (hooks[at->options.hook].lacks | CUCKOO_DEV))
		return -EADDRNOTAVAIL;
	cuckoo_netfilter_prepare(at, layout.fields);
	at->tally = alloc_percpu_gfp(struct cuckoo_tally,
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return at->tally ? 0 : -ENOMEM;
}

int cuckoo_attach(struct net *net, const struct cuckoo_attach_ext *options)
{
	struct cuckoo_attachment *at;
	LIST_HEAD(unhooked);
	int err;

	err = check_options(options);
	if (err)
		return err;
	at = cuckoo_memory_alloc(sizeof(*at));
	if (IS_ERR(at))
		return PTR_ERR(at);
	at->options = *options;
	at->options.flags &= KEPT;
	err = prepare(net, at);
	if (!err) {
		rtnl_lock();
		err = install(net, at, options->flags & PLACING, &unhooked);
		rtnl_unlock();
	}
	/* Registering for IPv4 and then failing for IPv6 has shown the chain. */
	if (!list_empty(&unhooked) || (err && at->chain))
		synchronize_net();
	free_all(&unhooked, false);
	if (err)
		attachment_free(at, true);
	return err;
}

int cuckoo_detach(struct net *net, const struct cuckoo_detach_ext *which)
{
	struct cuckoo_attachment *at, *next;
	struct cuckoo_contents *contents;
	LIST_HEAD(unhooked);

	if (which->flags & ~(CUCKOO_DETACH_ANY_HOOK | CUCKOO_DETACH_ANY_DEV) ||
	    which->hook >= ARRAY_SIZE(hooks) || !dev_name_valid(which->dev))
		return -EINVAL;
	contents = cuckoo_set_open(net, &which->set, NULL);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	cuckoo_contents_put(contents);

	rtnl_lock();
	list_for_each_entry_safe(at, next, &cuckoo_net(net)->attachments, order)
		if (is_named(at, which))
			unlink(net, at, &unhooked);
	rtnl_unlock();
	if (list_empty(&unhooked))
		return -ESRCH;
	synchronize_net();
	free_all(&unhooked, true);
	return 0;
}

static void describe(const struct cuckoo_attachment *at,
		     struct cuckoo_attach_ext *out)
{
	unsigned int cpu, i;

	*out = at->options;
	if (at->ifindex == CUCKOO_NO_DEVICE)
		out->flags |= CUCKOO_ATTACH_WAITING;
	memset(out->packets, 0, sizeof(out->packets));
	out->dropped = 0;
	for_each_possible_cpu(cpu) {
		struct cuckoo_tally *tally = per_cpu_ptr(at->tally, cpu);

		for (i = 0; i < CUCKOO_OUTCOMES; i++)
			out->packets[i] += local64_read(&tally->packets[i]);
		out->dropped += local64_read(&tally->dropped);
	}
}

struct cuckoo_attach_ext *cuckoo_attach_list(struct net *net, u32 *count)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *at;
	struct cuckoo_attach_ext *all;

	*count = 0;
	rtnl_lock();
	all = kvmalloc_array(cn->attachment_count, sizeof(*all),
			     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (all)
		list_for_each_entry(at, &cn->attachments, order)
			describe(at, &all[(*count)++]);
	rtnl_unlock();
	return all;
}

void cuckoo_attach_zero(struct net *net, const char *name)
{
	struct cuckoo_attachment *at;
	unsigned int cpu;

	rtnl_lock();
	list_for_each_entry(at, &cuckoo_net(net)->attachments, order)
		if (!strcmp(at->set->name, name))
			for_each_possible_cpu(cpu)
				memset(per_cpu_ptr(at->tally, cpu), 0,
				       sizeof(*at->tally));
	rtnl_unlock();
}

void cuckoo_attach_pre_exit_net(struct net *net)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *at, *next;

	/* Nobody can attach now, and most namespaces need not wait for RTNL. */
	if (!cn->attachment_count)
		return;
	rtnl_lock();
	list_for_each_entry_safe(at, next, &cn->attachments, order)
		unlink(net, at, &cn->unhooked);
	rtnl_unlock();
}

void cuckoo_attach_exit_net(struct net *net)
{
	free_all(&cuckoo_net(net)->unhooked, true);
}

int __init cuckoo_attach_init(void)
{
	return register_netdevice_notifier(&device_notifier);
}

void cuckoo_attach_exit(void)
{
	unregister_netdevice_notifier(&device_notifier);
}
