// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>
#include <time.h>
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/shape.h"
#include "cli/totals_print.h"
#include "history/database.h"
#include "text/word.h"

#define SINCE_DEFAULT (24 * HOUR)
#define ROWS_SHOWN 10
#define ROWS_IN_JSON 1000
/* More hours than this get a bar for each day. */
#define HOURLY_MAX 72
#define BAR_WIDTH 40

struct report {
	struct history history;
	int64_t since;
	uint64_t rows;
};

static const char *local_time(char *out, time_t time, const char *format)
{
	struct tm parts;

	*out = '\0';
	if (localtime_r(&time, &parts))
		strftime(out, TEXT_MAX, format, &parts);
	return out;
}

/* Adds up the hours from *@at on that share one label. */
static uint64_t bar_take(const struct history_span *span, size_t *at,
			 char *label)
{
	const char *format = span->count > HOURLY_MAX ? "%a %F" : "%a %H:%M";
	uint64_t packets = 0;

	local_time(label, span->hours[*at].start, format);
	do
		packets +=
			span->hours[*at].amount.packets + span->hours[*at].lost;
	while (++*at < span->count && span->count > HOURLY_MAX &&
	       !strcmp(label, local_time(TEXT_BUFFER, span->hours[*at].start,
					 format)));
	return packets;
}

static void print_hours(const struct history_span *span)
{
	struct grid grid = { .align = "lrl" };
	char label[TEXT_MAX];
	uint64_t most = 0;

	for (size_t at = 0; at < span->count;) {
		uint64_t packets = bar_take(span, &at, label);

		most = MAX(most, packets);
	}
	grid_headings(&grid, span->count > HOURLY_MAX ? "DAY|PACKETS|" :
							"HOUR|PACKETS|");
	for (size_t at = 0; at < span->count;) {
		uint64_t packets = bar_take(span, &at, label);
		double length = share(packets, most) * BAR_WIDTH;
		DECLARE_BUFFER(bar, TEXT_MAX);

		for (int cell = 0; cell < length; cell++)
			buffer_add(&bar, bar_cell(length - cell, false));
		grid_cell(&grid, STYLE_PLAIN, "%s", label);
		grid_cell(&grid, STYLE_PLAIN, "%s", COUNT(packets));
		grid_cell(&grid, STYLE_RED, "%s", bar.text);
	}
	putchar('\n');
	grid_print(&grid);
}

static void print_sets(const struct totals *sets)
{
	struct grid grid = { .align = "lrrrr" };

	grid_headings(&grid, "SET|PACKETS|SHARE|BYTES|ONLY THIS SET");
	for (size_t i = 0; i < sets->count; i++) {
		const struct total *row = &sets->rows[i];

		grid_cell(&grid, STYLE_PLAIN, "%s", QUOTE(row->key));
		grid_cell(&grid, STYLE_PLAIN, "%s", COUNT(row->amount.packets));
		grid_cell(&grid, STYLE_PLAIN, "%.1f%%",
			  100 * share(row->amount.packets, sets->all.packets));
		grid_cell(&grid, STYLE_PLAIN, "%s", SIZE(row->amount.bytes));
		grid_cell(&grid, STYLE_PLAIN, "%s", COUNT(row->only));
	}
	putchar('\n');
	grid_print(&grid);
}

static void report_print(const struct history_span *span, int64_t since)
{
	static const char *const headings[] = { [HISTORY_SOURCES] = "SOURCE",
						[HISTORY_PORTS] = "PORT",
						[HISTORY_OUTBOUND] =
							"OUTBOUND FROM" };
	uint64_t packets = span->all.amount.packets + span->all.lost;

	if (!span->count) {
		printf("Nothing was recorded since %s.\n",
		       local_time(TEXT_BUFFER, since, "%F %R"));
		return;
	}
	printf("Since %s: %s packet%s dropped, %s, in %zu recorded hour%s.\n",
	       local_time(TEXT_BUFFER, span->hours->start, "%F %R"),
	       COUNT(packets), plural(packets), SIZE(span->all.amount.bytes),
	       span->count, plural(span->count));
	if (span->all.lost)
		printf("Of %s of them, nothing more is known: the recorder fell behind.\n",
		       COUNT(span->all.lost));
	if (!packets)
		return;
	print_hours(span);
	print_sets(&span->totals[HISTORY_SETS]);
	for (int kind = HISTORY_SOURCES; kind < HISTORY_KINDS; kind++) {
		if (span->totals[kind].count) {
			putchar('\n');
			totals_print(&span->totals[kind], headings[kind],
				     SIZE_MAX);
		}
	}
}

