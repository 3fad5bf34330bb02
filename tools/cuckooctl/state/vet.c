// SPDX-License-Identifier: GPL-2.0
#include "io/device.h"
#include "state/vet.h"
#include "trace/guard.h"

bool is_vast_verdict(const struct cuckoo_spec *spec, const struct entry *entry)
{
	__u32 action = entry_action(entry, spec)->type;

	return entry->key.host_bits && key_is_vast(&entry->key, spec->fields) &&
	       action != CUCKOO_ACTION_PASS && action != CUCKOO_ACTION_MARK;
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

int vet_vast(const char *name, const char *set, const struct cuckoo_spec *spec,
	     const struct key *vast)
{
	struct cuckoo_info live;
	struct vast_search search = { &live.spec };

	if (!vast->host_bits)
		return 0;
	if (!nfcuckoo_info(device, set, 0, &live) && live.prefixes &&
	    device_list(set, CUCKOO_F_START, find_vast, &search))
		return search.found ? 0 : STATUS_ERROR;
	return fail(
		"%s brings '%s', a vast part of the Internet, and set '%s' had no such prefix; check the list, or use --force",
		name, KEY_TEXT(spec->fields, vast), set);
}

int vet_empty(const char *name, const struct list_options *options,
	      const struct list_report *report)
{
	const char *key = FIELDS_TEXT(options->fields), *check = "the download";

	if (report->passed_over)
		return fail(
			"%s: --where leaves no row with a key of the kind '%s'; check its column and values, or use --allow-empty",
			name, key);
	if (options->member_count)
		check = "--field and the download";
	else if (options->columns[0].start)
		check = "--columns and the download";
	return fail(
		"%s: no line has a%s key of the kind '%s'; check %s, or use --allow-empty",
		name, report->bad.count ? " good" : "", key, check);
}

/* What a body would give. A stage cannot take back one list of several, so this comes first. */
struct survey {
	const struct purpose *purpose;
	struct key vast;
	struct source source;
	struct list_report report;
};

static bool survey_entry(void *context, const struct entry *found,
			 uint64_t line)
{
	struct survey *survey = context;
	struct entry entry = *found;

	if (entry.action.type == CUCKOO_ACTION_DEFAULT)
		entry.action = survey->purpose->action;
	if (!survey->purpose->force &&
	    is_vast_verdict(survey->purpose->spec, &entry))
		survey->vast = entry.key;
	return true;
}

/* The caller closes the source. */
static bool survey_body(struct survey *survey, const struct feed *feed,
			const struct body *body)
{
	struct list_options options = *survey->purpose->list;
	struct source *source = &survey->source;

	source_open_body(source, body, feed->name);
	options.unmarked = source->unmarked;
	return source->text && list_read(source->text, feed->name, &options,
					 survey_entry, survey, &survey->report);
}

static int vet_fresh(const struct feed *feed, const struct purpose *purpose,
		     uint64_t old)
{
	struct survey fresh = { purpose };
	const struct list_report *report = &fresh.report;

	if (source_close(&fresh.source, survey_body(&fresh, feed, &feed->fresh),
			 report->error))
		return STATUS_ERROR;
	if (!report->entries && !report->passed_over && !purpose->allow_empty)
		return vet_empty(feed->name, purpose->list, report);
	if (!purpose->may_shrink && guard_shrinks(old, report->entries))
		return fail(
			"%s: the list would shrink from %s entries to %s, under a tenth; check that it is whole, or use --force",
			feed->name, COUNT(old), COUNT(report->entries));
	return vet_vast(feed->name, purpose->set, purpose->spec, &fresh.vast);
}

const struct body *vet_feed(struct feed *feed, const struct purpose *purpose,
			    bool *failed)
{
	const struct body *copy = feed->copy.body.file ? &feed->copy.body :
							 NULL;
	struct survey old = { purpose };

	*failed = false;
	if (!feed->fault.length && !feed->fresh.file)
		return copy;
	if (copy && !source_drop(&old.source, survey_body(&old, feed, copy)))
		copy = NULL;
	if (feed->fault.length)
		*failed = fail("%s: %s", feed->name, feed->fault.text);
	else
		*failed =
			vet_fresh(feed, purpose, copy ? old.report.entries : 0);
	feed->refused |= *failed;
	feed->taken |= !*failed;
	return *failed ? copy : &feed->fresh;
}
