// SPDX-License-Identifier: GPL-2.0
/* The named sets and maps of "nft -j list", as libnftables-json(5) has them. */
#include <stdlib.h>
#include "import/dump.h"
#include "text/model.h"

#define MEMBER json_object_get
/* What nft 1.1 prints for "timeout never": 2^64 - 1 milliseconds. */
#define TIMEOUT_NEVER (UINT64_MAX / 1000)

/* Where nothing says which end a type is about, the first field, then the second. */
static const struct {
	const char *name;
	__u8 fields[2], family;
} types[] = {
	{ "ipv4_addr", { CUCKOO_FIELD_SADDR, CUCKOO_FIELD_DADDR }, 4 },
	{ "ipv6_addr", { CUCKOO_FIELD_SADDR, CUCKOO_FIELD_DADDR }, 6 },
	{ "ether_addr", { CUCKOO_FIELD_SMAC, CUCKOO_FIELD_DMAC } },
	{ "inet_service", { CUCKOO_FIELD_DPORT, CUCKOO_FIELD_SPORT } },
	{ "inet_proto", { CUCKOO_FIELD_PROTO } },
	{ "ifname", { CUCKOO_FIELD_DEV } },
};

/* The expressions that are fields here. */
static const struct selector {
	const char *protocols, *names;
	__u8 field, family;
} selectors[] = {
	{ "ip ", "saddr ", CUCKOO_FIELD_SADDR, 4 },
	{ "ip ", "daddr ", CUCKOO_FIELD_DADDR, 4 },
	{ "ip6 ", "saddr ", CUCKOO_FIELD_SADDR, 6 },
	{ "ip6 ", "daddr ", CUCKOO_FIELD_DADDR, 6 },
	{ "ether ", "saddr ", CUCKOO_FIELD_SMAC },
	{ "ether ", "daddr ", CUCKOO_FIELD_DMAC },
	{ "vlan ", "id ", CUCKOO_FIELD_VLAN },
	{ "th tcp udp udplite sctp dccp ", "sport ", CUCKOO_FIELD_SPORT },
	{ "th tcp udp udplite sctp dccp ", "dport ", CUCKOO_FIELD_DPORT },
	{ "ip ip6 meta ", "protocol nexthdr l4proto ", CUCKOO_FIELD_PROTO },
	{ "meta ", "iifname oifname ", CUCKOO_FIELD_DEV },
};

struct nft_set {
	struct dump *dump;
	json_t *items; /* all that the file has */
	json_t *object;
	struct dump_set *set;
	__u8 family;
	struct entry entry;
	/* What its rules do with it. */
	unsigned int rules, verdicts;
	bool conditional, disagree, foreign;
};

static struct span text_of(const json_t *value)
{
	return span_of(json_string_value(value) ?: "");
}

/* What may be one value or an array of them. */
static json_t *nth(json_t *value, size_t i)
{
	return json_is_array(value) ? json_array_get(value, i) :
	       i		    ? NULL :
				      value;
}

static json_t *parts_of(json_t *value)
{
	return MEMBER(value, "concat") ?: value;
}

static bool refuse_value(struct nft_set *nft, const json_t *value,
			 const char *why)
{
	char *json = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
	struct span text = json_is_string(value) ? text_of(value) :
						   span_of(json ?: "");

	dump_fail(nft->dump, "set '%s': '%s' %s", nft->set->name, QUOTED(text),
		  why);
	free(json);
	return false;
}

