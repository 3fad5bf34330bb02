// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "io/device.h"
#include "trace/route.h"
#include "trace/verdict.h"

/* A meter that bans is feared at this many times the pace of one that only drops. */
#define BAN_MARGIN 100
/* A packet of typing, over SSH. */
#define PACE_PACKET_BYTES 100

/* What the kernel has told of an attachment. Each part is asked for once. */
struct cached {
	struct view view;
	struct link_role role;
	bool has_role;
};

struct written {
	const struct cuckoo_attach *writer;
	const char *set;
	struct key key;
};

int tracer_open(struct tracer *tracer, const struct change *change)
{
	size_t count;

	tracer->change = change;
	if (change && change->attachments)
		attachments_copy(&tracer->list, change->attachments);
	else if (attachments_read(&tracer->list))
		return STATUS_ERROR;
	attachments_sort(&tracer->list);
	count = tracer->list.count + 1;
	tracer->cache = allocated(calloc(count, sizeof(*tracer->cache)));
	tracer->steps = allocated(calloc(count, sizeof(*tracer->steps)));
	return 0;
}

void tracer_close(struct tracer *tracer)
{
	attachments_free(&tracer->list);
	free(tracer->cache);
	free(tracer->steps);
	free(tracer->written);
}

static const struct link_role *role_of(struct tracer *tracer,
				       const struct cuckoo_attach *attach)
{
	struct cached *cached = &tracer->cache[attach - tracer->list.at];

	if (!cached->has_role)
		cached->role = link_role(attach);
	cached->has_role = true;
	return &cached->role;
}

static bool names_layer(struct tracer *tracer, struct step *step,
			const struct stack *stack)
{
	const struct layer *layer = step->layer;

	if (layer->dev[0])
		return !strcmp(step->attach->dev, layer->dev);
	if (role_of(tracer, step->attach)->master != layer->master)
		return false;
	/* A bond may use any member; a bridge or a VRF uses one. */
	if (layer->port || layer == stack->layers)
		step->conditions |= IF_DEVICE;
	return true;
}

static bool sees_frame(struct tracer *tracer, struct step *step,
		       const struct stack *stack)
{
	for (int i = 0; i < stack->count; i++) {
		step->layer = &stack->layers[i];
		if (step->attach->hook == CUCKOO_HOOK_BRIDGE &&
		    !step->layer->port)
			continue;
		if (!step->attach->dev[0] || names_layer(tracer, step, stack))
			return true;
	}
	return false;
}

static bool sees_device(struct tracer *tracer, struct step *step,
			const struct stack *stack)
{
	const struct cuckoo_attach *attach = step->attach;
	enum cuckoo_naming naming = CUCKOO_NAMES_OTHER;

	if (attach->flags & CUCKOO_ATTACH_WAITING)
		return false;
	if (!stack->count) {
		if (attach->dev[0] || attach->hook == CUCKOO_HOOK_BRIDGE)
			step->conditions |= IF_DEVICE;
		return !role_of(tracer, attach)->unseen;
	}
	if (cuckoo_hook_sees_frames(attach->hook))
		return sees_frame(tracer, step, stack);

	step->layer = stack->layers;
	if (!attach->dev[0])
		naming = CUCKOO_NAMES_NONE;
	else if (!strcmp(attach->dev, stack->vrf))
		naming = CUCKOO_NAMES_VRF;
	else if (names_layer(tracer, step, stack))
		naming = CUCKOO_NAMES_DEV;
	return cuckoo_naming_sees(naming) &&
	       !(stack->loopback && cuckoo_naming_spares_host(naming));
}

