/* SPDX-License-Identifier: GPL-2.0 */
/* Driving a set of IPv4 sources as the ioctls do. */
#ifndef STRESS_CONTENTS_H
#define STRESS_CONTENTS_H

#include "set/entry.h"
#include "shim.h"

static inline struct cuckoo_contents *contents_new(struct cuckoo_spec spec)
{
	spec.fields[0] = CUCKOO_FIELD_SADDR;
	spec.action.type = CUCKOO_ACTION_DROP;
	assert(!cuckoo_spec_check(&spec));
	return must(cuckoo_contents_new(CUCKOO_HOST, &spec));
}

static inline struct cuckoo_entry_ext entry_of(u32 address, u32 timeout)
{
	struct cuckoo_entry_ext entry = { .base.timeout = timeout };

	entry.base.key.family = 4;
	memcpy(entry.base.key.saddr, &address, sizeof(address));
	return entry;
}

/* Adds or deletes. Returns 0 or the error. */
static inline int contents_write(struct cuckoo_contents *contents,
				 struct cuckoo_entry_ext *entry, bool adding)
{
	int ret;

	down_read(&contents->writers);
	ret = adding ? cuckoo_entry_add(contents, &entry->base, true, 0) :
		       cuckoo_entry_del(contents, &entry->base, true);
	up_read(&contents->writers);
	return min(ret, 0);
}

#endif
