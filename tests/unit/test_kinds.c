// SPDX-License-Identifier: GPL-2.0
/* Kinds of published file that a careless reader gets wrong, and the advice on each. */
#include "unit.h"

#define A "192.0.2.7"
#define B "198.51.100.1"
#define NET "198.51.100.0/24"
#define MAC "02:00:5e:10:00:01"

#define WARNED(part)                                                     \
	OUTCOME("warning",                                               \
		strstr(last_report.warning, part) ? part :               \
						    last_report.warning, \
		part)
#define NOT_WARNED() OUTCOME("warning", last_report.warning, "")

TEST(a_registry_gives_blocks_and_not_their_first_addresses)
{
	static const char file[] =
		"# delegated\n2.3|nic|1767225600|5|19700101|20260101|-0500\n"
		"nic|*|asn|*|1|summary\nnic|*|ipv4|*|3|summary\n"
		"nic|ZZ|asn|64496|16|20200101|assigned|a1\n"
		"nic|ZZ|ipv4|192.0.2.0|256|20200101|allocated|a1\n"
		"nic|XA|ipv4|198.51.100.0|192|20200101|assigned|b2\n"
		"nic||ipv4|203.0.113.0|1||reserved|\n"
		"nic|XA|ipv6|2001:db8::|32|20200101|allocated|b2\n";

	LOADS("ip strict", file,
	      "192.0.2.0/24 198.51.100.0/25 198.51.100.128/26 203.0.113.0 2001:db8::/32");
	LOADS("ip where=2=xa where=3=ipv6", file, "2001:db8::/32");
	LOADS("ip columns=4 where=7=allocated", file,
	      "192.0.2.0/24 2001:db8::/32");
	LOADS("ip", "nic,ZZ,ipv4,192.0.2.0,256,20200101,allocated\n",
	      "192.0.2.0/24");
	LOADS("ip", "7,ZZ,ipv4,192.0.2.0,256,20200101,scanner\n", "192.0.2.0");
	EACH_LOADS("ip", "!not a registry's block",
		   "nic|ZZ|ipv4|192.0.2.0|0|1|assigned",
		   "nic|ZZ|ipv4|255.255.255.0|257|1|assigned",
		   "nic|ZZ|ipv6|2001:db8::|129|1|assigned",
		   "nic|ZZ|ipv6|192.0.2.0|24|1|assigned",
		   "nic|ZZ|ipv4|192.0.2.0");
	LOADS("ip", "nic|ZZ|ipv4|192.0.2.0|25", "!cut off");
}

TEST(a_label_is_no_part_of_the_key)
{
	EACH_LOADS("ip", A, "sshd:" A, "sshd,ftpd:" A, "sshd: " A " : deny",
		   "ip4:" A, "Total: 10. Worst: " A, "1. " A);
	EACH_LOADS("ip", NET, "Some Org:198.51.100.0-198.51.100.255",
		   "Net (east):198.51.100.0 - 198.51.100.255",
		   "near " A " today:198.51.100.0-198.51.100.255",
		   A " and co:198.51.100.0-198.51.100.255",
		   "a: b, Inc. #2 ; we allow:198.51.100.0-198.51.100.255",
		   "v1.2.3.4.5:198.051.100.000-198.051.100.255\r", "sshd:" NET,
		   "sshd:198.51.100.0/255.255.255.0");
	EACH_LOADS("ip", A, A " # was x:198.51.100.0-198.51.100.255");
	EACH_LOADS("ip", "", "# x:198.51.100.0-198.51.100.255",
		   "at 13:07:19.123");
	EACH_LOADS("ip", "!f:1: '", "sshd:192.0.2.942", "x:192.0.2.9-192.0.2.1",
		   "x:192.0.2.1-192.0.2", A ":" B);
	LOADS("ip", "sshd:" A ", " B, "!give --all");
	LOADS("ip all", "sshd:" A ", " B " [2001:db8::]/32\n",
	      A " " B " 2001:db8::/32");
}