static const struct selector *selector_of(json_t *expression)
{
	json_t *payload = MEMBER(expression, "payload");
	json_t *meta = MEMBER(MEMBER(expression, "meta"), "key");
	struct span protocol = meta ? span_of("meta") :
				      text_of(MEMBER(payload, "protocol"));
	struct span name = text_of(meta ?: MEMBER(payload, "field"));

	/* "meta protocol" is the EtherType. */
	if (meta && span_is(name, "protocol"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(selectors); i++)
		if (span_among(protocol, selectors[i].protocols) &&
		    span_among(name, selectors[i].names))
			return &selectors[i];
	return NULL;
}

/* Of type names, or of expressions. Returns false if no key can stand for them. */
static bool read_fields(json_t *parts, __u8 *fields, __u8 *family)
{
	unsigned int mask = 0;
	json_t *part;
	size_t n;

	for (n = 0; (part = nth(parts_of(parts), n)); n++) {
		const struct selector *known = selector_of(part);
		struct selector found = known ? *known : (struct selector){};

		for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
			if (!span_is(text_of(part), types[i].name))
				continue;
			found.field = types[i].fields[field_in(*types[i].fields,
							       mask)];
			found.family = types[i].family;
		}
		if (!found.field || field_in(found.field, mask) ||
		    n == CUCKOO_FIELDS_MAX ||
		    (*family && found.family && *family != found.family))
			return false;
		if (!known && found.field == CUCKOO_FIELD_SPORT) {
			*(__u8 *)memchr(fields, CUCKOO_FIELD_DPORT, n) =
				found.field;
			found.field = CUCKOO_FIELD_DPORT;
			mask |= PORT_FIELDS;
		}
		fields[n] = found.field;
		mask |= 1U << found.field;
		*family = *family ?: found.family;
	}
	return n;
}

/* "ip6 saddr & ffff:ffff:ffff:ffff::" is a netmask. Returns the expression under it. */
static json_t *take_netmask(json_t *expression, __u8 family, __u8 *host_bits)
{
	json_t *operands = MEMBER(expression, "&");
	struct address mask;

	*host_bits = 0;
	if (json_array_size(operands) != 2 ||
	    !host_parse(text_of(json_array_get(operands, 1)), &mask) ||
	    mask.family != family || netmask_host_bits(&mask) < 0 ||
	    netmask_host_bits(&mask) == (int)address_bits(&mask))
		return expression;
	*host_bits = netmask_host_bits(&mask);
	return json_array_get(operands, 0);
}

/*
 * The key stays as it is if "--match dst" makes it what @expression looks up. Returns
 * false if no attachment looks that up, or none does beside the set's other rules.
 */
static bool take_direction(struct dump_set *set, json_t *expression, bool first)
{
	__u8 fields[CUCKOO_FIELDS_MAX] = {}, family = 0, host_bits;
	bool mirrored = true, same;

	expression = take_netmask(expression, set->family, &host_bits);
	if (!read_fields(expression, fields, &family) ||
	    !fields_alike(fields, set->spec.fields))
		return false;
	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++)
		mirrored &= fields[i] != set->spec.fields[i] ||
			    !field_in(fields[i], ADDRESS_FIELDS | MAC_FIELDS |
							 PORT_FIELDS);
	same = !memcmp(fields, set->spec.fields, sizeof(fields));
	if (!first) {
		set->both_ends |= same == set->by_destination;
		return (same || mirrored) && host_bits == set->host_bits;
	}
	set->host_bits = host_bits;
	set->by_destination = mirrored && !same;
	if (!set->by_destination)
		memcpy(set->spec.fields, fields, sizeof(fields));
	return true;
}

static bool mark_parse(const json_t *value, struct cuckoo_action *action)
{
	json_int_t mark = json_integer_value(value);

	if (!json_is_integer(value) || mark < 0 || mark > UINT32_MAX)
		return false;
	*action = (struct cuckoo_action){ CUCKOO_ACTION_MARK, mark, ~0U };
	return true;
}

/* Leaves @action alone if the statement is no verdict and sets no mark. */
static void take_action(json_t *statement, struct cuckoo_action *action)
{
	json_t *mangle = MEMBER(statement, "mangle");
	__u32 type = MEMBER(statement, "drop")	 ? CUCKOO_ACTION_DROP :
		     MEMBER(statement, "reject") ? CUCKOO_ACTION_REJECT :
		     MEMBER(statement, "accept") ? CUCKOO_ACTION_ACCEPT :
						   0;

	if (type)
		*action = (struct cuckoo_action){ type };
	if (span_is(text_of(MEMBER(MEMBER(MEMBER(mangle, "key"), "meta"),
				   "key")),
		    "mark"))
		mark_parse(MEMBER(mangle, "value"), action);
}

