/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOOCTL_COMMAND_H
#define CUCKOOCTL_COMMAND_H

#include "state/args.h"

extern const struct command command_create, command_change, command_zero,
	command_destroy, command_flush, command_check, command_add, command_del,
	command_get, command_list, command_load, command_attach, command_detach,
	command_show, command_why, command_monitor, command_save,
	command_restore, command_batch, command_apply, command_import,
	command_explain, command_xdp, command_top, command_record,
	command_report;

/* Runs the command in @argv[0], with the flags of @outer. */
int command_run(int argc, char **argv, const struct args *outer);

/* Unless --force is given, warns of what @set, or with NULL any set, now drops. */
void command_warn(const struct args *args, const char *set);

#endif
