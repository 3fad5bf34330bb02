// SPDX-License-Identifier: GPL-2.0
/* Byte 0 chooses the kind of key, byte 1 the options. */
#include "fuzz.h"
#include "read/list.h"

struct outcome {
	const struct list_options *options;
	uint64_t digest;
	bool loaded;
	struct list_report report;
};

static bool take(void *context, const struct entry *entry, uint64_t line)
{
	struct outcome *outcome = context;
	uint64_t words[sizeof(*entry) / 8];

	/* A range gives hundreds of entries, much like its first few. */
	if (outcome->report.entries < 50)
		check_entry(outcome->options->fields,
			    outcome->options->prefixes, entry);
	assert(outcome->options->attributes || !entry->timeout);
	assert(outcome->options->attributes || outcome->options->mark_column ||
	       !entry->action.type);
	memcpy(words, entry, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		outcome->digest = outcome->digest * 1000003 + words[i] + line;
	return true;
}

static struct outcome load(const struct list_options *options, const void *data,
			   size_t size)
{
	struct outcome outcome = { .options = options };
	FILE *in = fuzz_open(data, size);

	outcome.loaded =
		list_read(in, "f", options, take, &outcome, &outcome.report);
	fclose(in);
	assert(outcome.loaded == !outcome.report.error[0]);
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
	assert(again.digest == plain->digest &&
	       !strcmp(again.report.error, plain->report.error));
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct list_options options = {};
	struct outcome outcome;

	if (size < 3)
		return 0;
	fuzz_fields(data[0], options.fields);
	options.prefixes = !(data[1] & 1);
	options.skip_bad = data[1] & 2;
	options.strict = data[1] & 4;
	options.attributes = data[1] & 8;
	options.counters = options.attributes;
	options.mark_column = data[1] >> 4 & 3;
	for (unsigned int i = 0;
	     data[1] >> 6 && i < fields_count(options.fields); i++)
		options.columns[i] = data[1] >> 6 == 3 ? 1 : (data[1] >> 6) + i;

	outcome = load(&options, data + 2, size - 2);
	if (data[2] < 0x80 && !memchr(data + 2, '\r', size - 2))
		check_as_on_windows(&outcome, data + 2, size - 2);
	return 0;
}
