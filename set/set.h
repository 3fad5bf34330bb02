/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The named sets of a namespace. All of this sleeps and takes its own locks.
 *
 * A stage is a set that is not in a namespace yet. It sits on a list of the
 * caller's, which the caller guards.
 */
#ifndef CUCKOO_SET_H
#define CUCKOO_SET_H

#include "set/contents.h"

struct net;

enum cuckoo_user {
	CUCKOO_USER_ATTACHMENT,
	CUCKOO_USER_RULE,
	CUCKOO_USERS,
};

struct cuckoo_set {
	struct cuckoo_contents __rcu *contents;
	struct list_head link;
	u64 id; /* in a stage, of the set that it is bound to, or 0 */
	refcount_t ref; /* the list and each user; a rule can outlive the list */
	atomic_t users[CUCKOO_USERS];
	char name[CUCKOO_NAME_SIZE];
};

/* Whether @name, of CUCKOO_NAME_SIZE bytes, is fit to pass to the rest. */
bool cuckoo_name_valid(const char *name);

int cuckoo_set_create(struct net *net, const char *name,
		      const struct cuckoo_spec_ext *spec);
int cuckoo_set_destroy(struct net *net, const char *name);
int cuckoo_set_flush(struct net *net, const char *name);
/* Destroys them all. No packet may be looking at any. */
void cuckoo_set_exit_net(struct net *net);

/*
 * Returns a reference to the contents that @target names, or ERR_PTR(-ENOENT).
 * Given @info, it honours CUCKOO_F_NEXT and fills what is not the contents'.
 */
struct cuckoo_contents *cuckoo_set_open(struct net *net,
					struct list_head *stages,
					const struct cuckoo_target *target,
					struct cuckoo_info_ext *info);

/*
 * Returns a set for packets to look at, or ERR_PTR(-ENOENT). It stays, with the
 * same *@fields, until it is released, which must follow the last packet.
 */
struct cuckoo_set *cuckoo_set_use(struct net *net, const char *name,
				  enum cuckoo_user user, u8 *fields);
void cuckoo_set_release(struct cuckoo_set *set, enum cuckoo_user user);

/* With no @spec, the stage is bound to the set of that name. */
int cuckoo_set_stage(struct net *net, struct list_head *stages,
		     const char *name, const struct cuckoo_spec_ext *spec);
int cuckoo_set_commit(struct net *net, struct list_head *stages);
void cuckoo_set_discard(struct list_head *stages);

#endif
