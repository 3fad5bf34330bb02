/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The guards against locking yourself out. With --force, none is called. Those that
 * can refuse return an exit status.
 */
#ifndef CUCKOOCTL_GUARD_H
#define CUCKOOCTL_GUARD_H

#include "trace/verdict.h"

/*
 * Refuses a change, yet to be made, that would drop the SSH connection, or
 * the next one from the same client.
 */
int guard_session(const struct change *change);

/* Refuses a --miss drop that leaves nothing, or nothing sensible, to pass. */
int guard_miss(const struct cuckoo_attach *attach,
	       const struct cuckoo_spec *spec);

/* Whether @fresh entries are far fewer than @old, and a refusal to put them in a set then. */
bool guard_shrinks(uint64_t old, uint64_t fresh);
int guard_shrink(const char *set, uint64_t old, uint64_t fresh);

/* Warns of what @set, or with NULL any set, now drops that this host may need. */
void guard_warn(const char *set);

#endif
