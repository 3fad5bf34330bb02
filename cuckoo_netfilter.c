// SPDX-License-Identifier: GPL-2.0
/*
 * The packet path: the hooks, the walk down a chain, and short cuts for the usual
 * packet. It allocates nothing and logs nothing. Unless the set is a meter, it takes
 * no lock and writes only this CPU's statistics, the packet's mark and the counters of
 * a set that asked for them. Options that need more are in hook/evaluate.c.
 */
#include <linux/etherdevice.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>

#include "hook/helpers.h"
#include "hook/position.h"

/* If half the packets must visit, one in 130,000 starts such a streak. */
#define STREAK_MIN 16
#define STREAK_PERIOD 1024

/* The lists of rules that a packet follows. */
enum {
	LIST_ANY,
	LIST_DEV,
	LIST_VRF
};

/* The end of a short cut, while somebody listens. */
static noinline int tell_and_act(const struct cuckoo_rule *rule,
				 struct sk_buff *skb,
				 const struct nf_hook_state *state, int outcome,
				 struct cuckoo_action action)
{
	const struct cuckoo_attach *options = &rule->at->options;

	cuckoo_event_send(&(struct cuckoo_event_source){
		skb, state, rule, options->set.name, rule->def, NULL,
		options->match == CUCKOO_MATCH_DST, outcome, action });
	return cuckoo_act(rule, skb, action);
}

static __always_inline int pass_on(const struct cuckoo_rule *rule, int outcome,
				   u32 packets)
{
	cuckoo_count(rule, outcome, CUCKOO_ACTION_PASS, packets);
	return CUCKOO_GO_ON;
}

/*
 * cuckoo_evaluate() for the usual packet, with @fields and @v6 constant. The empty
 * initialisers are optimised away, which those of INIT_STACK_ALL_ZERO that they
 * forestall are not.
 */
static __always_inline int evaluate_usual(const struct cuckoo_rule *rule,
					  struct sk_buff *skb,
					  const struct nf_hook_state *state,
					  u16 fields, bool v6)
{
	const struct cuckoo_contents *contents = rule->contents;
	struct cuckoo_buffer buffer = cuckoo_buffer_of(skb, state);
	struct cuckoo_view view = { .v6 = v6 };
	struct cuckoo_action action = {};
	struct cuckoo_value value = {};
	int found, outcome;
	bool usual;

	if (fields & CUCKOO_MACS)
		usual = cuckoo_packet_macs(&buffer, &view);
	else if (v6)
		usual = cuckoo_packet_plain6(
			&buffer, fields & CUCKOO_PORTS ? 4 : 0, &view);
	else
		usual = cuckoo_packet_plain4(
			&buffer, fields & CUCKOO_PORTS ? 4 : 0, &view);
	if (unlikely(!usual || !READ_ONCE(contents->direct)))
		return cuckoo_evaluate(rule, skb, state);
	found = cuckoo_try(contents, &view, rule->swap, fields, &value);
	if (found == CUCKOO_ABSENT && likely(cuckoo_miss_only_counts(rule)))
		return pass_on(rule, CUCKOO_MISS, 1);
	if (unlikely(found == CUCKOO_AGAIN))
		return cuckoo_evaluate(rule, skb, state);
	outcome = found < 0 ? CUCKOO_MISS : CUCKOO_HIT;
	action = found < 0 ? rule->miss :
			     cuckoo_entry_action(rule->def, &value);
	if (unlikely(rule->effects & BIT(outcome) ||
		     action.type == CUCKOO_ACTION_REJECT))
		return cuckoo_evaluate(rule, skb, state);
	if (found >= 0)
		cuckoo_entry_count(contents, &value, 1, buffer.length);
	cuckoo_count(rule, outcome, action.type, 1);
	if (cuckoo_action_is_told(action.type) && cuckoo_event_is_due(rule))
		return tell_and_act(rule, skb, state, outcome, action);
	return cuckoo_act(rule, skb, action);
}

