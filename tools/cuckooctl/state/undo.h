/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a commit back, and keeping the bans made since. It is for a process of its own. */
#ifndef CUCKOOCTL_UNDO_H
#define CUCKOOCTL_UNDO_H

#include "state/plan.h"

struct undo;

/*
 * Copies what @tried is about to replace, into stages of a new handle, which becomes the
 * process's own. Returns NULL once it has said why it cannot.
 */
struct undo *undo_record(const struct plan *tried);
/* Returns an exit status. */
int undo_run(struct undo *undo);

#endif
