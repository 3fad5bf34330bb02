/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/cuckoo.
 *
 * An open file belongs to the network namespace of the process that opened it.
 * Opening it, and every call, needs CAP_NET_ADMIN over that namespace. Calls on
 * one file run one at a time; calls on different files run in parallel.
 *
 * Structures are laid out alike on 32 and 64 bits. Reserved fields, unknown
 * flags and the bytes after the end of a name or a text must be zero.
 *
 * A structure grows only at its end, where zero means what was meant before. Its
 * size is in the ioctl number, or in an array's @entry_size. The kernel takes one
 * that is longer than it knows if the part that it does not know is zero, and leaves
 * that part alone.
 *
 * A call that fails changes nothing, except where it says so. Each cause has
 * one error:
 *
 * EPERM		no CAP_NET_ADMIN
 * ENOTTY		no such call
 * EFAULT		a bad pointer
 * EINVAL		an argument breaks a rule in this file
 * E2BIG		the argument is too new for the kernel, or the answer does not fit
 * EINTR		a fatal signal
 * ENOENT		no such set, or nothing staged under that name
 * EEXIST		the name is taken by a different set, or already staged
 * EBUSY		an attachment or an iptables rule uses the set
 * ESTALE		what a stage or a commit rests on has changed
 * ESRCH		no such attachment
 * ENODATA		no entry matches
 * ERANGE		a timeout over CUCKOO_TIMEOUT_MAX
 * EOPNOTSUPP		this kind of set cannot do that
 * EADDRNOTAVAIL	the hook cannot supply the set's key
 * EPROTOTYPE		a mark, in a set or an attachment at CUCKOO_HOOK_XDP
 * EPROTONOSUPPORT	the kernel was built without the hook
 * EXFULL		netfilter has all the hooks there that it may
 * ENOPKG		the kernel has no connection tracking
 * ENOPROTOOPT		the kernel has no helpers to reject packets with
 * EUNATCH		the kernel has no such logger
 * EDQUOT		the set's own limit is reached
 * ENOSPC		the filter is full, or the table found no place
 * EMLINK		the filter holds too many copies of this key
 * EMFILE		the namespace has all the sets or attachments it may
 * ENOBUFS		the namespace's allowance under max_memory_mb is used up
 * ENOMEM		the machine or the cgroup has no memory
 * EUCLEAN		CUCKOO_CHECK found damage
 */
#ifndef _UAPI_LINUX_CUCKOO_H
#define _UAPI_LINUX_CUCKOO_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define CUCKOO_DEVICE "/dev/cuckoo"
#define CUCKOO_ABI 3

/* A name is 1 to 31 of A-Z a-z 0-9 _ . - and does not start with '-'. */
#define CUCKOO_NAME_SIZE 32
#define CUCKOO_DEV_SIZE 16
/* A text is up to 255 bytes, with no ASCII control character. */
#define CUCKOO_TEXT_SIZE 256
#define CUCKOO_SETS_MAX 1024 /* in a namespace, and staged on a file */
#define CUCKOO_ATTACHMENTS_MAX 1024 /* in a namespace */
#define CUCKOO_PORT_RANGES_MAX 32
#define CUCKOO_BATCH_MAX 65536 /* entries in one call */
#define CUCKOO_ENTRY_SIZE_MAX 4096 /* for any array's entry_size */
#define CUCKOO_CAPACITY_MAX 4000000000ULL
#define CUCKOO_TIMEOUT_MAX (3653 * 86400) /* any ten years, in seconds */
#define CUCKOO_RATE_MAX 1000000 /* packets a second; the most for a burst too */
#define CUCKOO_BIT_RATE_MAX 100000000000ULL /* a second */
#define CUCKOO_BURST_BYTES_MAX 1000000000000ULL
#define CUCKOO_PERIOD_MAX (366 * 86400) /* of a rate, in seconds */
#define CUCKOO_QUOTA_MAX 1000000000000000000ULL

enum cuckoo_field {
	CUCKOO_FIELD_NONE,
	CUCKOO_FIELD_SMAC,
	CUCKOO_FIELD_DMAC,
	CUCKOO_FIELD_VLAN,
	CUCKOO_FIELD_PROTO,
	CUCKOO_FIELD_SADDR,
	CUCKOO_FIELD_DADDR,
	CUCKOO_FIELD_SPORT,
	CUCKOO_FIELD_DPORT,
	CUCKOO_FIELD_DEV,
};

#define CUCKOO_FIELDS_MAX 8

