// SPDX-License-Identifier: GPL-2.0
/* Between the keys of the ABI, those of packets and those of the tables. */
#include <linux/if_vlan.h>
#include <linux/netdevice.h>

#include "set/key.h"
#include "set/map.h"

/* A bare entry names no device. */
static const char no_dev[CUCKOO_DEV_SIZE];

static unsigned int pack_uncut(u32 *key, const struct cuckoo_key_layout *layout,
			       const struct cuckoo_view *view, bool swap)
{
	unsigned int i, half = cuckoo_address_words(view->v6);
	unsigned int words =
		cuckoo_key_pack(key, layout->fields, view, view->v6, swap);

	for (i = 0; layout->reversed && i < half; i++)
		swap(key[i], key[half + i]);
	return words;
}

void cuckoo_key_from_view(struct cuckoo_packed *packed,
			  const struct cuckoo_key_layout *layout,
			  const struct cuckoo_view *view, bool swap)
{
	unsigned int cut;

	packed->length = pack_uncut(packed->words, layout, view, swap);
	packed->host_bits = 0;
	packed->v6 = view->v6;
	cut = cuckoo_key_cut_bits(layout, packed->words, view->v6);
	if (cut)
		cuckoo_key_cut(packed->words, view->v6, cut);
}

static unsigned int pack_abi(u32 *words, const struct cuckoo_key_layout *layout,
			     const struct cuckoo_key *key, const char *dev,
			     bool v6)
{
	const struct cuckoo_view view = {
		.saddr = key->saddr,
		.daddr = key->daddr,
		.smac = key->smac,
		.dmac = key->dmac,
		.dev = dev,
		.sport = key->sport,
		.dport = key->dport,
		.vlan = key->vlan & VLAN_VID_MASK,
		.proto = key->proto,
		.v6 = v6,
	};

	return pack_uncut(words, layout, &view, false);
}

static int layout_netmask(struct cuckoo_key_layout *layout, const u8 *netmask)
{
	if (!netmask[0] && !netmask[1])
		return 0;
	if (!(layout->fields & CUCKOO_ADDRS) || !netmask[0] || !netmask[1] ||
	    netmask[0] > 32 || netmask[1] > 128)
		return -EINVAL;
	layout->cut[0] = 32 - netmask[0];
	layout->cut[1] = 128 - netmask[1];
	return 0;
}

int cuckoo_key_layout_init(struct cuckoo_key_layout *layout,
			   const struct cuckoo_spec *spec)
{
	static const struct cuckoo_key any;
	const u8 *list = spec->fields;
	u32 words[CUCKOO_KEY_WORDS];
	bool daddr_first = false;
	unsigned int i;

	*layout = (struct cuckoo_key_layout){};
	for (i = 0; i < CUCKOO_FIELDS_MAX && list[i]; i++) {
		if (list[i] > CUCKOO_FIELD_DEV ||
		    layout->fields & CUCKOO_FIELD_BIT(list[i]))
			return -EINVAL;
		if (list[i] == CUCKOO_FIELD_SADDR)
			daddr_first = layout->fields & CUCKOO_DADDR;
		layout->fields |= CUCKOO_FIELD_BIT(list[i]);
	}
	if (!i || memchr_inv(list + i, 0, CUCKOO_FIELDS_MAX - i))
		return -EINVAL;
	layout->prefixes =
		layout->fields & CUCKOO_ADDRS &&
		!(spec->flags & (CUCKOO_SET_FILTER | CUCKOO_SET_METER));
	layout->reversed = daddr_first &&
			   (layout->prefixes || spec->netmask[0]);
	for (i = 0; i < ARRAY_SIZE(layout->words); i++)
		layout->words[i] = pack_abi(words, layout, &any, no_dev, i);
	return layout_netmask(layout, spec->netmask);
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

static void unpack(struct cuckoo_key *key, char *dev,
		   const struct cuckoo_key_layout *layout, const u32 *words,
		   bool v6, bool prefix)
{
	const u8 *at = (const u8 *)words;
	u16 fields = layout->fields;

	*key = (struct cuckoo_key){};
	if (fields & CUCKOO_ADDRS) {
		bool source = fields & CUCKOO_SADDR && !layout->reversed;
		u32 address[4];

		key->family = v6 ? 6 : 4;
		at = take_address((u8 *)address, at, v6);
		if (prefix)
			key->host_bits = cuckoo_prefix_decode(
				address, cuckoo_address_words(v6));
		take_address(source ? key->saddr : key->daddr, (u8 *)address,
			     v6);
		if ((fields & CUCKOO_ADDRS) == CUCKOO_ADDRS)
			at = take_address(source ? key->daddr : key->saddr, at,
					  v6);
	}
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
		at += 4;
	}
	if (dev)
		memcpy(dev, fields & CUCKOO_DEV ? (const char *)at : no_dev,
		       CUCKOO_DEV_SIZE);
}

void cuckoo_key_to_abi(struct cuckoo_key *key, char *dev,
		       const struct cuckoo_key_layout *layout, const u32 *words,
		       bool v6, bool prefix)
{
	unpack(key, dev, layout, words, v6, prefix);
	if (!prefix)
		key->host_bits = cuckoo_key_cut_bits(layout, words, v6);
}

/* memcmp() goes a byte at a time on most architectures, and loads feel it. */
static __always_inline bool same_words(const void *a, const void *b,
				       size_t size)
{
	u32 differ = 0;
	size_t i;

	for (i = 0; i < size / sizeof(u32); i++)
		differ |= get_unaligned((const u32 *)a + i) ^
			  get_unaligned((const u32 *)b + i);
	return !differ;
}

int cuckoo_key_from_abi(struct cuckoo_packed *packed,
			const struct cuckoo_key_layout *layout,
			const struct cuckoo_key *key, const char *dev)
{
	bool v6 = key->family == 6;
	unsigned int cut, words = cuckoo_address_words(v6);
	char dev_again[CUCKOO_DEV_SIZE];
	struct cuckoo_key again __uninitialized;

	dev = dev ?: no_dev;
	packed->v6 = v6;
	packed->length = pack_abi(packed->words, layout, key, dev, v6);
	cut = cuckoo_key_cut_bits(layout, packed->words, v6);
	packed->host_bits = key->host_bits > cut ? key->host_bits : 0;
	if (packed->host_bits && !layout->prefixes)
		return -EOPNOTSUPP;
	if (key->host_bits > words * 32)
		return -EINVAL;
	if (key->host_bits)
		cuckoo_prefix_encode(packed->words, words, key->host_bits);

	/* Any bit that should not be set is lost on the way there and back. */
	unpack(&again, dev_again, layout, packed->words, v6, key->host_bits);
	if (!same_words(key, &again, sizeof(again)) ||
	    !same_words(dev, dev_again, sizeof(dev_again)) ||
	    (layout->fields & CUCKOO_DEV && !dev_valid_name(dev)))
		return -EINVAL;
	if (!packed->host_bits && cut)
		cuckoo_key_cut(packed->words, v6, cut);
	return 0;
}
