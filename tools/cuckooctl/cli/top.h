/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOOCTL_CLI_TOP_H
#define CUCKOOCTL_CLI_TOP_H

#include <termios.h>
#include "history/totals.h"

#define TOP_GROUPINGS (BY_SET + 1)
#define TOP_SECONDS 512 /* that the graph remembers */

extern const char *const grouping_names[TOP_GROUPINGS];

struct top {
	struct follower follower;
	enum grouping by;
	bool bytes;
	uint64_t rows;
	struct totals totals[TOP_GROUPINGS];

	/* On a terminal. */
	bool live, shown;
	struct termios terminal; /* as it was found */
	double measured_at;
	struct amount before;
	struct {
		double packets, bytes;
	} rates[TOP_SECONDS]; /* the latest first */
};

/* A follower's turn. The first takes the terminal over, and the second gives it back. */
bool top_screen_turn(struct follower *follower);
void top_screen_end(struct top *top);

#endif
