/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A map: the entries of one address family, with expiry and longest-prefix
 * match. set/map.c tells how it works. Any key can be a host; only keys
 * that are one address, in network order, can be prefixes.
 *
 * The rules are the table's. cuckoo_map_lookup() needs rcu_read_lock(), and all
 * else sleeps. A cursor from here goes back through cuckoo_map_leave(). Writers of
 * hosts run in parallel, and writers of prefixes one at a time.
 */
#ifndef CUCKOO_PREFIX_H
#define CUCKOO_PREFIX_H

#include <asm/byteorder.h>
#include <linux/ktime.h>

#include "cuckoo_table.h"

/* The word of a value with the last second that it lives, or 0 for ever. */
#define CUCKOO_VALUE_EXPIRY 0

/* What a walk covers: the shards of the hosts, then those of the prefixes. */
#define CUCKOO_MAP_PARTS (2 * CUCKOO_SHARDS)

/*
 * Which prefix lengths an address could match. A length is bit (host bits - 1),
 * and in a cell that modulo 32. Bits may be set in vain, and none is missing.
 */
struct cuckoo_index {
	u32 shift, spread, mask; /* see cuckoo_index_cell() */
	u32 everywhere; /* as if set in every cell */
	u32 lengths[4];
	unsigned long marks; /* prefixes entered, deleted ones included */
	struct rcu_head rcu;
	u32 cells[];
};

struct cuckoo_map {
	struct cuckoo_table *hosts; /* each table is made once, when needed */
	struct cuckoo_index __rcu *index; /* NULL while there are no prefixes */
	u32 generation; /* changes before and after a prefix does */
	u8 words;
	u8 address_words; /* those of the key that a prefix applies to */
	struct cuckoo_table *prefixes;
	unsigned long prefix_count;
	struct mutex lock; /* the prefixes, and making a table */
};

/* Boot time, so that neither suspend nor a new date changes a ban. */
static inline u32 cuckoo_now(void)
{
	return ktime_get_boottime_seconds();
}

static __always_inline bool
cuckoo_value_expired(const struct cuckoo_value *value)
{
	u32 expiry = value->words[CUCKOO_VALUE_EXPIRY];

	return expiry && expiry < cuckoo_now();
}

static __always_inline struct cuckoo_table *
cuckoo_map_table(struct cuckoo_table *const *table)
{
	/* Pairs with the release in make_table(). */
	return smp_load_acquire(table);
}

static __always_inline u32 cuckoo_index_cell(const struct cuckoo_index *index,
					     const u32 *key)
{
	u32 top = be32_to_cpu((__force __be32)key[0]);

	return ((top >> index->shift) + (top >> 16) * index->spread) &
	       index->mask;
}

static __always_inline u32
cuckoo_index_lengths(const struct cuckoo_index *index, const u32 *key)
{
	return READ_ONCE(index->cells[cuckoo_index_cell(index, key)]) |
	       READ_ONCE(index->everywhere);
}

int cuckoo_map_probe(const struct cuckoo_map *map,
		     const struct cuckoo_index *index, const u32 *key,
		     unsigned int host_bits, struct cuckoo_value *value);

/* All that a lookup comes to for keys that cannot be prefixes. */
static __always_inline int cuckoo_map_try_host(const struct cuckoo_map *map,
					       const u32 *key,
					       unsigned int words,
					       struct cuckoo_value *value)
{
	const struct cuckoo_table *hosts = cuckoo_map_table(&map->hosts);
	int found = hosts ? cuckoo_table_try(hosts, key, words, value) :
			    CUCKOO_ABSENT;

	return !found && cuckoo_value_expired(value) ? CUCKOO_ABSENT : found;
}

/* One attempt at cuckoo_map_lookup(), which may end in CUCKOO_AGAIN. */
static __always_inline int cuckoo_map_try(const struct cuckoo_map *map,
					  const u32 *key, unsigned int words,
					  unsigned int host_bits,
					  struct cuckoo_value *value)
{
	/* Pairs with the first barrier in next_generation(). */
	u32 generation = smp_load_acquire(&map->generation);
	const struct cuckoo_index *index;
	int found = CUCKOO_ABSENT;

	if (!host_bits)
		found = cuckoo_map_try_host(map, key, words, value);
	if (found != CUCKOO_ABSENT)
		return found;
	index = rcu_dereference(map->index);
	if (index && cuckoo_index_lengths(index, key)) {
		/* With copies here, the caller's stay in registers. */
		u32 address[4] = { key[0] };
		struct cuckoo_value copy;

		if (words == 4) {
			address[1] = key[1];
			address[2] = key[2];
			address[3] = key[3];
		}
		found = cuckoo_map_probe(map, index, address, host_bits, &copy);
		if (found >= 0)
			*value = copy;
	}
	smp_rmb(); /* pairs with the second barrier in next_generation() */
	return generation != READ_ONCE(map->generation) ? CUCKOO_AGAIN : found;
}

/*
 * Finds the longest live entry that covers @key and has at least @host_bits.
 * Returns its host bits, or CUCKOO_ABSENT. @words is the map's key length.
 */
static __always_inline int cuckoo_map_lookup(const struct cuckoo_map *map,
					     const u32 *key, unsigned int words,
					     unsigned int host_bits,
					     struct cuckoo_value *value)
{
	int found;

	do
		found = cuckoo_map_try(map, key, words, host_bits, value);
	while (found == CUCKOO_AGAIN);
	return found;
}

void cuckoo_map_setup(struct cuckoo_map *map, unsigned int words, bool v6);
#define cuckoo_map_init(map, words) cuckoo_map_setup(map, words, (words) == 4)
/* No reader or writer may be left. */
void cuckoo_map_destroy(struct cuckoo_map *map);
void cuckoo_map_fit(struct cuckoo_map *map);
size_t cuckoo_map_bytes(struct cuckoo_map *map);

static __always_inline unsigned int cuckoo_address_words(bool v6)
{
	return v6 ? 4 : 1;
}

/* Turns an address into the key that its prefix is stored under, and back. */
void cuckoo_prefix_encode(u32 *key, unsigned int words, unsigned int host_bits);
unsigned int cuckoo_prefix_decode(u32 *key, unsigned int words);

/*
 * As cuckoo_table_seek(), with a @key that is encoded if it is a @prefix. An
 * expired entry is found too. Returns 1 or 0 with the cursor held, or else an
 * error: the allocator's if @storing, and if not, -ENOENT for want of a table.
 */
int cuckoo_map_seek(struct cuckoo_map *map, const u32 *key, bool prefix,
		    bool storing, struct cuckoo_cursor *cursor,
		    struct cuckoo_value *value);
/* As cuckoo_table_walk(), or -ENOENT, holding nothing, for want of a table. */
long cuckoo_map_walk(struct cuckoo_map *map, u32 part,
		     struct cuckoo_cursor *cursor);
void cuckoo_map_leave(struct cuckoo_map *map, struct cuckoo_cursor *cursor);

/* Returns NULL or a broken invariant, and adds the entries to *@count. */
const char *cuckoo_map_check(struct cuckoo_map *map, u64 *count);

#endif
