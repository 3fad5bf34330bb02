// SPDX-License-Identifier: GPL-2.0
/*
 * The packet path: the hooks, the walk down a chain, and short cuts for the usual
 * packet. It takes no lock, allocates nothing and logs nothing. It writes only
 * this CPU's tallies, the packet's mark and the counters of a set that asked for
 * them. Options that need more are in hook/judge.c.
 */
#include <linux/etherdevice.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>

#include "cuckoo_netfilter.h"
#include "hook/chain.h"
#include "hook/judge.h"
#include "hook/place.h"

static __always_inline bool has_effects(const struct cuckoo_attachment *at,
					const struct cuckoo_verdict *verdict)
{
	return at->effects & BIT(verdict->outcome) ||
	       verdict->action.type == CUCKOO_ACTION_REJECT;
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
					  &at->miss, fields) ||
		     has_effects(at, &verdict)))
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

static noinline unsigned int run_steps(const struct cuckoo_steps *steps,
				       struct sk_buff *skb,
				       const struct nf_hook_state *state,
				       const struct net_device *dev,
				       __be16 type)
{
	struct cuckoo_position place = { dev };
	unsigned int i;

	if (unlikely(!cuckoo_dev_is_plain(dev) || netif_is_l3_slave(dev))) {
		cuckoo_position_find(&place, skb, state);
		if (place.repeated)
			return NF_ACCEPT;
	}
	for (i = 0; i < steps->count; i++) {
		struct cuckoo_attachment *at = READ_ONCE(steps->at[i]);
		enum cuckoo_naming naming = naming_of(at, &place);
		int verdict;

		if (!cuckoo_naming_sees(naming))
			continue;
		if (unlikely(place.from_host) &&
		    cuckoo_naming_spares_host(naming))
			verdict = cuckoo_skip(at, skb);
		else
			verdict = judge_packet(at, skb, state, type);
		if (verdict != CUCKOO_GO_ON)
			return verdict;
	}
	return NF_ACCEPT;
}

/* A chain of one needs no loop, and so no registers saved across the lookup. */
static __always_inline unsigned int run_chain(const struct cuckoo_chain *chain,
					      struct sk_buff *skb,
					      const struct nf_hook_state *state,
					      const struct net_device *dev,
					      __be16 type)
{
	const struct cuckoo_steps *steps = rcu_dereference(chain->steps);
	struct cuckoo_attachment *at;
	int ifindex;

	if (steps->count != 1 || !cuckoo_dev_is_plain(dev))
		return run_steps(steps, skb, state, dev, type);
	at = READ_ONCE(steps->at[0]);
	ifindex = READ_ONCE(at->ifindex);
	if (ifindex != CUCKOO_ANY_DEVICE && ifindex != dev->ifindex)
		return run_steps(steps, skb, state, dev, type);
	return judge_packet(at, skb, state, type) == NF_DROP ? NF_DROP :
							       NF_ACCEPT;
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

/* A bridge that is set to relay STP, LLDP or EAPOL sends them this way too. */
static unsigned int hook_bridge(void *chain, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	if (unlikely(is_link_local_ether_addr(eth_hdr(skb)->h_dest)) &&
	    (skb->protocol == htons(ETH_P_802_2) ||
	     skb->protocol == htons(ETH_P_LLDP) ||
	     skb->protocol == htons(ETH_P_PAE)))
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
