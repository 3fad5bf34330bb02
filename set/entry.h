/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The entries of the ABI, going into contents of any kind and coming out. Those
 * of a @long_form are the start of a struct cuckoo_entry_ext.
 */
#ifndef CUCKOO_ENTRY_H
#define CUCKOO_ENTRY_H

#include "set/contents.h"

/* An array of entries in the kernel's memory. */
struct cuckoo_entries {
	void *array;
	u32 count;
	bool long_form;
};

/* An entry as it was found. Whoever fills it keeps what it points to alive. */
struct cuckoo_found {
	const u32 *key;
	bool v6, prefix;
	struct cuckoo_attrs attrs;
	u64 packets, bytes;
};

static inline size_t cuckoo_entry_size(bool long_form)
{
	return long_form ? sizeof(struct cuckoo_entry_ext) :
			   sizeof(struct cuckoo_entry);
}

static inline struct cuckoo_entry *
cuckoo_entries_at(const struct cuckoo_entries *entries, u32 i)
{
	return entries->array + i * cuckoo_entry_size(entries->long_form);
}

static inline struct cuckoo_entry_ext *
cuckoo_entry_long(struct cuckoo_entry *entry)
{
	return container_of(entry, struct cuckoo_entry_ext, base);
}

/*
 * Both need @contents->writers, and go on from @batch->done and @batch->changed,
 * as the ABI defines those.
 */
int cuckoo_entries_add(struct cuckoo_contents *contents,
		       const struct cuckoo_entries *entries,
		       struct cuckoo_batch *batch);
int cuckoo_entries_del(struct cuckoo_contents *contents,
		       const struct cuckoo_entries *entries,
		       struct cuckoo_batch *batch);

/* As CUCKOO_GET. */
int cuckoo_entry_get(const struct cuckoo_contents *contents,
		     struct cuckoo_entry *entry, bool long_form);

/* Fills the counts from the cell, which must not be put back meanwhile. */
void cuckoo_found_count(const struct cuckoo_contents *contents,
			struct cuckoo_found *found);
/* Fills all of @entry. Returns 0, or -E2BIG if its form cannot say that. */
int cuckoo_found_export(const struct cuckoo_contents *contents,
			const struct cuckoo_found *found,
			struct cuckoo_entry *entry, bool long_form);

#endif