TEST(three_numbers_and_a_dot_are_a_network)
{
	EACH_LOADS("ip", NET, "198.51.100.", "sshd: 198.51.100.",
		   "sshd:198.51.100.", "ALL: .example.org, 198.51.100. : deny",
		   "Deny from 198.51.100.", "x,198.51.100.,y");
	EACH_LOADS("ip", "!f:1: '", "sshd: 198.51.", "sshd: 198.", "sshd:198.",
		   "sshd: " A " 10.", "Deny from 198.51.100", "Deny from 10.");
	EACH_LOADS("ip", "", "Version 1.2.3.", "Version: 1.2.3.",
		   "Updated: 22. August", "11.03.26.  ok");
	LOADS("ip", "sshd: 198.51.100.", "!cut off");
}

TEST(a_range_in_two_columns_is_advised_and_read)
{
	static const char two[] =
		"from,to,cc\n192.0.2.0,192.0.2.255,ZZ\n198.51.100.0,198.51.100.191,ZZ\n";

	LOADS("ip", two, "!give --columns 1-2");
	LOADS("ip columns=1-2", two,
	      "192.0.2.0/24 198.51.100.0/25 198.51.100.128/26");
	NOT_WARNED();
	LOADS("ip columns=1", two, "192.0.2.0 198.51.100.0");
	WARNED("--columns 1-2");

	LOADS("ip columns=1", A "," B "\n", A);
	NOT_WARNED();
	LOADS("ip", "0.0.0.0,0.255.255.255,ZZ\n", "!give --columns 1-2");
	LOADS("ip", "\"7\";\"2001:db8::\";\"2001:db8::ffff\"\n",
	      "!give --columns 2-3");
	LOADS("ip", "192.0.2.5\t192.0.2.9\n",
	      "!--columns 1-2 if they are the ends");
	LOADS("ip columns=1-2", "224.0.0.0,255.255.255.255\n" A "," A "\n",
	      "224.0.0.0/3 " A);
	EACH_LOADS("ip columns=1-2", "!is not a range", B "," A, A ",",
		   A ",256", A ",2001:db8::", A "," A "\n3.22E+09,3.23E+09",
		   "192.0.2.942,192.0.2.943\n" A "," A);
}

TEST(integers_are_addresses_only_in_a_range_of_columns)
{
	static const char row[] =
		"\"0\",\"16777215\",\"-\"\n\"3221225984\",\"3221226239\",\"ZZ\"\n";

	LOADS("ip", row, "!give --columns 1-2");
	LOADS("ip columns=1", row, "!give --columns 1-2");
	LOADS("ip columns=1-2 where=3=ZZ", row, "192.0.2.0/24");
	LOADS("ip columns=1-1", "3221225991\n", A);
	LOADS("ip columns=1-2", "281473902969344,281473902969599\n",
	      "192.0.2.0/24");
	LOADS("ip columns=1-2",
	      "42540766411282592856903984951653826560,42540766490510755371168322545197776895\n",
	      "2001:db8::/32");
	LOADS("ip columns=1-2",
	      "1,2\n1,340282366920938463463374607431768211456\n",
	      "!is not a range");
}

TEST(a_length_under_its_own_name_makes_a_prefix)
{
	EACH_LOADS("ip", NET, "network,prefix_length\n198.51.100.0,24",
		   "mask;net\n24;198.51.100.0",
		   "address 198.51.100.0 prefixlen 24");
	LOADS("ip columns=1", "net,netmask\n198.51.100.0,255.255.255.0\n", NET);
	EACH_LOADS("ip", "198.51.100.0", "network,reports\n198.51.100.0,24",
		   "198.51.100.0,24");
	LOADS("ip", "address,prefixlen\n" A ",24\n", A);
}

TEST(a_length_counts_to_the_end_of_a_long_file)
{
	static char text[10000];
	char *at = stpcpy(text, "network,mask\n");

	for (int i = 0; i < 200; i++)
		at = stpcpy(at, A ",32\n");
	stpcpy(at, "198.51.100.0,24\n");
	EXPECT(strstr(load("ip", text), NET));
	memcpy(text, "network,seen", strlen("network,seen"));
	EXPECT(strstr(load("ip", text), " 198.51.100.0") &&
	       !last_report.widest.host_bits);
}

