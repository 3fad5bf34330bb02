/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows an imagined packet through the attachments as the module would, now
 * or after a change that has yet to be made. "why" and the guards share this.
 */
#ifndef CUCKOOCTL_VERDICT_H
#define CUCKOOCTL_VERDICT_H

#include "client/attachments.h"
#include "text/field.h"

#define HOOK_BIT(name) (1U << CUCKOO_HOOK_##name)
#define ALL_HOOKS (~0U)

/* A packet, or with fields and device unknown, a whole class of them. */
struct packet {
	struct key key;
	unsigned int known; /* FIELD_BIT() bits */
	unsigned int hooks; /* HOOK_BIT() bits: those on its way */
	char dev[CUCKOO_DEV_SIZE]; /* empty if unknown */
	char port[CUCKOO_DEV_SIZE]; /* its way into @dev, if that is a bridge */
};

/* The packet that answers @packet. */
struct packet packet_reversed(const struct packet *packet);

/* Whether an @entry of a set with these @fields matches either end. */
bool packet_matches(const struct packet *packet, const __u8 *fields,
		    const struct key *entry);

enum change_kind {
	CHANGE_NONE, /* to the contents, that is */
	CHANGE_ADD,
	CHANGE_DELETE,
	CHANGE_FLUSH,
	CHANGE_MERGE, /* of what is staged under @set */
	CHANGE_COMMIT, /* of all that is staged */
};

struct change {
	enum change_kind kind;
	const char *set;
	struct entry *entries; /* added or deleted */
	size_t count;
	const struct cuckoo_spec_ext
		*spec; /* NULL if it stays; @set may be new */
	struct attachments
		*attachments; /* NULL if they stay; in the first only */
	const struct change *next; /* made along with this one */
};

enum step_outcome {
	STEP_HIT,
	STEP_MISS,
	STEP_SKIPPED, /* another device, protocol or port */
	STEP_UNKNOWN, /* the set's key has fields that are not known */
	STEP_UNREACHED, /* after a drop or an accept */
};

/* What one attachment does. */
struct step {
	const struct cuckoo_attach_ext *attach;
	struct cuckoo_spec_ext spec;
	enum step_outcome outcome;
	struct entry entry; /* of a hit */
	struct cuckoo_action action; /* of a hit or a miss */
	bool partial; /* only to some packets of the class */
};

/* Sorts @list. Returns a step for each, to be freed, or NULL after an error. */
struct step *verdict_trace(struct attachments *list,
			   const struct change *change,
			   const struct packet *packet);

/* Whether the step ends the way of packets with this action @type. */
static inline bool step_does(const struct step *step, __u32 type)
{
	return step->action.type == type &&
	       !(step->attach->flags & CUCKOO_ATTACH_DRY_RUN);
}

#endif
