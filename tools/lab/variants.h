/* SPDX-License-Identifier: GPL-2.0 */
/* Other hashes and another search, which take the place of the module's by name. */
#ifndef LAB_VARIANTS_H
#define LAB_VARIANTS_H

#include "core/hash.h"
#include "core/path.h"

#define CUCKOO_SEARCH_BFS 1
#define CUCKOO_SEARCH_WALK 2
#ifndef CUCKOO_SEARCH
#define CUCKOO_SEARCH CUCKOO_SEARCH_BFS
#endif

#define CUCKOO_HASH_FOLD 1
#define CUCKOO_HASH_SIPHASH 2
#define CUCKOO_HASH_TABULATION 3
#ifndef CUCKOO_HASH
#define CUCKOO_HASH CUCKOO_HASH_FOLD
#endif

#if CUCKOO_HASH != CUCKOO_HASH_FOLD
#define cuckoo_secret lab_secret
#define cuckoo_hash lab_hash
#endif

#if CUCKOO_HASH == CUCKOO_HASH_SIPHASH

struct cuckoo_secret {
	siphash_key_t key;
};

static __always_inline u64 cuckoo_hash(const struct cuckoo_secret *secret,
				       const u32 *key, unsigned int words)
{
	return cuckoo_spoil(siphash(key, words * sizeof(*key), &secret->key));
}

#elif CUCKOO_HASH == CUCKOO_HASH_TABULATION

struct cuckoo_secret {
	u64 rows[CUCKOO_KEY_WORDS * sizeof(u32)][256];
};

static __always_inline u64 cuckoo_hash(const struct cuckoo_secret *secret,
				       const u32 *key, unsigned int words)
{
	const u8 *bytes = (const u8 *)key;
	unsigned int i;
	u64 hash = 0;

	for (i = 0; i < words * sizeof(*key); i++)
		hash ^= secret->rows[i][bytes[i]];
	return cuckoo_spoil(hash);
}

#endif

#if CUCKOO_SEARCH == CUCKOO_SEARCH_WALK
#define cuckoo_path_find lab_path_find

/*
 * Finds a path by a random walk from each root in turn. Nothing has moved yet, so a
 * walk that meets itself drops the loop that it made.
 */
static __always_inline int cuckoo_path_find(struct cuckoo_path *path,
					    const struct cuckoo_graph *graph,
					    const void *store, const u32 *roots)
{
	u32 way, steps, length, seen, others[CUCKOO_WAYS_MAX];
	struct cuckoo_hop hop;
	int ret;

	for (way = 0; way < graph->ways; way++) {
		hop = (struct cuckoo_hop){ roots[way], CUCKOO_HOP_ROOT, 0 };
		length = 0;
		for (steps = 0; steps < CUCKOO_SEARCH_HOPS; steps++) {
			u32 random = get_random_u32();

			for (seen = 0; seen < length; seen++)
				if (path->hops[seen].bucket == hop.bucket)
					break;
			if (seen == length) {
				ret = cuckoo_path_try(path, graph, store, hop,
						      seen);
				if (ret)
					return min(ret, 0);
			}
			length = seen + 1;
			hop.from = seen;
			hop.slot = random % graph->slots;
			graph->others(store, hop.bucket, hop.slot, others);
			hop.bucket = others[(random >> 8) % (graph->ways - 1)];
		}
	}
	return -ENOSPC;
}

#endif
#endif
