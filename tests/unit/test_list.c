// SPDX-License-Identifier: GPL-2.0
/* The rule that finds the key of a line, on lines shaped like real ones. */
#include "unit.h"

#define A "192.0.2.7"
#define B "198.51.100.1"
#define NET "198.51.100.0/24"
#define MAC "02:00:5e:10:00:01"
#define FLOW "tcp," A ",40000," B ",443"

TEST(an_address_is_found_in_any_column)
{
	EACH_LOADS(
		"ip", A, A, "  " A "\t10", "7," A ",DE", "deny " A ";",
		"deny " A "; # " B, "Require not ip " A, "ALL: " A, "- " A,
		"Blocked " A ".", A ": scanner", "'" A "'", "(" A ")",
		"{\"ip\":\"" A "\",\"n\":3}",
		"ExitAddress " A " 2026-03-12 08:10:51",
		"-A INPUT -s " A "/32 -j DROP", "add address=" A " list=bad",
		"192[.]0[.]2[.]7", "192.000.002.007", "::ffff:" A, A " " A,
		A " ::ffff:" A, A ":8080", "::ffff:" A ":8080",
		"[::ffff:" A "]:80", A "#53",
		"Internet  " A "   12   0200.5e10.0001  ARPA   Vlan1",
		"? (" A ") at " MAC " [ether] on eth0",
		"1790000000 " MAC " " A " laptop 01:" MAC,
		A
		" - - [22/Aug/2026:03:00:29 +0200] \"GET /a HTTP/1.1\" 200 5 \"Chrome/120.0.0.0\"",
		A " 7.2.0.192.in-addr.arpa", A " 7.2.0.192-dsl.example.org",
		A ",http://" B "/gate.php", A " :: scanner",
		A "\t4.5/10\t1.2.3");
	EACH_LOADS("ip", "2001:db8::7", "2001:DB8::7", "[2001:db8::7]:443",
		   "[2001:db8::7]", "2001:db8::7%eth0",
		   "[2001:db8::7%25eth0]:443", "2001:db8:0:0:0:0:0:7:443",
		   "2001:db8::7: scanner", "2001[:]db8[:][:]7");
	EACH_LOADS("ip", "::", "::", ":: 3", "deny ::;");
}

TEST(comments_end_a_line_outside_quotes)
{
	EACH_LOADS("ip strict", "", "# " A, "; " A, " \t;" A, "", ",,,",
		   "\"\";\"\"", ";" A "\n;" B, "\"# off, " A "\",,");
	EACH_LOADS("ip", A, A "#" B, A " ;" B, "x;" A, "\"#1\"," A,
		   "\"a ; b\"," A, A " 19\" rack # " B,
		   "{\"why\":\"a \\\" # b\",\"ip\":\"" A "\"}");
}

TEST(a_prefix_is_read_in_every_form)
{
	EACH_LOADS("ip", NET, NET, NET " ; SBL1",
		   "{\"cidr\":\"198.51.100.0\\/24\"}",
		   "198.51.100.0/255.255.255.0", "198.51.100.0 255.255.255.0",
		   "198.51.100.0,255.255.255.0",
		   "route 198.51.100.0 netmask 255.255.255.0",
		   "198.51.100.0 /24", "198.51.100.0 / 24",
		   "198.51.100.0-198.51.100.255",
		   "198.51.100.0 - 198.51.100.255",
		   "198.51.100.0- 198.51.100.255",
		   "198.51.100.0 -198.51.100.255",
		   "198.051.100.000 - 198.051.100.255 , 000 , Bad",
		   "198.51.100.0\t198.51.100.255\t24\t77", "198.51.100.9/24");
	LOADS("ip", "224.0.0.0 240.0.0.0\n0.0.0.0 0.0.0.0\n",
	      "224.0.0.0/4 0.0.0.0");
	LOADS("ip", "[2001:db8::]/32\n", "2001:db8::/32");
}

TEST(a_range_is_stored_as_prefixes)
{
	LOADS("ip", "192.0.2.1-192.0.2.6",
	      "192.0.2.1 192.0.2.2/31 192.0.2.4/31 192.0.2.6");
	LOADS("daddr", "2001:db8:: - 2001:db8::2",
	      "2001:db8::/127 2001:db8::2");
	LOADS("ip", "0.0.0.0-255.255.255.255", "0.0.0.0/0");
	LOADS("ip filter", A "-" A, A);
	LOADS("ip", "::fffe:ffff:ffff-::ffff:0:0", "!is not a range");
	LOADS("ip", "::ffff:ffff:ffff-::1:0:0:0", "!is not a range");
	EACH_LOADS("ip", "!is not a range", B "-" A, B " - " A,
		   A "-2001:db8::7", A "-50", A "-");
}

