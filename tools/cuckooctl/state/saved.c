// SPDX-License-Identifier: GPL-2.0
#include "state/saved.h"
#include "text/span.h"
#include "text/word.h"

#define CUT_OFF \
	"the file is cut off before its 'end' line; restore a whole copy"

#define refuse(saved, ...) lines_fail((saved)->lines, __VA_ARGS__)

/* Passes if there is no @fault. */
static bool judge(struct saved *saved, const char *word, const char *fault)
{
	return !fault || lines_refuse(saved->lines, span_of(word), fault);
}

/* Returns an empty word at the end of the line. */
static const char *next_word(struct saved *saved)
{
	return word_next(&saved->line.text, false) ?: "";
}

/* The rest of the line: options of @object, or those in @own of the file. */
static bool read_options(struct saved *saved, const struct option_row *table,
			 void *object, const struct option_row *own)
{
	/* In version 1 a device name may have a bare quote. */
	bool quotes = table != attach_options;
	uint64_t seen = 0;

	saved->seen = 0;
	for (const char *word; (word = word_next(&saved->line.text, quotes));) {
		const char *fault = option_unknown;

		if (own)
			fault = options_read(own, saved, word, &saved->seen);
		if (table && fault == option_unknown)
			fault = options_read(table, object, word, &seen);
		if (!judge(saved, word, fault))
			return false;
	}
	return saved->line.text || refuse(saved, WORD_OPEN_QUOTE);
}

static const char *parse_date(void *date, const char *text)
{
	return date_parse(text, date);
}

static bool hex_parse(const char *text, __u8 *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++, text += 2) {
		int high = hex_digit(text[0]);
		int low = high < 0 ? -1 : hex_digit(text[1]);

		if (low < 0)
			return false;
		bytes[i] = high << 4 | low;
	}
	return true;
}

static struct cuckoo_spec *last_spec(struct saved *saved)
{
	return saved->set ? &saved->set->edit.spec : NULL;
}

static const char *parse_hash(void *unused, const char *text)
{
	if (strcmp(text, SAVED_HASH))
		return "is not this version's hash; load the filter from its list";
	return NULL;
}

static const char *parse_seed(void *seed, const char *text)
{
	if (strlen(text) != 2 * SAVED_SEED_SIZE ||
	    !hex_parse(text, seed, SAVED_SEED_SIZE))
		return "is not a seed of 32 hexadecimal digits; restore an unedited copy";
	return NULL;
}

static const char *parse_size(void *size, const char *text)
{
	return number_parse(text, INT64_MAX, size);
}

#define IN_SAVED(member) OPTION_AT(struct saved, member)

static const struct option_row header_words[] = {
	{ "date", "DATE", NULL, parse_date, IN_SAVED(date) },
	{},
};

static const struct option_row filter_words[] = {
	{ "hash", "NAME", NULL, parse_hash },
	{ "seed", "HEX", NULL, parse_seed, IN_SAVED(seed) },
	{ "size", "N", NULL, parse_size, IN_SAVED(size) },
	{},
};

static const struct option_row entry_words[] = {
	{ "expires", "DATE", NULL, parse_date, IN_SAVED(expires) },
	{},
};

static bool read_definition(struct saved *saved, __u32 flags,
			    const struct option_row *own)
{
	char valid[CUCKOO_NAME_SIZE];
	const char *name = next_word(saved), *fault;

	if (!judge(saved, name, name_parse(name, valid)))
		return false;
	if (state_find(saved->state, name))
		return judge(saved, name, "is defined twice; remove one");
	if (saved->state->attachment_count)
		return judge(
			saved, name,
			"comes after an attachment; move the 'attach' lines to the end");
	saved->set = state_add(saved->state, name, CUCKOO_F_STAGED);
	if (!saved->set)
		return judge(saved, name,
			     "is one set over the limit of 1024; remove some");
	last_spec(saved)->flags = flags;
	saved->size = 0;
	*saved->comment = '\0';
	saved->offset = 0;
	if (!read_options(saved, spec_options, last_spec(saved), own))
		return false;
	if (flags && !last_spec(saved)->bits)
		saved->seen = 0;
	spec_complete(last_spec(saved));
	fault = spec_check(last_spec(saved));
	return !fault || refuse(saved, "%s", fault);
}

