/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tool says to people. Every message is one line, in which anything
 * but printable ASCII is escaped, so a message may hold text from anywhere.
 */
#ifndef CUCKOOCTL_MESSAGE_H
#define CUCKOOCTL_MESSAGE_H

#include <string.h>
#include "text/text.h"
#include "util.h"

/* Exit statuses. A function that returns one has already said what failed. */
enum {
	STATUS_DONE,
	STATUS_NOT_FOUND,
	STATUS_DIFFERS = STATUS_NOT_FOUND,
	STATUS_UNDONE = STATUS_NOT_FOUND,
	STATUS_ERROR
};

/* With @quiet, only errors are told. */
void message_set_quiet(bool quiet);
bool message_is_quiet(void);
/* With JSON on standard output, no summary goes there. */
void message_set_json(bool wanted);
/* Errors and warnings start with FILE:LINE, until @file is NULL again. */
void message_set_place(const char *file, uint64_t line);

__printf(1, 2) void message_error(const char *format, ...);
__printf(1, 2) void message_warning(const char *format, ...);
const char *message_last_error(void);
/* To standard output. */
__printf(1, 2) void summary(const char *format, ...);

#define fail(...) (message_error(__VA_ARGS__), STATUS_ERROR)
#define warning(...) message_warning(__VA_ARGS__)

/*
 * Keeps a line up to date on a terminal, once work has taken a while. @done of
 * @total is how far it is, unless @total is 0. Any message takes the line away.
 */
void progress(const char *verb, uint64_t entries, uint64_t done,
	      uint64_t total);
void progress_end(void);

/* Exits when there is no memory for the tool itself. */
void *allocated(void *memory);

/* Gives @array, which only this has sized, room for one more after @count. */
void *array_grow(void *array, size_t count, size_t size);

const char *size_format(char *out, uint64_t bytes);

/* These strings last to the end of the block that they are used in. */
#define QUOTE(text) text_quote(TEXT_BUFFER, text, strlen(text))
#define COUNT(count) count_format(TEXT_BUFFER, count)
#define KEY_TEXT(fields, key) key_format(TEXT_BUFFER, fields, key)
#define FIELDS_TEXT(fields) fields_format(TEXT_BUFFER, fields)
#define ACTION_TEXT(action) action_format(TEXT_BUFFER, action)
#define RATE_TEXT(spec) \
	rate_format(TEXT_BUFFER, &(spec)->rate, (spec)->rate_unit)
#define SIZE(bytes) size_format(TEXT_BUFFER, bytes)

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