TEST(two_candidates_are_ambiguous_even_under_skip_bad)
{
	EACH_LOADS("ip skip-bad", "!--columns", A " " B, A "," B, A " -> " B,
		   A "\t-\t" B, A ",-," B, "198.51.100.0 198.51.100.255",
		   "198.51.100.0 198.51.100.254 24", "198.51.100.0 255.0.255.0",
		   A " 0.0.0.0", A " 224.0.0.0", NET " 198.51.100.0");
	LOADS("ip", "\n" A " " B, "!f:2: both '" A "' and '" B "'");
	LOADS("ip", "deny ip 198.51.100.0 0.0.0.255 any", "!wildcard mask");
	LOADS("dport", "80 443", "!--columns");
}

TEST(a_broken_address_refuses_the_load)
{
	EACH_LOADS("ip", "!f:1: '", "192.0.2.942", "192.0.2.0/33",
		   "198.51.100.*", "198.51.*", "198.51.100.x", "192.0.2",
		   "192.0.", "192.0", "192.0..7", "192.0.2.7.8", "192.0.2.l",
		   "192.0.2.7a", "x192.0.2.7", "192.0.2/24", "192.0.2.0/",
		   "192.0.2.7:65536", "192.0.2.7198.51.100.1", "192.0.2.0\\24",
		   "192.0.2.7 / 3", "192.0.2.0 /33", "192.0.2.7/gate.php",
		   "-" A, "!" A, "! " A, "192.0.2.0/0.0.0.255",
		   "a,192.0.2.942,b", B " 192.0.2.942", B " " A " 192.0.2.942",
		   "2001:db8::/129", "2001:db8:::7", "2001:db8::g",
		   "2001:db8:1", "2001:db8:1/48 x", "2001:db8:1:2:3:4:5",
		   "2001:db8:*", "2001:db8::12001:db8::2",
		   "[2001:db8::7]:65536", "::ffff:192.0.2.942");
	LOADS("ip", "2001:db8::7:40000", "![2001:db8::7]:443");
	LOADS("ip", A "\r\n\r\n192.0.2.942\r\n",
	      "!f:3: '192.0.2.942' is not an IP address");
}

TEST(dates_times_and_titles_are_skipped)
{
	static const char *const titles[] = {
		"Blocked hosts",
		"2026-03-11",
		"2026.03.11",
		"11.03.2026",
		"11.03.26",
		"11/03/2026",
		"13:07",
		"13:07:19",
		"13:07:19.123",
		"2026-03-11T13:07:19+02:00",
		"2026:03:11:13:07:19",
		"2026-03-11-13-07-19",
		"2026.03.11.13.07.19",
		"11.03.2026-12.03.2026",
		"22/Aug/2026:03:00:29",
		"20260311",
		"Version 1.2.3",
		"v1.2.3",
		"example.org",
		"192.0.2.7.example.org",
		"https://example.org/1.2/list.txt",

		"-----+----",
		"Blocked :: March",
		"std::vector",
		"src -> dst",
		"Gesperrte Ger\xc3\xa4te",

		NULL,
	};

	each_loads("ip", titles, "");
	each_loads("mac", titles, "");
	each_loads("flow", titles, "");
	each_loads("ip strict", titles, "!f:1: '");
	EACH_LOADS("ip", "", MAC, "0200.5e10.0001");
	EACH_LOADS("mac", "", A, "fe80::1", "2001:db8::7");
}

TEST(a_prefix_with_host_bits_and_no_newline_is_a_cut_off_download)
{
	LOADS("ip", NET "\n198.51.100.0/2",
	      "!f:2: '198.51.100.0/2' has host bits and no newline");
	LOADS("ip", NET "\r\n198.51.100.0/2\r", "!cut off");
	LOADS("ip", NET "\r198.51.100.9/24\r", NET " " NET);
	LOADS("ip", NET, NET);
}

