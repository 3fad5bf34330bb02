// SPDX-License-Identifier: GPL-2.0
/* Attachments: checking their options, their part in a commit, and their statistics. */
#include <linux/jhash.h>

#include "hook/helpers.h"

#define IDENTITY_BUCKETS 256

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
	int i, first_source = CUCKOO_PORT_RANGES_MAX - options->sport_count;

	for (i = 0; i < CUCKOO_PORT_RANGES_MAX; i++)
		if (options->dports[i].first > options->dports[i].last ||
		    (i >= options->dport_count && i < first_source &&
		     options->dports[i].last))
			return false;
	return options->dport_count <= first_source;
}

static int options_check(const struct cuckoo_attach *options)
{
	if (options->hook > CUCKOO_HOOK_XDP ||
	    options->match > CUCKOO_MATCH_BOTH || options->flags & ~KEPT ||
	    !options->miss.type || !cuckoo_action_valid(&options->miss) ||
	    !protos_valid(options) || !ports_valid(options) ||
	    !dev_name_valid(options->dev) ||
	    (cuckoo_hook_needs_dev(options->hook) && !options->dev[0]) ||
	    !optional_name_valid(options->name) || !cuckoo_log_valid(options) ||
	    !optional_name_valid(options->add_to) ||
	    options->icmp_types >> CUCKOO_ICMP_TYPES ||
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
	case CUCKOO_CONFLICT_XDP_MARK:
		return -EPROTOTYPE;
	case CUCKOO_CONFLICT_NO_VLAN:
	case CUCKOO_CONFLICT_NO_MAC:
		return -EADDRNOTAVAIL;
	case CUCKOO_CONFLICT_WRITES_FILTER ... CUCKOO_CONFLICT_NO_TIMEOUT:
		return -EOPNOTSUPP;
	default:
		return -EINVAL;
	}
}

bool cuckoo_detach_valid(const struct cuckoo_detach *which)
{
	return !(which->flags &
		 ~(CUCKOO_DETACH_ANY_HOOK | CUCKOO_DETACH_ANY_DEV |
		   CUCKOO_DETACH_NAMED)) &&
	       which->hook <= CUCKOO_HOOK_XDP && dev_name_valid(which->dev) &&
	       optional_name_valid(which->name) &&
	       (!which->name[0] || which->flags & CUCKOO_DETACH_NAMED);
}

static int helpers_get(struct net *net, const struct cuckoo_attach *options)
{
	int err = 0;

	if (options->miss.type == CUCKOO_ACTION_REJECT)
		err = cuckoo_reject_enable();
	err = err ?: cuckoo_log_get(options);
	if (err || !(options->flags & CUCKOO_ATTACH_STATE_NEW))
		return err;
	err = CUCKOO_HAS_STATE ? cuckoo_state_get(net) : -ENOPKG;
	if (err)
		cuckoo_log_put(options);
	return err;
}

void cuckoo_attachment_put_helpers(struct cuckoo_net *cn,
				   struct cuckoo_attachment *at)
{
	if (CUCKOO_HAS_STATE && at->options.flags & CUCKOO_ATTACH_STATE_NEW)
		cuckoo_state_put(cn->net);
	cuckoo_log_put(&at->options);
}

void cuckoo_attachment_free(struct cuckoo_net *cn, struct cuckoo_attachment *at)
{
	if (at->owns_stats)
		free_percpu(at->rule.stats);
	cuckoo_free(&cn->account, at, sizeof(*at));
}

static void scope_init(struct cuckoo_scope *scope,
		       const struct cuckoo_attach *options, u16 fields)
{
	if (options->hook == CUCKOO_HOOK_EGRESS)
		scope->layer = CUCKOO_LAYER_FRAME_OUT;
	else if (cuckoo_hook_sees_frames(options->hook))
		scope->layer = CUCKOO_LAYER_FRAME_IN;
	else
		scope->layer = CUCKOO_LAYER_IP;
	if (options->match != CUCKOO_MATCH_DST)
		scope->fields |= fields;
	if (options->match != CUCKOO_MATCH_SRC)
		scope->fields |= cuckoo_fields_swap(fields);
	scope->skip_discovery = scope->layer == CUCKOO_LAYER_IP &&
				!(fields & CUCKOO_MACS);
}

