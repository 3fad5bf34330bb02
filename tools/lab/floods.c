// SPDX-License-Identifier: GPL-2.0
/* Forged sources through one full meter, on one thread and on two. */
#include "set/entry.h"
#include "shim.h"
#include "util.h"

#define KEYS 500000
#define ROUNDS 9
#define BATCH 64

static struct cuckoo_contents *meter;
static u32 packets;

static void flood(void *cpu)
{
	uint64_t state = get_random_u64();
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET((uintptr_t)cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(2, "this needs CPUs 0 and 1");
	for (u32 sent = 0; sent < packets; sent += BATCH) {
		rcu_read_lock();
		for (int i = 0; i < BATCH; i++) {
			u32 source = random_next(&state);

			cuckoo_meter_spend(meter->def, false, &source, 1);
		}
		rcu_read_unlock();
	}
}

/* Returns millions of packets a second. */
static double flood_on(uintptr_t cpus)
{
	u64 start = now_ns();
	pthread_t threads[2];

	for (uintptr_t cpu = 0; cpu < cpus; cpu++)
		threads[cpu] = shim_thread(flood, (void *)cpu);
	for (uintptr_t cpu = 0; cpu < cpus; cpu++)
		pthread_join(threads[cpu], NULL);
	return 1e3 * cpus * packets / (now_ns() - start);
}

int main(void)
{
	struct cuckoo_spec spec = {
		.fields = { CUCKOO_FIELD_SADDR },
		.action.type = CUCKOO_ACTION_DROP,
		.flags = CUCKOO_SET_METER,
		.rate = { 5, 3600 },
		.burst = 10,
		.limit = KEYS,
	};
	double one[ROUNDS], two[ROUNDS], ratios[ROUNDS];

	shim_start(1);
	meter = must(cuckoo_contents_new(CUCKOO_HOST, &spec));
	for (packets = KEYS / 50; cuckoo_contents_count(meter) < KEYS;) {
		flood_on(1);
		shim_work(0);
	}
	packets = setting("QUICK", 0) ? KEYS / 10 : 4 * KEYS;
	for (int round = 0; round < ROUNDS; round++) {
		one[round] = flood_on(1);
		two[round] = flood_on(2);
		ratios[round] = two[round] / one[round];
	}
	print_heading(
		"one thread | two threads | ratio",
		"Millions of forged sources a second through a full meter of %s keys",
		grouped(KEYS));
	printf("| %.1f | %.1f | **%.2fx** |\n", median(one, ROUNDS),
	       median(two, ROUNDS), median(ratios, ROUNDS));
	cuckoo_contents_put(meter);
	return 0;
}
