// SPDX-License-Identifier: GPL-2.0
/*
 * The general path, which every option has its place in: parse, decide, and then
 * write, count, act and tell. The short cuts in cuckoo_netfilter.c come here, with
 * nothing done, for whatever they cannot finish.
 */
#include "hook/helpers.h"
#include "hook/position.h"

/* One packet at one rule. */
struct evaluation {
	const struct cuckoo_rule *rule;
	const struct sk_buff *skb;
	const struct nf_hook_state *state;
	struct cuckoo_packet packet;
	struct cuckoo_verdict verdicts[2];
};

/* Asking costs a lookup, so it waits until the answer matters. */
static bool is_spared(const struct evaluation *e)
{
	const struct cuckoo_attach *options = &e->rule->at->options;

	return CUCKOO_HAS_STATE && options->flags & CUCKOO_ATTACH_STATE_NEW &&
	       cuckoo_state_is_answered(e->skb, e->state, options->priority);
}

static void verdict_without_key(struct evaluation *e, int outcome)
{
	bool drop =
		outcome == CUCKOO_MALFORMED &&
		!(e->rule->at->options.flags & CUCKOO_ATTACH_PASS_MALFORMED);

	e->verdicts->outcome = outcome;
	e->verdicts->action =
		(struct cuckoo_action){ drop ? CUCKOO_ACTION_DROP :
					       CUCKOO_ACTION_PASS };
	e->verdicts->view = NULL;
	e->verdicts->swap = false;
}

/* Fills the verdicts, and returns whether there was a key to look up. */
static bool decide(struct evaluation *e, const struct cuckoo_rule *rule,
		   const struct sk_buff *skb, const struct nf_hook_state *state,
		   u32 tokens)
{
	const struct cuckoo_attachment *at = rule->at;
	int ret = cuckoo_packet_read(skb, state, &at->scope, &e->packet);

	e->rule = rule;
	e->skb = skb;
	e->state = state;
	/* In a meter the lookup itself spends a token. */
	if (!ret && at->meters && is_spared(e))
		ret = CUCKOO_SKIPPED;
	if (!ret) {
		cuckoo_decide(e->verdicts, rule->def, &e->packet,
			      at->options.match, &rule->miss, tokens);
		if (rule->effects & BIT(e->verdicts->outcome) && !at->meters &&
		    is_spared(e))
			ret = CUCKOO_SKIPPED;
	}
	if (ret)
		verdict_without_key(e, ret);
	return !ret;
}

static struct cuckoo_event_source event_source(const struct evaluation *e)
{
	const struct cuckoo_rule *rule = e->rule;

	return (struct cuckoo_event_source){
		.skb = e->skb,
		.state = e->state,
		.rule = rule,
		.set = rule->at->options.set.name,
		.def = rule->def,
		.view = e->verdicts->view,
		.swap = e->verdicts->swap,
	};
}

/* A tap on netlink carries what is told, and would tell of that. */
static bool is_netlink(const struct evaluation *e)
{
	return e->state->out && e->state->out->type == ARPHRD_NETLINK;
}

/* A key that is learnt, or with @pretend probably would be, is a hit. */
static void learn(struct evaluation *e, bool pretend)
{
	struct cuckoo_event_source source = event_source(e);
	struct cuckoo_verdict *verdict = e->verdicts;

	if (verdict->outcome != CUCKOO_MISS ||
	    !(e->rule->at->options.flags & CUCKOO_ATTACH_LEARN))
		return;
	verdict->value = (struct cuckoo_value){};
	if (pretend ? !cuckoo_learn_has_room(e->rule->contents) :
		      !cuckoo_event_add_key(&source, &verdict->value))
		return;
	verdict->outcome = CUCKOO_HIT;
	verdict->action = cuckoo_entry_action(e->rule->def, &verdict->value);
}

/* The packet is read again, so that lacking the other key changes no verdict. */
static noinline void add_to_other(const struct evaluation *e,
				  struct cuckoo_size size)
{
	struct cuckoo_event_source source = event_source(e);
	const struct cuckoo_attachment *at = e->rule->at;
	struct cuckoo_packet packet;
	struct cuckoo_value value;

