// SPDX-License-Identifier: GPL-2.0
/*
 * Every change to a namespace's sets and attachments is a commit, in three parts.
 *
 * Prepare. Each set gets the definition that it is to have, beside the one that it
 * has. New attachments are made, their chains are hooked with no rules, and the rules
 * of every chain that changes are built. All that can fail is here, and packets see
 * none of it. After an error it is all thrown away.
 *
 * Publish. One pointer changes for each set and each chain. A rule holds the very
 * definition and contents that it was built for, so no packet meets new entries with
 * old options, or the reverse.
 *
 * Finish. After a grace period, counts are carried over, appended entries are moved
 * in, and what was replaced is freed. None of that changes a verdict.
 */
#include <linux/sched/signal.h>

#include "hook/helpers.h"

/*
 * Saved or unchanged sets must fit again, though a new seed deals their keys to
 * shards differently. So they may take this much of the cap.
 */
#define REFILL_PERCENT 150

#define for_each_edit(edit, commit)    \
	for ((edit) = (commit)->edits; \
	     (edit) < (commit)->edits + (commit)->edit_count; (edit)++)

unsigned int cuckoo_net_id __read_mostly;

static struct cuckoo_contents *contents_of(const struct cuckoo_definition *def)
{
	return def ? def->contents : NULL;
}

static bool spec_differs(const struct cuckoo_definition *def,
			 const struct cuckoo_spec *spec)
{
	return !def || memcmp(&def->spec, spec, sizeof(*spec));
}

/* The new contents that an edit brings, or NULL. */
static struct cuckoo_contents *edit_arrival(const struct cuckoo_set_edit *edit)
{
	struct cuckoo_contents *next = contents_of(edit->set->next);

	return next == contents_of(edit->old) ? NULL : next;
}

/* The contents that it replaces or destroys, or NULL. */
static struct cuckoo_contents *
edit_departure(const struct cuckoo_set_edit *edit)
{
	struct cuckoo_contents *old = contents_of(edit->old);

	return old == contents_of(edit->set->next) ? NULL : old;
}

static bool edit_is_stale(const struct cuckoo_commit *commit,
			  const struct cuckoo_set_edit *edit,
			  const struct cuckoo_set *set)
{
	const struct cuckoo_set *stage = edit->stage;
	u32 flags = edit->edit.set.flags;

	if (stage && stage->id &&
	    (!set || set->id != stage->id ||
	     (!(flags & CUCKOO_F_KEEP) &&
	      spec_differs(cuckoo_set_def(set), &cuckoo_set_def(stage)->spec))))
		return true;
	if (!commit->generation)
		return false;
	return set ? set->changed_at > commit->generation :
		     flags & (CUCKOO_F_KEEP | CUCKOO_F_DESTROY);
}

static int edit_keep(struct cuckoo_commit *commit, struct cuckoo_set_edit *edit)
{
	struct cuckoo_contents *contents = edit->old->contents;
	struct cuckoo_definition *def;

	if (!edit->stage && !spec_differs(edit->old, &edit->edit.spec))
		return 0;
	/* Whoever has it for long has the commit lock too, so this is a short wait. */
	down_write_nest_lock(&contents->writers, &commit->cn->commit_lock);
	edit->locked = true;
	def = cuckoo_definition_next(contents, &edit->edit.spec);
	if (edit->stage)
		def->appended = cuckoo_set_def(edit->stage)->contents;
	edit->set->next = def;
	return cuckoo_entries_prepare(def, &commit->growth);
}

static int edit_prepare(struct cuckoo_commit *commit,
			struct cuckoo_set_edit *edit)
{
	const struct cuckoo_target *target = &edit->edit.set;
	struct cuckoo_net *cn = commit->cn;
	struct cuckoo_set *set = cuckoo_sets_find(&cn->sets, target->name);
	struct cuckoo_contents *contents;

	if (set && set->edited)
		return -EINVAL;
	if (edit_is_stale(commit, edit, set))
		return -ESTALE;
	if (!set && target->flags & (CUCKOO_F_KEEP | CUCKOO_F_DESTROY))
		return -ENOENT;
	if (!set) {
		mutex_lock(&cn->lock);
		set = cuckoo_sets_add(&cn->sets, target->name);
		mutex_unlock(&cn->lock);
	}
	if (!set)
		return -ENOMEM;
	set->edited = true;
	edit->set = set;
	edit->old = cuckoo_set_def(set);

	if (target->flags & CUCKOO_F_KEEP)
		return edit_keep(commit, edit);
	if (target->flags & CUCKOO_F_DESTROY) {
		set->next = NULL;
		return 0;
	}
	contents = edit->stage ?
			   cuckoo_contents_get(
				   cuckoo_set_def(edit->stage)->contents) :
			   cuckoo_contents_new(cn->account.tenant,
					       &edit->edit.spec);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	set->next = contents->def;
	return 0;
}

