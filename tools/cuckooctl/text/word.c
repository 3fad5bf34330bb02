// SPDX-License-Identifier: GPL-2.0
#include "text/span.h"
#include "text/word.h"

char *word_next(char **text, bool quotes)
{
	char *at = *text, *word, *out, quote = 0;

	while (is_blank(*at))
		at++;
	if (!*at || (quotes && *at == '#'))
		return NULL;
	word = at;
	for (out = at; *at && (quote || !is_blank(*at)); at++) {
		if (*at == quote)
			quote = 0;
		else if (quotes && !quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else
			*out++ = *at;
	}
	*text = quote ? NULL : at + !!*at;
	*out = '\0';
	return quote ? NULL : word;
}

void word_quote(struct buffer *out, const char *text)
{
	char quote = strpbrk(text, "\"\\$`!") ? '\'' : '"';

	buffer_char(out, quote);
	for (; *text; text++) {
		if (*text == quote)
			buffer_add(out, "'\"'\"'");
		else
			buffer_char(out, *text);
	}
	buffer_char(out, quote);
}

bool word_unescape(char *word)
{
	for (const char *at = word; (*word = *at); word++, at++) {
		if (*at != '\\')
			continue;
		if (at[1] != 'x' || hex_digit(at[2]) < 0 ||
		    hex_digit(at[3]) < 0 || (at[2] == '0' && at[3] == '0'))
			return false;
		*word = hex_digit(at[2]) << 4 | hex_digit(at[3]);
		at += strlen("xNN");
	}
	return true;
}

/* The ranges are those of RFC 3629, section 4. */
size_t utf8_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	unsigned char first = *bytes;
	unsigned char low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
	unsigned char high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
	size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;

	if (first < 0x80)
		return 1;
	if (first < 0xc2 || first > 0xf4 || bytes[1] < low || bytes[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

bool is_control(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;

	return *bytes < ' ' || *bytes == 0x7f ||
	       (*bytes == 0xc2 && bytes[1] < 0xa0);
}

/* Unicode's Bidi_Control characters, and the separators of lines and paragraphs. */
static bool reorders_text(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	unsigned int code;

	if (utf8_length(text) != 3)
		return !strncmp(text, "\xd8\x9c", 2);
	code = (bytes[0] & 15) << 12 | (bytes[1] & 63) << 6 | (bytes[2] & 63);
	return code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static void text_escape(struct buffer *out, const char *text, bool shown)
{
	while (*text) {
		size_t length = is_control(text) ||
						(shown && reorders_text(text)) ?
					0 :
					utf8_length(text);

		if (out->length + (length ?: strlen("\\xNN")) >= out->size)
			return;
		if (length) {
			buffer_put(out, text, length);
		} else {
			buffer_add(out, "\\x");
			buffer_hex(out, text, 1);
		}
		text += length ?: 1;
	}
}

void text_clean(struct buffer *out, const char *text)
{
	text_escape(out, text, false);
}

void text_show(struct buffer *out, const char *text)
{
	text_escape(out, text, true);
}
