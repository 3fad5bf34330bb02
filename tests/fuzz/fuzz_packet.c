// SPDX-License-Identifier: GPL-2.0
/*
 * The module's packet walker. The input is a struct choices and then an Ethernet
 * frame, which is walked again after each change that must make no difference.
 */
#include <stdlib.h>
#include "packet/parse.h"
#include "fuzz.h"

struct choices {
	u8 fields, fewer_fields, layer, flags, proto, linear, cut;
};

enum {
	DISCOVERY = 1,
	GSO = 2,
	TAGGED = 4,
	NO_MACS = 8,
	ONE_PROTO = 16,
	SYN = 32, /* with ONE_PROTO */
	NEIGHBOURS = 64, /* without */
};

struct trial {
	struct cuckoo_scope scope;
	u8 flags;
	u8 compared; /* the fields that make up the result */
	const u8 *frame;
	size_t size, linear;
	bool xdp;
};

struct result {
	int outcome;
	u32 key[CUCKOO_KEY_WORDS];
	u32 announced[CUCKOO_KEY_WORDS];
};

void *cuckoo_xdp_copy(const struct xdp_buff *xdp, unsigned int offset,
		      unsigned int length, void *copy)
{
	return (void *)skb_header_pointer(xdp->skb, offset - ETH_HLEN, length,
					  copy);
}

static u8 *duplicate(const u8 *bytes, size_t size)
{
	return memcpy(malloc(size), bytes, size);
}

static struct result result_of(int outcome, u8 fields,
			       const struct cuckoo_view *view)
{
	struct result result = { .outcome = outcome };

	assert(!outcome || outcome == CUCKOO_SKIPPED ||
	       outcome == CUCKOO_MALFORMED);
	if (!outcome)
		cuckoo_key_pack(result.key, fields, view, view->v6, false);
	return result;
}

static bool same(struct result a, struct result b)
{
	return !memcmp(&a, &b, sizeof(a));
}

static void check_short_cuts(const struct trial *trial,
			     const struct cuckoo_buffer *buffer, __be16 type,
			     struct result walked)
{
	struct cuckoo_scope scope = trial->scope;
	struct cuckoo_view view = {};
	int outcome;

	cuckoo_scope_finish(&scope);
	outcome = cuckoo_packet_glance(buffer, type, &scope, &view);
	assert(outcome == CUCKOO_UNUSUAL ||
	       same(walked, result_of(outcome, trial->compared, &view)));
}

static struct result walk(struct trial trial)
{
	size_t pulled = trial.scope.layer == CUCKOO_LAYER_FRAME_OUT ? 0 :
								      ETH_HLEN;
	size_t linear = pulled + min(trial.linear, trial.size - pulled);
	__be16 type =
		get_unaligned((const __be16 *)(trial.frame + 2 * ETH_ALEN));
	struct net_device dev = { trial.flags & NO_MACS ? ARPHRD_NONE :
							  ARPHRD_ETHER };
	struct sk_buff skb = {
		.dev = &dev,
		.head = duplicate(trial.frame, linear),
		.page = duplicate(trial.frame + linear, trial.size - linear),
		.len = trial.size - pulled,
		.data_len = trial.size - linear,
		.gso = trial.flags & GSO,
		.tagged = trial.flags & TAGGED,
		.tci = trial.flags << 7,
	};
	struct xdp_buff xdp = { skb.head, &skb };
	struct cuckoo_buffer buffer;
	struct cuckoo_packet packet;
	struct result result;
	static u8 junk;

	/* A field taken from beyond what was copied here differs from walk to walk. */
	memset(&packet, junk++, sizeof(packet));
	skb.data = skb.head + pulled;
	buffer = cuckoo_buffer_of(&skb, NULL);
	buffer.skb = trial.xdp ? NULL : &skb;
	buffer.xdp = trial.xdp ? &xdp : NULL;
	result = result_of(cuckoo_packet_parse(&buffer, type, &trial.scope,
					       &packet),
			   trial.compared, &packet.view);
	if (packet.discovery)
		result = result_of(CUCKOO_SKIPPED, 0, NULL);
	if (!result.outcome && packet.announces)
		cuckoo_key_pack(result.announced, trial.compared,
				&packet.announced, packet.announced.v6, false);
	check_short_cuts(&trial, &buffer, type, result);
	free(skb.head);
	free(skb.page);
	return result;
}

