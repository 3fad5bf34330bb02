// SPDX-License-Identifier: GPL-2.0
/* The output of "ipset save". */
#include <netinet/in.h>
#include <stdlib.h>
#include "import/dump.h"
#include "text/model.h"

#define MAXELEM_DEFAULT 65536
#define DEVICES_MAX 64 /* that ipset lets one prefix have */

/*
 * An ipset does not say which end of a packet it is about: its rules do. These
 * fields stand for "src", "src,src", "src,dst" and "src,dst,dst", but a port alone
 * for "dst".
 */
static const struct {
	const char *names, *fields;
} types[] = {
	{ "hash:ip hash:net bitmap:ip ", "saddr" },
	{ "hash:mac ", "smac" },
	{ "hash:ip,mac bitmap:ip,mac ", "saddr,smac" },
	{ "hash:net,iface ", "saddr,dev" },
	{ "bitmap:port ", "dport" },
	{ "hash:ip,port hash:net,port ", "saddr,proto,dport" },
	{ "hash:ip,port,ip ", "saddr,proto,dport,daddr" },
	{ "hash:ip,port,net ", "daddr,proto,dport,saddr" },
};

/* An entry of a hash:net,iface. */
struct route {
	struct dump_set *set;
	struct address net;
	struct entry entry;
};

struct reader {
	struct dump *dump;
	struct text_line line;
	struct span rest; /* of the line */
	char comment[2 * CUCKOO_TEXT_SIZE];
	struct route *routes;
	size_t route_count;
};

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

static bool check(struct reader *reader, struct span word, const char *why)
{
	return !why || dump_fail(reader->dump, "'%s' %s", QUOTED(word), why);
}

static bool take_number(struct reader *reader, struct span option, uint64_t max,
			uint64_t *number)
{
	struct span value = take_word(reader);

	if (span_empty(value))
		return check(
			reader, option,
			"has no value, so the file looks cut off; run 'ipset save' again");
	return check(reader, value, number_parse(QUOTED(value), max, number));
}

/* "netmask" and "bitmask" may come before "family", so they are read last. */
static bool read_mask(struct reader *reader, struct dump_set *set,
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
	if (host_bits < 0 || host_bits == (int)bits ||
	    !fields_first_address(set->spec.fields))
		return check(
			reader, option,
			"is no prefix mask, and only those can be imported; " DUMP_LEAVE_OUT);
	set->host_bits = host_bits;
	if (host_bits) {
		set->spec.netmask[0] = 32;
		set->spec.netmask[1] = 128;
		set->spec.netmask[set->family == 6] -= host_bits;
	}
	return true;
}

static bool read_set_options(struct reader *reader, struct dump_set *set)
{
	struct span option, mask_option = {}, mask = {};
	uint64_t number = 0, maxelem = MAXELEM_DEFAULT;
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
		} else if (span_is(option, "range")) {
			take_word(reader);
		} else if (span_is(option, "maxelem")) {
			good = take_number(reader, option, UINT32_MAX,
					   &maxelem);
		} else if (span_among(option, "hashsize bucketsize initval ")) {
			good = take_number(reader, option, UINT32_MAX, &number);
		} else if (span_is(option, "counters")) {
			set->spec.flags |= CUCKOO_SET_COUNTERS;
		} else if (span_is(option, "skbinfo")) {
			/* Such a set is for marking: an entry with no mark drops nothing. */
			set->spec.action.type = CUCKOO_ACTION_PASS;
			set->basis = "each entry has its own";
		} else if (span_is(option, "forceadd")) {
			set->spec.flags |= CUCKOO_SET_EVICT;
		} else if (!span_is(option, "comment")) {
			return check(
				reader, option,
				"is a set option that cannot be imported; take it out of the file");
		}
	}
	if (set->spec.flags & CUCKOO_SET_EVICT)
		set->spec.limit = maxelem ?: MAXELEM_DEFAULT;
	return good && (!mask_option.start ||
			read_mask(reader, set, mask_option, mask));
}

static void read_create(struct reader *reader)
{
	struct span name = take_word(reader), type = take_word(reader);
	struct dump *dump = reader->dump;
	unsigned int faults = dump->faults;
	struct dump_set *set;

	if (dump_find(dump, name))
		check(reader, name, "is created twice; keep one of the two");
	set = dump_start(dump, name);
	if (!set)
		return;
	set->family = 4;
	set->net_last = span_is(type, "hash:ip,port,net");
	set->tcp_and_udp = span_is(type, "bitmap:port");
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (span_among(type, types[i].names))
			fields_parse(types[i].fields, set->spec.fields);
	if (set->spec.fields[0])
		read_set_options(reader, set);
	else
		dump_fail(
			dump,
			"set '%s' is of type '%s', which cannot be imported; " DUMP_LEAVE_OUT,
			set->name, QUOTED(type));
	dump_define(dump, set, faults);
}

