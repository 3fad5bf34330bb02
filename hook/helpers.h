/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What some rules need beyond a lookup: logging, rejecting and connection tracking.
 * Those are functions of other modules. cuckoo.ko links against none of them,
 * so that it loads alone and brings in only what is asked for.
 */
#ifndef CUCKOO_HELPERS_H
#define CUCKOO_HELPERS_H

#include <linux/kmod.h>
#include <linux/module.h>

#include "hook/event.h"

/*
 * @helpers is a struct with a pointer named after each function. This fills one,
 * unless that is done, and says whether the function is there. It loads and pins
 * @module, by name, since not every modprobe knows symbols.
 */
#define CUCKOO_HELPER_GET(helpers, function, module)                          \
	((helpers).function || ((helpers).function = try_then_request_module( \
					symbol_get(function), module)))

#define CUCKOO_HELPER_PUT(helpers, function)  \
	do {                                  \
		if ((helpers).function)       \
			symbol_put(function); \
	} while (0)

extern struct mutex cuckoo_helpers_lock; /* around CUCKOO_HELPER_GET() */

/* hook/log.c */

bool cuckoo_log_valid(const struct cuckoo_attach *options);
/* Loads and pins the logger that @options need, if any. Returns 0 or -EUNATCH. */
int cuckoo_log_get(const struct cuckoo_attach *options);
void cuckoo_log_put(const struct cuckoo_attach *options);
/* For packets. It only counts those that are over the attachment's rate. */
void cuckoo_log(struct cuckoo_attachment *at, const struct sk_buff *skb,
		const struct nf_hook_state *state,
		const struct cuckoo_verdict *verdict);

/* hook/reject.c */

/*
 * Loads the helpers and keeps them until cuckoo_reject_exit(). It must have
 * succeeded before a packet can meet the action. It sleeps, and may run modprobe.
 * Returns 0 or -ENOPROTOOPT.
 */
int cuckoo_reject_enable(void);
void cuckoo_reject_exit(void);
/* Answers a packet that is about to be dropped at an IP hook. Some get no answer. */
void cuckoo_reject(struct sk_buff *skb, const struct nf_hook_state *state);

/* The host that this CPU is answering. No attachment stops the answer on its way out. */
struct cuckoo_answering {
	__be16 type; /* or 0 */
	struct in6_addr address;
};

DECLARE_PER_CPU(struct cuckoo_answering, cuckoo_answering);

bool cuckoo_answer_matches(const struct sk_buff *skb);

static __always_inline bool cuckoo_is_answer(const struct sk_buff *skb)
{
	return unlikely(this_cpu_read(cuckoo_answering.type)) &&
	       cuckoo_answer_matches(skb);
}

/* hook/state.c, which is built if the kernel has connection tracking. */

#define CUCKOO_HAS_STATE IS_ENABLED(CONFIG_NF_CONNTRACK)

/* Loads tracking, and has it on in @net until the put. -ENOPKG if there is none. */
int cuckoo_state_get(struct net *net);
void cuckoo_state_put(struct net *net);
void cuckoo_state_exit(void);
/*
 * The second gives a packet that is ahead of tracking its state, if the first has found
 * tracking. No entry is kept for a packet that is then dropped.
 */
bool cuckoo_state_load(void);
void cuckoo_state_track(struct sk_buff *skb, const struct nf_hook_state *state);
/*
 * Whether the packet is a reply, is of a connection that has had one, or is an ICMP
 * error about a connection. It makes and changes no entry. @priority is the caller's.
 */
bool cuckoo_state_is_answered(const struct sk_buff *skb,
			      const struct nf_hook_state *state, int priority);

/*
 * hook/xtables.c is part of cuckoo.ko when xtables is built in. When xtables is a
 * module it is xt_cuckoo.ko, and cuckoo.ko loads without either.
 */
#define CUCKOO_HAS_XT IS_BUILTIN(CONFIG_NETFILTER_XTABLES)

int cuckoo_xt_init(void);
void cuckoo_xt_exit(void);

#endif
