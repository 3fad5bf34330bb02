// SPDX-License-Identifier: GPL-2.0
/* The table as the module ships it, with 16-byte keys and no values. */
#include "contender.h"
#include "shim.h"

#define WORDS (sizeof(struct key) / sizeof(u32))

/* It is not told the size: it has no way to be. */
static void *create(size_t capacity)
{
	return must(cuckoo_table_new(&shim_account, WORDS));
}

static void settle(void *set)
{
	cuckoo_table_fit(set);
	rcu_barrier();
}

static void destroy(void *set)
{
	cuckoo_table_free(set);
}

static bool add(void *set, const struct key *key)
{
	return !table_put(set, (const u32 *)key, NULL);
}

static bool del(void *set, const struct key *key)
{
	return table_del(set, (const u32 *)key);
}

/* One key a call, as in a hook, where the RCU read lock is already held. */
static noinline bool lookup(void *set, const struct key *key)
{
	struct cuckoo_value value;

	return cuckoo_table_lookup(set, (const u32 *)key, WORDS, &value);
}

static void find(void *set, const struct key *keys, size_t n, bool *found)
{
	rcu_read_lock();
	for (size_t i = 0; i < n; i++)
		found[i] = lookup(set, &keys[i]);
	rcu_read_unlock();
}

const struct contender contender_cuckoo = {
	"cuckoo", create, destroy, add, del, find, settle,
};