static u8 rule_uses(const struct cuckoo_set *set)
{
	return (atomic_read(&set->rules) ? CUCKOO_USE_LIVE : 0) |
	       (atomic_read(&set->rules) >
				atomic_read(&set->adding_rules) +
					atomic_read(&set->deleting_rules) ?
			CUCKOO_USE_MATCH :
			0) |
	       (atomic_read(&set->adding_rules) ? CUCKOO_USE_ADD : 0) |
	       (atomic_read(&set->deleting_rules) ? CUCKOO_USE_DEL : 0);
}

/* Whether a set with this definition can serve them all. */
static int uses_check(u8 uses, const struct cuckoo_spec *spec)
{
	if ((uses & CUCKOO_USE_ADD && cuckoo_write_conflict(spec, true)) ||
	    (uses & CUCKOO_USE_DEL && spec->flags & CUCKOO_SET_FILTER) ||
	    (uses & CUCKOO_USE_MATCH && spec->flags & CUCKOO_SET_QUOTA))
		return -EOPNOTSUPP;
	if (uses & CUCKOO_USE_DRY_RUN && uses & CUCKOO_USE_LIVE &&
	    spec->flags & CUCKOO_SET_METER)
		return -EBUSY;
	return 0;
}

/* Readies contents for the packets that are to write them. It changes no verdict. */
static int uses_provide(u8 uses, struct cuckoo_definition *def)
{
	if (def->contents->meter)
		return 0;
	if (uses & (CUCKOO_USE_ADD | CUCKOO_USE_DEL))
		return cuckoo_learn_open(def->contents, &def->spec);
	return uses & CUCKOO_USE_REFRESH ? cuckoo_learn_share(def->contents) :
					   0;
}

static int marks_bar(const struct cuckoo_definition *def)
{
	if (def->appended && atomic_read(&def->appended->marks))
		return -EPROTOTYPE;
	return cuckoo_contents_bar_marks(def->contents);
}

/* Sees that a set suits the users that it is to have. */
static int set_prepare(struct cuckoo_net *cn, struct cuckoo_set *set)
{
	struct cuckoo_definition *old = cuckoo_set_def(set), *next = set->next;
	u8 rules = rule_uses(set), uses = rules | set->next_users.uses;
	int err;

	if (!uses || (next == old && set->next_users.uses == set->users.uses))
		return 0;
	if (!next || uses_check(uses, &next->spec))
		return -EBUSY;
	if (rules && cuckoo_set_reshapes(set))
		return -EBUSY;
	err = uses & CUCKOO_USE_XDP ? marks_bar(next) : 0;
	if (err)
		return err;
	if (uses & CUCKOO_USE_SUMMARY && !set->member.lane)
		cuckoo_summary_join(&cn->summary, &set->member);
	return uses_provide(uses, next);
}

static int sets_prepare(struct cuckoo_commit *commit)
{
	struct cuckoo_set *set;
	unsigned int count = 0;
	int err;

	list_for_each_entry(set, &commit->cn->sets.list, link) {
		count += !!set->next;
		err = count > CUCKOO_SETS_MAX ? -EMFILE :
						set_prepare(commit->cn, set);
		if (err)
			return cuckoo_blame_set(commit, set->name, err);
	}
	return 0;
}

/* New contents join the tenant's sets first, where its other namespaces see them. */
static int memory_prepare(struct cuckoo_commit *commit)
{
	unsigned int percent = commit->growth ? 100 : REFILL_PERCENT;
	s64 more = commit->growth, arrived = 0, bytes, most = -1;
	struct cuckoo_set_edit *edit, *largest = NULL;
	struct cuckoo_contents *fresh, *old;

	for_each_edit(edit, commit) {
		fresh = edit_arrival(edit);
		old = edit_departure(edit);
		bytes = fresh ? READ_ONCE(fresh->account.bytes) : 0;
		if (fresh)
			cuckoo_account_move(&fresh->account, false);
		if (old)
			more -= READ_ONCE(old->account.bytes);
		/* A flush is how to get back under the cap, so it always works. */
		if (fresh && !edit->stage &&
		    !spec_differs(edit->old, &edit->edit.spec))
			continue;
		arrived += bytes;
		if (fresh &&
		    !(edit->stage &&
		      edit->stage->stage_flags & CUCKOO_F_RESTORE) &&
		    !(old && cuckoo_contents_count(fresh) <=
				     cuckoo_contents_count(old)))
			percent = 100;
		if (edit->stage && !fresh)
			bytes = commit->growth;
		if (bytes > most) {
			most = bytes;
			largest = edit;
		}
	}
	if (arrived + more <= 0 ||
	    cuckoo_account_fits(commit->cn->account.tenant, more, percent))
		return 0;
	return cuckoo_blame_set(commit, largest->set->name, -ENOBUFS);
}

