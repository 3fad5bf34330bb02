/* SPDX-License-Identifier: GPL-2.0 */
/* The buckets of one shard, and how a key is found in them. */
#ifndef CUCKOO_ARRAY_H
#define CUCKOO_ARRAY_H

#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/prefetch.h>

#include "core/hash.h"

/* A bucket's tags, slot 0 in the low byte. A free slot's is 0, and none is 1. */
#if CUCKOO_SLOTS == 8
#define cuckoo_tags u64
#elif CUCKOO_SLOTS == 4
#define cuckoo_tags u32
#elif CUCKOO_SLOTS == 2
#define cuckoo_tags u16
#elif CUCKOO_SLOTS == 1
#define cuckoo_tags u8
#endif

#define CUCKOO_EACH_TAG(byte) ((cuckoo_tags)0x0101010101010101ULL * (u64)(byte))
#define CUCKOO_NOWHERE U32_MAX

/* Zero words at the end of a value take no room. */
struct cuckoo_value {
	u32 words[CUCKOO_VALUE_WORDS];
};

/**
 * struct cuckoo_array - describes one allocation of slots and tags
 * @tags: a word for each bucket. The slots, each a key and a value, lie below it
 *	in falling order of their index, bucket * CUCKOO_SLOTS + slot.
 * @salt: makes this array's buckets and tags unlike its predecessor's
 * @way_buckets: buckets in each way's own part. With none, nothing is allocated,
 *	and @tags points to an empty bucket.
 * @key_words: the key's share of a slot
 * @slot_words: all of a slot
 * @keyed: keys are placed by SipHash, since strangers choose them
 * @count: slots in use
 * @wide: those of them whose last word is not zero
 */
struct cuckoo_array {
	cuckoo_tags *tags;
	u64 salt;
	u32 way_buckets;
	u8 key_words;
	u8 slot_words;
	bool keyed;
	u32 count;
	u32 wide;
};

/* Where a key may be in one array. */
struct cuckoo_candidates {
	u32 buckets[CUCKOO_WAYS];
	u8 tag;
};

static __always_inline u32 cuckoo_array_buckets(const struct cuckoo_array *array)
{
	return array->way_buckets * CUCKOO_WAYS;
}

static inline u32 cuckoo_array_capacity(const struct cuckoo_array *array)
{
	return cuckoo_array_buckets(array) * CUCKOO_SLOTS;
}

static __always_inline u32 *cuckoo_array_slot(const struct cuckoo_array *array,
					      u32 index)
{
	return (u32 *)array->tags - ((size_t)index + 1) * array->slot_words;
}

static inline u8 cuckoo_array_tag(const struct cuckoo_array *array, u32 index)
{
	return READ_ONCE(array->tags[index / CUCKOO_SLOTS]) >>
	       index % CUCKOO_SLOTS * 8;
}

/*
 * Each 64 bits of salted hash give two buckets. Scaling uses the top bits of each
 * half, which leaves the lowest byte for the tag. The multipliers are the
 * fractions of the golden ratio and of pi.
 */
static __always_inline void
cuckoo_array_candidates(const struct cuckoo_array *array, u64 hash,
			struct cuckoo_candidates *candidates)
{
	u64 mixed[] = {
		cuckoo_fold(hash ^ array->salt, 0x9e3779b97f4a7c15ULL),
		cuckoo_fold(hash ^ array->salt, 0x243f6a8885a308d3ULL),
	};
	u32 way, n = array->way_buckets;

	for (way = 0; way < CUCKOO_WAYS; way++)
		candidates->buckets[way] =
			way * n +
			cuckoo_scale(mixed[way / 2] >> way % 2 * 32, n);
	candidates->tag = max_t(u32, mixed[0] & 0xff, 2);
}

/*
 * Sets the top bit of each byte of @tags that equals @tag. A match borrows from the
 * byte above, and marks that too if it is @tag ^ 1. Comparing keys weeds those
 * out, unless the slot is free or a free one is sought: hence no tag is 1.
 */
static __always_inline u64 cuckoo_tags_match(u64 tags, u8 tag)
{
	u64 differ = tags ^ CUCKOO_EACH_TAG(tag);

	return (differ - CUCKOO_EACH_TAG(1)) & ~differ & CUCKOO_EACH_TAG(0x80);
}

static __always_inline u32 cuckoo_tags_free(u64 tags)
{
	return (cuckoo_tags_match(tags, 0) >> 7) * 0x0101010101010101ULL >> 56;
}

/*
 * Returns the key's index, or CUCKOO_NOWHERE. The matches of all ways are merged
 * into one word, bit slot * 8 + way, so that a miss is one predictable branch and
 * no branch asks which bucket holds a hit.
 */
static __always_inline u32
cuckoo_array_find(const struct cuckoo_array *array,
		  const struct cuckoo_candidates *candidates, const u32 *key,
		  unsigned int words)
{
	unsigned int way, i;
	u64 matches = 0;

	for (way = 0; way < CUCKOO_WAYS; way++) {
		u64 tags = READ_ONCE(array->tags[candidates->buckets[way]]);

		matches |= cuckoo_tags_match(tags, candidates->tag) >>
			   (7 - way);
		cuckoo_pause(CUCKOO_PAUSE_READ);
	}
	for (; matches; matches &= matches - 1) {
		unsigned int bit = __ffs64(matches);
		u32 index = candidates->buckets[0], differ = 0;
		const u32 *slot;

		for (way = 1; way < CUCKOO_WAYS; way++)
			index += (candidates->buckets[way] - index) &
				 -(bit % 8 == way);
		index = index * CUCKOO_SLOTS + bit / 8;
		slot = cuckoo_array_slot(array, index);
#pragma GCC unroll 18
		for (i = 0; i < words; i++)
			differ |= READ_ONCE(slot[i]) ^ key[i];
		if (!differ)
			return index;
	}
	return CUCKOO_NOWHERE;
}

static __always_inline void cuckoo_array_value(const struct cuckoo_array *array,
					       u32 index, unsigned int words,
					       struct cuckoo_value *value)
{
	const u32 *slot = cuckoo_array_slot(array, index);
	unsigned int i;

	/* Constant indices keep a value in registers, and most have no words. */
	*value = (struct cuckoo_value){};
#pragma GCC unroll 5
	for (i = 0; i < CUCKOO_VALUE_WORDS; i++) {
		if (words + i >= array->slot_words)
			break;
		value->words[i] = READ_ONCE(slot[words + i]);
	}
}

/* Asks for one @slot of each bucket, while the tags are still on their way. */
static __always_inline void
cuckoo_array_prefetch(const struct cuckoo_array *array,
		      const struct cuckoo_candidates *candidates, u32 slot)
{
	unsigned int way;

	for (way = 0; way < CUCKOO_WAYS; way++)
		prefetch(cuckoo_array_slot(
			array, candidates->buckets[way] * CUCKOO_SLOTS + slot));
}

/* The words of @value up to the last that is not zero. */
static inline unsigned int cuckoo_value_width(const struct cuckoo_value *value)
{
	unsigned int words = CUCKOO_VALUE_WORDS;

	while (words && !value->words[words - 1])
		words--;
	return words;
}

#endif
