// SPDX-License-Identifier: GPL-2.0
/*
 * Cells come in chunks of 4 KiB, whose first few hold the chunk's own head. A late
 * packet may still count in a cell that was put back, so no free list can run
 * through them: the head has bitmaps.
 */
#include <linux/bitmap.h>
#include <linux/sched.h>

#include "core/memory.h"
#include "set/cells.h"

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
	struct cuckoo_cells *cells;
	u32 index;
	u32 spare;
};

static struct cuckoo_directory *directory_of(struct cuckoo_cells *cells)
{
	return rcu_dereference_protected(
		cells->directory, lockdep_is_held(&cells->lock) ||
					  lockdep_is_held(&cells->growing));
}

static size_t directory_bytes(u32 size)
{
	return sizeof(struct cuckoo_directory) + size * sizeof(void *);
}

static void directory_free(struct rcu_head *rcu)
{
	struct cuckoo_directory *directory =
		container_of(rcu, struct cuckoo_directory, rcu);

	cuckoo_memory_free(directory, directory_bytes(directory->size));
}

static int directory_grow(struct cuckoo_cells *cells)
{
	struct cuckoo_directory *new, *old = directory_of(cells);
	u32 size = old ? 2 * old->size : 4;

	if (size > cells->most)
		return -ENOSPC;
	new = cuckoo_memory_alloc(directory_bytes(size));
	if (IS_ERR(new))
		return PTR_ERR(new);
	new->size = size;
	spin_lock_bh(&cells->lock);
	if (old)
		memcpy(new->chunks, old->chunks, old->size * sizeof(void *));
	rcu_assign_pointer(cells->directory, new);
	spin_unlock_bh(&cells->lock);
	if (old)
		call_rcu(&old->rcu, directory_free);
	return 0;
}

static int chunk_add(struct cuckoo_cells *cells)
{
	struct cuckoo_directory *directory = directory_of(cells);
	struct chunk *chunk;
	int err;

	lockdep_assert_held(&cells->growing);
	if (!directory || READ_ONCE(cells->chunks) == directory->size) {
		err = directory_grow(cells);
		if (err)
			return err;
		directory = directory_of(cells);
	}
	chunk = cuckoo_memory_alloc(CHUNK_BYTES);
	if (IS_ERR(chunk))
		return PTR_ERR(chunk);
	bitmap_set(chunk->taken, 0, HEAD_CELLS);
	chunk->cells = cells;
	chunk->spare = FREE_CELLS;

	spin_lock_bh(&cells->lock);
	while (directory->chunks[cells->vacant])
		cells->vacant++;
	chunk->index = cells->vacant;
	WRITE_ONCE(directory->chunks[chunk->index], (void *)chunk);
	list_add_tail(&chunk->link, &cells->roomy);
	WRITE_ONCE(cells->chunks, cells->chunks + 1);
	WRITE_ONCE(cells->spare, cells->spare + FREE_CELLS);
	spin_unlock_bh(&cells->lock);
	return 0;
}

/* No reader has a number in it, so it needs no grace period of its own. */
static void chunk_remove(struct cuckoo_cells *cells, struct chunk *chunk)
{
	lockdep_assert_held(&cells->lock);
	WRITE_ONCE(directory_of(cells)->chunks[chunk->index], NULL);
	list_del(&chunk->link);
	cells->vacant = min(cells->vacant, chunk->index);
	WRITE_ONCE(cells->chunks, cells->chunks - 1);
	WRITE_ONCE(cells->spare, cells->spare - FREE_CELLS);
	cuckoo_memory_free(chunk, CHUNK_BYTES);
}

static void chunk_recycle(struct rcu_head *rcu);

static void chunk_wait(struct cuckoo_cells *cells, struct chunk *chunk)
{
	lockdep_assert_held(&cells->lock);
	bitmap_copy(chunk->waiting, chunk->returned, CELLS);
	bitmap_zero(chunk->returned, CELLS);
	cells->waiting++;
	call_rcu(&chunk->rcu, chunk_recycle);
}

static void chunk_recycle(struct rcu_head *rcu)
{
	struct chunk *chunk = container_of(rcu, struct chunk, rcu);
	struct cuckoo_cells *cells = chunk->cells;
	u32 freed;

	spin_lock_bh(&cells->lock);
	freed = bitmap_weight(chunk->waiting, CELLS);
	bitmap_andnot(chunk->taken, chunk->taken, chunk->waiting, CELLS);
	bitmap_zero(chunk->waiting, CELLS);
	if (!chunk->spare)
		list_add(&chunk->link, &cells->roomy);
	chunk->spare += freed;
	WRITE_ONCE(cells->spare, cells->spare + freed);
	cells->waiting--;
	if (!bitmap_empty(chunk->returned, CELLS))
		chunk_wait(cells, chunk);
	else if (chunk->spare == FREE_CELLS &&
		 cells->spare >= cells->reserve + FREE_CELLS)
		chunk_remove(cells, chunk);
	spin_unlock_bh(&cells->lock);
}

