/* SPDX-License-Identifier: GPL-2.0 */
/* Logs packets through netfilter's loggers, for an attachment that asks. */
#ifndef CUCKOO_LOG_H
#define CUCKOO_LOG_H

#include "hook/attachment.h"
#include "hook/verdict.h"

bool cuckoo_log_valid(const struct cuckoo_attach *options);

/* Loads and pins the logger that @options need, if any. Returns 0 or -EUNATCH. */
int cuckoo_log_get(const struct cuckoo_attach *options);
void cuckoo_log_put(const struct cuckoo_attach *options);

/* For packets. It does nothing to those that are over the attachment's rate. */
void cuckoo_log(struct cuckoo_attachment *at, const struct sk_buff *skb,
		const struct nf_hook_state *state,
		const struct cuckoo_verdict *verdict);

#endif
