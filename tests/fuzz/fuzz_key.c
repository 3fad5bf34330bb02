// SPDX-License-Identifier: GPL-2.0
/* Byte 0 chooses the kind of key, byte 1 whether it takes prefixes. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__u8 fields[CUCKOO_FIELDS_MAX], other[CUCKOO_FIELDS_MAX];
	struct entry entry = {};
	char *text, out[TEXT_MAX];
	bool prefixes;

	if (size < 2)
		return 0;
	text = strndup((const char *)data + 2, size - 2);
	fuzz_fields(data[0], fields);
	prefixes = !(data[1] & 1) && !fields[1];
	if (key_parse(text, fields, prefixes, &entry.key, NULL)) {
		/* Any key will do, to carry an action or a duration. */
		fields_parse("vlan", fields);
		entry.key = (struct key){};
	}
	action_parse(text, &entry.action);
	duration_parse(text, &entry.timeout);
	check_entry(fields, prefixes, &entry);

	if (!fields_parse(text, fields)) {
		fields_format(out, fields);
		assert(!fields_parse(out, other) &&
		       !memcmp(fields, other, sizeof(other)));
	}
	check_printable(text_quote(out, (const char *)data, size));
	free(text);
	return 0;
}
