/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pieces of a text, read where they lie: no copy and no terminator. Characters
 * are classed as ASCII whatever the locale is.
 */
#ifndef CUCKOOCTL_TEXT_SPAN_H
#define CUCKOOCTL_TEXT_SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

struct span {
	const char *start;
	const char *end;
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Returns the value of a hexadecimal digit, or -1. */
static inline int hex_digit(char c)
{
	if (is_digit(c))
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static inline struct span span_between(const char *start, const char *end)
{
	return (struct span){ start, end };
}

static inline struct span span_of(const char *text)
{
	return span_between(text, text + strlen(text));
}

static inline size_t span_length(struct span text)
{
	return text.end - text.start;
}

static inline bool span_empty(struct span text)
{
	return text.start == text.end;
}

static inline const char *span_find(struct span text, char c)
{
	return span_empty(text) ? NULL :
				  memchr(text.start, c, span_length(text));
}

static inline const char *span_search(struct span text, const char *piece)
{
	/* On a short line memmem() takes longer to set up than this to run. */
	if (!span_find(text, *piece))
		return NULL;
	return memmem(text.start, span_length(text), piece, strlen(piece));
}

/* Ignores case, as the next two do. */
static inline bool span_starts(struct span text, const char *word)
{
	/* The first letter settles most, and saves the call. */
	return span_length(text) >= strlen(word) &&
	       (!*word || (*text.start | 0x20) == (*word | 0x20)) &&
	       !strncasecmp(text.start, word, strlen(word));
}

static inline bool span_is(struct span text, const char *word)
{
	return span_length(text) == strlen(word) && span_starts(text, word);
}

/* Whether it is one of @words, each of which has a blank after it. */
static inline bool span_among(struct span text, const char *words)
{
	size_t length = span_length(text);

	for (const char *end; length && (end = strchr(words, ' '));
	     words = end + 1)
		if (words + length == end &&
		    !strncasecmp(words, text.start, length))
			return true;
	return false;
}

/* Steps over @word if the text starts with it. */
static inline bool span_skip(struct span *text, const char *word)
{
	if (!span_starts(*text, word))
		return false;
	text->start += strlen(word);
	return true;
}

static inline struct span span_trim(struct span text)
{
	while (!span_empty(text) && is_blank(*text.start))
		text.start++;
	while (!span_empty(text) && is_blank(text.end[-1]))
		text.end--;
	return text;
}

/*
 * Leaves in @text what comes before the first @separator, and puts what follows
 * in @rest. With no separator it returns false, and @rest is empty.
 */
static inline bool span_cut(struct span *text, char separator,
			    struct span *rest)
{
	const char *at = span_find(*text, separator);

	*rest = span_between(at ? at + 1 : text->end, text->end);
	if (at)
		text->end = at;
	return at;
}

/* Takes the next run of non-blanks off the front; it is empty at the end. */
static inline struct span span_word(struct span *text)
{
	const char *start;

	*text = span_trim(*text);
	start = text->start;
	while (!span_empty(*text) && !is_blank(*text->start))
		text->start++;
	return span_between(start, text->start);
}

/* The whole text as a number in @base, if it is one and at most @max. */
static inline bool span_number(struct span text, unsigned int base,
			       uint64_t max, uint64_t *number)
{
	uint64_t sum = 0;

	for (const char *at = text.start; at < text.end; at++) {
		unsigned int digit = hex_digit(*at);

		if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum) || sum > max)
			return false;
	}
	*number = sum;
	return !span_empty(text);
}

#endif
