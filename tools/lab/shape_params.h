/* SPDX-License-Identifier: GPL-2.0 */
/* Included ahead of a shape's files: puts two parameters under shape_knobs. */
#ifndef LAB_SHAPE_PARAMS_H
#define LAB_SHAPE_PARAMS_H

#define CUCKOO_SHARD_BITS 0
#define cuckoo_spoil(hash) shape_spoil(hash)

#include "core/params.h"

enum {
	SHAPE_LOAD_MAX = CUCKOO_LOAD_MAX
};

#undef CUCKOO_LOAD_MAX
#define CUCKOO_LOAD_MAX (shape_knobs.never_grow ? 100 : SHAPE_LOAD_MAX)

static inline u64 shape_spoil(u64 hash);

#include "shape.h"

static inline u64 shape_spoil(u64 hash)
{
	return shape_knobs.constant_hash ? 1 : hash;
}

#endif
