// SPDX-License-Identifier: GPL-2.0
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include "guard/guard.h"
#include "guard/route.h"

#define SHRINK_FROM 100
#define SHRINK_FACTOR 10
#define NETWORK_WARNINGS_MAX 3

static const __u8 address_field[CUCKOO_FIELDS_MAX] = { CUCKOO_FIELD_SADDR };
static const struct change no_change;

/* sshd writes "CLIENT PORT SERVER PORT", with %DEVICE on link-local ones. */
static bool parse_connection(const char *text, struct packet *packet)
{
	static const __u8 fields[CUCKOO_FIELDS_MAX] = {
		CUCKOO_FIELD_SADDR,
		CUCKOO_FIELD_SPORT,
		CUCKOO_FIELD_DADDR,
		CUCKOO_FIELD_DPORT,
	};
	char client[64], server[64], from[8], to[8], flow[TEXT_MAX];
	char *zone = client;

	if (sscanf(text, "%63s %7s %63s %7s", client, from, server, to) != 4)
		return false;
	strsep(&zone, "%");
	*strchrnul(server, '%') = '\0';
	sprintf(flow, "%s,%s,%s,%s", client, from, server, to);

	*packet = (struct packet){
		.known = FLOW_FIELDS,
		.hooks = HOOK_BIT(INGRESS) | HOOK_BIT(BRIDGE) |
			 HOOK_BIT(PREROUTING) | HOOK_BIT(INPUT),
	};
	if (key_parse(flow, fields, false, &packet->key, NULL))
		return false;
	packet->key.proto = IPPROTO_TCP;
	if (zone)
		memcpy(packet->dev, zone, strnlen(zone, CUCKOO_DEV_SIZE - 1));
	return true;
}

bool session_find(const struct args *args, struct session *session)
{
	const char *connection = getenv("SSH_CONNECTION");
	struct packet *in = &session->packets[0], *out = &session->packets[1];

	if (GIVEN(args, FORCE) || !connection ||
	    !parse_connection(connection, in))
		return false;
	route_complete(in);
	*out = packet_reversed(in);
	out->hooks = HOOK_BIT(OUTPUT) | HOOK_BIT(POSTROUTING) |
		     HOOK_BIT(EGRESS);
	return true;
}

/* Leaves @drop->attach NULL if the session goes through. */
static int find_session_drop(const struct session *session,
			     struct attachments *list,
			     const struct change *change, struct step *drop)
{
	drop->attach = NULL;
	for (size_t way = 0; way < ARRAY_SIZE(session->packets); way++) {
		struct step *steps =
			verdict_trace(list, change, &session->packets[way]);

		if (!steps)
			return STATUS_ERROR;
		for (size_t i = 0; i < list->count && !drop->attach; i++)
			if (step_does(&steps[i], CUCKOO_ACTION_DROP) &&
			    !steps[i].partial)
				*drop = steps[i];
		free(steps);
	}
	return 0;
}

/* "entry 10.0.0.0/8 of 'bogons'" or "--miss drop of 'geo'". */
static const char *cause_format(char *out, const struct step *step)
{
	char *at = out;

	if (step->outcome == STEP_HIT) {
		at = stpcpy(at, "entry ");
		at += key_format(at, step->spec.fields, &step->entry.key);
	} else {
		at = stpcpy(at, "--miss drop");
	}
	sprintf(at, " of '%s' at %s", step->attach->set.name,
		PLACE(step->attach));
	return out;
}

int guard_session(const struct args *args, const struct change *change)
{
	char client[TEXT_MAX], cause[2 * TEXT_MAX];
	DECLARE_ATTACHMENTS(now);
	struct step before, after;
	struct session session;

	if (!session_find(args, &session))
		return 0;
	if (attachments_read(&now) ||
	    find_session_drop(&session, change->attachments ?: &now, change,
			      &after))
		return STATUS_ERROR;
	if (!after.attach)
		return 0;

	/* One that is dropped already is a stale variable, as under tmux. */
	if (find_session_drop(&session, &now, &no_change, &before))
		return STATUS_ERROR;
	if (before.attach)
		return 0;

	key_format(client, address_field, &session.packets[0].key);
	return fail(
		"%s would drop your SSH connection from %s; accept that address in an earlier set, or use --force",
		cause_format(cause, &after), client);
}

