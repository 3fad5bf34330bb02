// SPDX-License-Identifier: GPL-2.0
#include "io/json.h"
#include "io/message.h"
#include "text/model.h"
#include "text/word.h"

static json_t *reply;
static bool gathering;

void json_put(json_t *object, const char *name, json_t *value)
{
	if (json_object_set_new(object, name, value))
		allocated(NULL);
}

void json_add(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		allocated(NULL);
}

json_t *json_text(const char *text)
{
	DECLARE_BUFFER(clean, 4 * BUFFER_LINE);

	if (!text || !*text)
		return json_null();
	text_clean(&clean, text);
	return json_string(clean.text);
}

json_t *json_count(uint64_t count)
{
	return count > INT64_MAX ? json_real(count) : json_integer(count);
}

json_t *json_action(const struct cuckoo_action *action)
{
	return json_string(ACTION_TEXT(action));
}

json_t *json_key(const __u8 *fields, const struct key *key)
{
	return json_string(KEY_TEXT(fields, key));
}

json_t *json_entry(const struct cuckoo_spec *spec, const struct entry *entry)
{
	json_t *object = json_object();

	json_put(object, "key", json_key(spec->fields, &entry->key));
	json_put(object, "action", json_action(entry_action(entry, spec)));
	json_put(object, "timeout",
		 entry->timeout && entry->timeout != CUCKOO_TIMEOUT_NEVER ?
			 json_integer(entry->timeout) :
			 json_null());
	json_put(object, "comment", json_text(entry->comment));
	if (spec->flags & CUCKOO_SET_COUNTERS) {
		json_put(object, "packets", json_count(entry->packets));
		json_put(object, "bytes", json_count(entry->bytes));
	}
	return object;
}

static void print_line(json_t *value)
{
	json_dumpf(value, stdout, JSON_REAL_PRECISION(6) | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}

void reply_put(const char *name, json_t *value)
{
	if (!reply)
		reply = json_object();
	json_put(reply, name, value);
}

void reply_changed(bool changed)
{
	if (changed || !json_object_get(reply, "changed"))
		reply_put("changed", json_boolean(changed));
}

void json_print(json_t *value)
{
	if (!gathering) {
		print_line(value);
		return;
	}
	if (!json_object_get(reply, "results"))
		reply_put("results", json_array());
	json_add(json_object_get(reply, "results"), value);
}

void reply_merge(json_t *object)
{
	reply = reply ?: json_object();
	if (json_object_update(reply, object))
		allocated(NULL);
	json_decref(object);
}

void reply_gather(bool gather)
{
	gathering = gather;
}

void reply_end(bool print)
{
	if (gathering)
		return;
	if (print && reply)
		print_line(reply);
	else
		json_decref(reply);
	reply = NULL;
}