/* A function each: inlined together, they would fight over registers. */
static noinline int evaluate_address4(const struct cuckoo_rule *rule,
				      struct sk_buff *skb,
				      const struct nf_hook_state *state)
{
	return evaluate_usual(rule, skb, state, CUCKOO_SADDR, false);
}

static noinline int evaluate_address6(const struct cuckoo_rule *rule,
				      struct sk_buff *skb,
				      const struct nf_hook_state *state)
{
	return evaluate_usual(rule, skb, state, CUCKOO_SADDR, true);
}

static noinline int evaluate_flow4(const struct cuckoo_rule *rule,
				   struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	return evaluate_usual(rule, skb, state, CUCKOO_FLOW, false);
}

static noinline int evaluate_flow6(const struct cuckoo_rule *rule,
				   struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	return evaluate_usual(rule, skb, state, CUCKOO_FLOW, true);
}

static noinline int evaluate_mac(const struct cuckoo_rule *rule,
				 struct sk_buff *skb,
				 const struct nf_hook_state *state)
{
	return evaluate_usual(rule, skb, state, CUCKOO_SMAC, false);
}

/* A packet over the rate has spent nothing, and so can be evaluated again. */
static noinline int evaluate_meter(const struct cuckoo_rule *rule,
				   struct sk_buff *skb,
				   const struct nf_hook_state *state,
				   __be16 type)
{
	const struct cuckoo_contents *contents = rule->contents;
	bool v6 = type == htons(ETH_P_IPV6);
	struct cuckoo_buffer buffer = cuckoo_buffer_of(skb, state);
	struct cuckoo_view view = {};
	u32 cut, key[4] = {};

	if (!cuckoo_packet_plain(&buffer, type, 0, &view))
		return cuckoo_evaluate(rule, skb, state);
	cuckoo_put_address(key, rule->swap ? view.daddr : view.saddr, v6);
	cut = cuckoo_key_cut_bits(&contents->layout, key, v6);
	if (cut)
		cuckoo_key_cut(key, v6, cut);
	if (cuckoo_meter_spend(
		    rule->def, v6, key,
		    cuckoo_tokens(rule->def,
				  (struct cuckoo_size){ 1, buffer.length })))
		return cuckoo_evaluate(rule, skb, state);
	return pass_on(rule, CUCKOO_MISS, 1);
}

/* Most packets are not those that it asks for. */
static noinline int evaluate_narrowed(const struct cuckoo_rule *rule,
				      struct sk_buff *skb,
				      const struct nf_hook_state *state,
				      __be16 type)
{
	struct cuckoo_buffer buffer = cuckoo_buffer_of(skb, state);
	struct cuckoo_view view = {};

	if (cuckoo_packet_glance(&buffer, type, &rule->at->scope, &view) ==
	    CUCKOO_SKIPPED)
		return pass_on(rule, CUCKOO_SKIPPED, 1);
	return cuckoo_evaluate(rule, skb, state);
}

static __always_inline int evaluate_packet(const struct cuckoo_rule *rule,
					   struct sk_buff *skb,
					   const struct nf_hook_state *state,
					   __be16 type)
{
	if (rule->quick == CUCKOO_QUICK_ADDRESS && type == htons(ETH_P_IP))
		return evaluate_address4(rule, skb, state);
	if (rule->quick == CUCKOO_QUICK_ADDRESS && type == htons(ETH_P_IPV6))
		return evaluate_address6(rule, skb, state);
	if (rule->quick == CUCKOO_QUICK_FLOW && type == htons(ETH_P_IP))
		return evaluate_flow4(rule, skb, state);
	if (rule->quick == CUCKOO_QUICK_FLOW && type == htons(ETH_P_IPV6))
		return evaluate_flow6(rule, skb, state);
	if (rule->quick == CUCKOO_QUICK_MAC)
		return evaluate_mac(rule, skb, state);
	if (rule->quick == CUCKOO_QUICK_METER)
		return evaluate_meter(rule, skb, state, type);
	if (rule->quick == CUCKOO_QUICK_NARROWED)
		return evaluate_narrowed(rule, skb, state, type);
	return cuckoo_evaluate(rule, skb, state);
}

