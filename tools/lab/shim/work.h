/* SPDX-License-Identifier: GPL-2.0 */
/* Workqueues with no threads and no timers: work runs when shim_work() is called. */
#ifndef SHIM_WORK_H
#define SHIM_WORK_H

#define HZ 100

struct work_struct {
	void (*function)(struct work_struct *work);
};

struct delayed_work {
	struct work_struct work;
	struct delayed_work *next;
	unsigned long delay;
	bool pending, running;
};

#define INIT_DELAYED_WORK(delayed, run) \
	(*(delayed) = (struct delayed_work){ { run } })
#define INIT_DEFERRABLE_WORK INIT_DELAYED_WORK
#define queue_delayed_work(queue, ...) ((void)(queue), shim_queue(__VA_ARGS__))
#define mod_delayed_work(queue, delayed, soon)     \
	(queue_delayed_work(queue, delayed, soon), \
	 WRITE_ONCE((delayed)->delay, soon))
#define system_unbound_wq NULL
#define system_long_wq NULL

bool shim_queue(struct delayed_work *delayed, unsigned long delay);
void cancel_delayed_work_sync(struct delayed_work *delayed);
/* Runs, once each, the pending work whose delay was at most @delay jiffies. */
void shim_work(unsigned long delay);

struct mem_cgroup;
#define get_mem_cgroup_from_mm(...) NULL
#define mem_cgroup_put(...) ((void)0)

static inline struct mem_cgroup *set_active_memcg(struct mem_cgroup *memcg)
{
	return memcg;
}

#endif
