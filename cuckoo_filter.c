// SPDX-License-Identifier: GPL-2.0
/*
 * A cuckoo table that keeps a few bits of each key's hash and not the key. To
 * evict an entry it must then find the other bucket from the fingerprint alone:
 *
 *	other = (offset(fingerprint) - bucket) mod buckets
 *
 * That is its own inverse for any number of buckets; the usual XOR is so only for
 * a power of two. The number is even and the offset odd, so the two differ.
 *
 * Saved filters depend on buckets_for(), key_locate(), other_bucket() and the packing of
 * bucket_get(). None of them can change without a new format version.
 */
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/string.h>

#include "core/compat.h"
#include "cuckoo_filter.h"
#include "core/hash.h"

#define SLOTS CUCKOO_FILTER_SLOTS
#define BUCKETS_A_SECTION 256
#define BUCKETS_BETWEEN_RESCHEDS 65536

struct candidates {
	u32 buckets[2];
	u32 fingerprint;
};

/*
 * Full is 96% of the slots, two points under the load at which paths cease to
 * exist. Chance counts for more in a small filter, which the root makes up for.
 */
static u32 buckets_for(u64 capacity)
{
	u32 buckets = div_u64(capacity * 25, 96) + int_sqrt(capacity) / 4 + 4;

	return buckets + buckets % 2;
}

static u32 other_bucket(const struct cuckoo_filter *filter, u32 bucket,
			u32 fingerprint)
{
	u64 mixed = fingerprint * 0x9e3779b97f4a7c15ULL;
	u32 offset;

	/* Evenly spaced offsets would keep a search going over the same buckets. */
	mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ULL;
	offset = cuckoo_scale(mixed >> 32, filter->buckets / 2) * 2 + 1;
	return offset - bucket + (offset < bucket ? filter->buckets : 0);
}

/* The top 40 bits choose the bucket, and the rest a fingerprint other than 0. */
static void key_locate(const struct cuckoo_filter *filter, const u32 *key,
		       unsigned int words, struct candidates *candidates)
{
	u64 hash = siphash(key, words * sizeof(*key), &filter->key);

	candidates->fingerprint =
		cuckoo_scale(hash << 8, (1U << filter->bits) - 1) + 1;
	candidates->buckets[0] =
		mul_u64_u32_shr(hash >> 24, filter->buckets, 32) >> 8;
	candidates->buckets[1] = other_bucket(filter, candidates->buckets[0],
					      candidates->fingerprint);
}

static size_t bucket_size(const struct cuckoo_filter *filter)
{
	return filter->bits * SLOTS / 8;
}

/* Slot 0 is in the low bits. Above the last is the start of the next bucket. */
static u64 bucket_get(const struct cuckoo_filter *filter, u32 bucket)
{
	return get_unaligned_le64(filter->data + bucket * bucket_size(filter));
}

static u32 fingerprint_get(const struct cuckoo_filter *filter, u32 bucket,
			   u32 slot)
{
	return bucket_get(filter, bucket) >> slot * filter->bits &
	       ((1U << filter->bits) - 1);
}

static void fingerprint_set(struct cuckoo_filter *filter, u32 bucket, u32 slot,
			    u32 fingerprint)
{
	u64 change = fingerprint_get(filter, bucket, slot) ^ fingerprint;

	change <<= slot * filter->bits;
	put_unaligned_le64(bucket_get(filter, bucket) ^ change,
			   filter->data + bucket * bucket_size(filter));
}

/* Non-zero if a slot holds @fingerprint. The lowest bit set is in the first that does. */
static u64 bucket_match(const struct cuckoo_filter *filter, u32 bucket,
			u32 fingerprint)
{
	u64 differ = bucket_get(filter, bucket) ^ filter->ones * fingerprint;

	return (differ - filter->ones) & ~differ &
	       filter->ones << (filter->bits - 1);
}

static int bucket_find(const struct cuckoo_filter *filter, u32 bucket,
		       u32 fingerprint)
{
	u64 matches = bucket_match(filter, bucket, fingerprint);

	return matches ? (u32)__ffs64(matches) / filter->bits : -1;
}

static u32 bucket_copies(const struct cuckoo_filter *filter, u32 bucket,
			 u32 fingerprint)
{
	u32 slot, count = 0;

	for (slot = 0; slot < SLOTS; slot++)
		count += fingerprint_get(filter, bucket, slot) == fingerprint;
	return count;
}

