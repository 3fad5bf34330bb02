// SPDX-License-Identifier: GPL-2.0
/* add and del. */
#include <stdlib.h>
#include "client/device.h"
#include "commands/entry.h"
#include "guard/guard.h"
#include "output/json.h"
#include "text/field.h"
#include "text/range.h"

static void warn_cleared(const char *text, const struct cuckoo_spec *spec,
			 const struct key *key)
{
	warning("'%s' has host bits set, and is taken as %s", QUOTE(text),
		KEY_TEXT(spec->fields, key));
}

int operand_key(const char *text, const struct cuckoo_spec *spec,
		struct key *key)
{
	const char *fault;
	bool cleared;

	fault = key_parse(text, spec->fields, spec_takes_prefixes(spec), key,
			  &cleared);
	if (fault)
		return fail("'%s' %s", QUOTE(text), fault);
	if (cleared)
		warn_cleared(text, spec, key);
	return 0;
}

int entry_check(const char *set, const struct cuckoo_spec *spec,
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

static bool take_key(void *context, const struct key *key)
{
	struct entries *list = context;

	list->at = array_grow(list->at, list->count, sizeof(*list->at));
	list->at[list->count++].key = *key;
	return true;
}

static int parse_operand(struct entries *list, const struct args *args,
			 int index, const struct cuckoo_spec *spec)
{
	bool prefixes = spec_takes_prefixes(spec), cleared;
	const char *text = args->operands[index], *fault;
	struct key_range range;

	fault = range_parse(text, spec->fields, prefixes, &range, &cleared);
	if (fault)
		return fail("'%s' %s", QUOTE(text), fault);
	if (cleared && args->unfinished)
		return fail(
			"'%s' has host bits and no newline after it, so the line looks cut off; end the line",
			QUOTE(text));
	if (cleared)
		warn_cleared(text, spec, &range.first);
	range_expand(&range, spec->fields, prefixes, take_key, list);
	return 0;
}

int entries_parse(struct entries *list, const struct args *args,
		  const struct cuckoo_spec *spec)
{
	struct entry entry = *(struct entry *)args->values;
	size_t next = list->count;

	if (spec_is_meter(spec) && args->command == &command_add)
		return fail(
			"the keys of meter '%s' come from packets; spare a sender with an accept set ahead of it",
			args->set);
	if (entry_check(args->set, spec, &entry))
		return STATUS_ERROR;
	for (int i = 0; i < args->count; i++)
		if (parse_operand(list, args, i, spec))
			return STATUS_ERROR;
	for (; next < list->count; next++) {
		entry.key = list->at[next].key;
		key_cut(&entry.key, spec);
		list->at[next] = entry;
	}
	return 0;
}

void entries_free(struct entries *list)
{
	free(list->at);
}

/* Whether the live set has this very entry. Time left and counts may differ. */
static bool entry_is_there(const char *set, const struct cuckoo_spec *spec,
			   const struct entry *entry)
{
	struct cuckoo_target target = device_target(set, 0);
	struct entry found;

	return !device_get(&target, &entry->key, &found) &&
	       !memcmp(&found.key, &entry->key, sizeof(found.key)) &&
	       !memcmp(entry_action(&found, spec), entry_action(entry, spec),
		       sizeof(found.action)) &&
	       !strcmp(found.comment ?: "", entry->comment ?: "") &&
	       entry_expires(&found, spec) == entry_expires(entry, spec);
}

/* The kernel counts new keys; a new action, comment or timeout is a change too. */
static bool add_changes(const struct change *change,
			const struct cuckoo_spec *spec)
{
	for (size_t i = 0; i < change->count; i++)
		if (entry_expires(&change->entries[i], spec) ||
		    !entry_is_there(change->set, spec, &change->entries[i]))
			return true;
	return false;
}

static void warn_if_covered(const struct change *change,
			    const struct cuckoo_spec *spec)
{
	struct cuckoo_target target = device_target(change->set, 0);

	for (size_t i = 0; i < change->count; i++) {
		const struct key *key = &change->entries[i].key;
		struct entry found;

		if (device_get(&target, key, &found))
			continue;
		warning("%s is still matched by the prefix %s; delete that, or make an exception with 'cuckooctl add %s %s --action pass'",
			KEY_TEXT(spec->fields, key),
			KEY_TEXT(spec->fields, &found.key), change->set,
			KEY_TEXT(spec->fields, key));
		return;
	}
}

static int send_entries(const struct change *change,
			const struct cuckoo_spec *spec)
{
	bool adding = change->kind == CHANGE_ADD;
	static struct feed feed;
	const char *key;

	feed_start(&feed, adding ? CUCKOO_ADD : CUCKOO_DEL, change->set, 0);
	for (size_t i = 0; i < change->count; i++)
		feed_put(&feed, &change->entries[i], i);
	feed_flush(&feed);
	reply_changed(feed.changed);
	reply_put(adding ? "added" : "deleted", json_integer(feed.changed));
	if (!feed.error)
		return 0;

	key = KEY_TEXT(spec->fields, &change->entries[feed.error_line].key);
	if (change->count == 1)
		return fail("cannot %s '%s': %s", adding ? "add" : "delete",
			    key, device_reason(feed.error, change->set));
	return fail("%s of %s keys %s before '%s': %s", COUNT(feed.done),
		    COUNT(change->count), adding ? "went in" : "were deleted",
		    key, device_reason(feed.error, change->set));
}

/* Every key is parsed before the first is sent: a bad one changes nothing. */
static int change_entries(const struct args *args, enum change_kind kind)
{
	struct change change = { .kind = kind, .set = args->set };
	struct entries list __cleanup(entries_free) = {};
	struct cuckoo_info info;
	bool renews;

	if (device_spec(args->set, &info) ||
	    entries_parse(&list, args, &info.spec))
		return STATUS_ERROR;
	change.entries = list.at;
	change.count = list.count;
	renews = args->json && kind == CHANGE_ADD &&
		 add_changes(&change, &info.spec);
	if (guard_session(args, &change) || send_entries(&change, &info.spec))
		return STATUS_ERROR;
	reply_changed(renews);
	if (kind == CHANGE_DELETE && info.prefixes)
		warn_if_covered(&change, &info.spec);
	/* It may have been the last of an allowlist. */
	if (kind == CHANGE_DELETE && info.attachments &&
	    info.entries <= list.count)
		guard_warn(args, args->set);
	return 0;
}

static int add(const struct args *args)
{
	return change_entries(args, CHANGE_ADD);
}

const struct command command_add = {
	.name = "add",
	.usage = "SET KEY...",
	.purpose = "add keys, or renew them",
	.help = "Adds keys. One that is already there gets the new action, timeout and comment.\n"
		"In a filter, each add stores another copy.\n"
		"\n"
		"A key is its fields joined by commas: 192.0.2.7, 2001:db8::/32,\n"
		"02:00:5e:10:00:01 or tcp,192.0.2.7,40000,198.51.100.1,443. Its first address\n"
		"may be a prefix, and a port or an address may be FIRST-LAST, for up to 65,536\n"
		"entries: 10.0.0.0/8,tcp,8000-8080.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.option_table = entry_options,
	.values_size = sizeof(struct entry),
	.json = true,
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
	.json = true,
	.run = del,
};
