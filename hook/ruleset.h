/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A network namespace's sets, attachments and chains, and the commit, which is the
 * one way that they change. hook/commit.c tells how. All of this sleeps, and none of
 * it takes RTNL. An attachment pins neither its namespace nor its device.
 */
#ifndef CUCKOO_RULESET_H
#define CUCKOO_RULESET_H

#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "hook/rules.h"

/**
 * struct cuckoo_attachment - a set at a hook; new options make a new one
 * @rule: all of its rule that does not depend on a chain or a generation
 * @options: as they were given
 * @scope: what to read of a packet
 * @add_to_scope: likewise, for the key of @add_to
 * @meters: its set is a meter
 * @writes: it learns, refreshes or adds to a set
 * @log_due: see hook/log.c
 * @log_told: the packets that were not logged, as far as a line has said so
 * @set: its set
 * @add_to: the set that it adds to, or NULL
 * @chain: its chain
 * @zeroed: what its statistics read when they were last cleared
 * @hash: in a commit: by what identifies it
 * @successor: in a commit: itself if it stays, the one that replaces it, or NULL
 * @pending: in a commit: it is new
 * @owns_stats: it frees them
 */
struct cuckoo_attachment {
	struct cuckoo_rule rule;
	struct cuckoo_attach options;
	struct cuckoo_scope scope, add_to_scope;
	bool meters, writes;
	atomic64_t log_due, log_told;

	struct cuckoo_set *set, *add_to;
	struct cuckoo_chain *chain;
	u64 zeroed[CUCKOO_COUNTS];
	struct hlist_node hash;
	struct cuckoo_attachment *successor;
	bool pending, owns_stats;
};

/* In the order that they run. */
struct cuckoo_attachments_array {
	struct cuckoo_attachment **at;
	u32 count;
};

/*
 * Netfilter runs hooks of equal priority newest first, and NF_ACCEPT from one does not
 * skip the next. So the attachments of one hook and priority share one registered
 * hook, which lasts while it has any. At xdp, ingress and egress, each device has its own.
 */
struct cuckoo_chain {
	struct cuckoo_rules __rcu *rules;
	struct net_device *xdp_dev; /* while it is in the table of hook/xdp.c */
	struct hlist_node xdp_link;
	u32 xdp_mode; /* then, its CUCKOO_ATTACH_XDP_* */
	struct nf_hook_ops ops;
	struct list_head link;
	u32 hook;
	char dev[CUCKOO_DEV_SIZE];
	bool hooked;

	/* In a commit. */
	struct cuckoo_rules *other; /* the new rules, and then the old */
	u16 count;
	bool changed;
	struct rcu_head rcu;
};

/**
 * struct cuckoo_net - the module's share of a network namespace
 * @net: the namespace
 * @commit_lock: all but @listeners changes only under this. Its holder may wait for
 *	packets, or for a long append.
 * @lock: and @generation, @sets and @chains under this too, which is held briefly
 * @generation: commits so far, and one
 * @attached_at: the generation that last changed @attachments
 * @last_id: of a set
 * @sets: the sets
 * @attachments: the attachments
 * @chains: the chains
 * @listeners: for events; RCU, and under @lock
 * @observer: of the live sets' entries; under @lock
 * @account: of the attachments and the rules, in the tenant's reserve
 * @summary: of the sets that rules want it for
 */
struct cuckoo_net {
	struct net *net;
	struct mutex commit_lock; /* see above */
	struct mutex lock; /* likewise */
	u64 generation, attached_at, last_id;
	struct cuckoo_sets sets;
	struct cuckoo_attachments_array attachments;
	struct list_head chains;
	struct list_head listeners;
	struct cuckoo_observer observer;
	struct cuckoo_account account;
	struct cuckoo_summary summary;
};

extern unsigned int cuckoo_net_id;

static inline struct cuckoo_net *cuckoo_net(const struct net *net)
{
	return net_generic(net, cuckoo_net_id);
}

/* A &struct cuckoo_edit, with a valid name, spec and note. Start the rest zeroed. */
struct cuckoo_set_edit {
	struct cuckoo_edit edit;
	struct cuckoo_set *stage; /* with CUCKOO_F_STAGED. It is not discarded. */
	struct cuckoo_set *set;
	struct cuckoo_definition *old;
	bool locked; /* the commit has all of the contents' writers */
};

/**
 * struct cuckoo_commit - as &struct cuckoo_apply; start what is not given zeroed
 * @cn: the namespace
 * @generation: that the caller's plan rests on, or 0
 * @edits: of sets
 * @edit_count: how many
 * @wanted: the options of all the attachments, with valid targets; NULL for no change
 * @wanted_count: how many
 * @added: out: keys that appending added
 * @faulty_set: out: the name of the set that an error is about, or empty
 * @faulty_attachment: out: likewise, an index in @wanted, or -1
 * @attachments: what those of the namespace become, and then what they were
 * @growth: the bytes that appending will take
 * @changed_chains: how many get new rules
 */
struct cuckoo_commit {
	struct cuckoo_net *cn;
	u64 generation;
	struct cuckoo_set_edit *edits;
	u32 edit_count;
	const struct cuckoo_attach **wanted;
	u32 wanted_count;

