// SPDX-License-Identifier: GPL-2.0
/* What events say, of packets and of changes. */
#include "hook/event.h"
#include "hook/position.h"

static_assert(sizeof(struct cuckoo_event) == 560);

static u64 sender_salt __read_mostly;

static enum cuckoo_layer layer_of(const struct cuckoo_event_source *source)
{
	return source->rule ? source->rule->at->scope.layer : CUCKOO_LAYER_IP;
}

static bool packet_has(const struct cuckoo_event_source *source, u16 fields,
		       struct cuckoo_packet *packet)
{
	const struct cuckoo_scope scope = { .fields = fields,
					    .layer = layer_of(source) };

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

static noinline void describe_entry(struct cuckoo_event *event,
				    const struct cuckoo_event_source *source)
{
	u16 ends = source->def->contents->layout.fields & CUCKOO_ADDRS;
	struct cuckoo_packet packet;

	if (source->outcome == CUCKOO_MALFORMED ||
	    (!source->view &&
	     cuckoo_packet_read(source->skb, source->state,
				&source->rule->at->scope, &packet)))
		return;
	cuckoo_entry_describe(source->def, source->view ?: &packet.view,
			      source->swap, &event->entry);
	if (ends == (source->swap ? CUCKOO_SADDR : CUCKOO_DADDR))
		event->flags |= CUCKOO_EVENT_DESTINATION;
}

void cuckoo_event_describe(struct cuckoo_event *event,
			   const struct cuckoo_event_source *source)
{
	const struct cuckoo_rule *rule = source->rule;
	struct cuckoo_position position;

	memset(event, 0, sizeof(*event));
	memcpy(event->set, source->set, sizeof(event->set));
	memcpy(event->fields, source->def->spec.fields, sizeof(event->fields));
	cuckoo_position_find(&position, source->skb, source->state);
	if (position.dev)
		strscpy(event->dev, position.dev->name, sizeof(event->dev));

	/* The IP hooks have netfilter's numbers. */
	event->hook = rule ? rule->at->options.hook : source->state->hook;
	if (rule)
		memcpy(event->name, rule->at->options.name,
		       sizeof(event->name));
	if (rule && rule->dry_run)
		event->flags |= CUCKOO_EVENT_DRY_RUN;
	event->outcome = source->outcome;
	event->action = source->action;
	if (!source->action.type)
		event->flags |= CUCKOO_EVENT_ADDED;
	if (cuckoo_action_drops(source->action.type) &&
	    cuckoo_later_set_drops(rule, source->skb, source->state, &position))
		event->flags |= CUCKOO_EVENT_OVERLAP;
	describe_entry(event, source);
	describe_packet(event, source);
}

static __always_inline u64 view_sender(const struct cuckoo_view *view)
{
	u64 word = view->v6 ?
			   cuckoo_fold(get_unaligned((const u64 *)view->saddr) ^
					       sender_salt,
				       GOLDEN_RATIO_64) ^
				   get_unaligned((const u64 *)view->saddr + 1) :
			   get_unaligned((const u32 *)view->saddr);

	return cuckoo_fold(word ^ sender_salt, GOLDEN_RATIO_64);
}

static noinline u64 sender_read(const struct cuckoo_event_source *source)
{
	struct cuckoo_packet packet;

	return packet_has(source, CUCKOO_SADDR, &packet) ?
		       view_sender(&packet.view) :
		       0;
}

/* A hash of the source address. Packets that have none are one sender. */
static u64 sender_of(const struct cuckoo_event_source *source)
{
	struct cuckoo_buffer buffer =
		cuckoo_buffer_of(source->skb, source->state);
	struct cuckoo_view view = {};

	if (layer_of(source) != CUCKOO_LAYER_FRAME_OUT &&
	    cuckoo_packet_plain(&buffer,
				cuckoo_type_at(source->skb, source->state), 0,
				&view))
		return view_sender(&view);
	return sender_read(source);
}

static void packet_tell(const struct cuckoo_event_source *source, u32 weight)
{
	const struct cuckoo_rule *rule = source->rule;
	const struct list_head *listeners =
		rule ? rule->listeners :
		       &cuckoo_net(source->state->net)->listeners;
	u32 kind = cuckoo_action_drops(source->action.type) && !rule->dry_run ?
			   CUCKOO_LISTEN_DROPS :
			   CUCKOO_LISTEN_OTHERS;
	struct cuckoo_listener *listener;

	list_for_each_entry_rcu(listener, listeners, link)
		if (cuckoo_listener_wants(listener, kind, source->set))
			cuckoo_sample(listener, source, sender_of(source),
				      weight);
}

void cuckoo_event_send(const struct cuckoo_event_source *source)
{
	packet_tell(source, cuckoo_thin(source->rule));
}

bool cuckoo_event_add_key(const struct cuckoo_event_source *source,
			  struct cuckoo_value *value)
{
	int ret = cuckoo_learn_add(source->def, source->view, source->swap,
				   value);

	if (ret > 0)
		packet_tell(source, 1);
	return ret >= 0;
}
EXPORT_SYMBOL_GPL(cuckoo_event_add_key);

/* A listener that is behind costs a learning flood one count a key, and no message. */
static void change_send(struct cuckoo_net *cn, struct cuckoo_event *event)
{
	struct cuckoo_listener *listener;
	int err;

	event->time = ktime_get_real_ns();
	rcu_read_lock();
	local_bh_disable();
	list_for_each_entry_rcu(listener, &cn->listeners, link) {
		if (!cuckoo_listener_wants(listener, CUCKOO_LISTEN_CHANGES,
					   event->set))
			continue;
		err = READ_ONCE(listener->full) ?
			      -ENOSPC :
			      cuckoo_listener_send(listener, event);
		if (err == -EAGAIN)
			WRITE_ONCE(listener->full, true);
		if (err)
			atomic64_inc(&listener->lost);
	}
	local_bh_enable();
	rcu_read_unlock();
}

void cuckoo_event_change(const struct cuckoo_observer *observer,
			 const struct cuckoo_contents *contents,
			 enum cuckoo_change change,
			 const struct cuckoo_found *found)
{
	struct cuckoo_event event = { .change = change };

	memcpy(event.set, contents->name, sizeof(event.set));
	memcpy(event.fields, cuckoo_contents_def(contents)->spec.fields,
	       sizeof(event.fields));
	cuckoo_found_export(contents, found, &event.entry.base, true);
	if (!event.entry.base.action.type)
		event.entry.base.action =
			cuckoo_contents_def(contents)->spec.action;
	if (change == CUCKOO_CHANGE_EXPIRE)
		event.entry.base.timeout = 0;
	change_send(container_of(observer, struct cuckoo_net, observer),
		    &event);
}

void cuckoo_event_set(struct cuckoo_net *cn, const char *set,
		      enum cuckoo_change change)
{
	struct cuckoo_event event = { .change = change };

	memcpy(event.set, set, sizeof(event.set));
	change_send(cn, &event);
}

void __init cuckoo_event_init(void)
{
	sender_salt = get_random_u64();
}
