// SPDX-License-Identifier: GPL-2.0
/* Entries one by one, from user space: adding, evicting, deleting and finding. */
#include <linux/sched/signal.h>

#include "cuckoo_filter.h"
#include "set/entry.h"

/* A victim is the first to expire among this many, from at least four shards. */
#define CHOICE 64
#define CHOICE_IN_PART 16

/* An entry on its way in. */
struct item {
	struct cuckoo_packed key;
	struct cuckoo_attrs attrs; /* with no cell or comment yet */
	const char *comment;
	const struct cuckoo_entry *entry; /* for its counts */
	u32 flags; /* CUCKOO_F_SPARE */
};

struct victim {
	u32 key[CUCKOO_KEY_WORDS];
	u32 part;
	u32 expiry;
	u32 latest; /* the newcomer's expiry: none that outlasts it is evicted */
	u32 choice; /* the entries that it was the earliest of */
};

static struct cuckoo_entry_ext *entry_texts(const struct cuckoo_entry *entry)
{
	return container_of(entry, struct cuckoo_entry_ext, base);
}

static int entry_key(const struct cuckoo_contents *contents,
		     const struct cuckoo_entry *entry, bool texts,
		     struct cuckoo_packed *key)
{
	return cuckoo_key_from_abi(key, &contents->layout, &entry->key,
				   texts ? entry_texts(entry)->dev : NULL);
}

static int item_import(struct item *item,
		       const struct cuckoo_contents *contents,
		       const struct cuckoo_entry *entry, bool texts)
{
	const struct cuckoo_spec *spec = &contents->def->spec;
	const struct cuckoo_action *action = &entry->action;
	u32 timeout = entry->timeout ?: spec->timeout;
	int err = entry_key(contents, entry, texts, &item->key);

	if (err)
		return err;
	item->comment = texts ? entry_texts(entry)->comment : "";
	if (!cuckoo_action_valid(action) ||
	    (texts && !cuckoo_text_valid(item->comment)))
		return -EINVAL;
	item->entry = entry;
	item->attrs = (struct cuckoo_attrs){};
	if (timeout && timeout != CUCKOO_TIMEOUT_NEVER) {
		if (timeout > CUCKOO_TIMEOUT_MAX)
			return -ERANGE;
		item->attrs.expiry = cuckoo_now() + timeout;
	}
	if (action->type && memcmp(action, &spec->action, sizeof(*action)))
		item->attrs.action = *action;
	if ((entry->packets || entry->bytes) &&
	    !(spec->flags & CUCKOO_SET_COUNTERS))
		return -EOPNOTSUPP;
	return 0;
}

/* Returns the cell's number, 0 in a set with no counters, or an error. */
static int counter_new(struct cuckoo_contents *contents,
		       const struct cuckoo_entry *entry)
{
	union cuckoo_cell_data *cell;
	int number;

	if (!(contents->def->spec.flags & CUCKOO_SET_COUNTERS))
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
	if (attrs->action.type == CUCKOO_ACTION_MARK)
		atomic_dec(&contents->marks);
}

void cuckoo_entry_retire(struct cuckoo_contents *contents,
			 const struct cuckoo_value *value)
{
	struct cuckoo_attrs attrs = cuckoo_value_unpack(value);

	if (!contents->meter)
		attrs_put(contents, &attrs);
}

void cuckoo_entry_tell(const struct cuckoo_contents *contents,
		       enum cuckoo_change change, const u32 *key, bool v6,
		       bool prefix, const struct cuckoo_value *value)
{
	const struct cuckoo_observer *observer;
	cuckoo_change_fn *changed;

	if (!rcu_access_pointer(contents->observer))
		return;
	rcu_read_lock();
	observer = rcu_dereference(contents->observer);
	changed = observer ? READ_ONCE(observer->changed) : NULL;
	if (changed) {
		struct cuckoo_found found = { key, v6, prefix,
					      cuckoo_value_unpack(value) };

		cuckoo_found_count(contents, &found);
		if (change != CUCKOO_CHANGE_ADD && cuckoo_value_expired(value))
			change = CUCKOO_CHANGE_EXPIRE;
		changed(observer, contents, change, &found);
	}
	rcu_read_unlock();
}

static void key_tell(const struct cuckoo_contents *contents,
		     enum cuckoo_change change, const struct cuckoo_packed *key,
		     const struct cuckoo_value *value)
{
	cuckoo_entry_tell(contents, change, key->words, key->v6, key->host_bits,
			  value);
}

