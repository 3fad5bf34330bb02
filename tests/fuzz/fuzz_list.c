// SPDX-License-Identifier: GPL-2.0
/* Byte 0 chooses the kind of key, and bytes 1 and 2 the options. It may be packed. */
#include "fuzz.h"
#include "list/list.h"
#include "io/stream.h"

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
	       outcome->options->comment_column || !entry->comment);
	assert(outcome->options->attributes || !entry->timeout);
	assert(outcome->options->attributes || outcome->options->mark_column ||
	       !entry->action.type);
	memcpy(words, entry, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		outcome->digest = outcome->digest * 1000003 + words[i] + line;
	return outcome->report.entries < FUZZ_ENTRIES_MAX;
}

static struct outcome load(const struct list_options *options, const void *data,
			   size_t size)
{
	struct outcome outcome = { .options = options };
	DECLARE_BUFFER(fault, LINES_ERROR_SIZE);
	FILE *in = fuzz_open(data, size), *text = unpack_open(in, &fault);

	if (text) {
		outcome.loaded = list_read(text, "f", options, take, &outcome,
					   &outcome.report);
		fclose(text);
	}
	fclose(in);
	assert(outcome.loaded == (!fault.length && !outcome.report.error[0] &&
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
		"field=a,b",	    "all",
	};
	unsigned int mask, columns = choice[1] >> 6;
	uint64_t seen = 0;

	fuzz_fields(choice[0], options->fields);
	mask = fields_mask(options->fields);
	options->prefixes = !(choice[1] & 1);
	options->skip_bad = choice[1] & 2;
	options->strict = choice[1] & 4;
	options->attributes = choice[1] & 8;
	options->counters = options->attributes;
	options->mark_column = choice[1] >> 4 & 3;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (choice[2] >> i & 1)
			assert(!options_read(list_option_table, options,
					     words[i], &seen));

	/* What follows keeps to the combinations that "load" takes. */
	columns = columns ?: !!(mask & FIELD_BIT(DEV));
	for (unsigned int i = 0; columns && i < fields_count(options->fields);
	     i++) {
		struct list_column *column = &options->columns[i];

		column->first = columns == 3 ? 1 : columns + i;
		if (choice[2] & 32 &&
		    field_in(options->fields[i], ADDRESS_FIELDS | PORT_FIELDS))
			column->last = column->first + 1;
		options->member_count = 0;
		options->all &= !i;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct list_options options = {};
	struct outcome outcome;

	if (size < 4)
		return 0;
	choose_options(&options, data);
	data += 3;
	size -= 3;
	outcome = load(&options, data, size);
	if (*data < 0x80 && !strchr("\x1f(PB", *data) &&
	    !memchr(data, '\r', size))
		check_as_on_windows(&outcome, data, size);
	return 0;
}
