// SPDX-License-Identifier: GPL-2.0
/*
 * The packet path: the hooks, the walk down a chain, and short cuts for the usual
 * packet. It allocates nothing and logs nothing. Unless the set is a meter, it takes
 * no lock and writes only this CPU's tallies, the packet's mark and the counters of
 * a set that asked for them. Options that need more are in hook/judge.c.
 */
#include <linux/etherdevice.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>

#include "cuckoo_netfilter.h"
#include "hook/chain.h"
#include "hook/judge.h"
#include "hook/monitor.h"
#include "hook/position.h"
#include "set/meter.h"

/* If half the packets must visit, one in 130,000 starts such a streak. */
#define STREAK_MIN 16
#define STREAK_PERIOD 1024

static __always_inline bool has_effects(const struct cuckoo_attachment *at,
					const struct cuckoo_verdict *verdict,
					const struct nf_hook_state *state)
{
	return at->effects & BIT(verdict->outcome) ||
	       verdict->action.type == CUCKOO_ACTION_REJECT ||
	       (cuckoo_monitor_is_on(state->net) &&
		cuckoo_action_is_told(verdict->action.type));
}

/*
 * cuckoo_judge() for the usual packet, with @fields and @v6 constant. The empty
 * initialisers are optimised away, which those of INIT_STACK_ALL_ZERO that they
 * forestall are not.
 */
static __always_inline int judge_usual(struct cuckoo_attachment *at,
				       struct sk_buff *skb,
				       const struct nf_hook_state *state,
				       u16 fields, bool v6)
{
	struct cuckoo_contents *contents = rcu_dereference(at->set->contents);
	struct cuckoo_view view = { .v6 = v6 };
	struct cuckoo_verdict verdict = {};
	bool usual;

	if (fields & CUCKOO_MACS)
		usual = cuckoo_packet_macs(skb, &view);
	else if (v6)
		usual = cuckoo_packet_plain6(skb, &view);
	else
		usual = cuckoo_packet_plain4(skb, fields & CUCKOO_PORTS, &view);
	if (unlikely(!usual || !cuckoo_contents_direct(contents) ||
		     !cuckoo_verdict_find(&verdict, contents, &view, at->swap,
					  &at->miss, fields)))
		return cuckoo_judge(at, skb, state);
	if (verdict.outcome == CUCKOO_MISS &&
	    likely(cuckoo_miss_only_counts(at)))
		return cuckoo_act(at, skb, CUCKOO_MISS,
				  (struct cuckoo_action){ CUCKOO_ACTION_PASS });
	if (unlikely(has_effects(at, &verdict, state)))
		return cuckoo_judge(at, skb, state);
	if (verdict.outcome == CUCKOO_MISS)
		return cuckoo_act(at, skb, CUCKOO_MISS, verdict.action);
	cuckoo_contents_count(contents, &verdict.value, skb->len);
	return cuckoo_act(at, skb, CUCKOO_HIT, verdict.action);
}

/* A function each: inlined together, they would fight over registers. */
static noinline int judge_address4(struct cuckoo_attachment *at,
				   struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	return judge_usual(at, skb, state, CUCKOO_SADDR, false);
}

static noinline int judge_address6(struct cuckoo_attachment *at,
				   struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	return judge_usual(at, skb, state, CUCKOO_SADDR, true);
}

static noinline int judge_flow4(struct cuckoo_attachment *at,
				struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	return judge_usual(at, skb, state, CUCKOO_FLOW, false);
}

static noinline int judge_flow6(struct cuckoo_attachment *at,
				struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	return judge_usual(at, skb, state, CUCKOO_FLOW, true);
}

static noinline int judge_mac(struct cuckoo_attachment *at, struct sk_buff *skb,
			      const struct nf_hook_state *state)
{
	return judge_usual(at, skb, state, CUCKOO_SMAC, false);
}

/* A packet over the rate has spent nothing, and so can be judged again. */
static noinline int judge_meter(struct cuckoo_attachment *at,
				struct sk_buff *skb,
				const struct nf_hook_state *state, __be16 type)
{
	struct cuckoo_contents *contents = rcu_dereference(at->set->contents);
	bool v6 = type == htons(ETH_P_IPV6);
	struct cuckoo_view view = {};
	u32 key[4] = {};

	if (v6 ? !cuckoo_packet_plain6(skb, &view) :
		 type != htons(ETH_P_IP) ||
			    !cuckoo_packet_plain4(skb, false, &view))
		return cuckoo_judge(at, skb, state);
	cuckoo_put_address(key, at->swap ? view.daddr : view.saddr, v6);
	if (contents->layout.cut[v6])
		cuckoo_key_cut(key, v6, contents->layout.cut[v6]);
	if (cuckoo_meter_spend(contents->meter, v6, key))
		return cuckoo_judge(at, skb, state);
	return cuckoo_act(at, skb, CUCKOO_MISS,
			  (struct cuckoo_action){ CUCKOO_ACTION_PASS });
}

