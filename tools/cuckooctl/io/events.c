// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>
#include "io/events.h"

/* Between two looks for a signal. */
#define EVENTS_AT_ONCE 256
/* Events gather this long, so that a flood does not wake the tool for each. */
#define GATHER_MS 20

static void field_format(char *out, __u8 field, const struct cuckoo_key *packet)
{
	const __u8 fields[CUCKOO_FIELDS_MAX] = { field };
	struct key key = {};

	memcpy(&key, packet, sizeof(*packet));
	key_format(out, fields, &key);
}

void event_text_init(struct event_text *text, const struct cuckoo_event *event)
{
	struct key key = key_import(&event->entry.base.key, event->entry.dev);

	*text = (struct event_text){};
	if (event->outcome != CUCKOO_MALFORMED && event->fields[0])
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

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Returns an errno: EAGAIN once all is handed over. */
static int events_drain(struct follower *follower,
			struct nfcuckoo_monitor *source)
{
	struct cuckoo_event event;
	int error = 0;

	for (int i = 0; i < EVENTS_AT_ONCE && !error; i++) {
		error = -nfcuckoo_monitor_next(source, &event);
		follower->lost = nfcuckoo_monitor_lost(source);
		if (!error)
			follower->event(follower, &event);
	}
	return error;
}

static bool signals_stop(struct follower *follower, int signals)
{
	struct signalfd_siginfo signal;
	bool stop = false;

	while (read(signals, &signal, sizeof(signal)) > 0) {
		follower->resized |= signal.ssi_signo == SIGWINCH;
		stop |= signal.ssi_signo != SIGWINCH;
	}
	return stop;
}

/* The last of @waits is for events. Returns an errno. */
static int events_wait(struct pollfd *waits, size_t count, int milliseconds)
{
	int gather = MIN(milliseconds, GATHER_MS);
	int ready = poll(waits, count - 1, gather);

	return (ready ?: poll(waits, count, milliseconds - gather)) < 0 ?
		       errno :
		       0;
}

static int events_loop(struct follower *follower,
		       struct nfcuckoo_monitor *source, int signals)
{
	struct pollfd waits[] = {
		{ signals, POLLIN },
		{ follower->keys ? STDIN_FILENO : -1, POLLIN },
		{ nfcuckoo_monitor_fd(source), POLLIN },
	};
	double start = seconds_now();
	bool stopping = false, stop;
	int error;

	do {
		error = events_drain(follower, source);
		follower->elapsed = seconds_now() - start;
		stop = signals_stop(follower, signals);
		stop |= !follower->turn(follower) ||
			(follower->seconds &&
			 follower->elapsed >= follower->seconds);
		if (stopping && error == EAGAIN)
			return 0;
		if (stop && !stopping) {
			stopping = true;
			error = -nfcuckoo_monitor_stop(source);
		} else if (error == EAGAIN) {
			int wait = 1001 -
				   (uint64_t)(follower->elapsed * 1000) % 1000;

			error = events_wait(waits, ARRAY_SIZE(waits), wait);
		}
	} while (!error);
	return error;
}

int events_follow(struct follower *follower)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGQUIT, SIGWINCH };
	struct nfcuckoo_monitor *source = NULL;
	struct cuckoo_info info;
	sigset_t mask, blocked;
	int signals, error;

	/* The open device also keeps the module from going unnoticed. */
	if (device_open() ||
	    (follower->set && device_spec(follower->set, &info)))
		return STATUS_ERROR;
	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&mask, taken[i]);
	sigprocmask(SIG_BLOCK, &mask, &blocked);
	signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
	error = signals < 0 ? errno :
			      -nfcuckoo_monitor_listen(&source, follower->set,
						       follower->kinds);
	if (!error && follower->greeting && !message_is_quiet())
		fprintf(stderr, "%s\n", follower->greeting);
	error = error ?: events_loop(follower, source, signals);

	nfcuckoo_monitor_close(source);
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
