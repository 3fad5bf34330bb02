// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include "commands/command.h"
#include "client/device.h"
#include "client/overview.h"
#include "text/saved.h"

#define DATA_LINE 64 /* bytes */
#define IMAGE_PIECE (4096 * DATA_LINE)

struct save {
	FILE *out;
	const char *path;
	const struct cuckoo_spec_ext *spec; /* of the set being written */
	uint64_t entries;
	bool progress; /* the state itself is not going to the terminal */
};

static int fail_write(const char *path)
{
	return fail(
		"cannot write '%s': %s; check the path, and that there is room",
		path, strerror(errno));
}

static char *put_hex(char *at, const __u8 *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*at++ = "0123456789abcdef"[bytes[i] >> 4];
		*at++ = "0123456789abcdef"[bytes[i] & 15];
	}
	return at;
}

static int put_line(const struct save *save, char *line, char *end)
{
	*end++ = '\n';
	return fwrite(line, end - line, 1, save->out) ? 0 :
							fail_write(save->path);
}

static int write_entry(const struct save *save, const struct entry *entry,
		       int64_t listed)
{
	char line[4 * TEXT_MAX], *at = stpcpy(line, "entry ");

	at += key_format(at, save->spec->fields, &entry->key);
	if (entry->action.type != CUCKOO_ACTION_DEFAULT) {
		at = stpcpy(at, " action=");
		at += action_format(at, &entry->action);
	}
	if (entry->timeout != CUCKOO_TIMEOUT_NEVER) {
		at = stpcpy(at, " expires=");
		at += date_format(at, listed + entry->timeout);
	}
	if (entry->packets || entry->bytes)
		at += sprintf(at, " packets=%" PRIu64 " bytes=%" PRIu64,
			      (uint64_t)entry->packets, (uint64_t)entry->bytes);
	return put_line(save, line, at);
}

static int write_entries(void *context, const struct entry *entries,
			 size_t count)
{
	/* Timeouts count from now, however long the writing is held up. */
	int64_t listed = time(NULL);
	struct save *save = context;

	for (size_t i = 0; i < count; i++)
		if (write_entry(save, &entries[i], listed))
			return STATUS_ERROR;
	save->entries += count;
	if (save->progress)
		progress("Saving", save->entries, 0, 0);
	return 0;
}

static char *put_definition(char *at, const struct cuckoo_info_ext *info)
{
	at += sprintf(at, "%s %s key=",
		      spec_is_filter(&info->spec) ? "filter" : "set",
		      info->set.name);
	at += fields_format(at, info->spec.fields);
	at = stpcpy(at, " action=");
	return at + action_format(at, &info->spec.action);
}

static int write_table(struct save *save, const struct cuckoo_info_ext *info)
{
	char line[4 * TEXT_MAX], *at = put_definition(line, info);
	const struct cuckoo_spec_ext *spec = &info->spec;

	if (spec->timeout) {
		at = stpcpy(at, " timeout=");
		at += duration_format(at, spec->timeout);
	}
	if (spec->limit)
		at += sprintf(at, " limit=%" PRIu64, (uint64_t)spec->limit);
	if (spec->flags & CUCKOO_SET_COUNTERS)
		at = stpcpy(at, " counters");
	save->spec = spec;
	return put_line(save, line, at) ?:
		       device_list(info->set.name, write_entries, save);
}

static int write_data(const struct save *save, const __u8 *data, size_t length)
{
	char line[sizeof("data ") + 2 * DATA_LINE] = "data ";

	for (size_t i = 0; i < length; i += DATA_LINE)
		if (put_line(save, line,
			     put_hex(line + strlen("data "), data + i,
				     MIN(length - i, DATA_LINE))))
			return STATUS_ERROR;
	return 0;
}

