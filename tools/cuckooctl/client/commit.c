// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "client/commit.h"
#include "client/device.h"
#include "text/field.h"

/* Each try that fails is another program's success. */
#define TRIES 1000

struct cuckoo_edit *commit_edit(struct commit *commit, const char *set,
				__u32 flags)
{
	commit->edits = array_grow(commit->edits, commit->count,
				   sizeof(*commit->edits));
	commit->edits[commit->count] =
		(struct cuckoo_edit){ device_target(set, flags) };
	return &commit->edits[commit->count++];
}

int commit_stage(struct commit *commit, const char *set)
{
	struct cuckoo_edit *edit = commit_edit(commit, set, CUCKOO_F_STAGED);
	struct cuckoo_info stage;

	if (device_info(set, CUCKOO_F_STAGED | CUCKOO_F_ROUGH, &stage))
		return STATUS_ERROR;
	edit->spec = stage.spec;
	edit->note = stage.note;
	return 0;
}

static int commit_send(struct commit *commit, __u64 generation)
{
	struct attachments *list = commit->attachments;
	struct cuckoo_apply *request = &commit->reply;

	*request = (struct cuckoo_apply){
		.generation = generation,
		.edits = (uintptr_t)commit->edits,
		.edit_size = sizeof(*commit->edits),
		.edit_count = commit->count,
		.faulty_attachment = -1,
	};
	if (list) {
		for (size_t i = 0; i < list->count; i++)
			list->at[i].flags &= ~CUCKOO_ATTACH_FIRST;
		request->flags = CUCKOO_APPLY_ATTACHMENTS;
		request->attachments = (uintptr_t)list->at;
		request->attachment_size = sizeof(*list->at);
		request->attachment_count = list->count;
	}
	return device_call(CUCKOO_APPLY, request);
}

/* The users of a set cannot go on with what it was to become. */
static int fail_busy(const struct commit *commit, const char *set)
{
	const struct cuckoo_spec *old, *new;
	const char *other = NULL;
	struct cuckoo_info live = {};

	device_find(set, 0, &live);
	old = &live.spec;
	new = old;
	for (size_t i = 0; i < commit->count; i++)
		if (!strcmp(commit->edits[i].set.name, set))
			new = &commit->edits[i].spec;
	if (!new->fields[0])
		return device_status(EBUSY, set);
	if (old->fields[0] &&
	    fields_mask(old->fields) != fields_mask(new->fields))
		other = "another key";
	else if (old->fields[0] && spec_is_meter(old) != spec_is_meter(new))
		other = "another type";
	else if (spec_is_meter(new))
		return fail(
			"a dry run would spend the tokens of a live user of '%s'; give the dry run a meter of its own",
			set);
	else if (spec_is_filter(new))
		other = "another type";
	return fail(
		"set '%s' is in use with %s; detach it, and delete the iptables rules that name it",
		set,
		other ?:
			"a limit or timeout that packets need and it would lose");
}

static int commit_fail(const struct commit *commit)
{
	const struct cuckoo_apply *reply = &commit->reply;
	const struct cuckoo_attach *attach;

	if (reply->faulty_attachment < 0)
		return commit->error == EBUSY ?
			       fail_busy(commit, reply->faulty_set) :
			       device_status(commit->error, reply->faulty_set);
	attach = &commit->attachments->at[reply->faulty_attachment];
	return fail("cannot attach %s: %s", LABEL(attach),
		    device_reason(commit->error, *reply->faulty_set ?
							 reply->faulty_set :
							 attach->set.name));
}

int commit_run(int (*plan)(struct commit *commit, void *context),
	       bool (*recover)(const struct commit *commit, void *context),
	       void *context, uint64_t *added)
{
	struct commit commit = {};
	int status = device_open();
	__u64 generation;

	for (int tries = 1; !status; tries++) {
		free(commit.edits);
		commit = (struct commit){};
		status =
			device_status(device_call(CUCKOO_GENERATION, &generation), "") ?:
				plan(&commit, context);
		if (status || commit.withheld)
			break;
		commit.error = commit_send(&commit, generation);
		if (!commit.error)
			break;
		if (tries == TRIES || (commit.error != ESTALE &&
				       !(recover && recover(&commit, context))))
			status = commit_fail(&commit);
	}
	if (added)
		*added = commit.reply.added;
	free(commit.edits);
	return status;
}
