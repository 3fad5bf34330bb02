// SPDX-License-Identifier: GPL-2.0
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <linux/vmalloc.h>

#include "core/compat.h"
#include "core/memory.h"

#define GFP_CUCKOO (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

/* The page allocator serves this much at once on every architecture. */
#define CONTIGUOUS_MAX SZ_2M

/* The machine keeps a sixteenth of its memory, up to this. */
#define RESERVE_MAX_PAGES ((unsigned long)SZ_256M / PAGE_SIZE)

static atomic_long_t used, copied;

static LIST_HEAD(restores);
static DEFINE_SPINLOCK(restores_lock);

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb,
		 "Most memory for all sets, in MiB (default: half of RAM)");

static int used_show(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%lu\n", atomic_long_read(&used));
}

static int used_refuse(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops used_ops = {
	.set = used_refuse,
	.get = used_show,
};

module_param_cb(memory_bytes, &used_ops, NULL, 0400);
MODULE_PARM_DESC(memory_bytes, "Memory in use (read-only)");

static bool huge_pages_suit(size_t size)
{
	return IS_ENABLED(CONFIG_HAVE_ARCH_HUGE_VMALLOC) &&
	       size > CONTIGUOUS_MAX && (-size & (PMD_SIZE - 1)) <= size / 16;
}

size_t cuckoo_memory_size(size_t size)
{
	if (size <= PAGE_SIZE)
		return kmalloc_size_roundup(size);
	size = PAGE_ALIGN(size);
	return huge_pages_suit(size) ? ALIGN(size, PMD_SIZE) : size;
}

/*
 * Not kvmalloc(), which rounds up to a power of two and stops at 2 GiB. Pages of
 * the direct map come first, then huge ones, as they cost a lookup fewer TLB
 * misses. These flags fail rather than wake the OOM killer; some kernels' vmalloc
 * refuses __GFP_RETRY_MAYFAIL.
 */
static void *memory_get(size_t size)
{
	gfp_t gfp = GFP_CUCKOO | __GFP_NORETRY;
	void *memory = NULL;

	if (size <= PAGE_SIZE)
		return kmalloc(size, GFP_CUCKOO | __GFP_RETRY_MAYFAIL);
	if (huge_pages_suit(size))
		return vmalloc_huge(size, gfp);
	if (size <= CONTIGUOUS_MAX)
		memory = alloc_pages_exact(size, gfp);
	if (!memory)
		return __vmalloc(size, gfp);
	kmemleak_alloc(memory, size, 1, GFP_KERNEL);
	return memory;
}

static void memory_put(atomic_long_t *account, void *memory, size_t size)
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
	atomic_long_sub(size, account);
}

static unsigned long bytes_held(void)
{
	return atomic_long_read(&used) + atomic_long_read(&copied);
}

/*
 * The allocator would hand over the last free page, and the next process to want
 * one would wake the OOM killer. A module that holds little is not the cause of
 * a shortage, and still takes a ban during one.
 */
static bool machine_can_spare(size_t size)
{
	unsigned long reserve = min(totalram_pages() / 16, RESERVE_MAX_PAGES);

	return PFN_UP(bytes_held()) + PFN_UP(size) <= reserve / 4 ||
	       si_mem_available() >= (long)(reserve + PFN_UP(size));
}

static u64 cap_bytes(void)
{
	return (u64)READ_ONCE(max_memory_mb) * SZ_1M;
}

static bool task_is_restoring(void)
{
	struct cuckoo_memory_scope *scope;
	bool found = false;

	if (list_empty(&restores))
		return false;
	spin_lock(&restores_lock);
	list_for_each_entry(scope, &restores, link)
		found |= scope->task == current;
	spin_unlock(&restores_lock);
	return found;
}

static bool account_charge(atomic_long_t *account, size_t size, u64 limit)
{
	long old = atomic_long_read(account);

	do {
		if ((u64)(unsigned long)old + size > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(account, &old, old + size));
	return true;
}

static void *account_alloc(atomic_long_t *account, size_t size, u64 limit,
			   bool spare_machine)
{
	void *memory = NULL;

	if (size > LONG_MAX)
		return ERR_PTR(-ENOMEM);
	size = cuckoo_memory_size(size);
	if (!account_charge(account, size, limit))
		return ERR_PTR(-ENOBUFS);
	if (!spare_machine || machine_can_spare(size))
		memory = memory_get(size);
	if (!memory)
		atomic_long_sub(size, account);
	return memory ?: ERR_PTR(-ENOMEM);
}

void *cuckoo_memory_alloc(size_t size)
{
	u64 limit = cap_bytes() * (task_is_restoring() ? 4 : 1);
	void *memory = account_alloc(&used, size, limit, true);

	if (!IS_ERR(memory) ||
	    (PTR_ERR(memory) == -ENOMEM && machine_can_spare(size)))
		return memory;
	/* What is only waiting for a grace period is no reason to fail. */
	rcu_barrier();
	return account_alloc(&used, size, limit, true);
}

void *cuckoo_memory_alloc_reserved(size_t size)
{
	return account_alloc(&used, size, 2 * cap_bytes(), false);
}

void *cuckoo_memory_alloc_uncapped(size_t size)
{
	return account_alloc(&used, size, U64_MAX, false);
}

void cuckoo_memory_free(void *memory, size_t size)
{
	memory_put(&used, memory, size);
}

/* Up to a shard's worth may come out of the reserve, so that saving works. */
void *cuckoo_memory_alloc_copy(size_t size)
{
	if (atomic_long_read(&copied))
		return account_alloc(&copied, size, cap_bytes(), true);
	return account_alloc(&copied, size, U64_MAX,
			     PFN_UP(size) > totalram_pages() / 32);
}

void cuckoo_memory_free_copy(void *memory, size_t size)
{
	memory_put(&copied, memory, size);
}

void cuckoo_memory_begin_restore(struct cuckoo_memory_scope *scope)
{
	scope->task = current;
	spin_lock(&restores_lock);
	list_add(&scope->link, &restores);
	spin_unlock(&restores_lock);
}

void cuckoo_memory_end_restore(struct cuckoo_memory_scope *scope)
{
	spin_lock(&restores_lock);
	list_del(&scope->link);
	spin_unlock(&restores_lock);
}

bool cuckoo_memory_restore_fits(size_t replaced)
{
	u64 limit = cap_bytes() * 3 / 2 + replaced;

	if ((unsigned long)atomic_long_read(&used) > limit)
		rcu_barrier();
	return (unsigned long)atomic_long_read(&used) <= limit;
}

void cuckoo_memory_init(void)
{
	if (!max_memory_mb)
		max_memory_mb = totalram_pages() / 2 / (SZ_1M / PAGE_SIZE);
}

void cuckoo_memory_exit(void)
{
	rcu_barrier();
	WARN(bytes_held(), "cuckoo: %lu bytes leaked\n", bytes_held());
}
