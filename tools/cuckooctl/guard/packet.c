// SPDX-License-Identifier: GPL-2.0
#include "guard/packet.h"
#include "text/model.h"

#define MEMBER(name, other)                                                  \
	{                                                                    \
		offsetof(struct key, name), sizeof(((struct key *)0)->name), \
			CUCKOO_FIELD_##other                                 \
	}

static const struct {
	size_t offset, size;
	enum cuckoo_field opposite;
} members[] = {
	[CUCKOO_FIELD_SMAC] = MEMBER(smac, DMAC),
	[CUCKOO_FIELD_DMAC] = MEMBER(dmac, SMAC),
	[CUCKOO_FIELD_VLAN] = MEMBER(vlan, VLAN),
	[CUCKOO_FIELD_PROTO] = MEMBER(proto, PROTO),
	[CUCKOO_FIELD_SADDR] = MEMBER(saddr, DADDR),
	[CUCKOO_FIELD_DADDR] = MEMBER(daddr, SADDR),
	[CUCKOO_FIELD_SPORT] = MEMBER(sport, DPORT),
	[CUCKOO_FIELD_DPORT] = MEMBER(dport, SPORT),
	[CUCKOO_FIELD_DEV] = MEMBER(dev, DEV),
};

static void copy_field(struct key *to, enum cuckoo_field field,
		       const struct key *from, enum cuckoo_field source)
{
	memcpy((char *)to + members[field].offset,
	       (const char *)from + members[source].offset,
	       members[field].size);
	if (field_in(field, ADDRESS_FIELDS))
		to->family = from->family;
}

struct packet packet_reversed(const struct packet *packet)
{
	struct packet reply = *packet;

	reply.known = 0;
	for (size_t field = 1; field < ARRAY_SIZE(members); field++) {
		enum cuckoo_field source = members[field].opposite;

		copy_field(&reply.key, field, &packet->key, source);
		if (field_in(source, packet->known))
			reply.known |= 1U << field;
	}
	return reply;
}

bool packet_key(const struct packet *packet, const struct layer *layer,
		const struct cuckoo_spec_ext *spec, bool swapped,
		struct key *key)
{
	unsigned int known = packet->known;
	struct key whole = packet->key;

	if (layer) {
		memcpy(whole.dev, layer->dev, sizeof(whole.dev));
		known &= ~FIELD_BIT(DEV);
		known |= layer->dev[0] ? FIELD_BIT(DEV) : 0;
	}
	if (layer && layer->vlan) {
		whole.vlan = layer->vlan;
		known |= FIELD_BIT(VLAN);
	}
	*key = (struct key){};
	for (int i = 0; i < CUCKOO_FIELDS_MAX && spec->fields[i]; i++) {
		__u8 field = spec->fields[i];
		__u8 source = swapped ? members[field].opposite : field;

		if (!field_in(source, known))
			return false;
		copy_field(key, field, &whole, source);
	}
	return true;
}

bool key_widen(struct key *key, const __u8 *fields, unsigned int host_bits)
{
	unsigned int bits = key->family == 4 ? 32 : 128;
	__u8 field = fields_first_address(fields);
	__u8 *address = (__u8 *)key + members[field].offset;

	if (!field || host_bits > bits)
		return !host_bits;
	key->host_bits = host_bits;
	for (unsigned int bit = bits - host_bits; bit < bits; bit++)
		address[bit / 8] &= ~(0x80 >> bit % 8);
	return true;
}

bool key_covers(struct key entry, const struct cuckoo_spec_ext *spec,
		struct key key)
{
	key_cut(&entry, spec);
	return entry.family == key.family && entry.host_bits >= key.host_bits &&
	       key_widen(&key, spec->fields, entry.host_bits) &&
	       !memcmp(&entry, &key, sizeof(key));
}
