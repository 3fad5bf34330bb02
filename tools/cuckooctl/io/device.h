/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tool's one handle of libnfcuckoo, with the tool's types and messages. An int is
 * an exit status, unless it is said to be an errno, which is positive and not told.
 */
#ifndef CUCKOOCTL_DEVICE_H
#define CUCKOOCTL_DEVICE_H

#include <nfcuckoo.h>
#include "io/message.h"

/* Entries in one call: few system calls, yet an array that stays in cache. */
#define DEVICE_BATCH 4096
#define DEVICE_LONG_BATCH 1024

/* NULL until device_open(), which those that return an errno need. */
extern struct nfcuckoo *device;
/* Whether it may hold a stage or a listing. */
extern bool device_holds;

int device_open(void);
/* Returns an errno. */
int device_call(unsigned long request, void *argument);

/* A sentence on what @error means for @set. It lasts until the next call. */
const char *device_reason(int error, const char *set);

/* Reports @error, unless it is 0. */
int device_status(int error, const char *set);
/* Opens, calls and reports. @argument starts with a struct cuckoo_target. */
int device_do(unsigned long request, void *argument);

/* Returns an errno. Its counts are rough. */
int device_find(const char *set, __u32 flags, struct cuckoo_info *info);
int device_info(const char *set, __u32 flags, struct cuckoo_info *info);
/* The same for the definition alone. Exact counts can take a sweep of the set. */
int device_spec(const char *set, struct cuckoo_info *info);
int device_stats(const char *set, struct cuckoo_stats *stats);

/* The entries of a set, exactly; 0 if it is absent. */
uint64_t device_count(const char *set, __u32 flags);

/* Returns an errno. The comment lasts until the next call. */
int device_get(const struct cuckoo_target *set, const struct key *key,
	       struct entry *entry);

/*
 * Begins to read a set, and fills @info with the definition that the contents go
 * with, even if the set is being replaced. Of a filter, @image gets the seed and the
 * size. Returns an errno.
 */
int device_begin(const char *set, struct cuckoo_info *info,
		 struct cuckoo_image *image);

typedef int entry_visit_fn(void *context, const struct entry *entry);

/*
 * Calls @visit for each entry of the table begun, or with CUCKOO_F_START of one that it
 * begins, and stops at a non-zero status.
 */
int device_list(const char *set, __u32 flags, entry_visit_fn *visit,
		void *context);
/* The time that the visited entry's timeout counts from, however slow @visit is. */
int64_t device_listed_at(void);

/* Stages empty contents, for a set that is defined afresh. Returns an errno. */
int device_stage(const char *set, __u32 flags, const struct cuckoo_spec *spec);
/* Discards all that is staged, and any listing. It follows every command. */
void device_abort(void);

/* Entries on their way to a set. Large: keep it off the stack. */
struct queue {
	struct cuckoo_target set;
	bool deleting;
	uint64_t done; /* entries that the kernel took */
	uint64_t changed; /* of those, the new keys, or the deleted ones */
	int error; /* an errno, which sticks */
	uint64_t error_line;
	unsigned int count;
	uint64_t lines[DEVICE_BATCH];
	bool texts; /* bare entries are quicker, until one has a text */
	union {
		struct cuckoo_entry shorts[DEVICE_BATCH];
		struct cuckoo_entry_ext longs[DEVICE_LONG_BATCH];
	} entries;
};

void queue_start(struct queue *queue, bool deleting, const char *set,
		 __u32 flags);
/* Both return @feed->error and say nothing. @line is the caller's own. */
int queue_put(struct queue *queue, const struct entry *entry, uint64_t line);
int queue_flush(struct queue *queue);

/* Says why opening the device failed with @error, and how to mend that. */
int module_fail(int error);
/* The loaded module's version, or "not loaded". Needs no permission. */
const char *module_release(char *out);

#endif
