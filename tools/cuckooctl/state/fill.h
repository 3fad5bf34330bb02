/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lists into a staged set, for "load" and for the load lines of a description.
 * The functions that can fail return an exit status.
 */
#ifndef CUCKOOCTL_FILL_H
#define CUCKOOCTL_FILL_H

#include "io/feed.h"
#include "state/args.h"
#include "list/list.h"

/* The args->values of command_load. */
struct load_values {
	struct entry template;
	struct list_options list;
	struct feed_options feed;
	bool append, allow_empty, dry_run;
};

/* Zeroed at first. It adds up over the load lines of one set. */
struct loaded {
	struct list_report report;
	uint64_t keys; /* those that were new to the stage */
	/* The first vast prefix that drops or accepts; host_bits is 0 if none. */
	struct key vast;
	bool drops; /* a line that says "allow" has become a drop */
	/* Its sources: good, or failed with a copy to stand in, or failed with none. */
	unsigned int current, stale, missing;
	int64_t oldest; /* the time of the oldest copy among them, or 0 */
	char source[CUCKOO_TEXT_SIZE];
	struct seen *seen; /* for a filter; load_free() frees it */
};

/* Has a line's URLs fetched with those of the next load_stage(). */
void load_want(const struct args *args, const char *directory);
/*
 * Reads the lists of a load line into what the caller has staged for args->set.
 * Relative paths start in @directory, unless it is NULL. After a failure the stage
 * holds a part. A URL that fails is told and counted, and is no failure of this.
 */
int load_stage(const struct args *args, const char *directory,
	       struct loaded *loaded);

/* Whether the URLs that failed leave the stage worse than what the set has. */
bool load_is_lacking(const char *set, const struct loaded *loaded);
/*
 * Refuses to replace the live set, if any, by what is staged, if that brings a vast
 * prefix, or unless @may_shrink has far fewer keys.
 */
int load_guard(const char *set, const struct loaded *loaded, bool may_shrink);
/* Records in @note that the set has just been loaded. */
void load_note(struct cuckoo_note *note, const struct loaded *loaded);

/* Stages an empty set that the entries to be appended to one with @spec wait in. */
int load_stage_appendix(const char *set, const struct cuckoo_spec *spec);

/* Adds ", 2 lines skipped (first ...)" to a summary, if any were. */
void load_put_skipped(struct buffer *out, const struct loaded *loaded);
/* Adds "csv,json". */
void load_put_formats(struct buffer *out, const struct loaded *loaded);
/* Gives the warnings about the lists, which wait until the load has succeeded. */
void load_warn(const struct loaded *loaded);
void load_free(struct loaded *loaded);

#endif
