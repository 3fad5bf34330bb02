/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the stages of the list reader share. A line is cleaned (list_tokens.c),
 * checked for signs of another kind of file (list_foreign.c), perhaps narrowed
 * to columns (list_columns.c), and searched for its key (list_network.c or
 * list_candidates.c, with list_broken.c). Each stage takes time linear in the
 * line.
 */
#ifndef CUCKOOCTL_LIST_PARTS_H
#define CUCKOOCTL_LIST_PARTS_H

#include "read/list.h"
#include "text/field.h"

#define TOKENS_MAX (LINES_LONGEST / 2 + 1)

/* The tokens of a line or a column. */
struct tokens {
	struct span text;
	size_t count;
	struct span at[TOKENS_MAX];
};

enum verdict {
	VERDICT_NONE, /* no candidate */
	VERDICT_KEY,
	VERDICT_BROKEN, /* what --skip-bad skips */
	VERDICT_AMBIGUOUS,
	VERDICT_REFUSED,
};

struct finding {
	/* For a range, @key has the first address and @last the last. */
	struct key key;
	struct address last;
	bool range;
	bool cleared; /* a prefix had host bits */
	struct span token; /* the key as written, or the fault */
	struct span other; /* the second candidate of an ambiguous line */
	const char *why; /* completes "'TOKEN' ..." */
};

static inline enum verdict fault(struct finding *finding, enum verdict verdict,
				 struct span token, const char *why)
{
	finding->token = token;
	finding->why = why;
	return verdict;
}

/* Data frames write a column of whole numbers as "443.0" if a cell is empty. */
static inline struct span whole_number(struct span token)
{
	if (span_length(token) > 2 && !memcmp(token.end - 2, ".0", 2))
		token.end -= 2;
	return token;
}

/* Undoes escapes and typography in place, and cuts off the comment. */
struct span line_clean(struct text_line *line);
/* Whether it has nothing but blanks and empty columns. */
bool line_is_blank(struct span text);
/* Returns the first of the characters in @set outside quotes, or the end. */
const char *find_unquoted(struct span text, const char *set);
void tokens_split(struct tokens *tokens, struct span text);

/* Why a token that is no candidate plainly means to be one, or NULL. */
const char *address_broken(struct span token, bool alone);
const char *mac_broken(struct span token, bool alone);
bool number_broken(struct span token);

/* The one candidate for @field. It is added to what finding->key has. */
enum verdict find_field(const struct tokens *tokens, __u8 field,
			struct finding *finding);
/* Likewise for an address, which may be a prefix or a range. */
enum verdict find_network(const struct tokens *tokens, __u8 field,
			  struct finding *finding);
/* A key of several fields, side by side. */
enum verdict find_fields(const struct tokens *tokens, const __u8 *fields,
			 struct finding *finding);

/* Column @number, from 1, trimmed. It is empty if the line has fewer. */
struct span column_at(struct span text, unsigned int number);
/* The key in the columns that @options names; @tokens is scratch space. */
enum verdict find_in_columns(struct tokens *tokens, struct span text,
			     const struct list_options *options,
			     struct finding *finding);

/* What a line says beside its key. A fault counts only if there is a key. */
struct extras {
	struct entry entry;
	enum verdict verdict;
	struct span token;
	const char *why;
};

/*
 * Reads the mark column and the attributes. Returns a copy of @text, made in
 * @copy, without them: their numbers are no candidates.
 */
struct span extras_take(struct extras *extras, struct span text,
			const struct list_options *options, char *copy);

#define STANCE_ALLOW 1
#define STANCE_DENY 2

/* Why the line shows that the file is no list, or NULL. */
const char *line_foreign(struct span text);
/* STANCE_* for a line that says "allow" or "deny" of its key, or of all. */
unsigned int line_stance(const struct tokens *tokens, bool has_key);

#endif
