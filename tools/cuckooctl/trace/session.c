// SPDX-License-Identifier: GPL-2.0
/* The guard of the SSH connection that the command came by. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "trace/guard.h"
#include "trace/iptables.h"
#include "trace/route.h"

#define VARIABLE "SSH_CONNECTION"
#define TYPING_PACE 10 /* packets a second */

/* The ways in which a session is judged. */
static const struct trial {
	enum packet_kind kind;
	unsigned int pace;
} trials[] = {
	{ PACKET_ANSWERED },
	{ PACKET_FIRST },
	{ PACKET_DISCOVERY },
	{ PACKET_ANSWERED, TYPING_PACE },
};

static FILE *open_of_process(pid_t pid, const char *file)
{
	DECLARE_BUFFER(path, TEXT_MAX);

	buffer_printf(&path, "/proc/%d/%s", pid, file);
	return fopen(path.text, "re");
}

/* What follows @start in the first record of a process's file that has it, or NULL. */
static char *read_of_process(pid_t pid, const char *file, char separator,
			     const char *start)
{
	FILE *records = open_of_process(pid, file);
	char *record = NULL, *found = NULL;
	size_t size = 0;

	if (!records)
		return NULL;
	while (!found && getdelim(&record, &size, separator, records) > 0)
		if (!strncmp(record, start, strlen(start)))
			found = allocated(strdup(record + strlen(start)));
	free(record);
	fclose(records);
	return found;
}

/* sudo and su drop the variable, but the shell that started them still has it. */
static const char *find_connection(void)
{
	static const char *found;
	pid_t pid = getppid();

	found = found ?: getenv(VARIABLE);
	while (!found && pid > 1) {
		char *parent = read_of_process(pid, "status", '\n', "PPid:");

		found = read_of_process(pid, "environ", '\0', VARIABLE "=");
		pid = parent ? strtol(parent, NULL, 10) : 0;
		free(parent);
	}
	found = found ?: "";
	return found;
}

/* sshd writes "CLIENT PORT SERVER PORT", with %DEVICE on link-local ones. */
static bool parse_connection(const char *text, struct packet *packet)
{
	static const __u8 fields[CUCKOO_FIELDS_MAX] = {
		CUCKOO_FIELD_SADDR,
		CUCKOO_FIELD_SPORT,
		CUCKOO_FIELD_DADDR,
		CUCKOO_FIELD_DPORT,
	};
	char client[64], server[64], from[8], to[8], *zone = client;
	DECLARE_BUFFER(flow, TEXT_MAX);

	if (sscanf(text, "%63s %7s %63s %7s", client, from, server, to) != 4)
		return false;
	strsep(&zone, "%");
	*strchrnul(server, '%') = '\0';
	buffer_printf(&flow, "%s,%s,%s,%s", client, from, server, to);

	*packet = (struct packet){ .known = FLOW_FIELDS,
				   .hooks = INCOMING_HOOKS };
	if (key_parse(flow.text, fields, false, &packet->key, NULL))
		return false;
	packet->key.proto = IPPROTO_TCP;
	return !zone || !dev_parse(zone, packet->key.dev);
}

/* What comes in by a trial: a packet of the session, or its next hop's discovery. */
static struct packet trial_packet(const struct trial *trial,
				  const struct packet *session)
{
	struct packet packet = *session;

	packet.kind = trial->kind;
	packet.pace = trial->pace;
	if (trial->kind != PACKET_DISCOVERY)
		return packet;
	memcpy(packet.key.saddr, session->stack.hop, sizeof(packet.key.saddr));
	packet.key.proto = IPPROTO_ICMPV6;
	packet.icmp_type = ND_NEIGHBOR_ADVERT;
	packet.key.sport = 0;
	packet.key.dport = 0;
	return packet;
}