static bool takes_packet(struct step *step, const struct packet *packet)
{
	const struct cuckoo_attach *attach = step->attach;
	const struct key *key = &packet->key;
	unsigned int kinds = 0;

	if (packet->known & FIELD_BIT(PROTO)) {
		if (!cuckoo_attach_takes_proto(attach, key->proto))
			return false;
	} else if (attach->flags & CUCKOO_ATTACH_PROTO) {
		step->conditions |= IF_PROTO;
	}
	if (packet->known & FIELD_BIT(DPORT)) {
		if (!cuckoo_attach_takes_port(attach, false, key->dport))
			return false;
	} else if (attach->dport_count) {
		step->conditions |= IF_PORT;
	}
	if (packet->known & FIELD_BIT(SPORT)) {
		if (!cuckoo_attach_takes_port(attach, true, key->sport))
			return false;
	} else if (attach->sport_count) {
		step->conditions |= IF_SOURCE_PORT;
	}
	if (attach->icmp_types && packet->icmp_type &&
	    !cuckoo_attach_takes_icmp(attach, key->proto, packet->icmp_type))
		return false;
	step->conditions |= attach->icmp_types && !packet->icmp_type ? IF_ICMP :
								       0;

	kinds |= attach->flags & CUCKOO_ATTACH_SYN ? IF_SYN : 0;
	kinds |= attach->flags & CUCKOO_ATTACH_STATE_NEW ? IF_NEW : 0;
	if (packet->kind == PACKET_ANY)
		step->conditions |= kinds;
	if (packet->kind == PACKET_FIRST && !(packet->known & FIELD_BIT(PROTO)))
		step->conditions |= kinds & IF_SYN;
	if (packet->kind == PACKET_DISCOVERY)
		return cuckoo_hook_sees_frames(attach->hook) &&
		       (key->family == 6 || !cuckoo_attach_narrows(attach));
	return packet->kind != PACKET_ANSWERED || !kinds;
}

static void place_step(struct tracer *tracer, struct step *step,
		       const struct cuckoo_attach *attach,
		       const struct packet *packet)
{
	*step = (struct step){ .attach = attach, .outcome = STEP_SKIPPED };
	if (packet->hooks & 1U << attach->hook && takes_packet(step, packet) &&
	    sees_device(tracer, step, &packet->stack))
		step->outcome = STEP_UNREACHED;
}

static bool is_over_rate(const struct step *step, uint64_t pace)
{
	if (step->attach->add_to[0])
		pace *= BAN_MARGIN;
	return rate_over(step->spec, 1) <
	       pace * (step->spec->rate_unit ? PACE_PACKET_BYTES : 1);
}

static bool has_room(const struct view *view)
{
	return view->entries < view->spec.limit ||
	       view->spec.flags & CUCKOO_SET_EVICT;
}

/* Whether a key that the set lacks is a hit all the same. */
static bool find_cause(const struct tracer *tracer, const struct view *view,
		       const struct packet *packet, const struct key *key,
		       struct step *end)
{
	for (size_t i = 0; i < tracer->written_count; i++) {
		const struct written *written = &tracer->written[i];

		if (!strcmp(written->set, view->name) &&
		    key_covers(written->key, &view->spec, *key)) {
			end->cause = CAUSE_WRITTEN;
			end->writer = written->writer;
			return true;
		}
	}
	if (spec_is_meter(&view->spec)) {
		end->cause = CAUSE_RATE;
		return is_over_rate(end, packet->pace);
	}
	end->cause = CAUSE_LEARNT;
	return end->attach->flags & CUCKOO_ATTACH_LEARN && has_room(view);
}

/* Fills in @end for one key. Returns an errno. */
static int look_up_end(struct tracer *tracer, const struct view *view,
		       const struct packet *packet, bool swapped,
		       struct step *end)
{
	struct buffer comment = buffer_on(end->comment, sizeof(end->comment));
	struct key key;
	int error;

	end->outcome = STEP_UNKNOWN;
	if (!packet_key(packet, end->layer, end->spec, swapped, &key))
		return 0;
	if (packet->kind == PACKET_DISCOVERY && key.family == 4 &&
	    !(end->attach->flags & CUCKOO_ATTACH_NEIGHBOURS))
		return 0;
	tracer->lookups++;
	tracer->metered |= spec_is_meter(&view->spec);
	error = view_get(view, &key, &end->entry);
	if (error == ENODATA && find_cause(tracer, view, packet, &key, end)) {
		key_cut(&key, end->spec);
		end->entry = (struct entry){ key, end->spec->action,
					     end->spec->timeout ?:
						     CUCKOO_TIMEOUT_NEVER };
		error = 0;
	}
	if (!error)
		buffer_add(&comment, end->entry.comment ?: "");
	end->entry.comment = NULL;
	end->outcome = error ? STEP_MISS : STEP_HIT;
	end->action = error ? end->attach->miss : end->entry.action;
	if (!error && spec_has_quota(end->spec) &&
	    end->entry.bytes >= end->spec->quota &&
	    !cuckoo_action_drops(end->action.type)) {
		end->action = (struct cuckoo_action){ CUCKOO_ACTION_DROP };
		end->spent = true;
	}
	return error == ENODATA ? 0 : error;
}

