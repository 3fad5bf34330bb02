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

static void explain_error(struct lines *lines, const json_error_t *error)
{
	enum json_error_code code = json_error_code(error);

	lines_blame(lines, error->line > 0 ? error->line : 0);
	if (code == json_error_out_of_memory || !*error->text)
		lines_fail(lines,
			   "there is no memory to read the JSON; free some");
	else if (code == json_error_premature_end_of_input)
		lines_fail(
			lines,
			"the JSON stops short, so the file looks cut off; make it again");
	else
		lines_fail(lines, "the file is not valid JSON (%s)",
			   text_quote(TEXT_BUFFER, error->text,
				      strlen(error->text)));
}

json_t *document_read(struct lines *lines)
{
	json_error_t error;
	struct span text;
	json_t *root;

	if (!lines_peek(lines, DOCUMENT_LARGEST + 1, &text))
		return NULL;
	if (span_length(text) > DOCUMENT_LARGEST) {
		lines_fail(
			lines,
			"the JSON is larger than the limit of 64 MiB; dump one table at a time");
		return NULL;
	}
	/* Of two members with one name, Jansson would keep only the last. */
	root = json_loadb(text.start, span_length(text), JSON_REJECT_DUPLICATES,
			  &error);
	if (!root)
		explain_error(lines, &error);
	return root;
}
