// SPDX-License-Identifier: GPL-2.0
/* The one address, prefix or range of a line, which may span several tokens. */
#include "list/parts.h"

struct network {
	struct address first; /* with host_bits, unless it is a range */
	struct address last;
	bool range, cleared, open_ended;
	bool bare; /* no more than an address so far */
	struct span written;
};

static void set_prefix(struct network *network, unsigned int host_bits)
{
	network->first.host_bits = host_bits;
	network->cleared = address_clear(&network->first);
	network->last = address_last(network->first);
}

static bool same_address(const struct address *a, const struct address *b)
{
	return a->family == b->family &&
	       !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

static bool only_spaces(const char *start, const char *end)
{
	while (start < end && *start == ' ')
		start++;
	return start == end;
}

/*
 * Reads FIRST-LAST from token *@i on. Only spaces may surround the hyphen:
 * between tabs or commas it is an empty column.
 */
static bool take_range(const struct tokens *tokens, size_t *i,
		       struct network *network)
{
	if (!span_find(tokens->at[*i], '-') &&
	    (*i + 1 == tokens->count || *tokens->at[*i + 1].start != '-'))
		return false;
	for (size_t more = 0; more < 3 && *i + more < tokens->count; more++) {
		struct span whole = { network->written.start,
				      tokens->at[*i + more].end };
		struct span first = whole, last;

		if (more && !only_spaces(tokens->at[*i + more - 1].end,
					 tokens->at[*i + more].start))
			return false;
		if (!span_cut(&first, '-', &last) ||
		    !host_parse(span_trim(first), &network->first) ||
		    !host_parse(span_trim(last), &network->last))
			continue;
		network->written = whole;
		network->range = true;
		*i += more;
		return true;
	}
	return false;
}

/* Reads the rest of "192.0.2.0 /24" or "192.0.2.0 / 24". */
static const char *take_length(const struct tokens *tokens, size_t *i,
			       struct network *network)
{
	size_t next = *i + 1;
	struct span length;
	uint64_t bits;

	if (next == tokens->count)
		return NULL;
	length = tokens->at[next];
	if (length.start - network->written.end == 1 &&
	    *network->written.end == '\\' && is_digit(*length.start)) {
		network->written.end = length.end;
		return "has a backslash; write a prefix like 198.51.100.0/24";
	}
	if (!only_spaces(network->written.end, length.start) ||
	    !span_skip(&length, "/"))
		return NULL;
	if (span_empty(length) && next + 1 < tokens->count &&
	    only_spaces(length.end, tokens->at[next + 1].start))
		length = tokens->at[++next];
	if (!span_number(length, 10, 999, &bits))
		return NULL;

	network->written.end = length.end;
	if (bits > address_bits(&network->first))
		return "has a bad prefix length; write one like 198.51.100.0/24";
	set_prefix(network, address_bits(&network->first) - bits);
	network->bare = false;
	*i = next;
	/* "192.0.2.7 / 3" may as well be an address and a count. */
	if (network->cleared)
		return "is unclear; write a prefix with no blanks, like 198.51.100.0/24, or name the key's column with --columns";
	return NULL;
}

/* In "Blocked hosts :: March" it is not the all-zero address. */
static bool is_ornament(const struct tokens *tokens, size_t i)
{
	struct span token = tokens->at[i];

	return span_is(token, "::") && i && i + 1 < tokens->count &&
	       token.start[-1] == ' ' && *token.end == ' ';
}

/* Packet filters write "!192.0.2.7" for an exception. */
static bool is_negated(const struct tokens *tokens, struct span token)
{
	struct span before = { tokens->text.start, token.start };

	if (!span_empty(before) && before.end[-1] == '[')
		before.end--;
	if (!span_empty(before) && before.end[-1] == '!')
		return true;
	return token.start == tokens->at[0].start &&
	       span_is(span_trim(before), "!");
}

/* "198.51.100." */
static const char *take_stub(struct span token, struct network *network)
{
	DECLARE_BUFFER(whole, sizeof("255.255.255.0"));

	network->written.end++;
	buffer_put(&whole, token.start, span_length(token));
	buffer_add(&whole, ".0");
	if (!host_parse(span_of(whole.text), &network->first))
		return "is too short to be sure of; write a prefix, like 198.51.0.0/16";
	set_prefix(network, 8);
	network->open_ended = true;
	return NULL;
}

/* A dash in a legacy code page would leave the ends of a range as two tokens. */
static bool is_before_foreign_dash(const struct tokens *tokens, size_t i)
{
	struct span gap = { tokens->at[i].end, tokens->at[i].end };

	if (i + 1 < tokens->count && is_digit(*tokens->at[i + 1].start))
		gap.end = tokens->at[i + 1].start;
	if (span_length(gap) == 3 &&
	    (gap.start[0] == ' ' || gap.start[0] == '\xa0'))
		gap = span_between(gap.start + 1, gap.end - 1);
	return span_length(gap) == 1 && (*gap.start & 0xe0) == 0x80;
}

/* Apache's "Deny from 198.51" and Postfix's "198.51 REJECT" are networks. */
static bool stands_alone(const struct tokens *tokens, size_t i)
{
	return tokens->count == 1 ||
	       (!i && span_among(tokens->at[1], "reject discard ok ")) ||
	       (i && is_digit(*tokens->at[i].start) &&
		span_among(tokens->at[i - 1], "from ip ") &&
		span_among(tokens->at[0], "deny allow require "));
}

static enum verdict take_network(const struct tokens *tokens, size_t *i,
				 struct network *network,
				 struct finding *finding)
{
	struct span token = token_unlabelled(tokens->at[*i]);
	const char *why = NULL;
	int port;

	*network = (struct network){ .written = token };
	if (is_ornament(tokens, *i))
		return VERDICT_NONE;
	if (take_range(tokens, i, network)) {
		address_unmap(&network->first);
		address_unmap(&network->last);
		if (network->first.family != network->last.family ||
		    memcmp(network->first.bytes, network->last.bytes, 16) > 0)
			why = "is not a range; write two addresses of one family, the lower first";
	} else if (!address_parse(token, &network->first, &port)) {
		set_prefix(network, network->first.host_bits);
		network->bare = port == NO_PORT && !span_find(token, '/');
		if (network->bare && is_before_foreign_dash(tokens, *i))
			why = "is followed by a byte that is not UTF-8, and may be a range's dash; save the file as UTF-8";
		else if (network->bare)
			why = take_length(tokens, i, network);
	} else if (is_dotted_stub(tokens, *i, token)) {
		why = take_stub(token, network);
	} else {
		why = address_broken(token, stands_alone(tokens, *i));
		if (!why)
			return VERDICT_NONE;
	}
	if (!why && is_negated(tokens, token))
		why = "follows a '!', but a list has no exceptions; put it in a set whose action is accept";
	return why ? fault(finding, VERDICT_BROKEN, network->written, why) :
		     VERDICT_KEY;
}

/*
 * 224.0.0.0 is a netmask but also an address, so one that does not start with
 * 255 counts only if it fits. 0.0.0.0 never does: it is mostly a placeholder.
 */
static bool join_netmask(struct network *network, const struct network *next)
{
	int host_bits = netmask_host_bits(&next->first);
	struct network joined = *network;

	if (host_bits < 0 || !next->first.bytes[0])
		return false;
	set_prefix(&joined, host_bits);
	if (joined.cleared &&
	    (next->first.bytes[0] != 255 || next->first.family == 6))
		return false;
	*network = joined;
	return true;
}

/* FIRST LAST BITS */
static bool join_last(struct network *network, const struct network *next,
		      struct span length)
{
	unsigned int most = address_bits(&network->first);
	struct network joined = *network;
	uint64_t bits;

	span_skip(&length, "/");
	if (!span_number(whole_number(length), 10, most, &bits))
		return false;
	set_prefix(&joined, most - bits);
	if (joined.cleared || !same_address(&joined.last, &next->first))
		return false;
	*network = joined;
	return true;
}

/* After a comma it is a column, as in a table of ranges that starts at 0.0.0.0. */
static bool is_wildcard_mask(const struct network *network)
{
	struct address inverse = network->first;

	for (int i = 0; i < 4; i++)
		inverse.bytes[i] = ~inverse.bytes[i];
	return network->bare && inverse.family == 4 &&
	       network->written.start[-1] == ' ' && inverse.bytes[0] == 255 &&
	       netmask_host_bits(&inverse) > 0;
}

/* Takes a second candidate, which ends at token @i, as part of the first. */
static bool join_networks(struct network *network, const struct network *next,
			  const struct tokens *tokens, size_t i)
{
	if (!network->bare || !next->bare ||
	    network->first.family != next->first.family)
		return false;
	if (!(i + 1 < tokens->count &&
	      join_last(network, next, tokens->at[i + 1])) &&
	    !join_netmask(network, next))
		return false;
	network->bare = false;
	network->written.end = next->written.end;
	return true;
}

static void report_network(const struct network *network, __u8 field,
			   struct finding *finding)
{
	finding->token = network->written;
	finding->cleared = network->cleared;
	finding->open_ended = network->open_ended;
	finding->bare = network->bare;
	key_set_address(&finding->keys.first, field, &network->first);
	key_set_address(&finding->keys.last, field,
			network->range ? &network->last : &network->first);
}

enum verdict find_network(const struct tokens *tokens, __u8 field,
			  struct finding *finding)
{
	enum verdict verdict = VERDICT_NONE;
	struct network network, next;

	for (size_t i = tokens->first; i < tokens->count; i++) {
		size_t start = i;
		enum verdict found = take_network(tokens, &i, &next, finding);

		if (found == VERDICT_BROKEN)
			return found;
		if (found == VERDICT_NONE || verdict == VERDICT_AMBIGUOUS)
			continue;
		if (verdict == VERDICT_NONE) {
			network = next;
			verdict = VERDICT_KEY;
		} else if (!join_networks(&network, &next, tokens, i) &&
			   !(same_address(&network.first, &next.first) &&
			     same_address(&network.last, &next.last))) {
			if (is_wildcard_mask(&next))
				return fault(
					finding, VERDICT_REFUSED, next.written,
					"looks like a router's wildcard mask; write a netmask or a prefix length");
			if (tokens->one_by_one) {
				finding->resume = start;
				break;
			}
			finding->other = next.written;
			verdict = VERDICT_AMBIGUOUS;
		}
	}
	if (verdict != VERDICT_NONE)
		report_network(&network, field, finding);
	return verdict;
}

bool names_a_length(struct span name)
{
	return span_among(
		name,
		"len prefix prefixlen prefix_len prefix-len prefixlength prefix_length prefix-length masklen mask netmask cidr bits ");
}

void network_widen(struct finding *finding, __u8 field, struct span length)
{
	struct network network = { .first = key_address(&finding->keys.first,
							field),
				   .written = finding->token };
	unsigned int most = address_bits(&network.first);
	struct address mask;
	int host_bits = -1;
	uint64_t bits;

	span_skip(&length, "/");
	if (span_empty(length))
		return;
	if (span_number(whole_number(length), 10, most, &bits))
		host_bits = most - bits;
	else if (host_parse(length, &mask) &&
		 mask.family == network.first.family)
		host_bits = netmask_host_bits(&mask);
	if (host_bits < 0)
		return;
	/* With host bits it is an interface's address, and the length its network's. */
	set_prefix(&network, host_bits);
	if (!network.cleared)
		report_network(&network, field, finding);
}
