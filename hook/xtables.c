// SPDX-License-Identifier: GPL-2.0
/* -m cuckoo and -j CUCKOO. Their ABI header says what they do. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/module.h>
#include <linux/netfilter/x_tables.h>

#include "hook/helpers.h"
#include "hook/position.h"
#include "include/uapi/linux/netfilter/xt_cuckoo.h"

#define HOOKS_WITH_MACS                                     \
	(BIT(NF_INET_PRE_ROUTING) | BIT(NF_INET_LOCAL_IN) | \
	 BIT(NF_INET_FORWARD))

static bool rule_finds(const struct cuckoo_definition *def,
		       const struct sk_buff *skb,
		       const struct nf_hook_state *state,
		       const struct cuckoo_packet *packet, bool swap)
{
	static const struct cuckoo_action pass = { CUCKOO_ACTION_PASS };
	struct cuckoo_size size = cuckoo_packet_size(skb, state);
	struct cuckoo_verdict verdicts[2] __uninitialized;

	cuckoo_decide(verdicts, def, packet,
		      swap ? CUCKOO_MATCH_DST : CUCKOO_MATCH_SRC, &pass,
		      cuckoo_tokens(def, size));
	if (verdicts->outcome != CUCKOO_HIT)
		return false;
	cuckoo_entry_count(def->contents, &verdicts->value, size.packets,
			   size.bytes);
	return verdicts->action.type != CUCKOO_ACTION_PASS ||
	       def->spec.action.type == CUCKOO_ACTION_PASS;
}

/* Returns as cuckoo_packet_parse() does. */
static int rule_read(const struct sk_buff *skb,
		     const struct xt_action_param *par,
		     const struct cuckoo_contents *contents, bool swap,
		     struct cuckoo_packet *packet)
{
	u16 fields = contents->layout.fields;
	const struct cuckoo_scope scope = {
		.fields = swap ? cuckoo_fields_swap(fields) : fields,
		.layer = CUCKOO_LAYER_IP,
	};

	/* A chain can be jumped to from another hook after its rules are checked. */
	if (fields & CUCKOO_MACS && !(BIT(xt_hooknum(par)) & HOOKS_WITH_MACS))
		return CUCKOO_SKIPPED;
	return cuckoo_packet_read(skb, par->state, &scope, packet);
}

static bool cuckoo_mt(const struct sk_buff *skb, struct xt_action_param *par)
{
	const struct xt_cuckoo_info *info = par->matchinfo;
	const struct cuckoo_definition *def = rcu_dereference(info->set->def);
	bool swap = info->flags & XT_CUCKOO_DST;
	struct cuckoo_packet packet __uninitialized;
	int ret = rule_read(skb, par, def->contents, swap, &packet);

	if (ret == CUCKOO_MALFORMED) {
		par->hotdrop = true;
		return false;
	}
	return (!ret && rule_finds(def, skb, par->state, &packet, swap)) !=
	       !!(info->flags & XT_CUCKOO_INVERT);
}

static unsigned int cuckoo_tg(struct sk_buff *skb,
			      const struct xt_action_param *par)
{
	const struct xt_cuckoo_info *info = par->targinfo;
	const struct cuckoo_definition *def = rcu_dereference(info->set->def);
	bool swap = info->flags & XT_CUCKOO_DST;
	struct cuckoo_packet packet __uninitialized;
	struct cuckoo_value value;

	if (rule_read(skb, par, def->contents, swap, &packet))
		return XT_CONTINUE;
	if (info->flags & XT_CUCKOO_DEL)
		cuckoo_learn_del(def, &packet.view, swap);
	else
		cuckoo_event_add_key(
			&(struct cuckoo_event_source){ skb, par->state, NULL,
						       info->name, def,
						       &packet.view, swap },
			&value);
	return XT_CONTINUE;
}

static void rule_put(struct cuckoo_set *set, u8 uses)
{
	cuckoo_set_count_rule(set, uses, -1);
	cuckoo_set_put(set);
}

