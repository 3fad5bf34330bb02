/* SPDX-License-Identifier: GPL-2.0 */
/* The guards against a list that is not what its publisher meant. An int is an exit status. */
#ifndef CUCKOOCTL_VET_H
#define CUCKOOCTL_VET_H

#include "io/feed.h"
#include "list/list.h"

/* What a list is wanted for. */
struct purpose {
	const char *set;
	const struct cuckoo_spec *spec;
	const struct list_options *list;
	struct cuckoo_action action; /* of the entries that name none */
	bool force, may_shrink, allow_empty;
};

/* Whether the entry drops or accepts a vast part of the Internet. */
bool is_vast_verdict(const struct cuckoo_spec *spec, const struct entry *entry);
/* Refuses such a key from @name, unless the live set has one. host_bits is 0 for none. */
int vet_vast(const char *name, const char *set, const struct cuckoo_spec *spec,
	     const struct key *vast);
/* Refuses a list that gave no entry. @report counts that list alone, or all of a load. */
int vet_empty(const char *name, const struct list_options *options,
	      const struct list_report *report);

/*
 * Chooses what to load of a feed that has been fetched: the fresh body if it is good, or
 * else the copy if there is one. It tells why a feed failed, and then sets *@failed.
 */
const struct body *vet_feed(struct feed *feed, const struct purpose *purpose,
			    bool *failed);

#endif
