/* SPDX-License-Identifier: GPL-2.0 */
/* The URLs of one command. Each is fetched once, and several side by side. */
#ifndef CUCKOOCTL_FEED_H
#define CUCKOOCTL_FEED_H

#include "io/cache.h"
#include "text/option.h"

#define FEED_HEADERS_MAX 8

struct feed_options {
	__u32 every;
	const char *headers[FEED_HEADERS_MAX];
	unsigned int header_count; /* as given, which may be too many */
};

/* For a struct feed_options. */
extern const struct option_row feed_option_table[];
/* Returns NULL, or a sentence on what is wrong. A parser's would quote the header. */
const char *feed_options_check(const struct feed_options *options);

struct feed {
	char name[TEXT_MAX]; /* the scheme and the host */
	/* After feeds_fetch() there is a fault, or a fresh body, or the copy is current. */
	struct buffer fault;
	struct body fresh;
	struct copy copy;
	bool taken; /* the caller sets it when the fresh body goes into a set */
	bool refused; /* and this when it finds it bad */

	/* feed.c's own. */
	struct feed *next;
	bool cached, due, asked, proven;
	struct helper fetcher;
	int exchange;
	struct fetch fetch;
	char fault_bytes[LINES_ERROR_SIZE];
};

/* Finds or makes the feed. Without @options it has nothing to do with the cache. */
struct feed *feed_want(const char *url, const struct feed_options *options,
		       const char *directory);
/* Fetches those that are wanted and have not been asked for yet. */
void feeds_fetch(void);
/* Says whether the set that has just taken fresh bodies was good. */
void feeds_judge(bool good);
/* Ends the command. With @keep, a body that was good for all its sets becomes the copy. */
void feeds_end(bool keep);

#endif
