/* SPDX-License-Identifier: GPL-2.0 */
/* A command line: of the shell, of a batch or of a description. */
#ifndef CUCKOOCTL_ARGS_H
#define CUCKOOCTL_ARGS_H

#include <limits.h>
#include <stdio.h>
#include "io/message.h"
#include "text/model.h"

#define COMMAND_OPTIONS_MAX 40

/* An option that a command takes, and what the command line gave it. */
struct argument {
	const struct option_row *option;
	void *object;
	bool given;
	const char *value;
};

/* A command line, parsed. */
struct args {
	const struct command *command;
	const char *set; /* the first operand, if the command takes a set */
	char **operands; /* the others */
	int count;
	bool force, quiet, help, json;
	bool unfinished; /* its line had no newline, and may be cut off */
	void *values; /* the struct that the command's table describes */
	struct argument arguments[COMMAND_OPTIONS_MAX + 1];
};

struct command {
	const char *name;
	const char *usage; /* the operands */
	const char *purpose; /* for the list of commands */
	const char *help; /* whole lines */
	bool takes_set;
	bool many_sets; /* every operand is one */
	int min, max; /* operands, the set included */
	/* Every command also takes --force, --quiet and --help. */
	const struct option_row *option_table;
	size_t values_size; /* of the struct that it describes, which starts as zeros */
	void (*init)(void *values); /* for other defaults */
	bool json; /* it takes --json */
	/* Returns an exit status. It must not exit: a batch goes on. */
	int (*run)(const struct args *args);
};

/*
 * Fills @args, which starts as zeros but for its flags, and moves the operands
 * to the front of @argv. Returns an exit status; args_free() follows either way.
 */
int args_parse(struct args *args, const struct command *command, int argc,
	       char **argv);
void args_free(struct args *args);
void args_help(const struct args *args);

/* For a command with many sets. @index is at most args->count. */
static inline const char *args_set(const struct args *args, int index)
{
	return index ? args->operands[index - 1] : args->set;
}

/* @name must be an option of the command. A row with no parser has only this. */
bool args_given(const struct args *args, const char *name);

#endif