/* Spares the usual "add" all further work, however much is attached. */
static bool is_aside(const struct change *change, const struct packet *in)
{
	static const struct trial discovery = { PACKET_DISCOVERY };
	const struct stack *stack = &in->stack;
	struct packet ends[] = { *in, trial_packet(&discovery, in) };
	struct key key;

	if (!change->set)
		return false;
	for (int n = 0; n < 4 * (stack->count ?: 1); n++) {
		if (!packet_key(&ends[n & 1], &stack->layers[n / 4],
				&change->set->spec, n & 2, &key))
			continue;
		for (size_t i = 0; i < change->entry_count; i++)
			if (key_covers(change->entries[i].key,
				       &change->set->spec, key))
				return false;
	}
	return true;
}

/* Leaves @drop->attach NULL if the session goes through. */
static int find_drop(struct tracer *tracer, const struct packet *session,
		     const struct trial *trial, struct step *drop)
{
	struct packet ways[] = { trial_packet(trial, session), {} };

	ways[1] = packet_reversed(&ways[0]);
	ways[1].hooks = OUTGOING_HOOKS;
	if (trial->kind == PACKET_FIRST)
		ways[1].kind = PACKET_ANSWERED;
	tracer->written_count = 0;

	/* A second round meets what the first wrote. */
	for (int turn = 0; turn < (tracer->written_count ? 4 : 2); turn++) {
		if (tracer_follow(tracer, &ways[turn % 2]))
			return STATUS_ERROR;
		for (size_t i = 0; i < tracer->list.count; i++) {
			*drop = tracer->steps[i];
			if (step_drops(drop) &&
			    !(drop->conditions & ~IF_NOT_ACCEPTED))
				return 0;
		}
	}
	drop->attach = NULL;
	return 0;
}

static const char *client_format(char *out, const struct packet *session)
{
	static const __u8 fields[CUCKOO_FIELDS_MAX] = { CUCKOO_FIELD_SADDR };

	return key_format(out, fields, &session->key);
}

static void add_cure(struct buffer *out, const struct trial *trial,
		     const struct packet *session, const struct step *drop)
{
	struct packet packet = trial_packet(trial, session);
	__u32 hook = drop->attach->hook;

	if (trial->kind == PACKET_FIRST)
		buffer_add(out,
			   "this one may last, but not the next login, so ");
	if (trial->kind == PACKET_DISCOVERY)
		buffer_printf(out, "it needs %s with %s, so ",
			      packet.key.family == 4 ? "ARP" :
						       "neighbour discovery",
			      client_format(TEXT_BUFFER, &packet));

	if (trial->pace)
		buffer_add(
			out,
			"a meter counts every packet, so narrow it with --syn");
	else if (hook == CUCKOO_HOOK_OUTPUT || hook == CUCKOO_HOOK_POSTROUTING)
		buffer_add(out, "spare replies with --state new");
	else if (drop->outcome == STEP_HIT)
		buffer_add(out, "accept that address in an earlier set");
	else if (drop->empty)
		buffer_add(out, "fill the allowlist, which is empty");
	else
		buffer_add(out, "have that address in the allowlist");
}

/* Whether it may find what the first trial, which @tracer has had, did not. */
static bool trial_matters(const struct trial *trial,
			  const struct tracer *tracer,
			  const struct packet *session)
{
	__u32 flags = 0;

	if (trial->pace)
		return tracer->metered;
	if (trial->kind == PACKET_DISCOVERY)
		return session->stack.discovers;
	for (size_t i = 0; i < tracer->list.count; i++)
		flags |= tracer->list.at[i].flags;
	return flags & (CUCKOO_ATTACH_SYN | CUCKOO_ATTACH_STATE_NEW);
}

static int guard_attachments(const struct change *change,
			     const struct packet *session)
{
	DECLARE_BUFFER(cause, BUFFER_LINE);
	DECLARE_BUFFER(cure, BUFFER_LINE);
	struct step before, after;
	DECLARE_TRACER(future);
	DECLARE_TRACER(present);

	if (tracer_open(&future, change))
		return STATUS_ERROR;
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		if (i && !trial_matters(&trials[i], &future, session))
			continue;
		if (find_drop(&future, session, &trials[i], &after))
			return STATUS_ERROR;
		if (!after.attach)
			continue;
		if ((!present.steps && tracer_open(&present, NULL)) ||
		    find_drop(&present, session, &trials[i], &before))
			return STATUS_ERROR;
		/* One that is dropped already is a stale variable, as under tmux. */
		if (before.attach && !i)
			return 0;
		if (before.attach)
			continue;
		step_blame(&cause, &after);
		add_cure(&cure, &trials[i], session, &after);
		return fail(
			"%s would drop your SSH connection from %s; %s, or use --force",
			cause.text, client_format(TEXT_BUFFER, session),
			cure.text);
	}
	return 0;
}

