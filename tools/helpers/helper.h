/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The helpers are what cuckooctl runs to fetch and to unpack. Their libraries map over
 * 30 MB and parse what strangers send, so they stay out of the process that holds
 * CAP_NET_ADMIN. A helper that fails writes one sentence to standard error.
 */
#ifndef CUCKOOCTL_HELPER_H
#define CUCKOOCTL_HELPER_H

#include <linux/capability.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Drops every capability for good, and has the helper end with the tool. */
static inline bool helper_confine(void)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !syscall(SYS_capset, &header, none) &&
	       !prctl(PR_SET_PDEATHSIG, SIGKILL);
}

#endif
