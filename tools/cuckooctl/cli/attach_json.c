// SPDX-License-Identifier: GPL-2.0
#include "io/xdp.h"
#include "cli/attach.h"

static const struct {
	const char *name;
	__u32 flag;
} booleans[] = {
	{ "waiting", CUCKOO_ATTACH_WAITING },
	{ "dry_run", CUCKOO_ATTACH_DRY_RUN },
	{ "syn", CUCKOO_ATTACH_SYN },
	{ "neighbours", CUCKOO_ATTACH_NEIGHBOURS },
	{ "learn", CUCKOO_ATTACH_LEARN },
	{ "refresh", CUCKOO_ATTACH_REFRESH },
};

static json_t *ports_json(const struct cuckoo_attach *attach, bool source)
{
	json_t *ranges = json_array();

	for (unsigned int i = 0; i < cuckoo_attach_range_count(attach, source);
	     i++) {
		const struct cuckoo_port_range *range =
			&attach->dports[cuckoo_range_index(source, i)];

		json_add(ranges, json_pack("[ii]", range->first, range->last));
	}
	return ranges;
}

json_t *attach_json(const struct cuckoo_attach *attach)
{
	json_t *object = json_object();
	char text[ATTACH_TEXT_MAX];
	__u32 flags = attach->flags;

	json_put(object, "hook", json_text(hook_names[attach->hook]));
	json_put(object, "xdp", json_text(xdp_mode(attach)));
	json_put(object, "dev", json_text(DEV(attach->dev)));
	json_put(object, "name", json_text(attach->name));
	json_put(object, "priority", json_integer(attach->priority));
	json_put(object, "match", json_text(match_names[attach->match]));
	json_put(object, "miss", json_action(&attach->miss));
	json_put(object, "proto",
		 flags & CUCKOO_ATTACH_PROTO ?
			 json_string(protos_format(text, attach)) :
			 json_null());
	json_put(object, "dports", ports_json(attach, false));
	json_put(object, "sports", ports_json(attach, true));
	json_put(object, "icmp_type",
		 json_text(icmp_types_format(text, attach)));
	json_put(object, "state",
		 json_text(flags & CUCKOO_ATTACH_STATE_NEW ? "new" : NULL));
	json_put(object, "add_to", json_text(attach->add_to));
	json_put(object, "log",
		 json_text(attach->log.count ? rate_format(text, &attach->log,
							   CUCKOO_UNIT_PACKET) :
					       NULL));
	json_put(object, "log_group",
		 flags & CUCKOO_ATTACH_NFLOG ? json_integer(attach->log_group) :
					       json_null());
	json_put(object, "on_malformed",
		 json_text(flags & CUCKOO_ATTACH_PASS_MALFORMED ? "pass" :
								  "drop"));
	for (size_t i = 0; i < ARRAY_SIZE(booleans); i++)
		json_put(object, booleans[i].name,
			 json_boolean(flags & booleans[i].flag));
	return object;
}
