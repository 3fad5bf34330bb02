/* SPDX-License-Identifier: GPL-2.0 */
/* Running one of tools/helpers, which lie beside the tool's own file. */
#ifndef CUCKOOCTL_IO_HELPER_H
#define CUCKOOCTL_IO_HELPER_H

#include <stdbool.h>
#include <sys/types.h>
#include "text/buffer.h"

struct helper {
	pid_t pid; /* 0 unless it runs */
	int said; /* the file that is its standard error */
};

/* These return false after adding a sentence to @fault. */
bool helper_start(struct helper *helper, char *const *words, int in, int out,
		  struct buffer *fault);
/* Waits for it. With @stop it is killed, which is no failure unless it had one already. */
bool helper_end(struct helper *helper, bool stop, struct buffer *fault);

#endif