static enum cuckoo_quick short_cut_for(const struct cuckoo_attachment *at,
				       u16 fields)
{
	const struct cuckoo_attach *options = &at->options;

	if (cuckoo_attach_narrows(options))
		return CUCKOO_QUICK_NARROWED;
	if (options->match == CUCKOO_MATCH_BOTH ||
	    options->flags & (CUCKOO_ATTACH_NEIGHBOURS | CUCKOO_ATTACH_LEARN) ||
	    at->scope.layer == CUCKOO_LAYER_FRAME_OUT)
		return CUCKOO_QUICK_NONE;
	/* Once a token is spent, nothing may be left to ask or to do. */
	if (at->meters)
		return cuckoo_fields_one_address(fields) &&
				       options->miss.type ==
					       CUCKOO_ACTION_PASS &&
				       !(options->flags &
					 CUCKOO_ATTACH_STATE_NEW) ?
			       CUCKOO_QUICK_METER :
			       CUCKOO_QUICK_NONE;
	if (cuckoo_fields_one_address(fields))
		return CUCKOO_QUICK_ADDRESS;
	if (fields == CUCKOO_SMAC || fields == CUCKOO_DMAC)
		return CUCKOO_QUICK_MAC;
	return fields == CUCKOO_FLOW ? CUCKOO_QUICK_FLOW : CUCKOO_QUICK_NONE;
}

/* Works out what packets read. It is done anew if cuckoo_set_reshapes(). */
static void attachment_compile(struct cuckoo_attachment *at)
{
	const struct cuckoo_contents *contents = at->set->next->contents;
	const struct cuckoo_attach *options = &at->options;
	u16 fields = contents->layout.fields;
	struct cuckoo_rule *rule = &at->rule;

	at->meters = contents->meter;
	at->writes = at->add_to || options->flags & (CUCKOO_ATTACH_LEARN |
						     CUCKOO_ATTACH_REFRESH);
	scope_init(&at->scope, options, fields);
	at->scope.neighbours = options->flags & CUCKOO_ATTACH_NEIGHBOURS;
	if (cuckoo_attach_narrows(options))
		cuckoo_scope_narrow(&at->scope, options);
	cuckoo_scope_finish(&at->scope);
	if (at->add_to)
		scope_init(&at->add_to_scope, options,
			   at->add_to->next->contents->layout.fields);

	rule->at = at;
	rule->miss = options->miss;
	rule->dry_run = options->flags & CUCKOO_ATTACH_DRY_RUN;
	if (options->flags & CUCKOO_ATTACH_STATE_NEW || options->log.count)
		rule->effects = BIT(CUCKOO_HIT) |
				(rule->miss.type == CUCKOO_ACTION_PASS ?
					 0 :
					 BIT(CUCKOO_MISS));
	if (at->writes)
		rule->effects |= BIT(CUCKOO_HIT);
	if (options->flags & CUCKOO_ATTACH_LEARN)
		rule->effects |= BIT(CUCKOO_MISS);
	rule->quick = short_cut_for(at, fields);
	/* A key of one field has the same bytes as source and as destination. */
	rule->swap = (options->match == CUCKOO_MATCH_DST) !=
		     (fields == CUCKOO_DADDR || fields == CUCKOO_DMAC);
	if (cuckoo_fields_one_address(fields) && !at->meters &&
	    !at->scope.neighbours && cuckoo_miss_only_counts(rule))
		rule->lane = U32_MAX;
	if (!cuckoo_hook_needs_dev(options->hook))
		memcpy(&rule->dev, options->dev, sizeof(rule->dev));
}

static int set_resolve(struct cuckoo_commit *commit, const char *name,
		       struct cuckoo_set **set)
{
	*set = cuckoo_sets_find(&commit->cn->sets, name);
	if (commit->generation &&
	    (!*set || (*set)->changed_at > commit->generation))
		return cuckoo_blame_set(commit, name, -ESTALE);
	return *set && (*set)->next ? 0 :
				      cuckoo_blame_set(commit, name, -ENOENT);
}

static int attachment_resolve(struct cuckoo_commit *commit,
			      struct cuckoo_attachment *at)
{
	const struct cuckoo_attach *options = &at->options;
	int err = set_resolve(commit, options->set.name, &at->set);

	err = err   ?:
		      conflict_error(cuckoo_attach_conflict(
			      options, &at->set->next->spec));
	if (err || !options->add_to[0])
		return err;
	return set_resolve(commit, options->add_to, &at->add_to) ?:
		       conflict_error(cuckoo_add_to_conflict(
			       options, &at->add_to->next->spec));
}

/* It goes on with the statistics of @old, which it replaces, if there is one. */
static int attachment_init(struct cuckoo_commit *commit,
			   struct cuckoo_attachment *at,
			   const struct cuckoo_attachment *old)
{
	struct cuckoo_net *cn = commit->cn;
	int err = attachment_resolve(commit, at);

	if (err)
		return err;
	attachment_compile(at);
	at->rule.listeners = &cn->listeners;
	at->owns_stats = !old;
	at->rule.stats = old ? old->rule.stats :
			       alloc_percpu_gfp(struct cuckoo_rule_stats,
						GFP_CUCKOO_CALL);
	if (!at->rule.stats)
		return -ENOMEM;
	if (old) {
		memcpy(at->zeroed, old->zeroed, sizeof(at->zeroed));
		atomic64_set(&at->log_told, atomic64_read(&old->log_told));
	}
	at->chain = cuckoo_chain_get(cn, &at->options);
	return PTR_ERR_OR_ZERO(at->chain) ?: helpers_get(cn->net, &at->options);
}

