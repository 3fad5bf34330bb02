// SPDX-License-Identifier: GPL-2.0
/* The words by which a line allows, denies or makes an exception of its key. */
#include "list/parts.h"

/* A packet filter's rule, where a verdict may stand anywhere. */
static bool is_rule(const struct tokens *tokens)
{
	for (size_t i = 0; i < tokens->count; i++)
		if (!is_digit(*tokens->at[i].start) &&
		    span_among(tokens->at[i], "saddr daddr rule -- "))
			return true;
	return false;
}

static bool is_whole_cell(const struct tokens *tokens, struct span word)
{
	return word.start > tokens->text.start && word.end < tokens->text.end &&
	       strchr(",;|\t\"", word.start[-1]) && word.start[-1] == *word.end;
}

/* As in allowed="true" and "isWhitelisted": false. */
static unsigned int flag_stance(struct span name, struct span value)
{
	if (!span_among(value, "true false "))
		return 0;
	if (span_skip(&name, "is"))
		span_skip(&name, "_");
	if (!names_an_exemption(name))
		return 0;
	return span_is(value, "true") ? STANCE_ALLOW : STANCE_DENY;
}

/* In ipfilter.dat's "FIRST - LAST , LEVEL , NAME", a level over 127 allows. */
static unsigned int level_stance(const struct tokens *tokens)
{
	uint64_t level;

	if (tokens->count < 4 || !span_is(tokens->at[1], "-") ||
	    !span_is(span_between(tokens->at[2].end, tokens->at[3].start),
		     " , ") ||
	    span_length(tokens->at[3]) != 3 ||
	    !span_number(tokens->at[3], 10, 255, &level))
		return 0;
	return level > 127 ? STANCE_ALLOW : STANCE_DENY;
}

/* "Accept" and "Block" are also in the names of firms and places. */
static unsigned int word_stance(const struct tokens *tokens, size_t i,
				bool rule)
{
	struct span word = tokens->at[i];
	bool target = i && span_among(tokens->at[i - 1], "-j --jump ");
	bool placed = target || i < 2 ||
		      (i && span_among(tokens->at[i - 1],
				       "action verdict policy type "));

	if (span_among(word, "allow permit "))
		return STANCE_ALLOW;
	if (span_is(word, "deny"))
		return STANCE_DENY;
	if (!i && span_is(word, "require") && tokens->count > 1)
		return span_is(tokens->at[1], "not") ? STANCE_DENY :
						       STANCE_ALLOW;
	if (target && span_among(word, "masquerade snat dnat redirect "))
		return STANCE_ALLOW;
	if (i + 1 < tokens->count && flag_stance(word, tokens->at[i + 1]))
		return flag_stance(word, tokens->at[i + 1]);
	if (placed || rule || i + 1 == tokens->count ||
	    is_whole_cell(tokens, word)) {
		if (span_among(word, "accept whitelist allowlist ") ||
		    ((placed || rule) && span_is(word, "return")))
			return STANCE_ALLOW;
		if (span_among(word, "drop reject blacklist blocklist "))
			return STANCE_DENY;
	}
	if (!placed)
		return 0;
	return span_among(word, "pass ok dunno ") ? STANCE_ALLOW :
	       span_is(word, "block")		  ? STANCE_DENY :
						    0;
}

unsigned int line_stance(const struct tokens *tokens, bool has_key)
{
	unsigned int stance = has_key ? level_stance(tokens) : 0;
	bool rule;

	if (!has_key && !(tokens->count && tokens->count <= 3 &&
			  span_among(tokens->at[0], "allow permit deny ") &&
			  span_is(tokens->at[tokens->count - 1], "all")))
		return 0;
	rule = tokens->one_by_one || is_rule(tokens);
	/* With one key the first such word is the rule's; later ones are in a remark. */
	for (size_t i = 0; i < tokens->count && (!stance || tokens->one_by_one);
	     i++)
		if (is_letter(*tokens->at[i].start))
			stance |= word_stance(tokens, i, rule);
	return stance;
}

bool names_an_exemption(struct span name)
{
	static const char *const starts[] = {
		"allow", "whitelist", "white_list", "permit", "exempt",
		"exclu", "except",    "ignore",	    "trusted"
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (span_starts(name, starts[i]))
			return true;
	return false;
}

bool says_disabled(struct span name, struct span value)
{
	return (span_is(name, "disabled") && span_among(value, "yes true ")) ||
	       (span_is(name, "enabled") && span_among(value, "no false "));
}

static bool starts_address(struct span token)
{
	return is_digit(*token.start) ?
		       span_find(token, '.') || span_find(token, ':') :
		       *token.start == '[' || span_search(token, "::");
}

/* Whether token @i and what is before it turn the address after it round. */
static bool negates_next(const struct tokens *tokens, size_t i)
{
	struct span token = tokens->at[i], next = tokens->at[i + 1];
	struct span before = { i ? tokens->at[i - 1].end : tokens->text.start,
			       token.start };

	if (span_among(
		    token,
		    "-s -d --source --destination --src --dst --src-range --dst-range "))
		return span_find(before, '!') ||
		       span_find(span_between(token.end, next.start), '!');
	if (span_among(token, "saddr daddr from to "))
		return span_find(span_between(token.end, next.start), '!') &&
		       starts_address(next);
	if (span_is(token, "not"))
		return i &&
		       span_among(tokens->at[i - 1], "source destination ");
	return span_is(token, "except") && starts_address(next);
}

enum verdict line_exemption(const struct tokens *tokens,
			    struct finding *finding)
{
	struct span text = span_trim(tokens->text);

	for (size_t i = 0; i < tokens->count; i++) {
		struct span token = tokens->at[i];

		if (is_digit(*token.start))
			continue;
		if (span_is(token, "nomatch"))
			return fault(
				finding, VERDICT_REFUSED, text,
				"is an exception of ipset's, which a list cannot hold; read the set with 'ipset save' and 'cuckooctl import'");
		if (i + 1 == tokens->count)
			break;
		if (says_disabled(token, tokens->at[i + 1]))
			return fault(finding, VERDICT_BROKEN, text,
				     IS_DISABLED);
		if (negates_next(tokens, i))
			return fault(
				finding, VERDICT_REFUSED, text,
				"makes an exception, but a list has none; take it out, and put it in a set whose action is accept");
	}
	return VERDICT_KEY;
}
