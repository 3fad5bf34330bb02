// SPDX-License-Identifier: GPL-2.0
/*
 * usage: feed KIND COUNT FORM [NUMBER]
 *
 * Gives the same keys to every contender. These forms go to standard output:
 *	cuckoo, ipset		a list; the "add" lines of a set called s
 *	miss, hit, hot		NUMBER raw keys for packets
 * and these to the kernel, since "nft -f" takes minutes to load as many:
 *	nft, interval		the set s of the table t
 *	elements		the set NUMBER of t, from standard input: each key
 *				and a byte, which is 1 at the end of an interval
 *	bpf			the map with the descriptor NUMBER
 */
#include <arpa/inet.h>
#include <err.h>
#include <libmnl/libmnl.h>
#include <linux/bpf.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "keys.h"

#define HOT_KEYS 256
#define MESSAGE_ENTRIES 500
#define BATCH_SIZE (8 << 20)

static const struct kind *kind;
static uint32_t count;
static const char *piped_set;

static bool is_flow(void)
{
	return kind->address && kind->size > kind->address;
}

static void print_entry(uint32_t i, bool ipset)
{
	int family = kind->address == 4 ? AF_INET : AF_INET6;
	char from[INET6_ADDRSTRLEN], to[INET6_ADDRSTRLEN];
	uint8_t key[KEY_MAX], *ports = key + 2 * kind->address;
	unsigned int host_bits = keys_entry(i, key);

	if (ipset)
		fputs("add s ", stdout);
	if (!kind->address) {
		printf("%02x:%02x:%02x:%02x:%02x:%02x\n", key[0], key[1],
		       key[2], key[3], key[4], key[5]);
		return;
	}
	inet_ntop(family, key, from, sizeof(from));
	if (is_flow())
		inet_ntop(family, key + kind->address, to, sizeof(to));
	if (host_bits)
		printf("%s/%u\n", from, 32 - host_bits);
	else if (!is_flow())
		puts(from);
	else if (ipset) /* its widest key has only one port */
		printf("%s,tcp:%d,%s\n", from, ports[0] << 8 | ports[1], to);
	else
		printf("tcp,%s,%d,%s,%d\n", from, ports[0] << 8 | ports[1], to,
		       ports[2] << 8 | ports[3]);
}

static void print_probes(const char *form, unsigned long number)
{
	uint32_t among = !strcmp(form, "hot") && count > HOT_KEYS ? HOT_KEYS :
								    count;
	bool miss = !strcmp(form, "miss");
	uint8_t key[KEY_MAX];

	while (number--) {
		if (miss)
			keys_miss(key);
		else
			keys_hit(among, key);
		fwrite(key, kind->size, 1, stdout);
	}
}

static struct nlmsghdr *nft_message(char *at, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(at);
	struct nfgenmsg *header;

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	header->nfgen_family = kind->address == 16 ? NFPROTO_IPV6 :
						     NFPROTO_IPV4;
	header->res_id = htons(NFNL_SUBSYS_NFTABLES);
	return message;
}

static void nft_element(struct nlmsghdr *message, const void *key, size_t size,
			uint32_t flags)
{
	struct nlattr *element = mnl_attr_nest_start(message, NFTA_LIST_ELEM);
	struct nlattr *data = mnl_attr_nest_start(message, NFTA_SET_ELEM_KEY);

	mnl_attr_put(message, NFTA_DATA_VALUE, size, key);
	mnl_attr_nest_end(message, data);
	if (flags)
		mnl_attr_put_u32(message, NFTA_SET_ELEM_FLAGS, htonl(flags));
	mnl_attr_nest_end(message, element);
}

