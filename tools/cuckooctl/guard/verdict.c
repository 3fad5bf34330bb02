// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "client/device.h"
#include "guard/verdict.h"

#define MEMBER(name, other)                                                  \
	{                                                                    \
		offsetof(struct key, name), sizeof(((struct key *)0)->name), \
			CUCKOO_FIELD_##other                                 \
	}

/* What CUCKOO_GET fails with when no entry matches. */
#define NO_ENTRY ENODATA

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
};

static void copy_field(struct key *to, enum cuckoo_field field,
		       const struct key *from, enum cuckoo_field source)
{
	memcpy((char *)to + members[field].offset,
	       (const char *)from + members[source].offset,
	       members[field].size);
	if (field_in(field, ADDRESS_FIELDS)) {
		to->family = from->family;
		to->host_bits = from->host_bits;
	}
}

struct packet packet_reversed(const struct packet *packet)
{
	struct packet reply = *packet;

	reply.known = 0;
	for (size_t field = 1; field < ARRAY_SIZE(members); field++) {
		enum cuckoo_field source = members[field].opposite;

		copy_field(&reply.key, field, &packet->key, source);
		if (packet->known & 1U << source)
			reply.known |= 1U << field;
	}
	return reply;
}

/* Returns false if a field of the key is not known. */
static bool packet_key(const struct packet *packet, const __u8 *fields,
		       bool swapped, struct key *key)
{
	*key = (struct key){};
	for (int i = 0; i < CUCKOO_FIELDS_MAX && fields[i]; i++) {
		enum cuckoo_field source =
			swapped ? members[fields[i]].opposite : fields[i];

		if (!(packet->known & 1U << source))
			return false;
		copy_field(key, fields[i], &packet->key, source);
	}
	return true;
}

static unsigned int key_bits(const struct key *key)
{
	return key->family == 4 ? 32 : 128;
}

/* Makes @key the prefix around it that has @host_bits. */
static void widen(struct key *key, unsigned int host_bits)
{
	unsigned int bits = key_bits(key);

	key->host_bits = host_bits;
	for (unsigned int bit = bits - host_bits; bit < bits; bit++) {
		key->saddr[bit / 8] &= ~(0x80 >> bit % 8);
		key->daddr[bit / 8] &= ~(0x80 >> bit % 8);
	}
}

static bool covers(const struct key *entry, struct key key)
{
	if (entry->family != key.family || entry->host_bits < key.host_bits)
		return false;
	widen(&key, entry->host_bits);
	return !memcmp(entry, &key, sizeof(key));
}

bool packet_matches(const struct packet *packet, const __u8 *fields,
		    const struct key *entry)
{
	struct key key;

	return (packet_key(packet, fields, false, &key) &&
		covers(entry, key)) ||
	       (packet_key(packet, fields, true, &key) && covers(entry, key));
}

/* A set as it will be. Functions of it return an errno, NO_ENTRY for a miss. */
struct view {
	struct cuckoo_info_ext info;
	const struct change *change;
};

static int view_open(struct view *view, const char *set,
		     const struct change *change)
{
	static const struct change none;
	int error = ENOENT;

	view->change = change->set && !strcmp(change->set, set) ? change :
								  &none;
	if (change->kind == CHANGE_COMMIT) {
		view->info = (struct cuckoo_info_ext){
			.set = device_target(set, CUCKOO_F_STAGED),
		};
		error = device_call(CUCKOO_INFO_EXT, &view->info);
	}
	if (error == ENOENT) {
		view->info = (struct cuckoo_info_ext){
			.set = device_target(set, CUCKOO_F_ROUGH),
		};
		error = device_call(CUCKOO_INFO_EXT, &view->info);
	}
	return error;
}

static int get_present(const struct view *view, const struct key *key,
		       struct entry *entry)
{
	struct cuckoo_target set = view->info.set;

	set.flags &= CUCKOO_F_STAGED;
	return device_get(&set, key, entry);
}