/* Where the IP packet says that it ends, found apart from the walker. */
static size_t ip_end(const struct trial *trial)
{
	const u8 *frame = trial->frame;
	size_t at = 2 * ETH_ALEN, length;
	u16 type;

	if (trial->flags & NO_MACS)
		return trial->size;
	for (;; at += VLAN_HLEN) {
		if (at + 2 + 8 > trial->size)
			return trial->size;
		type = get_unaligned_be16(frame + at);
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	at += 2;
	if (type != ETH_P_IP && type != ETH_P_IPV6)
		return trial->size;
	length = get_unaligned_be16(frame + at + (type == ETH_P_IP ? 2 : 4));
	if (!length && trial->flags & GSO)
		return trial->size;
	/* The length field itself has to be read, whatever it says. */
	return min(trial->size,
		   at + (type == ETH_P_IP ? max(length, 4) : 40 + length));
}

static void check_trailer(struct trial trial, struct result whole)
{
	u8 *frame = duplicate(trial.frame, trial.size);
	size_t end = ip_end(&trial);

	for (size_t i = end; i < trial.size; i++)
		frame[i] = ~frame[i];
	trial.frame = frame;
	assert(same(whole, walk(trial)));
	trial.size = end;
	assert(same(whole, walk(trial)));
	free(frame);
}

/* A frame that is cut short may be malformed, but never has another key. */
static void check_cut(struct trial trial, struct result whole, size_t size)
{
	struct result cut;

	trial.size = min(trial.size, size);
	cut = walk(trial);
	assert(same(whole, cut) || cut.outcome == CUCKOO_MALFORMED ||
	       (trial.scope.skip_discovery && whole.outcome == CUCKOO_SKIPPED));
}

static void check_fewer_fields(struct trial trial, u8 fields)
{
	struct result part;

	/* It decides whether a frame without IP is skipped. */
	if (trial.scope.neighbours)
		fields |= CUCKOO_SMAC;
	trial.compared &= fields;
	part = walk(trial);
	trial.scope.fields = trial.compared |
			     (trial.flags & ONE_PROTO ? CUCKOO_PROTO : 0);
	assert(part.outcome || same(part, walk(trial)));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct choices *choices = (const void *)data;
	struct cuckoo_attach attach = {};
	struct result whole;
	struct trial trial;

	if (size < sizeof(*choices) + ETH_HLEN)
		return 0;
	cuckoo_attach_add_proto(&attach, choices->proto);
	attach.flags |= choices->flags & SYN ? CUCKOO_ATTACH_SYN : 0;
	trial = (struct trial){
		.scope.fields = choices->fields |
				(choices->flags & ONE_PROTO ? CUCKOO_PROTO : 0),
		.scope.layer = choices->layer % 3,
		.scope.skip_discovery = choices->flags & DISCOVERY,
		.scope.narrowing = choices->flags & ONE_PROTO ? &attach : NULL,
		.flags = choices->flags,
		.compared = choices->fields,
		.frame = data + sizeof(*choices),
		.size = size - sizeof(*choices),
		.linear = size,
	};
	if ((trial.flags & (NEIGHBOURS | ONE_PROTO)) == NEIGHBOURS &&
	    trial.scope.layer != CUCKOO_LAYER_IP) {
		trial.scope.neighbours = true;
		trial.scope.skip_discovery = false;
		trial.scope.fields &= ~(CUCKOO_PROTO | CUCKOO_PORTS);
		trial.compared = trial.scope.fields;
	}
	whole = walk(trial);

	/* Nor may it matter where the linear part ends. */
	trial.linear = choices->linear;
	assert(same(whole, walk(trial)));
	/* Nor whether it is at XDP or at ingress. */
	trial.xdp = trial.scope.layer == CUCKOO_LAYER_FRAME_IN &&
		    !(trial.flags & (GSO | TAGGED | NO_MACS));
	assert(same(whole, walk(trial)));
	check_trailer(trial, whole);
	/* Cut between two options, discovery announces less. */
	if (!trial.scope.neighbours)
		check_cut(trial, whole, ETH_HLEN + choices->cut);
	check_fewer_fields(trial, choices->fewer_fields);
	return 0;
}
