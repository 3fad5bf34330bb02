/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows an imagined packet through the attachments by the module's own rules, now
 * or after a change that has yet to be made. "why" and the guards share this.
 */
#ifndef CUCKOOCTL_VERDICT_H
#define CUCKOOCTL_VERDICT_H

#include "trace/packet.h"
#include "trace/view.h"
#include "text/attach.h"

enum step_outcome {
	STEP_HIT,
	STEP_MISS,
	STEP_SKIPPED, /* another hook, device, protocol, port or state */
	STEP_UNKNOWN, /* the set's key has fields that are not known */
	STEP_UNREACHED, /* after a drop or an accept */
};

/* Why there is a hit with no entry. */
enum step_cause {
	CAUSE_ENTRY,
	CAUSE_LEARNT, /* by this attachment */
	CAUSE_WRITTEN, /* by another: the step's @writer */
	CAUSE_RATE,
};

/* What must also hold of a packet of the class for a step to apply. */
enum {
	IF_DEVICE = 1 << 0,
	IF_PROTO = 1 << 1,
	IF_PORT = 1 << 2,
	IF_SYN = 1 << 3,
	IF_NEW = 1 << 4,
	IF_OTHER_END_MISSES = 1 << 5,
	IF_NOT_ACCEPTED = 1 << 6,
	IF_SOURCE_PORT = 1 << 7,
	IF_ICMP = 1 << 8,
};

/* What one attachment does. */
struct step {
	const struct cuckoo_attach *attach, *writer;
	const struct cuckoo_spec *spec; /* unless skipped or unreached */
	const struct layer *layer; /* where it sees the packet, if known */
	int stage; /* rises along the packet's way */
	enum step_outcome outcome;
	enum step_cause cause;
	struct entry entry; /* of a hit; its comment is in @comment */
	char comment[CUCKOO_TEXT_SIZE];
	struct cuckoo_action action; /* of a hit or a miss */
	unsigned int conditions;
	bool empty; /* its set is */
	bool spent; /* the entry has used up its quota */
};

struct cached;
struct written;

struct tracer {
	struct attachments list; /* sorted */
	const struct change *change;
	struct cached *cache;
	struct step *steps; /* one an attachment, as the packet meets them */
	struct written *written; /* the keys that traced packets have added */
	size_t written_count; /* set it to 0 to forget them */
	size_t lookups; /* so far */
	bool metered; /* one of them was in a meter */
};

#define DECLARE_TRACER(name) struct tracer name __cleanup(tracer_close) = {}

/* These three return an exit status. @change is NULL for none. */
int tracer_open(struct tracer *tracer, const struct change *change);
int tracer_follow(struct tracer *tracer, const struct packet *packet);
/* Judges by one attachment, and by the accepts ahead of it. Writes nothing. */
int tracer_probe(struct tracer *tracer, const struct cuckoo_attach *attach,
		 const struct packet *packet, struct step *step);
void tracer_close(struct tracer *tracer);

/* The action that packets suffer: none in a dry run. */
static inline __u32 step_action(const struct step *step)
{
	return step->attach->flags & CUCKOO_ATTACH_DRY_RUN ? 0 :
							     step->action.type;
}

static inline bool step_drops(const struct step *step)
{
	return cuckoo_action_drops(step_action(step));
}

/* "entry 10.0.0.0/8 of 'bogons' at input" or "--miss drop of 'geo' at input". */
void step_blame(struct buffer *out, const struct step *step);

#endif
