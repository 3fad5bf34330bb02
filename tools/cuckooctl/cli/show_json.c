// SPDX-License-Identifier: GPL-2.0
/* "show --json". Programs rely on these names: add, and never change. */
#include <errno.h>
#include "io/device.h"
#include "cli/show.h"
#include "cli/attach.h"
#include "io/json.h"
#include "cli/shape.h"

/* What a set or an attachment does not have is null. */
static json_t *optional(uint64_t number)
{
	return number ? json_count(number) : json_null();
}

static json_t *bins_json(const __u64 *bins, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_add(array, json_integer(bins[i]));
	return array;
}

static void put_counts(json_t *object, const __u64 *packets, uint64_t dropped)
{
	json_put(object, "hits", json_integer(packets[CUCKOO_HIT]));
	json_put(object, "misses", json_integer(packets[CUCKOO_MISS]));
	json_put(object, "skipped", json_integer(packets[CUCKOO_SKIPPED]));
	json_put(object, "malformed", json_integer(packets[CUCKOO_MALFORMED]));
	json_put(object, "dropped", json_integer(dropped));
}

static json_t *attachment_json(const struct cuckoo_attach *attach)
{
	json_t *object = attach_json(attach);

	put_counts(object, attach->packets, attach->dropped);
	return object;
}

static void put_attachments(json_t *object, const char *set,
			    const struct attachments *list)
{
	__u64 packets[CUCKOO_OUTCOMES] = {}, dropped = 0;
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++) {
		const struct cuckoo_attach *attach = &list->at[i];

		if (strcmp(attach->set.name, set))
			continue;
		json_add(array, attachment_json(attach));
		for (int outcome = 0; outcome < CUCKOO_OUTCOMES; outcome++)
			packets[outcome] += attach->packets[outcome];
		if (!(attach->flags & CUCKOO_ATTACH_DRY_RUN))
			dropped += attach->dropped;
	}
	put_counts(object, packets, dropped);
	json_put(object, "attachments", array);
}

static json_t *structure_json(const struct cuckoo_stats *stats)
{
	json_t *object = json_object(), *rebuilds = json_object();
	struct shape shape = shape_of(stats);

	json_put(rebuilds, "grown", json_integer(stats->grown));
	json_put(rebuilds, "shrunk", json_integer(stats->shrunk));
	json_put(rebuilds, "widened", json_integer(stats->widened));
	json_put(rebuilds, "resalted", json_integer(stats->resalted));

	json_put(object, "buckets", json_integer(shape.buckets));
	json_put(object, "slots", json_integer(shape.slots));
	json_put(object, "load", json_real(share(shape.used, shape.slots)));
	json_put(object, "occupancy",
		 bins_json(stats->occupancy, stats->bucket_slots + 1));
	json_put(object, "second_bucket", json_integer(stats->displaced));
	json_put(object, "paths", bins_json(stats->paths, CUCKOO_PATH_BINS));
	json_put(object, "rebuilds", rebuilds);
	return object;
}

static json_t *set_json(const struct cuckoo_info *info,
			const struct cuckoo_stats *stats,
			const struct attachments *list)
{
	const struct cuckoo_spec *spec = &info->spec;
	bool filter = spec_is_filter(spec);
	json_t *object = json_object();

	json_put(object, "name", json_string(info->set.name));
	json_put(object, "type", json_string(spec_kind(spec)));
	json_put(object, "key", json_string(FIELDS_TEXT(spec->fields)));
	json_put(object, "action", json_action(&spec->action));
	if (filter) {
		json_put(object, "capacity", json_integer(spec->limit));
		json_put(object, "bits", json_integer(spec->bits));
		json_put(object, "false_positive_rate",
			 json_real(false_positive_rate(stats, spec->bits,
						       info->entries)));
	} else {
		json_put(object, "timeout", optional(spec->timeout));
		json_put(object, "limit", optional(spec->limit));
		json_put(object, "counters",
			 json_boolean(spec->flags & CUCKOO_SET_COUNTERS));
	}
	json_put(object, "rate",
		 json_text(spec_is_meter(spec) ? RATE_TEXT(spec) : NULL));
	json_put(object, "burst", optional(cuckoo_burst(spec)));
	json_put(object, "quota",
		 optional(spec_has_quota(spec) ? spec->quota : 0));
	json_put(object, "evict", json_boolean(spec->flags & CUCKOO_SET_EVICT));
	json_put(object, "netmask",
		 spec->netmask[0] ?
			 json_pack("[ii]", spec->netmask[0], spec->netmask[1]) :
			 json_null());
	json_put(object, "loaded", optional(info->note.loaded));
	json_put(object, "stale",
		 json_boolean(info->note.flags & CUCKOO_NOTE_STALE));
	json_put(object, "source", json_text(info->note.source));
	json_put(object, "described",
		 json_boolean(info->note.flags & CUCKOO_NOTE_DESCRIBED));
	json_put(object, "added", json_integer(info->added));
	json_put(object, "evicted", json_integer(info->evicted));
	json_put(object, "refused", json_integer(info->refused));
	json_put(object, "entries", json_integer(info->entries));
	json_put(object, "prefixes", json_integer(info->prefixes));
	json_put(object, "bytes", json_integer(info->bytes));
	json_put(object, "summary_bytes", json_integer(info->summary_bytes));
	json_put(object, "rules", json_integer(info->rules));
	put_attachments(object, info->set.name, list);
	json_put(object, "structure", structure_json(stats));
	return object;
}

int show_json(const struct overview *overview)
{
	json_auto_t *sets = allocated(json_array());

	for (size_t i = 0; i < overview->count; i++) {
		const struct cuckoo_info *info = &overview->sets[i];
		struct cuckoo_stats stats = { .set = nfcuckoo_target(
						      info->set.name, 0) };
		int error = device_call(CUCKOO_STATS, &stats);

		if (error == ENOENT && !overview->named)
			continue;
		if (error)
			return device_status(error, info->set.name);
		json_add(sets, set_json(info, &stats, &overview->attachments));
	}
	json_print(
		json_incref(overview->named ? json_array_get(sets, 0) : sets));
	return 0;
}
