// SPDX-License-Identifier: GPL-2.0
#include "set/entry.h"
#include "set/kind.h"

static int entry_key(const struct cuckoo_contents *contents,
		     struct cuckoo_entry *entry, bool long_form,
		     struct cuckoo_packed *packed)
{
	const char *dev = long_form ? cuckoo_entry_long(entry)->dev : NULL;

	return cuckoo_key_from_abi(packed, &contents->layout, &entry->key, dev);
}

static int item_import(struct cuckoo_item *item,
		       const struct cuckoo_contents *contents,
		       struct cuckoo_entry *entry, bool long_form)
{
	const struct cuckoo_spec *spec = &contents->spec;
	const struct cuckoo_action *action = &entry->action;
	u32 timeout = entry->timeout ?: spec->timeout;
	int err = entry_key(contents, entry, long_form, &item->key);

	if (err)
		return err;
	if (!cuckoo_action_valid(action))
		return -EINVAL;
	item->comment = long_form ? cuckoo_entry_long(entry)->comment : "";
	if (long_form && !cuckoo_text_valid(item->comment))
		return -EINVAL;
	item->entry = entry;
	item->attrs = (struct cuckoo_attrs){};
	if (timeout && timeout != CUCKOO_TIMEOUT_NEVER) {
		if (timeout > CUCKOO_TIMEOUT_MAX)
			return -ERANGE;
		item->attrs.expiry = cuckoo_now() + timeout;
	}
	if (action->type && memcmp(action, &spec->action, sizeof(*action)))
		item->attrs.action = *action;
	if ((entry->packets || entry->bytes) &&
	    !(spec->flags & CUCKOO_SET_COUNTERS))
		return -EOPNOTSUPP;
	return 0;
}

int cuckoo_entries_add(struct cuckoo_contents *contents,
		       const struct cuckoo_entries *entries,
		       struct cuckoo_batch *batch)
{
	struct cuckoo_item item;
	int ret;
	u32 i;

	lockdep_assert_held(&contents->writers);
	for (i = 0; i < entries->count; i++) {
		ret = item_import(&item, contents,
				  cuckoo_entries_at(entries, i),
				  entries->long_form);
		if (!ret)
			ret = contents->kind->add(contents, &item);
		if (ret < 0)
			return ret;
		batch->done++;
		batch->changed += ret;
	}
	return 0;
}

int cuckoo_entries_del(struct cuckoo_contents *contents,
		       const struct cuckoo_entries *entries,
		       struct cuckoo_batch *batch)
{
	struct cuckoo_packed key;
	int err;
	u32 i;

	lockdep_assert_held(&contents->writers);
	for (i = 0; i < entries->count; i++) {
		err = entry_key(contents, cuckoo_entries_at(entries, i),
				entries->long_form, &key);
		if (err)
			return err;
		batch->done++;
		batch->changed += contents->kind->del(contents, &key);
	}
	return 0;
}

void cuckoo_found_count(const struct cuckoo_contents *contents,
			struct cuckoo_found *found)
{
	const union cuckoo_cell_data *cell;

	found->packets = 0;
	found->bytes = 0;
	if (!found->attrs.cell || !cuckoo_contents_counts(contents))
		return;
	rcu_read_lock();
	cell = cuckoo_pool_at(&contents->counters, found->attrs.cell);
	found->packets = atomic64_read(&cell->packets);
	found->bytes = atomic64_read(&cell->bytes);
	rcu_read_unlock();
}

int cuckoo_found_export(const struct cuckoo_contents *contents,
			const struct cuckoo_found *found,
			struct cuckoo_entry *entry, bool long_form)
{
	struct cuckoo_entry_ext *ext = cuckoo_entry_long(entry);
	const struct cuckoo_attrs *attrs = &found->attrs;

	cuckoo_key_to_abi(&entry->key, long_form ? ext->dev : NULL,
			  &contents->layout, found->key, found->v6,
			  found->prefix);
	entry->action = cuckoo_contents_own_action(contents, attrs);
	entry->timeout = CUCKOO_TIMEOUT_NEVER;
	if (attrs->expiry)
		entry->timeout =
			max_t(s64, (s64)attrs->expiry - cuckoo_now(), 1);
	entry->packets = found->packets;
	entry->bytes = found->bytes;
	if (long_form) {
		strscpy_pad(ext->comment,
			    cuckoo_comments_text(&contents->comments,
						 attrs->comment),
			    sizeof(ext->comment));
		return 0;
	}
	return contents->layout.fields & CUCKOO_DEV ? -E2BIG : 0;
}

/* Finds what covers @key. Without that, it exports the key and says -ENODATA. */
static int entry_find(const struct cuckoo_contents *contents,
		      struct cuckoo_packed *key, struct cuckoo_entry *entry,
		      bool long_form)
{
	struct cuckoo_found found = { key->words, key->v6, key->host_bits };
	struct cuckoo_value value = {};
	int host_bits, err;

	rcu_read_lock();
	host_bits = contents->kind->find(contents, key, &value);
	if (host_bits > 0) {
		cuckoo_prefix_encode(key->words, cuckoo_address_words(key->v6),
				     host_bits);
		found.prefix = true;
	}
	if (host_bits >= 0)
		found.attrs = cuckoo_value_unpack(&value);
	cuckoo_found_count(contents, &found);
	err = cuckoo_found_export(contents, &found, entry, long_form);
	rcu_read_unlock();
	return host_bits < 0 ? -ENODATA : err;
}

int cuckoo_entry_get(const struct cuckoo_contents *contents,
		     struct cuckoo_entry *entry, bool long_form)
{
	struct cuckoo_packed key;

	return entry_key(contents, entry, long_form, &key) ?:
		       entry_find(contents, &key, entry, long_form);
}

bool cuckoo_contents_describe(const struct cuckoo_contents *contents,
			      const struct cuckoo_view *view, bool swap,
			      struct cuckoo_entry_ext *entry)
{
	struct cuckoo_packed key = { .v6 = view->v6 };

	key.length =
		cuckoo_key_from_view(key.words, &contents->layout, view, swap);
	return !entry_find(contents, &key, &entry->base, true);
}
EXPORT_SYMBOL_GPL(cuckoo_contents_describe);
