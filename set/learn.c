// SPDX-License-Identifier: GPL-2.0
/*
 * Packets add only hosts, by updates (core/dynamic.h). They restart the timeout of a
 * prefix too, which changes no match and so needs none of the map's locks.
 */
#include "set/entry.h"

/* Counters kept ready. An evicted key's is of no use for a grace period. */
#define STOCK_MIN 1024
#define STOCK_MAX 16384

static u32 stock_wanted(const struct cuckoo_contents *contents)
{
	return clamp_t(long, READ_ONCE(contents->dynamic.limit), STOCK_MIN,
		       STOCK_MAX);
}

/* Returns a counter's number, or 0. */
static u32 stock_take(struct cuckoo_contents *contents)
{
	if (READ_ONCE(contents->counters.spare) < stock_wanted(contents) / 2)
		queue_delayed_work(system_unbound_wq, &contents->restock, 0);
	return cuckoo_pool_try_get(&contents->counters);
}

/* While memory is short it stays pending, and so packets cannot hurry it. */
static void stock_refill(struct work_struct *work)
{
	struct cuckoo_contents *contents =
		container_of(work, struct cuckoo_contents, restock.work);

	if (cuckoo_pool_reserve(&contents->counters, stock_wanted(contents)))
		mod_delayed_work(system_unbound_wq, &contents->restock, HZ);
}

/* The expiry of an entry that is added now, or 0 for none. */
static u32 expiry_from(const struct cuckoo_definition *def, u32 now)
{
	return def->spec.timeout ? now + def->spec.timeout : 0;
}

/* So a busy key is written once a second, and otherwise only read. */
static bool renewal_is_due(const struct cuckoo_value *value, u32 expiry)
{
	return cuckoo_value_expiry(value) &&
	       cuckoo_value_expiry(value) < expiry;
}

/* Returns whether an entry covers @key, which it then spoils. */
static bool entry_renew(struct cuckoo_map *map, u32 *key, u32 expiry,
			struct cuckoo_value *value)
{
	int host_bits = cuckoo_map_lookup(map, key, map->words, 0, value);

	if (host_bits < 0 || !renewal_is_due(value, expiry))
		return host_bits >= 0;
	if (host_bits)
		cuckoo_prefix_encode(key, map->address_words, host_bits);
	cuckoo_table_renew(host_bits ? map->prefixes : map->hosts, key, expiry);
	return true;
}

static int entry_refuse(struct cuckoo_contents *contents, int err)
{
	cuckoo_dynamic_count(&contents->dynamic, CUCKOO_REFUSED);
	return err;
}

static bool address_is_mapped(const u32 *address)
{
	return !address[0] && !address[1] &&
	       address[2] == (__force u32)cpu_to_be32(0xffff);
}

/* As text, ::ffff:a.b.c.d means a.b.c.d, so such a key could not be restored. */
static bool key_is_mapped(const u32 *key, u16 fields)
{
	return address_is_mapped(key) ||
	       ((fields & CUCKOO_ADDRS) == CUCKOO_ADDRS &&
		address_is_mapped(key + cuckoo_address_words(true)));
}

static int entry_add(const struct cuckoo_definition *def,
		     struct cuckoo_map *map, struct cuckoo_update *update,
		     u32 now, struct cuckoo_value *value)
{
	struct cuckoo_attrs attrs = { expiry_from(def, now) };
	const struct cuckoo_watcher *watcher = cuckoo_map_watcher(map);
	struct cuckoo_contents *contents = def->contents;
	int err;

	if (def->spec.flags & CUCKOO_SET_COUNTERS) {
		attrs.cell = stock_take(contents);
		if (!attrs.cell)
			return entry_refuse(contents, -ENOBUFS);
	}
	if (watcher)
		watcher->adding(watcher, map, update->key, CUCKOO_LEARNT);
	*value = cuckoo_value_pack(&attrs);
	err = cuckoo_update_add(update, value, now);
	if (err) {
		cuckoo_entry_retire(contents, value);
		return err;
	}
	cuckoo_entry_tell(contents, CUCKOO_CHANGE_ADD, update->key,
			  map != contents->maps, false, value);
	cuckoo_expiry_expect(contents, update->shard - update->table->shards,
			     attrs.expiry);
	return 1;
}

int cuckoo_learn_add(const struct cuckoo_definition *def,
		     const struct cuckoo_view *view, bool swap,
		     struct cuckoo_value *value)
{
	struct cuckoo_contents *contents = def->contents;
	struct cuckoo_map *map = &contents->maps[view->v6];
	struct cuckoo_update update;
	struct cuckoo_packed key;
	u32 now = cuckoo_now();
	int ret = 0;

