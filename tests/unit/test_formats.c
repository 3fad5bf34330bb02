// SPDX-License-Identifier: GPL-2.0
/* Random sets, written in each format among awkward text, and read back. */
#include "text/model.h"
#include "text/range.h"
#include "unit.h"

#define ROWS_MAX 40

struct network {
	char prefix[TEXT_MAX], first[TEXT_MAX], last[TEXT_MAX];
	struct key key;
	bool chosen; /* its country is DE */
};

static const char *const notes[] = {
	"",
	"Block Inc",
	"OK",
	"seen near 203.0.113.9 twice",
	"a, b; c | d",
	"#1",
	"LEN=28",
	"Caf\u00e9",
};

static const char *country(const struct network *network)
{
	return network->chosen ? "DE" : "FR";
}

static const char *random_note(void)
{
	return notes[random_below(ARRAY_SIZE(notes))];
}

static struct network random_network(bool four)
{
	static const __u8 fields[CUCKOO_FIELDS_MAX] = { CUCKOO_FIELD_SADDR };
	struct network network = { .chosen = random_below(2) };
	struct key end;

	do
		network.key = random_entry(fields).key;
	while ((four && network.key.family != 4) || network.key.saddr[0] < 32 ||
	       network.key.saddr[0] > 200 || key_length(&network.key) < 16);
	key_format(network.prefix, fields, &network.key);
	end = network.key;
	end.host_bits = 0;
	key_format(network.first, fields, &end);
	for (unsigned int bit = 0; bit < network.key.host_bits; bit++)
		end.saddr[(end.family == 4 ? 3 : 15) - bit / 8] |= 1 << bit % 8;
	key_format(network.last, fields, &end);
	return network;
}

static void write_words(FILE *out, const struct network *network,
			char separator)
{
	fprintf(out, "%s cc=%s # %s\n", network->prefix, country(network),
		random_note());
}

static void write_csv(FILE *out, const struct network *network, char separator)
{
	fprintf(out, "\"%s%s\"%c%s%c%s\n", random_note(),
		random_below(4) ? "" : "\n\"\"192.0.2.1\"\" too", separator,
		network->prefix, separator, country(network));
}

static void write_ends(FILE *out, const struct network *network, char separator)
{
	fprintf(out, "%s%c%s%c%s\n", network->first, separator, network->last,
		separator, country(network));
}

static void write_object(FILE *out, const struct network *network,
			 char separator)
{
	fprintf(out, "{\"note\":\"%s\",\"net\":\"%s\",\"cc\":\"%s\"}\n",
		random_note(), network->prefix, country(network));
}

static void write_element(FILE *out, const struct network *network,
			  char separator)
{
	fprintf(out, ",{\"nets\":[\"%s\"],\"cc\":\"%s\"}", network->prefix,
		country(network));
}

static void write_member(FILE *out, const struct network *network,
			 char separator)
{
	fprintf(out, ",\n\"%s\": {\"cc\":\"%s\"}", network->prefix,
		country(network));
}

static void write_registry(FILE *out, const struct network *network,
			   char separator)
{
	const struct key *key = &network->key;

	fprintf(out, "nic|%s|ipv%u|%s|%u|20200101|assigned\n", country(network),
		key->family, network->first,
		key->family == 4 ? 1U << key->host_bits : key_length(key));
}

static void write_p2p(FILE *out, const struct network *network, char separator)
{
	fprintf(out, "%s:%s-%s\n", country(network), network->first,
		network->last);
}

static void write_firewalld(FILE *out, const struct network *network,
			    char separator)
{
	fprintf(out,
		network->chosen ? "<entry>%s</entry>\n" :
				  "<!-- <entry>%s</entry> -->\n",
		network->prefix);
}

static void write_routeros(FILE *out, const struct network *network,
			   char separator)
{
	fprintf(out, "add address=%s comment=\"%s\" \\\n    list=%s\n",
		network->prefix, random_note(), country(network));
}

static const struct layout {
	enum list_format format;
	const char *how, *head,
		*tail; /* a comma in @head stands for the separator of a table */
	void (*write)(FILE *out, const struct network *network, char separator);
} layouts[] = {
	{ LIST_WORDS, "ip where=cc=DE", "# list\n", "", write_words },
	{ LIST_CSV, "ip where=cc=DE", "note,net,cc\n", "", write_csv },
	{ LIST_CSV, "ip columns=from-to where=3=de", "Title\nfrom,to,cc\n", "",
	  write_ends },
	{ LIST_JSON, "ip where=cc=DE", "", "", write_object },
	{ LIST_JSON, "ip where=cc!=FR", "{\"data\":[{}", "]}", write_element },
	{ LIST_JSON, "ip where=cc=DE", "{\"version\":1", "}", write_member },
	{ LIST_REGISTRY, "ip where=country=DE", "2|nic|1|1|1|1|+0000\n", "",
	  write_registry },
	{ LIST_P2P, "ip where=label=DE", "# list\n", "", write_p2p },
	{ LIST_FIREWALLD, "ip", "<ipset type=\"hash:net\">\n", "</ipset>\n",
	  write_firewalld },
	{ LIST_ROUTEROS, "ip where=list=DE", "/ip firewall address-list\n", "",
	  write_routeros },
};

static void check_layout(const struct layout *layout)
{
	char separator = layout->format == LIST_CSV ? ",;|\t"[random_below(4)] :
						      ',',
	     *text;
	DECLARE_BUFFER(want, ROWS_MAX * TEXT_MAX);
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (const char *at = layout->head; *at; at++)
		fputc(*at == ',' ? separator : *at, out);
	for (unsigned int rows = 1 + random_below(ROWS_MAX); rows--;) {
		struct network network =
			random_network(layout->format == LIST_P2P);

		layout->write(out, &network, separator);
		if (network.chosen) {
			buffer_separate(&want, " ");
			buffer_add(&want, network.prefix);
		}
	}
	fputs(layout->tail, out);
	fclose(out);
	LOADS(layout->how, text, want.text);
	EXPECT(last_report.formats == 1U << layout->format);
	free(text);
}

TEST(a_random_set_comes_back_from_every_format)
{
	for (size_t i = 0; i < 100 * ARRAY_SIZE(layouts); i++)
		check_layout(&layouts[i % ARRAY_SIZE(layouts)]);
}

TEST(a_format_that_is_given_is_not_guessed)
{
	LOADS("ip format=words", "{ \"192.0.2.7\" ]\n", "192.0.2.7");
	LOADS("ip format=json", "192.0.2.7\n", "!not valid JSON");
	LOADS("ip format=csv", "a|DE|ipv4|192.0.2.7\n", "192.0.2.7");
	LOADS("ip format=mmdb", "192.0.2.7\n", "!damaged");
}
