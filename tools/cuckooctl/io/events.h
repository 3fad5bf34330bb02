/* SPDX-License-Identifier: GPL-2.0 */
/* Following the module's events, until a signal or the time ends that. */
#ifndef CUCKOOCTL_IO_EVENTS_H
#define CUCKOOCTL_IO_EVENTS_H

#include "io/device.h"

struct follower {
	const char *set; /* or NULL for all */
	__u32 kinds; /* CUCKOO_LISTEN_* */
	__u32 seconds; /* 0 for no end */
	bool keys; /* standard input wakes it too */
	const char *greeting; /* for standard error, once it listens; or NULL */
	void (*event)(struct follower *follower,
		      const struct cuckoo_event *event);
	/* After each batch of events, key or resize, and each second. False ends it. */
	bool (*turn)(struct follower *follower);

	/* For those two. */
	double elapsed;
	uint64_t lost; /* packets or changes so far */
	bool resized; /* theirs to clear */
};

/* Returns an exit status. Whatever ends it, all that happened until then is handed over. */
int events_follow(struct follower *follower);

/* An event in words. What it lacks is empty. */
struct event_text {
	char key[TEXT_MAX], proto[TEXT_MAX];
	char saddr[TEXT_MAX], daddr[TEXT_MAX], smac[TEXT_MAX], dmac[TEXT_MAX];
};

void event_text_init(struct event_text *text, const struct cuckoo_event *event);

#endif
