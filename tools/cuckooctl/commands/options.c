// SPDX-License-Identifier: GPL-2.0
/* The options of all commands: their names, their help and their values. */
#include <getopt.h>
#include "commands/command.h"
#include "text/model.h"

#define COMMON_OPTIONS (OPTION(FORCE) | OPTION(QUIET) | OPTION(HELP))
#define COLUMN_MAX 65535

/* What getopt_long() returns for an operand, and for the first long option. */
#define OPERAND 1
#define LONG_OPTION 256

static const struct {
	const char *name, *value, *help;
} options[OPT_COUNT] = {
	[OPT_KEY] = { "key", "FIELDS",
		      "ip (default), mac, flow, or fields with commas" },
	[OPT_APPEND] = { "append", NULL,
			 "add to the set, and replace nothing" },
	[OPT_ACTION] = { "action", "ACTION",
			 "drop, accept, pass or mark=VALUE[/MASK]" },
	[OPT_TIMEOUT] = { "timeout", "TIME",
			  "expire after 90, 10m, 1h30m, 4w...; 0 for never" },
	[OPT_LIMIT] = { "limit", "N", "hold at most N entries" },
	[OPT_COUNTERS] = { "counters", NULL,
			   "count the packets and bytes of each entry" },
	[OPT_FILTER] = { "filter", NULL,
			 "keep fingerprints: small, but approximate" },
	[OPT_CAPACITY] = { "capacity", "N",
			   "the keys that the filter must hold" },
	[OPT_BITS] = { "bits", "8|12|16",
		       "bits in a fingerprint (default 16)" },
	[OPT_COLUMNS] = { "columns", "N,...",
			  "the columns of the key's fields, from 1" },
	[OPT_MARK_COLUMN] = { "mark-column", "N",
			      "the column that holds a mark" },
	[OPT_ATTRIBUTES] = { "attributes", NULL,
			     "obey action= and timeout= as list prints them" },
	[OPT_SKIP_BAD] = { "skip-bad", NULL,
			   "count broken lines, and load the others" },
	[OPT_STRICT] = { "strict", NULL, "refuse lines that have no key" },
	[OPT_ALLOW_EMPTY] = { "allow-empty", NULL,
			      "take a file that has no key" },
	[OPT_HOOK] = { "hook", "HOOK", "the netfilter hook" },
	[OPT_DEV] = { "dev", "DEVICE", "the device that packets pass through" },
	[OPT_MATCH] = { "match", "src|dst|both",
			"the end of the packet to look up (default src)" },
	[OPT_MISS] = { "miss", "ACTION",
		       "for keys that are not in the set (default pass)" },
	[OPT_PROTO] = { "proto", "PROTOCOL", "only packets of this protocol" },
	[OPT_DPORT] = { "dport", "PORT,...",
			"only packets to these ports, or FIRST-LAST ranges" },
	[OPT_MALFORMED] = { "malformed", "drop|pass",
			    "for packets too short for the key (default drop)" },
	[OPT_PRIORITY] = { "priority", "N",
			   "netfilter's priority (default -310)" },
	[OPT_FIRST] = { "first", NULL, "run before the other sets there" },
	[OPT_DRY_RUN] = { "dry-run", NULL, "count, and change no packet" },
	[OPT_IF_EXISTS] = { "if-exists", NULL,
			    "succeed when there is nothing to remove" },
	[OPT_JSON] = { "json", NULL, "print JSON" },
	[OPT_PROMETHEUS] = { "prometheus", NULL, "print Prometheus metrics" },
	[OPT_FORCE] = { "force", NULL,
			"lift the guards against locking yourself out" },
	[OPT_QUIET] = { "quiet", NULL,
			"print no summary, progress or warning" },
	[OPT_HELP] = { "help", NULL, "print this" },
};

static bool takes(const struct command *command, enum option_id id)
{
	return (command->options | COMMON_OPTIONS) & 1ULL << id;
}