/* Stores @item over @old, which is zero for none. A live entry keeps its counts. */
static int item_store(struct cuckoo_contents *contents,
		      struct cuckoo_cursor *cursor, const struct item *item,
		      struct cuckoo_attrs *old, bool live)
{
	bool extend = live && item->flags & CUCKOO_F_EXTEND;
	bool keep_comment = live && item->flags & CUCKOO_F_KEEP_COMMENT &&
			    !*item->comment;
	struct cuckoo_attrs attrs = item->attrs;
	struct cuckoo_value value;
	int ret;

	if (extend && attrs.expiry)
		attrs.expiry = old->expiry ? max(old->expiry, attrs.expiry) : 0;
	ret = keep_comment ?
		      old->comment :
		      cuckoo_comments_get(&contents->comments, item->comment);
	if (ret < 0)
		return ret;
	attrs.comment = ret;
	if (attrs.action.type == CUCKOO_ACTION_MARK &&
	    !atomic_inc_unless_negative(&contents->marks)) {
		attrs.action.type = CUCKOO_ACTION_DEFAULT;
		ret = -EPROTOTYPE;
	} else {
		ret = live ? old->cell : counter_new(contents, item->entry);
	}
	if (ret >= 0) {
		attrs.cell = ret;
		value = cuckoo_value_pack(&attrs);
		/* Once it is in, a packet may evict it, and tell of that. */
		key_tell(contents, CUCKOO_CHANGE_ADD, &item->key, &value);
		ret = cuckoo_cursor_store(cursor, &value);
		if (ret && live)
			value = cuckoo_value_pack(old);
		if (ret)
			key_tell(contents,
				 live ? CUCKOO_CHANGE_ADD :
					CUCKOO_CHANGE_DELETE,
				 &item->key, &value);
	}
	/* What the two share stays, whichever of them goes. */
	if (live) {
		attrs.cell = 0;
		old->cell = 0;
	}
	if (keep_comment) {
		attrs.comment = 0;
		old->comment = 0;
	}
	attrs_put(contents, ret ? &attrs : old);
	if (ret)
		return ret;
	if (extend)
		cuckoo_cursor_keep_renewal(cursor);
	cuckoo_expiry_expect(contents, cursor->shard, attrs.expiry);
	return !live;
}

/* If @placed, the count includes it already. */
static int item_add(struct cuckoo_contents *contents, const struct item *item,
		    bool placed)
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
		bool live = !cuckoo_value_expired(&value);

		if (!live)
			key_tell(contents, CUCKOO_CHANGE_EXPIRE, key, &value);
		old = cuckoo_value_unpack(&value);
		ret = item_store(contents, &cursor, item, &old, live);
	} else if (placed || cuckoo_dynamic_admit(&contents->dynamic)) {
		ret = item_store(contents, &cursor, item, &old, false);
		if (ret < 0)
			atomic_long_dec(&contents->count);
	} else {
		ret = -EDQUOT;
	}
	cuckoo_map_leave(map, &cursor);
	return ret;
}

/* No append loses its own keys. */
static bool entry_is_appended(const struct cuckoo_visit *visit)
{
	const struct cuckoo_contents *appended = visit->contents->def->appended;
	struct cuckoo_attrs twin;
	bool found;

	rcu_read_lock();
	found = appended && cuckoo_visit_twin(visit, appended, &twin);
	rcu_read_unlock();
	return found;
}

static void victim_sample_part(struct victim *victim,
			       struct cuckoo_contents *contents, u32 part,
			       bool whole)
{
	struct cuckoo_map *map = &contents->maps[cuckoo_part_is_v6(part)];
	u32 expiry, enough = victim->choice + CHOICE_IN_PART;
	struct cuckoo_visit visit = { contents, .part = part };
	struct cuckoo_cursor *cursor = &visit.cursor;

	if (cuckoo_map_walk(map, part % CUCKOO_MAP_PARTS, cursor) < 0)
		return;
	if (!whole)
		cuckoo_cursor_skip(cursor, CHOICE_IN_PART);
	while (victim->choice < enough &&
	       cuckoo_cursor_next(cursor, &visit.value)) {
		expiry = cuckoo_value_expiry(&visit.value);
		if (!expiry || expiry > victim->latest ||
		    entry_is_appended(&visit) ||
		    (victim->choice++ && expiry >= victim->expiry))
			continue;
		memcpy(victim->key, cursor->key, map->words * sizeof(u32));
		victim->part = part;
		victim->expiry = expiry;
	}
	cuckoo_map_leave(map, cursor);
}

static bool victim_sample(struct victim *victim,
			  struct cuckoo_contents *contents, bool whole)
{
	u32 first = get_random_u32(), i, part;