static int rule_get(struct net *net, struct xt_cuckoo_info *info,
		    unsigned int hooks, u32 flags, unsigned int uses)
{
	struct cuckoo_set *set;
	u16 fields;

	if (!cuckoo_name_valid(info->name) || info->reserved ||
	    info->flags & ~flags)
		return -EINVAL;
	set = cuckoo_ruleset_use(net, info->name, uses);
	if (set == ERR_PTR(-ENOENT))
		pr_info_ratelimited("there is no set '%s'\n", info->name);
	else if (set == ERR_PTR(-EOPNOTSUPP) && uses & CUCKOO_USE_MATCH)
		pr_info_ratelimited(
			"a match cannot enforce the quota of '%s'\n",
			info->name);
	else if (set == ERR_PTR(-EOPNOTSUPP))
		pr_info_ratelimited("packets cannot write to '%s'\n",
				    info->name);
	else if (set == ERR_PTR(-EBUSY))
		pr_info_ratelimited("a dry run has the meter '%s'\n",
				    info->name);
	if (IS_ERR(set))
		return PTR_ERR(set);
	rcu_read_lock();
	fields = rcu_dereference(set->def)->contents->layout.fields;
	rcu_read_unlock();
	if (fields & CUCKOO_VLAN ||
	    (fields & CUCKOO_MACS && hooks & ~HOOKS_WITH_MACS)) {
		pr_info_ratelimited(
			"this chain cannot supply the key of '%s'\n",
			info->name);
		rule_put(set, uses);
		return -EINVAL;
	}
	info->set = set;
	return 0;
}

static int cuckoo_mt_check(const struct xt_mtchk_param *par)
{
	return rule_get(par->net, par->matchinfo, par->hook_mask,
			XT_CUCKOO_DST | XT_CUCKOO_INVERT,
			CUCKOO_USE_LIVE | CUCKOO_USE_MATCH);
}

static void cuckoo_mt_destroy(const struct xt_mtdtor_param *par)
{
	const struct xt_cuckoo_info *info = par->matchinfo;

	rule_put(info->set, CUCKOO_USE_LIVE | CUCKOO_USE_MATCH);
}

static unsigned int target_uses(const struct xt_cuckoo_info *info)
{
	return CUCKOO_USE_LIVE |
	       (info->flags & XT_CUCKOO_DEL ? CUCKOO_USE_DEL : CUCKOO_USE_ADD);
}

static int cuckoo_tg_check(const struct xt_tgchk_param *par)
{
	return rule_get(par->net, par->targinfo, par->hook_mask,
			XT_CUCKOO_DST | XT_CUCKOO_DEL,
			target_uses(par->targinfo));
}

static void cuckoo_tg_destroy(const struct xt_tgdtor_param *par)
{
	const struct xt_cuckoo_info *info = par->targinfo;

	rule_put(info->set, target_uses(info));
}

#define MATCH(pf)                                                            \
	{                                                                    \
		.name = "cuckoo", .family = (pf), .match = cuckoo_mt,        \
		.checkentry = cuckoo_mt_check, .destroy = cuckoo_mt_destroy, \
		.matchsize = sizeof(struct xt_cuckoo_info),                  \
		.usersize = offsetof(struct xt_cuckoo_info, set),            \
		.me = THIS_MODULE,                                           \
	}

static struct xt_match matches[] __read_mostly = {
	MATCH(NFPROTO_IPV4),
	MATCH(NFPROTO_IPV6),
};

#define TARGET(pf)                                                           \
	{                                                                    \
		.name = "CUCKOO", .family = (pf), .target = cuckoo_tg,       \
		.checkentry = cuckoo_tg_check, .destroy = cuckoo_tg_destroy, \
		.targetsize = sizeof(struct xt_cuckoo_info),                 \
		.usersize = offsetof(struct xt_cuckoo_info, set),            \
		.me = THIS_MODULE,                                           \
	}

static struct xt_target targets[] __read_mostly = {
	TARGET(NFPROTO_IPV4),
	TARGET(NFPROTO_IPV6),
};

int __init cuckoo_xt_init(void)
{
	int err = xt_register_matches(matches, ARRAY_SIZE(matches));

	if (err)
		return err;
	err = xt_register_targets(targets, ARRAY_SIZE(targets));
	if (err)
		xt_unregister_matches(matches, ARRAY_SIZE(matches));
	return err;
}

void cuckoo_xt_exit(void)
{
	xt_unregister_targets(targets, ARRAY_SIZE(targets));
	xt_unregister_matches(matches, ARRAY_SIZE(matches));
}

#if !CUCKOO_HAS_XT
module_init(cuckoo_xt_init);
module_exit(cuckoo_xt_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Xtables: match against a cuckoo set, and write to one");
MODULE_VERSION(CUCKOO_RELEASE);
#endif
MODULE_ALIAS("ipt_cuckoo");
MODULE_ALIAS("ip6t_cuckoo");
MODULE_ALIAS("ipt_CUCKOO");
MODULE_ALIAS("ip6t_CUCKOO");