int guard_miss(const struct args *args, const struct cuckoo_attach_ext *attach,
	       const struct cuckoo_spec_ext *spec)
{
	if (GIVEN(args, FORCE) || attach->miss.type != CUCKOO_ACTION_DROP)
		return 0;
	if (spec->action.type == CUCKOO_ACTION_DROP)
		return fail(
			"set '%s' drops its hits, so '--miss drop' would drop every packet; create an allowlist with --action pass, or use --force",
			attach->set.name);
	if (attach->match == CUCKOO_MATCH_BOTH &&
	    attach->hook != CUCKOO_HOOK_FORWARD &&
	    attach->hook != CUCKOO_HOOK_BRIDGE)
		return fail(
			"'--miss drop' with '--match both' is for the forward and bridge hooks, since at %s one end is this host; use --match src or dst, or --force",
			hook_names[attach->hook]);
	return 0;
}

int guard_shrink(const struct args *args, uint64_t old, uint64_t fresh)
{
	if (GIVEN(args, FORCE) || old < SHRINK_FROM ||
	    fresh * SHRINK_FACTOR >= old)
		return 0;
	return fail(
		"set '%s' would shrink from %s entries to %s, under a tenth; check that the list is whole, or use --force",
		args->set, COUNT(old), COUNT(fresh));
}

/* The host's own address stands for its neighbours, at both ends. */
static bool network_packet(const struct ifaddrs *own, struct packet *packet)
{
	const struct sockaddr_in6 *v6 = (const void *)own->ifa_addr;
	const struct sockaddr_in *v4 = (const void *)own->ifa_addr;
	struct key *key = &packet->key;

	*packet =
		(struct packet){ .known = ADDRESS_FIELDS, .hooks = ALL_HOOKS };
	if (!own->ifa_addr || own->ifa_flags & IFF_LOOPBACK)
		return false;
	if (own->ifa_addr->sa_family == AF_INET) {
		key->family = 4;
		memcpy(key->saddr, &v4->sin_addr, sizeof(v4->sin_addr));
	} else if (own->ifa_addr->sa_family == AF_INET6 &&
		   !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)) {
		key->family = 6;
		memcpy(key->saddr, &v6->sin6_addr, sizeof(v6->sin6_addr));
	}
	memcpy(key->daddr, key->saddr, sizeof(key->daddr));
	/* An IPv4 address may have a label, "eth0:1". */
	memcpy(packet->dev, own->ifa_name, strcspn(own->ifa_name, ":"));
	return key->family;
}

static bool warn_of_network(const char *set, struct attachments *list,
			    const struct packet *packet)
{
	struct step *steps = verdict_trace(list, &no_change, packet);
	char address[TEXT_MAX], cause[2 * TEXT_MAX];
	bool warned = false;

	for (size_t i = 0; steps && i < list->count && !warned; i++) {
		if (!step_does(&steps[i], CUCKOO_ACTION_DROP) ||
		    (set && strcmp(list->at[i].set.name, set)))
			continue;
		key_format(address, address_field, &packet->key);
		warning("%s drops packets of this host's own network, that of %s on %s; if you need them, accept it in an earlier set",
			cause_format(cause, &steps[i]), address, packet->dev);
		warned = true;
	}
	free(steps);
	return warned;
}

void guard_warn(const struct args *args, const char *set)
{
	DECLARE_ATTACHMENTS(list);
	struct ifaddrs *addresses;
	struct packet packet;
	int warnings = 0;

	if (GIVEN(args, FORCE) || GIVEN(args, QUIET) ||
	    attachments_read(&list) || !list.count || getifaddrs(&addresses))
		return;
	for (struct ifaddrs *own = addresses;
	     own && warnings < NETWORK_WARNINGS_MAX; own = own->ifa_next)
		if (network_packet(own, &packet))
			warnings += warn_of_network(set, &list, &packet);
	freeifaddrs(addresses);
}
