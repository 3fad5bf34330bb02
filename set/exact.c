// SPDX-License-Identifier: GPL-2.0
/* The exact kind of set: entries with actions, timeouts and counters, in maps. */
#include <linux/sched/signal.h>

#include "set/exact.h"
#include "set/listing.h"

static int exact_check_spec(const struct cuckoo_spec *spec)
{
	if (spec->bits || (spec->flags & CUCKOO_SET_EVICT && !spec->limit))
		return -EINVAL;
	return 0;
}

static int exact_init(struct cuckoo_contents *contents)
{
	const struct cuckoo_key_layout *layout = &contents->layout;

	contents->direct = !layout->reversed && !layout->cut[0] &&
			   !layout->cut[1];
	cuckoo_map_setup(&contents->maps[0], layout->words[0], false);
	cuckoo_map_setup(&contents->maps[1], layout->words[1], true);
	contents->has_cells = cuckoo_contents_counts(contents);
	cuckoo_pool_init(&contents->counters, CUCKOO_CELL_MAX);
	cuckoo_comments_init(&contents->comments);
	cuckoo_expiry_init(&contents->expiry);
	cuckoo_learn_init(contents);
	return 0;
}

static void exact_destroy(struct cuckoo_contents *contents)
{
	cuckoo_learn_destroy(contents);
	cuckoo_expiry_destroy(&contents->expiry);
	cuckoo_map_destroy(&contents->maps[0]);
	cuckoo_map_destroy(&contents->maps[1]);
	cuckoo_pool_destroy(&contents->counters);
	cuckoo_comments_destroy(&contents->comments);
}

/* Returns the cell's number, 0 in a set with no counters, or an error. */
static int counter_new(struct cuckoo_contents *contents,
		       const struct cuckoo_entry *entry)
{
	union cuckoo_cell_data *cell;
	int number;

	if (!cuckoo_contents_counts(contents))
		return 0;
	number = cuckoo_pool_get(&contents->counters);
	if (number < 0)
		return number;
	rcu_read_lock();
	cell = cuckoo_pool_at(&contents->counters, number);
	atomic64_set(&cell->packets, entry->packets);
	atomic64_set(&cell->bytes, entry->bytes);
	rcu_read_unlock();
	return number;
}

static void attrs_put(struct cuckoo_contents *contents,
		      const struct cuckoo_attrs *attrs)
{
	if (attrs->cell)
		cuckoo_pool_put(&contents->counters, attrs->cell);
	cuckoo_comments_put(&contents->comments, attrs->comment);
}

void cuckoo_exact_retire(struct cuckoo_contents *contents,
			 const struct cuckoo_value *value)
{
	struct cuckoo_attrs attrs = cuckoo_value_unpack(value);

	attrs_put(contents, &attrs);
}

void cuckoo_exact_release(struct cuckoo_contents *contents,
			  const struct cuckoo_value *value)
{
	cuckoo_exact_retire(contents, value);
	atomic_long_dec(&contents->count);
}

static bool count_one_more(struct cuckoo_contents *contents)
{
	long count = atomic_long_read(&contents->count);

	do {
		if (count >= READ_ONCE(contents->limit))
			return false;
	} while (!atomic_long_try_cmpxchg(&contents->count, &count, count + 1));
	return true;
}

/* Stores @item over @old, which is zero for none. A live entry keeps its counts. */
static int item_store(struct cuckoo_contents *contents,
		      struct cuckoo_cursor *cursor,
		      const struct cuckoo_item *item, struct cuckoo_attrs *old,
		      bool live)
{
	struct cuckoo_attrs attrs = item->attrs;
	struct cuckoo_value value;
	int ret;

	ret = cuckoo_comments_get(&contents->comments, item->comment);
	if (ret < 0)
		return ret;
	attrs.comment = ret;
	ret = live ? old->cell : counter_new(contents, item->entry);
	if (ret >= 0) {
		attrs.cell = ret;
		value = cuckoo_value_pack(&attrs);
		ret = cuckoo_cursor_store(cursor, &value);
	}
	if (live) {
		attrs.cell = 0;
		old->cell = 0;
	}
	attrs_put(contents, ret ? &attrs : old);
	if (ret)
		return ret;
	cuckoo_expiry_expect(contents, cursor->shard, attrs.expiry);
	return !live;
}

