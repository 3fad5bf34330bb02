/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What differs between the kinds of set, for all but packets, which can spare no
 * indirect call. A spec has been checked, and a key fits the layout.
 */
#ifndef CUCKOO_KIND_H
#define CUCKOO_KIND_H

#include "core/stats.h"
#include "set/contents.h"

struct cuckoo_snapshot;

/* An entry on its way in. */
struct cuckoo_item {
	struct cuckoo_packed key;
	struct cuckoo_attrs attrs; /* with no cell or comment yet */
	const char *comment;
	const struct cuckoo_entry *entry; /* for its counts */
};

/**
 * struct cuckoo_kind - the operations of one kind of set
 * @bucket_slots: slots in a bucket
 * @check_spec: what it asks of a definition, beyond what all kinds do
 * @init: fills its part of zeroed contents, or fails and leaves nothing
 * @destroy: the reverse; no reader or writer is left
 * @add: returns 1 for a new key, 0 for one that was there, or an error
 * @del: returns whether the key was there. Both run under @contents->writers.
 * @find: returns the host bits of the longest entry that covers the key, or
 *	CUCKOO_ABSENT. It runs under rcu_read_lock(), and changes nothing.
 * @snapshot: copies one of CUCKOO_PARTS; NULL if its keys cannot be listed
 * @clear: empties it in one step; NULL if new contents cost less
 * @fit: gives back spare room; optional
 * @zero: clears its counts; optional
 * @prepare: readies it for a new definition, or refuses that
 * @settle: then suits it to the definition that it has, old or new; optional
 * @compare: as CUCKOO_COMPARE, for contents that are alike
 * @admit: whether all the entries of exact contents fit; NULL if none ever do
 * @inherit: for CUCKOO_F_CARRY, as empty contents are staged; optional
 * @carry: likewise, once packets have left the old ones; optional
 * @info: fills the counts of entries, and adds to the bytes
 * @check: returns NULL or a broken invariant
 * @stats: adds to zeroed figures
 * @explain: fills a zeroed plan
 *
 * @prepare, @settle and @admit have @contents->writers to themselves.
 * A fatal signal may cut @check and @stats short, which voids their answer.
 */
struct cuckoo_kind {
	u32 bucket_slots;

	int (*check_spec)(const struct cuckoo_spec *spec);
	int (*init)(struct cuckoo_contents *contents);
	void (*destroy)(struct cuckoo_contents *contents);

	int (*add)(struct cuckoo_contents *contents,
		   const struct cuckoo_item *item);
	bool (*del)(struct cuckoo_contents *contents,
		    const struct cuckoo_packed *key);
	int (*find)(const struct cuckoo_contents *contents,
		    const struct cuckoo_packed *key,
		    struct cuckoo_value *value);
	int (*snapshot)(struct cuckoo_contents *contents, u32 part,
			struct cuckoo_snapshot *snapshot);
	int (*clear)(struct cuckoo_contents *contents);
	void (*fit)(struct cuckoo_contents *contents);
	void (*zero)(struct cuckoo_contents *contents);

	int (*prepare)(struct cuckoo_contents *contents,
		       const struct cuckoo_spec *spec);
	void (*settle)(struct cuckoo_contents *contents);
	int (*compare)(struct cuckoo_contents *live,
		       struct cuckoo_contents *staged,
		       struct cuckoo_compare *compare);
	int (*admit)(struct cuckoo_contents *live,
		     struct cuckoo_contents *staged);
	void (*inherit)(struct cuckoo_contents *new,
			struct cuckoo_contents *old);
	void (*carry)(struct cuckoo_contents *new, struct cuckoo_contents *old);

	int (*info)(struct cuckoo_contents *contents, struct cuckoo_info *info);
	const char *(*check)(struct cuckoo_contents *contents);
	void (*stats)(struct cuckoo_contents *contents,
		      struct cuckoo_bucket_stats *stats);
	int (*explain)(struct cuckoo_contents *contents,
		       const struct cuckoo_packed *key,
		       struct cuckoo_insert_plan *plan);
};

/* The shards of IPv4 hosts, of IPv4 prefixes, and the same for IPv6. */
#define CUCKOO_PARTS (2 * CUCKOO_MAP_PARTS)

static inline bool cuckoo_part_is_v6(u32 part)
{
	return part >= CUCKOO_MAP_PARTS;
}

static inline bool cuckoo_part_has_prefixes(u32 part)
{
	return part % CUCKOO_MAP_PARTS >= CUCKOO_SHARDS;
}

extern const struct cuckoo_kind cuckoo_exact_kind;
extern const struct cuckoo_kind cuckoo_approximate_kind;
extern const struct cuckoo_kind cuckoo_metered_kind;

const struct cuckoo_kind *cuckoo_spec_kind(const struct cuckoo_spec *spec);

/* A filter's lookup, for packets. */
bool cuckoo_approximate_holds(const struct cuckoo_contents *contents,
			      const u32 *key, unsigned int words);

#endif
