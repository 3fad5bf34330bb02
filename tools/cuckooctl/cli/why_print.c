// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "trace/route.h"
#include "cli/attach.h"
#include "cli/grid.h"
#include "cli/why.h"
#include "text/word.h"

/* What the steps of one way come to. */
struct sum {
	const struct step *drop; /* the first that is sure */
	struct cuckoo_action mark; /* of the steps that are sure */
	bool conditional, unknown;
};

static struct sum sum_steps(const struct tracer *tracer)
{
	struct sum sum = {};

	for (size_t i = 0; i < tracer->list.count; i++) {
		const struct step *step = &tracer->steps[i];

		sum.unknown |= step->outcome == STEP_UNKNOWN;
		if (step->conditions) {
			sum.conditional |= step_drops(step);
		} else if (step_drops(step)) {
			sum.drop = sum.drop ?: step;
		} else if (step_action(step) == CUCKOO_ACTION_MARK) {
			sum.mark.type = CUCKOO_ACTION_MARK;
			sum.mark.mark &= ~step->action.mask;
			sum.mark.mark |= step->action.mark;
			sum.mark.mask |= step->action.mask;
		}
	}
	return sum;
}

/* " for tcp to port 22". The step's place names its device. */
static void add_conditions(struct buffer *out, const struct step *step)
{
	unsigned int ifs = step->conditions;
	char text[ATTACH_TEXT_MAX];

	if (ifs & IF_PROTO)
		buffer_printf(out, " for %s",
			      protos_format(text, step->attach));
	if (ifs & IF_ICMP)
		buffer_printf(out, " for ICMP %s",
			      icmp_types_format(text, step->attach));
	if (ifs & IF_SOURCE_PORT)
		buffer_printf(out, " from port %s",
			      ports_format(text, step->attach, true));
	if (ifs & IF_PORT)
		buffer_printf(out, " to port %s",
			      ports_format(text, step->attach, false));
	buffer_add(out, ifs & IF_SYN ? " if a SYN" : "");
	buffer_add(out, ifs & IF_NEW ? " if new" : "");
	if (ifs & IF_OTHER_END_MISSES)
		buffer_add(out, " unless the other end matches");
	if (ifs & IF_NOT_ACCEPTED)
		buffer_add(out, " unless accepted earlier");
}

static void add_entry_cells(struct grid *grid, const struct cuckoo_spec *spec,
			    const struct entry *entry, const char *note)
{
	grid_cell(grid, STYLE_PLAIN, "%s%s",
		  KEY_TEXT(spec->fields, &entry->key),
		  spec_is_filter(spec) ? " (probably)" : note);
	grid_cell(grid, STYLE_PLAIN, "%s",
		  entry->timeout == CUCKOO_TIMEOUT_NEVER ?
			  "-" :
			  duration_format(TEXT_BUFFER, entry->timeout));
}

static void add_comment(struct buffer *out, const char *comment)
{
	DECLARE_BUFFER(clean, BUFFER_LINE);

	if (*comment) {
		text_show(&clean, comment);
		buffer_add(out, "  comment=");
		word_quote(out, clean.text);
	}
}

/* What it does beside the action. */
static void add_effects(struct buffer *out, const struct step *step)
{
	const struct cuckoo_attach *attach = step->attach;
	bool writes = step->outcome == STEP_HIT && step_action(step);

	if (attach->flags & CUCKOO_ATTACH_NEIGHBOURS)
		buffer_add(out, ", ARP and discovery too");
	if (attach->log.count && cuckoo_action_is_told(step->action.type))
		buffer_add(out, ", logged");
	if (writes && !step->cause &&
	    step->entry.timeout != CUCKOO_TIMEOUT_NEVER &&
	    attach->flags & (CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH))
		buffer_add(out, ", restarts its time");
	if (writes && attach->add_to[0])
		buffer_printf(out, ", adds it to %s", attach->add_to);
	buffer_add(out, step_action(step) ? "" : " (dry run)");
}

