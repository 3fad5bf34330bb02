// SPDX-License-Identifier: GPL-2.0
/* "show --prometheus": the text exposition format, version 0.0.4. */
#include <inttypes.h>
#include <stdio.h>
#include "cli/show.h"
#include "text/word.h"

#define IN_INFO(member) offsetof(struct cuckoo_info, member)

static const struct set_metric {
	const char *name, *type, *help;
	size_t offset;
	bool optional; /* left out where it is 0 */
} set_metrics[] = {
	{ "entries", "gauge", "Entries in the set, prefixes included.",
	  IN_INFO(entries) },
	{ "prefixes", "gauge", "Entries of the set that are prefixes.",
	  IN_INFO(prefixes) },
	{ "entries_limit", "gauge",
	  "The set's limit, or a filter's capacity; 0 for none.",
	  IN_INFO(spec.limit) },
	{ "memory_bytes", "gauge", "Kernel memory that the set holds.",
	  IN_INFO(bytes) },
	{ "shared_memory_bytes", "gauge",
	  "Of that memory, the set's share of the summary that spares packets lookups.",
	  IN_INFO(summary_bytes) },
	{ "loaded_timestamp_seconds", "gauge",
	  "The time of the set's oldest source.", IN_INFO(note.loaded), true },
	{ "keys_added_total", "counter", "Keys that packets added.",
	  IN_INFO(added) },
	{ "keys_evicted_total", "counter", "Keys that made way for others.",
	  IN_INFO(evicted) },
	{ "keys_refused_total", "counter",
	  "Keys that packets found no room for.", IN_INFO(refused) },
};

static void declare(const char *name, const char *type, const char *help)
{
	printf("# HELP cuckoo_%s %s\n# TYPE cuckoo_%s %s\n", name, help, name,
	       type);
}

static void print_label(const char *name, const char *value)
{
	DECLARE_BUFFER(text, BUFFER_LINE);

	text_show(&text, value);
	printf(",%s=\"", name);
	for (const char *at = text.text; *at; at++)
		printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	putchar('"');
}

static void print_set_metric(const struct overview *overview,
			     const struct set_metric *metric)
{
	declare(metric->name, metric->type, metric->help);
	for (size_t i = 0; i < overview->count; i++) {
		const struct cuckoo_info *info = &overview->sets[i];
		const __u64 *value = (const void *)info + metric->offset;

		if (*value || !metric->optional)
			printf("cuckoo_%s{set=\"%s\"} %" PRIu64 "\n",
			       metric->name, info->set.name, (uint64_t)*value);
	}
}

static void print_set_info(const struct cuckoo_info *info)
{
	DECLARE_BUFFER(options, BUFFER_LINE);

	options_format(&options, spec_options, &info->spec, OPTIONS_SAVED);
	printf("cuckoo_set_info{set=\"%s\"", info->set.name);
	print_label("type", spec_kind(&info->spec));
	print_label("options", options.text);
	print_label("source", info->note.source);
	puts("} 1");
}

/* With a @label, the sample has that too. */
static void print_sample(const char *name, const struct cuckoo_attach *attach,
			 const char *label, const char *text, uint64_t value)
{
	printf("cuckoo_%s{set=\"%s\"", name, attach->set.name);
	print_label("hook", hook_names[attach->hook]);
	print_label("device", dev_format(TEXT_BUFFER, attach->dev));
	if (attach->name[0])
		print_label("name", attach->name);
	if (label)
		print_label(label, text);
	printf("} %" PRIu64 "\n", value);
}

static void print_flag(const struct attachments *list, const char *name,
		       __u32 flag, const char *help)
{
	declare(name, "gauge", help);
	for (size_t i = 0; i < list->count; i++)
		print_sample(name, &list->at[i], NULL, NULL,
			     !!(list->at[i].flags & flag));
}

int show_prometheus(const struct overview *overview)
{
	const struct attachments *list = &overview->attachments;
	char options[ATTACH_TEXT_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(set_metrics); i++)
		print_set_metric(overview, &set_metrics[i]);
	declare("stale", "gauge",
		"Whether a source of the set failed at the last try.");
	for (size_t i = 0; i < overview->count; i++)
		printf("cuckoo_stale{set=\"%s\"} %d\n",
		       overview->sets[i].set.name,
		       !!(overview->sets[i].note.flags & CUCKOO_NOTE_STALE));
	declare("set_info", "gauge", "The set's definition and source.");
	for (size_t i = 0; i < overview->count; i++)
		print_set_info(&overview->sets[i]);

	declare("attachment_info", "gauge", "The attachment's options.");
	for (size_t i = 0; i < list->count; i++)
		print_sample("attachment_info", &list->at[i], "options",
			     attach_format(options, &list->at[i]), 1);

	declare("packets_total", "counter",
		"Packets that the attachment saw, by outcome.");
	for (size_t i = 0; i < list->count; i++)
		for (int outcome = 0; outcome < CUCKOO_OUTCOMES; outcome++)
			print_sample("packets_total", &list->at[i], "outcome",
				     outcome_names[outcome],
				     list->at[i].packets[outcome]);

	declare("dropped_packets_total", "counter",
		"Packets that the attachment dropped, or in a dry run would have.");
	for (size_t i = 0; i < list->count; i++)
		print_sample("dropped_packets_total", &list->at[i], NULL, NULL,
			     list->at[i].dropped);

	print_flag(list, "attachment_waiting", CUCKOO_ATTACH_WAITING,
		   "1 while no device has the attachment's device name.");
	print_flag(list, "attachment_xdp_native", CUCKOO_ATTACH_XDP_NATIVE,
		   "1 while the driver runs the attachment, at XDP.");
	print_flag(list, "attachment_dry_run", CUCKOO_ATTACH_DRY_RUN,
		   "1 if the attachment only counts.");
	return 0;
}
