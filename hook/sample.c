// SPDX-License-Identifier: GPL-2.0
/*
 * Sampling. While events are few, each packet has its own. Past a burst, a packet is
 * chosen at random, with odds that keep the events to a fixed rate. The others are only
 * counted, in a hold: the last event of packets like them.
 *
 * - A sender that has been chosen once gets a hold of its own, and keeps it while it goes
 *   on sending. So from then on a heavy sender is counted exactly, however many forged
 *   sources there are around it.
 * - All other packets of one rule and verdict share a hold, their crowd. The next of them
 *   to be chosen stands for them all, so the rule's total is exact too.
 *
 * A worker sends what is left in the holds.
 *
 * A flood may also keep the listener from running. So the odds fall as the second half of
 * its buffer fills, and that half lasts for billions of packets. Counts that cannot be
 * sent stay where they are.
 *
 * Even finding a hold costs as much as a drop. So a flood that is both long and fast is
 * thinned first: its attachment passes over a random number of packets, and the next one
 * counts for them all. A heavy sender's count is then an estimate, from at least
 * THINNED_RATE packets a second.
 */
#include <linux/random.h>

#include "hook/event.h"

/* Events of one CPU for one listener. */
#define BURST 8192
#define RATE 2000
/* Each this many past the burst halve the odds. The slope lets heavy senders be found. */
#define STEP 128
#define HALVINGS_MAX 24

/* Packets of one CPU and attachment that reach the holds, and the step that doubles the gaps. */
#define THINNED_BURST (1 << 20)
#define THINNED_RATE 250000
#define THINNED_STEP 8192
#define GAP_BITS_MAX 12

#define WAYS 4
#define SENDER_BUCKETS 32
#define CROWD_BUCKETS 8
#define HOLDS (WAYS * (SENDER_BUCKETS + CROWD_BUCKETS))
#define FLUSH_DELAY (HZ / 4)

struct hold {
	u64 id;
	u64 packets, bytes; /* that no event has stood for yet */
	u64 heat; /* packets lately; a hold with none makes way */
};

struct cuckoo_sampler {
	/* For all the rest. Only the worker takes it from another CPU. */
	spinlock_t lock;
	bool holding; /* the worker knows that it has counts to send */
	u64 due; /* the clock when the events so far have been paid for */
	u64 random;
	struct hold holds[HOLDS]; /* the senders' buckets, then the crowds' */
	struct cuckoo_event events[HOLDS];
};

/* It gains @rate a second. */
static u64 clock_now(u32 rate)
{
	return get_jiffies_64() * DIV_ROUND_UP(rate, HZ);
}

/* A packet that interrupts this, or a move to another CPU, only miscounts one gap. */
u32 cuckoo_thin(const struct cuckoo_rule *rule)
{
	struct cuckoo_thinning __percpu *state = &rule->stats->thinning;
	u64 now = clock_now(THINNED_RATE);
	u64 due = max(raw_cpu_read(state->due), now) + 1;
	s32 passed = raw_cpu_read(state->gap) - raw_cpu_read(state->skip);
	u32 bits, gap = 0;

	/* What is left of a flood must not be laid to the next sender. */
	if (jiffies - raw_cpu_read(state->tick) > 1)
		passed = 0;
	if (due > now + THINNED_BURST) {
		bits = min_t(u64, (due - now - THINNED_BURST) / THINNED_STEP,
			     GAP_BITS_MAX);
		gap = cuckoo_fold(due * GOLDEN_RATIO_64, GOLDEN_RATIO_64) &
		      (BIT(bits) - 1);
	}
	raw_cpu_write(state->skip, gap);
	raw_cpu_write(state->gap, gap);
	raw_cpu_write(state->tick, jiffies);
	raw_cpu_write(state->due, due);
	return 1 + max(passed, 0);
}

/* The bytes in the second half of its buffer. */
static int listener_backlog(const struct cuckoo_listener *listener)
{
	return atomic_read(&listener->socket->sk_rmem_alloc) -
	       READ_ONCE(listener->socket->sk_rcvbuf) / 2;
}

