// SPDX-License-Identifier: GPL-2.0
/*
 * The bin_path of CrowdSec's custom bouncer. It keeps bans in the set $CUCKOO_SET, by
 * default "crowdsec". With feed_via_stdin, the bouncer writes a decision a line:
 *
 *	{"action":"add","type":"ban","scope":"Ip","value":"192.0.2.7","duration":"3h59m1.5s"}
 *
 * Without, it runs this for each: add|del ADDRESS SECONDS REASON JSON.
 */
#include <err.h>
#include <errno.h>
#include <jansson.h>
#include <nfcuckoo.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

struct ban {
	struct cuckoo_key key;
	time_t end;
};

/* Under --netmask, an entry stands for all the banned addresses that it covers. */
struct network {
	struct cuckoo_key key;
	struct ban *bans;
	size_t count;
};

static const char *set;
static struct nfcuckoo *handle;
static struct cuckoo_info info;
static void *networks;

/* A set that exists stays as it is, but one that nothing uses would block nothing. */
static int set_open(void)
{
	int error = nfcuckoo_open(&handle) ?:
			    nfcuckoo_info(handle, set, CUCKOO_F_ROUGH, &info);
	struct cuckoo_attach attach;

	if (handle && error == -ENOENT)
		error = nfcuckoo_spec_parse(&info.spec, "", NULL) ?:
				nfcuckoo_create(handle, set, &info.spec);
	if (error || info.attachments || info.rules)
		return error;
	return nfcuckoo_attach_parse(&attach, set, "", NULL) ?:
		       nfcuckoo_attach(handle, &attach);
}

static void set_close(void)
{
	nfcuckoo_close(handle);
	handle = NULL;
}

/* As Go writes a duration. What is under a second counts for nothing. */
static long seconds_of(const char *text)
{
	double sum = 0;
	char *unit;

	for (; *text >= '0' && *text <= '9'; text = unit + !!*unit) {
		double number = strtod(text, &unit);

		if (*unit == 'h')
			sum += 3600 * number;
		else if (*unit == 'm' && unit[1] != 's')
			sum += 60 * number;
		else if (*unit == 's')
			sum += number;
	}
	return MIN(sum, CUCKOO_TIMEOUT_MAX);
}

static int network_order(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct cuckoo_key));
}

static void *allocated(void *memory)
{
	if (!memory)
		err(2, NULL);
	return memory;
}

/*
 * Notes that the ban of @key within @cut has @seconds left. Returns what the longest
 * in that network has, or -1 if this one was never known, and so others may not be.
 */
static long network_update(const struct cuckoo_key *cut,
			   const struct cuckoo_key *key, long seconds)
{
	struct network **found = tfind(cut, &networks, network_order), *network;
	long longest = seconds;
	struct timespec now;
	bool known = seconds;

	if (!found && !seconds)
		return -1;
	network = found ? *found : allocated(calloc(1, sizeof(*network)));
	network->key = *cut;
	allocated(tsearch(network, &networks, network_order));
	clock_gettime(CLOCK_BOOTTIME, &now);
	for (size_t i = network->count; i--;) {
		struct ban *ban = &network->bans[i];
		bool same = !network_order(&ban->key, key);

		known |= same;
		if (ban->end <= now.tv_sec || (same && !seconds))
			*ban = network->bans[--network->count];
		else
			longest = MAX(longest, ban->end - now.tv_sec);
	}
	if (seconds) {
		network->bans = allocated(reallocarray(
			network->bans, network->count + 1, sizeof(struct ban)));
		network->bans[network->count++] =
			(struct ban){ *key, now.tv_sec + seconds };
	} else if (!network->count) {
		tdelete(network, &networks, network_order);
		free(network->bans);
		free(network);
	}
	return known ? longest : -1;
}

/* With 0 @seconds it lifts the ban. */
static int ban_for(struct cuckoo_entry_ext *entry, long seconds)
{
	struct cuckoo_key key = entry->base.key;
	uint32_t flags = seconds ? CUCKOO_F_SPARE : CUCKOO_F_KEEP_COMMENT;

	nfcuckoo_key_cut(entry, &info.spec);
	if (entry->base.key.host_bits != key.host_bits)
		seconds = network_update(&entry->base.key, &key, seconds);
	if (seconds < 0)
		return 0;
	/* Bans end on time while the bouncer is down. */
	entry->base.timeout = seconds;
	return seconds ? nfcuckoo_add(handle, set, flags, entry, 1, NULL) :
			 nfcuckoo_del(handle, set, 0, entry, 1, NULL);
}

static const char *member(const json_t *decision, const char *name)
{
	return json_string_value(json_object_get(decision, name)) ?: "";
}

static bool obey(const json_t *decision, const char *action)
{
	const char *scope = member(decision, "scope"),
		   *value = member(decision, "value"), *why;
	long seconds = seconds_of(member(decision, "duration"));
	bool adding = !strcmp(action, "add");
	struct cuckoo_entry_ext entry = {};
	int error;

	if (!decision || (!adding && strcmp(action, "del"))) {
		warnx("a decision is not JSON with the action add or del; check the bouncer's version");
		return false;
	}
	/* A captcha is no ban, and a user name or a country is no address. */
	if (strcasecmp(member(decision, "type"), "ban") ||
	    (strcasecmp(scope, "ip") && strcasecmp(scope, "range")) ||
	    (adding && !seconds))
		return true;
	error = handle ? 0 : set_open();
	if (!error && nfcuckoo_key_parse(&entry, &info.spec, value, &why)) {
		warnx("a decision's value %s", why);
		return false;
	}
	/* The local API reports the end of an address's longest decision only. */
	error = error ?: ban_for(&entry, adding ? seconds : 0);
	if (error) {
		warnx("cannot %s a ban in set '%s': %s; see 'cuckooctl show'",
		      action, set, strerror(-error));
		set_close();
	}
	return !error;
}

static bool obey_text(const char *text, const char *action)
{
	json_t *decision = json_loads(text, 0, NULL);
	bool done = obey(decision, action ?: member(decision, "action"));

	json_decref(decision);
	return done;
}

/* An open device would keep the module from being unloaded, so it waits without one. */
static ssize_t read_input(void *unused, char *to, size_t size)
{
	set_close();
	return read(STDIN_FILENO, to, size);
}

int main(int argc, char **argv)
{
	FILE *in = allocated(fopencookie(
		NULL, "r", (cookie_io_functions_t){ .read = read_input }));
	bool done = true;
	char *line = NULL;
	size_t size = 0;

	set = getenv("CUCKOO_SET") ?: "crowdsec";
	if (argc == 6)
		return obey_text(argv[5], argv[1]) ? 0 : 2;
	if (argc != 1)
		errx(2,
		     "give decisions on standard input, or add|del ADDRESS SECONDS REASON JSON");
	while (getline(&line, &size, in) > 0)
		done &= obey_text(line, NULL);
	free(line);
	fclose(in);
	return done ? 0 : 2;
}