static const char *address_part(struct reader *reader,
				const struct dump_set *set, struct span text,
				__u8 field, struct key *key)
{
	struct address address;
	int port;
	const char *why = address_parse(text, &address, &port);

	if (why || port != NO_PORT)
		return "has something other than an address or prefix; import the output of 'ipset save', which has no names or ranges";
	if (address.family == 4 && span_find(text, ':'))
		return DUMP_MAPPED;
	if (address.family != set->family)
		return "is not of its set's family; check the set's create line";
	if (address_clear(&address) && reader->line.unfinished)
		return "has host bits and no newline after it, so the file looks cut off; run 'ipset save' again";
	if (field != fields_first_address(set->spec.fields) &&
	    address.host_bits)
		return "has a prefix where its set's type has an address; check the set's create line";
	if (field == fields_first_address(set->spec.fields) &&
	    address.host_bits < set->host_bits)
		address.host_bits = set->host_bits;
	address_clear(&address);
	return key_set_address(key, field, &address);
}

/* [PROTO:]PORT */
static const char *port_part(struct span text, __u8 field, struct key *key)
{
	const char *why = NULL;
	struct span port;

	if (!span_cut(&text, ':', &port)) {
		port = text;
		key->proto = IPPROTO_TCP;
	} else {
		why = dump_proto(text, &key->proto);
	}
	if (why)
		return why;
	if (key->proto == IPPROTO_ICMP || key->proto == IPPROTO_ICMPV6)
		return "matches one ICMP type and code, which a key cannot hold; take the line out, and match it with iptables";
	if (key->proto == IPPROTO_DCCP)
		return "matches every DCCP port, while a key holds one; take the line out, and add the ports in use";
	return key_set_text(key, field, port);
}

static const char *element_parse(struct reader *reader,
				 const struct dump_set *set, struct span part,
				 struct key *key)
{
	const __u8 *fields = set->spec.fields;
	unsigned int count = fields_count(fields);
	const char *why = NULL;
	struct span rest;

	for (unsigned int i = 0; i < count && !why; i++, part = rest) {
		__u8 field = fields[set->net_last && i % 3 == 0 ? 3 - i : i];
		bool more = span_cut(&part, ',', &rest);

		if (field == CUCKOO_FIELD_PROTO)
			why = port_part(part, fields[++i], key);
		else if (field_in(field, ADDRESS_FIELDS))
			why = address_part(reader, set, part, field, key);
		else if (span_starts(part, "physdev:"))
			why = "names a bridge's port, which only the bridge hook sees; take 'physdev:' out, and attach the set there";
		else
			why = key_set_text(key, field, part);
		if (why || more == (i + 1 < count))
			continue;
		why = !more && field_in(fields[i + 1], MAC_FIELDS) ?
			      "has no MAC, and ipset would take that of the first packet; write it in" :
			      "does not have the parts of its set's type; check the set's create line";
	}
	return why ?: key_check(key, fields_mask(fields), true);
}

static bool read_entry_option(struct reader *reader, const struct dump_set *set,
			      struct span option, struct entry *entry)
{
	DECLARE_BUFFER(mark, 2 * TEXT_MAX);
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
		buffer_printf(&mark, "mark=%s", QUOTED(option));
		/* An entry with nomatch never gives its mark. */
		if (entry->action.type != CUCKOO_ACTION_PASS)
			return check(reader, option,
				     action_parse(mark.text, &entry->action));
	} else if (span_is(option, "comment")) {
		struct buffer comment =
			buffer_on(reader->comment, sizeof(reader->comment));

		option = take_word(reader);
		buffer_put(&comment, option.start, span_length(option));
		entry->comment = comment.length ? comment.text : NULL;
		return check(reader, option, comment_check(comment.text));
	} else {
		return check(
			reader, option,
			"is an entry option that cannot be imported; take it out of the file");
	}
	return true;
}

static bool keep_route(struct reader *reader, struct dump_set *set,
		       const struct entry *entry)
{
	size_t count = reader->route_count;
	struct route *routes = reader->routes;

	if (!(count & (count - 1)))
		routes = reallocarray(routes, 2 * count ?: 1, sizeof(*routes));
	if (!routes) {
		reader->dump->stopped = true;
		return lines_fail(reader->dump->lines,
				  "there is no memory to read the file");
	}
	routes[count] = (struct route){
		set, key_address(&entry->key, set->spec.fields[0]), *entry
	};
	routes[count].net.host_bits = entry->key.host_bits;
	reader->routes = routes;
	reader->route_count++;
	return true;
}

