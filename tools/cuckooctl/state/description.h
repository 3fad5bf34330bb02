/* SPDX-License-Identifier: GPL-2.0 */
/* The file that "apply" reads, checked as far as it can be without the kernel. */
#ifndef CUCKOOCTL_DESCRIPTION_H
#define CUCKOOCTL_DESCRIPTION_H

#include "io/attachments.h"
#include "state/fill.h"
#include "state/line.h"
#include "state/state.h"

enum verb {
	VERB_CREATE,
	VERB_ADD,
	VERB_LOAD,
	VERB_ATTACH,
	VERBS
};

struct described_line {
	enum verb verb;
	uint64_t number;
	bool unfinished;
	char **words; /* with their text behind them */
	int count;
	struct args *load; /* parsed, if it is a load line */
};

/* What the lines say of a set, and what has come of them. */
struct described_set {
	struct wanted_set *wanted;
	uint64_t line; /* that creates it */
	struct cuckoo_spec spec;
	bool dry_run, live; /* it has attachments of that kind */
	struct entries adds;
	const struct described_line **loads;
	size_t load_count;

	bool written; /* by packets, so that its add lines only ensure their keys */
	bool written_by_others; /* by iptables, or an attachment of another file */
	unsigned int live_writers; /* attachments that write to it now */
	bool staged; /* its lines have filled a stage */
	bool failed; /* a list did, so that its entries stay */
	bool full; /* of what packets wrote, so that its add lines have no room */
	struct loaded loaded;
};

/* The caller fills in the first part, and zeroes the rest. */
struct description {
	struct state *state; /* empty at first */
	const struct command *verbs[VERBS];
	const char *as; /* the path that it stands in for, or NULL */

	const char *name; /* of the file, for messages */
	__u32 id; /* for the notes of its sets */
	char *directory; /* where its paths start, or NULL */
	struct described_line *lines;
	size_t line_count;
	struct described_set *sets; /* one for each of the state's */
	struct attachment_index attached; /* while the lines are taken */
	size_t keys; /* of all the add lines */
};

#define for_each_described(set, file)                  \
	for (struct described_set *set = (file)->sets; \
	     set < (file)->sets + (file)->state->set_count; set++)

/* Returns an exit status. Its lines take the flags of @apply. */
int description_read(struct description *file, const char *path,
		     const struct args *apply);
void description_free(struct description *file);

struct described_set *description_find(const struct description *file,
				       const char *set);

#endif
