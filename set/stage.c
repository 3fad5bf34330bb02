// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "core/memory.h"
#include "core/net.h"
#include "set/kind.h"
#include "set/stage.h"

struct stage {
	struct list_head link;
	/*
	 * In no namespace, and with the id of the set that it is bound to, or 0.
	 * A commit leaves it the contents that it replaced, or takes it.
	 */
	struct cuckoo_set *set;
	u32 flags; /* CUCKOO_F_CARRY, CUCKOO_F_RESTORE */
	bool pressing; /* the cap on memory must not stop it */
	struct cuckoo_contents *heir; /* in a commit, what is to get the counts */
};

static struct cuckoo_contents *stage_contents(const struct stage *stage)
{
	return cuckoo_set_contents(stage->set);
}

static struct stage *stage_named(struct list_head *stages, const char *name)
{
	struct stage *stage;

	list_for_each_entry(stage, stages, link)
		if (!strcmp(stage->set->name, name))
			return stage;
	return NULL;
}

struct cuckoo_set *cuckoo_stage_find(struct list_head *stages, const char *name)
{
	struct stage *stage = stage_named(stages, name);

	return stage ? stage->set : NULL;
}

bool cuckoo_stage_is_restore(struct list_head *stages, const char *name)
{
	struct stage *stage = stage_named(stages, name);

	return stage && stage->flags & CUCKOO_F_RESTORE;
}

static void stage_fit(const struct stage *stage)
{
	struct cuckoo_contents *contents = stage_contents(stage);

	if (contents->kind->fit)
		contents->kind->fit(contents);
}

void cuckoo_stage_discard(struct list_head *stages, const char *name)
{
	struct stage *stage, *next;

	list_for_each_entry_safe(stage, next, stages, link) {
		if (name && strcmp(stage->set->name, name))
			continue;
		list_del(&stage->link);
		if (stage->set)
			cuckoo_set_put(stage->set);
		kfree(stage);
	}
}

static int stages_have_room(struct list_head *stages, const char *name)
{
	unsigned int count = 0;
	struct stage *stage;

	list_for_each_entry(stage, stages, link)
		count++;
	if (cuckoo_stage_find(stages, name))
		return -EEXIST;
	return count < CUCKOO_SETS_MAX ? 0 : -EMFILE;
}

/* Stages the name, flags, id, note and definition that @like has. */
static int stage_new(struct list_head *stages, const struct cuckoo_info *like,
		     void *(*alloc)(size_t size))
{
	int err = stages_have_room(stages, like->set.name);
	struct stage *stage;

	if (err)
		return err;
	stage = kzalloc(sizeof(*stage), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!stage)
		return -ENOMEM;
	stage->set = cuckoo_set_new(like->set.name, &like->spec, alloc);
	if (IS_ERR(stage->set)) {
		err = PTR_ERR(stage->set);
		kfree(stage);
		return err;
	}
	stage->flags = like->set.flags;
	stage->pressing = stage->flags & CUCKOO_F_RESTORE ||
			  alloc == cuckoo_memory_alloc_uncapped;
	stage->set->id = like->id;
	stage->set->note = like->note;
	list_add_tail(&stage->link, stages);
	return 0;
}

int cuckoo_stage_begin(struct net *net, struct list_head *stages,
		       const struct cuckoo_target *target,
		       const struct cuckoo_spec *spec)
{
	struct cuckoo_info like = { *target };
	struct cuckoo_contents *live, *fresh;
	int err;

	live = cuckoo_set_open(net, target, spec ? NULL : &like);
	if (!spec && IS_ERR(live))
		return PTR_ERR(live);
	if (spec)
		like.spec = *spec;
	else
		like.note = (struct cuckoo_note){ ktime_get_real_seconds(),
						  like.note.flags };
	/* A restore fills one set after another, and need not keep their slack. */
	if (target->flags & CUCKOO_F_RESTORE && !list_empty(stages))
		stage_fit(list_last_entry(stages, struct stage, link));

	err = stage_new(stages, &like, cuckoo_memory_alloc);
	if (!err) {
		fresh = stage_contents(
			list_last_entry(stages, struct stage, link));
		/* No load loses its own keys. */
		fresh->learning.dynamic.evict = false;
		if (target->flags & CUCKOO_F_RESTORE)
			fresh->limit = LONG_MAX;
		if (target->flags & CUCKOO_F_CARRY && !IS_ERR(live) &&
		    fresh->kind->inherit && cuckoo_contents_alike(fresh, live))
			fresh->kind->inherit(fresh, live);
	}
	if (!IS_ERR(live))
		cuckoo_contents_put(live);
	return err;
}

static int stage_suit_users(const struct stage *stage, struct cuckoo_set *set)
{
	struct cuckoo_memory_scope scope;
	int err;

	if (stage->pressing)
		cuckoo_memory_begin_restore(&scope);
	err = cuckoo_set_prepare(set, stage_contents(stage));
	if (stage->pressing)
		cuckoo_memory_end_restore(&scope);
	return err;
}