static __always_inline bool buckets_hold(const struct cuckoo_filter *filter,
					 const struct candidates *candidates)
{
	u64 matches = bucket_match(filter, candidates->buckets[0],
				   candidates->fingerprint);

	cuckoo_pause(CUCKOO_PAUSE_READ);
	return matches | bucket_match(filter, candidates->buckets[1],
				      candidates->fingerprint);
}

bool cuckoo_filter_lookup(const struct cuckoo_filter *filter, const u32 *key,
			  unsigned int words)
{
	spinlock_t *section = (spinlock_t *)&filter->section;
	struct candidates candidates;
	unsigned int seq, pass;
	bool found;

	key_locate(filter, key, words, &candidates);
	for (pass = 0; pass < CUCKOO_PASSES; pass++) {
		seq = raw_seqcount_begin(&filter->seq);
		found = buckets_hold(filter, &candidates);
		if (likely(!read_seqcount_retry(&filter->seq, seq)))
			return found;
	}
	spin_lock_bh(section);
	found = buckets_hold(filter, &candidates);
	spin_unlock_bh(section);
	return found;
}

/* No reader waits on the seqcount, so on PREEMPT_RT a section may be preempted. */
static void section_begin(struct cuckoo_filter *filter)
	__acquires(&filter->section)
{
	lockdep_assert_held(&filter->lock);
	spin_lock_bh(&filter->section);
	raw_write_seqcount_begin(&filter->seq);
}

static void section_end(struct cuckoo_filter *filter)
	__releases(&filter->section)
{
	raw_write_seqcount_end(&filter->seq);
	spin_unlock_bh(&filter->section);
}

static __always_inline int bucket_vacancy(const void *filter, u32 bucket)
{
	return bucket_find(filter, bucket, 0);
}

static __always_inline void slot_others(const void *filter, u32 bucket,
					u32 slot, u32 *buckets)
{
	buckets[0] = other_bucket(filter, bucket,
				  fingerprint_get(filter, bucket, slot));
}

static const struct cuckoo_graph graph = {
	.ways = 2,
	.slots = SLOTS,
	.vacancy = bucket_vacancy,
	.others = slot_others,
};

static int find_room(const struct cuckoo_filter *filter,
		     const struct candidates *candidates,
		     struct cuckoo_path *path)
{
	const u32 *buckets = candidates->buckets;
	u32 best;

	if (filter->count >= filter->capacity)
		return -ENOSPC;
	best = buckets[bucket_copies(filter, buckets[1], 0) >
		       bucket_copies(filter, buckets[0], 0)];
	if (bucket_vacancy(filter, best) >= 0) {
		cuckoo_path_direct(path, best, bucket_vacancy(filter, best));
		return 0;
	}
	if (bucket_copies(filter, buckets[0], candidates->fingerprint) ==
		    SLOTS &&
	    bucket_copies(filter, buckets[1], candidates->fingerprint) == SLOTS)
		return -EMLINK;
	return cuckoo_path_find(path, &graph, filter, buckets);
}

/* Leaves @path at the slot that it has freed, and returns the moves made. */
static unsigned int path_take(struct cuckoo_filter *filter,
			      struct cuckoo_path *path)
{
	unsigned int moves;

	for (moves = 0;; moves++) {
		u32 bucket = path->at.bucket, slot = path->slot;

		if (!cuckoo_path_back(path))
			return moves;
		section_begin(filter);
		fingerprint_set(filter, bucket, slot,
				fingerprint_get(filter, path->at.bucket,
						path->slot));
		fingerprint_set(filter, path->at.bucket, path->slot, 0);
		section_end(filter);
		cuckoo_pause(CUCKOO_PAUSE_MOVE);
	}
}

int cuckoo_filter_add(struct cuckoo_filter *filter, const u32 *key,
		      unsigned int words)
{
	struct cuckoo_path path = {};
	struct candidates candidates;
	int err;

	key_locate(filter, key, words, &candidates);
	mutex_lock(&filter->lock);
	err = find_room(filter, &candidates, &path);
	if (!err) {
		unsigned int moves = path_take(filter, &path);

		section_begin(filter);
		fingerprint_set(filter, path.at.bucket, path.slot,
				candidates.fingerprint);
		section_end(filter);
		filter->count++;
		filter->paths[min_t(u32, moves, CUCKOO_MOVE_BINS - 1)]++;
	}
	mutex_unlock(&filter->lock);
	cuckoo_path_free(&path);
	return err;
}

