// SPDX-License-Identifier: GPL-2.0
/*
 * Hosts and narrow prefixes go by the /28 or the /64 that they lie in. That hashes to
 * four bits of one 64-bit word, its gate, whatever its lane is. Nearly every packet
 * finds one of those clear, and is done after one read.
 *
 * For the rest, blocks of 32 bytes tell the lanes apart. A key hashes to a block, and to
 * a rotation for each of its eight words. A key of lane N sets bit N of every word, so
 * rotated:
 *
 *	word 0, turned back by 13	..1..1.1...1
 *	word 1, turned back by 2	.11....1.1..
 *	...
 *	word 7, turned back by 27	1...1..1....
 *	ANDed				.......1....	only lane 4 may hold it
 *
 * So one read answers for every lane, and a hit is led straight to its set. The
 * lanes share all the bits, so a small set takes no more than its part.
 *
 * Wider prefixes are few, and go in a bitmap of the address space for each family.
 * A set bit stands for the lanes that have any in its district. The gate and the bit
 * do not depend on each other, and one that no lane needs is not read.
 */
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/random.h>

#include "set/bloom.h"

/* It is made afresh once this share of its keys have come or gone, */
#define CHANGE_SHARE 8
#define CHANGE_MIN 32
/* so that these bits for each key never come to more than 3 bytes. */
#define BITS_MAX 21

/*
 * Bits for each key. One lane needs no blocks, and one address in 80 passes its gate.
 * With several, it is one in 50 at worst, and the blocks turn 49 of 50 away from a lane.
 */
#define LONE_GATE_BITS 12
#define GATE_BITS 10
#define BLOCK_BITS 9

/* The finest bitmap has a bit for each IPv4 /20, and takes 128 KiB. */
#define WIDE_BITS 512
#define ORDER_MIN 9
#define ORDER_MAX 20
/* With several lanes, districts add a quarter to it. With one, it is one district. */
#define DISTRICT_ORDER 7

/* A prefix that spans more than an eighth of the bitmap is vast. */
#define VAST_ORDER 3

static bool word_mark(u32 *word, u32 bits)
{
	u32 old = *word;

	WRITE_ONCE(*word, old | bits);
	return bits & ~old;
}

/* Packets read the word's cache line, so it is written only when it must be. */
static bool lane_mark(u32 *lanes, u32 lane)
{
	return !(*lanes & lane) && word_mark(lanes, lane);
}

static bool narrow_mark(struct cuckoo_bloom *bloom, u32 lane, const u8 *address,
			bool v6)
{
	u64 hash = cuckoo_bloom_hash(bloom, address, v6);
	u64 *gate = cuckoo_bloom_gate(bloom, hash),
	    bits = cuckoo_bloom_gate_bits(hash);
	u32 *block = cuckoo_bloom_block(bloom, &hash);
	bool new = bits & ~*gate;
	unsigned int i;

	WRITE_ONCE(*gate, *gate | bits);
	lane_mark(&bloom->families[v6].narrow, lane);
	if (!bloom->blocks)
		return new;
#pragma GCC unroll 8
	for (i = 0; i < CUCKOO_BLOCK_WORDS; i++, hash >>= 5)
		new |= word_mark(&block[i], rol32(lane, hash & 31));
	return new;
}

static bool wide_mark(struct cuckoo_bloom *bloom, u32 lane, const u8 *address,
		      bool v6, unsigned int host_bits)
{
	struct cuckoo_bloom_family *family = &bloom->families[v6];
	int length = (v6 ? 128 : 32) - host_bits, order = family->order;
	int span_order = max((v6 ? 32 : order) - length, 0);
	u32 bit, span, i, *bitmap = bloom->words + family->start;
	u8 first[4];
	bool new = false;

	if (span_order > order - VAST_ORDER || (v6 && length < 16))
		return lane_mark(&family->vast, lane);
	put_unaligned_be32(get_unaligned_be32(address) &
				   U32_MAX << max(32 - length, 0),
			   first);
	bit = cuckoo_bloom_bit(bloom, first, v6);
	span = 1U << span_order;
	for (i = 0; i < span; i += 32)
		new |= lane_mark(
			cuckoo_bloom_district(bloom, family,
					      (bit + i) & ((1U << order) - 1)),
			lane);
	if (span < 32)
		new |= word_mark(&bitmap[bit / 32], ((1U << span) - 1)
							    << bit % 32);
	for (; span >= 32; span -= 32, bit += 32)
		new |= word_mark(&bitmap[(bit & ((1U << order) - 1)) / 32],
				 U32_MAX);
	lane_mark(&family->wide, lane);
	return new;
}

