// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "text/saved.h"

static void check_item(const struct saved *saved, enum saved_item item)
{
	const struct cuckoo_define *set = &saved->sets[saved->set_count - 1];
	const struct cuckoo_attach *attach;
	char text[ATTACH_TEXT_MAX];

	switch (item) {
	case SAVED_SET:
		assert(!name_parse(set->set.name, text) && set->spec.fields[0]);
		break;
	case SAVED_NOTE:
		assert(!saved->note.source[CUCKOO_TEXT_SIZE - 1]);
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
		attach = &saved->attachments[saved->attachment_count - 1];
		set = saved_find(saved, attach->set.name);
		assert(set && !attach_conflict(attach, &set->spec));
		check_printable(attach_format(text, attach));
		check_printable(dev_format(text, attach->dev));
	}
}

static bool restores(const uint8_t *data, size_t size)
{
	static struct saved saved;
	FILE *in = fuzz_open(data, size);
	enum saved_item item;

	memset(&saved, 0, sizeof(saved));
	assert(saved_open(&saved, in));
	while (item = saved_next(&saved),
	       item != SAVED_END && item != SAVED_ERROR)
		check_item(&saved, item);
	saved_close(&saved);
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
