// SPDX-License-Identifier: GPL-2.0
/*
 * The packet path. It takes no lock, allocates nothing and logs nothing. It writes
 * only this CPU's tallies, the packet's mark and the counters of a set that asked
 * for them.
 */
#include <linux/etherdevice.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>

#include "cuckoo_netfilter.h"

/* The keys that have a copy of the lookup with their length built in. */
enum quick {
	QUICK_NONE,
	QUICK_ADDRESS,
	QUICK_MAC,
	QUICK_FLOW
};

/* What an attachment says, besides NF_DROP and NF_ACCEPT. */
#define GO_ON (-1)

void cuckoo_netfilter_prepare(struct cuckoo_attachment *attachment, u8 fields)
{
	const struct cuckoo_attach_ext *options = &attachment->options;
	struct cuckoo_scope *scope = &attachment->scope;

	if (options->hook == CUCKOO_HOOK_EGRESS)
		scope->layer = CUCKOO_LAYER_FRAME_OUT;
	else if (options->hook >= CUCKOO_HOOK_INGRESS)
		scope->layer = CUCKOO_LAYER_FRAME_IN;
	else
		scope->layer = CUCKOO_LAYER_IP;
	scope->skip_discovery = scope->layer == CUCKOO_LAYER_IP &&
				!(fields & CUCKOO_MACS);
	scope->proto = CUCKOO_ANY_PROTO;
	if (options->match != CUCKOO_MATCH_DST)
		scope->fields |= fields;
	if (options->match != CUCKOO_MATCH_SRC)
		scope->fields |= cuckoo_fields_swap(fields);
	if (options->flags & CUCKOO_ATTACH_PROTO) {
		scope->fields |= CUCKOO_PROTO;
		scope->proto = options->proto;
	}
	if (options->dport_count)
		scope->fields |= CUCKOO_DPORT;

	if (options->flags & CUCKOO_ATTACH_PROTO || options->dport_count ||
	    options->match == CUCKOO_MATCH_BOTH ||
	    scope->layer == CUCKOO_LAYER_FRAME_OUT)
		return;
	/* A key of one field has the same bytes as source and as destination. */
	attachment->swap = options->match == CUCKOO_MATCH_DST;
	if (fields == CUCKOO_DADDR || fields == CUCKOO_DMAC)
		attachment->swap = !attachment->swap;
	if (cuckoo_fields_one_address(fields))
		attachment->quick = QUICK_ADDRESS;
	else if (fields == CUCKOO_SMAC || fields == CUCKOO_DMAC)
		attachment->quick = QUICK_MAC;
	else if (fields == CUCKOO_FLOW)
		attachment->quick = QUICK_FLOW;
}

/* Counts the packet and does to it what its outcome calls for. */
static __always_inline int act(const struct cuckoo_attachment *at,
			       struct sk_buff *skb, int outcome,
			       struct cuckoo_action action)
{
	/* Output can be preempted, and on PREEMPT_RT so can every hook. */
	struct cuckoo_tally *tally = get_cpu_ptr(at->tally);

	local64_inc(&tally->packets[outcome]);
	if (action.type == CUCKOO_ACTION_DROP)
		local64_inc(&tally->dropped);
	put_cpu_ptr(at->tally);

	if (action.type == CUCKOO_ACTION_PASS ||
	    unlikely(at->options.flags & CUCKOO_ATTACH_DRY_RUN))
		return GO_ON;
	if (action.type == CUCKOO_ACTION_DROP)
		return NF_DROP;
	if (action.type == CUCKOO_ACTION_ACCEPT)
		return NF_ACCEPT;
	skb->mark = (skb->mark & ~action.mask) | action.mark;
	return GO_ON;
}

static __always_inline int act_on_hit(const struct cuckoo_attachment *at,
				      const struct cuckoo_contents *contents,
				      struct sk_buff *skb,
				      const struct cuckoo_value *value)
{
	cuckoo_contents_count(contents, value, skb->len);
	return act(at, skb, CUCKOO_HIT,
		   cuckoo_contents_action(contents, value));
}

static noinline int act_without_key(const struct cuckoo_attachment *at,
				    struct sk_buff *skb, int outcome)
{
	struct cuckoo_action action = { CUCKOO_ACTION_PASS };

	if (outcome == CUCKOO_MALFORMED &&
	    !(at->options.flags & CUCKOO_ATTACH_PASS_MALFORMED))
		action.type = CUCKOO_ACTION_DROP;
	return act(at, skb, outcome, action);
}

static bool port_wanted(const struct cuckoo_attach_ext *options, u16 port)
{
	unsigned int i;

	for (i = 0; i < options->dport_count; i++)
		if (port >= options->dports[i].first &&
		    port <= options->dports[i].last)
			return true;
	return !options->dport_count;
}

