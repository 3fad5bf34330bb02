// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include "client/device.h"
#include "client/plan.h"
#include "commands/attach.h"

static void append_attachment(struct attachments *list,
			      const struct cuckoo_attach *attach)
{
	list->at = array_grow(list->at, list->count, sizeof(*attach));
	list->at[list->count++] = *attach;
}

/*
 * An attachment moves only if it is ahead of one that it is wanted behind. To move
 * each in turn would put an allow set behind its blocklist for a moment, and both
 * behind the other sets.
 */
static bool must_move(const struct attachments *list,
		      const struct attachments *wanted, size_t index)
{
	const struct cuckoo_attach *attach = &wanted->at[index];

	while (index--) {
		const struct cuckoo_attach *earlier = &wanted->at[index];

		if (earlier->hook == attach->hook &&
		    earlier->priority == attach->priority)
			return attachments_find(list, earlier) >
			       attachments_find(list, attach);
	}
	return false;
}

int plan_make(struct plan *plan, const struct attachments *wanted,
	      bool (*owns)(const void *context, const char *set),
	      const void *context)
{
	struct attachments *after = &plan->after;

	if (attachments_read(&plan->before))
		return STATUS_ERROR;
	attachments_copy(after, &plan->before);
	for (size_t i = 0; i < wanted->count; i++) {
		struct cuckoo_attach attach = wanted->at[i];
		const struct cuckoo_attach *old =
			attachments_find(after, &attach);

		if (!owns(context, attach.set.name)) {
			if (!old)
				continue;
			attach = *old;
			attach.flags &= ~CUCKOO_ATTACH_WAITING;
		}
		if (old && must_move(after, wanted, i))
			attach.flags |= CUCKOO_ATTACH_LAST;
		else if (old && attach_equal(old, &attach))
			continue;
		append_attachment(&plan->puts, &attach);
		attachments_put(after, &attach);
	}
	if (after->count > CUCKOO_ATTACHMENTS_MAX)
		return fail(
			"the file's attachments and the present ones are over the limit of %d; detach some sets first",
			CUCKOO_ATTACHMENTS_MAX);
	for (size_t i = 0; i < plan->before.count; i++) {
		const struct cuckoo_attach *attach = &plan->before.at[i];

		if (!owns(context, attach->set.name) ||
		    attachments_find(wanted, attach))
			continue;
		append_attachment(&plan->stale, attach);
		attachments_remove(after, attachments_find(after, attach));
	}
	return 0;
}

void plan_free(struct plan *plan)
{
	attachments_free(&plan->before);
	attachments_free(&plan->after);
	attachments_free(&plan->puts);
	attachments_free(&plan->stale);
}

int plan_attach(const struct plan *plan)
{
	int status = 0;

	for (size_t i = 0; i < plan->puts.count; i++) {
		struct cuckoo_attach *attach = &plan->puts.at[i];
		int error = device_call(CUCKOO_ATTACH, attach);

		if (error)
			status = fail(
				"the sets are in place, but not the attachment at %s: %s",
				PLACE(attach), attach_reason(error, attach));
	}
	return status;
}

int plan_detach_one(const struct cuckoo_attach *attach)
{
	struct cuckoo_detach request =
		detach_request(attach, CUCKOO_DETACH_NAMED);
	int error = device_call(CUCKOO_DETACH, &request);

	if (error == ESRCH || error == ENOENT)
		return 0;
	return device_status(error, attach->set.name);
}

int plan_detach(const struct plan *plan)
{
	for (size_t i = 0; i < plan->stale.count; i++)
		if (plan_detach_one(&plan->stale.at[i]))
			return STATUS_ERROR;
	return 0;
}
