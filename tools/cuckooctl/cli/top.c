// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>
#include "cli/command.h"
#include "cli/top.h"
#include "cli/totals_print.h"

/* With the longest comments, that many rows take 25 MB. */
#define ROWS_MAX 32768
#define ROWS_SHOWN 20

const char *const grouping_names[] = {
	[BY_SOURCE] = "SOURCE",
	[BY_DESTINATION] = "DESTINATION",
	[BY_PORT] = "PORT",
	[BY_SET] = "SET",
};

static void top_event(struct follower *follower,
		      const struct cuckoo_event *event)
{
	struct top *top = (struct top *)follower;
	struct event_text text;

	event_text_init(&text, event);
	for (enum grouping by = 0; by < TOP_GROUPINGS; by++)
		if (top->live || by == top->by)
			totals_add_event(&top->totals[by], by, event, &text);
}

static bool go_on(struct follower *follower)
{
	return true;
}

static void top_print(struct top *top, bool json)
{
	struct totals *totals = &top->totals[top->by];
	json_auto_t *rows = NULL;

	totals->all.packets += top->follower.lost;
	totals_sort(totals, top->bytes ? total_by_bytes : total_by_packets);
	if (!json) {
		if (totals->all.packets)
			totals_print(totals, grouping_names[top->by],
				     top->rows ?: ROWS_SHOWN);
		printf("%s packet%s, %s, dropped in %.0f s\n",
		       COUNT(totals->all.packets), plural(totals->all.packets),
		       SIZE(totals->all.bytes), top->follower.elapsed);
		return;
	}
	rows = totals_json(totals, top->rows ?: SIZE_MAX);
	for (size_t i = 0; i < json_array_size(rows); i++)
		json_print(json_incref(json_array_get(rows, i)));
}

static int run_top(const struct args *args)
{
	struct top *top = args->values;
	struct follower *follower = &top->follower;
	int status;

	top->live = !args->json && !follower->seconds && isatty(STDIN_FILENO) &&
		    isatty(STDOUT_FILENO) &&
		    strcmp(getenv("TERM") ?: "dumb", "dumb");
	follower->set = args->set;
	follower->kinds = CUCKOO_LISTEN_DROPS;
	follower->keys = top->live;
	follower->greeting = top->live ? NULL : "counting drops; Ctrl-C stops";
	follower->event = top_event;
	follower->turn = top->live ? top_screen_turn : go_on;
	for (int by = 0; by < TOP_GROUPINGS; by++)
		top->totals[by].most = top->live ? ROWS_MAX / TOP_GROUPINGS :
						   ROWS_MAX;

	status = events_follow(follower);
	top_screen_end(top);
	if (!status && !top->live)
		top_print(top, args->json);
	for (int by = 0; by < TOP_GROUPINGS; by++)
		totals_clear(&top->totals[by]);
	return status;
}

static const char *parse_by(void *member, const char *text)
{
	enum grouping *by = member;

	for (*by = 0; *by < TOP_GROUPINGS; ++*by)
		if (!strcasecmp(text, grouping_names[*by]))
			return NULL;
	return "is nothing to group by; write source, destination, port or set";
}

static const char *parse_for(void *seconds, const char *text)
{
	const char *fault = duration_parse(text, seconds);

	return fault ?:
		       *(__u32 *)seconds == CUCKOO_TIMEOUT_NEVER ?
		       "is no time; write one like 10s" :
		       NULL;
}

static const struct option_row top_options[] = {
	{ "by", "WHAT", "source (default), destination, port or set", parse_by,
	  OPTION_AT(struct top, by) },
	{ "bytes", NULL, "sort by bytes, not packets", parse_switch,
	  OPTION_AT(struct top, bytes) },
	{ "for", "TIME", "count that long, and print one table", parse_for,
	  OPTION_AT(struct top, follower.seconds) },
	{ "top", "N", "print N rows (default 20; in JSON, all)", parse_rows,
	  OPTION_AT(struct top, rows) },
	{},
};

const struct command command_top = {
	.name = "top",
	.usage = "[SET]",
	.purpose = "show who is being dropped, live",
	.help = "Shows what is dropped or rejected, in packets and bytes a second, with the set\n"
		"and the entry. With --for, or off a terminal, it prints one table at the end.\n"
		"In a flood the totals and the heavy senders stay true, and the rest is a sample.\n",
	.takes_set = true,
	.max = 1,
	.option_table = top_options,
	.values_size = sizeof(struct top),
	.json = true,
	.run = run_top,
};
