/* SPDX-License-Identifier: GPL-2.0 */
/* Definitions on the command line. These return an exit status. */
#ifndef CUCKOOCTL_DEFINE_H
#define CUCKOOCTL_DEFINE_H

#include "commands/command.h"

/* The definition that a "create" line gives, with its defaults. */
int definition_parse(struct cuckoo_spec *spec, const struct args *args);

#endif
