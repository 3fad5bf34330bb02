// SPDX-License-Identifier: GPL-2.0
/* add, del, get and list: the commands about single entries. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include "client/device.h"
#include "commands/entry.h"
#include "guard/guard.h"
#include "text/model.h"

int operand_key(const char *text, const struct cuckoo_spec_ext *spec,
		struct key *key)
{
	char canonical[TEXT_MAX];
	bool cleared = false;
	const char *fault;

	fault = key_parse(text, spec->fields, spec_takes_prefixes(spec), key,
			  &cleared);
	if (fault)
		return fail("'%s' %s", QUOTE(text), fault);
	if (cleared) {
		key_format(canonical, spec->fields, key);
		warning("'%s' has host bits set, and is taken as %s",
			QUOTE(text), canonical);
	}
	return 0;
}

int entry_check(const char *set, const struct cuckoo_spec_ext *spec,
		struct entry *entry)
{
	if (!spec_is_filter(spec))
		return 0;
	if (entry->action.type != CUCKOO_ACTION_DEFAULT &&
	    memcmp(&entry->action, &spec->action, sizeof(spec->action)))
		return fail(
			"filter '%s' has one action for all its keys; leave out --action, or use an exact set",
			set);
	if (entry->timeout && entry->timeout != CUCKOO_TIMEOUT_NEVER)
		return fail(
			"filter '%s' has no timeouts; leave out --timeout, or use an exact set",
			set);
	if (entry->comment)
		return fail(
			"filter '%s' has no comments; leave out --comment, or use an exact set",
			set);
	*entry = (struct entry){};
	return 0;
}

int entry_template(const struct args *args, const struct cuckoo_spec_ext *spec,
		   struct entry *entry)
{
	*entry = (struct entry){ .action = args->action,
				 .timeout = args->timeout };
	return entry_check(args->set, spec, entry);
}

static int send_entries(const struct args *args, const struct change *change)
{
	bool adding = change->kind == CHANGE_ADD;
	static struct feed feed;
	const char *key;

	feed_start(&feed, adding ? CUCKOO_ADD : CUCKOO_DEL, args->set, 0);
	for (size_t i = 0; i < change->count; i++)
		feed_put(&feed, &change->entries[i], i);
	if (!feed_flush(&feed))
		return 0;

	key = args->operands[feed.error_line];
	if (args->count == 1)
		return fail("cannot %s '%s': %s", adding ? "add" : "delete",
			    QUOTE(key), device_reason(feed.error, args->set));
	return fail("%s of %s keys %s before '%s': %s", COUNT(feed.done),
		    COUNT(args->count), adding ? "went in" : "were deleted",
		    QUOTE(key), device_reason(feed.error, args->set));
}

/* Every key is parsed before the first is sent: a bad one changes nothing. */
static int change_entries(const struct args *args, enum change_kind kind)
{
	struct change change = { .kind = kind, .set = args->set };
	struct entry template = *(struct entry *)args->values;
	struct cuckoo_info_ext info;
	int status = 0;

	if (device_spec(args->set, &info) ||
	    entry_check(args->set, &info.spec, &template))
		return STATUS_ERROR;

	change.count = args->count;
	change.entries = allocated(calloc(change.count, sizeof(template)));
	for (size_t i = 0; i < change.count && !status; i++) {
		change.entries[i] = template;
		status = operand_key(args->operands[i], &info.spec,
				     &change.entries[i].key);
	}
	if (!status)
		status = guard_session(args, &change);
	if (!status)
		status = send_entries(args, &change);
	free(change.entries);
	return status;
}

static int add(const struct args *args)
{
	return change_entries(args, CHANGE_ADD);
}

const struct command command_add = {
	.name = "add",
	.usage = "SET KEY...",
	.purpose = "add keys, or renew them",
	.help = "Adds keys. One that is already there gets the new action and timeout. In a\n"
		"filter, each add stores another copy.\n"
		"\n"
		"A key is its fields joined by commas: 192.0.2.7, 2001:db8::/32,\n"
		"02:00:5e:10:00:01 or tcp,192.0.2.7,40000,198.51.100.1,443.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.option_table = entry_options,
	.values_size = sizeof(struct entry),
	.run = add,
};

static int del(const struct args *args)
{
	return change_entries(args, CHANGE_DELETE);
}

const struct command command_del = {
	.name = "del",
	.usage = "SET KEY...",
	.purpose = "delete keys",
	.help = "Deletes keys. One that is not there is no error. Deleting a prefix leaves the\n"
		"entries within it, and deleting an address leaves the prefixes around it.\n"
		"\n"
		"In a filter, each del removes one copy. Delete only keys that you added: a key\n"
		"that was never added can remove another key's fingerprint, and the filter then\n"
		"misses that other key.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.values_size = sizeof(struct entry),
	.run = del,
};

static int print_entry(const struct cuckoo_spec_ext *spec,
		       const struct entry *entry)
{
	DECLARE_BUFFER(line, BUFFER_LINE);

	entry_format(&line, spec, entry);
	buffer_char(&line, '\n');
	if (!fwrite(line.text, line.length, 1, stdout))
		return fail("cannot write the output: %s", strerror(errno));
	return 0;
}

static int get(const struct args *args)
{
	struct cuckoo_target set = device_target(args->set, 0);
	struct entry entry;
	struct key key;
	struct cuckoo_info_ext info;
	int error;

	if (device_spec(args->set, &info) ||
	    operand_key(args->operands[0], &info.spec, &key))
		return STATUS_ERROR;
	error = device_get(&set, &key, &entry);
	if (error == ENODATA)
		return STATUS_NOT_FOUND;
	if (error)
		return fail("%s", device_reason(error, args->set));
	return args->quiet ? 0 : print_entry(&info.spec, &entry);
}

const struct command command_get = {
	.name = "get",
	.usage = "SET KEY",
	.purpose = "print the entry that matches a key",
	.help = "Prints the entry that a packet with this key would match, and exits with 1 when\n"
		"there is none. With --quiet the exit status alone tells.\n",
	.takes_set = true,
	.min = 2,
	.max = 2,
	.run = get,
};

static int print_entries(void *spec, const struct entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (print_entry(spec, &entries[i]))
			return STATUS_ERROR;
	return 0;
}

static int list(const struct args *args)
{
	struct cuckoo_info_ext info;

	if (device_spec(args->set, &info))
		return STATUS_ERROR;
	if (spec_is_filter(&info.spec))
		return fail(
			"filter '%s' holds fingerprints, not keys, and cannot be listed; ask about one key with 'cuckooctl get'",
			args->set);
	return device_list(args->set, print_entries, &info.spec);
}

const struct command command_list = {
	.name = "list",
	.usage = "SET",
	.purpose = "print every entry",
	.help = "Prints one entry a line, in no order:\n"
		"  KEY [action=ACTION] [timeout=TIME] [packets=N bytes=N]\n"
		"'cuckooctl load --attributes' reads that back.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.run = list,
};