/* The lanes that may hold the addresses that a scope asks for. */
static __always_inline u32 view_lanes(const struct cuckoo_rules *rules,
				      const struct cuckoo_view *view,
				      u16 fields)
{
	u32 lanes = 0;

	if (fields & CUCKOO_SADDR)
		lanes = cuckoo_summary_lanes(rules->summary, view->saddr,
					     view->v6);
	if (fields & CUCKOO_DADDR)
		lanes |= cuckoo_summary_lanes(rules->summary, view->daddr,
					      view->v6);
	return lanes;
}

#define RUN_SKIPS (-1LL)

static noinline s64 run_ask_slowly(const struct cuckoo_rules *rules,
				   const struct cuckoo_scope *scope,
				   const struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	struct cuckoo_packet packet __uninitialized;
	int ret = cuckoo_packet_read(skb, state, scope, &packet);

	if (ret)
		return ret == CUCKOO_SKIPPED ? RUN_SKIPS : U32_MAX;
	return view_lanes(rules, &packet.view, scope->fields);
}

/* Returns the lanes of a run that a packet must visit, or RUN_SKIPS. */
static __always_inline s64 run_ask(const struct cuckoo_rules *rules,
				   const struct cuckoo_rule *rule,
				   const struct sk_buff *skb,
				   const struct nf_hook_state *state,
				   __be16 type)
{
	const struct cuckoo_scope *scope = &rule->at->scope;
	struct cuckoo_buffer buffer = cuckoo_buffer_of(skb, state);
	struct cuckoo_view view = {};
	int ret = cuckoo_packet_glance(&buffer, type, scope, &view);

	if (unlikely(ret == CUCKOO_UNUSUAL))
		return run_ask_slowly(rules, scope, skb, state);
	return ret ? RUN_SKIPS : view_lanes(rules, &view, scope->fields);
}

static __always_inline void rules_pass(const struct cuckoo_rules *rules,
				       unsigned int i,
				       enum cuckoo_stretch stretch, u32 packets)
{
	local64_add(packets, &get_cpu_ptr(rules->passed)->counts[i][stretch]);
	put_cpu_ptr(rules->passed);
}

/* Counts the packet for each rule from @i that is not in @lanes, and returns the next. */
static __always_inline unsigned int run_pass(const struct cuckoo_rules *rules,
					     unsigned int i, s64 lanes,
					     u32 packets)
{
	const struct cuckoo_rule *rule = rules->rule;
	unsigned int next = i;

	if (lanes == RUN_SKIPS || !(lanes & rule[i].lanes)) {
		rules_pass(rules, i,
			   lanes == RUN_SKIPS ? CUCKOO_UNSEEN : CUCKOO_ONWARD,
			   packets);
		return rule[i].end;
	}
	while (!(lanes & rule[next].lane))
		next++;
	if (next > i) {
		rules_pass(rules, next, CUCKOO_STOPPED, packets);
		smp_wmb(); /* pairs with the barrier in cuckoo_rules_fold() */
		rules_pass(rules, i, CUCKOO_ONWARD, packets);
	}
	return next;
}

static __always_inline u16 first_rule_of(const struct cuckoo_rules *rules,
					 const struct net_device *dev)
{
	struct cuckoo_dev_name name __uninitialized;

	if (!rules->slots || !dev)
		return CUCKOO_NO_RULE;
	cuckoo_put_name((u32 *)name.words, dev->name);
	return *cuckoo_rules_head(rules, &name);
}

