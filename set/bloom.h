/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Bloom filter says which of 32 lanes may hold an address. It never leaves out one that
 * does, and it forgets nothing. set/bloom.c tells how it works.
 *
 * Asking takes no lock, and may run beside marking. Marks take turns.
 */
#ifndef CUCKOO_BLOOM_H
#define CUCKOO_BLOOM_H

#include <asm/byteorder.h>
#include <linux/bitops.h>
#include <linux/rcupdate.h>

#include "core/compat.h"
#include "core/hash.h"
#include "core/memory.h"

#define CUCKOO_LANES 32
#define CUCKOO_BLOCK_WORDS 8
#define CUCKOO_GATE_BITS 4 /* that a key sets */

/**
 * struct cuckoo_bloom_family - a Bloom filter's part for IPv4, or for IPv6
 * @narrow: the lanes that have marks in the blocks
 * @wide: those that have marks in the bitmap
 * @vast: those with a prefix that would have filled too much of it
 * @start: the bitmap's first word
 * @order: the base 2 logarithm of its bits
 * @district: likewise, of the bits that share a word of lanes. Those words follow it.
 */
struct cuckoo_bloom_family {
	u32 narrow;
	u32 wide;
	u32 vast;
	u32 start;
	u16 order;
	u16 district;
};

/**
 * struct cuckoo_bloom - most packets read only its first cache line
 * @words: the gates, the blocks, and then the bitmaps
 * @salt: of the hash
 * @gates: how many there are
 * @blind: lanes that may hold anything. Clear one with a release.
 * @families: IPv4 and IPv6
 * @blocks: how many there are
 * @keys: how many it was made for
 * @credit: the change that it can take before it is worth making afresh
 * @wide_cost: what a wide prefix takes from @credit, where a narrow key takes 1
 * @rcu: frees it
 */
struct cuckoo_bloom {
	u32 *words;
	u64 salt;
	u32 gates;
	u32 blind;
	struct cuckoo_bloom_family families[2];

	u32 blocks;
	unsigned long keys;
	long credit;
	u32 wide_cost[2];
	struct rcu_head rcu;
};

/* What a Bloom filter is to be made for. */
struct cuckoo_census {
	unsigned long narrow;
	unsigned long wide[2];
	u32 lanes;
};

/* Whether a prefix is more than the /28 or the /64 that the blocks go by. */
static inline bool cuckoo_bloom_is_wide(bool v6, unsigned int host_bits)
{
	return host_bits > (v6 ? 64 : 4);
}

/* Its high half chooses a gate, and each six low bits choose a bit there. */
static __always_inline u64 cuckoo_bloom_hash(const struct cuckoo_bloom *bloom,
					     const u8 *address, bool v6)
{
	u64 network = v6 ? get_unaligned_le64(address) :
			   get_unaligned_be32(address) >> 4;

	/* The fraction of the golden ratio. */
	return cuckoo_fold(network ^ bloom->salt, 0x9e3779b97f4a7c15ULL);
}

static __always_inline u64 *cuckoo_bloom_gate(const struct cuckoo_bloom *bloom,
					      u64 hash)
{
	return (u64 *)bloom->words + cuckoo_scale(hash >> 32, bloom->gates);
}

static __always_inline u64 cuckoo_bloom_gate_bits(u64 hash)
{
	unsigned int i;
	u64 bits = 0;

#pragma GCC unroll 8
	for (i = 0; i < CUCKOO_GATE_BITS; i++, hash >>= 6)
		bits |= 1ULL << (hash & 63);
	return bits;
}

/* It makes *@hash afresh. Each five of its low bits then turn one of the words. */
static __always_inline u32 *cuckoo_bloom_block(const struct cuckoo_bloom *bloom,
					       u64 *hash)
{
	/* The fraction of pi. */
	*hash = cuckoo_fold(*hash, 0x243f6a8885a308d3ULL);
	return bloom->words + 2 * (size_t)bloom->gates +
	       (size_t)cuckoo_scale(*hash >> 32, bloom->blocks) *
		       CUCKOO_BLOCK_WORDS;
}

static __always_inline u32
cuckoo_bloom_block_lanes(const struct cuckoo_bloom *bloom, u64 hash)
{
	const u32 *block = cuckoo_bloom_block(bloom, &hash);
	u32 lanes = U32_MAX;
	unsigned int i;

	OPTIMIZER_HIDE_VAR(block); /* or each address is worked out anew */
#pragma GCC unroll 8
	for (i = 0; i < CUCKOO_BLOCK_WORDS; i++, hash >>= 5)
		lanes &= ror32(READ_ONCE(block[i]), hash & 31);
	return lanes;
}

/*
 * IPv4 goes by its top bits. Those hardly vary in IPv6, so there the first 16
 * scatter the next 16 by whole words, and a prefix is still an aligned run.
 */
static __always_inline u32 cuckoo_bloom_bit(const struct cuckoo_bloom *bloom,
					    const u8 *address, bool v6)
{
	u32 top = get_unaligned_be32(address),
	    order = bloom->families[v6].order;

	if (!v6)
		return top >> (32 - order);
	return (top + (top >> 16) * ((u32)bloom->salt | 1) * 32) &
	       ((1U << order) - 1);
}

/* The lanes that have a prefix near that bit. */
static __always_inline u32 *
cuckoo_bloom_district(const struct cuckoo_bloom *bloom,
		      const struct cuckoo_bloom_family *family, u32 bit)
{
	return bloom->words + family->start + (1U << family->order) / 32 +
	       (bit >> family->district);
}

static __always_inline u32 cuckoo_bloom_lanes(const struct cuckoo_bloom *bloom,
					      const u8 *address, bool v6)
{
	const struct cuckoo_bloom_family *family = &bloom->families[v6];
	/* Pairs with the release that follows a lane's marks. */
	u32 lanes = smp_load_acquire(&bloom->blind) | READ_ONCE(family->vast);
	u32 narrow = READ_ONCE(family->narrow), wide = READ_ONCE(family->wide);

	if (wide) {
		u32 bit = cuckoo_bloom_bit(bloom, address, v6);

		if (READ_ONCE(bloom->words[family->start + bit / 32]) >>
			    bit % 32 &
		    1)
			lanes |= READ_ONCE(
				*cuckoo_bloom_district(bloom, family, bit));
	}
	if (narrow) {
		u64 hash = cuckoo_bloom_hash(bloom, address, v6);

		if (cuckoo_bloom_gate_bits(hash) &
		    ~READ_ONCE(*cuckoo_bloom_gate(bloom, hash)))
			return lanes;
		if (bloom->blocks)
			narrow &= cuckoo_bloom_block_lanes(bloom, hash);
	}
	return lanes | narrow;
}

/* Returns an empty Bloom filter with every lane blind, or ERR_PTR(). @old may be NULL. */
struct cuckoo_bloom *cuckoo_bloom_new(struct cuckoo_account *account,
				      const struct cuckoo_census *census,
				      const struct cuckoo_bloom *old);
/* Frees it once readers have left, in the background. Takes NULL. */
void cuckoo_bloom_retire(struct cuckoo_account *account,
			 struct cuckoo_bloom *bloom);

/*
 * Enters a host or a prefix in @lane, which is a bit. The host bits of @address
 * do not matter. Returns the credit that this is worth: none if nothing was new.
 */
u32 cuckoo_bloom_mark(struct cuckoo_bloom *bloom, u32 lane, const u8 *address,
		      bool v6, unsigned int host_bits);

#endif
