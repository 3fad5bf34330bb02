// SPDX-License-Identifier: GPL-2.0
/* Keys in the columns that the user names. */
#include "read/parts.h"

static const char *separator_of(struct span text)
{
	static const char *const separators[] = { "\t", ",", ";", "|" };

	for (size_t i = 0; i < ARRAY_SIZE(separators); i++)
		if (find_unquoted(text, separators[i]) != text.end)
			return separators[i];
	return " ";
}

struct span column_at(struct span text, unsigned int number)
{
	const char *separator = separator_of(text), *end;

	for (;; text.start = end + 1) {
		if (*separator == ' ')
			text = span_trim(text);
		end = find_unquoted(text, separator);
		if (!--number)
			return span_trim(span_between(text.start, end));
		if (end == text.end)
			return span_between(end, end);
	}
}

enum verdict find_in_columns(struct tokens *tokens, struct span text,
			     const struct list_options *options,
			     struct finding *finding)
{
	unsigned int count = fields_count(options->fields);
	unsigned int mask = fields_mask(options->fields), found = 0;
	unsigned int telling = mask & (ADDRESS_FIELDS | MAC_FIELDS) ?: mask;

	for (unsigned int i = 0; i < count; i++) {
		__u8 field = options->fields[i];
		enum verdict verdict;

		tokens_split(tokens, column_at(text, options->columns[i]));
		if (count == 1 && field_in(field, ADDRESS_FIELDS))
			verdict = find_network(tokens, field, finding);
		else
			verdict = find_field(tokens, field, finding);
		if (verdict == VERDICT_KEY)
			found |= 1U << field;
		else if (verdict != VERDICT_NONE)
			return verdict;
	}
	/* Exports leave the ports of ICMP empty. */
	if (found & FIELD_BIT(PROTO) && !proto_has_ports(finding->key.proto))
		found |= mask & PORT_FIELDS;
	if (count > 1)
		finding->token = span_trim(text);
	if (found == mask)
		return VERDICT_KEY;
	if (!(found & telling))
		return VERDICT_NONE;
	return fault(
		finding, VERDICT_BROKEN, span_trim(text),
		"has only a part of the key in the columns named; check --columns");
}
