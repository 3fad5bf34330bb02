// SPDX-License-Identifier: GPL-2.0
/*
 * A meter is an exact set whose entries are token buckets.
 *
 * It has a clock that counts tokens, and so runs at the meter's rate. A bucket is one
 * number: what that clock will read when the bucket is full again. Taking a token
 * adds one to it, and the bucket is empty when it is a whole burst ahead of the clock.
 * With a burst of 3, and the clock at 100:
 *
 *	absent, or up to 100	3 tokens; a packet makes it 101
 *	102			1 token; a packet makes it 103
 *	103			none; a packet is over the rate
 *
 * A token is a packet, or in a meter of bytes, a byte.
 *
 * A new rate only changes how fast the clock runs, so every key keeps its tokens.
 *
 * That number is the entry's deadline, so a full meter forgets the key that is
 * furthest from its limit. Its lowest bit says that the key has been over the rate
 * since its bucket was last full. No newcomer evicts such a key.
 */
#include <linux/if_ether.h>
#include <linux/jiffies.h>
#include <linux/math64.h>

#include "set/contents.h"
#include "set/units.h"

/* In the clock's units, and even. At the highest rates it wraps in 71 and in 23 years. */
#define PACKET_TOKEN 8192
#define BYTE_TOKEN 2

/* The clock gains under 2^5 units a nanosecond, which leaves this of 32 bits. */
#define FRACTION_BITS 27

/*
 * The time of the last tick is far cheaper to read. It serves a meter whose bucket
 * takes this many ticks to refill: a token may come a tick early or late, and that
 * error never adds up.
 */
#define COARSE_TICKS 64

static u64 clock_gain(const struct cuckoo_meter *meter, u64 nanoseconds)
{
	return mul_u64_u32_shr(nanoseconds, meter->multiplier, FRACTION_BITS) >>
	       meter->shift;
}

static u64 clock_at(const struct cuckoo_meter *meter, u64 time)
{
	return meter->origin +
	       clock_gain(meter, max(time, meter->since) - meter->since);
}

/* A packet of the old rules reads the new clock, as the old one may run far ahead. */
u64 cuckoo_meter_now(const struct cuckoo_definition *def)
{
	u64 time = def->meter.coarse ? ktime_get_coarse_boottime_ns() :
				       ktime_get_boottime_ns();

	return (clock_at(&cuckoo_contents_def(def->contents)->meter, time) +
		def->meter.offset) &
	       ~CUCKOO_PROTECTED;
}

static u64 bucket_of(const struct cuckoo_value *value)
{
	return (u64)value->words[0] << 32 | value->words[1];
}

/* A merged packet that is larger than the burst needs a full bucket, and overdraws. */
static bool bucket_lacks(const struct cuckoo_definition *def, u64 bucket,
			 u64 now, u64 cost)
{
	u64 needed = min(cost, def->meter.burst);

	return (bucket & ~CUCKOO_PROTECTED) + needed > now + def->meter.burst;
}

bool cuckoo_meter_is_over(const struct cuckoo_definition *def,
			  const struct cuckoo_value *value)
{
	return bucket_lacks(def, bucket_of(value), cuckoo_meter_now(def),
			    def->spec.rate_unit ? ETH_DATA_LEN * BYTE_TOKEN :
						  PACKET_TOKEN);
}

static __always_inline bool key_spend(const struct cuckoo_definition *def,
				      struct cuckoo_table *table,
				      const u32 *key, unsigned int words,
				      u32 tokens)
{
	struct cuckoo_update update __uninitialized;
	struct cuckoo_value value __uninitialized;
	u64 cost = (u64)tokens * def->meter.token;
	bool over = false;
	u64 now, bucket;

	cuckoo_update_locate(table, key, words, &update);
	now = cuckoo_meter_now(def);
	/* Most of a flood from one source ends here, having written nothing. */
	if (READ_ONCE(update.shard->throttling) &&
	    !cuckoo_update_peek(&update, &value) &&
	    bucket_of(&value) & CUCKOO_PROTECTED &&
	    bucket_lacks(def, bucket_of(&value), now, cost))
		return true;

	if (cuckoo_update_lock(&update, words, &value)) {
		bucket = bucket_of(&value);
		over = bucket_lacks(def, bucket, now, cost);
		cuckoo_update_renew(&update, over ? bucket | CUCKOO_PROTECTED :
						    max(bucket, now) + cost);
	} else {
		bucket = now + cost;
		value = (struct cuckoo_value){ { bucket >> 32, bucket } };
		cuckoo_update_add(&update, &value, now);
		cuckoo_expiry_expect(def->contents,
				     update.shard - table->shards, 1);
	}
	WRITE_ONCE(update.shard->throttling, over);
	cuckoo_update_release(&update);
	return over;
}

bool cuckoo_meter_spend(const struct cuckoo_definition *def, bool v6,
			const u32 *key, u32 tokens)
{
	struct cuckoo_table *table = def->contents->maps[v6].hosts;

	if (table->key_words == 1)
		return key_spend(def, table, key, 1, tokens);
	return key_spend(def, table, key, table->key_words, tokens);
}

/* Finds 32 significant bits of the clock's units a nanosecond, by long division. */
static void clock_set_rate(struct cuckoo_meter *meter,
			   const struct cuckoo_spec *spec)
{
	u64 unit = cuckoo_unit_bits(spec->rate_unit), rest;
	u64 period = (u64)spec->rate.seconds * NSEC_PER_SEC *
		     (unit ? 8 / BYTE_TOKEN : 1);
	u64 quotient = div64_u64_rem(spec->rate.count * (unit ?: PACKET_TOKEN),
				     period, &rest);
	unsigned int bits;

	for (bits = 0; quotient < 1U << 30 || bits < FRACTION_BITS; bits++) {
		rest *= 2;
		quotient = 2 * quotient + (rest >= period);
		rest -= rest >= period ? period : 0;
	}
	meter->multiplier = quotient + !!rest;
	meter->shift = bits - FRACTION_BITS;
}

void cuckoo_meter_start(struct cuckoo_definition *def,
			const struct cuckoo_definition *old)
{
	const struct cuckoo_spec *spec = &def->spec;
	struct cuckoo_meter *meter = &def->meter;

	clock_set_rate(meter, spec);
	meter->token = spec->rate_unit ? BYTE_TOKEN : PACKET_TOKEN;
	meter->burst = cuckoo_burst(spec) * meter->token;
	meter->coarse = meter->burst - meter->token >
			clock_gain(meter, (u64)COARSE_TICKS * TICK_NSEC);
	meter->since = ktime_get_boottime_ns();
	if (!old)
		return;
	meter->origin = clock_at(&old->meter, meter->since);
	/* A smaller bucket keeps the tokens that fit. A larger one gains the room. */
	meter->offset = old->meter.offset + old->meter.burst -
			min(old->meter.burst, meter->burst);
}