TEST(a_prefix_is_refused_where_the_set_takes_none)
{
	EACH_LOADS("ip filter skip-bad", "!covers several addresses", NET,
		   "198.51.100.0 255.255.255.0");
	LOADS("ip filter", A "-" B, "!over 65,536 entries");
	LOADS("saddr,daddr", A "," NET "\n", "!takes none");
	LOADS("saddr,daddr columns=1,2", A "," NET "\n", "!takes none");
	LOADS("ip filter", A "/32\n", A);
}

TEST(macs_are_found_in_switch_arp_and_lease_tables)
{
	EACH_LOADS("mac", MAC,
		   " *  40 0200.5e10.0001  dynamic  Yes  280  Te1/8",
		   "  " A "   02-00-5E-10-00-01   dynamic",
		   "? (" A ") at 2:0:5e:10:0:1 on en0",
		   "  hardware ethernet " MAC ";",
		   "fe80::1 dev eth0 lladdr " MAC " STALE",
		   "1790000000 " MAC " " A " laptop 01:" MAC,
		   A "  0102.005e.1000.01  Mar 11 2026 01:07 PM  Automatic",
		   "2026-03-11 13:07:19," MAC, MAC " ip-10-0-0-7");
	EACH_LOADS("mac", "!not a MAC", "02:00:5e:10:00", "a,02:00:5e:10:00,b",
		   "00-11-22-33-44", MAC ":02", "02:00:5e:10:00:0g",
		   "02:00:5e:10:00:011", "02:00:5e", "02:00:5e:*:*:*",
		   "0200.5e10.001", "0200.5e10", "2005e100001", MAC MAC,
		   MAC "/24");
	LOADS("mac", MAC " brd ff:ff:ff:ff:ff:ff", "!--columns");
	LOADS("vlan,smac", " R  51 0200.5e10.0001  static  No  -  Router",
	      "51," MAC);
}

TEST(a_key_of_one_number_is_read)
{
	LOADS("dport", "Ports\n22\nhttps,443\n2026-03-11\n", "22 443");
	LOADS("proto", "tcp 6\n47\n", "tcp gre");
	EACH_LOADS("dport", "!bad port", "65536", "22/tcp", "-1");
	LOADS("vlan", "4096\n", "!bad VLAN");
}

TEST(several_fields_stand_side_by_side)
{
	EACH_LOADS("flow", FLOW, FLOW, "TCP;" A ";40000;" B ";443",
		   "7\ttcp\t" A "\t40000\t" B "\t443\tweb",
		   "tcp " A ":40000 " B ":443", "tcp " A ":40000 -> " B ":443",

		   "tcp 6 9 CLOSE src=" A " dst=" B
		   " sport=40000 dport=443 packets=1 bytes=60 src=" B " dst=" A
		   " sport=443 dport=40000 mark=0");
	LOADS("flow", "udp [2001:db8::7]:1 -> [2001:db8::1]:2",
	      "udp,2001:db8::7,1,2001:db8::1,2");
	LOADS("daddr,saddr", A " -> " B, B "," A);
	LOADS("daddr,dport", A ":443\n[2001:db8::7]:80\n",
	      A ",443 2001:db8::7,80");
	LOADS("proto,dport", "TCP services\ntcp,22\n", "tcp,22");
}

TEST(a_part_of_a_key_is_never_skipped_or_completed_by_guessing)
{
	EACH_LOADS("daddr,dport", "!f:1: '", A, A ",65536", A ",,5", A "\t\t5",
		   "443," A, A ",up,443", "192.0.2.942,443");
	EACH_LOADS("flow", "!f:1: '", "tcp," A ",1,2001:db8::1,2",
		   "icmp," A ",1," B ",2", "tcp " A ":1 <- " B ":2",
		   "tcp " A " -> " B);
	LOADS("daddr,saddr", "seen " A " -> " B " twice", "!f:1: '");
	LOADS("saddr,dport", FLOW, "!--columns");
	LOADS("proto,dport", "tcp,65536\n", "!f:1: '");
}

TEST(a_formatted_number_is_read_whole_or_refused)
{
	EACH_LOADS("daddr,dport", "!only a part of the key", A ",\"1,194\"",
		   A ";1 194", A ";1.194", A ";1'194", A "\t1,194", A ",NaN");
	EACH_LOADS("daddr,dport", A ",22", A ",22,194", A " 22 194", A ",22.0",
		   "\"" A "\",\"22\",\"194\"");
	LOADS("vlan,smac", "\"1,100\"," MAC, "!only a part of the key");
	LOADS("vlan,smac", "1,100," MAC, "100," MAC);
	LOADS("daddr,dport columns=1,2", A ",\"1,194\"",
	      "!only a part of the key");
	LOADS("ip", "198.51.100.0,198.51.100.255,24.0", NET);
}

