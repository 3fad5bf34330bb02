// SPDX-License-Identifier: GPL-2.0
/* Writing the lines of a saved state. */
#include "state/saved.h"
#include "text/word.h"

static const char *parse_loaded(void *date, const char *text)
{
	return date_parse(text, date);
}

static bool format_loaded(const void *member, struct buffer *out)
{
	const __u64 *date = member;
	char text[TEXT_MAX];

	if (*date)
		buffer_add(out, date_format(text, *date));
	return out->length;
}

static const char *parse_source(void *source, const char *text)
{
	struct buffer copy = buffer_on(source, CUCKOO_TEXT_SIZE);

	text_clean(&copy, text);
	return NULL;
}

static bool format_source(const void *source, struct buffer *out)
{
	text_clean(out, source);
	return out->length;
}

static const char *parse_file(void *file, const char *text)
{
	uint64_t number = 0;
	const char *fault = number_parse(text, UINT32_MAX, &number);

	*(__u32 *)file = number;
	return fault;
}

static bool format_file(const void *member, struct buffer *out)
{
	const __u32 *file = member;

	buffer_printf(out, "0x%08x", *file);
	return *file;
}

#define IN_NOTE(member) OPTION_AT(struct cuckoo_note, member)

const struct option_row saved_note_words[] = {
	{ "loaded", "DATE", NULL, parse_loaded, format_loaded,
	  IN_NOTE(loaded) },
	{ "source", "TEXT", NULL, parse_source, format_source, IN_NOTE(source),
	  .traits = OPTION_QUOTED },
	{ "stale", IN_NOTE(flags), .bit = CUCKOO_NOTE_STALE },
	{ "described", IN_NOTE(flags), .bit = CUCKOO_NOTE_DESCRIBED },
	{ "filled", IN_NOTE(flags), .bit = CUCKOO_NOTE_FILLED },
	{ "file", "HASH", NULL, parse_file, format_file, IN_NOTE(file) },
	{},
};

void saved_format_set(struct buffer *out, const struct cuckoo_info *info,
		      const struct cuckoo_image *image)
{
	bool filter = spec_is_filter(&info->spec);
	DECLARE_BUFFER(note, BUFFER_LINE);

	buffer_printf(out, "%s %s", filter ? "filter" : "set", info->set.name);
	for (const struct option_row *option = spec_options; option->name;
	     option++)
		if (option->bit != CUCKOO_SET_FILTER)
			option_format(out, option, &info->spec, OPTIONS_SAVED);
	if (filter) {
		buffer_add(out, " hash=" SAVED_HASH " seed=");
		buffer_hex(out, image->seed, sizeof(image->seed));
		buffer_add(out, " size=");
		buffer_number(out, image->size);
	}
	buffer_char(out, '\n');
	options_format(&note, saved_note_words, &info->note, OPTIONS_SAVED);
	if (note.length)
		buffer_printf(out, SAVED_NOTE_LINE " %s %s\n", info->set.name,
			      note.text);
}

void saved_format_entry(struct buffer *out, const __u8 *fields,
			const struct entry *entry, int64_t now)
{
	struct entry words = { .action = entry->action,
			       .comment = entry->comment };
	char text[TEXT_MAX];

	key_format(text, fields, &entry->key);
	buffer_add(out, "entry ");
	buffer_add(out, text);
	if (words.action.type || words.comment)
		options_format(out, entry_options, &words, OPTIONS_SAVED);
	if (entry->timeout != CUCKOO_TIMEOUT_NEVER) {
		buffer_add(out, " expires=");
		buffer_add(out, date_format(text, now + entry->timeout));
	}
	if (entry->packets || entry->bytes)
		counts_format(out, entry);
	buffer_char(out, '\n');
}
