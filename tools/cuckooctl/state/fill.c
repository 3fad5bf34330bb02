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
#include "io/url.h"
#include "state/vet.h"
#include "text/word.h"

struct staging {
	const struct args *args;
	struct loaded *loaded;
	struct cuckoo_spec spec;
	struct load_values values; /* fitted to the set */
	struct source source;
	struct queue queue;
	uint64_t start; /* the entries of earlier lines */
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

/* The source is open, or has a fault to tell. */
static int stage_source(struct staging *staging)
{
	struct list_report *report = &staging->loaded->report;
	struct list_options *options = &staging->values.list;
	uint64_t rows = report->entries + report->passed_over,
		 allowed = report->allowed.count;
	struct source *source = &staging->source;
	__u32 action =
		entry_action(&staging->values.template, &staging->spec)->type;
	bool whole;

	options->unmarked = source->unmarked;
	whole = source->text &&
		list_read(source->text, source->input.name, options,
			  stage_entry, staging, report);
	if (source_close(source, whole, report->error))
		return STATUS_ERROR;
	if (queue_flush(&staging->queue))
		return fail_queue(staging);
	if (report->entries + report->passed_over == rows &&
	    !staging->values.allow_empty)
		return vet_empty(source->input.name, options,
				 &(struct list_report){ .bad = report->bad });
	if (report->allowed.count > allowed)
		staging->loaded->drops |= cuckoo_action_drops(action);
	return 0;
}

static int stage_feed(struct staging *staging, struct feed *feed)
{
	const struct load_values *values = &staging->values;
	const struct args *args = staging->args;
	const struct purpose purpose = {
		args->set,	     &staging->spec,
		&values->list,	     values->template.action,
		args->force,	     args->force || values->append,
		values->allow_empty,
	};
	struct loaded *loaded = staging->loaded;
	int64_t time = feed->copy.stamp.time;
	bool failed;
	const struct body *body = vet_feed(feed, &purpose, &failed);

	note_source(loaded, feed->name);
	loaded->current += !failed;
	loaded->stale += failed && body;
	loaded->missing += !body;
	if (!body)
		return 0;
	if (body != &feed->fresh && (!loaded->oldest || time < loaded->oldest))
		loaded->oldest = time;
	source_open_body(&staging->source, body, feed->name);
	return stage_source(staging);
}

static int stage_list(struct staging *staging, const char *operand,
		      const char *directory)
{
	if (is_url(operand))
		return stage_feed(staging,
				  feed_want(operand, &staging->values.feed,
					    directory));
	if (source_open(&staging->source, operand, directory))
		return STATUS_ERROR;
	note_source(staging->loaded, staging->source.input.name);
	staging->loaded->current++;
	return stage_source(staging);
}

/* One file may lack what --where asks for, but not all those of a line. */
static int check_choice(const struct staging *staging)
{
	const struct list_report *report = &staging->loaded->report;
	const struct list_options *options = &staging->values.list;
	const char *name = staging->source.input.name;
	DECLARE_BUFFER(lack, BUFFER_LINE);

	if (!name || staging->values.allow_empty || staging->loaded->missing)
		return 0;
	if (list_lacks_value(&lack, options, report))
		return fail("%s: %s", name, lack.text);
	return report->entries == staging->start ?
		       vet_empty(name, options, report) :
		       0;
}

/* @live is the set that the entries will end up in. */
static int fit_values(struct staging *staging, const struct cuckoo_spec *live)
{
	struct list_options *options = &staging->values.list;
	const char *set = staging->args->set, *fault;

	memcpy(options->fields, live->fields, sizeof(options->fields));
	options->prefixes = spec_takes_prefixes(live);
	options->counters = live->flags & CUCKOO_SET_COUNTERS;
	if (spec_is_filter(live) && options->comment_column.start)
		return fail(
			"filter '%s' has no comments; leave out '--comment-column', or use an exact set",
			set);
	if (spec_is_filter(live) &&
	    (options->mark_column.start || options->attributes))
		return fail(
			"filter '%s' has one action and no timeouts; leave out '%s', or use an exact set",
			set,
			options->attributes ? "--attributes" : "--mark-column");
	fault = list_options_check(options) ?:
			feed_options_check(&staging->values.feed);
	return fault ? fail("%s", fault) :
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

void load_want(const struct args *args, const char *directory)
{
	const struct load_values *values = args->values;

	for (int i = 0; i < args->count; i++)
		if (is_url(args->operands[i]))
			feed_want(args->operands[i], &values->feed, directory);
}

int load_stage(const struct args *args, const char *directory,
	       struct loaded *loaded)
{
	struct staging *staging = allocated(calloc(1, sizeof(*staging)));
	int status;

	staging->args = args;
	staging->loaded = loaded;
	staging->values = *(const struct load_values *)args->values;
	staging->start = loaded->report.entries;
	memset(loaded->report.matches, 0, sizeof(loaded->report.matches));
	status = prepare_staging(staging);
	if (!status) {
		load_want(args, directory);
		feeds_fetch();
	}
	for (int i = 0; i < args->count && !status; i++)
		status = stage_list(staging, args->operands[i], directory);
	status = status ?: check_choice(staging);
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

bool load_is_lacking(const char *set, const struct loaded *loaded)
{
	return loaded->missing || (!loaded->current && device_count(set, 0));
}

int load_guard(const char *set, const struct loaded *loaded, bool may_shrink)
{
	struct cuckoo_info staged;

	if (device_info(set, CUCKOO_F_STAGED | CUCKOO_F_ROUGH, &staged) ||
	    (!may_shrink &&
	     guard_shrink(set, device_count(set, 0), staged.entries)))
		return STATUS_ERROR;
	return vet_vast("the list", set, &staged.spec, &loaded->vast);
}

void load_note(struct cuckoo_note *note, const struct loaded *loaded)
{
	note->loaded = loaded->oldest ?: time(NULL);
	note->flags &= ~CUCKOO_NOTE_STALE;
	note->flags |= loaded->stale ? CUCKOO_NOTE_STALE : 0;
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
	if (loaded->stale)
		buffer_printf(out, ", %u URL%s from the last good copy",
			      loaded->stale, plural(loaded->stale));
}

void load_put_formats(struct buffer *out, const struct loaded *loaded)
{
	for (int format = 0; format < LIST_FORMATS; format++) {
		if (loaded->report.formats & 1U << format) {
			buffer_separate(out, ",");
			buffer_add(out, list_format_names[format]);
		}
	}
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