static bool read_set(struct saved *saved)
{
	if (!read_definition(saved, 0, NULL))
		return false;
	return !(spec_is_filter(last_spec(saved)) || last_spec(saved)->bits) ||
	       judge(saved, "set",
		     "has options of a filter; restore an unedited copy");
}

static bool read_filter(struct saved *saved)
{
	const uint64_t all = (1 << (ARRAY_SIZE(filter_words) - 1)) - 1;

	if (!read_definition(saved, CUCKOO_SET_FILTER, filter_words))
		return false;
	if (last_spec(saved)->limit && saved->size && saved->seen == all)
		return true;
	return refuse(
		saved,
		"a filter needs capacity=, bits=, hash=, seed= and size=; restore an unedited copy");
}

static bool read_entry(struct saved *saved)
{
	const struct cuckoo_spec *spec = last_spec(saved);
	const char *key = next_word(saved), *fault;
	bool cleared = false;

	if (!spec || spec_is_filter(spec) || spec_is_meter(spec) ||
	    saved->state->attachment_count)
		return judge(saved, "entry",
			     "belongs to no set; move it under a 'set' line");
	saved->entry = (struct entry){};
	saved->expires = SAVED_NEVER;
	fault = key_parse(key, spec->fields, spec_takes_prefixes(spec),
			  &saved->entry.key, &cleared);
	if (!fault && cleared)
		fault = "has host bits set; write the first address of the prefix";
	if (!judge(saved, key, fault) ||
	    !read_options(saved, entry_options, &saved->entry, entry_words))
		return false;
	if (*saved->comment && !saved->entry.comment &&
	    !memcmp(&saved->commented, &saved->entry.key,
		    sizeof(saved->commented)))
		saved->entry.comment = saved->comment;
	if (saved->entry.timeout)
		return judge(saved, "timeout=",
			     "is not saved; give a date with expires=");
	if (spec->flags & CUCKOO_SET_COUNTERS ||
	    !(saved->entry.packets | saved->entry.bytes))
		return true;
	return refuse(saved, "'%s=%llu' needs a set with counters; remove it",
		      saved->entry.packets ? "packets" : "bytes",
		      (unsigned long long)(saved->entry.packets ?:
						   saved->entry.bytes));
}

static bool read_data(struct saved *saved)
{
	const char *digits = next_word(saved);
	size_t length = strlen(digits);

	if (!length || length % 2 || length / 2 > SAVED_DATA_MAX ||
	    !hex_parse(digits, saved->data, length / 2))
		return judge(
			saved, digits,
			"is not 1 to 4096 bytes in hexadecimal; restore an unedited copy");
	if (length / 2 > saved->size - saved->offset)
		return judge(
			saved, "data",
			"is more than a filter's size= allows; restore an unedited copy");
	saved->length = length / 2;
	return read_options(saved, NULL, NULL, NULL);
}

static bool read_attach(struct saved *saved)
{
	const char *name = next_word(saved), *fault;
	const struct wanted_set *set = state_find(saved->state, name), *add_to;
	struct cuckoo_attach *attach;

	if (!set)
		return judge(
			saved, name,
			"is not a set of this file; remove the attachment");
	if (saved->state->attachment_count == CUCKOO_ATTACHMENTS_MAX)
		return judge(
			saved, name,
			"has an attachment over the limit of 1024; remove some");
	attach = &saved->state->attachments[saved->state->attachment_count];
	attach_init(attach);
	name_parse(name, attach->set.name);
	if (!read_options(saved, attach_options, attach, NULL))
		return false;

	add_to = state_find(saved->state, attach->add_to);
	if (attach->add_to[0] && !add_to)
		return judge(saved, attach->add_to,
			     "is not a set of this file; remove add-to=");
	fault = attach_conflict(attach, &set->edit.spec);
	if (!fault && add_to)
		fault = attach_add_to_conflict(attach, &add_to->edit.spec);
	if (fault)
		return refuse(saved, "cannot attach '%s': %s", name, fault);
	for (size_t i = 0; i < saved->state->attachment_count; i++)
		if (cuckoo_attach_same(&saved->state->attachments[i], attach))
			return judge(
				saved, name,
				"is attached twice at this hook and device; remove one");
	saved->state->attachment_count++;
	return true;
}

