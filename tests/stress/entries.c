// SPDX-License-Identifier: GPL-2.0
/*
 * A whole exact set, with timeouts, a limit, counters and comments, beside its
 * workers and on a clock that runs fast. Readers are packets, and from one round to
 * the next they may write more. The hosts all fall in two shards.
 */
#include "contents.h"
#include "stress.h"

#define SHARDS 2
#define LIMIT 500
#define TIMEOUT 8
#define STEPS 8192
#define STEPS_A_SECOND 128
#define TIDE 16 /* seconds of adding, and then as many of none */

/*
 * Stable keys never expire. A private one is written by one thread at a time, so
 * all is known of it. Any packet may add or renew a public one, or a prefix.
 */
enum {
	STABLE = 64,
	PRIVATE = STABLE + 512,
	PUBLIC = PRIVATE + 512,
	KEYS = PUBLIC + 32
};

static enum {
	READING,
	REFRESHING,
	LEARNING,
	EVICTING,
	MODES
} mode, allowed;

/* What the writes that have returned say of a key. */
union promise {
	struct {
		u32 epoch; /* odd during a write that voids the rest */
		u16 until; /* it is there in this second, unless evicted */
		u16 latest; /* a private key is gone after this one */
	};
	long word;
};

static struct cuckoo_contents *contents;
static u32 addresses[KEYS];
static atomic_long_t promises[KEYS], counted[STABLE], refusals;

/* The length of the key's packets, by which a stray count shows. */
static unsigned int length_of(u32 key)
{
	return 1000003 + 2 * key;
}

static union promise promise_of(u32 key)
{
	/* Pairs with the exchange in promise_change(). */
	return (union promise){ .word = smp_load_acquire(&promises[key]) };
}

static bool promise_change(u32 key, union promise old, union promise next)
{
	return atomic_long_try_cmpxchg(&promises[key], &old.word, next.word);
}

/* Returns false if another thread has the key. */
static bool key_take(u32 key, union promise *old)
{
	*old = promise_of(key);
	return old->epoch % 2 == 0 &&
	       promise_change(key, *old, (union promise){ { old->epoch + 1 } });
}

static void key_give(u32 key, union promise old, u32 until, u32 latest)
{
	promise_change(key, (union promise){ { old.epoch + 1 } },
		       (union promise){ { old.epoch + 2, until, latest } });
}

static int user_write(u32 key, bool adding, u32 timeout)
{
	struct cuckoo_entry_ext entry = entry_of(addresses[key], timeout);

	entry.base.key.host_bits = key >= PUBLIC ? 8 : 0;
	if (!draw(512))
		entry.base.action =
			(struct cuckoo_action){ CUCKOO_ACTION_MARK, key, 4095 };
	if (!draw(64))
		sprintf(entry.comment, "%c%u", 'a' + key % 26, draw(4));
	return contents_write(contents, &entry, adding);
}

static void user_step(u32 key, bool adding)
{
	u32 timeout = 1 + draw(TIMEOUT), before = cuckoo_now();
	union promise old;
	int err;

	if (key < STABLE) {
		expect(!user_write(key, true, CUCKOO_TIMEOUT_NEVER),
		       "a stable key could not be rewritten");
		return;
	}
	if (!key_take(key, &old))
		return;
	err = user_write(key, adding, timeout);
	expect(!err || err == -EDQUOT, "a write failed");
	atomic_long_add(!!err, &refusals);
	if (adding && !err)
		key_give(key, old, before + timeout, cuckoo_now() + timeout);
	else
		key_give(key, old, 0, 0);
}

/* Returns the second that the entry now lasts to at least, or 0. */
static u32 packet_write(const struct cuckoo_view *view, bool adding)
{
	u32 before = cuckoo_now();
	struct cuckoo_value value;
	int ret = 0;

	if (adding)
		ret = cuckoo_learn_add(contents->def, view, false, &value);
	else if (cuckoo_lookup(contents->def, view, false, 0, &value))
		cuckoo_learn_refresh(contents->def, view, false, &value);
	else
		return 0;
	/* An entry that expired meanwhile may have been swept first. */
	if (ret < 0 || (!ret && cuckoo_value_expired(&value)))
		return 0;
	return before + TIMEOUT;
}

