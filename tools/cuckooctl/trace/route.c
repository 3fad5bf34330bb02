// SPDX-License-Identifier: GPL-2.0
#include <ifaddrs.h>
#include <libmnl/libmnl.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/socket.h>
#include "trace/route.h"
#include "packet/options.h"
#include "text/buffer.h"

/* A question to rtnetlink, and then its answer. */
struct query {
	struct nlmsghdr header;
	union {
		struct rtmsg route;
		struct ndmsg neighbour;
		struct ifinfomsg link;
	};
	char room[16384];
};

struct link {
	char name[CUCKOO_DEV_SIZE], kind[16],
		role[16]; /* the kind of its master */
	__u32 index, master, lower;
	__u16 vlan;
	bool loopback, ethernet;
	__u8 mac[ETH_ALEN];
};

/* Attributes, or with no size, none. */
struct attributes {
	void *data;
	int size;
};

static void query_start(struct query *query, __u16 type, size_t size)
{
	mnl_nlmsg_put_extra_header(mnl_nlmsg_put_header(query), size);
	query->header.nlmsg_type = type;
	query->header.nlmsg_flags = NLM_F_REQUEST;
}

/* Returns the attributes that follow the first @size bytes of the answer. */
static struct attributes query_ask(struct query *query, size_t size)
{
	static int netlink = -1;

	if (netlink < 0)
		netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC,
				 NETLINK_ROUTE);
	if (send(netlink, query, query->header.nlmsg_len, 0) < 0 ||
	    recv(netlink, query, sizeof(*query), 0) < 0 ||
	    query->header.nlmsg_len > sizeof(*query) ||
	    query->header.nlmsg_type == NLMSG_ERROR)
		return (struct attributes){};
	return (struct attributes){ (void *)query + NLMSG_LENGTH(size),
				    query->header.nlmsg_len -
					    NLMSG_LENGTH(size) };
}

static struct attributes attribute_find(struct attributes list, int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(list.data, list.size)
		if (mnl_attr_get_type(attr) == type)
			return (struct attributes){ mnl_attr_get_payload(attr),
						    mnl_attr_get_payload_len(
							    attr) };
	return (struct attributes){};
}

static bool attribute_copy(struct attributes list, int type, void *data,
			   int most)
{
	struct attributes found = attribute_find(list, type);

	if (!found.size || found.size > most)
		return false;
	memcpy(data, found.data, found.size);
	return true;
}

/* By @name, or without one by @index. */
static bool link_read(const char *name, __u32 index, struct link *link)
{
	struct attributes all, info;
	struct query query;

	query_start(&query, RTM_GETLINK, sizeof(query.link));
	query.link.ifi_index = index;
	if (name)
		mnl_attr_put_strz(&query.header, IFLA_IFNAME, name);
	all = query_ask(&query, sizeof(query.link));
	*link = (struct link){};
	if (!attribute_copy(all, IFLA_IFNAME, link->name, sizeof(link->name)))
		return false;
	link->index = query.link.ifi_index;
	link->loopback = query.link.ifi_flags & IFF_LOOPBACK;
	link->ethernet = query.link.ifi_type == ARPHRD_ETHER &&
			 attribute_copy(all, IFLA_ADDRESS, link->mac, ETH_ALEN);
	attribute_copy(all, IFLA_MASTER, &link->master, sizeof(link->master));

	info = attribute_find(all, IFLA_LINKINFO);
	attribute_copy(info, IFLA_INFO_KIND, link->kind, sizeof(link->kind));
	attribute_copy(info, IFLA_INFO_SLAVE_KIND, link->role,
		       sizeof(link->role));
	if (!strcmp(link->kind, "vlan"))
		attribute_copy(attribute_find(info, IFLA_INFO_DATA),
			       IFLA_VLAN_ID, &link->vlan, sizeof(link->vlan));
	/* That of a veth or a tunnel is not a device that its frames pass. */
	if ((strstr(link->kind, "vlan") || strstr(link->kind, "vtap")) &&
	    !attribute_find(all, IFLA_LINK_NETNSID).size)
		attribute_copy(all, IFLA_LINK, &link->lower,
			       sizeof(link->lower));
	return true;
}

/* Whether a master of this kind takes its members' frames before IP sees them. */
static bool hides_members(const char *kind)
{
	return !strcmp(kind, "bridge") || !strcmp(kind, "bond") ||
	       !strcmp(kind, "team");
}

__u32 link_index(const char *dev)
{
	struct link link;

	if (strlen(dev) >= CUCKOO_DEV_SIZE || !link_read(dev, 0, &link))
		return 0;
	return link.index;
}