/* A line that starts with '#' and does not read as one of these is a mere comment. */
static void read_note(struct saved *saved)
{
	struct cuckoo_note note = {};

	if (saved->set && !strcmp(next_word(saved), wanted_name(saved->set)) &&
	    read_options(saved, saved_note_words, &note, NULL))
		saved->set->edit.note = note;
}

static void read_comment(struct saved *saved)
{
	struct buffer comment =
		buffer_on(saved->comment, sizeof(saved->comment));
	struct entry entry = {};

	if (saved->set &&
	    !key_parse(next_word(saved), last_spec(saved)->fields, true,
		       &saved->commented, NULL) &&
	    read_options(saved, entry_options, &entry, NULL))
		buffer_add(&comment, entry.comment ?: "");
}

/* The first word of the next line that is no comment, or NULL at the end. */
static const char *next_line(struct saved *saved)
{
	while (lines_next(saved->lines, &saved->line)) {
		const char *word = next_word(saved);

		if (*word && *word != '#')
			return word;
		if (!strcmp(word, SAVED_NOTE_LINE))
			read_note(saved);
		if (!strcmp(word, SAVED_NEXT_LINE))
			read_comment(saved);
		*saved->error = '\0';
	}
	return NULL;
}

static bool read_end(struct saved *saved)
{
	const char *word;

	if (!read_options(saved, NULL, NULL, NULL))
		return false;
	word = next_line(saved);
	if (word)
		return judge(saved, word,
			     "comes after 'end'; restore one state at a time");
	return !*saved->error;
}

/* As next_line(), where the file must go on. */
static const char *next_needed_line(struct saved *saved)
{
	const char *word = next_line(saved);

	if (*saved->error)
		return NULL;
	if (word && (!saved->line.unfinished || !strcmp(word, "end")))
		return word;
	refuse(saved, CUT_OFF);
	return NULL;
}

static bool read_header(struct saved *saved)
{
	const char *word = next_line(saved);

	if (!word)
		return !*saved->error &&
		       refuse(saved,
			      "the file is empty; restore what 'cuckooctl save' wrote");
	if (strcmp(word, SAVED_MAGIC))
		return judge(
			saved, word,
			"does not start a saved state; for a list use 'cuckooctl load', and for ipset's output 'cuckooctl import'");
	if (saved->line.unfinished)
		return refuse(saved, CUT_OFF);
	word = next_word(saved);
	if (*word < '1' || *word > '0' + SAVED_VERSION || word[1])
		return judge(
			saved, word,
			"is a format version that this tool does not know; use the cuckooctl that saved it");
	return read_options(saved, NULL, NULL, header_words);
}

bool saved_open(struct saved *saved, struct state *state, FILE *in)
{
	saved->state = state;
	saved->date = -1;
	saved->lines = lines_open_live(in, saved->error);
	return saved->lines;
}

void saved_close(struct saved *saved)
{
	lines_close(saved->lines);
}

enum saved_item saved_next(struct saved *saved)
{
	static const struct {
		const char *word;
		bool (*read)(struct saved *saved);
		enum saved_item item;
	} kinds[] = {
		{ "entry", read_entry, SAVED_ENTRY },
		{ "data", read_data, SAVED_DATA },
		{ "set", read_set, SAVED_SET },
		{ "filter", read_filter, SAVED_SET },
		{ "attach", read_attach, SAVED_ATTACH },
		{ "end", read_end, SAVED_END },
	};
	const char *word;

	if (!saved->begun && !read_header(saved))
		return SAVED_ERROR;
	saved->begun = true;
	saved->offset += saved->length;
	saved->length = 0;
	word = next_needed_line(saved);
	if (!word)
		return SAVED_ERROR;
	if (saved->offset < saved->size && strcmp(word, "data")) {
		judge(saved, wanted_name(saved->set),
		      "has less data than its size= says; restore a whole copy");
		return SAVED_ERROR;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(word, kinds[i].word))
			return kinds[i].read(saved) ? kinds[i].item :
						      SAVED_ERROR;
	judge(saved, word,
	      "starts no line of a saved state; write set, entry, filter, data, attach or end");
	return SAVED_ERROR;
}
