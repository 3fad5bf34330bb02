// SPDX-License-Identifier: GPL-2.0
/* From a line as it was saved to its tokens. */
#include <ctype.h>
#include "list/parts.h"

enum {
	TOKEN = 1,
	COMMENT = 2,
	REWRITE = 4,
};

/* clang-format off */
static const unsigned char classes[256] = {
	['0' ... '9'] = TOKEN, ['A' ... 'Z'] = TOKEN, ['a' ... 'z'] = TOKEN,
	['_'] = TOKEN, ['.'] = TOKEN, [':'] = TOKEN, ['/'] = TOKEN,
	['%'] = TOKEN, ['*'] = TOKEN, ['-'] = TOKEN,
	['#'] = COMMENT, [';'] = COMMENT,
	['\\'] = REWRITE, ['['] = REWRITE, ['\033'] = REWRITE,
	[0x80 ... 0xff] = REWRITE,
};

/* clang-format on */

static bool in_token(char c)
{
	return classes[(unsigned char)c] & TOKEN;
}

struct span span_unquote(struct span text)
{
	text = span_trim(text);
	if (span_length(text) > 1 &&
	    (*text.start == '"' || *text.start == '\'') &&
	    text.end[-1] == *text.start)
		text = span_trim(span_between(text.start + 1, text.end - 1));
	return text;
}

/*
 * What editors and web pages put in place of blanks and hyphens, and what they
 * slip in unseen, as UTF-8. As mere separators these would cut a token short, so
 * that 192.0.2.1-50 written with an en dash would pass for 192.0.2.1.
 */
static const struct {
	const char *first, *last;
	char plain;
	bool in_step; /* each stands for the character after the one before */
} typography[] = {
	{ "\u00a0", "\u00a0", ' ', false }, /* no-break space */
	{ "\u00ad", "\u00ad", 0, false }, /* soft hyphen */
	{ "\u2000", "\u200a", ' ', false }, /* spaces of set widths */
	{ "\u200b", "\u200f", 0, false }, /* zero-width characters */
	{ "\u2010", "\u2015", '-', false }, /* hyphens and dashes */
	{ "\u202a", "\u202e", 0, false }, /* direction marks */
	{ "\u202f", "\u202f", ' ', false }, /* narrow no-break space */
	{ "\u2044", "\u2044", '/', false }, /* fraction slash */
	{ "\u2060", "\u2060", 0, false }, /* word joiner */
	{ "\u2212", "\u2212", '-', false }, /* minus */
	{ "\u3000", "\u3000", ' ', false }, /* ideographic space */
	{ "\ufeff", "\ufeff", 0, false }, /* a byte order mark */
	/* Full-width forms of ASCII, as East Asian keyboards type them. */
	{ "\uff01", "\uff3f", '!', true },
	{ "\uff40", "\uff5e", '`', true },
};

static char *rewrite_typography(char *to, struct span *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(typography); i++) {
		size_t length = strlen(typography[i].first);

		if (span_length(*text) < length ||
		    memcmp(text->start, typography[i].first, length) < 0 ||
		    memcmp(text->start, typography[i].last, length) > 0)
			continue;
		text->start += length;
		*to = typography[i].plain +
		      typography[i].in_step * (text->start[-1] -
					       typography[i].first[length - 1]);
		return to + !!*to;
	}
	*to = *text->start++;
	return to + 1;
}

/* A terminal's colour code, whose last letter would join the next token. */
static bool skip_colour(struct span *text)
{
	struct span rest = *text;

	if (!span_skip(&rest, "\033["))
		return false;
	while (!span_empty(rest) &&
	       (is_digit(*rest.start) || *rest.start == ';'))
		rest.start++;
	if (!span_skip(&rest, "m") && !span_skip(&rest, "K"))
		return false;
	*text = rest;
	return true;
}

static struct span rewrite_line(char *line, struct span text)
{
	bool json = span_starts(span_trim(text), "{");
	char *to = line;

