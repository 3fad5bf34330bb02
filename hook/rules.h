/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A chain's rules: its attachments as packets walk them, each with the definition and
 * the contents that it reads. A commit builds new ones, and none changes once it is
 * in force. So a packet meets a chain wholly as it was or wholly as it becomes.
 *
 * The rules of each device are linked, and so are those that name none. A packet
 * follows its own lists, and never sees the rules of other devices.
 *
 * A run is a stretch of rules that narrow alike, look up the same addresses, and do
 * nothing on a miss but count it. A packet is read once for them all, and the summary
 * says which it need not visit. At most two counts stand for all that it passes over.
 */
#ifndef CUCKOO_RULES_H
#define CUCKOO_RULES_H

#include <asm/local64.h>

#include "packet/decide.h"
#include "set/set.h"

/* What is counted: each outcome, and then these. */
#define CUCKOO_DROPPED CUCKOO_OUTCOMES
#define CUCKOO_UNLOGGED (CUCKOO_DROPPED + 1) /* for being over the log's rate */
#define CUCKOO_COUNTS (CUCKOO_UNLOGGED + 1)

#define CUCKOO_NO_RULE U16_MAX
#define CUCKOO_GO_ON (-1) /* a verdict, beside NF_DROP and NF_ACCEPT */

/**
 * struct cuckoo_thinning - which packets of a flood the listeners see; see hook/sample.c
 * @skip: the packets to pass over before the next that is taken
 * @gap: what @skip started from
 * @tick: the jiffy in which one was last taken
 * @due: the clock when those taken so far have been paid for
 */
struct cuckoo_thinning {
	s32 skip, gap;
	unsigned long tick;
	u64 due;
};

/* One for each CPU. */
struct cuckoo_rule_stats {
	local64_t counts[CUCKOO_COUNTS];
	struct cuckoo_thinning thinning;
};

/* The keys that have a copy of the lookup with their length built in. */
enum cuckoo_quick {
	CUCKOO_QUICK_NONE,
	CUCKOO_QUICK_ADDRESS,
	CUCKOO_QUICK_MAC,
	CUCKOO_QUICK_FLOW,
	CUCKOO_QUICK_METER, /* of one address */
	CUCKOO_QUICK_NARROWED, /* any key: it only skips */
};

/* A device's name, padded with zeros. */
struct cuckoo_dev_name {
	u64 words[CUCKOO_DEV_SIZE / sizeof(u64)];
};

/**
 * struct cuckoo_rule - an attachment in its place; the usual packet stops at @at
 * @contents: those of @def
 * @stats: the attachment's, which it passes on to one that replaces it
 * @def: its set
 * @listeners: those of the namespace
 * @miss: the action for a key that is absent
 * @quick: the short cut to try first
 * @swap: the short cut looks up the destination
 * @dry_run: it only counts
 * @effects: a bit for each outcome that the short cut cannot finish
 * @lane: its set's in the summary; 0 if it is in no run
 * @lanes: those of the run from here to its end
 * @start: the run's first rule
 * @end: the rule after its last
 * @next: the next rule with the same @dev
 * @followers: how many rules come after it
 * @at: the attachment
 * @add_to: the set that a hit adds to, or NULL
 * @dev: the device that it is for; empty for all that come to the chain
 * @folded: the misses of those that passed over it which are in @stats
 * @unseen: likewise, the skipped ones
 */
struct cuckoo_rule {
	struct cuckoo_contents *contents;
	struct cuckoo_rule_stats __percpu *stats;
	const struct cuckoo_definition *def;
	const struct list_head *listeners;
	struct cuckoo_action miss;
	u8 quick;
	bool swap;
	bool dry_run;
	u8 effects;
	u32 lane, lanes;
	u16 start, end, next, followers;

	struct cuckoo_attachment *at;
	const struct cuckoo_definition *add_to;
	struct cuckoo_dev_name dev;
	u64 folded, unseen;
};

/* Which rules of a run a packet has passed over, counted at one of them. */
enum cuckoo_stretch {
	CUCKOO_ONWARD, /* this and all after it, as misses */
	CUCKOO_STOPPED, /* but not this and those after it, after all */
	CUCKOO_UNSEEN, /* this and all after it, which skip it */
	CUCKOO_STRETCHES,
};

/* One for each CPU. */
struct cuckoo_passes {
	unsigned int streak; /* packets in a row that had to visit; only a hint */
	local64_t counts[][CUCKOO_STRETCHES]; /* by rule */
};

