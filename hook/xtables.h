/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The iptables match is part of cuckoo.ko when xtables is built into the kernel.
 * When xtables is a module, so is the match, and cuckoo.ko loads without either.
 */
#ifndef CUCKOO_XT_H
#define CUCKOO_XT_H

#if IS_BUILTIN(CONFIG_NETFILTER_XTABLES)
int cuckoo_xt_init(void);
void cuckoo_xt_exit(void);
#else
static inline int cuckoo_xt_init(void)
{
	return 0;
}

static inline void cuckoo_xt_exit(void)
{
}
#endif

#endif
