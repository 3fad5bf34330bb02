/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's attachments once some sets have exactly those of a file. */
#ifndef CUCKOOCTL_ORDER_H
#define CUCKOOCTL_ORDER_H

#include "io/attachments.h"

/*
 * Fills @after with the @wanted, in their order, and with the @live ones of the sets
 * for which @owns is false. Each of those stays behind all that it was behind, or an
 * accept could lose its power over it, and goes behind any with CUCKOO_ATTACH_FIRST.
 * Returns an exit status.
 */
int order_merge(struct attachments *after, const struct attachments *live,
		const struct attachments *wanted,
		bool (*owns)(const void *context, const char *set),
		const void *context);

/* It is new without @old, gone without @now, and has only moved if they are equal. */
typedef void order_difference_fn(void *context, const struct cuckoo_attach *old,
				 const struct cuckoo_attach *now);

/* Calls @tell, unless it is NULL, for each difference. Returns how many there are. */
size_t order_compare(const struct attachments *before,
		     const struct attachments *after, order_difference_fn *tell,
		     void *context);

#endif
