// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <libgen.h>
#include "state/description.h"
#include "state/script.h"

/* Of lines, and of keys on add lines: those wait in memory, as lists do not. */
#define DESCRIPTION_MAX 1000000

struct described_set *description_find(const struct description *file,
				       const char *set)
{
	const struct wanted_set *wanted = state_find(file->state, set);

	return wanted ? &file->sets[wanted - file->state->sets] : NULL;
}

static int fail_not_created(const char *set)
{
	return fail(
		"no line creates set '%s'; correct the name, or add 'create %s'",
		set, set);
}

static int take_create(struct description *file, const char *name,
		       const struct cuckoo_spec *spec, uint64_t line)
{
	const struct described_set *twin = description_find(file, name);
	struct wanted_set *wanted;

	if (twin && !memcmp(&twin->spec, spec, sizeof(*spec)))
		return 0;
	if (twin)
		return fail(
			"line %" PRIu64
			" creates set '%s' with other options; remove one of the two",
			twin->line, name);
	wanted = state_add(file->state, name, 0);
	if (!wanted)
		return fail("'%s' is one set over the limit of %d; remove some",
			    name, CUCKOO_SETS_MAX);
	*description_find(file, name) =
		(struct described_set){ wanted, line, *spec };
	return 0;
}

static int take_creates(struct description *file, const struct args *args,
			uint64_t line)
{
	struct cuckoo_spec spec;
	int status = definition_parse(&spec, args);

	for (int i = 0; i <= args->count && !status; i++)
		status = take_create(file, args_set(args, i), &spec, line);
	return status;
}

static int take_add(struct description *file, const struct args *args,
		    struct described_set *set)
{
	struct args one = *args;

	if (args_given(args, "extend"))
		return fail(
			"a description gives each key its time; leave out '--extend'");
	if (meter_refuse(args->set, &set->spec))
		return STATUS_ERROR;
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
	struct state *state = file->state;
	struct cuckoo_attach *last =
		&state->attachments[state->attachment_count];
	const struct cuckoo_attach *twin;

	*last = *attach;
	twin = attachment_index_add(&file->attached, last);
	if (twin != last && !attach_equal(twin, attach))
		return fail(
			"an earlier line attaches %s with other options; to have both, give each its own --name",
			LABEL(attach));
	state->attachments[twin - state->attachments].flags |=
		attach->flags & CUCKOO_ATTACH_FIRST;
	*(attach->flags & CUCKOO_ATTACH_DRY_RUN ? &set->dry_run : &set->live) =
		true;
	if (spec_is_meter(&set->spec) && set->dry_run && set->live)
		return fail(
			"a dry run would spend the tokens of a live attachment of '%s'; give the dry run a meter of its own",
			attach->set.name);
	state->attachment_count += twin == last;
	if (state->attachment_count > CUCKOO_ATTACHMENTS_MAX)
		return fail(
			"%s is over the limit of %d attachments; remove some",
			LABEL(attach), CUCKOO_ATTACHMENTS_MAX);
	return 0;
}

/* Each line with --first goes ahead of all the lines before it. */
static void place_first(struct state *state)
{
	struct cuckoo_attach *all = state->attachments;

	for (size_t i = 1; i < state->attachment_count; i++) {
		struct cuckoo_attach attach = all[i];

		if (attach.flags & CUCKOO_ATTACH_FIRST) {
			memmove(all + 1, all, i * sizeof(*all));
			*all = attach;
		}
	}
}

static int take_attach(struct description *file, const struct args *args)
{
	for (size_t i = 0; i < attach_line_count(args); i++) {
		struct cuckoo_attach attach = attach_line_nth(args, i);
		struct described_set *set =
			description_find(file, attach.set.name);
		const struct described_set *add_to =
			description_find(file, attach.add_to);

		if (!set || (attach.add_to[0] && !add_to))
			return fail_not_created(set ? attach.add_to :
						      attach.set.name);
		if (attach_refuse(args, &attach, &set->spec,
				  add_to ? &add_to->spec : NULL) ||
		    take_attachment(file, &attach, set))
			return STATUS_ERROR;
	}
	return 0;
}

static int take_line(struct description *file, struct described_line *line,
		     const struct args *apply)
{
	struct args passing __cleanup(args_free) = {}, *args = &passing;
	struct described_set *set;

	if (line->verb == VERB_LOAD) {
		line->load = allocated(calloc(1, sizeof(*args)));
		args = line->load;
	}
	args->force = apply->force;
	args->quiet = apply->quiet;
	args->unfinished = line->unfinished;
	message_set_place(file->name, line->number);
	if (args_parse(args, file->verbs[line->verb], line->count, line->words))
		return STATUS_ERROR;
	if (args->help)
		return fail("'--help' describes nothing; remove it");
	if (line->verb == VERB_CREATE)
		return take_creates(file, args, line->number);
	if (line->verb == VERB_ATTACH)
		return take_attach(file, args);

	set = description_find(file, args->set);
	if (!set)
		return fail_not_created(args->set);
	if (line->verb == VERB_ADD)
		return take_add(file, args, set);
	return take_load(line, set);
}

/* The create lines go first, so that a line may name a set ahead of its own. */
static int take_lines(struct description *file, const struct args *apply,
		      bool creates)
{
	for (size_t i = 0; i < file->line_count; i++)
		if ((file->lines[i].verb == VERB_CREATE) == creates &&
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
	struct described_line line = {
		.number = script->line.number,
		.unfinished = script->line.unfinished,
		.count = script->count,
	};

	if (*script->error)
		return fail("%s", script->error);
	while (line.verb < VERBS &&
	       strcmp(script->words[0], file->verbs[line.verb]->name))
		line.verb++;
	if (line.verb == VERBS)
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

/*
 * FNV-1a, never 0. A link at the end of the path is not followed, as it may lead to
 * another file with each release of a configuration.
 */
static __u32 path_hash(const char *path)
{
	char *folder = allocated(strdup(path)),
	     *real = realpath(dirname(folder), NULL);
	const char *slash = strrchr(path, '/');
	DECLARE_BUFFER(whole, 2 * PATH_MAX);
	__u32 hash = 2166136261;

	buffer_printf(&whole, "%s/%s", real ?: folder,
		      slash ? slash + 1 : path);
	for (const char *at = strcmp(path, "-") ? whole.text : path; *at; at++)
		hash = (hash ^ (unsigned char)*at) * 16777619;
	free(real);
	free(folder);
	return hash ?: 1;
}

int description_read(struct description *file, const char *path,
		     const struct args *apply)
{
	struct script script;
	const char *slash;
	int status = 0;

	file->sets = allocated(calloc(CUCKOO_SETS_MAX, sizeof(*file->sets)));
	if (script_open(&script, path))
		return STATUS_ERROR;
	file->name = script.input.name;
	/* A pipe such as /dev/fd/63 has no lists beside it, and no name that lasts. */
	path = file->as ?: script.input.regular ? path : "-";
	file->id = path_hash(path);
	slash = strrchr(path, '/');
	if (slash)
		file->directory = allocated(strndup(path, slash - path ?: 1));
	while (!status && script_next(&script))
		status = keep_line(file, &script);
	status = status				       ?:
			 take_lines(file, apply, true) ?:
			 take_lines(file, apply, false);
	script_close(&script);
	attachment_index_free(&file->attached);
	place_first(file->state);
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
	for_each_described(set, file) {
		entries_free(&set->adds);
		load_free(&set->loaded);
		free(set->loads);
	}
	free(file->lines);
	free(file->sets);
	free(file->directory);
}
