// SPDX-License-Identifier: GPL-2.0
/* The key of a line when it is not a lone address: one field, or several. */
#include "list/parts.h"

/* Lease tables give a MAC as a DHCP client id: the hardware type 01, then it. */
static bool client_id_parse(struct span token, __u8 *mac)
{
	char plain[] = "0000.0000.0000";

	if (span_skip(&token, "01:") || span_skip(&token, "1:"))
		return mac_parse(token, mac);
	if (span_length(token) != strlen("0102.005e.1000.01") ||
	    !span_skip(&token, "01"))
		return false;
	for (int i = 0; i < 3; i++, token.start += 5) {
		if (token.start[2] != '.')
			return false;
		memcpy(plain + 5 * i, token.start, 2);
		memcpy(plain + 5 * i + 2, token.start + 3, 2);
	}
	return mac_parse(span_of(plain), mac);
}

static bool take_address(struct span token, const __u8 *fields, __u8 field,
			 struct finding *found, int *port)
{
	struct key_range *keys = &found->keys;
	struct address address;
	struct span last;

	if (address_parse(token, &address, port))
		return span_cut(&token, '-', &last) &&
		       host_parse(token, &address) &&
		       !ends_parse(token, last, field, keys);
	found->cleared |= address_clear(&address);
	found->stray_prefix |= address.host_bits &&
			       field != fields_first_address(fields);
	return !key_set_address(&keys->first, field, &address) &&
	       !key_set_address(&keys->last, field, &address);
}

static bool take_port(struct key_range *keys, __u8 field, int port)
{
	return port != NO_PORT && !key_set_port(&keys->first, field, port) &&
	       !key_set_port(&keys->last, field, port);
}

static bool take_text(struct span token, __u8 field, struct key *key)
{
	return !key_set_text(key, field, whole_number(token)) ||
	       (field_in(field, MAC_FIELDS) &&
		client_id_parse(token, field == CUCKOO_FIELD_SMAC ? key->smac :
								    key->dmac));
}

/* Sets the field if the token is a candidate for it. An address gives *@port. */
static bool take_field(struct span token, const __u8 *fields, __u8 field,
		       struct finding *found, int *port)
{
	struct key_range *keys = &found->keys;
	struct span last;

	*port = NO_PORT;
	if (field_in(field, ADDRESS_FIELDS))
		return take_address(token, fields, field, found, port);
	if (field_in(field, PORT_FIELDS) && span_cut(&token, '-', &last))
		return take_text(token, field, &keys->first) &&
		       take_text(last, field, &keys->last) &&
		       keys->first.sport <= keys->last.sport &&
		       keys->first.dport <= keys->last.dport;
	if (!take_text(token, field, &keys->first))
		return false;
	key_copy_field(&keys->last, field, &keys->first, field);
	return true;
}

static bool is_candidate(struct span token, __u8 field)
{
	const __u8 fields[CUCKOO_FIELDS_MAX] = { field };
	struct finding found = {};
	int port;

	return take_field(token, fields, field, &found, &port);
}

static const char *why_broken(const struct tokens *tokens, size_t i, __u8 field)
{
	struct span token = tokens->at[i];
	bool alone = tokens->count == 1;
	struct key key = {};

	if (field_in(field, ADDRESS_FIELDS))
		return address_broken(token, alone);
	/* A client may choose any bytes for its id. */
	if (field_in(field, MAC_FIELDS))
		return i && span_among(
				    tokens->at[i - 1],
				    "client-id active-client-id client_id clientid uid duid ") ?
			       NULL :
			       mac_broken(token, alone);
	return alone && number_broken(token) ?
		       key_set_text(&key, field, token) :
		       NULL;
}

/* Notes a key that was @found. Equal ones count once. */
static enum verdict note_key(struct finding *finding, enum verdict so_far,
			     const struct finding *found)
{
	if (so_far == VERDICT_NONE) {
		*finding = *found;
		return VERDICT_KEY;
	}
	if (so_far != VERDICT_KEY ||
	    !memcmp(&found->keys, &finding->keys, sizeof(found->keys)))
		return so_far;
	finding->other = found->token;
	return VERDICT_AMBIGUOUS;
}

