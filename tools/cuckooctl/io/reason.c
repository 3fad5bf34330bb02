// SPDX-License-Identifier: GPL-2.0
/* What the module's errors mean to people. */
#include <errno.h>
#include "io/device.h"
#include "text/buffer.h"

/* The sentence is @before, or if there is an @after, has the set between. */
static const struct {
	int error;
	const char *before, *after;
} reasons[] = {
	{ EPERM,
	  "no permission; run this as root, or with CAP_NET_ADMIN over the network namespace",
	  NULL },
	{ ENOTTY,
	  "the loaded module is older than this tool, and cannot do that; compare them with 'cuckooctl --version', and reboot or load the new module",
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
	{ EPROTOTYPE, "a frame has no mark at XDP, so set ",
	  " cannot be there and have an action that marks; use --hook ingress, or another action" },
	{ EPROTONOSUPPORT, "this kernel was built without the hook for ",
	  "; choose another --hook" },
	{ EXFULL, "netfilter has no room for another hook there, for ",
	  "; give it the --priority of a set that is attached there" },
	{ ENOPKG,
	  "this kernel has no connection tracking, which --state new needs for ",
	  "; install its nf_conntrack module, or use --syn" },
	{ ENOPROTOOPT,
	  "this kernel has no helpers to reject packets with, for ",
	  "; install its nf_reject_ipv4 and nf_reject_ipv6 modules, or use drop" },
	{ EUNATCH, "this kernel has no such logger, for ",
	  "; install its nf_log_syslog module for --log, or nfnetlink_log for --log-group" },
	{ EDQUOT, "set ",
	  " has reached its limit; delete entries, or raise it with 'cuckooctl change --limit'" },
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

static void put_limit(struct buffer *text, const char *set)
{
	struct cuckoo_info info;

	if (!device_find(set, CUCKOO_F_STAGED, &info) ||
	    !device_find(set, 0, &info))
		buffer_printf(
			text,
			" has reached its limit, with %s of %s entries; delete some, or raise it with 'cuckooctl change %s --limit N'",
			COUNT(info.entries), COUNT(info.spec.limit), set);
}

const char *device_reason(int error, const char *set)
{
	static char bytes[2 * TEXT_MAX];
	struct buffer text = buffer_on(bytes, sizeof(bytes));
	struct cuckoo_version version;

	if (error == EINVAL && !device_call(CUCKOO_VERSION, &version) &&
	    version.abi < CUCKOO_ABI)
		error = ENOTTY;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		size_t length;

		if (reasons[i].error != error)
			continue;
		if (!reasons[i].after)
			return reasons[i].before;
		if (*set)
			buffer_printf(&text, "%s'%s'", reasons[i].before, set);
		else if (strcmp(reasons[i].before, "set "))
			buffer_printf(&text, "%sa set", reasons[i].before);
		else
			buffer_add(&text, "a set");
		length = text.length;
		if (error == EDQUOT)
			put_limit(&text, set);
		if (text.length == length)
			buffer_add(&text, reasons[i].after);
		return bytes;
	}
	buffer_printf(&text, "the module failed with '%s'; please report this",
		      strerror(error));
	return bytes;
}

int device_status(int error, const char *set)
{
	return error ? fail("%s", device_reason(error, set)) : 0;
}