static void nft_entry(struct nlmsghdr *message, uint32_t i, bool interval)
{
	uint8_t key[KEY_MAX + 8] = { 0 };
	unsigned int host_bits = keys_entry(i, key), size = kind->size;

	if (piped_set) {
		if (!fread(key, size + 1, 1, stdin))
			errx(2, "too few elements");
		nft_element(message, key, size, key[size]);
		return;
	}
	/* Each part of a concatenation takes whole words. The protocol is last. */
	if (is_flow()) {
		memcpy(key + size, key + size - 2, 2);
		memset(key + size - 2, 0, 2);
		key[size + 4] = IPPROTO_TCP;
		size += 8;
	}
	nft_element(message, key, size, 0);
	if (!interval)
		return;
	/* An interval ends at the first address that is not in it. */
	for (unsigned int at = size - host_bits / 8, carry = 1 << host_bits % 8;
	     at--; carry >>= 8) {
		carry += key[at];
		key[at] = carry;
	}
	nft_element(message, key, size, NFT_SET_ELEM_INTERVAL_END);
}

static struct nlmsghdr *nft_entries(char *at, uint32_t *next, bool interval)
{
	struct nlmsghdr *message =
		nft_message(at, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_NEWSETELEM,
			    NLM_F_CREATE);
	struct nlattr *list;

	mnl_attr_put_strz(message, NFTA_SET_ELEM_LIST_TABLE, "t");
	mnl_attr_put_strz(message, NFTA_SET_ELEM_LIST_SET, piped_set ?: "s");
	list = mnl_attr_nest_start(message, NFTA_SET_ELEM_LIST_ELEMENTS);
	for (int n = 0; n < MESSAGE_ENTRIES && *next < count; n++)
		nft_entry(message, (*next)++, interval);
	mnl_attr_nest_end(message, list);
	return message;
}

static void load_nft(bool interval)
{
	static char batch[BATCH_SIZE + 0x20000], reply[8192];
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER);
	int room = sizeof(batch);
	uint32_t next = 0;

	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)))
		err(2, "netlink");
	while (next < count) {
		char *at = batch;

		at += nft_message(at, NFNL_MSG_BATCH_BEGIN, 0)->nlmsg_len;
		while (next < count && at < batch + BATCH_SIZE)
			at += nft_entries(at, &next, interval)->nlmsg_len;
		at += nft_message(at, NFNL_MSG_BATCH_END, 0)->nlmsg_len;
		if (send(fd, batch, at - batch, 0) < 0)
			err(2, "netlink");
		/* Nothing asked for an acknowledgement, so a reply is an error. */
		if (recv(fd, reply, sizeof(reply), MSG_DONTWAIT) > 0) {
			struct nlmsgerr *error =
				mnl_nlmsg_get_payload((void *)reply);

			errx(2, "nftables: %s", strerror(-error->error));
		}
	}
}

static void load_bpf(int map)
{
	enum {
		STEP = 65536
	};
	static uint8_t keys[STEP * KEY_MAX], values[STEP];

	for (uint32_t next = 0; next < count;) {
		union bpf_attr attr = { .batch = { .keys = (uintptr_t)keys,
						   .values = (uintptr_t)values,
						   .map_fd = map } };

		while (attr.batch.count < STEP && next < count)
			keys_entry(next++,
				   keys + attr.batch.count++ * kind->size);
		if (syscall(SYS_bpf, BPF_MAP_UPDATE_BATCH, &attr,
			    sizeof(attr.batch)))
			err(2, "bpf");
	}
}

int main(int argc, char **argv)
{
	static char buffer[1 << 20];
	const char *form;

	if (argc >= 4) {
		count = strtoul(argv[2], NULL, 10);
		kind = keys_init(argv[1], &count);
	}
	if (!kind || !count)
		errx(2, "usage: feed KIND COUNT FORM [NUMBER]");
	form = argv[3];
	piped_set = strcmp(form, "elements") ? NULL : argv[4];
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));

	if (!strcmp(form, "cuckoo") || !strcmp(form, "ipset"))
		for (uint32_t i = 0; i < count; i++)
			print_entry(i, form[0] == 'i');
	else if (piped_set || !strcmp(form, "nft") || !strcmp(form, "interval"))
		load_nft(form[0] == 'i');
	else if (argc < 5)
		errx(2, "'%s' is no form, or needs a number", form);
	else if (!strcmp(form, "bpf"))
		load_bpf(atoi(argv[4]));
	else
		print_probes(form, strtoul(argv[4], NULL, 10));
	if (fflush(stdout))
		err(2, "standard output");
	return 0;
}
