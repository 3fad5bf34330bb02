/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Longest-prefix match in a table whose keys start with an address, in network
 * order. set/prefix.c tells how it works.
 *
 * cuckoo_index_lookup() needs rcu_read_lock(). All else that takes an index
 * sleeps, and is for the table's one writer at a time.
 */
#ifndef CUCKOO_PREFIX_H
#define CUCKOO_PREFIX_H

#include <asm/byteorder.h>

#include "cuckoo_table.h"

#define CUCKOO_INDEX_LEVELS 32 /* the nibbles of an IPv6 address */

/**
 * struct cuckoo_index - which of an address's prefixes a table may hold
 * @table: the table. Coming by it this way orders it after the index.
 * @cells: the nodes, laid over each other
 * @salt: of their hash
 * @size: the number of @cells
 * @levels: those that have a prefix, a bit each
 * @words: the length of a key
 * @address_words: of the address in it
 * @used: all the nodes of each level, ORed
 * @marks: prefixes entered, deleted ones included
 * @rcu: frees it
 */
struct cuckoo_index {
	struct cuckoo_table *table;
	u32 *cells;
	u64 salt;
	u32 size;
	u32 levels;
	u8 words;
	u8 address_words;
	u32 used[CUCKOO_INDEX_LEVELS];
	unsigned long marks;
	struct rcu_head rcu;
};

static __always_inline unsigned int cuckoo_address_words(bool v6)
{
	return v6 ? 4 : 1;
}

/* Turns an address of @words into the one that its prefix is stored under. */
void cuckoo_prefix_encode(u32 *key, unsigned int words, unsigned int host_bits);
/* The reverse. Returns the host bits. */
unsigned int cuckoo_prefix_decode(u32 *key, unsigned int words);

/*
 * Finds the longest live prefix that covers @key and has @least host bits or more.
 * Returns its host bits, or CUCKOO_ABSENT. It overwrites the address in @key.
 */
int cuckoo_index_lookup(const struct cuckoo_index *index, u32 *key,
			unsigned int least, struct cuckoo_value *value);

/* Returns an index of @table with room for @count, or ERR_PTR(). Hold no cursor. */
struct cuckoo_index *cuckoo_index_new(struct cuckoo_table *table,
				      unsigned int address_words,
				      unsigned long count,
				      const struct cuckoo_index *old);
/* Frees it once readers have left, in the background. Takes NULL. */
void cuckoo_index_retire(struct cuckoo_index *index);

/* Enters an encoded @key, which must come before storing it. */
void cuckoo_index_mark(struct cuckoo_index *index, const u32 *key);
/* Whether an index for @count prefixes would be larger by over @percent. */
bool cuckoo_index_outgrown(const struct cuckoo_index *index,
			   unsigned long count, unsigned int percent);
/* Whether it leads to every prefix. A fatal signal ends it, with true. */
bool cuckoo_index_complete(const struct cuckoo_index *index);

#endif
