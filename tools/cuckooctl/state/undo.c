// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include "io/device.h"
#include "list/seen.h"
#include "state/line.h"
#include "state/undo.h"

/* What the commit does to the entries of one set. */
struct undone_set {
	struct undo *undo;
	struct wanted_set *wanted;
	const struct wanted_set *tried; /* NULL if it is destroyed */
	struct seen *
		given; /* the keys that replace the old ones; NULL if none do */
	struct entries absent, replaced; /* of the keys that are appended */
};

struct undo {
	const struct plan *tried;
	struct plan plan;
	struct undone_set sets[CUCKOO_SETS_MAX];
	struct queue queue;
};

static int note_given(void *context, const struct entry *entry)
{
	struct undone_set *set = context;

	return seen_add(set->given, &entry->key) == -ENOMEM && allocated(NULL);
}

static int note_appended(void *context, const struct entry *entry)
{
	struct undone_set *set = context;
	struct cuckoo_target live =
		nfcuckoo_target(wanted_name(set->wanted), 0);
	struct entries *list = &set->replaced;
	struct entry old;

	if (device_get(&live, &entry->key, &old) ||
	    memcmp(&old.key, &entry->key, sizeof(old.key))) {
		old = (struct entry){ entry->key };
		list = &set->absent;
	}
	old.comment = old.comment ? allocated(strdup(old.comment)) : NULL;
	list->at = array_grow(list->at, list->count, sizeof(old));
	list->at[list->count++] = old;
	return 0;
}

/* It reads the stages of the commit. */
static int note_entries(struct undone_set *set)
{
	__u32 flags = set->tried ? set->tried->edit.set.flags :
				   CUCKOO_F_DESTROY;
	const struct cuckoo_spec *spec = &set->wanted->edit.spec;
	bool replaces = !(flags & (CUCKOO_F_KEEP | CUCKOO_F_DESTROY));

	set->wanted->edit.set.flags = flags & CUCKOO_F_KEEP ?: CUCKOO_F_STAGED;
	if (replaces && spec_is_filter(spec))
		return 0;
	if (replaces)
		set->given = allocated(seen_new());
	if (!(flags & CUCKOO_F_STAGED))
		return 0;
	return device_list(wanted_name(set->wanted),
			   CUCKOO_F_START | CUCKOO_F_STAGED,
			   replaces ? note_given : note_appended, set);
}

static int copy_entry(void *queue, const struct entry *entry)
{
	queue_put(queue, entry, 0);
	return 0;
}

static int copy_filter(const char *name)
{
	static __u8 piece[256 * 1024];
	struct cuckoo_image image;
	struct cuckoo_info info;
	int error = device_begin(name, &info, &image);

	image.data = (uintptr_t)piece;
	for (; !error && image.offset < image.size;
	     image.offset += image.length) {
		image.length = MIN(image.size - image.offset, sizeof(piece));
		image.set.flags = 0;
		error = device_call(CUCKOO_READ_IMAGE, &image);
		image.set.flags = CUCKOO_F_STAGED;
		error = error ?: device_call(CUCKOO_WRITE_IMAGE, &image);
	}
	return device_status(error, name);
}

static int copy_set(struct undo *undo, const struct wanted_set *set)
{
	const struct cuckoo_spec *spec = &set->edit.spec;
	const char *name = wanted_name(set);

	if (device_status(device_stage(name, CUCKOO_F_RESTORE, spec), name))
		return STATUS_ERROR;
	if (spec_is_filter(spec) || spec_is_meter(spec))
		return spec_is_filter(spec) ? copy_filter(name) : 0;
	queue_start(&undo->queue, false, name, CUCKOO_F_STAGED);
	return device_list(name, CUCKOO_F_START, copy_entry, &undo->queue) ?:
		       device_status(queue_flush(&undo->queue), name);
}

struct undo *undo_record(const struct plan *tried)
{
	struct undo *undo = allocated(calloc(1, sizeof(*undo)));
	struct undone_set *set = undo->sets;

	undo->tried = tried;
	undo->plan = plan_new(true, undo);
	for (size_t i = 0; i < tried->live.count; i++) {
		const struct cuckoo_info *old = &tried->live.sets[i];

		*set = (struct undone_set){
			undo, .tried = state_find(tried->state, old->set.name)
		};
		if (!set->tried && !plan_destroys(tried, old))
			continue;
		set->wanted = allocated(
			state_add(undo->plan.state, old->set.name, 0));
		set->wanted->edit.spec = old->spec;
		set->wanted->edit.note = old->note;
		if (note_entries(set++))
			return NULL;
	}
	nfcuckoo_close(device);
	device = NULL;
	if (device_open())
		return NULL;
	for_each_wanted(wanted, undo->plan.state)
		if (wanted->edit.set.flags == CUCKOO_F_STAGED &&
		    copy_set(undo, wanted))
			return NULL;
	return undo;
}

