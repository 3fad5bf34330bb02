/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to sets and attachments that the kernel makes all at once, or not at all. */
#ifndef CUCKOOCTL_COMMIT_H
#define CUCKOOCTL_COMMIT_H

#include "client/attachments.h"

struct commit {
	struct cuckoo_edit *edits;
	size_t count;
	struct attachments
		*attachments; /* all that are to be; NULL if they stay */
	bool withheld; /* the plan was only to be looked at */
	int error; /* once it is sent, the kernel's */
	struct cuckoo_apply reply;
};

/*
 * Has @plan look at the namespace and fill a commit, and sends that. If another program
 * has meanwhile changed what the plan rests on, it plans again. So it does after a
 * refusal that @recover, which may be NULL, takes on. It returns an exit status, as
 * @plan does, and sets *@added, unless that is NULL, to the keys that were appended.
 */
int commit_run(int (*plan)(struct commit *commit, void *context),
	       bool (*recover)(const struct commit *commit, void *context),
	       void *context, uint64_t *added);

/* Adds an edit, for the caller to complete. It lasts until the next is added. */
struct cuckoo_edit *commit_edit(struct commit *commit, const char *set,
				__u32 flags);
/* Adds one that puts a stage in place, with its note. Returns an exit status. */
int commit_stage(struct commit *commit, const char *set);

#endif
