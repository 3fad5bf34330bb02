// SPDX-License-Identifier: GPL-2.0
/* A command line, read by its command's table of options. */
#include <assert.h>
#include <getopt.h>
#include <stdlib.h>
#include "state/args.h"

/* What getopt_long() returns for the first argument. No letter is as high. */
#define FIRST_CODE 256

/* The first is only for the commands that ask for it. */
static const struct option_row common_options[] = {
	{ "json", NULL, "print JSON", parse_switch,
	  OPTION_AT(struct args, json) },
	{ "force", NULL, "lift the guards against lock-outs and bad downloads",
	  parse_switch, OPTION_AT(struct args, force) },
	{ "quiet", NULL, "print no summary, progress or warning", parse_switch,
	  OPTION_AT(struct args, quiet) },
	{ "help", NULL, "print this", parse_switch,
	  OPTION_AT(struct args, help) },
	{},
};

/* The index of that option, or else of the first free argument. */
static size_t argument_index(const struct args *args, const char *name)
{
	size_t i = 0;

	while (args->arguments[i].option &&
	       strcmp(args->arguments[i].option->name, name))
		i++;
	return i;
}

static void bind_options(struct args *args, const struct option_row *table,
			 void *object, const char *only)
{
	for (const struct option_row *row = table;
	     row && (row->name || row->from); row++) {
		size_t i;

		if (only && row->name && strcmp(row->name, only))
			continue;
		if (row->from) {
			bind_options(args, row->from, object + row->offset,
				     row->name ?: only);
			continue;
		}
		i = argument_index(args, row->name);
		assert(i < COMMAND_OPTIONS_MAX);
		if (row->help && !args->arguments[i].option)
			args->arguments[i] = (struct argument){ row, object };
	}
}

bool args_given(const struct args *args, const char *name)
{
	const struct argument *argument =
		&args->arguments[argument_index(args, name)];

	assert(argument->option);
	return argument->given;
}

void args_help(const struct args *args)
{
	const struct command *command = args->command;

	printf("Usage: cuckooctl %s %s%s[OPTION...]\n\n%s\nOptions:\n",
	       command->name, command->usage, *command->usage ? " " : "",
	       command->help);
	for (const struct argument *at = args->arguments; at->option; at++) {
		const struct option_row *option = at->option;
		DECLARE_BUFFER(usage, TEXT_MAX);

		buffer_printf(&usage,
			      option->traits & OPTION_OPTIONAL ? "%s[=%s]" :
								 "%s %s",
			      option->name, option->value ?: "");
		printf("  --%-21s %s\n", usage.text, option->help);
	}
}

static int take_value(struct argument *argument, const char *value)
{
	const struct option_row *option = argument->option;
	const char *fault;

	if (!argument->given || option->traits & OPTION_REPEATS)
		fault = option_parse(option, argument->object, value);
	else
		fault = strcmp(argument->value ?: "", value ?: "") ?
				option_repeated :
				NULL;
	if (fault)
		return fail("--%s: '%s' %s", option->name, QUOTE(value ?: ""),
			    fault);
	argument->given = true;
	argument->value = value;
	return 0;
}

/* getopt_long() has returned @code, and @word is the last that it read. */
static int refuse_option(const struct args *args, int code, const char *word)
{
	const char *command = args->command->name;
	char letter[] = { '-', optopt, '\0' };

	if (code == ':')
		return fail("'%s' needs a value; see 'cuckooctl %s --help'",
			    QUOTE(word), command);
	if (optopt >= FIRST_CODE)
		return fail(
			"'%s' has a value, but --%s takes none; leave it out",
			QUOTE(word),
			args->arguments[optopt - FIRST_CODE].option->name);
	word = optopt ? letter : word;
	/* Its value may be a secret. */
	return fail("'%s' is not an option of %s; see 'cuckooctl %s --help'",
		    text_quote(TEXT_BUFFER, word, strcspn(word, "=")), command,
		    command);
}

static int take_words(struct args *args, int argc, char **argv)
{
	struct option table[COMMAND_OPTIONS_MAX + 1] = {};
	int code, status = 0;

	for (int i = 0; args->arguments[i].option; i++) {
		const struct option_row *row = args->arguments[i].option;

		table[i] = (struct option){ row->name, !!row->value, NULL,
					    FIRST_CODE + i };
		if (row->traits & OPTION_OPTIONAL)
			table[i].has_arg = optional_argument;
	}
	/* The '+' has it stop at each operand, and just behind "--". */
	for (optind = 0; !status && optind < argc;) {
		int before = optind ?: 1;

		code = getopt_long(argc, argv, "+:hq", table, NULL);
		if (code < 0 && (optind > before || optind == argc))
			break;
		if (code >= FIRST_CODE)
			status = take_value(&args->arguments[code - FIRST_CODE],
					    optarg);
		else if (code < 0)
			args->operands[args->count++] = argv[optind++];
		else if (code == 'h' || code == 'q')
			*(code == 'h' ? &args->help : &args->quiet) = true;
		else
			status = refuse_option(args, code, argv[optind - 1]);
	}
	while (optind < argc)
		args->operands[args->count++] = argv[optind++];
	return status;
}

static int take_operands(const struct command *command, struct args *args)
{
	char name[CUCKOO_NAME_SIZE];

	if (args->count < command->min)
		return fail("an operand is missing; write 'cuckooctl %s %s'",
			    command->name, command->usage);
	if (args->count > command->max)
		return fail(
			"'%s' is an operand too many; write 'cuckooctl %s %s'",
			QUOTE(args->operands[command->max]), command->name,
			command->usage);
	if (!command->takes_set || !args->count)
		return 0;

	args->set = *args->operands++;
	args->count--;
	for (int i = 0; i <= (command->many_sets ? args->count : 0); i++) {
		const char *set = args_set(args, i),
			   *fault = name_parse(set, name);

		if (fault)
			return fail("'%s' %s", QUOTE(set), fault);
	}
	return 0;
}

int args_parse(struct args *args, const struct command *command, int argc,
	       char **argv)
{
	args->command = command;
	args->operands = argv;
	args->values = allocated(calloc(1, command->values_size + 1));
	if (command->init)
		command->init(args->values);
	bind_options(args, command->option_table, args->values, NULL);
	bind_options(args, common_options + !command->json, args, NULL);
	if (take_words(args, argc, argv))
		return STATUS_ERROR;
	return args->help ? 0 : take_operands(command, args);
}

void args_free(struct args *args)
{
	free(args->values);
}
