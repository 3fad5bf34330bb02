// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include "io/document.h"
#include "import/dump.h"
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
		if (!strcmp(dump->sets[i].dumped_name, quoted))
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

/* Returns a phrase if that leaves no name, or one that another set has. */
static const char *adapt_name(const struct dump *dump, struct dump_set *set)
{
	char valid[CUCKOO_NAME_SIZE];

	memcpy(set->name, set->dumped_name, sizeof(set->name));
	for (char *at = set->name; *at; at++)
		if (!is_letter(*at) && !is_digit(*at) &&
		    !strchr(at == set->name ? "." : ".-", *at))
			*at = '_';
	for (const struct dump_set *other = dump->sets; other < set; other++)
		if (!strcmp(other->name, set->name) &&
		    strcmp(other->dumped_name, set->dumped_name))
			return "would get the same name here as another set; rename one of them";
	return name_parse(set->name, valid);
}

struct dump_set *dump_start(struct dump *dump, struct span name)
{
	struct dump_set *set = &dump->sets[dump->count];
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
	text_quote(set->dumped_name, name.start, span_length(name));
	if (!is_wanted(dump, set->dumped_name))
		return NULL;
	why = adapt_name(dump, set);
	if (why)
		dump_fail(dump, "'%s' %s", set->dumped_name, why);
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
	struct span text;
	json_t *root = NULL;

	dump->lines = lines_open(in, name, dump->error);
	if (!dump->lines)
		return false;
	if (lines_peek(dump->lines, LINES_LONGEST, &text) &&
	    !starts_like_json(text))
		ipset_read(dump);
	else if (!*dump->error)
		root = document_read(dump->lines);
	if (root)
		nft_read(dump, root);
	json_decref(root);
	lines_close(dump->lines);
	return !dump->faults && !dump->stopped && !*dump->error;
}
