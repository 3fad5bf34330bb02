// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include "io/device.h"
#include "trace/packet.h"
#include "trace/view.h"

int view_open(struct view *view, const char *set, const struct change *change)
{
	const struct cuckoo_edit *edit = NULL;
	struct cuckoo_info info = {};
	int error = 0;
	__u32 flags;

	*view = (struct view){ .name = set };
	for (size_t i = 0; change && i < change->edit_count && !edit; i++)
		if (!strcmp(change->edits[i].set.name, set))
			edit = &change->edits[i];
	if (change && change->set && !strcmp(change->set->set.name, set))
		view->change = change;
	flags = edit ? edit->set.flags : CUCKOO_F_KEEP;
	if (flags & CUCKOO_F_DESTROY)
		error = ENOENT;
	else if (flags)
		error = device_find(set,
				    flags & CUCKOO_F_KEEP ? 0 : CUCKOO_F_STAGED,
				    &info);
	view->set = nfcuckoo_target(info.set.name,
				    info.set.flags & CUCKOO_F_STAGED);
	view->spec = edit ? edit->spec : info.spec;
	view->entries = info.entries;
	view->appending = flags & CUCKOO_F_KEEP && flags & CUCKOO_F_STAGED;
	return error;
}

static bool is_removed(const struct view *view, const struct key *key)
{
	const struct change *change = view->change;

	for (size_t i = 0;
	     change && change->deleting && i < change->entry_count; i++)
		if (!memcmp(&change->entries[i].key, key, sizeof(*key)))
			return true;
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
		nfcuckoo_target(view->name, CUCKOO_F_STAGED);
	const struct change *change = view->change;
	int error = get_remaining(view, *key, entry);
	struct entry added;

	if (view->appending && !device_get(&staged, key, &added))
		lay_over(view, added, entry, &error);
	for (size_t i = 0;
	     change && !change->deleting && i < change->entry_count; i++)
		if (key_covers(change->entries[i].key, &view->spec, *key))
			lay_over(view, change->entries[i], entry, &error);
	if (!error)
		entry->action = *entry_action(entry, &view->spec);
	return error;
}

bool view_next_set(struct cuckoo_info *info)
{
	return !nfcuckoo_next_set(device, CUCKOO_F_ROUGH, info);
}