/**
 * struct cuckoo_key - a key; the fields that its set lacks are zero
 * @saddr: source address; IPv4 takes the first four bytes, the rest are zero
 * @daddr: destination address, of the same family
 * @smac: source MAC
 * @dmac: destination MAC
 * @sport: source port, in host order
 * @dport: destination port, in host order
 * @vlan: VLAN id, 0 to 4095
 * @proto: IP protocol
 * @family: 4 or 6; 0 in a set whose key has no address
 * @host_bits: 0 for one address; for a prefix, 32 or 128 less its length. That
 *	many low bits of the address must be zero. It is of the first address in
 *	the set's fields. A filter takes no prefixes (EOPNOTSUPP).
 * @reserved: zero
 */
struct cuckoo_key {
	__u8 saddr[16];
	__u8 daddr[16];
	__u8 smac[6];
	__u8 dmac[6];
	__u16 sport;
	__u16 dport;
	__u16 vlan;
	__u8 proto;
	__u8 family;
	__u8 host_bits;
	__u8 reserved[3];
};

enum cuckoo_action_type {
	CUCKOO_ACTION_DEFAULT, /* entries only: the set's action */
	CUCKOO_ACTION_DROP,
	CUCKOO_ACTION_ACCEPT,
	CUCKOO_ACTION_PASS,
	CUCKOO_ACTION_MARK,
	CUCKOO_ACTION_REJECT,
};

/**
 * struct cuckoo_action - what to do with a packet
 * @type: an &enum cuckoo_action_type
 * @mark: the new value of the bits in @mask; it has no others
 * @mask: the bits of the packet's mark to change; zero for other types
 */
struct cuckoo_action {
	__u32 type;
	__u32 mark;
	__u32 mask;
};

#define CUCKOO_TIMEOUT_DEFAULT 0U
#define CUCKOO_TIMEOUT_NEVER 0xffffffffU

/**
 * struct cuckoo_entry - a key and what goes with it
 * @key: the key
 * @action: its action; read back as CUCKOO_ACTION_DEFAULT if it is the set's
 * @timeout: seconds from now, CUCKOO_TIMEOUT_NEVER, or going in,
 *	CUCKOO_TIMEOUT_DEFAULT for the set's. The entry lasts that long and up
 *	to a second more.
 * @packets: packets matched, in a set with counters. Going in, the starting
 *	value for a new key; a key that is already there keeps its counts.
 * @bytes: their bytes, likewise
 *
 * A filter takes only @key (EOPNOTSUPP), and a set without counters takes no
 * counts.
 */
struct cuckoo_entry {
	struct cuckoo_key key;
	struct cuckoo_action action;
	__u32 timeout;
	__aligned_u64 packets;
	__aligned_u64 bytes;
};

/**
 * struct cuckoo_entry_ext - an entry with its texts
 * @base: the rest of it
 * @dev: the key's device name, in a set that has that field
 * @comment: a text. A filter takes none (EOPNOTSUPP).
 *
 * An array may hold these, or for speed, bare entries. Those are listed without
 * their comments, and cannot list a set whose key has a device (E2BIG).
 */
struct cuckoo_entry_ext {
	struct cuckoo_entry base;
	char dev[CUCKOO_DEV_SIZE];
	char comment[CUCKOO_TEXT_SIZE];
};

#define CUCKOO_SET_COUNTERS (1U << 0)
#define CUCKOO_SET_FILTER (1U << 1)
/*
 * At its limit, a new key replaces one that would soon expire. Staged
 * contents do not evict.
 */
#define CUCKOO_SET_EVICT (1U << 2)
/*
 * A key is a hit while its packets come faster than a rate. It has no
 * other flag and no timeout, and only packets add to it (EOPNOTSUPP). Its entries
 * are all the keys that lack a token; CUCKOO_GET and CUCKOO_LIST find those that
 * have none, and CUCKOO_DEL gives them back.
 */
#define CUCKOO_SET_METER (1U << 3)
/*
 * Once an entry has counted the quota's bytes, its packets are dropped and not counted.
 * It needs CUCKOO_SET_COUNTERS, and no iptables match may use the set (EBUSY).
 */
#define CUCKOO_SET_QUOTA (1U << 4)

enum cuckoo_unit {
	CUCKOO_UNIT_PACKET,
	CUCKOO_UNIT_BIT,
	CUCKOO_UNIT_KBIT,
	CUCKOO_UNIT_MBIT,
	CUCKOO_UNIT_GBIT,
	CUCKOO_UNIT_BYTE,
	CUCKOO_UNIT_KB, /* 1000 bytes */
	CUCKOO_UNIT_KIB, /* 1024 */
	CUCKOO_UNIT_MB,
	CUCKOO_UNIT_MIB,
	CUCKOO_UNIT_GB,
	CUCKOO_UNIT_GIB,
	CUCKOO_UNIT_TB,
	CUCKOO_UNIT_TIB,
};

/* @count in @seconds. Both are zero for none. */
struct cuckoo_rate {
	__u32 count;
	__u32 seconds;
};

