// SPDX-License-Identifier: GPL-2.0
/* The calls that make, replace and remove whole sets. */
#include "dev/call.h"
#include "dev/short.h"
#include "hook/reject.h"
#include "set/stage.h"

static int spec_admit(const struct cuckoo_call *call)
{
	const struct cuckoo_spec_ext *spec = &call->arg.define.spec;
	int err;

	if (!call->long_form && !cuckoo_spec_is_short(spec))
		return -EINVAL;
	err = cuckoo_spec_check(spec);
	if (!err && spec->action.type == CUCKOO_ACTION_REJECT)
		err = cuckoo_reject_enable();
	return err;
}

int cuckoo_do_create(struct cuckoo_call *call)
{
	const struct cuckoo_define_ext *define = &call->arg.define;

	return spec_admit(call) ?:
		       cuckoo_set_create(call->client->net, define->set.name,
					 &define->spec);
}

int cuckoo_do_destroy(struct cuckoo_call *call)
{
	return cuckoo_set_destroy(call->client->net, call->arg.target.name);
}

int cuckoo_do_flush(struct cuckoo_call *call)
{
	return cuckoo_stage_flush(call->client->net, &call->arg.target);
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
	const struct cuckoo_define_ext *define = &call->arg.define;
	const struct cuckoo_spec_ext *spec = NULL;
	int err = 0;

	if (define->set.flags & CUCKOO_F_DEFINE) {
		spec = &define->spec;
		err = spec_admit(call);
	} else if (memchr_inv(&define->spec, 0, sizeof(define->spec))) {
		err = -EINVAL;
	}
	if (err)
		return err;
	return cuckoo_stage_begin(call->client->net, &call->client->stages,
				  &define->set, spec);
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
