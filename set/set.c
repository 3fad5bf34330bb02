// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/jhash.h>
#include <linux/slab.h>

#include "set/set.h"

bool cuckoo_name_valid(const char *name)
{
	size_t i, length = strnlen(name, CUCKOO_NAME_SIZE);

	if (!length || length == CUCKOO_NAME_SIZE || name[0] == '-')
		return false;
	for (i = 0; i < length; i++)
		if (!(isascii(name[i]) && isalnum(name[i])) &&
		    !strchr("_.-", name[i]))
			return false;
	return !memchr_inv(name + length, 0, CUCKOO_NAME_SIZE - length);
}
EXPORT_SYMBOL_GPL(cuckoo_name_valid);

static u32 name_hash(const char *name)
{
	return jhash(name, CUCKOO_NAME_SIZE, 0);
}

void cuckoo_sets_init(struct cuckoo_sets *sets)
{
	INIT_LIST_HEAD(&sets->list);
	hash_init(sets->names);
}

struct cuckoo_set *cuckoo_sets_add(struct cuckoo_sets *sets, const char *name)
{
	struct cuckoo_set *set = kzalloc(sizeof(*set), GFP_CUCKOO_CALL);

	if (!set)
		return NULL;
	refcount_set(&set->ref, 1);
	memcpy(set->name, name, sizeof(set->name));
	list_add_tail(&set->link, &sets->list);
	hash_add(sets->names, &set->hash, name_hash(name));
	sets->count++;
	return set;
}

void cuckoo_sets_remove(struct cuckoo_sets *sets, struct cuckoo_set *set)
{
	list_del(&set->link);
	hash_del(&set->hash);
	sets->count--;
	sets->last_found = NULL;
}

void cuckoo_sets_clear(struct cuckoo_sets *sets)
{
	struct cuckoo_set *set, *next;

	list_for_each_entry_safe(set, next, &sets->list, link) {
		cuckoo_sets_remove(sets, set);
		cuckoo_set_put(set);
	}
}

struct cuckoo_set *cuckoo_sets_find(struct cuckoo_sets *sets, const char *name)
{
	struct cuckoo_set *set;

	hash_for_each_possible(sets->names, set, hash, name_hash(name))
		if (!strcmp(set->name, name))
			return set;
	return NULL;
}

/* A caller that goes through them all starts each time where it left off. */
struct cuckoo_set *cuckoo_sets_after(struct cuckoo_sets *sets, u64 id)
{
	struct cuckoo_set *set = sets->last_found;

	if (!set || set->id > id)
		set = list_entry(&sets->list, struct cuckoo_set, link);
	list_for_each_entry_continue(set, &sets->list, link) {
		if (set->id > id && cuckoo_set_def(set)) {
			sets->last_found = set;
			return set;
		}
	}
	return NULL;
}

void cuckoo_set_put(struct cuckoo_set *set)
{
	if (!refcount_dec_and_test(&set->ref))
		return;
	if (cuckoo_set_def(set))
		cuckoo_contents_put(cuckoo_set_def(set)->contents);
	kfree(set);
}
EXPORT_SYMBOL_GPL(cuckoo_set_put);

void cuckoo_set_describe(const struct cuckoo_set *set, struct cuckoo_info *info)
{
	const struct cuckoo_contents *contents = cuckoo_set_def(set)->contents;

	memcpy(info->set.name, set->name, sizeof(set->name));
	info->id = set->id;
	info->note = set->note;
	info->spec = cuckoo_set_def(set)->spec;
	info->summary_bytes = READ_ONCE(set->member.bytes);
	info->attachments = set->users.attachments;
	info->rules = atomic_read(&set->rules);
	info->writers = set->users.writers + atomic_read(&set->adding_rules) +
			atomic_read(&set->deleting_rules);
	info->added = cuckoo_dynamic_read(&contents->dynamic, CUCKOO_ADDED);
	info->evicted = cuckoo_dynamic_read(&contents->dynamic, CUCKOO_EVICTED);
	info->refused = cuckoo_dynamic_read(&contents->dynamic, CUCKOO_REFUSED);
}
