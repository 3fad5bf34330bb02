/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader of "ipset save" output. Like the list reader, it neither prints nor
 * exits, and knows nothing of the device. docs/ipset.md has the translation.
 */
#ifndef CUCKOOCTL_IPSET_H
#define CUCKOOCTL_IPSET_H

#include "read/lines.h"
#include "text/text.h"

/* Each returns false to stop the reading. */
struct ipset_sink {
	/*
	 * Comes before the set's entries. It may change the action in @spec, and
	 * put fields of the same kinds in place of those there.
	 */
	bool (*define)(void *context, const char *set,
		       struct cuckoo_spec_ext *spec, uint64_t line);
	bool (*add)(void *context, const char *set, const struct entry *entry,
		    uint64_t line);
};

/* Zeroed by the caller. */
struct ipset_report {
	uint64_t bytes;
	unsigned int sets;
	/* What was left out, as it has no bearing on which packets match. */
	uint64_t comments;
	unsigned int forceadds;
	char error[LINES_ERROR_SIZE]; /* one sentence, starting FILE:LINE */
};

/*
 * Returns false when the file is refused, or with an empty report->error when
 * the sink stopped it. A file with no set is the caller's to refuse.
 */
bool ipset_read(FILE *in, const char *name, const struct ipset_sink *sink,
		void *context, struct ipset_report *report);

/* Whether two keys differ at most in source and destination. */
bool ipset_fields_alike(const __u8 *one, const __u8 *other);

#endif