void options_help(const struct command *command)
{
	printf("Usage: cuckooctl %s %s [OPTION...]\n\n%s\nOptions:\n",
	       command->name, command->usage, command->help);
	for (int id = 0; id < OPT_COUNT; id++) {
		int width = 21 - strlen(options[id].name);

		if (takes(command, id))
			printf("  --%s %-*s%s\n", options[id].name, width,
			       options[id].value ?: "", options[id].help);
	}
}

static bool parse_columns(const char *text, unsigned int *columns, size_t most)
{
	char copy[TEXT_MAX], *rest = copy;
	uint64_t number;

	if (strlen(text) >= sizeof(copy))
		return false;
	memcpy(copy, text, strlen(text) + 1);
	memset(columns, 0, most * sizeof(*columns));
	for (size_t i = 0; rest && i < most; i++) {
		if (number_parse(strsep(&rest, ","), COLUMN_MAX, &number) ||
		    !number)
			return false;
		columns[i] = number;
	}
	return !rest;
}

static const char *parse_value(enum option_id id, const char *text,
			       struct args *args)
{
	switch (id) {
	case OPT_KEY:
		return fields_parse(text, args->fields);
	case OPT_ACTION:
		return action_parse(text, &args->action);
	case OPT_TIMEOUT:
		return duration_parse(text, &args->timeout);
	case OPT_LIMIT:
		return number_parse(text, INT64_MAX, &args->limit);
	case OPT_CAPACITY:
		return capacity_parse(text, &args->limit);
	case OPT_BITS:
		return bits_parse(text, &args->bits);
	case OPT_COLUMNS:
		if (parse_columns(text, args->columns, CUCKOO_FIELDS_MAX))
			return NULL;
		return "is not a list of columns; count from 1, as in 2 or 2,3";
	case OPT_MARK_COLUMN:
		if (parse_columns(text, &args->mark_column, 1))
			return NULL;
		return "is not a column; count from 1";
	default:
		return attach_parse(&args->attach, options[id].name, text);
	}
}

static int refuse_option(const struct command *command, const char *word)
{
	char letter[] = { '-', optopt, '\0' };

	if (optopt >= LONG_OPTION)
		return fail(
			"'%s' has a value, but --%s takes none; leave it out",
			QUOTE(word), options[optopt - LONG_OPTION].name);
	if (optopt)
		word = letter;
	return fail("'%s' is not an option of %s; see 'cuckooctl %s --help'",
		    QUOTE(word), command->name, command->name);
}

static int take_option(enum option_id id, const char *value, struct args *args)
{
	const char *fault = value ? parse_value(id, value, args) : NULL;

	if (fault)
		return fail("--%s: '%s' %s", options[id].name, QUOTE(value),
			    fault);
	args->given |= 1ULL << id;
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

int options_parse(const struct command *command, int argc, char **argv,
		  struct args *args)
{
	struct option known[OPT_COUNT + 1] = {}, *next = known;
	int found;

	for (int id = 0; id < OPT_COUNT; id++)
		if (takes(command, id))
			*next++ = (struct option){
				.name = options[id].name,
				.has_arg = !!options[id].value,
				.val = LONG_OPTION + id,
			};
	attach_init(&args->attach);
	args->operands = argv;

	/* The leading "-" lets options follow operands, POSIXLY_CORRECT or not. */
	optind = 0;
	while ((found = getopt_long(argc, argv, "-:hq", known, NULL)) != -1) {
		if (found == OPERAND)
			argv[args->count++] = optarg;
		else if (found == 'h')
			args->given |= OPTION(HELP);
		else if (found == 'q')
			args->given |= OPTION(QUIET);
		else if (found == ':')
			return fail(
				"'%s' needs a value; see 'cuckooctl %s --help'",
				QUOTE(argv[optind - 1]), command->name);
		else if (found == '?')
			return refuse_option(command, argv[optind - 1]);
		else if (take_option(found - LONG_OPTION, optarg, args))
			return STATUS_ERROR;
	}
	while (optind < argc)
		argv[args->count++] = argv[optind++];
	return GIVEN(args, HELP) ? 0 : take_operands(command, args);
}
