// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include "io/helper.h"

bool helper_start(struct helper *helper, char *const *words, int in, int out,
		  struct buffer *fault)
{
	char path[PATH_MAX + NAME_MAX] = "/";
	posix_spawn_file_actions_t actions;
	int error;

	*helper = (struct helper){ .said = memfd_create(*words, MFD_CLOEXEC) };
	error = helper->said < 0 ||
				readlink("/proc/self/exe", path, PATH_MAX) < 0 ?
			errno :
			0;
	snprintf(strrchr(path, '/') + 1, NAME_MAX, "%s", *words);
	/* If our parent ignores it, the exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	error = error ?:
			posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO) ?:
			posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO) ?:
			posix_spawn_file_actions_adddup2(&actions, helper->said, STDERR_FILENO) ?:
			posix_spawn(&helper->pid, path, &actions, NULL, words,
				    environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!error)
		return true;
	close(helper->said);
	helper->pid = 0;
	buffer_printf(fault,
		      "cannot run %s: %s; install cuckooctl with its helpers",
		      path, strerror(error));
	return false;
}

bool helper_end(struct helper *helper, bool stop, struct buffer *fault)
{
	char sentence[512] = "";
	int status = -1;
	bool said;

	if (stop)
		kill(helper->pid, SIGKILL);
	waitpid(helper->pid, &status, 0);
	helper->pid = 0;
	said = pread(helper->said, sentence, sizeof(sentence) - 1, 0) > 0;
	close(helper->said);
	if (!status || (stop && !said))
		return true;
	buffer_printf(fault, "%.*s", (int)strcspn(sentence, "\n"), sentence);
	if (!said)
		buffer_add(
			fault,
			"the helper that reads it was killed; free some memory, and try again");
	return false;
}
