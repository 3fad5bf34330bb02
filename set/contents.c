// SPDX-License-Identifier: GPL-2.0
/* The life of entries: actions, timeouts, counters and the limit. */
#include <linux/kmemleak.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "set/contents.h"
#include "core/memory.h"

#define NEVER U32_MAX

/*
 * Readers ignore what has expired, so collecting only frees memory, and can wait.
 * A second's rest for this many entries keeps it to a fraction of a percent of
 * a CPU. It looks in every hour, since jiffies stop in suspend and would wrap.
 */
#define ENTRIES_A_SECOND 250000
#define REST_MAX 3600

bool cuckoo_contents_lookup(const struct cuckoo_contents *contents,
			    const struct cuckoo_view *view, bool swap,
			    struct cuckoo_value *value)
{
	u32 key[CUCKOO_KEY_WORDS];
	unsigned int words;

	words = cuckoo_key_pack(key, contents->fields, view, view->v6, swap);
	if (contents->filter) {
		*value = (struct cuckoo_value){};
		return cuckoo_filter_lookup(contents->filter, key, words);
	}
	return cuckoo_map_lookup(&contents->maps[view->v6], key, words, 0,
				 value) >= 0;
}
EXPORT_SYMBOL_GPL(cuckoo_contents_lookup);

bool cuckoo_action_valid(const struct cuckoo_action *action)
{
	if (action->type == CUCKOO_ACTION_MARK)
		return !(action->mark & ~action->mask);
	return action->type < CUCKOO_ACTION_MARK && !action->mark &&
	       !action->mask;
}

int cuckoo_spec_check(const struct cuckoo_spec_ext *spec)
{
	if (!cuckoo_fields_import(spec->fields) || !spec->action.type ||
	    !cuckoo_action_valid(&spec->action) ||
	    spec->flags & ~(CUCKOO_SET_COUNTERS | CUCKOO_SET_FILTER))
		return -EINVAL;
	if (spec->timeout > CUCKOO_TIMEOUT_MAX)
		return -ERANGE;
	if (!(spec->flags & CUCKOO_SET_FILTER))
		return spec->bits ? -EINVAL : 0;
	if (!spec->limit || spec->limit > CUCKOO_CAPACITY_MAX ||
	    (spec->bits != 8 && spec->bits != 12 && spec->bits != 16))
		return -EINVAL;
	if (spec->timeout || spec->flags & CUCKOO_SET_COUNTERS)
		return -EOPNOTSUPP;
	return 0;
}

static void counter_free(struct cuckoo_counter *counter)
{
	cuckoo_memory_free(counter, sizeof(*counter));
}

static void counter_free_rcu(struct rcu_head *rcu)
{
	counter_free(container_of(rcu, struct cuckoo_counter, rcu));
}

static int counter_new(struct cuckoo_value *value,
		       const struct cuckoo_entry *entry)
{
	struct cuckoo_counter *counter = cuckoo_memory_alloc(sizeof(*counter));

	if (IS_ERR(counter))
		return PTR_ERR(counter);
	/* Slots do not align the pointer. cuckoo_memory_exit() would see a leak. */
	kmemleak_not_leak(counter);
	atomic64_set(&counter->packets, entry->packets);
	atomic64_set(&counter->bytes, entry->bytes);
	cuckoo_value_set_counter(value, counter);
	return 0;
}

/* For a value that has just left the table. */
static void retire(const struct cuckoo_value *value)
{
	struct cuckoo_counter *counter = cuckoo_value_counter(value);

	if (counter)
		call_rcu(&counter->rcu, counter_free_rcu);
}

static void erase(struct cuckoo_contents *contents,
		  struct cuckoo_cursor *cursor,
		  const struct cuckoo_value *value)
{
	cuckoo_cursor_erase(cursor);
	atomic_long_dec(&contents->count);
	retire(value);
}

static unsigned long collector_delay(struct cuckoo_contents *contents)
{
	s64 due = (s64)(u32)atomic_read(&contents->earliest) + 1 - cuckoo_now();
	s64 least = 1 + atomic_long_read(&contents->count) / ENTRIES_A_SECOND;

	return min_t(s64, max(due, least), REST_MAX) * HZ;
}

/* Call it once the entry is in, so that no collection can overlook both. */
static void expect_expiry(struct cuckoo_contents *contents, u32 expiry)
{
	int earliest = atomic_read(&contents->earliest);

	do {
		if (!expiry || expiry >= (u32)earliest)
			return;
	} while (!atomic_try_cmpxchg(&contents->earliest, &earliest, expiry));
	mod_delayed_work(system_long_wq, &contents->collector,
			 collector_delay(contents));
}

/* Returns the earliest expiry that is left. It locks one shard at a time. */
static u32 sweep(struct cuckoo_contents *contents, struct cuckoo_map *map)
{
	u32 part, now = cuckoo_now(), earliest = NEVER;
	struct cuckoo_value value;
	struct cuckoo_cursor cursor;

	for (part = 0; part < CUCKOO_MAP_PARTS; part++) {
		if (cuckoo_map_walk(map, part, &cursor) < 0)
			continue;
		while (cuckoo_cursor_next(&cursor, &value)) {
			u32 expiry = value.words[CUCKOO_VALUE_EXPIRY] ?: NEVER;

			if (expiry < now)
				erase(contents, &cursor, &value);
			else
				earliest = min(earliest, expiry);
		}
		cuckoo_map_leave(map, &cursor);
	}
	return earliest;
}