	if (cuckoo_packet_read(e->skb, e->state, &at->add_to_scope, &packet))
		return;
	source.set = at->options.add_to;
	source.def = e->rule->add_to;
	source.view = &packet.view;
	if (cuckoo_event_add_key(&source, &value))
		cuckoo_entry_count(source.def->contents, &value, size.packets,
				   size.bytes);
}

static void sets_write(struct evaluation *e, struct cuckoo_size size)
{
	const struct cuckoo_verdict *verdict = e->verdicts;
	const struct cuckoo_rule *rule = e->rule;

	if (!rule->dry_run && verdict->outcome == CUCKOO_HIT &&
	    rule->at->options.flags &
		    (CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH))
		cuckoo_learn_refresh(rule->def, verdict->view, verdict->swap,
				     &verdict->value);
	learn(e, rule->dry_run);
	if (!rule->dry_run && verdict->outcome == CUCKOO_HIT && rule->add_to)
		add_to_other(e, size);
}

static void entries_count(const struct evaluation *e, struct cuckoo_size size)
{
	const struct cuckoo_verdict *first = e->verdicts, *second = first + 1;

	if (first->spent || second->spent)
		return;
	cuckoo_entry_count(e->rule->contents, &first->value, size.packets,
			   size.bytes);
	if (second->outcome == CUCKOO_HIT &&
	    !cuckoo_value_same_cell(&second->value, &first->value))
		cuckoo_entry_count(e->rule->contents, &second->value,
				   size.packets, size.bytes);
}

static void verdict_tell(const struct evaluation *e)
{
	struct cuckoo_event_source source = event_source(e);

	if (e->rule->at->options.log.count)
		cuckoo_log(e->rule->at, e->skb, e->state, e->verdicts);
	source.outcome = e->verdicts->outcome;
	source.action = e->verdicts->action;
	if (cuckoo_event_is_due(e->rule))
		cuckoo_event_send(&source);
}

int cuckoo_evaluate(const struct cuckoo_rule *rule, struct sk_buff *skb,
		    const struct nf_hook_state *state)
{
	struct cuckoo_size size = cuckoo_packet_size(skb, state);
	struct evaluation e __uninitialized;
	struct cuckoo_verdict *verdict = e.verdicts;
	int ret;

	if (decide(&e, rule, skb, state, cuckoo_tokens(rule->def, size)) &&
	    rule->at->writes && !is_netlink(&e))
		sets_write(&e, size);
	if (verdict->outcome == CUCKOO_HIT)
		entries_count(&e, size);
	cuckoo_count(rule, verdict->outcome, verdict->action.type,
		     size.packets);
	ret = cuckoo_act(rule, skb, verdict->action);
	if (cuckoo_action_is_told(verdict->action.type) && !is_netlink(&e))
		verdict_tell(&e);
	if (verdict->action.type == CUCKOO_ACTION_REJECT && !rule->dry_run &&
	    skb)
		cuckoo_reject(skb, state);
	return ret;
}

static noinline struct cuckoo_action
action_foresee(const struct cuckoo_rule *rule, const struct sk_buff *skb,
	       const struct nf_hook_state *state)
{
	struct evaluation e;

	decide(&e, rule, skb, state, 0);
	learn(&e, true);
	return e.verdicts->action;
}

int cuckoo_probe(const struct cuckoo_rule *rule, struct sk_buff *skb,
		 const struct nf_hook_state *state)
{
	return cuckoo_act(rule, skb, action_foresee(rule, skb, state));
}

static bool rule_names(const struct cuckoo_rule *rule,
		       const struct net_device *dev)
{
	return dev && !strcmp((const char *)&rule->dev, dev->name);
}

bool cuckoo_later_set_drops(const struct cuckoo_rule *rule,
			    const struct sk_buff *skb,
			    const struct nf_hook_state *state,
			    const struct cuckoo_position *position)
{
	const struct cuckoo_rule *later;
	u32 type;

	for (later = rule + 1; later <= rule + rule->followers; later++) {
		if (later->def == rule->def || later->dry_run ||
		    !(rule_names(later, position->dev) ||
		      (!position->from_host &&
		       (!later->dev.words[0] ||
			rule_names(later, position->vrf)))))
			continue;
		type = action_foresee(later, skb, state).type;
		if (type == CUCKOO_ACTION_ACCEPT || cuckoo_action_drops(type))
			return cuckoo_action_drops(type);
	}
	return false;
}
