// SPDX-License-Identifier: GPL-2.0
/* The dumps of ipset and of nft. */
#include "fuzz.h"
#include "import/dump.h"
#include "text/model.h"

static struct dump dump;

static bool define(void *context, struct dump_set *set)
{
	char name[CUCKOO_NAME_SIZE];

	assert(!name_parse(set->name, name));
	for (const struct dump_set *other = dump.sets; other < set; other++)
		assert(strcmp(other->name, name));
	assert(set->spec.fields[0] && set->spec.action.type &&
	       set->spec.timeout <= CUCKOO_TIMEOUT_MAX);
	assert(fields_count(set->spec.fields) ==
	       (unsigned int)__builtin_popcount(fields_mask(set->spec.fields)));
	return true;
}

static bool add(void *context, struct dump_set *set, const struct entry *entry)
{
	assert(!set->skipped);
	assert(set->spec.flags & CUCKOO_SET_COUNTERS ||
	       !(entry->packets | entry->bytes));
	check_entry(set->spec.fields, true, entry);
	return ++set->keys < FUZZ_ENTRIES_MAX;
}

static void refuse(void *faults, const char *sentence)
{
	assert(*sentence);
	check_printable(sentence);
	++*(unsigned int *)faults;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct dump_sink sink = { define, add, refuse };
	FILE *in = fuzz_open(data, size);
	unsigned int faults = 0;
	bool good;

	memset(&dump, 0, offsetof(struct dump, sets));
	dump.sink = &sink;
	dump.context = &faults;
	good = dump_read(&dump, in, "f");
	assert(good == (!faults && !*dump.error && !dump.stopped));
	check_printable(dump.error);
	fclose(in);
	return 0;
}
