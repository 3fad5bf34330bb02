// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "commands/command.h"
#include "output/grid.h"
#include "guard/verdict.h"

#define CONDITION_MAX (TEXT_MAX + ATTACH_TEXT_MAX)

static const char *const kinds[] = { "ip", "mac", "flow" };

static bool is_loopback(const struct key *key)
{
	static const __u8 loopback[16] = { [15] = 1 };

	if (key->family == 4)
		return key->saddr[0] == 127 && key->host_bits <= 24;
	return key->family == 6 && !memcmp(key->saddr, loopback, 16);
}

static int parse_packet(const char *text, __u8 *fields, struct packet *packet)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		*packet = (struct packet){ .hooks = ALL_HOOKS };
		fields_parse(kinds[i], fields);
		if (key_parse(text, fields, false, &packet->key, NULL))
			continue;
		packet->known = fields_mask(fields);
		if (is_loopback(&packet->key))
			stpcpy(packet->dev, "lo");
		return 0;
	}
	return fail(
		"'%s' is not one address, MAC or flow; write 192.0.2.7, 02:00:5e:10:00:01 or tcp,192.0.2.7,40000,198.51.100.1,443",
		QUOTE(text));
}

/* What a packet must also be for a partial step to apply: " if tcp to port 22". */
static const char *condition(char *out, const struct step *step,
			     const struct packet *packet)
{
	const struct cuckoo_attach_ext *attach = step->attach;
	char text[ATTACH_TEXT_MAX], *at = out;

	*at = '\0';
	if (!step->partial)
		return out;
	if (!(packet->known & FIELD_BIT(PROTO))) {
		proto_format(text, attach->proto);
		if (attach->flags & CUCKOO_ATTACH_PROTO)
			at += sprintf(at, " for %s", text);
		if (attach->dport_count)
			at += sprintf(at, " to port %s",
				      dports_format(text, attach));
	}
	if (step->outcome == STEP_MISS && attach->match == CUCKOO_MATCH_BOTH &&
	    !(packet->known & FIELD_BIT(PROTO)))
		stpcpy(at, " unless the other end matches");
	return out;
}

static void add_result(struct grid *grid, const struct step *step,
		       const struct packet *packet)
{
	bool dry = step->attach->flags & CUCKOO_ATTACH_DRY_RUN;
	char text[TEXT_MAX] = "none", when[CONDITION_MAX];

	if (step->outcome == STEP_HIT)
		key_format(text, step->spec.fields, &step->entry.key);
	grid_cell(grid, STYLE_PLAIN, "%s%s", text,
		  step->outcome == STEP_HIT && spec_is_filter(&step->spec) ?
			  " (probably)" :
			  "");

	*text = '\0';
	if (step->outcome == STEP_HIT &&
	    step->entry.timeout != CUCKOO_TIMEOUT_NEVER)
		duration_format(text, step->entry.timeout);
	grid_cell(grid, STYLE_PLAIN, "%s", *text ? text : "-");

	action_format(text, &step->action);
	grid_cell(grid, dry ? STYLE_PLAIN : action_style(&step->action),
		  "%s%s%s", text, condition(when, step, packet),
		  dry ? " (dry run)" : "");
}

static void add_step(struct grid *grid, const struct step *step,
		     const struct packet *packet)
{
	char key[TEXT_MAX];

	grid_cell(grid, STYLE_PLAIN, "%s", PLACE(step->attach));
	grid_cell(grid, STYLE_PLAIN, "%s", step->attach->set.name);
	if (step->outcome == STEP_HIT || step->outcome == STEP_MISS) {
		add_result(grid, step, packet);
		return;
	}
	grid_cell(grid, STYLE_PLAIN, "-");
	grid_cell(grid, STYLE_PLAIN, "-");
	if (step->outcome == STEP_UNKNOWN) {
		fields_format(key, step->spec.fields);
		grid_cell(grid, STYLE_PLAIN, "depends on %s%s",
			  step->attach->match == CUCKOO_MATCH_DST ?
				  "the destination's " :
				  "",
			  key);
	} else if (step->outcome == STEP_UNREACHED) {
		grid_cell(grid, STYLE_PLAIN, "not reached");
	} else if (step->attach->flags & CUCKOO_ATTACH_WAITING) {
		grid_cell(grid, STYLE_PLAIN, "waiting for its device");
	} else {
		grid_cell(grid, STYLE_PLAIN, "skipped");
	}
}

