// SPDX-License-Identifier: GPL-2.0
/* The operations on all the entries of an exact set, or of two. */
#include <linux/sched.h>

#include "set/exact.h"
#include "set/listing.h"

bool cuckoo_exact_twin(const struct cuckoo_visit *visit,
		       const struct cuckoo_contents *other,
		       struct cuckoo_attrs *attrs)
{
	bool v6 = cuckoo_part_is_v6(visit->part);
	unsigned int words = other->layout.words[v6];
	u32 key[CUCKOO_KEY_WORDS];
	struct cuckoo_value value;
	int host_bits = 0;

	memcpy(key, visit->cursor.key, words * sizeof(u32));
	if (cuckoo_part_has_prefixes(visit->part))
		host_bits = cuckoo_prefix_decode(key, cuckoo_address_words(v6));
	if (cuckoo_map_lookup(&other->maps[v6], key, words, host_bits,
			      &value) != host_bits)
		return false;
	*attrs = cuckoo_value_unpack(&value);
	return true;
}

static bool twins_differ(const struct cuckoo_contents *a,
			 const struct cuckoo_attrs *of_a,
			 const struct cuckoo_contents *b,
			 const struct cuckoo_attrs *of_b)
{
	struct cuckoo_action first = cuckoo_contents_own_action(a, of_a);
	struct cuckoo_action second = cuckoo_contents_own_action(b, of_b);

	return memcmp(&first, &second, sizeof(first)) ||
	       !of_a->expiry != !of_b->expiry ||
	       strcmp(cuckoo_comments_text(&a->comments, of_a->comment),
		      cuckoo_comments_text(&b->comments, of_b->comment));
}

/* Of the live entries that are walked. */
struct difference {
	const struct cuckoo_contents *other;
	u64 alone;
	u64 lasting; /* of those alone, with no timeout */
	u64 changed;
};

static int difference_add(struct cuckoo_visit *visit, void *context)
{
	struct cuckoo_attrs twin, own = cuckoo_value_unpack(&visit->value);
	struct difference *difference = context;

	if (cuckoo_value_expired(&visit->value))
		return 0;
	rcu_read_lock();
	if (!cuckoo_exact_twin(visit, difference->other, &twin)) {
		difference->alone++;
		difference->lasting += !own.expiry;
	} else if (twins_differ(visit->contents, &own, difference->other,
				&twin)) {
		difference->changed++;
	}
	rcu_read_unlock();
	return 0;
}

int cuckoo_exact_compare(struct cuckoo_contents *live,
			 struct cuckoo_contents *staged,
			 struct cuckoo_compare *compare)
{
	struct difference new = { live }, old = { staged };
	int err;

	err = cuckoo_exact_walk(staged, true, difference_add, &new) ?:
		      cuckoo_exact_walk(live, true, difference_add, &old);
	compare->came = new.alone;
	compare->went = old.alone;
	compare->changed = new.changed;
	return err;
}

int cuckoo_exact_admit(struct cuckoo_contents *live,
		       struct cuckoo_contents *staged)
{
	struct difference new = { live }, old = { staged };

	if (!cuckoo_contents_alike(live, staged))
		return -EINVAL;
	if (!live->spec.limit)
		return 0;
	cuckoo_expiry_sweep(live);
	cuckoo_exact_walk(staged, false, difference_add, &new);
	if (!new.alone ||
	    atomic_long_read(&live->count) + new.alone <= live->limit)
		return 0;
	if (!(live->spec.flags & CUCKOO_SET_EVICT))
		return -EDQUOT;
	cuckoo_exact_walk(live, false, difference_add, &old);
	return old.lasting + atomic_long_read(&staged->count) > live->limit ?
		       -EDQUOT :
		       0;
}

static int counts_carry(struct cuckoo_visit *visit, void *context)
{
	struct cuckoo_found old = { .attrs = cuckoo_value_unpack(
					    &visit->value) };
	const struct cuckoo_contents *new = context;
	union cuckoo_cell_data *cell;
	struct cuckoo_attrs twin;

	cuckoo_found_count(visit->contents, &old);
	if ((!old.packets && !old.bytes) || cuckoo_value_expired(&visit->value))
		return 0;
	rcu_read_lock();
	if (cuckoo_exact_twin(visit, new, &twin) && twin.cell) {
		cell = cuckoo_pool_at(&new->counters, twin.cell);
		atomic64_add(old.packets, &cell->packets);
		atomic64_add(old.bytes, &cell->bytes);
	}
	rcu_read_unlock();
	return 0;
}

void cuckoo_exact_carry(struct cuckoo_contents *new,
			struct cuckoo_contents *old)
{
	if (cuckoo_contents_counts(old) && cuckoo_contents_counts(new))
		cuckoo_exact_walk(old, false, counts_carry, new);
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

	lockdep_assert_held_write(&contents->writers);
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

int cuckoo_exact_prepare(struct cuckoo_contents *contents,
			 const struct cuckoo_spec *spec)
{
	if (spec->limit && spec->limit != contents->spec.limit) {
		if (cuckoo_expiry_sweep(contents))
			return -EINTR;
		if (atomic_long_read(&contents->count) > spec->limit)
			return -EDQUOT;
	}
	if (!(spec->flags & CUCKOO_SET_COUNTERS) ||
	    cuckoo_contents_counts(contents))
		return 0;
	cuckoo_pool_zero(&contents->counters);
	contents->has_cells = true;
	return entries_recount(contents, true);
}

/*
 * A cell that is left for want of memory is never shown, and goes with its entry.
 * Packets have added keys without one until the new definition reached them.
 */
void cuckoo_exact_settle(struct cuckoo_contents *contents)
{
	if (contents->has_cells && !cuckoo_contents_counts(contents))
		contents->has_cells = entries_recount(contents, false);
	else if (contents->has_cells && READ_ONCE(contents->learning.open))
		entries_recount(contents, true);
}
