// SPDX-License-Identifier: GPL-2.0
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include "guard/route.h"

/* A question to rtnetlink, and then its answer. */
struct query {
	struct nlmsghdr header;
	union {
		struct rtmsg route;
		struct ndmsg neighbour;
	};
	char attributes[4096];
};

_Static_assert(sizeof(struct rtmsg) == sizeof(struct ndmsg),
	       "attributes follow either at once");

#define QUERY_HEAD offsetof(struct query, attributes)
#define QUERY(type)                                          \
	{                                                    \
		.nlmsg_len = QUERY_HEAD, .nlmsg_type = type, \
		.nlmsg_flags = NLM_F_REQUEST                 \
	}

static void put(struct query *query, int type, const void *data, size_t size)
{
	struct rtattr *attribute = (void *)query + query->header.nlmsg_len;

	attribute->rta_type = type;
	attribute->rta_len = RTA_LENGTH(size);
	memcpy(RTA_DATA(attribute), data, size);
	query->header.nlmsg_len += RTA_SPACE(size);
}

static bool ask(int netlink, struct query *query)
{
	return send(netlink, query, query->header.nlmsg_len, 0) > 0 &&
	       recv(netlink, query, sizeof(*query), 0) >= (ssize_t)QUERY_HEAD &&
	       query->header.nlmsg_len <= sizeof(*query) &&
	       query->header.nlmsg_type != NLMSG_ERROR;
}

static bool take(const struct query *query, int type, void *data, size_t size)
{
	const struct rtattr *attribute = (const void *)query->attributes;
	int left = query->header.nlmsg_len - QUERY_HEAD;

	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type == type &&
		    RTA_PAYLOAD(attribute) == size) {
			memcpy(data, RTA_DATA(attribute), size);
			return true;
		}
	}
	return false;
}

static int family_of(const struct key *key)
{
	return key->family == 4 ? AF_INET : AF_INET6;
}

static size_t address_size(const struct key *key)
{
	return key->family == 4 ? 4 : 16;
}

/* Returns the index of the device that answers leave by, or 0. */
static __u32 find_route(int netlink, const struct packet *packet, __u8 *hop)
{
	const struct key *key = &packet->key;
	__u32 index = packet->dev[0] ? if_nametoindex(packet->dev) : 0;
	size_t size = address_size(key);
	struct query query = {
		.header = QUERY(RTM_GETROUTE),
		.route.rtm_family = family_of(key),
		.route.rtm_dst_len = 8 * size,
		.route.rtm_src_len = 8 * size,
	};

	put(&query, RTA_DST, key->saddr, size);
	put(&query, RTA_SRC, key->daddr, size);
	put(&query, RTA_OIF, &index, sizeof(index));
	if (!ask(netlink, &query) ||
	    !take(&query, RTA_OIF, &index, sizeof(index)))
		return 0;
	if (!take(&query, RTA_GATEWAY, hop, size))
		memcpy(hop, key->saddr, size);
	return index;
}

static bool find_macs(int netlink, struct packet *packet, __u32 index,
		      const __u8 *hop)
{
	struct query query = {
		.header = QUERY(RTM_GETNEIGH),
		.neighbour.ndm_family = family_of(&packet->key),
		.neighbour.ndm_ifindex = index,
	};
	struct ifreq device = {};

	memcpy(device.ifr_name, packet->dev, sizeof(packet->dev));
	if (ioctl(netlink, SIOCGIFHWADDR, &device) ||
	    device.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return false;
	memcpy(packet->key.dmac, device.ifr_hwaddr.sa_data, ETH_ALEN);
	packet->known |= FIELD_BIT(DMAC) | FIELD_BIT(VLAN);

	put(&query, NDA_DST, hop, address_size(&packet->key));
	if (!ask(netlink, &query) ||
	    !take(&query, NDA_LLADDR, packet->key.smac, ETH_ALEN))
		return false;
	packet->known |= FIELD_BIT(SMAC);
	return true;
}

static void find_port(int netlink, struct packet *packet, __u32 bridge)
{
	struct query query = {
		.header = QUERY(RTM_GETNEIGH),
		.neighbour.ndm_family = AF_BRIDGE,
	};

	put(&query, NDA_MASTER, &bridge, sizeof(bridge));
	put(&query, NDA_LLADDR, packet->key.smac, ETH_ALEN);
	if (ask(netlink, &query))
		if_indextoname(query.neighbour.ndm_ifindex, packet->port);
}

void route_complete(struct packet *packet)
{
	int netlink =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	__u8 hop[sizeof(packet->key.saddr)];
	__u32 index;

	if (netlink < 0)
		return;
	index = find_route(netlink, packet, hop);
	if (index && if_indextoname(index, packet->dev) &&
	    find_macs(netlink, packet, index, hop))
		find_port(netlink, packet, index);
	close(netlink);
}
