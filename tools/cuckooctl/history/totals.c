// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>
#include "history/totals.h"
#include "text/buffer.h"

#define ROWS_MIN 64

/* With the hash here, a month's rows are indexed without reading their keys again. */
struct total_slot {
	uint32_t hash;
	uint32_t row; /* from 1; 0 if the slot is free */
};

/* FNV-1a, from a secret start, since strangers choose the keys. */
static uint32_t key_hash(const char *key)
{
	static uint64_t secret;
	uint64_t hash;

	if (!secret && getrandom(&secret, sizeof(secret), GRND_NONBLOCK) < 0)
		secret = 1;
	for (hash = secret; *key; key++)
		hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
	return hash * 0x9e3779b97f4a7c15 >> 32;
}

/* The slot of @key, or else a free one. With no @key it is a free one. */
static struct total_slot *slot_of(const struct totals *totals, uint32_t hash,
				  const char *key)
{
	for (size_t at = hash;; at++) {
		struct total_slot *slot =
			&totals->index[at & (totals->slots - 1)];

		if (!slot->row ||
		    (key && slot->hash == hash &&
		     !strcmp(totals->rows[slot->row - 1].key, key)))
			return slot;
	}
}

/* At most half of its slots are taken. */
static void index_renew(struct totals *totals)
{
	struct total_slot *old = totals->index;
	size_t count = old ? totals->slots : totals->count;

	for (totals->slots = 2 * ROWS_MIN; totals->slots <= 2 * totals->count;)
		totals->slots *= 2;
	totals->index =
		allocated(calloc(totals->slots, sizeof(*totals->index)));
	totals->rows = allocated(reallocarray(totals->rows, totals->slots / 2,
					      sizeof(*totals->rows)));
	for (size_t i = 0; i < count; i++) {
		struct total_slot slot =
			old ? old[i] :
			      (struct total_slot){
				      key_hash(totals->rows[i].key), i + 1
			      };

		if (slot.row)
			*slot_of(totals, slot.hash, NULL) = slot;
	}
	free(old);
}

static void rows_keep(struct totals *totals, size_t count)
{
	while (totals->count > count)
		free((char *)totals->rows[--totals->count].key);
}

/* Its texts are one allocation. */
static struct total row_new(const struct total *like)
{
	char *text = allocated(malloc(strlen(like->key) + strlen(like->set) +
				      strlen(like->entry) +
				      strlen(like->comment) + 4));
	struct total row = { text };

	row.set = text = stpcpy(text, like->key) + 1;
	row.entry = text = stpcpy(text, like->set) + 1;
	row.comment = text = stpcpy(text, like->entry) + 1;
	stpcpy(text, like->comment);
	return row;
}

struct total *totals_add(struct totals *totals, const struct total *more)
{
	uint32_t hash = key_hash(more->key);
	struct total_slot *slot;
	struct total *row;

	if (totals->count == totals->most)
		totals_keep_largest(totals, totals->most / 2);
	if (!totals->index || totals->count == totals->slots / 2)
		index_renew(totals);
	slot = slot_of(totals, hash, more->key);
	if (!slot->row) {
		totals->rows[totals->count] = row_new(more);
		*slot = (struct total_slot){ hash, ++totals->count };
	}
	row = &totals->rows[slot->row - 1];
	if (strcmp(row->set, more->set))
		row->set = "";
	if (strcmp(row->entry, more->entry)) {
		row->entry = "";
		row->comment = "";
	}
	amount_add(&row->amount, more->amount);
	amount_add(&totals->all, more->amount);
	row->only += more->only;
	return row;
}

/* A frame with no address goes by its MAC. */
static const char *end_of(const char *address, const char *mac)
{
	return *address ? address : *mac ? mac : "-";
}

/*
 * Every sample of a flood falls on some sender, even if each sends a single packet. So a
 * sender's first counts as one packet, until it has sent as much again.
 */
