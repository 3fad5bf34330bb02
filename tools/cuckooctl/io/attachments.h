/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of the namespace's attachments, on which a change can be tried. */
#ifndef CUCKOOCTL_ATTACHMENTS_H
#define CUCKOOCTL_ATTACHMENTS_H

#include "io/message.h"
#include "text/model.h"

/* In the kernel's order, which decides among those of one hook and priority. */
struct attachments {
	struct cuckoo_attach *at;
	size_t count;
};

#define DECLARE_ATTACHMENTS(name) \
	struct attachments name __cleanup(attachments_free) = {}

/* Returns an exit status. */
int attachments_read(struct attachments *list);
void attachments_copy(struct attachments *to, const struct attachments *from);
void attachments_free(struct attachments *list);

/* Into the order that packets meet them. Try any change before that. */
void attachments_sort(struct attachments *list);

/* The one with the set, hook, device and name of @attach, or NULL. */
struct cuckoo_attach *attachments_find(const struct attachments *list,
				       const struct cuckoo_attach *attach);

/* For many such questions. Its attachments must stay where they are. */
struct attachment_index {
	void *root;
};

#define DECLARE_ATTACHMENT_INDEX(name, list)                            \
	struct attachment_index name __cleanup(attachment_index_free) = \
		attachment_index_of(list)

struct attachment_index attachment_index_of(const struct attachments *list);
/* Returns the one that is there with its identity already, or else @attach. */
const struct cuckoo_attach *
attachment_index_add(struct attachment_index *index,
		     const struct cuckoo_attach *attach);
const struct cuckoo_attach *
attachment_index_find(const struct attachment_index *index,
		      const struct cuckoo_attach *attach);
void attachment_index_free(struct attachment_index *index);

/* For a list that only this has filled. */
void attachments_append(struct attachments *list,
			const struct cuckoo_attach *attach);
/* Does to @list what CUCKOO_ATTACH does. */
void attachments_put(struct attachments *list,
		     const struct cuckoo_attach *attach);
/* And what CUCKOO_DETACH does. Returns whether any went. */
bool attachments_take(struct attachments *list,
		      const struct cuckoo_detach *which);
void attachments_remove(struct attachments *list, struct cuckoo_attach *attach);

/* For CUCKOO_DETACH, with the set, hook, device and name of @attach. */
struct cuckoo_detach detach_request(const struct cuckoo_attach *attach,
				    __u32 flags);

/* "prerouting" or "ingress on eth0", into TEXT_MAX bytes. */
const char *place_format(char *out, const struct cuckoo_attach *attach);
#define PLACE(attach) place_format(TEXT_BUFFER, attach)
#define DEV(dev) dev_format(TEXT_BUFFER, dev)

/* "'geo' at input", or with its name, "'geo' (ssh) at input". */
const char *attachment_label(char *out, const struct cuckoo_attach *attach);
#define LABEL(attach) attachment_label(TEXT_BUFFER, attach)

#endif
