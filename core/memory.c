// SPDX-License-Identifier: GPL-2.0
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/rcupdate.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <linux/vmalloc.h>

#include "core/memory.h"

#define GFP_CUCKOO (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

/* The page allocator serves this much at once on every architecture. */
#define CONTIGUOUS_MAX SZ_2M

static atomic_long_t used;

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb,
		 "Most memory for all sets, in MiB (default: half of RAM)");

static int show_used(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%lu\n", atomic_long_read(&used));
}

static int refuse(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops used_ops = {
	.set = refuse,
	.get = show_used,
};

module_param_cb(memory_bytes, &used_ops, NULL, 0400);
MODULE_PARM_DESC(memory_bytes, "Memory in use (read-only)");

size_t cuckoo_memory_size(size_t size)
{
	return size > PAGE_SIZE ? PAGE_ALIGN(size) : kmalloc_size_roundup(size);
}

/*
 * Not kvmalloc(), which rounds up to a power of two and stops at 2 GiB. Pages of
 * the direct map come first, as they cost a lookup fewer TLB misses. Where the
 * allocator can tell, a large set fails rather than wake the OOM killer.
 */
static void *get(size_t size)
{
	void *memory = NULL;

	if (size <= PAGE_SIZE)
		return kmalloc(size, GFP_CUCKOO | __GFP_RETRY_MAYFAIL);
	if (size <= CONTIGUOUS_MAX)
		memory = alloc_pages_exact(size, GFP_CUCKOO | __GFP_NORETRY);
	if (!memory)
		return __vmalloc(size, GFP_CUCKOO | __GFP_RETRY_MAYFAIL);
	kmemleak_alloc(memory, size, 1, GFP_KERNEL);
	return memory;
}

static bool charge(size_t size, u64 cap)
{
	long old = atomic_long_read(&used);

	do {
		if ((u64)(unsigned long)old + size > cap)
			return false;
	} while (!atomic_long_try_cmpxchg(&used, &old, old + size));
	return true;
}

static void *alloc(size_t size, u64 cap)
{
	void *memory;

	if (size > LONG_MAX)
		return ERR_PTR(-ENOMEM);
	size = cuckoo_memory_size(size);
	if (!charge(size, cap)) {
		/* What is only waiting for a grace period is no reason to fail. */
		rcu_barrier();
		if (!charge(size, cap))
			return ERR_PTR(-ENOBUFS);
	}
	memory = get(size);
	if (!memory) {
		atomic_long_sub(size, &used);
		return ERR_PTR(-ENOMEM);
	}
	return memory;
}

void *cuckoo_memory_alloc(size_t size)
{
	return alloc(size, (u64)READ_ONCE(max_memory_mb) * SZ_1M);
}

void *cuckoo_memory_alloc_uncapped(size_t size)
{
	return alloc(size, U64_MAX);
}

void cuckoo_memory_free(void *memory, size_t size)
{
	if (!memory)
		return;
	size = cuckoo_memory_size(size);
	if (size <= PAGE_SIZE || is_vmalloc_addr(memory)) {
		kvfree(memory);
	} else {
		kmemleak_free(memory);
		free_pages_exact(memory, size);
	}
	atomic_long_sub(size, &used);
}

void cuckoo_memory_init(void)
{
	if (!max_memory_mb)
		max_memory_mb = totalram_pages() / 2 / (SZ_1M / PAGE_SIZE);
}

void cuckoo_memory_exit(void)
{
	rcu_barrier();
	WARN(atomic_long_read(&used), "cuckoo: %ld bytes leaked\n",
	     atomic_long_read(&used));
}