static int get_after_add(const struct view *view, const struct key *key,
			 struct entry *entry)
{
	int error = get_present(view, key, entry);

	if (error && error != NO_ENTRY)
		return error;
	for (size_t i = 0; i < view->change->count; i++) {
		const struct entry *added = &view->change->entries[i];

		if (covers(&added->key, *key) &&
		    (error || added->key.host_bits <= entry->key.host_bits)) {
			*entry = *added;
			error = 0;
		}
	}
	return error;
}

static bool is_deleted(const struct change *change, const struct key *key)
{
	for (size_t i = 0; i < change->count; i++)
		if (!memcmp(&change->entries[i].key, key, sizeof(*key)))
			return true;
	return false;
}

/* A deleted entry uncovers the next shorter prefix around it. */
static int get_after_delete(const struct view *view, struct key key,
			    struct entry *entry)
{
	for (;;) {
		int error = get_present(view, &key, entry);

		if (error || !is_deleted(view->change, &entry->key))
			return error;
		if (!spec_takes_prefixes(&view->info.spec) ||
		    entry->key.host_bits == key_bits(&key))
			return NO_ENTRY;
		widen(&key, entry->key.host_bits + 1);
	}
}

static int get_after_merge(const struct view *view, const struct key *key,
			   struct entry *entry)
{
	struct cuckoo_target staged =
		device_target(view->info.set.name, CUCKOO_F_STAGED);
	int error = get_present(view, key, entry);
	struct entry added;

	if ((error && error != NO_ENTRY) || device_get(&staged, key, &added))
		return error;
	if (error || added.key.host_bits <= entry->key.host_bits)
		*entry = added;
	return 0;
}

static int view_get(const struct view *view, const struct key *key,
		    struct entry *entry)
{
	switch (view->change->kind) {
	case CHANGE_ADD:
		return get_after_add(view, key, entry);
	case CHANGE_DELETE:
		return get_after_delete(view, *key, entry);
	case CHANGE_MERGE:
		return get_after_merge(view, key, entry);
	case CHANGE_FLUSH:
		return NO_ENTRY;
	default:
		return get_present(view, key, entry);
	}
}

static bool device_fits(const struct cuckoo_attach_ext *attach,
			const struct packet *packet, bool *partial)
{
	bool on_port = packet->port[0] && !strcmp(attach->dev, packet->port);

	if (!packet->dev[0]) {
		*partial |= attach->dev[0] ||
			    attach->hook == CUCKOO_HOOK_BRIDGE;
		return true;
	}
	if (attach->hook == CUCKOO_HOOK_BRIDGE)
		return on_port || (packet->port[0] && !attach->dev[0]);
	if (!attach->dev[0])
		return strcmp(packet->dev, "lo");
	return !strcmp(attach->dev, packet->dev) ||
	       (on_port && cuckoo_hook_needs_dev(attach->hook));
}

static bool service_fits(const struct cuckoo_attach_ext *attach,
			 const struct packet *packet, bool *partial)
{
	const struct key *key = &packet->key;

	if (!(attach->flags & CUCKOO_ATTACH_PROTO) && !attach->dport_count)
		return true;
	if (!(packet->known & FIELD_BIT(PROTO))) {
		*partial = true;
		return true;
	}
	if (attach->flags & CUCKOO_ATTACH_PROTO && attach->proto != key->proto)
		return false;
	if (!attach->dport_count)
		return true;
	for (int i = 0; i < attach->dport_count; i++)
		if (key->dport >= attach->dports[i].first &&
		    key->dport <= attach->dports[i].last)
			return proto_has_ports(key->proto);
	return false;
}

/* Of two hits a drop wins, and otherwise the first, which is the source's. */
static void record_hit(struct step *step, const struct entry *entry)
{
	struct cuckoo_action action = entry->action;

	if (action.type == CUCKOO_ACTION_DEFAULT)
		action = step->spec.action;
	if (step->outcome == STEP_HIT &&
	    (action.type != CUCKOO_ACTION_DROP ||
	     step->action.type == CUCKOO_ACTION_DROP))
		return;
	step->outcome = STEP_HIT;
	step->entry = *entry;
	step->action = action;
}

