// SPDX-License-Identifier: GPL-2.0
/*
 * Longest-prefix match, IPv4 and IPv6 in turn. Each address has a first byte of
 * its own and its prefixes are longer than that, so none covers another address.
 */
#include "set/map.h"
#include "stress.h"

#define STEPS 6000
#define CROWD_MAX 1500

/*
 * A hopping address is always covered: a new length is added before the old one
 * is deleted. A stable one keeps its longest match while shorter ones change. A
 * crowd of prefixes comes and goes at the last, to rebuild tables and the index.
 */
enum {
	HOPPING = 8,
	STABLE = 16,
	ABSENT = 24,
	CROWD = ABSENT,
	ADDRESSES
};
#define STABLE_HOST_BITS(address) ((address) % 4)

static struct cuckoo_map map;
static u32 addresses[ADDRESSES][4];
static unsigned int moving[STABLE]; /* host bits of the entry that changes */

static struct cuckoo_value value_of(const u32 *address, unsigned int host_bits,
				    bool wide)
{
	u32 sum = scramble((u64)address[0] << 8 | host_bits) | 1;

	return (struct cuckoo_value){ { 0, sum, wide ? ~sum : 0 } };
}

static void edit(const u32 *address, unsigned int host_bits, bool adding)
{
	struct cuckoo_value value;
	struct cuckoo_cursor cursor;
	u32 key[4];

	memcpy(key, address, sizeof(key));
	if (host_bits)
		cuckoo_prefix_encode(key, map.words, host_bits);
	expect(cuckoo_map_seek(&map, key, host_bits, adding, &cursor, &value) ==
		       !adding,
	       "a writer found the wrong entries");
	value = value_of(address, host_bits, !draw(256));
	if (adding)
		expect(!cuckoo_cursor_store(&cursor, &value), "a store failed");
	else
		cuckoo_cursor_erase(&cursor);
	cuckoo_map_leave(&map, &cursor);
}

static void begin(void)
{
	cuckoo_map_setup(&map, &shim_account, map.words == 1 ? 4 : 1,
			 map.words == 1);
	get_random_bytes(addresses, sizeof(addresses));
	for (u32 a = 0; a < ADDRESSES; a++)
		*(u8 *)addresses[a] = a * 10;
	for (u32 a = 0; a < STABLE; a++) {
		moving[a] = 8;
		edit(addresses[a], moving[a], true);
		if (a >= HOPPING)
			edit(addresses[a], STABLE_HOST_BITS(a), true);
	}
}

static void hop(u32 a)
{
	unsigned int least = a < HOPPING ? 0 : STABLE_HOST_BITS(a) + 1;
	unsigned int host_bits = least;

	if (draw(4))
		host_bits += draw(map.words * 32 - 8 - least + 1);
	if (host_bits == moving[a])
		return;
	edit(addresses[a], host_bits, true);
	edit(addresses[a], moving[a], false);
	moving[a] = host_bits;
}

static void edit_crowd(unsigned int writer, u32 n, bool adding)
{
	u32 address[4];

	memcpy(address, addresses[CROWD], sizeof(address));
	address[0] = htobe32(CROWD * 10U << 24 | (n * WRITERS + writer) << 8);
	edit(address, 1 + n % 8, adding);
}

static void change(unsigned int writer)
{
	u32 crowd = 0;

	for (u32 step = 0; step < STEPS; step++) {
		hop(draw(STABLE / WRITERS) * WRITERS + writer);
		if (step / CROWD_MAX % 2)
			edit_crowd(writer, --crowd, false);
		else
			edit_crowd(writer, crowd++, true);
	}
}

static void look_up(u64 random)
{
	u32 a = (random >> 32) % ABSENT;
	struct cuckoo_value value, whole;
	int host_bits;

	/* Few lookups come to their last resort by themselves. */
	if (random % 16)
		host_bits = cuckoo_map_lookup(&map, addresses[a], map.words, 0,
					      &value);
	else
		host_bits =
			cuckoo_map_lookup_pinned(&map, addresses[a], 0, &value);
	if (a >= STABLE) {
		expect(host_bits < 0, "an absent key matched");
		return;
	}
	expect(host_bits >= 0, "a covered address was missed");
	expect(a < HOPPING || host_bits == STABLE_HOST_BITS(a),
	       "the longest match was missed");
	whole = value_of(addresses[a], host_bits, value.words[2]);
	expect(!memcmp(&value, &whole, sizeof(value)), "a value was torn");
}

static void end(struct cuckoo_bucket_stats *tally)
{
	u64 count = 0;
	const char *fault = cuckoo_map_check(&map, &count);

	expect(!fault, fault);
	expect(count == 2 * STABLE - HOPPING, "the count of entries is wrong");
	cuckoo_table_bucket_stats(map.prefixes, tally);
	cuckoo_map_destroy(&map);
}

const struct subject subject_prefixes = {
	.name = "prefixes",
	.promise =
		"a covered address matches its longest prefix, and others none",
	.begin = begin,
	.write = change,
	.read = look_up,
	.end = end,
	.rebuilds = true,
};