static int look_up_both(struct tracer *tracer, const struct view *view,
			const struct packet *packet, struct step *step)
{
	struct step other = *step;
	int error = look_up_end(tracer, view, packet, false, step) ?:
			    look_up_end(tracer, view, packet, true, &other);
	bool unknown = step->outcome == STEP_UNKNOWN ||
		       other.outcome == STEP_UNKNOWN;

	if (step->outcome == STEP_UNKNOWN ||
	    (other.outcome == STEP_HIT &&
	     (step->outcome != STEP_HIT ||
	      cuckoo_second_hit_wins(step->action.type, other.action.type))))
		*step = other;
	if (step->outcome == STEP_MISS && unknown)
		step->conditions |= IF_OTHER_END_MISSES;
	return error;
}

static int judge_step(struct tracer *tracer, const struct packet *packet,
		      struct step *step)
{
	const struct cuckoo_attach *attach = step->attach;
	struct view *view = &tracer->cache[attach - tracer->list.at].view;
	int error = 0;

	if (!view->spec.fields[0])
		error = view_open(view, attach->set.name, tracer->change);
	step->spec = &view->spec;
	step->empty = view_is_empty(view);
	if (!error && attach->match == CUCKOO_MATCH_BOTH)
		error = look_up_both(tracer, view, packet, step);
	else if (!error)
		error = look_up_end(tracer, view, packet,
				    attach->match == CUCKOO_MATCH_DST, step);
	if (error != ENOENT)
		return device_status(error, view->name);
	/* Detached and destroyed since the list was read. */
	*step = (struct step){ .attach = attach, .outcome = STEP_SKIPPED };
	return 0;
}

static void write_key(struct tracer *tracer, const struct step *step,
		      const struct packet *packet, const char *set)
{
	struct written written = { step->attach, set };
	struct view view;

	if (view_open(&view, set, tracer->change) || !has_room(&view) ||
	    !packet_key(packet, step->layer, &view.spec,
			step->attach->match == CUCKOO_MATCH_DST, &written.key))
		return;
	tracer->written = array_grow(tracer->written, tracer->written_count,
				     sizeof(written));
	tracer->written[tracer->written_count++] = written;
}

/* Whether every packet that @later looks at meets the conditions of @earlier. */
static bool is_as_wide(const struct step *earlier, const struct step *later)
{
	const struct cuckoo_attach *a = earlier->attach, *b = later->attach;
	unsigned int ifs = earlier->conditions & ~IF_NOT_ACCEPTED;

	if (!ifs)
		return true;
	if (a->hook != b->hook || ifs & ~later->conditions ||
	    ifs & IF_OTHER_END_MISSES ||
	    (ifs & IF_DEVICE && a->dev[0] && strcmp(a->dev, b->dev)))
		return false;
	for (int proto = 0; ifs & IF_PROTO && proto <= UINT8_MAX; proto++)
		if (cuckoo_attach_has_proto(b, proto) &&
		    !cuckoo_attach_has_proto(a, proto))
			return false;
	return (!(ifs & IF_ICMP) || !(b->icmp_types & ~a->icmp_types)) &&
	       (!(ifs & (IF_PORT | IF_SOURCE_PORT)) ||
		!memcmp(a->dports, b->dports, sizeof(b->dports)));
}

/* Whether all packets at @later came by @hook, of those that pass only @hooks. */
static bool leads_to(unsigned int hooks, __u32 hook, __u32 later)
{
	if (hook == later || hook == CUCKOO_HOOK_POSTROUTING)
		return true;
	if (hook == CUCKOO_HOOK_OUTPUT)
		return !(hooks & HOOK_BIT(FORWARD));
	return hook != CUCKOO_HOOK_INPUT &&
	       !(cuckoo_hook_is_outgoing(later) && hooks & HOOK_BIT(OUTPUT));
}

static bool may_accept(const struct step *step)
{
	if (step->outcome != STEP_UNKNOWN)
		return step_action(step) == CUCKOO_ACTION_ACCEPT;
	return !(step->attach->flags & CUCKOO_ATTACH_DRY_RUN) &&
	       (step->attach->miss.type == CUCKOO_ACTION_ACCEPT ||
		(step->spec->action.type == CUCKOO_ACTION_ACCEPT &&
		 !step->empty));
}