static void print_verdict(const struct step *steps, size_t count,
			  const struct packet *packet)
{
	bool dropped = false, surely = false, unknown = false;
	struct cuckoo_action mark = {};
	char text[CONDITION_MAX];

	fputs("Verdict: ", stdout);
	for (const struct step *step = steps; step < steps + count; step++) {
		unknown |= step->outcome == STEP_UNKNOWN;
		if (step_does(step, CUCKOO_ACTION_MARK) && !step->partial) {
			mark.type = CUCKOO_ACTION_MARK;
			mark.mark &= ~step->action.mask;
			mark.mark |= step->action.mark;
			mark.mask |= step->action.mask;
		}
		if (!step_does(step, CUCKOO_ACTION_DROP))
			continue;
		printf("%s%sdrop%s by %s at %s%s", dropped ? ", " : "",
		       style_code(STYLE_RED), style_code(STYLE_PLAIN),
		       step->attach->set.name, PLACE(step->attach),
		       condition(text, step, packet));
		dropped = true;
		surely |= !step->partial;
	}
	if (!surely)
		printf("%s%spass%s", dropped ? "; otherwise " : "",
		       style_code(STYLE_GREEN), style_code(STYLE_PLAIN));
	if (!surely && mark.type) {
		action_format(text, &mark);
		printf(" with %s", text);
	}
	puts(unknown ? " (leaving aside what depends on other fields)" : "");
}

static bool is_looked_up(const struct step *steps, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (steps[i].outcome == STEP_HIT ||
		    steps[i].outcome == STEP_MISS)
			return true;
	return false;
}

/* An @optional packet is left out if no attachment looks it up. */
static int explain_packet(struct attachments *list, const struct packet *packet,
			  const char *heading, const char *key, bool optional)
{
	struct step *steps = verdict_trace(list, &(struct change){}, packet);
	struct grid grid = { .align = "lllll", .indent = 2 };

	if (!steps)
		return STATUS_ERROR;
	if (!optional || is_looked_up(steps, list->count)) {
		printf("%s %s%s:\n", heading, key,
		       packet->dev[0] ? ", on the loopback device" : "");
		grid_headings(&grid, "HOOK|SET|ENTRY|TIME LEFT|RESULT");
		for (size_t i = 0; i < list->count; i++)
			add_step(&grid, &steps[i], packet);
		grid_print(&grid);
		print_verdict(steps, list->count, packet);
	}
	free(steps);
	return 0;
}

static int why(const struct args *args)
{
	__u8 fields[CUCKOO_FIELDS_MAX];
	struct packet packet, reply;
	DECLARE_ATTACHMENTS(list);
	char key[TEXT_MAX];

	if (parse_packet(args->operands[0], fields, &packet) ||
	    attachments_read(&list))
		return STATUS_ERROR;
	if (!list.count) {
		puts("Verdict: pass, since no set is attached");
		return 0;
	}
	key_format(key, fields, &packet.key);
	if (fields[1])
		return explain_packet(&list, &packet, "Packets of", key, false);

	reply = packet_reversed(&packet);
	return explain_packet(&list, &packet, "Packets from", key, false) ?:
		       explain_packet(&list, &reply, "\nPackets to", key, true);
}

const struct command command_why = {
	.name = "why",
	.usage = "KEY",
	.purpose = "say what happens to an address, MAC or flow",
	.help = "Follows the packets of an address, a MAC or a flow through the attachments in\n"
		"order, and prints the entry that matches at each, its time left and the verdict.\n"
		"It sends no packet, and knows nothing of other firewalls or of iptables rules.\n",
	.min = 1,
	.max = 1,
	.run = why,
};
