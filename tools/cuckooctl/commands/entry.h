/* SPDX-License-Identifier: GPL-2.0 */
/* Keys and entries on the command line. An int is an exit status. */
#ifndef CUCKOOCTL_ENTRY_H
#define CUCKOOCTL_ENTRY_H

#include "commands/command.h"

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

#endif