	while (!span_empty(text)) {
		if (!(classes[(unsigned char)*text.start] & REWRITE))
			*to++ = *text.start++;
		else if (*text.start & 0x80)
			to = rewrite_typography(to, &text);
		else if (span_skip(&text, "\\/"))
			*to++ = '/';
		else if (span_skip(&text, "[.]"))
			*to++ = '.';
		else if (span_skip(&text, "[:]"))
			*to++ = ':';
		else if (json &&
			 (span_skip(&text, "\\\"") || span_skip(&text, "\\\\")))
			*to++ = '\'';
		else if (!skip_colour(&text))
			*to++ = *text.start++;
	}
	return span_between(line, to);
}

const char *find_unquoted(struct span text, const char *set)
{
	for (; !span_empty(text); text.start++) {
		/* A quote that nothing closes, as in 19" rack, quotes nothing. */
		if (*text.start == '"')
			text.start =
				memchr(text.start + 1, '"', span_length(text) - 1) ?:
					text.start;
		else if (strchr(set, *text.start))
			break;
	}
	return text.start;
}

bool line_is_blank(struct span text)
{
	while (!span_empty(text) && strchr(" \t\f\v\032,;|\"", *text.start))
		text.start++;
	return span_empty(text);
}

/* What a spreadsheet writes for a formula that failed starts no comment. */
static bool is_error_cell(struct span text)
{
	text.end = find_unquoted(text, ",;\t");
	return span_among(text,
			  "#n/a #ref! #div/0! #value! #name? #num! #null! ");
}

static const char *find_comment(struct span text)
{
	struct span cell = text, rest;
	const char *at = text.start;

	/* A spreadsheet quotes a comment line, which is then its row's one cell. */
	if ((span_skip(&cell, "\"#") || span_skip(&cell, "\";")) &&
	    span_cut(&cell, '"', &rest) && line_is_blank(rest))
		return text.start;

	for (;; at++) {
		at = find_unquoted(span_between(at, text.end), "#;");
		if (at == text.end ||
		    (*at == '#' ? !is_error_cell(span_between(at, text.end)) :
				  at == text.start || is_blank(at[-1])))
			return at;
	}
}

struct span line_clean(char *line, size_t length)
{
	struct span text = { line, line + length };
	unsigned int seen = 0;

	for (const char *at = text.start; at < text.end; at++)
		seen |= classes[(unsigned char)*at];
	if (seen & REWRITE)
		text = rewrite_line(line, text);
	if (seen & (COMMENT | REWRITE))
		text.end = find_comment(text);
	while (!span_empty(text) && is_blank(text.end[-1]))
		text.end--;
	return text;
}

static const char *run_end(const char *at, const char *end)
{
	while (at < end && in_token(*at))
		at++;
	return at;
}

/* The brackets of [2001:db8::7]:443 are kept inside its token. */
static const char *bracketed_end(const char *at, const char *end)
{
	const char *close = run_end(at + 1, end);

	if (end - close < 3 || *close != ']' ||
	    (close[1] != ':' && close[1] != '/') || !is_digit(close[2]))
		return at;
	return run_end(close + 1, end);
}

void tokens_split(struct tokens *tokens, struct span text)
{
	const char *at = text.start;

	tokens->text = text;
	tokens->count = 0;
	tokens->first = 0;
	while (at < text.end) {
		struct span token = { at, *at == '[' ?
						  bracketed_end(at, text.end) :
						  run_end(at, text.end) };

		at = token.end + span_empty(token);
		if (span_empty(token))
			continue;
		/* The colon of "port":443 belongs to the name. */
		if (*token.start == ':' && token.start > text.start + 1 &&
		    token.start[-1] == '"' && is_letter(token.start[-2]))
			token.start++;
		if (!span_empty(token) &&
		    (token.end[-1] == '.' ||
		     (token.end[-1] == ':' &&
		      (span_length(token) == 1 || token.end[-2] != ':'))))
			token.end--;
		if (!span_empty(token))
			tokens->at[tokens->count++] = token;
	}
}
