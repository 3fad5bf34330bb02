// SPDX-License-Identifier: GPL-2.0
/* The life of contents, their definition, the general lookup, and looking them over. */
#include <linux/math64.h>
#include <linux/memcontrol.h>

#include "cuckoo_filter.h"
#include "set/entry.h"
#include "set/units.h"

/* The commonest key gets a lookup with its length built in. */
static __always_inline int address_try(const struct cuckoo_contents *contents,
				       const u8 *address, bool v6,
				       struct cuckoo_value *value)
{
	u32 key[4] = {};

	cuckoo_put_address(key, address, v6);
	return cuckoo_map_try(&contents->maps[v6], key,
			      cuckoo_address_words(v6), false, value);
}

/* A saved filter may hold the cut key of an address that the netmask spares. */
static bool filter_holds(const struct cuckoo_contents *contents,
			 const struct cuckoo_packed *key)
{
	unsigned int cut = contents->layout.cut[key->v6];
	struct cuckoo_packed network __uninitialized;

	/* Pairs with the release in cuckoo_contents_clear_filter(). */
	if (smp_load_acquire(&contents->blank))
		return false;
	if (cuckoo_filter_lookup(contents->filter, key->words, key->length))
		return true;
	if (cuckoo_key_cut_bits(&contents->layout, key->words, key->v6) == cut)
		return false;
	network = *key;
	cuckoo_key_cut(network.words, true, cut);
	return cuckoo_filter_lookup(contents->filter, network.words,
				    key->length);
}

int cuckoo_contents_find(const struct cuckoo_definition *def,
			 const struct cuckoo_packed *key,
			 struct cuckoo_value *value)
{
	const struct cuckoo_contents *contents = def->contents;
	const struct cuckoo_map *map = &contents->maps[key->v6];
	bool found;

	if (contents->meter)
		found = cuckoo_table_retry(map->hosts, key->words, value) &&
			cuckoo_meter_is_over(def, value);
	else if (contents->filter)
		found = filter_holds(contents, key);
	else
		return cuckoo_map_lookup(map, key->words, key->length,
					 key->host_bits, value);
	*value = (struct cuckoo_value){};
	return found ? 0 : CUCKOO_ABSENT;
}

/*
 * An appended entry wins unless a live one is longer. It counts in the cell of the
 * live entry that it replaces, as the numbers in its own value mean nothing there.
 */
static noinline bool appended_lookup(const struct cuckoo_contents *appended,
				     const struct cuckoo_view *view, bool swap,
				     int live_bits, struct cuckoo_value *value)
{
	struct cuckoo_attrs attrs = {};
	struct cuckoo_packed key;
	struct cuckoo_value own;
	int bits;

	cuckoo_key_from_view(&key, &appended->layout, view, swap);
	bits = cuckoo_contents_find(appended->def, &key, &own);
	if (bits < 0 || (live_bits >= 0 && live_bits < bits))
		return live_bits >= 0;
	if (bits == live_bits)
		attrs.cell = cuckoo_value_unpack(value).cell;
	attrs.action = cuckoo_value_unpack(&own).action;
	*value = cuckoo_value_pack(&attrs);
	return true;
}

bool cuckoo_lookup(const struct cuckoo_definition *def,
		   const struct cuckoo_view *view, bool swap, u32 tokens,
		   struct cuckoo_value *value)
{
	const struct cuckoo_contents *appended, *contents = def->contents;
	struct cuckoo_packed key __uninitialized;
	u16 fields = contents->layout.fields;
	int found;

	if (READ_ONCE(contents->direct) && cuckoo_fields_one_address(fields)) {
		const u8 *address = (fields == CUCKOO_SADDR) != swap ?
					    view->saddr :
					    view->daddr;

		found = view->v6 ? address_try(contents, address, true, value) :
				   address_try(contents, address, false, value);
		if (likely(found != CUCKOO_AGAIN))
			return found >= 0;
	}
	cuckoo_key_from_view(&key, &contents->layout, view, swap);
	if (contents->meter && tokens) {
		*value = (struct cuckoo_value){};
		return cuckoo_meter_spend(def, key.v6, key.words, tokens);
	}
	/* Pairs with the release in cuckoo_entries_append(). */
	appended = smp_load_acquire(&def->appended);
	found = cuckoo_contents_find(def, &key, value);
	if (unlikely(appended))
		return appended_lookup(appended, view, swap, found, value);
	return found >= 0;
}

