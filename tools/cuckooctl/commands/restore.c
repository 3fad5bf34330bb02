// SPDX-License-Identifier: GPL-2.0
/* "restore" stages every set, and commits them with the attachments. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include "client/commit.h"
#include "client/device.h"
#include "client/order.h"
#include "guard/guard.h"
#include "output/json.h"
#include "read/input.h"
#include "text/saved.h"

#define IMAGE_PIECE (64 * SAVED_DATA_MAX)

struct restore {
	const struct args *args;
	struct attachments after; /* all that the namespace is to have */
	struct input input;
	struct saved saved;
	struct feed feed;
	uint64_t entries, expired;
	int64_t now;
	struct cuckoo_image image;
	__u8 piece[IMAGE_PIECE];
};

static int fail_at(const struct restore *restore, uint64_t line,
		   const char *reason)
{
	return fail("%s:%" PRIu64 ": %s", restore->input.name, line ?: 1,
		    reason);
}

static int fail_call(const struct restore *restore, int error, uint64_t line)
{
	return fail_at(restore, line,
		       device_reason(error, restore->feed.set.name));
}

static int flush_entries(struct restore *restore)
{
	struct feed *feed = &restore->feed;

	return feed_flush(feed) ?
		       fail_call(restore, feed->error, feed->error_line) :
		       0;
}

/* A clock that is behind, as early in a boot, must not lengthen any ban. */
static void read_clock(struct restore *restore)
{
	restore->now = MAX((int64_t)time(NULL), restore->saved.date);
}

static int stage_set(struct restore *restore)
{
	const struct saved *saved = &restore->saved;
	struct cuckoo_define define = saved->sets[saved->set_count - 1];
	const char *name = define.set.name;
	int error;

	if (flush_entries(restore))
		return STATUS_ERROR;
	feed_start(&restore->feed, CUCKOO_ADD, name, CUCKOO_F_STAGED);
	read_clock(restore);
	restore->image = (struct cuckoo_image){
		.set = device_target(name, CUCKOO_F_STAGED),
		.data = (uintptr_t)restore->piece,
	};
	memcpy(restore->image.seed, saved->seed, sizeof(saved->seed));

	define.set.flags = CUCKOO_F_DEFINE | CUCKOO_F_RESTORE;
	error = device_call(CUCKOO_STAGE, &define);
	if (!error && spec_is_filter(&define.spec)) {
		error = device_call(CUCKOO_WRITE_IMAGE, &restore->image);
		if (!error && restore->image.size != saved->size)
			return fail_at(
				restore, saved->line.number,
				"size= does not go with capacity= and bits=; restore an unedited copy");
	}
	return error ? fail_call(restore, error, saved->line.number) : 0;
}

static int stage_note(struct restore *restore)
{
	struct cuckoo_annotate request = { restore->feed.set,
					   restore->saved.note };

	return device_do(CUCKOO_ANNOTATE, &request);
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
	if (feed_put(&restore->feed, &saved->entry, saved->line.number))
		return flush_entries(restore);
	if (++restore->entries % DEVICE_BATCH == 0) {
		read_clock(restore);
		input_progress(&restore->input, "Restoring", restore->entries);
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
		&saved->attachments[saved->attachment_count - 1];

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
		case SAVED_NOTE:
			status = stage_note(restore);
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

static bool is_saved(const void *saved, const char *set)
{
	return saved_find(saved, set);
}

static int plan_restore(struct commit *commit, void *context)
{
	struct restore *restore = context;
	struct saved *saved = &restore->saved;
	struct attachments wanted = { saved->attachments,
				      saved->attachment_count };
	struct change change = { .kind = CHANGE_COMMIT,
				 .attachments = &restore->after };
	DECLARE_ATTACHMENTS(live);

	for (size_t i = 0; i < saved->set_count; i++)
		if (commit_stage(commit, saved->sets[i].set.name))
			return STATUS_ERROR;
	commit->attachments = &restore->after;
	if (attachments_read(&live) ||
	    order_merge(&restore->after, &live, &wanted, is_saved, saved))
		return STATUS_ERROR;
	return guard_session(restore->args, &change);
}

static void summarise(const struct restore *restore)
{
	const struct saved *saved = &restore->saved;
	DECLARE_BUFFER(expired, TEXT_MAX);
	uint64_t entries = 0;

	for (size_t i = 0; i < saved->set_count; i++) {
		struct cuckoo_info info = { .set = saved->sets[i].set };

		if (!device_call(CUCKOO_INFO, &info))
			entries += info.entries;
	}
	if (restore->expired)
		buffer_printf(&expired, "; %s more had expired",
			      COUNT(restore->expired));
	summary("restored %s set%s, %s key%s and %s attachment%s%s",
		COUNT(saved->set_count), plural(saved->set_count),
		COUNT(entries), plural(entries), COUNT(saved->attachment_count),
		plural(saved->attachment_count), expired.text);
}

static int restore_state(const struct args *args)
{
	struct restore *restore;
	struct saved *saved;
	struct input input;
	int status;

	if (device_open() ||
	    input_open(&input, args->count ? args->operands[0] : "-"))
		return STATUS_ERROR;
	restore = allocated(calloc(1, sizeof(*restore)));
	restore->args = args;
	restore->input = input;
	saved = &restore->saved;
	if (!saved_open(saved, input.file))
		allocated(NULL);

	status = stage_file(restore) ?:
			 commit_run(plan_restore, NULL, restore, NULL);
	reply_changed(!status && saved->set_count);
	if (!status)
		summarise(restore);
	attachments_free(&restore->after);
	saved_close(saved);
	input_close(&input);
	free(restore);
	return status;
}

const struct command command_restore = {
	.name = "restore",
	.usage = "[FILE]",
	.purpose = "bring back what save wrote",
	.help = "Reads a saved state from FILE or standard input. It replaces each set that the\n"
		"file names, with its attachments, and leaves the others alone. Nothing changes\n"
		"until the whole file is read, so a bad or cut-off file does no harm.\n",
	.max = 1,
	.json = true,
	.run = restore_state,
};
