// SPDX-License-Identifier: GPL-2.0
/*
 * Meters and sets that learn, on a clock and a workqueue that this program drives.
 *
 * usage: [SEED=N] arrivals [bucket|bytes|threads|change|flood|limited|burst|sweep]
 */
#include "contents.h"
#include "core/shard.h"
#include "util.h"

#define SECOND ((u64)NSEC_PER_SEC)

/* A thread that sets the first stalls in its next lookup. */
static __thread bool stalls;
static atomic_long_t stalled;

void shim_pause(int where)
{
	if (!stalls)
		return;
	stalls = false;
	atomic_long_inc(&stalled);
	usleep(200000);
}

struct params {
	u32 count, seconds, burst, limit;
	bool kilobits; /* in @count; the burst is then in bytes */
};

static struct cuckoo_spec meter_spec(const struct params *params)
{
	return (struct cuckoo_spec){
		.fields = { CUCKOO_FIELD_SADDR },
		.action.type = CUCKOO_ACTION_DROP,
		.flags = CUCKOO_SET_METER,
		.rate = { params->count, params->seconds },
		.burst = params->burst,
		.limit = params->limit,
		.rate_unit = params->kilobits ? CUCKOO_UNIT_KBIT : 0,
		.burst_unit = params->kilobits ? CUCKOO_UNIT_BYTE : 0,
	};
}

static struct cuckoo_contents *meter_new(const struct params *params)
{
	shim_clock = SECOND + get_random_u64() % (1000 * SECOND);
	return contents_new(meter_spec(params));
}

/* As a commit does it, but for the grace period. */
static void meter_change(struct cuckoo_contents *meter,
			 const struct params *params)
{
	struct cuckoo_spec spec = meter_spec(params);

	cuckoo_definition_enact(cuckoo_definition_next(meter, &spec));
}

static bool spends(struct cuckoo_contents *meter, bool v6, u32 source,
		   u32 tokens)
{
	const u32 key[] = { source, 1, 2, 3 };
	bool over;

	rcu_read_lock();
	over = cuckoo_meter_spend(cuckoo_contents_def(meter), v6, key, tokens);
	rcu_read_unlock();
	return !over;
}

static bool passes(struct cuckoo_contents *meter, bool v6, u32 source)
{
	return spends(meter, v6, source, 1);
}

static u64 tokens_a_period(const struct params *params)
{
	return (u64)params->count * (params->kilobits ? 125 : 1);
}

/* A bucket as textbooks have it. A token is worth the rate's nanoseconds. */
struct bucket {
	__uint128_t credit;
	u64 filled_at;
};

/* Returns the tokens that it holds at @now. */
static double bucket_fill(struct bucket *bucket, const struct params *params,
			  u64 now)
{
	__uint128_t token = params->seconds * SECOND;

	bucket->credit += (__uint128_t)(now - bucket->filled_at) *
			  tokens_a_period(params);
	bucket->credit = min(bucket->credit, token * params->burst);
	bucket->filled_at = now;
	return (double)bucket->credit / token;
}

static void bucket_take(struct bucket *bucket, const struct params *params,
			u32 tokens)
{
	bucket->credit -= min(bucket->credit,
			      (__uint128_t)(params->seconds * SECOND) * tokens);
}

/* How far a meter's clock may be from the truth, in tokens. */
#define PRECISION(params) ((params)->kilobits ? 2 : 1.0 / 2048)

#define KEYS 4
#define ARRIVALS 10000

/*
 * Spells of packets from far under the rate to far over it. Every verdict must agree
 * with a bucket on the meter's clock, and the totals with one that has the exact time.
 */