/* Of two entries, the caller counts the one in @value and this the other. */
static bool look_both_ways(const struct cuckoo_contents *contents,
			   const struct cuckoo_view *view, unsigned int bytes,
			   struct cuckoo_value *value)
{
	struct cuckoo_value other;

	if (!cuckoo_contents_lookup(contents, view, false, value))
		return cuckoo_contents_lookup(contents, view, true, value);
	if (!cuckoo_contents_lookup(contents, view, true, &other))
		return true;
	if (cuckoo_contents_action(contents, &other).type == CUCKOO_ACTION_DROP)
		swap(*value, other);
	if (!cuckoo_value_same_cell(&other, value))
		cuckoo_contents_count(contents, &other, bytes);
	return true;
}

/* Any attachment, any set, any packet. */
static noinline int match_any(const struct cuckoo_attachment *at,
			      struct sk_buff *skb, __be16 type)
{
	const struct cuckoo_contents *contents =
		rcu_dereference(at->set->contents);
	u8 match = at->options.match;
	struct cuckoo_packet packet;
	struct cuckoo_value value;
	int ret;

	ret = cuckoo_packet_parse(skb, type, &at->scope, &packet);
	if (!ret && !port_wanted(&at->options, packet.view.dport))
		ret = CUCKOO_SKIPPED;
	if (ret)
		return act_without_key(at, skb, ret);
	if (match == CUCKOO_MATCH_BOTH)
		ret = look_both_ways(contents, &packet.view, skb->len, &value);
	else
		ret = cuckoo_contents_lookup(contents, &packet.view,
					     match == CUCKOO_MATCH_DST, &value);
	if (ret)
		return act_on_hit(at, contents, skb, &value);
	return act(at, skb, CUCKOO_MISS, at->options.miss);
}

/*
 * The same for the usual packet and a table, with @fields and @v6 constant. The
 * empty initialisers are optimised away, which those of INIT_STACK_ALL_ZERO that
 * they forestall are not.
 */
static __always_inline int match_usual(const struct cuckoo_attachment *at,
				       struct sk_buff *skb, __be16 type,
				       u8 fields, bool v6)
{
	const struct cuckoo_contents *contents =
		rcu_dereference(at->set->contents);
	const struct cuckoo_map *map = &contents->maps[v6];
	u32 key[CUCKOO_KEY_WORDS] = {};
	struct cuckoo_value value = {};
	struct cuckoo_view view = {};
	unsigned int words;
	bool usual;
	int found;

	if (fields & CUCKOO_MACS)
		usual = cuckoo_packet_macs(skb, &view);
	else if (v6)
		usual = cuckoo_packet_plain6(skb, &view);
	else
		usual = cuckoo_packet_plain4(skb, fields & CUCKOO_PORTS, &view);
	if (unlikely(!usual || !cuckoo_contents_direct(contents)))
		return match_any(at, skb, type);

	if (unlikely(at->swap))
		words = cuckoo_key_pack(key, fields, &view, v6, true);
	else
		words = cuckoo_key_pack(key, fields, &view, v6, false);
	if (fields & CUCKOO_ADDRS)
		found = cuckoo_map_try(map, key, words, 0, &value);
	else
		found = cuckoo_map_try_host(map, key, words, &value);
	/* Looping here would keep the key and its hash alive, in spilled registers. */
	if (unlikely(found == CUCKOO_AGAIN))
		return match_any(at, skb, type);
	if (found >= 0)
		return act_on_hit(at, contents, skb, &value);
	return act(at, skb, CUCKOO_MISS, at->options.miss);
}

/* A function each: inlined together, they would fight over registers. */
static noinline int match_address4(const struct cuckoo_attachment *at,
				   struct sk_buff *skb, __be16 type)
{
	return match_usual(at, skb, type, CUCKOO_SADDR, false);
}

static noinline int match_address6(const struct cuckoo_attachment *at,
				   struct sk_buff *skb, __be16 type)
{
	return match_usual(at, skb, type, CUCKOO_SADDR, true);
}

static noinline int match_flow4(const struct cuckoo_attachment *at,
				struct sk_buff *skb, __be16 type)
{
	return match_usual(at, skb, type, CUCKOO_FLOW, false);
}

static noinline int match_flow6(const struct cuckoo_attachment *at,
				struct sk_buff *skb, __be16 type)
{
	return match_usual(at, skb, type, CUCKOO_FLOW, true);
}

static noinline int match_mac(const struct cuckoo_attachment *at,
			      struct sk_buff *skb, __be16 type)
{
	return match_usual(at, skb, type, CUCKOO_SMAC, false);
}

