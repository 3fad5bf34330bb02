// SPDX-License-Identifier: GPL-2.0
/* The readers of dumps. tests/e2e/test_import.py tries the real programs. */
#include "import/dump.h"
#include "text/model.h"
#include "unit.h"

static char sets_bytes[1 << 16], faults_bytes[1 << 18];
static struct buffer sets, faults;

static bool define(void *context, struct dump_set *set)
{
	DECLARE_BUFFER(spec, BUFFER_LINE);

	options_format(&spec, spec_options, &set->spec, OPTIONS_SAVED);
	buffer_printf(&sets, "%s %s%s%s;", set->name, spec.text,
		      set->by_destination ? " (dst)" : "",
		      set->inverted ? " (inverted)" : "");
	return true;
}

static bool add(void *context, struct dump_set *set, const struct entry *entry)
{
	char text[BUFFER_LINE];
	FILE *out = fmemopen(text, sizeof(text), "w");

	entry_print(out, set->spec.fields, entry);
	fclose(out);
	buffer_printf(&sets, " %s %s", set->name, text);
	return true;
}

static void refuse(void *context, const char *sentence)
{
	buffer_printf(&faults, "!%s\n", sentence);
}

static struct dump dump;

static const char *import(const char *text, const char *only)
{
	static const struct dump_sink sink = { define, add, refuse };
	FILE *in = fmemopen((char *)text, strlen(text), "r");
	bool good;

	sets = buffer_on(sets_bytes, sizeof(sets_bytes));
	faults = buffer_on(faults_bytes, sizeof(faults_bytes));
	dump = (struct dump){ .sink = &sink, .only = only };
	good = dump_read(&dump, in, "f");
	fclose(in);
	refuse(NULL, dump.error);
	return good ? sets.text : faults.text;
}

#define IMPORTS(text, want) OUTCOME(text, import(text, NULL), want)

TEST(each_ipset_type_gets_its_key)
{
	IMPORTS("create s hash:ip family inet hashsize 1024 maxelem 65536 bucketsize 12 initval 0x6f99ac7b\nadd s 192.0.2.7\n",
		"s key=ip action=drop; s 192.0.2.7");
	IMPORTS("create s hash:net family inet6\nadd s 2001:db8::/32\nadd s 2001:db8::7 nomatch\n",
		"s key=ip action=drop; s 2001:db8::/32 s 2001:db8::7 action=pass");
	IMPORTS("create s hash:mac\nadd s 02:00:5E:10:00:01\n",
		"s key=mac action=drop; s 02:00:5e:10:00:01");
	IMPORTS("create s hash:ip,mac\nadd s 192.0.2.7,02:00:5E:10:00:01\n",
		"s key=saddr,smac action=drop; s 192.0.2.7,02:00:5e:10:00:01");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7,22\nadd s 192.0.2.7,gre:0\n",
		"s key=saddr,proto,dport action=drop; s 192.0.2.7,tcp,22 s 192.0.2.7,gre,0");
	IMPORTS("create s hash:ip,port,ip family inet6\nadd s 2001:db8::7,udp:53,2001:db8::1\n",
		"s key=saddr,proto,dport,daddr action=drop; s 2001:db8::7,udp,53,2001:db8::1");
	IMPORTS("create s hash:net,port\nadd s 192.0.2.0/24,udp:53\n",
		"s key=saddr,proto,dport action=drop; s 192.0.2.0/24,udp,53");
	IMPORTS("create s hash:ip,port,net\nadd s 192.0.2.7,udp:53,10.0.0.0/8\n",
		"s key=daddr,proto,dport,saddr action=drop; s 10.0.0.0/8,udp,53,192.0.2.7");
	IMPORTS("create s hash:net,iface\nadd s 0.0.0.0/0,eth0\n",
		"s key=saddr,dev action=drop; s 0.0.0.0/0,eth0");
	IMPORTS("create s hash:net,iface\nadd s 10.0.0.0/8,a\nadd s 10.0.0.0/8,b\nadd s 10.1.0.0/16,b\n",
		"s key=saddr,dev action=drop; s 10.0.0.0/8,a s 10.0.0.0/8,b s 10.1.0.0/16,b s 10.1.0.0/16,a action=pass");
	IMPORTS("create s bitmap:port range 0-1024\nadd s 80\n",
		"s key=dport action=drop; s 80");
}

