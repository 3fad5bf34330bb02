// SPDX-License-Identifier: GPL-2.0
/* Warnings of what an attachment drops that this host is likely to need. */
#include <ifaddrs.h>
#include <net/if.h>
#include "trace/guard.h"
#include "trace/route.h"

#define NETWORK_WARNINGS_MAX 3
/* With thousands of both sets and addresses, advice is not worth a longer wait. */
#define LOOKUPS_MAX 20000

struct review {
	struct tracer tracer;
	const char *set; /* NULL for all */
	char uplink[CUCKOO_DEV_SIZE];
	int warnings; /* of networks */
};

static bool is_reviewed(const struct review *review,
			const struct cuckoo_attach *attach)
{
	return (!review->set || !strcmp(attach->set.name, review->set)) &&
	       !(attach->flags & (CUCKOO_ATTACH_DRY_RUN | CUCKOO_ATTACH_LEARN));
}

static bool is_on_uplink(const struct review *review,
			 const struct cuckoo_attach *attach)
{
	return attach->dev[0] && !strcmp(attach->dev, review->uplink);
}

static bool probe_drops(struct review *review,
			const struct cuckoo_attach *attach,
			const struct packet *packet, struct step *step)
{
	return !tracer_probe(&review->tracer, attach, packet, step) &&
	       step_drops(step);
}

static void advise_uplink(struct buffer *out, const struct review *review)
{
	buffer_printf(out, "keep the set to the uplink with --dev %s, or ",
		      review->uplink[0] ? DEV(review->uplink) : "DEVICE");
}

/* An address of this host stands for its neighbours, at both ends. */
static bool warn_of_network(struct review *review,
			    const struct cuckoo_attach *attach,
			    const struct packet *own)
{
	static const __u8 fields[CUCKOO_FIELDS_MAX] = { CUCKOO_FIELD_SADDR };
	const char *dev = own->stack.layers->dev;
	bool outside = !strcmp(dev, review->uplink), routed = false;
	bool stateful = attach->flags & CUCKOO_ATTACH_STATE_NEW;
	bool in = !cuckoo_hook_is_outgoing(attach->hook);
	DECLARE_BUFFER(text, BUFFER_LINE);
	struct step step;

	/* It is there to keep out what the uplink's network sends unasked. */
	if (stateful && outside && attach->match == CUCKOO_MATCH_SRC)
		return false;
	if (!probe_drops(review, attach, own, &step)) {
		/* NAT does not hide a LAN from these hooks of another device. */
		struct packet far = {
			.key = own->key,
			.known = in ? FIELD_BIT(DADDR) : FIELD_BIT(SADDR),
			.hooks = HOOK_BIT(FORWARD) | HOOK_BIT(POSTROUTING),
			.kind = in ? PACKET_ANSWERED : PACKET_FIRST,
		};

		routed = far.hooks & 1U << attach->hook && attach->dev[0] &&
			 (attach->match == CUCKOO_MATCH_BOTH ||
			  is_on_uplink(review, attach)) &&
			 probe_drops(review, attach, &far, &step) &&
			 step.outcome == STEP_HIT;
		if (!routed)
			return false;
	}

	step_blame(&text, &step);
	buffer_printf(
		&text,
		" drops packets of this host's own network, that of %s on %s; ",
		KEY_TEXT(fields, &own->key), DEV(dev));
	if (routed || (outside && attach->match == CUCKOO_MATCH_BOTH))
		buffer_printf(
			&text,
			"that cuts it off the Internet, so use --match %s, or ",
			in ? "src" : "dst");
	else if (!attach->dev[0] && !outside)
		advise_uplink(&text, review);
	else if (!stateful && !cuckoo_hook_sees_frames(attach->hook))
		buffer_add(&text, "spare replies with --state new, or ");
	warning("%saccept that network in an earlier set", text.text);
	return true;
}

static void warn_of_networks(struct review *review,
			     const struct cuckoo_attach **reviewed)
{
	struct packet own = { .known = ADDRESS_FIELDS, .hooks = ALL_HOOKS };
	char dev[CUCKOO_DEV_SIZE];
	struct ifaddrs *addresses;

	if (getifaddrs(&addresses))
		return;
	for (struct ifaddrs *at = addresses;
	     at && review->warnings < NETWORK_WARNINGS_MAX &&
	     review->tracer.lookups < LOOKUPS_MAX;
	     at = at->ifa_next) {
		if (at->ifa_flags & IFF_LOOPBACK ||
		    !route_own_address(at, &own.key, dev) ||
		    (own.key.family == 6 && own.key.saddr[0] == 0xfe))
			continue;
		memcpy(own.key.daddr, own.key.saddr, sizeof(own.key.daddr));
		if (strcmp(dev, own.stack.layers->dev))
			route_through(&own, dev);
		for (size_t i = 0; reviewed[i]; i++) {
			if (warn_of_network(review, reviewed[i], &own)) {
				review->warnings++;
				break;
			}
		}
	}
	freeifaddrs(addresses);
}

#define SERVICE(way, flow_kind, icmp, ...)                        \
	{                                                         \
		.key = { __VA_ARGS__ }, .known = FLOW_FIELDS,     \
		.hooks = way##_HOOKS, .kind = PACKET_##flow_kind, \
		.icmp_type = icmp                                 \
	}
#define LINK_LOCAL                                      \
	.family = 6, .saddr = { 0xfe, 0x80, [15] = 1 }, \
	.daddr = { 0xfe, 0x80, [15] = 2 }

