// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "set/exact.h"

/*
 * A second's rest for this many entries keeps the worker to a fraction of a percent
 * of a CPU. It looks in every hour, since jiffies stop in suspend and would wrap.
 */
#define ENTRIES_A_SECOND 250000
#define REST_MAX 3600

/* Returns whether @second was the earlier. */
static bool bring_forward(atomic_t *earliest, int second)
{
	int old = atomic_read(earliest);

	do {
		if (second >= old)
			return false;
	} while (!atomic_try_cmpxchg(earliest, &old, second));
	return true;
}

static void worker_arm(struct cuckoo_contents *contents, int second)
{
	s64 wait, rest;

	if (!bring_forward(&contents->expiry.due, second))
		return;
	wait = (s64)second + 1 - cuckoo_now();
	rest = 1 + atomic_long_read(&contents->count) / ENTRIES_A_SECOND;
	mod_delayed_work(system_long_wq, &contents->expiry.worker,
			 min_t(s64, max(wait, rest), REST_MAX) * HZ);
}

void cuckoo_expiry_expect(struct cuckoo_contents *contents, u32 shard,
			  u32 second)
{
	if (second && bring_forward(&contents->expiry.earliest[shard], second))
		worker_arm(contents, second);
}

struct sweep {
	u32 now;
	u32 earliest; /* of what is left */
};

static int sweep_entry(struct cuckoo_visit *visit, void *context)
{
	u32 expiry = cuckoo_value_expiry(&visit->value) ?: CUCKOO_NEVER;
	struct sweep *sweep = context;

	if (expiry < sweep->now && cuckoo_cursor_erase(&visit->cursor))
		cuckoo_exact_release(visit->contents, &visit->value);
	else
		sweep->earliest = min(sweep->earliest, expiry);
	return 0;
}

static void sweep_shard(struct cuckoo_contents *contents, u32 shard)
{
	struct sweep sweep = { cuckoo_now(), CUCKOO_NEVER };
	u32 part;

	lockdep_assert_held(&contents->expiry.sweeping);
	/* A walk starts under the shard's lock, so a later writer reads this. */
	atomic_set(&contents->expiry.earliest[shard], CUCKOO_NEVER);
	for (part = shard; part < CUCKOO_PARTS; part += CUCKOO_SHARDS)
		cuckoo_exact_walk_part(contents, part, sweep_entry, &sweep);
	cuckoo_expiry_expect(contents, shard, sweep.earliest);
}

int cuckoo_expiry_sweep(struct cuckoo_contents *contents)
{
	struct cuckoo_expiry *expiry = &contents->expiry;
	int now = cuckoo_now();
	u32 shard;

	if (mutex_lock_killable(&expiry->sweeping))
		return -EINTR;
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		if (atomic_read(&expiry->earliest[shard]) >= now)
			continue;
		if (fatal_signal_pending(current))
			break;
		sweep_shard(contents, shard);
	}
	mutex_unlock(&expiry->sweeping);
	return shard < CUCKOO_SHARDS ? -EINTR : 0;
}

static void expiry_work(struct work_struct *work)
{
	struct cuckoo_contents *contents =
		container_of(work, struct cuckoo_contents, expiry.worker.work);
	struct mem_cgroup *before =
		set_active_memcg(contents->learning.dynamic.memcg);
	int earliest = CUCKOO_NEVER;
	u32 shard;

	cuckoo_expiry_sweep(contents);
	set_active_memcg(before);

	/* Its barrier pairs with the exchange in cuckoo_expiry_expect(). */
	atomic_xchg(&contents->expiry.due, CUCKOO_NEVER);
	for (shard = 0; shard < CUCKOO_SHARDS; shard++)
		earliest = min(earliest,
			       atomic_read(&contents->expiry.earliest[shard]));
	worker_arm(contents, earliest);
}

void cuckoo_expiry_init(struct cuckoo_expiry *expiry)
{
	u32 shard;

	for (shard = 0; shard < CUCKOO_SHARDS; shard++)
		atomic_set(&expiry->earliest[shard], CUCKOO_NEVER);
	atomic_set(&expiry->due, CUCKOO_NEVER);
	mutex_init(&expiry->sweeping);
	INIT_DELAYED_WORK(&expiry->worker, expiry_work);
}

void cuckoo_expiry_destroy(struct cuckoo_expiry *expiry)
{
	cancel_delayed_work_sync(&expiry->worker);
	mutex_destroy(&expiry->sweeping);
}
