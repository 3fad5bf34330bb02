// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>

#include "hook/ruleset.h"

struct cuckoo_rules cuckoo_no_rules = { .any = CUCKOO_NO_RULE };

/* At least half of them stay free. */
static unsigned int slots_for(unsigned int count)
{
	return 2 * roundup_pow_of_two(count);
}

static size_t rules_size(unsigned int count)
{
	return struct_size(&cuckoo_no_rules, rule, count) +
	       slots_for(count) * sizeof(u16);
}

struct cuckoo_rules *cuckoo_rules_new(struct cuckoo_account *account, u16 count,
				      const struct cuckoo_rules *old)
{
	size_t replaced = cuckoo_memory_size(rules_size(old->count ?: 1));
	struct cuckoo_rules *rules = cuckoo_alloc(
		account, rules_size(count ?: 1), old->count ? replaced : 0);

	if (!IS_ERR(rules))
		rules->count = count;
	return rules;
}

static bool same_run(const struct cuckoo_rule *a, const struct cuckoo_rule *b)
{
	return a->lane && b->lane &&
	       a->at->scope.fields == b->at->scope.fields &&
	       cuckoo_attach_narrows_alike(&a->at->options, &b->at->options) &&
	       !memcmp(&a->dev, &b->dev, sizeof(a->dev));
}

/* Returns whether there are any. */
static bool runs_find(struct cuckoo_rules *rules)
{
	struct cuckoo_rule *rule = rules->rule;
	u32 lanes = 0;
	unsigned int i;

	for (i = 0; i < rules->count; i++) {
		rule[i].start = i && same_run(&rule[i - 1], &rule[i]) ?
					rule[i - 1].start :
					i;
		lanes |= rule[i].lane;
	}
	while (i--) {
		bool last = i + 1 == rules->count || rule[i + 1].start > i;

		rule[i].end = last ? i + 1 : rule[i + 1].end;
		rule[i].lanes = rule[i].lane | (last ? 0 : rule[i + 1].lanes);
	}
	return lanes;
}

static void lists_link(struct cuckoo_rules *rules)
{
	unsigned int i = rules->count;
	struct cuckoo_rule *rule;
	u16 *head;

	rules->any = CUCKOO_NO_RULE;
	rules->heads = (u16 *)&rules->rule[i];
	memset16(rules->heads, CUCKOO_NO_RULE, slots_for(i ?: 1));
	while (i--) {
		rule = &rules->rule[i];
		head = &rules->any;
		if (rule->dev.words[0]) {
			rules->slots = slots_for(rules->count);
			head = cuckoo_rules_head(rules, &rule->dev);
		}
		rule->followers = rules->count - 1 - i;
		rule->next = *head;
		*head = i;
	}
}

int cuckoo_rules_link(struct cuckoo_rules *rules)
{
	lists_link(rules);
	if (rules->count)
		memset(&rules->mask, 0xff,
		       strlen((char *)&rules->rule->dev) + 1);
	if (!runs_find(rules))
		return 0;
	rules->passed = __alloc_percpu_gfp(
		struct_size(rules->passed, counts, rules->count),
		__alignof__(struct cuckoo_passes), GFP_CUCKOO_CALL);
	return rules->passed ? 0 : -ENOMEM;
}

void cuckoo_rules_stand_alone(struct cuckoo_rules *rules)
{
	WRITE_ONCE(rules->previous, NULL);
	WRITE_ONCE(rules->simple,
		   rules->count && rules->rule->end == rules->count);
}

static u64 stretch_read(const struct cuckoo_rules *rules, unsigned int i,
			enum cuckoo_stretch stretch)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += local64_read(
			&per_cpu_ptr(rules->passed, cpu)->counts[i][stretch]);
	return sum;
}

static void outcomes_add(const struct cuckoo_rule *rule, int outcome, u64 count)
{
	local64_add(count, &get_cpu_ptr(rule->stats)->counts[outcome]);
	put_cpu_ptr(rule->stats);
}

/*
 * A packet counts where it stops before it counts where it set out, and this reads them
 * the other way round. So beside packets a sum can only fall short, until the next time.
 */
void cuckoo_rules_fold(struct cuckoo_rules *rules)
{
	struct cuckoo_rule *rule = rules->rule;
	u64 misses = 0, unseen = 0, onward;
	unsigned int i;

	for (i = 0; rules->passed && i < rules->count; i++) {
		if (i == rule[i].start) {
			misses = 0;
			unseen = 0;
		}
		unseen += stretch_read(rules, i, CUCKOO_UNSEEN);
		outcomes_add(&rule[i], CUCKOO_SKIPPED, unseen - rule[i].unseen);
		rule[i].unseen = unseen;
		onward = stretch_read(rules, i, CUCKOO_ONWARD);
		smp_rmb(); /* pairs with the barrier in run_pass() */
		misses += onward - stretch_read(rules, i, CUCKOO_STOPPED);
		if ((s64)(misses - rule[i].folded) <= 0)
			continue;
		outcomes_add(&rule[i], CUCKOO_MISS, misses - rule[i].folded);
		rule[i].folded = misses;
	}
}

void cuckoo_rules_uncharge(struct cuckoo_account *account,
			   struct cuckoo_rules *rules)
{
	if (rules != &cuckoo_no_rules)
		cuckoo_uncharge(account, rules_size(rules->count ?: 1));
}

void cuckoo_rules_free(struct cuckoo_account *account,
		       struct cuckoo_rules *rules)
{
	if (!rules || rules == &cuckoo_no_rules)
		return;
	cuckoo_rules_fold(rules);
	free_percpu(rules->passed);
	cuckoo_free(account, rules, rules_size(rules->count ?: 1));
}
