// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "core/memory.h"
#include "core/net.h"
#include "hook/steps.h"

/* One grace period serves this many changes. */
#define RETIRED_MAX 32

struct cuckoo_steps cuckoo_no_steps;

/* Stands in a step whose attachment has left, and sees no packet. */
static struct cuckoo_attachment vacancy = { .ifindex = CUCKOO_NO_DEVICE };

static size_t steps_size(unsigned int count)
{
	return struct_size(&cuckoo_no_steps, step, count);
}

static bool same_run(const struct cuckoo_attachment *a,
		     const struct cuckoo_attachment *b)
{
	return a->lane && b->lane && a->swap == b->swap &&
	       !strcmp(a->options.dev, b->options.dev);
}

/* Without memory for their counts there are no runs, which is only slower. */
static void runs_find(struct cuckoo_steps *steps)
{
	struct cuckoo_step *step = steps->step;
	unsigned int i;

	steps->passed = __alloc_percpu_gfp(struct_size(steps->passed, counts,
						       steps->count),
					   __alignof__(struct cuckoo_passes),
					   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!steps->passed)
		return;
	for (i = 0; i < steps->count; i++) {
		bool first = !i || !same_run(step[i - 1].at, step[i].at);

		step[i].start = first ? i : step[i - 1].start;
		step[i].lane = step[i].at->lane;
	}
	while (i--) {
		bool last = i + 1 == steps->count || step[i + 1].start > i;

		step[i].end = last ? i + 1 : step[i + 1].end;
		step[i].lanes = step[i].lane | (last ? 0 : step[i + 1].lanes);
	}
}

struct cuckoo_steps *cuckoo_steps_new(struct cuckoo_net *cn,
				      const struct cuckoo_chain *chain)
{
	struct cuckoo_attachment *at;
	struct cuckoo_steps *steps;
	unsigned int count = 0;
	u32 lanes = 0;

	lockdep_assert_held(&cn->attach_lock);
	list_for_each_entry(at, &cn->attachments, order)
		count += at->chain == chain;
	if (!count)
		return &cuckoo_no_steps;
	steps = cuckoo_memory_alloc_reserved(steps_size(count));
	if (IS_ERR(steps))
		return steps;
	list_for_each_entry(at, &cn->attachments, order) {
		if (at->chain != chain)
			continue;
		steps->step[steps->count++] = (struct cuckoo_step){
			.at = at,
			.swap = at->swap,
			.any_dev = !at->options.dev[0],
			.tally = at->tally,
		};
		lanes |= at->lane;
	}
	if (lanes)
		runs_find(steps);
	steps->summary = &cn->summary;
	steps->simple = count == 1 || steps->step->end == count;
	return steps;
}

void cuckoo_steps_free(struct cuckoo_steps *steps)
{
	free_percpu(steps->passed);
	cuckoo_memory_free(steps, steps_size(steps->count));
}

static void steps_free_rcu(struct rcu_head *rcu)
{
	cuckoo_steps_free(container_of(rcu, struct cuckoo_steps, rcu));
}

void cuckoo_steps_retire(struct cuckoo_net *cn, struct cuckoo_steps *steps)
{
	lockdep_assert_held(&cn->attach_lock);
	if (steps->passed) {
		list_add(&steps->retired, &cn->retired);
		cn->retired_count++;
		cn->retired_at = get_state_synchronize_rcu();
	} else if (steps != &cuckoo_no_steps) {
		call_rcu(&steps->rcu, steps_free_rcu);
	}
}

void cuckoo_steps_vacate(struct cuckoo_steps *steps,
			 const struct cuckoo_attachment *at)
{
	unsigned int i;

	for (i = 0; i < steps->count; i++) {
		if (steps->step[i].at != at)
			continue;
		WRITE_ONCE(steps->step[i].at, &vacancy);
		steps->step[i].tally = NULL;
	}
}

static u64 stretch_read(const struct cuckoo_steps *steps, unsigned int i,
			enum cuckoo_stretch stretch)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += local64_read(
			&per_cpu_ptr(steps->passed, cpu)->counts[i][stretch]);
	return sum;
}

/* Calls @add twice for each step of a run, with misses that it has not tallied. */
static void misses_deal(const struct cuckoo_steps *steps,
			void (*add)(const struct cuckoo_step *step, u64 misses))
{
	const struct cuckoo_step *step = steps->step;
	unsigned int i;
	u64 sum = 0;

	for (i = 0; steps->passed && i < steps->count; i++) {
		if (i == step[i].start)
			sum = 0;
		sum += stretch_read(steps, i, CUCKOO_ONWARD);
		if (step[i].tally)
			add(&step[i],
			    sum + stretch_read(steps, i, CUCKOO_ALONE));
	}
	while (i--) {
		if (i + 1 == step[i].end)
			sum = 0;
		if (step[i].tally)
			add(&step[i], sum);
		sum += stretch_read(steps, i, CUCKOO_BEFORE);
	}
}

static void misses_note(const struct cuckoo_step *step, u64 misses)
{
	step->at->passed_over += misses;
}

void cuckoo_steps_count(const struct cuckoo_steps *steps)
{
	unsigned int i;

	for (i = 0; i < steps->count; i++)
		if (steps->step[i].tally)
			steps->step[i].at->passed_over = 0;
	misses_deal(steps, misses_note);
}

static void misses_tally(const struct cuckoo_step *step, u64 misses)
{
	local64_add(misses, &get_cpu_ptr(step->tally)->counts[CUCKOO_MISS]);
	put_cpu_ptr(step->tally);
}

void cuckoo_steps_collect(struct cuckoo_net *cn)
{
	struct cuckoo_steps *steps, *next;

	lockdep_assert_held(&cn->change_lock);
	if (!cn->retired_count)
		return;
	cond_synchronize_rcu(cn->retired_at);
	list_for_each_entry_safe(steps, next, &cn->retired, retired) {
		misses_deal(steps, misses_tally);
		cuckoo_steps_free(steps);
		cond_resched();
	}
	INIT_LIST_HEAD(&cn->retired);
	cn->retired_count = 0;
}

void cuckoo_steps_trim(struct cuckoo_net *cn)
{
	if (cn->retired_count >= RETIRED_MAX)
		cuckoo_steps_collect(cn);
}