/* Whether two differ in anything but their counts. */
static bool options_differ(const struct cuckoo_attach *a,
			   const struct cuckoo_attach *b)
{
	return memcmp(a, b, offsetof(struct cuckoo_attach, packets)) ||
	       memcmp((const u8 *)a + offsetof(struct cuckoo_attach, name),
		      (const u8 *)b + offsetof(struct cuckoo_attach, name),
		      sizeof(*a) - offsetof(struct cuckoo_attach, name));
}

static struct hlist_head *bucket_of(struct hlist_head *buckets,
				    const struct cuckoo_attach *options)
{
	u32 hash = jhash(options->name, sizeof(options->name), options->hook);

	hash = jhash(options->set.name, sizeof(options->set.name), hash);
	return &buckets[jhash(options->dev, sizeof(options->dev), hash) %
			IDENTITY_BUCKETS];
}

/* Returns the attachment that has these options already, a new one, or ERR_PTR(). */
static struct cuckoo_attachment *
attachment_get(struct cuckoo_commit *commit, struct hlist_head *buckets,
	       const struct cuckoo_attach *options)
{
	struct cuckoo_attachment *old, *at;
	int err = options_check(options);

	if (err)
		return ERR_PTR(err);
	hlist_for_each_entry(old, bucket_of(buckets, options), hash)
		if (cuckoo_attach_same(&old->options, options))
			break;
	if (old && old->successor)
		return ERR_PTR(-EINVAL);
	if (old && !options_differ(&old->options, options) &&
	    !cuckoo_set_reshapes(old->set) &&
	    !(old->add_to && cuckoo_set_reshapes(old->add_to))) {
		old->successor = old;
		return old;
	}
	at = cuckoo_alloc(&commit->cn->account, sizeof(*at), 0);
	if (IS_ERR(at))
		return at;
	at->options = *options;
	err = attachment_init(commit, at, old);
	if (err) {
		cuckoo_attachment_free(commit->cn, at);
		return ERR_PTR(err);
	}
	at->pending = true;
	at->successor = at;
	if (old)
		old->successor = at;
	hlist_add_head(&at->hash, bucket_of(buckets, options));
	return at;
}

static int attachments_get(struct cuckoo_commit *commit)
{
	struct cuckoo_attachments_array *new = &commit->attachments;
	struct cuckoo_net *cn = commit->cn;
	struct cuckoo_attachment *at;
	struct hlist_head *buckets;
	int err = 0;
	u32 i;

	if (commit->generation && cn->attached_at > commit->generation)
		return -ESTALE;
	if (commit->wanted_count > CUCKOO_ATTACHMENTS_MAX) {
		commit->faulty_attachment = CUCKOO_ATTACHMENTS_MAX;
		return -EMFILE;
	}
	new->at = kvmalloc_array(commit->wanted_count, sizeof(at),
				 GFP_CUCKOO_CALL);
	buckets = kcalloc(IDENTITY_BUCKETS, sizeof(*buckets), GFP_CUCKOO_CALL);
	if (!new->at || !buckets)
		err = -ENOMEM;
	for (i = 0; !err && i < cn->attachments.count; i++) {
		at = cn->attachments.at[i];
		at->successor = NULL;
		hlist_add_head(&at->hash, bucket_of(buckets, &at->options));
	}
	for (i = 0; !err && i < commit->wanted_count; i++) {
		at = attachment_get(commit, buckets, commit->wanted[i]);
		err = PTR_ERR_OR_ZERO(at);
		if (err)
			commit->faulty_attachment = i;
		else
			new->at[new->count++] = at;
		cond_resched();
	}
	kfree(buckets);
	return err;
}

/* Counts an attachment among a set's users, if what the set becomes can serve it. */
static int set_add_user(struct cuckoo_commit *commit,
			const struct cuckoo_attachment *at,
			struct cuckoo_set *set, u8 uses)
{
	const struct cuckoo_definition *def = set->next;
	int err = 0;

	if (def && !at->pending && def != cuckoo_set_def(set))
		err = conflict_error(
			set == at->set ? cuckoo_attach_conflict(&at->options,
								&def->spec) :
					 cuckoo_add_to_conflict(&at->options,
								&def->spec));
	if (!def || err || (!at->pending && cuckoo_set_reshapes(set)))
		return cuckoo_blame_set(commit, set->name,
					err == -EPROTOTYPE ? err : -EBUSY);
	if (at->rule.dry_run)
		uses = (uses & CUCKOO_USE_SUMMARY) | CUCKOO_USE_DRY_RUN;
	else
		uses |= CUCKOO_USE_LIVE;
	if (set == at->set && at->options.hook == CUCKOO_HOOK_XDP)
		uses |= CUCKOO_USE_XDP;
	set->next_users.attachments++;
	set->next_users.writers +=
		!!(uses & (CUCKOO_USE_ADD | CUCKOO_USE_REFRESH));
	set->next_users.uses |= uses;
	return 0;
}

