// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include "io/device.h"
#include "state/line.h"
#include "state/fill.h"
#include "trace/guard.h"
#include "list/seen.h"
#include "io/source.h"
#include "text/word.h"

struct staging {
	const struct args *args;
	struct loaded *loaded;
	struct cuckoo_spec spec;
	struct load_values values; /* fitted to the set */
	struct source source;
	struct queue queue;
};

static int fail_at(const struct staging *staging, uint64_t line,
		   const char *reason)
{
	if (!line)
		return fail("%s: %s", staging->source.input.name, reason);
	return fail("%s:%" PRIu64 ": %s", staging->source.input.name, line,
		    reason);
}

static int fail_queue(const struct staging *staging)
{
	return fail_at(staging, staging->queue.error_line,
		       device_reason(staging->queue.error, staging->args->set));
}

static bool is_vast_verdict(const struct cuckoo_spec *spec,
			    const struct entry *entry)
{
	__u32 action = entry_action(entry, spec)->type;

	return entry->key.host_bits && key_is_vast(&entry->key, spec->fields) &&
	       action != CUCKOO_ACTION_PASS && action != CUCKOO_ACTION_MARK;
}

static bool stage_entry(void *context, const struct entry *found, uint64_t line)
{
	struct staging *staging = context;
	const struct entry *template = &staging->values.template;
	struct loaded *loaded = staging->loaded;
	struct entry entry = *found;

	if (loaded->report.entries % DEVICE_BATCH == 0)
		input_progress(&staging->source.input, "Loading",
			       loaded->report.entries);

	if (entry.action.type == CUCKOO_ACTION_DEFAULT)
		entry.action = template->action;
	entry.timeout = entry.timeout ?: template->timeout;
	entry.comment = entry.comment ?: template->comment;
	if (is_vast_verdict(&staging->spec, &entry) &&
	    !loaded->vast.host_bits && !staging->args->force)
		loaded->vast = entry.key;
	if (loaded->seen) {
		struct key cut = entry.key;
		int error;

		key_cut(&cut, &staging->spec);
		error = seen_add(loaded->seen, &cut);
		if (error == -EEXIST)
			return true;
		if (error)
			return !fail_at(
				staging, line,
				"no memory to find duplicates; free 16 bytes for each key of the list");
	}
	return !queue_put(&staging->queue, &entry, line) ||
	       !fail_queue(staging);
}

/* A name that does not fit whole is left out, for three dots. */
static void note_source(struct loaded *loaded, const char *name)
{
	struct buffer source = { loaded->source, strlen(loaded->source),
				 sizeof(loaded->source) };
	DECLARE_BUFFER(clean, 4 * PATH_MAX);
	const char *end = clean.text;

	text_clean(&clean, name);
	if (source.length + strlen(" ") + clean.length + strlen(" ...") <
	    source.size) {
		buffer_separate(&source, " ");
		buffer_add(&source, end);
	} else if (!source.length) {
		/* Of one long path, the end says most. */
		for (end += clean.length - (source.size - sizeof("... ..."));
		     !utf8_length(end); end++)
			;
		buffer_printf(&source, "...%s", end);
	} else if (source.length < 4 ||
		   strcmp(source.text + source.length - 4, " ...")) {
		buffer_add(&source, " ...");
	}
}

static int refuse_empty(const struct staging *staging,
			const struct list_report *before)
{
	const struct list_report *report = &staging->loaded->report;
	const struct list_options *options = &staging->values.list;
	const char *name = staging->source.input.name, *check = "the download";
	const char *key = FIELDS_TEXT(options->fields);

	if (report->passed_over > before->passed_over)
		return fail(
			"%s: --where leaves no row with a key of the kind '%s'; check its column and values, or use --allow-empty",
			name, key);
	if (options->member_count)
		check = "--field and the download";
	else if (options->columns[0].first)
		check = "--columns and the download";
	return fail(
		"%s: no line has a%s key of the kind '%s'; check %s, or use --allow-empty",
		name, report->bad.count > before->bad.count ? " good" : "", key,
		check);
}

static int stage_list(struct staging *staging, const char *operand,
		      const char *directory)
{
	struct list_report *report = &staging->loaded->report;
	const struct list_report before = *report;
	struct source *source = &staging->source;
	__u32 action =
		entry_action(&staging->values.template, &staging->spec)->type;
	bool whole;

	if (source_open(source, operand, directory))
		return STATUS_ERROR;
	whole = list_read(source->text, source->input.name,
			  &staging->values.list, stage_entry, staging, report);
	if (source_close(source, whole, report->error))
		return STATUS_ERROR;
	if (queue_flush(&staging->queue))
		return fail_queue(staging);
	if (report->entries == before.entries && !staging->values.allow_empty)
		return refuse_empty(staging, &before);
	if (report->allowed.count > before.allowed.count)
		staging->loaded->drops |= cuckoo_action_drops(action);
	note_source(staging->loaded, source->input.name);
	return 0;
}

static int check_columns(const struct list_options *options)
{
	const char *key = FIELDS_TEXT(options->fields);

	if (!options->columns[0].first &&
	    fields_mask(options->fields) & FIELD_BIT(DEV))
		return fail(
			"any word could be a device, so the key '%s' needs --columns; name one column for each of its fields",
			key);
	for (int i = 0; options->columns[0].first && i < CUCKOO_FIELDS_MAX;
	     i++) {
		if (!options->columns[i].first != !options->fields[i])
			return fail(
				"--columns does not fit the key '%s'; name one column for each of its fields",
				key);
		if (options->columns[i].last &&
		    !field_in(options->fields[i], ADDRESS_FIELDS | PORT_FIELDS))
			return fail(
				"--columns gives a range for '%s', but only addresses and ports have ranges; name one column",
				field_name(options->fields[i]));
	}
	if (options->member_count && options->columns[0].first)
		return fail(
			"--field and --columns both say where the key is; give one of them");
	if (options->all && options->columns[1].first)
		return fail(
			"--all cannot pair up the values of several columns; leave out --all or --columns");
	return 0;
}

