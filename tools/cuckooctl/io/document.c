// SPDX-License-Identifier: GPL-2.0
#include "io/document.h"
#include "text/text.h"

#define DOCUMENT_LARGEST (64 << 20)

static struct span skip_set(struct span text, const char *set)
{
	while (!span_empty(text) && *text.start && strchr(set, *text.start))
		text.start++;
	return text;
}

static struct span skip_space(struct span text)
{
	return skip_set(text, " \t\r\n");
}

bool starts_like_json(struct span text)
{
	text = skip_space(text);
	if (span_skip(&text, "{")) {
		text = skip_space(text);
		return span_empty(text) || *text.start == '"' ||
		       *text.start == '}';
	}
	if (!span_skip(&text, "["))
		return false;
	text = skip_space(skip_set(skip_space(text), "0123456789"));
	return span_empty(text) ||
	       (*text.start && strchr("\"{[],", *text.start));
}

/* Looks no further than the first line, so that JSON lines take little memory. */
static bool has_second_value(struct span head)
{
	struct span line = skip_space(head), rest;
	json_t *first;

	for (rest = line;
	     !span_empty(rest) && *rest.start != '\n' && *rest.start != '\r';)
		rest.start++;
	if (span_empty(skip_space(rest)))
		return false;
	first = json_loadb(line.start, rest.start - line.start,
			   JSON_DECODE_INT_AS_REAL, NULL);
	json_decref(first);
	return first;
}

static enum document_kind explain_error(struct lines *lines, struct span text,
					const json_error_t *error)
{
	enum json_error_code code = json_error_code(error);
	char detail[TEXT_MAX];

	if (code == json_error_end_of_input_expected)
		return DOCUMENT_NONE;
	while (strchr(" \t\r\n", text.end[-1]) && text.end[-1])
		text.end--;
	lines_blame(lines, error->line > 0 ? error->line : 0);
	if (code == json_error_stack_overflow) {
		lines_fail(
			lines,
			"the JSON is nested past the limit of 2,048 levels; check the download");
	} else if (code == json_error_out_of_memory || !*error->text) {
		lines_fail(
			lines,
			"there is no memory to read the JSON; free some, or turn it into lines with jq");
	} else if (code == json_error_premature_end_of_input ||
		   ((size_t)error->position >= span_length(text) &&
		    !strchr("]}", text.end[-1]))) {
		lines_fail(
			lines,
			"the JSON stops short, so the file looks cut off; download it again");
	} else {
		lines_fail(lines, "the file is not valid JSON (%s)",
			   text_quote(detail, error->text,
				      strlen(error->text)));
		return DOCUMENT_DOUBTFUL;
	}
	return DOCUMENT_REFUSED;
}

enum document_kind document_read(struct lines *lines, size_t flags,
				 struct span *text, json_t **root)
{
	json_error_t error;

	if (!lines_peek(lines, LINES_LONGEST, text))
		return DOCUMENT_REFUSED;
	if (!starts_like_json(*text) || has_second_value(*text))
		return DOCUMENT_NONE;
	if (!lines_peek(lines, DOCUMENT_LARGEST + 1, text))
		return DOCUMENT_REFUSED;
	if (span_length(*text) > DOCUMENT_LARGEST) {
		bool has_lines = memchr(text->start, '\n', LINES_LONGEST);

		lines_fail(
			lines,
			"the JSON is larger than the limit of 64 MiB for a document%s",
			has_lines ? "" : "; turn it into lines with jq");
		return has_lines ? DOCUMENT_DOUBTFUL : DOCUMENT_REFUSED;
	}
	/* Of two members with one name, Jansson would keep only the last. */
	*root = json_loadb(text->start, span_length(*text),
			   flags | JSON_REJECT_DUPLICATES, &error);
	return *root ? DOCUMENT_READ : explain_error(lines, *text, &error);
}
