// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>
#include "text/model.h"
#include "text/field.h"
#include "text/word.h"

#define NAME_CHARACTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

#define METER_LIMIT 1000000
#define DEFAULT_BITS 16
/* One merged packet. */
#define BURST_BYTES_DEFAULT 65536
/* A smaller burst with no unit was probably meant as packets. */
#define BARE_BYTES_MIN 1500

#define TIMEOUT_HELP "expire after 90, 10m, 1h30m, 4w...; 0 for never"

const char *name_parse(const char *text, char *name)
{
	size_t length = strlen(text);

	if (!length || length >= CUCKOO_NAME_SIZE || text[0] == '-' ||
	    strspn(text, NAME_CHARACTERS) != length)
		return "is not a set name; use 1 to 31 of A-Z a-z 0-9 _ . - with no - first";
	memset(name, 0, CUCKOO_NAME_SIZE);
	memcpy(name, text, length);
	return NULL;
}

bool spec_takes_prefixes(const struct cuckoo_spec *spec)
{
	return !spec_is_filter(spec) && fields_first_address(spec->fields);
}

static const char *parse_fields(void *fields, const char *text)
{
	return fields_parse(text, fields);
}

static bool format_fields(const void *fields, struct buffer *out)
{
	char text[TEXT_MAX];

	buffer_add(out, fields_format(text, fields));
	return true;
}

static const char *parse_action(void *action, const char *text)
{
	return action_parse(text, action);
}

static bool format_action(const void *member, struct buffer *out)
{
	const struct cuckoo_action *action = member;
	char text[TEXT_MAX];

	if (action->type != CUCKOO_ACTION_DEFAULT)
		buffer_add(out, action_format(text, action));
	return out->length;
}

static const char *parse_timeout(void *seconds, const char *text)
{
	return duration_parse(text, seconds);
}

/* A definition has 0 for never. */
static const char *parse_set_timeout(void *member, const char *text)
{
	const char *fault = duration_parse(text, member);
	__u32 *seconds = member;

	if (*seconds == CUCKOO_TIMEOUT_NEVER)
		*seconds = 0;
	return fault;
}

static bool format_timeout(const void *member, struct buffer *out)
{
	const __u32 *seconds = member;
	char text[TEXT_MAX];

	if (*seconds)
		buffer_add(out, duration_format(text, *seconds));
	return *seconds;
}

static const char *parse_up_to(__u64 *member, const char *text, uint64_t max)
{
	uint64_t number = 0;
	const char *fault = number_parse(text, max, &number);

	*member = number;
	return fault;
}

static bool format_nonzero(uint64_t number, struct buffer *out)
{
	if (number)
		buffer_number(out, number);
	return number;
}

static const char *parse_limit(void *member, const char *text)
{
	struct cuckoo_spec *spec = member;

	return parse_up_to(&spec->limit, text, UINT64_MAX);
}

static bool format_limit(const void *member, struct buffer *out)
{
	const struct cuckoo_spec *spec = member;

	return !spec_is_filter(spec) && format_nonzero(spec->limit, out);
}

static const char *parse_capacity(void *member, const char *text)
{
	struct cuckoo_spec *spec = member;

	if (parse_up_to(&spec->limit, text, CUCKOO_CAPACITY_MAX) ||
	    !spec->limit)
		return "is not a capacity; write a number from 1 to 4000000000";
	return NULL;
}

static bool format_capacity(const void *member, struct buffer *out)
{
	const struct cuckoo_spec *spec = member;

	return spec_is_filter(spec) && format_nonzero(spec->limit, out);
}

static const char *parse_bits(void *bits, const char *text)
{
	uint64_t number;

	if (number_parse(text, 16, &number) || number < 8 || number % 4)
		return "is not a fingerprint size; write 8, 12 or 16";
	*(__u32 *)bits = number;
	return NULL;
}

static bool format_u32(const void *member, struct buffer *out)
{
	return format_nonzero(*(const __u32 *)member, out);
}

