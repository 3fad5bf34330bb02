// SPDX-License-Identifier: GPL-2.0
/*
 * Hosts have a table, and prefixes have another with an index (set/prefix.c).
 *
 * A lookup is several probes, and could miss a /24 just before it is added and
 * the /16 around it just after it is deleted. So writers of prefixes take turns,
 * and move the generation before each change. While it stands still, at most one
 * change is under way, and either side of that is a right answer. Renewing a live
 * prefix or erasing an expired one changes no match, and leaves it alone.
 *
 * A pass that sees the generation move is made again. For its last pass a reader
 * pins the generation: a writer that is past the pins finishes its one change, and
 * the next waits. So a lookup makes CUCKOO_MAP_PASSES at most, each of one probe
 * for the host and at worst one for each length in use. No reader waits for a
 * writer here, and writers cannot starve, as only their progress makes readers pin.
 */
#include <linux/delay.h>

#include "set/map.h"

/* A pass takes well under this many, unless its reader has been preempted. */
#define SPINS_BEFORE_SLEEP 1000

/* In percent. Growing by half enters each prefix three times in all. */
#define INDEX_GROWTH 50
#define INDEX_SLACK 12

static __always_inline bool host_found(const struct cuckoo_map *map,
				       const u32 *key, unsigned int words,
				       struct cuckoo_value *value)
{
	const struct cuckoo_table *hosts = cuckoo_map_table(&map->hosts);

	if (!hosts)
		return false;
	/* The first pass of a lookup is for tables with the plain hash. */
	if (READ_ONCE(hosts->dynamic) ?
		    !cuckoo_table_retry(hosts, key, value) :
		    !cuckoo_table_lookup(hosts, key, words, value))
		return false;
	return !cuckoo_value_expired(value);
}

int cuckoo_map_lookup_pinned(const struct cuckoo_map *map, const u32 *key,
			     unsigned int host_bits, struct cuckoo_value *value)
{
	atomic_t *pins = (atomic_t *)&map->pins;
	const struct cuckoo_index *index;
	u32 scratch[CUCKOO_KEY_WORDS];
	int found = 0;

	atomic_inc(pins);
	smp_mb__after_atomic(); /* pairs with the first in generation_next() */
	if (host_bits || !host_found(map, key, map->words, value)) {
		memcpy(scratch, key, map->words * sizeof(*key));
		index = rcu_dereference(map->index);
		found = index ? cuckoo_index_lookup(index, scratch, host_bits,
						    value) :
				CUCKOO_ABSENT;
	}
	smp_mb__before_atomic(); /* pairs with the acquire there */
	atomic_dec(pins);
	return found;
}

int cuckoo_map_lookup(const struct cuckoo_map *map, const u32 *key,
		      unsigned int words, unsigned int host_bits,
		      struct cuckoo_value *value)
{
	unsigned int pass;

	for (pass = 1; pass < CUCKOO_MAP_PASSES; pass++) {
		u32 generation = cuckoo_map_begin(map);
		int found;

		if (!host_bits && host_found(map, key, words, value))
			return 0;
		found = cuckoo_map_finish(map, generation, key, words,
					  host_bits, value);
		if (found != CUCKOO_AGAIN)
			return found;
	}
	return cuckoo_map_lookup_pinned(map, key, host_bits, value);
}

static void generation_next(struct cuckoo_map *map)
{
	unsigned int spins = 0;

	lockdep_assert_held(&map->lock);
	/* A reader that pins too late to be seen here sees the last change whole. */
	smp_mb();
	while (atomic_read_acquire(&map->pins)) {
		if (++spins < SPINS_BEFORE_SLEEP)
			cpu_relax();
		else
			usleep_range(20, 100);
	}
	WRITE_ONCE(map->generation, map->generation + 1);
	smp_wmb(); /* pairs with the smp_rmb() in cuckoo_map_finish() */
}

static struct cuckoo_index *index_of(struct cuckoo_map *map)
{
	return rcu_dereference_protected(map->index,
					 lockdep_is_held(&map->lock));
}

static void index_publish(struct cuckoo_map *map, struct cuckoo_index *new)
{
	struct cuckoo_index *old = index_of(map);

	rcu_assign_pointer(map->index, new);
	cuckoo_index_retire(old);
}

static int index_renew(struct cuckoo_map *map, unsigned long count)
{
	struct cuckoo_index *index = cuckoo_index_new(
		map->prefixes, map->address_words, count, index_of(map));

	if (IS_ERR(index))
		return PTR_ERR(index);
	index_publish(map, index);
	return 0;
}

static int table_make(struct cuckoo_map *map, struct cuckoo_table **table)
{
	struct cuckoo_table *new;

	lockdep_assert_held(&map->lock);
	if (*table)
		return 0;
	new = cuckoo_table_new(map->account, map->words);
	if (IS_ERR(new))
		return PTR_ERR(new);
	/* Pairs with the acquire in cuckoo_map_table(). */
	smp_store_release(table, new);
	return 0;
}

struct cuckoo_table *cuckoo_map_make_table(struct cuckoo_map *map, bool prefix)
{
	struct cuckoo_table **table = prefix ? &map->prefixes : &map->hosts;
	int err;

	mutex_lock(&map->lock);
	err = table_make(map, table);
	mutex_unlock(&map->lock);
	return err ? ERR_PTR(err) : *table;
}

