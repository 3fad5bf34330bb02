// SPDX-License-Identifier: GPL-2.0
/* Numbers, actions, durations and protocols, and quoting for messages. */
#include <netinet/in.h>
#include <stdio.h>
#include <time.h>
#include "text/buffer.h"
#include "text/field.h"

static bool number_read(struct span text, uint64_t max, uint64_t *number)
{
	unsigned int base = span_skip(&text, "0x") ? 16 : 10;

	return span_number(text, base, max, number);
}

const char *number_parse(const char *text, uint64_t max, uint64_t *number)
{
	struct span digits = span_of(text);
	const char *allowed = span_skip(&digits, "0x") ?
				      "0123456789abcdefABCDEF" :
				      "0123456789";

	if (number_read(span_of(text), max, number))
		return NULL;
	if (!span_empty(digits) && !digits.start[strspn(digits.start, allowed)])
		return "is too large; write a smaller number";
	return "is not a number; write digits alone, like 1000 or 0x10";
}

static const char *const action_names[] = {
	[CUCKOO_ACTION_DEFAULT] = "default", [CUCKOO_ACTION_DROP] = "drop",
	[CUCKOO_ACTION_ACCEPT] = "accept",   [CUCKOO_ACTION_PASS] = "pass",
	[CUCKOO_ACTION_MARK] = "mark",	     [CUCKOO_ACTION_REJECT] = "reject",
};

const char *action_parse(const char *text, struct cuckoo_action *action)
{
	struct span value = span_of(text), mask_text;
	uint64_t mark, mask = UINT32_MAX;

	for (__u32 type = CUCKOO_ACTION_DROP; type < ARRAY_SIZE(action_names);
	     type++) {
		if (type != CUCKOO_ACTION_MARK &&
		    span_is(value, action_names[type])) {
			*action = (struct cuckoo_action){ .type = type };
			return NULL;
		}
	}
	if (!span_skip(&value, "mark="))
		return "is not an action; write " ACTION_WORDS;
	if ((span_cut(&value, '/', &mask_text) &&
	     !number_read(mask_text, UINT32_MAX, &mask)) ||
	    !number_read(value, UINT32_MAX, &mark))
		return "is not a mark; write 32-bit numbers, like mark=7 or mark=0x10/0xf0";
	if (!mask)
		return "has a mask of 0, which changes nothing; write pass for that";
	if (mark & ~mask)
		return "sets bits outside its mask; widen the mask or change the value";
	*action = (struct cuckoo_action){ CUCKOO_ACTION_MARK, mark, mask };
	return NULL;
}

const char *action_format(char *out, const struct cuckoo_action *action)
{
	struct buffer text = buffer_on(out, TEXT_MAX);
	__u32 type = action->type;

	/* The module takes a mark of no bits, which action_parse() does not. */
	if (type == CUCKOO_ACTION_MARK && !action->mask)
		type = CUCKOO_ACTION_PASS;
	buffer_add(&text, action_names[type]);
	if (type == CUCKOO_ACTION_MARK)
		buffer_printf(&text,
			      action->mask == UINT32_MAX ? "=0x%x" :
							   "=0x%x/0x%x",
			      action->mark, action->mask);
	return out;
}

static const struct {
	char letter;
	__u32 seconds;
	bool written; /* "30d" is easier to take in than "4w2d" */
} units[] = {
	{ 'y', 365 * 86400, false }, { 'w', 7 * 86400, false },
	{ 'd', 86400, true },	     { 'h', 3600, true },
	{ 'm', 60, true },	     { 's', 1, true },
};

const char *duration_parse(const char *text, __u32 *seconds)
{
	const char *at = text;
	uint64_t sum = 0, count;
	size_t unit = 0;

	if (!strcmp(text, "-1")) {
		*seconds = CUCKOO_TIMEOUT_NEVER;
		return NULL;
	}
	if (text[0] == '-' && is_digit(text[1]))
		return "is negative; write a duration like 10m, or 0 or -1 for never";
	do {
		struct span digits = { at, at + strspn(at, "0123456789") };
		/* Only a number that stands alone is in seconds. */
		char letter = at == text && !*digits.end ? 's' : *digits.end;

		while (unit < ARRAY_SIZE(units) && units[unit].letter != letter)
			unit++;
		if (span_empty(digits) || unit == ARRAY_SIZE(units))
			return "is not a duration; write 90, 30s, 10m, 2h, 28d, 4w or 1h30m";
		if (!span_number(digits, 10, CUCKOO_TIMEOUT_MAX, &count))
			count = CUCKOO_TIMEOUT_MAX + 1;
		sum += count * units[unit++].seconds;
		at = digits.end + !!*digits.end;
	} while (*at);

	if (sum > CUCKOO_TIMEOUT_MAX)
		return "is longer than 10 years; write 0 for never";
	*seconds = sum ? sum : CUCKOO_TIMEOUT_NEVER;
	return NULL;
}

