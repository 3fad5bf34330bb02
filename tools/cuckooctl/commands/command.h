/* SPDX-License-Identifier: GPL-2.0 */
/* Commands and their options. */
#ifndef CUCKOOCTL_COMMAND_H
#define CUCKOOCTL_COMMAND_H

#include <limits.h>
#include <stdio.h>
#include "output/message.h"

/* In the order of --help. Every command takes the last three. */
enum option_id {
	OPT_KEY,
	OPT_APPEND,
	OPT_ACTION,
	OPT_TIMEOUT,
	OPT_LIMIT,
	OPT_COUNTERS,
	OPT_FILTER,
	OPT_CAPACITY,
	OPT_BITS,
	OPT_COLUMNS,
	OPT_MARK_COLUMN,
	OPT_ATTRIBUTES,
	OPT_SKIP_BAD,
	OPT_STRICT,
	OPT_ALLOW_EMPTY,
	OPT_HOOK,
	OPT_DEV,
	OPT_MATCH,
	OPT_MISS,
	OPT_PROTO,
	OPT_DPORT,
	OPT_MALFORMED,
	OPT_PRIORITY,
	OPT_FIRST,
	OPT_DRY_RUN,
	OPT_IF_EXISTS,
	OPT_JSON,
	OPT_PROMETHEUS,
	OPT_FORCE,
	OPT_QUIET,
	OPT_HELP,
	OPT_COUNT
};

#define OPTION(name) (1ULL << OPT_##name)
#define GIVEN(args, name) (!!((args)->given & OPTION(name)))

/* A command line, parsed. What was not given is zero, or as noted. */
struct args {
	const char *set; /* the first operand, if the command takes a set */
	char **operands; /* the others */
	int count;
	uint64_t given;

	__u8 fields[CUCKOO_FIELDS_MAX];
	struct cuckoo_action action;
	__u32 timeout;
	uint64_t limit; /* or capacity */
	__u32 bits;
	unsigned int columns[CUCKOO_FIELDS_MAX];
	unsigned int mark_column;
	struct cuckoo_attach_ext attach; /* with the defaults, and no set */
};

struct command {
	const char *name;
	const char *usage; /* the operands */
	const char *purpose; /* for the list of commands */
	const char *help; /* whole lines */
	bool takes_set;
	int min, max; /* operands, the set included */
	uint64_t options;
	/* Returns an exit status. It must not exit: a batch goes on. */
	int (*run)(const struct args *args);
};

extern const struct command command_create, command_destroy, command_flush,
	command_check, command_add, command_del, command_get, command_list,
	command_load, command_attach, command_detach, command_show, command_why,
	command_save, command_restore, command_batch, command_import,
	command_explain;

/* Runs the command in @argv[0], as if the options in @given were there too. */
int command_run(int argc, char **argv, uint64_t given);

/* Moves the operands to the front of @argv. */
int options_parse(const struct command *command, int argc, char **argv,
		  struct args *args);
void options_help(const struct command *command);

#endif
