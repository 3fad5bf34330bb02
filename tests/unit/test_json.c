// SPDX-License-Identifier: GPL-2.0
/* JSON documents, shaped as those of cloud providers are, in every layout. */
#include <jansson.h>
#include "unit.h"

#define A "192.0.2.7"
#define B "198.51.100.1"
#define NET "198.51.100.0/24"
#define NET6 "2001:db8::/32"

/* Single quotes in @text stand for double ones. */
static char *json_of(const char *text)
{
	char *json = strdup(text);

	for (char *at = json; *at; at++)
		*at = *at == '\'' ? '"' : *at;
	return json;
}

static void loads_as_written(const char *how, const char *text,
			     const char *want)
{
	char *json = json_of(text);

	LOADS(how, json, want);
	free(json);
}

static void loads_in_any_layout(const char *how, const char *text,
				const char *want)
{
	static const size_t layouts[] = { JSON_COMPACT, JSON_INDENT(1),
					  JSON_INDENT(4) | JSON_ESCAPE_SLASH |
						  JSON_ENSURE_ASCII };
	char *json = json_of(text);
	json_t *root = json_loads(json, 0, NULL);

	for (size_t i = 0; EXPECT(root) && i < ARRAY_SIZE(layouts); i++) {
		char *laid_out = json_dumps(root, layouts[i]);

		LOADS(how, laid_out, want);
		free(laid_out);
	}
	json_decref(root);
	free(json);
}

TEST(a_string_that_is_wholly_a_key_is_taken)
{
	loads_in_any_layout("ip",
			    "{'addresses':['" A "','" NET
			    "'],'ipv6_addresses':['" NET6 "']}",
			    A " " NET " " NET6);
	loads_in_any_layout("ip",
			    "['192.0.2.2-192.0.2.3','# " B "','seen near " A
			    "','x:" NET "']",
			    "192.0.2.2/31 " NET);
	loads_in_any_layout(
		"ip",
		"{'version':'1.0','at':'2026-03-11T13:07:19.123','about':'<p>a=b action=x</p>','where':[51.5,0.25],'domains':['*.example.org'],'hooks':['" NET
		"']}",
		NET);
	loads_in_any_layout("ip", "{'" A "':{'n':1},'" NET "':5}", A " " NET);
	loads_in_any_layout("ip", "{'errors':[{'ip':'" A "'}]}",
			    "!reports an error");
	loads_in_any_layout("ip", "{'ip':'" A "','success':false}",
			    "!reports an error");
	loads_in_any_layout(
		"ip", "{'errors':[],'ips':['" A "'],'version':'0.4.8.10'}", A);
	loads_as_written("ip",
			 "{'ip':'" A "','error':'refused'}\n{'ip':'" B "'}",
			 A " " B);
	loads_in_any_layout("ip", "{'error':'quota used up','ip':'" A "'}",
			    "!reports an error");
	loads_in_any_layout("ip", "['" A "','192.0.2.942']",
			    "!'192.0.2.942' is not an IP address");
	loads_as_written("ip", "[\n'" A "',\n'192.0.2.942']", "!f:3: ");
	loads_in_any_layout("dport", "[22,443]", "22 443");
	loads_in_any_layout("mac", "[{'mac':'02:00:5e:10:00:01','ip':'" A "'}]",
			    "02:00:5e:10:00:01");
}

TEST(an_object_with_two_keys_needs_field_or_all)
{
	static const char two[] = "[{'ip':'" A "','gateway':'" B
				  "'},{'ip':'::1','same':'::1'}]";

	loads_in_any_layout("ip", two, "!name one with --field, or give --all");
	loads_in_any_layout("ip field=ip", two, A " ::1");
	loads_in_any_layout("ip field=gateway field=same", two, B " ::1");
	loads_in_any_layout("ip all", two, A " " B " ::1 ::1");
	loads_in_any_layout("ip field=git,web",
			    "{'git':['" A "'],'api':['" B
			    "'],'web':{'v6':['" NET6 "']}}",
			    A " " NET6);
	loads_as_written("ip field=ip",
			 "{'ip':'" A "','by':'" B "'}\n{'ip':'::1'}\n",
			 A " ::1");
	loads_as_written("ip field=ip", "{'ip':'" A "'}\n{'ip':'::1'\n",
			 "!cut off");
}

TEST(an_object_is_not_shrunk_to_a_host)
{
	static const char ends[] =
		"[{'cc':'ZZ','start':'198.51.100.0','end':'198.51.100.255'}]";

	loads_in_any_layout("ip", ends, "!give --columns 2-3");
	loads_in_any_layout("ip columns=2-3", ends, NET);
	loads_as_written(
		"ip columns=1-2",
		"{'a':'198.51.100.0','b':'198.51.100.255'}\n{'a':1,'b':1}\n",
		NET " 0.0.0.1");
	loads_in_any_layout("ip", "[['198.51.100.0','198.51.100.255']]",
			    "!--columns 1-2");
	loads_in_any_layout("ip columns=1-2",
			    "[['198.51.100.0','198.51.100.255']]", NET);
	loads_in_any_layout("ip columns=1", "{'a':['" A "','" B "']}", A " " B);
	loads_in_any_layout(
		"ip",
		"[{'prefixlen':24,'net':'198.51.100.0'},{'ip':'198.51.100.0','netmask':'255.255.255.0'},{'local':'" A
		"','prefixlen':24}]",
		NET " " NET " " A);
	loads_in_any_layout(
		"ip field=net",
		"[{'net':'198.51.100.0','gw':'" B
		"','mask':24},{'net':'198.51.100.0','mask':'255.255.255.0'}]",
		NET " " NET);
	loads_in_any_layout(
		"ip",
		"{'nftables':[{'set':{'elem':[{'prefix':{'addr':'192.0.2.0','len':24}}]}}]}",
		"!cuckooctl import");
}

