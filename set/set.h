/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sets by name: those of a namespace, or those that a file has staged. The owner of
 * the list guards it, and all of this may sleep.
 */
#ifndef CUCKOO_SET_H
#define CUCKOO_SET_H

#include <linux/hashtable.h>

#include "set/entry.h"
#include "set/summary.h"

/* What the users of a set do with it. */
#define CUCKOO_USE_LIVE BIT(0)
#define CUCKOO_USE_DRY_RUN BIT(1) /* it must not spend a live user's tokens */
#define CUCKOO_USE_REFRESH BIT(2)
#define CUCKOO_USE_ADD BIT(3) /* and refresh */
#define CUCKOO_USE_DEL BIT(4)
#define CUCKOO_USE_SUMMARY BIT(5)
#define CUCKOO_USE_XDP BIT(6) /* which has no marks */
#define CUCKOO_USE_MATCH BIT(7) /* iptables', which enforces no quota */

struct cuckoo_users {
	u16 attachments;
	u16 writers; /* those of them that add or refresh */
	u8 uses;
};

/**
 * struct cuckoo_set - a name for contents
 * @def: its definition, and so its contents, which it holds. NULL while the commit
 *	that makes the set is being prepared.
 * @next: the same, but in a commit, what it becomes; NULL if it is destroyed
 * @link: in its list, which is in order of @id
 * @hash: by name
 * @id: its number; of a stage, that of the set which it is bound to, or 0
 * @changed_at: the generation that gave it its definition or its note
 * @ref: the list, and each iptables rule, which can outlive the list
 * @rules: the iptables rules that name it
 * @adding_rules: those of them that add to it
 * @deleting_rules: and that delete
 * @users: its attachments
 * @next_users: in a commit, what they become
 * @edited: the commit has an edit of it
 * @stage_flags: of a stage: CUCKOO_F_CARRY, CUCKOO_F_RESTORE
 * @followed: the contents that the summary follows, or NULL
 * @member: its place in the summary
 * @name: its name
 * @note: what it remembers for its operator
 */
struct cuckoo_set {
	struct cuckoo_definition __rcu *def;
	struct cuckoo_definition *next;
	struct list_head link;
	struct hlist_node hash;
	u64 id;
	u64 changed_at;
	refcount_t ref;
	atomic_t rules, adding_rules, deleting_rules;
	struct cuckoo_users users, next_users;
	bool edited;
	u32 stage_flags;
	const struct cuckoo_contents *followed;
	struct cuckoo_member member;
	char name[CUCKOO_NAME_SIZE];
	struct cuckoo_note note;
};

struct cuckoo_sets {
	struct list_head list;
	unsigned int count;
	struct cuckoo_set *last_found; /* by cuckoo_sets_after(), or NULL */
	DECLARE_HASHTABLE(names, 7);
};

static inline struct cuckoo_definition *
cuckoo_set_def(const struct cuckoo_set *set)
{
	return rcu_dereference_protected(set->def, 1);
}

/* Whether the commit changes what its users have compiled: its key, or being a meter. */
static inline bool cuckoo_set_reshapes(const struct cuckoo_set *set)
{
	const struct cuckoo_definition *old = cuckoo_set_def(set),
				       *next = set->next;

	return old && next &&
	       (old->contents->layout.fields != next->contents->layout.fields ||
		old->contents->meter != next->contents->meter);
}

/* Whether @name, of CUCKOO_NAME_SIZE bytes, is fit to pass to the rest. */
bool cuckoo_name_valid(const char *name);

void cuckoo_sets_init(struct cuckoo_sets *sets);
/* Returns a set with no definition, at the end of the list, or NULL. */
struct cuckoo_set *cuckoo_sets_add(struct cuckoo_sets *sets, const char *name);
/* Leaves the list's reference to the caller. */
void cuckoo_sets_remove(struct cuckoo_sets *sets, struct cuckoo_set *set);
void cuckoo_sets_clear(struct cuckoo_sets *sets);
/* These two return NULL for none. Only the first finds a set with no definition. */
struct cuckoo_set *cuckoo_sets_find(struct cuckoo_sets *sets, const char *name);
struct cuckoo_set *cuckoo_sets_after(struct cuckoo_sets *sets, u64 id);

void cuckoo_set_put(struct cuckoo_set *set);
/* Fills all that does not depend on a count of its entries. */
void cuckoo_set_describe(const struct cuckoo_set *set,
			 struct cuckoo_info *info);

#endif
