// SPDX-License-Identifier: GPL-2.0
/* Reads a saved state, and stages its sets. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include "io/attachments.h"
#include "io/device.h"
#include "state/save.h"
#include "state/saved.h"

#define IMAGE_PIECE (64 * SAVED_DATA_MAX)

struct restore {
	const struct input *input;
	struct saved saved;
	struct queue queue;
	uint64_t entries, expired;
	int64_t now;
	struct cuckoo_image image;
	__u8 piece[IMAGE_PIECE];
};

static int fail_at(const struct restore *restore, uint64_t line,
		   const char *reason)
{
	return fail("%s:%" PRIu64 ": %s", restore->input->name, line ?: 1,
		    reason);
}

static int fail_call(const struct restore *restore, int error, uint64_t line)
{
	return fail_at(restore, line,
		       device_reason(error, restore->queue.set.name));
}

static int flush_entries(struct restore *restore)
{
	struct queue *queue = &restore->queue;

	return queue_flush(queue) ?
		       fail_call(restore, queue->error, queue->error_line) :
		       0;
}

/*
 * A clock that is behind, as early in a boot, must not lengthen any ban. Nor may one
 * that was behind when the file was saved end any.
 */
static void read_clock(struct restore *restore)
{
	int64_t date = restore->saved.date;

	restore->now = date >= 0 && date < SAVED_CLOCK_SET ?
			       date :
			       MAX((int64_t)time(NULL), date);
}

static int stage_set(struct restore *restore)
{
	const struct saved *saved = &restore->saved;
	const struct cuckoo_spec *spec = &saved->set->edit.spec;
	const char *name = wanted_name(saved->set);
	int error;

	if (flush_entries(restore))
		return STATUS_ERROR;
	queue_start(&restore->queue, false, name, CUCKOO_F_STAGED);
	read_clock(restore);
	restore->image = (struct cuckoo_image){
		.set = nfcuckoo_target(name, CUCKOO_F_STAGED),
		.data = (uintptr_t)restore->piece,
	};
	memcpy(restore->image.seed, saved->seed, sizeof(saved->seed));

	error = device_stage(name, CUCKOO_F_RESTORE, spec);
	if (!error && spec_is_filter(spec)) {
		error = device_call(CUCKOO_WRITE_IMAGE, &restore->image);
		if (!error && restore->image.size != saved->size)
			return fail_at(
				restore, saved->line.number,
				"size= does not go with capacity= and bits=; restore an unedited copy");
	}
	return error ? fail_call(restore, error, saved->line.number) : 0;
}

static int stage_entry(struct restore *restore)
{
	struct saved *saved = &restore->saved;

	if (saved->expires <= restore->now) {
		restore->expired++;
		return 0;
	}
	saved->entry.timeout =
		saved->expires == SAVED_NEVER ?
			CUCKOO_TIMEOUT_NEVER :
			MIN(saved->expires - restore->now, CUCKOO_TIMEOUT_MAX);
	if (queue_put(&restore->queue, &saved->entry, saved->line.number))
		return flush_entries(restore);
	if (++restore->entries % DEVICE_BATCH == 0) {
		read_clock(restore);
		input_progress(restore->input, "Restoring", restore->entries);
	}
	return 0;
}

static int stage_data(struct restore *restore)
{
	struct cuckoo_image *image = &restore->image;
	const struct saved *saved = &restore->saved;
	int error;

	memcpy(restore->piece + image->length, saved->data, saved->length);
	image->length += saved->length;
	if (image->length <= IMAGE_PIECE - SAVED_DATA_MAX &&
	    image->offset + image->length < saved->size)
		return 0;
	error = device_call(CUCKOO_WRITE_IMAGE, image);
	image->offset += image->length;
	image->length = 0;
	return error ? fail_call(restore, error, saved->line.number) : 0;
}

static void warn_of_mistake(const struct saved *saved)
{
	const struct cuckoo_attach *attach =
		&saved->state->attachments[saved->state->attachment_count - 1];

	if (attach_mistake(attach))
		warning("%s: %s", LABEL(attach), attach_mistake(attach));
}

static int stage_file(struct restore *restore)
{
	struct saved *saved = &restore->saved;
	int status = 0;

	while (!status) {
		switch (saved_next(saved)) {
		case SAVED_SET:
			status = stage_set(restore);
			break;
		case SAVED_ENTRY:
			status = stage_entry(restore);
			break;
		case SAVED_DATA:
			status = stage_data(restore);
			break;
		case SAVED_ATTACH:
			warn_of_mistake(saved);
			break;
		case SAVED_END:
			return flush_entries(restore);
		case SAVED_ERROR:
			return fail_at(restore, saved->line.number,
				       saved->error);
		}
	}
	return status;
}

int state_restore(struct state *state, const struct input *input,
		  uint64_t *expired)
{
	struct restore *restore = allocated(calloc(1, sizeof(*restore)));
	int status;

	restore->input = input;
	if (!saved_open(&restore->saved, state, input->file))
		allocated(NULL);
	status = stage_file(restore);
	*expired = restore->expired;
	saved_close(&restore->saved);
	free(restore);
	return status;
}
