// SPDX-License-Identifier: GPL-2.0
/* Lists as files: encodings, line ends, limits, and the real samples. */
#include <ctype.h>
#include <unistd.h>
#include "unit.h"

#define SAMPLES "../shared/data/lists/"

TEST(typography_does_not_change_a_key)
{
	LOADS("ip", "192.0.2.7\xc2\xa0; 192.0.2.8", "192.0.2.7");
	LOADS("ip", "192.0.2.0\xa0\x96\240192.0.2.3", "192.0.2.0/30");
	LOADS("ip", "192.0.2.1\22650", "!not a range");
	LOADS("ip", "192.0.2.1\xa0\n192.0.2.2\2407\n", "192.0.2.1 192.0.2.2");
	LOADS("ip", "\uff46e80::1\uff0f128", "fe80::1");
	LOADS("ip", "192.0.2.0 \u2013 192.0.2.3", "192.0.2.0/30");
	LOADS("ip", "192.0.2.1\u201350", "!not a range");
	LOADS("ip", "192.0.2.1\u200b0", "192.0.2.10");
	LOADS("ip", "192.0.2.1\uff10", "192.0.2.10");
	LOADS("ip", "192.0.2.1\033[01;31m\033[K0\033[m", "192.0.2.10");
	LOADS("ip", "\ufeff192.0.2.7\n\ufeff; 192.0.2.8\n\032", "192.0.2.7");
	LOADS("ip", "caf\xe9,192.0.2.7,\xe0", "192.0.2.7");
}

TEST(a_file_that_is_not_text_is_refused)
{
	OUTCOME("gzip", load_bytes("ip", "\x1f\x8b\x08\0\0", 5),
		"!f:1: the file is not text");
	OUTCOME("hole", load_bytes("ip skip-bad", "192.0.2.7\n\0\0", 12),
		"!f:2: the file is not text");
	OUTCOME("half a character", load_bytes("ip", "\xff\xfe:\0:", 5),
		"!cut-off UTF-16");
	OUTCOME("folder", load_stream("ip", fopen("/", "r")),
		"!f: cannot read the file: Is a directory");
}

TEST(the_longest_line_is_read_and_a_longer_one_is_refused)
{
	static char text[LINES_LONGEST + 20];

	sprintf(text, "%*s\r\n::1", LINES_LONGEST, "192.0.2.7");
	LOADS("ip", text, "192.0.2.7 ::1");
	sprintf(text, "\n%*s", LINES_LONGEST + 1, "192.0.2.7");
	LOADS("ip", text, "!f:2: the line is longer than the limit of 64 KiB");
	for (int i = 0; i <= 8192; i++)
		memcpy(text + 2 * i, "1 ", 3);
	LOADS("dport all", text, "!limit of 8,192 cells");
}

static ssize_t endless(void *given, char *buffer, size_t size)
{
	*(size_t *)given += size;
	memset(buffer, 'a', size);
	return size;
}

TEST(input_past_a_limit_is_refused_without_reading_on)
{
	size_t given = 0;

	OUTCOME("endless",
		load_stream("ip", fopencookie(&given, "r",
					      (cookie_io_functions_t){
						      .read = endless })),
		"!longer than the limit");
	EXPECT(given < 1 << 20);
}

TEST(a_line_end_may_fall_anywhere_in_a_block)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };
	static char text[1 << 20];

	for (int shift = 0; shift < 3 * 11; shift++) {
		char *at = text + sprintf(text, "%*s", shift / 3, "");

		for (int i = 0; i < 40000; i++)
			at = stpcpy(stpcpy(at, "192.0.2.7"), ends[shift % 3]);
		stpcpy(at, "192.0.2");
		LOADS("ip strict", text, "!f:40001: '192.0.2'");
		EXPECT(last_report.entries == 40000);
	}
}

static bool stop(void *context, const struct entry *entry, uint64_t line)
{
	*(uint64_t *)context += line;
	return false;
}

TEST(the_sink_can_stop_the_reading)
{
	struct list_options options = { .fields = { CUCKOO_FIELD_SADDR },
					.prefixes = true };
	char text[] = "\n192.0.2.1-192.0.2.9\n192.0.2.942\n";
	FILE *in = fmemopen(text, strlen(text), "r");
	struct list_report report = {};
	uint64_t lines = 0;

	EXPECT(!list_read(in, "f", &options, stop, &lines, &report));
	EXPECT(lines == 2 && !report.error[0]);
	fclose(in);
}

enum variation {
	AS_IT_IS,
	CRLF,
	BARE_CR,
	BOM,
	TITLE_ROW,
	BLANK_ROWS,
	UPPER_CASE,
	SEMICOLONS,
	NO_LAST_NEWLINE,
	UTF16LE,
	UTF16BE,
	VARIATIONS,
};

