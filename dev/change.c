// SPDX-License-Identifier: GPL-2.0
/* The calls that stage contents, and those that change the namespace: each is a commit. */
#include <linux/uaccess.h>

#include "cuckoo_filter.h"
#include "dev/call.h"

#define PLACING (CUCKOO_ATTACH_FIRST | CUCKOO_ATTACH_LAST)

static int spec_admit(const struct cuckoo_spec *spec)
{
	int err = cuckoo_spec_check(spec);

	if (!err && spec->action.type == CUCKOO_ACTION_REJECT)
		err = cuckoo_reject_enable();
	return err;
}

static bool note_valid(const struct cuckoo_note *note)
{
	return !(note->flags & ~(CUCKOO_NOTE_DESCRIBED | CUCKOO_NOTE_FILLED |
				 CUCKOO_NOTE_STALE)) &&
	       cuckoo_text_valid(note->source);
}

static struct cuckoo_set *stage_of(struct cuckoo_call *call, const char *name)
{
	return cuckoo_sets_find(&call->client->stages, name);
}

static void stage_discard(struct cuckoo_client *client,
			  struct cuckoo_set *stage)
{
	cuckoo_sets_remove(&client->stages, stage);
	cuckoo_set_put(stage);
}

/* Stages the name, flags, id, note and definition that @like has. */
static int stage_new(struct cuckoo_call *call, const struct cuckoo_info *like)
{
	struct cuckoo_contents *fresh, *live = call->contents;
	struct cuckoo_client *client = call->client;
	u8 seed[CUCKOO_SEED_SIZE];
	struct cuckoo_set *stage;

	fresh = cuckoo_contents_new(client->cn->account.tenant, &like->spec);
	if (IS_ERR(fresh))
		return PTR_ERR(fresh);
	stage = cuckoo_sets_add(&client->stages, like->set.name);
	if (!stage) {
		cuckoo_contents_put(fresh);
		return -ENOMEM;
	}
	RCU_INIT_POINTER(stage->def, fresh->def);
	stage->stage_flags = like->set.flags;
	stage->id = like->id;
	stage->note = like->note;
	/* No load loses its own keys. The commit puts both of these right. */
	fresh->dynamic.evict = false;
	if (like->set.flags & CUCKOO_F_RESTORE)
		fresh->dynamic.limit = LONG_MAX;
	/* Only with one seed can two filters be compared. */
	if (like->set.flags & CUCKOO_F_CARRY && live && live->filter &&
	    cuckoo_contents_alike(fresh, live)) {
		cuckoo_filter_seed(live->filter, seed);
		cuckoo_filter_write(fresh->filter, seed, 0, "", 0);
	}
	return 0;
}

int cuckoo_do_stage(struct cuckoo_call *call)
{
	const struct cuckoo_define *define = &call->arg.define;
	struct cuckoo_sets *stages = &call->client->stages;
	struct cuckoo_info like = { define->set, .spec = define->spec };
	struct cuckoo_set *last;
	int err;

	if (define->set.flags & CUCKOO_F_DEFINE) {
		err = spec_admit(&define->spec);
		cuckoo_call_open(call, NULL);
	} else if (define->set.flags & CUCKOO_F_RESTORE ||
		   memchr_inv(&define->spec, 0, sizeof(define->spec))) {
		err = -EINVAL;
	} else {
		err = cuckoo_call_open(call, &like);
		like.note = (struct cuckoo_note){ ktime_get_real_seconds(),
						  like.note.flags,
						  like.note.file };
	}
	if (err)
		return err;
	if (stage_of(call, define->set.name))
		return -EEXIST;
	if (stages->count == CUCKOO_SETS_MAX)
		return -EMFILE;
	/* A restore fills one set after another, and need not keep their slack. */
	if (define->set.flags & CUCKOO_F_RESTORE && stages->count) {
		last = list_last_entry(&stages->list, struct cuckoo_set, link);
		cuckoo_contents_fit(cuckoo_set_def(last)->contents);
	}
	return stage_new(call, &like);
}

