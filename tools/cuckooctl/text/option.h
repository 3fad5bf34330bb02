/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tables of options. One table describes a struct for the command line, where a
 * row is "--NAME VALUE", and for listings and saved states, where it is the word
 * "NAME=VALUE". A row of zeros ends a table.
 */
#ifndef CUCKOOCTL_TEXT_OPTION_H
#define CUCKOOCTL_TEXT_OPTION_H

#include "text/buffer.h"
#include "text/text.h"

enum {
	/* Its values add up. Any other option is refused a second value. */
	OPTION_REPEATS = 1 << 0,
	/* "--log" or "--log=RATE". Without a value, its parser gets NULL. */
	OPTION_OPTIONAL = 1 << 1,
	/* "show" has a column for it, so it is left out of the others. */
	OPTION_COLUMN = 1 << 2,
	/* If it is a bare number, "show" groups its digits. */
	OPTION_COUNT = 1 << 3,
	/* A text, which is written in quotes. */
	OPTION_QUOTED = 1 << 4,
	/* Any bytes, which a word has as \xNN. */
	OPTION_ESCAPED = 1 << 5,
};

struct option_row {
	const char *name;
	const char *value; /* its name in --help; NULL if there is none */
	const char *help; /* up to 54 characters; NULL if only a word gives it */
	/* As in text.h. It may keep @text, which lasts as the command or line does. */
	const char *(*parse)(void *member, const char *text);
	/* Adds the value, if any. Returns false to leave the option out. */
	bool (*format)(const void *member, struct buffer *out);
	size_t offset; /* of the member; with 0, those two get the whole struct */
	__u32 bit; /* in place of those two: a flag in a __u32 member */
	unsigned int traits;
	/*
	 * For a command: stands for the rows of this table, or with @name for that
	 * one, applied to the member. A row hides later ones of its name.
	 */
	const struct option_row *from;
};

#define OPTION_AT(type, member) .offset = offsetof(type, member)

/* The parsers for a member that is a bool, and for one that points to a text. */
const char *parse_switch(void *flag, const char *text);
const char *parse_text(void *member, const char *text);

/* @text is NULL if no value was given. Returns a parser's phrase. */
const char *option_parse(const struct option_row *option, void *object,
			 const char *text);

/* The phrases for a word that no row has, and for a second value. */
extern const char *const option_unknown, *const option_repeated;

/*
 * Parses "NAME" or "NAME=VALUE", as word_next() gives it. *@seen has a bit for
 * each row that was given, and starts as 0.
 */
const char *options_read(const struct option_row *table, void *object,
			 const char *word, uint64_t *seen);

enum option_style {
	OPTIONS_SAVED, /* "key=ip action=drop limit=100000 counters" */
	OPTIONS_SHOWN, /* "limit=100,000 counters" */
	OPTIONS_TYPED, /* "--key ip --action drop --limit 100000 --counters" */
};

/* Adds the options, each after a blank unless @out is empty. */
void options_format(struct buffer *out, const struct option_row *table,
		    const void *object, enum option_style style);
void option_format(struct buffer *out, const struct option_row *option,
		   const void *object, enum option_style style);

#endif