static const char *parse_netmask(void *member, const char *text)
{
	struct span four = span_of(text), six;
	uint64_t lengths[2];
	__u8 *netmask = member;

	span_cut(&four, ',', &six);
	if (!span_number(four, 10, 32, &lengths[0]) || !lengths[0] ||
	    !span_number(six, 10, 128, &lengths[1]) || !lengths[1])
		return "is not two prefix lengths; write 1 to 32 and 1 to 128, like 32,64";
	netmask[0] = lengths[0];
	netmask[1] = lengths[1];
	return NULL;
}

static bool format_netmask(const void *member, struct buffer *out)
{
	const __u8 *netmask = member;

	if (netmask[0] || netmask[1])
		buffer_printf(out, "%u,%u", netmask[0], netmask[1]);
	return out->length;
}

static const char *parse_rate(void *member, const char *text)
{
	struct cuckoo_spec *spec = member;

	spec->flags |= CUCKOO_SET_METER;
	return rate_parse(text, &spec->rate, &spec->rate_unit);
}

static bool format_rate(const void *member, struct buffer *out)
{
	const struct cuckoo_spec *spec = member;
	char text[TEXT_MAX];

	if (spec_is_meter(spec))
		buffer_add(out,
			   rate_format(text, &spec->rate, spec->rate_unit));
	return out->length;
}

/* A bare number is packets, until spec_settle_burst() has seen the rate. */
static const char *parse_burst(void *member, const char *text)
{
	struct cuckoo_spec *spec = member;
	uint64_t number;

	if (!number_parse(text, UINT32_MAX, &number) && number) {
		spec->burst = number;
		spec->burst_unit = CUCKOO_UNIT_PACKET;
		return NULL;
	}
	if (bytes_parse(text, &number) || !number ||
	    number > CUCKOO_BURST_BYTES_MAX)
		return "is not a burst; write a number of packets from 1 to 1000000, or a size like 64KiB, up to 1TB";
	burst_set_bytes(spec, number);
	return NULL;
}

static bool format_burst(const void *member, struct buffer *out)
{
	const struct cuckoo_spec *spec = member;

	if (!spec->burst_unit)
		return format_nonzero(spec->burst, out);
	buffer_add(out, bytes_format(TEXT_BUFFER, cuckoo_burst(spec)));
	return true;
}

static const char *parse_quota(void *member, const char *text)
{
	struct cuckoo_spec *spec = member;
	uint64_t bytes;
	const char *fault = bytes_parse(text, &bytes);

	if (fault || bytes > CUCKOO_QUOTA_MAX)
		return fault ?:
			       "is over the largest quota, 1000000TB; write a smaller size";
	/* A meter's rate lies in the same place. spec_check() refuses the two together. */
	if (!spec_is_meter(spec))
		spec->quota = bytes;
	spec->flags &= ~CUCKOO_SET_QUOTA;
	spec->flags |= bytes ? CUCKOO_SET_QUOTA | CUCKOO_SET_COUNTERS : 0;
	return NULL;
}

static bool format_quota(const void *member, struct buffer *out)
{
	const struct cuckoo_spec *spec = member;

	if (spec_has_quota(spec))
		buffer_add(out, bytes_format(TEXT_BUFFER, spec->quota));
	return out->length;
}

#define IN_SPEC(member) OPTION_AT(struct cuckoo_spec, member)

