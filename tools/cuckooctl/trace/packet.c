// SPDX-License-Identifier: GPL-2.0
#include "trace/packet.h"
#include "util.h"

static const __u8 opposites[] = {
	[CUCKOO_FIELD_SMAC] = CUCKOO_FIELD_DMAC,
	[CUCKOO_FIELD_DMAC] = CUCKOO_FIELD_SMAC,
	[CUCKOO_FIELD_VLAN] = CUCKOO_FIELD_VLAN,
	[CUCKOO_FIELD_PROTO] = CUCKOO_FIELD_PROTO,
	[CUCKOO_FIELD_SADDR] = CUCKOO_FIELD_DADDR,
	[CUCKOO_FIELD_DADDR] = CUCKOO_FIELD_SADDR,
	[CUCKOO_FIELD_SPORT] = CUCKOO_FIELD_DPORT,
	[CUCKOO_FIELD_DPORT] = CUCKOO_FIELD_SPORT,
	[CUCKOO_FIELD_DEV] = CUCKOO_FIELD_DEV,
};

struct packet packet_reversed(const struct packet *packet)
{
	struct packet reply = *packet;

	reply.known = 0;
	for (size_t field = 1; field < ARRAY_SIZE(opposites); field++) {
		__u8 source = opposites[field];

		key_copy_field(&reply.key, field, &packet->key, source);
		if (field_in(source, packet->known))
			reply.known |= 1U << field;
	}
	return reply;
}

bool packet_key(const struct packet *packet, const struct layer *layer,
		const struct cuckoo_spec *spec, bool swapped, struct key *key)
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
		__u8 source = swapped ? opposites[field] : field;

		if (!field_in(source, known))
			return false;
		key_copy_field(key, field, &whole, source);
	}
	return true;
}

bool key_widen(struct key *key, const __u8 *fields, unsigned int host_bits)
{
	__u8 field = fields_first_address(fields);
	struct address address = key_address(key, field);

	if (!field || host_bits > address_bits(&address))
		return !host_bits;
	address.host_bits = host_bits;
	address_clear(&address);
	key_set_address(key, field, &address);
	return true;
}

bool key_covers(struct key entry, const struct cuckoo_spec *spec,
		struct key key)
{
	key_cut(&entry, spec);
	return entry.family == key.family && entry.host_bits >= key.host_bits &&
	       key_widen(&key, spec->fields, entry.host_bits) &&
	       !memcmp(&entry, &key, sizeof(key));
}