u32 cuckoo_bloom_mark(struct cuckoo_bloom *bloom, u32 lane, const u8 *address,
		      bool v6, unsigned int host_bits)
{
	if (!cuckoo_bloom_is_wide(v6, host_bits))
		return narrow_mark(bloom, lane, address, v6);
	return wide_mark(bloom, lane, address, v6, host_bits) *
	       bloom->wide_cost[v6];
}

static u32 family_words(const struct cuckoo_bloom_family *family)
{
	return (1U << family->order) / 32 +
	       (1U << (family->order - family->district));
}

static size_t words_size(const struct cuckoo_bloom *bloom)
{
	const struct cuckoo_bloom_family *last = &bloom->families[1];

	return ((size_t)last->start + family_words(last)) * sizeof(u32);
}

/*
 * Each bitmap has half a bit a key even with no prefix, to take those that come.
 * The families share what else the narrow keys leave, by their numbers.
 */
static void bloom_lay_out(struct cuckoo_bloom *bloom,
			  const struct cuckoo_census *census)
{
	unsigned long wide = census->wide[0] + census->wide[1];
	bool shared = hweight32(census->lanes) > 1;
	u64 left, narrow = (u64)census->narrow + CHANGE_MIN;
	unsigned int v6, bits = shared ? GATE_BITS : LONE_GATE_BITS;
	u32 start;

	bloom->keys = census->narrow + wide;
	bloom->credit = bloom->keys / CHANGE_SHARE + CHANGE_MIN;
	/* Whole blocks of them, so that no block straddles two cache lines. */
	bloom->gates = narrow * bits / (CUCKOO_BLOCK_WORDS * 32) *
		       CUCKOO_BLOCK_WORDS / 2;
	bloom->blocks =
		shared ? narrow * BLOCK_BITS / (CUCKOO_BLOCK_WORDS * 32) : 0;
	bits += shared ? BLOCK_BITS : 0;
	start = 2 * bloom->gates + bloom->blocks * CUCKOO_BLOCK_WORDS;
	left = (u64)bloom->keys * (BITS_MAX - 1) - (u64)census->narrow * bits;
	for (v6 = 0; v6 < 2; v6++) {
		struct cuckoo_bloom_family *family = &bloom->families[v6];
		u64 share = div64_u64(left * census->wide[v6], wide ?: 1);
		u64 size = min((u64)census->wide[v6] * WIDE_BITS, share) +
			   bloom->keys / 2;

		size -= shared ? div_u64(size, 5) : 0;
		family->start = start;
		family->order = ilog2(
			clamp_t(u64, size, 1U << ORDER_MIN, 1U << ORDER_MAX));
		family->district = shared ? DISTRICT_ORDER : family->order;
		start += family_words(family);
		bloom->wide_cost[v6] = DIV_ROUND_UP(
			bloom->credit,
			census->wide[v6] / 4 +
				(1UL << family->order) / WIDE_BITS);
	}
}

struct cuckoo_bloom *cuckoo_bloom_new(struct cuckoo_account *account,
				      const struct cuckoo_census *census,
				      const struct cuckoo_bloom *old)
{
	size_t replaced = old ? cuckoo_memory_size(words_size(old)) : 0;
	struct cuckoo_bloom *bloom, plan = { .blind = U32_MAX };

	bloom_lay_out(&plan, census);
	plan.salt = get_random_u64();
	plan.words = cuckoo_alloc(account, words_size(&plan), replaced);
	if (IS_ERR(plan.words))
		return ERR_CAST(plan.words);
	bloom = cuckoo_alloc(account, sizeof(*bloom), old ? SIZE_MAX : 0);
	if (IS_ERR(bloom))
		cuckoo_free(account, plan.words, words_size(&plan));
	else
		*bloom = plan;
	return bloom;
}

static void bloom_free_rcu(struct rcu_head *rcu)
{
	struct cuckoo_bloom *bloom =
		container_of(rcu, struct cuckoo_bloom, rcu);

	cuckoo_free(NULL, bloom->words, words_size(bloom));
	cuckoo_free(NULL, bloom, sizeof(*bloom));
}

void cuckoo_bloom_retire(struct cuckoo_account *account,
			 struct cuckoo_bloom *bloom)
{
	if (!bloom)
		return;
	cuckoo_uncharge(account, words_size(bloom));
	cuckoo_uncharge(account, sizeof(*bloom));
	call_rcu(&bloom->rcu, bloom_free_rcu);
}