	victim->choice = 0;
	for (i = 0; i < CUCKOO_SHARDS && victim->choice < CHOICE; i++) {
		part = (first + i) % CUCKOO_SHARDS;
		if (!whole && atomic_read(&contents->expiry.earliest[part]) >
				      victim->latest)
			continue;
		for (; part < CUCKOO_PARTS; part += CUCKOO_SHARDS)
			victim_sample_part(victim, contents, part, whole);
	}
	return victim->choice;
}

/* Fails if another writer has meanwhile taken the entry, or lengthened it. */
static bool victim_erase(const struct victim *victim,
			 struct cuckoo_contents *contents)
{
	struct cuckoo_map *map =
		&contents->maps[cuckoo_part_is_v6(victim->part)];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	bool erase;

	/* The table has been walked, so it is there. */
	erase = cuckoo_map_seek(map, victim->key,
				cuckoo_part_has_prefixes(victim->part),
				CUCKOO_ERASING, &cursor, &value) > 0 &&
		cuckoo_value_expiry(&value) &&
		cuckoo_value_expiry(&value) <= victim->latest;
	if (erase) {
		cuckoo_entry_tell(contents, CUCKOO_CHANGE_EVICT, victim->key,
				  cuckoo_part_is_v6(victim->part),
				  cuckoo_part_has_prefixes(victim->part),
				  &value);
		cuckoo_cursor_erase(&cursor);
		cuckoo_entry_retire(contents, &value);
		atomic64_inc(&contents->dynamic.others[CUCKOO_EVICTED]);
	}
	cuckoo_map_leave(map, &cursor);
	return erase;
}

/*
 * Erases an entry for @item, and keeps its place in the count. Unlike a packet this
 * may sleep, so it takes a wider sample and finds a victim if the set has any.
 */
static bool item_evict(struct cuckoo_contents *contents,
		       const struct item *item)
{
	struct victim victim = { .latest = item->attrs.expiry ?:
						   CUCKOO_NEVER - 1 };

	if (!READ_ONCE(contents->dynamic.evict))
		return false;
	while (victim_sample(&victim, contents, false) ||
	       victim_sample(&victim, contents, true)) {
		if (victim_erase(&victim, contents))
			return true;
		cond_resched();
	}
	return false;
}

int cuckoo_entry_add(struct cuckoo_contents *contents,
		     const struct cuckoo_entry *entry, bool texts, u32 flags)
{
	struct item item __uninitialized;
	int ret = item_import(&item, contents, entry, texts);

	if (ret)
		return ret;
	if (contents->meter)
		return -EOPNOTSUPP;
	if (contents->filter) {
		if (item.attrs.expiry || item.attrs.action.type ||
		    *item.comment)
			return -EOPNOTSUPP;
		ret = cuckoo_filter_add(contents->filter, item.key.words,
					item.key.length);
		if (!ret)
			key_tell(contents, CUCKOO_CHANGE_ADD, &item.key,
				 &(struct cuckoo_value){});
		return ret ?: 1;
	}
	item.flags = flags;
	ret = item_add(contents, &item, false);
	if (ret == -EDQUOT)
		ret = cuckoo_expiry_sweep(contents) ?:
			      item_add(contents, &item, false);
	if (ret != -EDQUOT)
		return ret;
	if (item_evict(contents, &item))
		return item_add(contents, &item, true);
	if (!contents->def->appended)
		return -EDQUOT;
	/* It is in force already, and packets have taken the room that it had. */
	atomic_long_inc(&contents->count);
	return item_add(contents, &item, true);
}

int cuckoo_entry_del(struct cuckoo_contents *contents,
		     const struct cuckoo_entry *entry, bool texts)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_packed key;
	struct cuckoo_value old;
	int ret = entry_key(contents, entry, texts, &key);

	if (ret)
		return ret;
	if (contents->filter) {
		ret = cuckoo_filter_del(contents->filter, key.words,
					key.length);
		if (ret > 0)
			key_tell(contents, CUCKOO_CHANGE_DELETE, &key,
				 &(struct cuckoo_value){});
		return ret;
	}
	ret = cuckoo_map_seek(&contents->maps[key.v6], key.words, key.host_bits,
			      CUCKOO_ERASING, &cursor, &old);
	if (ret < 0)
		return 0;
	if (ret) {
		key_tell(contents, CUCKOO_CHANGE_DELETE, &key, &old);
		cuckoo_cursor_erase(&cursor);
		cuckoo_entry_retire(contents, &old);
		atomic_long_dec(&contents->count);
	}
	cuckoo_map_leave(&contents->maps[key.v6], &cursor);
	return ret && (contents->meter || !cuckoo_value_expired(&old));
}

/* Packets only add to it meanwhile. */
static void count_deduct(atomic64_t *count, u64 amount)
{
	atomic64_add(-min_t(u64, amount, atomic64_read(count)), count);
}

