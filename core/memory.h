/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for all that outlives a call. It is charged to the current cgroup and
 * counted against the module's cap.
 */
#ifndef CUCKOO_MEMORY_H
#define CUCKOO_MEMORY_H

#include <linux/err.h>
#include <linux/types.h>

/* What asking for @size really takes. The caller may use all of it. */
size_t cuckoo_memory_size(size_t size);

/*
 * Zeroed memory, or ERR_PTR(): -ENOBUFS at the cap, else -ENOMEM. It sleeps, and
 * at the cap waits for RCU callbacks.
 */
void *cuckoo_memory_alloc(size_t size);

/* The same for what replaces something larger: the cap must not prevent that. */
void *cuckoo_memory_alloc_uncapped(size_t size);

/* Takes the size that was asked for. It may be called from an RCU callback. */
void cuckoo_memory_free(void *memory, size_t size);

void cuckoo_memory_init(void);
void cuckoo_memory_exit(void);

#endif
