// SPDX-License-Identifier: GPL-2.0
#include "core/memory.h"
#include "core/net.h"
#include "hook/attach.h"
#include "hook/chain.h"
#include "hook/judge.h"
#include "hook/log.h"
#include "hook/reject.h"
#include "hook/state.h"

#define PLACING (CUCKOO_ATTACH_FIRST | CUCKOO_ATTACH_LAST)
#define KEPT                                                                   \
	(CUCKOO_ATTACH_PROTO | CUCKOO_ATTACH_PASS_MALFORMED |                  \
	 CUCKOO_ATTACH_DRY_RUN | CUCKOO_ATTACH_STATE_NEW | CUCKOO_ATTACH_SYN | \
	 CUCKOO_ATTACH_NFLOG | CUCKOO_ATTACH_NEIGHBOURS |                      \
	 CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH)

static bool is_zero(const void *bytes, size_t size)
{
	return !memchr_inv(bytes, 0, size);
}

static bool dev_name_valid(const char *name)
{
	size_t length = strnlen(name, CUCKOO_DEV_SIZE);

	return length < CUCKOO_DEV_SIZE && (!length || dev_valid_name(name)) &&
	       is_zero(name + length, CUCKOO_DEV_SIZE - length);
}

static bool optional_name_valid(const char *name)
{
	return is_zero(name, CUCKOO_NAME_SIZE) || cuckoo_name_valid(name);
}

static bool protos_valid(const struct cuckoo_attach *options)
{
	unsigned int byte = options->proto / 8;

	if (!(options->flags & CUCKOO_ATTACH_PROTO))
		return !options->proto &&
		       is_zero(options->protos, sizeof(options->protos));
	return is_zero(options->protos, byte) &&
	       !(options->protos[byte] & GENMASK(options->proto % 8, 0));
}

static bool ports_valid(const struct cuckoo_attach *options)
{
	unsigned int i;

	for (i = 0; i < CUCKOO_PORT_RANGES_MAX; i++)
		if (options->dports[i].first > options->dports[i].last ||
		    (i >= options->dport_count && options->dports[i].last))
			return false;
	return options->dport_count <= CUCKOO_PORT_RANGES_MAX;
}

static int options_check(const struct cuckoo_attach *options)
{
	if (options->hook > CUCKOO_HOOK_BRIDGE ||
	    options->match > CUCKOO_MATCH_BOTH ||
	    options->flags & ~(KEPT | PLACING) ||
	    (options->flags & PLACING) == PLACING || !options->miss.type ||
	    !cuckoo_action_valid(&options->miss) || !protos_valid(options) ||
	    !ports_valid(options) || !dev_name_valid(options->dev) ||
	    (cuckoo_hook_needs_dev(options->hook) && !options->dev[0]) ||
	    !optional_name_valid(options->name) || !cuckoo_log_valid(options) ||
	    !optional_name_valid(options->add_to) ||
	    !is_zero(options->reserved, sizeof(options->reserved)) ||
	    !is_zero(options->unused, sizeof(options->unused)))
		return -EINVAL;
	return cuckoo_hook_family(options->hook) ? 0 : -EPROTONOSUPPORT;
}

static int conflict_error(enum cuckoo_conflict conflict)
{
	switch (conflict) {
	case CUCKOO_CONFLICT_NONE:
	case CUCKOO_CONFLICT_NO_PORTS:
		return 0;
	case CUCKOO_CONFLICT_NO_VLAN:
	case CUCKOO_CONFLICT_NO_MAC:
		return -EADDRNOTAVAIL;
	case CUCKOO_CONFLICT_WRITES_FILTER ... CUCKOO_CONFLICT_NO_TIMEOUT:
		return -EOPNOTSUPP;
	default:
		return -EINVAL;
	}
}

static int helpers_get(struct net *net, const struct cuckoo_attach *options)
{
	int err = 0;

	if (options->miss.type == CUCKOO_ACTION_REJECT)
		err = cuckoo_reject_enable();
	err = err ?: cuckoo_log_get(options);
	if (err || !(options->flags & CUCKOO_ATTACH_STATE_NEW))
		return err;
	err = cuckoo_state_get(net);
	if (err)
		cuckoo_log_put(options);
	return err;
}