static void vary(FILE *out, FILE *in, enum variation how)
{
	bool newline_held = false;
	int c;

	fputs(how == BOM     ? "\xef\xbb\xbf" :
	      how == UTF16LE ? "\xff\xfe" :
	      how == UTF16BE ? "\xfe\xff" :
			       "",
	      out);
	if (how == TITLE_ROW)
		fputs("Blocked hosts, week 11 (exported 11.03.2026 13:07)\n",
		      out);
	while ((c = getc(in)) != EOF) {
		if (c == '\r' &&
		    (how == CRLF || how == BARE_CR || how == NO_LAST_NEWLINE))
			continue;
		if (newline_held)
			putc('\n', out);
		newline_held = c == '\n' && how == NO_LAST_NEWLINE;
		if (c == '\n' && (how == CRLF || how == BARE_CR))
			fputs(how == CRLF ? "\r\n" : "\r", out);
		else if (c == '\n' && how == BLANK_ROWS)
			fputs("\n\n \t\n,,\n", out);
		else if ((c == ',' || c == '\t') && how == SEMICOLONS)
			putc(';', out);
		else if (how == UTF16LE || how == UTF16BE)
			fprintf(out, "%c%c", how == UTF16LE ? c : 0,
				how == UTF16LE ? 0 : c);
		else if (!newline_held)
			putc(how == UPPER_CASE ? toupper(c) : c, out);
	}
}

static const char *load_varied(const char *how, FILE *in,
			       enum variation variation)
{
	FILE *varied = tmpfile();

	rewind(in);
	vary(varied, in, variation);
	rewind(varied);
	return load_stream(how, varied);
}

TEST(a_list_gives_the_same_keys_however_it_was_saved)
{
	char text[] =
		"# hosts\nseen,address\n2026-03-11,2001:db8::a\n\"a, b\",192.0.2.0/24 ; why\n1\t198.51.100.1\n";
	FILE *in = fmemopen(text, strlen(text), "r");

	for (int variation = 0; variation < VARIATIONS; variation++)
		OUTCOME(text, load_varied("ip", in, variation),
			"2001:db8::a 192.0.2.0/24 198.51.100.1");
	fclose(in);
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static size_t count_distinct(const char *outcome)
{
	char **keys = calloc(last_report.entries + 1, sizeof(*keys));
	char *copy = strdup(outcome), *rest = copy;
	size_t count = 0, distinct = 0;

	while (rest && count < last_report.entries)
		keys[count++] = strsep(&rest, " ");
	qsort(keys, count, sizeof(*keys), compare);
	for (size_t i = 0; i < count; i++)
		distinct += !i || strcmp(keys[i], keys[i - 1]);
	free(copy);
	free(keys);
	return distinct;
}

static const struct sample {
	const char *path, *how, *want;
	size_t distinct; /* in place of @want */
	bool at_line_2;
} samples[] = {
	{ SAMPLES "ipsum.txt", "ip", .distinct = 120430 },
	{ SAMPLES "cisco_show_mac_address-table.txt", "mac", .distinct = 23 },
	{ SAMPLES "semicolon-comments.txt", "ip",
	  .want = "198.51.100.0/25 2001:db8:100::/40" },
	{ SAMPLES "first-last-bits.txt", "ip",
	  .want = "203.0.113.0/24 198.51.100.0/24" },
	{ SAMPLES "quoted.csv", "ip", .want = "203.0.113.9 198.51.100.20" },
	{ SAMPLES "quoted.csv", "daddr,dport",
	  .want = "203.0.113.9,1194 198.51.100.20,5000" },
	{ SAMPLES "quoted.csv", "daddr,dport columns=2,3",
	  .want = "203.0.113.9,1194 198.51.100.20,5000" },
	{ SAMPLES "records.txt", "ip",
	  .want = "203.0.113.9 203.0.113.9 198.51.100.20" },
	{ SAMPLES "lines.json", "ip", .want = "203.0.113.0/26 203.0.113.0/24" },
	{ SAMPLES "run-together.txt", "ip",
	  .want = "!'198.51.100.20198.51.100.21' is not", .at_line_2 = true },
	{ SAMPLES "cut-off.txt", "ip", .want = "!looks cut off",
	  .at_line_2 = true },
	{ SAMPLES "error-page.txt", "ip", .want = "!web page" },
};

static void check_sample(const struct sample *sample, FILE *in)
{
	char *want =
		strdup(sample->want ?: load_varied(sample->how, in, AS_IT_IS));

	if (!sample->want)
		EXPECT(*want != '!' &&
		       count_distinct(want) == sample->distinct);
	for (int variation = 0; variation < VARIATIONS; variation++) {
		const char *got = load_varied(sample->how, in, variation);

		/* Some of these make JSON something else. */
		if (strstr(sample->path, ".json") && *got == '!')
			OUTCOME(sample->path, got,
				variation == BLANK_ROWS ||
						variation == SEMICOLONS ?
					"!not valid JSON" :
					want);
		else
			OUTCOME(sample->path, got, want);
		if (sample->at_line_2)
			OUTCOME(sample->path, got,
				variation == TITLE_ROW	? "!f:3:" :
				variation == BLANK_ROWS ? "!f:5:" :
							  "!f:2:");
	}
	free(want);
}

TEST(real_samples_give_the_stated_result_however_they_were_saved)
{
	if (access(SAMPLES, F_OK))
		return test_skip("no " SAMPLES);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		FILE *in = fopen(samples[i].path, "r");

		if (!EXPECT(in))
			continue;
		check_sample(&samples[i], in);
		fclose(in);
	}
}
