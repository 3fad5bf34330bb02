// SPDX-License-Identifier: GPL-2.0
/* What "apply" has changed or would: a line for each change, or one JSON object. */
#include "commands/apply.h"
#include "output/attach_json.h"
#include "output/json.h"

static json_t *add_change(json_t *changes, const char *verb, const char *set)
{
	json_t *change = json_object();

	json_put(change, "change", json_text(verb));
	json_put(change, "set", json_text(set));
	json_add(changes, change);
	return change;
}

static void report_definition(json_t *changes, const struct set_plan *plan)
{
	const char *verb = plan->live ? "change" : "create";
	json_t *change = add_change(changes, verb, plan->set->name);
	DECLARE_BUFFER(now, BUFFER_LINE);
	DECLARE_BUFFER(was, BUFFER_LINE);

	options_format(&now, spec_options, &plan->spec, OPTIONS_SAVED);
	if (plan->live)
		options_format(&was, spec_options, &plan->live->spec,
			       OPTIONS_SAVED);
	json_put(change, "options", json_text(now.text));
	json_put(change, "was", json_text(was.text));
	summary("%s '%s': %s%s%s", verb, plan->set->name, now.text,
		plan->live ? "; was " : "", was.text);
}

static void report_entries(json_t *changes, const struct set_plan *plan)
{
	const struct cuckoo_compare *difference = &plan->difference;
	const struct list_report *report = &plan->loaded.report;
	json_t *change = add_change(changes, "fill", plan->set->name);
	DECLARE_BUFFER(more, BUFFER_LINE);

	json_put(change, "came", json_integer(difference->came));
	json_put(change, "went", json_integer(difference->went));
	json_put(change, "altered", json_integer(difference->changed));
	json_put(change, "skipped", json_integer(report->skipped.count));
	json_put(change, "broken", json_integer(report->bad.count));
	if (difference->changed)
		buffer_printf(&more, ", %s changed",
			      COUNT(difference->changed));
	load_put_skipped(&more, &plan->loaded);
	summary("fill '%s': %s came, %s went%s", plan->set->name,
		COUNT(difference->came), COUNT(difference->went), more.text);
}

static const char *options_text(struct buffer *out,
				const struct cuckoo_attach *attach)
{
	attach_describe(out, attach);
	return out->length ? out->text : "the defaults";
}

static void report_attachment(json_t *changes, const char *verb,
			      const struct cuckoo_attach *attach,
			      const struct cuckoo_attach *old)
{
	json_t *change = add_change(changes, verb, attach->set.name);
	DECLARE_BUFFER(now, BUFFER_LINE);
	DECLARE_BUFFER(was, BUFFER_LINE);
	const char *options = options_text(&now, attach);

	json_put(change, "attachment", attach_json(attach));
	if (old) {
		json_put(change, "was", attach_json(old));
		summary("%s %s: %s; was %s", verb, LABEL(attach), options,
			options_text(&was, old));
	} else {
		summary("%s %s%s%s", verb, LABEL(attach),
			now.length ? ": " : "", now.text);
	}
}

static void report_difference(void *changes, const struct cuckoo_attach *old,
			      const struct cuckoo_attach *now)
{
	if (!now)
		report_attachment(changes, "detach", old, NULL);
	else if (!old)
		report_attachment(changes, "attach", now, NULL);
	else if (attach_equal(old, now))
		report_attachment(changes, "move", now, NULL);
	else
		report_attachment(changes, "reattach", now, old);
}

void apply_report(const struct apply *apply)
{
	json_t *changes = json_array(), *failed = json_array();

	for (size_t i = 0; i < apply->file.set_count; i++) {
		const struct set_plan *plan = &apply->sets[i];

		if (!plan->live || set_plan_redefines(plan))
			report_definition(changes, plan);
		if (set_plan_refills(plan))
			report_entries(changes, plan);
		if (plan->failed)
			json_add(failed, json_text(plan->set->name));
	}
	order_compare(&apply->live.attachments, &apply->after,
		      report_difference, changes);
	for (size_t i = 0; i < apply->live.count; i++) {
		const char *set = apply->live.sets[i].set.name;

		if (!apply_prunes(apply, &apply->live.sets[i]))
			continue;
		add_change(changes, "destroy", set);
		summary("destroy '%s'", set);
	}
	reply_changed(json_array_size(changes));
	reply_put("changes", changes);
	reply_put("failed", failed);
}
