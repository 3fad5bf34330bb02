// SPDX-License-Identifier: GPL-2.0
/*
 * A token bucket is one number: the time at which it will be full again. Taking a
 * token puts that off by one interval, and the bucket is empty when it is further
 * away than the burst allows. A key whose time has passed is as good as absent.
 *
 * That time is the entry's deadline. So the victim that a full table chooses is
 * the key furthest from its limit: a forged source, seen once, goes long before a
 * heavy sender, and a light sender that is forgotten only gains a token.
 */
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "core/compat.h"
#include "core/memory.h"
#include "set/meter.h"

/* Sweeping only frees memory. This keeps it to about a percent of a CPU. */
#define SWEEP_SECONDS_MIN 2
#define SWEEP_KEYS_A_SECOND 200000

/*
 * The time of the last tick is far cheaper to read. It serves a meter whose bucket
 * takes this many ticks to refill: a token may come a tick early or late, and that
 * error never adds up.
 */
#define COARSE_TICKS 64

static u64 bucket_full_at(const struct cuckoo_value *value)
{
	return (u64)value->words[0] << 32 | value->words[1];
}

static bool bucket_is_empty(const struct cuckoo_meter *meter, u64 full_at,
			    u64 now)
{
	return full_at > now + READ_ONCE(meter->tolerance);
}

static u64 meter_now(const struct cuckoo_meter *meter)
{
	if (!READ_ONCE(meter->coarse))
		return ktime_get_boottime_ns();
	return max_t(u64, ktime_get_coarse_boottime_ns(),
		     READ_ONCE(meter->changed));
}

static __always_inline bool key_spend(struct cuckoo_meter *meter,
				      struct cuckoo_table *table,
				      const u32 *key, unsigned int words)
{
	u64 now, full_at, interval = READ_ONCE(meter->interval);
	struct cuckoo_update update __uninitialized;
	struct cuckoo_value value __uninitialized;
	bool over = false;

	cuckoo_update_prepare(table, key, words, &update);
	now = meter_now(meter);
	/* Most of a flood from one source ends here, having written nothing. */
	if (READ_ONCE(update.shard->throttling) &&
	    !cuckoo_update_peek(&update, &value) &&
	    bucket_is_empty(meter, bucket_full_at(&value), now))
		return true;

	if (cuckoo_update_lock(&update, words, &value)) {
		full_at = bucket_full_at(&value);
		over = bucket_is_empty(meter, full_at, now);
		if (!over)
			cuckoo_update_renew(&update,
					    max(full_at, now) + interval);
	} else {
		full_at = now + interval;
		value = (struct cuckoo_value){ { full_at >> 32, full_at } };
		cuckoo_update_add(&update, &value, now);
	}
	WRITE_ONCE(update.shard->throttling, over);
	cuckoo_update_release(&update);
	return over;
}

bool cuckoo_meter_spend(struct cuckoo_meter *meter, bool v6, const u32 *key)
{
	struct cuckoo_table *table = meter->dynamic.tables[v6];

	if (table->key_words == 1)
		return key_spend(meter, table, key, 1);
	return key_spend(meter, table, key, table->key_words);
}

bool cuckoo_meter_over(const struct cuckoo_meter *meter,
		       const struct cuckoo_value *value)
{
	return bucket_is_empty(meter, bucket_full_at(value), meter_now(meter));
}

bool cuckoo_meter_peek(const struct cuckoo_meter *meter, bool v6,
		       const u32 *key)
{
	struct cuckoo_value value;

	return cuckoo_table_retry(meter->dynamic.tables[v6], key, &value) &&
	       cuckoo_meter_over(meter, &value);
}

void cuckoo_meter_forget(struct cuckoo_meter *meter, bool v6, const u32 *key)
{
	struct cuckoo_update update;
	struct cuckoo_value value;

	if (cuckoo_update_key(meter->dynamic.tables[v6], key, &update, &value))
		cuckoo_update_erase(&update);
	cuckoo_update_release(&update);
}

bool cuckoo_meter_del(struct cuckoo_meter *meter, bool v6, const u32 *key)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	bool known;

	known = cuckoo_table_seek(meter->dynamic.tables[v6], key, &cursor,
				  &value);
	if (known && cuckoo_cursor_erase(&cursor))
		atomic_long_dec(&meter->count);
	cuckoo_cursor_leave(&cursor);
	return known;
}

/* Erases the keys whose buckets are full, or emptier than they can be. */
static void meter_sweep_table(struct cuckoo_meter *meter,
			      struct cuckoo_table *table, bool changed)
{
	u64 window = READ_ONCE(meter->tolerance) + READ_ONCE(meter->interval);
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u64 now, full_at;
	u32 shard;

