// SPDX-License-Identifier: GPL-2.0
/*
 * The general path, which every option has its place in. The short cuts in
 * cuckoo_netfilter.c come here, with nothing done, for whatever they cannot finish.
 */
#include "hook/judge.h"
#include "hook/log.h"
#include "hook/monitor.h"
#include "hook/position.h"
#include "hook/reject.h"
#include "hook/state.h"
#include "hook/write.h"

/* One packet before one attachment. */
struct hearing {
	struct cuckoo_attachment *at;
	struct sk_buff *skb;
	const struct nf_hook_state *state;
	struct cuckoo_contents *contents;
	struct cuckoo_packet packet;
	struct cuckoo_verdict verdict;
	struct cuckoo_verdict other; /* of a second key, if it has one */
};

static void scope_init(struct cuckoo_scope *scope,
		       const struct cuckoo_attach *options, u16 fields)
{
	if (options->hook == CUCKOO_HOOK_EGRESS)
		scope->layer = CUCKOO_LAYER_FRAME_OUT;
	else if (cuckoo_hook_sees_frames(options->hook))
		scope->layer = CUCKOO_LAYER_FRAME_IN;
	else
		scope->layer = CUCKOO_LAYER_IP;
	if (options->match != CUCKOO_MATCH_DST)
		scope->fields |= fields;
	if (options->match != CUCKOO_MATCH_SRC)
		scope->fields |= cuckoo_fields_swap(fields);
	scope->skip_discovery = scope->layer == CUCKOO_LAYER_IP &&
				!(fields & CUCKOO_MACS);
}

/* Once a token is spent, nothing may be left to ask or to do. */
static bool meter_is_plain(const struct cuckoo_attachment *at, u16 fields)
{
	return cuckoo_fields_one_address(fields) &&
	       at->miss.type == CUCKOO_ACTION_PASS &&
	       !(at->options.flags & CUCKOO_ATTACH_STATE_NEW);
}

static void choose_short_cut(struct cuckoo_attachment *at, u16 fields)
{
	/* A key of one field has the same bytes as source and as destination. */
	at->swap = at->options.match == CUCKOO_MATCH_DST;
	if (fields == CUCKOO_DADDR || fields == CUCKOO_DMAC)
		at->swap = !at->swap;
	if (at->meters)
		at->quick = meter_is_plain(at, fields) ? CUCKOO_QUICK_METER :
							 CUCKOO_QUICK_NONE;
	else if (cuckoo_fields_one_address(fields))
		at->quick = CUCKOO_QUICK_ADDRESS;
	else if (fields == CUCKOO_SMAC || fields == CUCKOO_DMAC)
		at->quick = CUCKOO_QUICK_MAC;
	else if (fields == CUCKOO_FLOW)
		at->quick = CUCKOO_QUICK_FLOW;
}

void cuckoo_judge_prepare(struct cuckoo_attachment *at,
			  const struct cuckoo_spec *spec)
{
	const struct cuckoo_attach *options = &at->options;
	struct cuckoo_scope *scope = &at->scope;
	u16 fields = cuckoo_spec_fields(spec);

	at->miss = options->miss;
	at->dry_run = options->flags & CUCKOO_ATTACH_DRY_RUN;
	if (options->flags & CUCKOO_ATTACH_STATE_NEW || options->log.count) {
		at->effects = BIT(CUCKOO_HIT);
		if (at->miss.type != CUCKOO_ACTION_PASS)
			at->effects |= BIT(CUCKOO_MISS);
	}

	at->meters = spec->flags & CUCKOO_SET_METER;
	at->writes = options->add_to[0] ||
		     options->flags &
			     (CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH);
	if (at->writes)
		at->effects |= BIT(CUCKOO_HIT);
	if (options->flags & CUCKOO_ATTACH_LEARN)
		at->effects |= BIT(CUCKOO_MISS);

	scope_init(scope, options, fields);
	scope->neighbours = options->flags & CUCKOO_ATTACH_NEIGHBOURS;
	if (cuckoo_attach_narrows(options))
		cuckoo_scope_narrow(scope, options);
	else if (options->match != CUCKOO_MATCH_BOTH && !scope->neighbours &&
		 scope->layer != CUCKOO_LAYER_FRAME_OUT &&
		 !(options->flags & CUCKOO_ATTACH_LEARN))
		choose_short_cut(at, fields);
}

void cuckoo_judge_prepare_add_to(struct cuckoo_attachment *at,
				 const struct cuckoo_spec *spec)
{
	scope_init(&at->add_to_scope, &at->options, cuckoo_spec_fields(spec));
}