/* What the ENTRY column says beside the key, or in place of one. */
static const char *entry_note(char *out, const struct step *step)
{
	struct buffer note = buffer_on(out, TEXT_MAX);

	if (spec_is_meter(step->spec))
		buffer_printf(&note, " (%s %s)",
			      step->outcome == STEP_HIT ? "over" : "within",
			      RATE_TEXT(step->spec));
	else if (step->spent)
		buffer_add(&note, " (quota used up)");
	else if (step->outcome == STEP_HIT && step->cause)
		buffer_add(&note, " (would be added)");
	else if (step->empty && step->outcome == STEP_MISS &&
		 cuckoo_action_drops(step->action.type))
		buffer_add(&note, " (the set is empty)");
	return out;
}

static void add_idleness(struct buffer *out, const struct step *step)
{
	const struct cuckoo_attach *attach = step->attach;

	if (step->outcome == STEP_UNKNOWN) {
		buffer_printf(out, "depends on %s%s",
			      attach->match == CUCKOO_MATCH_DST ?
				      "the destination's " :
				      "",
			      FIELDS_TEXT(step->spec->fields));
	} else if (attach->flags & CUCKOO_ATTACH_WAITING) {
		buffer_add(out, "waiting for its device");
	} else {
		struct link_role role = link_role(attach);

		buffer_printf(out, "skipped: %s is %s port of %s",
			      DEV(attach->dev), role.hidden_by[0] ? "a" : "no",
			      role.hidden_by[0] ? DEV(role.hidden_by) :
						  "a bridge");
	}
}

static void add_step_row(struct grid *grid, const struct step *step)
{
	const struct cuckoo_attach *attach = step->attach;
	bool judged = step->outcome == STEP_HIT || step->outcome == STEP_MISS;
	DECLARE_BUFFER(result, BUFFER_LINE);

	grid_cell(grid, STYLE_PLAIN, "%s", PLACE(attach));
	grid_cell(grid, STYLE_PLAIN, attach->name[0] ? "%s (%s)" : "%s",
		  attach->set.name, attach->name);
	if (step->outcome == STEP_HIT) {
		add_entry_cells(grid, step->spec, &step->entry,
				entry_note(TEXT_BUFFER, step));
	} else {
		grid_cell(grid, STYLE_PLAIN, judged ? "none%s" : "-%s",
			  judged ? entry_note(TEXT_BUFFER, step) : "");
		grid_cell(grid, STYLE_PLAIN, "-");
	}
	if (judged) {
		buffer_add(&result, ACTION_TEXT(&step->action));
		add_conditions(&result, step);
		add_effects(&result, step);
		add_comment(&result, step->comment);
	} else {
		add_idleness(&result, step);
	}
	grid_cell(grid,
		  step_action(step) ? action_style(&step->action) : STYLE_PLAIN,
		  "%s", result.text);
}

static void print_action(const char *before, const struct step *step)
{
	DECLARE_BUFFER(conditions, BUFFER_LINE);

	add_conditions(&conditions, step);
	printf("%s%s%s%s by %s at %s%s", before,
	       style_code(action_style(&step->action)),
	       ACTION_TEXT(&step->action), style_code(STYLE_PLAIN),
	       step->attach->set.name, PLACE(step->attach), conditions.text);
}

static void print_verdict(const struct inquiry *inquiry,
			  const struct tracer *tracer)
{
	const struct step *steps = tracer->steps;
	const struct step *end = steps + tracer->list.count;
	struct sum sum = sum_steps(tracer);
	const char *before = "";

	for (const struct step *step = steps; step < end; step++) {
		if (step_drops(step)) {
			print_action(before, step);
			before = ", ";
		}
	}
	if (!sum.drop && *inquiry->ruling)
		printf("%sup to the iptables rules that use %s",
		       sum.conditional ? "; otherwise " : "", inquiry->ruling);
	else if (!sum.drop)
		printf("%s%spass%s%s", sum.conditional ? "; otherwise " : "",
		       style_code(STYLE_GREEN), style_code(STYLE_PLAIN),
		       steps == end ? ", since no set is attached" : "");
	if (!sum.drop && sum.mark.type)
		printf(" with %s", ACTION_TEXT(&sum.mark));
	for (const struct step *step = steps; !sum.drop && step < end; step++)
		if (step_action(step) == CUCKOO_ACTION_MARK && step->conditions)
			print_action(", with ", step);
	puts(sum.unknown ? " (leaving aside what depends on other fields)" :
			   "");
}