static int commit_prepare(struct cuckoo_commit *commit)
{
	struct cuckoo_set_edit *edit;
	int err;

	for_each_edit(edit, commit) {
		err = edit_prepare(commit, edit);
		if (err)
			return cuckoo_blame_set(commit, edit->edit.set.name,
						err);
		cond_resched();
	}
	err = cuckoo_attachments_prepare(commit) ?: sets_prepare(commit);
	err = err ?: memory_prepare(commit);
	err = err ?: cuckoo_chains_prepare(commit);
	return fatal_signal_pending(current) ? -EINTR : err;
}

/* The summary follows an exact set of addresses. */
static struct cuckoo_contents *set_followable(const struct cuckoo_set *set)
{
	struct cuckoo_contents *contents = contents_of(set->next);

	return contents && set->member.lane && contents->layout.prefixes ?
		       contents :
		       NULL;
}

/* Its lane must say "maybe" before the set has a key that the summary has not seen. */
static void set_blind(struct cuckoo_set *set)
{
	if (set->followed && set->followed != set_followable(set)) {
		cuckoo_summary_forget(&set->member);
		set->followed = NULL;
	}
	if (set->member.lane && set->next && set->next->appended)
		cuckoo_summary_appending(&set->member, true);
}

/* No packet of other rules than those in force may be left. */
static void set_follow(struct cuckoo_set *set)
{
	struct cuckoo_contents *contents = set_followable(set);

	if (set->member.appending)
		cuckoo_summary_appending(&set->member, false);
	if (set->member.lane && !(set->users.uses & CUCKOO_USE_SUMMARY)) {
		cuckoo_summary_leave(&set->member);
		set->followed = NULL;
	} else if (contents && !set->followed) {
		cuckoo_summary_follow(&set->member, contents->maps,
				      contents->layout.cut);
		set->followed = contents;
	}
}

/* Returns whether it has replaced something that packets may be reading. */
static bool edit_publish(struct cuckoo_net *cn, struct cuckoo_set_edit *edit)
{
	struct cuckoo_contents *fresh = edit_arrival(edit),
			       *old = edit_departure(edit);
	struct cuckoo_set *set = edit->set;

	if (old)
		RCU_INIT_POINTER(old->observer, NULL);
	if (fresh && !fresh->meter) {
		memcpy(fresh->name, set->name, sizeof(fresh->name));
		rcu_assign_pointer(fresh->observer, &cn->observer);
	}
	if (!set->next) {
		RCU_INIT_POINTER(set->def, NULL);
		return cn->observer.changed;
	}
	if (spec_differs(edit->old, &set->next->spec) ||
	    memcmp(&set->note, &edit->edit.note, sizeof(set->note)))
		set->changed_at = cn->generation;
	if (!edit->old)
		set->id = ++cn->last_id;
	set->note = edit->edit.note;
	cuckoo_definition_enact(set->next);
	rcu_assign_pointer(set->def, set->next);
	return edit->old && edit->old != set->next;
}

static void commit_publish(struct cuckoo_commit *commit)
{
	bool replaced = commit->changed_chains;
	struct cuckoo_net *cn = commit->cn;
	struct cuckoo_set_edit *edit;
	struct cuckoo_set *set;

	list_for_each_entry(set, &cn->sets.list, link)
		set_blind(set);

	mutex_lock(&cn->lock);
	cn->generation++;
	for_each_edit(edit, commit)
		replaced |= edit_publish(cn, edit);
	list_for_each_entry(set, &cn->sets.list, link)
		set->users = set->next_users;
	cuckoo_chains_publish(commit);
	mutex_unlock(&cn->lock);

	/* A script makes many commits in a row, and a plain wait takes milliseconds. */
	if (replaced)
		synchronize_rcu_expedited();
	cuckoo_chains_settle(commit);
	/* Now no change of the old contents can come after it. */
	for_each_edit(edit, commit)
		if (edit_arrival(edit) || edit_departure(edit))
			cuckoo_event_set(cn, edit->set->name,
					 edit->set->next ?
						 CUCKOO_CHANGE_REPLACE :
						 CUCKOO_CHANGE_DESTROY);
}

static void commit_append(struct cuckoo_commit *commit)
{
	struct cuckoo_set_edit *edit;
	bool appended = false;

	for_each_edit(edit, commit) {
		if (edit->locked && edit->stage) {
			cuckoo_entries_append(edit->old->contents,
					      edit->edit.set.flags,
					      &commit->added);
			appended = true;
		}
	}
	if (appended)
		synchronize_rcu_expedited();
}

