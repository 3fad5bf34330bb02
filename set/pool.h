/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pool of numbered cells that stay where they are, for what must outlast an
 * entry's moves about its table. The entry holds the number, which is never 0.
 *
 * A number that is put back is not given out again for a grace period, so one
 * that was read under rcu_read_lock() means the same cell until the unlock.
 */
#ifndef CUCKOO_POOL_H
#define CUCKOO_POOL_H

#include <linux/atomic.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "core/memory.h"

#define CUCKOO_CHUNK_CELLS 256

union cuckoo_cell_data {
	struct {
		atomic64_t packets;
		atomic64_t bytes;
	};
	struct cuckoo_comment *comment;
};

struct cuckoo_directory {
	struct rcu_head rcu;
	u32 size;
	union cuckoo_cell_data *chunks[];
};

struct cuckoo_pool {
	struct cuckoo_directory __rcu *directory;

	struct cuckoo_account *account;
	struct mutex growing; /* outside @lock */
	spinlock_t lock; /* the rest, and the heads of the chunks */
	struct list_head roomy; /* chunks that have a free cell */
	u32 most; /* chunks */
	u32 chunks;
	u32 vacant; /* the directory is full below this */
	u32 waiting; /* chunks that wait for a grace period */
	u32 spare; /* free cells */
	u32 reserve; /* as many of them are kept from the allocator */
};

/* Needs rcu_read_lock(). */
static __always_inline union cuckoo_cell_data *
cuckoo_pool_at(const struct cuckoo_pool *pool, u32 number)
{
	const struct cuckoo_directory *directory;

	smp_rmb(); /* after the number; pairs with the unlock in chunk_add() */
	directory = rcu_dereference(pool->directory);
	return READ_ONCE(directory->chunks[number / CUCKOO_CHUNK_CELLS]) +
	       number % CUCKOO_CHUNK_CELLS;
}

/* These never sleep. The first returns a zeroed cell's number, or 0. */
u32 cuckoo_pool_try_get(struct cuckoo_pool *pool);
void cuckoo_pool_put(struct cuckoo_pool *pool, u32 number);

/* Clears the counts in all of them. */
void cuckoo_pool_zero(struct cuckoo_pool *pool);
/* Returns a zeroed cell's number, or the allocator's error. */
int cuckoo_pool_get(struct cuckoo_pool *pool);
/* Keeps @count cells free for cuckoo_pool_try_get(), until they are taken. */
int cuckoo_pool_reserve(struct cuckoo_pool *pool, u32 count);

/* No number will be over @highest, which is one less than a power of two. */
void cuckoo_pool_init(struct cuckoo_pool *pool, struct cuckoo_account *account,
		      u32 highest);
/* Frees the cells that are in use too. No reader or writer may be left. */
void cuckoo_pool_destroy(struct cuckoo_pool *pool);

#endif