/* Whether its row would say no more than its outcome. */
static bool is_folded(const struct step *step)
{
	if (step->outcome == STEP_MISS)
		return step->action.type == CUCKOO_ACTION_PASS &&
		       !spec_is_meter(step->spec);
	if (step->outcome == STEP_SKIPPED)
		return !(step->attach->flags & CUCKOO_ATTACH_WAITING) &&
		       !link_role(step->attach).unseen;
	return step->outcome == STEP_UNREACHED;
}

#define FOLDED_NAMES 3

/* " No match: a, b, c and 9 more." */
static void add_folded(struct buffer *out, const struct tracer *tracer,
		       unsigned int outcome, const char *label)
{
	const char *last = "";
	size_t count = 0;

	for (size_t i = 0; i < tracer->list.count; i++) {
		const struct step *step = &tracer->steps[i];

		if (step->outcome != outcome || !is_folded(step) ||
		    !strcmp(last, step->attach->set.name))
			continue;
		last = step->attach->set.name;
		if (count < FOLDED_NAMES)
			buffer_printf(out, "%s %s", count ? "," : label, last);
		count++;
	}
	if (count > FOLDED_NAMES)
		buffer_printf(out, " and %zu more", count - FOLDED_NAMES);
	buffer_add(out, count ? "." : "");
}

static void print_steps(struct inquiry *inquiry, const struct tracer *tracer)
{
	struct grid grid = { .align = "lllll", .indent = 2 };
	DECLARE_BUFFER(folded, BUFFER_LINE);

	for (size_t i = 0; i < tracer->list.count; i++) {
		const struct step *step = &tracer->steps[i];

		if (is_folded(step))
			continue;
		if (!grid.count)
			grid_headings(&grid, "HOOK|SET|ENTRY|TIME LEFT|RESULT");
		add_step_row(&grid, step);
		for (size_t j = 0; j < inquiry->count; j++)
			inquiry->holders[j].shown |=
				step->outcome == STEP_HIT &&
				!strcmp(inquiry->holders[j].info.set.name,
					step->attach->set.name);
	}
	if (grid.count)
		grid_print(&grid);
	add_folded(&folded, tracer, STEP_MISS, " No match:");
	add_folded(&folded, tracer, STEP_SKIPPED, " Skipped:");
	add_folded(&folded, tracer, STEP_UNREACHED, " Not reached:");
	if (*folded.text)
		printf(" %s\n", folded.text);
}

static void print_heading(const char *direction, const char *key,
			  const struct stack *stack)
{
	const char *dev = stack->layers->dev;

	printf("Packets %s %s", direction, key);
	if (stack->count)
		printf(", on %s", stack->loopback ?
					  "the loopback device" :
					  DEV(*dev ? dev : stack->vrf));
}

static void print_way(struct inquiry *inquiry, const char *direction,
		      const struct packet *packet, const struct tracer *tracer)
{
	bool second = !strcmp(direction, "to");

	fputs(second ? "\nVerdict the other way: " : "Verdict: ", stdout);
	print_verdict(inquiry, tracer);
	if (!tracer->list.count)
		return;
	print_heading(direction, inquiry->key, &packet->stack);
	puts(":");
	print_steps(inquiry, tracer);
}

static void print_rules(const struct inquiry *inquiry)
{
	if (inquiry->rule_count)
		printf("\nRules that use these sets, or match what a set lacks:\n");
	for (size_t i = 0; i < inquiry->rule_count; i++) {
		const struct iptables_rule *rule = &inquiry->rules[i];
		DECLARE_BUFFER(text, BUFFER_LINE);

		text_show(&text, rule->text);
		printf("  ip%stables %s\n", rule->family == 6 ? "6" : "",
		       text.text);
	}
	for (size_t i = 0; i < inquiry->count; i++)
		if (inquiry->holders[i].unread)
			printf("\nRules use %s, and iptables-save did not show them.\n",
			       inquiry->holders[i].info.set.name);
}