	u64 added;
	char faulty_set[CUCKOO_NAME_SIZE];
	s32 faulty_attachment;

	struct cuckoo_attachments_array attachments;
	s64 growth;
	u32 changed_chains;
};

/* hook/commit.c. The first needs the commit lock, and on an error changes nothing. */
int cuckoo_commit(struct cuckoo_commit *commit);
/*
 * For an iptables rule: returns a reference to a set that is fit for @uses, which the
 * rule is counted in, or ERR_PTR(). One that is not fit gives -EOPNOTSUPP, or -EBUSY
 * if a dry run has the meter. While it is in use, it stays and keeps its fields.
 */
struct cuckoo_set *cuckoo_ruleset_use(struct net *net, const char *name,
				      u8 uses);
int cuckoo_ruleset_init(struct net *net);
/* A grace period must pass between these two. */
void cuckoo_ruleset_pre_exit(struct net *net);
void cuckoo_ruleset_exit(struct net *net);

/* Counts an iptables rule in a set, or with -1, out after its last packet. */
static inline void cuckoo_set_count_rule(struct cuckoo_set *set, u8 uses,
					 int more)
{
	atomic_add(uses & CUCKOO_USE_ADD ? more : 0, &set->adding_rules);
	atomic_add(uses & CUCKOO_USE_DEL ? more : 0, &set->deleting_rules);
	atomic_add_return(more, &set->rules);
}

static inline int cuckoo_blame_set(struct cuckoo_commit *commit,
				   const char *name, int err)
{
	if (err)
		memcpy(commit->faulty_set, name, sizeof(commit->faulty_set));
	return err;
}

/* hook/attachment.c. All but the first need the commit lock. */
bool cuckoo_detach_valid(const struct cuckoo_detach *which);
/* Fills @commit->attachments, and the @next_users of the sets. */
int cuckoo_attachments_prepare(struct cuckoo_commit *commit);
/* Frees those that have gone, if the commit is @done, or else those that are new. */
void cuckoo_attachments_finish(struct cuckoo_commit *commit, bool done);
/* Returns an array of them all, to kvfree(), or NULL for want of memory. */
struct cuckoo_attach *cuckoo_attachments_list(struct cuckoo_net *cn);
void cuckoo_attachments_zero(struct cuckoo_net *cn,
			     const struct cuckoo_set *set);
/* What it has counted since it was made, or one that it replaced was. It needs no lock. */
u64 cuckoo_attachment_read(const struct cuckoo_attachment *at,
			   unsigned int count);
/* The two halves of freeing one, before and after its last packet. */
void cuckoo_attachment_put_helpers(struct cuckoo_net *cn,
				   struct cuckoo_attachment *at);
void cuckoo_attachment_free(struct cuckoo_net *cn,
			    struct cuckoo_attachment *at);

/* hook/xdp.c */
/* Needs RTNL. Returns how our program is on the device, or 0 if it is not. */
u32 cuckoo_xdp_mode(const struct net_device *dev);
/* These two need the namespace's lock, and return once every frame knows. */
void cuckoo_xdp_enter(struct cuckoo_chain *chain, struct net_device *dev,
		      u32 mode);
void cuckoo_xdp_leave(struct cuckoo_chain *chain);
/* Tells udev that the device lacks our program. */
void cuckoo_xdp_ask(struct net_device *dev);
void cuckoo_xdp_exit(void);
/* For packets. The first copies the frame as ingress would get it, or returns NULL. */
struct sk_buff *cuckoo_xdp_skb(const struct nf_hook_state *state);
/* In cuckoo_netfilter.c. */
unsigned int cuckoo_xdp_run(const struct cuckoo_chain *chain,
			    const struct cuckoo_xdp_state *at);

/* hook/chain.c */
/* The netfilter family of a hook of the ABI, or NFPROTO_UNSPEC if it is not built. */
u8 cuckoo_hook_family(enum cuckoo_hook hook);
/* The nf_hookfn for it, in cuckoo_netfilter.c. Its private data is a chain. */
nf_hookfn *cuckoo_netfilter_hook(enum cuckoo_hook hook);
/* Returns the chain for @options, hooked with no rules if it is new, or ERR_PTR(). */
struct cuckoo_chain *cuckoo_chain_get(struct cuckoo_net *cn,
				      const struct cuckoo_attach *options);
/* Builds the rules of the chains that change. The next puts them in force. */
int cuckoo_chains_prepare(struct cuckoo_commit *commit);
void cuckoo_chains_publish(struct cuckoo_commit *commit);
/* After a grace period. It returns when no packet is in the old rules. */
void cuckoo_chains_settle(struct cuckoo_commit *commit);
/* Frees the rules that are not in force, and the chains that have none. */
void cuckoo_chains_finish(struct cuckoo_net *cn);
void cuckoo_chains_fold(struct cuckoo_net *cn);
/* Takes all the rules away, as a commit would. */
void cuckoo_chains_empty(struct cuckoo_net *cn);
int cuckoo_chain_init(void);
void cuckoo_chain_exit(void);

#endif
