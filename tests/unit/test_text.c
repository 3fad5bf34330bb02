// SPDX-License-Identifier: GPL-2.0
/* Keys, actions and durations, as the command line takes them. */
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
	error = key_parse(text, fields, !fields[1], &parsed, &cleared);
	if (!error)
		stpcpy(out + key_format(out, fields, &parsed),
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
	KEY("ip", "::ffff:192.0.2.0/120", "::ffff:192.0.2.0/120");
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
	KEY("flow", "tcp,192.0.2.0/24,1,192.0.2.1,2",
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