TEST(ipset_options_are_carried_over)
{
	IMPORTS("create s hash:ip timeout 300 counters comment\nadd s 192.0.2.7 timeout 0 packets 2 bytes 120 comment \"a # nomatch\"\nadd s 192.0.2.8 comment \"\" timeout 61\n",
		"s key=ip action=drop timeout=5m counters; s 192.0.2.7 timeout=0 comment=\"a # nomatch\" packets=2 bytes=120 s 192.0.2.8 timeout=1m1s");
	IMPORTS("create s hash:ip netmask 64 family inet6\nadd s 2001:db8::7\n",
		"s key=ip action=drop netmask=32,64; s 2001:db8::/64");
	IMPORTS("create s hash:ip bitmask 255.255.255.0\nadd s 192.0.2.0\n",
		"s key=ip action=drop netmask=24,128; s 192.0.2.0/24");
	IMPORTS("create s hash:ip forceadd maxelem 9\n",
		"s key=ip action=drop limit=9 evict;");
	IMPORTS("create s hash:ip skbinfo\nadd s 192.0.2.7 skbmark 0x10/0xf0\n",
		"s key=ip action=pass; s 192.0.2.7 action=mark=0x10/0xf0");
	IMPORTS("\ufeff# mine\r\ncreate a hash:ip -exist\r\n\r\ncreate A hash:ip\r\n-! add a 192.0.2.7\r\nCOMMIT",
		"a key=ip action=drop;A key=ip action=drop; a 192.0.2.7");
}

TEST(what_a_set_cannot_express_is_refused_by_name)
{
	IMPORTS("create s hash:ip\ncreate t hash:net,net\n",
		"!f:2: set 't' is of type 'hash:net,net'");
	IMPORTS("create s:1 hash:ip\n", "s_1 key=ip action=drop;");
	IMPORTS("create s hash:ip bitmask 255.255.0.255\n",
		"!'bitmask 255.255.0.255' is no prefix mask");
	IMPORTS("create s bitmap:ip,mac\nadd s 192.0.2.7\n", "!has no MAC");
	IMPORTS("create s hash:net,iface\nadd s 192.0.2.7,physdev:eth0\n",
		"!bridge's port");
	IMPORTS("create s hash:net,iface\nadd s 192.0.2.7,eth wildcard\n",
		"!'wildcard' is an entry option");
	IMPORTS("create s hash:ip\nadd s 192.0.2.7 comment \"caf\xe9\"\n",
		"!not UTF-8");
	IMPORTS("create s hash:ip markmask 1\n", "!'markmask' is a set option");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7,icmp:echo-request\n",
		"!ICMP type");
	IMPORTS("create s hash:ip,port\nadd s 192.0.2.7,dccp:0\n",
		"!every DCCP port");
	IMPORTS("create s hash:ip,port,ip\nadd s 192.0.2.7,tcp:1,10.0.0.0/8\n",
		"!has a prefix where");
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

TEST(one_run_names_every_fault_and_only_passes_them_by)
{
	static const char text[] =
		"create a:1 list:set\nadd a:1 b\ncreate b hash:ip\nadd b ::1\nadd b 192.0.2.7\nadd b x\nadd c ::1\nadd c ::2\ncreate d hash:mac\n";
	static char many[20 * DUMP_FAULTS_MAX];
	char *at = stpcpy(many, "create s hash:ip\n");

	IMPORTS(text, "!f:1: set 'a_1' is of type 'list:set'");
	IMPORTS(text, "!f:4: '::1'");
	IMPORTS(text, "!f:6: 'x'");
	IMPORTS(text, "!f:7: 'c' has no create line");
	EXPECT(dump.faults == 4);
	OUTCOME(text, import(text, "d"), "d key=mac action=drop;");
	IMPORTS("192.0.2.7\n192.0.2.8\n", "!load reads plain lists");
	EXPECT(dump.faults == 1);
	for (int i = 0; i < 2 * DUMP_FAULTS_MAX; i++)
		at = stpcpy(at, "add s x\n");
	IMPORTS(many, "!f:1001: the rest was not read");
}

TEST(a_name_gives_no_action)
{
	IMPORTS("create ssh-Whitelist4 hash:ip\ncreate not_allowed hash:ip\ncreate untrusted hash:ip\n",
		"ssh-Whitelist4 key=ip action=drop;not_allowed key=ip action=drop;untrusted key=ip action=drop;");
}

/* Single quotes in @items stand for double ones. */
static const char *import_nft(const char *items)
{
	DECLARE_BUFFER(json, BUFFER_LINE);

	buffer_printf(&json, "{'nftables':[%s]}", items);
	for (char *at = json.text; *at; at++)
		*at = *at == '\'' ? '"' : *at;
	return import(json.text, NULL);
}

#define NFT(items, want) OUTCOME(items, import_nft(items), want)
#define SET(type, rest) \
	"{'set':{'family':'ip','table':'t','name':'s','type':" type rest "}}"
