// SPDX-License-Identifier: GPL-2.0
/*
 * "load". The set changes only when every file has been read and every guard
 * passed. Until then a replacement waits in the kernel, staged, and what is to be
 * appended waits in a temporary file.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include "client/device.h"
#include "commands/entry.h"
#include "guard/guard.h"
#include "read/input.h"
#include "read/list.h"
#include "read/seen.h"

#define SPOOL_BUFFER 65536

struct load {
	const struct args *args;
	struct cuckoo_info_ext info;
	struct entry template;
	struct list_options options;
	struct list_report report;
	struct input input;
	uint64_t read; /* entries, duplicates included */
	struct seen *seen; /* for a filter */
	struct change change;

	/* For --append. @change gets the entries that bear on the session. */
	FILE *spool;

	struct feed feed;
};

static int fail_spool(void)
{
	return fail(
		"cannot keep the list in a temporary file: %s; set TMPDIR to a directory with room",
		strerror(errno));
}

static int open_spool(struct load *load)
{
	static char buffer[SPOOL_BUFFER];
	char path[PATH_MAX];
	int file;

	snprintf(path, sizeof(path), "%s/cuckooctl.XXXXXX",
		 getenv("TMPDIR") ?: P_tmpdir);
	file = mkostemp(path, O_CLOEXEC);
	if (file < 0)
		return fail_spool();
	unlink(path);
	load->spool = allocated(fdopen(file, "w+"));
	setvbuf(load->spool, buffer, _IOFBF, sizeof(buffer));
	return 0;
}

/* Few keys can match one connection: a prefix of each length, at each end. */
static void note_for_guard(struct load *load, const struct entry *entry)
{
	struct change *change = &load->change;
	size_t i = 0;

	if (!guard_concerns(&load->info.spec, &entry->key))
		return;
	while (i < change->count &&
	       memcmp(&change->entries[i].key, &entry->key, sizeof(entry->key)))
		i++;
	if (i == change->count)
		change->entries = allocated(reallocarray(
			change->entries, ++change->count, sizeof(*entry)));
	change->entries[i] = *entry;
}

static int fail_at(const struct load *load, uint64_t line, const char *reason)
{
	return fail("%s:%" PRIu64 ": %s", load->input.name, line, reason);
}

static int fail_feed(const struct load *load)
{
	return fail_at(load, load->feed.error_line,
		       device_reason(load->feed.error, load->args->set));
}

static int take_entry(struct load *load, struct entry *entry, uint64_t line)
{
	if (++load->read % DEVICE_BATCH == 0)
		input_progress(&load->input, "Loading", load->read);

	if (entry->action.type == CUCKOO_ACTION_DEFAULT)
		entry->action = load->template.action;
	if (entry->timeout == CUCKOO_TIMEOUT_DEFAULT)
		entry->timeout = load->template.timeout;
	if (load->seen) {
		int error = seen_add(load->seen, &entry->key);

		if (error == -EEXIST)
			return 0;
		if (error)
			return fail_at(
				load, line,
				"no memory to find duplicates; free 16 bytes for each key of the list");
	}

	if (!load->spool)
		return feed_put(&load->feed, entry, line) ? fail_feed(load) : 0;
	note_for_guard(load, entry);
	return fwrite(entry, sizeof(*entry), 1, load->spool) ? 0 : fail_spool();
}

static bool sink(void *context, const struct entry *entry, uint64_t line)
{
	struct entry copy = *entry;

	return !take_entry(context, &copy, line);
}

static int read_file(struct load *load, const char *path)
{
	uint64_t before = load->read, bad = load->report.bad.count;
	char key[TEXT_MAX];
	bool whole;

	if (input_open(&load->input, path))
		return STATUS_ERROR;
	whole = list_read(load->input.file, load->input.name, &load->options,
			  sink, load, &load->report);
	input_close(&load->input);
	if (!whole)
		return *load->report.error ? fail("%s", load->report.error) :
					     STATUS_ERROR;
	if (feed_flush(&load->feed))
		return fail_feed(load);
	if (load->read > before || GIVEN(load->args, ALLOW_EMPTY))
		return 0;

	fields_format(key, load->info.spec.fields);
	return fail(
		"%s: no line has a%s key of the kind '%s'; check the download, or use --allow-empty",
		load->input.name, load->report.bad.count > bad ? " good" : "",
		key);
}

static int append(struct load *load)
{
	struct feed *feed = &load->feed;
	struct entry entry;
	off_t size = ftello(load->spool);

	if (guard_session(load->args, &load->change))
		return STATUS_ERROR;
	if (fseeko(load->spool, 0, SEEK_SET))
		return fail_spool();
	while (fread(&entry, sizeof(entry), 1, load->spool) &&
	       !feed_put(feed, &entry, 0))
		if (!feed->count)
			progress("Adding", feed->done,
				 feed->done * sizeof(entry), size);
	if (ferror(load->spool))
		return fail_spool();
	if (feed_flush(feed))
		return fail("%s of %s keys went in: %s", COUNT(feed->done),
			    COUNT(size / sizeof(entry)),
			    device_reason(feed->error, load->args->set));
	return 0;
}

