/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tool and cuckoo-fetch tell each other. The helper's standard input is a file
 * that holds one struct fetch, where ps cannot see a secret. Its output is a file too.
 */
#ifndef CUCKOOCTL_FETCH_H
#define CUCKOOCTL_FETCH_H

#include <stdbool.h>
#include <stdint.h>

#define FETCH_URL_MAX 4096
#define FETCH_HEADERS_MAX 8192

/* What a server says to know an edition by. Either may be empty. */
struct validators {
	char etag[256];
	char modified[64];
};

struct fetch {
	char url[FETCH_URL_MAX + 1];
	char headers[FETCH_HEADERS_MAX + 1]; /* each ends in a newline */
	struct validators
		validators; /* of the tool's copy, and then of the body */
	bool in_memory; /* the output is, and so may hold less */

	bool unchanged; /* the copy is current, and no body came */
	bool unmarked; /* the body ended only as the connection did */
	bool unwritten; /* the output took no more */
	uint32_t wait; /* after a failure: the seconds of Retry-After */
};

#endif
