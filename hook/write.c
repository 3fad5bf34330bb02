// SPDX-License-Identifier: GPL-2.0
#include "hook/monitor.h"
#include "hook/position.h"
#include "hook/write.h"

/* Adds the key of @news to @contents, its set's. Returns whether it is in. */
static bool key_add(const struct cuckoo_news *news,
		    struct cuckoo_contents *contents,
		    struct cuckoo_value *value)
{
	int ret = cuckoo_learn_add(contents, news->view, news->swap, value);

	if (ret > 0 && cuckoo_monitor_is_on(news->state->net))
		cuckoo_monitor_tell(news);
	return ret >= 0;
}

/* The packet is read again, so that lacking the other key changes no verdict. */
static noinline void add_to_other(struct cuckoo_news news)
{
	struct cuckoo_packet packet;
	struct cuckoo_value value;

	if (cuckoo_packet_read(news.skb, news.state, &news.at->add_to_scope,
			       &packet))
		return;
	news.set = news.at->add_to;
	news.view = &packet.view;
	key_add(&news, rcu_dereference(news.set->contents), &value);
}

static void verdict_make_hit(struct cuckoo_verdict *verdict,
			     const struct cuckoo_contents *contents)
{
	verdict->outcome = CUCKOO_HIT;
	verdict->action = cuckoo_contents_action(contents, &verdict->value);
}

void cuckoo_write_packet(const struct cuckoo_attachment *at,
			 const struct sk_buff *skb,
			 const struct nf_hook_state *state,
			 struct cuckoo_contents *contents,
			 const struct cuckoo_view *view,
			 struct cuckoo_verdict *verdict)
{
	const struct cuckoo_news news = { skb,	   state, at,
					  at->set, view,  verdict->swap };
	bool learn = at->options.flags & CUCKOO_ATTACH_LEARN;
	bool hit = verdict->outcome == CUCKOO_HIT;

	if (at->dry_run) {
		if (!hit && learn && cuckoo_learn_has_room(contents)) {
			verdict->value = (struct cuckoo_value){};
			verdict_make_hit(verdict, contents);
		}
		return;
	}
	if (hit && (learn || at->options.flags & CUCKOO_ATTACH_REFRESH))
		cuckoo_learn_refresh(contents, view, verdict->swap,
				     &verdict->value);
	else if (learn && key_add(&news, contents, &verdict->value))
		verdict_make_hit(verdict, contents);
	if (at->add_to && verdict->outcome == CUCKOO_HIT)
		add_to_other(news);
}
