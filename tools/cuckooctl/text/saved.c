// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include "text/saved.h"
#include "util.h"

#define BLANKS " \t"
#define DATE_FORMAT "%Y-%m-%dT%H:%M:%SZ"
#define CUT_OFF \
	"the file is cut off before its 'end' line; restore a whole copy"

/* Parses the word @name, or @name=@value. A bare word has an empty @value. */
typedef const char *(*attribute_parser)(struct saved *saved, const char *name,
					const char *value);

static const char unknown[] = "does not belong on this line; remove it";

static __printf(2, 3) bool refuse(struct saved *saved, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(saved->error, sizeof(saved->error), format, args);
	va_end(args);
	return false;
}

/* Passes if there is no @fault. */
static bool judge(struct saved *saved, const char *word, const char *fault)
{
	char quoted[TEXT_MAX];

	return !fault || refuse(saved, "'%s' %s",
				text_quote(quoted, word, strlen(word)), fault);
}

/* Returns an empty word at the end of the line. */
static char *next_word(struct saved *saved)
{
	char *word = saved->line.text + strspn(saved->line.text, BLANKS);
	char *end = word + strcspn(word, BLANKS);

	saved->line.text = end + !!*end;
	*end = '\0';
	return word;
}

static bool read_attributes(struct saved *saved, attribute_parser parse)
{
	for (char *name; *(name = next_word(saved));) {
		char *equals = strchrnul(name, '='), was = *equals;
		const char *fault;

		*equals = '\0';
		fault = parse ? parse(saved, name, equals + !!was) : unknown;
		*equals = was;
		if (!judge(saved, name, fault))
			return false;
	}
	return true;
}

size_t date_format(char *out, int64_t date)
{
	time_t seconds = date;
	struct tm parts;

	return strftime(out, TEXT_MAX, DATE_FORMAT, gmtime_r(&seconds, &parts));
}

static const char *date_parse(const char *text, int64_t *date)
{
	char again[TEXT_MAX];
	struct tm parts = {};

	if (strptime(text, DATE_FORMAT, &parts)) {
		*date = timegm(&parts);
		date_format(again, *date);
		if (!strcmp(text, again))
			return NULL;
	}
	return "is not a date; write it as 2030-01-31T12:00:00Z";
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool hex_parse(const char *text, __u8 *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++, text += 2) {
		int high = hex_digit(text[0]);
		int low = high < 0 ? -1 : hex_digit(text[1]);

		if (low < 0)
			return false;
		bytes[i] = high << 4 | low;
	}
	return true;
}

static const char *count_parse(const char *text, uint64_t max, __u64 *count)
{
	uint64_t number = 0;
	const char *fault = number_parse(text, max, &number);

	*count = number;
	return fault;
}

static const char *header_attribute(struct saved *saved, const char *name,
				    const char *value)
{
	return strcmp(name, "date") ? unknown : date_parse(value, &saved->date);
}

static struct cuckoo_spec_ext *last_spec(struct saved *saved)
{
	return saved->set_count ? &saved->sets[saved->set_count - 1].spec :
				  NULL;
}

static const char *common_attribute(struct cuckoo_spec_ext *spec,
				    const char *name, const char *value)
{
	if (!strcmp(name, "key"))
		return fields_parse(value, spec->fields);
	if (!strcmp(name, "action"))
		return action_parse(value, &spec->action);
	return unknown;
}

static const char *set_attribute(struct saved *saved, const char *name,
				 const char *value)
{
	struct cuckoo_spec_ext *spec = last_spec(saved);

	if (!strcmp(name, "timeout")) {
		const char *fault = duration_parse(value, &spec->timeout);

		if (spec->timeout == CUCKOO_TIMEOUT_NEVER)
			spec->timeout = 0;
		return fault;
	}
	if (!strcmp(name, "limit"))
		return count_parse(value, INT64_MAX, &spec->limit);
	if (!strcmp(name, "counters") && !*value) {
		spec->flags |= CUCKOO_SET_COUNTERS;
		return NULL;
	}
	return common_attribute(spec, name, value);
}

static const char *filter_attribute(struct saved *saved, const char *name,
				    const char *value)
{
	struct cuckoo_spec_ext *spec = last_spec(saved);

	if (!strcmp(name, "capacity")) {
		uint64_t capacity = 0;
		const char *fault = capacity_parse(value, &capacity);

		spec->limit = capacity;
		return fault;
	}
	if (!strcmp(name, "bits"))
		return bits_parse(value, &spec->bits);
	if (!strcmp(name, "size"))
		return number_parse(value, INT64_MAX, &saved->size);
	if (!strcmp(name, "hash")) {
		saved->named_hash = !strcmp(value, SAVED_HASH);
		return saved->named_hash ?
			       NULL :
			       "is not this version's hash; load the filter from its list";
	}
	if (!strcmp(name, "seed")) {
		saved->seeded = strlen(value) == 2 * SAVED_SEED_SIZE &&
				hex_parse(value, saved->seed, SAVED_SEED_SIZE);
		return saved->seeded ?
			       NULL :
			       "is not a seed of 32 hexadecimal digits; restore an unedited copy";
	}
	return common_attribute(spec, name, value);
}

