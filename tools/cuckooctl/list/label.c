// SPDX-License-Identifier: GPL-2.0
/* LABEL:KEY and "198.51.100.", as hosts.deny and P2P lists write them. */
#include "list/parts.h"

static bool is_address(struct span text)
{
	struct address address;
	int port;

	return !address_parse(text, &address, &port);
}

/* The groups of "198.51", if it is one to three such numbers, and otherwise 0. */
static unsigned int stub_groups(struct span token)
{
	struct span rest;
	uint64_t number;

	for (unsigned int groups = 1; groups < 4; groups++, token = rest) {
		bool more = span_cut(&token, '.', &rest);

		if (span_length(token) > 3 ||
		    !span_number(token, 10, 255, &number))
			break;
		if (!more)
			return groups;
	}
	return 0;
}

struct span token_unlabelled(struct span token)
{
	struct span label = { token.start,
			      memrchr(token.start, ':', span_length(token)) },
		    key;
	__u8 bytes[4];

	if (!label.end || is_address(token))
		return token;
	key = span_between(label.end + 1, token.end);
	if (!ipv4_scan(key, bytes) && !address_broken(key, false) &&
	    !(stub_groups(key) && *key.end == '.' && !span_find(label, ':') &&
	      !is_digit(*label.start)))
		return token;
	/* Then it is a damaged IPv6 address, or two keys. */
	if (span_search(token, "::") || address_broken(label, false) ||
	    is_address(label))
		return token;
	return key;
}

static bool is_plain_word(struct span token)
{
	return is_letter(*token.start) && !span_find(token, '.') &&
	       !span_among(token, "except local paranoid deny allow ");
}

bool is_dotted_stub(const struct tokens *tokens, size_t i, struct span token)
{
	struct span before =
		span_trim(span_between(tokens->text.start, token.start));
	bool after_word = i && is_plain_word(tokens->at[i - 1]) &&
			  before.end == tokens->at[i - 1].end;
	unsigned int groups = stub_groups(token);

	if (!groups || token.end == tokens->text.end || *token.end != '.' ||
	    span_starts(before, "vers"))
		return false;
	if (after_word)
		return span_among(tokens->at[i - 1], "from ip ");
	if (groups == 3)
		return !is_date(token);
	/* A shorter one may number an item, or start a date. */
	return !span_empty(before) && is_letter(*before.start) &&
	       span_find(before, ':') &&
	       (i + 1 == tokens->count || !is_plain_word(tokens->at[i + 1]));
}

struct span p2p_range(struct span line)
{
	struct span label, first, last, word, rest;
	struct address address;

	line = span_trim(line);
	label = span_between(line.start,
			     memrchr(line.start, ':', span_length(line)));
	if (!label.end || *line.start == '#' || *line.start == ';')
		return (struct span){};
	first = span_between(label.end + 1, line.end);
	if (!span_cut(&first, '-', &last) ||
	    !host_parse(span_trim(first), &address) ||
	    !host_parse(span_trim(last), &address))
		return (struct span){};
	/* A label may hold anything, but not a key and then a remark or a column. */
	word = span_between(label.start, find_unquoted(label, " \t,;#|"));
	rest = span_trim(span_between(word.end, label.end));
	if (span_search(label, "::ffff") ||
	    (is_address(span_unquote(word)) && !span_empty(rest) &&
	     (*word.end == '\t' || strchr(",;#|", *rest.start))))
		return (struct span){};
	return span_between(first.start, last.end);
}