int cuckoo_do_abort(struct cuckoo_call *call)
{
	cuckoo_listing_end(&call->client->listing);
	cuckoo_sets_clear(&call->client->stages);
	return 0;
}

/* The calls about one set. They have the commit lock. */

static struct cuckoo_set *target_set(struct cuckoo_call *call)
{
	return cuckoo_sets_find(&call->client->cn->sets, call->arg.target.name);
}

/* Commits one edit of the target. What is NULL stays as the set has it. */
static int target_edit(struct cuckoo_call *call, u32 flags,
		       const struct cuckoo_spec *spec,
		       const struct cuckoo_note *note)
{
	struct cuckoo_set_edit edit = { .edit.set = call->arg.target };
	struct cuckoo_commit commit = { call->client->cn, 0, &edit, 1 };
	struct cuckoo_set *set = target_set(call);
	u64 staged;
	int err;

	edit.edit.set.flags = flags;
	if (spec || set)
		edit.edit.spec = spec ? *spec : cuckoo_set_def(set)->spec;
	if (note || set)
		edit.edit.note = note ? *note : set->note;
	if (!(flags & CUCKOO_F_STAGED))
		return cuckoo_commit(&commit);

	edit.stage = stage_of(call, call->arg.target.name);
	if (!edit.stage)
		return -ENOENT;
	staged = cuckoo_contents_count(cuckoo_set_def(edit.stage)->contents);
	err = cuckoo_commit(&commit);
	if (err)
		return err;
	call->arg.batch.done = staged;
	call->arg.batch.changed = commit.added;
	stage_discard(call->client, edit.stage);
	return 0;
}

int cuckoo_do_create(struct cuckoo_call *call)
{
	const struct cuckoo_spec *spec = &call->arg.define.spec;
	struct cuckoo_set *set = target_set(call);
	int err = spec_admit(spec);

	if (err || !set)
		return err ?: target_edit(call, 0, spec, NULL);
	return memcmp(&cuckoo_set_def(set)->spec, spec, sizeof(*spec)) ?
		       -EEXIST :
		       0;
}

int cuckoo_do_destroy(struct cuckoo_call *call)
{
	struct cuckoo_set *stage = stage_of(call, call->arg.target.name);

	if (!(call->arg.target.flags & CUCKOO_F_STAGED))
		return target_edit(call, CUCKOO_F_DESTROY, NULL, NULL);
	if (!stage)
		return -ENOENT;
	stage_discard(call->client, stage);
	return 0;
}

int cuckoo_do_flush(struct cuckoo_call *call)
{
	struct cuckoo_set *set = target_set(call);

	if (!set)
		return -ENOENT;
	if (!cuckoo_set_def(set)->contents->filter)
		return target_edit(call, 0, NULL, NULL);
	cuckoo_contents_clear_filter(cuckoo_set_def(set)->contents);
	cuckoo_event_set(call->client->cn, set->name, CUCKOO_CHANGE_REPLACE);
	return 0;
}

int cuckoo_do_change(struct cuckoo_call *call)
{
	const struct cuckoo_spec *spec = &call->arg.define.spec;

	return spec_admit(spec) ?: target_edit(call, CUCKOO_F_KEEP, spec, NULL);
}

int cuckoo_do_merge(struct cuckoo_call *call)
{
	if (call->arg.batch.entries || call->arg.batch.count)
		return -EINVAL;
	return target_edit(call, CUCKOO_F_KEEP | CUCKOO_F_STAGED, NULL, NULL);
}

int cuckoo_do_annotate(struct cuckoo_call *call)
{
	struct cuckoo_set *stage = stage_of(call, call->arg.target.name);
	const struct cuckoo_note *note = &call->arg.annotate.note;

	if (!note_valid(note))
		return -EINVAL;
	if (!(call->arg.target.flags & CUCKOO_F_STAGED))
		return target_edit(call, CUCKOO_F_KEEP, NULL, note);
	if (!stage)
		return -ENOENT;
	stage->note = *note;
	return 0;
}

int cuckoo_do_zero(struct cuckoo_call *call)
{
	cuckoo_contents_zero(call->contents);
	cuckoo_attachments_zero(call->client->cn, target_set(call));
	return 0;
}