static bool is_reference(const struct nft_set *nft, const json_t *value)
{
	struct span name = text_of(value);

	return span_skip(&name, "@") &&
	       !strcmp(QUOTED(name), nft->set->dumped_name);
}

/* What a rule that matches the set, or with @inverted all else, says of its keys. */
static void weigh_rule(struct nft_set *nft, json_t *statements, bool inverted)
{
	struct cuckoo_action action = {}, *sets = &nft->set->spec.action;
	unsigned int matches = 0;
	json_t *statement;
	bool drops;
	size_t i;

	json_array_foreach(statements, i, statement) {
		const char *kind =
			json_object_iter_key(json_object_iter(statement)) ?: "";

		take_action(statement, &action);
		if (MEMBER(statement, "return"))
			action.type = action.type ?: CUCKOO_ACTION_ACCEPT;
		matches += !strcmp(kind, "match");
		nft->foreign |= !span_among(
			span_of(kind),
			"match counter log drop reject accept return mangle ");
	}
	if (!action.type || (inverted && action.type == CUCKOO_ACTION_MARK))
		return;
	drops = cuckoo_action_drops(action.type);
	if (inverted)
		action.type = drops ? CUCKOO_ACTION_PASS : CUCKOO_ACTION_DROP;
	nft->foreign |= inverted && !drops;
	nft->set->inverted |= inverted && drops;
	nft->conditional |= matches > 1;
	if (!nft->verdicts++)
		*sets = action;
	else if (memcmp(sets, &action, sizeof(action)))
		nft->disagree |= action.type == CUCKOO_ACTION_MARK ||
				 sets->type == CUCKOO_ACTION_MARK ||
				 cuckoo_action_drops(action.type) !=
					 cuckoo_action_drops(sets->type);
}

/* Where no action does what the rules do, the set gets one that does nothing. */
static void conclude_rules(struct nft_set *nft)
{
	struct dump_set *set = nft->set;

	if (nft->disagree || nft->foreign) {
		set->spec.action = (struct cuckoo_action){ CUCKOO_ACTION_PASS };
		set->basis =
			nft->disagree ?
				"as its rules disagree" :
				"since no attachment does what its rule does";
		set->inverted = false;
	} else if (nft->verdicts) {
		set->basis =
			nft->conditional ?
				"as in its rule, which has other conditions too" :
				"as in its rule";
	}
	if (set->host_bits) {
		set->spec.netmask[0] = 32;
		set->spec.netmask[1] = 128;
		set->spec.netmask[set->family == 6] -= set->host_bits;
	}
}

static bool same_member(json_t *one, json_t *other, const char *name)
{
	return json_equal(MEMBER(one, name), MEMBER(other, name));
}

static void read_rule(struct nft_set *nft, json_t *rule)
{
	json_t *statements = MEMBER(rule, "expr"), *statement;
	size_t i;

	if (!same_member(rule, nft->object, "family") ||
	    !same_member(rule, nft->object, "table"))
		return;
	json_array_foreach(statements, i, statement) {
		json_t *match = MEMBER(statement, "match");
		json_t *map = MEMBER(statement, "vmap") ?:
				      MEMBER(MEMBER(MEMBER(statement, "mangle"),
						    "value"),
					     "map");

		if (!is_reference(nft, MEMBER(match, "right") ?:
					       MEMBER(map, "data")))
			continue;
		nft->foreign |= !take_direction(
			nft->set, MEMBER(match, "left") ?: MEMBER(map, "key"),
			!nft->rules++);
		if (match)
			weigh_rule(nft, statements,
				   span_is(text_of(MEMBER(match, "op")), "!="));
	}
}

