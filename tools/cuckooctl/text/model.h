/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sets as plain values: their words, and the rules that can be
 * checked without the kernel. Parsers and formatters follow text.h.
 */
#ifndef CUCKOOCTL_MODEL_H
#define CUCKOOCTL_MODEL_H

#include "text/attach.h"

const char *name_parse(const char *text, char *name);

static inline bool spec_is_filter(const struct cuckoo_spec_ext *spec)
{
	return spec->flags & CUCKOO_SET_FILTER;
}

bool spec_takes_prefixes(const struct cuckoo_spec_ext *spec);
const char *capacity_parse(const char *text, uint64_t *capacity);
const char *bits_parse(const char *text, __u32 *bits);

#endif
