// SPDX-License-Identifier: GPL-2.0
/* Random entries, and the list reader as a function from text to text. */
#include "text/model.h"
#include "text/word.h"
#include "unit.h"

struct list_report last_report;

uint32_t random_below(uint64_t limit)
{
	return (uint32_t)mrand48() * limit >> 32;
}

void random_fields(__u8 *fields)
{
	unsigned int count =
		1 + random_below(1 + random_below(CUCKOO_FIELDS_MAX));

	for (unsigned int i = 0; i < CUCKOO_FIELDS_MAX; i++) {
		unsigned int other = random_below(i + 1);

		fields[i] = i + 1;
		fields[i] = fields[other];
		fields[other] = i + 1;
	}
	memset(fields + count, 0, CUCKOO_FIELDS_MAX - count);
}

/* Runs of zeros and ones are where the written forms differ. */
static void random_bytes(__u8 *bytes, size_t count)
{
	unsigned int plain = random_below(5);

	for (size_t i = 0; i < count; i++)
		bytes[i] = random_below(4) < plain ? 0 :
			   random_below(8)	   ? random_below(256) :
						     255;
}

struct entry random_entry(const __u8 *fields)
{
	unsigned int mask = fields_mask(fields);
	__u8 family = random_below(2) ? 4 : 6;
	struct entry entry = {};
	struct key *key = &entry.key;

	if (mask & FIELD_BIT(PROTO))
		key->proto = random_below(2) ? 6 : random_below(256);
	for (unsigned int i = 0; i < fields_count(fields); i++) {
		struct address address = { .family = family };

		if (field_in(fields[i], ADDRESS_FIELDS)) {
			random_bytes(address.bytes, address_bits(&address) / 8);
			if (fields[i] == fields_first_address(fields) &&
			    random_below(2))
				address.host_bits = random_below(
					address_bits(&address) + 1);
			address_clear(&address);
			/* An IPv4-mapped host would come back as IPv4. */
			if (address.bytes[10] == 255)
				address.bytes[10] = 0;
			key_set_address(key, fields[i], &address);
		} else if (field_in(fields[i], MAC_FIELDS)) {
			random_bytes(fields[i] == CUCKOO_FIELD_SMAC ?
					     key->smac :
					     key->dmac,
				     6);
		} else if (fields[i] == CUCKOO_FIELD_VLAN) {
			key->vlan = random_below(4096);
		} else if (!(mask & FIELD_BIT(PROTO)) ||
			   cuckoo_proto_has_ports(key->proto)) {
			key_set_port(key, fields[i],
				     random_below(65536) >> random_below(17));
		}
	}

	if (random_below(2))
		return entry;
	entry.action.type = random_below(CUCKOO_ACTION_MARK + 1);
	if (entry.action.type == CUCKOO_ACTION_MARK) {
		entry.action.mask = random_below(2) ?
					    UINT32_MAX :
					    1 + random_below(UINT32_MAX);
		entry.action.mark = mrand48() & entry.action.mask;
	}
	entry.timeout = random_below(4) ?
				random_below(CUCKOO_TIMEOUT_MAX + 1) >>
					random_below(30) :
				CUCKOO_TIMEOUT_NEVER;
	entry.packets = random_below(3);
	entry.bytes = entry.packets * random_below(UINT32_MAX) * 1500;
	return entry;
}

void entry_print(FILE *out, const __u8 *fields, const struct entry *entry)
{
	DECLARE_BUFFER(line, BUFFER_LINE);

	buffer_add(&line, key_format(TEXT_BUFFER, fields, &entry->key));
	options_format(&line, entry_options, entry, OPTIONS_SAVED);
	if (entry->packets || entry->bytes)
		counts_format(&line, entry);
	fputs(line.text, out);
}

struct printer {
	FILE *out;
	const __u8 *fields;
};

static bool print(void *context, const struct entry *entry, uint64_t line)
{
	struct printer *printer = context;

	if (last_report.entries > 1)
		fputc(' ', printer->out);
	entry_print(printer->out, printer->fields, entry);
	return true;
}

/* The options keep pointers into @words. */
static struct list_options options_parse(char *words)
{
	struct list_options options = { .prefixes = true };
	uint64_t seen = 0;
	char *word;

	EXPECT(!fields_parse(word_next(&words, true), options.fields));
	while ((word = word_next(&words, true))) {
		if (!strcmp(word, "filter"))
			options.prefixes = false;
		else if (!strcmp(word, "counters"))
			options.counters = true;
		else
			EXPECT(!options_read(list_option_table, &options, word,
					     &seen));
	}
	return options;
}

const char *load_stream(const char *how, FILE *in)
{
	char *words = strdup(how);
	struct list_options options = options_parse(words);
	struct printer printer = { .fields = options.fields };
	static char *outcome;
	static size_t length;

	free(outcome);
	last_report = (struct list_report){};
	printer.out = open_memstream(&outcome, &length);
	if (!list_read(in, "f", &options, print, &printer, &last_report)) {
		rewind(printer.out);
		fprintf(printer.out, "!%s%c", last_report.error, 0);
	}
	fclose(printer.out);
	fclose(in);
	free(words);
	return outcome;
}

const char *load_bytes(const char *how, const char *bytes, size_t length)
{
	return load_stream(how, fmemopen((char *)bytes, length, "r"));
}

const char *load(const char *how, const char *text)
{
	return load_bytes(how, text, strlen(text));
}

void each_loads(const char *how, const char *const *lines, const char *want)
{
	for (; *lines; lines++) {
		char text[1000];

		sprintf(text, "%s\n", *lines);
		LOADS(how, text, want);
	}
}
