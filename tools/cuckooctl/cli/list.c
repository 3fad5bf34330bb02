// SPDX-License-Identifier: GPL-2.0
/* get and list. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include "io/device.h"
#include "cli/command.h"
#include "cli/totals_print.h"
#include "state/line.h"
#include "io/json.h"

static int print_entry(const struct cuckoo_spec *spec,
		       const struct entry *entry, bool json)
{
	DECLARE_BUFFER(line, BUFFER_LINE);

	if (json) {
		json_print(json_entry(spec, entry));
	} else {
		entry_format(&line, spec, entry);
		buffer_char(&line, '\n');
		fwrite(line.text, line.length, 1, stdout);
	}
	return ferror(stdout) ?
		       fail("cannot write the output: %s", strerror(errno)) :
		       0;
}

static int get_entry(const struct args *args)
{
	struct cuckoo_target set = nfcuckoo_target(args->set, 0);
	struct cuckoo_info info;
	struct entry entry;
	struct key key;
	int error;

	if (device_spec(args->set, &info) ||
	    operand_key(args->operands[0], &info.spec, &key))
		return STATUS_ERROR;
	error = device_get(&set, &key, &entry);
	if (error && error != ENODATA)
		return device_status(error, args->set);
	reply_put("found", json_boolean(!error));
	if (error)
		return STATUS_NOT_FOUND;
	reply_merge(json_entry(&info.spec, &entry));
	return args->quiet || args->json ?
		       0 :
		       print_entry(&info.spec, &entry, false);
}

const struct command command_get = {
	.name = "get",
	.usage = "SET KEY",
	.purpose = "print the entry that matches a key",
	.help = "Prints the entry that a packet with this key would match, and exits with 1 when\n"
		"there is none. With --quiet the exit status alone tells.\n",
	.takes_set = true,
	.min = 2,
	.max = 2,
	.json = true,
	.run = get_entry,
};

struct listing {
	const struct args *args;
	struct cuckoo_info info;
	uint64_t top;
	bool bytes, reset;
	struct entries kept; /* with copies of their comments */
};

/* qsort() passes no context. */
static const __u8 *sorted_fields;

static int by_key(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return key_compare(sorted_fields, &a->key, &b->key);
}

static int by_packets(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return (a->packets < b->packets) - (a->packets > b->packets) ?:
		       by_key(a, b);
}

static int by_bytes(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes) ?: by_key(a, b);
}

static void keep_first(struct entries *kept, size_t count)
{
	while (kept->count > count)
		free((char *)kept->at[--kept->count].comment);
}

static void keep_top(struct listing *listing)
{
	struct entries *kept = &listing->kept;

	qsort(kept->at, kept->count, sizeof(*kept->at),
	      listing->bytes ? by_bytes : by_packets);
	keep_first(kept, listing->top);
}

static int keep_entry(void *context, const struct entry *entry)
{
	struct listing *listing = context;
	struct entries *kept = &listing->kept;

	if (listing->top && kept->count > 2 * listing->top + DEVICE_BATCH)
		keep_top(listing);
	kept->at = array_grow(kept->at, kept->count, sizeof(*entry));
	kept->at[kept->count] = *entry;
	if (entry->comment)
		kept->at[kept->count].comment =
			allocated(strdup(entry->comment));
	kept->count++;
	return 0;
}

static int print_listed(void *context, const struct entry *entry)
{
	const struct listing *listing = context;

	return print_entry(&listing->info.spec, entry, listing->args->json);
}

/* The counts are cleared only once they are safely out, so a full disk loses none. */
static int deduct_printed(const struct listing *listing)
{
	const struct entries *kept = &listing->kept;
	struct cuckoo_entry_ext batch[64];
	size_t count = 0;
	int error = 0;

	if (fflush(stdout) ||
	    (fsync(STDOUT_FILENO) && errno != EINVAL && errno != EROFS))
		return fail("cannot write the output: %s; no count was cleared",
			    strerror(errno));
	for (size_t i = 0; i < kept->count && !error; i++) {
		const struct entry *entry = &kept->at[i];

		batch[count] = (struct cuckoo_entry_ext){
			.base = { .packets = entry->packets,
				  .bytes = entry->bytes }
		};
		key_export(&batch[count].base.key, batch[count].dev,
			   &entry->key);
		count += entry->packets || entry->bytes;
		if (count == ARRAY_SIZE(batch) || i + 1 == kept->count) {
			error = -nfcuckoo_deduct(device, listing->args->set, 0,
						 batch, count, NULL);
			count = 0;
		}
	}
	return device_status(error, listing->args->set);
}

