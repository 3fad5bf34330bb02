/* SPDX-License-Identifier: GPL-2.0 */
/* The file that "apply" reads, checked as far as it can be without the kernel. */
#ifndef CUCKOOCTL_DESCRIPTION_H
#define CUCKOOCTL_DESCRIPTION_H

#include "client/attachments.h"
#include "commands/entry.h"

struct described_line {
	const struct command *command;
	uint64_t number;
	bool unfinished;
	char **words; /* with their text behind them */
	int count;
	struct args *load; /* parsed, if it is a load line */
};

struct described_set {
	const char *name;
	uint64_t line; /* that creates it */
	struct cuckoo_spec spec;
	bool dry_run, live; /* it has attachments of that kind */
	struct entries adds;
	const struct described_line **loads;
	size_t load_count;
};

/* Zeroed at first. */
struct description {
	const char *name; /* of the file, for messages */
	char *directory; /* where its paths start, or NULL */
	struct described_line *lines;
	size_t line_count;
	struct described_set *sets;
	size_t set_count;
	void *names; /* a tree of the sets */
	struct attachments attachments; /* in their order */
	struct attachment_index attached; /* while the lines are taken */
	size_t keys; /* of all the add lines */
};

/* Returns an exit status. Its lines take the flags of @apply. */
int description_read(struct description *file, const char *path,
		     const struct args *apply);
void description_free(struct description *file);

struct described_set *description_find(const struct description *file,
				       const char *set);

#endif
