// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family, and the sockets that listen to it. */
#include <net/genetlink.h>

#include "hook/event.h"

#define PACKET_KINDS (CUCKOO_LISTEN_DROPS | CUCKOO_LISTEN_OTHERS)

static struct genl_family family;

/* @event may be NULL. */
static struct sk_buff *message_new(const struct cuckoo_listener *listener,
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

int cuckoo_listener_send(struct cuckoo_listener *listener,
			 const struct cuckoo_event *event)
{
	struct sk_buff *skb = message_new(listener, event, GFP_ATOMIC);

	return skb ? genlmsg_unicast(sock_net(listener->socket), skb,
				     listener->portid) :
		     -ENOMEM;
}

static struct cuckoo_listener *listener_find(struct cuckoo_net *cn, u32 portid)
{
	struct cuckoo_listener *listener;

	lockdep_assert_held(&cn->lock);
	list_for_each_entry(listener, &cn->listeners, link)
		if (listener->portid == portid)
			return listener;
	return NULL;
}

static void observer_update(struct cuckoo_net *cn)
{
	struct cuckoo_listener *listener;
	u32 kinds = 0;

	list_for_each_entry(listener, &cn->listeners, link)
		kinds |= listener->wanted;
	WRITE_ONCE(cn->observer.changed,
		   kinds & CUCKOO_LISTEN_CHANGES ? cuckoo_event_change : NULL);
}

static struct cuckoo_listener *listener_new(struct cuckoo_net *cn,
					    const struct sock *socket,
					    struct genl_info *info)
{
	const struct nlattr *set = info->attrs[CUCKOO_ATTR_SET],
			    *kinds = info->attrs[CUCKOO_ATTR_KINDS];
	u32 wanted = kinds ? nla_get_u32(kinds) : PACKET_KINDS;
	struct cuckoo_listener *listener;
	unsigned int count = 0;

	if (wanted & ~(PACKET_KINDS | CUCKOO_LISTEN_CHANGES))
		return ERR_PTR(-EINVAL);
	list_for_each_entry(listener, &cn->listeners, link)
		count++;
	if (count == CUCKOO_LISTENERS_MAX)
		return ERR_PTR(-EUSERS);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	if (!listener)
		return ERR_PTR(-ENOMEM);
	if (wanted & PACKET_KINDS && cuckoo_samplers_new(listener)) {
		cuckoo_samplers_free(listener);
		kfree(listener);
		return ERR_PTR(-ENOMEM);
	}
	listener->socket = socket;
	listener->portid = info->snd_portid;
	listener->wanted = wanted;
	if (set)
		strscpy(listener->set, nla_data(set), sizeof(listener->set));
	list_add_tail_rcu(&listener->link, &cn->listeners);
	observer_update(cn);
	return listener;
}

static void listener_free(struct cuckoo_net *cn,
			  struct cuckoo_listener *listener)
{
	list_del_rcu(&listener->link);
	observer_update(cn);
	synchronize_rcu_expedited();
	cuckoo_samplers_free(listener);
	kfree(listener);
}

/* First for a change that is about to set the flag, and then for one that has seen it. */
static void listener_unblock(struct cuckoo_listener *listener)
{
	synchronize_rcu_expedited();
	WRITE_ONCE(listener->full, false);
	synchronize_rcu_expedited();
}

static int listen_command(struct sk_buff *request, struct genl_info *info)
{
	struct cuckoo_net *cn = cuckoo_net(genl_info_net(info));
	struct sk_buff *reply = NULL;
	struct cuckoo_listener *listener;

	mutex_lock(&cn->lock);
	listener = listener_find(cn, info->snd_portid) ?:
			   listener_new(cn, NETLINK_CB(request).sk, info);
	if (!IS_ERR(listener)) {
		WRITE_ONCE(listener->kinds, info->attrs[CUCKOO_ATTR_PAUSE] ?
						    0 :
						    listener->wanted);
		if (listener->wanted & CUCKOO_LISTEN_CHANGES)
			listener_unblock(listener);
		cuckoo_samplers_flush(listener);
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
	struct cuckoo_listener *listener;
	struct cuckoo_net *cn;

	if (event != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	cn = cuckoo_net(closed->net);
	mutex_lock(&cn->lock);
	listener = listener_find(cn, closed->portid);
	if (listener)
		listener_free(cn, listener);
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
	[CUCKOO_ATTR_KINDS] = { .type = NLA_U32 },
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

int __init cuckoo_listeners_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void cuckoo_listeners_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}

/* A socket holds its namespace, so there are any only when the module goes. */
void cuckoo_listeners_exit_net(struct cuckoo_net *cn)
{
	struct cuckoo_listener *listener, *next;

	list_for_each_entry_safe(listener, next, &cn->listeners, link)
		listener_free(cn, listener);
}
