/* SPDX-License-Identifier: GPL-2.0 */
/* A structure that stress.c races readers and writers on, a round at a time. */
#ifndef STRESS_H
#define STRESS_H

#include "shim.h"
#include "util.h"

#define WRITERS 2

/**
 * struct subject - what is raced on
 * @name: selects it on the command line
 * @promise: what its readers check
 * @begin: makes a new one, with the keys that will stay
 * @write: one writer's work for the round. Writers run together, each on keys of
 *	its own.
 * @read: makes one lookup, under rcu_read_lock(), and checks the answer
 * @end: checks and frees it, and adds to the tally of what the writers did
 * @rounds: the fewest that show all of it, if more than one
 * @rebuilds: whether the tally must show growing, shrinking and widening
 * @no_tally: it is no table, and checks for itself that the run showed something
 */
struct subject {
	const char *name;
	const char *promise;
	void (*begin)(void);
	void (*write)(unsigned int writer);
	void (*read)(u64 random);
	void (*end)(struct cuckoo_bucket_stats *tally);
	unsigned int rounds;
	bool rebuilds;
	bool no_tally;
};

extern const struct subject subject_table, subject_filter, subject_prefixes;
extern const struct subject subject_summary, subject_entries;

/* Unless @holds, fails the run at once, from any thread. */
void expect(bool holds, const char *otherwise);

static inline u32 draw(u32 limit)
{
	return cuckoo_scale(get_random_u32(), limit);
}

#endif