void cuckoo_contents_collect(struct cuckoo_contents *contents)
{
	mutex_lock(&contents->collecting);
	if ((u32)atomic_read(&contents->earliest) < cuckoo_now()) {
		atomic_set(&contents->earliest, NEVER);
		expect_expiry(contents, sweep(contents, &contents->maps[0]));
		expect_expiry(contents, sweep(contents, &contents->maps[1]));
	}
	mutex_unlock(&contents->collecting);
}

static void collector(struct work_struct *work)
{
	struct cuckoo_contents *contents =
		container_of(work, struct cuckoo_contents, collector.work);
	struct mem_cgroup *before = set_active_memcg(contents->memcg);

	cuckoo_contents_collect(contents);
	set_active_memcg(before);
	if ((u32)atomic_read(&contents->earliest) != NEVER)
		queue_delayed_work(system_long_wq, &contents->collector,
				   collector_delay(contents));
}

int cuckoo_contents_key(const struct cuckoo_contents *contents,
			const struct cuckoo_key *key,
			struct cuckoo_packed *packed)
{
	return cuckoo_key_import(
		packed, key, contents->fields,
		!contents->filter &&
			cuckoo_fields_one_address(contents->fields));
}

/* All of an entry's value but its counter. */
static int encode(const struct cuckoo_spec_ext *spec,
		  const struct cuckoo_entry *entry, struct cuckoo_value *value)
{
	const struct cuckoo_action *action = &entry->action;
	u32 timeout = entry->timeout ?: spec->timeout;

	*value = (struct cuckoo_value){};
	if (!cuckoo_action_valid(action))
		return -EINVAL;
	if (timeout && timeout != CUCKOO_TIMEOUT_NEVER) {
		if (timeout > CUCKOO_TIMEOUT_MAX)
			return -ERANGE;
		value->words[CUCKOO_VALUE_EXPIRY] = cuckoo_now() + timeout;
	}
	if (action->type && memcmp(action, &spec->action, sizeof(*action))) {
		value->words[CUCKOO_VALUE_TYPE] = action->type;
		value->words[CUCKOO_VALUE_MARK] = action->mark;
		if (action->type == CUCKOO_ACTION_MARK)
			value->words[CUCKOO_VALUE_KEEP] = ~action->mask;
	}
	if (spec->flags & CUCKOO_SET_FILTER &&
	    (value->words[CUCKOO_VALUE_EXPIRY] ||
	     value->words[CUCKOO_VALUE_TYPE]))
		return -EOPNOTSUPP;
	if ((entry->packets || entry->bytes) &&
	    !(spec->flags & CUCKOO_SET_COUNTERS))
		return -EOPNOTSUPP;
	return 0;
}

static int store_new(struct cuckoo_contents *contents,
		     struct cuckoo_cursor *cursor,
		     const struct cuckoo_entry *entry,
		     struct cuckoo_value value)
{
	int err = 0;

	if (contents->spec.flags & CUCKOO_SET_COUNTERS)
		err = counter_new(&value, entry);
	if (!err)
		err = cuckoo_cursor_store(cursor, &value);
	if (err)
		counter_free(cuckoo_value_counter(&value));
	return err;
}

/* Returns 1 for a new key, 0 for one that was there, or an error. */
static int store(struct cuckoo_contents *contents,
		 const struct cuckoo_packed *key,
		 const struct cuckoo_entry *entry, struct cuckoo_value value)
{
	long limit = min_t(u64, contents->spec.limit ?: LONG_MAX, LONG_MAX);
	struct cuckoo_map *map = &contents->maps[key->v6];
	struct cuckoo_value old;
	struct cuckoo_cursor cursor;
	int ret;

	ret = cuckoo_map_seek(map, key->words, key->host_bits, true, &cursor,
			      &old);
	if (ret < 0)
		return ret;
	if (ret && !cuckoo_value_expired(&old)) {
		cuckoo_value_set_counter(&value, cuckoo_value_counter(&old));
		ret = cuckoo_cursor_store(&cursor, &value);
	} else if (ret) {
		ret = store_new(contents, &cursor, entry, value) ?: 1;
		if (ret > 0)
			retire(&old);
	} else if (atomic_long_add_unless(&contents->count, 1, limit)) {
		ret = store_new(contents, &cursor, entry, value) ?: 1;
		if (ret < 0)
			atomic_long_dec(&contents->count);
	} else {
		ret = -EDQUOT;
	}
	cuckoo_map_leave(map, &cursor);
	return ret;
}