	cuckoo_key_from_view(&key, &contents->layout, view, swap);
	if (entry_renew(map, key.words, expiry_from(def, now), value))
		return 0;
	if (view->v6 && key_is_mapped(key.words, contents->layout.fields))
		return entry_refuse(contents, -EINVAL);
	if (!cuckoo_update_key(map->hosts, key.words, &update, value) ||
	    cuckoo_value_expired(value))
		ret = entry_add(def, map, &update, now, value);
	cuckoo_update_release(&update);
	return ret;
}

void cuckoo_learn_refresh(const struct cuckoo_definition *def,
			  const struct cuckoo_view *view, bool swap,
			  const struct cuckoo_value *value)
{
	u32 expiry = expiry_from(def, cuckoo_now());
	struct cuckoo_packed key;
	struct cuckoo_value again;

	if (!renewal_is_due(value, expiry))
		return;
	cuckoo_key_from_view(&key, &def->contents->layout, view, swap);
	entry_renew(&def->contents->maps[view->v6], key.words, expiry, &again);
}

void cuckoo_learn_del(const struct cuckoo_definition *def,
		      const struct cuckoo_view *view, bool swap)
{
	struct cuckoo_update update;
	struct cuckoo_packed key;
	struct cuckoo_value value;

	cuckoo_key_from_view(&key, &def->contents->layout, view, swap);
	if (cuckoo_update_key(def->contents->maps[view->v6].hosts, key.words,
			      &update, &value))
		cuckoo_update_erase(&update);
	cuckoo_update_release(&update);
}
EXPORT_SYMBOL_GPL(cuckoo_learn_del);

bool cuckoo_learn_has_room(const struct cuckoo_contents *contents)
{
	return READ_ONCE(contents->dynamic.evict) ||
	       atomic_long_read(&contents->count) <
		       READ_ONCE(contents->dynamic.limit);
}

static void entry_retire(const struct cuckoo_table *table, const u32 *key,
			 const struct cuckoo_value *value, bool evicted)
{
	struct cuckoo_contents *contents =
		container_of(table->dynamic, struct cuckoo_contents, dynamic);

	cuckoo_entry_tell(contents,
			  evicted ? CUCKOO_CHANGE_EVICT : CUCKOO_CHANGE_DELETE,
			  key, table == contents->maps[1].hosts, false, value);
	cuckoo_entry_retire(contents, value);
}

void cuckoo_learn_init(struct cuckoo_contents *contents)
{
	cuckoo_dynamic_init(&contents->dynamic);
	contents->dynamic.count = &contents->count;
	contents->dynamic.long_deadlines = contents->meter;
	contents->dynamic.retire = contents->meter ? NULL : entry_retire;
	INIT_DELAYED_WORK(&contents->restock, stock_refill);
}

static unsigned int families(const struct cuckoo_contents *contents)
{
	return contents->layout.fields & CUCKOO_ADDRS ? 2 : 1;
}

int cuckoo_learn_share(struct cuckoo_contents *contents)
{
	unsigned int tables = contents->layout.prefixes ? 2 : 1, n;
	struct cuckoo_table *table;

	if (contents->shared)
		return 0;
	for (n = 0; n < families(contents) * tables; n++) {
		table = cuckoo_map_make_table(&contents->maps[n / tables],
					      n % tables);
		if (IS_ERR(table))
			return PTR_ERR(table);
		cuckoo_table_share(table);
	}
	contents->shared = true;
	return 0;
}

int cuckoo_learn_open(struct cuckoo_contents *contents,
		      const struct cuckoo_spec *spec)
{
	struct cuckoo_dynamic *dynamic = &contents->dynamic;
	bool counts = spec->flags & CUCKOO_SET_COUNTERS;
	unsigned int v6, words = contents->meter ? 2 : !!spec->timeout + counts;
	int err = cuckoo_learn_share(contents);

	if (words > dynamic->value_words)
		WRITE_ONCE(dynamic->value_words, words);
	for (v6 = 0; v6 < families(contents) && !err; v6++)
		err = cuckoo_dynamic_open(dynamic, v6,
					  contents->maps[v6].hosts);
	if (!err && counts)
		err = cuckoo_pool_reserve(&contents->counters,
					  stock_wanted(contents));
	contents->open |= !err;
	cuckoo_contents_redirect(contents);
	return err;
}
