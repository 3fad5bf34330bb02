/* SPDX-License-Identifier: GPL-2.0 */
/* The named sets of a namespace. Unless it says so, all of this sleeps. */
#ifndef CUCKOO_SET_H
#define CUCKOO_SET_H

#include "set/contents.h"
#include "set/summary.h"

struct cuckoo_net;
struct net;

/* What a user of a set is, and what its packets do to the set. */
#define CUCKOO_USE_ATTACHMENT BIT(0)
#define CUCKOO_USE_RULE BIT(1)
#define CUCKOO_USE_DRY_RUN BIT(2) /* it must not spend a rule's tokens */
#define CUCKOO_USE_REFRESH BIT(3)
#define CUCKOO_USE_ADD BIT(4) /* and refresh */
#define CUCKOO_USE_DEL BIT(5)
#define CUCKOO_USES 6

struct cuckoo_set {
	struct cuckoo_contents __rcu *contents;
	struct list_head link;
	u64 id;
	refcount_t ref; /* the list and each user, which can outlive the list */
	atomic_t users[CUCKOO_USES];
	unsigned int summarized; /* users that ask the summary; it is a member */
	struct cuckoo_member member;
	char name[CUCKOO_NAME_SIZE];
	struct cuckoo_note note; /* under the namespace's lock */
};

/* Whether @name, of CUCKOO_NAME_SIZE bytes, is fit to pass to the rest. */
bool cuckoo_name_valid(const char *name);

int cuckoo_set_create(struct net *net, const char *name,
		      const struct cuckoo_spec *spec);
int cuckoo_set_destroy(struct net *net, const char *name);
int cuckoo_set_annotate(struct net *net, const char *name,
			const struct cuckoo_note *note);
/* Gives @spec to @contents if they are still the set's, and else says -ESTALE. */
int cuckoo_set_redefine(struct net *net, const char *name,
			struct cuckoo_contents *contents,
			const struct cuckoo_spec *spec);
/* Destroys them all. No packet may be looking at any. */
void cuckoo_set_exit_net(struct net *net);

/*
 * Returns a reference to the contents of the set that @target names, or
 * ERR_PTR(-ENOENT). Given @info, it honours CUCKOO_F_NEXT, and fills what is not
 * about the entries.
 */
struct cuckoo_contents *cuckoo_set_open(struct net *net,
					const struct cuckoo_target *target,
					struct cuckoo_info *info);

/*
 * Returns a set for packets to look at, and its definition, or ERR_PTR(). While it
 * is in use it is not destroyed, keeps its fields, and stays fit for @uses. One
 * that is not gives -EOPNOTSUPP, or -EBUSY if a dry run and a rule share a meter.
 */
struct cuckoo_set *cuckoo_set_get(struct net *net, const char *name,
				  unsigned int uses, struct cuckoo_spec *spec);
/* Adds to the @uses of one that the caller has. */
int cuckoo_set_use(struct net *net, struct cuckoo_set *set, unsigned int uses);
/* Gives it up after the user's last packet, or once a successor has the set. */
void cuckoo_set_release(struct cuckoo_set *set, unsigned int uses);

/*
 * For a user: enters the set in the namespace's summary, and returns its lane. It
 * keeps that until each such call is undone, after the user's last packet.
 */
u32 cuckoo_set_summarize(struct net *net, struct cuckoo_set *set);
void cuckoo_set_unsummarize(struct cuckoo_set *set);

/* For set/stage.c. A set that is in no namespace yet, or ERR_PTR(). */
struct cuckoo_set *cuckoo_set_new(const char *name,
				  const struct cuckoo_spec *spec,
				  void *(*alloc)(size_t size));
void cuckoo_set_put(struct cuckoo_set *set);

/* The rest need the namespace's lock, or a set that is in none. */

static inline struct cuckoo_contents *
cuckoo_set_contents(struct cuckoo_set *set)
{
	return rcu_dereference_protected(set->contents, 1);
}

struct cuckoo_set *cuckoo_set_find(struct cuckoo_net *cn, const char *name);
/* Does for @set what cuckoo_set_open() does. */
struct cuckoo_contents *cuckoo_set_hold(struct cuckoo_set *set,
					struct cuckoo_info *info);
bool cuckoo_set_defined_as(struct cuckoo_set *set,
			   const struct cuckoo_spec *spec);
/* Readies @new for the set's users. Returns -EBUSY if they cannot go on with it. */
int cuckoo_set_prepare(struct cuckoo_set *set, struct cuckoo_contents *new);
void cuckoo_set_register(struct cuckoo_net *cn, struct cuckoo_set *set);
/* Packets may be in what @staged is left with, until a grace period has passed. */
void cuckoo_set_trade_contents(struct cuckoo_net *cn, struct cuckoo_set *set,
			       struct cuckoo_set *staged);

#endif
