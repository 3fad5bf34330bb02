// SPDX-License-Identifier: GPL-2.0
/* The format "firewalld": a set as XML, in which the text of each <entry> is a line. */
#include "list/reader.h"

bool firewalld_test(struct reader *reader, struct span head)
{
	struct span line = next_line(&(struct span){ head.start, head.end });

	return (span_starts(line, "<?xml") || span_starts(line, "<ipset")) &&
	       span_search(head, "<ipset") && !span_search(head, "<ipsets");
}

bool firewalld_read(struct reader *reader)
{
	bool in_entry = false, in_comment = false, whole = false;
	struct text_line *line = &reader->line;

	while (lines_next(reader->lines, line)) {
		line->unfinished = false;
		for (char *at = line->text, *end; *at; at = end + !!*end) {
			struct span rest = { at, line->text + line->length };
			DECLARE_BUFFER(entry, TEXT_MAX);

			end = at;
			if (in_comment) {
				in_comment = !span_starts(rest, "-->");
				end += in_comment ? 0 : 2;
			} else if (*at == '<') {
				in_comment = span_starts(rest, "<!--");
				in_entry = in_comment ?
						   in_entry :
						   span_starts(rest, "<entry>");
				whole |= span_starts(rest, "</ipset>");
				end = in_comment ? at : strchrnul(at, '>');
			} else if (in_entry && !is_blank(*at)) {
				end = strchrnul(at, '<') - 1;
				buffer_put(&entry, at, end + 1 - at);
				if (!words_read_line(reader, entry.text,
						     entry.length))
					return false;
			}
		}
	}
	return whole ||
	       (!*reader->report->error &&
		lines_fail(
			reader->lines,
			"the XML has no '</ipset>', so the file looks cut off; copy it again"));
}