static __always_inline int judge_packet(struct cuckoo_attachment *at,
					struct sk_buff *skb,
					const struct nf_hook_state *state,
					__be16 type)
{
	if (at->quick == CUCKOO_QUICK_ADDRESS && type == htons(ETH_P_IP))
		return judge_address4(at, skb, state);
	if (at->quick == CUCKOO_QUICK_ADDRESS && type == htons(ETH_P_IPV6))
		return judge_address6(at, skb, state);
	if (at->quick == CUCKOO_QUICK_FLOW && type == htons(ETH_P_IP))
		return judge_flow4(at, skb, state);
	if (at->quick == CUCKOO_QUICK_FLOW && type == htons(ETH_P_IPV6))
		return judge_flow6(at, skb, state);
	if (at->quick == CUCKOO_QUICK_MAC)
		return judge_mac(at, skb, state);
	if (at->quick == CUCKOO_QUICK_METER)
		return judge_meter(at, skb, state, type);
	return cuckoo_judge(at, skb, state);
}

static __always_inline enum cuckoo_naming
naming_of(const struct cuckoo_attachment *at,
	  const struct cuckoo_position *place)
{
	int ifindex = READ_ONCE(at->ifindex);

	if (ifindex == CUCKOO_ANY_DEVICE)
		return CUCKOO_NAMES_NONE;
	if (place->dev && ifindex == place->dev->ifindex)
		return CUCKOO_NAMES_DEV;
	return ifindex == place->vrf ? CUCKOO_NAMES_VRF : CUCKOO_NAMES_OTHER;
}

/* The lanes that may hold a packet's address. An unusual packet gets them all. */
static __always_inline u32 packet_lanes(const struct cuckoo_steps *steps,
					const struct cuckoo_step *step,
					const struct sk_buff *skb, __be16 type)
{
	struct cuckoo_view view = {};

	if (type == htons(ETH_P_IP) && cuckoo_packet_plain4(skb, false, &view))
		return cuckoo_summary_lanes(
			steps->summary, step->swap ? view.daddr : view.saddr,
			false);
	if (type == htons(ETH_P_IPV6) && cuckoo_packet_plain6(skb, &view))
		return cuckoo_summary_lanes(
			steps->summary, step->swap ? view.daddr : view.saddr,
			true);
	return U32_MAX;
}

/* Whether a step is in a run that judges packets at @place. */
static __always_inline bool run_applies(const struct cuckoo_step *step,
					const struct cuckoo_position *place)
{
	return step->lane && !place->from_host &&
	       (step->any_dev ||
		cuckoo_naming_sees(naming_of(READ_ONCE(step->at), place)));
}

/* Counts a miss for each step from @i that is not in @lanes, and returns the next. */
static __always_inline unsigned int run_pass(const struct cuckoo_steps *steps,
					     unsigned int i, u32 lanes)
{
	const struct cuckoo_step *step = steps->step;
	unsigned int next = i;

	if (!(lanes & step[i].lanes)) {
		cuckoo_steps_pass(steps, i, CUCKOO_ONWARD);
		return step[i].end;
	}
	while (!(lanes & step[next].lane))
		next++;
	if (next > i && i == step[i].start)
		cuckoo_steps_pass(steps, next, CUCKOO_BEFORE);
	else
		for (; i < next; i++)
			cuckoo_steps_pass(steps, i, CUCKOO_ALONE);
	return next;
}

/*
 * One answer of the summary serves several runs. It is asked again after a visit,
 * so that a key that has meanwhile been moved to a later set is found there.
 */
