// SPDX-License-Identifier: GPL-2.0
/* The kind of set that is a filter. Its entries are bare keys, and not kept. */
#include <linux/sched/signal.h>

#include "cuckoo_filter.h"
#include "set/exact.h"

static int approximate_check_spec(const struct cuckoo_spec *spec)
{
	if (!spec->limit || spec->limit > CUCKOO_CAPACITY_MAX ||
	    (spec->bits != 8 && spec->bits != 12 && spec->bits != 16))
		return -EINVAL;
	return spec->timeout || spec->flags != CUCKOO_SET_FILTER ? -EOPNOTSUPP :
								   0;
}

static int approximate_init(struct cuckoo_contents *contents)
{
	contents->filter =
		cuckoo_filter_new(contents->spec.limit, contents->spec.bits);
	return PTR_ERR_OR_ZERO(contents->filter);
}

static void approximate_destroy(struct cuckoo_contents *contents)
{
	cuckoo_filter_free(contents->filter);
}

static int approximate_add(struct cuckoo_contents *contents,
			   const struct cuckoo_item *item)
{
	const struct cuckoo_packed *key = &item->key;

	if (item->attrs.expiry || item->attrs.action.type || item->comment[0])
		return -EOPNOTSUPP;
	return cuckoo_filter_add(contents->filter, key->words, key->length) ?:
									      1;
}

static bool approximate_del(struct cuckoo_contents *contents,
			    const struct cuckoo_packed *key)
{
	return cuckoo_filter_del(contents->filter, key->words, key->length);
}

static int approximate_find(const struct cuckoo_contents *contents,
			    const struct cuckoo_packed *key,
			    struct cuckoo_value *value)
{
	return cuckoo_approximate_holds(contents, key->words, key->length) ?
		       0 :
		       CUCKOO_ABSENT;
}

bool cuckoo_approximate_holds(const struct cuckoo_contents *contents,
			      const u32 *key, unsigned int words)
{
	/* Pairs with the release in approximate_clear(). */
	return !smp_load_acquire(&contents->blank) &&
	       cuckoo_filter_lookup(contents->filter, key, words);
}

/* A second array might not fit in the machine, so readers look away meanwhile. */
static int approximate_clear(struct cuckoo_contents *contents)
{
	if (down_write_killable(&contents->writers))
		return -EINTR;
	/* The flag is seen before any bucket is cleared. */
	smp_store_mb(contents->blank, true);
	cuckoo_filter_clear(contents->filter);
	/* Pairs with the acquire in cuckoo_approximate_holds(). */
	smp_store_release(&contents->blank, false);
	up_write(&contents->writers);
	return 0;
}

/* Its keys are gone, so they cannot move to an array of another shape. */
static int approximate_prepare(struct cuckoo_contents *contents,
			       const struct cuckoo_spec *spec)
{
	if (spec->limit != contents->spec.limit ||
	    spec->bits != contents->spec.bits)
		return -EOPNOTSUPP;
	return 0;
}

static int approximate_compare(struct cuckoo_contents *live,
			       struct cuckoo_contents *staged,
			       struct cuckoo_compare *compare)
{
	u64 common;

	if (down_write_killable(&live->writers))
		return -EINTR;
	common = cuckoo_filter_common(live->filter, staged->filter);
	compare->came = cuckoo_filter_count(staged->filter) - common;
	compare->went = cuckoo_filter_count(live->filter) - common;
	up_write(&live->writers);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static int entry_is_bare(struct cuckoo_visit *visit, void *context)
{
	if (cuckoo_part_has_prefixes(visit->part) || visit->value.words[0])
		return -EOPNOTSUPP;
	return 0;
}

static int approximate_admit(struct cuckoo_contents *live,
			     struct cuckoo_contents *staged)
{
	u64 count = cuckoo_filter_count(live->filter);

	if (memcmp(live->layout.cut, staged->layout.cut,
		   sizeof(live->layout.cut)))
		return -EINVAL;
	if (count + atomic_long_read(&staged->count) > live->spec.limit)
		return -ENOSPC;
	return cuckoo_exact_walk(staged, false, entry_is_bare, NULL);
}

/* Only with one seed can two filters be compared. */
static void approximate_inherit(struct cuckoo_contents *new,
				struct cuckoo_contents *old)
{
	u8 seed[CUCKOO_SEED_SIZE];

	cuckoo_filter_seed(old->filter, seed);
	cuckoo_filter_write(new->filter, seed, 0, "", 0);
}

static int approximate_info(struct cuckoo_contents *contents,
			    struct cuckoo_info *info)
{
	info->entries = cuckoo_filter_count(contents->filter);
	info->bytes += cuckoo_filter_bytes(contents->filter);
	return 0;
}

static const char *approximate_check(struct cuckoo_contents *contents)
{
	return cuckoo_filter_check(contents->filter);
}

static void approximate_stats(struct cuckoo_contents *contents,
			      struct cuckoo_bucket_stats *stats)
{
	cuckoo_filter_bucket_stats(contents->filter, stats);
}

static int approximate_explain(struct cuckoo_contents *contents,
			       const struct cuckoo_packed *key,
			       struct cuckoo_insert_plan *plan)
{
	return cuckoo_filter_plan(contents->filter, key->words, key->length,
				  plan);
}

const struct cuckoo_kind cuckoo_approximate_kind = {
	.bucket_slots = CUCKOO_FILTER_SLOTS,
	.check_spec = approximate_check_spec,
	.init = approximate_init,
	.destroy = approximate_destroy,
	.add = approximate_add,
	.del = approximate_del,
	.find = approximate_find,
	.clear = approximate_clear,
	.prepare = approximate_prepare,
	.compare = approximate_compare,
	.admit = approximate_admit,
	.inherit = approximate_inherit,
	.info = approximate_info,
	.check = approximate_check,
	.stats = approximate_stats,
	.explain = approximate_explain,
};
