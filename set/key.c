// SPDX-License-Identifier: GPL-2.0
/* Between the keys of the ABI and those of the tables. */
#include <linux/if_vlan.h>

#include "set/key.h"
#include "set/map.h"

u8 cuckoo_fields_import(const u8 *list)
{
	unsigned int i;
	u8 fields = 0;

	for (i = 0; i < CUCKOO_FIELDS_MAX && list[i]; i++) {
		if (list[i] > CUCKOO_FIELD_DPORT ||
		    fields & CUCKOO_FIELD_BIT(list[i]))
			return 0;
		fields |= CUCKOO_FIELD_BIT(list[i]);
	}
	return memchr_inv(list + i, 0, CUCKOO_FIELDS_MAX - i) ? 0 : fields;
}

static unsigned int pack(u32 *words, const struct cuckoo_key *key, u8 fields,
			 bool v6)
{
	const struct cuckoo_view view = {
		.saddr = key->saddr,
		.daddr = key->daddr,
		.smac = key->smac,
		.dmac = key->dmac,
		.sport = key->sport,
		.dport = key->dport,
		.vlan = key->vlan & VLAN_VID_MASK,
		.proto = key->proto,
	};

	return cuckoo_key_pack(words, fields, &view, v6, false);
}

unsigned int cuckoo_key_words(u8 fields, bool v6)
{
	static const struct cuckoo_key any;
	u32 words[CUCKOO_KEY_WORDS];

	return pack(words, &any, fields, v6);
}

static const u8 *take_address(u8 *address, const u8 *at, bool v6)
{
	if (v6)
		memcpy(address, at, 16);
	else
		memcpy(address, at, 4);
	return at + (v6 ? 16 : 4);
}

static const u8 *take_mac(u8 *mac, const u8 *at)
{
	memcpy(mac, at, ETH_ALEN);
	return at + 8;
}

void cuckoo_key_export(struct cuckoo_key *key, const u32 *words, u8 fields,
		       bool v6, bool prefix)
{
	const u8 *at = (const u8 *)words;
	u32 address[4];

	*key = (struct cuckoo_key){};
	if (prefix) {
		take_address((u8 *)address, at, v6);
		key->host_bits = cuckoo_prefix_decode(address, v6 ? 4 : 1);
		at = (const u8 *)address;
	}
	if (fields & CUCKOO_ADDRS)
		key->family = v6 ? 6 : 4;
	if (fields & CUCKOO_SADDR)
		at = take_address(key->saddr, at, v6);
	if (fields & CUCKOO_DADDR)
		at = take_address(key->daddr, at, v6);
	if (fields & CUCKOO_SMAC)
		at = take_mac(key->smac, at);
	if (fields & CUCKOO_DMAC)
		at = take_mac(key->dmac, at);
	if (fields & CUCKOO_PORTS) {
		key->sport = get_unaligned_be16(at);
		key->dport = get_unaligned_be16(at + 2);
		at += 4;
	}
	if (fields & (CUCKOO_VLAN | CUCKOO_PROTO)) {
		key->vlan = get_unaligned_be16(at);
		key->proto = at[2];
	}
}

/* memcmp() goes a byte at a time on most architectures, and loads feel it. */
static bool same(const struct cuckoo_key *a, const struct cuckoo_key *b)
{
	u32 differ = 0;
	size_t i;

	for (i = 0; i < sizeof(*a) / sizeof(u32); i++)
		differ |= get_unaligned((const u32 *)a + i) ^
			  get_unaligned((const u32 *)b + i);
	return !differ;
}

int cuckoo_key_import(struct cuckoo_packed *packed,
		      const struct cuckoo_key *key, u8 fields, bool prefixes)
{
	struct cuckoo_key again;

	packed->v6 = key->family == 6;
	packed->host_bits = key->host_bits;
	packed->length = pack(packed->words, key, fields, packed->v6);
	if (key->host_bits) {
		if (!prefixes)
			return -EOPNOTSUPP;
		if (key->host_bits > packed->length * 32)
			return -EINVAL;
		cuckoo_prefix_encode(packed->words, packed->length,
				     key->host_bits);
	}
	/* Any bit that should not be set is lost on the way there and back. */
	cuckoo_key_export(&again, packed->words, fields, packed->v6,
			  key->host_bits);
	return same(key, &again) ? 0 : -EINVAL;
}
