// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include "client/tree.h"
#include "commands/attach.h"
#include "commands/define.h"
#include "commands/description.h"
#include "commands/script.h"

/* Of lines, and of keys on add lines: those wait in memory, as lists do not. */
#define DESCRIPTION_MAX 1000000

static int name_order(const void *a, const void *b)
{
	return strcmp(((const struct described_set *)a)->name,
		      ((const struct described_set *)b)->name);
}

struct described_set *description_find(const struct description *file,
				       const char *set)
{
	return tree_find(&file->names, &(struct described_set){ set },
			 name_order);
}

static int fail_not_created(const char *set)
{
	return fail(
		"no line creates set '%s'; correct the name, or add 'create %s'",
		set, set);
}

static int take_create(struct description *file, const struct args *args,
		       const struct described_line *line)
{
	const struct described_set *twin = description_find(file, args->set);
	struct described_set set = { args->set, line->number };

	if (definition_parse(&set.spec, args))
		return STATUS_ERROR;
	if (twin && !memcmp(&twin->spec, &set.spec, sizeof(set.spec)))
		return 0;
	if (twin)
		return fail(
			"line %" PRIu64
			" creates set '%s' with other options; remove one of the two",
			twin->line, set.name);
	if (file->set_count == CUCKOO_SETS_MAX)
		return fail("'%s' is one set over the limit of %d; remove some",
			    set.name, CUCKOO_SETS_MAX);
	file->sets[file->set_count] = set;
	allocated(tree_add(&file->names, &file->sets[file->set_count++],
			   name_order));
	return 0;
}

static int take_add(struct description *file, const struct args *args,
		    struct described_set *set)
{
	struct args one = *args;

	/* Key by key, since each may be a range of thousands. */
	for (one.count = 1; one.operands < args->operands + args->count;
	     one.operands++) {
		size_t before = set->adds.count;

		if (entries_parse(&set->adds, &one, &set->spec))
			return STATUS_ERROR;
		file->keys += set->adds.count - before;
		if (file->keys > DESCRIPTION_MAX)
			return fail(
				"the add lines have over %s keys; put them in a list, and load that",
				COUNT(DESCRIPTION_MAX));
	}
	return 0;
}

static int take_load(const struct described_line *line,
		     struct described_set *set)
{
	if (args_given(line->load, "append"))
		return fail(
			"the lists of a set add up, and it gets no other entries; leave out '--append'");
	if (args_given(line->load, "dry-run"))
		return fail(
			"'--dry-run' describes no set; leave it out, and use 'cuckooctl apply --check'");
	set->loads = array_grow(set->loads, set->load_count, sizeof(line));
	set->loads[set->load_count++] = line;
	return 0;
}

static int take_attachment(struct description *file,
			   const struct cuckoo_attach *attach,
			   struct described_set *set)
{
	struct attachments *list = &file->attachments;
	struct cuckoo_attach *last = &list->at[list->count];
	const struct cuckoo_attach *twin;

	*last = *attach;
	twin = attachment_index_add(&file->attached, last);
	if (twin != last && !attach_equal(twin, attach))
		return fail(
			"an earlier line attaches %s with other options; to have both, give each its own --name",
			LABEL(attach));
	list->at[twin - list->at].flags |= attach->flags & CUCKOO_ATTACH_FIRST;
	*(attach->flags & CUCKOO_ATTACH_DRY_RUN ? &set->dry_run : &set->live) =
		true;
	if (spec_is_meter(&set->spec) && set->dry_run && set->live)
		return fail(
			"a dry run would spend the tokens of a live attachment of '%s'; give the dry run a meter of its own",
			attach->set.name);
	list->count += twin == last;
	if (list->count > CUCKOO_ATTACHMENTS_MAX)
		return fail(
			"%s is over the limit of %d attachments; remove some",
			LABEL(attach), CUCKOO_ATTACHMENTS_MAX);
	return 0;
}

/* Each line with --first goes ahead of all the lines before it. */
static void place_first(struct attachments *list)
{
	struct attachments placed = {};

	for (size_t i = list->count; i--;)
		if (list->at[i].flags & CUCKOO_ATTACH_FIRST)
			attachments_append(&placed, &list->at[i]);
	for (size_t i = 0; i < list->count; i++)
		if (!(list->at[i].flags & CUCKOO_ATTACH_FIRST))
			attachments_append(&placed, &list->at[i]);
	attachments_free(list);
	*list = placed;
}

static int take_attach(struct description *file, const struct args *args,
		       struct described_set *set)
{
	struct cuckoo_attach attach = attach_line_nth(args, 0);
	const struct described_set *add_to =
		description_find(file, attach.add_to);

