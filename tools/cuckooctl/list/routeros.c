// SPDX-License-Identifier: GPL-2.0
/* The format "routeros": what MikroTik's "export" and "print" write of a list. */
#include "list/reader.h"

bool routeros_test(struct reader *reader, struct span head)
{
	for (int i = 0; i < 8; i++) {
		struct span line = next_line(&head);

		if (span_starts(line, "/ip") || span_starts(line, "flags: ") ||
		    (span_search(line, " address=") &&
		     (span_starts(line, "add ") || is_digit(*line.start))))
			return true;
	}
	return false;
}

static bool is_folded(const struct text_line *line)
{
	return line->length && line->text[line->length - 1] == '\\';
}

/* "export" folds a long command anywhere, with a backslash and an indent. */
static bool unfold(struct reader *reader, struct buffer *whole)
{
	struct text_line *line = &reader->line;

	for (size_t indent = 0;; indent = strspn(line->text, " ")) {
		bool more = is_folded(line);

		if (whole->length + line->length >= whole->size)
			return lines_fail(
				reader->lines,
				"the folded line is longer than the limit of 64 KiB; put each entry on a line of its own");
		buffer_put(whole, line->text + indent,
			   line->length - indent - more);
		if (!more)
			return true;
		if (!lines_next(reader->lines, line))
			return !*reader->report->error &&
			       lines_fail(
				       reader->lines,
				       "the last line ends in a backslash, so the file looks cut off; download it again");
	}
}

/* "print" starts an entry with its number and flags, of which X is "disabled". */
static void read_flags(const char *text, bool *disabled)
{
	struct span rest = span_of(text), number = span_word(&rest),
		    flags = span_word(&rest);
	uint64_t unused;

	if (span_number(number, 10, UINT32_MAX, &unused))
		*disabled = span_length(flags) < 4 && span_find(flags, 'X');
}

bool routeros_read(struct reader *reader)
{
	static char bytes[LINES_LONGEST + 1];
	struct row *row = &reader->row;
	bool disabled = false;

	while (lines_next(reader->lines, &reader->line)) {
		struct buffer whole = buffer_on(bytes, sizeof(bytes));
		const struct cell *list;

		if (!unfold(reader, &whole))
			return false;
		if (span_starts(span_of(bytes), "/ip") &&
		    strstr(bytes, "firewall") && !strstr(bytes, "address-list"))
			return lines_refuse(
				reader->lines, span_of(bytes),
				"starts a rule set; export the address-list alone");
		read_flags(bytes, &disabled);
		if (!words_split(reader, bytes, whole.length))
			return false;
		if (!row->count)
			continue;
		list = row_cell(row, span_of("list"));
		if (list)
			text_quote(reader->section, list->text.start,
				   span_length(list->text));
		if (disabled)
			row_add(row, span_of("yes"), span_of("disabled"));
		if (!row_read(reader, row))
			return false;
	}
	return true;
}
