// SPDX-License-Identifier: GPL-2.0
#include "io/message.h"
#include "io/source.h"
#include "io/stream.h"

int source_open(struct source *source, const char *operand,
		const char *directory)
{
	struct buffer name = buffer_on(source->name, sizeof(source->name));
	struct input *input = &source->input;

	source->text = NULL;
	source->fault =
		buffer_on(source->fault_bytes, sizeof(source->fault_bytes));
	if (is_url(operand)) {
		if (!url_origin(&name, operand))
			return fail(
				"a URL has no host, or a bad port; check it, and write %%XX for any of /?# in a password");
		*input = (struct input){ fetch_open(operand, &source->fault),
					 name.text, 0 };
	} else {
		if (directory && *operand != '/' && strcmp(operand, "-"))
			buffer_printf(&name, "%s/", directory);
		buffer_add(&name, operand);
		if (input_open(input, name.text))
			return STATUS_ERROR;
	}
	if (input->size > LINES_LARGEST)
		stream_fail(&source->fault, LINES_TOO_LARGE);
	else if (input->file)
		source->text = unpack_open(input->file, &source->fault);
	return source->text ? 0 : source_close(source, false, "");
}

int source_close(struct source *source, bool whole, const char *error)
{
	if (source->text)
		fclose(source->text);
	if (source->input.file)
		input_close(&source->input);
	if (source->fault.length)
		return fail("%s: %s", source->input.name, source->fault.text);
	if (whole)
		return 0;
	return *error ? fail("%s", error) : STATUS_ERROR;
}
