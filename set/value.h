/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the words of a table's value mean. An entry has those of these that it
 * uses, in this order, and zero after them. So a plain entry takes no room.
 *
 *	0  | second:31			the last that it lives
 *	10 | cell:30			its counts, in set/pool.h
 *	11 | type:3 | comment:27	its own action, and set/comments.h
 *	mark, ~mask			if that action is a mark
 *
 * An expiry is always first, where one store renews it. Any other first word
 * reads as a second that never comes.
 */
#ifndef CUCKOO_VALUE_H
#define CUCKOO_VALUE_H

#include <linux/ktime.h>

#include "cuckoo_table.h"
#include "include/uapi/linux/cuckoo.h"

#define CUCKOO_WORD_CELL 0x80000000U
#define CUCKOO_WORD_OWN 0xc0000000U
#define CUCKOO_CELL_MAX 0x3fffffffU
#define CUCKOO_COMMENT_BITS 27
#define CUCKOO_COMMENT_MAX ((1U << CUCKOO_COMMENT_BITS) - 1)

/* Seconds of boot time, so that neither suspend nor a new date changes a ban. */
static inline u32 cuckoo_now(void)
{
	return ktime_get_boottime_seconds();
}

/* A value, unpacked. Each member is zero in an entry that lacks it. */
struct cuckoo_attrs {
	u32 expiry;
	u32 cell;
	u32 comment;
	struct cuckoo_action action;
};

static __always_inline bool
cuckoo_value_expired(const struct cuckoo_value *value)
{
	s32 expiry = value->words[0];

	return expiry > 0 && (u32)expiry < cuckoo_now();
}

/* Returns 0 for an entry that lives for ever. */
static __always_inline u32 cuckoo_value_expiry(const struct cuckoo_value *value)
{
	u32 word = value->words[0];

	return word < CUCKOO_WORD_CELL ? word : 0;
}

/* Constant indices keep a value in registers. */
static __always_inline u32 cuckoo_value_shift(struct cuckoo_value *value)
{
	u32 first = value->words[0];

	value->words[0] = value->words[1];
	value->words[1] = value->words[2];
	value->words[2] = value->words[3];
	value->words[3] = value->words[4];
	return first;
}

static __always_inline struct cuckoo_attrs
cuckoo_value_unpack(const struct cuckoo_value *value)
{
	struct cuckoo_value rest = *value;
	struct cuckoo_attrs attrs = {};

	if (!rest.words[0])
		return attrs;
	if (cuckoo_value_expiry(&rest))
		attrs.expiry = cuckoo_value_shift(&rest);
	if ((rest.words[0] & CUCKOO_WORD_OWN) == CUCKOO_WORD_CELL)
		attrs.cell = cuckoo_value_shift(&rest) & CUCKOO_CELL_MAX;
	attrs.comment = rest.words[0] & CUCKOO_COMMENT_MAX;
	attrs.action.type = rest.words[0] >> CUCKOO_COMMENT_BITS & 7;
	if (attrs.action.type == CUCKOO_ACTION_MARK) {
		attrs.action.mark = rest.words[1];
		attrs.action.mask = ~rest.words[2];
	}
	return attrs;
}

/* Whether two values count in one place. */
static __always_inline bool cuckoo_value_same_cell(const struct cuckoo_value *a,
						   const struct cuckoo_value *b)
{
	return cuckoo_value_unpack(a).cell == cuckoo_value_unpack(b).cell;
}

static inline struct cuckoo_value
cuckoo_value_pack(const struct cuckoo_attrs *attrs)
{
	u32 own = attrs->action.type << CUCKOO_COMMENT_BITS | attrs->comment;
	struct cuckoo_value value = {};
	u32 *word = value.words;

	if (attrs->expiry)
		*word++ = attrs->expiry;
	if (attrs->cell)
		*word++ = CUCKOO_WORD_CELL | attrs->cell;
	if (own)
		*word++ = CUCKOO_WORD_OWN | own;
	if (attrs->action.type == CUCKOO_ACTION_MARK) {
		*word++ = attrs->action.mark;
		*word = ~attrs->action.mask;
	}
	return value;
}

#endif
