// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "read/ipset.h"
#include "text/model.h"

static struct cuckoo_define_ext sets[CUCKOO_SETS_MAX];
static size_t count;

static const struct cuckoo_spec_ext *find(const char *set)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(sets[i].set.name, set))
			return &sets[i].spec;
	return NULL;
}

static bool define(void *context, const char *set, struct cuckoo_spec_ext *spec,
		   uint64_t line)
{
	assert(!find(set) && !name_parse(set, sets[count].set.name));
	assert(spec->fields[0] && spec->action.type &&
	       spec->timeout <= CUCKOO_TIMEOUT_MAX);
	sets[count++].spec = *spec;
	return true;
}

static bool add(void *context, const char *set, const struct entry *entry,
		uint64_t line)
{
	const struct cuckoo_spec_ext *spec = find(set);

	assert(spec);
	assert(spec->flags & CUCKOO_SET_COUNTERS ||
	       !(entry->packets | entry->bytes));
	check_entry(spec->fields, true, entry);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ipset_sink sink = { define, add };
	struct ipset_report report = {};
	FILE *in = fuzz_open(data, size);
	bool good;

	count = 0;
	good = ipset_read(in, "f", &sink, NULL, &report);
	assert(good == !report.error[0] && report.sets == count);
	check_printable(report.error);
	fclose(in);
	return 0;
}