TEST(where_chooses_objects_by_their_members)
{
	static const char flat[] =
		"{'prefixes':[{'ip_prefix':'" A
		"','region':'eu','service':'S3'},{'ip_prefix':'" B
		"','region':'us','service':'S3'}],'ipv6_prefixes':[{'ipv6_prefix':'" NET6
		"','region':'eu','service':'EC2'}]}";

	loads_in_any_layout("ip where=region=EU", flat, A " " NET6);
	loads_in_any_layout("ip where=region=eu where=service=S3", flat, A);
	loads_in_any_layout("ip where=2=us comment-column=3", flat,
			    B " comment=\"S3\"");
	loads_in_any_layout("ip where=regoin=eu", flat, "");
	loads_in_any_layout(
		"ip where=name=b where=tags=OCI",
		"{'values':[{'name':'a','cidrs':[{'cidr':'" A
		"','tags':['OCI']}]},{'name':'b','cidrs':[{'cidr':'" B
		"','tags':['OSN','OCI']},{'cidr':'::1','tags':[]}]}]}",
		B);
}

TEST(members_give_the_fields_of_a_key)
{
	loads_in_any_layout("daddr,dport",
			    "[{'ip':'" A "','port':443,'state':'up'}]",
			    A ",443");
	loads_in_any_layout("daddr,dport field=ip,port",
			    "[{'port':443,'as':64496,'ip':'" A "'}]", A ",443");
	loads_in_any_layout("daddr,dport field=ip,port", "[{'ip':'" A "'}]",
			    "!only a part of the key");
}

TEST(what_a_document_exempts_is_never_blocked)
{
	static const char both[] = "{'blocked':['" NET "'],'allowed':['" B
				   "']}";

	loads_in_any_layout("ip", both, "!cannot mix");
	loads_in_any_layout("ip field=blocked", both, NET);
	loads_in_any_layout("ip",
			    "[{'ip':'" A "','action':'allow'},{'ip':'" B
			    "','action':'block'}]",
			    "!cannot mix");
	loads_in_any_layout("ip field=ip",
			    "[{'ip':'" A "','do':'allow'},{'ip':'" B
			    "','do':'block'}]",
			    "!cannot mix");
	loads_in_any_layout("ip skip-bad",
			    "[{'enabled':false,'ips':['" A "']},{'ip':'" B
			    "','disabled':'false'}]",
			    B);
	EXPECT(last_report.bad.count == 1);
}

TEST(a_document_that_is_cut_anywhere_is_refused)
{
	char *json =
		json_of("{\n'a': [\n'" A "',\n'" NET "'\n],\n'b': true\n}");

	for (size_t length = 1; length < strlen(json); length++)
		OUTCOME(json + length, load_bytes("ip", json, length),
			"!cut off");
	free(json);
	loads_as_written("ip", "{'ip':'" A "'}\n{'ip':'198.51.100.1",
			 "!cut off");
}

TEST(documents_may_follow_each_other_and_each_must_be_valid)
{
	loads_as_written("ip", "{'ip':'" A "'}\n{'ip':'" B "'}\n", A " " B);
	loads_as_written("ip", "{\n'ip':'" A "'\n}\n{\n'ip':'" B "'\n}\n",
			 A " " B);
	EACH_LOADS("ip", "2001:db8::7", "[2001:db8::7]:443",
		   "[hosts]\n2001:db8::7");
	loads_as_written("ip field=ip",
			 "# feed\n// of today\n{\n'ip':'" A "',\n'by':'" B "'}",
			 A);
	loads_as_written("ip", "[\n'" A "',\n'" B "',\n]\n",
			 "!f:4: the file is not valid JSON");
	loads_as_written("ip", "{'ips':['" A "','" B "',]}", "!not valid JSON");
	loads_as_written("ip", "{'ip':'" A "','ip':'" B "'}",
			 "!could be the key");
}

TEST(a_document_past_a_limit_is_refused)
{
	const size_t largest = 17 << 20;
	char *text = malloc(largest + 2);

	memset(text, '[', 3000);
	OUTCOME("deep", load_bytes("ip", text, 3000), "!limit of 2,048 levels");
	memset(text + 2048, ']', 2048);
	OUTCOME("deepest", load_bytes("ip", text, 4096), "");
	memset(text, ' ', largest + 1);
	memcpy(text, "[\"::1\"", 6);
	text[largest] = ']';
	OUTCOME("large", load_bytes("ip", text, largest + 1),
		"!limit of 16 MiB");
	free(text);
}