void cuckoo_cells_put(struct cuckoo_cells *cells, u32 number)
{
	struct chunk *chunk;

	spin_lock_bh(&cells->lock);
	chunk = (void *)directory_of(cells)->chunks[number / CELLS];
	__set_bit(number % CELLS, chunk->returned);
	if (bitmap_empty(chunk->waiting, CELLS))
		chunk_wait(cells, chunk);
	spin_unlock_bh(&cells->lock);
}

u32 cuckoo_cells_try_get(struct cuckoo_cells *cells)
{
	struct chunk *chunk;
	u32 cell, number = 0;

	spin_lock_bh(&cells->lock);
	chunk = list_first_entry_or_null(&cells->roomy, struct chunk, link);
	if (chunk) {
		cell = find_first_zero_bit(chunk->taken, CELLS);
		__set_bit(cell, chunk->taken);
		((union cuckoo_cell_data *)chunk)[cell] =
			(union cuckoo_cell_data){};
		if (!--chunk->spare)
			list_del(&chunk->link);
		WRITE_ONCE(cells->spare, cells->spare - 1);
		number = chunk->index * CELLS + cell;
	}
	spin_unlock_bh(&cells->lock);
	return number;
}

static int cells_grow(struct cuckoo_cells *cells, u32 spare)
{
	int err = 0;

	mutex_lock(&cells->growing);
	while (!err && READ_ONCE(cells->spare) < spare)
		err = chunk_add(cells);
	mutex_unlock(&cells->growing);
	return err;
}

int cuckoo_cells_get(struct cuckoo_cells *cells)
{
	int ret;

	do
		ret = cuckoo_cells_try_get(cells) ?: cells_grow(cells, 1);
	while (!ret);
	return ret;
}

int cuckoo_cells_reserve(struct cuckoo_cells *cells, u32 count)
{
	spin_lock_bh(&cells->lock);
	cells->reserve = count;
	spin_unlock_bh(&cells->lock);
	return cells_grow(cells, count);
}

void cuckoo_cells_zero(struct cuckoo_cells *cells)
{
	const struct cuckoo_directory *directory;
	union cuckoo_cell_data *chunk;
	u32 i, cell;

	mutex_lock(&cells->growing);
	directory = directory_of(cells);
	for (i = 0; directory && i < directory->size; i++) {
		spin_lock_bh(&cells->lock);
		chunk = directory->chunks[i];
		for (cell = HEAD_CELLS; chunk && cell < CELLS; cell++) {
			atomic64_set(&chunk[cell].packets, 0);
			atomic64_set(&chunk[cell].bytes, 0);
		}
		spin_unlock_bh(&cells->lock);
		cond_resched();
	}
	mutex_unlock(&cells->growing);
}

size_t cuckoo_cells_bytes(struct cuckoo_cells *cells)
{
	const struct cuckoo_directory *directory;
	size_t bytes = 0;

	spin_lock_bh(&cells->lock);
	directory = directory_of(cells);
	if (directory)
		bytes = cuckoo_memory_size(directory_bytes(directory->size)) +
			cells->chunks * cuckoo_memory_size(CHUNK_BYTES);
	spin_unlock_bh(&cells->lock);
	return bytes;
}

void cuckoo_cells_init(struct cuckoo_cells *cells, u32 highest)
{
	mutex_init(&cells->growing);
	spin_lock_init(&cells->lock);
	INIT_LIST_HEAD(&cells->roomy);
	cells->most = highest / CELLS + 1;
}

static bool cells_are_waiting(struct cuckoo_cells *cells)
{
	bool waiting;

	spin_lock_bh(&cells->lock);
	waiting = cells->waiting;
	spin_unlock_bh(&cells->lock);
	return waiting;
}

void cuckoo_cells_destroy(struct cuckoo_cells *cells)
{
	struct cuckoo_directory *directory;
	u32 i;

	while (cells_are_waiting(cells))
		rcu_barrier();
	mutex_destroy(&cells->growing);
	directory = rcu_dereference_protected(cells->directory, 1);
	if (!directory)
		return;
	for (i = 0; i < directory->size; i++) {
		cuckoo_memory_free(directory->chunks[i], CHUNK_BYTES);
		cond_resched();
	}
	directory_free(&directory->rcu);
}
