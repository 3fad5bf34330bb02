/* SPDX-License-Identifier: GPL-2.0 */
/* Sets and their attachments at a glance. */
#ifndef CUCKOOCTL_OVERVIEW_H
#define CUCKOOCTL_OVERVIEW_H

#include "io/attachments.h"

/* Zeroed at first. */
struct overview {
	struct cuckoo_info *sets; /* oldest first */
	size_t count;
	void *names; /* a tree of them; one whose id is cleared is not found */
	bool named; /* one set was asked for */
	struct attachments attachments; /* of those sets alone */
};

/*
 * Returns an exit status. Without a @set, it reads them all. @flags is
 * CUCKOO_F_ROUGH where counts do not matter.
 */
int overview_read(struct overview *overview, const char *set, __u32 flags);

const struct cuckoo_info *overview_find(const struct overview *overview,
					const char *set);

/* Also after a failed reading. */
void overview_free(struct overview *overview);

#endif
