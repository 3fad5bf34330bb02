/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Definitions and entries as plain values: their options, and the rules that can
 * be checked without the kernel. Parsers and formatters follow text.h.
 */
#ifndef CUCKOOCTL_MODEL_H
#define CUCKOOCTL_MODEL_H

#include "text/attach.h"
#include "text/option.h"

const char *name_parse(const char *text, char *name);

/* For a struct cuckoo_spec. */
extern const struct option_row spec_options[];
/* Gives what is zero its default. */
void spec_complete(struct cuckoo_spec *spec);
/* That part of it: gives a meter's burst its default, or its unit. */
void spec_settle_burst(struct cuckoo_spec *spec);
/* Returns NULL, or a sentence on why the kernel would refuse @spec. */
const char *spec_check(const struct cuckoo_spec *spec);

static inline bool spec_is_filter(const struct cuckoo_spec *spec)
{
	return spec->flags & CUCKOO_SET_FILTER;
}

static inline bool spec_is_meter(const struct cuckoo_spec *spec)
{
	return spec->flags & CUCKOO_SET_METER;
}

static inline bool spec_has_quota(const struct cuckoo_spec *spec)
{
	return spec->flags & CUCKOO_SET_QUOTA;
}

static inline const char *spec_kind(const struct cuckoo_spec *spec)
{
	return spec_is_filter(spec) ? "filter" :
	       spec_is_meter(spec)  ? "meter" :
				      "table";
}

bool spec_takes_prefixes(const struct cuckoo_spec *spec);

/* For a struct entry: action, timeout and comment, and as words packets and bytes. */
extern const struct option_row entry_options[];

/* Its own, or else that of its set. */
static inline const struct cuckoo_action *
entry_action(const struct entry *entry, const struct cuckoo_spec *spec)
{
	return entry->action.type ? &entry->action : &spec->action;
}

static inline bool entry_expires(const struct entry *entry,
				 const struct cuckoo_spec *spec)
{
	return entry->timeout ? entry->timeout != CUCKOO_TIMEOUT_NEVER :
				!!spec->timeout;
}

/* Takes UTF-8 that fits, and has no control character. */
const char *comment_check(const char *text);

void counts_format(struct buffer *out, const struct entry *entry);
/* Adds an entry as "list" prints it: without what a plain add would give. */
void entry_format(struct buffer *out, const struct cuckoo_spec *spec,
		  const struct entry *entry);

#endif
