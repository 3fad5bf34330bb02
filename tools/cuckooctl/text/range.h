/* SPDX-License-Identifier: GPL-2.0 */
/* Keys whose ports or addresses are ranges, and the entries that they stand for. */
#ifndef CUCKOOCTL_TEXT_RANGE_H
#define CUCKOOCTL_TEXT_RANGE_H

#include "text/text.h"

#define RANGE_KEYS_MAX 65536

/* Two keys that differ only in the ports and addresses that are ranges. */
struct key_range {
	struct key first, last;
};

/* As key_parse(), where a port or an address may also be FIRST-LAST. */
const char *range_parse(const char *text, const __u8 *fields, bool prefixes,
			struct key_range *range, bool *cleared);

/* Refuses ends that are the wrong way round, and over RANGE_KEYS_MAX keys. */
const char *range_check(const struct key_range *range, const __u8 *fields,
			bool prefixes);

/*
 * Visits each key of a checked range, until @visit returns false, which this then
 * does too. With @prefixes, the first address becomes the fewest prefixes.
 */
bool range_expand(const struct key_range *range, const __u8 *fields,
		  bool prefixes,
		  bool (*visit)(void *context, const struct key *key),
		  void *context);

#endif