/**
 * struct cuckoo_spec - the definition of a set
 * @fields: the key: distinct &enum cuckoo_field values, then zeros. The first
 *	address among them takes prefixes; their order does nothing else.
 * @action: for entries that name none
 * @timeout: likewise, in seconds; 0 for none
 * @limit: most entries, 0 for no limit. For a filter, its capacity. A meter needs
 *	one, as does CUCKOO_SET_EVICT.
 * @flags: CUCKOO_SET_*. A filter has no counters and no timeout.
 * @bits: a filter's fingerprint size, 8, 12 or 16; 0 for a table
 * @rate: a meter's, for each key
 * @quota: with CUCKOO_SET_QUOTA, in its place: bytes, from 1
 * @burst: what a meter's key may send at once, from 1
 * @netmask: the IPv4 and the IPv6 length that the first address of every key is
 *	cut to, unless it is a shorter prefix; both 0 for no cut
 * @rate_unit: an &enum cuckoo_unit, for the count of @rate
 * @burst_unit: likewise. It is packets if the rate's is, and otherwise bytes or more.
 */
struct cuckoo_spec {
	__u8 fields[CUCKOO_FIELDS_MAX];
	struct cuckoo_action action;
	__u32 timeout;
	__aligned_u64 limit;
	__u32 flags;
	__u32 bits;
	union {
		struct cuckoo_rate rate;
		__aligned_u64 quota;
	};
	__u32 burst;
	__u8 netmask[2];
	__u8 rate_unit;
	__u8 burst_unit;
};

/* A file describes the set, and may remove it. */
#define CUCKOO_NOTE_DESCRIBED (1U << 0)
/* That file gives its entries too, and may take them away. */
#define CUCKOO_NOTE_FILLED (1U << 1)
/* One of its sources failed at the last try. */
#define CUCKOO_NOTE_STALE (1U << 2)

/**
 * struct cuckoo_note - what a set remembers for its operator
 * @loaded: the time of the oldest list that it was last loaded from, in seconds
 *          since 1970, or 0
 * @flags: CUCKOO_NOTE_*
 * @file: a hash of the path of the file that describes it; 0 if that is not known
 * @source: a text: what it was loaded from
 */
struct cuckoo_note {
	__aligned_u64 loaded;
	__u32 flags;
	__u32 file;
	char source[CUCKOO_TEXT_SIZE];
};

/* Act on what this file has staged under the name, not on the live set. */
#define CUCKOO_F_STAGED (1U << 0)
/* CUCKOO_INFO: go by id, not by name. */
#define CUCKOO_F_NEXT (1U << 1)
/* CUCKOO_STAGE: define the set afresh. */
#define CUCKOO_F_DEFINE (1U << 2)
/* CUCKOO_LIST, CUCKOO_READ_IMAGE: begin a new reading. */
#define CUCKOO_F_START (1U << 3)
/* CUCKOO_INFO: do not wait while expired entries are swept; they may count. */
#define CUCKOO_F_ROUGH (1U << 4)
/*
 * CUCKOO_STAGE: at the commit, keys that stay keep their counts. A filter keeps
 * its seed, without which CUCKOO_COMPARE finds nothing in common.
 */
#define CUCKOO_F_CARRY (1U << 5)
/*
 * CUCKOO_STAGE, with CUCKOO_F_DEFINE: these contents were saved. They may hold
 * more than their limit, as a listing of a busy set can, and whatever fitted
 * under max_memory_mb fits again.
 */
#define CUCKOO_F_RESTORE (1U << 6)
/* These two are for &struct cuckoo_edit. */
#define CUCKOO_F_KEEP (1U << 7)
#define CUCKOO_F_DESTROY (1U << 8)
/*
 * These two are for a key that is there already, in CUCKOO_ADD and in an edit that
 * appends. With the first, its end is never brought forward. With the second, an
 * empty comment leaves the one that it has.
 */
#define CUCKOO_F_EXTEND (1U << 9)
#define CUCKOO_F_KEEP_COMMENT (1U << 10)
#define CUCKOO_F_SPARE (CUCKOO_F_EXTEND | CUCKOO_F_KEEP_COMMENT)

/* How the argument of every call about one set starts. */
struct cuckoo_target {
	char name[CUCKOO_NAME_SIZE];
	__u32 flags;
	__u32 reserved;
};

struct cuckoo_version {
	__u32 abi; /* CUCKOO_ABI; it rises when calls are added */
	__u32 reserved;
	char release[24];
};

struct cuckoo_define {
	struct cuckoo_target set;
	struct cuckoo_spec spec;
};

