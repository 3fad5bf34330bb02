// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include <netinet/in.h>
#include "read/ipset.h"
#include "output/message.h"
#include "text/model.h"
#include "text/field.h"
#include "util.h"

/*
 * An ipset does not say which end of a packet it is about: its rules do. These
 * fields stand for "src", "src,src", "src,dst" and "src,dst,dst".
 */
static const struct {
	const char *name, *fields;
} types[] = {
	{ "hash:ip", "saddr" },
	{ "hash:net", "saddr" },
	{ "hash:mac", "smac" },
	{ "hash:ip,mac", "saddr,smac" },
	{ "hash:ip,port", "saddr,proto,dport" },
	{ "hash:ip,port,ip", "saddr,proto,dport,daddr" },
};

struct set {
	char name[CUCKOO_NAME_SIZE];
	struct cuckoo_spec_ext spec;
	__u8 family;
	__u8 host_bits; /* from netmask or bitmask */
};

struct reader {
	const struct ipset_sink *sink;
	void *context;
	struct ipset_report *report;
	struct lines *lines;
	struct text_line line;
	struct span rest; /* of the line */
	struct set *latest;
	struct set sets[CUCKOO_SETS_MAX];
};

bool ipset_fields_alike(const __u8 *one, const __u8 *other)
{
	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++) {
		unsigned int both = 1U << one[i] | 1U << other[i];

		if (one[i] != other[i] && both != ADDRESS_FIELDS &&
		    both != MAC_FIELDS && both != PORT_FIELDS)
			return false;
	}
	return true;
}

/* A word, or what is in double quotes; ipset has no escapes. */
static struct span take_word(struct reader *reader)
{
	struct span word;

	do {
		word = span_trim(reader->rest);
		if (span_skip(&word, "\"")) {
			span_cut(&word, '"', &reader->rest);
			return word;
		}
		word = span_word(&reader->rest);
	} while (span_is(word, "-exist") || span_is(word, "-!"));
	return word;
}

/* Fit for the parsers of text.h, which refuse whatever it has changed. */
#define STRING(word) text_quote(TEXT_BUFFER, (word).start, span_length(word))

static bool check(struct reader *reader, struct span word, const char *why)
{
	return !why || lines_refuse(reader->lines, word, why);
}

static bool take_number(struct reader *reader, struct span option, uint64_t max,
			uint64_t *number)
{
	struct span value = take_word(reader);

	if (span_empty(value))
		return check(
			reader, option,
			"has no value, so the file looks cut off; run 'ipset save' again");
	return check(reader, value, number_parse(STRING(value), max, number));
}

static struct set *find_set(struct reader *reader, const char *name)
{
	if (reader->latest && !strcmp(reader->latest->name, name))
		return reader->latest;
	for (unsigned int i = 0; i < reader->report->sets; i++) {
		reader->latest = &reader->sets[i];
		if (!strcmp(reader->latest->name, name))
			return reader->latest;
	}
	return NULL;
}

/* "netmask" and "bitmask" may come before "family", so they are read last. */
static bool read_mask(struct reader *reader, struct set *set,
		      struct span option, struct span value)
{
	unsigned int bits = set->family == 4 ? 32 : 128;
	struct address mask;
	int host_bits = -1;
	uint64_t length;

	if (span_is(option, "netmask") && span_number(value, 10, bits, &length))
		host_bits = bits - length;
	else if (host_parse(value, &mask) && mask.family == set->family)
		host_bits = netmask_host_bits(&mask);

	option.end = span_empty(value) ? option.end : value.end;
	if (host_bits < 0)
		return check(
			reader, option,
			"is no prefix mask, and only those can be imported; leave this set out");
	if (host_bits && fields_mask(set->spec.fields) != FIELD_BIT(SADDR))
		return check(
			reader, option,
			"cannot be imported, as only a key of one address takes prefixes; leave this set out");
	set->host_bits = host_bits;
	return true;
}

