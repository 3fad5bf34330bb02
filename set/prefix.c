// SPDX-License-Identifier: GPL-2.0
/*
 * Longest-prefix match out of exact lookups. Prefixes of all lengths share one
 * table. A prefix's key is its address with the highest host bit set, which says
 * the length without making the key longer:
 *
 *	198.51.100.0/24 is 198.51.100.128	198.51.100.0/25 is 198.51.100.64
 *
 * Real lists use a score of lengths, and a probe for each is slow. The index
 * spares nearly all of those that would fail.
 *
 * Picture a trie that takes a nibble at each level. A node is one word, with a bit
 * for each prefix that ends in its nibble:
 *
 *	bit	1	2-3	4-7	8-15	16-31
 *	ends	before	after one of its bits, two, three, and all four
 *
 * so that one AND tests four lengths. The nodes have no pointers and no keys. Each
 * is hashed to two cells of one cache line, and ORed into them at two rotations, as
 * in a Bloom filter. A lookup reads one line for each level in use, none of them
 * depending on another, and probes the lengths that both cells agree on.
 *
 * Adding a prefix sets two bits, however short it is. Deleting leaves them set,
 * which only costs probes until the index is made afresh.
 */
#include <linux/sched/signal.h>

#include "set/prefix.h"
#include "set/value.h"

#define LINE_CELLS 16

/* Up to 256 KiB, a prefix has 8 bytes. A larger index gives it 3. */
#define ROOMY_CELLS 65536UL
#define CELLS_MAX (1UL << 28)

/*
 * Each level down to /64 has its own code, so short that their reads overlap. On a
 * 32-bit machine it would be long, and spill a kilobyte to the stack.
 */
#define UNROLLED_LEVELS (sizeof(long) == 8 ? 16 : 0)

/* The fraction of the golden ratio. */
#define MULTIPLIER 0x9e3779b97f4a7c15ULL

/* The bits of a node whose prefixes cover a nibble. */
#define COVERING(n)                                       \
	(2U | 1U << (2 + (n) / 8) | 1U << (4 + (n) / 4) | \
	 1U << (8 + (n) / 2) | 1U << (16 + (n)))

static const u32 covering[] = {
	COVERING(0),  COVERING(1),  COVERING(2),  COVERING(3),
	COVERING(4),  COVERING(5),  COVERING(6),  COVERING(7),
	COVERING(8),  COVERING(9),  COVERING(10), COVERING(11),
	COVERING(12), COVERING(13), COVERING(14), COVERING(15),
};

/* A key's way down the trie: each half of its address, and that half's salt. */
struct descent {
	u64 halves[2];
	u64 salts[2];
};

/* Where a node is kept, and which way the key goes from it. */
struct node {
	u32 *cells[2];
	unsigned int turns[2];
	unsigned int nibble;
};

static u32 word_get(const u32 *key, unsigned int i)
{
	return be32_to_cpu((__force __be32)key[i]);
}

static void word_set(u32 *key, unsigned int i, u32 word)
{
	key[i] = (__force u32)cpu_to_be32(word);
}

static __always_inline void prefix_encode(u32 *key, unsigned int words,
					  unsigned int host_bits)
{
	unsigned int i = words == 1 ? 0 : words - 1 - (host_bits - 1) / 32;
	u32 marker = 1U << (host_bits - 1) % 32;

	word_set(key, i, (word_get(key, i) & -marker) | marker);
	while (++i < words)
		key[i] = 0;
}

void cuckoo_prefix_encode(u32 *key, unsigned int words, unsigned int host_bits)
{
	prefix_encode(key, words, host_bits);
}

unsigned int cuckoo_prefix_decode(u32 *key, unsigned int words)
{
	unsigned int i = words - 1;
	u32 word;

	while (i && !key[i])
		i--;
	word = word_get(key, i);
	word_set(key, i, word & (word - 1));
	return (words - 1 - i) * 32 + ffs(word);
}

/* The fields after the address are exact, so each value has a trie of its own. */
static __always_inline struct descent
descent_of(const struct cuckoo_index *index, const u32 *key, unsigned int words,
	   unsigned int address_words)
{
	struct descent descent = { { (u64)word_get(key, 0) << 32 },
				   { index->salt } };
	unsigned int i;

	for (i = address_words; i < words; i++)
		descent.salts[0] =
			cuckoo_fold(descent.salts[0] ^ key[i], MULTIPLIER);
	if (address_words > 1) {
		descent.halves[0] |= word_get(key, 1);
		descent.halves[1] = (u64)word_get(key, 2) << 32 |
				    word_get(key, 3);
		descent.salts[1] = cuckoo_fold(
			descent.salts[0] ^ descent.halves[0], MULTIPLIER);
	}
	return descent;
}