static bool seconds_parse(const json_t *value, __u32 *seconds)
{
	json_int_t number = json_integer_value(value);

	*seconds = number;
	return !value || (json_is_integer(value) && number >= 0 &&
			  number <= CUCKOO_TIMEOUT_MAX);
}

static bool has_flag(json_t *object, const char *name)
{
	json_t *flag;

	for (size_t i = 0; (flag = nth(MEMBER(object, "flags"), i)); i++)
		if (span_is(text_of(flag), name))
			return true;
	return false;
}

/* An element of a map is a pair, and one that has options is wrapped. */
static json_t *element_key(const struct nft_set *nft, json_t *element)
{
	return MEMBER(nft->object, "map") ? json_array_get(element, 0) :
					    element;
}

static void read_options(struct nft_set *nft)
{
	struct cuckoo_spec *spec = &nft->set->spec;
	json_t *object = nft->object, *map = MEMBER(object, "map"), *item;
	json_int_t size = json_integer_value(MEMBER(object, "size"));
	size_t i;

	if (map && !span_among(text_of(map), "verdict mark "))
		refuse_value(
			nft, map,
			"is what it maps to, but only verdicts and marks can be imported; " DUMP_LEAVE_OUT);
	if (map) {
		spec->action.type = CUCKOO_ACTION_PASS;
		nft->set->basis = "each entry has its own";
	}
	if (!seconds_parse(MEMBER(object, "timeout"), &spec->timeout))
		refuse_value(nft, MEMBER(object, "timeout"),
			     "is not a timeout of up to ten years; shorten it");
	if (has_flag(object, "dynamic") && size > 0)
		spec->limit = size;
	json_array_foreach(MEMBER(object, "stmt"), i, item) {
		if (MEMBER(item, "counter"))
			spec->flags |= CUCKOO_SET_COUNTERS;
		else
			refuse_value(
				nft, item,
				"cannot be imported; make a meter with 'create --rate', and " DUMP_LEAVE_OUT);
	}
	json_array_foreach(MEMBER(object, "elem"), i, item)
		if (MEMBER(MEMBER(element_key(nft, item), "elem"), "counter"))
			spec->flags |= CUCKOO_SET_COUNTERS;
}

static const char *address_part(const struct nft_set *nft, json_t *part,
				__u8 field, struct key_range *keys)
{
	json_t *prefix = MEMBER(part, "prefix"), *range = MEMBER(part, "range");
	json_t *length = MEMBER(prefix, "len");
	struct address ends[2];

	for (int i = 0; i < 2; i++) {
		json_t *end = range ? json_array_get(range, i) :
			      MEMBER(prefix, "addr") ?:
						       part;
		json_int_t host_bits = (nft->family == 4 ? 32 : 128) -
				       (__u64)json_integer_value(length);
		struct address plain;

		if (!host_parse(text_of(end), &ends[i]) ||
		    ends[i].family != nft->family ||
		    (prefix && (!json_is_integer(length) || host_bits < 0 ||
				host_bits > address_bits(&ends[i]))))
			return "has something other than an address of the set's type; dump it with no -N";
		ends[i].host_bits = prefix ? host_bits : 0;
		address_clear(&ends[i]);
		plain = ends[i];
		plain.host_bits = nft->set->host_bits;
		if (!i && address_clear(&plain))
			return "has bits that its rule masks off, and so never matches; take it out";
		address_unmap(&plain);
		if (plain.family != nft->family)
			return DUMP_MAPPED;
	}
	ends[0].host_bits = 0;
	ends[1] = address_last(ends[1]);
	return key_set_address(&keys->first, field, &ends[0]) ?:
		       key_set_address(&keys->last, field, &ends[1]);
}