static bool read_set_options(struct reader *reader, struct set *set)
{
	struct span option, mask_option = {}, mask = {};
	uint64_t number = 0;
	bool good = true;

	while (good && (option = take_word(reader), !span_empty(option))) {
		if (span_is(option, "family")) {
			option = take_word(reader);
			set->family = span_is(option, "inet6") ? 6 : 4;
			if (set->family == 4 && !span_is(option, "inet"))
				return check(
					reader, option,
					"is not a family; write inet or inet6");
		} else if (span_is(option, "timeout")) {
			good = take_number(reader, option, CUCKOO_TIMEOUT_MAX,
					   &number);
			set->spec.timeout = number;
		} else if (span_is(option, "netmask") ||
			   span_is(option, "bitmask")) {
			mask_option = option;
			mask = take_word(reader);
		} else if (span_is(option, "hashsize") ||
			   span_is(option, "maxelem") ||
			   span_is(option, "bucketsize") ||
			   span_is(option, "initval")) {
			good = take_number(reader, option, UINT32_MAX, &number);
		} else if (span_is(option, "counters")) {
			set->spec.flags |= CUCKOO_SET_COUNTERS;
		} else if (span_is(option, "skbinfo")) {
			/* Such a set is for marking: an entry with no mark drops nothing. */
			set->spec.action.type = CUCKOO_ACTION_PASS;
		} else if (span_is(option, "forceadd")) {
			reader->report->forceadds++;
		} else if (!span_is(option, "comment")) {
			return check(
				reader, option,
				"is a set option that cannot be imported; take it out of the file");
		}
	}
	return good && (!mask_option.start ||
			read_mask(reader, set, mask_option, mask));
}

