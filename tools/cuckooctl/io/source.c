// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "io/message.h"
#include "io/source.h"

#define MAGIC_MAX 6

static const char *packing_of(struct span head)
{
	static const char *const magics[][2] = {
		{ "gzip", "\x1f\x8b" },
		{ "xz", "\3757zXZ" },
		{ "zstd", "\x28\xb5\x2f\xfd" },
		{ "zstd", "\x50\x2a\x4d\x18" }, /* as pzstd starts a file */
		{ "bzip2", "BZh" },
		{ "zip", "PK\3\4" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (span_search(head, magics[i][1]) == head.start)
			return magics[i][0];
	return NULL;
}

static void start_unpacker(struct source *source, const char *packing,
			   struct span head)
{
#ifdef SMALL
	buffer_printf(
		&source->fault,
		"the file is packed by %s, and this small cuckooctl was built without libarchive; unpack it first",
		packing);
#else
	DECLARE_BUFFER(hex, 2 * MAGIC_MAX + 1);
	char *const words[] = { "cuckoo-unpack", (char *)packing, hex.text,
				NULL };
	int ends[2];

	buffer_hex(&hex, head.start, span_length(head));
	if (pipe2(ends, O_CLOEXEC)) {
		buffer_printf(&source->fault, "cannot unpack the file: %s",
			      strerror(errno));
		return;
	}
	if (helper_start(&source->unpacker, words, fileno(source->input.file),
			 ends[1], &source->fault))
		source->text = allocated(fdopen(ends[0], "r"));
	else
		close(ends[0]);
	close(ends[1]);
	source->unmarked = false;
#endif
}

/* The first bytes are read past stdio, so that a helper can have all the rest. */
static void open_text(struct source *source)
{
	FILE *file = source->input.file;
	char head[MAGIC_MAX], *end = head;
	const char *packing;
	ssize_t got;

	while (end < head + MAGIC_MAX &&
	       (got = read(fileno(file), end, head + MAGIC_MAX - end)) > 0)
		end += got;
	packing = packing_of(span_between(head, end));
	if (packing) {
		start_unpacker(source, packing, span_between(head, end));
		return;
	}
	while (end > head)
		ungetc((unsigned char)*--end, file);
	source->text = file;
}

static struct buffer start(struct source *source)
{
	*source = (struct source){};
	source->fault =
		buffer_on(source->fault_bytes, sizeof(source->fault_bytes));
	return buffer_on(source->name, sizeof(source->name));
}

int source_open(struct source *source, const char *path, const char *directory)
{
	struct buffer name = start(source);

	input_path(&name, path, directory);
	if (input_open(&source->input, name.text))
		return STATUS_ERROR;
	if (source->input.size > LINES_LARGEST)
		buffer_add(&source->fault, LINES_TOO_LARGE);
	else
		open_text(source);
	return source->text ? 0 : source_close(source, false, "");
}

void source_open_body(struct source *source, const struct body *body,
		      const char *name)
{
	struct buffer own = start(source);
	int fd = fcntl(fileno(body->file), F_DUPFD_CLOEXEC, 0);

	buffer_add(&own, name);
	source->unmarked = body->unmarked;
	source->input = (struct input){ allocated(fdopen(fd, "r")), own.text,
					lseek(fd, 0, SEEK_END) };
	lseek(fd, body->start, SEEK_SET);
	open_text(source);
}

bool source_drop(struct source *source, bool whole)
{
	if (source->unpacker.pid) {
		helper_end(&source->unpacker, !feof(source->text),
			   &source->fault);
		fclose(source->text);
	}
	input_close(&source->input);
	return whole && !source->fault.length;
}

int source_close(struct source *source, bool whole, const char *error)
{
	if (source_drop(source, whole))
		return 0;
	if (source->fault.length)
		return fail("%s: %s", source->input.name, source->fault.text);
	return *error ? fail("%s", error) : STATUS_ERROR;
}