static u32 listener_halvings(const struct cuckoo_listener *listener,
			     u32 backlog)
{
	return min_t(u32,
		     backlog / (READ_ONCE(listener->socket->sk_rcvbuf) / 2 /
				HALVINGS_MAX),
		     HALVINGS_MAX);
}

static bool packet_is_chosen(const struct cuckoo_listener *listener,
			     struct cuckoo_sampler *sampler)
{
	s64 debt = sampler->due - clock_now(RATE) - BURST;
	int backlog = listener_backlog(listener);
	u32 halvings = min_t(u64, (u64)debt / STEP, HALVINGS_MAX);

	if (backlog > 0)
		halvings = max(debt < 0 ? 0 : halvings,
			       listener_halvings(listener, backlog));
	else if (debt < 0)
		return true;
	/* Knuth's generator from MMIX, whose top bits are good. */
	sampler->random = sampler->random * 6364136223846793005ULL +
			  1442695040888963407ULL;
	return !(sampler->random >> (63 - halvings));
}

static __always_inline struct hold *hold_find(struct hold *bucket, u64 id)
{
	unsigned int way;

#pragma GCC unroll 4
	for (way = 0; way < WAYS; way++)
		if (bucket[way].id == id)
			return &bucket[way];
	return NULL;
}

static struct cuckoo_event *event_of(struct cuckoo_sampler *sampler,
				     const struct hold *hold)
{
	return &sampler->events[hold - sampler->holds];
}

/* Returns whether the hold is now empty. */
static bool hold_send(struct cuckoo_listener *listener,
		      struct cuckoo_sampler *sampler, struct hold *hold)
{
	struct cuckoo_event *event = event_of(sampler, hold);

	if (!hold->packets)
		return true;
	event->time = ktime_get_real_ns();
	event->packets = hold->packets;
	event->bytes = hold->bytes;
	if (cuckoo_listener_send(listener, event))
		return false;
	hold->packets = 0;
	hold->bytes = 0;
	return true;
}

static struct hold *hold_coldest(struct hold *bucket)
{
	struct hold *hold, *coldest = bucket;

	for (hold = bucket; hold < bucket + WAYS; hold++)
		coldest = hold->heat < coldest->heat ? hold : coldest;
	return coldest;
}

/* Gives a sender a hold with a copy of @event, if one has gone cold. */
static void sender_hold(struct cuckoo_listener *listener,
			struct cuckoo_sampler *sampler, struct hold *bucket,
			u64 id, const struct cuckoo_event *event)
{
	struct hold *hold = hold_coldest(bucket);
	unsigned int way;

	if (!hold->heat && hold_send(listener, sampler, hold)) {
		*hold = (struct hold){ id, .heat = 1 };
		*event_of(sampler, hold) = *event;
		return;
	}
	for (way = 0; way < WAYS; way++)
		bucket[way].heat /= 2;
}

/* Returns a hold for a crowd. With none to spare, a packet that is not @chosen gets NULL. */
static struct hold *crowd_hold(struct cuckoo_listener *listener,
			       struct cuckoo_sampler *sampler,
			       struct hold *bucket, u64 id, bool chosen)
{
	struct hold *hold = hold_coldest(bucket);

	if (hold->heat && !chosen)
		return NULL;
	if (!hold_send(listener, sampler, hold))
		atomic64_add(hold->packets, &listener->lost);
	*hold = (struct hold){ id };
	return hold;
}

/* The hold keeps the event, for the packets that are left in it at the next flush. */
static void crowd_send(struct cuckoo_listener *listener,
		       struct cuckoo_sampler *sampler, struct hold *hold,
		       bool is_alone)
{
	struct cuckoo_event *event = event_of(sampler, hold);
	u32 flags = event->flags;

	event->flags = flags | (is_alone ? 0 : CUCKOO_EVENT_SAMPLE);
	hold_send(listener, sampler, hold);
	event->flags = flags | CUCKOO_EVENT_REMAINDER;
}