static bool read_create(struct reader *reader)
{
	struct set set = { .family = 4,
			   .spec.action.type = CUCKOO_ACTION_DROP };
	struct span name = take_word(reader), type = take_word(reader);

	if (!check(reader, name, name_parse(STRING(name), set.name)))
		return false;
	if (find_set(reader, set.name))
		return check(reader, name,
			     "is created twice; keep one of the two");
	if (reader->report->sets == CUCKOO_SETS_MAX)
		return lines_fail(
			reader->lines,
			"a namespace holds at most %d sets; leave some out",
			CUCKOO_SETS_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (span_is(type, types[i].name))
			fields_parse(types[i].fields, set.spec.fields);
	if (!set.spec.fields[0])
		return lines_fail(
			reader->lines,
			"set '%s' is of type '%s', which cannot be imported; leave it out, by saving the others with 'ipset save NAME'",
			set.name, STRING(type));
	if (!read_set_options(reader, &set) ||
	    !reader->sink->define(reader->context, set.name, &set.spec,
				  reader->line.number))
		return false;
	reader->sets[reader->report->sets++] = set;
	return true;
}

static const char *address_part(struct reader *reader, const struct set *set,
				struct span text, __u8 field, struct key *key)
{
	struct address address;
	int port;
	const char *why = address_parse(text, &address, &port);

	if (why || port != NO_PORT)
		return "has something other than an address or prefix; import the output of 'ipset save', which has no names or ranges";
	if (address.family == 4 && span_find(text, ':'))
		return "has an IPv4-mapped address, which here would stand for the IPv4 one; take the line out";
	if (address.family != set->family)
		return "is not of its set's family; check the set's create line";
	if (address_clear(&address) && reader->line.unfinished)
		return "has host bits and no newline after it, so the file looks cut off; run 'ipset save' again";
	if (address.host_bits < set->host_bits)
		address.host_bits = set->host_bits;
	address_clear(&address);
	return key_set_address(key, field, &address);
}

/* [PROTO:]PORT */
static const char *port_part(struct span text, __u8 field, struct key *key)
{
	const struct protoent *known;
	struct span port;

	if (!span_cut(&text, ':', &port)) {
		port = text;
		key->proto = IPPROTO_TCP;
	} else if (!proto_lookup(text, &key->proto)) {
		/* ipset takes its names from /etc/protocols. */
		known = getprotobyname(STRING(text));
		if (!known || known->p_proto > UINT8_MAX)
			return "has a protocol that /etc/protocols lacks; write its number";
		key->proto = known->p_proto;
	}
	if (key->proto == IPPROTO_ICMP || key->proto == IPPROTO_ICMPV6)
		return "matches one ICMP type and code, which a key cannot hold; take the line out, and match it with iptables";
	if (key->proto == IPPROTO_DCCP)
		return "matches every DCCP port, while a key holds one; take the line out, and add the ports in use";
	return key_set_text(key, field, port);
}

static const char *element_parse(struct reader *reader, const struct set *set,
				 struct span part, struct key *key)
{
	const __u8 *fields = set->spec.fields;
	const char *why = NULL;
	struct span rest;

	for (; *fields && !why; fields++, part = rest) {
		bool more = span_cut(&part, ',', &rest);

		if (*fields == CUCKOO_FIELD_PROTO)
			why = port_part(part, *++fields, key);
		else if (field_in(*fields, ADDRESS_FIELDS))
			why = address_part(reader, set, part, *fields, key);
		else
			why = key_set_text(key, *fields, part);
		if (!why && more != !!fields[1])
			why = "does not have the parts of its set's type; check the set's create line";
	}
	return why   ?:
		       key_check(key, fields_mask(set->spec.fields),
				 !set->spec.fields[1]);
}

static bool read_entry_option(struct reader *reader, const struct set *set,
			      struct span option, struct entry *entry)
{
	char mark[sizeof("mark=") + TEXT_MAX];
	uint64_t number;

	if (span_is(option, "timeout")) {
		if (!take_number(reader, option, CUCKOO_TIMEOUT_MAX, &number))
			return false;
		entry->timeout = number ?: CUCKOO_TIMEOUT_NEVER;
	} else if (span_is(option, "packets") || span_is(option, "bytes")) {
		if (!(set->spec.flags & CUCKOO_SET_COUNTERS))
			return check(
				reader, option,
				"is for a set with counters; check the set's create line");
		if (!take_number(reader, option, UINT64_MAX, &number))
			return false;
		*(span_is(option, "bytes") ? &entry->bytes : &entry->packets) =
			number;
	} else if (span_is(option, "nomatch")) {
		if (set->spec.action.type == CUCKOO_ACTION_PASS)
			return check(
				reader, option,
				"makes no exception in a set whose action is pass; give another --action");
		entry->action =
			(struct cuckoo_action){ .type = CUCKOO_ACTION_PASS };
	} else if (span_is(option, "skbmark")) {
		option = take_word(reader);
		stpcpy(stpcpy(mark, "mark="), STRING(option));
		/* An entry with nomatch never gives its mark. */
		if (entry->action.type != CUCKOO_ACTION_PASS)
			return check(reader, option,
				     action_parse(mark, &entry->action));
	} else if (span_is(option, "comment")) {
		take_word(reader);
		reader->report->comments++;
	} else {
		return check(
			reader, option,
			"is an entry option that cannot be imported; take it out of the file");
	}
	return true;
}

static bool read_add(struct reader *reader)
{
	struct span name = take_word(reader), word = take_word(reader);
	const struct set *set = find_set(reader, STRING(name));
	struct entry entry = {};

	if (!set)
		return check(
			reader, name,
			"has no create line before this one; import the whole output of 'ipset save'");
	if (!check(reader, word, element_parse(reader, set, word, &entry.key)))
		return false;
	while (word = take_word(reader), !span_empty(word))
		if (!read_entry_option(reader, set, word, &entry))
			return false;
	return reader->sink->add(reader->context, set->name, &entry,
				 reader->line.number);
}

static bool read_line(struct reader *reader)
{
	const struct text_line *line = &reader->line;
	struct span text =
		span_trim(span_between(line->text, line->text + line->length));
	struct span command;

	if (span_empty(text) || *text.start == '#' || span_is(text, "COMMIT"))
		return true;
	reader->rest = text;
	command = take_word(reader);
	if (span_is(command, "add"))
		return read_add(reader);
	if (span_is(command, "create"))
		return read_create(reader);
	return check(
		reader, text,
		"is not a create or add line; import reads the output of 'ipset save', and load reads plain lists");
}

bool ipset_read(FILE *in, const char *name, const struct ipset_sink *sink,
		void *context, struct ipset_report *report)
{
	struct reader reader = {
		.sink = sink,
		.context = context,
		.report = report,
		.lines = lines_open(in, name, &report->bytes, report->error),
	};
	bool good = true;

	if (!reader.lines)
		return false;
	while (good && lines_next(reader.lines, &reader.line))
		good = read_line(&reader);
	lines_close(reader.lines);
	return good && !report->error[0];
}
