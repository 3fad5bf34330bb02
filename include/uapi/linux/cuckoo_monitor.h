/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family "cuckoo": what happens to packets, as it happens.
 *
 * A socket with CAP_NET_ADMIN over its namespace sends CUCKOO_CMD_LISTEN, and is
 * then sent that namespace's events until it closes. It is not a multicast group,
 * since netlink can only say whether any namespace has a listener, and a container
 * could then slow every packet that the host drops.
 *
 * No packet waits for a listener: an event that finds its buffer full is lost, and
 * counted. Every message carries that count. After ENOBUFS, empty the buffer and
 * send the command again to be told it.
 */
#ifndef _UAPI_LINUX_CUCKOO_MONITOR_H
#define _UAPI_LINUX_CUCKOO_MONITOR_H

#include <linux/cuckoo.h>

#define CUCKOO_GENL_NAME "cuckoo"
#define CUCKOO_GENL_VERSION 1
/* In a namespace, since each costs a dropped packet a message. One more gets EUSERS. */
#define CUCKOO_LISTENERS_MAX 16

enum cuckoo_monitor_command {
	CUCKOO_CMD_UNSPEC,
	CUCKOO_CMD_LISTEN, /* answered by a CUCKOO_CMD_NEWS with no event */
	CUCKOO_CMD_NEWS,
};

enum cuckoo_monitor_attribute {
	CUCKOO_ATTR_UNSPEC,
	CUCKOO_ATTR_SET, /* in a socket's first command, a string: only this set */
	CUCKOO_ATTR_PAUSE, /* in a command, a flag: no events until one without it */
	CUCKOO_ATTR_LOST, /* __u64: events that this socket has missed in all */
	CUCKOO_ATTR_EVENT, /* &struct cuckoo_event, which may grow; maybe unaligned */
	CUCKOO_ATTR_PAD,
};

#define CUCKOO_EVENT_ADDED (1U << 0) /* the packet added @entry; no @action */
#define CUCKOO_EVENT_DRY_RUN (1U << 1)
/* What @packet holds. */
#define CUCKOO_EVENT_MACS (1U << 2)
#define CUCKOO_EVENT_ADDRESSES (1U << 3) /* and the protocol */
#define CUCKOO_EVENT_PORTS (1U << 4)

/**
 * struct cuckoo_event - a packet that was dropped, rejected or marked, or added a key
 * @time: nanoseconds since 1970
 * @set: the set's name
 * @name: the attachment's, or empty
 * @dev: the packet's device, or empty if it has none
 * @fields: the set's key
 * @hook: an &enum cuckoo_hook
 * @outcome: an &enum cuckoo_outcome
 * @flags: CUCKOO_EVENT_*
 * @action: what was done, or would have been
 * @packet: the packet's own fields
 * @entry: the entry of a hit; of a miss only the key; zero if it is malformed
 */
struct cuckoo_event {
	__aligned_u64 time;
	char set[CUCKOO_NAME_SIZE];
	char name[CUCKOO_NAME_SIZE];
	char dev[CUCKOO_DEV_SIZE];
	__u8 fields[CUCKOO_FIELDS_MAX];
	__u32 hook;
	__u32 outcome;
	__u32 flags;
	struct cuckoo_action action;
	struct cuckoo_key packet;
	struct cuckoo_entry_ext entry;
};

#endif
