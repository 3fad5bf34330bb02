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
	struct sk_buff *skb;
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
		   struct sk_buff *skb, const struct nf_hook_state *state,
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
		e->skb,		  e->state,
		rule->at,	  rule->at->options.set.name,
		rule->def,	  e->verdicts->view,
		e->verdicts->swap
	};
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
static noinline void add_to_other(const struct evaluation *e)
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
	cuckoo_event_add_key(&source, &value);
}

static void sets_write(struct evaluation *e)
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
		add_to_other(e);
}

static void entries_count(const struct evaluation *e, struct cuckoo_size size)
{
	const struct cuckoo_verdict *first = e->verdicts, *second = first + 1;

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
	const struct net_device *out = e->state->out;

	/* A tap on netlink carries what is told, and would tell of that. */
	if (out && out->type == ARPHRD_NETLINK)
		return;
	if (e->rule->at->options.log.count)
		cuckoo_log(e->rule->at, e->skb, e->state, e->verdicts);
	source.verdict = e->verdicts;
	if (!list_empty(e->rule->listeners))
		cuckoo_event_send(&source);
}

int cuckoo_evaluate(const struct cuckoo_rule *rule, struct sk_buff *skb,
		    const struct nf_hook_state *state)
{
	struct cuckoo_size size = cuckoo_packet_size(skb, state);
	struct evaluation e __uninitialized;
	struct cuckoo_verdict *verdict = e.verdicts;
	int ret;

	if (decide(&e, rule, skb, state, size.packets) && rule->at->writes)
		sets_write(&e);
	if (verdict->outcome == CUCKOO_HIT)
		entries_count(&e, size);
	cuckoo_count(rule, verdict->outcome, verdict->action.type,
		     size.packets);
	ret = cuckoo_act(rule, skb, verdict->action);
	if (cuckoo_action_is_told(verdict->action.type))
		verdict_tell(&e);
	if (verdict->action.type == CUCKOO_ACTION_REJECT && !rule->dry_run &&
	    skb)
		cuckoo_reject(skb, state);
	return ret;
}

int cuckoo_probe(const struct cuckoo_rule *rule, struct sk_buff *skb,
		 const struct nf_hook_state *state)
{
	struct evaluation e;

	decide(&e, rule, skb, state, 0);
	learn(&e, true);
	return cuckoo_act(rule, skb, e.verdicts->action);
}