static void sender_add(struct totals *totals, const struct total *more,
		       uint32_t flags)
{
	struct amount amount = more->amount;
	struct total *row;

	if (flags & CUCKOO_EVENT_REMAINDER) {
		amount_add(&totals->all, amount);
		return;
	}
	row = totals_add(totals, more);
	if (flags & CUCKOO_EVENT_SAMPLE && !row->sampled) {
		row->sampled = true;
		row->doubted.packets = amount.packets - 1;
		row->doubted.bytes =
			amount.bytes - amount.bytes / amount.packets;
		row->amount.packets -= row->doubted.packets;
		row->amount.bytes -= row->doubted.bytes;
	}
	if (row->amount.packets > row->doubted.packets) {
		amount_add(&row->amount, row->doubted);
		row->doubted = (struct amount){};
	}
	row->only = MIN(row->only, row->amount.packets);
}

void totals_add_event(struct totals *totals, enum grouping by,
		      const struct cuckoo_event *event,
		      const struct event_text *text)
{
	DECLARE_BUFFER(port, TEXT_MAX);
	struct total more = {
		.key = end_of(text->saddr, text->smac),
		.set = event->set,
		.entry = event->outcome == CUCKOO_HIT ? text->key : "",
		.comment = event->entry.comment,
		.amount = { event->packets, event->bytes },
		.only = event->flags & CUCKOO_EVENT_OVERLAP ? 0 :
							      event->packets,
	};

	if (by == BY_DESTINATION)
		more.key = end_of(text->daddr, text->dmac);
	if (by == BY_SET)
		more.key = event->set;
	if (by == BY_PORT) {
		buffer_add(&port, end_of(text->proto, ""));
		if (event->flags & CUCKOO_EVENT_PORTS)
			buffer_printf(&port, "/%u", event->packet.dport);
		more.key = port.text;
	}
	if (by != BY_SOURCE && by != BY_CALLER)
		totals_add(totals, &more);
	else if (by == BY_SOURCE || (event->flags & CUCKOO_EVENT_DESTINATION &&
				     event->outcome == CUCKOO_HIT))
		sender_add(totals, &more, event->flags);
}

int total_by_packets(const void *first, const void *second)
{
	const struct total *a = first, *b = second;

	return (a->amount.packets < b->amount.packets) - (a->amount.packets > b->amount.packets) ?: strcmp(a->key, b->key);
}

int total_by_bytes(const void *first, const void *second)
{
	const struct total *a = first, *b = second;

	return (a->amount.bytes < b->amount.bytes) - (a->amount.bytes > b->amount.bytes) ?: total_by_packets(a, b);
}

void totals_sort(struct totals *totals, total_order_fn *order)
{
	if (totals->count)
		qsort(totals->rows, totals->count, sizeof(*totals->rows),
		      order);
	free(totals->index);
	totals->index = NULL;
}

/* It sorts only those that can be among them, which is few of a month's rows. */
void totals_keep_largest(struct totals *totals, size_t count)
{
	size_t all = totals->count, kept = 0;
	struct total *rows = totals->rows;
	bool cut = false;

	for (size_t i = 0; i < all; i++) {
		if (cut && total_by_packets(&rows[i], &rows[count - 1]) > 0) {
			free((char *)rows[i].key);
			continue;
		}
		rows[kept++] = rows[i];
		if (kept / 2 < count)
			continue;
		totals->count = kept;
		totals_sort(totals, total_by_packets);
		rows_keep(totals, count);
		kept = count;
		cut = true;
	}
	totals->count = kept;
	totals_sort(totals, total_by_packets);
	rows_keep(totals, count);
}

struct amount totals_rest(const struct totals *totals, size_t count)
{
	struct amount rest = totals->all;

	for (size_t i = 0; i < count && i < totals->count; i++) {
		rest.packets -= totals->rows[i].amount.packets;
		rest.bytes -= totals->rows[i].amount.bytes;
	}
	return rest;
}

void totals_clear(struct totals *totals)
{
	rows_keep(totals, 0);
	free(totals->rows);
	free(totals->index);
	*totals = (struct totals){ totals->most };
}
