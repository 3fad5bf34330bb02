/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader of dumps, from "ipset save" or "nft -j list". Like the list reader, it
 * neither prints nor exits, and knows nothing of the device. docs/ipset.md has the
 * translation.
 */
#ifndef CUCKOOCTL_DUMP_H
#define CUCKOOCTL_DUMP_H

#include <jansson.h>
#include "io/lines.h"
#include "text/field.h"
#include "text/range.h"

#define DUMP_FAULTS_MAX 1000

struct dump_set {
	char dumped_name[TEXT_MAX]; /* through text_quote() */
	char name[TEXT_MAX]; /* with _ for what a name here may not have */
	struct cuckoo_spec spec;
	const char *basis; /* where its action is from; NULL if from nowhere */
	/* What an attachment needs to match as the original did. */
	bool by_destination, both_ends, inverted, tcp_and_udp;
	bool skipped; /* not wanted, or refused */
	uint64_t keys; /* for the sink to count */

	/* The readers' own. */
	struct cuckoo_spec dumped; /* as it was before the sink saw it */
	__u8 family; /* 0 if it has no address, or both */
	__u8 host_bits; /* from netmask or bitmask */
	bool net_last; /* the key's first address is an element's last */
};

/* Those that return bool stop the reading with false. */
struct dump_sink {
	/*
	 * Comes before the set's entries. It may change the action and the options,
	 * put fields of the same kinds in place of those there, or skip the set.
	 */
	bool (*define)(void *context, struct dump_set *set);
	bool (*add)(void *context, struct dump_set *set,
		    const struct entry *entry);
	/* One sentence, starting FILE:LINE. The reading goes on, to find the rest. */
	void (*refuse)(void *context, const char *sentence);
};

/* Large: keep it off the stack. The caller zeroes it, and fills in the first part. */
struct dump {
	const struct dump_sink *sink;
	void *context;
	const char *only; /* the sets to read, with commas; or NULL */

	struct lines *lines; /* for the sink to write its own faults with */
	char error[LINES_ERROR_SIZE];
	unsigned int faults, count;
	bool stopped;
	struct dump_set sets[CUCKOO_SETS_MAX];
};

/*
 * Returns false if anything was refused, or with dump->error if the file could not
 * be read to its end. A file with no set is the caller's to refuse.
 */
bool dump_read(struct dump *dump, FILE *in, const char *name);

/* Hands the failure just written to the sink. It returns false, as the next does. */
bool dump_fault(struct dump *dump);
#define dump_fail(dump, ...) \
	(lines_fail((dump)->lines, __VA_ARGS__), dump_fault(dump))

struct dump_set *dump_find(struct dump *dump, struct span name);

/* Whether two keys differ at most in source and destination. */
bool fields_alike(const __u8 *one, const __u8 *other);

/* The rest is for the two readers. */

void ipset_read(struct dump *dump);
void nft_read(struct dump *dump, json_t *root);

/* A set that drops. NULL if it is not to be read. */
struct dump_set *dump_start(struct dump *dump, struct span name);
/* Gives the set to the sink, unless there was a fault since @faults was the count. */
void dump_define(struct dump *dump, struct dump_set *set, unsigned int faults);
bool dump_add(struct dump *dump, struct dump_set *set,
	      const struct entry *entry);
const char *dump_proto(struct span text, __u8 *proto);

#define DUMP_MAPPED \
	"has an IPv4-mapped address, which here would stand for the IPv4 one; take it out"
#define DUMP_LEAVE_OUT "name the other sets with --only"

#endif