static int stages_may_commit(struct cuckoo_net *cn, struct list_head *stages)
{
	unsigned int count = cn->set_count;
	struct stage *stage;

	list_for_each_entry(stage, stages, link) {
		struct cuckoo_set *set = cuckoo_set_find(cn, stage->set->name);
		const struct cuckoo_contents *fresh = stage_contents(stage);
		u64 bound = stage->set->id;
		int err;

		if (bound && !(set && set->id == bound &&
			       cuckoo_set_defined_as(set, &fresh->spec)))
			return -ESTALE;
		err = set ? stage_suit_users(stage, set) : 0;
		if (err)
			return err;
		if (!set && ++count > CUCKOO_SETS_MAX)
			return -EMFILE;
	}
	return 0;
}

/* Returns whether it replaced contents. */
static bool stage_install(struct cuckoo_net *cn, struct stage *stage)
{
	struct cuckoo_set *set = cuckoo_set_find(cn, stage->set->name);
	struct cuckoo_contents *fresh = stage_contents(stage);

	/* A restore had no limit until now. */
	cuckoo_contents_define(fresh, &fresh->spec);
	if (!set) {
		cuckoo_set_register(cn, stage->set);
		stage->set = NULL;
		return false;
	}
	cuckoo_set_trade_contents(cn, set, stage->set);
	if (stage->flags & CUCKOO_F_CARRY && fresh->kind->carry &&
	    cuckoo_contents_alike(fresh, stage_contents(stage)))
		stage->heir = cuckoo_set_hold(set, NULL);
	return true;
}

static size_t stage_replaced_bytes(struct net *net, const struct stage *stage)
{
	struct cuckoo_info info = { .set.flags = CUCKOO_F_ROUGH };
	struct cuckoo_contents *live;

	memcpy(info.set.name, stage->set->name, sizeof(info.set.name));
	live = cuckoo_set_open(net, &info.set, &info);
	if (IS_ERR(live))
		return 0;
	live->kind->info(live, &info);
	cuckoo_contents_put(live);
	return info.bytes;
}

static int stages_prepare(struct net *net, struct list_head *stages)
{
	bool restoring = false;
	struct stage *stage;
	size_t replaced = 0;

	list_for_each_entry(stage, stages, link) {
		stage_fit(stage);
		if (fatal_signal_pending(current))
			return -EINTR;
		restoring |= stage->flags & CUCKOO_F_RESTORE;
	}
	if (!restoring)
		return 0;
	list_for_each_entry(stage, stages, link)
		replaced += stage_replaced_bytes(net, stage);
	return cuckoo_memory_restore_fits(replaced) ? 0 : -ENOBUFS;
}

int cuckoo_stage_commit(struct net *net, struct list_head *stages)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	bool replaced = false;
	struct stage *stage;
	int err;

	err = stages_prepare(net, stages);
	if (err)
		return err;
	mutex_lock(&cn->lock);
	err = stages_may_commit(cn, stages);
	if (!err)
		list_for_each_entry(stage, stages, link)
			replaced |= stage_install(cn, stage);
	mutex_unlock(&cn->lock);
	if (err)
		return err;
	if (replaced) {
		cuckoo_summary_settle(&cn->summary);
		synchronize_rcu();
	}
	/* Only now have the old counts stopped rising. */
	list_for_each_entry(stage, stages, link) {
		if (!stage->heir)
			continue;
		stage->heir->kind->carry(stage->heir, stage_contents(stage));
		cuckoo_contents_put(stage->heir);
	}
	cuckoo_stage_discard(stages, NULL);
	return 0;
}

/* A meter's tables come with it, and not from the allocator that it is given. */
static int stage_empty(struct list_head *stages, const struct cuckoo_info *like)
{
	struct cuckoo_memory_scope scope;
	int err;

	cuckoo_memory_begin_restore(&scope);
	err = stage_new(stages, like, cuckoo_memory_alloc_uncapped);
	cuckoo_memory_end_restore(&scope);
	return err;
}

/* Flushing is how to get back under the memory cap, so it works at the cap. */
int cuckoo_stage_flush(struct net *net, const struct cuckoo_target *target)
{
	struct cuckoo_info like = {};
	struct cuckoo_contents *live;
	LIST_HEAD(stages);
	int err;

	live = cuckoo_set_open(net, target, &like);
	if (IS_ERR(live))
		return PTR_ERR(live);
	if (live->kind->clear)
		err = live->kind->clear(live);
	else
		err = stage_empty(&stages, &like) ?:
			      cuckoo_stage_commit(net, &stages);
	cuckoo_stage_discard(&stages, NULL);
	cuckoo_contents_put(live);
	return err;
}
