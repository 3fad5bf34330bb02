/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as packet/parse.c uses. */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H
#define CUCKOO_COMPAT_H /* this stands in for it */

#include <assert.h>
#include <endian.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <linux/icmpv6.h>
#include <linux/if_ether.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __s16 s16;

#define __force
#define offsetofend(type, member) \
	(offsetof(type, member) + sizeof(((type *)0)->member))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

#undef htons
#undef ntohs
#define htons(value) htobe16(value)
#define ntohs(value) be16toh(value)
#define cpu_to_be32(value) htobe32(value)
#define get_unaligned(at) (*(at))
#define get_unaligned_be16(at) be16toh(*(const __be16 *)(at))
#define get_unaligned_be64(at) be64toh(*(const __be64 *)(at))

#define VLAN_HLEN 4
#define VLAN_VID_MASK 0x0fff
#define IP_OFFSET 0x1fff
#define IP6_OFFSET 0xfff8
#define NEXTHDR_HOP 0
#define NEXTHDR_ROUTING 43
#define NEXTHDR_FRAGMENT 44
#define NEXTHDR_DEST 60
#define NDISC_ROUTER_SOLICITATION 133
#define NDISC_NEIGHBOUR_ADVERTISEMENT 136
#define NDISC_REDIRECT 137
#define ND_OPT_SOURCE_LL_ADDR 1
#define ND_OPT_TARGET_LL_ADDR 2

struct net_device {
	unsigned short type;
};

/* The linear part and the page are allocated apart, so ASan guards both. */
struct sk_buff {
	const struct net_device *dev;
	u8 *head, *data, *page;
	unsigned int len, data_len;
	bool gso, tagged;
	u16 tci;
};

struct xdp_buff {
	void *data;
	const struct sk_buff *skb; /* which has the rest */
};

struct nf_hook_state {
	u8 pf;
};

#define unlikely(condition) (condition)
#define container_of(at, type, member) \
	((type *)((char *)(at)-offsetof(type, member)))
#define skb_headlen(skb) ((skb)->len - (skb)->data_len)
#define skb_is_gso(skb) ((skb)->gso)
#define skb_mac_header(skb) ((skb)->head)
#define skb_mac_header_was_set(skb) (!!(skb)->head)
#define skb_network_offset(skb) ((int)((skb)->data - (skb)->head))
#define skb_vlan_tag_present(skb) ((skb)->tagged)
#define skb_vlan_tag_get_id(skb) ((skb)->tci & VLAN_VID_MASK)

static inline bool eth_type_vlan(__be16 type)
{
	return type == htons(ETH_P_8021Q) || type == htons(ETH_P_8021AD);
}

/* Stricter than the real one: the walker is never to ask for what is not there. */
static inline const void *skb_header_pointer(const struct sk_buff *skb,
					     unsigned int offset,
					     unsigned int length, void *copy)
{
	unsigned int linear = skb_headlen(skb);

	assert(offset <= skb->len && length <= skb->len - offset);
	if (offset + length <= linear)
		return skb->data + offset;
	for (unsigned int i = offset; i < offset + length; i++)
		((u8 *)copy)[i - offset] = i < linear ? skb->data[i] :
							skb->page[i - linear];
	return copy;
}

#endif