bool cuckoo_action_valid(const struct cuckoo_action *action)
{
	if (action->type == CUCKOO_ACTION_MARK)
		return !(action->mark & ~action->mask);
	return action->type <= CUCKOO_ACTION_REJECT && !action->mark &&
	       !action->mask;
}

/* Whether @count of @unit is from 1 to so many @packets, or @bits. */
static bool amount_valid(u32 count, u8 unit, u64 packets, u64 bits)
{
	return count && unit <= CUCKOO_UNIT_TIB &&
	       count <= (unit ? div64_u64(bits, cuckoo_unit_bits(unit)) :
				packets);
}

bool cuckoo_rate_valid(const struct cuckoo_rate *rate, enum cuckoo_unit unit)
{
	return rate->seconds <= CUCKOO_PERIOD_MAX &&
	       amount_valid(rate->count, unit,
			    (u64)CUCKOO_RATE_MAX * rate->seconds,
			    CUCKOO_BIT_RATE_MAX * rate->seconds);
}

static bool meter_valid(const struct cuckoo_spec *spec)
{
	return cuckoo_rate_valid(&spec->rate, spec->rate_unit) &&
	       amount_valid(spec->burst, spec->burst_unit, CUCKOO_RATE_MAX,
			    8 * CUCKOO_BURST_BYTES_MAX) &&
	       (spec->rate_unit ? spec->burst_unit >= CUCKOO_UNIT_BYTE :
				  !spec->burst_unit) &&
	       spec->limit && !spec->bits;
}

static bool quota_valid(const struct cuckoo_spec *spec)
{
	if (!(spec->flags & CUCKOO_SET_QUOTA))
		return !spec->quota;
	return spec->flags & CUCKOO_SET_COUNTERS && spec->quota &&
	       spec->quota <= CUCKOO_QUOTA_MAX;
}

static bool spec_size_valid(const struct cuckoo_spec *spec)
{
	if (spec->flags & CUCKOO_SET_METER)
		return meter_valid(spec);
	if (!quota_valid(spec) || spec->burst || spec->rate_unit ||
	    spec->burst_unit)
		return false;
	if (spec->flags & CUCKOO_SET_FILTER)
		return spec->limit && spec->limit <= CUCKOO_CAPACITY_MAX &&
		       (spec->bits == 8 || spec->bits == 12 ||
			spec->bits == 16);
	return !spec->bits &&
	       (spec->limit || !(spec->flags & CUCKOO_SET_EVICT));
}

int cuckoo_spec_check(const struct cuckoo_spec *spec)
{
	const u32 bare = CUCKOO_SET_FILTER | CUCKOO_SET_METER;
	struct cuckoo_key_layout layout;

	if (cuckoo_key_layout_init(&layout, spec) || !spec->action.type ||
	    !cuckoo_action_valid(&spec->action) || !spec_size_valid(spec) ||
	    spec->flags & ~(bare | CUCKOO_SET_COUNTERS | CUCKOO_SET_EVICT |
			    CUCKOO_SET_QUOTA))
		return -EINVAL;
	if (spec->timeout > CUCKOO_TIMEOUT_MAX)
		return -ERANGE;
	if (spec->flags & bare && (spec->timeout || hweight32(spec->flags) > 1))
		return -EOPNOTSUPP;
	return 0;
}

struct cuckoo_definition *
cuckoo_definition_next(struct cuckoo_contents *contents,
		       const struct cuckoo_spec *spec)
{
	struct cuckoo_definition *def =
		&contents->defs[contents->def == contents->defs];

	*def = (struct cuckoo_definition){ *spec, contents };
	return def;
}

void cuckoo_definition_enact(struct cuckoo_definition *def)
{
	struct cuckoo_contents *contents = def->contents;

	WRITE_ONCE(contents->dynamic.limit,
		   min_t(u64, def->spec.limit ?: LONG_MAX, LONG_MAX));
	WRITE_ONCE(contents->dynamic.evict,
		   def->spec.flags & (CUCKOO_SET_EVICT | CUCKOO_SET_METER));
	if (contents->def == def)
		return;
	/* Until the store, packets run a meter's old clock past the new one's start. */
	local_bh_disable();
	if (contents->meter)
		cuckoo_meter_start(def, contents->def);
	/* Pairs with the acquire in cuckoo_contents_def(). */
	smp_store_release(&contents->def, def);
	local_bh_enable();
	cuckoo_contents_redirect(contents);
}

void cuckoo_contents_redirect(struct cuckoo_contents *contents)
{
	const struct cuckoo_key_layout *layout = &contents->layout;

	WRITE_ONCE(contents->direct,
		   !layout->reversed && !layout->cut[0] && !layout->cut[1] &&
			   !contents->filter && !contents->open &&
			   !contents->def->appended);
}

