// SPDX-License-Identifier: GPL-2.0
#include <net/genetlink.h>

#include "hook/helpers.h"
#include "hook/position.h"
#include "include/uapi/linux/cuckoo_monitor.h"

static_assert(sizeof(struct cuckoo_event) == 536);

struct listener {
	struct list_head link; /* RCU */
	u32 portid;
	bool paused;
	char set[CUCKOO_NAME_SIZE]; /* empty for all */
	atomic64_t lost;
	struct rcu_head rcu;
};

static struct genl_family family;

/* @event may be NULL. */
static struct sk_buff *message_new(const struct listener *listener,
				   const struct cuckoo_event *event, gfp_t gfp)
{
	size_t size = nla_total_size_64bit(sizeof(u64)) +
		      nla_total_size_64bit(sizeof(*event));
	struct sk_buff *skb = genlmsg_new(size, gfp | __GFP_NOWARN);
	void *header;

	if (!skb)
		return NULL;
	header = genlmsg_put(skb, 0, 0, &family, 0, CUCKOO_CMD_NEWS);
	nla_put_u64_64bit(skb, CUCKOO_ATTR_LOST, atomic64_read(&listener->lost),
			  CUCKOO_ATTR_PAD);
	if (event)
		nla_put_64bit(skb, CUCKOO_ATTR_EVENT, sizeof(*event), event,
			      CUCKOO_ATTR_PAD);
	genlmsg_end(skb, header);
	return skb;
}

static bool packet_has(const struct cuckoo_event_source *source, u16 fields,
		       struct cuckoo_packet *packet)
{
	const struct cuckoo_scope scope = {
		.fields = fields,
		.layer = source->at ? source->at->scope.layer : CUCKOO_LAYER_IP,
	};

	return !cuckoo_packet_read(source->skb, source->state, &scope, packet);
}

/* As much as the packet has, whatever the set's key is. */
static noinline void describe_packet(struct cuckoo_event *event,
				     const struct cuckoo_event_source *source)
{
	struct cuckoo_key *key = &event->packet;
	struct cuckoo_packet packet;
	const struct cuckoo_view *view = &packet.view;

	if (!cuckoo_hook_lacks(event->hook, CUCKOO_FIELD_SMAC) &&
	    packet_has(source, CUCKOO_MACS, &packet)) {
		event->flags |= CUCKOO_EVENT_MACS;
		memcpy(key->smac, view->smac, ETH_ALEN);
		memcpy(key->dmac, view->dmac, ETH_ALEN);
	}
	if (packet_has(source, CUCKOO_FLOW, &packet))
		event->flags |= cuckoo_proto_has_ports(view->proto) ?
					CUCKOO_EVENT_PORTS :
					0;
	else if (!packet_has(source, CUCKOO_ADDRS | CUCKOO_PROTO, &packet))
		return;
	event->flags |= CUCKOO_EVENT_ADDRESSES;
	key->family = view->v6 ? 6 : 4;
	memcpy(key->saddr, view->saddr, view->v6 ? 16 : 4);
	memcpy(key->daddr, view->daddr, view->v6 ? 16 : 4);
	key->proto = view->proto;
	key->sport = view->sport;
	key->dport = view->dport;
}

static void event_describe(struct cuckoo_event *event,
			   const struct cuckoo_event_source *source)
{
	struct cuckoo_position position;

	memset(event, 0, sizeof(*event));
	event->time = ktime_get_real_ns();
	memcpy(event->set, source->set, sizeof(event->set));
	memcpy(event->fields, source->def->spec.fields, sizeof(event->fields));
	cuckoo_position_find(&position, source->skb, source->state);
	if (position.dev)
		strscpy(event->dev, position.dev->name, sizeof(event->dev));

	/* The IP hooks have netfilter's numbers. */
	event->hook = source->at ? source->at->options.hook :
				   source->state->hook;
	if (source->at)
		memcpy(event->name, source->at->options.name,
		       sizeof(event->name));
	if (source->at && source->at->rule.dry_run)
		event->flags |= CUCKOO_EVENT_DRY_RUN;
	if (source->verdict) {
		event->outcome = source->verdict->outcome;
		event->action = source->verdict->action;
	} else {
		event->flags |= CUCKOO_EVENT_ADDED;
	}
	if (event->outcome != CUCKOO_MALFORMED)
		cuckoo_entry_describe(source->def, source->view, source->swap,
				      &event->entry);
	describe_packet(event, source);
}