static void packet_step(u32 key, const struct cuckoo_view *view)
{
	bool learning = READ_ONCE(allowed) >= LEARNING;
	bool adding = learning && key < PUBLIC && draw(2);
	union promise old = promise_of(key), next = old;
	struct cuckoo_value value;

	if (key < STABLE || key >= PRIVATE) {
		next.until = packet_write(view, adding);
		if (next.until > old.until && old.epoch % 2 == 0)
			promise_change(key, old, next);
	} else if (key_take(key, &old)) {
		next = old;
		if (learning && !draw(4)) {
			/* It yields to a cursor that is at the very entry. */
			cuckoo_learn_del(contents->def, view, false);
			if (!cuckoo_lookup(contents->def, view, false, 0,
					   &value))
				next.word = 0;
		} else {
			next.until = max(packet_write(view, adding), old.until);
			if (adding || old.latest)
				next.latest = cuckoo_now() + TIMEOUT;
		}
		key_give(key, old, next.until, next.latest);
	}
}

static void entry_check(u32 key, const struct cuckoo_entry_ext *entry)
{
	const struct cuckoo_entry *base = &entry->base;

	expect(base->bytes % length_of(key) == 0,
	       "a packet was counted for another key");
	expect(!entry->comment[0] || entry->comment[0] == 'a' + key % 26,
	       "an entry had another key's comment");
	expect(!base->action.type ||
		       (base->action.mark == key && base->action.mask == 4095),
	       "a value was torn");
	expect((key < STABLE) == (base->timeout > TIMEOUT),
	       "an entry gained a timeout or lost one");
}

static bool tide_is_rising(void)
{
	return cuckoo_now() / TIDE % 2 == 0;
}

static void packet(u64 random)
{
	u32 key = (random >> 32) % KEYS, before = cuckoo_now();
	const struct cuckoo_view view = { (u8 *)&addresses[key] };
	union promise promise = promise_of(key);
	struct cuckoo_entry_ext entry;
	struct cuckoo_value value;
	bool hit = cuckoo_lookup(contents->def, &view, false, 0, &value);

	smp_rmb(); /* the lookup is over before the clock and the promise are read */
	expect(hit || key >= STABLE, "a stable key was missed");
	if (promise.epoch % 2 == 0 && promise_of(key).epoch == promise.epoch) {
		expect(hit || mode == EVICTING || cuckoo_now() > promise.until,
		       "a write was lost");
		expect(!hit || key < STABLE || key >= PRIVATE ||
			       before <= promise.latest,
		       "a key outlived its timeout or its deletion");
	}
	expect(atomic_long_read(&contents->count) <= LIMIT,
	       "the limit was passed");
	if (hit) {
		shim_pause(CUCKOO_PAUSE_READ);
		cuckoo_entry_count(contents, &value, 1, length_of(key));
		if (key < STABLE)
			atomic_long_inc(&counted[key]);
	}
	if (random % 16 == 0 &&
	    cuckoo_entry_describe(contents->def, &view, false, &entry))
		entry_check(key, &entry);
	if (random % 4 == 1 && READ_ONCE(allowed) && tide_is_rising())
		packet_step(key, &view);
}

/* Interrupts the holder of a cursor, with a packet for the very key that it is at. */
static void softirq(spinlock_t *lock)
{
	struct cuckoo_table *hosts = contents->maps[0].hosts;
	const struct cuckoo_cursor *cursor = NULL;
	u32 key = 0;

	for (u32 shard = 0; shard < SHARDS; shard++)
		if (lock == &hosts->shards[shard].lock &&
		    lockdep_is_held(&hosts->holders[shard]))
			cursor = hosts->shards[shard].cursor;
	if (!cursor || !READ_ONCE(allowed) || !tide_is_rising() || draw(16) ||
	    !cursor->key ||
	    !(cursor->seeking || cursor->index != CUCKOO_NOWHERE))
		return;
	while (key < PUBLIC && addresses[key] != READ_ONCE(*cursor->key))
		key++;
	shim_before_lock = NULL;
	rcu_read_lock();
	packet_step(key, &(struct cuckoo_view){ (u8 *)&addresses[key] });
	rcu_read_unlock();
	shim_before_lock = softirq;
}

/* At the end, when no packet is left, their counts must be exact too. */
static void stable_keys_are_listed(bool ended)
{
	struct cuckoo_listing listing = {};
	struct cuckoo_found found;
	u8 times[STABLE] = {};

	cuckoo_listing_start(&listing, contents);
	while (cuckoo_listing_next(&listing, &found) > 0) {
		for (u32 key = 0; key < STABLE; key++) {
			if (*found.key != addresses[key])
				continue;
			times[key]++;
			expect(!ended || found.packets == counted[key],
			       "a count was lost");
		}
	}
	cuckoo_listing_end(&listing);
	expect(!memchr_inv(times, 1, STABLE),
	       "a stable key was not listed once");
}

