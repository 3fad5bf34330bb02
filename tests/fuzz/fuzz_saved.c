// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "state/saved.h"

static void check_item(const struct saved *saved, enum saved_item item)
{
	const struct cuckoo_edit *set = (const void *)saved->set;
	const struct cuckoo_attach *attach;
	char text[ATTACH_TEXT_MAX];

	switch (item) {
	case SAVED_SET:
		assert(!name_parse(set->set.name, text) && set->spec.fields[0]);
		break;
	case SAVED_ENTRY:
		assert(!spec_is_filter(&set->spec));
		check_entry(set->spec.fields, true, &saved->entry);
		break;
	case SAVED_DATA:
		assert(spec_is_filter(&set->spec) &&
		       saved->offset + saved->length <= saved->size);
		break;
	default:
		attach = &saved->state
				  ->attachments[saved->state->attachment_count -
						1];
		set = (const void *)state_find(saved->state, attach->set.name);
		assert(set && !attach_conflict(attach, &set->spec));
		check_printable(attach_format(text, attach));
		check_printable(dev_format(text, attach->dev));
	}
}

static bool restores(const uint8_t *data, size_t size)
{
	static struct state state;
	struct saved saved = {};
	FILE *in = fuzz_open(data, size);
	enum saved_item item;

	state.set_count = 0;
	state.attachment_count = 0;
	state.names = NULL;
	assert(saved_open(&saved, &state, in));
	while (item = saved_next(&saved),
	       item != SAVED_END && item != SAVED_ERROR)
		check_item(&saved, item);
	saved_close(&saved);
	state_free(&state);
	fclose(in);
	assert((item == SAVED_END) == !saved.error[0]);
	check_printable(saved.error);
	return item == SAVED_END;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end;

	if (!restores(data, size))
		return 0;
	/* Cut off before its end marker, it is refused. */
	end = memmem(data, size, "end", 3);
	assert(end && !restores(data, end - data) &&
	       !restores(data, (end - data) / 2));
	return 0;
}
