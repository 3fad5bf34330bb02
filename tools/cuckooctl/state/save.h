/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace to a saved state, and back. An int is an exit status. */
#ifndef CUCKOOCTL_SAVE_H
#define CUCKOOCTL_SAVE_H

#include "io/input.h"
#include "state/state.h"

int state_save(FILE *out, const char *name);
/* Fills @state, stages its sets, and counts the entries that are past their date. */
int state_restore(struct state *state, const struct input *input,
		  uint64_t *expired);

#endif
