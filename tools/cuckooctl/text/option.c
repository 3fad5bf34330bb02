// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "text/option.h"
#include "text/word.h"

const char *const option_unknown = "does not belong on this line; remove it";
const char *const option_repeated =
	"is a second value, and only one can hold; remove one";

const char *parse_switch(void *flag, const char *text)
{
	*(bool *)flag = true;
	return NULL;
}

const char *parse_text(void *member, const char *text)
{
	*(const char **)member = text;
	return NULL;
}

const char *option_parse(const struct option_row *option, void *object,
			 const char *text)
{
	if (option->bit)
		*(__u32 *)(object + option->offset) |= option->bit;
	return option->parse ? option->parse(object + option->offset, text) :
			       NULL;
}

static const char *parse_escaped(const struct option_row *option, void *object,
				 const char *text)
{
	DECLARE_BUFFER(copy, TEXT_MAX);

	buffer_add(&copy, text);
	if (!word_unescape(copy.text))
		return "has a stray backslash; write it as \\x5c";
	return option_parse(option, object, copy.text);
}

const char *options_read(const struct option_row *table, void *object,
			 const char *word, uint64_t *seen)
{
	size_t length = strcspn(word, "=");
	const char *value = word + length + !!word[length];

	for (const struct option_row *option = table; option->name; option++) {
		uint64_t bit = 1ULL << (option - table);

		if (strncmp(option->name, word, length) || option->name[length])
			continue;
		if (!option->value && *value)
			break;
		if (option->value && *seen & bit &&
		    !(option->traits & OPTION_REPEATS))
			return option_repeated;
		*seen |= bit;
		if (!option->value ||
		    (option->traits & OPTION_OPTIONAL && !word[length]))
			return option_parse(option, object, NULL);
		if (option->traits & OPTION_ESCAPED)
			return parse_escaped(option, object, value);
		return option_parse(option, object, value);
	}
	return option_unknown;
}

void option_format(struct buffer *out, const struct option_row *option,
		   const void *object, enum option_style style)
{
	const void *member = object + option->offset;
	unsigned int traits = option->traits;
	DECLARE_BUFFER(value, BUFFER_LINE);
	char count[TEXT_MAX];

	if (option->format ?
		    !option->format(member, &value) :
		    !option->bit || !(*(const __u32 *)member & option->bit))
		return;
	buffer_separate(out, " ");
	buffer_add(out, style == OPTIONS_TYPED ? "--" : "");
	buffer_add(out, option->name);
	if (!value.length)
		return;
	buffer_char(out, style == OPTIONS_TYPED && !(traits & OPTION_OPTIONAL) ?
				 ' ' :
				 '=');
	if (traits & OPTION_QUOTED)
		word_quote(out, value.text);
	else if (traits & OPTION_ESCAPED)
		buffer_escape(out, value.text, " \\");
	else if (traits & OPTION_COUNT && style == OPTIONS_SHOWN &&
		 !value.text[strspn(value.text, "0123456789")])
		buffer_add(out,
			   count_format(count, strtoull(value.text, NULL, 10)));
	else
		buffer_put(out, value.text, value.length);
}

void options_format(struct buffer *out, const struct option_row *table,
		    const void *object, enum option_style style)
{
	for (const struct option_row *option = table; option->name; option++)
		if (style != OPTIONS_SHOWN || !(option->traits & OPTION_COLUMN))
			option_format(out, option, object, style);
}
