// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include "cli/command.h"
#include "io/device.h"
#include "io/json.h"
#include "trace/guard.h"

/* A row is a command, or the heading of those after it. */
static const struct {
	const struct command *command;
	const char *heading;
} commands[] = {
	{ .heading = "Make and fill sets" },
	{ &command_create },
	{ &command_load },
	{ &command_add },
	{ &command_del },
	{ &command_change },
	{ &command_flush },
	{ &command_destroy },
	{ &command_import },
	{ .heading = "Filter packets with them" },
	{ &command_attach },
	{ &command_detach },
	{ &command_xdp },
	{ .heading = "See what is there" },
	{ &command_show },
	{ &command_list },
	{ &command_get },
	{ &command_why },
	{ .heading = "See what happened" },
	{ &command_top },
#ifndef SMALL
	{ &command_report },
	{ &command_record },
#endif
	{ &command_monitor },
	{ &command_zero },
	{ .heading = "Keep it in files" },
	{ &command_apply },
	{ &command_save },
	{ &command_restore },
	{ &command_batch },
	{ .heading = "Look inside a table" },
	{ &command_check },
	{ &command_explain },
};

static int print_usage(void)
{
	puts("Usage: cuckooctl [COMMAND] [OPERAND...] [OPTION...]");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = commands[i].command;

		if (command)
			printf("  %-8s %-12s %s\n", command->name,
			       command->usage, command->purpose);
		else
			printf("\n%s:\n", commands[i].heading);
	}
	puts("\nTo drop the packets from a list of addresses:");
	puts("  cuckooctl create blocklist");
	puts("  cuckooctl load blocklist FILE");
	puts("  cuckooctl attach blocklist");
	puts("\nSee also 'cuckooctl COMMAND --help', 'cuckooctl --version' and cuckooctl(8).");
	return STATUS_DONE;
}

static int version(void)
{
	char release[TEXT_MAX];

	printf("cuckooctl %s\nmodule %s\n", RELEASE, module_release(release));
	return STATUS_DONE;
}

static int invoke(const struct command *command, int argc, char **argv,
		  const struct args *outer)
{
	struct args args __cleanup(args_free) = {
		.force = outer->force,
		.quiet = outer->quiet,
		.help = outer->help,
		.json = outer->json,
		.unfinished = outer->unfinished,
	};
	int status;

	if (args_parse(&args, command, argc, argv))
		return STATUS_ERROR;
	if (args.help && outer->json)
		return fail("help is no JSON; ask for it without --json");
	if (args.help) {
		args_help(&args);
		return STATUS_DONE;
	}
	message_set_quiet(args.quiet);
	message_set_json(args.json);
	status = command->run(&args);
	progress_end();
	device_abort();
	reply_end(args.json);
	return status;
}

int command_run(int argc, char **argv, const struct args *outer)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = commands[i].command;

		if (command && !strcmp(argv[0], command->name))
			return invoke(command, argc, argv, outer);
	}
	return fail("'%s' is not a command; 'cuckooctl --help' lists them",
		    QUOTE(argv[0]));
}

void command_warn(const struct args *args, const char *set)
{
	if (!args->force)
		guard_warn(set);
}

static bool is(const char *word, const char *brief, const char *option)
{
	return !strcmp(word, brief) || !strcmp(word, option) ||
	       !strcmp(word, option + strlen("--"));
}

static int run(int argc, char **argv)
{
	struct args outer = {};

	/* The options that every command takes may also come before it. */
	for (; argc > 1 && argv[1][0] == '-'; argc--, argv++) {
		if (is(argv[1], "-q", "--quiet"))
			outer.quiet = true;
		else if (!strcmp(argv[1], "--force"))
			outer.force = true;
		else if (!strcmp(argv[1], "--json"))
			outer.json = true;
		else
			break;
	}
	if (argc > 1 && is(argv[1], "-V", "--version"))
		return version();
	outer.help = argc > 1 && is(argv[1], "-h", "--help");
	if (outer.help)
		return argc > 2 ? command_run(1, argv + 2, &outer) :
				  print_usage();
	if (argc > 1 && argv[1][0] != '-')
		return command_run(argc - 1, argv + 1, &outer);
	argv[0] = "show";
	return command_run(argc, argv, &outer);
}

int main(int argc, char **argv)
{
	int status;

	/* A closed stream stays useless, but no file may take its number. */
	for (int stream = 0; stream < 3; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", stream ? O_RDONLY : O_WRONLY);
	/* One write for each message, so that those of two tools do not mix. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	status = run(argc, argv);
	if ((fflush(stdout) || ferror(stdout)) && status != STATUS_ERROR)
		return fail("cannot write the output: %s", strerror(errno));
	return status;
}
