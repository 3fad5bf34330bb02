// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include "text/model.h"
#include "text/field.h"
#include "util.h"

#define NAME_CHARACTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

const char *name_parse(const char *text, char *name)
{
	size_t length = strlen(text);

	if (!length || length >= CUCKOO_NAME_SIZE || text[0] == '-' ||
	    strspn(text, NAME_CHARACTERS) != length)
		return "is not a set name; use 1 to 31 of A-Z a-z 0-9 _ . - with no - first";
	memset(name, 0, CUCKOO_NAME_SIZE);
	memcpy(name, text, length);
	return NULL;
}

bool spec_takes_prefixes(const struct cuckoo_spec_ext *spec)
{
	return !spec_is_filter(spec) && !spec->fields[1] &&
	       field_in(spec->fields[0], ADDRESS_FIELDS);
}

const char *capacity_parse(const char *text, uint64_t *capacity)
{
	if (number_parse(text, CUCKOO_CAPACITY_MAX, capacity) || !*capacity)
		return "is not a capacity; write a number from 1 to 4000000000";
	return NULL;
}

const char *bits_parse(const char *text, __u32 *bits)
{
	uint64_t number;

	if (number_parse(text, 16, &number) || number < 8 || number % 4)
		return "is not a fingerprint size; write 8, 12 or 16";
	*bits = number;
	return NULL;
}
