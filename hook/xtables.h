/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The iptables match and target are part of cuckoo.ko when xtables is built in.
 * When xtables is a module they are xt_cuckoo.ko, and cuckoo.ko loads without either.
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