static int write_filter(struct save *save, const struct cuckoo_info_ext *info)
{
	char line[4 * TEXT_MAX], *at = put_definition(line, info);
	static __u8 piece[IMAGE_PIECE];
	struct cuckoo_image image = {
		.set = device_target(info->set.name, CUCKOO_F_START),
		.data = (uintptr_t)piece,
	};

	if (device_do(CUCKOO_READ_IMAGE, &image))
		return STATUS_ERROR;
	at += sprintf(at, " capacity=%" PRIu64 " bits=%u hash=%s seed=",
		      (uint64_t)info->spec.limit, info->spec.bits, SAVED_HASH);
	at = put_hex(at, image.seed, sizeof(image.seed));
	at += sprintf(at, " size=%" PRIu64, (uint64_t)image.size);
	if (put_line(save, line, at))
		return STATUS_ERROR;

	image.set.flags = 0;
	for (; image.offset < image.size; image.offset += image.length) {
		image.length = MIN(image.size - image.offset, sizeof(piece));
		if (device_do(CUCKOO_READ_IMAGE, &image) ||
		    write_data(save, piece, image.length))
			return STATUS_ERROR;
	}
	return 0;
}

static int write_attach(const struct save *save,
			const struct cuckoo_attach_ext *attach)
{
	char line[TEXT_MAX + ATTACH_TEXT_MAX], text[ATTACH_TEXT_MAX];
	char *at = line;

	at += sprintf(at, "attach %s hook=%s", attach->set.name,
		      hook_names[attach->hook]);
	if (attach->dev[0])
		at += sprintf(at, " dev=%s", dev_format(text, attach->dev));
	at += sprintf(at, " priority=%d", attach->priority);
	if (*attach_format(text, attach))
		at += sprintf(at, " %s", text);
	return put_line(save, line, at);
}

static int write_state(struct save *save)
{
	struct overview overview = {};
	const struct attachments *list = &overview.attachments;
	int status = overview_read(&overview, NULL);
	char date[TEXT_MAX];

	save->progress = !isatty(fileno(save->out));
	date_format(date, time(NULL));
	if (!status)
		fprintf(save->out, "%s %s date=%s\n", SAVED_MAGIC,
			SAVED_VERSION, date);
	for (size_t i = 0; i < overview.count && !status; i++) {
		const struct cuckoo_info_ext *info = &overview.sets[i];

		status = spec_is_filter(&info->spec) ?
				 write_filter(save, info) :
				 write_table(save, info);
	}
	for (size_t i = 0; i < list->count && !status; i++)
		status = write_attach(save, &list->at[i]);
	overview_free(&overview);
	if (status)
		return status;
	fputs("end\n", save->out);
	return fflush(save->out) || ferror(save->out) ? fail_write(save->path) :
							0;
}

/* A device or a pipe has to stay what it is. */
static int write_in_place(struct save *save)
{
	int status;

	save->out = fopen(save->path, "we");
	if (!save->out)
		return fail_write(save->path);
	status = write_state(save);
	fclose(save->out);
	return status;
}

/* The rename is on disk only when its directory is. */
static void sync_directory(char *path)
{
	int directory = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory >= 0) {
		fsync(directory);
		close(directory);
	}
}

static int write_and_rename(struct save *save, mode_t mode)
{
	char resolved[PATH_MAX], temporary[PATH_MAX + sizeof(".XXXXXX")];
	const char *target = realpath(save->path, resolved) ?: save->path;
	int file, status;

	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", target);
	file = mkostemp(temporary, O_CLOEXEC);
	if (file < 0)
		return fail_write(save->path);
	save->out = allocated(fdopen(file, "w"));
	status = write_state(save);
	if (!status &&
	    (fchmod(file, mode) || fsync(file) || rename(temporary, target)))
		status = fail_write(save->path);
	fclose(save->out);
	if (status)
		unlink(temporary);
	else
		sync_directory(temporary);
	return status;
}

static int run(const struct args *args)
{
	struct save save = { .out = stdout, .path = "stdout" };
	struct stat old;

	if (device_open())
		return STATUS_ERROR;
	if (!args->count || !strcmp(args->operands[0], "-"))
		return write_state(&save);

	save.path = args->operands[0];
	/* Private at first: a filter's seed lets anyone make false positives. */
	if (stat(save.path, &old))
		return write_and_rename(&save, 0600);
	if (S_ISREG(old.st_mode))
		return write_and_rename(&save, old.st_mode & 0777);
	return write_in_place(&save);
}

const struct command command_save = {
	.name = "save",
	.usage = "[FILE]",
	.purpose = "write all sets and attachments as text",
	.help = "Writes the sets, entries and attachments of this network namespace to FILE or\n"
		"standard output. FILE is replaced in one step, once the new state is on disk.\n"
		"Expiry is saved as a date, so a reboot does not lengthen a ban.\n",
	.max = 1,
	.run = run,
};