	if (attach.add_to[0] && !add_to)
		return fail_not_created(attach.add_to);
	if (attach_refuse(args, &attach, &set->spec,
			  add_to ? &add_to->spec : NULL))
		return STATUS_ERROR;
	for (size_t i = 0; i < attach_line_count(args); i++) {
		attach = attach_line_nth(args, i);
		if (take_attachment(file, &attach, set))
			return STATUS_ERROR;
	}
	return 0;
}

static int take_line(struct description *file, struct described_line *line,
		     const struct args *apply)
{
	struct args passing __cleanup(args_free) = {}, *args = &passing;
	struct described_set *set;

	if (line->command == &command_load) {
		line->load = allocated(calloc(1, sizeof(*args)));
		args = line->load;
	}
	args->force = apply->force;
	args->quiet = apply->quiet;
	args->unfinished = line->unfinished;
	message_set_place(file->name, line->number);
	if (args_parse(args, line->command, line->count, line->words))
		return STATUS_ERROR;
	if (args->help)
		return fail("'--help' describes nothing; remove it");
	if (line->command == &command_create)
		return take_create(file, args, line);

	set = description_find(file, args->set);
	if (!set)
		return fail_not_created(args->set);
	if (line->command == &command_add)
		return take_add(file, args, set);
	return line->load ? take_load(line, set) : take_attach(file, args, set);
}

/* The create lines go first, so that a line may name a set ahead of its own. */
static int take_lines(struct description *file, const struct args *apply,
		      bool creates)
{
	for (size_t i = 0; i < file->line_count; i++)
		if ((file->lines[i].command == &command_create) == creates &&
		    take_line(file, &file->lines[i], apply))
			return STATUS_ERROR;
	return 0;
}

static char **copy_words(char *const *words, int count)
{
	size_t size = count * sizeof(*words);
	char **copy, *text;

	for (int i = 0; i < count; i++)
		size += strlen(words[i]) + 1;
	copy = allocated(malloc(size));
	text = (char *)(copy + count);
	for (int i = 0; i < count; i++) {
		copy[i] = text;
		text = mempcpy(text, words[i], strlen(words[i]) + 1);
	}
	return copy;
}

static int keep_line(struct description *file, const struct script *script)
{
	static const struct command *const commands[] = {
		&command_create, &command_add, &command_load, &command_attach
	};
	struct described_line line = {
		.number = script->line.number,
		.unfinished = script->line.unfinished,
		.count = script->count,
	};

	if (*script->error)
		return fail("%s", script->error);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(script->words[0], commands[i]->name))
			line.command = commands[i];
	if (!line.command)
		return fail(
			"'%s' starts no line of a description; write create, add, load or attach",
			QUOTE(script->words[0]));
	if (file->line_count == DESCRIPTION_MAX)
		return fail(
			"the file has over %s lines; put the keys in a list, and load that",
			COUNT(DESCRIPTION_MAX));
	line.words = copy_words(script->words, script->count);
	file->lines = array_grow(file->lines, file->line_count, sizeof(line));
	file->lines[file->line_count++] = line;
	return 0;
}

int description_read(struct description *file, const char *path,
		     const struct args *apply)
{
	const char *slash = strrchr(path, '/');
	struct script script;
	int status = 0;

	if (script_open(&script, path))
		return STATUS_ERROR;
	/* The trees point into these, so they must not move. */
	file->sets = allocated(calloc(CUCKOO_SETS_MAX, sizeof(*file->sets)));
	file->attachments.at = allocated(calloc(CUCKOO_ATTACHMENTS_MAX + 1,
						sizeof(struct cuckoo_attach)));
	file->name = script.input.name;
	/* A pipe such as /dev/fd/63 has no lists beside it. */
	if (slash && script.input.size)
		file->directory = allocated(strndup(path, slash - path ?: 1));
	while (!status && script_next(&script))
		status = keep_line(file, &script);
	if (!status)
		status = take_lines(file, apply, true) ?:
				 take_lines(file, apply, false);
	script_close(&script);
	attachment_index_free(&file->attached);
	place_first(&file->attachments);
	return status;
}

void description_free(struct description *file)
{
	for (size_t i = 0; i < file->line_count; i++) {
		if (file->lines[i].load)
			args_free(file->lines[i].load);
		free(file->lines[i].load);
		free(file->lines[i].words);
	}
	for (size_t i = 0; i < file->set_count; i++) {
		entries_free(&file->sets[i].adds);
		free(file->sets[i].loads);
	}
	attachments_free(&file->attachments);
	free(file->lines);
	tree_free(file->names);
	free(file->sets);
	free(file->directory);
}