const struct cuckoo_define_ext *saved_find(const struct saved *saved,
					   const char *name)
{
	for (size_t i = 0; i < saved->set_count; i++)
		if (!strcmp(saved->sets[i].set.name, name))
			return &saved->sets[i];
	return NULL;
}

static bool define(struct saved *saved, __u32 flags, attribute_parser parse)
{
	struct cuckoo_define_ext set = {
		.spec.fields = { CUCKOO_FIELD_SADDR },
		.spec.action.type = CUCKOO_ACTION_DROP,
		.spec.flags = flags,
	};
	const char *name = next_word(saved);

	if (!judge(saved, name, name_parse(name, set.set.name)))
		return false;
	if (saved_find(saved, name))
		return judge(saved, name, "is defined twice; remove one");
	if (saved->attachment_count)
		return judge(
			saved, name,
			"comes after an attachment; move the 'attach' lines to the end");
	if (saved->set_count == CUCKOO_SETS_MAX)
		return judge(saved, name,
			     "is one set over the limit of 1024; remove some");
	saved->sets[saved->set_count++] = set;
	saved->size = 0;
	saved->offset = 0;
	return read_attributes(saved, parse);
}

static bool read_set(struct saved *saved)
{
	return define(saved, 0, set_attribute);
}

static bool read_filter(struct saved *saved)
{
	saved->named_hash = false;
	saved->seeded = false;
	if (!define(saved, CUCKOO_SET_FILTER, filter_attribute))
		return false;
	if (last_spec(saved)->limit && last_spec(saved)->bits && saved->size &&
	    saved->named_hash && saved->seeded)
		return true;
	return refuse(
		saved,
		"a filter needs capacity=, bits=, hash=, seed= and size=; restore an unedited copy");
}

static const char *entry_attribute(struct saved *saved, const char *name,
				   const char *value)
{
	bool counters = last_spec(saved)->flags & CUCKOO_SET_COUNTERS;

	if (!strcmp(name, "action"))
		return action_parse(value, &saved->entry.action);
	if (!strcmp(name, "expires"))
		return date_parse(value, &saved->expires);
	if (counters && !strcmp(name, "packets"))
		return count_parse(value, UINT64_MAX, &saved->entry.packets);
	if (counters && !strcmp(name, "bytes"))
		return count_parse(value, UINT64_MAX, &saved->entry.bytes);
	return unknown;
}

static bool read_entry(struct saved *saved)
{
	const struct cuckoo_spec_ext *spec = last_spec(saved);
	const char *key = next_word(saved), *fault;
	bool cleared = false;

	if (!spec || spec_is_filter(spec) || saved->attachment_count)
		return judge(saved, "entry",
			     "belongs to no set; move it under a 'set' line");
	saved->entry = (struct entry){};
	saved->expires = SAVED_NEVER;
	fault = key_parse(key, spec->fields, spec_takes_prefixes(spec),
			  &saved->entry.key, &cleared);
	if (!fault && cleared)
		fault = "has host bits set; write the first address of the prefix";
	return judge(saved, key, fault) &&
	       read_attributes(saved, entry_attribute);
}

static bool read_data(struct saved *saved)
{
	const char *digits = next_word(saved);
	size_t length = strlen(digits);

	if (!length || length % 2 || length / 2 > SAVED_DATA_MAX ||
	    !hex_parse(digits, saved->data, length / 2))
		return judge(
			saved, digits,
			"is not 1 to 4096 bytes in hexadecimal; restore an unedited copy");
	if (length / 2 > saved->size - saved->offset)
		return judge(
			saved, "data",
			"is more than a filter's size= allows; restore an unedited copy");
	saved->length = length / 2;
	return read_attributes(saved, NULL);
}

/* Undoes dev_format(). */
static const char *dev_parse(struct cuckoo_attach_ext *attach, const char *text)
{
	__u8 dev[CUCKOO_DEV_SIZE + 1] = "";

	for (size_t i = 0; *text && i < CUCKOO_DEV_SIZE; i++) {
		if (*text != '\\')
			dev[i] = *text++;
		else if (text[1] == 'x' && hex_parse(text + 2, &dev[i], 1) &&
			 dev[i])
			text += strlen("\\xNN");
		else
			return "has a stray backslash; write it as \\x5c";
	}
	return attach_parse(attach, "dev", (char *)dev);
}

