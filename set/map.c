// SPDX-License-Identifier: GPL-2.0
/*
 * Longest-prefix match out of exact lookups. Hosts have a table, and prefixes
 * of all lengths share another. A prefix's key is its address with the highest
 * host bit set, which says the length without making the key longer:
 *
 *	198.51.100.0/24 is 198.51.100.128	198.51.100.0/25 is 198.51.100.64
 *
 * Real lists use a score of lengths, and a probe for each is slow. But their
 * prefixes cover little of the address space, so an index from leading bits to
 * the lengths in use there spares most packets every probe. Deleting leaves the
 * index alone, and it is made afresh once half of what it says is stale.
 *
 * A lookup is several probes, and could miss a /24 just before it is added and
 * the /16 around it just after it is deleted. So it starts again if the
 * generation has moved. Writers of prefixes take turns and move it before and
 * after each change. While it stands still, then, at most one change is under
 * way, and either side of that is a right answer. No reader waits for a writer,
 * which may sleep.
 */
#include <linux/log2.h>

#include "core/memory.h"
#include "set/map.h"

/* Sixteen cells a prefix keep most of them empty. The most is 256 KiB. */
#define CELLS_A_PREFIX 16
#define ORDER_MIN 6
#define ORDER_MAX 16

/* A prefix that spans more cells goes in @everywhere, to bound an add. */
#define SPAN_ORDER_MAX 8

static u32 word_get(const u32 *key, unsigned int i)
{
	return be32_to_cpu((__force __be32)key[i]);
}

static void word_set(u32 *key, unsigned int i, u32 word)
{
	key[i] = (__force u32)cpu_to_be32(word);
}