/* A key that the file did not bring, and that is dropped under both definitions. */
static int carry_ban(void *context, const struct entry *entry)
{
	struct undone_set *set = context;
	const struct cuckoo_spec *old = &set->wanted->edit.spec;
	struct entry ban = *entry;

	if (!cuckoo_action_drops(
		    entry_action(entry, &set->tried->edit.spec)->type) ||
	    !cuckoo_action_drops(entry_action(entry, old)->type) ||
	    seen_add(set->given, &entry->key))
		return 0;
	ban.packets = 0;
	ban.bytes = 0;
	return copy_entry(&set->undo->queue, &ban);
}

static void send_all(struct undone_set *set, const struct entries *list,
		     bool deleting)
{
	struct queue *queue = &set->undo->queue;

	queue_start(queue, deleting, wanted_name(set->wanted), 0);
	for (size_t i = 0; i < list->count; i++) {
		struct entry entry = list->at[i];

		entry.packets = 0;
		entry.bytes = 0;
		queue_put(queue, &entry, 0);
	}
	queue_flush(queue);
}

/* Whatever fails here, the rest must still be undone. */
static void undo_entries(struct undone_set *set)
{
	const char *name = wanted_name(set->wanted);

	send_all(set, &set->absent, true);
	send_all(set, &set->replaced, false);
	if (!set->given || !device_count(name, 0))
		return;
	queue_start(&set->undo->queue, false, name,
		    CUCKOO_F_STAGED | CUCKOO_F_SPARE);
	device_list(name, CUCKOO_F_START, carry_ban, set);
	queue_flush(&set->undo->queue);
}

static bool was_made(const struct undo *undo, const char *set)
{
	return state_find(undo->tried->state, set) &&
	       !overview_find(&undo->tried->live, set);
}

static enum fate fate_of(const struct plan *plan, const struct cuckoo_info *set)
{
	return was_made(plan->context, set->set.name) ? FATE_DESTROYED :
							FATE_DETACHED;
}

static bool is_others(const struct undo *undo, const char *set)
{
	const struct plan *tried = undo->tried;

	return overview_find(&tried->live, set) ? plan_ignores(tried, set) :
						  !was_made(undo, set);
}

static void keep_attachment(struct plan *plan,
			    const struct cuckoo_attach *attach)
{
	struct state *state = plan->state;

	if (attach && state->attachment_count < CUCKOO_ATTACHMENTS_MAX &&
	    (state_find(state, attach->set.name) ||
	     overview_find(&plan->live, attach->set.name)))
		state->attachments[state->attachment_count++] = *attach;
}

/* The old order returns, with the attachments of others as they are now. */
static int adjust_undo(struct plan *plan)
{
	const struct undo *undo = plan->context;
	const struct attachments *old = &undo->tried->live.attachments,
				 *now = &plan->live.attachments;

	plan->state->attachment_count = 0;
	for (const struct cuckoo_attach *at = old->at;
	     at < old->at + old->count; at++)
		keep_attachment(plan, is_others(undo, at->set.name) ?
					      attachments_find(now, at) :
					      at);
	for (const struct cuckoo_attach *at = now->at;
	     at < now->at + now->count; at++)
		if (is_others(undo, at->set.name) && !attachments_find(old, at))
			keep_attachment(plan, at);
	for_each_wanted(set, plan->state) {
		struct cuckoo_spec *spec = &set->edit.spec;

		if (set->edit.set.flags == CUCKOO_F_KEEP && !set->live)
			set->edit.set.flags = 0;
		/* Bans made meanwhile may need the room that the file gave. */
		if (set->edit.set.flags == CUCKOO_F_KEEP && spec->limit &&
		    !spec_is_meter(spec) &&
		    device_count(wanted_name(set), 0) > spec->limit)
			spec->limit = set->live->spec.limit ?:
					      device_count(wanted_name(set), 0);
	}
	return 0;
}

int undo_run(struct undo *undo)
{
	struct plan *plan = &undo->plan;

	for (size_t i = 0; i < plan->state->set_count; i++)
		undo_entries(&undo->sets[i]);
	plan->attaches = true;
	plan->adjust = adjust_undo;
	plan->fate = fate_of;
	return plan_run(plan) ?: plan->status;
}