static bool rate_agrees(const struct params *params)
{
	u32 largest = params->kilobits ? 1500 : 1;
	u64 interval = params->seconds * SECOND * largest /
		       tokens_a_period(params),
	    gap = 0;
	struct cuckoo_contents *meter = meter_new(params);
	struct bucket buckets[KEYS], ideals[KEYS];
	long passed = 0, ideal = 0, differ = 0;

	shim_clock += TICK_NSEC;
	for (u32 key = 0; key < KEYS; key++)
		buckets[key] = (struct bucket){ ~(__uint128_t)0 >> 1 };
	memcpy(ideals, buckets, sizeof(ideals));
	for (u32 n = 0; n < ARRIVALS; n++) {
		u32 key = get_random_u32() % KEYS;
		u32 cost = 1 + get_random_u32() % largest;
		double tokens;
		bool ours;

		if (n % 250 == 0) {
			gap = interval * 4 >> get_random_u32() % 10;
			shim_work(ULONG_MAX);
		}
		shim_clock += get_random_u64() % (gap + 1);
		ours = spends(meter, key % 2, key / 2, cost);
		tokens = bucket_fill(&buckets[key], params,
				     meter->def->meter.coarse ?
					     ktime_get_coarse_boottime_ns() :
					     shim_clock);
		differ += ours ? tokens < cost - PRECISION(params) :
				 tokens > cost + PRECISION(params);
		if (ours)
			bucket_take(&buckets[key], params, cost);
		passed += ours * cost;
		if (bucket_fill(&ideals[key], params, shim_clock) >= cost) {
			bucket_take(&ideals[key], params, cost);
			ideal += cost;
		}
	}
	cuckoo_contents_put(meter);
	if (!differ && abs(passed - ideal) <= ideal / 500 + KEYS * largest)
		return passed < ARRIVALS || params->burst > 100;
	printf("# %u in %u s, burst %u: %ld passed for %ld, and %ld differ\n",
	       params->count, params->seconds, params->burst, passed, ideal,
	       differ);
	return false;
}

static void test_bucket(void)
{
	static const u32 units[] = { 1, 60, 3600 };
	static const u32 bursts[] = { 1, 2, 25, 1000000 };
	unsigned int tried = 0, agreed = 0;

	for (u32 count = 1; count <= 1000000; count *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(units) * ARRAY_SIZE(bursts);
		     i++) {
			struct params params = { count,
						 units[i % ARRAY_SIZE(units)],
						 bursts[i / ARRAY_SIZE(units)],
						 1000 };

			agreed += rate_agrees(&params);
			params.count -= get_random_u32() % count;
			agreed += rate_agrees(&params);
			tried += 2;
		}
	}
	printf("# %u of %u meters, on %s arrivals each\n", agreed, tried,
	       grouped(ARRIVALS));
	tap(agreed == tried,
	    "a meter agrees with a naive bucket, from 1 an hour to 1,000,000 a second");
}

static void test_bytes(void)
{
	static const u32 bursts[] = { 1500, 9000, 100000, 1000000, 4000000000 };
	bool agreed = true;

	for (u32 kilobits = 1; kilobits <= 100000000; kilobits *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(bursts); i++) {
			struct params params = { kilobits, 1, bursts[i], 1000,
						 true };

			agreed &= rate_agrees(&params);
			params.count -= get_random_u32() % kilobits;
			agreed &= rate_agrees(&params);
		}
	}
	tap(agreed,
	    "a meter of bytes agrees with a naive bucket, from 1 kbit/s to 100 Gbit/s");
}

#define THREADS 4
#define THREAD_PACKETS 500000
#define OVER 10 /* times the rate */

static const struct params shared = { 1000, 1, 50, 1000 };
static atomic_long_t threads_ready, threads_passed;

static void sender(void *meter)
{
	long passed = 0;

	atomic_long_inc(&threads_ready);
	while (atomic_long_read(&threads_ready) < THREADS)
		sched_yield();
	for (u32 n = 0; n < THREAD_PACKETS; n++) {
		atomic_long_add(SECOND / shared.count / OVER, &shim_clock);
		passed += passes(meter, false, 1);
	}
	atomic_long_add(passed, &threads_passed);
}

static void test_threads(void)
{
	long allowance = shared.burst + THREADS * THREAD_PACKETS / OVER;
	struct cuckoo_contents *meter = meter_new(&shared);
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		threads[i] = shim_thread(sender, meter);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	cuckoo_contents_put(meter);
	printf("# %s passed of an allowance of %s\n", grouped(threads_passed),
	       grouped(allowance));
	tap(threads_passed <= allowance && threads_passed >= allowance * 0.95,
	    "four threads that send as one source share its allowance");
}

static void stalling_sender(void *meter)
{
	stalls = true;
	passes(meter, false, 1);
}