void cuckoo_sample(struct cuckoo_listener *listener,
		   const struct cuckoo_event_source *source, u64 sender,
		   u32 weight)
{
	struct cuckoo_sampler *sampler =
		listener->samplers[raw_smp_processor_id()];
	struct cuckoo_size size =
		cuckoo_packet_size(source->skb, source->state);
	u64 crowd = ((unsigned long)source->rule ^ (unsigned long)source->def
							   << 1) *
			    64 +
		    source->action.type * 8 + source->outcome * 2 +
		    source->swap;
	struct hold *senders, *crowds, *own, *hold;
	bool chosen;

	crowd *= GOLDEN_RATIO_64;
	sender += crowd;
	senders = sampler->holds +
		  WAYS * cuckoo_scale(sender >> 32, SENDER_BUCKETS);
	crowds = sampler->holds +
		 WAYS * (SENDER_BUCKETS +
			 cuckoo_scale(crowd >> 32, CROWD_BUCKETS));

	spin_lock_bh(&sampler->lock);
	chosen = packet_is_chosen(listener, sampler);
	own = hold_find(senders, sender);
	hold = own ?: hold_find(crowds, crowd);
	if (unlikely(!hold)) {
		hold = crowd_hold(listener, sampler, crowds, crowd, chosen);
		chosen = hold;
		hold = hold ?: crowds;
	}
	hold->packets += (u64)size.packets * weight;
	hold->bytes += (u64)size.bytes * weight;
	hold->heat++;
	if (unlikely(chosen)) {
		cuckoo_event_describe(event_of(sampler, hold), source);
		if (own) {
			hold_send(listener, sampler, hold);
		} else {
			sender_hold(listener, sampler, senders, sender,
				    event_of(sampler, hold));
			crowd_send(listener, sampler, hold,
				   hold->packets == size.packets);
		}
		sampler->due = max(sampler->due, clock_now(RATE)) + 1;
	}
	if (unlikely(!sampler->holding) && hold->packets) {
		sampler->holding = true;
		queue_delayed_work(system_unbound_wq, &listener->flusher,
				   FLUSH_DELAY);
	}
	spin_unlock_bh(&sampler->lock);
}

/* Returns whether it had counts, and so may have more soon, or still has those. */
static bool sampler_flush(struct cuckoo_listener *listener,
			  struct cuckoo_sampler *sampler)
{
	bool holding = false, room = true;
	struct hold *hold;

	spin_lock_bh(&sampler->lock);
	for (hold = sampler->holds;
	     sampler->holding && hold < sampler->holds + HOLDS; hold++) {
		holding |= !!hold->packets;
		hold->heat = hold->packets ? hold->heat : 0;
		room = room && hold_send(listener, sampler, hold);
	}
	sampler->holding = holding;
	spin_unlock_bh(&sampler->lock);
	return holding;
}

void cuckoo_samplers_flush(struct cuckoo_listener *listener)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (listener->samplers &&
		    sampler_flush(listener, listener->samplers[cpu]))
			queue_delayed_work(system_unbound_wq,
					   &listener->flusher, FLUSH_DELAY);
}

static void flush_work_fn(struct work_struct *work)
{
	struct cuckoo_listener *listener =
		container_of(work, struct cuckoo_listener, flusher.work);

	if (listener_backlog(listener) > 0)
		queue_delayed_work(system_unbound_wq, &listener->flusher,
				   FLUSH_DELAY);
	else
		cuckoo_samplers_flush(listener);
}

int cuckoo_samplers_new(struct cuckoo_listener *listener)
{
	struct cuckoo_sampler *sampler;
	unsigned int cpu;

	INIT_DELAYED_WORK(&listener->flusher, flush_work_fn);
	listener->samplers =
		kcalloc(nr_cpu_ids, sizeof(sampler), GFP_CUCKOO_CALL);
	if (!listener->samplers)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		sampler = kvzalloc_node(sizeof(*sampler), GFP_CUCKOO_CALL,
					cpu_to_node(cpu));
		if (!sampler)
			return -ENOMEM;
		spin_lock_init(&sampler->lock);
		sampler->random = get_random_u64();
		listener->samplers[cpu] = sampler;
	}
	return 0;
}

void cuckoo_samplers_free(struct cuckoo_listener *listener)
{
	unsigned int cpu;

	if (!listener->samplers)
		return;
	cancel_delayed_work_sync(&listener->flusher);
	for_each_possible_cpu(cpu)
		kvfree(listener->samplers[cpu]);
	kfree(listener->samplers);
}
