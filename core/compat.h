/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the kernels from 5.10 on. The sources are written for
 * the newest. compat.mk defines CUCKOO_LACKS_*, and has the compiler look in
 * compat/ for headers that the kernel does not have.
 */
#ifndef CUCKOO_COMPAT_H
#define CUCKOO_COMPAT_H

#include <linux/unaligned.h>

/* For large locals on the packet path, which INIT_STACK_ALL_ZERO would clear. */
#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized __attribute((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

#ifdef __KERNEL__
#include <linux/string.h>

#ifndef memset_startat
#define memset_startat(object, byte, member)                               \
	memset((u8 *)(object) + offsetof(typeof(*(object)), member), byte, \
	       sizeof(*(object)) - offsetof(typeof(*(object)), member))
#endif

#ifdef CUCKOO_LACKS_SIZE_ROUNDUP
#include <linux/log2.h>

/* No less than kmalloc() takes, so the cap on memory holds. */
static inline size_t kmalloc_size_roundup(size_t size)
{
	return size ? roundup_pow_of_two(size) : 0;
}
#endif

#if defined(CUCKOO_LACKS_ACTIVE_MEMCG) && defined(CONFIG_MEMCG)
#include <linux/sched/mm.h>

/* The kernel's own needs a symbol that is not exported. Ours is for tasks only. */
static inline struct mem_cgroup *cuckoo_set_task_memcg(struct mem_cgroup *memcg)
{
	swap(current->active_memcg, memcg);
	return memcg;
}

#define set_active_memcg cuckoo_set_task_memcg
#endif

#ifdef CUCKOO_LACKS_VMALLOC_HUGE
#define vmalloc_huge __vmalloc
#endif

#ifdef CUCKOO_LACKS_CONST_SDIF
#include <net/ip.h>

#define inet_sdif(skb) inet_sdif((struct sk_buff *)(skb))
#endif

#ifdef CUCKOO_LACKS_RESET_SOCKET
#include <net/netfilter/ipv4/nf_reject.h>
#include <net/netfilter/ipv6/nf_reject.h>

#define nf_send_reset(net, sk, skb, hook) \
	nf_send_reset(((void)(sk), net), skb, hook)
#define nf_send_reset6(net, sk, skb, hook) \
	nf_send_reset6(((void)(sk), net), skb, hook)
#endif

#ifdef CUCKOO_LACKS_XDP_FRAGS
#define xdp_get_buff_len(xdp) ((xdp)->data_end - (xdp)->data)
#endif

#ifdef CUCKOO_LACKS_EGRESS
/* Never registered: without CONFIG_NETFILTER_EGRESS the hook is refused. */
#define NF_NETDEV_EGRESS 1
#endif

#endif /* __KERNEL__ */

#endif
