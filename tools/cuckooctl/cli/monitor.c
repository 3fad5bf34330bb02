// SPDX-License-Identifier: GPL-2.0
#include <time.h>
#include "io/events.h"
#include "cli/command.h"
#include "io/json.h"
#include "text/attach.h"
#include "text/word.h"

struct monitor {
	struct follower follower;
	bool json;
	uint64_t lost; /* as far as has been said */
};

static const char *const change_names[] = {
	[CUCKOO_CHANGE_ADD] = "add",
	[CUCKOO_CHANGE_DELETE] = "delete",
	[CUCKOO_CHANGE_EVICT] = "evict",
	[CUCKOO_CHANGE_EXPIRE] = "expire",
	[CUCKOO_CHANGE_REPLACE] = "replace",
	[CUCKOO_CHANGE_DESTROY] = "destroy",
};

static const char *time_format(char *out, const struct cuckoo_event *event)
{
	size_t length = strlen(date_format(out, event->time / 1000000000)) -
			strlen("Z");

	snprintf(out + length, TEXT_MAX - length, ".%06uZ",
		 (unsigned int)(event->time % 1000000000 / 1000));
	return out;
}

static const char *verdict_format(char *out, const struct cuckoo_event *event)
{
	return event->flags & CUCKOO_EVENT_ADDED ?
		       "add" :
		       action_format(out, &event->action);
}

static void print_comment(const struct cuckoo_event *event)
{
	DECLARE_BUFFER(comment, BUFFER_LINE);

	text_show(&comment, event->entry.comment);
	printf("%s%s\n", comment.length ? " # " : "", comment.text);
}

static void print_flow(const struct event_text *text,
		       const struct cuckoo_event *event)
{
	const struct cuckoo_key *packet = &event->packet;

	if (event->flags & CUCKOO_EVENT_PORTS)
		printf(packet->family == 6 ? " %s [%s]:%u -> [%s]:%u" :
					     " %s %s:%u -> %s:%u",
		       text->proto, text->saddr, packet->sport, text->daddr,
		       packet->dport);
	else if (event->flags & CUCKOO_EVENT_ADDRESSES)
		printf(" %s %s -> %s", text->proto, text->saddr, text->daddr);
	else if (event->flags & CUCKOO_EVENT_MACS)
		printf(" %s -> %s", text->smac, text->dmac);
}

static void print_text(const struct event_text *text,
		       const struct cuckoo_event *event)
{
	printf("%s %s%s %s%s%s", time_format(TEXT_BUFFER, event),
	       event->flags & CUCKOO_EVENT_DRY_RUN ? "would-" : "",
	       verdict_format(TEXT_BUFFER, event), event->set,
	       event->name[0] ? "/" : "", event->name);
	if (event->outcome == CUCKOO_MALFORMED)
		printf(" malformed");
	else
		printf(" %s%s", event->outcome == CUCKOO_MISS ? "lacks " : "",
		       text->key);
	printf(" at %s", hook_names[event->hook]);
	if (event->dev[0])
		printf(" on %s", dev_format(TEXT_BUFFER, event->dev));
	print_flow(text, event);
	if (event->packets > 1)
		printf(" (%s packets)", COUNT(event->packets));
	print_comment(event);
}

static void print_json(const struct event_text *text,
		       const struct cuckoo_event *event)
{
	bool ports = event->flags & CUCKOO_EVENT_PORTS;
	json_t *object = json_object();

	json_put(object, "time", json_text(time_format(TEXT_BUFFER, event)));
	json_put(object, "verdict",
		 json_text(verdict_format(TEXT_BUFFER, event)));
	json_put(object, "dry_run",
		 json_boolean(event->flags & CUCKOO_EVENT_DRY_RUN));
	json_put(object, "set", json_text(event->set));
	json_put(object, "name", json_text(event->name));
	json_put(object, "outcome", json_text(outcome_names[event->outcome]));
	json_put(object, "key", json_text(text->key));
	json_put(object, "comment", json_text(event->entry.comment));
	json_put(object, "hook", json_text(hook_names[event->hook]));
	json_put(object, "dev", json_text(dev_format(TEXT_BUFFER, event->dev)));
	json_put(object, "smac", json_text(text->smac));
	json_put(object, "dmac", json_text(text->dmac));
	json_put(object, "proto", json_text(text->proto));
	json_put(object, "saddr", json_text(text->saddr));
	json_put(object, "sport",
		 ports ? json_integer(event->packet.sport) : json_null());
	json_put(object, "daddr", json_text(text->daddr));
	json_put(object, "dport",
		 ports ? json_integer(event->packet.dport) : json_null());
	json_put(object, "packets", json_count(event->packets));
	json_put(object, "bytes", json_count(event->bytes));
	json_print(object);
}

