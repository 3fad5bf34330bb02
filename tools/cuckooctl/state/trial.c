// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "state/trial.h"
#include "state/undo.h"

/* What the two say to each other. An end of the link is "undo". */
#define READY 'r'
#define STARTED 's'
#define KEEP 'k'

static void say(int link, char word)
{
	send(link, &word, 1, MSG_NOSIGNAL);
}

static char hear(int link)
{
	char word;

	return read(link, &word, 1) == 1 ? word : '\0';
}

static int keeper_run(const struct plan *plan, int link, __u32 seconds)
{
	struct timeval limit = { seconds };
	struct undo *undo;
	char word;

	/* The signals of the terminal are not for it. */
	setsid();
	undo = undo_record(plan);
	if (!undo)
		return STATUS_ERROR;
	say(link, READY);
	word = hear(link);
	if (word == STARTED) {
		setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &limit,
			   sizeof(limit));
		word = hear(link);
	}
	return word == KEEP ? STATUS_DONE : undo_run(undo) ?: STATUS_UNDONE;
}

static sigset_t ending_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM,
				       SIGPIPE };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&signals, numbers[i]);
	return signals;
}

/* Returns the keeper's status. The signals that came meanwhile have had their effect. */
static int keeper_wait(struct trial *trial)
{
	sigset_t signals = ending_signals();
	int status = -1;

	close(trial->link);
	waitpid(trial->keeper, &status, 0);
	trial->keeper = 0;
	while (sigtimedwait(&signals, NULL, &(struct timespec){}) > 0)
		;
	sigprocmask(SIG_SETMASK, &trial->blocked, NULL);
	if (!WIFEXITED(status))
		return fail(
			"the process that was to undo the changes was killed; look at 'cuckooctl show'");
	return WEXITSTATUS(status);
}

void trial_end(struct trial *trial)
{
	if (!trial->keeper)
		return;
	say(trial->link, KEEP);
	keeper_wait(trial);
}

int trial_begin(struct trial *trial, const struct plan *plan)
{
	sigset_t signals = ending_signals();
	int links[2];
	pid_t child;

	trial_end(trial);
	/* If our parent ignores it, the keeper's exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	fflush(NULL);
	sigprocmask(SIG_BLOCK, &signals, &trial->blocked);
	child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, links) ?:
			fork();
	if (child < 0)
		return fail(
			"cannot start the process that would undo the changes: %s; try again",
			strerror(errno));
	close(links[!child ? 0 : 1]);
	if (!child)
		_exit(keeper_run(plan, links[1], trial->seconds));
	trial->keeper = child;
	trial->link = links[0];
	return hear(trial->link) == READY ? 0 : keeper_wait(trial);
}

void trial_start(struct trial *trial)
{
	say(trial->link, STARTED);
}

int trial_decide(struct trial *trial)
{
	sigset_t signals = ending_signals();
	struct pollfd waits[] = {
		{ STDIN_FILENO, POLLIN },
		{ trial->link, POLLIN },
		{ signalfd(-1, &signals, SFD_CLOEXEC), POLLIN },
	};
	char typed = '\0';

	while (typed != '\n' && poll(waits, ARRAY_SIZE(waits), -1) > 0 &&
	       !waits[1].revents && !waits[2].revents &&
	       read(STDIN_FILENO, &typed, 1) == 1)
		;
	close(waits[2].fd);
	if (typed == '\n')
		say(trial->link, KEEP);
	return keeper_wait(trial);
}