static int add(struct cuckoo_contents *contents,
	       const struct cuckoo_packed *key,
	       const struct cuckoo_entry *entry)
{
	struct cuckoo_value value;
	int ret;

	ret = encode(&contents->spec, entry, &value);
	if (ret)
		return ret;
	if (contents->filter)
		return cuckoo_filter_add(contents->filter, key->words, key->length) ?:
			       1;
	ret = store(contents, key, entry, value);
	if (ret == -EDQUOT) {
		cuckoo_contents_collect(contents);
		ret = store(contents, key, entry, value);
	}
	if (ret >= 0)
		expect_expiry(contents, value.words[CUCKOO_VALUE_EXPIRY]);
	return ret;
}

static int del(struct cuckoo_contents *contents,
	       const struct cuckoo_packed *key,
	       const struct cuckoo_entry *entry)
{
	struct cuckoo_map *map = &contents->maps[key->v6];
	struct cuckoo_value old;
	struct cuckoo_cursor cursor;
	int found;

	if (contents->filter)
		return cuckoo_filter_del(contents->filter, key->words,
					 key->length);
	found = cuckoo_map_seek(map, key->words, key->host_bits, false, &cursor,
				&old);
	if (found < 0)
		return 0;
	if (found)
		erase(contents, &cursor, &old);
	cuckoo_map_leave(map, &cursor);
	return found && !cuckoo_value_expired(&old);
}

static int each(struct cuckoo_contents *contents,
		const struct cuckoo_entry *entry, u32 count,
		struct cuckoo_batch *batch, bool adding)
{
	struct cuckoo_packed key;
	int ret = 0;

	if (down_read_killable(&contents->writers))
		return -EINTR;
	for (; count--; entry++) {
		ret = cuckoo_contents_key(contents, &entry->key, &key);
		if (!ret)
			ret = adding ? add(contents, &key, entry) :
				       del(contents, &key, entry);
		if (ret < 0)
			break;
		batch->done++;
		batch->changed += ret;
	}
	up_read(&contents->writers);
	return min(ret, 0);
}

int cuckoo_contents_add(struct cuckoo_contents *contents,
			const struct cuckoo_entry *entries, u32 count,
			struct cuckoo_batch *batch)
{
	return each(contents, entries, count, batch, true);
}

int cuckoo_contents_del(struct cuckoo_contents *contents,
			const struct cuckoo_entry *entries, u32 count,
			struct cuckoo_batch *batch)
{
	return each(contents, entries, count, batch, false);
}

void cuckoo_contents_fit(struct cuckoo_contents *contents)
{
	cuckoo_map_fit(&contents->maps[0]);
	cuckoo_map_fit(&contents->maps[1]);
}

struct cuckoo_contents *cuckoo_contents_new(const struct cuckoo_spec_ext *spec,
					    void *(*alloc)(size_t size))
{
	struct cuckoo_contents *contents = alloc(sizeof(*contents));
	struct cuckoo_filter *filter = NULL;

	if (IS_ERR(contents))
		return contents;
	if (spec->flags & CUCKOO_SET_FILTER)
		filter = cuckoo_filter_new(spec->limit, spec->bits);
	if (IS_ERR(filter)) {
		cuckoo_memory_free(contents, sizeof(*contents));
		return ERR_CAST(filter);
	}
	contents->filter = filter;
	contents->spec = *spec;
	contents->fields = cuckoo_fields_import(spec->fields);
	cuckoo_map_init(&contents->maps[0],
			cuckoo_key_words(contents->fields, false));
	cuckoo_map_init(&contents->maps[1],
			cuckoo_key_words(contents->fields, true));
	kref_init(&contents->ref);
	init_rwsem(&contents->writers);
	mutex_init(&contents->collecting);
	atomic_set(&contents->earliest, NEVER);
	INIT_DELAYED_WORK(&contents->collector, collector);
	contents->memcg = get_mem_cgroup_from_mm(current->mm);
	return contents;
}

static void free_counters(struct cuckoo_map *map)
{
	struct cuckoo_value value;
	struct cuckoo_cursor cursor;
	u32 part;

	for (part = 0; part < CUCKOO_MAP_PARTS; part++) {
		if (cuckoo_map_walk(map, part, &cursor) < 0)
			continue;
		while (cuckoo_cursor_next(&cursor, &value))
			counter_free(cuckoo_value_counter(&value));
		cuckoo_map_leave(map, &cursor);
	}
}

static void release(struct kref *ref)
{
	struct cuckoo_contents *contents =
		container_of(ref, struct cuckoo_contents, ref);
	unsigned int i;

	cancel_delayed_work_sync(&contents->collector);
	for (i = 0; i < ARRAY_SIZE(contents->maps); i++) {
		if (contents->spec.flags & CUCKOO_SET_COUNTERS)
			free_counters(&contents->maps[i]);
		cuckoo_map_destroy(&contents->maps[i]);
	}
	cuckoo_filter_free(contents->filter);
	mem_cgroup_put(contents->memcg);
	mutex_destroy(&contents->collecting);
	cuckoo_memory_free(contents, sizeof(*contents));
}

void cuckoo_contents_put(struct cuckoo_contents *contents)
{
	might_sleep();
	kref_put(&contents->ref, release);
}
