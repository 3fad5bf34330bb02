/* SPDX-License-Identifier: GPL-2.0 */
/* Driving a set of IPv4 sources as the ioctls do. */
#ifndef STRESS_CONTENTS_H
#define STRESS_CONTENTS_H

#include "core/memory.h"
#include "set/entry.h"
#include "set/kind.h"
#include "shim.h"

static inline struct cuckoo_contents *contents_new(struct cuckoo_spec spec)
{
	spec.fields[0] = CUCKOO_FIELD_SADDR;
	spec.action.type = CUCKOO_ACTION_DROP;
	assert(!cuckoo_spec_check(&spec));
	return must(cuckoo_contents_new(&spec, cuckoo_memory_alloc));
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
	const struct cuckoo_entries entries = { entry, 1, true };
	struct cuckoo_batch batch = {};
	int err;

	down_read(&contents->writers);
	err = adding ? cuckoo_entries_add(contents, &entries, &batch) :
		       cuckoo_entries_del(contents, &entries, &batch);
	up_read(&contents->writers);
	return err;
}

#endif