/* Packets may still be using them. */
static void helpers_put(struct net *net, const struct cuckoo_attach *options)
{
	if (options->flags & CUCKOO_ATTACH_STATE_NEW)
		cuckoo_state_put(net);
	cuckoo_log_put(options);
}

static int add_to_get(struct net *net, struct cuckoo_attachment *at)
{
	struct cuckoo_spec spec;
	struct cuckoo_set *set;
	int err;

	set = cuckoo_set_get(net, at->options.add_to, CUCKOO_USE_ATTACHMENT,
			     &spec);
	if (IS_ERR(set))
		return PTR_ERR(set);
	at->add_to = set;
	cuckoo_judge_prepare_add_to(at, &spec);
	err = conflict_error(cuckoo_add_to_conflict(&at->options, &spec));
	if (err || at->dry_run)
		return err;
	err = cuckoo_set_use(net, set, CUCKOO_USE_ADD);
	at->add_to_uses = err ? 0 : CUCKOO_USE_ADD;
	return err;
}

static unsigned int options_uses(const struct cuckoo_attach *options)
{
	if (options->flags & CUCKOO_ATTACH_DRY_RUN)
		return CUCKOO_USE_DRY_RUN;
	if (options->flags & CUCKOO_ATTACH_LEARN)
		return CUCKOO_USE_ADD;
	return options->flags & CUCKOO_ATTACH_REFRESH ? CUCKOO_USE_REFRESH : 0;
}

/* A set is readied for writes, which costs memory, only if there is no conflict. */
static int sets_get(struct net *net, struct cuckoo_attachment *at)
{
	unsigned int uses = options_uses(&at->options);
	struct cuckoo_spec spec;
	struct cuckoo_set *set;
	int err;

	set = cuckoo_set_get(net, at->options.set.name, CUCKOO_USE_ATTACHMENT,
			     &spec);
	if (IS_ERR(set))
		return PTR_ERR(set);
	at->set = set;
	cuckoo_judge_prepare(at, &spec);
	err = conflict_error(cuckoo_attach_conflict(&at->options, &spec));
	if (!err && at->options.add_to[0])
		err = add_to_get(net, at);
	err = err ?: cuckoo_set_use(net, set, uses);
	at->uses = err ? 0 : uses;
	return err;
}

static void sets_put(struct cuckoo_attachment *at)
{
	if (at->lane)
		cuckoo_set_unsummarize(at->set);
	if (at->add_to)
		cuckoo_set_release(at->add_to,
				   CUCKOO_USE_ATTACHMENT | at->add_to_uses);
	if (at->set)
		cuckoo_set_release(at->set, CUCKOO_USE_ATTACHMENT | at->uses);
}

/* No packet may see it. */
static void attachment_free(struct cuckoo_attachment *at)
{
	sets_put(at);
	free_percpu(at->tally);
	cuckoo_memory_free(at, sizeof(*at));
}

