// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include "client/device.h"
#include "guard/packet.h"
#include "guard/view.h"

static bool is_about(const struct change *change, const struct view *view)
{
	return change->set && !strcmp(change->set, view->name);
}

static bool is_replaced(const struct view *view)
{
	const struct change *change = view->changes;

	if (!change || change->kind != CHANGE_COMMIT)
		return false;
	while (change &&
	       !(change->kind != CHANGE_COMMIT && is_about(change, view)))
		change = change->next;
	return !change;
}

int view_open(struct view *view, const char *set, const struct change *change)
{
	struct cuckoo_info info = { device_target(set, CUCKOO_F_STAGED) };
	int error = ENOENT;

	*view = (struct view){ .changes = change, .name = set };
	if (is_replaced(view))
		error = device_call(CUCKOO_INFO, &info);
	if (error == ENOENT)
		error = device_find(set, 0, &info);
	if (!error) {
		view->set =
			device_target(set, info.set.flags & CUCKOO_F_STAGED);
		view->spec = info.spec;
		view->entries = info.entries;
	}
	for (; change; change = change->next) {
		if (!is_about(change, view))
			continue;
		view->filling |= change->kind == CHANGE_ADD ||
				 change->kind == CHANGE_MERGE;
		if (change->spec) {
			view->spec = *change->spec;
			error = error == ENOENT ? 0 : error;
		}
	}
	return error;
}

static bool is_removed(const struct view *view, const struct key *key)
{
	for (const struct change *at = view->changes; at; at = at->next) {
		if (!is_about(at, view))
			continue;
		if (at->kind == CHANGE_FLUSH)
			return true;
		for (size_t i = 0; at->kind == CHANGE_DELETE && i < at->count;
		     i++) {
			struct key deleted = at->entries[i].key;

			key_cut(&deleted, &view->spec);
			if (!memcmp(&deleted, key, sizeof(*key)))
				return true;
		}
	}
	return false;
}

/* A deleted entry uncovers the next shorter prefix around it. */
static int get_remaining(const struct view *view, struct key key,
			 struct entry *entry)
{
	int error = ENODATA;

	while (view->set.name[0]) {
		error = device_get(&view->set, &key, entry);
		if (error || !is_removed(view, &entry->key))
			break;
		error = ENODATA;
		if (!spec_takes_prefixes(&view->spec) ||
		    !key_widen(&key, view->spec.fields,
			       entry->key.host_bits + 1))
			break;
	}
	return error;
}

/* Puts @added in place of what was found, unless that is a longer prefix. */
static void lay_over(const struct view *view, struct entry added,
		     struct entry *entry, int *error)
{
	key_cut(&added.key, &view->spec);
	if (*error == ENODATA ||
	    (!*error && added.key.host_bits <= entry->key.host_bits)) {
		*entry = added;
		*error = 0;
	}
}

int view_get(const struct view *view, const struct key *key,
	     struct entry *entry)
{
	struct cuckoo_target staged =
		device_target(view->name, CUCKOO_F_STAGED);
	int error = get_remaining(view, *key, entry);
	struct entry added;

	for (const struct change *at = view->changes; at; at = at->next) {
		if (!is_about(at, view))
			continue;
		if (at->kind == CHANGE_MERGE &&
		    !device_get(&staged, key, &added))
			lay_over(view, added, entry, &error);
		for (size_t i = 0; at->kind == CHANGE_ADD && i < at->count; i++)
			if (key_covers(at->entries[i].key, &view->spec, *key))
				lay_over(view, at->entries[i], entry, &error);
	}
	if (!error)
		entry->action = *entry_action(entry, &view->spec);
	return error;
}

bool view_next_set(struct cuckoo_info *info)
{
	*info = (struct cuckoo_info){
		.set.flags = CUCKOO_F_NEXT | CUCKOO_F_ROUGH,
		.id = info->id,
	};
	return !device_call(CUCKOO_INFO, info);
}