static void print_holders(const struct inquiry *inquiry)
{
	struct grid grid = { .align = "llll", .indent = 2 };

	for (size_t i = 0; i < inquiry->count; i++) {
		const struct holder *holder = &inquiry->holders[i];
		DECLARE_BUFFER(result, BUFFER_LINE);

		if (holder->shown)
			continue;
		if (!grid.count) {
			printf("\nOther sets that hold %s:\n", inquiry->key);
			grid_headings(&grid, "SET|ENTRY|TIME LEFT|ACTION");
		}
		grid_cell(&grid, STYLE_PLAIN, "%s", holder->info.set.name);
		add_entry_cells(&grid, &holder->info.spec, &holder->entry, "");
		buffer_printf(&result, "%s (not %s)",
			      ACTION_TEXT(&holder->entry.action),
			      holder->info.attachments ? "reached" :
							 "attached");
		add_comment(&result, holder->comment);
		grid_cell(&grid, STYLE_PLAIN, "%s", result.text);
	}
	if (grid.count)
		grid_print(&grid);
	print_rules(inquiry);
}

const struct why_form why_text = { print_way, print_holders };

static json_t *commented_json(const struct cuckoo_spec *spec,
			      struct entry entry, const char *comment)
{
	entry.comment = comment;
	return json_entry(spec, &entry);
}

static json_t *step_json(const struct step *step)
{
	static const char *const outcomes[] = {
		[STEP_HIT] = "hit",
		[STEP_MISS] = "miss",
		[STEP_SKIPPED] = "skipped",
		[STEP_UNKNOWN] = "unknown",
		[STEP_UNREACHED] = "unreached",
	};
	json_t *object = attach_json(step->attach);

	json_put(object, "set", json_text(step->attach->set.name));
	json_put(object, "outcome", json_text(outcomes[step->outcome]));
	json_put(object, "entry",
		 step->outcome == STEP_HIT ?
			 commented_json(step->spec, step->entry,
					step->comment) :
			 json_null());
	json_put(object, "action",
		 step->action.type ? json_action(&step->action) : json_null());
	json_put(object, "conditional",
		 json_boolean(step->action.type && step->conditions));
	return object;
}

/* The packets "to" the key are an object within that of the others. */
static void put_way(struct inquiry *inquiry, const char *direction,
		    const struct packet *packet, const struct tracer *tracer)
{
	json_t *way = json_object(), *steps = json_array();
	struct sum sum = sum_steps(tracer);
	bool open = sum.conditional || sum.unknown || *inquiry->ruling;

	for (size_t i = 0; i < tracer->list.count; i++)
		json_add(steps, step_json(&tracer->steps[i]));
	json_put(way, "verdict",
		 sum.drop ? json_action(&sum.drop->action) :
			    json_text(open ? "depends" : "pass"));
	json_put(way, "mark",
		 sum.mark.type && !sum.drop ? json_integer(sum.mark.mark) :
					      json_null());
	json_put(way, "mask",
		 sum.mark.type && !sum.drop ? json_integer(sum.mark.mask) :
					      json_null());
	json_put(way, "steps", steps);
	if (!strcmp(direction, "to")) {
		reply_put("to", way);
		return;
	}
	reply_put("key", json_text(inquiry->key));
	reply_put("to", json_null());
	reply_merge(way);
}

static void put_holders(const struct inquiry *inquiry)
{
	json_t *sets = json_array(), *rules = json_array();

	for (size_t i = 0; i < inquiry->count; i++) {
		const struct holder *holder = &inquiry->holders[i];
		json_t *set = json_object();

		json_put(set, "name", json_text(holder->info.set.name));
		json_put(set, "entry",
			 commented_json(&holder->info.spec, holder->entry,
					holder->comment));
		json_put(set, "attachments",
			 json_integer(holder->info.attachments));
		json_put(set, "rules", json_integer(holder->info.rules));
		json_add(sets, set);
	}
	for (size_t i = 0; i < inquiry->rule_count; i++) {
		json_t *rule = json_object();

		json_put(rule, "set", json_text(inquiry->rules[i].set));
		json_put(rule, "family",
			 json_integer(inquiry->rules[i].family));
		json_put(rule, "rule", json_text(inquiry->rules[i].text));
		json_add(rules, rule);
	}
	reply_put("sets", sets);
	reply_put("iptables", rules);
}

const struct why_form why_json = { put_way, put_holders };
