// SPDX-License-Identifier: GPL-2.0
/* Random entries, and the list reader as a function from text to text. */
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
			if (!fields[1] && random_below(2))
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
			   proto_has_ports(key->proto)) {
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
	char text[TEXT_MAX];

	fwrite(text, 1, key_format(text, fields, &entry->key), out);
	if (entry->action.type && action_format(text, &entry->action))
		fprintf(out, " action=%s", text);
	if (entry->timeout && duration_format(text, entry->timeout))
		fprintf(out, " timeout=%s", text);
	if (entry->packets || entry->bytes)
		fprintf(out, " packets=%llu bytes=%llu", entry->packets,
			entry->bytes);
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

static struct list_options options_parse(const char *how)
{
	char *key = strndup(how, strcspn(how, " ")), *at;
	struct list_options options = {
		.prefixes = !strstr(how, " filter"),
		.skip_bad = strstr(how, " skip-bad"),
		.strict = strstr(how, " strict"),
		.attributes = strstr(how, " attributes"),
		.counters = strstr(how, " counters"),
	};

	EXPECT(!fields_parse(key, options.fields));
	free(key);
	at = strstr(how, " mark=");
	if (at)
		options.mark_column = strtoul(strchr(at, '=') + 1, NULL, 10);
	at = strstr(how, " columns=");
	if (at) {
		at = strchr(at, '=');
		for (unsigned int i = 0; i < fields_count(options.fields); i++)
			options.columns[i] = strtoul(at + 1, &at, 10);
	}
	return options;
}

const char *load_stream(const char *how, FILE *in)
{
	struct list_options options = options_parse(how);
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
