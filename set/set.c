// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>

#include "core/memory.h"
#include "core/net.h"
#include "packet/options.h"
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

struct cuckoo_set *cuckoo_set_find(struct cuckoo_net *cn, const char *name)
{
	struct cuckoo_set *set;

	lockdep_assert_held(&cn->lock);
	list_for_each_entry(set, &cn->sets, link)
		if (!strcmp(set->name, name))
			return set;
	return NULL;
}

static struct cuckoo_set *set_after(struct cuckoo_net *cn, u64 id)
{
	struct cuckoo_set *set;

	lockdep_assert_held(&cn->lock);
	list_for_each_entry(set, &cn->sets, link)
		if (set->id > id)
			return set;
	return NULL;
}

static int set_users(const struct cuckoo_set *set, unsigned int use)
{
	return atomic_read(&set->users[__ffs(use)]);
}

static void set_count_users(struct cuckoo_set *set, unsigned int uses, int more)
{
	for (; uses; uses &= uses - 1)
		atomic_add(more, &set->users[__ffs(uses)]);
}

static unsigned int set_uses(const struct cuckoo_set *set)
{
	unsigned int use, uses = 0;

	for (use = 1; use < BIT(CUCKOO_USES); use <<= 1)
		uses |= set_users(set, use) ? use : 0;
	return uses;
}

/* Whether a set with this definition can serve them all. */
static int uses_check(unsigned int uses, const struct cuckoo_spec *spec)
{
	if ((uses & CUCKOO_USE_ADD && cuckoo_write_conflict(spec, true)) ||
	    (uses & CUCKOO_USE_REFRESH && cuckoo_write_conflict(spec, false)) ||
	    (uses & CUCKOO_USE_DEL && spec->flags & CUCKOO_SET_FILTER))
		return -EOPNOTSUPP;
	if (uses & CUCKOO_USE_DRY_RUN && uses & CUCKOO_USE_RULE &&
	    spec->flags & CUCKOO_SET_METER)
		return -EBUSY;
	return 0;
}

/* Readies @contents, which have @spec or soon will, for packets to write. */
static int uses_provide(unsigned int uses, struct cuckoo_contents *contents,
			const struct cuckoo_spec *spec)
{
	if (contents->meter)
		return 0;
	if (uses & (CUCKOO_USE_ADD | CUCKOO_USE_DEL))
		return cuckoo_learn_open(contents, spec);
	return uses & CUCKOO_USE_REFRESH ? cuckoo_learn_share(contents) : 0;
}

static bool set_in_use(const struct cuckoo_set *set)
{
	return set_users(set, CUCKOO_USE_ATTACHMENT) ||
	       set_users(set, CUCKOO_USE_RULE);
}

bool cuckoo_set_defined_as(struct cuckoo_set *set,
			   const struct cuckoo_spec *spec)
{
	return !memcmp(&cuckoo_set_contents(set)->spec, spec, sizeof(*spec));
}

int cuckoo_set_prepare(struct cuckoo_set *set, struct cuckoo_contents *new)
{
	const struct cuckoo_contents *old = cuckoo_set_contents(set);

	if (!set_in_use(set))
		return 0;
	if (old->layout.fields != new->layout.fields ||
	    !old->meter != !new->meter || uses_check(set_uses(set), &new->spec))
		return -EBUSY;
	return uses_provide(set_uses(set), new, &new->spec);
}

struct cuckoo_set *cuckoo_set_new(const char *name,
				  const struct cuckoo_spec *spec,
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
	refcount_set(&set->ref, 1);
	memcpy(set->name, name, sizeof(set->name));
	return set;
}

void cuckoo_set_put(struct cuckoo_set *set)
{
	if (!refcount_dec_and_test(&set->ref))
		return;
	cuckoo_contents_put(cuckoo_set_contents(set));
	cuckoo_memory_free(set, sizeof(*set));
}

void cuckoo_set_register(struct cuckoo_net *cn, struct cuckoo_set *set)
{
	lockdep_assert_held(&cn->lock);
	set->id = ++cn->last_id;
	list_add_tail(&set->link, &cn->sets);
	cn->set_count++;
}

