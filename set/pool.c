// SPDX-License-Identifier: GPL-2.0
/*
 * Cells come in chunks of 4 KiB, whose first few hold the chunk's own head. A late
 * packet may still count in a cell that was put back, so no free list can run
 * through them: the head has bitmaps.
 */
#include <linux/bitmap.h>
#include <linux/sched.h>

#include "set/pool.h"

#define CELLS CUCKOO_CHUNK_CELLS
#define CHUNK_BYTES (CELLS * sizeof(union cuckoo_cell_data))
#define HEAD_CELLS \
	DIV_ROUND_UP(sizeof(struct chunk), sizeof(union cuckoo_cell_data))
#define FREE_CELLS (CELLS - HEAD_CELLS)

struct chunk {
	DECLARE_BITMAP(taken, CELLS); /* with the head, and the next two */
	DECLARE_BITMAP(waiting, CELLS); /* for @rcu */
	DECLARE_BITMAP(returned, CELLS); /* since that was queued */
	struct list_head link;
	struct rcu_head rcu;
	struct cuckoo_pool *pool;
	u32 index;
	u32 spare;
};

static struct cuckoo_directory *directory_of(struct cuckoo_pool *pool)
{
	return rcu_dereference_protected(
		pool->directory, lockdep_is_held(&pool->lock) ||
					 lockdep_is_held(&pool->growing));
}

static size_t directory_bytes(u32 size)
{
	return sizeof(struct cuckoo_directory) + size * sizeof(void *);
}

static void directory_free(struct rcu_head *rcu)
{
	struct cuckoo_directory *directory =
		container_of(rcu, struct cuckoo_directory, rcu);

	cuckoo_free(NULL, directory, directory_bytes(directory->size));
}

static int directory_grow(struct cuckoo_pool *pool)
{
	struct cuckoo_directory *new, *old = directory_of(pool);
	u32 size = old ? 2 * old->size : 4;

	if (size > pool->most)
		return -ENOSPC;
	new = cuckoo_alloc(pool->account, directory_bytes(size), 0);
	if (IS_ERR(new))
		return PTR_ERR(new);
	new->size = size;
	spin_lock_bh(&pool->lock);
	if (old)
		memcpy(new->chunks, old->chunks, old->size * sizeof(void *));
	rcu_assign_pointer(pool->directory, new);
	spin_unlock_bh(&pool->lock);
	if (old) {
		cuckoo_uncharge(pool->account, directory_bytes(old->size));
		call_rcu(&old->rcu, directory_free);
	}
	return 0;
}

static int chunk_add(struct cuckoo_pool *pool)
{
	struct cuckoo_directory *directory = directory_of(pool);
	struct chunk *chunk;
	int err;

	lockdep_assert_held(&pool->growing);
	if (!directory || READ_ONCE(pool->chunks) == directory->size) {
		err = directory_grow(pool);
		if (err)
			return err;
		directory = directory_of(pool);
	}
	chunk = cuckoo_alloc(pool->account, CHUNK_BYTES, 0);
	if (IS_ERR(chunk))
		return PTR_ERR(chunk);
	bitmap_set(chunk->taken, 0, HEAD_CELLS);
	chunk->pool = pool;
	chunk->spare = FREE_CELLS;

	spin_lock_bh(&pool->lock);
	while (directory->chunks[pool->vacant])
		pool->vacant++;
	chunk->index = pool->vacant;
	WRITE_ONCE(directory->chunks[chunk->index], (void *)chunk);
	list_add_tail(&chunk->link, &pool->roomy);
	WRITE_ONCE(pool->chunks, pool->chunks + 1);
	WRITE_ONCE(pool->spare, pool->spare + FREE_CELLS);
	spin_unlock_bh(&pool->lock);
	return 0;
}

/* No reader has a number in it, so it needs no grace period of its own. */
static void chunk_remove(struct cuckoo_pool *pool, struct chunk *chunk)
{
	lockdep_assert_held(&pool->lock);
	WRITE_ONCE(directory_of(pool)->chunks[chunk->index], NULL);
	list_del(&chunk->link);
	pool->vacant = min(pool->vacant, chunk->index);
	WRITE_ONCE(pool->chunks, pool->chunks - 1);
	WRITE_ONCE(pool->spare, pool->spare - FREE_CELLS);
	cuckoo_free(pool->account, chunk, CHUNK_BYTES);
}

static void chunk_recycle(struct rcu_head *rcu);

static void chunk_wait(struct cuckoo_pool *pool, struct chunk *chunk)
{
	lockdep_assert_held(&pool->lock);
	bitmap_copy(chunk->waiting, chunk->returned, CELLS);
	bitmap_zero(chunk->returned, CELLS);
	pool->waiting++;
	call_rcu(&chunk->rcu, chunk_recycle);
}

