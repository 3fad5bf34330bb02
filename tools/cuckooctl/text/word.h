/* SPDX-License-Identifier: GPL-2.0 */
/* The words of a line, and how any text is written as one. */
#ifndef CUCKOOCTL_TEXT_WORD_H
#define CUCKOOCTL_TEXT_WORD_H

#include <stdbool.h>
#include "text/buffer.h"

#define WORD_OPEN_QUOTE "a quote is left open; close it on the same line"

/*
 * Cuts the next word off *@text, in place, or returns NULL at the end. With
 * @quotes, '...' and "..." keep blanks in a word as they do in a shell, though a
 * backslash is not special, and a word that starts with '#' ends the line. A quote
 * that is left open makes *@text NULL too.
 */
char *word_next(char **text, bool quotes);

/* Adds @text in quotes that word_next() and a shell both take off. */
void word_quote(struct buffer *out, const char *text);

/* Undoes buffer_escape() in place. Returns false for a stray backslash. */
bool word_unescape(char *word);

/* The bytes in the UTF-8 character at @text, or 0 if it starts none. */
size_t utf8_length(const char *text);

/* Whether the UTF-8 character at @text is one of C0, DEL or C1. */
bool is_control(const char *text);
/*
 * Adds @text, with \xNN for control characters and for what is not UTF-8. What does
 * not fit is cut between characters.
 */
void text_clean(struct buffer *out, const char *text);
/* For a terminal: it also spells out what would reorder the line. */
void text_show(struct buffer *out, const char *text);

#endif
