// SPDX-License-Identifier: GPL-2.0
/* "show --json". Programs rely on these names: add, and never change. */
#include <errno.h>
#include <jansson.h>
#include "client/device.h"
#include "output/shape.h"
#include "client/overview.h"

static void put(json_t *object, const char *name, json_t *value)
{
	if (json_object_set_new(object, name, value))
		allocated(NULL);
}

static void append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		allocated(NULL);
}

/* What a set or an attachment does not have is null. */
static json_t *optional(uint64_t number)
{
	return number ? json_integer(number) : json_null();
}

static json_t *action_json(const struct cuckoo_action *action)
{
	char text[TEXT_MAX];

	action_format(text, action);
	return json_string(text);
}

static json_t *bins_json(const __u64 *bins, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		append(array, json_integer(bins[i]));
	return array;
}

static void put_counts(json_t *object, const __u64 *packets, uint64_t dropped)
{
	put(object, "hits", json_integer(packets[CUCKOO_HIT]));
	put(object, "misses", json_integer(packets[CUCKOO_MISS]));
	put(object, "skipped", json_integer(packets[CUCKOO_SKIPPED]));
	put(object, "malformed", json_integer(packets[CUCKOO_MALFORMED]));
	put(object, "dropped", json_integer(dropped));
}

static json_t *attachment_json(const struct cuckoo_attach_ext *attach)
{
	json_t *object = json_object(), *dports = json_array();
	char dev[TEXT_MAX], proto[TEXT_MAX];
	__u32 flags = attach->flags;

	dev_format(dev, attach->dev);
	proto_format(proto, attach->proto);
	for (int i = 0; i < attach->dport_count; i++)
		append(dports, json_pack("[ii]", attach->dports[i].first,
					 attach->dports[i].last));

	put(object, "hook", json_string(hook_names[attach->hook]));
	put(object, "dev", *dev ? json_string(dev) : json_null());
	put(object, "waiting", json_boolean(flags & CUCKOO_ATTACH_WAITING));
	put(object, "priority", json_integer(attach->priority));
	put(object, "match", json_string(match_names[attach->match]));
	put(object, "miss", action_json(&attach->miss));
	put(object, "proto",
	    flags & CUCKOO_ATTACH_PROTO ? json_string(proto) : json_null());
	put(object, "dports", dports);
	put(object, "on_malformed",
	    json_string(flags & CUCKOO_ATTACH_PASS_MALFORMED ? "pass" :
							       "drop"));
	put(object, "dry_run", json_boolean(flags & CUCKOO_ATTACH_DRY_RUN));
	put_counts(object, attach->packets, attach->dropped);
	return object;
}

static void put_attachments(json_t *object, const char *set,
			    const struct attachments *list)
{
	__u64 packets[CUCKOO_OUTCOMES] = {}, dropped = 0;
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++) {
		const struct cuckoo_attach_ext *attach = &list->at[i];

		if (strcmp(attach->set.name, set))
			continue;
		append(array, attachment_json(attach));
		for (int outcome = 0; outcome < CUCKOO_OUTCOMES; outcome++)
			packets[outcome] += attach->packets[outcome];
		if (!(attach->flags & CUCKOO_ATTACH_DRY_RUN))
			dropped += attach->dropped;
	}
	put_counts(object, packets, dropped);
	put(object, "attachments", array);
}

static json_t *structure_json(const struct cuckoo_stats *stats)
{
	json_t *object = json_object(), *rebuilds = json_object();
	struct shape shape = shape_of(stats);

	put(rebuilds, "grown", json_integer(stats->grown));
	put(rebuilds, "shrunk", json_integer(stats->shrunk));
	put(rebuilds, "widened", json_integer(stats->widened));
	put(rebuilds, "resalted", json_integer(stats->resalted));

	put(object, "buckets", json_integer(shape.buckets));
	put(object, "slots", json_integer(shape.slots));
	put(object, "load", json_real(share(shape.used, shape.slots)));
	put(object, "occupancy",
	    bins_json(stats->occupancy, stats->bucket_slots + 1));
	put(object, "second_bucket", json_integer(stats->displaced));
	put(object, "paths", bins_json(stats->paths, CUCKOO_PATH_BINS));
	put(object, "rebuilds", rebuilds);
	return object;
}

static json_t *set_json(const struct cuckoo_info_ext *info,
			const struct cuckoo_stats *stats,
			const struct attachments *list)
{
	const struct cuckoo_spec_ext *spec = &info->spec;
	bool filter = spec_is_filter(spec);
	json_t *object = json_object();
	char key[TEXT_MAX];

	fields_format(key, spec->fields);
	put(object, "name", json_string(info->set.name));
	put(object, "type", json_string(filter ? "filter" : "table"));
	put(object, "key", json_string(key));
	put(object, "action", action_json(&spec->action));
	if (filter) {
		put(object, "capacity", json_integer(spec->limit));
		put(object, "bits", json_integer(spec->bits));
		put(object, "false_positive_rate",
		    json_real(false_positive_rate(stats, spec->bits,
						  info->entries)));
	} else {
		put(object, "timeout", optional(spec->timeout));
		put(object, "limit", optional(spec->limit));
		put(object, "counters",
		    json_boolean(spec->flags & CUCKOO_SET_COUNTERS));
	}
	put(object, "entries", json_integer(info->entries));
	put(object, "prefixes", json_integer(info->prefixes));
	put(object, "bytes", json_integer(info->bytes));
	put(object, "rules", json_integer(info->rules));
	put_attachments(object, info->set.name, list);
	put(object, "structure", structure_json(stats));
	return object;
}

int show_json(const struct overview *overview)
{
	json_auto_t *sets = allocated(json_array());

	for (size_t i = 0; i < overview->count; i++) {
		const struct cuckoo_info_ext *info = &overview->sets[i];
		struct cuckoo_stats stats = { .set = device_target(
						      info->set.name, 0) };
		int error = device_call(CUCKOO_STATS, &stats);

		if (error == ENOENT && !overview->named)
			continue;
		if (error)
			return fail("%s", device_reason(error, info->set.name));
		append(sets, set_json(info, &stats, &overview->attachments));
	}
	/* On one line, so that the answers of a batch can be told apart. */
	json_dumpf(overview->named ? json_array_get(sets, 0) : sets, stdout,
		   JSON_REAL_PRECISION(6));
	putchar('\n');
	return 0;
}
