/* SPDX-License-Identifier: GPL-2.0 */
/* Figures that follow from a set's struct cuckoo_stats. */
#ifndef CUCKOOCTL_SHAPE_H
#define CUCKOOCTL_SHAPE_H

#include <linux/cuckoo.h>
#include <stdint.h>

struct shape {
	uint64_t buckets;
	uint64_t slots;
	uint64_t used;
};

static inline double share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / whole : 0;
}

static inline struct shape shape_of(const struct cuckoo_stats *stats)
{
	struct shape shape = {};

	for (__u32 i = 0; i <= stats->bucket_slots; i++) {
		shape.buckets += stats->occupancy[i];
		shape.used += i * stats->occupancy[i];
	}
	shape.slots = shape.buckets * stats->bucket_slots;
	return shape;
}

/*
 * A stranger meets the fingerprints in two buckets, each of which equals its
 * own once in 2^bits - 1 times: no fingerprint is 0.
 */
static inline double false_positive_rate(const struct cuckoo_stats *stats,
					 __u32 bits, uint64_t keys)
{
	return 2 * share(keys, shape_of(stats).buckets) / ((1U << bits) - 1);
}

#endif
