/* SPDX-License-Identifier: GPL-2.0 */
/* Where a packet's bytes are: in an sk_buff, or at XDP, in a driver's buffer. */
#ifndef CUCKOO_BUFFER_H
#define CUCKOO_BUFFER_H

#include <linux/netfilter.h>
#include <linux/skbuff.h>
#include <net/xdp.h>

/**
 * struct cuckoo_buffer - a packet, as far as it has been pulled
 * @data: where that is. A frame at XDP is pulled as it would be at ingress: past its
 *	link header, and its outer VLAN tag.
 * @linear: the bytes that follow @data in one piece
 * @length: all that follow it
 * @skb: NULL at XDP
 * @xdp: NULL elsewhere
 */
struct cuckoo_buffer {
	const u8 *data;
	unsigned int linear, length;
	const struct sk_buff *skb;
	const struct xdp_buff *xdp;
};

/* What takes a packet and its hook's state gets NULL and the start of this at XDP. */
struct cuckoo_xdp_state {
	struct nf_hook_state state;
	struct cuckoo_buffer buffer;
	__be16 type;
};

#define cuckoo_xdp_state(hook) \
	container_of(hook, struct cuckoo_xdp_state, state)

static __always_inline struct cuckoo_buffer
cuckoo_buffer_of(const struct sk_buff *skb, const struct nf_hook_state *state)
{
	if (unlikely(!skb))
		return cuckoo_xdp_state(state)->buffer;
	return (struct cuckoo_buffer){ skb->data, skb_headlen(skb), skb->len,
				       skb };
}

static __always_inline bool cuckoo_is_merged(const struct sk_buff *skb)
{
	return skb && skb_is_gso(skb);
}

/* Copies bytes that a frame has, from @offset after the start of its link header. */
void *cuckoo_xdp_copy(const struct xdp_buff *xdp, unsigned int offset,
		      unsigned int length, void *copy);

/* Returns bytes that the packet has, where they are or in @copy. */
static inline const u8 *cuckoo_buffer_peek(const struct cuckoo_buffer *buffer,
					   unsigned int offset,
					   unsigned int length, void *copy)
{
	if (offset + length <= buffer->linear)
		return buffer->data + offset;
	if (buffer->skb)
		return skb_header_pointer(buffer->skb, offset, length, copy);
	return cuckoo_xdp_copy(buffer->xdp,
			       buffer->data - (u8 *)buffer->xdp->data + offset,
			       length, copy);
}

#endif