static void look_up(const struct hearing *h, struct cuckoo_verdict *verdict,
		    const struct cuckoo_view *view, bool swap)
{
	cuckoo_verdict_find(verdict, h->contents, view, swap, &h->at->miss, 0);
}

/* Either hit is a hit. */
static void look_up_destination(struct hearing *h)
{
	look_up(h, &h->other, &h->packet.view, true);
	if (h->other.outcome == CUCKOO_HIT &&
	    (h->verdict.outcome == CUCKOO_MISS ||
	     cuckoo_second_hit_wins(h->verdict.action.type,
				    h->other.action.type)))
		swap(h->verdict, h->other);
}

/* Either miss is a miss, unless only the other's hit drops. */
static void look_up_announcement(struct hearing *h)
{
	u32 first = h->verdict.action.type, second;
	bool wins;

	look_up(h, &h->other, &h->packet.announced, false);
	second = h->other.action.type;
	if (h->other.outcome == CUCKOO_MISS && h->verdict.outcome == CUCKOO_HIT)
		wins = !cuckoo_second_hit_wins(second, first);
	else
		wins = cuckoo_second_hit_wins(first, second);
	if (wins) {
		swap(h->verdict, h->other);
		swap(h->packet.view, h->packet.announced);
	}
}

/* Asking costs a lookup, so it waits until the answer matters. */
static bool is_spared(const struct hearing *h)
{
	return h->at->options.flags & CUCKOO_ATTACH_STATE_NEW &&
	       cuckoo_state_is_answered(h->skb, h->state,
					h->at->options.priority);
}

static void count_entries(const struct hearing *h)
{
	cuckoo_contents_count(h->contents, &h->verdict.value, h->skb->len);
	if (h->other.outcome == CUCKOO_HIT &&
	    !cuckoo_value_same_cell(&h->other.value, &h->verdict.value))
		cuckoo_contents_count(h->contents, &h->other.value,
				      h->skb->len);
}

/* Returns 0 with the verdict, or else CUCKOO_SKIPPED. */
static int hear(struct hearing *h)
{
	u8 match = h->at->options.match;

	/* In a meter the lookup itself spends a token. */
	if (h->at->meters && is_spared(h))
		return CUCKOO_SKIPPED;
	look_up(h, &h->verdict, &h->packet.view, match == CUCKOO_MATCH_DST);
	h->other.outcome = CUCKOO_SKIPPED;
	if (match == CUCKOO_MATCH_BOTH)
		look_up_destination(h);
	else if (h->packet.announces)
		look_up_announcement(h);
	if (h->at->effects & BIT(h->verdict.outcome) && !h->at->meters &&
	    is_spared(h))
		return CUCKOO_SKIPPED;
	if (h->at->writes)
		cuckoo_write_packet(h->at, h->skb, h->state, h->contents,
				    &h->packet.view, &h->verdict);
	if (h->verdict.outcome == CUCKOO_HIT)
		count_entries(h);
	return 0;
}

static void tell_verdict(const struct hearing *h)
{
	const struct net_device *out = h->state->out;

	/* A tap on netlink carries what is told, and would tell of that. */
	if (out && out->type == ARPHRD_NETLINK)
		return;
	if (h->at->options.log.count)
		cuckoo_log(h->at, h->skb, h->state, &h->verdict);
	if (cuckoo_monitor_is_on(h->state->net))
		cuckoo_monitor_tell(&(struct cuckoo_news){
			h->skb, h->state, h->at, h->at->set, &h->packet.view,
			h->verdict.swap, &h->verdict });
}

int cuckoo_judge(struct cuckoo_attachment *at, struct sk_buff *skb,
		 const struct nf_hook_state *state)
{
	struct hearing h __uninitialized;
	struct cuckoo_verdict *verdict = &h.verdict;
	int ret;

	h.at = at;
	h.skb = skb;
	h.state = state;
	h.contents = rcu_dereference(at->set->contents);

	ret = cuckoo_packet_read(skb, state, &at->scope, &h.packet) ?: hear(&h);
	if (ret == CUCKOO_SKIPPED)
		return cuckoo_skip(at, skb);
	if (ret == CUCKOO_MALFORMED) {
		verdict->outcome = CUCKOO_MALFORMED;
		verdict->swap = false;
		verdict->action = (struct cuckoo_action){
			at->options.flags & CUCKOO_ATTACH_PASS_MALFORMED ?
				CUCKOO_ACTION_PASS :
				CUCKOO_ACTION_DROP
		};
	}
	ret = cuckoo_act(at, skb, verdict->outcome, verdict->action);
	if (cuckoo_action_is_told(verdict->action.type))
		tell_verdict(&h);
	if (verdict->action.type == CUCKOO_ACTION_REJECT && !at->dry_run)
		cuckoo_reject(skb, state);
	return ret;
}