/* Readies the table and the index for one more prefix. */
static int prefix_expect(struct cuckoo_map *map)
{
	struct cuckoo_index *index = index_of(map);
	unsigned long count = map->prefix_count + 1;
	int err = table_make(map, &map->prefixes);

	if (err ||
	    (index && !cuckoo_index_outgrown(index, count, INDEX_GROWTH)))
		return err;
	return index_renew(map, count);
}

static int prefix_seek(struct cuckoo_map *map, const u32 *key,
		       enum cuckoo_intent intent, struct cuckoo_cursor *cursor,
		       struct cuckoo_value *value)
{
	bool found, live;
	int err;

	mutex_lock(&map->lock);
	if (intent == CUCKOO_STORING)
		err = prefix_expect(map);
	else
		err = map->prefixes ? 0 : -ENOENT;
	if (err) {
		mutex_unlock(&map->lock);
		return err;
	}
	found = cuckoo_table_seek(map->prefixes, key, cursor, value);
	live = found && !cuckoo_value_expired(value);
	if (intent == (live ? CUCKOO_ERASING : CUCKOO_STORING))
		generation_next(map);
	if (intent == CUCKOO_STORING && !found)
		cuckoo_index_mark(index_of(map), key);
	return found;
}

static int host_seek(struct cuckoo_map *map, const u32 *key,
		     enum cuckoo_intent intent, struct cuckoo_cursor *cursor,
		     struct cuckoo_value *value)
{
	struct cuckoo_table *hosts = cuckoo_map_table(&map->hosts);

	if (!hosts && intent != CUCKOO_STORING)
		return -ENOENT;
	if (!hosts)
		hosts = cuckoo_map_make_table(map, false);
	if (IS_ERR(hosts))
		return PTR_ERR(hosts);
	return cuckoo_table_seek(hosts, key, cursor, value);
}

int cuckoo_map_seek(struct cuckoo_map *map, const u32 *key, bool prefix,
		    enum cuckoo_intent intent, struct cuckoo_cursor *cursor,
		    struct cuckoo_value *value)
{
	int found = prefix ? prefix_seek(map, key, intent, cursor, value) :
			     host_seek(map, key, intent, cursor, value);
	const struct cuckoo_watcher *watcher = cuckoo_map_watcher(map);

	if (watcher && !found && intent == CUCKOO_STORING)
		watcher->adding(watcher, map, key,
				prefix ? CUCKOO_PREFIX : CUCKOO_HOST_KEY);
	return found;
}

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
	bool prefix = cursor->table == READ_ONCE(map->prefixes);
	const struct cuckoo_watcher *watcher = cuckoo_map_watcher(map);

	if (watcher && cursor->gained < 0)
		watcher->erased(watcher, -cursor->gained, prefix);
	cuckoo_cursor_leave(cursor);
	if (!prefix)
		return;

	WRITE_ONCE(map->prefix_count, map->prefix_count + cursor->gained);
	if (!map->prefix_count)
		index_publish(map, NULL);
	else if (index_of(map)->marks > 2 * map->prefix_count)
		/* A stale index is only slow, so this may fail. */
		index_renew(map, map->prefix_count);
	mutex_unlock(&map->lock);
}

void cuckoo_map_watch(struct cuckoo_map *map,
		      const struct cuckoo_watcher *watcher)
{
	struct cuckoo_cursor cursor;
	u32 shard;

	mutex_lock(&map->lock);
	/* Pairs with the acquire in cuckoo_map_watcher(). */
	smp_store_release(&map->watcher, watcher);
	for (shard = 0; !watcher && map->hosts && shard < CUCKOO_SHARDS;
	     shard++) {
		cuckoo_table_walk(map->hosts, shard, &cursor);
		cuckoo_cursor_leave(&cursor);
	}
	mutex_unlock(&map->lock);
}

static const char *prefixes_check(struct cuckoo_map *map, u64 *count)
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
	if (prefixes && !(index && cuckoo_index_complete(index)))
		return "a prefix is missing from the index";
	return NULL;
}

const char *cuckoo_map_check(struct cuckoo_map *map, u64 *count)
{
	struct cuckoo_table *hosts = cuckoo_map_table(&map->hosts);
	const char *fault = hosts ? cuckoo_table_check(hosts, count) : NULL;

	mutex_lock(&map->lock);
	if (!fault && map->prefixes)
		fault = prefixes_check(map, count);
	mutex_unlock(&map->lock);
	return fault;
}

void cuckoo_map_fit(struct cuckoo_map *map)
{
	if (cuckoo_map_table(&map->hosts))
		cuckoo_table_fit(map->hosts);
	if (!cuckoo_map_table(&map->prefixes))
		return;
	cuckoo_table_fit(map->prefixes);
	mutex_lock(&map->lock);
	if (index_of(map) &&
	    cuckoo_index_outgrown(index_of(map), map->prefix_count,
				  INDEX_SLACK))
		index_renew(map, map->prefix_count);
	mutex_unlock(&map->lock);
}

void cuckoo_map_setup(struct cuckoo_map *map, struct cuckoo_account *account,
		      unsigned int words, bool v6)
{
	*map = (struct cuckoo_map){ .words = words, .account = account };
	map->address_words = cuckoo_address_words(v6);
	mutex_init(&map->lock);
}

void cuckoo_map_destroy(struct cuckoo_map *map)
{
	cuckoo_index_retire(rcu_dereference_protected(map->index, 1));
	cuckoo_table_free(map->prefixes);
	cuckoo_table_free(map->hosts);
	mutex_destroy(&map->lock);
}
