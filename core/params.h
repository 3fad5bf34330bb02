/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table's build-time parameters. The module ships these defaults; the lab
 * and the tests build the rest of the cuckoo family by defining others.
 */
#ifndef CUCKOO_PARAMS_H
#define CUCKOO_PARAMS_H

/* Buckets that a key may live in: 2, 3 or 4. */
#ifndef CUCKOO_WAYS
#define CUCKOO_WAYS 2
#endif

/* Slots in a bucket: 1, 2, 4 or 8. Eight tags fill the word that is compared. */
#ifndef CUCKOO_SLOTS
#define CUCKOO_SLOTS 8
#endif

/* Buckets that one search may visit. Its queue is then at most 32 KiB. */
#ifndef CUCKOO_SEARCH_HOPS
#define CUCKOO_SEARCH_HOPS 4096
#endif

/* With 64 shards a rebuild is a short pause, and their pointers stay cached. */
#ifndef CUCKOO_SHARD_BITS
#define CUCKOO_SHARD_BITS 6
#endif
#define CUCKOO_SHARDS (1U << CUCKOO_SHARD_BITS)

/*
 * The load, in percent, past which a shard grows: a few points under the shape's
 * threshold, where paths get long. With 100 it grows only for want of a path.
 */
#ifndef CUCKOO_LOAD_MAX
#if CUCKOO_WAYS * CUCKOO_SLOTS == 2
#define CUCKOO_LOAD_MAX 45
#elif CUCKOO_WAYS * CUCKOO_SLOTS <= 4
#define CUCKOO_LOAD_MAX 84
#else
#define CUCKOO_LOAD_MAX 95
#endif
#endif

/* A lookup's passes with no lock. If writers spoil them all, it takes theirs. */
#define CUCKOO_PASSES 3

/* The longest key: MACs, VLAN and protocol, ports, two IPv6 addresses, a device. */
#define CUCKOO_KEY_WORDS 18
#define CUCKOO_VALUE_WORDS 5

/* The points at which a test can run the other side of a race. */
enum cuckoo_pause {
	CUCKOO_PAUSE_READ, /* a reader, after the tags of each bucket */
	CUCKOO_PAUSE_PROBE, /* a reader, before each prefix length */
	CUCKOO_PAUSE_MOVE, /* a writer, after each eviction */
	CUCKOO_PAUSE_COPY, /* a rebuild, after each few slots */
};

#ifndef cuckoo_pause
#define cuckoo_pause(where) ((void)(where))
#endif

/* Lets a test make the hash as bad as it likes. */
#ifndef cuckoo_spoil
#define cuckoo_spoil(hash) (hash)
#endif

#endif