/* What has addresses that no list has in mind. */
static const struct service {
	const char *name;
	const char *source; /* the far end, to accept; NULL if it may be any */
	bool inside; /* it comes from the LAN only */
	struct packet packet;
} services[] = {
	{ "DHCP discovery", "0.0.0.0", true,
	  SERVICE(INCOMING, FIRST, 0, .family = 4,
		  .daddr = { 255, 255, 255, 255 }, .proto = IPPROTO_UDP,
		  .sport = 68, .dport = 67) },
	{ "DHCP answers from private servers", "DHCP's ports", false,
	  SERVICE(INCOMING, FIRST, 0, .family = 4, .saddr = { 10, 0, 0, 1 },
		  .daddr = { 255, 255, 255, 255 }, .proto = IPPROTO_UDP,
		  .sport = 67, .dport = 68) },
	{ "DHCPv6", "fe80::/10", false,
	  SERVICE(INCOMING, FIRST, 0, LINK_LOCAL, .proto = IPPROTO_UDP,
		  .sport = 547, .dport = 546) },
	{ "DHCPv6 requests", "ff02::/16", false,
	  SERVICE(OUTGOING, FIRST, 0, .family = 6,
		  .saddr = { 0xfe, 0x80, [15] = 2 },
		  .daddr = { 0xff, 0x02, [13] = 1, [15] = 2 },
		  .proto = IPPROTO_UDP, .sport = 546, .dport = 547) },
	{ "neighbour discovery", "fe80::/10", false,
	  SERVICE(INCOMING, DISCOVERY, ND_NEIGHBOR_ADVERT, LINK_LOCAL,
		  .proto = IPPROTO_ICMPV6) },
	{ "ICMP \"packet too big\"", NULL, false,
	  SERVICE(INCOMING, ANSWERED, ICMP6_PACKET_TOO_BIG, .family = 6,
		  .saddr = { 1, [15] = 1 }, .daddr = { 1, [15] = 2 },
		  .proto = IPPROTO_ICMPV6) },
};

static bool warn_of_services(struct review *review,
			     const struct cuckoo_attach *attach)
{
	DECLARE_BUFFER(sources, TEXT_MAX);
	DECLARE_BUFFER(text, BUFFER_LINE);
	bool inside = false, replies = false;
	struct step step;

	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		const struct service *service = &services[i];

		if (attach->flags & CUCKOO_ATTACH_NEIGHBOURS &&
		    (!service->source || service->packet.key.sport == 67))
			continue;
		if ((service->inside && is_on_uplink(review, attach)) ||
		    !probe_drops(review, attach, &service->packet, &step) ||
		    (!service->source && step.outcome == STEP_HIT))
			continue;
		/* That server's address only stands for its network. */
		if (service->packet.key.sport == 67 &&
		    step.outcome == STEP_HIT && !step.entry.key.host_bits)
			continue;
		buffer_separate(&text, ", ");
		if (!text.length) {
			step_blame(&text, &step);
			buffer_add(&text, " drops ");
		}
		buffer_add(&text, service->name);
		inside |= service->inside && step.outcome == STEP_HIT;
		replies |= !service->source;
		if (service->source && !strstr(sources.text, service->source)) {
			buffer_separate(&sources, " and ");
			buffer_add(&sources, service->source);
		}
	}
	if (!text.length)
		return false;

	buffer_add(&text, "; ");
	if (inside && !attach->dev[0] && attach->hook != CUCKOO_HOOK_BRIDGE)
		advise_uplink(&text, review);
	if (replies)
		buffer_add(&text, cuckoo_hook_sees_frames(attach->hook) ?
					  "narrow it with --proto" :
					  "spare replies with --state new");
	if (attach->flags & CUCKOO_ATTACH_NEIGHBOURS)
		buffer_printf(&text, "add %s to the set", sources.text);
	else if (sources.length)
		buffer_printf(&text, "%saccept %s in an earlier set",
			      replies ? ", and " : "", sources.text);
	warning("%s", text.text);
	return true;
}

static bool warn_if_empty(const struct attachments *list,
			  const struct cuckoo_attach *attach)
{
	struct view view;

	if (!cuckoo_action_drops(attach->miss.type) ||
	    view_open(&view, attach->set.name, NULL) || !view_is_empty(&view))
		return false;
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->at[i].add_to, attach->set.name))
			return false;
	warning("the allowlist %s is empty, so it drops all that it sees; add to it or load it",
		LABEL(attach));
	return true;
}

void guard_warn(const char *set)
{
	const struct cuckoo_attach *reviewed[CUCKOO_ATTACHMENTS_MAX + 1];
	struct review review = { .set = set };
	const struct attachments *list = &review.tracer.list;
	const char *told = "";
	size_t count = 0;

	if (!message_is_quiet() && !tracer_open(&review.tracer, NULL))
		for (size_t i = 0; i < list->count; i++)
			if (is_reviewed(&review, &list->at[i]))
				reviewed[count++] = &list->at[i];
	reviewed[count] = NULL;
	if (count) {
		route_uplink(review.uplink);
		warn_of_networks(&review, reviewed);
	}
	for (size_t i = 0; i < count; i++)
		if (strcmp(told, reviewed[i]->set.name) &&
		    (warn_if_empty(list, reviewed[i]) ||
		     warn_of_services(&review, reviewed[i])))
			told = reviewed[i]->set.name;
	tracer_close(&review.tracer);
}
