/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A key as tables and filters see it: those of these that its set has, in this
 * order, each in network byte order.
 *
 *	saddr		4 or 16 bytes
 *	daddr		4 or 16 bytes
 *	smac		6 bytes and 2 of zero
 *	dmac		6 bytes and 2 of zero
 *	sport, dport	2 bytes each; if the set has one, the other is zero
 *	vlan, proto	2 bytes, 1 byte and 1 of zero; likewise
 *	dev		16 bytes, the name and then zeros
 *
 * Saved filters depend on these bytes. The address that takes prefixes or a
 * netmask always leads, so daddr may change places with saddr.
 */
#ifndef CUCKOO_KEY_H
#define CUCKOO_KEY_H

#include <linux/string.h>
#include <linux/types.h>

#include "core/compat.h"
#include "core/params.h"
#include "include/uapi/linux/cuckoo.h"
#include "set/netmask.h"

/* A set of fields is a u16 of these. */
#define CUCKOO_FIELD_BIT(field) (1U << ((field)-CUCKOO_FIELD_SMAC))
#define CUCKOO_SMAC CUCKOO_FIELD_BIT(CUCKOO_FIELD_SMAC)
#define CUCKOO_DMAC CUCKOO_FIELD_BIT(CUCKOO_FIELD_DMAC)
#define CUCKOO_VLAN CUCKOO_FIELD_BIT(CUCKOO_FIELD_VLAN)
#define CUCKOO_PROTO CUCKOO_FIELD_BIT(CUCKOO_FIELD_PROTO)
#define CUCKOO_SADDR CUCKOO_FIELD_BIT(CUCKOO_FIELD_SADDR)
#define CUCKOO_DADDR CUCKOO_FIELD_BIT(CUCKOO_FIELD_DADDR)
#define CUCKOO_SPORT CUCKOO_FIELD_BIT(CUCKOO_FIELD_SPORT)
#define CUCKOO_DPORT CUCKOO_FIELD_BIT(CUCKOO_FIELD_DPORT)
#define CUCKOO_DEV CUCKOO_FIELD_BIT(CUCKOO_FIELD_DEV)
#define CUCKOO_MACS (CUCKOO_SMAC | CUCKOO_DMAC)
#define CUCKOO_ADDRS (CUCKOO_SADDR | CUCKOO_DADDR)
#define CUCKOO_PORTS (CUCKOO_SPORT | CUCKOO_DPORT)
#define CUCKOO_FLOW (CUCKOO_PROTO | CUCKOO_ADDRS | CUCKOO_PORTS)

/* The fields of a packet or of a user's key. Pointers may be unaligned. */
struct cuckoo_view {
	const u8 *saddr, *daddr;
	const u8 *smac, *dmac;
	const char *dev; /* what follows its end does not matter */
	u16 sport, dport;
	u16 vlan;
	u8 proto;
	bool v6; /* false for a key with no address */
};

/**
 * struct cuckoo_key_layout - how a set's keys are packed
 * @fields: those that it has
 * @words: the length of an IPv4 key or one with no address, and of an IPv6 key
 * @cut: the host bits that a netmask takes off the leading address, likewise
 * @reversed: daddr leads, and saddr follows
 * @prefixes: the leading address may be a prefix
 */
struct cuckoo_key_layout {
	u16 fields;
	u8 words[2];
	u8 cut[2];
	bool reversed;
	bool prefixes;
};

/* A key that is ready for a table. What a netmask has cut counts as a host. */
struct cuckoo_packed {
	u32 words[CUCKOO_KEY_WORDS]; /* encoded, if it is a prefix */
	u8 length;
	u8 host_bits;
	bool v6;
};

static inline bool cuckoo_fields_one_address(u16 fields)
{
	return fields == CUCKOO_SADDR || fields == CUCKOO_DADDR;
}

/* Source for destination: each is the bit above its source. */
static inline u16 cuckoo_fields_swap(u16 fields)
{
	u16 sources = CUCKOO_SMAC | CUCKOO_SADDR | CUCKOO_SPORT;

	return (fields & (CUCKOO_VLAN | CUCKOO_PROTO | CUCKOO_DEV)) |
	       (fields & sources) << 1 | (fields >> 1 & sources);
}

static __always_inline u32 *cuckoo_put_address(u32 *key, const u8 *address,
					       bool v6)
{
	*key++ = get_unaligned((const u32 *)address);
	if (v6) {
		*key++ = get_unaligned((const u32 *)address + 1);
		*key++ = get_unaligned((const u32 *)address + 2);
		*key++ = get_unaligned((const u32 *)address + 3);
	}
	return key;
}