TEST(columns_name_the_fields)
{
	EACH_LOADS("ip columns=2", B, A "," B, A ";" B, A "|" B, "  " A "   " B,
		   "a,b\t" B, "\t" B, "\"a,b\";" B, "\"a, b\"," B, "\"a b\" " B,
		   "192.0.2.942," B ",x", A "," B "\t# why");
	LOADS("ip columns=2", "from,to\n" A "," A "-192.0.2.9\n" A "\n",
	      A " 192.0.2.8/31");
	EXPECT(last_report.skipped.count == 2);
	LOADS("ip columns=2", A ",192.0.2", "!'192.0.2' is not an IP address");

	LOADS("daddr,dport columns=3,1", "port,x,host\n443,x," A, A ",443");
	LOADS("daddr,dport columns=2,2", "1," A ":443", A ",443");
	LOADS("daddr,dport columns=1,2", "{\"ip\":\"" A "\",\"port\":443}",
	      A ",443");
	LOADS("daddr,dport columns=1,2", A ",,5", "!only a part of the key");
	LOADS("saddr,daddr columns=1,2", A ",2001:db8::7",
	      "!mixes IPv4 and IPv6");
	LOADS("flow columns=1,2,3,4,5", "icmp," A ",," B ",",
	      "icmp," A ",0," B ",0");
}

TEST(a_column_gives_the_mark)
{
	LOADS("ip mark-column=2", "ip,mark\n" A ",7\n" B ",\"0x10/0xf0\"\n",
	      A " action=mark=0x7 " B " action=mark=0x10/0xf0");
	LOADS("dport mark-column=1", "7 443", "443 action=mark=0x7");
	LOADS("dport columns=1 mark-column=1", "443", "443 action=mark=0x1bb");
	LOADS("ip mark-column=2", A ",gold", "!'gold' is not a mark");
	LOADS("ip mark-column=3", A ",7", "!has no mark");
}

TEST(no_word_in_a_list_changes_an_action)
{
	LOADS("ip", A " accept\n" B " mark=7 packets=1 bytes=60\n", A " " B);
	EACH_LOADS("ip skip-bad", "!--attributes", A " action=accept",
		   A ",timeout=1h", "ACTION=pass " A);
	LOADS("ip", A " \"/a?b action=login\" http://example.org/?action=login",
	      A);
	LOADS("ip attributes", A " action=accept timeout=90 packets=1 bytes=60",
	      A " action=accept timeout=1m30s");
	LOADS("ip attributes", A " timeout=soon",
	      "!'timeout=soon' is not a duration");
	LOADS("ip", "192.0.2 packets=1 bytes=60", "!not an IP address");
}

TEST(files_of_other_kinds_are_refused_by_name)
{
	EACH_LOADS("ip skip-bad", "!web page", "<!DOCTYPE html>",
		   "Title\n<HTML lang=en>" A, "  <h1>Denied for " A "</h1>",
		   A "\nError<body>");
	LOADS("ip",
	      "<RequireAll>\nRequire not ip " A "\n</RequireAll>\n" B
	      ",\"<html>\"\n",
	      A " " B);
	LOADS("ip attributes", "cuckoo-state 1 date=1\n", "!cuckooctl restore");
	EACH_LOADS("ip skip-bad", "!cuckooctl import",
		   "create bad hash:net family inet", "add bad " A,
		   "add bad " A ",tcp:22");
	EACH_LOADS("ip skip-bad", "!f:2: '", "allow " A ";\ndeny " B ";",
		   "Deny from " A "\nAllow from " B, A ",deny\n" B ",permit",
		   "allow " A ";\ndeny all;");
	LOADS("ip", "Allow list\nOrder allow,deny\ndeny " A "; # allow later\n",
	      A);
}