static void test_change(void)
{
	static const struct params hourly = { 1, 3600, 50, 1000 };
	struct cuckoo_contents *meter = meter_new(&shared);
	struct cuckoo_entry_ext entry = entry_of(1, 0);
	u32 before = 0, after = 0;
	pthread_t thread;

	while (before < 30)
		before += passes(meter, false, 2);
	meter_change(meter, &hourly);
	for (u32 n = 0; n < 100; n++)
		after += passes(meter, false, 2);
	tap(before + after == shared.burst,
	    "a key keeps its tokens under a new rate, and gains none");

	/* A shard that has just throttled is first read without its lock. */
	while (passes(meter, false, 1))
		;
	contents_write(meter, &entry, false);
	thread = shim_thread(stalling_sender, meter);
	while (!atomic_long_read(&stalled))
		sched_yield();
	meter_change(meter, &shared);
	pthread_join(thread, NULL);
	shim_clock += SECOND;
	for (after = 0; passes(meter, false, 1);)
		after++;
	tap(after == shared.burst,
	    "a packet that overlaps a change leaves no debt at the old rate");
	cuckoo_contents_put(meter);
}

/* A forged source a microsecond, each remembered for twice what there is room for. */
#define FORGED 10000000
#define FORGED_A_SECOND 1000000
#define HEAVY 100
#define HEAVY_GAP (FORGED_A_SECOND / OVER / HEAVY)
#define LIGHT 1000
#define LIGHT_GAP (FORGED_A_SECOND / LIGHT * 11 / 10)

static void test_flood(void)
{
	static const struct params params = { 1, 1, 10, 500000 };
	const double allowance = params.burst + FORGED / FORGED_A_SECOND;
	struct cuckoo_contents *meter = meter_new(&params);
	u32 heavy[HEAVY] = {}, least = U32_MAX, most = 0, lost = 0;
	size_t settled = 0, peak = 0;
	u64 keys = 0;

	for (u32 n = 0; n < FORGED; n++) {
		shim_clock += SECOND / FORGED_A_SECOND;
		lost += !passes(meter, false, HEAVY + LIGHT + n);
		if (n % LIGHT_GAP == 0)
			lost += !passes(meter, false,
					HEAVY + n / LIGHT_GAP % LIGHT);
		if (n % HEAVY_GAP)
			continue;
		heavy[n / HEAVY_GAP % HEAVY] +=
			passes(meter, false, n / HEAVY_GAP % HEAVY);
		shim_work(n % (4 * FORGED_A_SECOND) ? 0 : ULONG_MAX);
		keys = max(keys, cuckoo_contents_count(meter));
		peak = max(peak, meter->account.bytes);
		if (n == FORGED / 10)
			settled = peak;
	}
	for (u32 i = 0; i < HEAVY; i++) {
		least = min(least, heavy[i]);
		most = max(most, heavy[i]);
	}
	printf("# %s sources through %s keys, of which %s were evicted\n",
	       grouped(FORGED), grouped(keys),
	       grouped(cuckoo_dynamic_read(&meter->dynamic, CUCKOO_EVICTED)));
	printf("# heavy senders passed %u to %u of an allowance of %.0f\n",
	       least, most, allowance);
	tap(least >= allowance * 0.9 && most <= allowance * 1.1,
	    "under a flood, heavy senders get their allowance");
	tap(!lost, "under a flood, senders under the rate lose nothing");
	printf("# %s bytes after a tenth of it, and at most %s: %.1f a key\n",
	       grouped(settled), grouped(peak), (double)peak / keys);
	tap(keys == params.limit && peak <= settled * 1.02 && peak <= 24 * keys,
	    "under a flood, a meter stays at its limit and its memory flat");
	cuckoo_contents_put(meter);
}

#define LIMITED 50

/* Returns how many packets of limited senders pass, between floods of twice the limit. */
static u32 limited_passes(const struct params *params, u32 forged_packets)
{
	struct cuckoo_contents *meter = meter_new(params);
	u32 forged = LIMITED, passed = 0;

	for (u32 sender = 0; sender < LIMITED; sender++)
		while (passes(meter, false, sender))
			;
	for (u32 flood = 0; flood < 8; flood++) {
		for (u32 n = 0; n < 2 * params->limit; n++, forged++) {
			shim_clock += 1000;
			for (u32 i = 0; i < forged_packets; i++)
				passes(meter, false, forged);
			shim_work(0);
		}
		for (u32 sender = 0; sender < LIMITED; sender++)
			passed += passes(meter, false, sender);
	}
	cuckoo_contents_put(meter);
	return passed;
}

