// SPDX-License-Identifier: GPL-2.0
/*
 * What is done to all the entries at once: comparing, carrying counts over, suiting
 * them to a new definition, and appending.
 *
 * An append takes effect in one step, however many entries it has. The new definition
 * points to them, and packets look there too (cuckoo_lookup()). They are then moved
 * to the live maps one by one, which changes no verdict, and the pointer is cleared.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "cuckoo_filter.h"
#include "set/entry.h"

/* How the live entries that are walked differ from those of @other. */
struct difference {
	const struct cuckoo_contents *other;
	u32 latest; /* in: for @sooner */
	u64 alone;
	u64 sooner; /* of those alone, the ones that expire by @latest */
	u32 first; /* the earliest expiry of those alone; start it at CUCKOO_NEVER */
	u64 changed;
	u8 widths[CUCKOO_PARTS]; /* the widest value, by its part in @other */
};

static bool twins_differ(const struct cuckoo_contents *a,
			 const struct cuckoo_attrs *of_a,
			 const struct cuckoo_contents *b,
			 const struct cuckoo_attrs *of_b)
{
	struct cuckoo_action first = cuckoo_attrs_action(a, of_a);
	struct cuckoo_action second = cuckoo_attrs_action(b, of_b);

	return memcmp(&first, &second, sizeof(first)) ||
	       !of_a->expiry != !of_b->expiry ||
	       strcmp(cuckoo_comments_text(&a->comments, of_a->comment),
		      cuckoo_comments_text(&b->comments, of_b->comment));
}

static struct cuckoo_table *part_table(const struct cuckoo_contents *contents,
				       u32 part)
{
	const struct cuckoo_map *map = &contents->maps[cuckoo_part_is_v6(part)];

	return cuckoo_map_table(
		cuckoo_part_has_prefixes(part) ? &map->prefixes : &map->hosts);
}

static int difference_add(struct cuckoo_visit *visit, void *context)
{
	struct cuckoo_attrs twin, own = cuckoo_value_unpack(&visit->value);
	struct difference *difference = context;
	const struct cuckoo_table *table =
		part_table(difference->other, visit->part);
	u8 *width = &difference->widths[round_down(visit->part, CUCKOO_SHARDS)];

	if (cuckoo_value_expired(&visit->value))
		return 0;
	if (table && visit->value.words[0]) {
		width += cuckoo_table_shard(table, visit->cursor.key);
		*width = max_t(u8, *width, cuckoo_value_width(&visit->value));
	}
	rcu_read_lock();
	if (!cuckoo_visit_twin(visit, difference->other, &twin)) {
		difference->alone++;
		difference->sooner += own.expiry &&
				      own.expiry <= difference->latest;
		difference->first =
			min(difference->first, own.expiry ?: CUCKOO_NEVER);
	} else if (twins_differ(visit->contents, &own, difference->other,
				&twin)) {
		difference->changed++;
	}
	rcu_read_unlock();
	return 0;
}

int cuckoo_entries_compare(struct cuckoo_contents *live,
			   struct cuckoo_contents *staged,
			   struct cuckoo_compare *compare)
{
	struct difference fresh = { live }, old = { staged };
	bool alike = live && cuckoo_contents_alike(live, staged);
	u64 common = 0;

	/* A meter's keys are the traffic's, and no difference between definitions. */
	if (alike && live->meter)
		return 0;
	if (alike && !live->filter) {
		if (cuckoo_walk(staged, true, difference_add, &fresh) ||
		    cuckoo_walk(live, true, difference_add, &old))
			return -EINTR;
		compare->came = fresh.alone;
		compare->went = old.alone;
		compare->changed = fresh.changed;
		return 0;
	}
	if (alike)
		common = cuckoo_filter_common(live->filter, staged->filter);
	if (cuckoo_expiry_sweep(staged) ||
	    (live && cuckoo_expiry_sweep(live)) ||
	    fatal_signal_pending(current))
		return -EINTR;
	compare->came = cuckoo_contents_count(staged) - common;
	/* Keys may have been deleted since they were found in common. */
	compare->went =
		max(live ? cuckoo_contents_count(live) : 0, common) - common;
	return 0;
}

static int counts_carry(struct cuckoo_visit *visit, void *context)
{
	struct cuckoo_found old = { .attrs = cuckoo_value_unpack(
					    &visit->value) };
	const struct cuckoo_contents *fresh = context;
	union cuckoo_cell_data *cell;
	struct cuckoo_attrs twin;

	cuckoo_found_count(visit->contents, &old);
	if ((!old.packets && !old.bytes) || cuckoo_value_expired(&visit->value))
		return 0;
	rcu_read_lock();
	if (cuckoo_visit_twin(visit, fresh, &twin) && twin.cell) {
		cell = cuckoo_pool_at(&fresh->counters, twin.cell);
		atomic64_add(old.packets, &cell->packets);
		atomic64_add(old.bytes, &cell->bytes);
	}
	rcu_read_unlock();
	return 0;
}

