// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "io/device.h"
#include "state/line.h"
#include "text/field.h"
#include "text/range.h"
#include "trace/guard.h"
#include "trace/route.h"

static int check_kind(const struct args *args)
{
	if (!args_given(args, "filter")) {
		if (args_given(args, "capacity") || args_given(args, "bits"))
			return fail(
				"'%s' is for filters, and an exact set needs no size; leave it out, or add --filter",
				args_given(args, "bits") ? "--bits" :
							   "--capacity");
		return 0;
	}
	if (args_given(args, "limit"))
		return fail(
			"a filter has no '--limit'; give its size with --capacity");
	if (!args_given(args, "capacity"))
		return fail(
			"a filter cannot grow; say with --capacity how many keys it must hold");
	return 0;
}

int definition_check(const struct cuckoo_spec *spec)
{
	const char *fault = spec_check(spec);

	return fault ? fail("%s", fault) : 0;
}

int definition_parse(struct cuckoo_spec *spec, const struct args *args)
{
	*spec = *(struct cuckoo_spec *)args->values;
	if (spec_is_meter(spec) && !spec->limit && args_given(args, "limit"))
		return definition_check(spec);
	spec_complete(spec);
	return check_kind(args) ?: definition_check(spec);
}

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

int meter_refuse(const char *set, const struct cuckoo_spec *spec)
{
	if (!spec_is_meter(spec))
		return 0;
	return fail(
		"the keys of meter '%s' come from packets; spare a sender with an accept set ahead of it",
		set);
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
	if (cleared && key_is_wide(&range.first))
		return fail("'%s' " WIDE_WITH_HOST_BITS, QUOTE(text));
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

void attach_line_init(void *line)
{
	attach_init(&((struct attach_line *)line)->attach);
}

static const char *add_dev(struct attach_line *line, const char *dev)
{
	for (size_t i = 0; i < line->dev_count; i++)
		if (!strcmp(line->devs[i], dev))
			return NULL;
	if (line->dev_count == ARRAY_SIZE(line->devs))
		return "is over the limit of 1024 attachments; put the device in the set's key";
	return dev_parse(dev, line->devs[line->dev_count++]);
}

/* Commas part the names, unless a device really has one in its name. */
static const char *parse_devs(void *line, const char *text)
{
	const char *fault;

	if (strchr(text, ',') && link_index(text))
		return add_dev(line, text);
	do {
		size_t length = strcspn(text, ",");
		DECLARE_BUFFER(dev, TEXT_MAX);

		buffer_put(&dev, text, length);
		fault = add_dev(line, dev.text);
		text += length;
	} while (!fault && *text++);
	return fault;
}

size_t attach_line_count(const struct args *args)
{
	const struct attach_line *line = args->values;

	return (args->count + 1) * (line->dev_count ?: 1);
}

struct cuckoo_attach attach_line_nth(const struct args *args, size_t index)
{
	const struct attach_line *line = args->values;
	struct cuckoo_attach attach = line->attach;
	size_t devs = line->dev_count ?: 1, set = index / devs;

	/* Each goes ahead of those before it, so this leaves them in the order given. */
	if (attach.flags & CUCKOO_ATTACH_FIRST)
		set = args->count - set;
	attach.set = nfcuckoo_target(args_set(args, set), 0);
	memcpy(attach.dev, line->devs[index % devs], sizeof(attach.dev));
	return attach;
}

/* iptables and nftables take these for patterns. */
static const char *dev_mistake(const char *dev)
{
	if (!strpbrk(dev, "*+?") || link_index(dev))
		return NULL;
	return "--dev takes names, and no pattern; list the devices with commas, or put 'dev' in the set's key";
}

int attach_refuse(const struct args *args, const struct cuckoo_attach *attach,
		  const struct cuckoo_spec *spec,
		  const struct cuckoo_spec *add_to)
{
	const char *fault = attach_conflict(attach, spec)  ?:
				    attach_mistake(attach) ?:
				    dev_mistake(attach->dev);

	if (fault)
		return fail("cannot attach %s: %s", LABEL(attach), fault);
	if (attach->add_to[0])
		fault = attach_add_to_conflict(attach, add_to);
	if (fault)
		return fail("cannot attach %s with --add-to %s: %s",
			    LABEL(attach), attach->add_to, fault);
	return args->force ? 0 : guard_miss(attach, spec);
}

#define IN_LINE(member) OPTION_AT(struct attach_line, member)

const struct option_row attach_line_options[] = {
	{ "hook", .from = attach_options, IN_LINE(attach) },
	{ "dev", "DEVICE,...", "only at these devices, with an attachment each",
	  parse_devs, .traits = OPTION_REPEATS },
	{ .from = attach_options, IN_LINE(attach) },
	{ "first", NULL, "run before the other sets there",
	  IN_LINE(attach.flags), .bit = CUCKOO_ATTACH_FIRST },
	{}
};