enum verdict find_field(const struct tokens *tokens, const __u8 *fields,
			__u8 field, struct finding *finding)
{
	const struct finding before = *finding;
	enum verdict verdict = VERDICT_NONE;

	for (size_t i = tokens->first; i < tokens->count; i++) {
		struct span token = tokens->at[i];
		struct finding found = before;
		struct address address;
		const char *why = NULL;
		bool taken;
		int port;

		found.token = token;
		taken = take_field(token, fields, field, &found, &port);
		if (!taken) {
			found.keys = before.keys;
			if (address_parse(token, &address, &port))
				why = why_broken(tokens, i, field);
			else if (field_in(field, ADDRESS_FIELDS))
				why = key_set_address(&found.keys.first, field,
						      &address);
			else
				taken = take_port(&found.keys, field, port);
		}
		if (why)
			return fault(finding, VERDICT_BROKEN, token, why);
		if (taken)
			verdict = note_key(finding, verdict, &found);
		if (taken && tokens->one_by_one) {
			finding->resume = i + 1;
			break;
		}
	}
	return verdict;
}

static bool has_empty_column(struct span gap)
{
	unsigned int separators = 0, tabs = 0;

	for (const char *at = gap.start; at < gap.end; at++) {
		separators += *at == ',' || *at == ';' || *at == '|';
		tabs += *at == '\t';
	}
	return separators > 1 || (!separators && tabs > 1);
}

static bool is_arrow(const struct tokens *tokens, size_t i)
{
	return i + 1 < tokens->count && span_is(tokens->at[i], "-") &&
	       *tokens->at[i].end == '>';
}

/*
 * Whether token @i and the next are one number with a thousands separator, as in
 * "1,194". They are not if the same separator is in @gap, which parts fields.
 */
static bool splits_number(const struct tokens *tokens, size_t i,
			  struct span gap)
{
	struct span high = tokens->at[i], low = tokens->at[i + 1];
	uint64_t number;

	return low.start - high.end == 1 && strchr(", '", *high.end) &&
	       span_number(high, 10, 99, &number) && span_length(low) == 3 &&
	       span_number(low, 10, 999, &number) &&
	       (!span_find(gap, *high.end) || span_find(gap, '"'));
}

static struct span gap_before(const struct tokens *tokens, size_t i)
{
	return span_between(tokens->at[i - 1].end, tokens->at[i].start);
}

/* Whether token @i is the hyphen of "FIRST - LAST". */
static bool is_spaced_hyphen(const struct tokens *tokens, size_t i)
{
	return i && i + 1 < tokens->count && span_is(tokens->at[i], "-") &&
	       span_is(gap_before(tokens, i), " ") &&
	       span_is(gap_before(tokens, i + 1), " ") &&
	       is_digit(*tokens->at[i - 1].start) &&
	       is_digit(*tokens->at[i + 1].start);
}

/* Whether token @i and the next are a range's ends, or a network and its mask. */
static bool splits_network(const struct tokens *tokens, size_t i)
{
	enum likeness ends = ends_likeness(tokens->at[i], tokens->at[i + 1]);

	return ends == ENDS_ALIGNED ||
	       (ends && span_starts(tokens->at[i + 1], "255."));
}

/* Returns how many fields stand in order from token @start. Sets found->resume. */
static unsigned int take_fields(const struct tokens *tokens, size_t start,
				const __u8 *fields, struct finding *found)
{
	unsigned int count = fields_count(fields);
	size_t i = start;
	int port;

	for (unsigned int n = 0; n < count; n++, i++) {
		if (n && fields[n] == CUCKOO_FIELD_DADDR && is_arrow(tokens, i))
			i++;
		if (i == tokens->count ||
		    !take_field(tokens->at[i], fields, fields[n], found,
				&port) ||
		    (n && has_empty_column(gap_before(tokens, i))))
			return n;
		if (n + 1 < count &&
		    take_port(&found->keys, fields[n + 1], port))
			n++;
	}
	if (i - start > 1 && start &&
	    (splits_number(tokens, start - 1, gap_before(tokens, start + 1)) ||
	     is_spaced_hyphen(tokens, start - 1) ||
	     splits_network(tokens, start - 1)))
		return 0;
	if (i - start > 1 && i < tokens->count &&
	    (splits_number(tokens, i - 1, gap_before(tokens, i - 1)) ||
	     is_spaced_hyphen(tokens, i) || splits_network(tokens, i - 1)))
		return count - 1;
	found->token =
		span_between(tokens->at[start].start, tokens->at[i - 1].end);
	found->resume = i;
	return count;
}

