// SPDX-License-Identifier: GPL-2.0
/*
 * usage: traffic DEVICE SEED [PACKETS] <SOURCES
 *
 * Each line of SOURCES is "PORT ADDRESS". Sends UDP from those addresses to
 * those ports in random order, until SIGTERM or for so many packets. Then it
 * prints "PORT COUNT" for what the device accepted. Frames go to RECEIVER.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define PORTS 16
#define SOURCES_MAX 65536
#define SOURCE_PORT 40000
#define RECEIVER "\x02\x00\x5e\x10\x00\x01"

struct packet {
	unsigned int port;
	unsigned int ethertype;
	size_t length;
	union {
		struct {
			struct iphdr ip;
			struct udphdr udp;
		} v4;
		struct {
			struct ip6_hdr ip;
			struct udphdr udp;
		} v6;
	} data;
};

static struct packet packets[SOURCES_MAX];
static _Atomic int stopped;

static void stop(int signal)
{
	stopped = 1;
}

static uint16_t checksum(const struct iphdr *ip)
{
	uint16_t words[sizeof(*ip) / 2];
	uint32_t sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < sizeof(*ip) / 2; i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

static void build(struct packet *p, unsigned int port, const char *source)
{
	struct ip6_hdr *ip6 = &p->data.v6.ip;
	struct iphdr *ip = &p->data.v4.ip;
	struct udphdr udp = {
		.source = htons(SOURCE_PORT),
		.dest = htons(port),
		.len = htons(sizeof(udp)),
	};

	if (port >= PORTS)
		errx(2, "port %u is too high", port);
	p->port = port;
	if (inet_pton(AF_INET, source, &ip->saddr)) {
		p->ethertype = ETHERTYPE_IP;
		p->length = sizeof(p->data.v4);
		p->data.v4.udp = udp;
		ip->version = 4;
		ip->ihl = sizeof(*ip) / 4;
		ip->tot_len = htons(p->length);
		ip->ttl = 64;
		ip->protocol = IPPROTO_UDP;
		inet_pton(AF_INET, "192.0.2.1", &ip->daddr);
		ip->check = checksum(ip);
	} else if (inet_pton(AF_INET6, source, &ip6->ip6_src)) {
		p->ethertype = ETHERTYPE_IPV6;
		p->length = sizeof(p->data.v6);
		p->data.v6.udp = udp;
		ip6->ip6_vfc = 6 << 4;
		ip6->ip6_plen = udp.len;
		ip6->ip6_nxt = IPPROTO_UDP;
		ip6->ip6_hlim = 64;
		inet_pton(AF_INET6, "2001:db8::1", &ip6->ip6_dst);
	} else {
		errx(2, "'%s' is not an address", source);
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_ll to = { .sll_family = AF_PACKET,
				  .sll_halen = ETH_ALEN };
	unsigned long left, sent[PORTS] = {};
	char source[INET6_ADDRSTRLEN];
	unsigned int count = 0, port;
	int fd;

	if (argc < 3)
		errx(2, "usage: traffic DEVICE SEED [PACKETS] <SOURCES");
	signal(SIGTERM, stop);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	srandom(strtoul(argv[2], NULL, 0));
	left = argc > 3 ? strtoul(argv[3], NULL, 0) : -1UL;
	memcpy(to.sll_addr, RECEIVER, ETH_ALEN);
	to.sll_ifindex = if_nametoindex(argv[1]);
	fd = socket(AF_PACKET, SOCK_DGRAM, 0);
	if (!to.sll_ifindex || fd < 0)
		err(2, "%s", argv[1]);

	while (count < SOURCES_MAX && scanf("%u %45s", &port, source) == 2)
		build(&packets[count++], port, source);
	if (!count)
		errx(2, "no sources");

	while (left-- && !stopped) {
		const struct packet *p = &packets[random() % count];

		to.sll_protocol = htons(p->ethertype);
		if (sendto(fd, &p->data, p->length, 0, (void *)&to,
			   sizeof(to)) >= 0)
			sent[p->port]++;
		else if (errno != ENOBUFS && errno != ENETDOWN)
			err(2, "%s", argv[1]);
	}

	for (port = 0; port < PORTS; port++)
		printf("%u %lu\n", port, sent[port]);
	return 0;
}