static int replace(struct load *load)
{
	const struct args *args = load->args;
	struct cuckoo_info_ext live;
	int error;

	if (device_info(args->set, 0, &live) ||
	    guard_shrink(args, live.entries, load->feed.changed) ||
	    guard_session(args, &load->change))
		return STATUS_ERROR;
	error = device_call(CUCKOO_COMMIT, NULL);
	return error ? fail("%s", device_reason(error, args->set)) : 0;
}

static void print_tally(FILE *out, const struct list_tally *tally,
			const char *kind)
{
	if (tally->count)
		fprintf(out,
			", %s %sline%s skipped (first %s:%" PRIu64 " '%s')",
			COUNT(tally->count), kind, plural(tally->count),
			tally->file, tally->line, tally->text);
}

static void summarise(const struct load *load)
{
	const struct list_report *report = &load->report;
	uint64_t keys = load->feed.changed, duplicates = load->read - keys;
	char widest[TEXT_MAX], *text;
	size_t length;
	FILE *out;

	if (report->cleared.count)
		warning("%s:%" PRIu64
			": cleared the host bits of '%s' (%s such prefix%s in all)",
			report->cleared.file, report->cleared.line,
			report->cleared.text, COUNT(report->cleared.count),
			report->cleared.count == 1 ? "" : "es");

	out = allocated(open_memstream(&text, &length));
	fprintf(out, "%s %s key%s", load->spool ? "added" : "loaded",
		COUNT(keys), plural(keys));
	if (report->widest.host_bits) {
		key_format(widest, load->info.spec.fields, &report->widest);
		fprintf(out, ", widest prefix %s", widest);
	}
	fprintf(out, ", %s duplicate%s", COUNT(duplicates), plural(duplicates));
	print_tally(out, &report->skipped, "");
	print_tally(out, &report->bad, "broken ");
	fclose(out);
	summary("%s: %s", load->args->set, (char *)allocated(text));
	free(text);
}

static int set_options(struct load *load)
{
	const struct cuckoo_spec_ext *spec = &load->info.spec;
	struct list_options *options = &load->options;
	const struct args *args = load->args;
	char key[TEXT_MAX];

	memcpy(options->fields, spec->fields, sizeof(options->fields));
	memcpy(options->columns, args->columns, sizeof(options->columns));
	options->prefixes = spec_takes_prefixes(spec);
	options->counters = spec->flags & CUCKOO_SET_COUNTERS;
	options->mark_column = args->mark_column;
	options->skip_bad = GIVEN(args, SKIP_BAD);
	options->strict = GIVEN(args, STRICT);
	options->attributes = GIVEN(args, ATTRIBUTES);

	fields_format(key, spec->fields);
	for (int i = 0; GIVEN(args, COLUMNS) && i < CUCKOO_FIELDS_MAX; i++)
		if (!options->columns[i] != !options->fields[i])
			return fail(
				"--columns does not fit the key '%s'; name one column for each of its fields",
				key);
	if (spec_is_filter(spec) &&
	    (options->mark_column || options->attributes))
		return fail(
			"filter '%s' has one action and no timeouts; leave out '%s', or use an exact set",
			args->set,
			options->attributes ? "--attributes" : "--mark-column");
	return entry_template(args, spec, &load->template);
}

static int prepare(struct load *load)
{
	const struct args *args = load->args;
	bool appending = GIVEN(args, APPEND);
	__u32 flags = appending ? 0 : CUCKOO_F_STAGED;

	load->change.set = args->set;
	load->change.kind = appending ? CHANGE_ADD : CHANGE_COMMIT;
	feed_start(&load->feed, CUCKOO_ADD, args->set, flags);

	if (!appending && device_stage(args->set, NULL))
		return STATUS_ERROR;
	if (device_info(args->set, flags, &load->info) || set_options(load))
		return STATUS_ERROR;
	if (spec_is_filter(&load->info.spec)) {
		load->seen = seen_new();
		if (!load->seen)
			return fail("cannot look for duplicates: %s",
				    strerror(errno));
	}
	return appending ? open_spool(load) : 0;
}

static int run(const struct args *args)
{
	struct load *load = allocated(calloc(1, sizeof(*load)));
	int status;

	load->args = args;
	status = prepare(load);
	for (int i = 0; i < args->count && !status; i++)
		status = read_file(load, args->operands[i]);
	seen_free(load->seen);
	if (!status)
		status = load->spool ? append(load) : replace(load);
	if (!status) {
		summarise(load);
		guard_networks(args);
	}

	if (load->spool)
		fclose(load->spool);
	free(load->change.entries);
	free(load);
	return status;
}

const struct command command_load = {
	.name = "load",
	.usage = "SET FILE...",
	.purpose = "replace a set's contents with lists",
	.help = "Reads lists as they are published (- is standard input), and replaces the set's\n"
		"contents in one step. On any failure, or if killed, the old contents stay.\n"
		"\n"
		"The key is found in whatever column it is. Comments, titles and duplicates are\n"
		"fine. A broken key, a web page or a file with no key refuses the whole load.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.options = OPTION(APPEND) | OPTION(ACTION) | OPTION(TIMEOUT) |
		   OPTION(COLUMNS) | OPTION(MARK_COLUMN) | OPTION(ATTRIBUTES) |
		   OPTION(SKIP_BAD) | OPTION(STRICT) | OPTION(ALLOW_EMPTY),
	.run = run,
};
