// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/sched/signal.h>

#include "core/memory.h"
#include "core/net.h"
#include "set/set.h"

bool cuckoo_name_valid(const char *name)
{
	size_t i, length = strnlen(name, CUCKOO_NAME_SIZE);

	if (!length || length == CUCKOO_NAME_SIZE || name[0] == '-')
		return false;
	for (i = 0; i < length; i++)
		if (!(isascii(name[i]) && isalnum(name[i])) &&
		    !strchr("_.-", name[i]))
			return false;
	return !memchr_inv(name + length, 0, CUCKOO_NAME_SIZE - length);
}
EXPORT_SYMBOL_GPL(cuckoo_name_valid);

/* For whoever guards the list that the set is on, or holds its last reference. */
static struct cuckoo_contents *contents_of(struct cuckoo_set *set)
{
	return rcu_dereference_protected(set->contents, 1);
}

static struct cuckoo_set *find(struct list_head *sets, const char *name)
{
	struct cuckoo_set *set;

	list_for_each_entry(set, sets, link)
		if (!strcmp(set->name, name))
			return set;
	return NULL;
}

static struct cuckoo_set *find_after(struct list_head *sets, u64 id)
{
	struct cuckoo_set *set;

	list_for_each_entry(set, sets, link)
		if (set->id > id)
			return set;
	return NULL;
}

static bool in_use(const struct cuckoo_set *set)
{
	return atomic_read(&set->users[CUCKOO_USER_ATTACHMENT]) ||
	       atomic_read(&set->users[CUCKOO_USER_RULE]);
}

static bool defined_as(struct cuckoo_set *set,
		       const struct cuckoo_spec_ext *spec)
{
	return !memcmp(&contents_of(set)->spec, spec, sizeof(*spec));
}

static struct cuckoo_set *set_new(const char *name,
				  const struct cuckoo_spec_ext *spec,
				  void *(*alloc)(size_t size))
{
	struct cuckoo_set *set = alloc(sizeof(*set));
	struct cuckoo_contents *contents;

	if (IS_ERR(set))
		return set;
	contents = cuckoo_contents_new(spec, alloc);
	if (IS_ERR(contents)) {
		cuckoo_memory_free(set, sizeof(*set));
		return ERR_CAST(contents);
	}
	RCU_INIT_POINTER(set->contents, contents);
	INIT_LIST_HEAD(&set->link);
	refcount_set(&set->ref, 1);
	memcpy(set->name, name, sizeof(set->name));
	return set;
}

static void set_put(struct cuckoo_set *set)
{
	if (!refcount_dec_and_test(&set->ref))
		return;
	cuckoo_contents_put(contents_of(set));
	cuckoo_memory_free(set, sizeof(*set));
}

static void set_register(struct cuckoo_net *cn, struct cuckoo_set *set)
{
	lockdep_assert_held(&cn->lock);
	set->id = ++cn->last_id;
	list_move_tail(&set->link, &cn->sets);
	cn->set_count++;
}

/* Returns 1 if the set is there, 0 if it may be made, or an error. */
static int may_create(struct cuckoo_net *cn, const char *name,
		      const struct cuckoo_spec_ext *spec)
{
	struct cuckoo_set *set = find(&cn->sets, name);

	lockdep_assert_held(&cn->lock);
	if (set)
		return defined_as(set, spec) ? 1 : -EEXIST;
	return cn->set_count < CUCKOO_SETS_MAX ? 0 : -EMFILE;
}

int cuckoo_set_create(struct net *net, const char *name,
		      const struct cuckoo_spec_ext *spec)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int ret;

	/* Ask first too: repeating a create must not need memory for two. */
	mutex_lock(&cn->lock);
	ret = may_create(cn, name, spec);
	mutex_unlock(&cn->lock);
	if (ret)
		return min(ret, 0);

	set = set_new(name, spec, cuckoo_memory_alloc);
	if (IS_ERR(set))
		return PTR_ERR(set);
	mutex_lock(&cn->lock);
	ret = may_create(cn, name, spec);
	if (!ret)
		set_register(cn, set);
	mutex_unlock(&cn->lock);
	if (ret)
		set_put(set);
	return min(ret, 0);
}

int cuckoo_set_destroy(struct net *net, const char *name)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int err = 0;

	mutex_lock(&cn->lock);
	set = find(&cn->sets, name);
	if (!set) {
		err = -ENOENT;
	} else if (in_use(set)) {
		err = -EBUSY;
	} else {
		list_del(&set->link);
		cn->set_count--;
	}
	mutex_unlock(&cn->lock);
	if (!err)
		set_put(set);
	return err;
}

void cuckoo_set_discard(struct list_head *stages)
{
	struct cuckoo_set *set, *next;

	list_for_each_entry_safe(set, next, stages, link) {
		list_del(&set->link);
		set_put(set);
	}
}

void cuckoo_set_exit_net(struct net *net)
{
	cuckoo_set_discard(&cuckoo_net(net)->sets);
}

struct cuckoo_contents *cuckoo_set_open(struct net *net,
					struct list_head *stages,
					const struct cuckoo_target *target,
					struct cuckoo_info_ext *info)
{
	struct cuckoo_contents *contents = ERR_PTR(-ENOENT);
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;

