/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table's hash: 64 bits from a key of whole words and a random secret.
 *
 * It need not resist analysis as a chained table's must. A lookup reads the same
 * buckets whatever the keys are, so the worst that chosen keys can do is cause
 * a rebuild. It must be sound on dense keys, such as all of a /16. Where packets
 * add the keys, it chooses only the shard, and SipHash the buckets.
 */
#ifndef CUCKOO_HASH_H
#define CUCKOO_HASH_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "core/params.h"

/* The two halves of the 128-bit product, XORed: every bit depends on all. */
static __always_inline u64 cuckoo_fold(u64 a, u64 b)
{
#if defined(__x86_64__) || \
	(defined(CONFIG_ARCH_SUPPORTS_INT128) && defined(__SIZEOF_INT128__))
	__uint128_t product = (__uint128_t)a * b;

	return (u64)product ^ (u64)(product >> 64);
#else
	u64 low = (u64)(u32)a * (u32)b;
	u64 left = (a >> 32) * (u32)b + (low >> 32);
	u64 right = (u32)a * (b >> 32) + (u32)left;
	u64 high = (a >> 32) * (b >> 32) + (left >> 32) + (right >> 32);

	return (right << 32 | (u32)low) ^ high;
#endif
}

/* Maps 32 random bits onto [0, @range) without dividing. */
static __always_inline u32 cuckoo_scale(u32 random, u32 range)
{
	return (u64)random * range >> 32;
}

struct cuckoo_secret {
	u64 words[(CUCKOO_KEY_WORDS + 3) / 4][2];
};

/*
 * One multiplication for every 16 bytes, each with secrets of its own. A short
 * last block wraps around, so that both factors always depend on the key: with
 * one of them constant, consecutive keys would have evenly spaced hashes.
 */
static __always_inline u64 cuckoo_hash(const struct cuckoo_secret *secret,
				       const u32 *key, unsigned int words)
{
	unsigned int block;
	u64 hash = 0;

#pragma GCC unroll 5
	for (block = 0; block * 4 < words; block++, key += 4) {
		unsigned int left = words - block * 4;
		u64 a = key[0], b;

		if (left > 1)
			a |= (u64)key[1] << 32;
		if (left > 3)
			b = key[2] | (u64)key[3] << 32;
		else if (left > 2)
			b = key[2] | a << 32;
		else
			b = a << 32 | a >> 32;
		hash += cuckoo_fold(a ^ secret->words[block][0],
				    b ^ secret->words[block][1]);
	}
	return cuckoo_spoil(hash);
}

#endif
