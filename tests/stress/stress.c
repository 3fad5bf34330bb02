// SPDX-License-Identifier: GPL-2.0
/*
 * Readers beside writers on real threads, under AddressSanitizer.
 *
 * usage: [DURATION=SECONDS] [LOOKUPS=N] [SEED=N] stress [SUBJECT]
 *
 * The subjects share the duration and the lookups, and run until both are met.
 * The seed fixes keys and operations, but not how the threads interleave.
 */
#include <unistd.h>

#include "stress.h"

#define READERS 2

/*
 * The windows that matter are nanoseconds wide, and on a busy machine two threads
 * seldom run at once. So now and then a thread sleeps in one of them.
 */
#define PAUSES_A_SLEEP 4096

static const struct subject *subject;
static atomic_long_t readers_ready, writers_left, lookups;
static __thread bool racing;

void shim_pause(int where)
{
	if (racing && get_random_u32() % PAUSES_A_SLEEP == 0)
		usleep(1);
}

void expect(bool holds, const char *otherwise)
{
	if (holds)
		return;
	flockfile(stdout);
	tap(false, "%s: %s", subject->name, otherwise);
	_exit(1);
}

static void reader(void *unused)
{
	long made = 0;

	racing = true;
	atomic_long_inc(&readers_ready);
	while (atomic_long_read(&readers_ready) < READERS)
		sched_yield();
	for (; atomic_long_read(&writers_left); made++) {
		rcu_read_lock();
		subject->read(get_random_u64());
		rcu_read_unlock();
	}
	atomic_long_add(made, &lookups);
}

static void writer(void *number)
{
	racing = true;
	while (atomic_long_read(&readers_ready) < READERS)
		sched_yield();
	subject->write((uintptr_t)number);
	atomic_long_add(-1, &writers_left);
}

static void run_round(struct cuckoo_bucket_stats *tally)
{
	pthread_t threads[WRITERS + READERS];

	subject->begin();
	readers_ready = 0;
	writers_left = WRITERS;
	for (uintptr_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] =
			shim_thread(i < WRITERS ? writer : reader, (void *)i);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	subject->end(tally);
}

static void race(u64 ns, u64 least)
{
	u64 start = now_ns(), evicting = 0, rounds = 0;
	struct cuckoo_bucket_stats tally = {};

	lookups = 0;
	do {
		struct cuckoo_bucket_stats round = {};

		run_round(&round);
		for (int moves = 1; moves < CUCKOO_MOVE_BINS; moves++)
			evicting += round.paths[moves];
		tally.grown += round.grown;
		tally.shrunk += round.shrunk;
		tally.widened += round.widened;
	} while (++rounds < subject->rounds || now_ns() - start < ns ||
		 lookups < least);
	rcu_barrier();
	expect(!shim_memory.used, "memory was leaked");
	expect(evicting || subject->no_tally,
	       "no writer evicted, so the run shows nothing");
	expect(!subject->rebuilds ||
		       (tally.grown && tally.shrunk && tally.widened),
	       "a kind of rebuild never happened, so the run shows too little");
	printf("# %s lookups", grouped(lookups));
	if (!subject->no_tally)
		printf(" beside %s evicting inserts; %s grown, %s shrunk, %s widened",
		       grouped(evicting), grouped(tally.grown),
		       grouped(tally.shrunk), grouped(tally.widened));
	putchar('\n');
	tap(true, "%s: %s", subject->name, subject->promise);
}

int main(int argc, char **argv)
{
	static const struct subject *const all[] = {
		&subject_table, &subject_filter, &subject_prefixes,
		&subject_summary, &subject_entries
	};
	u64 seconds = min_t(u64, setting("DURATION", 15), U32_MAX);
	u64 least = setting("LOOKUPS", 1);
	unsigned int share = argc > 1 ? 1 : ARRAY_SIZE(all);

	printf("# SEED=%llu\n", shim_start(time(NULL)));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (argc > 1 && strcmp(argv[1], all[i]->name))
			continue;
		subject = all[i];
		race(seconds * 1000000000 / share, DIV_ROUND_UP(least, share));
	}
	if (!subject)
		errx(2,
		     "'%s' is not one of table, filter, prefixes, summary and entries.",
		     argv[1]);
	return tap_finish();
}