const char *duration_format(char *out, __u32 seconds)
{
	struct buffer text = buffer_on(out, TEXT_MAX);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!units[i].written || seconds < units[i].seconds ||
		    seconds == CUCKOO_TIMEOUT_NEVER)
			continue;
		buffer_number(&text, seconds / units[i].seconds);
		buffer_char(&text, units[i].letter);
		seconds %= units[i].seconds;
	}
	if (!text.length)
		buffer_char(&text, '0');
	return out;
}

#define DATE_FORMAT "%Y-%m-%dT%H:%M:%SZ"

const char *date_format(char *out, int64_t date)
{
	time_t seconds = date;
	struct tm parts;

	*out = '\0';
	if (gmtime_r(&seconds, &parts))
		strftime(out, TEXT_MAX, DATE_FORMAT, &parts);
	return out;
}

const char *date_parse(const char *text, int64_t *date)
{
	char again[TEXT_MAX];
	struct tm parts = {};

	if (strptime(text, DATE_FORMAT, &parts)) {
		*date = timegm(&parts);
		if (!strcmp(text, date_format(again, *date)))
			return NULL;
	}
	return "is not a date; write it as 2030-01-31T12:00:00Z";
}

/*
 * Not /etc/protocols: a saved state has to mean the same on every machine. The
 * first name of a number is the one written.
 */
static const struct {
	const char *name;
	__u8 number;
} protocols[] = {
	{ "tcp", IPPROTO_TCP },
	{ "udp", IPPROTO_UDP },
	{ "icmp", IPPROTO_ICMP },
	{ "icmpv6", IPPROTO_ICMPV6 },
	{ "icmp6", IPPROTO_ICMPV6 },
	{ "ipv6-icmp", IPPROTO_ICMPV6 },
	{ "igmp", IPPROTO_IGMP },
	{ "dccp", IPPROTO_DCCP },
	{ "gre", IPPROTO_GRE },
	{ "esp", IPPROTO_ESP },
	{ "ah", IPPROTO_AH },
	{ "ospf", 89 },
	{ "pim", IPPROTO_PIM },
	{ "vrrp", 112 },
	{ "l2tp", 115 },
	{ "sctp", IPPROTO_SCTP },
	{ "udplite", IPPROTO_UDPLITE },
	{ "udp-lite", IPPROTO_UDPLITE },
};

bool proto_lookup(struct span text, __u8 *proto)
{
	uint64_t number;

	if (span_number(text, 10, UINT8_MAX, &number)) {
		*proto = number;
		return true;
	}
	if (span_empty(text) || !is_letter(*text.start))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (span_is(text, protocols[i].name)) {
			*proto = protocols[i].number;
			return true;
		}
	}
	return false;
}

const char *proto_parse(const char *text, __u8 *proto)
{
	if (proto_lookup(span_of(text), proto))
		return NULL;
	return "is not a protocol; write a name like tcp, udp or icmp, or 0 to 255";
}

const char *proto_format(char *out, __u8 proto)
{
	struct buffer text = buffer_on(out, TEXT_MAX);

	for (size_t i = 0; i < ARRAY_SIZE(protocols) && !text.length; i++)
		if (protocols[i].number == proto)
			buffer_add(&text, protocols[i].name);
	if (!text.length)
		buffer_number(&text, proto);
	return out;
}

const char *count_format(char *out, uint64_t count)
{
	struct buffer text = buffer_on(out, TEXT_MAX);
	uint64_t group = 1;

	while (count / group >= 1000)
		group *= 1000;
	buffer_number(&text, count / group);
	while (group /= 1000)
		buffer_printf(&text, ",%03u",
			      (unsigned int)(count / group % 1000));
	return out;
}

const char *text_quote(char *out, const char *text, size_t length)
{
	struct buffer quoted = buffer_on(out, TEXT_MAX);

	/* Room for a long key, so that only junk is cut short. */
	for (; length && quoted.length < 160; text++, length--) {
		if (*text >= ' ' && *text <= '~')
			buffer_char(&quoted, *text);
		else
			buffer_printf(&quoted, "\\x%02x", (unsigned char)*text);
	}
	buffer_add(&quoted, length ? "..." : "");
	return out;
}

/* The rule is that of the kernel's dev_valid_name(). */
const char *dev_parse(const char *text, char *dev)
{
	size_t length = strlen(text);

	if (!length || length >= CUCKOO_DEV_SIZE || !strcmp(text, ".") ||
	    !strcmp(text, "..") || strpbrk(text, "/: \t\n\v\f\r\xa0"))
		return "is not a device name; 'ip link' lists the devices";
	memset(dev, 0, CUCKOO_DEV_SIZE);
	memcpy(dev, text, length);
	return NULL;
}

const char *dev_format(char *out, const char *dev)
{
	struct buffer text = buffer_on(out, TEXT_MAX);

	buffer_escape(&text, dev, " \\");
	return out;
}