/* If @placed, the count includes it already. */
static int item_add(struct cuckoo_contents *contents,
		    const struct cuckoo_item *item, bool placed)
{
	const struct cuckoo_packed *key = &item->key;
	struct cuckoo_map *map = &contents->maps[key->v6];
	struct cuckoo_attrs old = {};
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	int ret;

	ret = cuckoo_map_seek(map, key->words, key->host_bits, CUCKOO_STORING,
			      &cursor, &value);
	if (ret && placed)
		atomic_long_dec(&contents->count);
	if (ret < 0)
		return ret;
	if (ret) {
		old = cuckoo_value_unpack(&value);
		ret = item_store(contents, &cursor, item, &old,
				 !cuckoo_value_expired(&value));
	} else if (placed || count_one_more(contents)) {
		ret = item_store(contents, &cursor, item, &old, false);
		if (ret < 0)
			atomic_long_dec(&contents->count);
	} else {
		ret = -EDQUOT;
	}
	cuckoo_map_leave(map, &cursor);
	return ret;
}

static int exact_add(struct cuckoo_contents *contents,
		     const struct cuckoo_item *item)
{
	int ret = item_add(contents, item, false);

	if (ret == -EDQUOT)
		ret = cuckoo_expiry_sweep(contents) ?:
			      item_add(contents, item, false);
	if (ret == -EDQUOT && cuckoo_exact_evict(contents))
		ret = item_add(contents, item, true);
	return ret;
}

static bool exact_del(struct cuckoo_contents *contents,
		      const struct cuckoo_packed *key)
{
	struct cuckoo_map *map = &contents->maps[key->v6];
	struct cuckoo_cursor cursor;
	struct cuckoo_value old;
	int found;

	found = cuckoo_map_seek(map, key->words, key->host_bits, CUCKOO_ERASING,
				&cursor, &old);
	if (found < 0)
		return false;
	if (found) {
		cuckoo_cursor_erase(&cursor);
		cuckoo_exact_release(contents, &old);
	}
	cuckoo_map_leave(map, &cursor);
	return found && !cuckoo_value_expired(&old);
}

static int exact_find(const struct cuckoo_contents *contents,
		      const struct cuckoo_packed *key,
		      struct cuckoo_value *value)
{
	return cuckoo_map_lookup(&contents->maps[key->v6], key->words,
				 key->length, key->host_bits, value);
}

int cuckoo_exact_walk_part(struct cuckoo_contents *contents, u32 part,
			   cuckoo_visit_fn *fn, void *context)
{
	struct cuckoo_map *map = &contents->maps[cuckoo_part_is_v6(part)];
	struct cuckoo_visit visit = { contents, .part = part };
	int err = 0;

	if (cuckoo_map_walk(map, part % CUCKOO_MAP_PARTS, &visit.cursor) < 0)
		return 0;
	while (!err && cuckoo_cursor_next(&visit.cursor, &visit.value))
		err = fn(&visit, context);
	cuckoo_map_leave(map, &visit.cursor);
	return err;
}

int cuckoo_exact_walk(struct cuckoo_contents *contents, bool killable,
		      cuckoo_visit_fn *fn, void *context)
{
	int err = 0;
	u32 part;

	for (part = 0; part < CUCKOO_PARTS && !err; part++) {
		if (killable && fatal_signal_pending(current))
			return -EINTR;
		err = cuckoo_exact_walk_part(contents, part, fn, context);
	}
	return err;
}

static int exact_snapshot(struct cuckoo_contents *contents, u32 part,
			  struct cuckoo_snapshot *snapshot)
{
	struct cuckoo_map *map = &contents->maps[cuckoo_part_is_v6(part)];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	long count;
	int err;

	count = cuckoo_map_walk(map, part % CUCKOO_MAP_PARTS, &cursor);
	if (count < 0)
		return 0;
	err = cuckoo_snapshot_start(snapshot, contents, part, count);
	while (!err && cuckoo_cursor_next(&cursor, &value))
		cuckoo_snapshot_add(snapshot, contents, cursor.key, &value);
	cuckoo_map_leave(map, &cursor);
	return err;
}

static void exact_fit(struct cuckoo_contents *contents)
{
	cuckoo_map_fit(&contents->maps[0]);
	cuckoo_map_fit(&contents->maps[1]);
}

static void exact_zero(struct cuckoo_contents *contents)
{
	cuckoo_pool_zero(&contents->counters);
}

const struct cuckoo_kind cuckoo_exact_kind = {
	.bucket_slots = CUCKOO_SLOTS,
	.check_spec = exact_check_spec,
	.init = exact_init,
	.destroy = exact_destroy,
	.add = exact_add,
	.del = exact_del,
	.find = exact_find,
	.snapshot = exact_snapshot,
	.fit = exact_fit,
	.zero = exact_zero,
	.prepare = cuckoo_exact_prepare,
	.settle = cuckoo_exact_settle,
	.compare = cuckoo_exact_compare,
	.admit = cuckoo_exact_admit,
	.carry = cuckoo_exact_carry,
	.info = cuckoo_exact_info,
	.check = cuckoo_exact_check,
	.stats = cuckoo_exact_stats,
	.explain = cuckoo_exact_explain,
};