/* Before a change to what packets see of the set, or to who may add to it, */
static void set_forget(struct cuckoo_set *set)
{
	if (set->summarized)
		cuckoo_summary_forget(&set->member);
}

/* and after. cuckoo_summary_settle() comes next, outside the lock. */
static void set_follow(struct cuckoo_set *set)
{
	struct cuckoo_contents *contents = cuckoo_set_contents(set);

	if (set->summarized && contents->layout.prefixes &&
	    !contents->learning.open)
		cuckoo_summary_follow(&set->member, contents->maps,
				      contents->layout.cut);
}

u32 cuckoo_set_summarize(struct net *net, struct cuckoo_set *set)
{
	struct cuckoo_net *cn = cuckoo_net(net);

	mutex_lock(&cn->lock);
	if (!set->summarized++) {
		cuckoo_summary_join(&cn->summary, &set->member);
		set_follow(set);
	}
	mutex_unlock(&cn->lock);
	cuckoo_summary_settle(&cn->summary);
	return set->member.lane;
}

void cuckoo_set_unsummarize(struct cuckoo_set *set)
{
	struct cuckoo_net *cn =
		container_of(set->member.summary, struct cuckoo_net, summary);

	mutex_lock(&cn->lock);
	if (!--set->summarized)
		cuckoo_summary_leave(&set->member);
	mutex_unlock(&cn->lock);
}

void cuckoo_set_trade_contents(struct cuckoo_net *cn, struct cuckoo_set *set,
			       struct cuckoo_set *staged)
{
	struct cuckoo_contents *old, *new = cuckoo_set_contents(staged);

	set_forget(set);
	old = rcu_replace_pointer(set->contents, new,
				  lockdep_is_held(&cn->lock));
	set_follow(set);
	RCU_INIT_POINTER(staged->contents, old);
	set->note = staged->note;
	cuckoo_learn_carry(new, old);
}

/* Returns 1 if the set is there, 0 if it may be made, or an error. */
static int set_may_be_created(struct cuckoo_net *cn, const char *name,
			      const struct cuckoo_spec *spec)
{
	struct cuckoo_set *set = cuckoo_set_find(cn, name);

	if (set)
		return cuckoo_set_defined_as(set, spec) ? 1 : -EEXIST;
	return cn->set_count < CUCKOO_SETS_MAX ? 0 : -EMFILE;
}

int cuckoo_set_create(struct net *net, const char *name,
		      const struct cuckoo_spec *spec)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int ret;

	/* Ask first too: repeating a create must not need memory for two. */
	mutex_lock(&cn->lock);
	ret = set_may_be_created(cn, name, spec);
	mutex_unlock(&cn->lock);
	if (ret)
		return min(ret, 0);

	set = cuckoo_set_new(name, spec, cuckoo_memory_alloc);
	if (IS_ERR(set))
		return PTR_ERR(set);
	mutex_lock(&cn->lock);
	ret = set_may_be_created(cn, name, spec);
	if (!ret)
		cuckoo_set_register(cn, set);
	mutex_unlock(&cn->lock);
	if (ret)
		cuckoo_set_put(set);
	return min(ret, 0);
}

int cuckoo_set_destroy(struct net *net, const char *name)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int err = 0;

	mutex_lock(&cn->lock);
	set = cuckoo_set_find(cn, name);
	if (!set) {
		err = -ENOENT;
	} else if (set_in_use(set)) {
		err = -EBUSY;
	} else {
		list_del(&set->link);
		cn->set_count--;
	}
	mutex_unlock(&cn->lock);
	if (!err)
		cuckoo_set_put(set);
	return err;
}

int cuckoo_set_annotate(struct net *net, const char *name,
			const struct cuckoo_note *note)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;

	mutex_lock(&cn->lock);
	set = cuckoo_set_find(cn, name);
	if (set)
		set->note = *note;
	mutex_unlock(&cn->lock);
	return set ? 0 : -ENOENT;
}