static __always_inline u32 *cuckoo_put_halves(u32 *key, u16 first, u16 second)
{
	*key = (__force u32)cpu_to_be32((u32)first << 16 | second);
	return key + 1;
}

static __always_inline u32 *cuckoo_put_mac(u32 *key, const u8 *mac)
{
	*key++ = get_unaligned((const u32 *)mac);
	return cuckoo_put_halves(key, get_unaligned_be16(mac + 4), 0);
}

/* A rename leaves the tail of the old name in a net_device. */
static inline u32 *cuckoo_put_name(u32 *key, const char *name)
{
	char *bytes = (char *)key;
	unsigned int i;

	memset(bytes, 0, CUCKOO_DEV_SIZE);
	for (i = 0; i < CUCKOO_DEV_SIZE - 1 && name[i]; i++)
		bytes[i] = name[i];
	return key + CUCKOO_DEV_SIZE / sizeof(u32);
}

/*
 * Packs for a layout that is not reversed, and cuts nothing.
 *
 * Returns the length in words. With @fields and @v6 constant it is too, and this
 * comes to a few loads. @swap reads destination for source, and the reverse.
 */
static __always_inline unsigned int cuckoo_key_pack(u32 *key, u16 fields,
						    const struct cuckoo_view *v,
						    bool v6, bool swap)
{
	u32 *at = key;

	if (fields & CUCKOO_SADDR)
		at = cuckoo_put_address(at, swap ? v->daddr : v->saddr, v6);
	if (fields & CUCKOO_DADDR)
		at = cuckoo_put_address(at, swap ? v->saddr : v->daddr, v6);
	if (fields & CUCKOO_SMAC)
		at = cuckoo_put_mac(at, swap ? v->dmac : v->smac);
	if (fields & CUCKOO_DMAC)
		at = cuckoo_put_mac(at, swap ? v->smac : v->dmac);
	if (fields & CUCKOO_PORTS) {
		u16 sport = swap ? v->dport : v->sport;
		u16 dport = swap ? v->sport : v->dport;

		at = cuckoo_put_halves(at, fields & CUCKOO_SPORT ? sport : 0,
				       fields & CUCKOO_DPORT ? dport : 0);
	}
	if (fields & (CUCKOO_VLAN | CUCKOO_PROTO))
		at = cuckoo_put_halves(at, fields & CUCKOO_VLAN ? v->vlan : 0,
				       fields & CUCKOO_PROTO ? v->proto << 8 :
							       0);
	if (fields & CUCKOO_DEV)
		at = cuckoo_put_name(at, v->dev);
	return at - key;
}

/* The host bits that the netmask takes off the leading address of @key. */
static __always_inline unsigned int
cuckoo_key_cut_bits(const struct cuckoo_key_layout *layout, const u32 *key,
		    bool v6)
{
	unsigned int cut = layout->cut[v6];

	if (v6 && cut &&
	    cuckoo_netmask_spares(get_unaligned_be64(key), 128 - cut))
		return 0;
	return cut;
}

/* Clears the low @host_bits of the leading address, and not all of them. */
static __always_inline void cuckoo_key_cut(u32 *key, bool v6,
					   unsigned int host_bits)
{
	unsigned int i = v6 ? 3 : 0;

	for (; i && host_bits >= 32; host_bits -= 32)
		key[i--] = 0;
	key[i] &= (__force u32)cpu_to_be32(~0U << host_bits);
}

/* Returns 0, or -EINVAL for the fields or the netmask of @spec. */
int cuckoo_key_layout_init(struct cuckoo_key_layout *layout,
			   const struct cuckoo_spec *spec);

/* Packs for any layout, in any context. */
void cuckoo_key_from_view(struct cuckoo_packed *packed,
			  const struct cuckoo_key_layout *layout,
			  const struct cuckoo_view *view, bool swap);

/*
 * In the next two, @dev has CUCKOO_DEV_SIZE bytes, or is NULL for a bare entry.
 * This returns 0, -EINVAL, or -EOPNOTSUPP for a prefix that @layout cannot take.
 */
int cuckoo_key_from_abi(struct cuckoo_packed *packed,
			const struct cuckoo_key_layout *layout,
			const struct cuckoo_key *key, const char *dev);
void cuckoo_key_to_abi(struct cuckoo_key *key, char *dev,
		       const struct cuckoo_key_layout *layout, const u32 *words,
		       bool v6, bool prefix);

#endif
