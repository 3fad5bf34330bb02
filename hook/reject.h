/* SPDX-License-Identifier: GPL-2.0 */
/* Answers a packet that is about to be dropped, through the kernel's helpers. */
#ifndef CUCKOO_REJECT_H
#define CUCKOO_REJECT_H

struct nf_hook_state;
struct sk_buff;

/*
 * Loads the helpers and keeps them until cuckoo_reject_exit(). It must have
 * succeeded before a packet can meet the action. It sleeps, and may run modprobe.
 * Returns 0 or -ENOPROTOOPT.
 */
int cuckoo_reject_enable(void);
void cuckoo_reject_exit(void);

/* For packets at the IP hooks. Some get no answer. */
void cuckoo_reject(struct sk_buff *skb, const struct nf_hook_state *state);

#endif
