/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a parsed packet to a verdict, for every hook and for iptables. Deciding counts
 * nothing and does nothing to the packet. It needs rcu_read_lock().
 */
#ifndef CUCKOO_DECIDE_H
#define CUCKOO_DECIDE_H

#include "packet/parse.h"
#include "set/contents.h"

struct cuckoo_verdict {
	enum cuckoo_outcome outcome;
	struct cuckoo_action action;
	struct cuckoo_value value; /* of a hit */
	const struct cuckoo_view *view; /* where the key was read */
	bool swap; /* with its ends swapped */
	bool spent; /* the entry has used up its quota, and counts no more */
};

/**
 * cuckoo_decide() - look a packet up, and say what that calls for
 * @verdicts: two. The second is for the key that did not decide, if the packet has
 *	two; if not, its outcome is CUCKOO_SKIPPED.
 * @def: the set
 * @packet: the packet
 * @match: an &enum cuckoo_match
 * @miss: the action for a key that is absent
 * @tokens: those that it spends in a meter; with 0, nothing at all is written
 */
void cuckoo_decide(struct cuckoo_verdict *verdicts,
		   const struct cuckoo_definition *def,
		   const struct cuckoo_packet *packet, u8 match,
		   const struct cuckoo_action *miss, u32 tokens);

/*
 * The short cut: one inline try in direct contents, with @fields and @view->v6
 * constant. It returns as cuckoo_map_try() does. Looping here would keep the key and
 * its hash alive, in spilled registers.
 */
static __always_inline int cuckoo_try(const struct cuckoo_contents *contents,
				      const struct cuckoo_view *view, bool swap,
				      u16 fields, struct cuckoo_value *value)
{
	const struct cuckoo_map *map = &contents->maps[view->v6];
	/* A summary keeps away most packets that would miss. */
	bool expected = cuckoo_fields_one_address(fields) &&
			READ_ONCE(map->watcher);
	u32 key[CUCKOO_KEY_WORDS] = {};
	unsigned int words;

	if (unlikely(swap))
		words = cuckoo_key_pack(key, fields, view, view->v6, true);
	else
		words = cuckoo_key_pack(key, fields, view, view->v6, false);
	if (fields & CUCKOO_ADDRS)
		return cuckoo_map_try(map, key, words, expected, value);
	return cuckoo_map_try_host(map, key, words, expected, value);
}

/* What a packet stands for. GRO and GSO merge many into one. */
struct cuckoo_size {
	u32 packets;
	u32 bytes;
};

/* What it spends in a meter. */
static __always_inline u32 cuckoo_tokens(const struct cuckoo_definition *def,
					 struct cuckoo_size size)
{
	return def->spec.rate_unit ? size.bytes : size.packets;
}

struct cuckoo_size cuckoo_merged_size(const struct sk_buff *skb);

static __always_inline struct cuckoo_size
cuckoo_packet_size(const struct sk_buff *skb, const struct nf_hook_state *state)
{
	if (unlikely(cuckoo_is_merged(skb)))
		return cuckoo_merged_size(skb);
	return (struct cuckoo_size){ 1, cuckoo_buffer_of(skb, state).length };
}

#endif
