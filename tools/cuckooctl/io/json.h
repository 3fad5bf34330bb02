/* SPDX-License-Identifier: GPL-2.0 */
/* --json, on Jansson. Whatever takes a value takes over its reference. */
#ifndef CUCKOOCTL_JSON_H
#define CUCKOOCTL_JSON_H

#include <jansson.h>
#include "text/text.h"

/* These two exit when there is no memory. */
void json_put(json_t *object, const char *name, json_t *value);
void json_add(json_t *array, json_t *value);

/* Null for NULL or "". Control characters and what is not UTF-8 become \xNN. */
json_t *json_text(const char *text);
/* For what a user can set to any 64 bits: Jansson's integers are signed. */
json_t *json_count(uint64_t count);
json_t *json_action(const struct cuckoo_action *action);
json_t *json_key(const __u8 *fields, const struct key *key);
/* Its key, action, timeout and comment, and in a set with counters its counts. */
json_t *json_entry(const struct cuckoo_spec *spec, const struct entry *entry);

/* Prints one line of an output that may have many. */
void json_print(json_t *value);

/*
 * The one object that answers a command. It is printed at the end, with --json, so
 * these need not ask whether it is wanted.
 */
void reply_put(const char *name, json_t *value);
/* Whatever may change something calls this; "changed" is true if any call said so. */
void reply_changed(bool changed);
void reply_merge(json_t *object);
/* Meanwhile the reply does not end, and its "results" take what would be printed. */
void reply_gather(bool gather);
void reply_end(bool print);

#endif
