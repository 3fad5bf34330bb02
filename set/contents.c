// SPDX-License-Identifier: GPL-2.0
/* What all kinds of set have in common: a definition, a lifetime and a lookup. */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "core/memory.h"
#include "set/kind.h"

bool cuckoo_contents_lookup(const struct cuckoo_contents *contents,
			    const struct cuckoo_view *view, bool swap,
			    struct cuckoo_value *value)
{
	u32 key[CUCKOO_KEY_WORDS];
	unsigned int words;

	words = cuckoo_key_from_view(key, &contents->layout, view, swap);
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

static const struct cuckoo_kind *kind_of(const struct cuckoo_spec_ext *spec)
{
	if (spec->flags & CUCKOO_SET_FILTER)
		return &cuckoo_approximate_kind;
	return &cuckoo_exact_kind;
}

int cuckoo_spec_check(const struct cuckoo_spec_ext *spec)
{
	struct cuckoo_key_layout layout;

	if (cuckoo_key_layout_init(&layout, spec) || !spec->action.type ||
	    !cuckoo_action_valid(&spec->action) ||
	    spec->flags & ~(CUCKOO_SET_COUNTERS | CUCKOO_SET_FILTER) ||
	    spec->rate.count || spec->rate.seconds || spec->burst ||
	    memchr_inv(spec->reserved, 0, sizeof(spec->reserved)))
		return -EINVAL;
	if (spec->timeout > CUCKOO_TIMEOUT_MAX)
		return -ERANGE;
	return kind_of(spec)->check_spec(spec);
}

struct cuckoo_contents *cuckoo_contents_new(const struct cuckoo_spec_ext *spec,
					    void *(*alloc)(size_t size))
{
	struct cuckoo_contents *contents = alloc(sizeof(*contents));
	int err;

	if (IS_ERR(contents))
		return contents;
	cuckoo_key_layout_init(&contents->layout, spec);
	contents->kind = kind_of(spec);
	contents->spec = *spec;
	contents->action = &contents->spec.action;
	contents->limit = min_t(u64, spec->limit ?: LONG_MAX, LONG_MAX);
	err = contents->kind->init(contents);
	if (err) {
		cuckoo_memory_free(contents, sizeof(*contents));
		return ERR_PTR(err);
	}
	kref_init(&contents->ref);
	init_rwsem(&contents->writers);
	contents->memcg = get_mem_cgroup_from_mm(current->mm);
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
