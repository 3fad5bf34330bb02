// SPDX-License-Identifier: GPL-2.0
/* The reader of "ipset save". tests/e2e/test_import.py tries the real thing. */
#include "read/ipset.h"
#include "unit.h"

struct printer {
	FILE *out;
	__u8 fields[CUCKOO_FIELDS_MAX];
};

static bool define(void *context, const char *set, struct cuckoo_spec_ext *spec,
		   uint64_t line)
{
	char fields[TEXT_MAX], action[TEXT_MAX];
	struct printer *printer = context;

	memcpy(printer->fields, spec->fields, sizeof(spec->fields));
	fields_format(fields, spec->fields);
	action_format(action, &spec->action);
	fprintf(printer->out, "%s %s %s %u%s;", set, fields, action,
		spec->timeout,
		spec->flags & CUCKOO_SET_COUNTERS ? " counters" : "");
	return true;
}

static bool add(void *context, const char *set, const struct entry *entry,
		uint64_t line)
{
	struct printer *printer = context;

	fprintf(printer->out, " %s ", set);
	entry_print(printer->out, printer->fields, entry);
	return true;
}

static const char *import(const char *text)
{
	static const struct ipset_sink sink = { define, add };
	static char outcome[1 << 16];
	struct printer printer = { .out = fmemopen(outcome, sizeof(outcome),
						   "w") };
	FILE *in = fmemopen((char *)text, strlen(text), "r");
	struct ipset_report report = {};
	bool good = ipset_read(in, "f", &sink, &printer, &report);

	fclose(printer.out);
	fclose(in);
	if (!good)
		sprintf(outcome, "!%s", report.error);
	return outcome;
}

#define IMPORTS(text, want) OUTCOME(text, import(text), want)

TEST(each_ipset_type_gets_its_key)
{
	IMPORTS("create s hash:ip family inet hashsize 1024 maxelem 65536 bucketsize 12 initval 0x6f99ac7b\nadd s 192.0.2.7\n",
		"s ip drop 0; s 192.0.2.7");
	IMPORTS("create s hash:net family inet6\nadd s 2001:db8::/32\nadd s 2001:db8::7 nomatch\n",
		"s ip drop 0; s 2001:db8::/32 s 2001:db8::7 action=pass");
	IMPORTS("create s hash:mac\nadd s 02:00:5E:10:00:01\n",
		"s mac drop 0; s 02:00:5e:10:00:01");
	IMPORTS("create s hash:ip,mac\nadd s 192.0.2.7,02:00:5E:10:00:01\n",
		"s saddr,smac drop 0; s 192.0.2.7,02:00:5e:10:00:01");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7,22\nadd s 192.0.2.7,gre:0\n",
		"s saddr,proto,dport drop 0; s 192.0.2.7,tcp,22 s 192.0.2.7,gre,0");
	IMPORTS("create s hash:ip,port,ip family inet6\nadd s 2001:db8::7,udp:53,2001:db8::1\n",
		"s saddr,proto,dport,daddr drop 0; s 2001:db8::7,udp,53,2001:db8::1");
}

TEST(ipset_options_are_carried_over)
{
	IMPORTS("create s hash:ip timeout 300 counters comment\nadd s 192.0.2.7 timeout 0 packets 2 bytes 120 comment \"a # nomatch\"\nadd s 192.0.2.8 comment \"\" timeout 61\n",
		"s ip drop 300 counters; s 192.0.2.7 timeout=0 packets=2 bytes=120 s 192.0.2.8 timeout=1m1s");
	IMPORTS("create s hash:ip netmask 64 family inet6\nadd s 2001:db8::7\n",
		"s ip drop 0; s 2001:db8::/64");
	IMPORTS("create s hash:ip bitmask 255.255.255.0\nadd s 192.0.2.0\n",
		"s ip drop 0; s 192.0.2.0/24");
	IMPORTS("create s hash:ip skbinfo\nadd s 192.0.2.7 skbmark 0x10/0xf0\n",
		"s ip pass 0; s 192.0.2.7 action=mark=0x10/0xf0");
	IMPORTS("\ufeff# mine\r\ncreate a hash:ip -exist\r\n\r\ncreate A hash:ip\r\n-! add a 192.0.2.7\r\nCOMMIT",
		"a ip drop 0;A ip drop 0; a 192.0.2.7");
}

TEST(what_a_set_cannot_express_is_refused_by_name)
{
	IMPORTS("create s hash:ip\ncreate t hash:net,port\n",
		"!f:2: set 't' is of type 'hash:net,port'");
	IMPORTS("create s:1 hash:ip\n", "!'s:1'");
	IMPORTS("create s hash:ip bitmask 255.255.0.255\n",
		"!'bitmask 255.255.0.255' is no prefix mask");
	IMPORTS("create s hash:ip,port netmask 24\n",
		"!'netmask 24' cannot be imported");
	IMPORTS("create s hash:ip markmask 1\n", "!'markmask' is a set option");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7,icmp:echo-request\n",
		"!ICMP type");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7,dccp:0\n",
		"!every DCCP port");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.0/24,tcp:1\n",
		"!covers several addresses");
	IMPORTS("create s hash:ip family inet6\nadd s ::ffff:192.0.2.7\n",
		"!IPv4-mapped");
	IMPORTS("create s hash:ip skbinfo\nadd s 192.0.2.7 skbprio 1:10\n",
		"!'skbprio' is an entry option");
	IMPORTS("create s hash:ip skbinfo\nadd s 192.0.2.7 skbmark 0x1/0x2\n",
		"!outside its mask");
	IMPORTS("create s hash:net skbinfo\nadd s 192.0.2.7 nomatch\n",
		"!makes no exception");
}

TEST(a_damaged_dump_is_refused)
{
	static char many[30 * (CUCKOO_SETS_MAX + 1)];
	char *at = many;

	IMPORTS("Name: s\n", "!not a create or add line");
	IMPORTS("add s 192.0.2.7\n", "!no create line");
	IMPORTS("create s hash:ip\ncreate s hash:ip\n", "!created twice");
	IMPORTS("create s hash:ip family\n", "!not a family");
	IMPORTS("create s hash:ip\nadd s\n", "!other than an address");
	IMPORTS("create s hash:ip\nadd s 2001:db8::7\n", "!family");
	IMPORTS("create s hash:ip\nadd s 192.0.2.7,tcp:22\n",
		"!parts of its set's type");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7\n",
		"!parts of its set's type");
	IMPORTS("create s hash:ip\nadd s 192.0.2.7 packets 1\n",
		"!with counters");
	IMPORTS("create s hash:ip\nadd s 192.0.2.7 timeout 4294967297\n",
		"!too large");
	IMPORTS("create s hash:ip\nadd s 192.0.2.7 timeout", "!cut off");
	IMPORTS("create s hash:net\nadd s 198.51.100.0/2", "!cut off");
	for (int i = 0; i <= CUCKOO_SETS_MAX; i++)
		at += sprintf(at, "create s%d hash:ip\n", i);
	IMPORTS(many, "!f:1025: a namespace holds at most 1024 sets");
}
