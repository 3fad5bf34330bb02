/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The iptables match "cuckoo" and target "CUCKOO", revision 0.
 *
 * A packet matches when its key is in the set, whatever the entry's action,
 * with one exception: an entry that says "pass" in a set whose own action is
 * something else is a hole in the set, like ipset's nomatch. A packet with no
 * such key does not match, and a malformed one is dropped.
 *
 * The target adds the packet's key to the set, or restarts its timeout there, or
 * deletes it. A packet with no such key, or a malformed one, writes nothing. Every
 * packet goes on to the next rule.
 */
#ifndef _UAPI_XT_CUCKOO_H
#define _UAPI_XT_CUCKOO_H

#include <linux/cuckoo.h>

#define XT_CUCKOO_DST (1U << 0) /* swap source and destination */
#define XT_CUCKOO_INVERT (1U << 1) /* the match only */
#define XT_CUCKOO_DEL (1U << 2) /* the target only */

struct cuckoo_set;

struct xt_cuckoo_info {
	char name[CUCKOO_NAME_SIZE];
	__u32 flags;
	__u32 reserved;

	/* The kernel's own; user space never sees it. */
	struct cuckoo_set *set __attribute__((aligned(8)));
};

#endif
