// SPDX-License-Identifier: GPL-2.0
/* add and del. */
#include <stdlib.h>
#include "io/device.h"
#include "cli/command.h"
#include "state/line.h"
#include "trace/guard.h"
#include "io/json.h"

static __u32 add_flags(const struct args *args)
{
	__u32 flags = args_given(args, "comment") ? 0 : CUCKOO_F_KEEP_COMMENT;

	if (args_given(args, "extend") || !args_given(args, "timeout"))
		flags |= CUCKOO_F_EXTEND;
	return flags;
}

/* The kernel counts new keys; a new action, comment or end is a change too. */
static bool add_changes(const struct cuckoo_info *info,
			const struct entry *entry, __u32 flags)
{
	struct cuckoo_target set = nfcuckoo_target(info->set.name, 0);
	const struct cuckoo_spec *spec = &info->spec;
	__u32 timeout = entry->timeout ?: spec->timeout ?: CUCKOO_TIMEOUT_NEVER;
	struct entry old;

	if (device_get(&set, &entry->key, &old) ||
	    memcmp(&old.key, &entry->key, sizeof(old.key)) ||
	    memcmp(entry_action(&old, spec), entry_action(entry, spec),
		   sizeof(old.action)) ||
	    (!(flags & CUCKOO_F_KEEP_COMMENT) &&
	     strcmp(old.comment ?: "", entry->comment ?: "")))
		return true;
	if (flags & CUCKOO_F_EXTEND && old.timeout > timeout)
		return false;
	return timeout != CUCKOO_TIMEOUT_NEVER || old.timeout != timeout;
}

/* The action that treats a key as if the set lacked it. */
static struct cuckoo_action exception_action(const char *set, __u32 covering)
{
	DECLARE_ATTACHMENTS(list);

	attachments_read(&list);
	for (size_t i = 0; i < list.count; i++)
		if (!strcmp(list.at[i].set.name, set) &&
		    list.at[i].miss.type != CUCKOO_ACTION_PASS)
			return list.at[i].miss;
	return (struct cuckoo_action){ covering == CUCKOO_ACTION_PASS ?
					       CUCKOO_ACTION_DROP :
					       CUCKOO_ACTION_PASS };
}

static void warn_if_covered(const struct change *change)
{
	struct cuckoo_target set = nfcuckoo_target(change->set->set.name, 0);
	const struct cuckoo_spec *spec = &change->set->spec;

	for (size_t i = 0; i < change->entry_count; i++) {
		const struct key *key = &change->entries[i].key;
		struct cuckoo_action action;
		struct entry found;

		if (device_get(&set, key, &found))
			continue;
		action = exception_action(set.name,
					  entry_action(&found, spec)->type);
		warning("%s is still matched by the prefix %s; delete that, or make an exception with 'cuckooctl add %s %s --action %s'",
			KEY_TEXT(spec->fields, key),
			KEY_TEXT(spec->fields, &found.key), set.name,
			KEY_TEXT(spec->fields, key), ACTION_TEXT(&action));
		return;
	}
}

static int send_entries(const struct change *change, __u32 flags)
{
	const char *set = change->set->set.name, *key;
	bool adding = !change->deleting;
	static struct queue queue;

	queue_start(&queue, change->deleting, set, flags);
	for (size_t i = 0; i < change->entry_count; i++)
		queue_put(&queue, &change->entries[i], i);
	queue_flush(&queue);
	reply_changed(queue.changed);
	reply_put(adding ? "added" : "deleted", json_integer(queue.changed));
	if (!queue.error)
		return 0;

	key = KEY_TEXT(change->set->spec.fields,
		       &change->entries[queue.error_line].key);
	if (change->entry_count == 1)
		return fail("cannot %s '%s': %s", adding ? "add" : "delete",
			    key, device_reason(queue.error, set));
	return fail("%s of %s keys %s before '%s': %s", COUNT(queue.done),
		    COUNT(change->entry_count),
		    adding ? "went in" : "were deleted", key,
		    device_reason(queue.error, set));
}

/* Every key is parsed before the first is sent: a bad one changes nothing. */
static int change_entries(const struct args *args, bool deleting)
{
	struct entries list __cleanup(entries_free) = {};
	__u32 flags = deleting ? 0 : add_flags(args);
	struct cuckoo_info info;
	struct change change = { .set = &info, .deleting = deleting };
	bool renews = false;

	if (device_spec(args->set, &info) ||
	    (!deleting && meter_refuse(args->set, &info.spec)) ||
	    entries_parse(&list, args, &info.spec))
		return STATUS_ERROR;
	change.entries = list.at;
	change.entry_count = list.count;
	for (size_t i = 0; args->json && !deleting && !renews && i < list.count;
	     i++)
		renews = add_changes(&info, &list.at[i], flags);
	if ((!args->force && guard_session(&change)) ||
	    send_entries(&change, flags))
		return STATUS_ERROR;
	reply_changed(renews);
	if (deleting && info.prefixes)
		warn_if_covered(&change);
	/* It may have been the last of an allowlist. */
	if (deleting && info.attachments && info.entries <= list.count)
		command_warn(args, args->set);
	return 0;
}

static int add(const struct args *args)
{
	return change_entries(args, false);
}

static const struct option_row add_options[] = {
	{ .from = entry_options },
	{ "extend", NULL, "let --timeout only lengthen a key's time" },
	{}
};

const struct command command_add = {
	.name = "add",
	.usage = "SET KEY...",
	.purpose = "add keys, or renew them",
	.help = "Adds keys. One that is already there gets the new action. It keeps its comment\n"
		"unless --comment is given, and ends no sooner unless --timeout is. In a filter,\n"
		"each add stores another copy.\n"
		"\n"
		"A key is its fields joined by commas: 192.0.2.7, 2001:db8::/32,\n"
		"02:00:5e:10:00:01 or tcp,192.0.2.7,40000,198.51.100.1,443. Its first address\n"
		"may be a prefix, and a port or an address may be FIRST-LAST, for up to 65,536\n"
		"entries: 10.0.0.0/8,tcp,8000-8080.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.option_table = add_options,
	.values_size = sizeof(struct entry),
	.json = true,
	.run = add,
};

static int del(const struct args *args)
{
	return change_entries(args, true);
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
