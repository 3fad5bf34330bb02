/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The guards against locking yourself out. --force lifts them all. Those that
 * can refuse return an exit status.
 */
#ifndef CUCKOOCTL_GUARD_H
#define CUCKOOCTL_GUARD_H

#include "commands/command.h"
#include "guard/verdict.h"

/* The connection in SSH_CONNECTION: a packet coming in, and one going out. */
struct session {
	struct packet packets[2];
};

/* Returns false when there is no session to guard. */
bool session_find(const struct args *args, struct session *session);

/* Refuses a change, yet to be made, that would drop the SSH connection. */
int guard_session(const struct args *args, const struct change *change);

/* Refuses a --miss drop that leaves nothing, or nothing sensible, to pass. */
int guard_miss(const struct args *args, const struct cuckoo_attach_ext *attach,
	       const struct cuckoo_spec_ext *spec);

/* Refuses to replace @old entries with far fewer. */
int guard_shrink(const struct args *args, uint64_t old, uint64_t fresh);

/* Warns of what @set, or with NULL any set, now drops that this host may need. */
void guard_warn(const struct args *args, const char *set);
#define guard_networks(args) guard_warn(args, (args)->set)

#endif