static struct cuckoo_attachment *
attachment_new(struct net *net, const struct cuckoo_attach *options)
{
	struct cuckoo_attachment *at =
		cuckoo_memory_alloc_reserved(sizeof(*at));
	int err;

	if (IS_ERR(at))
		return at;
	at->options = *options;
	at->options.flags &= KEPT;
	at->tally = alloc_percpu_gfp(struct cuckoo_tally,
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	err = at->tally ? sets_get(net, at) : -ENOMEM;
	err = err ?: helpers_get(net, options);
	if (!err && cuckoo_step_can_run(at))
		at->lane = cuckoo_set_summarize(net, at->set);
	if (!err)
		return at;
	attachment_free(at);
	return ERR_PTR(err);
}

static struct cuckoo_attachment *
attachment_find(struct cuckoo_net *cn, const struct cuckoo_attach *options)
{
	struct cuckoo_attachment *at;

	list_for_each_entry(at, &cn->attachments, order)
		if (cuckoo_attach_same(&at->options, options))
			return at;
	return NULL;
}

static bool meter_is_taken(struct cuckoo_net *cn,
			   const struct cuckoo_attachment *new)
{
	struct cuckoo_attachment *at;

	list_for_each_entry(at, &cn->attachments, order)
		if (cuckoo_meter_conflict(&at->options, &new->options))
			return true;
	return false;
}

/* @old, if there is one, ends up out of the list or else leaving. */
static int attachment_install(struct net *net, struct cuckoo_attachment *new,
			      struct cuckoo_attachment *old, u32 placing)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_tally __percpu *own_tally = new->tally;
	struct list_head *before_old = NULL;
	int err;

	if (!old && cn->attachment_count == CUCKOO_ATTACHMENTS_MAX)
		return -EMFILE;
	if (new->meters && meter_is_taken(cn, new))
		return -EBUSY;
	if (placing == CUCKOO_ATTACH_FIRST)
		list_add(&new->order, &cn->attachments);
	else if (old && !placing)
		list_add(&new->order, &old->order);
	else
		list_add_tail(&new->order, &cn->attachments);
	if (old) {
		new->tally = old->tally;
		memcpy(new->zeroed, old->zeroed, sizeof(new->zeroed));
	}
	if (old && cuckoo_attach_same_chain(&old->options, &new->options)) {
		new->chain = old->chain;
		before_old = old->order.prev;
		list_del(&old->order);
	}

	err = cuckoo_chain_join(net, new);
	if (err) {
		if (before_old)
			list_add(&old->order, before_old);
		list_del(&new->order);
		new->tally = own_tally;
	} else if (old) {
		old->leaving = !before_old;
		free_percpu(own_tally);
	} else {
		cn->attachment_count++;
	}
	return err;
}

static void replaced_free(struct rcu_head *rcu)
{
	struct cuckoo_attachment *at =
		container_of(rcu, struct cuckoo_attachment, rcu);

	cuckoo_memory_free(at, sizeof(*at));
}

/*
 * Its successor has the tallies and holds the set, so there is seldom anything to
 * wait for. But two chains cannot change in one step, and every packet must meet
 * one of the two: with a new priority, both run for a while.
 */
static void replaced_retire(struct net *net, struct cuckoo_attachment *old,
			    const struct cuckoo_attachment *new)
{
	struct cuckoo_net *cn = cuckoo_net(net);

	if (old->leaving) {
		synchronize_rcu();
		mutex_lock(&cn->attach_lock);
		list_del(&old->order);
		cuckoo_chain_leave(net, old);
		mutex_unlock(&cn->attach_lock);
	}
	helpers_put(net, &old->options);
	/* Packets that still meet it go by the lane and the uses that it gives up. */
	if ((old->lane && !new->lane) ||
	    (old->writes &&
	     (old->uses != new->uses || old->add_to != new->add_to)))
		synchronize_rcu();
	sets_put(old);
	call_rcu(&old->rcu, replaced_free);
}

int cuckoo_attach(struct net *net, const struct cuckoo_attach *options)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *new, *old;
	int err;

	err = options_check(options);
	if (err)
		return err;
	new = attachment_new(net, options);
	if (IS_ERR(new))
		return PTR_ERR(new);

	mutex_lock(&cn->change_lock);
	mutex_lock(&cn->attach_lock);
	old = attachment_find(cn, options);
	err = attachment_install(net, new, old, options->flags & PLACING);
	mutex_unlock(&cn->attach_lock);
	if (!err && old)
		replaced_retire(net, old, new);
	cuckoo_steps_trim(cn);
	mutex_unlock(&cn->change_lock);
	if (!err)
		return 0;
	helpers_put(net, options);
	attachment_free(new);
	return err;
}

/* Moves those that @which takes, or with NULL all, to @detached. */
static void attachments_unlink(struct net *net,
			       const struct cuckoo_detach *which,
			       struct list_head *detached)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *at, *next;

	mutex_lock(&cn->attach_lock);
	list_for_each_entry_safe(at, next, &cn->attachments, order) {
		if (which && !cuckoo_detach_takes(which, &at->options))
			continue;
		list_move(&at->order, detached);
		cn->attachment_count--;
		cuckoo_chain_leave(net, at);
	}
	mutex_unlock(&cn->attach_lock);
	list_for_each_entry(at, detached, order)
		helpers_put(net, &at->options);
}

