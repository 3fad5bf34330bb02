// SPDX-License-Identifier: GPL-2.0
/* Byte 0 chooses the kind of key, and bytes 1 and 2 the options. */
#include "fuzz.h"
#include "list/list.h"

struct outcome {
	const struct list_options *options;
	uint64_t digest;
	bool loaded;
	struct list_report report;
};

static bool take(void *context, const struct entry *entry, uint64_t line)
{
	struct outcome *outcome = context;
	uint64_t words[offsetof(struct entry, comment) / 8];

	check_entry(outcome->options->fields, outcome->options->prefixes,
		    entry);
	assert(outcome->options->attributes ||
	       outcome->options->comment_column.start || !entry->comment);
	assert(outcome->options->attributes || !entry->timeout);
	assert(outcome->options->attributes ||
	       outcome->options->mark_column.start || !entry->action.type);
	memcpy(words, entry, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		outcome->digest = outcome->digest * 1000003 + words[i] + line;
	return outcome->report.entries < FUZZ_ENTRIES_MAX;
}

static struct outcome load(const struct list_options *options, const void *data,
			   size_t size)
{
	struct outcome outcome = { .options = options };
	FILE *in = fuzz_open(data, size);

	outcome.loaded =
		list_read(in, "f", options, take, &outcome, &outcome.report);
	fclose(in);
	assert(outcome.loaded == (!outcome.report.error[0] &&
				  outcome.report.entries < FUZZ_ENTRIES_MAX));
	check_printable(outcome.report.warning);
	check_printable(outcome.report.error);
	check_printable(outcome.report.skipped.text);
	check_printable(outcome.report.bad.text);
	check_printable(outcome.report.cleared.text);
	return outcome;
}

/* Saved with a byte order mark and CRLF, it gives the very same. */
static void check_as_on_windows(const struct outcome *plain,
				const uint8_t *data, size_t size)
{
	char *text = malloc(3 + 2 * size),
	     *at = mempcpy(text, "\xef\xbb\xbf", 3);
	struct outcome again;

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n')
			*at++ = '\r';
		*at++ = data[i];
	}
	again = load(plain->options, text, at - text);
	assert(again.digest == plain->digest && again.loaded == plain->loaded);
	free(text);
}

static void choose_options(struct list_options *options, const uint8_t *choice)
{
	static const char *const words[] = {
		"comment-column=2", "where=2=a,ZZ", "where=set=a",
		"field=a,b",	    "all",	    "where=a.b>=1",
		"where=country!=a",
	};
	static const char *const columns[] = { "1", "2",   "3", "1-2",
					       "a", "a/b", "4", "5" };
	unsigned int first = choice[1] >> 5;
	uint64_t seen = 0;

	fuzz_fields(choice[0], options->fields);
	options->prefixes = !(choice[1] & 1);
	options->skip_bad = choice[1] & 2;
	options->strict = choice[1] & 4;
	options->attributes = choice[1] & 8;
	options->counters = options->attributes;
	if (choice[1] & 16)
		options->mark_column = span_of("3");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (choice[2] >> i & 1)
			assert(!options_read(list_option_table, options,
					     words[i], &seen));
	for (unsigned int i = 0; first && i < fields_count(options->fields);
	     i++)
		options->columns[i] =
			span_of(columns[(first - 1 + i) % ARRAY_SIZE(columns)]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct list_options options = {};
	struct outcome outcome;

	if (size < 4)
		return 0;
	choose_options(&options, data);
	if (list_options_check(&options))
		return 0;
	data += 3;
	size -= 3;
	outcome = load(&options, data, size);
	if (*data < 0x80 && *data && !memchr(data, '\r', size))
		check_as_on_windows(&outcome, data, size);
	return 0;
}