static const char *scalar_part(json_t *value, __u8 field, struct key *key)
{
	struct span text = text_of(value);
	char number[TEXT_MAX];

	if (json_is_integer(value)) {
		snprintf(number, sizeof(number), "%" JSON_INTEGER_FORMAT,
			 json_integer_value(value));
		text = span_of(number);
	}
	if (field == CUCKOO_FIELD_DEV && span_find(text, '*'))
		return "has a wildcard, while a key holds one device; write each name";
	return field == CUCKOO_FIELD_PROTO ? dump_proto(text, &key->proto) :
					     key_set_text(key, field, text);
}

static const char *value_parse(const struct nft_set *nft, json_t *value,
			       struct key_range *keys)
{
	const __u8 *fields = nft->set->spec.fields;
	unsigned int count = fields_count(fields);
	json_t *parts = parts_of(value);
	const char *why = NULL;

	if (span_is(text_of(value), "*"))
		return "stands for all other keys; take it out, and attach the set with --miss";
	if (!nth(parts, count - 1) || nth(parts, count))
		return "does not have the parts of its set's type; dump it again";
	for (unsigned int i = 0; i < count && !why; i++) {
		json_t *part = nth(parts, i), *range = MEMBER(part, "range");

		if (field_in(fields[i], ADDRESS_FIELDS))
			why = address_part(nft, part, fields[i], keys);
		else if (json_is_object(part) &&
			 !(range && field_in(fields[i], PORT_FIELDS)))
			why = "has a range of what is neither address nor port; write each value";
		else
			why = scalar_part(nth(range ?: part, 0), fields[i], &keys->first) ?:
				      scalar_part(nth(range ?: part, !!range),
						  fields[i], &keys->last);
	}
	return why							 ?:
		       key_check(&keys->last, fields_mask(fields), true) ?:
		       range_check(keys, fields, true);
}

static const char *options_parse(json_t *options, struct entry *entry)
{
	json_t *counter = MEMBER(options, "counter"), *value;
	json_t *left = MEMBER(options, "expires");
	json_t *timeout = left ?: MEMBER(options, "timeout");
	const char *name;

	json_object_foreach(options, name, value)
		if (!span_among(span_of(name),
				"val timeout expires counter comment last "))
			return "has a limit, a quota or a count of its own; make a meter with 'create --rate', and " DUMP_LEAVE_OUT;
	if (json_integer_value(MEMBER(options, "timeout")) == TIMEOUT_NEVER)
		entry->timeout = CUCKOO_TIMEOUT_NEVER;
	else if (!seconds_parse(timeout, &entry->timeout))
		return "has no timeout of up to ten years; shorten it";
	if (timeout && !entry->timeout)
		entry->timeout = left ? 1 : CUCKOO_TIMEOUT_NEVER;
	entry->packets = json_integer_value(MEMBER(counter, "packets"));
	entry->bytes = json_integer_value(MEMBER(counter, "bytes"));
	name = text_of(MEMBER(options, "comment")).start;
	entry->comment = *name ? name : NULL;
	return comment_check(name);
}

static const char *data_parse(json_t *data, struct cuckoo_action *action)
{
	take_action(data, action);
	if (MEMBER(data, "continue"))
		action->type = CUCKOO_ACTION_PASS;
	return action->type || mark_parse(data, action) ?
		       NULL :
		       "maps to something other than accept, drop, continue or a mark; take it out";
}

static bool add_key(void *context, const struct key *key)
{
	struct nft_set *nft = context;
	bool good;

	nft->entry.key = *key;
	good = dump_add(nft->dump, nft->set, &nft->entry);
	/* Of the entries that a range gives, the first has its counts. */
	nft->entry.packets = 0;
	nft->entry.bytes = 0;
	return good;
}

static void read_element(struct nft_set *nft, json_t *element)
{
	json_t *key = element_key(nft, element), *options = MEMBER(key, "elem");
	struct key_range keys = {};
	const char *why;

	nft->entry = (struct entry){};
	why = options_parse(options, &nft->entry) ?:
		      value_parse(nft, MEMBER(options, "val") ?: key, &keys);
	if (!why && MEMBER(nft->object, "map"))
		why = data_parse(json_array_get(element, 1),
				 &nft->entry.action);
	if (why)
		refuse_value(nft, element, why);
	else
		range_expand(&keys, nft->set->spec.fields, true, add_key, nft);
}

