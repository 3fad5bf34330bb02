// SPDX-License-Identifier: GPL-2.0
#include "cli/command.h"
#include "io/device.h"
#include "state/script.h"
#include "io/json.h"

static int run_line(const struct script *script, const struct args *batch)
{
	struct args outer = {
		.force = batch->force,
		.quiet = batch->quiet,
		.json = batch->json,
		.unfinished = script->line.unfinished,
	};

	if (*script->error)
		return fail("%s", script->error);
	if (!strcmp(script->words[0], command_batch.name))
		return fail(
			"'batch' cannot run inside a batch; put its lines here");
	return command_run(script->count, script->words, &outer);
}

static int answer_line(const struct script *script, const struct args *batch)
{
	int status;

	if (!batch->json)
		return run_line(script, batch);
	reply_gather(true);
	reply_put("line", json_integer(script->line.number));
	reply_changed(false);
	status = run_line(script, batch);
	reply_put("status", json_integer(status));
	if (status == STATUS_ERROR)
		reply_put("error", json_text(message_last_error()));
	reply_gather(false);
	reply_end(true);
	return status;
}

static int batch(const struct args *args)
{
	int worst = STATUS_DONE;
	struct script script;

	if (device_open() ||
	    script_open(&script, args->count ? args->operands[0] : "-"))
		return STATUS_ERROR;
	while (script_next(&script)) {
		int status = answer_line(&script, args);

		if (status > worst)
			worst = status;
		/* The feeder may be waiting for this answer. */
		fflush(stdout);
	}
	script_close(&script);
	return worst;
}

const struct command command_batch = {
	.name = "batch",
	.usage = "[FILE]",
	.purpose = "run one command a line",
	.help = "Runs each line of FILE or standard input as it arrives: a command without the\n"
		"word cuckooctl. Quotes keep blanks in a word, and # starts a comment.\n"
		"\n"
		"A line that fails is reported, and the batch goes on. The exit status is the\n"
		"highest of any line. --force and --quiet hold for every line.\n"
		"With --json each command gets one reply, with its line, status and any error.\n",
	.json = true,
	.max = 1,
	.run = batch,
};
