// SPDX-License-Identifier: GPL-2.0
/* Erasing entries that have expired, and a meter's buckets that have filled again. */
#include <linux/sched/signal.h>

#include "set/entry.h"

/*
 * A second's rest for this many entries keeps the worker to a fraction of a percent
 * of a CPU. It looks in every hour, since jiffies stop in suspend and would wrap.
 */
#define ENTRIES_A_SECOND 250000
#define REST_MAX 3600

struct sweep {
	u64 now; /* in the unit of the set's deadlines */
	u32 earliest; /* of what is left */
};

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

static unsigned long worker_delay(struct cuckoo_contents *contents, s64 wait)
{
	s64 rest = 1 + atomic_long_read(&contents->count) / ENTRIES_A_SECOND;

	return min_t(s64, max(wait, rest), REST_MAX) * HZ;
}

/*
 * Two callers may set the timer in either order. So each asks for the shortest
 * delay, and only the worker itself works out a longer one.
 */
void cuckoo_expiry_expect(struct cuckoo_contents *contents, u32 shard,
			  u32 second)
{
	struct cuckoo_expiry *expiry = &contents->expiry;

	if (second && bring_forward(&expiry->earliest[shard], second) &&
	    bring_forward(&expiry->due, second))
		mod_delayed_work(system_long_wq, &expiry->worker,
				 worker_delay(contents, 0));
}

static void visit_tell(const struct cuckoo_visit *visit,
		       enum cuckoo_change change)
{
	cuckoo_entry_tell(visit->contents, change, visit->cursor.key,
			  cuckoo_part_is_v6(visit->part),
			  cuckoo_part_has_prefixes(visit->part), &visit->value);
}

/* It tells first, as a packet may add the key again the moment that it is out. */
static bool visit_expire(struct cuckoo_visit *visit)
{
	visit_tell(visit, CUCKOO_CHANGE_EXPIRE);
	if (cuckoo_cursor_erase(&visit->cursor))
		return true;
	visit_tell(visit, CUCKOO_CHANGE_ADD);
	return false;
}

static int sweep_entry(struct cuckoo_visit *visit, void *context)
{
	struct cuckoo_contents *contents = visit->contents;
	u64 deadline =
		cuckoo_dynamic_deadline(&contents->dynamic, visit->value.words);
	struct sweep *sweep = context;

	if (deadline < sweep->now && visit_expire(visit)) {
		cuckoo_entry_retire(contents, &visit->value);
		atomic_long_dec(&contents->count);
	} else {
		/* A meter's deadlines are no seconds, so it is always due. */
		sweep->earliest = min_t(u64, sweep->earliest,
					contents->meter ? 1 : deadline);
	}
	return 0;
}

static void sweep_shard(struct cuckoo_contents *contents, u32 shard)
{
	struct sweep sweep = { cuckoo_now(), CUCKOO_NEVER };
	u32 part;

	lockdep_assert_held(&contents->expiry.sweeping);
	rcu_read_lock();
	if (contents->meter)
		sweep.now = cuckoo_meter_now(cuckoo_contents_def(contents));
	rcu_read_unlock();
	/* A walk starts under the shard's lock, so a later writer reads this. */
	atomic_set(&contents->expiry.earliest[shard], CUCKOO_NEVER);
	for (part = shard; part < CUCKOO_PARTS; part += CUCKOO_SHARDS)
		cuckoo_walk_part(contents, part, sweep_entry, &sweep);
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
	struct cuckoo_expiry *expiry = &contents->expiry;
	int earliest = CUCKOO_NEVER;
	u32 shard;

	cuckoo_expiry_sweep(contents);
	/* Its barrier pairs with the exchange in cuckoo_expiry_expect(). */
	atomic_xchg(&expiry->due, CUCKOO_NEVER);
	for (shard = 0; shard < CUCKOO_SHARDS; shard++)
		earliest = min(earliest, atomic_read(&expiry->earliest[shard]));
	/* This leaves alone a timer that a writer has set meanwhile. */
	if (bring_forward(&expiry->due, earliest))
		queue_delayed_work(
			system_long_wq, &expiry->worker,
			worker_delay(contents,
				     (s64)earliest + 1 - cuckoo_now()));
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
