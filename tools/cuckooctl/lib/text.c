// SPDX-License-Identifier: GPL-2.0
/* The parsers of text/, for the structures of the ABI. */
#include <assert.h>
#include <errno.h>
#include <nfcuckoo.h>
#include "text/field.h"
#include "text/model.h"
#include "text/word.h"

static_assert(NFCUCKOO_KEY_SIZE == TEXT_MAX, "key_format() fills that much");

static int judge(const char *fault, const char **why)
{
	if (why)
		*why = fault;
	return fault ? -EINVAL : 0;
}

int nfcuckoo_key_parse(struct cuckoo_entry_ext *entry,
		       const struct cuckoo_spec *spec, const char *text,
		       const char **why)
{
	struct key key;
	bool cleared;
	const char *fault = key_parse(
		text, spec->fields, spec_takes_prefixes(spec), &key, &cleared);

	if (!fault && cleared)
		fault = "has host bits set; write the first address of the prefix";
	if (!fault)
		key_export(&entry->base.key, entry->dev, &key);
	return judge(fault, why);
}

void nfcuckoo_key_cut(struct cuckoo_entry_ext *entry,
		      const struct cuckoo_spec *spec)
{
	struct key key = key_import(&entry->base.key, entry->dev);

	key_cut(&key, spec);
	key_export(&entry->base.key, entry->dev, &key);
}

const char *nfcuckoo_key_format(char *out, const struct cuckoo_spec *spec,
				const struct cuckoo_entry_ext *entry)
{
	struct key key = key_import(&entry->base.key, entry->dev);

	return key_format(out, spec->fields, &key);
}

static const char *parse_words(const struct option_row *table, void *object,
			       const char *text)
{
	DECLARE_BUFFER(copy, BUFFER_LINE);
	const char *fault = NULL, *word;
	char *rest = copy.text;
	uint64_t seen = 0;

	if (strlen(text) >= copy.size)
		return "is longer than any options can be; check it";
	buffer_add(&copy, text);
	while (!fault && (word = word_next(&rest, false)))
		fault = options_read(table, object, word, &seen);
	return fault;
}

int nfcuckoo_spec_parse(struct cuckoo_spec *spec, const char *text,
			const char **why)
{
	const char *fault;

	*spec = (struct cuckoo_spec){};
	fault = parse_words(spec_options, spec, text);
	spec_complete(spec);
	return judge(fault ?: spec_check(spec), why);
}

int nfcuckoo_attach_parse(struct cuckoo_attach *attach, const char *set,
			  const char *text, const char **why)
{
	attach_init(attach);
	return judge(name_parse(set, attach->set.name) ?:
			     parse_words(attach_options, attach, text),
		     why);
}