/**
 * struct cuckoo_info - a set at a glance; all but @set and @id come out
 * @set: flags CUCKOO_F_ROUGH, and CUCKOO_F_STAGED or CUCKOO_F_NEXT; with the last
 *	the name that goes in is ignored, and the name of the set found comes out
 * @id: sets are numbered from 1 as they are made. CUCKOO_F_NEXT finds the first
 *	with a higher number than this (ENOENT after the last).
 * @unused: zero
 * @entries: entries that have not expired, prefixes included
 * @prefixes: how many of them are prefixes
 * @bytes: kernel memory that it holds
 * @attachments: attachments that use it, or add to it
 * @rules: iptables rules that use it
 * @added: keys that packets added
 * @evicted: keys that made way for others
 * @refused: keys that packets could not add, or could not delete
 * @summary_bytes: of @bytes, its share of the summary that lets a packet pass
 *	many sets at once
 * @writers: attachments and rules whose packets add, delete or refresh its entries
 * @reserved: zero
 * @note: its note
 * @spec: its definition
 */
struct cuckoo_info {
	struct cuckoo_target set;
	__aligned_u64 id;
	__u8 unused[40];
	__aligned_u64 entries;
	__aligned_u64 prefixes;
	__aligned_u64 bytes;
	__u32 attachments;
	__u32 rules;
	__aligned_u64 added;
	__aligned_u64 evicted;
	__aligned_u64 refused;
	__aligned_u64 summary_bytes;
	__u32 writers;
	__u32 reserved;
	struct cuckoo_note note;
	struct cuckoo_spec spec;
};

/* Flags: CUCKOO_F_STAGED. */
struct cuckoo_annotate {
	struct cuckoo_target set;
	struct cuckoo_note note;
};

/**
 * struct cuckoo_compare - how staged contents differ from the live ones
 * @set: no flags
 * @came: out: keys that are only staged; all, if there is no set of that kind and
 *	key. For a filter these two count fingerprints.
 * @went: out: keys that are only live
 * @changed: out: keys of both whose action or comment differs, or that expire in
 *	only one. Time left and counts are no difference.
 */
struct cuckoo_compare {
	struct cuckoo_target set;
	__aligned_u64 came;
	__aligned_u64 went;
	__aligned_u64 changed;
};

/**
 * struct cuckoo_batch - many entries of one set
 * @set: flags CUCKOO_F_STAGED; to list, CUCKOO_F_START; to add, CUCKOO_F_SPARE
 * @entries: the address of an array of &struct cuckoo_entry
 * @entry_size: sizeof(struct cuckoo_entry), or sizeof(struct cuckoo_entry_ext)
 * @count: the array's length, at most CUCKOO_BATCH_MAX
 * @done: out, on failure too: entries dealt with, so the index of the one that
 *	failed. Those before it stay added or deleted.
 * @changed: out: of those, the keys that were new (add) or present (delete)
 */
struct cuckoo_batch {
	struct cuckoo_target set;
	__aligned_u64 entries;
	__u32 entry_size;
	__u32 count;
	__u32 done;
	__u32 changed;
};

/* Flags: CUCKOO_F_STAGED. The key goes in, and the whole entry comes out. */
struct cuckoo_get {
	struct cuckoo_target set;
	struct cuckoo_entry entry;
	char dev[CUCKOO_DEV_SIZE]; /* these two as in struct cuckoo_entry_ext */
	char comment[CUCKOO_TEXT_SIZE];
};

/**
 * struct cuckoo_image - a piece of a filter's array
 * @set: flags CUCKOO_F_START to read, CUCKOO_F_STAGED to write
 * @seed: the key of the filter's hash: out when reading, in when writing
 * @size: out: bytes in the whole array, which follows from capacity and bits
 * @offset: where the piece starts
 * @data: the address of the piece
 * @length: its bytes; it must end within the array
 * @reserved: zero
 *
 * docs/filter-format.md defines the bytes. They are alike on every machine.
 */
struct cuckoo_image {
	struct cuckoo_target set;
	__u8 seed[16];
	__aligned_u64 size;
	__aligned_u64 offset;
	__aligned_u64 data;
	__u32 length;
	__u32 reserved;
};

/* Flags: CUCKOO_F_STAGED. */
struct cuckoo_check {
	struct cuckoo_target set;
	char fault[88]; /* out, with EUCLEAN: what is wrong, in words */
};

#define CUCKOO_PATH_BINS 8

/**
 * struct cuckoo_stats - the shape of a set, summed over its tables
 * @set: flags CUCKOO_F_STAGED
 * @bucket_slots: slots in a bucket
 * @reserved: zero
 * @occupancy: buckets that hold 0, 1, ... entries
 * @displaced: entries outside their first bucket; 0 for a filter, which cannot
 *	tell its two buckets apart
 * @paths: inserts that evicted 0, 1, ... entries; the last bin is "or more"
 * @grown: rebuilds of one shard because it was full
 * @shrunk: because it was sparse, or to fit a load
 * @widened: to make room for actions, timeouts or counters
 * @resalted: because an insert found no path
 */