static bool ends_before(const struct packet *packet, const struct step *earlier,
			struct step *later)
{
	if (step_drops(earlier))
		return leads_to(packet->hooks, earlier->attach->hook,
				later->attach->hook) &&
		       !(earlier->conditions & IF_NOT_ACCEPTED) &&
		       is_as_wide(earlier, later);
	if (!may_accept(earlier) ||
	    !cuckoo_attach_same_chain(earlier->attach, later->attach))
		return false;
	later->conditions |= IF_NOT_ACCEPTED;
	return earlier->outcome != STEP_UNKNOWN && is_as_wide(earlier, later);
}

/* A frame climbs its stack of devices coming in, and descends it going out. */
static int step_stage(const struct step *step, const struct stack *stack)
{
	int depth = step->layer ? step->layer - stack->layers : 0;
	__u32 hook = step->attach->hook;

	if (hook == CUCKOO_HOOK_EGRESS)
		return hook + depth;
	if (cuckoo_hook_sees_frames(hook))
		return -3 * depth - (hook == CUCKOO_HOOK_XDP	 ? 3 :
				     hook == CUCKOO_HOOK_INGRESS ? 2 :
								   1);
	return hook;
}

static int compare_steps(const void *a, const void *b)
{
	const struct step *first = a, *second = b;

	return first->stage - second->stage ?: first->attach - second->attach;
}

int tracer_follow(struct tracer *tracer, const struct packet *packet)
{
	struct step *steps = tracer->steps, *end = steps + tracer->list.count;
	struct step *from = steps; /* no step before it ends a way */

	for (size_t i = 0; i < tracer->list.count; i++) {
		place_step(tracer, &steps[i], &tracer->list.at[i], packet);
		steps[i].stage = step_stage(&steps[i], &packet->stack);
	}
	qsort(steps, tracer->list.count, sizeof(*steps), compare_steps);

	for (struct step *step = steps; step < end; step++) {
		const struct step *earlier = from;

		if (step->outcome == STEP_SKIPPED)
			continue;
		while (earlier < step && !ends_before(packet, earlier, step))
			earlier++;
		if (earlier < step)
			continue;
		if (judge_step(tracer, packet, step))
			return STATUS_ERROR;
		while (from < step && !step_drops(from) && !may_accept(from))
			from++;
		if (step->outcome != STEP_HIT || step->conditions ||
		    !step_action(step))
			continue;
		if (step->cause == CAUSE_LEARNT)
			write_key(tracer, step, packet, step->attach->set.name);
		if (step->attach->add_to[0])
			write_key(tracer, step, packet, step->attach->add_to);
	}
	return 0;
}

int tracer_probe(struct tracer *tracer, const struct cuckoo_attach *attach,
		 const struct packet *packet, struct step *step)
{
	const struct cuckoo_attach *at = tracer->list.at;
	struct step earlier;

	place_step(tracer, step, attach, packet);
	if (step->outcome != STEP_SKIPPED && judge_step(tracer, packet, step))
		return STATUS_ERROR;
	for (; at < attach && step_drops(step); at++) {
		if (!cuckoo_attach_same_chain(at, attach))
			continue;
		place_step(tracer, &earlier, at, packet);
		if (earlier.outcome == STEP_SKIPPED)
			continue;
		if (judge_step(tracer, packet, &earlier))
			return STATUS_ERROR;
		if (!step_drops(&earlier) &&
		    ends_before(packet, &earlier, step))
			*step = (struct step){ attach,
					       .outcome = STEP_UNREACHED };
	}
	return 0;
}

void step_blame(struct buffer *out, const struct step *step)
{
	if (step->outcome == STEP_MISS)
		buffer_printf(out, "--miss %s", ACTION_TEXT(&step->action));
	else if (step->spent)
		buffer_printf(out, "the quota of %s",
			      KEY_TEXT(step->spec->fields, &step->entry.key));
	else if (step->cause == CAUSE_ENTRY)
		buffer_printf(out, "entry %s",
			      KEY_TEXT(step->spec->fields, &step->entry.key));
	else if (step->cause == CAUSE_RATE)
		buffer_printf(out, "the rate %s", RATE_TEXT(step->spec));
	else if (step->writer && step->writer->add_to[0])
		buffer_printf(out, "--add-to %s", step->writer->add_to);
	else
		buffer_add(out, "--learn");
	buffer_printf(out, " of %s", LABEL(step->writer ?: step->attach));
}