static bool has_timeout(const struct cuckoo_event *event)
{
	return event->entry.base.timeout &&
	       event->entry.base.timeout != CUCKOO_TIMEOUT_NEVER;
}

static void print_change_text(const struct event_text *text,
			      const struct cuckoo_event *event)
{
	printf("%s %s %s%s%s", time_format(TEXT_BUFFER, event),
	       change_names[event->change], event->set, *text->key ? " " : "",
	       text->key);
	if (has_timeout(event))
		printf(" timeout=%s",
		       duration_format(TEXT_BUFFER, event->entry.base.timeout));
	print_comment(event);
}

static void print_change_json(const struct event_text *text,
			      const struct cuckoo_event *event)
{
	const struct cuckoo_entry *entry = &event->entry.base;
	json_t *object = json_object();

	json_put(object, "time", json_text(time_format(TEXT_BUFFER, event)));
	json_put(object, "change", json_text(change_names[event->change]));
	json_put(object, "set", json_text(event->set));
	json_put(object, "key", json_text(text->key));
	json_put(object, "timeout",
		 has_timeout(event) ? json_integer(entry->timeout) :
				      json_null());
	json_put(object, "action",
		 *text->key ? json_action(&entry->action) : json_null());
	json_put(object, "comment", json_text(event->entry.comment));
	json_put(object, "packets", json_count(entry->packets));
	json_put(object, "bytes", json_count(entry->bytes));
	json_print(object);
}

static void print_lost(struct monitor *monitor)
{
	unsigned long long more = monitor->follower.lost - monitor->lost;

	monitor->lost += more;
	if (more && monitor->json)
		json_print(
			allocated(json_pack("{sI}", "lost", (json_int_t)more)));
	else if (more)
		printf("lost %llu line%s\n", more, plural(more));
}

static void monitor_event(struct follower *follower,
			  const struct cuckoo_event *event)
{
	struct monitor *monitor = (struct monitor *)follower;
	struct event_text text;

	print_lost(monitor);
	event_text_init(&text, event);
	if (event->change)
		(monitor->json ? print_change_json : print_change_text)(&text,
									event);
	else
		(monitor->json ? print_json : print_text)(&text, event);
}

static bool monitor_turn(struct follower *follower)
{
	print_lost((struct monitor *)follower);
	return !fflush(stdout);
}

static int monitor_run(const struct args *args)
{
	struct monitor monitor = {
		{
			.set = args->set,
			.kinds = args_given(args, "changes") ?
					 CUCKOO_LISTEN_CHANGES :
					 CUCKOO_LISTEN_DROPS |
						 CUCKOO_LISTEN_OTHERS,
			.greeting = "monitoring; Ctrl-C stops",
			.event = monitor_event,
			.turn = monitor_turn,
		},
		args->json
	};

	return events_follow(&monitor.follower);
}

static const struct option_row monitor_options[] = {
	{ "changes", NULL, "print changes of entries and sets, not packets" },
	{},
};

const struct command command_monitor = {
	.name = "monitor",
	.usage = "[SET]",
	.purpose = "print packets or changes as they happen",
	.help = "Prints a line for each packet that an attachment drops, rejects or marks, or\n"
		"would in a dry run, and for each key that a packet adds, until interrupted:\n"
		"\n"
		"  TIME VERDICT SET[/NAME] ENTRY at HOOK on DEVICE FLOW # COMMENT\n"
		"\n"
		"A miss has 'lacks KEY' for its entry. Packets never wait for it. In a flood it\n"
		"prints a sample, and a line says how many packets it stands for.\n"
		"\n"
		"With --changes, a line is TIME CHANGE SET [KEY]. After 'replace' or 'lost', list\n"
		"the set to know what it holds.\n",
	.option_table = monitor_options,
	.takes_set = true,
	.max = 1,
	.json = true,
	.run = monitor_run,
};
