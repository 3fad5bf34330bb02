/* SPDX-License-Identifier: GPL-2.0 */
/* The exact kind of set, for the files that share its work. */
#ifndef CUCKOO_EXACT_H
#define CUCKOO_EXACT_H

#include "set/kind.h"

/* An entry that a walk has come to, expired or not. Its shard is locked. */
struct cuckoo_visit {
	struct cuckoo_contents *contents;
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 part;
};

/* An error ends the walk. */
typedef int cuckoo_visit_fn(struct cuckoo_visit *visit, void *context);

int cuckoo_exact_walk_part(struct cuckoo_contents *contents, u32 part,
			   cuckoo_visit_fn *fn, void *context);
/* All the parts. If @killable, a fatal signal ends it with -EINTR. */
int cuckoo_exact_walk(struct cuckoo_contents *contents, bool killable,
		      cuckoo_visit_fn *fn, void *context);

/* Finds the live entry of @other with the key of @visit. Needs rcu_read_lock(). */
bool cuckoo_exact_twin(const struct cuckoo_visit *visit,
		       const struct cuckoo_contents *other,
		       struct cuckoo_attrs *attrs);

/* Gives back all that an entry had, once it has left its table. Never sleeps. */
void cuckoo_exact_release(struct cuckoo_contents *contents,
			  const struct cuckoo_value *value);
/* The same, but for its place in the count. */
void cuckoo_exact_retire(struct cuckoo_contents *contents,
			 const struct cuckoo_value *value);
/* In set/evict.c. Erases an entry if the set allows, and keeps its place. */
bool cuckoo_exact_evict(struct cuckoo_contents *contents);

/* For the table of operations: in set/exact_update.c, */
int cuckoo_exact_prepare(struct cuckoo_contents *contents,
			 const struct cuckoo_spec *spec);
void cuckoo_exact_settle(struct cuckoo_contents *contents);
int cuckoo_exact_compare(struct cuckoo_contents *live,
			 struct cuckoo_contents *staged,
			 struct cuckoo_compare *compare);
int cuckoo_exact_admit(struct cuckoo_contents *live,
		       struct cuckoo_contents *staged);
void cuckoo_exact_carry(struct cuckoo_contents *new,
			struct cuckoo_contents *old);

/* and in set/exact_check.c. */
int cuckoo_exact_info(struct cuckoo_contents *contents,
		      struct cuckoo_info *info);
const char *cuckoo_exact_check(struct cuckoo_contents *contents);
void cuckoo_exact_stats(struct cuckoo_contents *contents,
			struct cuckoo_bucket_stats *stats);
int cuckoo_exact_explain(struct cuckoo_contents *contents,
			 const struct cuckoo_packed *key,
			 struct cuckoo_insert_plan *plan);

#endif
