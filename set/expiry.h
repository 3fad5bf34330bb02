/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Erasing the entries of an exact set that have expired. Readers ignore those, so
 * this only frees memory and room under the limit, and can wait.
 */
#ifndef CUCKOO_EXPIRY_H
#define CUCKOO_EXPIRY_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "core/params.h"

struct cuckoo_contents;

#define CUCKOO_NEVER INT_MAX

struct cuckoo_expiry {
	/* Nothing in that shard, of any of the tables, expires before this. */
	atomic_t earliest[CUCKOO_SHARDS];
	struct mutex sweeping; /* held while one of those is not true */
	atomic_t due; /* the expiry that the worker is set for */
	struct delayed_work worker;
};

void cuckoo_expiry_init(struct cuckoo_expiry *expiry);
void cuckoo_expiry_destroy(struct cuckoo_expiry *expiry);

/*
 * Call it once the entry is in, so that no sweep can overlook both. @second may be
 * 0 for none. It never sleeps.
 */
void cuckoo_expiry_expect(struct cuckoo_contents *contents, u32 shard,
			  u32 second);
/* Sweeps the shards in which something may have expired. Returns 0 or -EINTR. */
int cuckoo_expiry_sweep(struct cuckoo_contents *contents);

#endif
