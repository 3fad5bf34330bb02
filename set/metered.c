// SPDX-License-Identifier: GPL-2.0
/* The kind of set that is a meter. It holds the keys that are over the rate. */
#include <linux/sched/signal.h>

#include "set/kind.h"
#include "set/listing.h"
#include "set/meter.h"

static int metered_check_spec(const struct cuckoo_spec *spec)
{
	if (!cuckoo_rate_valid(&spec->rate) || !spec->burst ||
	    spec->burst > CUCKOO_RATE_MAX || !spec->limit || spec->bits)
		return -EINVAL;
	if (spec->timeout || spec->flags != CUCKOO_SET_METER)
		return -EOPNOTSUPP;
	return 0;
}

static struct cuckoo_meter_params params_of(const struct cuckoo_spec *spec)
{
	return (struct cuckoo_meter_params){ spec->rate.count,
					     spec->rate.seconds, spec->burst,
					     spec->limit };
}

static int metered_init(struct cuckoo_contents *contents)
{
	struct cuckoo_meter_params params = params_of(&contents->spec);
	const struct cuckoo_key_layout *layout = &contents->layout;
	const unsigned int words[] = {
		layout->words[0],
		layout->fields & CUCKOO_ADDRS ? layout->words[1] : 0,
	};

	params.memcg = contents->memcg;
	contents->meter = cuckoo_meter_new(words, &params);
	return PTR_ERR_OR_ZERO(contents->meter);
}

static void metered_destroy(struct cuckoo_contents *contents)
{
	cuckoo_meter_free(contents->meter);
}

/* NULL for IPv6 if the key has no address. */
static struct cuckoo_table *table_of(struct cuckoo_contents *contents, bool v6)
{
	return contents->meter->dynamic.tables[v6];
}

static int metered_add(struct cuckoo_contents *contents,
		       const struct cuckoo_item *item)
{
	return -EOPNOTSUPP;
}

static bool metered_del(struct cuckoo_contents *contents,
			const struct cuckoo_packed *key)
{
	return cuckoo_meter_del(contents->meter, key->v6, key->words);
}

static int metered_find(const struct cuckoo_contents *contents,
			const struct cuckoo_packed *key,
			struct cuckoo_value *value)
{
	return cuckoo_meter_peek(contents->meter, key->v6, key->words) ?
		       0 :
		       CUCKOO_ABSENT;
}

static int metered_snapshot(struct cuckoo_contents *contents, u32 part,
			    struct cuckoo_snapshot *snapshot)
{
	struct cuckoo_table *table =
		table_of(contents, cuckoo_part_is_v6(part));
	const struct cuckoo_value bare = {};
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 most;
	int err;

	if (!table || cuckoo_part_has_prefixes(part))
		return 0;
	most = cuckoo_table_walk(table, part % CUCKOO_SHARDS, &cursor);
	err = cuckoo_snapshot_start(snapshot, contents, part, most);
	while (!err && cuckoo_cursor_next(&cursor, &value))
		if (cuckoo_meter_over(contents->meter, &value))
			cuckoo_snapshot_add(snapshot, contents, cursor.key,
					    &bare);
	cuckoo_cursor_leave(&cursor);
	return err;
}

static int metered_prepare(struct cuckoo_contents *contents,
			   const struct cuckoo_spec *spec)
{
	return 0;
}

static void metered_settle(struct cuckoo_contents *contents)
{
	const struct cuckoo_meter_params params = params_of(&contents->spec);

	cuckoo_meter_change(contents->meter, &params);
}

/* Its keys are the traffic's, and no difference between two definitions. */
static int metered_compare(struct cuckoo_contents *live,
			   struct cuckoo_contents *staged,
			   struct cuckoo_compare *compare)
{
	return 0;
}

static int metered_info(struct cuckoo_contents *contents,
			struct cuckoo_info *info)
{
	if (!(info->set.flags & CUCKOO_F_ROUGH)) {
		cuckoo_meter_sweep(contents->meter);
		if (fatal_signal_pending(current))
			return -EINTR;
	}
	info->entries = cuckoo_meter_count(contents->meter);
	info->bytes += cuckoo_meter_bytes(contents->meter);
	return 0;
}

static const char *metered_check(struct cuckoo_contents *contents)
{
	const char *fault = NULL;
	unsigned int v6;
	u64 count = 0;

	for (v6 = 0; v6 < 2 && table_of(contents, v6) && !fault; v6++)
		fault = cuckoo_table_check(table_of(contents, v6), &count);
	return fault;
}

static void metered_stats(struct cuckoo_contents *contents,
			  struct cuckoo_bucket_stats *stats)
{
	unsigned int v6;

	for (v6 = 0; v6 < 2 && table_of(contents, v6); v6++)
		cuckoo_table_bucket_stats(table_of(contents, v6), stats);
}

static int metered_explain(struct cuckoo_contents *contents,
			   const struct cuckoo_packed *key,
			   struct cuckoo_insert_plan *plan)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	int err;

	cuckoo_table_seek(table_of(contents, key->v6), key->words, &cursor,
			  &value);
	err = cuckoo_cursor_explain(&cursor, plan);
	cuckoo_cursor_leave(&cursor);
	return err;
}

const struct cuckoo_kind cuckoo_metered_kind = {
	.bucket_slots = CUCKOO_SLOTS,
	.check_spec = metered_check_spec,
	.init = metered_init,
	.destroy = metered_destroy,
	.add = metered_add,
	.del = metered_del,
	.find = metered_find,
	.snapshot = metered_snapshot,
	.prepare = metered_prepare,
	.settle = metered_settle,
	.compare = metered_compare,
	.info = metered_info,
	.check = metered_check,
	.stats = metered_stats,
	.explain = metered_explain,
};
