/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attachment as a plain value: its words, and the rules that can be checked
 * without the kernel. Parsers and formatters follow text.h.
 */
#ifndef CUCKOOCTL_TEXT_ATTACH_H
#define CUCKOOCTL_TEXT_ATTACH_H

#include "packet/options.h"
#include "text/option.h"
#include "text/rate.h"

extern const char *const hook_names[CUCKOO_HOOK_XDP + 1];
extern const char *const match_names[CUCKOO_MATCH_BOTH + 1];
extern const char *const outcome_names[CUCKOO_OUTCOMES];

const char *hook_parse(const char *text, __u32 *hook);

/* Gives every option its default. */
void attach_init(struct cuckoo_attach *attach);

/* For a struct cuckoo_attach. */
extern const struct option_row attach_options[];

/*
 * These return NULL, or a sentence on why the kernel would refuse @attach. @spec is
 * that of its set, and for the second that of the set that it adds to.
 */
const char *attach_conflict(const struct cuckoo_attach *attach,
			    const struct cuckoo_spec *spec);
const char *attach_add_to_conflict(const struct cuckoo_attach *attach,
				   const struct cuckoo_spec *spec);
/* Likewise, what the kernel takes but nobody means. A saved state may hold it. */
const char *attach_mistake(const struct cuckoo_attach *attach);

/* Whether the two are the same attachment, with the same options. */
bool attach_equal(const struct cuckoo_attach *a, const struct cuckoo_attach *b);

/* Every protocol and 32 ranges of ports fit. */
#define ATTACH_TEXT_MAX 2048

/* "tcp,udp" and "22,8000-8080". All these fill ATTACH_TEXT_MAX and return @out. */
const char *protos_format(char *out, const struct cuckoo_attach *attach);
const char *ports_format(char *out, const struct cuckoo_attach *attach,
			 bool source);
const char *icmp_types_format(char *out, const struct cuckoo_attach *attach);

/* "match=dst miss=drop": all that is no default, but for the place it is in. */
const char *attach_format(char *out, const struct cuckoo_attach *attach);

/* Adds the same, behind its priority if that is no default. */
void attach_describe(struct buffer *out, const struct cuckoo_attach *attach);

#endif