const struct option_row spec_options[] = {
	{ "key", "FIELDS", "ip, mac, flow, or fields joined by commas",
	  parse_fields, format_fields, IN_SPEC(fields),
	  .traits = OPTION_COLUMN },
	{ "action", "ACTION", ACTION_WORDS, parse_action, format_action,
	  IN_SPEC(action), .traits = OPTION_COLUMN },
	{ "timeout", "TIME", TIMEOUT_HELP, parse_set_timeout, format_timeout,
	  IN_SPEC(timeout) },
	{ "limit", "N", "hold at most N entries", parse_limit, format_limit,
	  .traits = OPTION_COUNT },
	{ "evict", NULL, "when full, replace a key that would soon expire",
	  IN_SPEC(flags), .bit = CUCKOO_SET_EVICT },
	{ "counters", NULL, "count the packets and bytes of each entry",
	  IN_SPEC(flags), .bit = CUCKOO_SET_COUNTERS },
	{ "netmask", "V4,V6", "cut the first address to these prefix lengths",
	  parse_netmask, format_netmask, IN_SPEC(netmask) },
	{ "quota", "SIZE", "drop an entry's packets after so many bytes",
	  parse_quota, format_quota },
	{ "rate", "RATE", "make a meter: 20/s, 6/30s, 20Mbit/s, 2MB/s...",
	  parse_rate, format_rate },
	{ "burst", "N|SIZE", "what a meter's key may send at once", parse_burst,
	  format_burst, .traits = OPTION_COUNT },
	{ "filter", NULL, "keep fingerprints: small, but approximate",
	  IN_SPEC(flags), .bit = CUCKOO_SET_FILTER },
	{ "capacity", "N", "the keys that the filter must hold", parse_capacity,
	  format_capacity, .traits = OPTION_COUNT },
	{ "bits", "8|12|16", "bits in a fingerprint (default 16)", parse_bits,
	  format_u32, IN_SPEC(bits) },
	{},
};

void spec_settle_burst(struct cuckoo_spec *spec)
{
	if (!spec->rate_unit)
		spec->burst = spec->burst ?:
				      MIN(spec->rate.count, CUCKOO_RATE_MAX);
	else if (!spec->burst)
		burst_set_bytes(spec,
				MAX(rate_over(spec, 1), BURST_BYTES_DEFAULT));
	else if (!spec->burst_unit && spec->burst >= BARE_BYTES_MIN)
		burst_set_bytes(spec, spec->burst);
}

void spec_complete(struct cuckoo_spec *spec)
{
	if (!spec->fields[0])
		spec->fields[0] = CUCKOO_FIELD_SADDR;
	if (spec->action.type == CUCKOO_ACTION_DEFAULT)
		spec->action.type = spec_has_quota(spec) ? CUCKOO_ACTION_PASS :
							   CUCKOO_ACTION_DROP;
	if (spec_is_filter(spec))
		spec->bits = spec->bits ?: DEFAULT_BITS;
	if (spec_is_meter(spec)) {
		spec_settle_burst(spec);
		spec->limit = spec->limit ?: METER_LIMIT;
	}
}

static const char *meter_check(const struct cuckoo_spec *spec)
{
	if (spec_is_filter(spec))
		return "a set cannot be both a filter and a meter; leave out '--filter' or '--rate'";
	if (spec_has_quota(spec))
		return "a meter keeps nothing but tokens; leave out '--quota', or give it to another set";
	if (spec->rate_unit && !spec->burst_unit)
		return "the rate is in bytes, so '--burst' is a size; write it like 64KiB";
	if (!spec->rate_unit &&
	    (spec->burst_unit || spec->burst > CUCKOO_RATE_MAX))
		return "the rate is in packets, so '--burst' is a number of packets from 1 to 1000000";
	if (spec->timeout)
		return "a meter forgets a key once it is under the rate; leave out '--timeout'";
	if (spec->flags & CUCKOO_SET_COUNTERS)
		return "a meter keeps nothing but tokens; leave out '--counters'";
	if (spec->flags & CUCKOO_SET_EVICT)
		return "a full meter always makes room; leave out '--evict'";
	return spec->limit ? NULL :
			     "a meter needs a '--limit'; give one above 0";
}