static bool rule_matches(const char *set, const struct change *change,
			 const struct packet *session, bool swapped)
{
	struct entry entry;
	struct view view;
	struct key key;

	return !view_open(&view, set, change) &&
	       packet_key(session, session->stack.layers, &view.spec, swapped,
			  &key) &&
	       !view_get(&view, &key, &entry) &&
	       iptables_entry_matches(&view.spec, &entry);
}

/* @gain is 1 for an end of the session that the set gains, and -1 for one it loses. */
static bool rule_harms(const struct iptables_rule *rule,
		       const struct packet *session, const int *gain)
{
	const char *chain = rule->chain, *target = rule->target;
	struct packet reply = packet_reversed(session);
	bool in = strcmp(chain, "OUTPUT") && strcmp(chain, "POSTROUTING") &&
		  iptables_rule_takes(rule, session);
	bool out = strcmp(chain, "INPUT") && strcmp(chain, "PREROUTING") &&
		   iptables_rule_takes(rule, &reply);
	int change = (in ? gain[rule->swapped] : 0) ?:
			     (out ? gain[!rule->swapped] : 0);

	if (!change || rule->writes || !strcmp(chain, "FORWARD") || !*target ||
	    !strcmp(target, "LOG") || !strcmp(target, "NFLOG") ||
	    !strcmp(target, "MARK") || !strcmp(target, "CONNMARK"))
		return false;
	if (!strcmp(target, "DROP") || !strcmp(target, "REJECT"))
		return (change > 0) != rule->inverted;
	if (!strcmp(target, "ACCEPT") || !strcmp(target, "RETURN"))
		return (change < 0) != rule->inverted;
	return true;
}

static int guard_rules(struct iptables *rules, const char *set,
		       const struct change *change,
		       const struct packet *session)
{
	const char *suspect = NULL;
	int gain[2];

	for (int swapped = 0; swapped <= 1; swapped++)
		gain[swapped] = rule_matches(set, change, session, swapped) -
				rule_matches(set, NULL, session, swapped);
	if ((!gain[0] && !gain[1]) || session->stack.loopback)
		return 0;

	/* Where no rule can be read, any may do harm. */
	if (!iptables_read(rules, set))
		suspect = "iptables-save";
	for (size_t i = 0; i < rules->count && !suspect; i++)
		if (!strcmp(rules->at[i].set, set) &&
		    rule_harms(&rules->at[i], session, gain))
			suspect = rules->at[i].text;
	if (!suspect)
		return 0;
	return fail(
		"an iptables rule that uses '%s' would drop your SSH connection from %s; check '%s', and use --force if it is safe",
		set, client_format(TEXT_BUFFER, session), suspect);
}

/* A batch asks for each line, so the route is looked up only once a second. */
static const struct packet *find_session(void)
{
	static struct packet session;
	static time_t found_at;
	static bool found;
	time_t now = time(NULL);

	if (now != found_at) {
		found = parse_connection(find_connection(), &session);
		if (found)
			route_complete(&session);
		found_at = now;
	}
	return found ? &session : NULL;
}

int guard_session(const struct change *change)
{
	const struct packet *session = find_session();
	struct cuckoo_info info = {};
	DECLARE_IPTABLES(rules);

	if (!session || is_aside(change, session))
		return 0;
	if (guard_attachments(change, session))
		return STATUS_ERROR;
	while (view_next_set(&info))
		if (info.rules &&
		    guard_rules(&rules, info.set.name, change, session))
			return STATUS_ERROR;
	return 0;
}
