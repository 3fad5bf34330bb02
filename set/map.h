/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A map: the entries of one address family, with expiry and longest-prefix
 * match. set/map.c tells how it works. Any key can be a host, and one that starts
 * with an address can be a prefix.
 *
 * The rules are the table's. Lookups need rcu_read_lock(), and all else sleeps.
 * A cursor from here goes back through cuckoo_map_leave(). Writers of hosts run
 * in parallel, and writers of prefixes one at a time.
 */
#ifndef CUCKOO_MAP_H
#define CUCKOO_MAP_H

#include "core/compat.h"
#include "set/prefix.h"
#include "set/value.h"

/* What a walk covers: the shards of the hosts, then those of the prefixes. */
#define CUCKOO_MAP_PARTS (2 * CUCKOO_SHARDS)

/* The most passes that a lookup makes, whatever writers do. */
#define CUCKOO_MAP_PASSES 3

struct cuckoo_map;

enum cuckoo_arrival {
	CUCKOO_HOST_KEY,
	CUCKOO_PREFIX,
	CUCKOO_LEARNT, /* a host that a packet adds */
};

/*
 * It is told before a new key is stored, with a cursor or an update held, and after a
 * cursor has erased.
 */
struct cuckoo_watcher {
	void (*adding)(const struct cuckoo_watcher *watcher,
		       const struct cuckoo_map *map, const u32 *key,
		       enum cuckoo_arrival arrival);
	void (*erased)(const struct cuckoo_watcher *watcher,
		       unsigned long count, bool prefix);
};

struct cuckoo_map {
	struct cuckoo_table *hosts; /* each table is made once, when needed */
	struct cuckoo_index __rcu *index; /* NULL while there are no prefixes */
	const struct cuckoo_watcher *watcher; /* or NULL */
	u32 generation; /* moves before a live prefix comes or goes */
	u8 words;
	u8 address_words; /* those of the key that a prefix applies to */
	atomic_t pins; /* readers that need the generation to stand still */
	struct cuckoo_table *prefixes;
	unsigned long prefix_count;
	struct cuckoo_account *account;
	struct mutex lock; /* the prefixes, and making a table */
};

/* What the holder of a cursor may do with the key that it sought. */
enum cuckoo_intent {
	CUCKOO_ERASING,
	CUCKOO_STORING,
	CUCKOO_READING,
};

static __always_inline struct cuckoo_table *
cuckoo_map_table(struct cuckoo_table *const *table)
{
	/* Pairs with the release in table_make(). */
	return smp_load_acquire(table);
}

/* For the holder of a cursor or an update. It stays while that is held. */
static inline const struct cuckoo_watcher *
cuckoo_map_watcher(struct cuckoo_map *map)
{
	/* Pairs with the release in cuckoo_map_watch(). */
	return smp_load_acquire(&map->watcher);
}

/* A pass of a lookup starts with this, */
static __always_inline u32 cuckoo_map_begin(const struct cuckoo_map *map)
{
	/* Pairs with the first barrier in generation_next(). */
	return smp_load_acquire(&map->generation);
}

/* and if no host matches, ends with this. */
static __always_inline int cuckoo_map_finish(const struct cuckoo_map *map,
					     u32 generation, const u32 *key,
					     unsigned int words,
					     unsigned int host_bits,
					     struct cuckoo_value *value)
{
	const struct cuckoo_index *index = rcu_dereference(map->index);
	int found = CUCKOO_ABSENT;

	if (index) {
		/* With copies here, the caller's stay in registers. */
		u32 scratch[CUCKOO_KEY_WORDS] __uninitialized;
		struct cuckoo_value copy;
		unsigned int i;

#pragma GCC unroll 4
		for (i = 0; i < words; i++)
			scratch[i] = key[i];
		found = cuckoo_index_lookup(index, scratch, host_bits, &copy);
		if (found >= 0)
			*value = copy;
	}
	smp_rmb(); /* pairs with the second barrier in generation_next() */
	return generation != READ_ONCE(map->generation) ? CUCKOO_AGAIN : found;
}

/* A short cut, for keys that cannot be prefixes. @expected is the table's hint. */
static __always_inline int cuckoo_map_try_host(const struct cuckoo_map *map,
					       const u32 *key,
					       unsigned int words,
					       bool expected,
					       struct cuckoo_value *value)
{
	const struct cuckoo_table *hosts = cuckoo_map_table(&map->hosts);
	int found =
		hosts ? cuckoo_table_try(hosts, key, words, expected, value) :
			CUCKOO_ABSENT;

	return !found && cuckoo_value_expired(value) ? CUCKOO_ABSENT : found;
}

/* A short cut for any key. After CUCKOO_AGAIN, call cuckoo_map_lookup(). */
static __always_inline int cuckoo_map_try(const struct cuckoo_map *map,
					  const u32 *key, unsigned int words,
					  bool expected,
					  struct cuckoo_value *value)
{
	u32 generation = cuckoo_map_begin(map);
	int found = cuckoo_map_try_host(map, key, words, expected, value);

	if (found != CUCKOO_ABSENT)
		return found;
	return cuckoo_map_finish(map, generation, key, words, 0, value);
}

/*
 * Finds the longest live entry that covers @key and has at least @host_bits.
 * Returns its host bits, or CUCKOO_ABSENT. @words is the map's key length.
 */
int cuckoo_map_lookup(const struct cuckoo_map *map, const u32 *key,
		      unsigned int words, unsigned int host_bits,
		      struct cuckoo_value *value);
/* Its last resort: one pass, which holds up the writers of prefixes. */
int cuckoo_map_lookup_pinned(const struct cuckoo_map *map, const u32 *key,
			     unsigned int host_bits,
			     struct cuckoo_value *value);

void cuckoo_map_setup(struct cuckoo_map *map, struct cuckoo_account *account,
		      unsigned int words, bool v6);
/* No reader or writer may be left. */
void cuckoo_map_destroy(struct cuckoo_map *map);
void cuckoo_map_fit(struct cuckoo_map *map);
/* Tells @watcher of the changes from now on, or if NULL, waits until none is told. */
void cuckoo_map_watch(struct cuckoo_map *map,
		      const struct cuckoo_watcher *watcher);
/* Returns the table of hosts or of prefixes, made if need be, or ERR_PTR(). */
struct cuckoo_table *cuckoo_map_make_table(struct cuckoo_map *map, bool prefix);

/*
 * As cuckoo_table_seek(), with a @key that is encoded if it is a @prefix. An
 * expired entry is found too. Returns 1 or 0 with the cursor held, or else an
 * error: the allocator's if storing, and if not, -ENOENT for want of a table.
 */
int cuckoo_map_seek(struct cuckoo_map *map, const u32 *key, bool prefix,
		    enum cuckoo_intent intent, struct cuckoo_cursor *cursor,
		    struct cuckoo_value *value);
/*
 * As cuckoo_table_walk(), or -ENOENT, holding nothing, for want of a table. A walk
 * may erase only what has expired.
 */
long cuckoo_map_walk(struct cuckoo_map *map, u32 part,
		     struct cuckoo_cursor *cursor);
void cuckoo_map_leave(struct cuckoo_map *map, struct cuckoo_cursor *cursor);

/*
 * Returns NULL or a broken invariant, and adds the entries to *@count. A fatal
 * signal ends it early, and then neither means anything.
 */
const char *cuckoo_map_check(struct cuckoo_map *map, u64 *count);

#endif
