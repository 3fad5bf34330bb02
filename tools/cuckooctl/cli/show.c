// SPDX-License-Identifier: GPL-2.0
#include "cli/command.h"
#include "cli/show.h"

static int show(const struct args *args)
{
	struct overview overview __cleanup(overview_free) = {};

	if (args->json && args_given(args, "prometheus"))
		return fail(
			"'--json' and '--prometheus' are two forms of one output; choose one");
	if (!args->set && args_given(args, "verbose"))
		return fail(
			"'--verbose' describes the table of one set; name it");
	if (overview_read(&overview, args->set, 0))
		return STATUS_ERROR;
	attachments_sort(&overview.attachments);
	if (args->json)
		return show_json(&overview);
	if (args_given(args, "prometheus"))
		return show_prometheus(&overview);
	return show_text(&overview, args_given(args, "verbose"));
}

static const struct option_row show_options[] = {
	{ "verbose", NULL, "with SET: how its keys lie in the buckets" },
	{ "prometheus", NULL, "print Prometheus metrics" },
	{},
};

const struct command command_show = {
	.name = "show",
	.usage = "[SET]",
	.purpose = "print sets, attachments and counters (the default)",
	.help = "Prints the sets, then the attachments in the order that packets meet them. For\n"
		"one set it also prints its source and its memory.\n"
		"\n"
		"An attachment counts each packet once: a hit, a miss, skipped (it has no such\n"
		"key, or is outside --proto, --dport, --syn or --state) or malformed (it ends\n"
		"before the key).\n",
	.takes_set = true,
	.max = 1,
	.option_table = show_options,
	.json = true,
	.run = show,
};