static void attachments_free(struct cuckoo_net *cn, struct list_head *detached)
{
	struct cuckoo_attachment *at, *next;

	mutex_lock(&cn->change_lock);
	cuckoo_steps_collect(cn);
	mutex_unlock(&cn->change_lock);
	list_for_each_entry_safe(at, next, detached, order)
		attachment_free(at);
}

static bool detach_valid(const struct cuckoo_detach *which)
{
	return !(which->flags &
		 ~(CUCKOO_DETACH_ANY_HOOK | CUCKOO_DETACH_ANY_DEV |
		   CUCKOO_DETACH_NAMED)) &&
	       which->hook <= CUCKOO_HOOK_BRIDGE &&
	       dev_name_valid(which->dev) && optional_name_valid(which->name) &&
	       (!which->name[0] || which->flags & CUCKOO_DETACH_NAMED);
}

int cuckoo_detach(struct net *net, const struct cuckoo_detach *which)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_contents *contents;
	LIST_HEAD(detached);

	if (!detach_valid(which))
		return -EINVAL;
	contents = cuckoo_set_open(net, &which->set, NULL);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	cuckoo_contents_put(contents);

	mutex_lock(&cn->change_lock);
	attachments_unlink(net, which, &detached);
	mutex_unlock(&cn->change_lock);
	if (list_empty(&detached))
		return -ESRCH;
	synchronize_net();
	attachments_free(cn, &detached);
	return 0;
}

static void tallies_lock(struct cuckoo_net *cn)
{
	mutex_lock(&cn->change_lock);
	cuckoo_steps_collect(cn);
	mutex_lock(&cn->attach_lock);
	cuckoo_chain_count(cn);
}

static void tallies_unlock(struct cuckoo_net *cn)
{
	mutex_unlock(&cn->attach_lock);
	mutex_unlock(&cn->change_lock);
}

/* What it has counted since it was made, or one that it replaced was. */
static u64 tally_read(const struct cuckoo_attachment *at, unsigned int count)
{
	u64 sum = count == CUCKOO_MISS ? at->passed_over : 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		sum += local64_read(
			&per_cpu_ptr(at->tally, cpu)->counts[count]);
	return sum;
}

static void attachment_describe(const struct cuckoo_attachment *at,
				struct cuckoo_attach *out)
{
	unsigned int i;

	*out = at->options;
	if (at->ifindex == CUCKOO_NO_DEVICE)
		out->flags |= CUCKOO_ATTACH_WAITING;
	for (i = 0; i < CUCKOO_OUTCOMES; i++)
		out->packets[i] = tally_read(at, i) - at->zeroed[i];
	out->dropped =
		tally_read(at, CUCKOO_DROPPED) - at->zeroed[CUCKOO_DROPPED];
}

struct cuckoo_attach *cuckoo_attach_list(struct net *net, u32 *count)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *at;
	struct cuckoo_attach *all;

	*count = 0;
	tallies_lock(cn);
	all = kvmalloc_array(cn->attachment_count, sizeof(*all),
			     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	list_for_each_entry(at, &cn->attachments, order)
		if (all && !at->leaving)
			attachment_describe(at, &all[(*count)++]);
	tallies_unlock(cn);
	return all;
}

/* Only its own CPU may write a tally. */
void cuckoo_attach_zero(struct net *net, const char *name)
{
	struct cuckoo_net *cn = cuckoo_net(net);
	struct cuckoo_attachment *at;
	unsigned int i;

	tallies_lock(cn);
	list_for_each_entry(at, &cn->attachments, order)
		if (!strcmp(at->options.set.name, name))
			for (i = 0; i < CUCKOO_COUNTS; i++)
				at->zeroed[i] = tally_read(at, i);
	tallies_unlock(cn);
}

void cuckoo_attach_pre_exit_net(struct net *net)
{
	struct cuckoo_net *cn = cuckoo_net(net);

	mutex_lock(&cn->change_lock);
	attachments_unlink(net, NULL, &cn->detached);
	mutex_unlock(&cn->change_lock);
}

void cuckoo_attach_exit_net(struct net *net)
{
	attachments_free(cuckoo_net(net), &cuckoo_net(net)->detached);
}