void cuckoo_entries_carry(struct cuckoo_contents *fresh,
			  struct cuckoo_contents *old, bool keys)
{
	unsigned int what;

	for (what = 0; what < CUCKOO_WRITES; what++)
		atomic64_add(cuckoo_dynamic_read(&old->dynamic, what),
			     &fresh->dynamic.others[what]);
	if (keys && fresh->has_cells && old->has_cells &&
	    cuckoo_contents_alike(fresh, old))
		cuckoo_walk(old, false, counts_carry, fresh);
}

/* Gives an entry a cell if @counted, and otherwise takes it away. */
static int entry_recount(struct cuckoo_contents *contents,
			 const struct cuckoo_found *found, bool counted)
{
	struct cuckoo_map *map = &contents->maps[found->v6];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	struct cuckoo_attrs attrs;
	u32 spare;
	int ret;

	ret = counted ? cuckoo_pool_get(&contents->counters) : 0;
	if (ret < 0)
		return ret;
	spare = ret;
	ret = cuckoo_map_seek(map, found->key, found->prefix, CUCKOO_STORING,
			      &cursor, &value);
	if (ret < 0)
		goto out;
	if (ret) {
		attrs = cuckoo_value_unpack(&value);
		swap(attrs.cell, spare);
		value = cuckoo_value_pack(&attrs);
		ret = cuckoo_cursor_store(&cursor, &value);
		if (ret)
			spare = attrs.cell;
		cuckoo_cursor_keep_renewal(&cursor);
	}
	cuckoo_map_leave(map, &cursor);
out:
	if (spare)
		cuckoo_pool_put(&contents->counters, spare);
	return ret;
}

static int entries_recount(struct cuckoo_contents *contents, bool counted)
{
	struct cuckoo_listing listing = {};
	struct cuckoo_found found;
	int ret;

	cuckoo_listing_start(&listing, contents);
	while ((ret = cuckoo_listing_next(&listing, &found)) > 0) {
		if (!!found.attrs.cell != counted)
			ret = entry_recount(contents, &found, counted);
		if (ret < 0)
			break;
		cond_resched();
	}
	cuckoo_listing_end(&listing);
	return ret;
}

/* Adds the rest of a listing. After an error, it goes on with the same entry. */
static int listing_add(struct cuckoo_listing *listing,
		       struct cuckoo_contents *to, u32 flags, u64 *added)
{
	struct cuckoo_entry_ext entry;
	struct cuckoo_found found;
	int ret;

	while ((ret = cuckoo_listing_next(listing, &found)) > 0) {
		cuckoo_found_export(listing->contents, &found, &entry.base,
				    true);
		if (!(to->def->spec.flags & CUCKOO_SET_COUNTERS)) {
			entry.base.packets = 0;
			entry.base.bytes = 0;
		}
		ret = cuckoo_entry_add(to, &entry.base, true, flags);
		if (ret < 0) {
			listing->at--;
			break;
		}
		*added += ret;
		cond_resched();
	}
	return ret;
}

/* Only trying tells whether a filter has room. The same adds then fare the same. */
static int filter_admit(struct cuckoo_definition *def)
{
	struct cuckoo_contents *trial = cuckoo_contents_copy(def->contents);
	struct cuckoo_listing listing = {};
	u64 added = 0;
	int err;

	if (IS_ERR(trial))
		return PTR_ERR(trial);
	cuckoo_definition_enact(cuckoo_definition_next(trial, &def->spec));
	cuckoo_listing_start(&listing, def->appended);
	err = listing_add(&listing, trial, 0, &added);
	cuckoo_listing_end(&listing);
	cuckoo_contents_put(trial);
	return err;
}

/* New keys take what they take where they are, and wider values widen whole shards. */
static u64 append_growth(const struct cuckoo_definition *def,
			 const struct difference *fresh)
{
	u64 count = cuckoo_contents_count(def->appended), bytes;
	const struct cuckoo_table *table;
	struct cuckoo_array array;
	u32 part;

	bytes = div64_u64(READ_ONCE(def->appended->account.bytes) + count,
			  count ?: 1) *
		(fresh->alone + fresh->changed);
	for (part = 0; part < CUCKOO_PARTS; part++) {
		table = part_table(def->contents, part);
		if (!table)
			continue;
		cuckoo_shard_view(&table->shards[part % CUCKOO_SHARDS], &array);
		if (table->key_words + fresh->widths[part] > array.slot_words)
			bytes += (u64)cuckoo_array_capacity(&array) *
				 sizeof(u32) *
				 (table->key_words + fresh->widths[part] -
				  array.slot_words);
	}
	return bytes;
}

static int maps_admit(struct cuckoo_definition *def, s64 *growth)
{
	struct cuckoo_contents *live = def->contents, *appended = def->appended;
	struct difference fresh = { live, .first = CUCKOO_NEVER };
	struct difference old = { appended };
	u64 count;

	if (cuckoo_expiry_sweep(live) ||
	    cuckoo_walk(appended, true, difference_add, &fresh))
		return -EINTR;
	*growth += append_growth(def, &fresh);
	count = cuckoo_contents_count(live) + fresh.alone;
	if (!def->spec.limit || !fresh.alone || count <= def->spec.limit)
		return 0;
	old.latest = fresh.first;
	if (def->spec.flags & CUCKOO_SET_EVICT &&
	    cuckoo_walk(live, true, difference_add, &old))
		return -EINTR;
	return count > def->spec.limit + old.sooner ? -EDQUOT : 0;
}

