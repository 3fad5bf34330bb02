// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "set/kind.h"
#include "set/listing.h"
#include "set/set.h"
#include "set/update.h"

#define MERGE_CHUNK_ENTRIES 64

int cuckoo_update_spec(struct net *net, const char *name,
		       struct cuckoo_contents *live,
		       const struct cuckoo_spec *spec)
{
	const struct cuckoo_kind *kind = live->kind;
	int err;

	if (cuckoo_spec_kind(spec) != kind ||
	    memcmp(spec->fields, live->spec.fields, sizeof(spec->fields)) ||
	    memcmp(spec->netmask, live->spec.netmask, sizeof(spec->netmask)))
		return -EEXIST;
	if (down_write_killable(&live->writers))
		return -EINTR;
	err = kind->prepare(live, spec) ?:
		      cuckoo_set_redefine(net, name, live, spec);
	if (!err)
		synchronize_rcu();
	if (kind->settle)
		kind->settle(live);
	up_write(&live->writers);
	return err;
}

struct merge {
	struct work_struct work;
	struct cuckoo_contents *live, *staged;
	struct cuckoo_batch *batch;
	int err;
};

static int merge_entries(const struct merge *merge)
{
	struct cuckoo_entries chunk = { .long_form = true };
	struct cuckoo_listing listing = {};
	int ret;

	chunk.array = kvmalloc_array(MERGE_CHUNK_ENTRIES,
				     sizeof(struct cuckoo_entry_ext),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!chunk.array)
		return -ENOMEM;
	cuckoo_listing_start(&listing, merge->staged);
	do {
		chunk.count = MERGE_CHUNK_ENTRIES;
		ret = cuckoo_listing_read(&listing, &chunk);
		if (ret <= 0)
			break;
		chunk.count = ret;
		ret = cuckoo_entries_add(merge->live, &chunk, merge->batch);
		cuckoo_listing_advance(&listing);
		cond_resched();
	} while (!ret);
	cuckoo_listing_end(&listing);
	kvfree(chunk.array);
	return ret;
}

static void merge_work(struct work_struct *work)
{
	struct merge *merge = container_of(work, struct merge, work);
	struct mem_cgroup *before =
		set_active_memcg(merge->staged->learning.dynamic.memcg);
	struct cuckoo_contents *live = merge->live;

	down_write(&live->writers);
	live->merging = merge->staged;
	merge->err = live->kind->admit(live, merge->staged) ?:
			     merge_entries(merge);
	live->merging = NULL;
	up_write(&live->writers);
	set_active_memcg(before);
}

/* A worker does it, since a task that has been killed is refused memory. */
int cuckoo_update_merge(struct cuckoo_contents *live,
			struct cuckoo_contents *staged,
			struct cuckoo_batch *batch)
{
	struct merge merge = { .live = live, .staged = staged, .batch = batch };

	if (!live->kind->admit || staged->kind != &cuckoo_exact_kind)
		return -EOPNOTSUPP;
	if (live->layout.fields != staged->layout.fields)
		return -EINVAL;
	if (fatal_signal_pending(current))
		return -EINTR;
	INIT_WORK_ONSTACK(&merge.work, merge_work);
	queue_work(system_long_wq, &merge.work);
	flush_work(&merge.work);
	destroy_work_on_stack(&merge.work);
	return merge.err;
}

static int entries_count(struct cuckoo_contents *contents, u64 *count)
{
	struct cuckoo_info info = {};
	int err = contents ? contents->kind->info(contents, &info) : 0;

	*count = info.entries;
	return err;
}

int cuckoo_update_compare(struct cuckoo_contents *live,
			  struct cuckoo_contents *staged,
			  struct cuckoo_compare *compare)
{
	if (live && cuckoo_contents_alike(live, staged))
		return live->kind->compare(live, staged, compare);
	return entries_count(staged, &compare->came) ?:
		       entries_count(live, &compare->went);
}
