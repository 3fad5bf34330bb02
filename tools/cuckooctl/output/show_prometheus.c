// SPDX-License-Identifier: GPL-2.0
/* "show --prometheus": the text exposition format, version 0.0.4. */
#include <inttypes.h>
#include <stdio.h>
#include "client/overview.h"

static const struct {
	const char *name, *help;
	size_t offset;
} gauges[] = {
	{ "entries", "Entries in the set, prefixes included.",
	  offsetof(struct cuckoo_info_ext, entries) },
	{ "prefixes", "Entries of the set that are prefixes.",
	  offsetof(struct cuckoo_info_ext, prefixes) },
	{ "entries_limit",
	  "The set's limit, or a filter's capacity; 0 for none.",
	  offsetof(struct cuckoo_info_ext, spec.limit) },
	{ "memory_bytes", "Kernel memory that the set holds.",
	  offsetof(struct cuckoo_info_ext, bytes) },
};

static const char *const outcomes[CUCKOO_OUTCOMES] = {
	[CUCKOO_HIT] = "hit",
	[CUCKOO_MISS] = "miss",
	[CUCKOO_SKIPPED] = "skipped",
	[CUCKOO_MALFORMED] = "malformed",
};

static void declare(const char *name, const char *type, const char *help)
{
	printf("# HELP cuckoo_%s %s\n# TYPE cuckoo_%s %s\n", name, help, name,
	       type);
}

static void print_sample(const char *name,
			 const struct cuckoo_attach_ext *attach,
			 const char *outcome, uint64_t value)
{
	char dev[TEXT_MAX];

	printf("cuckoo_%s{set=\"%s\",hook=\"%s\",device=\"", name,
	       attach->set.name, hook_names[attach->hook]);
	for (const char *at = dev_format(dev, attach->dev); *at; at++)
		printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	if (outcome)
		printf("\",outcome=\"%s", outcome);
	printf("\"} %" PRIu64 "\n", value);
}

static void print_flag(const struct attachments *list, const char *name,
		       __u32 flag, const char *help)
{
	declare(name, "gauge", help);
	for (size_t i = 0; i < list->count; i++)
		print_sample(name, &list->at[i], NULL,
			     !!(list->at[i].flags & flag));
}

int show_prometheus(const struct overview *overview)
{
	const struct attachments *list = &overview->attachments;

	for (size_t g = 0; g < ARRAY_SIZE(gauges); g++) {
		declare(gauges[g].name, "gauge", gauges[g].help);
		for (size_t i = 0; i < overview->count; i++) {
			const struct cuckoo_info_ext *info = &overview->sets[i];
			const __u64 *value =
				(const void *)info + gauges[g].offset;

			printf("cuckoo_%s{set=\"%s\"} %" PRIu64 "\n",
			       gauges[g].name, info->set.name,
			       (uint64_t)*value);
		}
	}

	declare("packets_total", "counter",
		"Packets that the attachment saw, by outcome.");
	for (size_t i = 0; i < list->count; i++)
		for (int outcome = 0; outcome < CUCKOO_OUTCOMES; outcome++)
			print_sample("packets_total", &list->at[i],
				     outcomes[outcome],
				     list->at[i].packets[outcome]);

	declare("dropped_packets_total", "counter",
		"Packets that the attachment dropped, or in a dry run would have.");
	for (size_t i = 0; i < list->count; i++)
		print_sample("dropped_packets_total", &list->at[i], NULL,
			     list->at[i].dropped);

	print_flag(list, "attachment_waiting", CUCKOO_ATTACH_WAITING,
		   "1 while no device has the attachment's device name.");
	print_flag(list, "attachment_dry_run", CUCKOO_ATTACH_DRY_RUN,
		   "1 if the attachment only counts.");
	return 0;
}