static void contents_release(struct kref *ref)
{
	struct cuckoo_contents *contents =
		container_of(ref, struct cuckoo_contents, ref);
	struct cuckoo_account account;

	cancel_delayed_work_sync(&contents->restock);
	cancel_delayed_work_sync(&contents->expiry.worker);
	cuckoo_dynamic_destroy(&contents->dynamic);
	cuckoo_filter_free(contents->filter);
	cuckoo_map_destroy(&contents->maps[0]);
	cuckoo_map_destroy(&contents->maps[1]);
	cuckoo_pool_destroy(&contents->counters);
	cuckoo_comments_destroy(&contents->comments);
	account = contents->account;
	cuckoo_free(&account, contents, sizeof(*contents));
	mem_cgroup_put(account.memcg);
}

void cuckoo_contents_put(struct cuckoo_contents *contents)
{
	might_sleep();
	if (contents)
		kref_put(&contents->ref, contents_release);
}

static void contents_init(struct cuckoo_contents *contents,
			  const struct cuckoo_spec *spec)
{
	struct cuckoo_account *account = &contents->account;
	unsigned int v6;

	account->memcg = get_mem_cgroup_from_mm(current->mm);
	kref_init(&contents->ref);
	init_rwsem(&contents->writers);
	contents->meter = spec->flags & CUCKOO_SET_METER;
	contents->has_cells = spec->flags & CUCKOO_SET_COUNTERS;
	cuckoo_key_layout_init(&contents->layout, spec);
	for (v6 = 0; v6 < ARRAY_SIZE(contents->maps); v6++)
		cuckoo_map_setup(&contents->maps[v6], account,
				 contents->layout.words[v6], v6);
	cuckoo_pool_init(&contents->counters, account, CUCKOO_CELL_MAX);
	cuckoo_comments_init(&contents->comments, account);
	cuckoo_expiry_init(&contents->expiry);
	cuckoo_learn_init(contents);
	cuckoo_definition_enact(cuckoo_definition_next(contents, spec));
}

struct cuckoo_contents *cuckoo_contents_new(enum cuckoo_tenant tenant,
					    const struct cuckoo_spec *spec)
{
	struct cuckoo_account account = { .tenant = tenant, .reserve = true };
	struct cuckoo_contents *contents;
	struct cuckoo_filter *filter;
	int err = 0;

	contents = cuckoo_alloc(&account, sizeof(*contents), 0);
	if (IS_ERR(contents))
		return contents;
	contents->account = account;
	contents_init(contents, spec);
	if (contents->meter) {
		err = cuckoo_learn_open(contents, spec);
	} else if (spec->flags & CUCKOO_SET_FILTER) {
		filter = cuckoo_filter_new(&contents->account, spec->limit,
					   spec->bits);
		err = PTR_ERR_OR_ZERO(filter);
		contents->filter = err ? NULL : filter;
		cuckoo_contents_redirect(contents);
	}
	if (!err)
		return contents;
	cuckoo_contents_put(contents);
	return ERR_PTR(err);
}

struct cuckoo_contents *cuckoo_contents_copy(struct cuckoo_contents *filter)
{
	struct cuckoo_spec spec = cuckoo_contents_spec(filter);
	struct cuckoo_contents *copy =
		cuckoo_contents_new(filter->account.tenant, &spec);

	if (!IS_ERR(copy))
		cuckoo_filter_copy(copy->filter, filter->filter);
	return copy;
}

int cuckoo_contents_bar_marks(struct cuckoo_contents *contents)
{
	if (atomic_read(&contents->marks) > 0 && cuckoo_expiry_sweep(contents))
		return -EINTR;
	return atomic_cmpxchg(&contents->marks, 0, -1) > 0 ? -EPROTOTYPE : 0;
}

void cuckoo_contents_allow_marks(struct cuckoo_contents *contents)
{
	atomic_cmpxchg(&contents->marks, -1, 0);
}

void cuckoo_contents_fit(struct cuckoo_contents *contents)
{
	cuckoo_map_fit(&contents->maps[0]);
	cuckoo_map_fit(&contents->maps[1]);
}

void cuckoo_contents_zero(struct cuckoo_contents *contents)
{
	struct cuckoo_dynamic *dynamic = &contents->dynamic;
	unsigned int what;

	cuckoo_pool_zero(&contents->counters);
	for (what = 0; what < CUCKOO_WRITES; what++)
		atomic64_add(-cuckoo_dynamic_read(dynamic, what),
			     &dynamic->others[what]);
}

