/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family "cuckoo": what happens to packets and to sets, as it happens.
 *
 * A socket with CAP_NET_ADMIN over its namespace sends CUCKOO_CMD_LISTEN, and is
 * then sent that namespace's events until it closes. It is not a multicast group,
 * since netlink can only say whether any namespace has a listener, and a container
 * could then slow every packet that the host drops.
 *
 * No packet waits for a listener. In a flood, or while the socket's buffer is half full,
 * events about packets are a sample, and each says how many packets it stands for.
 * Those add up to each attachment's count within a quarter of a second, or as soon as
 * the command is sent again. Only a flood of over a million packets, at over 250,000 a
 * second on one CPU, can leave that sum a little short.
 *
 * Changes are never sampled, and those of one key come in order. One that finds the
 * buffer full is lost, and counted. Every message carries that count. After ENOBUFS,
 * empty the buffer and send the command again: changes are lost until then.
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
	CUCKOO_ATTR_LOST, /* __u64: packets and changes that this socket has missed */
	CUCKOO_ATTR_EVENT, /* &struct cuckoo_event, which may grow; maybe unaligned */
	CUCKOO_ATTR_PAD,
	CUCKOO_ATTR_KINDS, /* in the first command, a __u32; by default, all packets */
};

#define CUCKOO_LISTEN_DROPS (1U << 0) /* packets that are dropped or rejected */
#define CUCKOO_LISTEN_OTHERS \
	(1U << 1) /* marked, in a dry run, or adding a key */
#define CUCKOO_LISTEN_CHANGES \
	(1U << 2) /* of entries and sets; none of a meter's keys */

#define CUCKOO_EVENT_ADDED (1U << 0) /* the packet added @entry; no @action */
#define CUCKOO_EVENT_DRY_RUN (1U << 1)
/* What @packet holds. */
#define CUCKOO_EVENT_MACS (1U << 2)
#define CUCKOO_EVENT_ADDRESSES (1U << 3) /* and the protocol */
#define CUCKOO_EVENT_PORTS (1U << 4)
#define CUCKOO_EVENT_DESTINATION \
	(1U << 5) /* the key is the packet's destination */
/* Another set, further down the same hook and priority, would have dropped it too. */
#define CUCKOO_EVENT_OVERLAP (1U << 6)
/*
 * With either of these, the packets that it stands for may be from any senders. @packet is
 * one of them, picked by chance, or else it is from an earlier event.
 */
#define CUCKOO_EVENT_SAMPLE (1U << 7)
#define CUCKOO_EVENT_REMAINDER (1U << 8)

/**
 * struct cuckoo_event - a packet that met an action or added a key, or else a change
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
 * @packets: how many it stands for
 * @bytes: and their bytes
 * @change: an &enum cuckoo_change. A change has only @time, @set, and for an entry,
 *	@fields and @entry, with the action in force.
 * @reserved: zero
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
	__aligned_u64 packets;
	__aligned_u64 bytes;
	__u32 change;
	__u32 reserved;
};

#endif