static int compare_nets(const void *one, const void *other)
{
	const struct route *a = one, *b = other;

	if (a->set != b->set)
		return a->set < b->set ? -1 : 1;
	return memcmp(&a->net, &b->net, sizeof(a->net));
}

/* Of the sorted routes, all that have the set and prefix of @like. Returns how many. */
static size_t find_routes(const struct reader *reader, const struct route *like,
			  const struct route **first)
{
	const struct route *end = reader->routes + reader->route_count, *last;

	last = bsearch(like, reader->routes, reader->route_count, sizeof(*like),
		       compare_nets);
	if (!last)
		return 0;
	for (*first = last;
	     *first > reader->routes && !compare_nets(*first - 1, like);)
		--*first;
	while (last < end && !compare_nets(last, like))
		last++;
	return last - *first;
}

static bool has_device(const struct route *routes, size_t count,
		       const char *dev)
{
	while (count--)
		if (!strcmp(routes[count].entry.key.dev, dev))
			return true;
	return false;
}

/*
 * ipset takes the longest prefix of any device, and only then looks at the device.
 * So a prefix is a hole for the other devices of the next wider one.
 */
static bool add_holes(struct reader *reader, const struct route *own,
		      size_t count)
{
	struct entry hole = { own->entry.key,
			      { CUCKOO_ACTION_PASS },
			      own->entry.timeout };
	struct dump_set *set = own->set;
	struct route wider = *own;
	const struct route *found;
	size_t others = 0;

	while (!others && wider.net.host_bits++ < address_bits(&wider.net)) {
		address_clear(&wider.net);
		others = find_routes(reader, &wider, &found);
	}
	if (count > DEVICES_MAX || others > DEVICES_MAX)
		return dump_fail(
			reader->dump,
			"set '%s' has over 64 devices for one prefix; import the output of 'ipset save'",
			set->name);
	for (; others; others--, found++) {
		if (found->entry.action.type == CUCKOO_ACTION_PASS ||
		    has_device(own, count, found->entry.key.dev))
			continue;
		if (set->spec.action.type == CUCKOO_ACTION_PASS &&
		    !found->entry.action.type)
			return dump_fail(
				reader->dump,
				"set '%s' has a prefix inside that of another device, which makes no exception when the action is pass; give another --action",
				set->name);
		memcpy(hole.key.dev, found->entry.key.dev,
		       sizeof(hole.key.dev));
		if (!dump_add(reader->dump, set, &hole))
			return false;
	}
	return true;
}

static void end_routes(struct reader *reader)
{
	const struct route *own;
	size_t count;

	lines_blame(reader->dump->lines, 0);
	qsort(reader->routes, reader->route_count, sizeof(*own), compare_nets);
	for (size_t i = 0; i < reader->route_count; i += count) {
		count = find_routes(reader, &reader->routes[i], &own);
		if (!add_holes(reader, own, count))
			break;
	}
}

static bool read_add(struct reader *reader)
{
	struct span name = take_word(reader), word = take_word(reader);
	struct dump_set *set = dump_find(reader->dump, name);
	struct entry entry = {};

	if (!set) {
		/* Its other entries are then passed over. */
		unsigned int faults = reader->dump->faults;

		return dump_start(reader->dump, name) &&
		       faults == reader->dump->faults &&
		       check(reader, name,
			     "has no create line before this one; import the whole output of 'ipset save'");
	}
	if (set->skipped ||
	    !check(reader, word, element_parse(reader, set, word, &entry.key)))
		return false;
	while (word = take_word(reader), !span_empty(word))
		if (!read_entry_option(reader, set, word, &entry))
			return false;
	return dump_add(reader->dump, set, &entry) &&
	       (!*entry.key.dev || keep_route(reader, set, &entry));
}

static void read_line(struct reader *reader)
{
	const struct text_line *line = &reader->line;
	struct span text =
		span_trim(span_between(line->text, line->text + line->length));
	struct span command;

	if (span_empty(text) || *text.start == '#' || span_is(text, "COMMIT"))
		return;
	reader->rest = text;
	command = take_word(reader);
	if (span_is(command, "add")) {
		read_add(reader);
	} else if (span_is(command, "create")) {
		read_create(reader);
	} else {
		check(reader, text,
		      "is not a create or add line; import reads the output of 'ipset save' or of one 'nft -j list', and load reads plain lists");
		reader->dump->stopped |= !reader->dump->count;
	}
}

void ipset_read(struct dump *dump)
{
	struct reader reader = { dump };

	while (!dump->stopped && lines_next(dump->lines, &reader.line))
		read_line(&reader);
	if (reader.routes && !dump->stopped && !*dump->error)
		end_routes(&reader);
	free(reader.routes);
}
