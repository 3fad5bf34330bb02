/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one allocator, for all that outlives a call. What it hands out is charged to
 * a cgroup and to an account. The accounts of a tenant share its two allowances:
 *
 * - one for the sets that are in force, which is its share of max_memory_mb;
 * - a reserve of twice that, for staged contents, copies that are being read out,
 *   and attachments. So sets at their cap can still be reloaded, saved and attached.
 */
#ifndef CUCKOO_MEMORY_H
#define CUCKOO_MEMORY_H

#include <linux/err.h>
#include <linux/types.h>

/* For what a call needs while it runs, and small things that a count bounds. */
#define GFP_CUCKOO_CALL (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* No tenant can use up the allowance of another. */
enum cuckoo_tenant {
	CUCKOO_HOST, /* the first network namespace */
	CUCKOO_PRIVILEGED, /* the others that the machine's root owns */
	CUCKOO_UNPRIVILEGED, /* those of user namespaces, with a quarter of the cap */
	CUCKOO_TENANTS,
};

/**
 * struct cuckoo_account - what one owner of memory holds
 * @bytes: that much; read it with READ_ONCE()
 * @memcg: pays for what a worker allocates; may be NULL. The owner holds it.
 * @tenant: an &enum cuckoo_tenant
 * @reserve: it draws on the reserve; change it with cuckoo_account_move()
 * @prepaid: no allowance refuses it, as cuckoo_account_fits() has been asked
 */
struct cuckoo_account {
	size_t bytes;
	struct mem_cgroup *memcg;
	u8 tenant;
	bool reserve;
	bool prepaid;
};

/* What asking for @size really takes. The caller may use all of it. */
size_t cuckoo_memory_size(size_t size);

/*
 * Sleeps, and returns zeroed memory or ERR_PTR(): -ENOBUFS at the allowance, else
 * -ENOMEM. It is to take the place of @replaced bytes, so only growth is refused.
 */
void *cuckoo_alloc(struct cuckoo_account *account, size_t size,
		   size_t replaced);

/*
 * These take the size that was asked for, and never sleep. Memory that waits for a
 * grace period may outlive its account: uncharge it first, and free it with NULL.
 */
void cuckoo_uncharge(struct cuckoo_account *account, size_t size);
void cuckoo_free(struct cuckoo_account *account, void *memory, size_t size);

void cuckoo_account_move(struct cuckoo_account *account, bool reserve);
/* Whether a tenant's sets, with @more bytes, are within @percent of its cap. */
bool cuckoo_account_fits(enum cuckoo_tenant tenant, s64 more,
			 unsigned int percent);

void cuckoo_memory_init(void);
void cuckoo_memory_exit(void);

#endif
