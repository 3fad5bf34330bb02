// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/stat.h>
#include "io/input.h"
#include "io/message.h"

static bool stdin_taken;

void input_path(struct buffer *out, const char *path, const char *directory)
{
	if (directory && *path != '/' && strcmp(path, "-"))
		buffer_printf(out, "%s/", directory);
	buffer_add(out, path);
}

int input_open(struct input *input, const char *path)
{
	struct stat status = {};

	if (strcmp(path, "-")) {
		*input = (struct input){ fopen(path, "re"), path, 0 };
		if (!input->file)
			return fail("cannot read '%s': %s; check the path",
				    path, strerror(errno));
	} else if (stdin_taken) {
		return fail(
			"'-' is standard input, which holds this batch; name a file");
	} else {
		*input = (struct input){ stdin, "stdin", 0 };
		stdin_taken = true;
	}

	fstat(fileno(input->file), &status);
	if (S_ISDIR(status.st_mode)) {
		input_close(input);
		return fail("'%s' is a directory; name a file in it", path);
	}
	input->regular = S_ISREG(status.st_mode);
	if (input->regular)
		input->size = status.st_size;
	return 0;
}

void input_close(struct input *input)
{
	if (input->file == stdin)
		stdin_taken = false;
	else
		fclose(input->file);
}

void input_progress(const struct input *input, const char *verb,
		    uint64_t entries)
{
	progress(verb, entries, input->size ? ftello(input->file) : 0,
		 input->size);
}
