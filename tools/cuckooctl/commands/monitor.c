// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/cuckoo_monitor.h>
#include <linux/genetlink.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>
#include "client/device.h"
#include "commands/command.h"
#include "output/json.h"
#include "text/attach.h"
#include "text/word.h"

#define MESSAGE_MAX 8192
/* Some 3,000 events, if net.core.rmem_max allows. */
#define QUEUE_BYTES (2 << 20)
/* Between two looks for a signal. */
#define MESSAGES_AT_ONCE 256

struct monitor {
	const struct args *args;
	struct mnl_socket *socket;
	uint16_t family;
	uint64_t lost; /* as far as has been said */
	bool behind; /* the kernel has lost more, and has to be asked */
	bool stopping;
};

/* An event in words. What it lacks is empty. */
struct sighting {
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

static void sighting_init(struct sighting *seen,
			  const struct cuckoo_event *event)
{
	time_t seconds = event->time / 1000000000;
	struct key key = {};
	size_t length;

	*seen = (struct sighting){ .verdict = "add" };
	length = strftime(seen->time, sizeof(seen->time), "%FT%T",
			  gmtime(&seconds));
	snprintf(seen->time + length, sizeof(seen->time) - length, ".%06uZ",
		 (unsigned int)(event->time % 1000000000 / 1000));
	if (!(event->flags & CUCKOO_EVENT_ADDED))
		action_format(seen->verdict, &event->action);
	memcpy(&key, &event->entry.base.key, sizeof(event->entry.base.key));
	memcpy(key.dev, event->entry.dev, sizeof(key.dev));
	if (event->outcome != CUCKOO_MALFORMED)
		key_format(seen->key, event->fields, &key);
	if (event->flags & CUCKOO_EVENT_MACS) {
		field_format(seen->smac, CUCKOO_FIELD_SMAC, &event->packet);
		field_format(seen->dmac, CUCKOO_FIELD_DMAC, &event->packet);
	}
	if (event->flags & CUCKOO_EVENT_ADDRESSES) {
		proto_format(seen->proto, event->packet.proto);
		field_format(seen->saddr, CUCKOO_FIELD_SADDR, &event->packet);
		field_format(seen->daddr, CUCKOO_FIELD_DADDR, &event->packet);
	}
}

static void print_flow(const struct sighting *seen,
		       const struct cuckoo_event *event)
{
	const struct cuckoo_key *packet = &event->packet;

	if (event->flags & CUCKOO_EVENT_PORTS)
		printf(packet->family == 6 ? " %s [%s]:%u -> [%s]:%u" :
					     " %s %s:%u -> %s:%u",
		       seen->proto, seen->saddr, packet->sport, seen->daddr,
		       packet->dport);
	else if (event->flags & CUCKOO_EVENT_ADDRESSES)
		printf(" %s %s -> %s", seen->proto, seen->saddr, seen->daddr);
	else if (event->flags & CUCKOO_EVENT_MACS)
		printf(" %s -> %s", seen->smac, seen->dmac);
}

static void print_text(const struct sighting *seen,
		       const struct cuckoo_event *event)
{
	printf("%s %s%s %s%s%s", seen->time,
	       event->flags & CUCKOO_EVENT_DRY_RUN ? "would-" : "",
	       seen->verdict, event->set, event->name[0] ? "/" : "",
	       event->name);
	if (event->outcome == CUCKOO_MALFORMED)
		printf(" malformed");
	else
		printf(" %s%s", event->outcome == CUCKOO_MISS ? "lacks " : "",
		       seen->key);
	printf(" at %s", hook_names[event->hook]);
	if (event->dev[0])
		printf(" on %s", dev_format(TEXT_BUFFER, event->dev));
	print_flow(seen, event);
	if (event->entry.comment[0]) {
		char comment[4 * CUCKOO_TEXT_SIZE];
		struct buffer buffer = buffer_on(comment, sizeof(comment));

		text_clean(&buffer, event->entry.comment);
		printf(" # %s", comment);
	}
	putchar('\n');
}

static void print_json(const struct sighting *seen,
		       const struct cuckoo_event *event)
{
	bool ports = event->flags & CUCKOO_EVENT_PORTS;
	json_t *object = json_object();

	json_put(object, "time", json_text(seen->time));
	json_put(object, "verdict", json_text(seen->verdict));
	json_put(object, "dry_run",
		 json_boolean(event->flags & CUCKOO_EVENT_DRY_RUN));
	json_put(object, "set", json_text(event->set));
	json_put(object, "name", json_text(event->name));
	json_put(object, "outcome", json_text(outcome_names[event->outcome]));
	json_put(object, "key", json_text(seen->key));
	json_put(object, "comment", json_text(event->entry.comment));
	json_put(object, "hook", json_text(hook_names[event->hook]));
	json_put(object, "dev", json_text(dev_format(TEXT_BUFFER, event->dev)));
	json_put(object, "smac", json_text(seen->smac));
	json_put(object, "dmac", json_text(seen->dmac));
	json_put(object, "proto", json_text(seen->proto));
	json_put(object, "saddr", json_text(seen->saddr));
	json_put(object, "sport",
		 ports ? json_integer(event->packet.sport) : json_null());
	json_put(object, "daddr", json_text(seen->daddr));
	json_put(object, "dport",
		 ports ? json_integer(event->packet.dport) : json_null());
	json_print(object);
}

static void print_event(const struct monitor *monitor, const void *payload)
{
	struct cuckoo_event event;
	struct sighting seen;

	memcpy(&event, payload, sizeof(event));
	sighting_init(&seen, &event);
	if (monitor->args->json)
		print_json(&seen, &event);
	else
		print_text(&seen, &event);
}

/* Two CPUs may send their counts out of order. */
static void print_lost(struct monitor *monitor, uint64_t total)
{
	unsigned long long more = total - monitor->lost;

	if (total <= monitor->lost)
		return;
	monitor->lost = total;
	if (monitor->args->json)
		json_print(
			allocated(json_pack("{sI}", "lost", (json_int_t)more)));
	else
		printf("lost %llu line%s\n", more, plural(more));
}

static int attribute_take(const struct nlattr *attribute, void *context)
{
	struct monitor *monitor = context;
	uint16_t type = mnl_attr_get_type(attribute);

	if (type == CUCKOO_ATTR_LOST)
		print_lost(monitor, mnl_attr_get_u64(attribute));
	else if (type == CUCKOO_ATTR_EVENT)
		print_event(monitor, mnl_attr_get_payload(attribute));
	return MNL_CB_OK;
}

static int family_take(const struct nlattr *attribute, void *context)
{
	struct monitor *monitor = context;

	if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
		monitor->family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

static int message_take(const struct nlmsghdr *message, void *monitor)
{
	return mnl_attr_parse(message, GENL_HDRLEN,
			      message->nlmsg_type == GENL_ID_CTRL ?
				      family_take :
				      attribute_take,
			      monitor);
}

/* This and the next return an errno. */
static int message_receive(struct monitor *monitor)
{
	struct nlmsghdr bytes[MESSAGE_MAX / sizeof(struct nlmsghdr)];
	ssize_t size =
		mnl_socket_recvfrom(monitor->socket, bytes, sizeof(bytes));

	if (size < 0 && errno == ENOBUFS) {
		monitor->behind = true;
		return 0;
	}
	return size < 0 || mnl_cb_run(bytes, size, 0, 0, message_take,
				      monitor) < 0 ?
		       errno :
		       0;
}

/* Asks for the family until that is known, and then for events. */
static int request_send(struct monitor *monitor)
{
	struct nlmsghdr bytes[MESSAGE_MAX / sizeof(struct nlmsghdr)] = {};
	struct nlmsghdr *message = mnl_nlmsg_put_header(bytes);
	struct genlmsghdr *header =
		mnl_nlmsg_put_extra_header(message, GENL_HDRLEN);

	message->nlmsg_flags = NLM_F_REQUEST;
	message->nlmsg_type = monitor->family ?: GENL_ID_CTRL;
	header->cmd = monitor->family ? CUCKOO_CMD_LISTEN : CTRL_CMD_GETFAMILY;
	header->version = CUCKOO_GENL_VERSION;
	if (!monitor->family)
		mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME,
				  CUCKOO_GENL_NAME);
	else if (monitor->args->set)
		mnl_attr_put_strz(message, CUCKOO_ATTR_SET, monitor->args->set);
	if (monitor->stopping)
		mnl_attr_put(message, CUCKOO_ATTR_PAUSE, 0, "");
	return mnl_socket_sendto(monitor->socket, message, message->nlmsg_len) <
			       0 ?
		       errno :
		       0;
}

static int monitor_start(struct monitor *monitor)
{
	int size = QUEUE_BYTES, error = 0;

	monitor->socket =
		mnl_socket_open2(NETLINK_GENERIC, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (!monitor->socket ||
	    mnl_socket_bind(monitor->socket, 0, MNL_SOCKET_AUTOPID) ||
	    setsockopt(mnl_socket_get_fd(monitor->socket), SOL_SOCKET,
		       SO_RCVBUF, &size, sizeof(size)))
		return errno;
	/* The first answer names the family, and the second admits the listener. */
	for (int i = 0; i < 2 && !error; i++)
		error = request_send(monitor) ?: message_receive(monitor);
	return error;
}

/* Returns EAGAIN once all is printed, what was lost included. */
static int monitor_drain(struct monitor *monitor)
{
	int error = 0;

	for (int i = 0; !error && i < MESSAGES_AT_ONCE; i++)
		error = message_receive(monitor);
	if (error != EAGAIN || !monitor->behind)
		return error;
	monitor->behind = false;
	return request_send(monitor);
}

static int monitor_follow(struct monitor *monitor, int signals)
{
	struct pollfd waits[] = {
		{ .fd = mnl_socket_get_fd(monitor->socket), .events = POLLIN },
		{ .fd = signals, .events = POLLIN },
	};
	struct signalfd_siginfo signal;
	int error;

	do {
		error = monitor_drain(monitor);
		if (fflush(stdout) || (error == EAGAIN && monitor->stopping))
			return 0;
		if (error == EAGAIN)
			error = poll(waits, ARRAY_SIZE(waits), -1) < 0 ? errno :
									 0;
		if (!error && read(signals, &signal, sizeof(signal)) > 0) {
			monitor->stopping = true;
			error = request_send(monitor);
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
	error = signals < 0 ? errno : monitor_start(&monitor);
	if (!error && !args->quiet)
		fputs("monitoring; Ctrl-C stops\n", stderr);
	error = error ?: monitor_follow(&monitor, signals);

	if (monitor.socket)
		mnl_socket_close(monitor.socket);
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
