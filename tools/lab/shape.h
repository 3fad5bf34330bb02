/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cuckoo family in one program. The build compiles cuckoo_table.c and shape.c
 * once for each shape and hides their symbols, and each copy enters itself in a
 * list. These tables have one shard, and serve one thread.
 */
#ifndef LAB_SHAPE_H
#define LAB_SHAPE_H

#include "variants.h"

#include "shim.h"

/* The table's own calls, and its parameters. */
struct shape {
	unsigned int ways, slots, search, hash;
	struct cuckoo_table *(*create)(unsigned int key_words);
	void (*destroy)(struct cuckoo_table *table);
	void (*fit)(struct cuckoo_table *table);
	const char *(*check)(struct cuckoo_table *table, u64 *count);
	void (*stats)(struct cuckoo_table *table,
		      struct cuckoo_bucket_stats *stats);
	int (*put)(struct cuckoo_table *table, const u32 *key,
		   const struct cuckoo_value *value);
	bool (*del)(struct cuckoo_table *table, const u32 *key);
	bool (*get)(struct cuckoo_table *table, const u32 *key,
		    struct cuckoo_value *value);
	/* Hashes @count keys of 1, 4 or 10 @words, each made from the last hash. */
	u64 (*hash_chain)(struct cuckoo_table *table, unsigned int words,
			  u32 count);
	struct shape *next;
};

extern struct shape *shapes;

/* Set by a test or a trial; all zero, the table is as the module would build it. */
struct shape_knobs {
	bool never_grow;
	bool constant_hash;
};

extern struct shape_knobs shape_knobs;

/* Exits if the shape was not linked in. */
const struct shape *shape_find(unsigned int ways, unsigned int slots,
			       unsigned int search, unsigned int hash);
const char *shape_search_name(const struct shape *shape);
const char *shape_hash_name(const struct shape *shape);

enum key_kind {
	KEYS_RANDOM, /* 16 random bytes */
	KEYS_IPV4, /* consecutive addresses, in network order */
	KEYS_MAC, /* consecutive MACs of one vendor */
	KEYS_FLOW, /* the source ports of consecutive hosts, to one service */
	KEY_KINDS,
};

/**
 * struct trial - tables filled until an insert finds no path
 * @load: the median load at that insert, in percent
 * @at: the inserts that took a table from load N to N + 1
 */
struct trial {
	double load;
	struct {
		u64 inserts, evictions, longest;
	} at[100];
};

void shape_trial(const struct shape *shape, enum key_kind kind, u32 slots,
		 unsigned int tables, struct trial *trial);

#endif
