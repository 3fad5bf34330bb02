/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for all that outlives a call. It is charged to the current cgroup, and
 * limited by the module's cap and by a reserve that is left to the machine.
 *
 * Every allocator here sleeps, and returns zeroed memory or ERR_PTR(): -ENOBUFS
 * at its limit, else -ENOMEM.
 */
#ifndef CUCKOO_MEMORY_H
#define CUCKOO_MEMORY_H

#include <linux/err.h>
#include <linux/list.h>
#include <linux/types.h>

/* What asking for @size really takes. The caller may use all of it. */
size_t cuckoo_memory_size(size_t size);

/* Up to the cap. Before it fails, it waits for RCU callbacks. */
void *cuckoo_memory_alloc(size_t size);
/* For small things that must work at the cap: up to twice that, with no wait. */
void *cuckoo_memory_alloc_reserved(size_t size);
/* For what replaces something larger, which no limit must prevent. */
void *cuckoo_memory_alloc_uncapped(size_t size);
/* Takes the size that was asked for, and NULL. It may be called in softirq. */
void cuckoo_memory_free(void *memory, size_t size);

/*
 * For copies that are being read out. They do not count against the cap, but may
 * together take as much again; one alone is never refused for its size.
 */
void *cuckoo_memory_alloc_copy(size_t size);
void cuckoo_memory_free_copy(void *memory, size_t size);

/*
 * Saved sets must fit again, though they stand beside those that they replace,
 * have room to grow until they are fitted, and fall into shards differently. So
 * between these two calls, the current task may allocate up to four times the cap.
 */
struct cuckoo_memory_scope {
	struct list_head link;
	struct task_struct *task;
};

void cuckoo_memory_begin_restore(struct cuckoo_memory_scope *scope);
void cuckoo_memory_end_restore(struct cuckoo_memory_scope *scope);
/* Whether what stays, once @replaced bytes have gone, is within 1.5 caps. */
bool cuckoo_memory_restore_fits(size_t replaced);

void cuckoo_memory_init(void);
void cuckoo_memory_exit(void);

#endif