static void test_limited(void)
{
	tap(!limited_passes(&(struct params){ 1, 60, 1, 1000 }, 1) &&
		    !limited_passes(&(struct params){ 4, 60, 4, 1000 }, 4),
	    "no flood frees a sender that has been over its rate");
}

#define BURST 100000

/* Returns how many were refused, if workers get to run after every @lag packets. */
static long burst_refused(u32 flags, u32 lag, bool *accounted)
{
	struct cuckoo_contents *contents = contents_new((struct cuckoo_spec){
		.timeout = 60, .limit = 2 * BURST, .flags = flags });
	u32 source, found = 0;
	const struct cuckoo_view view = { (u8 *)&source };
	struct cuckoo_value value;

	shim_clock = SECOND;
	must(ERR_PTR(cuckoo_learn_open(contents, &contents->def->spec)));
	for (source = 1; source <= BURST; source++) {
		rcu_read_lock();
		cuckoo_learn_add(contents->def, &view, false, &value);
		rcu_read_unlock();
		if (source % lag == 0)
			shim_work(0);
	}
	rcu_read_lock();
	for (source = 1; source <= BURST; source++)
		found += cuckoo_lookup(contents->def, &view, false, 0, &value);
	rcu_read_unlock();
	*accounted &= found == cuckoo_dynamic_read(&contents->dynamic,
						   CUCKOO_ADDED) &&
		      found + cuckoo_dynamic_read(&contents->dynamic,
						  CUCKOO_REFUSED) ==
			      BURST;
	cuckoo_contents_put(contents);
	return BURST - found;
}

static void test_burst(void)
{
	static const u32 lags[] = { 2000, 10000, BURST };
	bool accounted = true, whole = true;

	for (size_t i = 0; i < ARRAY_SIZE(lags); i++) {
		long plain = burst_refused(0, lags[i], &accounted);
		long counting =
			burst_refused(CUCKOO_SET_COUNTERS, lags[i], &accounted);

		printf("# workers run every %s packets: %s refused, or %s with counters\n",
		       grouped(lags[i]), grouped(plain), grouped(counting));
		whole &= i || !(plain || counting);
	}
	tap(whole, "a burst of 100,000 sources is all learnt");
	tap(accounted, "if workers fall behind, what is not learnt is counted");
}

/* A second entry is put in behind the sweep's back, to show where it has been. */
static void test_sweep(void)
{
	struct cuckoo_contents *contents = contents_new((struct cuckoo_spec){});
	struct cuckoo_value value =
		cuckoo_value_pack(&(struct cuckoo_attrs){ 1 });
	struct cuckoo_entry_ext entry = entry_of(0, 1);
	struct cuckoo_table *hosts;
	u32 known = 0, hidden = 1;

	shim_clock = SECOND;
	must(ERR_PTR(contents_write(contents, &entry, true)));
	hosts = contents->maps[0].hosts;
	while (cuckoo_table_shard(hosts, &hidden) ==
	       cuckoo_table_shard(hosts, &known))
		hidden++;
	table_put(hosts, &hidden, &value);
	shim_clock += 2 * SECOND;
	cuckoo_expiry_sweep(contents);
	tap(!table_del(hosts, &known) && table_del(hosts, &hidden),
	    "one expired entry has only its own shard swept");
	cuckoo_contents_put(contents);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} tests[] = { { "bucket", test_bucket },   { "threads", test_threads },
		      { "change", test_change },   { "flood", test_flood },
		      { "burst", test_burst },	   { "sweep", test_sweep },
		      { "limited", test_limited }, { "bytes", test_bytes } };
	bool found = false;

	printf("# SEED=%llu\n", shim_start(1));
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (argc > 1 && strcmp(argv[1], tests[i].name))
			continue;
		tests[i].run();
		found = true;
	}
	if (!found)
		errx(2, "there is no test called '%s'.", argv[1]);
	return tap_finish();
}