/* Commits the attachments with @put among them, or else without those of @which. */
static int attachments_edit(struct cuckoo_net *cn, struct cuckoo_attach *put,
			    const struct cuckoo_detach *which)
{
	u32 i, count = 0, placing = put ? put->flags & PLACING : 0;
	const struct cuckoo_attach **wanted, *options;
	int err = -ESRCH;

	if (placing == PLACING)
		return -EINVAL;
	wanted = kvmalloc_array(cn->attachments.count + 1, sizeof(*wanted),
				GFP_CUCKOO_CALL);
	if (!wanted)
		return -ENOMEM;
	if (placing)
		put->flags &= ~PLACING;
	if (placing == CUCKOO_ATTACH_FIRST)
		wanted[count++] = put;
	for (i = 0; i < cn->attachments.count; i++) {
		options = &cn->attachments.at[i]->options;
		if (!put ? !cuckoo_detach_takes(which, options) :
			   !cuckoo_attach_same(put, options))
			wanted[count++] = options;
		else if (put && !placing)
			wanted[count++] = put;
		else
			continue;
		if (wanted[count - 1] == put)
			placing = CUCKOO_ATTACH_FIRST;
	}
	if (put && placing != CUCKOO_ATTACH_FIRST)
		wanted[count++] = put;
	if (put || count < cn->attachments.count)
		err = cuckoo_commit(
			&(struct cuckoo_commit){ cn, .wanted = wanted, count });
	kvfree(wanted);
	return err;
}

int cuckoo_do_attach(struct cuckoo_call *call)
{
	return attachments_edit(call->client->cn, &call->arg.attach, NULL);
}

int cuckoo_do_detach(struct cuckoo_call *call)
{
	if (!cuckoo_detach_valid(&call->arg.detach))
		return -EINVAL;
	if (!target_set(call))
		return -ENOENT;
	return attachments_edit(call->client->cn, NULL, &call->arg.detach);
}

/* The calls about many sets. They take the commit lock once the slow work is done. */

static int edits_commit(struct cuckoo_client *client,
			struct cuckoo_commit *commit)
{
	struct cuckoo_set_edit *edit, *end = commit->edits + commit->edit_count;
	int err;

	for (edit = commit->edits; edit < end; edit++)
		if (edit->stage && !(edit->edit.set.flags & CUCKOO_F_KEEP))
			cuckoo_contents_fit(
				cuckoo_set_def(edit->stage)->contents);
	if (mutex_lock_killable(&client->cn->commit_lock))
		return -EINTR;
	err = cuckoo_commit(commit);
	for (edit = commit->edits; !err && edit < end; edit++)
		if (edit->stage)
			stage_discard(client, edit->stage);
	mutex_unlock(&client->cn->commit_lock);
	return err;
}

int cuckoo_do_commit(struct cuckoo_call *call)
{
	struct cuckoo_client *client = call->client;
	struct cuckoo_commit commit = { client->cn };
	struct cuckoo_set_edit *edit;
	struct cuckoo_set *stage;
	int err;

	commit.edits =
		kvcalloc(client->stages.count, sizeof(*edit), GFP_CUCKOO_CALL);
	if (!commit.edits)
		return -ENOMEM;
	list_for_each_entry(stage, &client->stages.list, link) {
		edit = &commit.edits[commit.edit_count++];
		memcpy(edit->edit.set.name, stage->name, sizeof(stage->name));
		edit->edit.set.flags = CUCKOO_F_STAGED;
		edit->edit.note = stage->note;
		edit->stage = stage;
	}
	err = edits_commit(client, &commit);
	kvfree(commit.edits);
	return err;
}

static int element_from_user(void *element, size_t size, u64 array, u32 stride,
			     u32 i)
{
	if (stride < size || stride > CUCKOO_ENTRY_SIZE_MAX)
		return -EINVAL;
	return copy_struct_from_user(
		element, size, u64_to_user_ptr(array) + i * stride, stride);
}

