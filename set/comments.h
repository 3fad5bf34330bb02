/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The comments of a set's entries, each stored once. An entry holds a number, and
 * with it a reference. The number 0 is the empty comment, and is taken by all.
 */
#ifndef CUCKOO_COMMENTS_H
#define CUCKOO_COMMENTS_H

#include <linux/rbtree.h>

#include "set/pool.h"

struct cuckoo_comments {
	struct cuckoo_pool pool; /* from number to comment */
	spinlock_t lock; /* the rest, and the references; outside the cells' */
	struct rb_root tree; /* from text to comment */
};

/* Whether @text, of CUCKOO_TEXT_SIZE bytes, is a text as the ABI defines one. */
bool cuckoo_text_valid(const char *text);

/* Returns a reference to the comment, or the allocator's error. It sleeps. */
int cuckoo_comments_get(struct cuckoo_comments *comments, const char *text);

/* These never sleep. The first takes one more reference. */
void cuckoo_comments_hold(struct cuckoo_comments *comments, u32 number);
void cuckoo_comments_put(struct cuckoo_comments *comments, u32 number);
/* It lasts while a reference does, or the RCU section that read the number. */
const char *cuckoo_comments_text(const struct cuckoo_comments *comments,
				 u32 number);

void cuckoo_comments_init(struct cuckoo_comments *comments,
			  struct cuckoo_account *account);
/* Frees those that have references too. No reader or writer may be left. */
void cuckoo_comments_destroy(struct cuckoo_comments *comments);

#endif
