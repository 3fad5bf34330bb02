// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "commands/command.h"
#include "client/device.h"
#include "client/overview.h"

static bool is_shown(const struct overview *overview, const char *set)
{
	for (size_t i = 0; i < overview->count; i++)
		if (!strcmp(overview->sets[i].set.name, set))
			return true;
	return false;
}

int overview_read(struct overview *overview, const char *set)
{
	struct attachments *list = &overview->attachments;

	if (set) {
		overview->named = true;
		overview->count = 1;
		overview->sets = allocated(malloc(sizeof(*overview->sets)));
		if (device_info(set, 0, overview->sets))
			return STATUS_ERROR;
	} else if (device_sets(&overview->sets, &overview->count)) {
		return STATUS_ERROR;
	}
	if (attachments_read(list))
		return STATUS_ERROR;
	for (size_t i = list->count; i--;)
		if (!is_shown(overview, list->at[i].set.name))
			attachments_remove(list, &list->at[i]);
	return 0;
}

void overview_free(struct overview *overview)
{
	attachments_free(&overview->attachments);
	free(overview->sets);
}

static int show(const struct args *args)
{
	struct overview overview = {};
	int status;

	if (args->json && args_given(args, "prometheus"))
		return fail(
			"'--json' and '--prometheus' are two forms of one output; choose one");
	if (overview_read(&overview, args->set)) {
		overview_free(&overview);
		return STATUS_ERROR;
	}
	attachments_sort(&overview.attachments);
	if (args->json)
		status = show_json(&overview);
	else if (args_given(args, "prometheus"))
		status = show_prometheus(&overview);
	else
		status = show_text(&overview);
	overview_free(&overview);
	return status;
}

static const struct option show_options[] = { { "prometheus", NULL,
						"print Prometheus metrics" },
					      {} };

const struct command command_show = {
	.name = "show",
	.usage = "[SET]",
	.purpose = "print sets, attachments and counters (the default)",
	.help = "Prints the sets, then the attachments in the order that packets meet them. For\n"
		"one set it also prints the shape of its table.\n"
		"\n"
		"An attachment counts each packet once: a hit, a miss, skipped (it has no such\n"
		"key, or is outside --proto and --dport) or malformed (it ends before the key).\n",
	.takes_set = true,
	.max = 1,
	.option_table = show_options,
	.json = true,
	.run = show,
};
