// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "state/commit.h"
#include "io/device.h"
#include "io/xdp.h"
#include "text/field.h"
#include "trace/guard.h"

/* Each try that fails is another program's success. */
#define TRIES 1000

void commit_edit(struct commit *commit, const struct cuckoo_edit *edit)
{
	struct change *change = &commit->change;

	change->edits =
		array_grow(change->edits, change->edit_count, sizeof(*edit));
	change->edits[change->edit_count++] = *edit;
}

void commit_attach(struct commit *commit, const struct attachments *before,
		   struct attachments *after)
{
	commit->had_xdp = attachments_want_xdp(before);
	commit->change.attachments = after;
}

static int commit_send(struct commit *commit, uint64_t generation)
{
	static const struct cuckoo_attach none;
	struct attachments *list = commit->change.attachments;
	int error;

	commit->reply = (struct nfcuckoo_commit){ generation,
						  commit->change.edits,
						  commit->change.edit_count };
	if (list) {
		for (size_t i = 0; i < list->count; i++)
			list->at[i].flags &= ~CUCKOO_ATTACH_FIRST;
		commit->reply.attachments = list->at ?: &none;
		commit->reply.attachment_count = list->count;
	}
	error = -nfcuckoo_commit(device, &commit->reply);
	if (!error && list && (commit->had_xdp || attachments_want_xdp(list)))
		xdp_place(list);
	return error;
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
	for (size_t i = 0; i < commit->change.edit_count; i++)
		if (!strcmp(commit->change.edits[i].set.name, set))
			new = &commit->change.edits[i].spec;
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
	const struct nfcuckoo_commit *reply = &commit->reply;
	const struct cuckoo_attach *attach;

	if (reply->faulty_attachment < 0)
		return commit->error == EBUSY ?
			       fail_busy(commit, reply->faulty_set) :
			       device_status(commit->error, reply->faulty_set);
	attach = &commit->change.attachments->at[reply->faulty_attachment];
	return fail("cannot attach %s: %s", LABEL(attach),
		    device_reason(commit->error, *reply->faulty_set ?
							 reply->faulty_set :
							 attach->set.name));
}

int commit_run(struct commit *commit,
	       int (*plan)(struct commit *commit, void *context), void *context)
{
	int status = device_open();
	uint64_t generation;

	for (int tries = 1; !status; tries++) {
		commit->change = (struct change){};
		status =
			device_status(-nfcuckoo_generation(device, &generation), "") ?:
				plan(commit, context);
		if (!status && !commit->force)
			status = guard_session(&commit->change);
		if (!status && commit->prepare)
			status = commit->prepare(context);
		commit->error = status || commit->dry_run ?
					0 :
					commit_send(commit, generation);
		if (commit->error &&
		    (tries == TRIES ||
		     (commit->error != ESTALE &&
		      !(commit->recover && commit->recover(context)))))
			status = commit_fail(commit);
		free(commit->change.edits);
		if (!commit->error)
			break;
	}
	return status;
}