static int edit_admit(struct cuckoo_call *call, struct cuckoo_set_edit *edit)
{
	const struct cuckoo_target *target = &edit->edit.set;
	u32 flags = target->flags;

	if (flags & CUCKOO_F_STAGED && flags & CUCKOO_F_KEEP)
		flags &= ~CUCKOO_F_SPARE;
	if (target->reserved || !note_valid(&edit->edit.note) ||
	    (flags != CUCKOO_F_DESTROY &&
	     flags & ~(CUCKOO_F_STAGED | CUCKOO_F_KEEP)))
		return -EINVAL;
	if (flags & CUCKOO_F_STAGED) {
		edit->stage = stage_of(call, target->name);
		if (!edit->stage)
			return -ENOENT;
	}
	return !flags || flags & CUCKOO_F_KEEP ? spec_admit(&edit->edit.spec) :
						 0;
}

static int edits_from_user(struct cuckoo_call *call,
			   struct cuckoo_commit *commit)
{
	const struct cuckoo_apply *apply = &call->arg.apply;
	struct cuckoo_set_edit *edit;
	int err = 0;
	u32 i;

	for (i = 0; !err && i < commit->edit_count; i++) {
		edit = &commit->edits[i];
		err = element_from_user(&edit->edit, sizeof(edit->edit),
					apply->edits, apply->edit_size, i);
		if (!err && !cuckoo_name_valid(edit->edit.set.name))
			err = -EINVAL;
		err = err   ?:
			      cuckoo_blame_set(commit, edit->edit.set.name,
					       edit_admit(call, edit));
	}
	return err;
}

static int wanted_from_user(const struct cuckoo_apply *apply,
			    struct cuckoo_commit *commit,
			    struct cuckoo_attach *options)
{
	int err;
	u32 i;

	for (i = 0; i < commit->wanted_count; i++, options++) {
		err = element_from_user(options, sizeof(*options),
					apply->attachments,
					apply->attachment_size, i);
		if (!err && (!cuckoo_name_valid(options->set.name) ||
			     options->set.flags || options->set.reserved))
			err = -EINVAL;
		if (err) {
			commit->faulty_attachment = i;
			return err;
		}
		options->flags &= ~CUCKOO_ATTACH_STATUS;
		commit->wanted[i] = options;
	}
	return 0;
}

int cuckoo_do_apply(struct cuckoo_call *call)
{
	struct cuckoo_apply *apply = &call->arg.apply;
	bool attaching = apply->flags & CUCKOO_APPLY_ATTACHMENTS;
	struct cuckoo_commit commit = {
		.cn = call->client->cn,
		.generation = apply->generation,
		.edit_count = apply->edit_count,
		/* One too many is enough for the commit to refuse. */
		.wanted_count = min(apply->attachment_count,
				    CUCKOO_ATTACHMENTS_MAX + 1U),
		.faulty_attachment = -1,
	};
	struct cuckoo_attach *options = NULL;
	int err = -EINVAL;

	if (apply->flags & ~CUCKOO_APPLY_ATTACHMENTS ||
	    apply->edit_count > 2 * CUCKOO_SETS_MAX ||
	    (apply->attachment_count && !attaching))
		goto out;
	err = -ENOMEM;
	commit.edits = kvcalloc(commit.edit_count, sizeof(*commit.edits),
				GFP_CUCKOO_CALL);
	options = kvmalloc_array(commit.wanted_count, sizeof(*options),
				 GFP_CUCKOO_CALL);
	if (attaching)
		commit.wanted = kvmalloc_array(commit.wanted_count,
					       sizeof(*commit.wanted),
					       GFP_CUCKOO_CALL);
	if (!commit.edits || !options || (attaching && !commit.wanted))
		goto out;
	err = edits_from_user(call, &commit) ?:
		      wanted_from_user(apply, &commit, options);
	err = err ?: edits_commit(call->client, &commit);
out:
	apply->faulty_attachment = commit.faulty_attachment;
	memcpy(apply->faulty_set, commit.faulty_set, sizeof(apply->faulty_set));
	apply->added = commit.added;
	kvfree(commit.wanted);
	kvfree(options);
	kvfree(commit.edits);
	return err;
}