const char *spec_check(const struct cuckoo_spec *spec)
{
	if (spec->netmask[0] && !fields_first_address(spec->fields))
		return "the key has no address for '--netmask' to cut; leave it out";
	if (spec_is_meter(spec))
		return meter_check(spec);
	if (spec->burst)
		return "'--burst' is for meters; leave it out, or add --rate";
	if (spec_has_quota(spec) && spec_is_filter(spec))
		return "a filter keeps nothing but fingerprints; leave out '--quota'";
	if (spec_has_quota(spec) && !(spec->flags & CUCKOO_SET_COUNTERS))
		return "'--quota' needs the counters; end it too, with --quota 0";
	if (spec_is_filter(spec) && spec->flags & CUCKOO_SET_EVICT)
		return "a filter has no timeouts to evict by; leave out '--evict'";
	if (spec->flags & CUCKOO_SET_EVICT && !spec->limit)
		return "'--evict' is for a set that can be full; give it a --limit";
	if (spec_is_filter(spec) && spec->timeout)
		return "a filter keeps nothing but fingerprints; leave out '--timeout'";
	if (spec_is_filter(spec) && spec->flags & CUCKOO_SET_COUNTERS)
		return "a filter keeps nothing but fingerprints; leave out '--counters'";
	return NULL;
}

const char *comment_check(const char *text)
{
	if (strlen(text) >= CUCKOO_TEXT_SIZE)
		return "is longer than 255 bytes; shorten the comment";
	for (; *text; text += utf8_length(text)) {
		if (!utf8_length(text))
			return "is not UTF-8; write the comment in that encoding";
		if (is_control(text))
			return "has a control character; write the comment as plain text";
	}
	return NULL;
}

static const char *parse_comment(void *comment, const char *text)
{
	*(const char **)comment = *text ? text : NULL;
	return comment_check(text);
}

/*
 * Another program may have given the kernel bytes that are no text. Spelled out,
 * they must still fit in a comment, to be read back.
 */
static bool format_comment(const void *member, struct buffer *out)
{
	const char *const *comment = member;
	DECLARE_BUFFER(clean, CUCKOO_TEXT_SIZE);

	text_clean(&clean, *comment ?: "");
	buffer_add(out, clean.text);
	return *comment;
}

static const char *parse_count(void *member, const char *text)
{
	return parse_up_to(member, text, UINT64_MAX);
}

/* The counts have no formatter: they are written together, zeros too. */
#define IN_ENTRY(member) OPTION_AT(struct entry, member)

const struct option_row entry_options[] = {
	{ "action", "ACTION", ACTION_WORDS, parse_action, format_action,
	  IN_ENTRY(action) },
	{ "timeout", "TIME", TIMEOUT_HELP, parse_timeout, format_timeout,
	  IN_ENTRY(timeout) },
	{ "comment", "TEXT", "a remark of up to 255 bytes", parse_comment,
	  format_comment, IN_ENTRY(comment), .traits = OPTION_QUOTED },
	{ "packets", "N", NULL, parse_count, IN_ENTRY(packets) },
	{ "bytes", "N", NULL, parse_count, IN_ENTRY(bytes) },
	{},
};

void counts_format(struct buffer *out, const struct entry *entry)
{
	buffer_add(out, " packets=");
	buffer_number(out, entry->packets);
	buffer_add(out, " bytes=");
	buffer_number(out, entry->bytes);
}

void entry_format(struct buffer *out, const struct cuckoo_spec *spec,
		  const struct entry *entry)
{
	DECLARE_BUFFER(comment, CUCKOO_TEXT_SIZE);
	struct entry shown = *entry;
	char key[TEXT_MAX];

	if (entry->comment) {
		text_show(&comment, entry->comment);
		shown.comment = comment.text;
	}
	if (entry->timeout == CUCKOO_TIMEOUT_NEVER && !spec->timeout)
		shown.timeout = CUCKOO_TIMEOUT_DEFAULT;
	buffer_add(out, key_format(key, spec->fields, &entry->key));
	if (shown.action.type || shown.timeout || shown.comment)
		options_format(out, entry_options, &shown, OPTIONS_SAVED);
	if (spec->flags & CUCKOO_SET_COUNTERS)
		counts_format(out, entry);
}
