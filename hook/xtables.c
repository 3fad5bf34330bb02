// SPDX-License-Identifier: GPL-2.0
/* -m cuckoo. Its ABI header says what matches. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/module.h>
#include <linux/netfilter/x_tables.h>

#include "hook/place.h"
#include "hook/verdict.h"
#include "hook/xtables.h"
#include "include/uapi/linux/netfilter/xt_cuckoo.h"
#include "set/set.h"

#define HOOKS_WITH_MACS                                     \
	(BIT(NF_INET_PRE_ROUTING) | BIT(NF_INET_LOCAL_IN) | \
	 BIT(NF_INET_FORWARD))

static bool rule_finds(const struct cuckoo_contents *contents,
		       const struct sk_buff *skb,
		       const struct cuckoo_view *view, bool swap)
{
	static const struct cuckoo_action pass = { CUCKOO_ACTION_PASS };
	struct cuckoo_verdict verdict;

	cuckoo_verdict_find(&verdict, contents, view, swap, &pass, 0);
	if (verdict.outcome != CUCKOO_HIT)
		return false;
	cuckoo_contents_count(contents, &verdict.value, skb->len);
	return cuckoo_value_own_type(&verdict.value) != CUCKOO_ACTION_PASS;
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
	const struct cuckoo_contents *contents =
		rcu_dereference(info->set->contents);
	bool swap = info->flags & XT_CUCKOO_DST;
	struct cuckoo_packet packet;
	int ret = rule_read(skb, par, contents, swap, &packet);

	if (ret == CUCKOO_MALFORMED) {
		par->hotdrop = true;
		return false;
	}
	return (!ret && rule_finds(contents, skb, &packet.view, swap)) !=
	       !!(info->flags & XT_CUCKOO_INVERT);
}

static int cuckoo_mt_check(const struct xt_mtchk_param *par)
{
	struct xt_cuckoo_info *info = par->matchinfo;
	struct cuckoo_set *set;
	struct cuckoo_spec_ext spec;
	u16 fields;

	if (!cuckoo_name_valid(info->name) || info->reserved ||
	    info->flags & ~(XT_CUCKOO_DST | XT_CUCKOO_INVERT))
		return -EINVAL;
	set = cuckoo_set_get(par->net, info->name, CUCKOO_USE_RULE, &spec);
	if (IS_ERR(set)) {
		pr_info_ratelimited("there is no set '%s'\n", info->name);
		return PTR_ERR(set);
	}
	fields = cuckoo_spec_fields(&spec);
	if (fields & CUCKOO_VLAN ||
	    (fields & CUCKOO_MACS && par->hook_mask & ~HOOKS_WITH_MACS)) {
		pr_info_ratelimited(
			"this chain cannot supply the key of '%s'\n",
			info->name);
		cuckoo_set_unuse(set, CUCKOO_USE_RULE);
		cuckoo_set_put(set);
		return -EINVAL;
	}
	info->set = set;
	return 0;
}

static void cuckoo_mt_destroy(const struct xt_mtdtor_param *par)
{
	const struct xt_cuckoo_info *info = par->matchinfo;

	cuckoo_set_unuse(info->set, CUCKOO_USE_RULE);
	cuckoo_set_put(info->set);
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

static int __init match_init(void)
{
	return xt_register_matches(matches, ARRAY_SIZE(matches));
}

static void match_exit(void)
{
	xt_unregister_matches(matches, ARRAY_SIZE(matches));
}

#if IS_BUILTIN(CONFIG_NETFILTER_XTABLES)
int __init cuckoo_xt_init(void)
{
	return match_init();
}

void cuckoo_xt_exit(void)
{
	match_exit();
}
#else
module_init(match_init);
module_exit(match_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Xtables: match against a cuckoo set");
MODULE_VERSION(CUCKOO_RELEASE);
#endif
MODULE_ALIAS("ipt_cuckoo");
MODULE_ALIAS("ip6t_cuckoo");
