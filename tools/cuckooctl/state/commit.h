/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to sets and attachments that the kernel makes all at once, or not at all. */
#ifndef CUCKOOCTL_COMMIT_H
#define CUCKOOCTL_COMMIT_H

#include <nfcuckoo.h>
#include "trace/view.h"

/* The caller fills in the first part. Its functions, which may be NULL, get the context. */
struct commit {
	bool force; /* no SSH guard */
	bool dry_run; /* it is planned and guarded, and not sent */
	/* Runs last before each sending, and returns an exit status. */
	int (*prepare)(void *context);
	/* After a refusal: whether it is worth planning again. */
	bool (*recover)(void *context);

	struct change change;
	bool had_xdp;
	int error; /* once it is sent, the kernel's */
	struct nfcuckoo_commit reply;
};

/*
 * Has @plan look at the namespace and fill the change, guards that, and sends it. If
 * another program has meanwhile changed what the plan rests on, it plans again. Both
 * return an exit status.
 */
int commit_run(struct commit *commit,
	       int (*plan)(struct commit *commit, void *context),
	       void *context);

void commit_edit(struct commit *commit, const struct cuckoo_edit *edit);
/* Has all that is attached, @before, give way to @after, which may still be filled. */
void commit_attach(struct commit *commit, const struct attachments *before,
		   struct attachments *after);

#endif