/* @live is the set that the entries will end up in. */
static int fit_values(struct staging *staging, const struct cuckoo_spec *live)
{
	struct list_options *options = &staging->values.list;
	const char *set = staging->args->set;

	memcpy(options->fields, live->fields, sizeof(options->fields));
	options->prefixes = spec_takes_prefixes(live);
	options->counters = live->flags & CUCKOO_SET_COUNTERS;
	if (spec_is_filter(live) && options->comment_column)
		return fail(
			"filter '%s' has no comments; leave out '--comment-column', or use an exact set",
			set);
	if (spec_is_filter(live) &&
	    (options->mark_column || options->attributes))
		return fail(
			"filter '%s' has one action and no timeouts; leave out '%s', or use an exact set",
			set,
			options->attributes ? "--attributes" : "--mark-column");
	return check_columns(options) ?:
		       entry_check(set, live, &staging->values.template);
}

static int prepare_staging(struct staging *staging)
{
	struct loaded *loaded = staging->loaded;
	const char *set = staging->args->set;
	struct cuckoo_info info;

	if (device_info(set, CUCKOO_F_STAGED | CUCKOO_F_ROUGH, &info))
		return STATUS_ERROR;
	staging->spec = info.spec;
	if ((staging->values.append && device_spec(set, &info)) ||
	    fit_values(staging, &info.spec))
		return STATUS_ERROR;
	queue_start(&staging->queue, false, set, CUCKOO_F_STAGED);
	if (!spec_is_filter(&staging->spec) || loaded->seen)
		return 0;
	loaded->seen = seen_new();
	return loaded->seen ?
		       0 :
		       fail("cannot look for duplicates: %s", strerror(errno));
}

int load_stage(const struct args *args, const char *directory,
	       struct loaded *loaded)
{
	struct staging *staging = allocated(calloc(1, sizeof(*staging)));
	int status;

	staging->args = args;
	staging->loaded = loaded;
	staging->values = *(const struct load_values *)args->values;
	status = prepare_staging(staging);
	for (int i = 0; i < args->count && !status; i++)
		status = stage_list(staging, args->operands[i], directory);
	loaded->keys += staging->queue.changed;
	free(staging);
	return status;
}

/* It is an exact set, which drops its duplicates, even if they are for a filter. */
int load_stage_appendix(const char *set, const struct cuckoo_spec *spec)
{
	struct cuckoo_spec exact = *spec;

	exact.flags &= ~(CUCKOO_SET_FILTER | CUCKOO_SET_EVICT);
	exact.limit = 0;
	exact.bits = 0;
	return device_status(device_stage(set, 0, &exact), set);
}

struct vast_search {
	const struct cuckoo_spec *spec;
	bool found;
};

static int find_vast(void *context, const struct entry *entry)
{
	struct vast_search *search = context;

	search->found = is_vast_verdict(search->spec, entry);
	return search->found;
}

int load_guard(const char *set, const struct loaded *loaded, bool may_shrink)
{
	struct cuckoo_info live, staged;
	struct vast_search search = { &live.spec };

	if (nfcuckoo_info(device, set, 0, &live) || !live.entries)
		return 0;
	if (device_info(set, CUCKOO_F_STAGED | CUCKOO_F_ROUGH, &staged) ||
	    (!may_shrink && guard_shrink(set, live.entries, staged.entries)))
		return STATUS_ERROR;
	if (!loaded->vast.host_bits)
		return 0;
	if (live.prefixes &&
	    device_list(set, CUCKOO_F_START, find_vast, &search))
		return search.found ? 0 : STATUS_ERROR;
	return fail(
		"the list brings '%s', a vast part of the Internet, and set '%s' had no such prefix; check the list, or use --force",
		KEY_TEXT(staged.spec.fields, &loaded->vast), set);
}

void load_note(struct cuckoo_note *note, const struct loaded *loaded)
{
	note->loaded = time(NULL);
	memcpy(note->source, loaded->source, sizeof(note->source));
}

static void put_tally(struct buffer *out, const struct list_tally *tally,
		      const char *kind)
{
	if (!tally->count)
		return;
	buffer_printf(out, ", %s %sline%s skipped (first %s:%" PRIu64 " '%s')",
		      COUNT(tally->count), kind, plural(tally->count),
		      tally->file, tally->line, tally->text);
}

void load_put_skipped(struct buffer *out, const struct loaded *loaded)
{
	put_tally(out, &loaded->report.skipped, "");
	put_tally(out, &loaded->report.bad, "broken ");
}

void load_warn(const struct loaded *loaded)
{
	const struct list_tally *cleared = &loaded->report.cleared;
	const struct list_tally *allowed = &loaded->report.allowed;

	if (*loaded->report.warning)
		warning("%s", loaded->report.warning);
	if (cleared->count)
		warning("%s:%" PRIu64
			": cleared the host bits of '%s' (%s such prefix%s in all)",
			cleared->file, cleared->line, cleared->text,
			COUNT(cleared->count), cleared->count == 1 ? "" : "es");
	if (loaded->drops)
		warning("%s:%" PRIu64
			": '%s' allows its key, but this set drops it; for an allowlist, give --action accept or pass",
			allowed->file, allowed->line, allowed->text);
}

void load_free(struct loaded *loaded)
{
	seen_free(loaded->seen);
	loaded->seen = NULL;
}
