/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keys, actions and durations as people write them. Nothing here prints, exits
 * or touches the device.
 *
 * A parser takes a whole string. It returns NULL, or a constant phrase that
 * completes "'TOKEN' ..." and says what to write, such as "is not a duration;
 * write 90, 10m or 1h30m". A formatter writes a terminated string, which the
 * parser reads back, into TEXT_MAX bytes at @out, and returns @out.
 */
#ifndef CUCKOOCTL_TEXT_H
#define CUCKOOCTL_TEXT_H

#include <linux/cuckoo.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TEXT_MAX 256

struct text_buffer {
	char text[TEXT_MAX];
};

/* Room for a formatter, to the end of the block. */
#define TEXT_BUFFER (((struct text_buffer){}).text)

/* A &struct cuckoo_key, and what the long form of an entry adds to it. */
struct key {
	__u8 saddr[16], daddr[16];
	__u8 smac[6], dmac[6];
	__u16 sport, dport;
	__u16 vlan;
	__u8 proto;
	__u8 family;
	__u8 host_bits;
	__u8 reserved[3];
	char dev[CUCKOO_DEV_SIZE];
};

static inline struct key key_import(const struct cuckoo_key *from,
				    const char *dev)
{
	struct key key;

	memcpy(&key, from, sizeof(*from));
	memcpy(key.dev, dev, sizeof(key.dev));
	return key;
}

static inline void key_export(struct cuckoo_key *to, char *dev,
			      const struct key *key)
{
	memcpy(to, key, sizeof(*to));
	memcpy(dev, key->dev, sizeof(key->dev));
}

/* As &struct cuckoo_entry_ext. Whoever fills it in owns the comment. */
struct entry {
	struct key key;
	struct cuckoo_action action;
	__u32 timeout;
	__u64 packets, bytes;
	const char *comment; /* or NULL */
};

/* @fields is that of struct cuckoo_spec: "ip", "flow", "vlan,smac". */
const char *fields_parse(const char *text, __u8 *fields);
const char *fields_format(char *out, const __u8 *fields);

/* Sets *@cleared if a prefix had host bits. Refuses /LEN unless @prefixes. */
const char *key_parse(const char *text, const __u8 *fields, bool prefixes,
		      struct key *key, bool *cleared);
const char *key_format(char *out, const __u8 *fields, const struct key *key);
/* Orders keys field by field: numbers by value, IPv4 first, a prefix before its parts. */
int key_compare(const __u8 *fields, const struct key *a, const struct key *b);

#define ACTION_WORDS "drop, reject, accept, pass or mark=VALUE[/MASK]"

const char *action_parse(const char *text, struct cuckoo_action *action);
const char *action_format(char *out, const struct cuckoo_action *action);

/* "0" and "-1" give CUCKOO_TIMEOUT_NEVER, which is written "0". */
const char *duration_parse(const char *text, __u32 *seconds);
const char *duration_format(char *out, __u32 seconds);

/* Seconds since 1970, as "2030-01-31T12:00:00Z". */
const char *date_parse(const char *text, int64_t *date);
const char *date_format(char *out, int64_t date);

const char *proto_parse(const char *text, __u8 *proto);
const char *proto_format(char *out, __u8 proto);

/* Decimal, or hexadecimal after 0x; never octal, never signed. */
const char *number_parse(const char *text, uint64_t max, uint64_t *number);
/* "1,000,000", for people. */
const char *count_format(char *out, uint64_t count);

/*
 * Makes any bytes fit to show in a message: control characters and all that is
 * not ASCII become \xNN, and a long text ends in "...". Returns @out.
 */
const char *text_quote(char *out, const char *text, size_t length);

/* Fills CUCKOO_DEV_SIZE bytes. */
const char *dev_parse(const char *text, char *dev);
/* A device name with \xNN for a backslash and all but graphic ASCII. */
const char *dev_format(char *out, const char *dev);

#endif