static void set_is_sound(void)
{
	const char *fault = cuckoo_contents_check(contents);

	expect(!fault, fault);
}

/* As an attachment does it, while packets and other writers are at work. */
static void packets_allow(void)
{
	if (mode == REFRESHING)
		expect(!cuckoo_learn_share(contents), "sharing failed");
	if (mode >= LEARNING)
		expect(!cuckoo_learn_open(contents, &contents->def->spec),
		       "opening failed");
	/* Packets that see this see the tables ready. */
	smp_store_release(&allowed, mode);
}

static void change(unsigned int writer)
{
	shim_before_lock = softirq;
	for (u32 step = 1; step <= STEPS; step++) {
		user_step(draw(KEYS), tide_is_rising() && draw(8));
		rcu_read_lock();
		packet(get_random_u64());
		rcu_read_unlock();
		if (writer == 0 && step == STEPS_A_SECOND)
			packets_allow();
		if (writer == 0 && step % STEPS_A_SECOND == 0)
			atomic_long_add(NSEC_PER_SEC, &shim_clock);
		if (step % 16 == 0)
			shim_work(writer && step % 64 == 0 ? ULONG_MAX : 0);
		if (step % 1024 == 0)
			stable_keys_are_listed(false);
		if (writer == 1 && step == STEPS / 8)
			set_is_sound();
	}
}

static void begin(void)
{
	struct cuckoo_spec spec = { .timeout = TIMEOUT, .limit = LIMIT };
	struct cuckoo_table *hosts;

	spec.flags = CUCKOO_SET_COUNTERS |
		     (mode == EVICTING ? CUCKOO_SET_EVICT : 0);
	shim_clock = NSEC_PER_SEC;
	allowed = READING;
	refusals = 0;
	memset(promises, 0, sizeof(promises));
	memset(counted, 0, sizeof(counted));
	contents = contents_new(spec);
	hosts = must(cuckoo_map_make_table(&contents->maps[0], false));
	for (u32 key = 0, n = 0; key < KEYS; key++) {
		do
			addresses[key] =
				htobe32(key < PUBLIC ? ++n : ~key << 8);
		while (key < PUBLIC &&
		       cuckoo_shard_of(cuckoo_hash(
			       &hosts->secret, &addresses[key], 1)) >= SHARDS);
		if (key < STABLE)
			user_step(key, true);
	}
}

static u32 cells_in_use(const struct cuckoo_pool *cells)
{
	struct cuckoo_pool fresh = {};
	u32 each;

	cuckoo_pool_init(&fresh, &shim_account, CUCKOO_CELL_MAX);
	cuckoo_pool_reserve(&fresh, 1);
	each = fresh.spare;
	cuckoo_pool_destroy(&fresh);
	while (READ_ONCE(cells->waiting))
		rcu_barrier();
	return cells->chunks * each - cells->spare;
}

static void timeouts_pass(void)
{
	shim_clock += (TIMEOUT + 1) * NSEC_PER_SEC;
	shim_work(ULONG_MAX);
	expect(contents->count == STABLE, "the sweep overlooked an entry");
}

static void end(struct cuckoo_bucket_stats *tally)
{
	set_is_sound();
	expect((mode == EVICTING ? cuckoo_dynamic_read(&contents->dynamic,
						       CUCKOO_EVICTED) :
				   refusals) &&
		       (mode < LEARNING ||
			cuckoo_dynamic_read(&contents->dynamic, CUCKOO_ADDED)),
	       "the set was never full or never learnt, so the run shows nothing");
	timeouts_pass();
	/* With no other key to bring the sweep by, this one must. */
	rcu_read_lock();
	if (mode >= LEARNING)
		packet_write(&(struct cuckoo_view){ (u8 *)&addresses[STABLE] },
			     true);
	rcu_read_unlock();
	timeouts_pass();
	stable_keys_are_listed(true);
	cuckoo_contents_stats(contents, tally);

	for (u32 key = 0; key < STABLE; key++)
		user_write(key, false, 0);
	expect(!cells_in_use(&contents->counters) &&
		       !contents->comments.tree.rb_node,
	       "a counter or a comment outlived its entry");
	cuckoo_contents_put(contents);
	shim_clock = 0;
	mode = (mode + 1) % MODES;
}

const struct subject subject_entries = {
	.name = "entries",
	.promise =
		"no write or count is lost, keys go when they should, and the limit holds",
	.begin = begin,
	.write = change,
	.read = packet,
	.end = end,
	.rounds = MODES,
	.rebuilds = true,
};