struct cuckoo_stats {
	struct cuckoo_target set;
	__u32 bucket_slots;
	__u32 reserved;
	__aligned_u64 occupancy[9];
	__aligned_u64 displaced;
	__aligned_u64 paths[CUCKOO_PATH_BINS];
	__aligned_u64 grown;
	__aligned_u64 shrunk;
	__aligned_u64 widened;
	__aligned_u64 resalted;
};

/* One slot. Its key is zero in a filter. */
struct cuckoo_cell {
	struct cuckoo_key key;
	__u32 bucket;
	__u16 slot;
	__u16 tag; /* or fingerprint; 0 when the slot is free */
};

enum cuckoo_plan {
	CUCKOO_PLAN_PRESENT, /* the key is in path[0]; never for a filter */
	CUCKOO_PLAN_PLACE, /* it goes in, after @moves evictions */
	CUCKOO_PLAN_GROW, /* its shard is full or not yet made, and is rebuilt */
	CUCKOO_PLAN_NO_PATH, /* a table is rebuilt; a filter refuses */
};

#define CUCKOO_EXPLAIN_CELLS 16

/**
 * struct cuckoo_explain - what adding a key would do; all after @key come out
 * @set: no flags
 * @key: the key
 * @plan: an &enum cuckoo_plan
 * @shard: the key's shard; 0 in a filter
 * @buckets: buckets in that shard; with 0, nothing below is filled
 * @bucket_slots: slots in a bucket
 * @tag: the key's tag or fingerprint
 * @moves: evictions needed
 * @candidates: the slots of its two buckets
 * @path: the key takes path[0], whose entry moves to path[1], and so on to
 *	path[@moves], which is free
 * @dev: in: the key's device name
 * @candidate_devs: those of the keys in @candidates
 * @path_devs: and in @path
 */
struct cuckoo_explain {
	struct cuckoo_target set;
	struct cuckoo_key key;
	__u32 plan;
	__u32 shard;
	__u32 buckets;
	__u32 bucket_slots;
	__u32 tag;
	__u32 moves;
	struct cuckoo_cell candidates[2][8];
	struct cuckoo_cell path[CUCKOO_EXPLAIN_CELLS];
	char dev[CUCKOO_DEV_SIZE];
	char candidate_devs[2][8][CUCKOO_DEV_SIZE];
	char path_devs[CUCKOO_EXPLAIN_CELLS][CUCKOO_DEV_SIZE];
};

/* What has happened to an entry, or to a whole set. See <linux/cuckoo_monitor.h>. */
enum cuckoo_change {
	CUCKOO_CHANGE_NONE,
	CUCKOO_CHANGE_ADD, /* also of a key that was there */
	CUCKOO_CHANGE_DELETE,
	CUCKOO_CHANGE_EVICT,
	CUCKOO_CHANGE_EXPIRE,
	CUCKOO_CHANGE_REPLACE, /* the set is new, or has new contents: list it again */
	CUCKOO_CHANGE_DESTROY,
};

enum cuckoo_hook {
	CUCKOO_HOOK_PREROUTING,
	CUCKOO_HOOK_INPUT,
	CUCKOO_HOOK_FORWARD,
	CUCKOO_HOOK_OUTPUT,
	CUCKOO_HOOK_POSTROUTING,
	CUCKOO_HOOK_INGRESS, /* needs a device */
	CUCKOO_HOOK_EGRESS, /* needs a device */
	CUCKOO_HOOK_BRIDGE,
	CUCKOO_HOOK_XDP, /* needs a device, and the default priority */
};

/*
 * The attachments at CUCKOO_HOOK_XDP run when an XDP program calls the kfunc
 * bpf_xdp_cuckoo(), if the program's name starts with this and netlink has put it on
 * the device. While there is none, they run at ingress, ahead of all else.
 */
#define CUCKOO_XDP_PROGRAM "cuckoo"

enum cuckoo_match {
	CUCKOO_MATCH_SRC,
	CUCKOO_MATCH_DST, /* source and destination swapped throughout */
	CUCKOO_MATCH_BOTH,
};

enum cuckoo_outcome {
	CUCKOO_HIT,
	CUCKOO_MISS,
	CUCKOO_SKIPPED,
	CUCKOO_MALFORMED,
};

#define CUCKOO_OUTCOMES 4
#define CUCKOO_PRIORITY_DEFAULT (-310)

