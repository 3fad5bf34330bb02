// SPDX-License-Identifier: GPL-2.0
/*
 * Nearly every packet is in none of the sets that it meets, and asking each of
 * them costs a few cache misses. The summary holds them all in one Bloom filter, a lane
 * for each, so that such a packet asks once. Every chain of a namespace shares it.
 *
 * It may be stale in one direction only:
 *
 * - A writer marks a new key before it stores it, with the shard locked. So does a packet.
 *   A flood could fill the bits that all lanes share, so once the credit is spent, a
 *   packet marks the whole address space for its own lane instead.
 * - Erasing leaves the marks. They are counted, and after enough change a worker
 *   fills another Bloom filter from the sets. Writers mark that one too from before the
 *   walk starts, so a key is either in its shard when the walk locks that, or
 *   marked by its writer.
 * - While a set's contents are being replaced, its lane is blind: it says "maybe"
 *   to everything. Then the new keys are marked beside the old, so a load costs by
 *   its own size and not by that of the other sets.
 */
#include <linux/math64.h>
#include <linux/memcontrol.h>

#include "set/summary.h"

/* Past this, a set's marks are no nearer than its own tags, and slow to make. */
#define MEMBER_KEYS_MAX 4000000

/* A load of over this share of all keys makes the Bloom filter afresh. */
#define LOAD_SHARE 4

/*
 * The worker starts soon after the credit is spent. One stale prefix can cover
 * much and costs little credit, so it also follows any of those, at leisure.
 */
#define SOON (HZ / 20)
#define AT_LEISURE (60 * HZ)
/* So that a flood cannot keep a CPU busy with it. */
#define AFTER_PACKETS (5 * HZ)

static struct cuckoo_bloom *bloom_of(struct cuckoo_summary *summary)
{
	return rcu_dereference_protected(
		summary->bloom, lockdep_is_held(&summary->lock) ||
					lockdep_is_held(&summary->marking));
}

static void credit_spend(struct cuckoo_summary *summary,
			 struct cuckoo_bloom *bloom, long cost,
			 unsigned long delay)
{
	lockdep_assert_held(&summary->marking);
	if (!bloom || bloom->credit <= 0)
		return;
	WRITE_ONCE(bloom->credit, bloom->credit - cost);
	if (bloom->credit <= 0)
		mod_delayed_work(system_unbound_wq, &summary->worker, delay);
}

static void worker_follow_up(struct cuckoo_summary *summary)
{
	queue_delayed_work(system_unbound_wq, &summary->worker, AT_LEISURE);
}

static unsigned int key_host_bits(const struct cuckoo_member *member, bool v6,
				  const u32 *key, bool prefix)
{
	u32 address[4] = { key[0] };

	if (!prefix)
		return member->cut[v6];
	if (v6)
		memcpy(address, key, sizeof(address));
	return cuckoo_prefix_decode(address, cuckoo_address_words(v6));
}

static u32 key_mark(const struct cuckoo_member *member,
		    struct cuckoo_bloom *bloom, bool v6, const u32 *key,
		    bool prefix)
{
	lockdep_assert_held(&member->summary->marking);
	if (!bloom)
		return 0;
	return cuckoo_bloom_mark(bloom, member->lane, (const u8 *)key, v6,
				 key_host_bits(member, v6, key, prefix));
}

static void key_enter(const struct cuckoo_member *member,
		      struct cuckoo_bloom *bloom, const struct cuckoo_map *map,
		      const u32 *key, enum cuckoo_arrival arrival)
{
	bool v6 = map->address_words > 1;

	if (bloom && bloom->credit <= 0 && arrival == CUCKOO_LEARNT)
		cuckoo_bloom_mark(bloom, member->lane, (const u8 *)key, v6,
				  32 * map->address_words);
	else
		credit_spend(member->summary, bloom,
			     key_mark(member, bloom, v6, key,
				      arrival == CUCKOO_PREFIX),
			     arrival == CUCKOO_LEARNT ? AFTER_PACKETS : SOON);
}

static void member_adding(const struct cuckoo_watcher *watcher,
			  const struct cuckoo_map *map, const u32 *key,
			  enum cuckoo_arrival arrival)
{
	const struct cuckoo_member *member =
		container_of(watcher, struct cuckoo_member, watcher);
	struct cuckoo_summary *summary = member->summary;

	spin_lock_bh(&summary->marking);
	key_enter(member, bloom_of(summary), map, key, arrival);
	key_enter(member, summary->next, map, key, arrival);
	spin_unlock_bh(&summary->marking);
}

static void member_erased(const struct cuckoo_watcher *watcher,
			  unsigned long count, bool prefix)
{
	const struct cuckoo_member *member =
		container_of(watcher, struct cuckoo_member, watcher);
	struct cuckoo_summary *summary = member->summary;

	spin_lock_bh(&summary->marking);
	credit_spend(summary, bloom_of(summary), count, SOON);
	credit_spend(summary, summary->next, count, SOON);
	spin_unlock_bh(&summary->marking);
	if (prefix || member->cut[0] || member->cut[1])
		worker_follow_up(summary);
}

