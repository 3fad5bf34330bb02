/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "apply --try". Another process keeps what the commit replaces, and puts it back unless
 * it is told not to. So that happens even if this one is killed, or cannot write to a
 * session that is cut. An int is an exit status.
 */
#ifndef CUCKOOCTL_TRIAL_H
#define CUCKOOCTL_TRIAL_H

#include <signal.h>
#include "state/plan.h"

/* Zeroed at first, but for @seconds. */
struct trial {
	__u32 seconds;
	pid_t keeper; /* 0 if there is none */
	int link; /* a socket to it */
	sigset_t blocked; /* before it began */
};

/* For a plan whose commit is about to be sent. It ends any earlier trial. */
int trial_begin(struct trial *trial, const struct plan *plan);
/* The commit has been made, and the time starts. */
void trial_start(struct trial *trial);
/* Waits for a line on standard input. Returns STATUS_UNDONE if none came. */
int trial_decide(struct trial *trial);
/* Leaves the namespace as it is. */
void trial_end(struct trial *trial);

#endif