static json_t *hour_json(const struct history_hour *hour)
{
	json_t *object = json_object();

	json_put(object, "packets",
		 json_count(hour->amount.packets + hour->lost));
	json_put(object, "bytes", json_count(hour->amount.bytes));
	json_put(object, "lost", json_count(hour->lost));
	return object;
}

static void report_reply(const struct history_span *span)
{
	const struct totals *totals = span->totals;
	json_t *hours = json_array(), *sets = json_array();

	for (size_t i = 0; i < span->count; i++) {
		json_t *hour = hour_json(&span->hours[i]);

		json_put(hour, "hour",
			 json_text(date_format(TEXT_BUFFER,
					       span->hours[i].start)));
		json_add(hours, hour);
	}
	for (size_t i = 0; i < totals[HISTORY_SETS].count; i++) {
		const struct total *row = &totals[HISTORY_SETS].rows[i];
		json_t *set = json_object();

		json_put(set, "name", json_text(row->key));
		json_put(set, "packets", json_count(row->amount.packets));
		json_put(set, "bytes", json_count(row->amount.bytes));
		json_put(set, "only", json_count(row->only));
		json_add(sets, set);
	}
	reply_merge(hour_json(&span->all));
	reply_put("hours", hours);
	reply_put("sets", sets);
	reply_put("sources", totals_json(&totals[HISTORY_SOURCES], SIZE_MAX));
	reply_put("ports", totals_json(&totals[HISTORY_PORTS], SIZE_MAX));
	reply_put("outbound", totals_json(&totals[HISTORY_OUTBOUND], SIZE_MAX));
}

static int run_report(const struct args *args)
{
	struct history_span span __cleanup(history_span_free) = {};
	struct report *report = args->values;
	int status;

	report->history.path = report->history.path ?: HISTORY_FILE;
	if (!args_given(args, "since"))
		report->since = time(NULL) - SINCE_DEFAULT;
	status = history_read(&report->history, report->since,
			      report->rows	 ?:
				      args->json ? ROWS_IN_JSON :
						   ROWS_SHOWN,
			      &span);
	/* A pager must not keep the recorder waiting. */
	history_close(&report->history);
	if (!status && args->json)
		report_reply(&span);
	else if (!status)
		report_print(&span, report->since);
	return status;
}

static const char *parse_since(void *since, const char *text)
{
	__u32 seconds;

	if (!date_parse(text, since))
		return NULL;
	if (duration_parse(text, &seconds) || seconds == CUCKOO_TIMEOUT_NEVER)
		return "is no time; write one like 12h or 7d, or a date like 2030-01-31T12:00:00Z";
	*(int64_t *)since = time(NULL) - seconds;
	return NULL;
}

static const struct option_row report_options[] = {
	{ "since", "TIME", "how far back, or a date (default 24h)", parse_since,
	  OPTION_AT(struct report, since) },
	{ "top", "N", "rows in each table (default 10; in JSON, 1000)",
	  parse_rows, OPTION_AT(struct report, rows) },
	{ "database", "FILE", "in place of " HISTORY_FILE, parse_text,
	  OPTION_AT(struct report, history.path) },
	{},
};

const struct command command_report = {
	.name = "report",
	.usage = "",
	.purpose = "print what was dropped, from the record",
	.help = "Prints what 'cuckooctl record' has kept: the drops by hour, by set, by source\n"
		"and by port, and the hosts whose packets were dropped for their destination.\n",
	.option_table = report_options,
	.values_size = sizeof(struct report),
	.json = true,
	.run = run_report,
};