void cuckoo_event_send(const struct cuckoo_event_source *source)
{
	struct net *net = source->state->net;
	struct cuckoo_event event __uninitialized;
	struct listener *listener;
	bool described = false;
	struct sk_buff *skb;

	/* Otherwise netlink thinks that it may sleep. */
	local_bh_disable();
	list_for_each_entry_rcu(listener, &cuckoo_net(net)->listeners, link) {
		if (READ_ONCE(listener->paused) ||
		    (listener->set[0] && strcmp(listener->set, source->set)))
			continue;
		if (!described)
			event_describe(&event, source);
		described = true;
		skb = message_new(listener, &event, GFP_ATOMIC);
		if (!skb || genlmsg_unicast(net, skb, listener->portid))
			atomic64_inc(&listener->lost);
	}
	local_bh_enable();
}

bool cuckoo_event_add_key(const struct cuckoo_event_source *source,
			  struct cuckoo_value *value)
{
	int ret = cuckoo_learn_add(source->def, source->view, source->swap,
				   value);

	if (ret > 0 && !list_empty(&cuckoo_net(source->state->net)->listeners))
		cuckoo_event_send(source);
	return ret >= 0;
}
EXPORT_SYMBOL_GPL(cuckoo_event_add_key);

static struct listener *listener_find(struct cuckoo_net *cn, u32 portid)
{
	struct listener *listener;

	lockdep_assert_held(&cn->lock);
	list_for_each_entry(listener, &cn->listeners, link)
		if (listener->portid == portid)
			return listener;
	return NULL;
}

static struct listener *listener_new(struct cuckoo_net *cn,
				     struct genl_info *info)
{
	const struct nlattr *set = info->attrs[CUCKOO_ATTR_SET];
	struct listener *listener;
	unsigned int count = 0;

	list_for_each_entry(listener, &cn->listeners, link)
		count++;
	if (count == CUCKOO_LISTENERS_MAX)
		return ERR_PTR(-EUSERS);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	if (!listener)
		return ERR_PTR(-ENOMEM);
	listener->portid = info->snd_portid;
	if (set)
		strscpy(listener->set, nla_data(set), sizeof(listener->set));
	list_add_tail_rcu(&listener->link, &cn->listeners);
	return listener;
}

static void listener_free(struct listener *listener)
{
	list_del_rcu(&listener->link);
	kfree_rcu(listener, rcu);
}

static int listen_command(struct sk_buff *request, struct genl_info *info)
{
	struct cuckoo_net *cn = cuckoo_net(genl_info_net(info));
	struct sk_buff *reply = NULL;
	struct listener *listener;

	mutex_lock(&cn->lock);
	listener = listener_find(cn, info->snd_portid) ?:
							 listener_new(cn, info);
	if (!IS_ERR(listener)) {
		WRITE_ONCE(listener->paused, !!info->attrs[CUCKOO_ATTR_PAUSE]);
		reply = message_new(listener, NULL, GFP_KERNEL);
	}
	mutex_unlock(&cn->lock);
	if (!reply)
		return PTR_ERR_OR_ZERO(listener) ?: -ENOMEM;
	/* If the buffer is full, the socket hears of that as ENOBUFS. */
	genlmsg_reply(reply, info);
	return 0;
}

static int socket_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	const struct netlink_notify *closed = info;
	struct listener *listener;
	struct cuckoo_net *cn;

	if (event != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	cn = cuckoo_net(closed->net);
	mutex_lock(&cn->lock);
	listener = listener_find(cn, closed->portid);
	if (listener)
		listener_free(listener);
	mutex_unlock(&cn->lock);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = {
	.notifier_call = socket_event,
};

static const struct nla_policy policy[] = {
	[CUCKOO_ATTR_SET] = { .type = NLA_NUL_STRING,
			      .len = CUCKOO_NAME_SIZE - 1 },
	[CUCKOO_ATTR_PAUSE] = { .type = NLA_FLAG },
};

static const struct genl_small_ops commands[] = {
	{
		.cmd = CUCKOO_CMD_LISTEN,
		.doit = listen_command,
		.flags = GENL_UNS_ADMIN_PERM,
	},
};

static struct genl_family family __ro_after_init = {
	.name = CUCKOO_GENL_NAME,
	.version = CUCKOO_GENL_VERSION,
	.maxattr = ARRAY_SIZE(policy) - 1,
	.policy = policy,
	.netnsok = true,
	.small_ops = commands,
	.n_small_ops = ARRAY_SIZE(commands),
	.module = THIS_MODULE,
};

int __init cuckoo_events_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void cuckoo_events_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}

/* A socket holds its namespace, so there are any only when the module goes. */
void cuckoo_events_exit_net(struct cuckoo_net *cn)
{
	struct listener *listener, *next;

	list_for_each_entry_safe(listener, next, &cn->listeners, link)
		listener_free(listener);
}