static void edit_finish(struct cuckoo_set_edit *edit, bool done)
{
	struct cuckoo_contents *fresh = edit_arrival(edit),
			       *old = edit_departure(edit);
	struct cuckoo_contents *gone = done ? old : fresh;

	if (edit->locked) {
		cuckoo_contents_redirect(edit->old->contents);
		cuckoo_entries_settle(edit->old->contents);
		up_write(&edit->old->contents->writers);
	}
	if (done && fresh && old)
		cuckoo_entries_carry(fresh, old,
				     edit->stage && edit->stage->stage_flags &
							    CUCKOO_F_CARRY);
	/* A stage or a listing may keep them for a while yet. */
	if (gone)
		cuckoo_account_move(&gone->account, true);
	if (fresh && !done)
		cuckoo_contents_allow_marks(fresh);
	cuckoo_contents_put(gone);
	edit->set->next = cuckoo_set_def(edit->set);
	edit->set->edited = false;
}

static void commit_finish(struct cuckoo_commit *commit, bool done)
{
	struct cuckoo_net *cn = commit->cn;
	struct cuckoo_set_edit *edit;
	struct cuckoo_set *set, *next;

	cuckoo_chains_finish(cn);
	cuckoo_attachments_finish(commit, done);
	list_for_each_entry(set, &cn->sets.list, link)
		if (cuckoo_set_def(set) && !(set->users.uses & CUCKOO_USE_XDP))
			cuckoo_contents_allow_marks(
				cuckoo_set_def(set)->contents);
	if (done)
		commit_append(commit);
	for_each_edit(edit, commit)
		if (edit->set)
			edit_finish(edit, done);
	list_for_each_entry_safe(set, next, &cn->sets.list, link) {
		set_follow(set);
		if (set->next)
			continue;
		mutex_lock(&cn->lock);
		cuckoo_sets_remove(&cn->sets, set);
		mutex_unlock(&cn->lock);
		cuckoo_set_put(set);
	}
	cuckoo_summary_settle(&cn->summary);
}

int cuckoo_commit(struct cuckoo_commit *commit)
{
	int err;

	lockdep_assert_held(&commit->cn->commit_lock);
	commit->faulty_attachment = -1;
	err = commit_prepare(commit);
	if (!err)
		commit_publish(commit);
	commit_finish(commit, !err);
	return err;
}

struct cuckoo_set *cuckoo_ruleset_use(struct net *net, const char *name,
				      u8 uses)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	int err = -ENOENT;

	if (mutex_lock_killable(&cn->commit_lock))
		return ERR_PTR(-EINTR);
	set = cuckoo_sets_find(&cn->sets, name);
	if (set)
		err = uses_check(uses | set->users.uses, &set->next->spec) ?:
			      uses_provide(uses, set->next);
	if (!err) {
		refcount_inc(&set->ref);
		cuckoo_set_count_rule(set, uses, 1);
	}
	mutex_unlock(&cn->commit_lock);
	return err ? ERR_PTR(err) : set;
}
EXPORT_SYMBOL_GPL(cuckoo_ruleset_use);

static enum cuckoo_tenant net_tenant(const struct net *net)
{
	if (net_eq(net, &init_net))
		return CUCKOO_HOST;
	return net->user_ns == &init_user_ns ? CUCKOO_PRIVILEGED :
					       CUCKOO_UNPRIVILEGED;
}

int cuckoo_ruleset_init(struct net *net)
{
	struct cuckoo_net *cn = cuckoo_net(net);

	cn->net = net;
	cn->generation = 1;
	cn->account.tenant = net_tenant(net);
	cn->account.reserve = true;
	mutex_init(&cn->commit_lock);
	mutex_init(&cn->lock);
	cuckoo_sets_init(&cn->sets);
	INIT_LIST_HEAD(&cn->chains);
	INIT_LIST_HEAD(&cn->listeners);
	cuckoo_summary_init(&cn->summary, cn->account.tenant);
	return 0;
}

void cuckoo_ruleset_pre_exit(struct net *net)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	u32 i;

	list_for_each_entry(set, &cn->sets.list, link)
		RCU_INIT_POINTER(cuckoo_set_def(set)->contents->observer, NULL);
	cuckoo_chains_empty(cn);
	for (i = 0; i < cn->attachments.count; i++)
		cuckoo_attachment_put_helpers(cn, cn->attachments.at[i]);
}

void cuckoo_ruleset_exit(struct net *net)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_set *set;
	u32 i;

	cuckoo_listeners_exit_net(cn);
	cuckoo_chains_finish(cn);
	for (i = 0; i < cn->attachments.count; i++)
		cuckoo_attachment_free(cn, cn->attachments.at[i]);
	kvfree(cn->attachments.at);
	list_for_each_entry(set, &cn->sets.list, link)
		if (set->member.lane)
			cuckoo_summary_leave(&set->member);
	cuckoo_summary_destroy(&cn->summary);
	cuckoo_sets_clear(&cn->sets);
}