TEST(where_keeps_rows_by_their_columns)
{
	static const char file[] = "network,country,kind\n" A ",DE,a\n" B
				   ",\"at\",b\n" NET
				   ",FR,a\n192.0.2.942,IT,a\n";

	LOADS("ip strict where=2=de,AT", file, A " " B);
	LOADS("ip where=2=DE,AT,FR where=3=A", file, A " " NET);
	LOADS("ip where=2=DE", A ",DE.\n", A);
	LOADS("ip where=2=D", file, "");
	EXPECT(last_report.passed_over == 4);
	LOADS("ip where=2=KR", "net;cc;name\n" A ";KR;Korea, Republic of\n", A);
	LOADS("ip where=3=DE", A ",Rack #2,DE\n" B ",x,DE # why\n", A " " B);
	LOADS("ip where=2=DE", A "\n", "");
	EXPECT(last_report.passed_over == 1);
}

TEST(a_stray_cell_does_not_lose_its_row)
{
	LOADS("ip where=2=DE", "net,cc,name\n" A ",DE,a\tb\n" B ",DE,c\n",
	      A " " B);
	LOADS("ip columns=2", "hosts, by name\nA, B\t" A "\n", A);
	LOADS("ip", "#N/A," A "\nx;#REF!;" B "\n#NAME,::1\n", A " " B);
	LOADS("ip comment-column=2", A ",\"one\ntwo\"\n",
	      A " comment=\"one two\"");
}

TEST(all_takes_every_key_of_a_line)
{
	LOADS("ip all",
	      A ", 198.51.100.0 255.255.255.0 192.0.2.2-192.0.2.3 ::1\n",
	      A " " NET " 192.0.2.2/31 ::1");
	LOADS("ip all", A " " B " 192.0.2.942\n", "!not an IP address");
	LOADS("ip all columns=2", "::1,\"" A " " B "\"\n",
	      "!not an IP address");
	LOADS("dport all", "22, 80-81\n", "22 80 81");
	LOADS("mac all", MAC " 0200.5e10.0002\n", MAC " 02:00:5e:10:00:02");
	LOADS("ip,dport all", "{ " A " . 22, " NET " . 80 }\n",
	      A ",22 " NET ",80");
	EACH_LOADS("ip,dport all", "!beside the key", A ":22 " B,
		   B " " A ":22");
}

#define NFT(name, elements)                                                \
	"\tset " name " {\n\t\ttype ipv4_addr\n\t\telements = { " elements \
	" }\n\t}\n"

TEST(the_sets_of_a_dump_are_not_merged_unasked)
{
	static const char two[] = "table inet t {\n" NFT("office", A)
		NFT("spam", B) "}\n";
	static const char rsc[] =
		"/ip firewall address-list\nadd address=" A
		" list=bad\nadd address=" NET " comment=\"seen by " B
		"\" disabled=\\\n    yes list=bad\nadd address=" B
		" list=friends\n";

	LOADS("ip", NFT("a", A ", 192.0.2.8/29,\n" NET), "!give --all");
	LOADS("ip all", NFT("a", A " timeout 1h, 192.0.2.8/29,\n" NET),
	      A " 192.0.2.8/29 " NET);
	LOADS("ip", NFT("spam_v4", A) NFT("spam-ipv6", "::1"), A " ::1");
	LOADS("ip", two, "!under 'spam' and earlier keys are under 'office'");
	LOADS("ip where=set=spam", two, B);
	LOADS("ip where=set=spam,office", two, A " " B);
	LOADS("ip", NFT("office", A) "chain c {\nip saddr " B " drop\n}\n",
	      "!rule set");
	LOADS("ip", "table <good> { " A " }\ntable <bad> persist { " B " }\n",
	      "!under 'bad' and earlier keys are under 'good'");
	LOADS("ip", rsc, "!is switched off");
	LOADS("ip skip-bad", rsc, "!--where list=");
	LOADS("ip skip-bad where=list=bad", rsc, A);
	LOADS("ip",
	      "Flags: X - disabled, D - dynamic\n 0   bad " A "\n 1 X bad " B
	      "\n",
	      "!f:3: '" B "' is an entry that is switched off");
	LOADS("ip", "Flags: X - disabled\n 0 X ;;; why\n     bad " B "\n",
	      "!switched off");
	LOADS("ip", "add address=" A " disabled=no list=bad\n", A);
	LOADS("ip", "add address=" A " \\\n", "!cut off");
}