/*
 * The summary is asked again after a visit, so that a key that has meanwhile been
 * moved to a later set is found there.
 */
static __always_inline unsigned int
rules_walk(const struct cuckoo_rules *rules, struct sk_buff *skb,
	   const struct nf_hook_state *state,
	   const struct cuckoo_position *position, __be16 type, bool probing)
{
	unsigned int next[] = { rules->any, first_rule_of(rules, position->dev),
				first_rule_of(rules, position->vrf) };
	u32 packets = cuckoo_packet_size(skb, state).packets;
	const struct cuckoo_rule *rule;
	int verdict = CUCKOO_GO_ON;
	unsigned int i, list;

	while (verdict == CUCKOO_GO_ON) {
		list = next[LIST_DEV] < next[LIST_ANY] ? LIST_DEV : LIST_ANY;
		list = next[LIST_VRF] < next[list] ? LIST_VRF : list;
		i = next[list];
		if (i == CUCKOO_NO_RULE)
			return NF_ACCEPT;
		rule = &rules->rule[i];
		if (rule->lane && !position->from_host && !probing) {
			i = run_pass(rules, i,
				     run_ask(rules, rule, skb, state, type),
				     packets);
			if (i == rule->end) {
				next[list] = rules->rule[i - 1].next;
				continue;
			}
			rule = &rules->rule[i];
		}
		next[list] = rule->next;
		/* Published lists hold 127.0.0.0/8, so only a rule for the device sees that. */
		if (unlikely(position->from_host) && list != LIST_DEV)
			pass_on(rule, CUCKOO_SKIPPED, probing ? 0 : packets);
		else if (probing)
			verdict = cuckoo_probe(rule, skb, state);
		else if (packets > 1)
			verdict = cuckoo_evaluate(rule, skb, state);
		else
			verdict = evaluate_packet(rule, skb, state, type);
	}
	return verdict;
}

/* For rules that are being replaced. What they drop has all its effects, and the rest none. */
static noinline bool rules_drop(const struct cuckoo_rules *rules,
				struct sk_buff *skb,
				const struct nf_hook_state *state,
				const struct cuckoo_position *position,
				__be16 type)
{
	unsigned int pass;

	for (pass = 0; pass < 2; pass++)
		if (rules_walk(rules, skb, state, position, type, !pass) !=
		    NF_DROP)
			return false;
	return true;
}

static noinline unsigned int run_rules(const struct cuckoo_rules *rules,
				       struct sk_buff *skb,
				       const struct nf_hook_state *state,
				       const struct net_device *dev,
				       __be16 type)
{
	const struct cuckoo_rules *previous = READ_ONCE(rules->previous);
	struct cuckoo_position position = { dev };

	if (unlikely(!cuckoo_dev_is_plain(dev) || netif_is_l3_slave(dev))) {
		cuckoo_position_find(&position, skb, state);
		if (position.repeated)
			return NF_ACCEPT;
	}
	if (unlikely(previous) &&
	    rules_drop(previous, skb, state, &position, type))
		return NF_DROP;
	return rules_walk(rules, skb, state, &position, type, false);
}

/* rules_walk() for a chain that is one run, from rule @i on. */
static noinline unsigned int run_walk(const struct cuckoo_rules *rules,
				      struct sk_buff *skb,
				      const struct nf_hook_state *state,
				      __be16 type, unsigned int i)
{
	int verdict = CUCKOO_GO_ON;

	for (; i < rules->count && verdict == CUCKOO_GO_ON; i++) {
		i = run_pass(rules, i,
			     run_ask(rules, &rules->rule[i], skb, state, type),
			     1);
		if (i < rules->count)
			verdict = evaluate_packet(&rules->rule[i], skb, state,
						  type);
	}
	return verdict == NF_DROP ? NF_DROP : NF_ACCEPT;
}

