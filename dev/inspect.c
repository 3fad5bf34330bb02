// SPDX-License-Identifier: GPL-2.0
/* The calls that look into a set, or into the namespace. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cuckoo_filter.h"
#include "dev/call.h"

int cuckoo_do_info(struct cuckoo_call *call)
{
	struct cuckoo_info *info = &call->arg.info;
	struct cuckoo_contents *contents;
	int err;

	if (info->set.flags & CUCKOO_F_STAGED &&
	    info->set.flags & CUCKOO_F_NEXT)
		return -EINVAL;
	memset_startat(info, 0, unused);
	err = cuckoo_call_open(call, info);
	if (err)
		return err;
	contents = call->contents;
	if (!(info->set.flags & CUCKOO_F_ROUGH) &&
	    cuckoo_expiry_sweep(contents))
		return -EINTR;
	info->entries = cuckoo_contents_count(contents);
	info->prefixes = READ_ONCE(contents->maps[0].prefix_count) +
			 READ_ONCE(contents->maps[1].prefix_count);
	info->bytes = READ_ONCE(contents->account.bytes) + info->summary_bytes;
	return 0;
}

int cuckoo_do_check(struct cuckoo_call *call)
{
	const char *fault = cuckoo_contents_check(call->contents);

	strscpy_pad(call->arg.check.fault, fault ?: "",
		    sizeof(call->arg.check.fault));
	return cuckoo_resched_killable() ?: fault ? -EUCLEAN : 0;
}

int cuckoo_do_stats(struct cuckoo_call *call)
{
	struct cuckoo_stats *stats = &call->arg.stats;
	struct cuckoo_bucket_stats found = {};

	static_assert(sizeof(stats->occupancy) == sizeof(found.occupancy));
	static_assert(sizeof(stats->paths) == sizeof(found.paths));
	if (stats->reserved)
		return -EINVAL;
	cuckoo_contents_stats(call->contents, &found);
	stats->bucket_slots = call->contents->filter ? CUCKOO_FILTER_SLOTS :
						       CUCKOO_SLOTS;
	memcpy(stats->occupancy, found.occupancy, sizeof(stats->occupancy));
	stats->displaced = found.displaced;
	memcpy(stats->paths, found.paths, sizeof(stats->paths));
	stats->grown = found.grown;
	stats->shrunk = found.shrunk;
	stats->widened = found.widened;
	stats->resalted = found.resalted;
	return cuckoo_resched_killable();
}

static void place_export(struct cuckoo_cell *cell, char *dev,
			 const struct cuckoo_place *place,
			 const struct cuckoo_contents *contents,
			 const struct cuckoo_packed *sought)
{
	cell->bucket = place->bucket;
	cell->slot = place->slot;
	cell->tag = place->tag;
	if (place->tag && !contents->filter)
		cuckoo_key_to_abi(&cell->key, dev, &contents->layout,
				  place->key, sought->v6, sought->host_bits);
}

static void plan_export(struct cuckoo_explain *explain,
			const struct cuckoo_insert_plan *plan,
			const struct cuckoo_contents *contents,
			const struct cuckoo_packed *sought)
{
	static const u8 plans[] = {
		[CUCKOO_INSERT_PRESENT] = CUCKOO_PLAN_PRESENT,
		[CUCKOO_INSERT_PLACE] = CUCKOO_PLAN_PLACE,
		[CUCKOO_INSERT_GROW] = CUCKOO_PLAN_GROW,
		[CUCKOO_INSERT_NO_PATH] = CUCKOO_PLAN_NO_PATH,
	};
	unsigned int way, i;

	explain->plan = plans[plan->outcome];
	explain->shard = plan->shard;
	explain->buckets = plan->buckets;
	explain->bucket_slots = plan->bucket_slots;
	explain->tag = plan->tag;
	explain->moves = plan->moves;
	for (way = 0; way < ARRAY_SIZE(explain->candidates); way++)
		for (i = 0; i < ARRAY_SIZE(explain->candidates[0]); i++)
			place_export(&explain->candidates[way][i],
				     explain->candidate_devs[way][i],
				     &plan->candidates[way][i], contents,
				     sought);
	for (i = 0; i < CUCKOO_EXPLAIN_CELLS; i++)
		place_export(&explain->path[i], explain->path_devs[i],
			     &plan->path[i], contents, sought);
}

int cuckoo_do_explain(struct cuckoo_call *call)
{
	struct cuckoo_explain *explain = &call->arg.explain;
	struct cuckoo_contents *contents = call->contents;
	struct cuckoo_insert_plan *plan;
	struct cuckoo_packed key;
	int err;

	err = cuckoo_key_from_abi(&key, &contents->layout, &explain->key,
				  explain->dev);
	if (err)
		return err;
	plan = kzalloc(sizeof(*plan), GFP_CUCKOO_CALL);
	if (!plan)
		return -ENOMEM;
	err = cuckoo_contents_explain(contents, &key, plan);
	memset((u8 *)explain + offsetof(typeof(*explain), plan), 0,
	       offsetof(typeof(*explain), dev) -
		       offsetof(typeof(*explain), plan));
	memset_startat(explain, 0, candidate_devs);
	if (!err)
		plan_export(explain, plan, contents, &key);
	kfree(plan);
	return err;
}

int cuckoo_do_compare(struct cuckoo_call *call)
{
	struct cuckoo_compare *compare = &call->arg.compare;
	struct cuckoo_set *stage =
		cuckoo_sets_find(&call->client->stages, compare->set.name);

	if (!stage)
		return -ENOENT;
	*compare = (struct cuckoo_compare){ compare->set };
	cuckoo_call_open(call, NULL); /* with no live set, all keys are new */
	return cuckoo_entries_compare(call->contents,
				      cuckoo_set_def(stage)->contents, compare);
}

int cuckoo_do_generation(struct cuckoo_call *call)
{
	struct cuckoo_net *cn = call->client->cn;

	mutex_lock(&cn->lock);
	call->arg.generation = cn->generation;
	mutex_unlock(&cn->lock);
	return 0;
}

int cuckoo_do_attachments(struct cuckoo_call *call)
{
	struct cuckoo_attachments *list = &call->arg.attachments;
	u8 __user *user = u64_to_user_ptr(list->entries);
	struct cuckoo_net *cn = call->client->cn;
	struct cuckoo_attach *all;
	u32 i, room = list->count;
	int err = 0;

	if (list->entry_size < sizeof(*all) ||
	    list->entry_size > CUCKOO_ENTRY_SIZE_MAX)
		return -EINVAL;
	if (mutex_lock_killable(&cn->commit_lock))
		return -EINTR;
	all = cuckoo_attachments_list(cn);
	list->count = cn->attachments.count;
	mutex_unlock(&cn->commit_lock);
	if (!all)
		return -ENOMEM;
	for (i = 0; i < min(room, list->count) && !err; i++)
		if (copy_to_user(user + i * list->entry_size, &all[i],
				 sizeof(*all)))
			err = -EFAULT;
	kvfree(all);
	return err;
}
