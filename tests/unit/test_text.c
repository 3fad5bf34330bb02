// SPDX-License-Identifier: GPL-2.0
/* Keys, actions and durations, as the command line takes them. */
#include "text/model.h"
#include "text/range.h"
#include "text/word.h"
#include "unit.h"

static char out[2 * TEXT_MAX];

static const char *outcome(const char *error)
{
	if (error)
		sprintf(out, "!%s", error);
	return out;
}

static const char *key(const char *kind, const char *text)
{
	__u8 fields[CUCKOO_FIELDS_MAX];
	struct key parsed;
	const char *error;
	bool cleared;

	EXPECT(!fields_parse(kind, fields));
	error = key_parse(text, fields, true, &parsed, &cleared);
	if (!error)
		sprintf(out, "%s%s", key_format(TEXT_BUFFER, fields, &parsed),
			cleared ? " cleared" : "");
	return outcome(error);
}

#define KEY(kind, text, want) OUTCOME(text, key(kind, text), want)

static const char *action(const char *text)
{
	struct cuckoo_action parsed = {};
	const char *error = action_parse(text, &parsed);

	action_format(out, &parsed);
	return outcome(error);
}

#define ACTION(text, want) OUTCOME(text, action(text), want)

static const char *duration(const char *text)
{
	__u32 seconds = 0;
	const char *error = duration_parse(text, &seconds);

	sprintf(out, seconds == CUCKOO_TIMEOUT_NEVER ? "never" : "%u", seconds);
	return outcome(error);
}

#define DURATION(text, want) OUTCOME(text, duration(text), want)

static const char *fields_of(const char *text)
{
	__u8 fields[CUCKOO_FIELDS_MAX];
	const char *error = fields_parse(text, fields);

	fields_format(out, fields);
	return outcome(error);
}

#define FIELDS(text, want) OUTCOME(text, fields_of(text), want)

TEST(fields_keep_their_order_and_have_names)
{
	FIELDS("saddr", "ip");
	FIELDS("SMAC", "mac");
	FIELDS("proto,saddr,sport,daddr,dport", "flow");
	FIELDS("vlan, mac", "vlan,smac");
	FIELDS("flow,dmac,vlan,mac",
	       "proto,saddr,sport,daddr,dport,dmac,vlan,smac");
	FIELDS("flow,dmac,vlan,mac,dev", "!over 8 fields");
	FIELDS("flow,ip", "!twice");
	FIELDS("saddr,", "!not a kind of key");
	FIELDS("", "!not a kind of key");
}

TEST(addresses_are_read_in_every_form)
{
	KEY("ip", "0.0.0.0", "0.0.0.0");
	KEY("ip", "::", "::");
	KEY("ip", "192.000.002.010", "192.0.2.10");
	KEY("ip", " 192.0.2.7 ", "192.0.2.7");
	KEY("ip", "2001:0DB8:0:0:0:0:0:7", "2001:db8::7");
	KEY("ip", "[2001:db8::7]", "2001:db8::7");
	KEY("ip", "fe80::1%eth0", "fe80::1");
	KEY("ip", "::ffff:192.0.2.7", "192.0.2.7");
	KEY("ip", "::FFFF:c000:207/128", "192.0.2.7");
	KEY("ip", "::ffff:192.0.2.0/120", "192.0.2.0/24");
	KEY("ip", "::ffff:0:0/96", "::ffff:0.0.0.0/96");
	KEY("ip", "192.0.2.7/32", "192.0.2.7");
	KEY("ip", "0.0.0.0/0", "0.0.0.0/0");
	KEY("ip", "::/0", "::/0");
	KEY("ip", "192.0.2.0/255.255.255.128", "192.0.2.0/25");
	KEY("daddr", "192.0.2.7/24", "192.0.2.0/24 cleared");
	KEY("ip", "2001:db8:ffff::/33", "2001:db8:8000::/33 cleared");
}