/* Marks all of a member's keys, and returns the credit that they are worth. */
static unsigned long member_mark(struct cuckoo_member *member,
				 struct cuckoo_bloom *bloom)
{
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	unsigned long cost = 0;
	u32 n;

	for (n = 0; n < 2 * CUCKOO_MAP_PARTS; n++) {
		u32 v6 = n / CUCKOO_MAP_PARTS, part = n % CUCKOO_MAP_PARTS;

		if (cuckoo_map_walk(&member->maps[v6], part, &cursor) < 0)
			continue;
		while (cuckoo_cursor_next(&cursor, &value)) {
			spin_lock_bh(&member->summary->marking);
			cost += key_mark(member, bloom, v6, cursor.key,
					 part >= CUCKOO_SHARDS);
			spin_unlock_bh(&member->summary->marking);
		}
		cuckoo_map_leave(&member->maps[v6], &cursor);
		cuckoo_pause(CUCKOO_PAUSE_COPY);
	}
	member->marked = true;
	return cost;
}

static void member_unwatch(struct cuckoo_member *member)
{
	if (member->maps) {
		cuckoo_map_watch(&member->maps[0], NULL);
		cuckoo_map_watch(&member->maps[1], NULL);
	}
	member->maps = NULL;
}

/* A lane is blind while any of its members is not marked. */
static void blind_update(struct cuckoo_summary *summary,
			 struct cuckoo_bloom *bloom)
{
	struct cuckoo_member *member;
	u32 blind = 0;

	lockdep_assert_held(&summary->lock);
	list_for_each_entry(member, &summary->members, link)
		blind |= member->marked && !member->appending ? 0 :
								member->lane;
	if (bloom) /* Pairs with the acquire in cuckoo_bloom_lanes(). */
		smp_store_release(&bloom->blind, blind);
}

static void member_blind(struct cuckoo_member *member)
{
	struct cuckoo_bloom *bloom = bloom_of(member->summary);

	if (bloom)
		WRITE_ONCE(bloom->blind, bloom->blind | member->lane);
}

static void member_forget(struct cuckoo_member *member)
{
	member->marked = false;
	member_blind(member);
	member_unwatch(member);
}

static void census_enter(struct cuckoo_census *census, bool v6,
			 unsigned int host_bits, unsigned long keys)
{
	if (cuckoo_bloom_is_wide(v6, host_bits))
		census->wide[v6] += keys;
	else
		census->narrow += keys;
}

/* Counts a member's keys and adds them to @census, or forgets it for too many. */
static void member_count(struct cuckoo_member *member,
			 struct cuckoo_census *census)
{
	struct cuckoo_census with = *census;
	struct cuckoo_cursor cursor;
	struct cuckoo_value value;
	u32 n;

	member->keys = 0;
	for (n = 0; member->maps && n < 2 * CUCKOO_MAP_PARTS; n++) {
		u32 v6 = n / CUCKOO_MAP_PARTS, part = n % CUCKOO_MAP_PARTS;
		long keys = cuckoo_map_walk(&member->maps[v6], part, &cursor);

		if (keys < 0)
			continue;
		keys = READ_ONCE(cursor.held->array.count);
		member->keys += keys;
		if (part < CUCKOO_SHARDS)
			census_enter(&with, v6, member->cut[v6], keys);
		while (part >= CUCKOO_SHARDS &&
		       cuckoo_cursor_next(&cursor, &value))
			census_enter(
				&with, v6,
				key_host_bits(member, v6, cursor.key, true), 1);
		cuckoo_map_leave(&member->maps[v6], &cursor);
		if (member->keys > MEMBER_KEYS_MAX) {
			member->keys = 0;
			member_forget(member);
		}
	}
	if (member->maps) {
		*census = with;
		census->lanes |= member->lane;
	}
}

/* Members share the Bloom filter's bytes by their keys, and even none counts as one. */
static void shares_update(struct cuckoo_summary *summary)
{
	u64 keys = 0, bytes = summary->account.bytes;
	struct cuckoo_member *member;

	list_for_each_entry(member, &summary->members, link)
		keys += member->maps ? member->keys + 1 : 0;
	list_for_each_entry(member, &summary->members, link) {
		u64 own = member->maps ? member->keys + 1 : 0;
		u64 share = div64_u64(bytes * own, keys ?: 1);

		WRITE_ONCE(member->bytes, share);
		bytes -= share;
		keys -= own;
	}
}

static void bloom_publish(struct cuckoo_summary *summary,
			  struct cuckoo_bloom *new)
{
	struct cuckoo_bloom *old = bloom_of(summary);

	blind_update(summary, new);
	spin_lock_bh(&summary->marking);
	rcu_assign_pointer(summary->bloom, new);
	summary->next = NULL;
	spin_unlock_bh(&summary->marking);
	cuckoo_bloom_retire(&summary->account, old);
	shares_update(summary);
}

