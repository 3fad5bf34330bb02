// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "text/model.h"

void fuzz_fields(uint8_t choice, __u8 *fields)
{
	static const char *const kinds[] = {
		"ip",	       "mac",	      "flow",
		"vlan,smac",   "daddr,dport", "dport",
		"proto,sport", "daddr,saddr", "dmac,flow,vlan,mac",
		"daddr",       "ip,dev",
	};

	fields_parse(kinds[choice % ARRAY_SIZE(kinds)], fields);
}

FILE *fuzz_open(const void *data, size_t size)
{
	FILE *in = fmemopen((void *)data, size, "r");

	assert(in);
	return in;
}

void check_entry(const __u8 *fields, bool prefixes, const struct entry *entry)
{
	struct entry back = { .packets = entry->packets,
			      .bytes = entry->bytes,
			      .comment = entry->comment };
	char text[TEXT_MAX];
	bool cleared;

	key_format(text, fields, &entry->key);
	assert(!key_parse(text, fields, prefixes, &back.key, &cleared) &&
	       !cleared);
	if (entry->action.type) {
		action_format(text, &entry->action);
		assert(!action_parse(text, &back.action));
	}
	if (entry->timeout) {
		duration_format(text, entry->timeout);
		assert(!duration_parse(text, &back.timeout));
	}
	assert(!entry->comment || !comment_check(entry->comment));
	assert(!memcmp(entry, &back, sizeof(back)));
}

void check_printable(const char *text)
{
	for (; *text; text++)
		assert(*text >= ' ' && *text <= '~');
}
