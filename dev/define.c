// SPDX-License-Identifier: GPL-2.0
/* The calls that make, change, replace and remove whole sets. */
#include "dev/call.h"
#include "hook/attach.h"
#include "hook/reject.h"
#include "set/kind.h"
#include "set/stage.h"
#include "set/update.h"

static int spec_admit(const struct cuckoo_call *call)
{
	const struct cuckoo_spec *spec = &call->arg.define.spec;
	int err;

	err = cuckoo_spec_check(spec);
	if (!err && spec->action.type == CUCKOO_ACTION_REJECT)
		err = cuckoo_reject_enable();
	return err;
}

int cuckoo_do_create(struct cuckoo_call *call)
{
	const struct cuckoo_define *define = &call->arg.define;

	return spec_admit(call) ?:
		       cuckoo_set_create(call->client->net, define->set.name,
					 &define->spec);
}

int cuckoo_do_destroy(struct cuckoo_call *call)
{
	const struct cuckoo_target *target = &call->arg.target;
	struct cuckoo_client *client = call->client;

	if (!(target->flags & CUCKOO_F_STAGED))
		return cuckoo_set_destroy(client->net, target->name);
	if (!cuckoo_stage_find(&client->stages, target->name))
		return -ENOENT;
	cuckoo_stage_discard(&client->stages, target->name);
	return 0;
}

int cuckoo_do_flush(struct cuckoo_call *call)
{
	return cuckoo_stage_flush(call->client->net, &call->arg.target);
}

int cuckoo_do_change(struct cuckoo_call *call)
{
	const struct cuckoo_define *define = &call->arg.define;

	return spec_admit(call) ?:
		       cuckoo_update_spec(call->client->net, define->set.name,
					  call->contents, &define->spec);
}

int cuckoo_do_zero(struct cuckoo_call *call)
{
	if (call->contents->kind->zero)
		call->contents->kind->zero(call->contents);
	cuckoo_learn_zero(call->contents);
	cuckoo_attach_zero(call->client->net, call->arg.target.name);
	return 0;
}

int cuckoo_do_annotate(struct cuckoo_call *call)
{
	const struct cuckoo_note *note = &call->arg.annotate.note;
	const struct cuckoo_target *target = &call->arg.target;
	struct cuckoo_set *staged;

	if (note->flags & ~CUCKOO_NOTE_DESCRIBED || note->reserved ||
	    !cuckoo_text_valid(note->source))
		return -EINVAL;
	if (!(target->flags & CUCKOO_F_STAGED))
		return cuckoo_set_annotate(call->client->net, target->name,
					   note);
	staged = cuckoo_stage_find(&call->client->stages, target->name);
	if (!staged)
		return -ENOENT;
	staged->note = *note;
	return 0;
}

int cuckoo_do_stage(struct cuckoo_call *call)
{
	const struct cuckoo_define *define = &call->arg.define;
	const struct cuckoo_spec *spec = NULL;
	int err = 0;

	if (define->set.flags & CUCKOO_F_DEFINE) {
		spec = &define->spec;
		err = spec_admit(call);
	} else if (define->set.flags & CUCKOO_F_RESTORE ||
		   memchr_inv(&define->spec, 0, sizeof(define->spec))) {
		err = -EINVAL;
	}
	if (err)
		return err;
	return cuckoo_stage_begin(call->client->net, &call->client->stages,
				  &define->set, spec);
}

int cuckoo_do_compare(struct cuckoo_call *call)
{
	struct cuckoo_compare *compare = &call->arg.compare;
	struct cuckoo_set *staged =
		cuckoo_stage_find(&call->client->stages, compare->set.name);

	if (!staged)
		return -ENOENT;
	*compare = (struct cuckoo_compare){ compare->set };
	cuckoo_call_open(call, NULL); /* with no live set, all keys are new */
	return cuckoo_update_compare(call->contents,
				     cuckoo_set_contents(staged), compare);
}

int cuckoo_do_merge(struct cuckoo_call *call)
{
	struct list_head *stages = &call->client->stages;
	struct cuckoo_batch *batch = &call->arg.batch;
	struct cuckoo_set *staged = cuckoo_stage_find(stages, batch->set.name);
	struct cuckoo_info live;
	int err;

	if (batch->entries || batch->count)
		return -EINVAL;
	if (!staged)
		return -ENOENT;
	err = cuckoo_call_open(call, &live);
	if (staged->id && (err || staged->id != live.id))
		return -ESTALE;
	if (!err)
		err = cuckoo_update_merge(call->contents,
					  cuckoo_set_contents(staged), batch);
	if (!err)
		cuckoo_stage_discard(stages, batch->set.name);
	return err;
}

int cuckoo_do_commit(struct cuckoo_call *call)
{
	return cuckoo_stage_commit(call->client->net, &call->client->stages);
}

int cuckoo_do_abort(struct cuckoo_call *call)
{
	cuckoo_client_stop_reading(call->client);
	cuckoo_stage_discard(&call->client->stages, NULL);
	return 0;
}