#define CUCKOO_ATTACH_PROTO (1U << 0) /* only packets of @proto */
#define CUCKOO_ATTACH_PASS_MALFORMED (1U << 1)
#define CUCKOO_ATTACH_DRY_RUN (1U << 2)
#define CUCKOO_ATTACH_FIRST (1U << 3) /* in only: go ahead of the others */
#define CUCKOO_ATTACH_LAST (1U << 4) /* in only: go behind, even if not new */
#define CUCKOO_ATTACH_WAITING (1U << 5) /* out only: no device has the name */
#define CUCKOO_ATTACH_STATE_NEW \
	(1U << 6) /* skip what is answered, and answers */
#define CUCKOO_ATTACH_SYN (1U << 7) /* only TCP with SYN and without ACK */
#define CUCKOO_ATTACH_NFLOG \
	(1U << 8) /* log to @log_group, not the kernel log */
#define CUCKOO_ATTACH_NEIGHBOURS (1U << 9) /* judge what ARP and ND announce */
#define CUCKOO_ATTACH_LEARN (1U << 10) /* add absent keys; renew the others */
#define CUCKOO_ATTACH_REFRESH (1U << 11) /* a hit restarts its timeout */
/* Out only: it runs from the driver, or from the kernel's stand-in for drivers. */
#define CUCKOO_ATTACH_XDP_NATIVE (1U << 12)
#define CUCKOO_ATTACH_XDP_GENERIC (1U << 13)
#define CUCKOO_ATTACH_STATUS                                \
	(CUCKOO_ATTACH_WAITING | CUCKOO_ATTACH_XDP_NATIVE | \
	 CUCKOO_ATTACH_XDP_GENERIC)

/* Types of ICMP, each of which stands for its number in both families. */
enum cuckoo_icmp {
	CUCKOO_ICMP_ECHO_REQUEST,
	CUCKOO_ICMP_ECHO_REPLY,
	CUCKOO_ICMP_UNREACHABLE,
	CUCKOO_ICMP_TOO_BIG, /* IPv6 only */
	CUCKOO_ICMP_TIME_EXCEEDED,
	CUCKOO_ICMP_PARAMETER_PROBLEM,
	CUCKOO_ICMP_REDIRECT,
	CUCKOO_ICMP_ROUTER_SOLICITATION,
	CUCKOO_ICMP_ROUTER_ADVERTISEMENT,
	CUCKOO_ICMP_TIMESTAMP_REQUEST, /* IPv4 only, as is the next */
	CUCKOO_ICMP_TIMESTAMP_REPLY,
};

#define CUCKOO_ICMP_TYPES 11

struct cuckoo_port_range {
	__u16 first;
	__u16 last;
};

/**
 * struct cuckoo_attach - a set applied at a hook
 * @set: no flags. With @hook, @dev and @name it identifies the attachment.
 * @dev: a device name, or empty for every device
 * @hook: an &enum cuckoo_hook
 * @priority: netfilter's priority
 * @flags: CUCKOO_ATTACH_*
 * @miss: the action for keys that are not in the set; not the default one
 * @match: an &enum cuckoo_match
 * @proto: see CUCKOO_ATTACH_PROTO; zero without it. Of several, the lowest.
 * @dport_count: ranges in @dports; with none, ports do not narrow
 * @sport_count: likewise, for source ports. Their ranges fill @dports from its end.
 * @icmp_types: unless 0, only ICMP and ICMPv6 whose &enum cuckoo_icmp has its bit here
 * @dports: only packets to these ports, whatever @match is; unused ones are zero
 * @packets: out: packets by &enum cuckoo_outcome; ignored going in
 * @dropped: out: those dropped or rejected, or that a dry run would have; likewise
 * @name: empty, or as a set's
 * @protos: the protocols after @proto: number N is bit N % 8 of byte N / 8
 * @log: log what is dropped, rejected or marked, up to this rate
 * @log_group: see CUCKOO_ATTACH_NFLOG; zero without it
 * @unused: zero
 * @add_to: empty, or a set that each hit adds the packet's key to
 */
struct cuckoo_attach {
	struct cuckoo_target set;
	char dev[CUCKOO_DEV_SIZE];
	__u32 hook;
	__s32 priority;
	__u32 flags;
	struct cuckoo_action miss;
	__u8 match;
	__u8 proto;
	__u8 dport_count;
	__u8 sport_count;
	__u32 icmp_types;
	struct cuckoo_port_range dports[CUCKOO_PORT_RANGES_MAX];
	__aligned_u64 packets[CUCKOO_OUTCOMES];
	__aligned_u64 dropped;
	char name[CUCKOO_NAME_SIZE];
	__u8 protos[32];
	struct cuckoo_rate log;
	__u16 log_group;
	__u8 unused[6];
	char add_to[CUCKOO_NAME_SIZE];
};

#define CUCKOO_DETACH_ANY_HOOK (1U << 0)
#define CUCKOO_DETACH_ANY_DEV (1U << 1)
#define CUCKOO_DETACH_NAMED (1U << 2) /* without it, every name matches */