static __always_inline struct node node_at(const struct cuckoo_index *index,
					   const struct descent *descent,
					   unsigned int address_words,
					   unsigned int level)
{
	bool low = address_words > 1 && level >= 16;
	u64 half = low ? descent->halves[1] : descent->halves[0];
	u64 salt = low ? descent->salts[1] : descent->salts[0];
	u64 path = half >> (60 - level % 16 * 4);
	u64 hash =
		cuckoo_fold(((path & ~15ULL) | level % 16) ^ salt, MULTIPLIER);
	u32 cell = cuckoo_scale(hash, index->size);

	hash >>= 32;
	return (struct node){
		.cells = { &index->cells[cell],
			   &index->cells[cell ^ hash % LINE_CELLS] },
		.turns = { hash >> 4 & 31, hash >> 9 & 31 },
		.nibble = path & 15,
	};
}

/* Its own bits, and a few that others have set. */
static __always_inline u32 node_bits(const struct node *node)
{
	return ror32(READ_ONCE(*node->cells[0]), node->turns[0]) &
	       ror32(READ_ONCE(*node->cells[1]), node->turns[1]);
}

/* Those of a level's bits that cover the key. */
static __always_inline u32 level_bits(const struct cuckoo_index *index,
				      const struct descent *descent,
				      unsigned int address_words,
				      unsigned int level)
{
	struct node node = node_at(index, descent, address_words, level);
	u32 bits = node_bits(&node) & covering[node.nibble] &
		   READ_ONCE(index->used[level]);

	cuckoo_pause(CUCKOO_PAUSE_PROBE);
	return bits;
}

/* Finds the deepest of @levels that has such bits, and returns them, or 0. */
static __always_inline u32 level_find(const struct cuckoo_index *index,
				      const struct descent *descent,
				      unsigned int address_words, u32 levels,
				      unsigned int *level)
{
	unsigned int i;
	u32 bits;

	while (address_words * 8 > UNROLLED_LEVELS &&
	       levels >> UNROLLED_LEVELS) {
		*level = __fls(levels);
		bits = level_bits(index, descent, address_words, *level);
		if (bits)
			return bits;
		levels ^= 1U << *level;
	}
#pragma GCC unroll 16
	for (i = UNROLLED_LEVELS; i--;) {
		if (i >= address_words * 8 || !(levels & 1U << i))
			continue;
		*level = i;
		bits = level_bits(index, descent, address_words, i);
		if (bits)
			return bits;
	}
	return 0;
}

/* The index is seldom wrong, so the table is told to expect the key. */
static __always_inline bool prefix_probe(const struct cuckoo_index *index,
					 const u32 *key, unsigned int words,
					 struct cuckoo_value *value)
{
	const struct cuckoo_table *table = index->table;
	int found = cuckoo_table_try(table, key, words, true, value);

	if (unlikely(found == CUCKOO_AGAIN))
		return cuckoo_table_retry(table, key, value);
	return !found;
}

static __always_inline int index_lookup(const struct cuckoo_index *index,
					u32 *key, unsigned int words,
					unsigned int address_words,
					unsigned int least,
					struct cuckoo_value *value)
{
	struct descent descent = descent_of(index, key, words, address_words);
	u32 levels = READ_ONCE(index->levels);

	while (levels) {
		unsigned int level = 0;
		u32 bits = level_find(index, &descent, address_words, levels,
				      &level);

		if (!bits)
			break;
		levels &= (1U << level) - 1;
		for (; bits; bits ^= 1U << __fls(bits)) {
			unsigned int length = level * 4 + __fls(__fls(bits));
			unsigned int host_bits = address_words * 32 - length;

			if (host_bits < least)
				continue;
			prefix_encode(key, address_words, host_bits);
			if (prefix_probe(index, key, words, value) &&
			    !cuckoo_value_expired(value))
				return host_bits;
		}
	}
	return CUCKOO_ABSENT;
}

int cuckoo_index_lookup(const struct cuckoo_index *index, u32 *key,
			unsigned int least, struct cuckoo_value *value)
{
	if (index->words == 1)
		return index_lookup(index, key, 1, 1, least, value);
	if (index->words == 4 && index->address_words == 4)
		return index_lookup(index, key, 4, 4, least, value);
	return index_lookup(index, key, index->words, index->address_words,
			    least, value);
}

