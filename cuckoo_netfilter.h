/* SPDX-License-Identifier: GPL-2.0 */
/* Where netfilter calls the module. */
#ifndef CUCKOO_NETFILTER_H
#define CUCKOO_NETFILTER_H

#include <linux/netfilter.h>

#include "include/uapi/linux/cuckoo.h"

/* The nf_hookfn for a hook of the ABI. Its private data is a chain. */
nf_hookfn *cuckoo_netfilter_hook(enum cuckoo_hook hook);

#endif
