// SPDX-License-Identifier: GPL-2.0
#include "text/field.h"
#include "text/range.h"

#define TOO_MANY \
	"would give over 65,536 entries; narrow its ranges, or leave a field out of the key"

struct expansion {
	const struct key_range *range;
	const __u8 *fields;
	__u8 prefix_field;
	bool (*visit)(void *context, const struct key *key);
	void *context;
};

static bool expand_from(const struct expansion *all, unsigned int index,
			struct key key);

static bool expand_port(const struct expansion *all, unsigned int index,
			struct key key)
{
	const struct key *last = &all->range->last;
	bool source = all->fields[index] == CUCKOO_FIELD_SPORT;
	__u16 *port = source ? &key.sport : &key.dport;

	do {
		if (!expand_from(all, index + 1, key))
			return false;
	} while ((*port)++ != (source ? last->sport : last->dport));
	return true;
}

static bool expand_address(const struct expansion *all, unsigned int index,
			   struct key key)
{
	__u8 field = all->fields[index];
	struct address next = key_address(&key, field), piece;
	struct address last = key_address(&all->range->last, field);
	bool more;

	do {
		struct key part = key;

		if (field == all->prefix_field) {
			more = range_take(&next, &last, &piece);
		} else {
			piece = next;
			more = memcmp(next.bytes, last.bytes,
				      sizeof(last.bytes));
			for (int i = address_bits(&next) / 8;
			     i-- && !++next.bytes[i];)
				;
		}
		key_set_address(&part, field, &piece);
		if (!expand_from(all, index + 1, part))
			return false;
	} while (more);
	return true;
}

static bool expand_from(const struct expansion *all, unsigned int index,
			struct key key)
{
	if (index == fields_count(all->fields))
		return all->visit(all->context, &key);
	if (field_in(all->fields[index], PORT_FIELDS))
		return expand_port(all, index, key);
	if (field_in(all->fields[index], ADDRESS_FIELDS))
		return expand_address(all, index, key);
	return expand_from(all, index + 1, key);
}

bool range_expand(const struct key_range *range, const __u8 *fields,
		  bool prefixes,
		  bool (*visit)(void *context, const struct key *key),
		  void *context)
{
	struct expansion all = { range, fields,
				 prefixes ? fields_first_address(fields) : 0,
				 visit, context };

	return expand_from(&all, 0, range->first);
}

static bool count_key(void *count, const struct key *key)
{
	return ++*(unsigned int *)count <= RANGE_KEYS_MAX;
}

const char *range_check(const struct key_range *range, const __u8 *fields,
			bool prefixes)
{
	const struct key *first = &range->first, *last = &range->last;
	unsigned int count = 0;

	if (first->sport > last->sport || first->dport > last->dport ||
	    memcmp(first->saddr, last->saddr, sizeof(last->saddr)) > 0 ||
	    memcmp(first->daddr, last->daddr, sizeof(last->daddr)) > 0)
		return "has a range that ends before it starts; write FIRST-LAST";
	return range_expand(range, fields, prefixes, count_key, &count) ?
		       NULL :
		       TOO_MANY;
}
