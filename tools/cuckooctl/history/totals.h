/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drops, added up by one thing about them, for top, record and report.
 *
 * It is exact up to a limit on its rows. When it is full it forgets the smaller half,
 * so a flood takes no more memory, and whatever goes on sending much stays.
 */
#ifndef CUCKOOCTL_HISTORY_TOTALS_H
#define CUCKOOCTL_HISTORY_TOTALS_H

#include "io/events.h"

enum grouping {
	BY_SOURCE,
	BY_DESTINATION,
	BY_PORT,
	BY_SET,
	BY_CALLER, /* the source, if it was the destination that matched */
	GROUPINGS,
};

struct amount {
	uint64_t packets, bytes;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->packets += more.packets;
	sum->bytes += more.bytes;
}

struct total {
	const char *key;
	/* Each is empty unless all of its packets agree on it. */
	const char *set, *entry, *comment;
	struct amount amount;
	uint64_t only; /* the packets that no other set would have dropped */
	bool sampled; /* a sample of a flood has been from this sender */
	struct amount
		doubted; /* what the first stood for, while that is left out */

	/* The owner's. */
	struct amount before;
	double packet_rate, byte_rate;
	int64_t hour;
};

/* Start it as zeros, with @most. */
struct totals {
	size_t most;
	struct total *rows;
	size_t count;
	struct amount all; /* with what it has forgotten */
	struct total_slot *index;
	size_t slots;
};

/* Adds @more to the row of its key. That is returned, and lasts until the next call. */
struct total *totals_add(struct totals *totals, const struct total *more);
void totals_add_event(struct totals *totals, enum grouping by,
		      const struct cuckoo_event *event,
		      const struct event_text *text);

typedef int total_order_fn(const void *a, const void *b);
total_order_fn total_by_packets, total_by_bytes;

void totals_sort(struct totals *totals, total_order_fn *order);
/* Leaves the @count rows with the most packets, in that order. */
void totals_keep_largest(struct totals *totals, size_t count);
/* What is not in the first @count rows. */
struct amount totals_rest(const struct totals *totals, size_t count);
/* It can be used again. */
void totals_clear(struct totals *totals);

#endif
