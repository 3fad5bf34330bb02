/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A meter: a token bucket for each key, made by the key's first packet.
 *
 * spend, peek and forget have the contexts of a table's lookup and never sleep.
 * The first two need rcu_read_lock(). The rest sleep.
 * The tables in @dynamic may be walked and checked like any other.
 */
#ifndef CUCKOO_METER_H
#define CUCKOO_METER_H

#include "core/dynamic.h"

/* @count tokens in @seconds, up to @burst, for each of at most @limit keys. */
struct cuckoo_meter_params {
	u32 count;
	u32 seconds;
	u32 burst;
	u64 limit;
	struct mem_cgroup *memcg; /* pays for its workers, and outlives it */
};

struct cuckoo_meter {
	u64 interval; /* the nanoseconds that a token takes to come back */
	u64 tolerance; /* and all of a bucket's but one */
	u64 changed; /* the time of the last change, which no tick undercuts */
	bool coarse; /* its clock moves by ticks */
	struct cuckoo_dynamic dynamic;
	atomic_long_t count;
	struct delayed_work sweeper;
};

/* Takes the key lengths of IPv4 and, unless 0, IPv6. Returns it or ERR_PTR(). */
struct cuckoo_meter *cuckoo_meter_new(const unsigned int *key_words,
				      const struct cuckoo_meter_params *params);
/* No user may be left. */
void cuckoo_meter_free(struct cuckoo_meter *meter);
/* Keys that owe more time than the new burst allows start afresh. */
void cuckoo_meter_change(struct cuckoo_meter *meter,
			 const struct cuckoo_meter_params *params);
/* Forgets the keys whose buckets are full, as a worker does every few seconds. */
void cuckoo_meter_sweep(struct cuckoo_meter *meter);
/* Fills the key's bucket. Returns whether it was known. */
bool cuckoo_meter_del(struct cuckoo_meter *meter, bool v6, const u32 *key);
u64 cuckoo_meter_count(struct cuckoo_meter *meter);
size_t cuckoo_meter_bytes(struct cuckoo_meter *meter);

/* Returns true if the key has no token, and else takes one. */
bool cuckoo_meter_spend(struct cuckoo_meter *meter, bool v6, const u32 *key);
/* The same answer, taking nothing. */
bool cuckoo_meter_peek(const struct cuckoo_meter *meter, bool v6,
		       const u32 *key);
/* The same again, for a value of one of its tables. */
bool cuckoo_meter_over(const struct cuckoo_meter *meter,
		       const struct cuckoo_value *value);
/* Fills the key's bucket, unless a cursor is at it: that counts as refused. */
void cuckoo_meter_forget(struct cuckoo_meter *meter, bool v6, const u32 *key);

#endif
