// SPDX-License-Identifier: GPL-2.0
/* The format "p2p", of PeerGuardian: LABEL:FIRST-LAST, where the label is any text. */
#include "list/reader.h"

/* Returns the label, or one that starts at NULL if the line is not of this format. */
static struct span line_parse(struct span line, struct network *network)
{
	const char *colon = memrchr(line.start, ':', span_length(line));
	struct span first = span_between(colon ? colon + 1 : line.end,
					 line.end),
		    last;

	if (!span_cut(&first, '-', &last) || !span_find(first, '.') ||
	    !cell_ends(span_trim(first), span_trim(last), network))
		return (struct span){};
	return span_between(line.start, colon);
}

bool p2p_test(struct reader *reader, struct span head)
{
	struct network unused;
	int found = 0, count = 0;

	for (struct span line;
	     count < 8 && (line = next_line(&head), !span_empty(line)); count++)
		found += line_parse(line, &unused).start &&
			 !span_find(line, '"');
	return 2 * found > count || (found && count == 2);
}

bool p2p_read(struct reader *reader)
{
	struct text_line *line = &reader->line;
	bool good = true;

	while (good && lines_next(reader->lines, line)) {
		struct span text = span_trim(span_of(line->text));
		struct network network;
		struct span label = line_parse(text, &network);
		struct row *row = row_start(reader, text);

		if (!label.start || *text.start == '#') {
			good = words_read_line(reader, line->text,
					       line->length);
			continue;
		}
		row_add(row, label, span_of("label"));
		row_add(row, span_between(label.end + 1, text.end),
			span_of("range"));
		good = where_passes(reader, row) <= 0 ||
		       row_emit_network(reader, row, &network);
	}
	return good;
}