/* A chain of one rule needs no loop, and so no registers saved across the lookup. */
static __always_inline unsigned int
rule_visit(const struct cuckoo_rule *rule, struct sk_buff *skb,
	   const struct nf_hook_state *state, __be16 type)
{
	return evaluate_packet(rule, skb, state, type) == NF_DROP ? NF_DROP :
								    NF_ACCEPT;
}

/* Nor does a plain run, for a packet that the summary or the first visit settles. */
static __always_inline unsigned int chain_ask(const struct cuckoo_rules *rules,
					      struct sk_buff *skb,
					      const struct nf_hook_state *state,
					      __be16 type)
{
	struct cuckoo_buffer buffer = cuckoo_buffer_of(skb, state);
	const struct cuckoo_rule *first = rules->rule;
	struct cuckoo_view view = {};
	unsigned int i;
	int verdict;
	u32 lanes;

	if (!cuckoo_packet_plain(&buffer, type, 0, &view))
		return run_walk(rules, skb, state, type, 0);
	lanes = cuckoo_summary_lanes(
		rules->summary, first->swap ? view.daddr : view.saddr, view.v6);
	if (!(lanes & first->lanes)) {
		raw_cpu_write(rules->passed->streak, 0);
		rules_pass(rules, 0, CUCKOO_ONWARD, 1);
		return NF_ACCEPT;
	}
	if (rules->count == 1)
		raw_cpu_inc(rules->passed->streak);
	i = run_pass(rules, 0, lanes, 1);
	verdict = (view.v6 ? evaluate_address6 : evaluate_address4)(&first[i],
								    skb, state);
	return verdict == CUCKOO_GO_ON ?
		       run_walk(rules, skb, state, type, i + 1) :
		       verdict;
}

static noinline unsigned int chain_ask4(const struct cuckoo_rules *rules,
					struct sk_buff *skb,
					const struct nf_hook_state *state)
{
	return chain_ask(rules, skb, state, htons(ETH_P_IP));
}

static noinline unsigned int chain_ask6(const struct cuckoo_rules *rules,
					struct sk_buff *skb,
					const struct nf_hook_state *state)
{
	return chain_ask(rules, skb, state, htons(ETH_P_IPV6));
}

/*
 * With one rule, in a flood from listed sources, asking first only adds to the cost.
 * So after a streak of such packets, the rest of a period go straight to the rule.
 */
static __always_inline bool streak_goes_on(const struct cuckoo_rules *rules)
{
	if (raw_cpu_read(rules->passed->streak) % STREAK_PERIOD < STREAK_MIN)
		return false;
	raw_cpu_inc(rules->passed->streak);
	return true;
}

static __always_inline bool first_rule_names(const struct cuckoo_rules *rules,
					     const struct net_device *dev)
{
	const u64 *name = (const u64 *)dev->name, *own = rules->rule->dev.words;

	return !(((get_unaligned(name) ^ own[0]) & rules->mask.words[0]) |
		 ((get_unaligned(name + 1) ^ own[1]) & rules->mask.words[1]));
}

static __always_inline unsigned int run_chain(const struct cuckoo_chain *chain,
					      struct sk_buff *skb,
					      const struct nf_hook_state *state,
					      const struct net_device *dev,
					      __be16 type)
{
	const struct cuckoo_rules *rules = rcu_dereference(chain->rules);
	const struct cuckoo_rule *first = rules->rule;

	if (unlikely(!READ_ONCE(rules->simple) || !cuckoo_dev_is_plain(dev) ||
		     cuckoo_is_merged(skb)) ||
	    (rules->slots && !first_rule_names(rules, dev)))
		return run_rules(rules, skb, state, dev, type);
	if (!first->lane || streak_goes_on(rules))
		return rule_visit(first, skb, state, type);
	if (first->quick == CUCKOO_QUICK_ADDRESS && type == htons(ETH_P_IP))
		return chain_ask4(rules, skb, state);
	if (first->quick == CUCKOO_QUICK_ADDRESS && type == htons(ETH_P_IPV6))
		return chain_ask6(rules, skb, state);
	return run_walk(rules, skb, state, type, 0);
}