struct link_role link_role(const struct cuckoo_attach *attach)
{
	struct link_role role = {};
	struct link link, master;

	if (!attach->dev[0] || !link_read(attach->dev, 0, &link))
		return role;
	memcpy(role.name, link.name, sizeof(role.name));
	role.master = link.master;
	if (attach->hook == CUCKOO_HOOK_BRIDGE)
		role.unseen = strcmp(link.role, "bridge");
	else if (!cuckoo_hook_needs_dev(attach->hook))
		role.unseen = hides_members(link.role) &&
			      link_read(NULL, link.master, &master);
	if (role.unseen && attach->hook != CUCKOO_HOOK_BRIDGE)
		memcpy(role.hidden_by, master.name, sizeof(role.hidden_by));
	return role;
}

/* The port by which a bridge knows @mac, or 0 if it does not, or that is its own. */
static __u32 read_port(__u32 bridge, const __u8 *mac, __u16 vlan)
{
	struct query query;

	query_start(&query, RTM_GETNEIGH, sizeof(query.neighbour));
	query.neighbour.ndm_family = AF_BRIDGE;
	mnl_attr_put_u32(&query.header, NDA_MASTER, bridge);
	mnl_attr_put(&query.header, NDA_LLADDR, ETH_ALEN, mac);
	if (vlan)
		mnl_attr_put_u16(&query.header, NDA_VLAN, vlan);
	if (query_ask(&query, sizeof(query.neighbour)).size &&
	    query.neighbour.ndm_state != NUD_PERMANENT)
		return query.neighbour.ndm_ifindex;
	return 0;
}

/* That of the packet's source, or if it only goes out, of its destination. */
static __u32 find_port(__u32 bridge, const struct packet *packet, __u16 vlan)
{
	const struct key *key = &packet->key;
	bool out = !(packet->hooks & INCOMING_HOOKS);
	const __u8 *mac = out ? key->dmac : key->smac;

	if (!(packet->known & (out ? FIELD_BIT(DMAC) : FIELD_BIT(SMAC))))
		return 0;
	/* Only a bridge that filters VLANs files its MACs under them. */
	return read_port(bridge, mac, vlan) ?: read_port(bridge, mac, 0);
}

/* The member of @master that is @member or leads to it, or 0. */
static __u32 find_member(__u32 master, struct link member)
{
	while (member.master && member.master != master)
		link_read(NULL, member.master, &member);
	return member.master ? member.index : 0;
}

bool route_through(struct packet *packet, const char *dev)
{
	struct stack *stack = &packet->stack;
	struct link named, link, vrf;
	struct layer layer = {};

	*stack = (struct stack){ .count = 1 };
	memcpy(stack->layers->dev, dev, strnlen(dev, CUCKOO_DEV_SIZE - 1));
	if (!link_read(dev, 0, &named))
		return false;
	for (link = named; hides_members(link.role);)
		link_read(NULL, link.master, &link);
	if (!strcmp(link.role, "vrf") && link_read(NULL, link.master, &vrf))
		memcpy(stack->vrf, vrf.name, sizeof(stack->vrf));
	stack->loopback = link.loopback;
	if (!strcmp(link.kind, "vrf")) {
		memcpy(stack->vrf, link.name, sizeof(stack->vrf));
		*stack->layers = (struct layer){ .master = link.index };
		return true;
	}

	for (stack->count = 0; stack->count < LAYERS_MAX;) {
		__u32 lower = link.lower;

		memcpy(layer.dev, link.name, sizeof(layer.dev));
		stack->layers[stack->count++] = layer;
		layer.vlan = link.vlan ?: layer.vlan;
		layer.port = !strcmp(link.kind, "bridge");
		layer.master = link.index;
		if (hides_members(link.kind))
			lower = find_member(link.index, named);
		else if (!lower)
			break;
		if (!lower && layer.port)
			lower = find_port(link.index, packet, layer.vlan);
		link = (struct link){};
		if (lower)
			link_read(NULL, lower, &link);
	}
	return true;
}

static int family_of(const struct key *key)
{
	return key->family == 4 ? AF_INET : AF_INET6;
}

static size_t address_size(const struct key *key)
{
	return key->family == 4 ? 4 : 16;
}