void cuckoo_prefix_encode(u32 *key, unsigned int words, unsigned int host_bits)
{
	unsigned int i = words - 1 - (host_bits - 1) / 32;
	u32 marker = 1U << (host_bits - 1) % 32;

	word_set(key, i, (word_get(key, i) & -marker) | marker);
	while (++i < words)
		key[i] = 0;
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

static __always_inline int probe(const struct cuckoo_table *table,
				 const struct cuckoo_index *index,
				 const u32 *key, unsigned int words,
				 unsigned int least, struct cuckoo_value *value)
{
	u32 here = cuckoo_index_lengths(index, key), lengths, prefix[4];
	unsigned int i, host_bits;

	for (i = 0; i < words; i++)
		prefix[i] = key[i];
	for (i = 0; i < words; i++) {
		lengths = here & READ_ONCE(index->lengths[i]);
		for (; lengths; lengths &= lengths - 1) {
			host_bits = i * 32 + __ffs(lengths) + 1;
			if (host_bits < least)
				continue;
			cuckoo_pause(CUCKOO_PAUSE_PROBE);
			cuckoo_prefix_encode(prefix, words, host_bits);
			if (cuckoo_table_lookup(table, prefix, words, value) &&
			    !cuckoo_value_expired(value))
				return host_bits;
		}
	}
	return CUCKOO_ABSENT;
}

int cuckoo_map_probe(const struct cuckoo_map *map,
		     const struct cuckoo_index *index, const u32 *key,
		     unsigned int host_bits, struct cuckoo_value *value)
{
	const struct cuckoo_table *table = cuckoo_map_table(&map->prefixes);

	if (map->words == 1)
		return probe(table, index, key, 1, host_bits, value);
	return probe(table, index, key, 4, host_bits, value);
}

static void next_generation(struct cuckoo_map *map)
{
	lockdep_assert_held(&map->lock);
	smp_wmb(); /* pairs with the acquire in cuckoo_map_try() */
	WRITE_ONCE(map->generation, map->generation + 1);
	smp_wmb(); /* pairs with the smp_rmb() there */
}

static struct cuckoo_index *index_of(struct cuckoo_map *map)
{
	return rcu_dereference_protected(map->index,
					 lockdep_is_held(&map->lock));
}

static size_t index_size(size_t cells)
{
	return sizeof(struct cuckoo_index) + cells * sizeof(u32);
}

static void index_free(struct cuckoo_index *index)
{
	if (index)
		cuckoo_memory_free(index, index_size(index->mask + 1));
}

static void index_free_rcu(struct rcu_head *rcu)
{
	index_free(container_of(rcu, struct cuckoo_index, rcu));
}

/* Sets @bit in *@word, or just looks. Returns whether it was set before. */
static bool mark_bit(u32 *word, u32 bit, bool set)
{
	if (*word & bit)
		return true;
	if (set)
		WRITE_ONCE(*word, *word | bit);
	return false;
}

/* Returns whether the index already led to the prefix that is stored as @key. */
static bool mark(struct cuckoo_index *index, const u32 *key, unsigned int words,
		 bool set)
{
	u32 address[4], bit, cell, span;
	unsigned int host_bits;
	int order;
	bool was;

	memcpy(address, key, words * sizeof(*key));
	host_bits = cuckoo_prefix_decode(address, words);
	bit = 1U << (host_bits - 1) % 32;
	order = (int)host_bits - (int)((words - 1) * 32 + index->shift);

	was = mark_bit(&index->lengths[(host_bits - 1) / 32], bit, set);
	if (order > SPAN_ORDER_MAX)
		return mark_bit(&index->everywhere, bit, set) && was;
	cell = cuckoo_index_cell(index, address);
	for (span = 1U << max(order, 0); span--; cell++)
		was &= mark_bit(&index->cells[cell & index->mask], bit, set);
	return was;
}

static bool mark_all(struct cuckoo_map *map, struct cuckoo_index *index,
		     bool set)
{
	struct cuckoo_value value;
	struct cuckoo_cursor cursor;
	bool were = true;
	u32 shard;

	for (shard = 0; shard < CUCKOO_SHARDS; shard++) {
		cuckoo_table_walk(map->prefixes, shard, &cursor);
		while (cuckoo_cursor_next(&cursor, &value))
			were &= mark(index, cursor.key, map->words, set);
		cuckoo_cursor_leave(&cursor);
	}
	return were;
}

static unsigned int order_for(unsigned long prefixes)
{
	prefixes = min(prefixes, 1UL << ORDER_MAX);
	return clamp_t(unsigned int, order_base_2(prefixes * CELLS_A_PREFIX),
		       ORDER_MIN, ORDER_MAX);
}

static void index_publish(struct cuckoo_map *map, struct cuckoo_index *new)
{
	struct cuckoo_index *old = index_of(map);

	rcu_assign_pointer(map->index, new);
	if (old)
		call_rcu(&old->rcu, index_free_rcu);
}

/*
 * IPv4 cells are the address's top bits. Those hardly vary in IPv6, so there the
 * first 16 scatter the next 16, and a prefix still spans a run of cells.
 */
static int reindex(struct cuckoo_map *map, unsigned int order,
		   void *(*alloc)(size_t size))
{
	struct cuckoo_index *index = alloc(index_size(1U << order));

	if (IS_ERR(index))
		return PTR_ERR(index);
	index->mask = (1U << order) - 1;
	if (map->words == 1)
		index->shift = 32 - order;
	else
		index->spread = get_random_u32() | 1;
	index->marks = map->prefix_count;
	mark_all(map, index, true);
	index_publish(map, index);
	return 0;
}

static int make_table(struct cuckoo_map *map, struct cuckoo_table **table)
{
	struct cuckoo_table *new;

	lockdep_assert_held(&map->lock);
	if (*table)
		return 0;
	new = cuckoo_table_new(map->words);
	if (IS_ERR(new))
		return PTR_ERR(new);
	/* Pairs with the acquire in cuckoo_map_table(). */
	smp_store_release(table, new);
	return 0;
}

/* Readies the table and the index for one more prefix. */
static int expect_prefix(struct cuckoo_map *map)
{
	unsigned int order = order_for(map->prefix_count + 1);
	struct cuckoo_index *index = index_of(map);
	int err = make_table(map, &map->prefixes);

	if (err || (index && index->mask + 1 >= 1U << order))
		return err;
	return reindex(map, order, cuckoo_memory_alloc);
}

static int seek_prefix(struct cuckoo_map *map, const u32 *key, bool storing,
		       struct cuckoo_cursor *cursor, struct cuckoo_value *value)
{
	int err;

	mutex_lock(&map->lock);
	if (storing)
		err = expect_prefix(map);
	else
		err = map->prefixes ? 0 : -ENOENT;
	if (err) {
		mutex_unlock(&map->lock);
		return err;
	}
	next_generation(map);
	if (cuckoo_table_seek(map->prefixes, key, cursor, value))
		return 1;
	if (storing) {
		mark(index_of(map), key, map->words, true);
		index_of(map)->marks++;
	}
	return 0;
}

int cuckoo_map_seek(struct cuckoo_map *map, const u32 *key, bool prefix,
		    bool storing, struct cuckoo_cursor *cursor,
		    struct cuckoo_value *value)
{
	int err;

	if (prefix)
		return seek_prefix(map, key, storing, cursor, value);
	if (!cuckoo_map_table(&map->hosts)) {
		if (!storing)
			return -ENOENT;
		mutex_lock(&map->lock);
		err = make_table(map, &map->hosts);
		mutex_unlock(&map->lock);
		if (err)
			return err;
	}
	return cuckoo_table_seek(map->hosts, key, cursor, value);
}

/* The generation stays: a walk erases only what has expired, and is absent. */
long cuckoo_map_walk(struct cuckoo_map *map, u32 part,
		     struct cuckoo_cursor *cursor)
{
	bool prefix = part >= CUCKOO_SHARDS;
	struct cuckoo_table *table;

	table = cuckoo_map_table(prefix ? &map->prefixes : &map->hosts);
	if (!table)
		return -ENOENT;
	if (prefix)
		mutex_lock(&map->lock);
	return cuckoo_table_walk(table, part % CUCKOO_SHARDS, cursor);
}

void cuckoo_map_leave(struct cuckoo_map *map, struct cuckoo_cursor *cursor)
{
	struct cuckoo_index *index;

	cuckoo_cursor_leave(cursor);
	if (cursor->table != READ_ONCE(map->prefixes))
		return;

	WRITE_ONCE(map->prefix_count, map->prefix_count + cursor->gained);
	index = index_of(map);
	if (!map->prefix_count)
		index_publish(map, NULL);
	else if (index->marks > 2 * map->prefix_count)
		/* A stale index is only slow, so this may fail. */
		reindex(map, order_for(map->prefix_count),
			cuckoo_memory_alloc_uncapped);
	next_generation(map);
	mutex_unlock(&map->lock);
}

static const char *check_prefixes(struct cuckoo_map *map, u64 *count)
{
	struct cuckoo_index *index = index_of(map);
	const char *fault;
	u64 prefixes = 0;

	fault = cuckoo_table_check(map->prefixes, &prefixes);
	*count += prefixes;
	if (fault)
		return fault;
	if (prefixes != map->prefix_count)
		return "the count of prefixes is wrong";
	if (prefixes && !(index && mark_all(map, index, false)))
		return "a prefix is missing from the index";
	return NULL;
}

const char *cuckoo_map_check(struct cuckoo_map *map, u64 *count)
{
	struct cuckoo_table *hosts = cuckoo_map_table(&map->hosts);
	const char *fault = hosts ? cuckoo_table_check(hosts, count) : NULL;

	mutex_lock(&map->lock);
	if (!fault && map->prefixes)
		fault = check_prefixes(map, count);
	mutex_unlock(&map->lock);
	return fault;
}

void cuckoo_map_fit(struct cuckoo_map *map)
{
	if (cuckoo_map_table(&map->hosts))
		cuckoo_table_fit(map->hosts);
	if (cuckoo_map_table(&map->prefixes))
		cuckoo_table_fit(map->prefixes);
}

size_t cuckoo_map_bytes(struct cuckoo_map *map)
{
	const struct cuckoo_index *index;
	size_t bytes = 0;

	if (cuckoo_map_table(&map->hosts))
		bytes += cuckoo_table_bytes(map->hosts);
	if (cuckoo_map_table(&map->prefixes))
		bytes += cuckoo_table_bytes(map->prefixes);
	rcu_read_lock();
	index = rcu_dereference(map->index);
	if (index)
		bytes += cuckoo_memory_size(index_size(index->mask + 1));
	rcu_read_unlock();
	return bytes;
}

void cuckoo_map_setup(struct cuckoo_map *map, unsigned int words, bool v6)
{
	*map = (struct cuckoo_map){ .words = words };
	map->address_words = cuckoo_address_words(v6);
	mutex_init(&map->lock);
}

void cuckoo_map_destroy(struct cuckoo_map *map)
{
	index_free(rcu_dereference_protected(map->index, 1));
	cuckoo_table_free(map->prefixes);
	cuckoo_table_free(map->hosts);
	mutex_destroy(&map->lock);
}
