// SPDX-License-Identifier: GPL-2.0
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/rcupdate.h>
#include <linux/sched/mm.h>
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
#define SPARE_MAX_PAGES ((unsigned long)SZ_256M / PAGE_SIZE)

/* By tenant: the bytes of its sets, and those in its reserve. */
static size_t held[CUCKOO_TENANTS][2];
static DEFINE_SPINLOCK(held_lock); /* and each account's bytes */

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(
	max_memory_mb,
	"Most memory for the sets of the host, in MiB (default: half of RAM)");

static size_t bytes_held(void)
{
	size_t bytes = 0;
	unsigned int i;

	for (i = 0; i < CUCKOO_TENANTS; i++)
		bytes += READ_ONCE(held[i][false]) + READ_ONCE(held[i][true]);
	return bytes;
}

static int used_show(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%zu\n", bytes_held());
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

/*
 * The allocator would hand over the last free page, and the next process to want
 * one would wake the OOM killer. Other tenants stop sooner than the host. One that
 * holds little is not the cause of a shortage, and still takes a ban during one.
 */
static bool machine_can_spare(const struct cuckoo_account *account, size_t size)
{
	unsigned long spare = min(totalram_pages() / 16, SPARE_MAX_PAGES);
	size_t own =
		READ_ONCE(held[account->tenant][READ_ONCE(account->reserve)]);

	if (PFN_UP(own) <= spare / 4)
		return true;
	if (account->tenant != CUCKOO_HOST)
		spare *= 2;
	return si_mem_available() >= (long)(spare + PFN_UP(size));
}

static u64 tenant_cap(enum cuckoo_tenant tenant)
{
	u64 cap = (u64)READ_ONCE(max_memory_mb) * SZ_1M;

	return tenant == CUCKOO_UNPRIVILEGED ? cap / 4 : cap;
}

static void account_add(struct cuckoo_account *account, ssize_t bytes)
{
	size_t *total = &held[account->tenant][account->reserve];

	lockdep_assert_held(&held_lock);
	WRITE_ONCE(*total, *total + bytes);
	WRITE_ONCE(account->bytes, account->bytes + bytes);
}

static bool account_charge(struct cuckoo_account *account, size_t size,
			   size_t replaced)
{
	const size_t *totals = held[account->tenant];
	u64 limit = tenant_cap(account->tenant);
	bool allowed;

	spin_lock_bh(&held_lock);
	/* Sets that are over a lowered cap must still be saved and restored. */
	if (account->reserve)
		limit += max_t(u64, limit, totals[false]);
	allowed = size <= replaced || READ_ONCE(account->prepaid) ||
		  (u64)totals[account->reserve] + size <= limit + replaced;
	if (allowed)
		account_add(account, size);
	spin_unlock_bh(&held_lock);
	return allowed;
}

void *cuckoo_alloc(struct cuckoo_account *account, size_t size, size_t replaced)
{
	bool worker = current->flags & PF_KTHREAD;
	struct mem_cgroup *before = NULL;
	void *memory = NULL;

	if (size > LONG_MAX)
		return ERR_PTR(-ENOMEM);
	size = cuckoo_memory_size(size);
	if (!account_charge(account, size, replaced))
		return ERR_PTR(-ENOBUFS);
	/* What is only waiting for a grace period is no reason to fail. */
	if (size > replaced && !machine_can_spare(account, size))
		rcu_barrier();
	if (worker)
		before = set_active_memcg(READ_ONCE(account->memcg));
	if (size <= replaced || machine_can_spare(account, size))
		memory = memory_get(size);
	if (worker)
		set_active_memcg(before);
	if (!memory)
		cuckoo_uncharge(account, size);
	return memory ?: ERR_PTR(-ENOMEM);
}

void cuckoo_uncharge(struct cuckoo_account *account, size_t size)
{
	spin_lock_bh(&held_lock);
	account_add(account, -cuckoo_memory_size(size));
	spin_unlock_bh(&held_lock);
}

void cuckoo_free(struct cuckoo_account *account, void *memory, size_t size)
{
	if (!memory)
		return;
	if (account)
		cuckoo_uncharge(account, size);
	if (size <= PAGE_SIZE || is_vmalloc_addr(memory)) {
		kvfree(memory);
	} else {
		kmemleak_free(memory);
		free_pages_exact(memory, size);
	}
}

void cuckoo_account_move(struct cuckoo_account *account, bool reserve)
{
	size_t *totals = held[account->tenant];

	spin_lock_bh(&held_lock);
	WRITE_ONCE(totals[account->reserve],
		   totals[account->reserve] - account->bytes);
	WRITE_ONCE(totals[reserve], totals[reserve] + account->bytes);
	WRITE_ONCE(account->reserve, reserve);
	spin_unlock_bh(&held_lock);
}

bool cuckoo_account_fits(enum cuckoo_tenant tenant, s64 more,
			 unsigned int percent)
{
	return 100 * (more + (s64)READ_ONCE(held[tenant][false])) <=
	       (s64)tenant_cap(tenant) * percent;
}

void cuckoo_memory_init(void)
{
	if (!max_memory_mb)
		max_memory_mb = totalram_pages() / 2 / (SZ_1M / PAGE_SIZE);
}

void cuckoo_memory_exit(void)
{
	rcu_barrier();
	WARN(bytes_held(), "cuckoo: %zu bytes leaked\n", bytes_held());
}
