// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <time.h>
#include "cli/command.h"
#include "history/database.h"

#define WRITE_SECONDS 10
/* With the longest comments, the four kinds then take 35 MB. */
#define ROWS_MAX 16384
/* What ordinary corrections of the clock stay under. */
#define JUMP_SECONDS 60

struct recorder {
	struct follower follower;
	struct history history;
	struct history_hour
		hour; /* what has not been written yet, and its hour */
	struct totals totals[HISTORY_KINDS];
	uint64_t lost; /* as far as that has been written */
	bool begun; /* the file has this hour */
	bool failing;
	double tried_at;
	double epoch; /* what the clock says of the moment that this started */
};

static void record_event(struct follower *follower,
			 const struct cuckoo_event *event)
{
	struct recorder *recorder = (struct recorder *)follower;
	struct event_text text;

	event_text_init(&text, event);
	for (int kind = 0; kind < HISTORY_KINDS; kind++)
		totals_add_event(&recorder->totals[kind],
				 history_groupings[kind], event, &text);
}

/* What cannot be written waits for the next try. */
static bool record_write(struct recorder *recorder)
{
	struct history *history = &recorder->history;
	bool written;

	recorder->tried_at = recorder->follower.elapsed;
	recorder->hour.amount = recorder->totals[HISTORY_SETS].all;
	recorder->hour.lost = recorder->follower.lost - recorder->lost;
	if (recorder->begun && !recorder->hour.amount.packets &&
	    !recorder->hour.lost)
		return true;
	written = history_write(history, &recorder->hour, recorder->totals);
	if (!written && !recorder->failing)
		warning("cannot write %s: %s; the totals wait in memory",
			history->path, history->fault);
	if (written && recorder->failing)
		warning("%s can be written again, and has the totals that waited",
			history->path);
	recorder->failing = !written;
	if (!written)
		return false;
	recorder->begun = true;
	recorder->lost += recorder->hour.lost;
	for (int kind = 0; kind < HISTORY_KINDS; kind++)
		totals_clear(&recorder->totals[kind]);
	return true;
}

static bool record_turn(struct follower *follower)
{
	struct recorder *recorder = (struct recorder *)follower;
	time_t now = time(NULL);
	double epoch = now - follower->elapsed;
	long long jump = epoch - recorder->epoch;
	bool over = now - now % HOUR != recorder->hour.start;

	if (llabs(jump) > JUMP_SECONDS)
		warning("the clock has jumped by %+lld s; drops go under its new hour, and the history stays",
			jump);
	recorder->epoch = epoch;
	if (over || recorder->tried_at < 0 ||
	    follower->elapsed >= recorder->tried_at + WRITE_SECONDS)
		record_write(recorder);
	if (over) {
		recorder->hour.start = now - now % HOUR;
		recorder->begun = false;
	}
	return true;
}

static int run_record(const struct args *args)
{
	struct recorder *recorder = args->values;
	struct history *history = &recorder->history;
	int status;

	history->path = history->path ?: HISTORY_FILE;
	recorder->follower =
		(struct follower){ .kinds = CUCKOO_LISTEN_DROPS,
				   .greeting = "recording; Ctrl-C stops",
				   .event = record_event,
				   .turn = record_turn };
	recorder->hour.start = time(NULL) / HOUR * HOUR;
	recorder->tried_at = -1;
	for (int kind = 0; kind < HISTORY_KINDS; kind++)
		recorder->totals[kind].most = ROWS_MAX;

	status = device_open() ?: history_claim(history);
	recorder->epoch = time(NULL);
	status = status ?: events_follow(&recorder->follower);
	if (recorder->tried_at >= 0 && !record_write(recorder))
		status = fail("cannot write %s: %s; %s drops are not recorded",
			      history->path, history->fault,
			      COUNT(recorder->hour.amount.packets));
	for (int kind = 0; kind < HISTORY_KINDS; kind++)
		totals_clear(&recorder->totals[kind]);
	history_close(history);
	return status;
}

static const struct option_row record_options[] = {
	{ "database", "FILE", "in place of " HISTORY_FILE, parse_text,
	  OPTION_AT(struct recorder, history.path) },
	{},
};

const struct command command_record = {
	.name = "record",
	.usage = "",
	.purpose = "keep hourly totals of the drops, for report",
	.help = "Keeps hourly totals of what is dropped or rejected, for 30 days, until it is\n"
		"interrupted. 'systemctl enable --now cuckoo-record' runs it for good.\n",
	.option_table = record_options,
	.values_size = sizeof(struct recorder),
	.run = run_record,
};
