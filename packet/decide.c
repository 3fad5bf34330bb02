// SPDX-License-Identifier: GPL-2.0
#include <linux/sctp.h>
#include <linux/tcp.h>
#include <linux/udp.h>

#include "packet/decide.h"

static bool quota_is_spent(const struct cuckoo_definition *def,
			   const struct cuckoo_value *value)
{
	u32 cell = cuckoo_value_unpack(value).cell;

	return cell &&
	       (u64)atomic64_read(
		       &cuckoo_pool_at(&def->contents->counters, cell)->bytes) >=
		       def->spec.quota;
}

static void key_decide(struct cuckoo_verdict *verdict,
		       const struct cuckoo_definition *def,
		       const struct cuckoo_view *view, bool swap,
		       const struct cuckoo_action *miss, u32 tokens)
{
	bool hit = cuckoo_lookup(def, view, swap, tokens, &verdict->value);

	verdict->outcome = hit ? CUCKOO_HIT : CUCKOO_MISS;
	verdict->action = hit ? cuckoo_entry_action(def, &verdict->value) :
				*miss;
	verdict->spent = hit && def->spec.flags & CUCKOO_SET_QUOTA &&
			 quota_is_spent(def, &verdict->value);
	if (verdict->spent && !cuckoo_action_drops(verdict->action.type))
		verdict->action = (struct cuckoo_action){ CUCKOO_ACTION_DROP };
	verdict->view = view;
	verdict->swap = swap;
}

/* Either hit is a hit. */
static bool destination_wins(const struct cuckoo_verdict *source,
			     const struct cuckoo_verdict *destination)
{
	return destination->outcome == CUCKOO_HIT &&
	       (source->outcome == CUCKOO_MISS ||
		cuckoo_second_hit_wins(source->action.type,
				       destination->action.type));
}

/* Either miss is a miss, unless only the other's hit drops. */
static bool announcement_wins(const struct cuckoo_verdict *sender,
			      const struct cuckoo_verdict *announced)
{
	u32 first = sender->action.type, second = announced->action.type;

	if (announced->outcome == CUCKOO_MISS && sender->outcome == CUCKOO_HIT)
		return !cuckoo_second_hit_wins(second, first);
	return cuckoo_second_hit_wins(first, second);
}

void cuckoo_decide(struct cuckoo_verdict *verdicts,
		   const struct cuckoo_definition *def,
		   const struct cuckoo_packet *packet, u8 match,
		   const struct cuckoo_action *miss, u32 tokens)
{
	struct cuckoo_verdict *first = verdicts, *second = verdicts + 1;
	bool second_wins = false;

	key_decide(first, def, &packet->view, match == CUCKOO_MATCH_DST, miss,
		   tokens);
	second->outcome = CUCKOO_SKIPPED;
	second->spent = false;
	if (match == CUCKOO_MATCH_BOTH) {
		key_decide(second, def, &packet->view, true, miss, 0);
		second_wins = destination_wins(first, second);
	} else if (packet->announces) {
		key_decide(second, def, &packet->announced, false, miss, 0);
		second_wins = announcement_wins(first, second);
	}
	if (second_wins)
		swap(*first, *second);
}
EXPORT_SYMBOL_GPL(cuckoo_decide);

/* The bytes from skb->data that every segment repeats. */
static unsigned int merged_headers(const struct sk_buff *skb)
{
	unsigned int type = skb_shinfo(skb)->gso_type;
	const struct tcphdr *tcp;
	struct tcphdr copy;
	int offset;

	if (!skb_transport_header_was_set(skb))
		return 0;
	offset = skb->encapsulation ? skb_inner_transport_offset(skb) :
				      skb_transport_offset(skb);
	if (offset <= 0)
		return 0;
	if (type & SKB_GSO_UDP_L4)
		return offset + sizeof(struct udphdr);
	if (type & SKB_GSO_SCTP)
		return offset + sizeof(struct sctphdr);
	if (!(type & (SKB_GSO_TCPV4 | SKB_GSO_TCPV6)))
		return offset;
	tcp = skb_header_pointer(skb, offset, sizeof(copy), &copy);
	return offset + (tcp ? __tcp_hdrlen(tcp) : 0);
}

struct cuckoo_size cuckoo_merged_size(const struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	u32 headers = min(merged_headers(skb), skb->len),
	    packets = info->gso_segs;

	/* A guest or a packet socket gives only the size of a segment. */
	if (!packets || info->gso_type & SKB_GSO_DODGY)
		packets = max(DIV_ROUND_UP(skb->len - headers, info->gso_size),
			      1U);
	return (struct cuckoo_size){ packets,
				     skb->len + (packets - 1) * headers };
}
EXPORT_SYMBOL_GPL(cuckoo_merged_size);