	mutex_lock(&cn->lock);
	if (target->flags & CUCKOO_F_STAGED)
		set = find(stages, target->name);
	else if (info && target->flags & CUCKOO_F_NEXT)
		set = find_after(&cn->sets, info->id);
	else
		set = find(&cn->sets, target->name);
	if (set) {
		contents = contents_of(set);
		kref_get(&contents->ref);
	}
	if (set && info) {
		memcpy(info->set.name, set->name, sizeof(set->name));
		info->id = set->id;
		info->bytes = cuckoo_memory_size(sizeof(*set));
		info->attachments =
			atomic_read(&set->users[CUCKOO_USER_ATTACHMENT]);
		info->rules = atomic_read(&set->users[CUCKOO_USER_RULE]);
	}
	mutex_unlock(&cn->lock);
	return contents;
}

struct cuckoo_set *cuckoo_set_use(struct net *net, const char *name,
				  enum cuckoo_user user, u8 *fields)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;

	mutex_lock(&cn->lock);
	set = find(&cn->sets, name);
	if (set) {
		refcount_inc(&set->ref);
		atomic_inc(&set->users[user]);
		*fields = contents_of(set)->fields;
	}
	mutex_unlock(&cn->lock);
	return set ?: ERR_PTR(-ENOENT);
}
EXPORT_SYMBOL_GPL(cuckoo_set_use);

void cuckoo_set_release(struct cuckoo_set *set, enum cuckoo_user user)
{
	atomic_dec(&set->users[user]);
	set_put(set);
}
EXPORT_SYMBOL_GPL(cuckoo_set_release);

static int stage(struct list_head *stages, const char *name, u64 id,
		 const struct cuckoo_spec_ext *spec,
		 void *(*alloc)(size_t size))
{
	struct cuckoo_set *set;
	unsigned int count = 0;

	list_for_each_entry(set, stages, link) {
		if (!strcmp(set->name, name))
			return -EEXIST;
		if (++count == CUCKOO_SETS_MAX)
			return -EMFILE;
	}
	set = set_new(name, spec, alloc);
	if (IS_ERR(set))
		return PTR_ERR(set);
	set->id = id;
	list_add_tail(&set->link, stages);
	return 0;
}

static struct cuckoo_contents *open_live(struct net *net, const char *name,
					 u64 *id)
{
	struct cuckoo_contents *contents;
	struct cuckoo_info_ext info = {};

	memcpy(info.set.name, name, sizeof(info.set.name));
	contents = cuckoo_set_open(net, NULL, &info.set, &info);
	*id = info.id;
	return contents;
}

int cuckoo_set_stage(struct net *net, struct list_head *stages,
		     const char *name, const struct cuckoo_spec_ext *spec)
{
	struct cuckoo_contents *contents;
	u64 id;
	int err;

	if (spec)
		return stage(stages, name, 0, spec, cuckoo_memory_alloc);
	contents = open_live(net, name, &id);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	err = stage(stages, name, id, &contents->spec, cuckoo_memory_alloc);
	cuckoo_contents_put(contents);
	return err;
}

static int may_commit(struct cuckoo_net *cn, struct list_head *stages)
{
	unsigned int count = cn->set_count;
	struct cuckoo_set *staged, *set;

	lockdep_assert_held(&cn->lock);
	list_for_each_entry(staged, stages, link) {
		const struct cuckoo_contents *new = contents_of(staged);

		set = find(&cn->sets, staged->name);
		if (staged->id && !(set && set->id == staged->id &&
				    defined_as(set, &new->spec)))
			return -ESTALE;
		if (set && in_use(set) &&
		    contents_of(set)->fields != new->fields)
			return -EBUSY;
		if (!set && ++count > CUCKOO_SETS_MAX)
			return -EMFILE;
	}
	return 0;
}

/* A stage becomes the set, or trades contents with it and is left on the list. */
static void install(struct cuckoo_net *cn, struct cuckoo_set *staged)
{
	struct cuckoo_set *set = find(&cn->sets, staged->name);
	struct cuckoo_contents *old;

	if (!set) {
		set_register(cn, staged);
		return;
	}
	old = rcu_replace_pointer(set->contents, contents_of(staged),
				  lockdep_is_held(&cn->lock));
	RCU_INIT_POINTER(staged->contents, old);
}

int cuckoo_set_commit(struct net *net, struct list_head *stages)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *staged, *next;
	int err;

	list_for_each_entry(staged, stages, link) {
		cuckoo_contents_fit(contents_of(staged));
		if (fatal_signal_pending(current))
			return -EINTR;
	}
	mutex_lock(&cn->lock);
	err = may_commit(cn, stages);
	if (!err)
		list_for_each_entry_safe(staged, next, stages, link)
			install(cn, staged);
	mutex_unlock(&cn->lock);
	if (err || list_empty(stages))
		return err;
	synchronize_rcu();
	cuckoo_set_discard(stages);
	return 0;
}

/* Flushing is how to get back under the memory cap, so it works at the cap. */
int cuckoo_set_flush(struct net *net, const char *name)
{
	struct cuckoo_contents *contents;
	LIST_HEAD(stages);
	int err = 0;
	u64 id;

	contents = open_live(net, name, &id);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	if (contents->filter)
		cuckoo_filter_clear(contents->filter);
	else
		err = stage(&stages, name, id, &contents->spec,
			    cuckoo_memory_alloc_uncapped);
	cuckoo_contents_put(contents);
	if (!err)
		err = cuckoo_set_commit(net, &stages);
	cuckoo_set_discard(&stages);
	return err;
}