int cuckoo_entry_deduct(struct cuckoo_contents *contents,
			const struct cuckoo_entry *entry, bool texts)
{
	union cuckoo_cell_data *cell;
	struct cuckoo_cursor cursor;
	struct cuckoo_packed key;
	struct cuckoo_value value;
	int ret = entry_key(contents, entry, texts, &key);

	if (ret || !(contents->def->spec.flags & CUCKOO_SET_COUNTERS))
		return ret ?: -EOPNOTSUPP;
	ret = cuckoo_map_seek(&contents->maps[key.v6], key.words, key.host_bits,
			      CUCKOO_READING, &cursor, &value);
	if (ret < 0)
		return 0;
	rcu_read_lock();
	if (ret && cuckoo_value_unpack(&value).cell) {
		cell = cuckoo_pool_at(&contents->counters,
				      cuckoo_value_unpack(&value).cell);
		count_deduct(&cell->packets, entry->packets);
		count_deduct(&cell->bytes, entry->bytes);
	}
	rcu_read_unlock();
	cuckoo_map_leave(&contents->maps[key.v6], &cursor);
	return ret;
}

struct cuckoo_action cuckoo_attrs_action(const struct cuckoo_contents *contents,
					 const struct cuckoo_attrs *attrs)
{
	struct cuckoo_action sets;

	if (!attrs->action.type)
		return attrs->action;
	sets = cuckoo_contents_spec(contents).action;
	return memcmp(&attrs->action, &sets, sizeof(sets)) ?
		       attrs->action :
		       (struct cuckoo_action){};
}

void cuckoo_found_count(const struct cuckoo_contents *contents,
			struct cuckoo_found *found)
{
	const union cuckoo_cell_data *cell;

	found->packets = 0;
	found->bytes = 0;
	if (!found->attrs.cell)
		return;
	rcu_read_lock();
	if (cuckoo_contents_def(contents)->spec.flags & CUCKOO_SET_COUNTERS) {
		cell = cuckoo_pool_at(&contents->counters, found->attrs.cell);
		found->packets = atomic64_read(&cell->packets);
		found->bytes = atomic64_read(&cell->bytes);
	}
	rcu_read_unlock();
}

void cuckoo_found_export(const struct cuckoo_contents *contents,
			 const struct cuckoo_found *found,
			 struct cuckoo_entry *entry, bool texts)
{
	const struct cuckoo_attrs *attrs = &found->attrs;
	struct cuckoo_entry_ext *ext = entry_texts(entry);

	cuckoo_key_to_abi(&entry->key, texts ? ext->dev : NULL,
			  &contents->layout, found->key, found->v6,
			  found->prefix);
	entry->action = cuckoo_attrs_action(contents, attrs);
	entry->timeout = CUCKOO_TIMEOUT_NEVER;
	if (attrs->expiry)
		entry->timeout =
			max_t(s64, (s64)attrs->expiry - cuckoo_now(), 1);
	entry->packets = found->packets;
	entry->bytes = found->bytes;
	if (texts)
		strscpy_pad(ext->comment,
			    cuckoo_comments_text(&contents->comments,
						 attrs->comment),
			    sizeof(ext->comment));
}

/* Finds what covers @key, and if nothing does, exports the key alone. */
static bool entry_find(const struct cuckoo_definition *def,
		       struct cuckoo_packed *key,
		       struct cuckoo_entry_ext *entry)
{
	struct cuckoo_found found = { key->words, key->v6, key->host_bits };
	struct cuckoo_value value;
	int host_bits = cuckoo_contents_find(def, key, &value);

	if (host_bits > 0) {
		cuckoo_prefix_encode(key->words, cuckoo_address_words(key->v6),
				     host_bits);
		found.prefix = true;
	}
	if (host_bits >= 0)
		found.attrs = cuckoo_value_unpack(&value);
	cuckoo_found_count(def->contents, &found);
	cuckoo_found_export(def->contents, &found, &entry->base, true);
	return host_bits >= 0;
}

int cuckoo_entry_get(const struct cuckoo_contents *contents,
		     struct cuckoo_entry_ext *entry)
{
	struct cuckoo_packed key;
	int err = entry_key(contents, &entry->base, true, &key);

	rcu_read_lock();
	if (!err && !entry_find(cuckoo_contents_def(contents), &key, entry))
		err = -ENODATA;
	rcu_read_unlock();
	return err;
}

bool cuckoo_entry_describe(const struct cuckoo_definition *def,
			   const struct cuckoo_view *view, bool swap,
			   struct cuckoo_entry_ext *entry)
{
	struct cuckoo_packed key;

	cuckoo_key_from_view(&key, &def->contents->layout, view, swap);
	return entry_find(def, &key, entry);
}
