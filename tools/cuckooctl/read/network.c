// SPDX-License-Identifier: GPL-2.0
/* The one address, prefix or range of a line, which may span several tokens. */
#include "read/parts.h"

struct network {
	struct address first; /* with host_bits, unless it is a range */
	struct address last;
	bool range, cleared;
	bool bare; /* no more than an address so far */
	struct span written;
};

static struct address address_last(struct address address)
{
	__u8 *byte = address.bytes + address_bits(&address) / 8;

	for (; address.host_bits >= 8; address.host_bits -= 8)
		*--byte = 0xff;
	if (address.host_bits)
		byte[-1] |= (1 << address.host_bits) - 1;
	address.host_bits = 0;
	return address;
}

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
		struct span whole = { tokens->at[*i].start,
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

	if (!span_empty(before) && before.end[-1] == '!')
		return true;
	return token.start == tokens->at[0].start &&
	       span_is(span_trim(before), "!");
}

static enum verdict take_network(const struct tokens *tokens, size_t *i,
				 struct network *network,
				 struct finding *finding)
{
	struct span token = tokens->at[*i];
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
		if (network->bare)
			why = take_length(tokens, i, network);
	} else {
		why = address_broken(token, tokens->count == 1);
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

static bool is_wildcard_mask(const struct network *network)
{
	struct address inverse = network->first;

	for (int i = 0; i < 4; i++)
		inverse.bytes[i] = ~inverse.bytes[i];
	return network->bare && inverse.family == 4 &&
	       inverse.bytes[0] == 255 && netmask_host_bits(&inverse) > 0;
}

/* Takes a second candidate, which ends at token @i, as part of the first. */
static bool join(struct network *network, const struct network *next,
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

enum verdict find_network(const struct tokens *tokens, __u8 field,
			  struct finding *finding)
{
	enum verdict verdict = VERDICT_NONE;
	struct network network, next;

	for (size_t i = 0; i < tokens->count; i++) {
		enum verdict found = take_network(tokens, &i, &next, finding);

		if (found == VERDICT_BROKEN)
			return found;
		if (found == VERDICT_NONE || verdict == VERDICT_AMBIGUOUS)
			continue;
		if (verdict == VERDICT_NONE) {
			network = next;
			verdict = VERDICT_KEY;
		} else if (!join(&network, &next, tokens, i) &&
			   !(same_address(&network.first, &next.first) &&
			     same_address(&network.last, &next.last))) {
			if (is_wildcard_mask(&next))
				return fault(
					finding, VERDICT_REFUSED, next.written,
					"looks like a router's wildcard mask; write a netmask or a prefix length");
			finding->other = next.written;
			verdict = VERDICT_AMBIGUOUS;
		}
	}
	if (verdict == VERDICT_NONE)
		return verdict;

	finding->token = network.written;
	finding->last = network.last;
	finding->range = !same_address(&network.first, &network.last) &&
			 network.range;
	finding->cleared = network.cleared;
	key_set_address(&finding->key, field, &network.first);
	return verdict;
}