int cuckoo_attachments_prepare(struct cuckoo_commit *commit)
{
	const struct cuckoo_attachment *at;
	struct cuckoo_set *set;
	int err = 0;
	u32 i, flags;

	if (commit->wanted)
		err = attachments_get(commit);
	else
		commit->attachments = commit->cn->attachments;
	list_for_each_entry(set, &commit->cn->sets.list, link)
		set->next_users = (struct cuckoo_users){};
	for (i = 0; !err && i < commit->attachments.count; i++) {
		at = commit->attachments.at[i];
		flags = at->options.flags;
		err = set_add_user(commit, at, at->set,
				   (at->rule.lane ? CUCKOO_USE_SUMMARY : 0) |
					   (flags & CUCKOO_ATTACH_LEARN ?
						    CUCKOO_USE_ADD :
						    0) |
					   (flags & CUCKOO_ATTACH_REFRESH ?
						    CUCKOO_USE_REFRESH :
						    0));
		if (!err && at->add_to)
			err = set_add_user(commit, at, at->add_to,
					   CUCKOO_USE_ADD);
	}
	return err;
}

void cuckoo_attachments_finish(struct cuckoo_commit *commit, bool done)
{
	struct cuckoo_attachments_array *spent = &commit->attachments;
	struct cuckoo_net *cn = commit->cn;
	struct cuckoo_attachment *at;
	u32 i;

	if (!commit->wanted)
		return;
	if (done)
		swap(cn->attachments, *spent);
	if (done && (spent->count != cn->attachments.count ||
		     (spent->count && memcmp(spent->at, cn->attachments.at,
					     spent->count * sizeof(at)))))
		cn->attached_at = cn->generation;
	for (i = 0; i < spent->count; i++) {
		at = spent->at[i];
		if (done ? at->successor == at : !at->pending)
			continue;
		if (done && at->successor)
			swap(at->owns_stats, at->successor->owns_stats);
		cuckoo_attachment_put_helpers(cn, at);
		cuckoo_attachment_free(cn, at);
	}
	kvfree(spent->at);
	for (i = 0; i < cn->attachments.count; i++)
		cn->attachments.at[i]->pending = false;
}

u64 cuckoo_attachment_read(const struct cuckoo_attachment *at,
			   unsigned int count)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += local64_read(
			&per_cpu_ptr(at->rule.stats, cpu)->counts[count]);
	return sum;
}

static bool device_exists(struct net *net, const char *name)
{
	const struct net_device *dev;
	bool exists;

	rcu_read_lock();
	dev = dev_get_by_name_rcu(net, name);
	exists = dev && !strcmp(dev->name, name);
	rcu_read_unlock();
	return exists;
}

struct cuckoo_attach *cuckoo_attachments_list(struct cuckoo_net *cn)
{
	const struct cuckoo_attachment *at;
	struct cuckoo_attach *all, *out;
	unsigned int i, n, mode;

	all = kvmalloc_array(cn->attachments.count, sizeof(*all),
			     GFP_CUCKOO_CALL);
	cuckoo_chains_fold(cn);
	for (i = 0; all && i < cn->attachments.count; i++) {
		at = cn->attachments.at[i];
		out = &all[i];
		*out = at->options;
		mode = READ_ONCE(at->chain->xdp_mode);
		out->flags |= mode;
		if (out->dev[0] && !((mode || READ_ONCE(at->chain->hooked)) &&
				     device_exists(cn->net, out->dev)))
			out->flags |= CUCKOO_ATTACH_WAITING;
		for (n = 0; n < CUCKOO_OUTCOMES; n++)
			out->packets[n] =
				cuckoo_attachment_read(at, n) - at->zeroed[n];
		out->dropped = cuckoo_attachment_read(at, CUCKOO_DROPPED) -
			       at->zeroed[CUCKOO_DROPPED];
	}
	return all;
}

/* Only its own CPU may write a count. */
void cuckoo_attachments_zero(struct cuckoo_net *cn,
			     const struct cuckoo_set *set)
{
	struct cuckoo_attachment *at;
	unsigned int i, n;

	cuckoo_chains_fold(cn);
	for (i = 0; i < cn->attachments.count; i++) {
		at = cn->attachments.at[i];
		for (n = 0; at->set == set && n < CUCKOO_COUNTS; n++)
			at->zeroed[n] = cuckoo_attachment_read(at, n);
	}
}