static __always_inline int match(const struct cuckoo_attachment *at,
				 struct sk_buff *skb, __be16 type)
{
	if (at->quick == QUICK_ADDRESS && type == htons(ETH_P_IP))
		return match_address4(at, skb, type);
	if (at->quick == QUICK_ADDRESS && type == htons(ETH_P_IPV6))
		return match_address6(at, skb, type);
	if (at->quick == QUICK_FLOW && type == htons(ETH_P_IP))
		return match_flow4(at, skb, type);
	if (at->quick == QUICK_FLOW && type == htons(ETH_P_IPV6))
		return match_flow6(at, skb, type);
	if (at->quick == QUICK_MAC)
		return match_mac(at, skb, type);
	return match_any(at, skb, type);
}

/* The device that a packet came in by, once a VRF has taken its place. Else 0. */
static int vrf_member(const struct sk_buff *skb,
		      const struct nf_hook_state *state)
{
	if (state->pf == NFPROTO_IPV4)
		return inet_sdif(skb);
	return state->pf == NFPROTO_IPV6 ? inet6_sdif(skb) : 0;
}

/* A VRF runs prerouting again. Only an attachment that names it sees that run. */
static bool sees_through_vrf(int ifindex, const struct sk_buff *skb,
			     const struct nf_hook_state *state)
{
	int member = state->in ? vrf_member(skb, state) : 0;

	if (state->hook == NF_INET_PRE_ROUTING)
		return ifindex == CUCKOO_ANY_DEVICE && !member;
	return ifindex == CUCKOO_ANY_DEVICE ||
	       (state->hook != NF_INET_POST_ROUTING && ifindex == member);
}

/* Loopback, or a master: a VRF is one, and this way one test finds both. */
static bool is_special(const struct net_device *dev)
{
	return dev->flags & (IFF_LOOPBACK | IFF_MASTER);
}

/* For a special device, and an attachment that does not name it. */
static noinline int match_on_special(const struct cuckoo_attachment *at,
				     struct sk_buff *skb,
				     const struct nf_hook_state *state,
				     const struct net_device *dev, __be16 type)
{
	int ifindex = READ_ONCE(at->ifindex);

	if (netif_is_l3_master(dev) ? !sees_through_vrf(ifindex, skb, state) :
				      ifindex != CUCKOO_ANY_DEVICE)
		return GO_ON;
	/* Published lists hold 127.0.0.0/8. */
	if (dev->flags & IFF_LOOPBACK)
		return act_without_key(at, skb, CUCKOO_SKIPPED);
	return match(at, skb, type);
}

static noinline unsigned int run_all(const struct cuckoo_chain *chain,
				     struct sk_buff *skb,
				     const struct nf_hook_state *state,
				     const struct net_device *dev, __be16 type)
{
	const struct cuckoo_attachment *at;

	list_for_each_entry_rcu(at, &chain->attachments, link) {
		int ifindex = READ_ONCE(at->ifindex), verdict;

		if (unlikely(is_special(dev)) && ifindex != dev->ifindex)
			verdict = match_on_special(at, skb, state, dev, type);
		else if (ifindex == CUCKOO_ANY_DEVICE ||
			 ifindex == dev->ifindex)
			verdict = match(at, skb, type);
		else
			continue;
		if (verdict != GO_ON)
			return verdict;
	}
	return NF_ACCEPT;
}

/* A chain of one needs no loop, and so no registers saved across the match. */
static __always_inline unsigned int run(const struct cuckoo_chain *chain,
					struct sk_buff *skb,
					const struct nf_hook_state *state,
					const struct net_device *dev,
					__be16 type)
{
	const struct list_head *head = &chain->attachments;
	const struct cuckoo_attachment *at =
		list_entry_rcu(head->next, struct cuckoo_attachment, link);

	if (&at->link == head || READ_ONCE(at->link.next) != head ||
	    READ_ONCE(at->ifindex) != CUCKOO_ANY_DEVICE || is_special(dev))
		return run_all(chain, skb, state, dev, type);
	return match(at, skb, type) == NF_DROP ? NF_DROP : NF_ACCEPT;
}

static unsigned int hook_ip_in(void *chain, struct sk_buff *skb,
			       const struct nf_hook_state *state)
{
	return run(chain, skb, state, state->in, cuckoo_packet_type(state->pf));
}

static unsigned int hook_ip_out(void *chain, struct sk_buff *skb,
				const struct nf_hook_state *state)
{
	return run(chain, skb, state, state->out,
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
	return run(chain, skb, state, state->in ?: state->out, skb->protocol);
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