#define IPSET(name, header)                                          \
	"Name: " name                                                \
	"\nType: hash:net\nRevision: 7\nHeader: family inet " header \
	"\nMembers:\n"

TEST(what_ipset_lists_loads_only_if_it_is_plain)
{
	LOADS("ip", IPSET("s", "maxelem 9") NET " timeout 590\n", NET);
	EACH_LOADS("ip skip-bad", "!'ipset save' and 'cuckooctl import'",

		   IPSET("s", "netmask 24") "198.51.100.0",
		   IPSET("s", "range 192.0.2.0-192.0.2.255") A);
	LOADS("ip", IPSET("good", "") A "\n" IPSET("bad", "") B "\n",
	      "!under 'bad' and earlier keys are under 'good'");
	LOADS("ip", "Name: one\nAddress: " A "\nName: two\nAddress: " B "\n",
	      A " " B);
}

TEST(a_rule_set_is_refused_unless_it_only_drops_sources)
{
	EACH_LOADS("ip skip-bad all", "!is part of a rule set",
		   "-A INPUT -s " A "/32 -j ACCEPT\n-A INPUT -s " NET
		   " -j DROP",
		   "-A x -s " A " -j DROP\n-A x -s " B " -j RETURN",
		   "-A POSTROUTING -s " NET " -j MASQUERADE",
		   "-A INPUT -s " A " -p tcp --dport 22 -j DROP",
		   "-A INPUT ! -s " NET " -j DROP",
		   "ip saddr " A " counter accept",
		   "ip saddr != { " A ", " B " } drop",
		   "pass in from " A "\nblock in from " B,
		   "access-list 10 permit " A,
		   "Chain INPUT (policy ACCEPT)\nDROP all -- " A " 0.0.0.0/0",
		   "rule family=\"ipv4\" source NOT address=\"" A "\" drop");
	LOADS("ip",
	      "iptables -I INPUT -s " A " -j DROP\n-A INPUT -s " B
	      "/32 -j REJECT\n",
	      A " " B);
}

TEST(what_a_line_exempts_is_never_blocked)
{
	EACH_LOADS("ip skip-bad", "!cannot mix allow and deny",
		   A " OK\n" B " REJECT go away",
		   "Require ip " A "\nRequire not ip " B,
		   "7," A ",whitelist\n8," B ",blacklist");
	LOADS("ip all", "{ " A " : accept, " B " : drop }\n", "!cannot mix");
	EACH_LOADS("ip skip-bad all", "!makes an exception",
		   "ALL: 198.51.100. EXCEPT " B, "ALL: ALL EXCEPT " B,
		   NET "\n" B " timeout 5 nomatch");
	LOADS("ip", A ",AS1,Accept Ltd,OK\n" B ",AS2,Drop Inc,Tower Block\n",
	      A " " B);
	EXPECT(!last_report.allowed.count);
	LOADS("ip", "allow " A ";\n", A);
	EXPECT(last_report.allowed.count == 1);
}

TEST(a_sentence_gives_no_key_without_all)
{
	LOADS("ip", "Too many downloads from " A "\n", "");
	LOADS("ip", "Rate limit exceeded (" A "). Try again later.\n", "");
	EACH_LOADS("ip", "!is an error message", "Error: " A " blocked",
		   "403\nYour IP: " A);
	LOADS("ip", NET " Net " NET " is listed\n", NET);
	LOADS("ip", "||" A "^\n@@||" B "^\n", "!exception");
	LOADS("ip all", "Too many downloads from " A "\n", A);
	LOADS("ip", B "\nToo many downloads from " A "\n", "!is a sentence");
	LOADS("ip columns=SRC",
	      "kernel: IN=eth0 SRC=192.0.2.16 DST=" B " LEN=28\n",
	      "192.0.2.16");
}

