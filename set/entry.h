/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The entries of contents, as calls see them: one by one (set/entry.c), in a listing
 * (set/listing.c) and all together (set/entries.c). Unless it says so, all of it sleeps.
 */
#ifndef CUCKOO_ENTRY_H
#define CUCKOO_ENTRY_H

#include "set/contents.h"

/* An entry of the ABI is the start of a struct cuckoo_entry_ext if it has @texts. */
static inline size_t cuckoo_entry_size(bool texts)
{
	return texts ? sizeof(struct cuckoo_entry_ext) :
		       sizeof(struct cuckoo_entry);
}

/*
 * These two need @contents->writers. They return 1 if the key was new, or there. Of
 * @flags, those in CUCKOO_F_SPARE count.
 */
int cuckoo_entry_add(struct cuckoo_contents *contents,
		     const struct cuckoo_entry *entry, bool texts, u32 flags);
int cuckoo_entry_del(struct cuckoo_contents *contents,
		     const struct cuckoo_entry *entry, bool texts);
/* As CUCKOO_DEDUCT, under the commit lock. Returns 1 if the key is there. */
int cuckoo_entry_deduct(struct cuckoo_contents *contents,
			const struct cuckoo_entry *entry, bool texts);
/* As CUCKOO_GET. */
int cuckoo_entry_get(const struct cuckoo_contents *contents,
		     struct cuckoo_entry_ext *entry);
/*
 * For packets. Fills @entry with the one that matches, and spends no token. If there
 * is none it returns false, and @entry has only the packet's key.
 */
bool cuckoo_entry_describe(const struct cuckoo_definition *def,
			   const struct cuckoo_view *view, bool swap,
			   struct cuckoo_entry_ext *entry);
/* Gives back what an entry held, once it has left its table. It never sleeps. */
void cuckoo_entry_retire(struct cuckoo_contents *contents,
			 const struct cuckoo_value *value);

/* An entry as it was found. Whoever fills it keeps what it points to alive. */
struct cuckoo_found {
	const u32 *key;
	bool v6, prefix;
	struct cuckoo_attrs attrs;
	u64 packets, bytes;
};

/*
 * Tells the observer, if there is one. It never sleeps. Call it with the key held by a
 * cursor or an update, and before the entry is retired. @key is as in its table.
 */
void cuckoo_entry_tell(const struct cuckoo_contents *contents,
		       enum cuckoo_change change, const u32 *key, bool v6,
		       bool prefix, const struct cuckoo_value *value);

/* Fills the counts from the cell, which must not be put back meanwhile. */
void cuckoo_found_count(const struct cuckoo_contents *contents,
			struct cuckoo_found *found);
void cuckoo_found_export(const struct cuckoo_contents *contents,
			 const struct cuckoo_found *found,
			 struct cuckoo_entry *entry, bool texts);
/* An entry's action as it is listed: the default, if it has become the set's. */
struct cuckoo_action cuckoo_attrs_action(const struct cuckoo_contents *contents,
					 const struct cuckoo_attrs *attrs);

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

/* An entry that a walk has come to, expired or not. Its shard is locked. */
struct cuckoo_visit {
	struct cuckoo_contents *contents;
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 part;
};

/* An error ends the walk. */
typedef int cuckoo_visit_fn(struct cuckoo_visit *visit, void *context);

int cuckoo_walk_part(struct cuckoo_contents *contents, u32 part,
		     cuckoo_visit_fn *fn, void *context);
/* All the parts. If @killable, a fatal signal ends it with -EINTR. */
int cuckoo_walk(struct cuckoo_contents *contents, bool killable,
		cuckoo_visit_fn *fn, void *context);
/* Finds the live entry of @other with the key of @visit. Needs rcu_read_lock(). */
bool cuckoo_visit_twin(const struct cuckoo_visit *visit,
		       const struct cuckoo_contents *other,
		       struct cuckoo_attrs *attrs);

/**
 * struct cuckoo_listing - a listing in progress; start it zeroed
 * @contents: what is listed, with a reference; NULL if nothing is
 * @account: of @records
 * @records: the entries that one part had at an instant. They hold their comments.
 * @size: the bytes of @records
 * @count: how many there are
 * @at: the next of them. To hand some out again, lower it.
 * @next_part: the part after theirs
 * @head_words: a record's length before its key
 * @comments: whether any has one
 */
struct cuckoo_listing {
	struct cuckoo_contents *contents;
	struct cuckoo_account account;
	u32 *records;
	size_t size;
	u32 count, at;
	u32 next_part;
	u8 head_words;
	bool comments;
};

void cuckoo_listing_start(struct cuckoo_listing *listing,
			  struct cuckoo_contents *contents);
/* The next entry of the part that has been copied, or false at the end of that. */
bool cuckoo_listing_step(struct cuckoo_listing *listing,
			 struct cuckoo_found *found);
/*
 * Returns 1 with the next entry, which lasts until the next call, or 0 at the end.
 * After an error it may be called again.
 */
int cuckoo_listing_next(struct cuckoo_listing *listing,
			struct cuckoo_found *found);
void cuckoo_listing_end(struct cuckoo_listing *listing);

/* As CUCKOO_COMPARE, into zeroed counts. @live may be NULL. */
int cuckoo_entries_compare(struct cuckoo_contents *live,
			   struct cuckoo_contents *staged,
			   struct cuckoo_compare *compare);
/* Adds the counts of @old, which packets have left, to @new; with @keys, each key's. */
void cuckoo_entries_carry(struct cuckoo_contents *new,
			  struct cuckoo_contents *old, bool keys);

/*
 * The rest change live contents in place, and need all of their @writers.
 *
 * The first does all that can fail before @def is enacted. It adds to *@growth the
 * bytes that @def->appended will take. After the grace period, or if the commit is
 * given up, the second suits the entries to the definition that is then in force.
 */
int cuckoo_entries_prepare(struct cuckoo_definition *def, s64 *growth);
void cuckoo_entries_settle(struct cuckoo_contents *contents);
/* Moves the appended entries in, and adds to *@added the keys that were new. */
void cuckoo_entries_append(struct cuckoo_contents *contents, u32 flags,
			   u64 *added);

#endif
