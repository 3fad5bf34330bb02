// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "commands/command.h"
#include "client/device.h"
#include "read/input.h"
#include "text/line.h"
#include "text/word.h"

static int run_line(char *text, const struct args *args)
{
	char **words = allocated(calloc(strlen(text) / 2 + 2, sizeof(*words)));
	int count = 0, status = 0;

	while ((words[count] = word_next(&text, true)))
		count++;
	if (!text)
		status = fail(WORD_OPEN_QUOTE);
	else if (count && !strcmp(words[0], command_batch.name))
		status = fail(
			"'batch' cannot run inside a batch; put its lines here");
	else if (count)
		status = command_run(count, words, args);
	free(words);
	return status;
}

static int run_lines(const struct input *input, const struct args *args)
{
	struct line *line = allocated(calloc(1, sizeof(*line)));
	enum line_result result;
	int worst = STATUS_DONE;

	while ((result = line_read(line, input->file)) != LINE_END) {
		int status;

		message_set_place(input->name, line->number);
		status = result == LINE_BAD ? fail("%s", line->fault) :
					      run_line(line->text, args);
		message_set_place(NULL, 0);
		if (status > worst)
			worst = status;
		/* The feeder may be waiting for this answer. */
		fflush(stdout);
	}
	if (ferror(input->file))
		worst = fail("cannot read '%s': %s", input->name,
			     strerror(errno));
	free(line);
	return worst;
}

static int batch(const struct args *args)
{
	struct input input;
	int status;

	if (device_open() ||
	    input_open(&input, args->count ? args->operands[0] : "-"))
		return STATUS_ERROR;
	status = run_lines(&input, args);
	input_close(&input);
	return status;
}

const struct command command_batch = {
	.name = "batch",
	.usage = "[FILE]",
	.purpose = "run one command a line",
	.help = "Runs each line of FILE or standard input as it arrives: a command without the\n"
		"word cuckooctl. Quotes keep blanks in a word, and # starts a comment.\n"
		"\n"
		"A line that fails is reported, and the batch goes on. The exit status is the\n"
		"highest of any line. --force and --quiet hold for every line.\n",
	.max = 1,
	.run = batch,
};
