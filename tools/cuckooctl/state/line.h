/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the words of "create", "add" and "attach" ask for, as commands and as lines of a
 * description. An int is an exit status.
 */
#ifndef CUCKOOCTL_LINE_H
#define CUCKOOCTL_LINE_H

#include "state/args.h"

/* The definition that a "create" line gives, with its defaults. */
int definition_parse(struct cuckoo_spec *spec, const struct args *args);
int definition_check(const struct cuckoo_spec *spec);

struct entries {
	struct entry *at;
	size_t count;
};

/* Appends the entries that an "add" or "del" line stands for. */
int entries_parse(struct entries *list, const struct args *args,
		  const struct cuckoo_spec *spec);
void entries_free(struct entries *list);

int operand_key(const char *text, const struct cuckoo_spec *spec,
		struct key *key);

/* Refuses what entry_options gave @entry, if the set cannot hold it. */
int entry_check(const char *set, const struct cuckoo_spec *spec,
		struct entry *entry);
/* Refuses to give a meter entries. */
int meter_refuse(const char *set, const struct cuckoo_spec *spec);

/* The args->values of "attach" and "detach". */
struct attach_line {
	struct cuckoo_attach attach;
	size_t dev_count;
	char devs[CUCKOO_ATTACHMENTS_MAX][CUCKOO_DEV_SIZE];
};

extern const struct option_row attach_line_options[];
void attach_line_init(void *line);

/* It has one attachment for each set and device. */
size_t attach_line_count(const struct args *args);
struct cuckoo_attach attach_line_nth(const struct args *args, size_t index);

/*
 * Refuses what the kernel would, and a senseless --miss. @add_to is the definition
 * of the set that it adds to, if it does. Returns an exit status.
 */
int attach_refuse(const struct args *args, const struct cuckoo_attach *attach,
		  const struct cuckoo_spec *spec,
		  const struct cuckoo_spec *add_to);

#endif