static int append_admit(struct cuckoo_definition *def, s64 *growth)
{
	const struct cuckoo_contents *appended = def->appended;
	struct cuckoo_contents *live = def->contents;

	if (live->meter || appended->meter || appended->filter)
		return -EOPNOTSUPP;
	if (live->layout.fields != appended->layout.fields ||
	    memcmp(live->layout.cut, appended->layout.cut,
		   sizeof(live->layout.cut)) ||
	    !(live->filter || cuckoo_contents_alike(live, appended)))
		return -EINVAL;
	return live->filter ? filter_admit(def) : maps_admit(def, growth);
}

int cuckoo_entries_prepare(struct cuckoo_definition *def, s64 *growth)
{
	const struct cuckoo_spec *fresh = &def->spec,
				 *old = &def->contents->def->spec;
	struct cuckoo_contents *contents = def->contents;
	int err;

	lockdep_assert_held_write(&contents->writers);
	if ((fresh->flags ^ old->flags) &
		    (CUCKOO_SET_FILTER | CUCKOO_SET_METER) ||
	    !fresh->rate_unit != !old->rate_unit ||
	    memcmp(fresh->fields, old->fields, sizeof(fresh->fields)) ||
	    memcmp(fresh->netmask, old->netmask, sizeof(fresh->netmask)))
		return -EEXIST;
	/* A filter's keys are gone, so they cannot move to an array of another shape. */
	if (contents->filter &&
	    (fresh->limit != old->limit || fresh->bits != old->bits))
		return -EOPNOTSUPP;
	if (!contents->meter && fresh->limit && fresh->limit != old->limit) {
		if (cuckoo_expiry_sweep(contents))
			return -EINTR;
		if (cuckoo_contents_count(contents) > fresh->limit)
			return -EDQUOT;
	}
	err = def->appended ? append_admit(def, growth) : 0;
	if (err || !(fresh->flags & ~old->flags & CUCKOO_SET_COUNTERS))
		return err;
	cuckoo_pool_zero(&contents->counters);
	contents->has_cells = true;
	return entries_recount(contents, true);
}

/*
 * A cell that is left for want of memory is never shown, and goes with its entry.
 * Packets have added keys without one until the new definition reached them.
 */
void cuckoo_entries_settle(struct cuckoo_contents *contents)
{
	bool counts = contents->def->spec.flags & CUCKOO_SET_COUNTERS;
	u32 changed = contents->defs[0].spec.flags ^
		      contents->defs[1].spec.flags;

	lockdep_assert_held_write(&contents->writers);
	if (contents->has_cells && !counts)
		contents->has_cells = entries_recount(contents, false);
	else if (counts && contents->open && changed & CUCKOO_SET_COUNTERS)
		entries_recount(contents, true);
}

struct append {
	struct work_struct work;
	struct cuckoo_contents *contents;
	u32 flags;
	u64 *added;
};

/*
 * The entries are in force and have been admitted, so this cannot give up. If the
 * cgroup is full the machine pays, and if that is full too, this waits for memory.
 */
static void append_work(struct work_struct *work)
{
	struct append *append = container_of(work, struct append, work);
	struct cuckoo_contents *contents = append->contents;
	struct cuckoo_account *account = &contents->account;
	struct cuckoo_listing listing = { .account.prepaid = true };
	struct mem_cgroup *memcg = account->memcg;
	int err;

	WRITE_ONCE(account->prepaid, true);
	cuckoo_listing_start(&listing, contents->def->appended);
	while ((err = listing_add(&listing, contents, append->flags,
				  append->added)) == -ENOMEM) {
		WRITE_ONCE(account->memcg, NULL);
		msleep(20);
	}
	WARN_ON_ONCE(err);
	cuckoo_listing_end(&listing);
	WRITE_ONCE(account->memcg, memcg);
	WRITE_ONCE(account->prepaid, false);
	if (!cuckoo_account_fits(account->tenant, 0, 100))
		cuckoo_contents_fit(contents);
}

/* A worker does it, since a task that has been killed is refused memory. */
void cuckoo_entries_append(struct cuckoo_contents *contents, u32 flags,
			   u64 *added)
{
	struct append append = { .contents = contents,
				 .flags = flags,
				 .added = added };

	lockdep_assert_held_write(&contents->writers);
	INIT_WORK_ONSTACK(&append.work, append_work);
	queue_work(system_long_wq, &append.work);
	flush_work(&append.work);
	destroy_work_on_stack(&append.work);
	/* Pairs with the acquire in cuckoo_lookup(). */
	smp_store_release(&contents->def->appended, NULL);
}