/**
 * struct cuckoo_rules - those of one chain
 * @summary: the namespace's
 * @passed: NULL with no runs
 * @previous: those that these replace, while other chains may not have changed yet
 * @mask: the bytes of a name that must be as in the first rule, the final zero too
 * @heads: a hash table of @slots, with the first rule of each device
 * @slots: a power of two, or 0 if no rule names a device
 * @count: how many rules there are
 * @any: the first that names no device
 * @simple: there is one rule or one run, and no @previous
 * @rule: in the order that they run
 */
struct cuckoo_rules {
	const struct cuckoo_summary *summary;
	struct cuckoo_passes __percpu *passed;
	const struct cuckoo_rules *previous;
	struct cuckoo_dev_name mask;
	u16 *heads;
	u16 slots;
	u16 count;
	u16 any;
	bool simple;
	struct cuckoo_rule rule[] __aligned(64);
};

/* Where the first rule of the device is in @heads, or would be. */
static __always_inline u16 *cuckoo_rules_head(const struct cuckoo_rules *rules,
					      const struct cuckoo_dev_name *dev)
{
	u32 slot = cuckoo_fold(dev->words[0] + 31 * dev->words[1],
			       0x9e3779b97f4a7c15ULL) >>
		   32;
	const struct cuckoo_dev_name *other;
	u16 *head;

	for (;; slot++) {
		head = &rules->heads[slot & (rules->slots - 1)];
		if (*head == CUCKOO_NO_RULE)
			return head;
		other = &rules->rule[*head].dev;
		if (other->words[0] == dev->words[0] &&
		    other->words[1] == dev->words[1])
			return head;
	}
}

static __always_inline bool
cuckoo_miss_only_counts(const struct cuckoo_rule *rule)
{
	return rule->miss.type == CUCKOO_ACTION_PASS &&
	       !(rule->effects & BIT(CUCKOO_MISS));
}

/* For packets, under rcu_read_lock(). These return a verdict. At XDP, @skb is NULL. */

/* Drops, accepts or marks the packet. */
static __always_inline int cuckoo_act(const struct cuckoo_rule *rule,
				      struct sk_buff *skb,
				      struct cuckoo_action action)
{
	if (action.type == CUCKOO_ACTION_PASS || unlikely(rule->dry_run))
		return CUCKOO_GO_ON;
	if (cuckoo_action_drops(action.type))
		return NF_DROP;
	if (action.type == CUCKOO_ACTION_ACCEPT)
		return NF_ACCEPT;
	if (skb) /* no commit lets a mark get to XDP */
		skb->mark = (skb->mark & ~action.mask) | action.mark;
	return CUCKOO_GO_ON;
}

static __always_inline void cuckoo_count(const struct cuckoo_rule *rule,
					 int outcome, u32 type, u32 packets)
{
	/* Output can be preempted, and on PREEMPT_RT so can every hook. */
	struct cuckoo_rule_stats *stats = get_cpu_ptr(rule->stats);

	local64_add(packets, &stats->counts[outcome]);
	if (cuckoo_action_drops(type))
		local64_add(packets, &stats->counts[CUCKOO_DROPPED]);
	put_cpu_ptr(rule->stats);
}

/* Any rule, any set, any packet. */
int cuckoo_evaluate(const struct cuckoo_rule *rule, struct sk_buff *skb,
		    const struct nf_hook_state *state);
/* The same verdict and mark, with nothing counted, spent, written or told. */
int cuckoo_probe(const struct cuckoo_rule *rule, struct sk_buff *skb,
		 const struct nf_hook_state *state);
/* Likewise, whether another set would drop it, further down the chain. */
struct cuckoo_position;
bool cuckoo_later_set_drops(const struct cuckoo_rule *rule,
			    const struct sk_buff *skb,
			    const struct nf_hook_state *state,
			    const struct cuckoo_position *position);

/* For a commit. */

/* Those of a chain that has none. */
extern struct cuckoo_rules cuckoo_no_rules;

/* Returns room for @count rules, to take the place of @old, or ERR_PTR(). */
struct cuckoo_rules *cuckoo_rules_new(struct cuckoo_account *account, u16 count,
				      const struct cuckoo_rules *old);
/* Finds their runs and lists, once they are all in. Returns 0 or -ENOMEM. */
int cuckoo_rules_link(struct cuckoo_rules *rules);
/* Ends their time with @previous. */
void cuckoo_rules_stand_alone(struct cuckoo_rules *rules);
/* Adds to each rule's statistics the packets that passed over it. */
void cuckoo_rules_fold(struct cuckoo_rules *rules);
/* As cuckoo_uncharge() and cuckoo_free(). The second folds them first. */
void cuckoo_rules_uncharge(struct cuckoo_account *account,
			   struct cuckoo_rules *rules);
void cuckoo_rules_free(struct cuckoo_account *account,
		       struct cuckoo_rules *rules);

#endif
