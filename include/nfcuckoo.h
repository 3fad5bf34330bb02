/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libnfcuckoo: the sets of the cuckoo module, for programs.
 *
 *	cc ban.c $(pkg-config --cflags --libs libnfcuckoo)
 *
 *	struct cuckoo_entry_ext entry = { .base.timeout = 600 };
 *	struct cuckoo_info info;
 *	struct nfcuckoo *handle;
 *
 *	nfcuckoo_open(&handle);
 *	nfcuckoo_info(handle, "bans", CUCKOO_F_ROUGH, &info);
 *	nfcuckoo_key_parse(&entry, &info.spec, "192.0.2.7", NULL);
 *	nfcuckoo_add(handle, "bans", CUCKOO_F_SPARE, &entry, 1, NULL);
 *	nfcuckoo_close(handle);
 *
 * A function that returns an int returns 0 or a negative errno. <linux/cuckoo.h> has
 * the structures, the flags, and the one cause of each error. Nothing here prints,
 * exits, handles a signal or keeps a global state. Nor does anything guard against
 * locking yourself out, as cuckooctl does.
 *
 * A handle or a monitor serves one thread at a time. Different ones work in parallel.
 */
#ifndef NFCUCKOO_H
#define NFCUCKOO_H

#include <linux/cuckoo_monitor.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's release, such as "1.2.3". */
const char *nfcuckoo_version(void);

/* Handles */

struct nfcuckoo;

/*
 * The handle belongs to the caller's network namespace, and needs CAP_NET_ADMIN over
 * it. The module cannot be unloaded while one is open. It fails with -ENOENT if the
 * module is not loaded, and with -ENOTTY if that is too old.
 */
int nfcuckoo_open(struct nfcuckoo **handle);
/* Discards what is staged. @handle may be NULL. */
void nfcuckoo_close(struct nfcuckoo *handle);
/* Any call of <linux/cuckoo.h>, for those that have no function here. */
int nfcuckoo_call(struct nfcuckoo *handle, unsigned long request,
		  void *argument);
/* For such a call. A name that is too long gives one that the module refuses. */
struct cuckoo_target nfcuckoo_target(const char *set, uint32_t flags);

/* Sets */

/* It succeeds if the same set is there already. */
int nfcuckoo_create(struct nfcuckoo *handle, const char *set,
		    const struct cuckoo_spec *spec);
int nfcuckoo_change(struct nfcuckoo *handle, const char *set,
		    const struct cuckoo_spec *spec);
int nfcuckoo_flush(struct nfcuckoo *handle, const char *set);
int nfcuckoo_destroy(struct nfcuckoo *handle, const char *set);
/* With CUCKOO_F_ROUGH it does not wait for an exact count of the entries. */
int nfcuckoo_info(struct nfcuckoo *handle, const char *set, uint32_t flags,
		  struct cuckoo_info *info);
/* Steps @info, which starts as zeros, through the sets. After the last: -ENOENT. */
int nfcuckoo_next_set(struct nfcuckoo *handle, uint32_t flags,
		      struct cuckoo_info *info);

/* Entries */

/* These are set on failure too. */
struct nfcuckoo_counts {
	size_t done; /* so after a failure, the index of the entry at fault */
	size_t changed; /* of those, the keys that were new, or were deleted */
};

/*
 * Adds any number of entries. With CUCKOO_F_SPARE, a key that is there loses neither
 * time nor its comment. @counts may be NULL.
 */
int nfcuckoo_add(struct nfcuckoo *handle, const char *set, uint32_t flags,
		 const struct cuckoo_entry_ext *entries, size_t count,
		 struct nfcuckoo_counts *counts);
/* The same for millions: a bare entry has no device or comment, and a quarter the size. */
int nfcuckoo_add_bare(struct nfcuckoo *handle, const char *set, uint32_t flags,
		      const struct cuckoo_entry *entries, size_t count,
		      struct nfcuckoo_counts *counts);
/* A key that is absent is no error. */
int nfcuckoo_del(struct nfcuckoo *handle, const char *set, uint32_t flags,
		 const struct cuckoo_entry_ext *entries, size_t count,
		 struct nfcuckoo_counts *counts);
/* Takes the counts of listed entries off, which leaves just what has come since. */
int nfcuckoo_deduct(struct nfcuckoo *handle, const char *set, uint32_t flags,
		    const struct cuckoo_entry_ext *entries, size_t count,
		    struct nfcuckoo_counts *counts);
/* Replaces @entry by the one that a packet with its key would match, or gives -ENODATA. */
int nfcuckoo_get(struct nfcuckoo *handle, const char *set, uint32_t flags,
		 struct cuckoo_entry_ext *entry);