bool cuckoo_filter_del(struct cuckoo_filter *filter, const u32 *key,
		       unsigned int words)
{
	struct candidates candidates;
	int way, slot = -1;

	key_locate(filter, key, words, &candidates);
	mutex_lock(&filter->lock);
	for (way = 0; way < 2 && slot < 0; way++) {
		slot = bucket_find(filter, candidates.buckets[way],
				   candidates.fingerprint);
		if (slot < 0)
			continue;
		section_begin(filter);
		fingerprint_set(filter, candidates.buckets[way], slot, 0);
		section_end(filter);
		filter->count--;
	}
	mutex_unlock(&filter->lock);
	return slot >= 0;
}

size_t cuckoo_filter_size(const struct cuckoo_filter *filter)
{
	return filter->buckets * bucket_size(filter);
}

/* bucket_get() reads a whole word at the last bucket too. */
static size_t data_size(const struct cuckoo_filter *filter)
{
	return cuckoo_filter_size(filter) + sizeof(u64);
}

void cuckoo_filter_clear(struct cuckoo_filter *filter)
{
	size_t step = BUCKETS_A_SECTION * bucket_size(filter);
	size_t offset, size = cuckoo_filter_size(filter);

	mutex_lock(&filter->lock);
	for (offset = 0; offset < size; offset += step) {
		section_begin(filter);
		memset(filter->data + offset, 0, min(step, size - offset));
		section_end(filter);
		cond_resched();
	}
	filter->count = 0;
	mutex_unlock(&filter->lock);
}

struct cuckoo_filter *cuckoo_filter_new(struct cuckoo_account *account,
					u64 capacity, unsigned int bits)
{
	struct cuckoo_filter *filter;
	unsigned int slot;
	void *data;

	if ((u64)buckets_for(capacity) * bits * SLOTS / 8 > LONG_MAX)
		return ERR_PTR(-ENOMEM);
	filter = cuckoo_alloc(account, sizeof(*filter), 0);
	if (IS_ERR(filter))
		return filter;
	filter->account = account;
	filter->capacity = capacity;
	filter->buckets = buckets_for(capacity);
	filter->bits = bits;
	data = cuckoo_alloc(account, data_size(filter), 0);
	if (IS_ERR(data)) {
		cuckoo_free(account, filter, sizeof(*filter));
		return data;
	}
	filter->data = data;
	for (slot = 0; slot < SLOTS; slot++)
		filter->ones |= 1ULL << slot * bits;
	get_random_bytes(&filter->key, sizeof(filter->key));
	mutex_init(&filter->lock);
	spin_lock_init(&filter->section);
	seqcount_init(&filter->seq);
	return filter;
}

void cuckoo_filter_copy(struct cuckoo_filter *to, struct cuckoo_filter *from)
{
	size_t step = BUCKETS_BETWEEN_RESCHEDS * bucket_size(from);
	size_t offset, size = cuckoo_filter_size(from);

	mutex_lock(&from->lock);
	to->key = from->key;
	to->count = from->count;
	for (offset = 0; offset < size; offset += step) {
		memcpy(to->data + offset, from->data + offset,
		       min(step, size - offset));
		cond_resched();
	}
	mutex_unlock(&from->lock);
}

void cuckoo_filter_free(struct cuckoo_filter *filter)
{
	if (!filter)
		return;
	mutex_destroy(&filter->lock);
	cuckoo_free(filter->account, filter->data, data_size(filter));
	cuckoo_free(filter->account, filter, sizeof(*filter));
}

u64 cuckoo_filter_count(struct cuckoo_filter *filter)
{
	u64 count;

	mutex_lock(&filter->lock);
	count = filter->count;
	mutex_unlock(&filter->lock);
	return count;
}

/* Lets others run now and then in a long scan, and says whether to give it up. */
static bool scan_killed(u32 bucket)
{
	if (bucket % BUCKETS_BETWEEN_RESCHEDS)
		return false;
	cond_resched();
	return fatal_signal_pending(current);
}

/*
 * Returns the fingerprints in buckets [@first, @end). Given @occupancy, it tallies
 * the buckets there, and can be killed.
 */
static u64 count_fingerprints(const struct cuckoo_filter *filter, u32 first,
			      u32 end, u64 *occupancy)
{
	u64 count = 0;

	for (; first < end; first++) {
		u32 used = SLOTS - bucket_copies(filter, first, 0);

		count += used;
		if (occupancy)
			occupancy[used]++;
		if (scan_killed(first) && occupancy)
			break;
	}
	return count;
}

void cuckoo_filter_seed(const struct cuckoo_filter *filter, u8 *seed)
{
	put_unaligned_le64(filter->key.key[0], seed);
	put_unaligned_le64(filter->key.key[1], seed + 8);
}