bool route_own_address(const struct ifaddrs *own, struct key *key, char *dev)
{
	const struct sockaddr_in6 *v6 = (const void *)own->ifa_addr;
	const struct sockaddr_in *v4 = (const void *)own->ifa_addr;
	int family = own->ifa_addr ? own->ifa_addr->sa_family : AF_UNSPEC;
	struct buffer name = buffer_on(dev, CUCKOO_DEV_SIZE);

	if (family != AF_INET && family != AF_INET6)
		return false;
	*key = (struct key){ .family = family == AF_INET ? 4 : 6 };
	memcpy(key->saddr,
	       family == AF_INET ? (const void *)&v4->sin_addr : &v6->sin6_addr,
	       address_size(key));
	/* An IPv4 address may have a label, "eth0:1". */
	buffer_put(&name, own->ifa_name, strcspn(own->ifa_name, ":"));
	return true;
}

/* Whether the main table has the packet's destination as this host's own. */
static bool is_local(const struct key *key)
{
	struct query query;

	query_start(&query, RTM_GETROUTE, sizeof(query.route));
	query.route.rtm_family = family_of(key);
	query.route.rtm_dst_len = 8 * address_size(key);
	mnl_attr_put(&query.header, RTA_DST, address_size(key), key->daddr);
	return query_ask(&query, sizeof(query.route)).size &&
	       query.route.rtm_type == RTN_LOCAL;
}

/* The index of the VRF that has the packet's destination, or 0. */
static __u32 find_vrf(const struct key *key)
{
	struct ifaddrs *addresses, *own;
	char dev[CUCKOO_DEV_SIZE];
	struct link link = {};
	struct key address;

	/* The second is slow on a host with thousands of addresses or devices. */
	if (is_local(key) || getifaddrs(&addresses))
		return 0;
	for (own = addresses; own && !link.index; own = own->ifa_next)
		if (route_own_address(own, &address, dev) &&
		    address.family == key->family &&
		    !memcmp(address.saddr, key->daddr, sizeof(key->daddr)))
			link_read(dev, 0, &link);
	freeifaddrs(addresses);
	if (!strcmp(link.kind, "vrf"))
		return link.index;
	return strcmp(link.role, "vrf") ? 0 : link.master;
}

/* Finds the device that answers leave by, which is within @index unless that is 0. */
static bool find_route(const struct key *key, __u32 index, struct link *link,
		       __u8 *hop)
{
	size_t size = address_size(key);
	struct attributes answer;
	struct query query;

	query_start(&query, RTM_GETROUTE, sizeof(query.route));
	query.route.rtm_family = family_of(key);
	query.route.rtm_dst_len = 8 * size;
	query.route.rtm_src_len = 8 * size;
	mnl_attr_put(&query.header, RTA_DST, size, key->saddr);
	mnl_attr_put(&query.header, RTA_SRC, size, key->daddr);
	mnl_attr_put_u32(&query.header, RTA_OIF, index);
	answer = query_ask(&query, sizeof(query.route));
	if (!attribute_copy(answer, RTA_GATEWAY, hop, size))
		memcpy(hop, key->saddr, size);
	return attribute_copy(answer, RTA_OIF, &index, sizeof(index)) &&
	       link_read(NULL, index, link);
}

static void find_macs(struct packet *packet, const struct link *link,
		      const __u8 *hop)
{
	struct query query;

	memcpy(packet->key.dmac, link->mac, ETH_ALEN);
	packet->known |= FIELD_BIT(DMAC) | FIELD_BIT(VLAN);

	query_start(&query, RTM_GETNEIGH, sizeof(query.neighbour));
	query.neighbour.ndm_family = family_of(&packet->key);
	query.neighbour.ndm_ifindex = link->index;
	mnl_attr_put(&query.header, NDA_DST, address_size(&packet->key), hop);
	if (attribute_copy(query_ask(&query, sizeof(query.neighbour)),
			   NDA_LLADDR, packet->key.smac, ETH_ALEN))
		packet->known |= FIELD_BIT(SMAC);
}

void route_complete(struct packet *packet)
{
	const struct key *key = &packet->key;
	__u8 hop[sizeof(key->saddr)];
	struct link link;

	if (!find_route(key, key->dev[0] ? link_index(key->dev) : find_vrf(key),
			&link, hop))
		return;
	if (link.ethernet)
		find_macs(packet, &link, hop);
	route_through(packet, link.name);
	packet->stack.discovers = link.ethernet;
	memcpy(packet->stack.hop, hop, address_size(key));
}

void route_uplink(char *dev)
{
	/* Retired relay addresses, to which only a default route leads. */
	static const struct key far[] = {
		{ .family = 4, .saddr = { 192, 88, 99, 1 } },
		{ .family = 6, .saddr = { 0x20, 0x02, 192, 88, 99, 1 } },
	};
	__u8 hop[sizeof(far->saddr)];
	struct link link = {};

	if (!find_route(&far[0], 0, &link, hop))
		find_route(&far[1], 0, &link, hop);
	memcpy(dev, link.name, sizeof(link.name));
}
