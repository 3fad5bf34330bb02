// SPDX-License-Identifier: GPL-2.0
/* What the module's errors mean to people. */
#include <errno.h>
#include <stdio.h>
#include "client/device.h"

/* The sentence is @before, or if there is an @after, has the set between. */
static const struct {
	int error;
	const char *before, *after;
} reasons[] = {
	{ EPERM,
	  "no permission; run this as root, or with CAP_NET_ADMIN over the network namespace",
	  NULL },
	{ ENOTTY,
	  "the module is older than this tool; compare them with 'cuckooctl --version', and load the new module",
	  NULL },
	{ E2BIG,
	  "the module does not know an option of this tool; compare them with 'cuckooctl --version', and load the new module",
	  NULL },
	{ EINVAL, "the module finds the request about ",
	  " invalid; check with 'cuckooctl --version' that it matches the tool" },
	{ EINTR, "a signal stopped the work on ", "; run the command again" },
	{ ENOENT, "there is no set ",
	  "; 'cuckooctl show' lists the sets, and 'cuckooctl create' makes one" },
	{ EEXIST, "a different set is named ",
	  "; destroy it first, or choose another name" },
	{ EBUSY, "set ",
	  " is in use; detach it, and delete the iptables rules that name it" },
	{ ESTALE, "set ",
	  " was destroyed or redefined meanwhile; look at 'cuckooctl show', and try again" },
	{ ESRCH, "set ",
	  " has no such attachment; 'cuckooctl show' lists those that it has" },
	{ ERANGE, "a timeout is over ten years; write 0 for never", NULL },
	{ EOPNOTSUPP, "set ",
	  " is not of a kind that can do that; 'cuckooctl show' says what it is" },
	{ EADDRNOTAVAIL, "that hook cannot supply the key of ",
	  "; use --hook ingress, egress or bridge" },
	{ EPROTONOSUPPORT, "this kernel was built without the hook for ",
	  "; choose another --hook" },
	{ EDQUOT, "set ",
	  " has reached its limit; delete entries, or create it with a higher --limit" },
	{ ENOSPC, "set ",
	  " is full; delete keys, or create it with a higher --capacity" },
	{ EMLINK, "filter ",
	  " holds too many copies of this key; each add stores one, so add a key only once" },
	{ EMFILE, "this namespace has no room for ",
	  ", at 1024 sets or attachments; remove some" },
	{ ENOBUFS, "the module's memory cap leaves no room for ",
	  "; raise /sys/module/cuckoo/parameters/max_memory_mb, or destroy a set" },
	{ ENOMEM, "there is no memory for ",
	  "; free some, or raise the limit of this cgroup" },
	{ EUCLEAN, "set ", " is damaged; load it again, and report this" },
};

const char *device_reason(int error, const char *set)
{
	static char text[2 * TEXT_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (reasons[i].error != error)
			continue;
		if (!reasons[i].after)
			return reasons[i].before;
		snprintf(text, sizeof(text), *set ? "%s'%s'%s" : "%s%sa set%s",
			 reasons[i].before, set, reasons[i].after);
		return text;
	}
	snprintf(text, sizeof(text),
		 "the module failed with '%s'; please report this",
		 strerror(error));
	return text;
}
