/* SPDX-License-Identifier: GPL-2.0 */
/* The iptables rules that use a set. The module only counts them. */
#ifndef CUCKOOCTL_IPTABLES_H
#define CUCKOOCTL_IPTABLES_H

#include "text/buffer.h"
#include "text/text.h"

struct iptables_rule {
	char text[BUFFER_LINE]; /* as iptables-save prints it */
	char chain[32], target[32];
	bool inverted, swapped;
};

/*
 * Reads the rules that match against @set, in @family or with 0 in both, into an
 * array that the caller frees. This runs the iptables-save programs.
 */
size_t iptables_rules(const char *set, __u8 family,
		      struct iptables_rule **rules);

#endif
