// SPDX-License-Identifier: GPL-2.0
#include <net/genetlink.h>

#include "hook/monitor.h"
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

DEFINE_STATIC_KEY_FALSE(cuckoo_monitored);
EXPORT_SYMBOL_GPL(cuckoo_monitored);

static DEFINE_MUTEX(listeners_lock);
static struct genl_family family;

/* Returns a message with room for an event, if asked, and that room in *@event. */
static struct sk_buff *message_new(const struct listener *listener,
				   struct cuckoo_event **event, gfp_t gfp)
{
	size_t size = nla_total_size_64bit(sizeof(u64)) +
		      nla_total_size_64bit(sizeof(**event));
	struct sk_buff *skb = genlmsg_new(size, gfp | __GFP_NOWARN);
	void *header;

	if (!skb)
		return NULL;
	header = genlmsg_put(skb, 0, 0, &family, 0, CUCKOO_CMD_NEWS);
	nla_put_u64_64bit(skb, CUCKOO_ATTR_LOST, atomic64_read(&listener->lost),
			  CUCKOO_ATTR_PAD);
	if (event)
		*event = nla_data(nla_reserve_64bit(skb, CUCKOO_ATTR_EVENT,
						    sizeof(**event),
						    CUCKOO_ATTR_PAD));
	genlmsg_end(skb, header);
	return skb;
}

static bool packet_has(const struct cuckoo_news *news, u16 fields,
		       struct cuckoo_packet *packet)
{
	const struct cuckoo_scope scope = {
		.fields = fields,
		.layer = news->at ? news->at->scope.layer : CUCKOO_LAYER_IP,
	};

	return !cuckoo_packet_read(news->skb, news->state, &scope, packet);
}

/* As much as the packet has, whatever the set's key is. */
static void describe_packet(struct cuckoo_event *event,
			    const struct cuckoo_news *news)
{
	struct cuckoo_key *key = &event->packet;
	struct cuckoo_packet packet;
	const struct cuckoo_view *view = &packet.view;

	if (!cuckoo_hook_lacks(event->hook, CUCKOO_FIELD_SMAC) &&
	    packet_has(news, CUCKOO_MACS, &packet)) {
		event->flags |= CUCKOO_EVENT_MACS;
		memcpy(key->smac, view->smac, ETH_ALEN);
		memcpy(key->dmac, view->dmac, ETH_ALEN);
	}
	if (packet_has(news, CUCKOO_FLOW, &packet))
		event->flags |= cuckoo_proto_has_ports(view->proto) ?
					CUCKOO_EVENT_PORTS :
					0;
	else if (!packet_has(news, CUCKOO_ADDRS | CUCKOO_PROTO, &packet))
		return;
	event->flags |= CUCKOO_EVENT_ADDRESSES;
	key->family = view->v6 ? 6 : 4;
	memcpy(key->saddr, view->saddr, view->v6 ? 16 : 4);
	memcpy(key->daddr, view->daddr, view->v6 ? 16 : 4);
	key->proto = view->proto;
	key->sport = view->sport;
	key->dport = view->dport;
}

static void describe_news(struct cuckoo_event *event,
			  const struct cuckoo_news *news)
{
	const struct cuckoo_contents *contents =
		rcu_dereference(news->set->contents);
	struct cuckoo_position place;

	memset(event, 0, sizeof(*event));
	event->time = ktime_get_real_ns();
	memcpy(event->set, news->set->name, sizeof(event->set));
	memcpy(event->fields, contents->spec.fields, sizeof(event->fields));
	cuckoo_position_find(&place, news->skb, news->state);
	if (place.dev)
		strscpy(event->dev, place.dev->name, sizeof(event->dev));

	/* The IP hooks have netfilter's numbers. */
	event->hook = news->at ? news->at->options.hook : news->state->hook;
	if (news->at)
		memcpy(event->name, news->at->options.name,
		       sizeof(event->name));
	if (news->at && news->at->dry_run)
		event->flags |= CUCKOO_EVENT_DRY_RUN;
	if (news->verdict) {
		event->outcome = news->verdict->outcome;
		event->action = news->verdict->action;
	} else {
		event->flags |= CUCKOO_EVENT_ADDED;
	}
	if (event->outcome != CUCKOO_MALFORMED)
		cuckoo_contents_describe(contents, news->view, news->swap,
					 &event->entry);
	describe_packet(event, news);
}

void cuckoo_monitor_tell(const struct cuckoo_news *news)
{
	struct net *net = news->state->net;
	struct listener *listener;

	/* Otherwise netlink thinks that it may sleep. */
	local_bh_disable();
	list_for_each_entry_rcu(listener, &cuckoo_net(net)->listeners, link) {
		struct cuckoo_event *event;
		struct sk_buff *skb;

		if (READ_ONCE(listener->paused) ||
		    (listener->set[0] &&
		     strcmp(listener->set, news->set->name)))
			continue;
		skb = message_new(listener, &event, GFP_ATOMIC);
		if (skb)
			describe_news(event, news);
		if (!skb || genlmsg_unicast(net, skb, listener->portid))
			atomic64_inc(&listener->lost);
	}
	local_bh_enable();
}
EXPORT_SYMBOL_GPL(cuckoo_monitor_tell);

static struct listener *listener_find(struct net *net, u32 portid)
{
	struct listener *listener;

	lockdep_assert_held(&listeners_lock);
	list_for_each_entry(listener, &cuckoo_net(net)->listeners, link)
		if (listener->portid == portid)
			return listener;
	return NULL;
}

static struct listener *listener_new(struct genl_info *info)
{
	struct listener *listener =
		kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	const struct nlattr *set = info->attrs[CUCKOO_ATTR_SET];

	if (!listener)
		return NULL;
	listener->portid = info->snd_portid;
	if (set)
		strscpy(listener->set, nla_data(set), sizeof(listener->set));
	list_add_tail_rcu(&listener->link,
			  &cuckoo_net(genl_info_net(info))->listeners);
	static_branch_inc(&cuckoo_monitored);
	return listener;
}

static void listener_free(struct listener *listener)
{
	list_del_rcu(&listener->link);
	kfree_rcu(listener, rcu);
	static_branch_dec(&cuckoo_monitored);
}

static int listen_command(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *reply = NULL;
	struct listener *listener;

	mutex_lock(&listeners_lock);
	listener = listener_find(genl_info_net(info), info->snd_portid) ?:
			   listener_new(info);
	if (listener) {
		WRITE_ONCE(listener->paused, !!info->attrs[CUCKOO_ATTR_PAUSE]);
		reply = message_new(listener, NULL, GFP_KERNEL);
	}
	mutex_unlock(&listeners_lock);
	if (!reply)
		return -ENOMEM;
	/* If the buffer is full, the socket hears of that as ENOBUFS. */
	genlmsg_reply(reply, info);
	return 0;
}

static int socket_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	const struct netlink_notify *closed = info;
	struct listener *listener;

	if (event != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	mutex_lock(&listeners_lock);
	listener = listener_find(closed->net, closed->portid);
	if (listener)
		listener_free(listener);
	mutex_unlock(&listeners_lock);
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

int __init cuckoo_monitor_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void cuckoo_monitor_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}

/* A socket holds its namespace, so there are any only when the module goes. */
void cuckoo_monitor_exit_net(struct net *net)
{
	struct listener *listener, *next;

	list_for_each_entry_safe(listener, next, &cuckoo_net(net)->listeners,
				 link)
		listener_free(listener);
}