static void chunk_recycle(struct rcu_head *rcu)
{
	struct chunk *chunk = container_of(rcu, struct chunk, rcu);
	struct cuckoo_pool *pool = chunk->pool;
	u32 freed;

	spin_lock_bh(&pool->lock);
	freed = bitmap_weight(chunk->waiting, CELLS);
	bitmap_andnot(chunk->taken, chunk->taken, chunk->waiting, CELLS);
	bitmap_zero(chunk->waiting, CELLS);
	if (!chunk->spare)
		list_add(&chunk->link, &pool->roomy);
	chunk->spare += freed;
	WRITE_ONCE(pool->spare, pool->spare + freed);
	pool->waiting--;
	if (!bitmap_empty(chunk->returned, CELLS))
		chunk_wait(pool, chunk);
	else if (chunk->spare == FREE_CELLS &&
		 pool->spare >= pool->reserve + FREE_CELLS)
		chunk_remove(pool, chunk);
	spin_unlock_bh(&pool->lock);
}

void cuckoo_pool_put(struct cuckoo_pool *pool, u32 number)
{
	struct chunk *chunk;

	spin_lock_bh(&pool->lock);
	chunk = (void *)directory_of(pool)->chunks[number / CELLS];
	__set_bit(number % CELLS, chunk->returned);
	if (bitmap_empty(chunk->waiting, CELLS))
		chunk_wait(pool, chunk);
	spin_unlock_bh(&pool->lock);
}

u32 cuckoo_pool_try_get(struct cuckoo_pool *pool)
{
	struct chunk *chunk;
	u32 cell, number = 0;

	spin_lock_bh(&pool->lock);
	chunk = list_first_entry_or_null(&pool->roomy, struct chunk, link);
	if (chunk) {
		cell = find_first_zero_bit(chunk->taken, CELLS);
		__set_bit(cell, chunk->taken);
		((union cuckoo_cell_data *)chunk)[cell] =
			(union cuckoo_cell_data){};
		if (!--chunk->spare)
			list_del(&chunk->link);
		WRITE_ONCE(pool->spare, pool->spare - 1);
		number = chunk->index * CELLS + cell;
	}
	spin_unlock_bh(&pool->lock);
	return number;
}

static int pool_grow(struct cuckoo_pool *pool, u32 spare)
{
	int err = 0;

	mutex_lock(&pool->growing);
	while (!err && READ_ONCE(pool->spare) < spare)
		err = chunk_add(pool);
	mutex_unlock(&pool->growing);
	return err;
}

int cuckoo_pool_get(struct cuckoo_pool *pool)
{
	int ret;

	do
		ret = cuckoo_pool_try_get(pool) ?: pool_grow(pool, 1);
	while (!ret);
	return ret;
}

int cuckoo_pool_reserve(struct cuckoo_pool *pool, u32 count)
{
	spin_lock_bh(&pool->lock);
	pool->reserve = count;
	spin_unlock_bh(&pool->lock);
	return pool_grow(pool, count);
}

void cuckoo_pool_zero(struct cuckoo_pool *pool)
{
	const struct cuckoo_directory *directory;
	union cuckoo_cell_data *chunk;
	u32 i, cell;

	mutex_lock(&pool->growing);
	directory = directory_of(pool);
	for (i = 0; directory && i < directory->size; i++) {
		spin_lock_bh(&pool->lock);
		chunk = directory->chunks[i];
		for (cell = HEAD_CELLS; chunk && cell < CELLS; cell++) {
			atomic64_set(&chunk[cell].packets, 0);
			atomic64_set(&chunk[cell].bytes, 0);
		}
		spin_unlock_bh(&pool->lock);
		cond_resched();
	}
	mutex_unlock(&pool->growing);
}

void cuckoo_pool_init(struct cuckoo_pool *pool, struct cuckoo_account *account,
		      u32 highest)
{
	pool->account = account;
	mutex_init(&pool->growing);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->roomy);
	pool->most = highest / CELLS + 1;
}

static bool pool_is_waiting(struct cuckoo_pool *pool)
{
	bool waiting;

	spin_lock_bh(&pool->lock);
	waiting = pool->waiting;
	spin_unlock_bh(&pool->lock);
	return waiting;
}

void cuckoo_pool_destroy(struct cuckoo_pool *pool)
{
	struct cuckoo_directory *directory;
	u32 i;

	while (pool_is_waiting(pool))
		rcu_barrier();
	mutex_destroy(&pool->growing);
	directory = rcu_dereference_protected(pool->directory, 1);
	if (!directory)
		return;
	for (i = 0; i < directory->size; i++) {
		cuckoo_free(pool->account, directory->chunks[i], CHUNK_BYTES);
		cond_resched();
	}
	cuckoo_free(pool->account, directory, directory_bytes(directory->size));
}