static const char *attach_attribute(struct saved *saved, const char *name,
				    const char *value)
{
	struct cuckoo_attach_ext *attach =
		&saved->attachments[saved->attachment_count];

	if (!strcmp(name, "dry-run") && !*value) {
		attach->flags |= CUCKOO_ATTACH_DRY_RUN;
		return NULL;
	}
	if (!strcmp(name, "dev"))
		return dev_parse(attach, value);
	return attach_parse(attach, name, value);
}

static bool read_attach(struct saved *saved)
{
	const char *name = next_word(saved), *fault;
	const struct cuckoo_define_ext *set = saved_find(saved, name);
	struct cuckoo_attach_ext *attach;

	if (!set)
		return judge(
			saved, name,
			"is not a set of this file; remove the attachment");
	if (saved->attachment_count == CUCKOO_ATTACHMENTS_MAX)
		return judge(
			saved, name,
			"has an attachment over the limit of 1024; remove some");
	attach = &saved->attachments[saved->attachment_count];
	attach_init(attach);
	attach->set = set->set;
	if (!read_attributes(saved, attach_attribute))
		return false;

	fault = attach_check(attach, set->spec.fields);
	if (fault)
		return refuse(saved, "cannot attach '%s': %s", name, fault);
	for (size_t i = 0; i < saved->attachment_count; i++)
		if (attach_same(&saved->attachments[i], attach))
			return judge(
				saved, name,
				"is attached twice at this hook and device; remove one");
	saved->attachment_count++;
	return true;
}

/* The first word of the next line that is no comment, or NULL at the end. */
static const char *next_line(struct saved *saved)
{
	for (;;) {
		enum line_result result = line_read(&saved->line, saved->in);
		const char *word;

		if (result == LINE_BAD)
			refuse(saved, "%s", saved->line.fault);
		else if (result == LINE_END && ferror(saved->in))
			refuse(saved, "cannot read on: %s", strerror(errno));
		if (result != LINE_READ)
			return NULL;
		word = next_word(saved);
		if (*word && *word != '#')
			return word;
	}
}

static bool read_end(struct saved *saved)
{
	const char *word;

	if (!read_attributes(saved, NULL))
		return false;
	word = next_line(saved);
	if (word)
		return judge(saved, word,
			     "comes after 'end'; restore one state at a time");
	return !*saved->error;
}

/* As next_line(), where the file must go on. */
static const char *next_needed_line(struct saved *saved)
{
	const char *word = next_line(saved);

	if (*saved->error)
		return NULL;
	if (word && (!saved->line.unfinished || !strcmp(word, "end")))
		return word;
	refuse(saved, CUT_OFF);
	return NULL;
}

static bool read_header(struct saved *saved)
{
	const char *word = next_line(saved);

	if (!word)
		return !*saved->error &&
		       refuse(saved,
			      "the file is empty; restore what 'cuckooctl save' wrote");
	if (strcmp(word, SAVED_MAGIC))
		return judge(
			saved, word,
			"does not start a saved state; for a list use 'cuckooctl load', and for ipset's output 'cuckooctl import'");
	if (saved->line.unfinished)
		return refuse(saved, CUT_OFF);
	word = next_word(saved);
	if (strcmp(word, SAVED_VERSION))
		return judge(
			saved, word,
			"is a format version that this tool does not know; use the cuckooctl that saved it");
	return read_attributes(saved, header_attribute);
}

enum saved_item saved_next(struct saved *saved)
{
	static const struct {
		const char *word;
		bool (*read)(struct saved *saved);
		enum saved_item item;
	} kinds[] = {
		{ "entry", read_entry, SAVED_ENTRY },
		{ "data", read_data, SAVED_DATA },
		{ "set", read_set, SAVED_SET },
		{ "filter", read_filter, SAVED_SET },
		{ "attach", read_attach, SAVED_ATTACH },
		{ "end", read_end, SAVED_END },
	};
	const char *word;

	if (!saved->line.number && !read_header(saved))
		return SAVED_ERROR;
	saved->offset += saved->length;
	saved->length = 0;
	word = next_needed_line(saved);
	if (!word)
		return SAVED_ERROR;
	if (saved->offset < saved->size && strcmp(word, "data")) {
		judge(saved, saved->sets[saved->set_count - 1].set.name,
		      "has less data than its size= says; restore a whole copy");
		return SAVED_ERROR;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(word, kinds[i].word))
			return kinds[i].read(saved) ? kinds[i].item :
						      SAVED_ERROR;
	judge(saved, word,
	      "starts no line of a saved state; write set, entry, filter, data, attach or end");
	return SAVED_ERROR;
}