void cuckoo_filter_write(struct cuckoo_filter *filter, const u8 *seed,
			 size_t offset, const void *piece, size_t length)
{
	u32 first = offset / bucket_size(filter);
	u32 end = DIV_ROUND_UP(offset + length, bucket_size(filter));

	mutex_lock(&filter->lock);
	filter->key.key[0] = get_unaligned_le64(seed);
	filter->key.key[1] = get_unaligned_le64(seed + 8);
	filter->count -= count_fingerprints(filter, first, end, NULL);
	memcpy(filter->data + offset, piece, length);
	filter->count += count_fingerprints(filter, first, end, NULL);
	mutex_unlock(&filter->lock);
}

const char *cuckoo_filter_check(struct cuckoo_filter *filter)
{
	u64 occupancy[SLOTS + 1] = {};
	const char *fault = NULL;

	mutex_lock(&filter->lock);
	if (raw_read_seqcount(&filter->seq) & 1)
		fault = "a write section was left open";
	else if (count_fingerprints(filter, 0, filter->buckets, occupancy) !=
		 filter->count)
		fault = "the filter's count is wrong";
	else if (get_unaligned_le64(filter->data + cuckoo_filter_size(filter)))
		fault = "the filter was written past its end";
	mutex_unlock(&filter->lock);
	return fault;
}

static u32 pair_copies(const struct cuckoo_filter *filter, u32 bucket,
		       u32 other, u32 fingerprint)
{
	return bucket_copies(filter, bucket, fingerprint) +
	       bucket_copies(filter, other, fingerprint);
}

/* The Nth copy in a pair of @a's buckets is common if @b has N or more there. */
static bool slot_is_common(const struct cuckoo_filter *a,
			   const struct cuckoo_filter *b, u32 bucket, u32 slot)
{
	u32 fingerprint = fingerprint_get(a, bucket, slot);
	u32 other = other_bucket(a, bucket, fingerprint), before = 0;

	if (!fingerprint)
		return false;
	if (other < bucket)
		before = bucket_copies(a, other, fingerprint);
	while (slot--)
		before += fingerprint_get(a, bucket, slot) == fingerprint;
	return before < pair_copies(b, bucket, other, fingerprint);
}

u64 cuckoo_filter_common(struct cuckoo_filter *a, struct cuckoo_filter *b)
{
	u32 bucket, slot;
	u64 common = 0;

	if (a > b)
		swap(a, b);
	mutex_lock(&a->lock);
	mutex_lock_nested(&b->lock, SINGLE_DEPTH_NESTING);
	if (a->buckets == b->buckets && a->bits == b->bits &&
	    !memcmp(&a->key, &b->key, sizeof(a->key)))
		for (bucket = 0; bucket < a->buckets && !scan_killed(bucket);
		     bucket++)
			for (slot = 0; slot < SLOTS; slot++)
				common += slot_is_common(a, b, bucket, slot);
	mutex_unlock(&b->lock);
	mutex_unlock(&a->lock);
	return common;
}

void cuckoo_filter_bucket_stats(struct cuckoo_filter *filter,
				struct cuckoo_bucket_stats *stats)
{
	unsigned int moves;

	mutex_lock(&filter->lock);
	count_fingerprints(filter, 0, filter->buckets, stats->occupancy);
	for (moves = 0; moves < CUCKOO_MOVE_BINS; moves++)
		stats->paths[moves] += filter->paths[moves];
	mutex_unlock(&filter->lock);
}

int cuckoo_filter_plan(struct cuckoo_filter *filter, const u32 *key,
		       unsigned int words, struct cuckoo_insert_plan *plan)
{
	struct candidates candidates;
	struct cuckoo_path path = {};
	struct cuckoo_place *place;
	int err, i;

	key_locate(filter, key, words, &candidates);
	plan->buckets = filter->buckets;
	plan->bucket_slots = SLOTS;
	plan->tag = candidates.fingerprint;

	mutex_lock(&filter->lock);
	err = find_room(filter, &candidates, &path);
	plan->outcome = err ? CUCKOO_INSERT_NO_PATH : CUCKOO_INSERT_PLACE;
	cuckoo_plan_draw(plan, &path, candidates.buckets);
	for (i = 0; (place = cuckoo_plan_place(plan, i)); i++)
		place->tag =
			fingerprint_get(filter, place->bucket, place->slot);
	mutex_unlock(&filter->lock);
	cuckoo_path_free(&path);
	return err == -ENOMEM ? err : 0;
}