TEST(where_takes_names_and_compares)
{
	static const char file[] = "Weekly export\nnet,Country,score\n" A
				   ",DE,9\n" B ",FR,10.5\n" NET ",AT,\n";

	LOADS("ip where=country=de", file, A);
	LOADS("ip where=country!=DE,AT", file, B);
	LOADS("ip where=score>=10", file, B);
	LOADS("ip columns=net where=score<=9", file, A);
}

TEST(what_a_heading_a_flag_or_a_level_exempts_is_never_blocked)
{
	EACH_LOADS("ip", "!may mean the opposite",
		   "whitelist:\n  ips:\n  - " A "\nblacklist:\n  - " B,
		   B "\n[allow]\n" A,
		   "exclude = [\n" A "\n]\nban = [\n" B "\n]");
	EACH_LOADS("ip", A " " B, "allowed_v4:\n- " A "\nallowed_v6:\n- " B,
		   "allow:\ndeny:\n- " A "\n- " B);
	EACH_LOADS("ip", "!cannot mix", "a,b," A ",accept,1\na,b," B ",drop,1",

		   "[{\"ip\":\"" A "\",\"isWhitelisted\":true},{\"ip\":\"" B
		   "\",\"isWhitelisted\":false}]",
		   A " - " A " , 200 , a\n" B " - " B " , 000 , b");
	LOADS("ip", "ip,enabled\n" A ",true\n" B ",false\n",
	      "!f:3: '" B "' is an entry that is switched off");
	LOADS("ip all", "alert ip ![" A "," B "] any\n", "!makes an exception");
}

TEST(advice_never_leads_to_a_wrong_set)
{
	LOADS("ip", "192.0.2.0~192.0.2.255\n", "!put a hyphen");
	LOADS("ip", "alert ip [" A "," B "] any\n", "!give --all");

	LOADS("ip", "192.0.2 REJECT\n", "!'192.0.2' is not");
	LOADS("ip", "192.0.2.0\t24\t1\n198.51.100.0\t25\t2\n",
	      "192.0.2.0 198.51.100.0");
	WARNED("prefix lengths");
	LOADS("ip", "192.0.2.0\t24\n" A "\t24\n" B "\t9\n",
	      "192.0.2.0 " A " " B);
	NOT_WARNED();
}

TEST(a_list_of_host_names_is_refused)
{
	EACH_LOADS(
		"ip skip-bad", "!list of host names",
		"127.0.0.1 localhost\n255.255.255.255 broadcasthost\n::1 ip6-localhost\nff02::1 ip6-allnodes\n0.0.0.0 0.0.0.0\n0.0.0.0 ads.example.com",
		"127.0.0.1\tads.example.com", ":: ads.example.com");
	LOADS("ip",
	      "127.0.0.1,a.example.com\n" A ",b.example.com\n" B
	      ",c.example.com\n",
	      "127.0.0.1 " A " " B);
	LOADS("ip", "127.0.0.1 localhost.localdomain\n0.0.0.0\n",
	      "127.0.0.1 0.0.0.0");
}

#define FIREWALLD(body) \
	"<?xml version=\"1.0\"?>\n<ipset type=\"hash:net\">" body

TEST(only_the_entries_of_firewallds_xml_are_read)
{
	LOADS("ip",
	      FIREWALLD("<short>" B "</short>\n<entry>" NET
			"</entry><entry>\n ::1\n</entry>\n<!--\n<entry>" A
			"</entry> --></ipset>"),
	      NET " ::1");
	LOADS("ip", FIREWALLD("<entry>" NET "</entry>\n"), "!cut off");
	LOADS("ip", "<?xml version=\"1.0\"?>\n<Error>" A "</Error>\n",
	      "!is XML");
}

