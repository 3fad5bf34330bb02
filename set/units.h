/* SPDX-License-Identifier: GPL-2.0 */
/* What a meter counts in. The tool shares this. */
#ifndef CUCKOO_UNITS_H
#define CUCKOO_UNITS_H

#include "include/uapi/linux/cuckoo.h"

/* The bits in one of an &enum cuckoo_unit; 0 for packets, and for no unit at all. */
static inline __u64 cuckoo_unit_bits(__u8 unit)
{
	static const __u64 bits[] = {
		[CUCKOO_UNIT_BIT] = 1,
		[CUCKOO_UNIT_KBIT] = 1000,
		[CUCKOO_UNIT_MBIT] = 1000000,
		[CUCKOO_UNIT_GBIT] = 1000000000,
		[CUCKOO_UNIT_BYTE] = 8,
		[CUCKOO_UNIT_KB] = 8000,
		[CUCKOO_UNIT_KIB] = 8ULL << 10,
		[CUCKOO_UNIT_MB] = 8000000,
		[CUCKOO_UNIT_MIB] = 8ULL << 20,
		[CUCKOO_UNIT_GB] = 8000000000,
		[CUCKOO_UNIT_GIB] = 8ULL << 30,
		[CUCKOO_UNIT_TB] = 8000000000000,
		[CUCKOO_UNIT_TIB] = 8ULL << 40,
	};

	return unit <= CUCKOO_UNIT_TIB ? bits[unit] : 0;
}

/* A meter's burst, in packets or in bytes. */
static inline __u64 cuckoo_burst(const struct cuckoo_spec *spec)
{
	return spec->burst * (cuckoo_unit_bits(spec->burst_unit) / 8 ?: 1);
}

#endif