/* Tables of the families ip and ip6 often have twins, which here are one set. */
static bool join_twin(struct nft_set *nft, struct dump_set *twin)
{
	const struct dump_set *set = nft->set;

	if (twin->family + set->family != 4 + 6 ||
	    twin->by_destination != set->by_destination ||
	    memcmp(&twin->dumped, &set->spec, sizeof(set->spec)))
		return dump_fail(
			nft->dump,
			"'%s' is the name of two sets that differ; rename one, or import each from 'nft -j list table'",
			set->name);
	twin->family = 0;
	nft->set = twin;
	return true;
}

static bool read_definition(struct nft_set *nft)
{
	json_t *type = MEMBER(nft->object, "type"), *item;
	json_t *expression = MEMBER(type, "typeof");
	struct dump_set *set = nft->set;
	size_t i;

	if (!read_fields(expression ?: type, set->spec.fields, &nft->family))
		return refuse_value(
			nft, type,
			"is a type that cannot be imported; " DUMP_LEAVE_OUT);
	set->family = nft->family;
	/* A set of "ip daddr" gets the key of any other set of addresses. */
	if (field_in(set->spec.fields[0], FIELD_BIT(DADDR) | FIELD_BIT(DMAC)) &&
	    !set->spec.fields[1]) {
		set->spec.fields[0] = set->family ? CUCKOO_FIELD_SADDR :
						    CUCKOO_FIELD_SMAC;
		take_direction(set, expression, true);
	}
	read_options(nft);
	json_array_foreach(nft->items, i, item)
		read_rule(nft, MEMBER(item, "rule"));
	conclude_rules(nft);
	return true;
}

static void read_set(struct dump *dump, json_t *items, json_t *object)
{
	struct span name = text_of(MEMBER(object, "name"));
	struct dump_set *twin = dump_find(dump, name);
	struct nft_set nft = { dump, items, object };
	unsigned int faults = dump->faults;
	json_t *element;

	nft.set = dump_start(dump, name);
	if (!nft.set || !read_definition(&nft))
		return;
	nft.set->dumped = nft.set->spec;
	if (!twin)
		dump_define(dump, nft.set, faults);
	else if (dump->faults == faults)
		join_twin(&nft, twin);
	for (size_t i = 0; !nft.set->skipped && !dump->stopped &&
			   (element = nth(MEMBER(object, "elem"), i));
	     i++)
		read_element(&nft, element);
}

void nft_read(struct dump *dump, json_t *root)
{
	json_t *items = MEMBER(root, "nftables"), *item;
	bool whole = false;
	size_t i;

	json_array_foreach(items, i, item)
		whole |= MEMBER(item, "table") || MEMBER(item, "rule") ||
			 MEMBER(item, "add") || MEMBER(item, "element") ||
			 MEMBER(MEMBER(item, "set") ?: MEMBER(item, "map"),
				"elem");
	if (!whole && json_array_size(items) > 1) {
		dump_fail(
			dump,
			"no set has elements, which 'nft -j list sets' leaves out; import 'nft -j list ruleset'");
		return;
	}
	if (!json_is_array(items))
		dump_fail(
			dump,
			"the JSON is not from 'nft -j list'; load reads plain lists");
	json_array_foreach(items, i, item) {
		json_t *set = MEMBER(item, "set") ?: MEMBER(item, "map");

		if (dump->stopped)
			break;
		if (set) {
			read_set(dump, items, set);
		} else if (MEMBER(item, "add") || MEMBER(item, "element")) {
			dump_fail(
				dump,
				"the JSON holds commands; give them to nft, and import what 'nft -j list ruleset' then prints");
			break;
		}
	}
}