TEST(a_wide_prefix_with_host_bits_is_a_typo)
{
	EACH_LOADS("ip", "!has host bits set", "192.0.2.7/15", "2001:db8::1/31",
		   "2a00:1::/8", "192.0.2.7/4", "192.0.2.7/0", "::1/2");
	LOADS("ip,dport", "192.0.2.7/2,22\n", "!has host bits set");
	LOADS("ip", "192.0.2.7/16\nff00::/8\n2001:db8::1/32\n0.0.0.0/0\n",
	      "192.0.0.0/16 ff00::/8 2001:db8::/32 0.0.0.0/0");
}

TEST(a_mapped_prefix_is_ipv4_unless_it_is_the_bogon)
{
	LOADS("ip", "::ffff:198.51.100.0/120\n::ffff:0:0/96\n",
	      NET " ::ffff:0.0.0.0/96");
}

TEST(a_client_id_is_no_broken_mac)
{
	EACH_LOADS("mac", MAC,
		   " 0 address=" A " mac-address=" MAC
		   " client-id=1:2:0:5e:10:0:1",
		   "mac-address=" MAC " client-id=ff:1:2:3:4:5:6");
}

TEST(a_gre_connection_has_a_timeout_of_its_own)
{
	LOADS("flow",
	      "ipv4 2 gre 47 179 timeout=180, stream_timeout=180 src=" A
	      " dst=" B " srckey=0x0 dstkey=0x0 src=" B " dst=" A
	      " srckey=0x0 dstkey=0x0 mark=0 use=2\n",
	      "gre," A ",0," B ",0");
}

TEST(keys_of_several_fields_take_prefixes_ranges_and_devices)
{
	EACH_LOADS("ip,proto,dport", NET ",tcp,22 " NET ",tcp,23",
		   NET ",tcp,22-23", "198.51.100.9/24 tcp 22-23",
		   "198.51.100.0-198.51.100.255;tcp;22-23");
	LOADS("ip,dport columns=1-2,3-4", "198.51.100.0,198.51.100.255,22,23\n",
	      NET ",22 " NET ",23");
	LOADS("ip,dport", "192.0.2.1-192.0.2.3,0-65535\n", "!over 65,536");
	EACH_LOADS("ip,dport", "!f:1: '", "198.51.100.0,198.51.100.255,22",
		   "198.51.100.0 255.255.255.0 22");
	LOADS("dev,mac,ip columns=1,2,3",
	      "port,mac,address\n\"tap+1\"," MAC ",2001:db8::/64\n",
	      "tap+1," MAC ",2001:db8::/64");
	LOADS("ip,dev columns=1,2 attributes",
	      A ",eth0 action=pass comment=\"a, b\"\n",
	      A ",eth0 action=pass comment=\"a, b\"");
	LOADS("ip,dev columns=1,2", A ",a-name-that-is-too-long\n",
	      "!only a part of the key");
}

TEST(comments_are_taken_as_they_were_written)
{
	LOADS("ip comment-column=2",
	      A ",\"a \"\"b\"\", c\"\n" B ",Caf\u00e9 \u2013 x[.]y #2\n::1,\n",
	      A " comment='a \"b\", c' " B
		" comment=\"Caf\u00e9 \u2013 x[.]y #2\" ::1");
	LOADS("ip comment-column=2", NET " ; SBL 1\n" A " # port scans\n",
	      NET " comment=\"SBL 1\" " A " comment=\"port scans\"");
	LOADS("ip skip-bad comment-column=2", A ",caf\xe9\n", "!not UTF-8");
	LOADS("ip comment-column=2", A ",a\033[0m\n", "!control character");
	LOADS("ip attributes",
	      A " comment='$x #1 " B " \u2013 '\"'\"'\\' packets=1\n",
	      A " comment='$x #1 " B " \u2013 '\"'\"'\\'");
	LOADS("ip", A " comment=\"like " B "\"\n", A);
}
