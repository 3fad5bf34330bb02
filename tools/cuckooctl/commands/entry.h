/* SPDX-License-Identifier: GPL-2.0 */
/* Keys and entries on the command line. These return an exit status. */
#ifndef CUCKOOCTL_ENTRY_H
#define CUCKOOCTL_ENTRY_H

#include "commands/command.h"

int operand_key(const char *text, const struct cuckoo_spec_ext *spec,
		struct key *key);

/* Refuses what entry_options gave @entry, if the set cannot hold it. */
int entry_check(const char *set, const struct cuckoo_spec_ext *spec,
		struct entry *entry);

/* An entry with no key, and what --action and --timeout give. */
int entry_template(const struct args *args, const struct cuckoo_spec_ext *spec,
		   struct entry *entry);

#endif
