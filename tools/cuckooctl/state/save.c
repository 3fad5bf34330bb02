// SPDX-License-Identifier: GPL-2.0
/* "save". Sets come, go and change meanwhile, and what it writes must still restore. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include "io/device.h"
#include "io/overview.h"
#include "io/replace.h"
#include "state/save.h"
#include "state/saved.h"

/* 2026-12-01, before this release. A clock that is earlier has not been set. */
#define CLOCK_SET 1796083200
#define DATA_LINE 64 /* bytes */
#define IMAGE_PIECE (4096 * DATA_LINE)
/* A key that is deleted and added again can slip through one round, seldom two. */
#define TRIM_ROUNDS 16

struct save {
	FILE *out;
	const char *name;
	/* Each set is as it was written, or has no id if it has gone. */
	struct overview overview;
	const struct cuckoo_info *info; /* of the set being written */
	uint64_t entries;
	int64_t epoch; /* what dates count from */
	bool progress; /* the state itself is not going to the terminal */

	/* The entries of a set with a limit wait here, as text, until all are known. */
	bool holding;
	char *held;
	size_t held_length, held_size;
	uint64_t held_count;
};

static int write_text(const struct save *save, const char *text, size_t length)
{
	return fwrite(text, length, 1, save->out) ? 0 : fail_write(save->name);
}

static int write_line(const struct save *save, struct buffer *line)
{
	buffer_char(line, '\n');
	return write_text(save, line->text, line->length);
}

static void hold_entry(struct save *save, const struct buffer *lines)
{
	if (save->held_length + lines->length >= save->held_size) {
		save->held_size = 2 * save->held_size + lines->size;
		save->held = allocated(realloc(save->held, save->held_size));
	}
	memcpy(save->held + save->held_length, lines->text, lines->length + 1);
	save->held_length += lines->length + 1;
	save->held_count++;
}

static int write_entry(void *context, const struct entry *entry)
{
	struct save *save = context;
	DECLARE_BUFFER(lines, BUFFER_LINE);

	saved_format_entry(&lines, save->info->spec.fields, entry,
			   device_listed_at() - save->epoch);
	if (++save->entries % DEVICE_BATCH == 0 && save->progress)
		progress("Saving", save->entries, 0, 0);
	if (!save->holding)
		return write_text(save, lines.text, lines.length);
	hold_entry(save, &lines);
	return 0;
}

/* The key is the second word of an entry's text. */
static bool is_still_there(const struct cuckoo_info *info, const char *text)
{
	struct cuckoo_target set = nfcuckoo_target(info->set.name, 0);
	const char *start = strchr(text, ' ') + 1;
	DECLARE_BUFFER(word, TEXT_MAX);
	struct entry found;
	struct key key;

	buffer_put(&word, start, strcspn(start, "\n "));
	key_parse(word.text, info->spec.fields, true, &key, NULL);
	return !device_get(&set, &key, &found) &&
	       !memcmp(&found.key, &key, sizeof(key));
}

/*
 * A listing has the keys that were deleted behind it and those that were added
 * ahead of it, and so may be over the limit. The ones that are gone by now were not
 * there throughout. Their first byte is struck out.
 */
static int write_held(struct save *save)
{
	uint64_t limit = save->info->spec.limit;
	char *end = save->held + save->held_length;

	for (int round = 0; round < TRIM_ROUNDS; round++) {
		for (char *at = save->held;
		     at < end && save->held_count > limit;
		     at += strlen(at) + 1) {
			if (*at == '-' || is_still_there(save->info, at))
				continue;
			*at = '-';
			save->held_count--;
		}
	}
	for (char *at = save->held; at < end; at += strlen(at) + 1)
		if (*at != '-' && write_text(save, at, strlen(at)))
			return STATUS_ERROR;
	return 0;
}

