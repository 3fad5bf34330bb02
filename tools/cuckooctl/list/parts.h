/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the stages of the list reader share. A line is cleaned (tokens.c), checked
 * for signs of another kind of file (foreign.c), perhaps narrowed to columns
 * (columns.c), searched for its key (network.c or candidates.c, with broken.c),
 * and for words that exempt that key (stance.c). Each stage takes time linear in
 * the line. reader.h has what lasts from line to line.
 */
#ifndef CUCKOOCTL_LIST_PARTS_H
#define CUCKOOCTL_LIST_PARTS_H

#include "list/list.h"
#include "text/field.h"
#include "text/range.h"

#define TOKENS_MAX (LINES_LONGEST / 2 + 1)

/* The tokens of a line or a column. */
struct tokens {
	struct span text;
	size_t count;
	/* Under --all a search starts at @first, and stops after one key. */
	bool one_by_one;
	size_t first;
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
	struct key_range keys; /* the two are equal, but for a range */
	bool cleared; /* a prefix had host bits */
	bool stray_prefix; /* in an address that takes none */
	bool open_ended; /* more digits could follow, as in 198.51.100. */
	bool bare; /* one address, with no length or port */
	size_t resume; /* under --all, the token to go on from, or 0 */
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

/* Takes off blanks, and then a pair of quotes and the blanks inside them. */
struct span span_unquote(struct span text);

/* Undoes escapes and typography in place, and cuts off the comment. */
struct span line_clean(char *text, size_t length);
/* Whether it has nothing but blanks and empty columns. */
bool line_is_blank(struct span text);
/* Returns the first of the characters in @set outside quotes, or the end. */
const char *find_unquoted(struct span text, const char *set);
void tokens_split(struct tokens *tokens, struct span text);

/* Why a token that is no candidate plainly means to be one, or NULL. */
const char *address_broken(struct span token, bool alone);
const char *mac_broken(struct span token, bool alone);
bool number_broken(struct span token);
bool is_date(struct span token);

/* The one candidate for @field of a key. It is added to what @finding has. */
enum verdict find_field(const struct tokens *tokens, const __u8 *fields,
			__u8 field, struct finding *finding);
/* A key of several fields, side by side. */
enum verdict find_fields(const struct tokens *tokens, const __u8 *fields,
			 struct finding *finding);
/* A key that is one address, which may be written in several tokens. */
enum verdict find_network(const struct tokens *tokens, __u8 field,
			  struct finding *finding);
/* Makes a bare address the prefix of this length or netmask, if it starts one. */
void network_widen(struct finding *finding, __u8 field, struct span length);
/* Whether a column or a member of this name holds a prefix's length. */
bool names_a_length(struct span name);

enum likeness {
	ENDS_UNLIKE,
	ENDS_IN_ORDER,
	ENDS_NEAR,
	ENDS_ALIGNED, /* as those of networks are */
};

/* How much two texts look like the first and last address of a range. */
enum likeness ends_likeness(struct span first, struct span last);
/* Takes two addresses, or two integers, as the ends of the range in @field. */
const char *ends_parse(struct span first, struct span last, __u8 field,
		       struct key_range *keys);

/* In "LABEL:192.0.2.7" the address. Any other token stays as it is. */
struct span token_unlabelled(struct span token);
/* Whether token @i, which has no label, is like the "198.51." of hosts.deny. */
bool is_dotted_stub(const struct tokens *tokens, size_t i, struct span token);
/* The range that ends a line of a P2P list; empty for any other line. */
struct span p2p_range(struct span line);
/* The block on a line of a registry's statistics. False for any other line. */
bool registry_block(struct span text, char separator, __u8 field,
		    enum verdict *verdict, struct finding *finding);

/* What parts the columns of a line, given what did so on the one before. */
char column_separator(struct span text, char before);
/* Takes the next column off @text, trimmed. After the last, text->start is NULL. */
struct span column_next(struct span *text, char separator);
/* Column @number, from 1. Its start is NULL if the line has fewer. */
struct span column_at(struct span text, char separator, unsigned int number);
/* The number of the column that @at points into. */
unsigned int column_of(struct span text, char separator, const char *at);
/* The key in the columns that @options names; @tokens is scratch space. */
enum verdict find_in_columns(struct tokens *tokens, struct span text,
			     char separator, const struct list_options *options,
			     struct finding *finding);
/* Whether @value is one that the condition allows. */
bool condition_allows(const struct list_condition *condition,
		      struct span value);

/* What a line says beside its key. A fault counts only if there is a key. */
struct extras {
	struct entry entry;
	enum verdict verdict;
	struct span token;
	const char *why;
	char comment[2 * CUCKOO_TEXT_SIZE];
};

/* Takes comment="..." out of a line that is yet to be cleaned. */
void extras_take_remark(struct extras *extras, char *text, size_t length,
			const struct list_options *options);
/* With @quoted it is a cell, which may be in CSV's quotes. */
void extras_set_comment(struct extras *extras, struct span text, bool quoted);
/*
 * Reads the mark column and the attributes. Returns a copy of @text, made in
 * @copy, without them: their numbers are no candidates.
 */
struct span extras_take(struct extras *extras, struct span text, char separator,
			const struct list_options *options, char *copy);
/* The VALUE of the word NAME=VALUE. Its start is NULL if there is none. */
struct span named_value(struct span text, struct span name);

/* Why the line shows that the file is no list, or NULL. */
const char *line_foreign(struct span text);

#define FROM_NFT \
	"is from 'nft -j', not a list; read the file with 'cuckooctl import'"

#define STANCE_ALLOW 1
#define STANCE_DENY 2

/* STANCE_* for a line that says "allow" or "deny" of its key, or of all. */
unsigned int line_stance(const struct tokens *tokens, bool has_key);
/* Whether a set or a member of this name holds what is to be let through. */
bool names_an_exemption(struct span name);
/* Whether @name and @value, side by side, switch an entry off. */
bool says_disabled(struct span name, struct span value);
/* A fault if the line makes an exception of its key, and otherwise VERDICT_KEY. */
enum verdict line_exemption(const struct tokens *tokens,
			    struct finding *finding);

#define IS_DISABLED "is an entry that is switched off; delete it"

#endif
