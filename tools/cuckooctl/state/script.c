// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "state/script.h"
#include "text/word.h"

int script_open(struct script *script, const char *path)
{
	*script = (struct script){};
	if (input_open(&script->input, path))
		return STATUS_ERROR;
	script->lines =
		allocated(lines_open_live(script->input.file, script->error));
	return 0;
}

void script_close(struct script *script)
{
	message_set_place(NULL, 0);
	free(script->words);
	lines_close(script->lines);
	input_close(&script->input);
}

static void split_line(struct script *script)
{
	char *text = script->line.text;

	script->words = allocated(reallocarray(
		script->words, script->line.length / 2 + 2, sizeof(text)));
	while ((script->words[script->count] = word_next(&text, true)))
		script->count++;
	if (!text)
		lines_fail(script->lines, WORD_OPEN_QUOTE);
}

bool script_next(struct script *script)
{
	script->count = 0;
	*script->error = '\0';
	while (!script->count && !*script->error) {
		if (lines_next(script->lines, &script->line))
			split_line(script);
		else if (!*script->error)
			return false;
	}
	message_set_place(script->input.name, script->line.number);
	return true;
}
