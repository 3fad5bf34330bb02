// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>
#include "io/device.h"
#include "cli/command.h"
#include "io/json.h"
#include "text/attach.h"
#include "text/word.h"

/* Between two looks for a signal. */
#define EVENTS_AT_ONCE 256

struct monitor {
	const struct args *args;
	struct nfcuckoo_monitor *source;
	uint64_t lost; /* as far as has been said */
};

/* An event in words. What it lacks is empty. */
struct event_text {
	char time[sizeof("2000-01-01T00:00:00.000000Z")];
	char verdict[TEXT_MAX], key[TEXT_MAX], proto[TEXT_MAX];
	char saddr[TEXT_MAX], daddr[TEXT_MAX], smac[TEXT_MAX], dmac[TEXT_MAX];
};

static void field_format(char *out, __u8 field, const struct cuckoo_key *packet)
{
	const __u8 fields[CUCKOO_FIELDS_MAX] = { field };
	struct key key = {};

	memcpy(&key, packet, sizeof(*packet));
	key_format(out, fields, &key);
}

static void event_text_init(struct event_text *text,
			    const struct cuckoo_event *event)
{
	time_t seconds = event->time / 1000000000;
	struct key key = key_import(&event->entry.base.key, event->entry.dev);
	size_t length;

	*text = (struct event_text){ .verdict = "add" };
	length = strftime(text->time, sizeof(text->time), "%FT%T",
			  gmtime(&seconds));
	snprintf(text->time + length, sizeof(text->time) - length, ".%06uZ",
		 (unsigned int)(event->time % 1000000000 / 1000));
	if (!(event->flags & CUCKOO_EVENT_ADDED))
		action_format(text->verdict, &event->action);
	if (event->outcome != CUCKOO_MALFORMED)
		key_format(text->key, event->fields, &key);
	if (event->flags & CUCKOO_EVENT_MACS) {
		field_format(text->smac, CUCKOO_FIELD_SMAC, &event->packet);
		field_format(text->dmac, CUCKOO_FIELD_DMAC, &event->packet);
	}
	if (event->flags & CUCKOO_EVENT_ADDRESSES) {
		proto_format(text->proto, event->packet.proto);
		field_format(text->saddr, CUCKOO_FIELD_SADDR, &event->packet);
		field_format(text->daddr, CUCKOO_FIELD_DADDR, &event->packet);
	}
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
	printf("%s %s%s %s%s%s", text->time,
	       event->flags & CUCKOO_EVENT_DRY_RUN ? "would-" : "",
	       text->verdict, event->set, event->name[0] ? "/" : "",
	       event->name);
	if (event->outcome == CUCKOO_MALFORMED)
		printf(" malformed");
	else
		printf(" %s%s", event->outcome == CUCKOO_MISS ? "lacks " : "",
		       text->key);
	printf(" at %s", hook_names[event->hook]);
	if (event->dev[0])
		printf(" on %s", dev_format(TEXT_BUFFER, event->dev));
	print_flow(text, event);
	if (event->entry.comment[0]) {
		char comment[4 * CUCKOO_TEXT_SIZE];
		struct buffer buffer = buffer_on(comment, sizeof(comment));

		text_show(&buffer, event->entry.comment);
		printf(" # %s", comment);
	}
	putchar('\n');
}

static void print_json(const struct event_text *text,
		       const struct cuckoo_event *event)
{
	bool ports = event->flags & CUCKOO_EVENT_PORTS;
	json_t *object = json_object();

	json_put(object, "time", json_text(text->time));
	json_put(object, "verdict", json_text(text->verdict));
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
	json_print(object);
}

static void print_lost(struct monitor *monitor)
{
	unsigned long long more =
		nfcuckoo_monitor_lost(monitor->source) - monitor->lost;

	monitor->lost += more;
	if (more && monitor->args->json)
		json_print(
			allocated(json_pack("{sI}", "lost", (json_int_t)more)));
	else if (more)
		printf("lost %llu line%s\n", more, plural(more));
}

/* Returns an errno: EAGAIN once all is printed, what was lost included. */
static int monitor_drain(struct monitor *monitor)
{
	struct cuckoo_event event;
	struct event_text text;

	for (int i = 0; i < EVENTS_AT_ONCE; i++) {
		int error = -nfcuckoo_monitor_next(monitor->source, &event);

		print_lost(monitor);
		if (error)
			return error;
		event_text_init(&text, &event);
		(monitor->args->json ? print_json : print_text)(&text, &event);
	}
	return 0;
}

static int monitor_follow(struct monitor *monitor, int signals)
{
	struct pollfd waits[] = {
		{ .fd = nfcuckoo_monitor_fd(monitor->source),
		  .events = POLLIN },
		{ .fd = signals, .events = POLLIN },
	};
	struct signalfd_siginfo signal;
	bool stopping = false;
	int error;

	do {
		error = monitor_drain(monitor);
		if (fflush(stdout) || (error == EAGAIN && stopping))
			return 0;
		if (error == EAGAIN)
			error = poll(waits, ARRAY_SIZE(waits), -1) < 0 ? errno :
									 0;
		if (!error && read(signals, &signal, sizeof(signal)) > 0) {
			stopping = true;
			error = -nfcuckoo_monitor_stop(monitor->source);
		}
	} while (!error);
	return error;
}

static int monitor_run(const struct args *args)
{
	struct monitor monitor = { .args = args };
	struct cuckoo_info info;
	sigset_t stops, blocked;
	int signals, error;

	/* The open device also keeps the module from going unnoticed. */
	if (device_open() || (args->set && device_spec(args->set, &info)))
		return STATUS_ERROR;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, &blocked);
	signals = signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC);
	error = signals < 0 ?
			errno :
			-nfcuckoo_monitor_open(&monitor.source, args->set);
	if (!error && !args->quiet)
		fputs("monitoring; Ctrl-C stops\n", stderr);
	error = error ?: monitor_follow(&monitor, signals);

	nfcuckoo_monitor_close(monitor.source);
	close(signals);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (error == EUSERS)
		return fail(
			"this namespace has %d listeners already; stop one of them",
			CUCKOO_LISTENERS_MAX);
	return error ? fail("cannot listen to the module: %s",
			    strerror(error)) :
		       STATUS_DONE;
}

const struct command command_monitor = {
	.name = "monitor",
	.usage = "[SET]",
	.purpose = "print what is dropped, rejected, marked or added, live",
	.help = "Prints a line for each packet that an attachment drops, rejects or marks, or\n"
		"would in a dry run, and for each key that a packet adds, until interrupted:\n"
		"\n"
		"  TIME VERDICT SET[/NAME] ENTRY at HOOK on DEVICE FLOW # COMMENT\n"
		"\n"
		"A miss has 'lacks KEY' for its entry. Packets never wait for it: when it falls\n"
		"behind, it says how many lines it lost.\n",
	.takes_set = true,
	.max = 1,
	.json = true,
	.run = monitor_run,
};
