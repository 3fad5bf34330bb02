/* SPDX-License-Identifier: GPL-2.0 */
/* The options of an attachment that write to sets: learn, refresh and add-to. */
#ifndef CUCKOO_WRITE_H
#define CUCKOO_WRITE_H

#include "hook/attachment.h"
#include "hook/verdict.h"

/*
 * For a packet that has been looked up in @contents, and is not spared. A key that
 * is learnt turns @verdict into a hit. It needs rcu_read_lock().
 */
void cuckoo_write_packet(const struct cuckoo_attachment *at,
			 const struct sk_buff *skb,
			 const struct nf_hook_state *state,
			 struct cuckoo_contents *contents,
			 const struct cuckoo_view *view,
			 struct cuckoo_verdict *verdict);

#endif