struct cuckoo_detach {
	struct cuckoo_target set;
	char dev[CUCKOO_DEV_SIZE];
	__u32 hook;
	__u32 flags;
	char name[CUCKOO_NAME_SIZE];
};

/**
 * struct cuckoo_attachments - the namespace's attachments at one instant
 * @entries: the address of an array of &struct cuckoo_attach
 * @entry_size: sizeof(struct cuckoo_attach)
 * @count: in, the array's length; out, how many exist, which may be more
 *
 * Those that share a hook and priority run in the order given.
 */
struct cuckoo_attachments {
	__aligned_u64 entries;
	__u32 entry_size;
	__u32 count;
};

/**
 * struct cuckoo_edit - what a commit does to one set
 * @set: its flags say what:
 *	none: make the set, or replace it, with no entries;
 *	CUCKOO_F_STAGED: likewise, with the definition and the entries that are staged;
 *	CUCKOO_F_KEEP: give it @spec and keep its entries, as CUCKOO_CHANGE does;
 *	both of those: and append the staged entries, as CUCKOO_MERGE does, and as any
 *	flags of CUCKOO_F_SPARE say;
 *	CUCKOO_F_DESTROY: remove it.
 * @spec: its new definition; ignored where that is staged, or it is removed
 * @note: its new note
 */
struct cuckoo_edit {
	struct cuckoo_target set;
	struct cuckoo_spec spec;
	struct cuckoo_note note;
};

/* @attachments replace all those of the namespace. Without this, they all stay. */
#define CUCKOO_APPLY_ATTACHMENTS (1U << 0)

/**
 * struct cuckoo_apply - one commit
 * @generation: 0, or what CUCKOO_GENERATION gave before the caller looked at the
 *	namespace. The commit then fails with ESTALE if, since that time, a set that it
 *	edits or newly attaches has come, gone, or had a new definition or note; or with
 *	CUCKOO_APPLY_ATTACHMENTS, if any attachment has changed.
 * @edits: the address of an array of &struct cuckoo_edit, at most one for each set
 * @edit_size: sizeof(struct cuckoo_edit)
 * @edit_count: the array's length, at most twice CUCKOO_SETS_MAX
 * @attachments: the address of an array of &struct cuckoo_attach, in the order that
 *	they are to run. No two are the same attachment, and none has
 *	CUCKOO_ATTACH_FIRST or CUCKOO_ATTACH_LAST. CUCKOO_ATTACH_STATUS is ignored.
 * @attachment_size: sizeof(struct cuckoo_attach)
 * @attachment_count: the array's length
 * @flags: CUCKOO_APPLY_*
 * @faulty_attachment: out, on failure too: the index of the one at fault, or -1
 * @faulty_set: likewise, the name of the set at fault, or empty
 * @added: out: appended keys that were new
 */
struct cuckoo_apply {
	__aligned_u64 generation;
	__aligned_u64 edits;
	__u32 edit_size;
	__u32 edit_count;
	__aligned_u64 attachments;
	__u32 attachment_size;
	__u32 attachment_count;
	__u32 flags;
	__s32 faulty_attachment;
	char faulty_set[CUCKOO_NAME_SIZE];
	__aligned_u64 added;
};

#define CUCKOO_IOC 0xCC

#define CUCKOO_VERSION _IOR(CUCKOO_IOC, 0x80, struct cuckoo_version)

/* Makes a set. It succeeds if the same set is already there. */
#define CUCKOO_CREATE _IOW(CUCKOO_IOC, 0x81, struct cuckoo_define)
/* Removes a set, or with CUCKOO_F_STAGED, discards one stage. */
#define CUCKOO_DESTROY _IOW(CUCKOO_IOC, 0x82, struct cuckoo_target)
#define CUCKOO_FLUSH _IOW(CUCKOO_IOC, 0x83, struct cuckoo_target)
#define CUCKOO_INFO _IOWR(CUCKOO_IOC, 0x84, struct cuckoo_info)

/*
 * Adds entries. A key that is there gets the new action, timeout and comment, but see
 * CUCKOO_F_SPARE.
 */
#define CUCKOO_ADD _IOWR(CUCKOO_IOC, 0x85, struct cuckoo_batch)
/* Deletes the entries' keys; an absent key is no error. */
#define CUCKOO_DEL _IOWR(CUCKOO_IOC, 0x86, struct cuckoo_batch)
/*
 * Finds the entry that a packet with this key would match. Given a prefix, it
 * finds the longest entry that covers the whole of it.
 */
#define CUCKOO_GET _IOWR(CUCKOO_IOC, 0x87, struct cuckoo_get)
/*
 * Fills the array with the next entries, in no order; the listing is over when
 * @done is 0. A key that is there throughout comes exactly once. A file has one
 * listing at a time, and it goes on with the contents that it started with.
 */
