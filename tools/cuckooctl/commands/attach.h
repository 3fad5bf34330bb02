/* SPDX-License-Identifier: GPL-2.0 */
/* What a parsed "attach" line asks for: one attachment for each device. */
#ifndef CUCKOOCTL_COMMANDS_ATTACH_H
#define CUCKOOCTL_COMMANDS_ATTACH_H

#include "commands/command.h"

size_t attach_line_count(const struct args *args);
struct cuckoo_attach attach_line_nth(const struct args *args, size_t index);

/*
 * Refuses what the kernel would, and a senseless --miss. @add_to is the definition
 * of the set that it adds to, if it does. Returns an exit status.
 */
int attach_refuse(const struct args *args, const struct cuckoo_attach *attach,
		  const struct cuckoo_spec *spec,
		  const struct cuckoo_spec *add_to);

/* For one that has a device: warns if it will see no packet there. */
void attach_warn_of_device(const struct cuckoo_attach *attach);

#endif