TEST(the_report_counts_lines_and_keeps_the_first_of_each_kind)
{
	LOADS("ip skip-bad",
	      "# x\n\nTi\033tle\n192.0.2.942\nmore\n2001:db8::/32\n192.0.2.7/24\n192.0.2\n",
	      "2001:db8::/32 192.0.2.0/24");
	EXPECT(last_report.entries == 2);
	EXPECT(last_report.skipped.count == 2 && last_report.skipped.line == 3);
	OUTCOME("skipped", last_report.skipped.text, "Ti\\x1btle");
	EXPECT(last_report.bad.count == 2 && last_report.bad.line == 4);
	EXPECT(last_report.cleared.count == 1 && last_report.cleared.line == 7);
	EXPECT(last_report.widest.family == 4 &&
	       last_report.widest.host_bits == 8);
}

static void print_random_line(FILE *out, __u8 field, bool counts)
{
	const __u8 fields[CUCKOO_FIELDS_MAX] = { field };
	static const char *const others[] = {
		"set a {", "set b {",	 "Flags: X - disabled", " 0 X",	  " 1",
		"ip,len",  "ip,enabled", "whitelist:",		"[main]", "",
	};
	static const char *const tails[] = { "/",     "/0",   "/024",
					     "/0024", "/129", ".",
					     ":80",   "x",    ",no" };
	struct key key = random_entry(fields).key;
	char text[TEXT_MAX];

	if (!random_below(100)) {
		fputs(others[random_below(ARRAY_SIZE(others))], out);
		return;
	}
	if (key.family == 6 && random_below(4))
		key.saddr[0] = 0x20 + random_below(17);
	if (random_below(2))
		key.host_bits = 0;
	key_format(text, fields, &key);
	fputs(text, out);
	if (counts && random_below(8))
		fprintf(out, "%c%u", " \t,"[random_below(3)], random_below(40));
	else if (!random_below(8))
		fprintf(out, "/%u", random_below(34));
	else if (!random_below(8))
		fputs(tails[random_below(ARRAY_SIZE(tails))], out);
}

/* A blank at its end keeps a line off the quick path, and changes nothing else. */
TEST(plain_lines_give_the_same_by_the_quick_path_and_the_general_one)
{
	static const char *const hows[] = {
		"ip",
		"ip skip-bad",
		"daddr skip-bad",
		"ip skip-bad all",
		"ip skip-bad filter",
		"mac",
		"dmac skip-bad",
	};

	for (int i = 0; i < 600; i++) {
		const char *how = hows[random_below(ARRAY_SIZE(hows))];
		unsigned int lines = 1 + random_below(i % 3 ? 8 : 500);
		DECLARE_BUFFER(padded, 64 * 1024);
		struct list_report general;
		char *text, *want;
		size_t length;
		FILE *out = open_memstream(&text, &length);

		for (unsigned int n = 0; n < lines; n++) {
			fputc('\n', out);
			print_random_line(out,
					  strstr(how, "mac") ?
						  CUCKOO_FIELD_SMAC :
						  CUCKOO_FIELD_SADDR,
					  i % 2);
		}
		fputs(random_below(2) ? "\n" : "", out);
		fclose(out);
		for (const char *at = text; *at; at++) {
			buffer_add(&padded, *at == '\n' ? " " : "");
			buffer_char(&padded, *at);
		}
		buffer_char(&padded, ' ');

		want = strdup(load(how, padded.text));
		general = last_report;
		LOADS(how, text, want);
		EXPECT(last_report.entries == general.entries &&
		       last_report.bad.count == general.bad.count &&
		       last_report.cleared.count == general.cleared.count &&
		       !memcmp(&last_report.widest, &general.widest,
			       sizeof(general.widest)));
		free(text);
		free(want);
	}
}

TEST(whatever_list_prints_loads_again)
{
	for (int i = 0; i < 500; i++) {
		char how[2 * TEXT_MAX], *text, *want;
		__u8 fields[CUCKOO_FIELDS_MAX];
		size_t length;
		FILE *out = open_memstream(&text, &length);

		random_fields(fields);
		sprintf(how, "%s strict attributes counters",
			fields_format(TEXT_BUFFER, fields));
		for (int n = 0; n < 50; n++) {
			struct entry entry = random_entry(fields);

			entry_print(out, fields, &entry);
			fputc('\n', out);
		}
		fclose(out);
		want = strndup(text, length - 1);
		for (char *at = want; *at; at++)
			*at = *at == '\n' ? ' ' : *at;
		OUTCOME(how, load(how, text), want);
		free(text);
		free(want);
	}
}
