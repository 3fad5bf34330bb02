// SPDX-License-Identifier: GPL-2.0
/*
 * The format "registry": the delegated statistics of the Internet registries.
 *
 *	REGISTRY|COUNTRY|ipv4|START|COUNT|DATE|STATUS
 *	REGISTRY|COUNTRY|ipv6|START|LENGTH|DATE|STATUS
 */
#include "list/reader.h"

static const char *const names[] = { "registry", "country", "type",  "start",
				     "value",	 "date",    "status" };

bool registry_test(struct reader *reader, struct span head)
{
	for (int i = 0; i < 8; i++) {
		struct span line = next_line(&head), cell = line, rest;
		const char *text = QUOTED(line);

		reader->separator = text[strcspn(text, "|,;")];
		for (int n = 0;
		     n < 2 && span_cut(&cell, reader->separator, &rest); n++)
			cell = rest;
		/* A spreadsheet saves it with commas, which many other tables have too. */
		if (span_cut(&cell, reader->separator, &rest) &&
		    span_among(cell, "ipv4 ipv6 asn ") &&
		    (reader->separator == '|' || strcasestr(text, "summary") ||
		     strcasestr(text, "allocated") ||
		     strcasestr(text, "assigned")))
			return true;
	}
	reader->separator = '|';
	return false;
}

static bool block_parse(const struct row *row, struct network *network)
{
	uint64_t count, first = 0;

	if (row->count < 5 || !cell_network(row->cells[3].text, network) ||
	    !network_is_host(network) ||
	    (network->first.family == 4) != span_is(row->cells[2].text, "ipv4"))
		return false;
	if (network->first.family == 6)
		return cell_mask(row->cells[4].text, true, network) &&
		       !network->cleared;
	for (int i = 0; i < 4; i++)
		first = first << 8 | network->first.bytes[i];
	if (!span_number(row->cells[4].text, 10, (1ULL << 32) - first,
			 &count) ||
	    !count)
		return false;
	for (int i = 0; i < 4; i++)
		network->last.bytes[i] = (first + count - 1) >> (24 - 8 * i);
	return true;
}

bool registry_read_row(struct reader *reader, struct row *row)
{
	struct network network;

	if (row->count < 4 || !span_among(row->cells[2].text, "ipv4 ipv6 ") ||
	    span_is(row->cells[3].text, "*"))
		return true;
	if (reader->line.unfinished && row->count < ARRAY_SIZE(names))
		return lines_refuse(
			reader->lines, row->line,
			"stops short, so the file looks cut off; download it again");
	for (size_t i = 0; i < row->count && i < ARRAY_SIZE(names); i++)
		row->cells[i].name = span_of(names[i]);
	if (where_passes(reader, row) <= 0) {
		reader->report->passed_over++;
		return true;
	}
	if (!block_parse(row, &network))
		return reader_break(
			reader, row->line,
			"is not a registry's block; download the file again");
	return row_emit_network(reader, row, &network);
}