u64 cuckoo_contents_count(struct cuckoo_contents *contents)
{
	return contents->filter ? cuckoo_filter_count(contents->filter) :
				  atomic_long_read(&contents->count);
}

/* A second array might not fit in the machine, so readers look away meanwhile. */
void cuckoo_contents_clear_filter(struct cuckoo_contents *contents)
{
	down_write(&contents->writers);
	/* The flag is seen before any bucket is cleared. */
	smp_store_mb(contents->blank, true);
	cuckoo_filter_clear(contents->filter);
	/* Pairs with the acquire in filter_holds(). */
	smp_store_release(&contents->blank, false);
	up_write(&contents->writers);
}

static int value_check(struct cuckoo_visit *visit, void *context)
{
	struct cuckoo_attrs attrs = cuckoo_value_unpack(&visit->value);
	const struct cuckoo_contents *contents = visit->contents;
	bool counts = contents->def->spec.flags & CUCKOO_SET_COUNTERS;
	u32 earliest =
		atomic_read(&contents->expiry.earliest[visit->cursor.shard]);
	const char **fault = context;

	if (!cuckoo_action_valid(&attrs.action))
		*fault = "an entry's action is not valid";
	else if (attrs.expiry && attrs.expiry < earliest)
		*fault = "the sweep does not expect an entry's expiry";
	else if (!cuckoo_value_expired(&visit->value) &&
		 (attrs.cell ? !contents->has_cells : counts))
		*fault = "an entry and its set disagree about counters";
	return *fault ? -EUCLEAN : 0;
}

static u64 packet_writes(struct cuckoo_contents *contents)
{
	return cuckoo_dynamic_read(&contents->dynamic, CUCKOO_ADDED) +
	       cuckoo_dynamic_read(&contents->dynamic, CUCKOO_REFUSED);
}

static const char *maps_check(struct cuckoo_contents *contents)
{
	u64 count = 0, writes = packet_writes(contents);
	long before = atomic_long_read(&contents->count);
	const char *fault;

	fault = cuckoo_map_check(&contents->maps[0], &count) ?:
			cuckoo_map_check(&contents->maps[1], &count);
	if (fault || (!contents->meter &&
		      cuckoo_walk(contents, true, value_check, &fault)))
		return fault;
	if (count == before || before != atomic_long_read(&contents->count))
		return NULL;
	/* Packets do not stop for a check, and one that adds a key counts it last. */
	synchronize_rcu();
	return writes == packet_writes(contents) ? "the set's count is wrong" :
						   NULL;
}

const char *cuckoo_contents_check(struct cuckoo_contents *contents)
{
	const char *fault = NULL;

	if (contents->filter)
		return cuckoo_filter_check(contents->filter);
	if (down_write_killable(&contents->writers))
		return NULL;
	if (!mutex_lock_killable(&contents->expiry.sweeping)) {
		fault = maps_check(contents);
		mutex_unlock(&contents->expiry.sweeping);
	}
	up_write(&contents->writers);
	return fault;
}

void cuckoo_contents_stats(struct cuckoo_contents *contents,
			   struct cuckoo_bucket_stats *stats)
{
	struct cuckoo_map *map;

	if (contents->filter)
		cuckoo_filter_bucket_stats(contents->filter, stats);
	cuckoo_expiry_sweep(contents);
	for (map = contents->maps; map < contents->maps + 2; map++) {
		if (cuckoo_map_table(&map->hosts))
			cuckoo_table_bucket_stats(map->hosts, stats);
		if (cuckoo_map_table(&map->prefixes))
			cuckoo_table_bucket_stats(map->prefixes, stats);
	}
}

int cuckoo_contents_explain(struct cuckoo_contents *contents,
			    const struct cuckoo_packed *key,
			    struct cuckoo_insert_plan *plan)
{
	struct cuckoo_map *map = &contents->maps[key->v6];
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	int err;

	if (contents->filter)
		return cuckoo_filter_plan(contents->filter, key->words,
					  key->length, plan);
	err = cuckoo_expiry_sweep(contents);
	if (err)
		return err;
	if (cuckoo_map_seek(map, key->words, key->host_bits, CUCKOO_READING,
			    &cursor, &value) < 0) {
		plan->outcome = CUCKOO_INSERT_GROW;
		return 0;
	}
	err = cuckoo_cursor_explain(&cursor, plan);
	cuckoo_map_leave(map, &cursor);
	return err;
}