/*
 * Looks outside the key, if there is one, for tokens of @field's kind. Returns
 * VERDICT_KEY for a candidate, unless another token is broken.
 */
static enum verdict find_strays(const struct tokens *tokens, __u8 field,
				struct finding *finding)
{
	size_t end = tokens->one_by_one && finding->resume ? finding->resume :
							     tokens->count;
	struct span key = finding->token;
	enum verdict verdict = VERDICT_NONE;

	for (size_t i = tokens->first; i < end; i++) {
		struct span token = tokens->at[i];
		const char *why;

		if ((key.start && token.start >= key.start &&
		     token.end <= key.end) ||
		    span_is(token, "::"))
			continue;
		if (is_candidate(token, field)) {
			verdict = VERDICT_KEY;
			continue;
		}
		why = why_broken(tokens, i, field);
		if (why)
			return fault(finding, VERDICT_BROKEN, token, why);
	}
	return verdict;
}

/* Any title may hold a number, so only how the line starts is evidence. */
static bool starts_like_numbers(const struct tokens *tokens, const __u8 *fields)
{
	for (size_t i = 0; i < 2 && i < tokens->count; i++)
		if (!is_candidate(tokens->at[i], fields[i]) &&
		    !number_broken(tokens->at[i]))
			return false;
	return tokens->count;
}

#define LACKS(what)          \
	"has no valid " what \
	" where the key needs one; write the key's fields side by side and in order, or name them with --columns"

static const char *const lacks[] = {
	[CUCKOO_FIELD_SMAC] = LACKS("source MAC"),
	[CUCKOO_FIELD_DMAC] = LACKS("destination MAC"),
	[CUCKOO_FIELD_VLAN] = LACKS("VLAN id"),
	[CUCKOO_FIELD_PROTO] = LACKS("protocol"),
	[CUCKOO_FIELD_SADDR] = LACKS("source address"),
	[CUCKOO_FIELD_DADDR] = LACKS("destination address"),
	[CUCKOO_FIELD_SPORT] = LACKS("source port"),
	[CUCKOO_FIELD_DPORT] = LACKS("destination port"),
	[CUCKOO_FIELD_DEV] = LACKS("device"),
};

enum verdict find_fields(const struct tokens *tokens, const __u8 *fields,
			 struct finding *finding)
{
	unsigned int mask = fields_mask(fields), count = fields_count(fields),
		     most = 0;
	enum verdict verdict = VERDICT_NONE, addresses = VERDICT_NONE,
		     macs = VERDICT_NONE;
	struct span text = span_trim(tokens->text);
	const char *why = NULL;
	bool partial;

	if (!tokens->first && flow_meant(text, mask)) {
		why = flow_parse(text, mask, &finding->keys.first);
		finding->keys.last = finding->keys.first;
		if (!why) {
			finding->token = text;
			return VERDICT_KEY;
		}
	}
	for (size_t i = tokens->first; i < tokens->count; i++) {
		struct finding found = {};
		unsigned int taken = take_fields(tokens, i, fields, &found);

		if (taken == count)
			verdict = note_key(finding, verdict, &found);
		else if (taken > most)
			most = taken;
		if (taken == count && tokens->one_by_one)
			break;
	}

	if (mask & ADDRESS_FIELDS)
		addresses = find_strays(tokens, CUCKOO_FIELD_SADDR, finding);
	if (mask & MAC_FIELDS && addresses != VERDICT_BROKEN)
		macs = find_strays(tokens, CUCKOO_FIELD_SMAC, finding);
	if (addresses == VERDICT_BROKEN || macs == VERDICT_BROKEN)
		return VERDICT_BROKEN;
	if (verdict != VERDICT_NONE &&
	    !(tokens->one_by_one &&
	      (addresses == VERDICT_KEY || macs == VERDICT_KEY)))
		return verdict;

	/* A line with a part of a key is no title. */
	if (mask & (ADDRESS_FIELDS | MAC_FIELDS))
		partial = addresses == VERDICT_KEY || macs == VERDICT_KEY;
	else
		partial = !tokens->first && starts_like_numbers(tokens, fields);
	return partial ? fault(finding, VERDICT_BROKEN, text,
			       why ?: lacks[fields[most]]) :
			 VERDICT_NONE;
}