/* Returns false, and will try again, if there is no memory for another. */
static bool bloom_renew(struct cuckoo_summary *summary)
{
	struct cuckoo_census census = {};
	struct cuckoo_bloom *new = NULL;
	struct cuckoo_member *member;

	lockdep_assert_held(&summary->lock);
	list_for_each_entry(member, &summary->members, link)
		member_count(member, &census);
	if (census.lanes)
		new = cuckoo_bloom_new(&summary->account, &census,
				       bloom_of(summary));
	if (IS_ERR(new)) {
		worker_follow_up(summary);
		return false;
	}
	spin_lock_bh(&summary->marking);
	summary->next = new;
	spin_unlock_bh(&summary->marking);
	list_for_each_entry(member, &summary->members, link)
		if (member->maps)
			member_mark(member, new);
	bloom_publish(summary, new);
	return true;
}

static void summary_work(struct work_struct *work)
{
	struct cuckoo_summary *summary =
		container_of(work, struct cuckoo_summary, worker.work);

	mutex_lock(&summary->lock);
	bloom_renew(summary);
	mutex_unlock(&summary->lock);
}

/* Marks a member in the Bloom filter that is there, unless it calls for another. */
static void member_settle(struct cuckoo_member *member)
{
	struct cuckoo_summary *summary = member->summary;
	struct cuckoo_bloom *bloom = bloom_of(summary);
	unsigned long cost, before = member->keys;
	struct cuckoo_census census = {};

	member_count(member, &census);
	if (!bloom ||
	    (!bloom->blocks && !list_is_singular(&summary->members)) ||
	    max(before, member->keys) > bloom->keys / LOAD_SHARE ||
	    abs((long)(member->keys - before)) > READ_ONCE(bloom->credit))
		if (bloom_renew(summary) || !bloom)
			return;
	cost = member->maps ? member_mark(member, bloom) : 0;
	spin_lock_bh(&summary->marking);
	credit_spend(summary, bloom, cost + before - min(before, member->keys),
		     SOON);
	spin_unlock_bh(&summary->marking);
	worker_follow_up(summary);
}

void cuckoo_summary_settle(struct cuckoo_summary *summary)
{
	struct cuckoo_member *member;

	mutex_lock(&summary->lock);
	list_for_each_entry(member, &summary->members, link)
		if (!member->marked && (member->maps || member->keys))
			member_settle(member);
	blind_update(summary, bloom_of(summary));
	shares_update(summary);
	mutex_unlock(&summary->lock);
}

void cuckoo_summary_forget(struct cuckoo_member *member)
{
	mutex_lock(&member->summary->lock);
	member_forget(member);
	mutex_unlock(&member->summary->lock);
}

void cuckoo_summary_follow(struct cuckoo_member *member,
			   struct cuckoo_map *maps, const u8 *cut)
{
	mutex_lock(&member->summary->lock);
	member->maps = maps;
	memcpy(member->cut, cut, sizeof(member->cut));
	cuckoo_map_watch(&maps[0], &member->watcher);
	cuckoo_map_watch(&maps[1], &member->watcher);
	mutex_unlock(&member->summary->lock);
}

void cuckoo_summary_appending(struct cuckoo_member *member, bool appending)
{
	mutex_lock(&member->summary->lock);
	member->appending = appending;
	member_blind(member);
	mutex_unlock(&member->summary->lock);
}

void cuckoo_summary_join(struct cuckoo_summary *summary,
			 struct cuckoo_member *member)
{
	unsigned int lane = 0, i;

	mutex_lock(&summary->lock);
	if (list_empty(&summary->members))
		summary->account.memcg = get_mem_cgroup_from_mm(current->mm);
	for (i = 1; i < CUCKOO_LANES; i++)
		lane = summary->sharers[i] < summary->sharers[lane] ? i : lane;
	summary->sharers[lane]++;
	member->watcher =
		(struct cuckoo_watcher){ member_adding, member_erased };
	member->summary = summary;
	member->lane = 1U << lane;
	list_add_tail(&member->link, &summary->members);
	member_forget(member);
	mutex_unlock(&summary->lock);
}

void cuckoo_summary_leave(struct cuckoo_member *member)
{
	struct cuckoo_summary *summary = member->summary;

	mutex_lock(&summary->lock);
	member_unwatch(member);
	list_del(&member->link);
	summary->sharers[__ffs(member->lane)]--;
	if (list_empty(&summary->members)) {
		bloom_publish(summary, NULL);
		mem_cgroup_put(summary->account.memcg);
		summary->account.memcg = NULL;
	} else {
		member_erased(&member->watcher, member->keys, true);
	}
	member->lane = 0;
	member->keys = 0;
	WRITE_ONCE(member->bytes, 0);
	mutex_unlock(&summary->lock);
}

void cuckoo_summary_init(struct cuckoo_summary *summary,
			 enum cuckoo_tenant tenant)
{
	*summary = (struct cuckoo_summary){ .account.tenant = tenant };
	spin_lock_init(&summary->marking);
	mutex_init(&summary->lock);
	INIT_LIST_HEAD(&summary->members);
	INIT_DELAYED_WORK(&summary->worker, summary_work);
}

void cuckoo_summary_destroy(struct cuckoo_summary *summary)
{
	cancel_delayed_work_sync(&summary->worker);
	mutex_destroy(&summary->lock);
}
