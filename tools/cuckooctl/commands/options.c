// SPDX-License-Identifier: GPL-2.0
/* A command line, read by its command's table of options. */
#include <assert.h>
#include <stdlib.h>
#include "commands/command.h"

/* The first is only for the commands that ask for it. */
static const struct option common_options[] = {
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

static void bind_options(struct args *args, const struct option *table,
			 void *object, const char *only)
{
	for (const struct option *row = table; row && (row->name || row->from);
	     row++) {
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

	printf("Usage: cuckooctl %s %s [OPTION...]\n\n%s\nOptions:\n",
	       command->name, command->usage, command->help);
	for (const struct argument *at = args->arguments; at->option; at++) {
		const struct option *option = at->option;
		DECLARE_BUFFER(usage, TEXT_MAX);

		buffer_printf(&usage,
			      option->traits & OPTION_OPTIONAL ? "%s[=%s]" :
								 "%s %s",
			      option->name, option->value ?: "");
		printf("  --%-21s %s\n", usage.text, option->help);
	}
}

/* The one option that the @length bytes at @name spell or abbreviate, or NULL. */
static struct argument *find_argument(struct args *args, const char *name,
				      size_t length)
{
	struct argument *found = NULL;
	int count = 0;

	for (struct argument *at = args->arguments; at->option; at++) {
		if (strncmp(at->option->name, name, length))
			continue;
		if (!at->option->name[length])
			return at;
		found = at;
		count++;
	}
	return count == 1 ? found : NULL;
}

static int refuse_option(const struct args *args, const char *word)
{
	return fail("'%s' is not an option of %s; see 'cuckooctl %s --help'",
		    QUOTE(word), args->command->name, args->command->name);
}

static int take_value(struct argument *argument, const char *value)
{
	const struct option *option = argument->option;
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

/* Takes the option at @words[*@at], and steps to its last word. */
static int take_option(struct args *args, char **words, int count, int *at)
{
	const char *word = words[*at], *name = word + strlen("--");
	const char *end = strchrnul(name, '='), *value = *end ? end + 1 : NULL;
	struct argument *argument = find_argument(args, name, end - name);

	if (!argument)
		return refuse_option(args, word);
	if (value && !argument->option->value)
		return fail(
			"'%s' has a value, but --%s takes none; leave it out",
			QUOTE(word), argument->option->name);
	if (!value && argument->option->value &&
	    !(argument->option->traits & OPTION_OPTIONAL)) {
		if (++*at == count)
			return fail(
				"'%s' needs a value; see 'cuckooctl %s --help'",
				QUOTE(word), args->command->name);
		value = words[*at];
	}
	return take_value(argument, value);
}

static int take_letters(struct args *args, const char *letters)
{
	for (; *letters; letters++) {
		char word[] = { '-', *letters, '\0' };

		if (*letters != 'h' && *letters != 'q')
			return refuse_option(args, word);
		*(*letters == 'h' ? &args->help : &args->quiet) = true;
	}
	return 0;
}

static int take_operands(const struct command *command, struct args *args)
{
	char name[CUCKOO_NAME_SIZE];
	const char *fault;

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
	fault = name_parse(args->set, name);
	return fault ? fail("'%s' %s", QUOTE(args->set), fault) : 0;
}

int args_parse(struct args *args, const struct command *command, int argc,
	       char **argv)
{
	bool options = true;
	int status = 0;

	args->command = command;
	args->operands = argv;
	args->values = allocated(calloc(1, command->values_size + 1));
	if (command->init)
		command->init(args->values);
	bind_options(args, command->option_table, args->values, NULL);
	bind_options(args, common_options + !command->json, args, NULL);

	for (int i = 1; i < argc && !status; i++) {
		if (!options || argv[i][0] != '-' || !argv[i][1])
			argv[args->count++] = argv[i];
		else if (argv[i][1] != '-')
			status = take_letters(args, argv[i] + 1);
		else if (argv[i][2])
			status = take_option(args, argv, argc, &i);
		else
			options = false;
	}
	return status || args->help ? status : take_operands(command, args);
}

void args_free(struct args *args)
{
	free(args->values);
}
