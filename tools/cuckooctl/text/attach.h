/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attachment as a plain value: its words, and the rules that can be checked
 * without the kernel. Parsers and formatters follow text.h.
 */
#ifndef CUCKOOCTL_TEXT_ATTACH_H
#define CUCKOOCTL_TEXT_ATTACH_H

#include "text/option.h"

extern const char *const hook_names[CUCKOO_HOOK_BRIDGE + 1];
extern const char *const match_names[CUCKOO_MATCH_BOTH + 1];

static inline bool hook_needs_dev(__u32 hook)
{
	return hook == CUCKOO_HOOK_INGRESS || hook == CUCKOO_HOOK_EGRESS;
}

/* Gives every option its default. */
void attach_init(struct cuckoo_attach_ext *attach);

/* For a struct cuckoo_attach_ext. */
extern const struct option attach_options[];

/* Returns NULL, or a sentence on why the kernel would refuse @attach. */
const char *attach_check(const struct cuckoo_attach_ext *attach,
			 const __u8 *fields);

/* Whether the two have the same set, hook and device. */
bool attach_same(const struct cuckoo_attach_ext *a,
		 const struct cuckoo_attach_ext *b);

#define ATTACH_TEXT_MAX 640

/* "22,8000-8080". Like the next, it fills ATTACH_TEXT_MAX and returns @out. */
const char *dports_format(char *out, const struct cuckoo_attach_ext *attach);

/* "match=dst miss=drop": all that is no default, but for the place it is in. */
const char *attach_format(char *out, const struct cuckoo_attach_ext *attach);

#endif