static int look_up(struct step *step, const struct view *view,
		   const struct packet *packet)
{
	__u8 match = step->attach->match;
	bool end_unknown = false;

	step->outcome = STEP_UNKNOWN;
	for (int swapped = match == CUCKOO_MATCH_DST;
	     swapped <= (match != CUCKOO_MATCH_SRC); swapped++) {
		struct entry entry;
		struct key key;
		int error;

		if (!packet_key(packet, step->spec.fields, swapped, &key)) {
			end_unknown = true;
			continue;
		}
		error = view_get(view, &key, &entry);
		if (!error)
			record_hit(step, &entry);
		else if (error != NO_ENTRY)
			return error;
		else if (step->outcome == STEP_UNKNOWN)
			step->outcome = STEP_MISS;
	}
	if (step->outcome == STEP_MISS) {
		step->action = step->attach->miss;
		step->partial |= end_unknown;
	}
	return 0;
}

/* Whether every packet that @later looks at passes the narrowing of @earlier. */
static bool is_as_wide(const struct cuckoo_attach_ext *earlier,
		       const struct cuckoo_attach_ext *later)
{
	if (earlier->dev[0] && strcmp(earlier->dev, later->dev))
		return false;
	if (earlier->flags & CUCKOO_ATTACH_PROTO &&
	    (!(later->flags & CUCKOO_ATTACH_PROTO) ||
	     earlier->proto != later->proto))
		return false;
	return !earlier->dport_count ||
	       !memcmp(earlier->dports, later->dports, sizeof(later->dports));
}

static bool stops(const struct step *step,
		  const struct cuckoo_attach_ext *later)
{
	const struct cuckoo_attach_ext *attach = step->attach;
	bool same_hook = attach->hook == later->hook;

	if (step->partial && !(same_hook && is_as_wide(attach, later)))
		return false;
	if (step_does(step, CUCKOO_ACTION_ACCEPT))
		return same_hook && attach->priority == later->priority &&
		       (!cuckoo_hook_needs_dev(attach->hook) ||
			!strcmp(attach->dev, later->dev));
	if (!step_does(step, CUCKOO_ACTION_DROP))
		return false;
	/* Past these two the ways part, and meet those of the host's packets. */
	return same_hook || (attach->hook == CUCKOO_HOOK_PREROUTING &&
			     (later->hook == CUCKOO_HOOK_INPUT ||
			      later->hook == CUCKOO_HOOK_FORWARD));
}

static int take_step(struct step *step, const struct step *first,
		     const struct change *change, const struct packet *packet)
{
	const struct cuckoo_attach_ext *attach = step->attach;
	struct view view;
	int error;

	step->outcome = STEP_SKIPPED;
	if (!(packet->hooks & 1U << attach->hook) ||
	    !device_fits(attach, packet, &step->partial) ||
	    !service_fits(attach, packet, &step->partial))
		return 0;

	step->outcome = STEP_UNREACHED;
	for (const struct step *earlier = first; earlier < step; earlier++)
		if (stops(earlier, attach))
			return 0;

	error = view_open(&view, attach->set.name, change);
	if (error)
		return error;
	step->spec = view.info.spec;
	return look_up(step, &view, packet);
}

struct step *verdict_trace(struct attachments *list,
			   const struct change *change,
			   const struct packet *packet)
{
	struct step *steps = allocated(calloc(list->count + 1, sizeof(*steps)));

	attachments_sort(list);
	for (size_t i = 0; i < list->count; i++) {
		int error;

		steps[i].attach = &list->at[i];
		error = take_step(&steps[i], steps, change, packet);
		if (error == ENOENT) {
			/* Detached and destroyed since the list was read. */
			steps[i].outcome = STEP_SKIPPED;
		} else if (error) {
			message_error("%s",
				      device_reason(error,
						    list->at[i].set.name));
			free(steps);
			return NULL;
		}
	}
	return steps;
}
