/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Events: hook/listener.c has those who want them, hook/event.c describes them, and
 * hook/sample.c thins out those of packets. The ABI's header says what they tell.
 */
#ifndef CUCKOO_EVENT_H
#define CUCKOO_EVENT_H

#include <net/sock.h>

#include "hook/ruleset.h"
#include "include/uapi/linux/cuckoo_monitor.h"

/**
 * struct cuckoo_listener - a socket that gets events
 * @link: RCU, in its namespace
 * @kinds: CUCKOO_LISTEN_*; none while it is paused
 * @set: empty for all
 * @samplers: one for each possible CPU; NULL if it wants no packets
 * @socket: its socket, whose closing frees this first
 * @portid: that of @socket
 * @wanted: @kinds, when it is not paused
 * @full: a change found its buffer full, and it has not asked again since
 * @lost: the packets and the changes that it has missed
 * @flusher: sends what @samplers have held back
 */
struct cuckoo_listener {
	struct list_head link;
	u32 kinds;
	char set[CUCKOO_NAME_SIZE];
	struct cuckoo_sampler **samplers;
	const struct sock *socket;

	u32 portid, wanted;
	bool full;
	atomic64_t lost;
	struct delayed_work flusher;
};

/* A packet that has met an action, or has added a key. */
struct cuckoo_event_source {
	const struct sk_buff *skb;
	const struct nf_hook_state *state;
	const struct cuckoo_rule *rule; /* NULL for an iptables rule */
	const char *set;
	const struct cuckoo_definition *def;
	const struct cuckoo_view *view; /* NULL to read it as @rule does */
	bool swap;
	u8 outcome;
	struct cuckoo_action action; /* zero if it has added a key */
};

/* Whether a packet that has met an action is told of. If so, cuckoo_event_send() follows. */
static __always_inline bool cuckoo_event_is_due(const struct cuckoo_rule *rule)
{
	unsigned long tick;

	if (likely(list_empty(rule->listeners)))
		return false;
	tick = raw_cpu_read(rule->stats->thinning.tick);
	if (raw_cpu_read(rule->stats->thinning.skip) <= 0 ||
	    !time_in_range(jiffies, tick, tick))
		return true;
	raw_cpu_dec(rule->stats->thinning.skip);
	return false;
}

/* These never sleep, and need rcu_read_lock(). The second adds the key, and tells of it. */
void cuckoo_event_send(const struct cuckoo_event_source *source);
bool cuckoo_event_add_key(const struct cuckoo_event_source *source,
			  struct cuckoo_value *value);
void cuckoo_event_describe(struct cuckoo_event *event,
			   const struct cuckoo_event_source *source);
/* The namespace's observer. */
cuckoo_change_fn cuckoo_event_change;
/* Tells that a set has been replaced or destroyed. It needs no lock. */
void cuckoo_event_set(struct cuckoo_net *cn, const char *set,
		      enum cuckoo_change change);

static inline bool cuckoo_listener_wants(const struct cuckoo_listener *listener,
					 u32 kind, const char *set)
{
	return READ_ONCE(listener->kinds) & kind &&
	       (!listener->set[0] || !strcmp(listener->set, set));
}

/* With bottom halves off. Returns 0, or an error if the event has not reached it. */
int cuckoo_listener_send(struct cuckoo_listener *listener,
			 const struct cuckoo_event *event);
void cuckoo_event_init(void);
int cuckoo_listeners_init(void);
void cuckoo_listeners_exit(void);
void cuckoo_listeners_exit_net(struct cuckoo_net *cn);

/* These three sleep. The last two take a listener that has no samplers too. */
int cuckoo_samplers_new(struct cuckoo_listener *listener);
void cuckoo_samplers_flush(struct cuckoo_listener *listener);
void cuckoo_samplers_free(struct cuckoo_listener *listener);
/* For a packet that is due. Returns how many it stands for, itself included. */
u32 cuckoo_thin(const struct cuckoo_rule *rule);
/* Counts @weight such packets for the listener. @sender is a hash of their source address. */
void cuckoo_sample(struct cuckoo_listener *listener,
		   const struct cuckoo_event_source *source, u64 sender,
		   u32 weight);

#endif