int cuckoo_set_redefine(struct net *net, const char *name,
			struct cuckoo_contents *contents,
			const struct cuckoo_spec *spec)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int err = 0;

	lockdep_assert_held_write(&contents->writers);
	mutex_lock(&cn->lock);
	set = cuckoo_set_find(cn, name);
	if (!set || cuckoo_set_contents(set) != contents)
		err = -ESTALE;
	else if (uses_check(set_uses(set), spec))
		err = -EBUSY;
	else
		err = uses_provide(set_uses(set), contents, spec);
	if (!err)
		cuckoo_contents_define(contents, spec);
	mutex_unlock(&cn->lock);
	return err;
}

void cuckoo_set_exit_net(struct net *net)
{
	struct cuckoo_set *set, *next;

	list_for_each_entry_safe(set, next, &cuckoo_net(net)->sets, link)
		cuckoo_set_put(set);
}

struct cuckoo_contents *cuckoo_set_hold(struct cuckoo_set *set,
					struct cuckoo_info *info)
{
	struct cuckoo_contents *contents;

	if (!set)
		return ERR_PTR(-ENOENT);
	contents = cuckoo_set_contents(set);
	kref_get(&contents->ref);
	if (info) {
		memcpy(info->set.name, set->name, sizeof(set->name));
		info->id = set->id;
		info->note = set->note;
		info->spec = contents->spec;
		info->summary_bytes = READ_ONCE(set->member.bytes);
		info->bytes = cuckoo_memory_size(sizeof(*set)) +
			      cuckoo_memory_size(sizeof(*contents)) +
			      info->summary_bytes;
		info->attachments = set_users(set, CUCKOO_USE_ATTACHMENT);
		info->rules = set_users(set, CUCKOO_USE_RULE);
		info->writers = set_users(set, CUCKOO_USE_REFRESH) +
				set_users(set, CUCKOO_USE_ADD) +
				set_users(set, CUCKOO_USE_DEL);
		cuckoo_learn_info(contents, info);
	}
	return contents;
}

struct cuckoo_contents *cuckoo_set_open(struct net *net,
					const struct cuckoo_target *target,
					struct cuckoo_info *info)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_contents *contents;
	struct cuckoo_set *set;

	mutex_lock(&cn->lock);
	if (info && target->flags & CUCKOO_F_NEXT)
		set = set_after(cn, info->id);
	else
		set = cuckoo_set_find(cn, target->name);
	contents = cuckoo_set_hold(set, info);
	mutex_unlock(&cn->lock);
	return contents;
}

static int set_use(struct cuckoo_set *set, unsigned int uses)
{
	struct cuckoo_contents *contents = cuckoo_set_contents(set);
	bool was_open = contents->learning.open;
	int err;

	err = uses_check(uses | set_uses(set), &contents->spec) ?:
		      uses_provide(uses, contents, &contents->spec);
	if (err)
		return err;
	/* A summary cannot follow what packets add. */
	if (contents->learning.open && !was_open)
		set_forget(set);
	set_count_users(set, uses, 1);
	return 0;
}

int cuckoo_set_use(struct net *net, struct cuckoo_set *set, unsigned int uses)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	int err;

	mutex_lock(&cn->lock);
	err = set_use(set, uses);
	mutex_unlock(&cn->lock);
	return err;
}

struct cuckoo_set *cuckoo_set_get(struct net *net, const char *name,
				  unsigned int uses, struct cuckoo_spec *spec)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int err;

	mutex_lock(&cn->lock);
	set = cuckoo_set_find(cn, name);
	err = set ? set_use(set, uses) : -ENOENT;
	if (!err) {
		refcount_inc(&set->ref);
		*spec = cuckoo_set_contents(set)->spec;
	}
	mutex_unlock(&cn->lock);
	return err ? ERR_PTR(err) : set;
}
EXPORT_SYMBOL_GPL(cuckoo_set_get);

void cuckoo_set_release(struct cuckoo_set *set, unsigned int uses)
{
	smp_mb__before_atomic(); /* the user is unlinked before it stops counting */
	set_count_users(set, uses, -1);
	cuckoo_set_put(set);
}
EXPORT_SYMBOL_GPL(cuckoo_set_release);
