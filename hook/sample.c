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
 */
#include <linux/random.h>

#include "hook/event.h"

/* Events of one CPU for one listener. */
#define BURST 8192
#define RATE 2000
/* Each this many past the burst halve the odds. The slope lets heavy senders be found. */
#define STEP 128
#define HALVINGS_MAX 24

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
	spinlock_t
		lock; /* all the rest. Only the worker takes it from another CPU. */
	bool holding; /* the worker knows that it has counts to send */
	u64 due; /* the clock when the events so far have been paid for */
	u64 random;
	struct hold holds[HOLDS]; /* the senders' buckets, then the crowds' */
	struct cuckoo_event events[HOLDS];
};

/* It counts events. */
static u64 clock_now(void)
{
	return get_jiffies_64() * DIV_ROUND_UP(RATE, HZ);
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
	s64 debt = sampler->due - clock_now() - BURST;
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

static void event_send(struct cuckoo_listener *listener,
		       struct cuckoo_sampler *sampler, struct hold *hold,
		       const struct cuckoo_event_source *source)
{
	cuckoo_event_describe(event_of(sampler, hold), source);
	hold_send(listener, sampler, hold);
	sampler->due = max(sampler->due, clock_now()) + 1;
}

void cuckoo_sample(struct cuckoo_listener *listener,
		   const struct cuckoo_event_source *source, u64 sender)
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
	hold->packets += size.packets;
	hold->bytes += size.bytes;
	hold->heat++;
	if (unlikely(chosen)) {
		event_send(listener, sampler, hold, source);
		if (!own)
			sender_hold(listener, sampler, senders, sender,
				    event_of(sampler, hold));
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
