// SPDX-License-Identifier: GPL-2.0
/* What all kinds of set have in common: a definition, a lifetime and a lookup. */
#include <linux/memcontrol.h>

#include "core/memory.h"
#include "set/kind.h"
#include "set/meter.h"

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

bool cuckoo_contents_lookup(const struct cuckoo_contents *contents,
			    const struct cuckoo_view *view, bool swap,
			    struct cuckoo_value *value)
{
	u32 key[CUCKOO_KEY_WORDS] __uninitialized;
	u16 fields = contents->layout.fields;
	unsigned int words;

	if (contents->direct && cuckoo_fields_one_address(fields)) {
		const u8 *address = (fields == CUCKOO_SADDR) != swap ?
					    view->saddr :
					    view->daddr;
		int found =
			view->v6 ? address_try(contents, address, true, value) :
				   address_try(contents, address, false, value);

		if (likely(found != CUCKOO_AGAIN))
			return found >= 0;
	}
	words = cuckoo_key_from_view(key, &contents->layout, view, swap);
	if (contents->meter) {
		*value = (struct cuckoo_value){};
		return cuckoo_meter_spend(contents->meter, view->v6, key);
	}
	if (contents->filter) {
		*value = (struct cuckoo_value){};
		return cuckoo_approximate_holds(contents, key, words);
	}
	return cuckoo_map_lookup(&contents->maps[view->v6], key, words, 0,
				 value) >= 0;
}
EXPORT_SYMBOL_GPL(cuckoo_contents_lookup);

bool cuckoo_action_valid(const struct cuckoo_action *action)
{
	if (action->type == CUCKOO_ACTION_MARK)
		return !(action->mark & ~action->mask);
	return action->type <= CUCKOO_ACTION_REJECT && !action->mark &&
	       !action->mask;
}

bool cuckoo_rate_valid(const struct cuckoo_rate *rate)
{
	return (rate->seconds == 1 || rate->seconds == 60 ||
		rate->seconds == 3600) &&
	       rate->count &&
	       rate->count <= (u64)CUCKOO_RATE_MAX * rate->seconds;
}

const struct cuckoo_kind *cuckoo_spec_kind(const struct cuckoo_spec *spec)
{
	if (spec->flags & CUCKOO_SET_METER)
		return &cuckoo_metered_kind;
	if (spec->flags & CUCKOO_SET_FILTER)
		return &cuckoo_approximate_kind;
	return &cuckoo_exact_kind;
}

int cuckoo_spec_check(const struct cuckoo_spec *spec)
{
	struct cuckoo_key_layout layout;

	if (cuckoo_key_layout_init(&layout, spec) || !spec->action.type ||
	    !cuckoo_action_valid(&spec->action) ||
	    spec->flags & ~(CUCKOO_SET_COUNTERS | CUCKOO_SET_FILTER |
			    CUCKOO_SET_EVICT | CUCKOO_SET_METER) ||
	    (!(spec->flags & CUCKOO_SET_METER) &&
	     (spec->rate.count || spec->rate.seconds || spec->burst)) ||
	    memchr_inv(spec->reserved, 0, sizeof(spec->reserved)))
		return -EINVAL;
	if (spec->timeout > CUCKOO_TIMEOUT_MAX)
		return -ERANGE;
	return cuckoo_spec_kind(spec)->check_spec(spec);
}

void cuckoo_contents_define(struct cuckoo_contents *contents,
			    const struct cuckoo_spec *spec)
{
	struct cuckoo_action *action =
		&contents->actions[contents->action == contents->actions];

	*action = spec->action;
	/* Pairs with the dependent load in cuckoo_contents_action(). */
	smp_store_release(&contents->action, action);
	contents->spec.action = spec->action;
	contents->spec.limit = spec->limit;
	contents->spec.rate = spec->rate;
	contents->spec.burst = spec->burst;
	WRITE_ONCE(contents->spec.timeout, spec->timeout);
	WRITE_ONCE(contents->spec.flags, spec->flags);
	WRITE_ONCE(contents->limit,
		   min_t(u64, spec->limit ?: LONG_MAX, LONG_MAX));
	WRITE_ONCE(contents->learning.dynamic.limit, contents->limit);
	WRITE_ONCE(contents->learning.dynamic.evict,
		   spec->flags & CUCKOO_SET_EVICT);
}

struct cuckoo_action
cuckoo_contents_own_action(const struct cuckoo_contents *contents,
			   const struct cuckoo_attrs *attrs)
{
	struct cuckoo_action action = attrs->action;

	if (action.type) {
		rcu_read_lock();
		if (!memcmp(&action, READ_ONCE(contents->action),
			    sizeof(action)))
			action = (struct cuckoo_action){};
		rcu_read_unlock();
	}
	return action;
}

struct cuckoo_contents *cuckoo_contents_new(const struct cuckoo_spec *spec,
					    void *(*alloc)(size_t size))
{
	struct cuckoo_contents *contents = alloc(sizeof(*contents));
	int err;

	if (IS_ERR(contents))
		return contents;
	cuckoo_key_layout_init(&contents->layout, spec);
	contents->kind = cuckoo_spec_kind(spec);
	contents->spec = *spec;
	cuckoo_contents_define(contents, spec);
	contents->memcg = get_mem_cgroup_from_mm(current->mm);
	err = contents->kind->init(contents);
	if (err) {
		mem_cgroup_put(contents->memcg);
		cuckoo_memory_free(contents, sizeof(*contents));
		return ERR_PTR(err);
	}
	kref_init(&contents->ref);
	init_rwsem(&contents->writers);
	return contents;
}

static void contents_release(struct kref *ref)
{
	struct cuckoo_contents *contents =
		container_of(ref, struct cuckoo_contents, ref);

	contents->kind->destroy(contents);
	mem_cgroup_put(contents->memcg);
	cuckoo_memory_free(contents, sizeof(*contents));
}

void cuckoo_contents_put(struct cuckoo_contents *contents)
{
	might_sleep();
	kref_put(&contents->ref, contents_release);
}