#define FOUR(elements) SET("'ipv4_addr'", ",'elem':[" elements "]")
#define PAYLOAD(protocol, field) \
	"{'payload':{'protocol':'" protocol "','field':'" field "'}}"
#define RULE(table, left, op, verdict)                   \
	",{'rule':{'family':'ip','table':'" table        \
	"','expr':[{'match':{'op':'" op "','left':" left \
	",'right':'@s'}},{'" verdict "':null}]}}"
#define SADDR PAYLOAD("ip", "saddr")

TEST(nft_elements_keep_their_extent_and_options)
{
	NFT(FOUR("{'prefix':{'addr':'192.0.2.0','len':24}},{'range':['10.0.0.1','10.0.0.3']}"),
	    "s key=ip action=drop; s 192.0.2.0/24 s 10.0.0.1 s 10.0.0.2/31");
	NFT(FOUR("{'elem':{'val':'10.0.0.1','timeout':60,'expires':0,'comment':'a'}},{'elem':{'val':'10.0.0.2','timeout':0}}"),
	    "s key=ip action=drop; s 10.0.0.1 timeout=1s comment=\"a\" s 10.0.0.2 timeout=0");
	NFT(SET("['inet_service','ipv6_addr','inet_service']",
		",'flags':'dynamic','size':5,'elem':[{'concat':[1,'::1',{'range':[2,3]}]}]"),
	    "s key=sport,saddr,dport action=drop limit=5; s 1,::1,2 s 1,::1,3");
	NFT(SET("{'typeof':" PAYLOAD("ip6", "daddr") "}", ",'elem':['::1']"),
	    "s key=ip action=drop (dst); s ::1");
}

TEST(nft_rules_give_a_set_its_action_and_its_ends)
{
	NFT(FOUR("") RULE("t", SADDR, "==", "accept"),
	    "s key=ip action=accept;");
	NFT(FOUR("") RULE("u", SADDR, "==", "accept"), "s key=ip action=drop;");
	NFT(FOUR("") RULE("t", SADDR, "!=", "drop"),
	    "s key=ip action=pass (inverted);");
	NFT(FOUR("") RULE("t", SADDR, "==", "drop")
		    RULE("t", SADDR, "==", "return"),
	    "s key=ip action=pass;");
	NFT(FOUR("") RULE("t", PAYLOAD("ip", "daddr"), "==", "reject"),
	    "s key=ip action=reject (dst);");
	NFT(SET("['ipv4_addr','inet_service']", "")
		    RULE("t",
			 "{'concat':[" PAYLOAD("ip", "daddr") "," PAYLOAD(
				 "tcp", "dport") "]}",
			 "==", "drop"),
	    "s key=daddr,dport action=drop;");
}

TEST(nft_twins_of_the_two_families_are_one_set)
{
	NFT(FOUR("'192.0.2.7'") "," SET("'ipv6_addr'", ",'elem':['::1']"),
	    "s key=ip action=drop; s 192.0.2.7 s ::1");
	NFT(FOUR("") "," FOUR(""), "!two sets that differ");
	NFT(FOUR("") "," SET("'ipv6_addr'", ",'timeout':5"),
	    "!two sets that differ");
}

TEST(what_nft_has_and_a_set_cannot_express_is_refused_by_name)
{
	NFT(SET("'mark'", ""), "!set 's': 'mark' is a type");
	NFT(SET("['ipv4_addr','ipv6_addr']", ""), "!is a type");
	NFT(SET("'ipv4_addr'", ",'map':'ipv4_addr'"),
	    "!only verdicts and marks");
	NFT(SET("'ipv4_addr'",
		",'map':'verdict','elem':[['10.0.0.1',{'jump':{}}]]"),
	    "!maps to something other");
	NFT(SET("'ipv4_addr'", ",'stmt':[{'limit':{}}]"), "!create --rate");
	NFT(SET("'ifname'", ",'elem':['eth*']"), "!wildcard");
	NFT(SET("'ipv6_addr'", ",'elem':['::ffff:192.0.2.7']"), "!IPv4-mapped");
	NFT(SET("['ipv4_addr','ipv4_addr']",
		",'elem':[{'concat':['10.0.0.1',{'prefix':{'addr':'10.0.0.0','len':8}}]}]"),
	    "!over 65,536");
	NFT(FOUR("'*'"), "!--miss");
	NFT(FOUR("{'prefix':{'addr':'192.0.2.0'}}"), "!other than an address");
	NFT(FOUR("{'elem':{'val':'10.0.0.1','quota':{}}}"), "!create --rate");
	NFT("{'add':{}}", "!holds commands");
	IMPORTS("[\"192.0.2.7\"]", "!load reads plain lists");
	IMPORTS("{\"nftables\":[", "!cut off");
}