/* Finds the node of an encoded @key, and returns its bit there. */
static u32 prefix_place(const struct cuckoo_index *index, const u32 *key,
			struct node *node, unsigned int *level)
{
	unsigned int i, length, depth, words = index->address_words;
	struct descent descent = descent_of(index, key, index->words, words);
	u32 address[4];

	for (i = 0; i < words; i++)
		address[i] = key[i];
	length = words * 32 - cuckoo_prefix_decode(address, words);
	*level = length ? (length - 1) / 4 : 0;
	*node = node_at(index, &descent, words, *level);
	depth = length - *level * 4;
	return 1U << ((16 + node->nibble) >> (4 - depth));
}

static void word_or(u32 *word, u32 bits)
{
	if (bits & ~*word)
		WRITE_ONCE(*word, *word | bits);
}

void cuckoo_index_mark(struct cuckoo_index *index, const u32 *key)
{
	unsigned int level;
	struct node node;
	u32 bit = prefix_place(index, key, &node, &level);

	word_or(node.cells[0], rol32(bit, node.turns[0]));
	word_or(node.cells[1], rol32(bit, node.turns[1]));
	word_or(&index->used[level], bit);
	word_or(&index->levels, 1U << level);
	index->marks++;
}

static bool index_leads_to(const struct cuckoo_index *index, const u32 *key)
{
	unsigned int level;
	struct node node;
	u32 bit = prefix_place(index, key, &node, &level);

	return node_bits(&node) & index->used[level] & bit &&
	       index->levels & 1U << level;
}

bool cuckoo_index_complete(const struct cuckoo_index *index)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	bool complete = true;
	u32 shard;

	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		if (fatal_signal_pending(current))
			break;
		cuckoo_table_walk(index->table, shard, &cursor);
		while (cuckoo_cursor_next(&cursor, &value))
			complete &= index_leads_to(index, cursor.key);
		cuckoo_cursor_leave(&cursor);
	}
	return complete;
}

static u32 cells_for(unsigned long count)
{
	unsigned long cells = max(min(2 * count, ROOMY_CELLS), count / 4 * 3);

	return DIV_ROUND_UP(min(cells, CELLS_MAX), LINE_CELLS) * LINE_CELLS;
}

bool cuckoo_index_outgrown(const struct cuckoo_index *index,
			   unsigned long count, unsigned int percent)
{
	return 100ULL * cells_for(count) > (100ULL + percent) * index->size;
}

struct cuckoo_index *cuckoo_index_new(struct cuckoo_table *table,
				      unsigned int address_words,
				      unsigned long count,
				      const struct cuckoo_index *old)
{
	size_t replaced = old ? cuckoo_memory_size(old->size * sizeof(u32)) : 0;
	struct cuckoo_cursor cursor;
	struct cuckoo_index *index;
	struct cuckoo_value value;
	u32 shard, *cells;

	index = cuckoo_alloc(table->account, sizeof(*index),
			     old ? SIZE_MAX : 0);
	if (IS_ERR(index))
		return index;
	index->size = cells_for(count);
	cells = cuckoo_alloc(table->account, index->size * sizeof(u32),
			     replaced);
	if (IS_ERR(cells)) {
		cuckoo_free(table->account, index, sizeof(*index));
		return ERR_CAST(cells);
	}
	index->table = table;
	index->cells = cells;
	index->salt = get_random_u64();
	index->words = table->key_words;
	index->address_words = address_words;
	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		cuckoo_table_walk(table, shard, &cursor);
		while (cuckoo_cursor_next(&cursor, &value))
			cuckoo_index_mark(index, cursor.key);
		cuckoo_cursor_leave(&cursor);
	}
	return index;
}

static void index_free_rcu(struct rcu_head *rcu)
{
	struct cuckoo_index *index =
		container_of(rcu, struct cuckoo_index, rcu);

	cuckoo_free(NULL, index->cells, index->size * sizeof(u32));
	cuckoo_free(NULL, index, sizeof(*index));
}

void cuckoo_index_retire(struct cuckoo_index *index)
{
	if (!index)
		return;
	cuckoo_uncharge(index->table->account, index->size * sizeof(u32));
	cuckoo_uncharge(index->table->account, sizeof(*index));
	call_rcu(&index->rcu, index_free_rcu);
}
