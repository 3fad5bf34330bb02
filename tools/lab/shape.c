// SPDX-License-Identifier: GPL-2.0
/* One shape's entry in the list. See shape.h. */
#include "shape.h"

static struct cuckoo_table *shape_new(unsigned int key_words)
{
	return cuckoo_table_new(&shim_account, key_words);
}

static bool get(struct cuckoo_table *table, const u32 *key,
		struct cuckoo_value *value)
{
	bool found;

	rcu_read_lock();
	found = cuckoo_table_lookup(table, key, table->key_words, value);
	rcu_read_unlock();
	return found;
}

/* A lookup waits for its hash, so it is the latency that counts. */
static __always_inline u64 chain(struct cuckoo_table *table, unsigned int words,
				 u32 count)
{
	u32 key[CUCKOO_KEY_WORDS];
	u64 hash = 0;

	while (count--) {
		for (unsigned int i = 0; i < words; i++)
			key[i] = hash + count + i;
		hash = cuckoo_hash(&table->secret, key, words);
	}
	return hash;
}

static u64 hash_chain(struct cuckoo_table *table, unsigned int words, u32 count)
{
	if (words == 1)
		return chain(table, 1, count);
	return words == 4 ? chain(table, 4, count) : chain(table, 10, count);
}

static struct shape shape = {
	.ways = CUCKOO_WAYS,
	.slots = CUCKOO_SLOTS,
	.search = CUCKOO_SEARCH,
	.hash = CUCKOO_HASH,
	.create = shape_new,
	.destroy = cuckoo_table_free,
	.fit = cuckoo_table_fit,
	.check = cuckoo_table_check,
	.stats = cuckoo_table_bucket_stats,
	.put = table_put,
	.del = table_del,
	.get = get,
	.hash_chain = hash_chain,
};

__attribute__((constructor)) static void enter(void)
{
	shape.next = shapes;
	shapes = &shape;
}
