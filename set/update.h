/* SPDX-License-Identifier: GPL-2.0 */
/* Changing live contents as a whole, in place. All of this sleeps. */
#ifndef CUCKOO_UPDATE_H
#define CUCKOO_UPDATE_H

#include "set/contents.h"

struct net;

/* As CUCKOO_CHANGE, for a valid spec and the contents that @name had. */
int cuckoo_update_spec(struct net *net, const char *name,
		       struct cuckoo_contents *live,
		       const struct cuckoo_spec *spec);
/* As CUCKOO_MERGE, but that @staged stay. */
int cuckoo_update_merge(struct cuckoo_contents *live,
			struct cuckoo_contents *staged,
			struct cuckoo_batch *batch);
/* As CUCKOO_COMPARE, into zeroed counts. @live may be NULL. */
int cuckoo_update_compare(struct cuckoo_contents *live,
			  struct cuckoo_contents *staged,
			  struct cuckoo_compare *compare);

#endif