static int print_in_order(struct listing *listing)
{
	struct entries *kept = &listing->kept;
	int status;

	sorted_fields = listing->info.spec.fields;
	status = device_list(listing->args->set, 0, keep_entry, listing);
	if (kept->count && listing->top)
		keep_top(listing);
	if (kept->count && args_given(listing->args, "sort"))
		qsort(kept->at, kept->count, sizeof(*kept->at), by_key);
	for (size_t i = 0; i < kept->count && !status; i++)
		status = print_listed(listing, &kept->at[i]);
	if (!status && listing->reset)
		status = deduct_printed(listing);
	keep_first(kept, 0);
	entries_free(kept);
	return status;
}

static int list_set(const struct args *args)
{
	struct listing *listing = args->values;
	const struct cuckoo_spec *spec = &listing->info.spec;
	const char *counting = listing->top   ? "--top" :
			       listing->reset ? "--reset" :
						NULL;
	struct cuckoo_image unused;
	int error;

	listing->args = args;
	if (device_spec(args->set, &listing->info))
		return STATUS_ERROR;
	if (spec_is_filter(spec))
		return fail(
			"filter '%s' holds fingerprints, not keys, and cannot be listed; ask about one key with 'cuckooctl get'",
			args->set);
	if (listing->bytes && !listing->top)
		return fail(
			"--bytes orders --top; give that too, like --top 10");
	if (counting && spec_is_meter(spec))
		return fail(
			"meter '%s' counts no packets; leave out %s to list the keys that are over its rate",
			args->set, counting);
	if (counting && !(spec->flags & CUCKOO_SET_COUNTERS))
		return fail(
			"set '%s' counts no packets, which %s needs; start that with 'cuckooctl change %s --counters'",
			args->set, counting, args->set);
	error = device_begin(args->set, &listing->info, &unused);
	if (error)
		return device_status(error, args->set);
	if (counting || args_given(args, "sort"))
		return print_in_order(listing);
	return device_list(args->set, 0, print_listed, listing);
}

/* Two at once would both print the same counts. */
static int list_entries(const struct args *args)
{
	const struct listing *listing = args->values;
	int turn, status;

	if (!listing->reset)
		return list_set(args);
	if (device_open())
		return STATUS_ERROR;
	turn = open(CUCKOO_DEVICE, O_RDONLY | O_CLOEXEC);
	status = flock(turn, LOCK_EX) ? fail("cannot lock %s: %s",
					     CUCKOO_DEVICE, strerror(errno)) :
					list_set(args);
	close(turn);
	return status;
}

static const struct option_row list_options[] = {
	{ "sort", NULL, "in the order of the keys" },
	{ "top", "N", "only the N entries with the most packets", parse_rows,
	  OPTION_AT(struct listing, top) },
	{ "bytes", NULL, "with --top: the most bytes", parse_switch,
	  OPTION_AT(struct listing, bytes) },
	{ "reset", NULL, "then clear the counts that were printed",
	  parse_switch, OPTION_AT(struct listing, reset) },
	{},
};

const struct command command_list = {
	.name = "list",
	.usage = "SET",
	.purpose = "print every entry",
	.help = "Prints one entry a line, in no order:\n"
		"  KEY [action=ACTION] [timeout=TIME] [comment=\"TEXT\"] [packets=N bytes=N]\n"
		"'cuckooctl load --attributes' reads that back. With --json a line is an object.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = list_options,
	.values_size = sizeof(struct listing),
	.json = true,
	.run = list_entries,
};