static noinline unsigned int run_steps(const struct cuckoo_steps *steps,
				       struct sk_buff *skb,
				       const struct nf_hook_state *state,
				       const struct net_device *dev,
				       __be16 type)
{
	struct cuckoo_position place = { dev };
	const struct cuckoo_step *asked = NULL;
	unsigned int i = 0;
	u32 lanes = 0;

	if (unlikely(!cuckoo_dev_is_plain(dev) || netif_is_l3_slave(dev))) {
		cuckoo_position_find(&place, skb, state);
		if (place.repeated)
			return NF_ACCEPT;
	}
	while (i < steps->count) {
		const struct cuckoo_step *step = &steps->step[i];
		struct cuckoo_attachment *at;
		enum cuckoo_naming naming;
		int verdict;

		if (run_applies(step, &place)) {
			if (!asked || asked->swap != step->swap)
				lanes = packet_lanes(steps, step, skb, type);
			asked = step;
			i = run_pass(steps, i, lanes);
			if (i == step->end)
				continue;
		}
		at = READ_ONCE(steps->step[i++].at);
		naming = naming_of(at, &place);
		if (!cuckoo_naming_sees(naming))
			continue;
		if (unlikely(place.from_host) &&
		    cuckoo_naming_spares_host(naming))
			verdict = cuckoo_skip(at, skb);
		else
			verdict = judge_packet(at, skb, state, type);
		if (verdict != CUCKOO_GO_ON)
			return verdict;
		asked = NULL;
	}
	return NF_ACCEPT;
}

/* A chain of one step needs no loop, and so no registers saved across the lookup. */
static __always_inline unsigned int
chain_visit(const struct cuckoo_steps *steps, struct sk_buff *skb,
	    const struct nf_hook_state *state, const struct net_device *dev,
	    __be16 type)
{
	if (steps->count > 1)
		return run_steps(steps, skb, state, dev, type);
	return judge_packet(READ_ONCE(steps->step->at), skb, state, type) ==
			       NF_DROP ?
		       NF_DROP :
		       NF_ACCEPT;
}

/* Nor does one run, for a packet that is in none of its sets. */
static __always_inline unsigned int chain_ask(const struct cuckoo_steps *steps,
					      struct sk_buff *skb,
					      const struct nf_hook_state *state,
					      const struct net_device *dev,
					      __be16 type)
{
	if (packet_lanes(steps, steps->step, skb, type) & steps->step->lanes) {
		raw_cpu_inc(steps->passed->streak);
		return chain_visit(steps, skb, state, dev, type);
	}
	raw_cpu_write(steps->passed->streak, 0);
	cuckoo_steps_pass(steps, 0, CUCKOO_ONWARD);
	return NF_ACCEPT;
}

static noinline unsigned int chain_ask4(const struct cuckoo_steps *steps,
					struct sk_buff *skb,
					const struct nf_hook_state *state,
					const struct net_device *dev)
{
	return chain_ask(steps, skb, state, dev, htons(ETH_P_IP));
}

static noinline unsigned int chain_ask6(const struct cuckoo_steps *steps,
					struct sk_buff *skb,
					const struct nf_hook_state *state,
					const struct net_device *dev)
{
	return chain_ask(steps, skb, state, dev, htons(ETH_P_IPV6));
}

/*
 * In a flood from listed sources asking first only adds to the cost. So after a
 * streak of such packets, the rest of a period go straight to the steps.
 */
static __always_inline bool streak_goes_on(const struct cuckoo_steps *steps)
{
	if (raw_cpu_read(steps->passed->streak) % STREAK_PERIOD < STREAK_MIN)
		return false;
	raw_cpu_inc(steps->passed->streak);
	return true;
}

static __always_inline unsigned int run_chain(const struct cuckoo_chain *chain,
					      struct sk_buff *skb,
					      const struct nf_hook_state *state,
					      const struct net_device *dev,
					      __be16 type)
{
	const struct cuckoo_steps *steps = rcu_dereference(chain->steps);
	const struct cuckoo_step *first = steps->step;

	if (unlikely(!steps->simple || !cuckoo_dev_is_plain(dev)) ||
	    (!first->any_dev &&
	     READ_ONCE(READ_ONCE(first->at)->ifindex) != dev->ifindex))
		return run_steps(steps, skb, state, dev, type);
	if (first->lane && !streak_goes_on(steps)) {
		if (type == htons(ETH_P_IP))
			return chain_ask4(steps, skb, state, dev);
		if (type == htons(ETH_P_IPV6))
			return chain_ask6(steps, skb, state, dev);
	}
	return chain_visit(steps, skb, state, dev, type);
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
	return run_chain(chain, skb, state, state->in ?: state->out,
			 skb->protocol);
}

static bool guards_neighbours(const struct cuckoo_chain *chain)
{
	const struct cuckoo_steps *steps = rcu_dereference(chain->steps);
	unsigned int i;

	for (i = 0; i < steps->count; i++)
		if (READ_ONCE(steps->step[i].at)->scope.neighbours)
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
	case CUCKOO_HOOK_BRIDGE:
		return hook_bridge;
	default:
		return hook_ip_in;
	}
}