#define CUCKOO_LIST _IOWR(CUCKOO_IOC, 0x88, struct cuckoo_batch)

/*
 * Stages empty contents on this file, to be filled with CUCKOO_F_STAGED.
 * Without flags they are bound to the existing set, and the spec must be zero.
 * With CUCKOO_F_DEFINE they come with a definition: the commit makes the set or
 * redefines it. While it is in use it keeps the limit or the timeout that packets
 * which write it need. It also keeps its fields, and stays a meter or none, unless it
 * has no iptables rule and the commit gives the attachments anew (EBUSY).
 */
#define CUCKOO_STAGE _IOW(CUCKOO_IOC, 0x89, struct cuckoo_define)
/*
 * Puts all that is staged in place, in one commit. If that is refused for one set,
 * none changes and all stay staged.
 */
#define CUCKOO_COMMIT _IO(CUCKOO_IOC, 0x8a)
/* Discards all that is staged, and any listing, as closing the file does. */
#define CUCKOO_ABORT _IO(CUCKOO_IOC, 0x8b)

/* Reads a copy of a filter, taken at CUCKOO_F_START, in place of a listing. */
#define CUCKOO_READ_IMAGE _IOWR(CUCKOO_IOC, 0x8c, struct cuckoo_image)
/* Writes into a staged filter, and sets its seed. */
#define CUCKOO_WRITE_IMAGE _IOWR(CUCKOO_IOC, 0x8d, struct cuckoo_image)

#define CUCKOO_CHECK _IOWR(CUCKOO_IOC, 0x8e, struct cuckoo_check)
#define CUCKOO_STATS _IOWR(CUCKOO_IOC, 0x8f, struct cuckoo_stats)
#define CUCKOO_EXPLAIN _IOWR(CUCKOO_IOC, 0x90, struct cuckoo_explain)

/*
 * Attaches a set, or changes the options of the attachment in one step. It
 * keeps its counts and, unless a flag says otherwise, its place.
 */
#define CUCKOO_ATTACH _IOW(CUCKOO_IOC, 0x91, struct cuckoo_attach)
#define CUCKOO_DETACH _IOW(CUCKOO_IOC, 0x92, struct cuckoo_detach)
#define CUCKOO_ATTACHMENTS _IOWR(CUCKOO_IOC, 0x93, struct cuckoo_attachments)

/*
 * Adds the entries that are staged under the name to the live set, and discards
 * them. They are an exact set with the same fields and netmask, also for a filter.
 * Packets meet all of them at once. If it fails, none is added and they stay staged.
 * @done and @changed come out as from CUCKOO_ADD, and @entries and @count are zero.
 */
#define CUCKOO_MERGE _IOWR(CUCKOO_IOC, 0x94, struct cuckoo_batch)
/*
 * Gives a set a new definition, and keeps its entries. The fields, the netmask and
 * the kind of set must be as they were, and a meter goes on counting packets or bytes
 * (EEXIST). So must a filter's capacity and bits (EOPNOTSUPP).
 * A new limit must hold the entries (EDQUOT). Packets that
 * write the set keep the limit or the timeout that they need (EBUSY).
 */
#define CUCKOO_CHANGE _IOW(CUCKOO_IOC, 0x95, struct cuckoo_define)
/* Clears the counts of a set, its entries and its attachments. */
#define CUCKOO_ZERO _IOW(CUCKOO_IOC, 0x96, struct cuckoo_target)
/*
 * Replaces a set's note. A stage that is bound to a set starts with that set's
 * flags and file, the present time and no source.
 */
#define CUCKOO_ANNOTATE _IOW(CUCKOO_IOC, 0x97, struct cuckoo_annotate)
#define CUCKOO_COMPARE _IOWR(CUCKOO_IOC, 0x98, struct cuckoo_compare)

/* A number that rises with every commit. */
#define CUCKOO_GENERATION _IOR(CUCKOO_IOC, 0x99, __u64)
/*
 * Changes any number of sets and attachments in one commit, as each of the calls
 * above changes one. If it fails or is killed, nothing has changed and all stays
 * staged. At each hook, a packet meets the namespace wholly as it was or wholly as it
 * becomes; if the attachments of several priorities change, it is dropped when either
 * would drop it. The stages that were used are discarded.
 */
#define CUCKOO_APPLY _IOWR(CUCKOO_IOC, 0x9a, struct cuckoo_apply)
/*
 * Takes each entry's @packets and @bytes off the counts of that very key, down to zero
 * at most. After a listing, this leaves just what has come since. An absent key is no
 * error.
 */
#define CUCKOO_DEDUCT _IOWR(CUCKOO_IOC, 0x9b, struct cuckoo_batch)

#endif