/*
 * Fills up to *@count entries, and sets that to how many. The first call of a listing
 * has CUCKOO_F_START, and the listing is over when a call that had room gives none.
 */
int nfcuckoo_list(struct nfcuckoo *handle, const char *set, uint32_t flags,
		  struct cuckoo_entry_ext *entries, size_t *count);

/* Attachments */

int nfcuckoo_attach(struct nfcuckoo *handle,
		    const struct cuckoo_attach *attach);
int nfcuckoo_detach(struct nfcuckoo *handle, const struct cuckoo_detach *which);
/* Gives all those of the namespace, in an array for free(). */
int nfcuckoo_attachments(struct nfcuckoo *handle,
			 struct cuckoo_attach **attachments, size_t *count);

/* Commits */

/*
 * Makes an empty set that only this handle sees, until a commit puts it in place.
 * Fill it by adding with CUCKOO_F_STAGED.
 */
int nfcuckoo_stage(struct nfcuckoo *handle, const char *set, uint32_t flags,
		   const struct cuckoo_spec *spec);
/* Discards what is staged, and any listing. */
int nfcuckoo_abort(struct nfcuckoo *handle);
/* Ask for it before you look at the namespace, and give it to the commit. */
int nfcuckoo_generation(struct nfcuckoo *handle, uint64_t *generation);

/**
 * struct nfcuckoo_commit - changes that are made all at once, or not at all
 * @generation: 0, or a generation: the commit then gives -ESTALE if what it rests on
 *	has changed since. Look again, and try again.
 * @edits: one for each set that changes
 * @edit_count: how many
 * @attachments: all that the namespace is to have; NULL if they stay as they are
 * @attachment_count: how many
 * @faulty_attachment: out: the index of the one at fault, or -1
 * @faulty_set: out: the set at fault, or empty
 * @added: out: appended keys that were new
 */
struct nfcuckoo_commit {
	uint64_t generation;
	const struct cuckoo_edit *edits;
	size_t edit_count;
	const struct cuckoo_attach *attachments;
	size_t attachment_count;
	int faulty_attachment;
	char faulty_set[CUCKOO_NAME_SIZE];
	uint64_t added;
};

int nfcuckoo_commit(struct nfcuckoo *handle, struct nfcuckoo_commit *commit);

/* Events */

struct nfcuckoo_monitor;

/*
 * Listens to the caller's namespace, for one set, or with NULL for all. @kinds are
 * CUCKOO_LISTEN_*. The second listens to all that is about packets.
 */
int nfcuckoo_monitor_listen(struct nfcuckoo_monitor **monitor, const char *set,
			    uint32_t kinds);
int nfcuckoo_monitor_open(struct nfcuckoo_monitor **monitor, const char *set);
void nfcuckoo_monitor_close(struct nfcuckoo_monitor *monitor);
/* For poll(), once the next function has given -EAGAIN. */
int nfcuckoo_monitor_fd(const struct nfcuckoo_monitor *monitor);
/* Gives the next event, or -EAGAIN. It never waits. */
int nfcuckoo_monitor_next(struct nfcuckoo_monitor *monitor,
			  struct cuckoo_event *event);
/* The packets and the changes so far that no event has told of. */
uint64_t nfcuckoo_monitor_lost(const struct nfcuckoo_monitor *monitor);
/* Has no more events queued, so that reading comes to an end. */
int nfcuckoo_monitor_stop(struct nfcuckoo_monitor *monitor);

/*
 * Text, as cuckooctl(8) has it. A parser gives -EINVAL, and unless @why is NULL, a
 * constant phrase that goes after the text: "is not an address; write ...".
 */

#define NFCUCKOO_KEY_SIZE 256

/* Sets the key of @entry, and leaves the rest. It refuses a prefix with host bits. */
int nfcuckoo_key_parse(struct cuckoo_entry_ext *entry,
		       const struct cuckoo_spec *spec, const char *text,
		       const char **why);
/* Cuts the key to the set's netmask, as the module will. */
void nfcuckoo_key_cut(struct cuckoo_entry_ext *entry,
		      const struct cuckoo_spec *spec);
/* Writes into NFCUCKOO_KEY_SIZE bytes at @out, and returns that. */
const char *nfcuckoo_key_format(char *out, const struct cuckoo_spec *spec,
				const struct cuckoo_entry_ext *entry);
/* These take options as "save" writes them: "key=mac timeout=10m", "hook=input syn". */
int nfcuckoo_spec_parse(struct cuckoo_spec *spec, const char *text,
			const char **why);
int nfcuckoo_attach_parse(struct cuckoo_attach *attach, const char *set,
			  const char *text, const char **why);

#ifdef __cplusplus
}
#endif

#endif
