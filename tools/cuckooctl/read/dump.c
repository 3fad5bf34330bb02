// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include "read/document.h"
#include "read/dump.h"
#include "read/parts.h"
#include "text/model.h"

bool fields_alike(const __u8 *one, const __u8 *other)
{
	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++) {
		unsigned int both = 1U << one[i] | 1U << other[i];

		if (one[i] != other[i] && both != ADDRESS_FIELDS &&
		    both != MAC_FIELDS && both != PORT_FIELDS)
			return false;
	}
	return true;
}

bool dump_fault(struct dump *dump)
{
	if (dump->stopped)
		return false;
	dump->sink->refuse(dump->context, dump->error);
	*dump->error = '\0';
	dump->stopped = ++dump->faults == DUMP_FAULTS_MAX;
	if (dump->stopped)
		lines_fail(
			dump->lines,
			"the rest was not read, after 1,000 faults; mend those first");
	return false;
}

struct dump_set *dump_find(struct dump *dump, struct span name)
{
	const char *quoted = QUOTED(name);

	/* Entries follow their set, so the latest is the likeliest. */
	for (unsigned int i = dump->count; i--;)
		if (!strcmp(dump->sets[i].name, quoted))
			return &dump->sets[i];
	return NULL;
}

static bool is_wanted(const struct dump *dump, const char *name)
{
	struct span item = span_of(dump->only ?: ""), rest;

	for (bool more = true; more; item = rest) {
		more = span_cut(&item, ',', &rest);
		if (!strcmp(QUOTED(item), name))
			return true;
	}
	return !dump->only;
}

/* "whitelist" and "ssh-allow-v4", but not "not_allowed". */
static bool names_an_allowlist(struct span name)
{
	while (!span_empty(name)) {
		struct span word = { name.start, find_unquoted(name, "_-.") };

		if (span_among(word, "no non not never un deny block "))
			break;
		if (names_an_exemption(word))
			return true;
		name.start = word.end + (word.end < name.end);
	}
	return false;
}

struct dump_set *dump_start(struct dump *dump, struct span name)
{
	struct dump_set *set = &dump->sets[dump->count];
	char valid[CUCKOO_NAME_SIZE];
	const char *why;

	if (dump->count == CUCKOO_SETS_MAX) {
		lines_fail(dump->lines,
			   "a namespace holds at most %d sets; dump fewer",
			   CUCKOO_SETS_MAX);
		dump->stopped = true;
		return NULL;
	}
	dump->count++;
	*set = (struct dump_set){ .skipped = true,
				  .spec.action.type = CUCKOO_ACTION_DROP };
	text_quote(set->name, name.start, span_length(name));
	if (!is_wanted(dump, set->name))
		return NULL;
	why = name_parse(set->name, valid);
	if (why)
		dump_fail(dump, "'%s' %s", set->name, why);
	if (names_an_allowlist(name)) {
		set->spec.action.type = CUCKOO_ACTION_ACCEPT;
		set->basis = "by its name";
	}
	return set;
}

void dump_define(struct dump *dump, struct dump_set *set, unsigned int faults)
{
	set->skipped = dump->stopped || dump->faults > faults;
	if (!set->skipped && !dump->sink->define(dump->context, set))
		dump->stopped = true;
}

bool dump_add(struct dump *dump, struct dump_set *set,
	      const struct entry *entry)
{
	dump->stopped |= !dump->sink->add(dump->context, set, entry);
	return !dump->stopped;
}

/* Both programs take their names from /etc/protocols. */
const char *dump_proto(struct span text, __u8 *proto)
{
	const struct protoent *known;

	if (proto_lookup(text, proto))
		return NULL;
	known = getprotobyname(QUOTED(text));
	if (!known || known->p_proto > UINT8_MAX)
		return "has a protocol that /etc/protocols lacks; write its number";
	*proto = known->p_proto;
	return NULL;
}

bool dump_read(struct dump *dump, FILE *in, const char *name)
{
	enum document_kind kind;
	struct span text;
	json_t *root;

	dump->lines = lines_open(in, name, dump->error);
	if (!dump->lines)
		return false;
	kind = document_read(dump->lines, 0, &text, &root);
	if (kind == DOCUMENT_READ) {
		nft_read(dump, root);
		json_decref(root);
	} else if (kind == DOCUMENT_NONE) {
		ipset_read(dump);
	}
	lines_close(dump->lines);
	return !dump->faults && !dump->stopped && !*dump->error;
}
