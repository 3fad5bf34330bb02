// SPDX-License-Identifier: GPL-2.0
#include "core/compat.h"
#include "packet/buffer.h"

void *cuckoo_xdp_copy(const struct xdp_buff *xdp, unsigned int offset,
		      unsigned int length, void *copy)
{
	const skb_frag_t *frag =
		xdp_get_shared_info_from_buff((struct xdp_buff *)xdp)->frags;
	unsigned int size = xdp->data_end - xdp->data, done = 0, part;
	const u8 *piece = xdp->data;

	for (;;) {
		part = offset < size ? min(length - done, size - offset) : 0;
		memcpy(copy + done, piece + offset, part);
		done += part;
		if (done == length)
			return copy;
		offset -= min(offset, size);
		piece = skb_frag_address(frag);
		size = skb_frag_size(frag++);
	}
}