TEST(bad_addresses_are_refused)
{
	static const char *const bad[] = {
		"",
		"192.0.2",
		"192.0.2.256",
		"192.0.2.7.",
		"192.0.2.0007",
		"3221225991",
		"0xc0.0.2.7",
		"localhost",
		"2001:db8::7::1",
		"192.0.2.7 192.0.2.8",
		"fe80::1%",
		"[2001:db8::7",
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		KEY("ip", bad[i], "!not an IP address");
	KEY("ip", "192.0.2.0/33", "!/0 to /32");
	KEY("ip", "192.0.2.0/", "!/0 to /32");
	KEY("ip", "192.0.2.0/-1", "!/0 to /32");
	KEY("ip", "192.0.2.0/4294967320", "!/0 to /32");
	KEY("ip", "2001:db8::/129", "!/0 to /128");
	KEY("ip", "192.0.2.0/255.0.255.0", "!no netmask");
	KEY("ip", "192.0.2.7/0.0.0.0", "!no netmask");
	KEY("ip", "192.0.2.7:80", "!has a port");
	KEY("ip", "192.0.2.1-192.0.2.9", "!is a range");
	KEY("ip", "192.0.2.1,192.0.2.9", "!more fields");
}

TEST(macs_are_read_in_every_form)
{
	static const char *const good[] = {
		"02:00:5E:10:00:01", "02-00-5E-10-00-01", "0200.5e10.0001",
		"2:0:5e:10:0:1",     "0200-5e10-0001",	  "02005e-100001",
	};
	static const char *const bad[] = {
		"02:00:5e:10:00",	"02:00:5e:10:00:01:02",
		"02:00:5e-10:00:01",	"02:00:5e:10:00:",
		":00:5e:10:00:01",	"02:00:5e:10:00:001",
		"0200.5e10.001",	"02:00:5e:10:00:0g",
		"02:00:5e:10:00:01/24", "02.00.5e.10.00.01",
	};

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		KEY("mac", good[i], "02:00:5e:10:00:01");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		KEY("mac", bad[i], "!not a MAC");
}

#define FLOW "tcp,192.0.2.7,40000,198.51.100.1,443"
#define TUPLES \
	"src=192.0.2.7 dst=198.51.100.1 sport=40000 dport=443 src=198.51.100.1 dst=203.0.113.1 sport=443 dport=1024 [ASSURED] mark=0 use=1"

TEST(flows_are_read_in_every_form)
{
	KEY("flow", "6, 192.0.2.7, 40000, 198.51.100.1, 443", FLOW);
	KEY("flow", "TCP,192.0.2.7:40000,198.51.100.1:443", FLOW);
	KEY("flow", "tcp 192.0.2.7:40000->198.51.100.1:443", FLOW);
	KEY("flow", "tcp [2001:db8::7]:40000 -> [2001:db8::1]:443",
	    "tcp,2001:db8::7,40000,2001:db8::1,443");
	KEY("flow", "icmp 192.0.2.7 -> 198.51.100.1",
	    "icmp,192.0.2.7,0,198.51.100.1,0");
	KEY("daddr,saddr", "192.0.2.7 -> 198.51.100.1",
	    "198.51.100.1,192.0.2.7");
	KEY("flow", "tcp      6 431999 ESTABLISHED " TUPLES, FLOW);
	KEY("flow", "ipv4     2 tcp      6 431999 ESTABLISHED " TUPLES, FLOW);
	KEY("flow",
	    "[1790000000.123456]\t    [NEW] tcp      6 120 SYN_SENT " TUPLES,
	    FLOW);
	KEY("dport,saddr", "tcp 6 1 CLOSE " TUPLES, "443,192.0.2.7");
	KEY("flow",
	    "icmp 1 29 src=192.0.2.7 dst=192.0.2.1 type=8 code=0 id=7 src=192.0.2.1 dst=192.0.2.7",
	    "icmp,192.0.2.7,0,192.0.2.1,0");
	KEY("flow", "unknown  253 580 src=192.0.2.7 dst=192.0.2.1 [UNREPLIED]",
	    "253,192.0.2.7,0,192.0.2.1,0");
}

TEST(keys_that_no_packet_has_are_refused)
{
	KEY("flow", "tcp,192.0.2.7,1,2001:db8::1,2", "!mixes IPv4 and IPv6");
	KEY("flow", "esp,192.0.2.7,1,192.0.2.1,2", "!write port 0");
	KEY("flow", "tcp,192.0.2.1,1,192.0.2.0/24,2",
	    "!covers several addresses");
	KEY("flow", "tcp 192.0.2.0/24:1 -> 192.0.2.1:2",
	    "!covers several addresses");
	KEY("flow", "tcp,192.0.2.7,65536,192.0.2.1,2", "!bad port");
	KEY("flow", "256,192.0.2.7,0,192.0.2.1,0", "!bad protocol");
	KEY("flow", "tcp,192.0.2.7,1,192.0.2.1", "!fewer fields");
	KEY("flow", FLOW ",1", "!more fields");
	KEY("flow", "tcp 192.0.2.7 -> 192.0.2.1:2",
	    "!lacks a protocol or port");
	KEY("flow", "Dec 25 17:00:00 kernel: " TUPLES,
	    "!lacks a protocol or port");
	KEY("vlan,smac", "4096,02:00:5e:10:00:01", "!bad VLAN");
}

TEST(actions_are_read_and_written)
{
	ACTION("drop", "drop");
	ACTION("ACCEPT", "accept");
	ACTION("reject", "reject");
	ACTION("mark", "!not an action");
	ACTION("pass", "pass");
	ACTION("mark=0", "mark=0x0");
	ACTION("mark=010", "mark=0xa");
	ACTION("mark=0x10/240", "mark=0x10/0xf0");
	ACTION("mark=4294967295", "mark=0xffffffff");
	ACTION("mark=4294967296", "!not a mark");
	ACTION("mark=-1", "!not a mark");
	ACTION("mark=1/", "!not a mark");
	ACTION("mark=1/0xf0", "!outside its mask");
	ACTION("mark=0/0", "!mask of 0");
	ACTION("default", "!not an action");
}

TEST(durations_never_wrap)
{
	static const char *const bad[] = { "",	   "h",	   "1h30", "30m1h",
					   "1h1h", "1.5h", "1M",   "+5",
					   " 5",   "0x10" };

	DURATION("90", "90");
	DURATION("1h30m", "5400");
	DURATION("4w", "2419200");
	DURATION("1y", "31536000");
	DURATION("3653d", "315619200");
	DURATION("0", "never");
	DURATION("-1", "never");
	DURATION("3653d1s", "!longer than 10 years");
	DURATION("4294967297", "!longer than 10 years");
	DURATION("18446744073709551617s", "!longer than 10 years");
	DURATION("7102w", "!longer than 10 years");
	DURATION("-2", "!negative");
	DURATION("-1h", "!negative");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		DURATION(bad[i], "!not a duration");
	duration_format(out, 30 * 86400 + 61);
	OUTCOME("30 days", out, "30d1m1s");
}

TEST(numbers_are_never_octal_or_signed)
{
	uint64_t number;

	EXPECT(!number_parse("010", 10, &number) && number == 10);
	EXPECT(!number_parse("0xffffffffffffffff", UINT64_MAX, &number) &&
	       number == UINT64_MAX);
	OUTCOME("2^64",
		outcome(number_parse("18446744073709551616", UINT64_MAX,
				     &number)),
		"!too large");
	OUTCOME("11", outcome(number_parse("11", 10, &number)), "!too large");
	OUTCOME("-1", outcome(number_parse("-1", UINT64_MAX, &number)),
		"!not a number");
	OUTCOME("0x", outcome(number_parse("0x", UINT64_MAX, &number)),
		"!not a number");
}

TEST(quoting_leaves_no_control_character)
{
	char junk[1000] = {}, quoted[TEXT_MAX];

	OUTCOME("escape", text_quote(quoted, "a\033[2J\x9b\x7f", 7),
		"a\\x1b[2J\\x9b\\x7f");
	text_quote(quoted, junk, sizeof(junk));
	OUTCOME("zeros", quoted + strlen(quoted) - 7, "\\x00...");
}

TEST(what_is_written_is_read_back)
{
	for (int i = 0; i < 20000; i++) {
		__u8 fields[CUCKOO_FIELDS_MAX], fields_back[CUCKOO_FIELDS_MAX];
		struct entry entry, back = {};
		char text[TEXT_MAX];

		random_fields(fields);
		fields_format(text, fields);
		EXPECT(!fields_parse(text, fields_back) &&
		       !memcmp(fields, fields_back, sizeof(fields)));

		entry = random_entry(fields);
		back.packets = entry.packets;
		back.bytes = entry.bytes;
		if (entry.action.type && action_format(text, &entry.action))
			EXPECT(!action_parse(text, &back.action));
		if (entry.timeout && duration_format(text, entry.timeout))
			EXPECT(!duration_parse(text, &back.timeout));
		key_format(text, fields, &entry.key);
		EXPECT(!key_parse(text, fields, true, &back.key, NULL));
		OUTCOME(text,
			memcmp(&entry, &back, sizeof(entry)) ? "changed" :
							       "same",
			"same");
	}
}

static unsigned __int128 number_of(const struct address *address)
{
	unsigned __int128 number = 0;

	for (unsigned int i = 0; i < address_bits(address) / 8; i++)
		number = number << 8 | address->bytes[i];
	return number;
}

TEST(a_range_becomes_the_fewest_prefixes_that_cover_it_exactly)
{
	for (int i = 0; i < 3000; i++) {
		struct address ends[2] = { { .family = i % 2 ? 4 : 6 } },
			       prefix;
		unsigned int size = address_bits(ends) / 8,
			     same = random_below(size + 1);
		unsigned __int128 next, first, last;
		bool more, swap;

		ends[1] = ends[0];
		for (unsigned int n = 0; n < size; n++) {
			ends[0].bytes[n] = i % 3 ? random_below(256) : 0;
			ends[1].bytes[n] = n < same ? ends[0].bytes[n] :
					   i % 5    ? random_below(256) :
						      255;
		}
		swap = number_of(&ends[0]) > number_of(&ends[1]);
		first = number_of(&ends[swap]);
		last = number_of(&ends[!swap]);
		next = first;
		do {
			unsigned __int128 host, wider;

			more = range_take(&ends[swap], &ends[!swap], &prefix);
			host = prefix.host_bits ?
				       ~(unsigned __int128)0 >>
					       (128 - prefix.host_bits) :
				       0;
			wider = host << 1 | 1;
			if (!EXPECT(number_of(&prefix) == next &&
				    !(next & host) && (next | host) <= last))
				return;
			EXPECT(wider == host || (next & ~wider) < first ||
			       (next | wider) > last);
			EXPECT(more == ((next | host) < last));
			next += host + 1;
		} while (more);
	}
}

TEST(the_first_address_takes_a_prefix_and_a_device_any_name)
{
	KEY("saddr,proto,dport", "10.0.0.0/8,tcp,443", "10.0.0.0/8,tcp,443");
	KEY("daddr,saddr", "10.1.0.0/8,192.0.2.7",
	    "10.0.0.0/8,192.0.2.7 cleared");
	KEY("dev,smac,saddr", "tap-1,2:0:5e:10:0:1,2001:db8:1::/64",
	    "tap-1,02:00:5e:10:00:01,2001:db8:1::/64");
	KEY("dev,vlan", "a\\x2cb\"\xc3\xa9,7", "a\\x2cb\\x22\\xc3\\xa9,7");
	KEY("dev", "sixteen-letters!", "!bad device name");
	KEY("dev", "a\\b", "!bad device name");
	KEY("dev,ip", ",192.0.2.7", "!bad device name");
}

struct expanded {
	__u8 fields[CUCKOO_FIELDS_MAX];
	struct buffer text;
	unsigned int count;
};

static bool note_key(void *context, const struct key *key)
{
	struct expanded *expanded = context;
	char text[TEXT_MAX];

	buffer_separate(&expanded->text, " ");
	buffer_add(&expanded->text, key_format(text, expanded->fields, key));
	return ++expanded->count;
}

/* The keys, or if they are many, how many. */
static const char *expand(const char *kind, bool prefixes, const char *text)
{
	struct expanded all = { .text = buffer_on(out, sizeof(out)) };
	struct key_range range;
	const char *error;

	EXPECT(!fields_parse(kind, all.fields));
	error = range_parse(text, all.fields, prefixes, &range, NULL);
	if (!error)
		EXPECT(range_expand(&range, all.fields, prefixes, note_key,
				    &all));
	if (all.count > 9)
		sprintf(out, "%u", all.count);
	return outcome(error);
}

#define RANGE(kind, prefixes, text, want) \
	OUTCOME(text, expand(kind, prefixes, text), want)

TEST(ranges_become_entries_up_to_the_limit)
{
	RANGE("ip", true, "192.0.2.1-192.0.2.4",
	      "192.0.2.1 192.0.2.2/31 192.0.2.4");
	RANGE("ip", true, "0.0.0.0-255.255.255.255", "0.0.0.0/0");
	RANGE("ip", false, "192.0.2.255-192.0.3.1",
	      "192.0.2.255 192.0.3.0 192.0.3.1");
	RANGE("ip,dport", true, "10.0.0.0/8,65534-65535",
	      "10.0.0.0/8,65534 10.0.0.0/8,65535");
	RANGE("dport,ip", true, "1-2,::2-::4",
	      "1,::2/127 1,::4 2,::2/127 2,::4");
	RANGE("daddr,saddr", true, "::/0,::2-::3", "::/0,::2 ::/0,::3");
	RANGE("dport", false, "0-65535", "65536");
	RANGE("sport,dport", false, "1-256,1-256", "65536");
	RANGE("sport,dport", false, "1-256,0-256", "!over 65,536");
	RANGE("ip", false, "::-ffff::", "!over 65,536");
	RANGE("dport", false, "9-8", "!ends before");
	RANGE("ip", true, "192.0.2.9-192.0.2.1", "!ends before");
	RANGE("ip", true, "192.0.2.9-::1", "!mixes IPv4");
	RANGE("proto,dport", false, "icmp,0-1", "!write port 0");
}

TEST(a_comment_is_utf8_with_no_control_character)
{
	static const char *const bad[] = { "\xff",
					   "\xc3",
					   "\xc0\xaf",
					   "\xed\xa0\x80",
					   "\xf4\x90\x80\x80",
					   "\xe2\x82" };

	EXPECT(!comment_check("caf\xc3\xa9 \xe2\x82\xac \xf0\x9f\x90\xa6"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		OUTCOME(bad[i], outcome(comment_check(bad[i])), "!not UTF-8");
	OUTCOME("tab", outcome(comment_check("a\tb")), "!control");
	OUTCOME("CSI", outcome(comment_check("\xc2\x9b")), "!control");
}

TEST(any_text_is_one_word_in_quotes)
{
	for (int i = 0; i < 5000; i++) {
		char text[8] = "", *rest;
		DECLARE_BUFFER(line, TEXT_MAX);

		for (int n = random_below(sizeof(text)); n--;)
			text[n] = "a \"'\\#$="[random_below(8)];
		word_quote(&line, text);
		buffer_add(&line, " next # not");
		rest = line.text;
		EXPECT(!strcmp(word_next(&rest, true), text));
		EXPECT(!strcmp(word_next(&rest, true), "next"));
		EXPECT(!word_next(&rest, true) && rest);
	}
}

TEST(a_buffer_is_cut_to_fit)
{
	DECLARE_BUFFER(text, 4);

	buffer_add(&text, "ab");
	buffer_printf(&text, "%d", 12345);
	buffer_number(&text, 99);
	buffer_add(&text, "cd");
	EXPECT(text.length == 3 && !strcmp(text.text, "ab1"));
}
