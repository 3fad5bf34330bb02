/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An ioctl in progress, as its handler gets it: copied in, with its target checked
 * and its file locked. User memory is touched under no other lock, so a fault that
 * never ends holds up nobody else.
 */
#ifndef CUCKOO_CALL_H
#define CUCKOO_CALL_H

#include <linux/sched/signal.h>

#include "hook/helpers.h"

/* What is copied in or out at once, between looks at the scheduler. */
#define CHUNK_BYTES 32768U

/* An open file. */
struct cuckoo_client {
	struct cuckoo_net *cn; /* it holds the namespace */
	struct mutex lock; /* the rest */
	struct cuckoo_sets stages;
	struct cuckoo_listing
		listing; /* of a filter: a copy, to read its image */
};

struct cuckoo_call {
	struct cuckoo_client *client;
	struct cuckoo_contents *contents; /* of the target, once it is open */
	union {
		struct cuckoo_target target;
		struct cuckoo_version version;
		struct cuckoo_define define;
		struct cuckoo_info info;
		struct cuckoo_annotate annotate;
		struct cuckoo_compare compare;
		struct cuckoo_batch batch;
		struct cuckoo_get get;
		struct cuckoo_image image;
		struct cuckoo_check check;
		struct cuckoo_stats stats;
		struct cuckoo_explain explain;
		struct cuckoo_attach attach;
		struct cuckoo_detach detach;
		struct cuckoo_attachments attachments;
		struct cuckoo_apply apply;
		u64 generation;
	} arg;
};

static inline int cuckoo_resched_killable(void)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

/*
 * Sets @call->contents, live or staged. Given @info, it honours CUCKOO_F_NEXT, and
 * fills what cuckoo_set_describe() does.
 */
int cuckoo_call_open(struct cuckoo_call *call, struct cuckoo_info *info);
int cuckoo_dev_init(void);
void cuckoo_dev_exit(void);

/* dev/change.c */
int cuckoo_do_create(struct cuckoo_call *call);
int cuckoo_do_destroy(struct cuckoo_call *call);
int cuckoo_do_flush(struct cuckoo_call *call);
int cuckoo_do_change(struct cuckoo_call *call);
int cuckoo_do_zero(struct cuckoo_call *call);
int cuckoo_do_annotate(struct cuckoo_call *call);
int cuckoo_do_stage(struct cuckoo_call *call);
int cuckoo_do_merge(struct cuckoo_call *call);
int cuckoo_do_commit(struct cuckoo_call *call);
int cuckoo_do_abort(struct cuckoo_call *call);
int cuckoo_do_attach(struct cuckoo_call *call);
int cuckoo_do_detach(struct cuckoo_call *call);
int cuckoo_do_apply(struct cuckoo_call *call);

/* dev/entries.c */
int cuckoo_do_add(struct cuckoo_call *call);
int cuckoo_do_del(struct cuckoo_call *call);
int cuckoo_do_deduct(struct cuckoo_call *call);
int cuckoo_do_get(struct cuckoo_call *call);
int cuckoo_do_list(struct cuckoo_call *call);
int cuckoo_do_read_image(struct cuckoo_call *call);
int cuckoo_do_write_image(struct cuckoo_call *call);

/* dev/inspect.c */
int cuckoo_do_info(struct cuckoo_call *call);
int cuckoo_do_check(struct cuckoo_call *call);
int cuckoo_do_stats(struct cuckoo_call *call);
int cuckoo_do_explain(struct cuckoo_call *call);
int cuckoo_do_compare(struct cuckoo_call *call);
int cuckoo_do_generation(struct cuckoo_call *call);
int cuckoo_do_attachments(struct cuckoo_call *call);

#endif