static unsigned int hook_ip_in(void *chain, struct sk_buff *skb,
			       const struct nf_hook_state *state)
{
	return run_chain(chain, skb, state, state->in,
			 cuckoo_packet_type(state->pf));
}

static unsigned int hook_ip_out(void *chain, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	if (cuckoo_is_answer(skb))
		return NF_ACCEPT;
	return run_chain(chain, skb, state, state->out,
			 cuckoo_packet_type(state->pf));
}

/* The route was chosen by the old mark. */
static unsigned int hook_output(void *chain, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	u32 mark = skb->mark;
	unsigned int verdict = hook_ip_out(chain, skb, state);
	int err;

	if (verdict != NF_ACCEPT || skb->mark == mark)
		return verdict;
	if (state->pf == NFPROTO_IPV4)
		err = ip_route_me_harder(state->net, state->sk, skb,
					 RTN_UNSPEC);
	else
		err = nf_ip6_route_me_harder(state->net, state->sk, skb);
	return err < 0 ? NF_DROP_ERR(err) : NF_ACCEPT;
}

static unsigned int hook_frame(void *chain, struct sk_buff *skb,
			       const struct nf_hook_state *state)
{
	if (!state->in && cuckoo_is_answer(skb))
		return NF_ACCEPT;
	return run_chain(chain, skb, state, state->in ?: state->out,
			 skb->protocol);
}

unsigned int cuckoo_xdp_run(const struct cuckoo_chain *chain,
			    const struct cuckoo_xdp_state *at)
{
	return run_chain(chain, NULL, &at->state, at->state.in, at->type);
}

/* While XDP takes over, a frame may have been counted there, or may not have been seen. */
static unsigned int hook_for_xdp(void *private, struct sk_buff *skb,
				 const struct nf_hook_state *state)
{
	const struct cuckoo_position position = { state->in };
	const struct cuckoo_chain *chain = private;

	if (likely(!READ_ONCE(chain->xdp_mode)))
		return hook_frame(private, skb, state);
	return rules_drop(rcu_dereference(chain->rules), skb, state, &position,
			  skb->protocol) ?
		       NF_DROP :
		       NF_ACCEPT;
}

static bool guards_neighbours(const struct cuckoo_chain *chain)
{
	const struct cuckoo_rules *rules = rcu_dereference(chain->rules);
	unsigned int i;

	for (i = 0; i < rules->count; i++)
		if (rules->rule[i].at->scope.neighbours)
			return true;
	return false;
}

/*
 * A bridge that is set to relay STP, LLDP or EAPOL sends them this way too. It
 * then learns their sender's MAC, which may be a neighbour's.
 */
static unsigned int hook_bridge(void *chain, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	if (unlikely(is_link_local_ether_addr(eth_hdr(skb)->h_dest)) &&
	    (skb->protocol == htons(ETH_P_802_2) ||
	     skb->protocol == htons(ETH_P_LLDP) ||
	     skb->protocol == htons(ETH_P_PAE)) &&
	    !guards_neighbours(chain))
		return NF_ACCEPT;
	return hook_frame(chain, skb, state);
}

nf_hookfn *cuckoo_netfilter_hook(enum cuckoo_hook hook)
{
	switch (hook) {
	case CUCKOO_HOOK_OUTPUT:
		return hook_output;
	case CUCKOO_HOOK_POSTROUTING:
		return hook_ip_out;
	case CUCKOO_HOOK_INGRESS:
	case CUCKOO_HOOK_EGRESS:
		return hook_frame;
	case CUCKOO_HOOK_XDP:
		return hook_for_xdp;
	case CUCKOO_HOOK_BRIDGE:
		return hook_bridge;
	default:
		return hook_ip_in;
	}
}
