/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A chain's attachments as packets walk them. A change makes new steps, so a
 * packet meets the old order or the new.
 *
 * A run is a stretch of steps that see the same packets, look up the same address,
 * and do nothing on a miss but count it. The summary says which of them a packet
 * need not visit, and one count stands for the misses of all that it passes over.
 */
#ifndef CUCKOO_STEPS_H
#define CUCKOO_STEPS_H

#include "hook/attachment.h"

struct cuckoo_chain;
struct cuckoo_net;

/**
 * struct cuckoo_step - an attachment in its place
 * @at: the attachment. Use READ_ONCE(): see cuckoo_steps_vacate().
 * @lane: its set's in the summary; 0 if it is in no run
 * @lanes: those of the run from here to its end
 * @start: the run's first step
 * @end: the step after its last
 * @swap: it looks up the destination
 * @any_dev: it names no device
 * @tally: the attachment's, which outlives it; NULL once that has left
 */
struct cuckoo_step {
	struct cuckoo_attachment *at;
	u32 lane;
	u32 lanes;
	u16 start;
	u16 end;
	bool swap;
	bool any_dev;
	struct cuckoo_tally __percpu *tally;
};

/* Which steps of a run a packet has passed over, counted at one of them. */
enum cuckoo_stretch {
	CUCKOO_ONWARD, /* this and all after it */
	CUCKOO_BEFORE, /* all before this */
	CUCKOO_ALONE, /* just this */
	CUCKOO_STRETCHES,
};

/* One for each CPU. */
struct cuckoo_passes {
	unsigned int streak; /* packets in a row that had to visit; only a hint */
	local64_t counts[][CUCKOO_STRETCHES]; /* by step */
};

struct cuckoo_steps {
	union {
		struct rcu_head rcu;
		struct list_head retired;
	};
	const struct cuckoo_summary *summary; /* the namespace's */
	struct cuckoo_passes __percpu *passed; /* NULL with no runs */
	unsigned int count;
	bool simple; /* one step, or one run */
	struct cuckoo_step step[];
};

/* Those of a chain that has none. */
extern struct cuckoo_steps cuckoo_no_steps;

static __always_inline void cuckoo_steps_pass(const struct cuckoo_steps *steps,
					      unsigned int i,
					      enum cuckoo_stretch stretch)
{
	local64_inc(&get_cpu_ptr(steps->passed)->counts[i][stretch]);
	put_cpu_ptr(steps->passed);
}

static __always_inline bool
cuckoo_miss_only_counts(const struct cuckoo_attachment *at)
{
	return at->miss.type == CUCKOO_ACTION_PASS &&
	       !(at->effects & BIT(CUCKOO_MISS));
}

/* Whether an attachment can be in a run, and so wants a lane. */
static inline bool cuckoo_step_can_run(const struct cuckoo_attachment *at)
{
	return at->quick == CUCKOO_QUICK_ADDRESS && cuckoo_miss_only_counts(at);
}

/* These need attach_lock, and do not wait for packets. */

/* The steps for the attachments that have @chain, or ERR_PTR(). */
struct cuckoo_steps *cuckoo_steps_new(struct cuckoo_net *cn,
				      const struct cuckoo_chain *chain);
/* For steps that packets may still be in. */
void cuckoo_steps_retire(struct cuckoo_net *cn, struct cuckoo_steps *steps);
/* For steps that no packet has seen. */
void cuckoo_steps_free(struct cuckoo_steps *steps);
/* Takes @at out where it stands, for when there is no memory for new steps. */
void cuckoo_steps_vacate(struct cuckoo_steps *steps,
			 const struct cuckoo_attachment *at);
/* Sets @passed_over in each of their attachments. Call cuckoo_steps_collect() first. */
void cuckoo_steps_count(const struct cuckoo_steps *steps);

/*
 * Adds what retired steps have counted to the tallies, and frees them. That comes
 * before a tally is read or freed. It needs change_lock, and may wait for packets.
 */
void cuckoo_steps_collect(struct cuckoo_net *cn);
/* The same, but only if many are waiting. */
void cuckoo_steps_trim(struct cuckoo_net *cn);

#endif