	for (shard = 0; table && shard < CUCKOO_SHARDS; shard++) {
		if (!changed && fatal_signal_pending(current))
			break;
		cuckoo_table_walk(table, shard, &cursor);
		now = meter_now(meter);
		while (cuckoo_cursor_next(&cursor, &value)) {
			full_at = bucket_full_at(&value);
			if ((full_at <= now ||
			     (changed && full_at > now + window)) &&
			    cuckoo_cursor_erase(&cursor))
				atomic_long_dec(&meter->count);
		}
		cuckoo_cursor_leave(&cursor);
	}
}

void cuckoo_meter_sweep(struct cuckoo_meter *meter)
{
	meter_sweep_table(meter, meter->dynamic.tables[0], false);
	meter_sweep_table(meter, meter->dynamic.tables[1], false);
}

static void meter_work(struct work_struct *work)
{
	struct cuckoo_meter *meter =
		container_of(work, struct cuckoo_meter, sweeper.work);
	struct mem_cgroup *before = set_active_memcg(meter->dynamic.memcg);
	unsigned long keys = cuckoo_meter_count(meter);

	if (keys)
		cuckoo_meter_sweep(meter);
	set_active_memcg(before);
	queue_delayed_work(system_long_wq, &meter->sweeper,
			   (SWEEP_SECONDS_MIN + keys / SWEEP_KEYS_A_SECOND) *
				   HZ);
}

/* Whole nanoseconds are within 0.05% of the highest rate's interval. */
static void meter_define(struct cuckoo_meter *meter,
			 const struct cuckoo_meter_params *params)
{
	u64 interval =
		div_u64((u64)params->seconds * NSEC_PER_SEC + params->count / 2,
			params->count);

	WRITE_ONCE(meter->interval, interval);
	WRITE_ONCE(meter->tolerance, interval * (params->burst - 1));
	WRITE_ONCE(meter->coarse,
		   meter->tolerance >= (u64)COARSE_TICKS * TICK_NSEC);
	WRITE_ONCE(meter->dynamic.limit, min_t(u64, params->limit, LONG_MAX));
}

void cuckoo_meter_change(struct cuckoo_meter *meter,
			 const struct cuckoo_meter_params *params)
{
	u64 window = meter->tolerance + meter->interval;

	/* The last tick may be before a time that the exact clock has given. */
	WRITE_ONCE(meter->changed, ktime_get_boottime_ns());
	meter_define(meter, params);
	if (meter->tolerance + meter->interval >= window)
		return;
	/* A packet that has read the old interval may yet store a time by it. */
	synchronize_rcu();
	meter_sweep_table(meter, meter->dynamic.tables[0], true);
	meter_sweep_table(meter, meter->dynamic.tables[1], true);
}

u64 cuckoo_meter_count(struct cuckoo_meter *meter)
{
	return atomic_long_read(&meter->count);
}

size_t cuckoo_meter_bytes(struct cuckoo_meter *meter)
{
	size_t bytes = cuckoo_memory_size(sizeof(*meter));
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(meter->dynamic.tables); i++)
		if (meter->dynamic.tables[i])
			bytes += cuckoo_table_bytes(meter->dynamic.tables[i]);
	return bytes;
}

static int meter_add_table(struct cuckoo_meter *meter, unsigned int number,
			   unsigned int key_words)
{
	struct cuckoo_table *table = cuckoo_table_new(key_words);
	int err;

	if (IS_ERR(table))
		return PTR_ERR(table);
	err = cuckoo_dynamic_open(&meter->dynamic, number, table);
	if (err)
		cuckoo_table_free(table);
	return err;
}

struct cuckoo_meter *cuckoo_meter_new(const unsigned int *key_words,
				      const struct cuckoo_meter_params *params)
{
	struct cuckoo_meter *meter = cuckoo_memory_alloc(sizeof(*meter));
	int err;

	if (IS_ERR(meter))
		return meter;
	cuckoo_dynamic_init(&meter->dynamic, params->memcg);
	meter->dynamic.count = &meter->count;
	meter->dynamic.evict = true;
	meter->dynamic.value_words = 2;
	meter->dynamic.long_deadlines = true;
	meter_define(meter, params);
	INIT_DEFERRABLE_WORK(&meter->sweeper, meter_work);

	err = meter_add_table(meter, 0, key_words[0]);
	if (!err && key_words[1])
		err = meter_add_table(meter, 1, key_words[1]);
	if (err) {
		cuckoo_meter_free(meter);
		return ERR_PTR(err);
	}
	queue_delayed_work(system_long_wq, &meter->sweeper,
			   SWEEP_SECONDS_MIN * HZ);
	return meter;
}

void cuckoo_meter_free(struct cuckoo_meter *meter)
{
	cancel_delayed_work_sync(&meter->sweeper);
	cuckoo_dynamic_destroy(&meter->dynamic);
	cuckoo_table_free(meter->dynamic.tables[0]);
	cuckoo_table_free(meter->dynamic.tables[1]);
	cuckoo_memory_free(meter, sizeof(*meter));
}
