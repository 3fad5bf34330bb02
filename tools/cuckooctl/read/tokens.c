// SPDX-License-Identifier: GPL-2.0
/* From a line as it was saved to its tokens. */
#include "read/parts.h"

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

/*
 * What editors and web pages put in place of blanks and hyphens, and what they
 * slip in unseen. As mere separators these would cut a token short, so that
 * 192.0.2.1-50 written with an en dash would pass for 192.0.2.1.
 */
static const struct {
	uint32_t first, last;
	char plain;
} typography[] = {
	{ 0x00a0, 0x00a0, ' ' }, /* no-break space */
	{ 0x00ad, 0x00ad, 0 }, /* soft hyphen */
	{ 0x2000, 0x200a, ' ' }, /* spaces of set widths */
	{ 0x200b, 0x200f, 0 }, /* zero-width characters */
	{ 0x2010, 0x2015, '-' }, /* hyphens and dashes */
	{ 0x202a, 0x202e, 0 }, /* direction marks */
	{ 0x202f, 0x202f, ' ' }, /* narrow no-break space */
	{ 0x2044, 0x2044, '/' }, /* fraction slash */
	{ 0x2060, 0x2060, 0 }, /* word joiner */
	{ 0x2212, 0x2212, '-' }, /* minus */
	{ 0x3000, 0x3000, ' ' }, /* ideographic space */
	{ 0xfeff, 0xfeff, 0 }, /* a byte order mark, where files were joined */
};

/* Takes one character of UTF-8, or else one byte as Windows-1252. */
static uint32_t take_character(struct span *text)
{
	unsigned char lead = *text->start++;
	size_t more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : lead >= 0xc2, i;
	uint32_t code = lead & 0x3f >> more;

	for (i = 0; i < more && i < span_length(*text); i++) {
		if ((text->start[i] & 0xc0) != 0x80)
			break;
		code = code << 6 | (text->start[i] & 0x3f);
	}
	if (!more || i < more)
		return lead == 0x96 || lead == 0x97 ? 0x2013 : lead;
	text->start += more;
	return code;
}

static char *rewrite_character(char *to, struct span *text)
{
	const char *start = text->start;
	uint32_t code = take_character(text);

	/* Full-width forms of ASCII, as East Asian keyboards type them. */
	if (code >= 0xff01 && code <= 0xff5e) {
		*to = code - 0xff01 + '!';
		return to + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(typography); i++) {
		if (code < typography[i].first || code > typography[i].last)
			continue;
		*to = typography[i].plain;
		return to + !!*to;
	}
	memmove(to, start, text->start - start);
	return to + (text->start - start);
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

static struct span rewrite(struct text_line *line)
{
	struct span text = { line->text, line->text + line->length };
	bool json = span_starts(span_trim(text), "{");
	char *to = line->text;

	while (!span_empty(text)) {
		if (!(classes[(unsigned char)*text.start] & REWRITE))
			*to++ = *text.start++;
		else if (*text.start & 0x80)
			to = rewrite_character(to, &text);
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
	return span_between(line->text, to);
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
		if (at == text.end || *at == '#' || at == text.start ||
		    is_blank(at[-1]))
			return at;
	}
}

struct span line_clean(struct text_line *line)
{
	struct span text = { line->text, line->text + line->length };
	unsigned int seen = 0;

	for (const char *at = text.start; at < text.end; at++)
		seen |= classes[(unsigned char)*at];
	if (seen & REWRITE)
		text = rewrite(line);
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
