/* SPDX-License-Identifier: GPL-2.0 */
/* How a program drives the module's source in user space. */
#ifndef SHIM_SHIM_H
#define SHIM_SHIM_H

#include "cuckoo_table.h"

/* Call first. It takes the seed from SEED= or else @seed, and returns it. */
u64 shim_start(u64 seed);
/* Restarts this thread's random numbers, and so its secrets and salts. */
void shim_seed(u64 seed);
/* Starts a thread that may use RCU, seeded from the caller's sequence. */
pthread_t shim_thread(void (*work)(void *), void *argument);

/**
 * struct shim_memory - the allocator behind core/memory.h
 * @least: what the smallest request is said to take. A table uses all that it
 *	is given, so this sets the size of its first array.
 * @refuse: fail every request, so that a table cannot be rebuilt
 * @used: bytes held, those waiting for a grace period included
 * @peak: the most that @used has been
 */
struct shim_memory {
	size_t least;
	bool refuse;
	atomic_long_t used;
	long peak;
};

extern struct shim_memory shim_memory;
/* For tables, filters and maps that belong to no set. */
extern struct cuckoo_account shim_account;

/* Passes on what a constructor of the module's returned; exits on an error. */
void *must(void *pointer);

/* The bytes that an array takes for so many slots of keys without values. */
static inline size_t table_array_bytes(size_t slots, unsigned int key_words)
{
	return round_up(slots * (1 + key_words * sizeof(u32)), sizeof(long)) +
	       sizeof(struct rcu_head) + sizeof(size_t);
}

/* Seeks, stores and leaves. @value may be NULL. */
static inline int table_put(struct cuckoo_table *table, const u32 *key,
			    const struct cuckoo_value *value)
{
	static const struct cuckoo_value none;
	struct cuckoo_value old;
	struct cuckoo_cursor cursor;
	int error;

	cuckoo_table_seek(table, key, &cursor, &old);
	error = cuckoo_cursor_store(&cursor, value ?: &none);
	cuckoo_cursor_leave(&cursor);
	return error;
}

/* Returns whether the key was there. */
static inline bool table_del(struct cuckoo_table *table, const u32 *key)
{
	struct cuckoo_value old;
	struct cuckoo_cursor cursor;
	bool found = cuckoo_table_seek(table, key, &cursor, &old);

	if (found)
		cuckoo_cursor_erase(&cursor);
	cuckoo_cursor_leave(&cursor);
	return found;
}

#endif