static int write_table(struct save *save)
{
	const struct cuckoo_info *info = save->info;

	save->holding = info->spec.limit;
	save->held_length = 0;
	save->held_count = 0;
	if (device_list(info->set.name, 0, write_entry, save))
		return STATUS_ERROR;
	return save->held_count ? write_held(save) : 0;
}

static int write_image(const struct save *save, struct cuckoo_image *image)
{
	static __u8 piece[IMAGE_PIECE];

	image->data = (uintptr_t)piece;
	for (; image->offset < image->size; image->offset += image->length) {
		image->length = MIN(image->size - image->offset, sizeof(piece));
		if (device_do(CUCKOO_READ_IMAGE, image))
			return STATUS_ERROR;
		for (size_t i = 0; i < image->length; i += DATA_LINE) {
			DECLARE_BUFFER(line, TEXT_MAX);

			buffer_add(&line, "data ");
			buffer_hex(&line, piece + i,
				   MIN(image->length - i, DATA_LINE));
			if (write_line(save, &line))
				return STATUS_ERROR;
		}
	}
	return 0;
}

static int write_set(struct save *save, struct cuckoo_info *info)
{
	struct cuckoo_target set = info->set;
	DECLARE_BUFFER(lines, BUFFER_LINE);
	struct cuckoo_image image;
	int error = device_begin(set.name, info, &image);

	if (error == ENOENT) {
		*info = (struct cuckoo_info){ set };
		return 0;
	}
	if (error)
		return device_status(error, set.name);
	save->info = info;
	saved_format_set(&lines, info, &image);
	if (write_text(save, lines.text, lines.length))
		return STATUS_ERROR;
	if (spec_is_filter(&info->spec))
		return write_image(save, &image);
	return spec_is_meter(&info->spec) ? 0 : write_table(save);
}

/* It is left out if its set has since gone, or has a definition that it cannot take. */
static int write_attach(const struct save *save,
			const struct cuckoo_attach *attach)
{
	const struct cuckoo_info *set =
		overview_find(&save->overview, attach->set.name);
	const struct cuckoo_info *add_to =
		overview_find(&save->overview, attach->add_to);
	DECLARE_BUFFER(line, BUFFER_LINE);
	const char *fault;

	if (!set || (attach->add_to[0] && !add_to))
		return 0;
	fault = attach_conflict(attach, &set->spec);
	if (!fault && attach->add_to[0])
		fault = attach_add_to_conflict(attach, &add_to->spec);
	if (fault) {
		warning("left out %s: %s", LABEL(attach), fault);
		return 0;
	}
	buffer_printf(&line, "attach %s", attach->set.name);
	options_format(&line, attach_options, attach, OPTIONS_SAVED);
	return write_line(save, &line);
}

static int write_all(struct save *save)
{
	struct overview *overview = &save->overview;
	int64_t now = time(NULL);
	char date[TEXT_MAX];

	/* The date 1970 tells the reader that only the time left means anything. */
	save->epoch = now < CLOCK_SET ? now : 0;
	date_format(date, now - save->epoch);
	if (overview_read(overview, NULL, CUCKOO_F_ROUGH))
		return STATUS_ERROR;
	fprintf(save->out, SAVED_MAGIC " %d date=%s\n", SAVED_VERSION, date);
	for (size_t i = 0; i < overview->count; i++)
		if (write_set(save, &overview->sets[i]))
			return STATUS_ERROR;
	for (size_t i = 0; i < overview->attachments.count; i++)
		if (write_attach(save, &overview->attachments.at[i]))
			return STATUS_ERROR;
	fputs("end\n", save->out);
	return fflush(save->out) || ferror(save->out) ? fail_write(save->name) :
							0;
}

int state_save(FILE *out, const char *name)
{
	struct save save = { .out = out,
			     .name = name,
			     .progress = !isatty(fileno(out)) };
	int status = write_all(&save);

	overview_free(&save.overview);
	free(save.held);
	return status;
}
