/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a packet's key to its verdict, for attachments and iptables rules alike.
 * It needs rcu_read_lock().
 */
#ifndef CUCKOO_VERDICT_H
#define CUCKOO_VERDICT_H

#include "set/contents.h"

struct cuckoo_verdict {
	enum cuckoo_outcome outcome;
	struct cuckoo_action action;
	struct cuckoo_value value; /* of a hit */
	bool swap; /* the key was read with its ends swapped */
};

/**
 * cuckoo_verdict_find() - look a key up, and say what that calls for
 * @verdict: the result
 * @contents: the set
 * @view: the packet
 * @swap: read destination for source, and the reverse
 * @miss: the action for a key that is absent
 * @fields: 0; or as a constant, those of direct contents, with @view->v6 constant
 *	too. The lookup is then inline and tries once.
 *
 * It counts nothing.
 *
 * Return: false if one try was not enough. Looping here would keep the key and its
 * hash alive, in spilled registers.
 */
static __always_inline bool
cuckoo_verdict_find(struct cuckoo_verdict *verdict,
		    const struct cuckoo_contents *contents,
		    const struct cuckoo_view *view, bool swap,
		    const struct cuckoo_action *miss, u16 fields)
{
	struct cuckoo_value *value = &verdict->value;
	bool hit;

	if (fields) {
		const struct cuckoo_map *map = &contents->maps[view->v6];
		/* A summary keeps away most packets that would miss. */
		bool expected = cuckoo_fields_one_address(fields) &&
				READ_ONCE(map->member);
		u32 key[CUCKOO_KEY_WORDS] = {};
		unsigned int words;
		int found;

		if (unlikely(swap))
			words = cuckoo_key_pack(key, fields, view, view->v6,
						true);
		else
			words = cuckoo_key_pack(key, fields, view, view->v6,
						false);
		if (fields & CUCKOO_ADDRS)
			found = cuckoo_map_try(map, key, words, expected,
					       value);
		else
			found = cuckoo_map_try_host(map, key, words, expected,
						    value);
		if (unlikely(found == CUCKOO_AGAIN))
			return false;
		hit = found >= 0;
	} else {
		hit = cuckoo_contents_lookup(contents, view, swap, value);
	}
	verdict->swap = swap;
	verdict->outcome = hit ? CUCKOO_HIT : CUCKOO_MISS;
	verdict->action = hit ? cuckoo_contents_action(contents, value) : *miss;
	return true;
}

#endif
