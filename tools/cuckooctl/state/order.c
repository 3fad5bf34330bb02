// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "state/order.h"

static bool share_order(const struct cuckoo_attach *a,
			const struct cuckoo_attach *b)
{
	return a->hook == b->hook && a->priority == b->priority;
}

/* The live attachments from this index on must run behind @attach. */
static size_t first_behind(const struct attachments *live,
			   const struct attachment_index *index,
			   const struct cuckoo_attach *attach)
{
	const struct cuckoo_attach *old = attachment_index_find(index, attach);
	size_t i = 0;

	if (attach->flags & CUCKOO_ATTACH_FIRST)
		return 0;
	if (old)
		return old - live->at;
	/* A new one takes the place of another of its set's. */
	while (i < live->count &&
	       (!share_order(&live->at[i], attach) ||
		strcmp(live->at[i].set.name, attach->set.name)))
		i++;
	return i;
}

int order_merge(struct attachments *after, const struct attachments *live,
		const struct attachments *wanted,
		bool (*owns)(const void *context, const char *set),
		const void *context)
{
	size_t behind[CUCKOO_ATTACHMENTS_MAX], places[CUCKOO_ATTACHMENTS_MAX];
	const struct cuckoo_attach *others[CUCKOO_ATTACHMENTS_MAX];
	DECLARE_ATTACHMENT_INDEX(index, live);
	size_t count = 0, place;

	for (size_t i = 0; i < wanted->count; i++)
		behind[i] = first_behind(live, &index, &wanted->at[i]);
	for (size_t i = 0; i < live->count; i++) {
		if (owns(context, live->at[i].set.name))
			continue;
		for (place = wanted->count; place; place--)
			if (behind[place - 1] <= i &&
			    share_order(&wanted->at[place - 1], &live->at[i]))
				break;
		others[count] = &live->at[i];
		places[count++] = place;
	}
	if (count + wanted->count > CUCKOO_ATTACHMENTS_MAX)
		return fail(
			"the file's attachments and the present ones are over the limit of %d; detach some sets first",
			CUCKOO_ATTACHMENTS_MAX);
	attachments_free(after);
	for (place = 0; place <= wanted->count; place++) {
		for (size_t i = 0; i < count; i++)
			if (places[i] == place)
				attachments_append(after, others[i]);
		if (place < wanted->count)
			attachments_append(after, &wanted->at[place]);
	}
	return 0;
}

size_t order_compare(const struct attachments *before,
		     const struct attachments *after, order_difference_fn *tell,
		     void *context)
{
	/* By index in @after: of those so far in its order, the one that was last. */
	const struct cuckoo_attach *last[CUCKOO_ATTACHMENTS_MAX];
	DECLARE_ATTACHMENT_INDEX(olds, before);
	DECLARE_ATTACHMENT_INDEX(wanted, after);
	size_t count = 0;

	for (size_t i = 0; i < after->count; i++) {
		const struct cuckoo_attach *now = &after->at[i];
		const struct cuckoo_attach *old =
			attachment_index_find(&olds, now);
		size_t ahead = i;

		while (ahead && !share_order(&after->at[ahead - 1], now))
			ahead--;
		last[i] = ahead ? last[ahead - 1] : before->at;
		if (old && share_order(old, now) && old > last[i])
			last[i] = old;
		if (old && old == last[i] && attach_equal(old, now))
			continue;
		count++;
		if (tell)
			tell(context, old, now);
	}
	for (size_t i = 0; i < before->count; i++) {
		if (attachment_index_find(&wanted, &before->at[i]))
			continue;
		count++;
		if (tell)
			tell(context, &before->at[i], NULL);
	}
	return count;
}
