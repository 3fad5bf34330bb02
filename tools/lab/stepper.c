// SPDX-License-Identifier: GPL-2.0
/*
 * Type keys into a tiny table, and watch cuckoo_table.c place them. Each picture
 * is of the real array, drawn from the hook between two evictions.
 *
 * usage: [SEED=N] stepper
 */
#include <unistd.h>

#include "core/shard.h"
#include "shim.h"
#include "util.h"

#define NAME_MAX_LENGTH 8
#define WORDS (NAME_MAX_LENGTH / sizeof(u32))
#define FIRST_WAY_BUCKETS 4
#define KEYS_MAX 64 /* more would not fit a screen */
#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:"

/* A key is its name, padded with zeros. */
#define NAME "%.8s"
#define name_of(key) ((const char *)(key))

static struct cuckoo_table *table;
static struct cuckoo_path *taking; /* the path that an add is walking back */
static bool terminal;

static u32 slots(void)
{
	return cuckoo_array_capacity(&table->shards[0].array);
}

static const struct cuckoo_array *array(void)
{
	return slots() ? &table->shards[0].array : NULL;
}

static const u32 *key_at(u32 index)
{
	if (!cuckoo_array_tag(array(), index))
		return NULL;
	return cuckoo_array_slot(array(), index);
}

static struct cuckoo_candidates home_of(const u32 *key)
{
	struct cuckoo_candidates candidates;

	cuckoo_array_candidates(
		array(), cuckoo_hash(&table->secret, key, WORDS), &candidates);
	return candidates;
}

/* The way's letter and the row, as in B3. Two results are good at a time. */
static const char *label(u32 bucket)
{
	static char labels[2][16];
	static unsigned int turn;
	char *text = labels[turn++ % 2];

	sprintf(text, "%c%u", 'A' + bucket / array()->way_buckets,
		bucket % array()->way_buckets);
	return text;
}

static void draw_slot(u32 index, bool marked)
{
	const u32 *key = key_at(index);
	bool colour = marked && terminal && !getenv("NO_COLOR");

	printf("%s%c%-8.8s%c%s", colour ? "\033[7m" : "", marked ? '>' : '[',
	       key ? name_of(key) : "", marked ? '<' : ']',
	       colour ? "\033[m" : "");
}

static void draw(u32 marked)
{
	if (!array()) {
		puts("The table is empty.");
		return;
	}
	putchar('\n');
	for (u32 row = 0; row < array()->way_buckets; row++) {
		for (u32 way = 0; way < CUCKOO_WAYS; way++) {
			u32 bucket = way * array()->way_buckets + row;
			u32 first = bucket * CUCKOO_SLOTS;

			printf("%6s ", label(bucket));
			for (u32 i = first; i < first + CUCKOO_SLOTS; i++)
				draw_slot(i, i == marked);
		}
		putchar('\n');
	}
	printf("    %u of %u slots in use\n\n", array()->count, slots());
}

static void wait_for_enter(void)
{
	int c;

	if (!terminal)
		return;
	printf("(Enter for the next step) ");
	fflush(stdout);
	do
		c = getchar();
	while (c != '\n' && c != EOF);
}

void shim_pause(int where)
{
	u32 bucket, index;

	if (where != CUCKOO_PAUSE_MOVE || !taking)
		return;
	bucket = taking->at.bucket;
	index = bucket * CUCKOO_SLOTS + taking->slot;
	cuckoo_path_back(taking);
	printf(NAME " moves from %s to %s.\n", name_of(key_at(index)),
	       label(taking->at.bucket), label(bucket));
	draw(index);
	wait_for_enter();
}

static u32 index_of(const u32 *key)
{
	struct cuckoo_candidates candidates = home_of(key);

	return cuckoo_array_find(array(), &candidates, key, WORDS);
}

/* Where the first key in @bucket would go next. */
static u32 onward(u32 bucket)
{
	struct cuckoo_candidates candidates =
		home_of(key_at(bucket * CUCKOO_SLOTS));

	return candidates
		.buckets[(bucket / array()->way_buckets + 1) % CUCKOO_WAYS];
}

/* With no path, every bucket on the way is full, so this must meet itself. */
static void tell_cycle(u32 bucket)
{
	bool *seen = zalloc(slots(), sizeof(*seen));

	printf("   ");
	for (; !seen[bucket]; bucket = onward(bucket)) {
		seen[bucket] = true;
		printf(" %s (" NAME ") ->", label(bucket),
		       name_of(key_at(bucket * CUCKOO_SLOTS)));
	}
	printf(" %s again: a cycle\n", label(bucket));
	free(seen);
}

static void tell_path(struct cuckoo_path path)
{
	u32 bucket = path.at.bucket;

	if (cuckoo_path_back(&path)) {
		tell_path(path);
		printf(" (" NAME ") ->",
		       name_of(key_at(path.at.bucket * CUCKOO_SLOTS +
				      path.slot)));
	}
	printf(" %s", label(bucket));
}

static void tell_plan(const u32 *key, int plan, const struct cuckoo_path *path)
{
	struct cuckoo_candidates candidates = home_of(key);

	printf(NAME " may live in", name_of(key));
	for (u32 way = 0; way < CUCKOO_WAYS; way++)
		printf("%s %s", way ? " or" : "",
		       label(candidates.buckets[way]));
	puts(".");
	if (plan == CUCKOO_INSERT_GROW) {
		puts("Every slot is in use, so the table must grow.");
	} else if (plan == CUCKOO_INSERT_NO_PATH) {
		puts("No chain of evictions ends in a free slot:");
		for (u32 way = 0; way < CUCKOO_WAYS; way++)
			tell_cycle(candidates.buckets[way]);
	} else if (path->at.from != CUCKOO_HOP_ROOT) {
		printf("There is no room, but there is a path, taken from its free end:\n   ");
		tell_path(*path);
		puts(" (free)");
	} else {
		return;
	}
	wait_for_enter();
}

static void add(const u32 *key)
{
	const struct cuckoo_array *before = array();
	struct cuckoo_path path = {};
	struct cuckoo_value value = {};
	struct cuckoo_cursor cursor;
	u64 salt = before ? before->salt : 0;
	u32 had = slots();
	int plan;

	if (before && before->count >= KEYS_MAX) {
		printf("%u keys is all that the stepper draws. Delete some.\n",
		       KEYS_MAX);
		return;
	}
	if (cuckoo_table_seek(table, key, &cursor, &value)) {
		printf(NAME " is there already.\n", name_of(key));
		goto out;
	}
	plan = cuckoo_cursor_plan(&cursor, &path);
	if (plan < 0)
		errx(2, "%s", strerror(-plan));
	if (before)
		tell_plan(key, plan, &path);
	taking = plan == CUCKOO_INSERT_PLACE ? &path : NULL;
	if (cuckoo_cursor_store(&cursor, &value))
		errx(2, "the table could not be rebuilt");
	taking = NULL;
	if (before && before->salt != salt)
		printf("It is rebuilt with a new salt%s, so every key has new buckets.\n",
		       slots() > had ? " and more room" : "");
	printf(NAME " goes into %s.\n", name_of(key),
	       label(index_of(key) / CUCKOO_SLOTS));
out:
	cuckoo_cursor_leave(&cursor);
	cuckoo_path_free(&path);
	draw(index_of(key));
}

static void del(const u32 *key)
{
	u32 had = slots();

	printf(NAME " %s.\n", name_of(key),
	       table_del(table, key) ? "is deleted" : "is not there");
	if (array() && slots() < had)
		puts("The table was sparse, and is rebuilt smaller.");
	draw(CUCKOO_NOWHERE);
}

/* A node for each bucket, and an arrow from each key's to its others. */
static void write_graph(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file) {
		warn("cannot write the graph");
		return;
	}
	fputs("digraph cuckoo {\n\trankdir=LR;\n\tnode [shape=box];\n", file);
	for (u32 index = 0; index < slots(); index++) {
		u32 bucket = index / CUCKOO_SLOTS;
		const u32 *key = key_at(index);
		struct cuckoo_candidates candidates;

		fprintf(file, "\t%s%s;\n", label(bucket),
			key ? " [style=filled]" : "");
		if (!key)
			continue;
		candidates = home_of(key);
		for (u32 way = 0; way < CUCKOO_WAYS; way++)
			if (candidates.buckets[way] != bucket)
				fprintf(file,
					"\t%s -> %s [label=\"" NAME "\"];\n",
					label(bucket),
					label(candidates.buckets[way]),
					name_of(key));
	}
	fputs("}\n", file);
	if (fclose(file))
		warn("cannot write the graph");
	else
		puts("Written. To draw it: dot -Tsvg -O FILE");
}

static void help(void)
{
	printf("A cuckoo table with %u ways and %u slot%s in a bucket.\n"
	       "  KEY...      adds keys, such as: ant bee cat dog eel fox\n"
	       "  -KEY...     deletes them\n"
	       "  /show       draws the table\n"
	       "  /dot FILE   writes the cuckoo graph for Graphviz\n"
	       "  /quit       leaves, as Ctrl-D does\n",
	       CUCKOO_WAYS, CUCKOO_SLOTS, CUCKOO_SLOTS > 1 ? "s" : "");
}

static void change(const char *word)
{
	const char *name = word + (*word == '-');
	size_t length = strspn(name, NAME_CHARACTERS);
	u32 key[WORDS] = {};

	if (!length || length > NAME_MAX_LENGTH || name[length]) {
		printf("A key is 1 to %u letters, digits, '_', '.' and ':'.\n",
		       NAME_MAX_LENGTH);
		return;
	}
	memcpy(key, name, length);
	if (name == word)
		add(key);
	else
		del(key);
}

/* Returns false to leave. */
static bool obey(char *line)
{
	const char *blanks = " \t\r\n";
	char *word = strtok(line, blanks), *file;

	if (!word || *word != '/') {
		for (; word; word = strtok(NULL, blanks))
			change(word);
		return true;
	}
	file = strtok(NULL, "\r\n");
	if (!strcmp(word, "/quit"))
		return false;
	if (!strcmp(word, "/show"))
		draw(CUCKOO_NOWHERE);
	else if (!strcmp(word, "/dot") && file)
		write_graph(file + strspn(file, blanks));
	else
		help();
	return true;
}

int main(void)
{
	char *line = NULL;
	size_t size = 0;

	shim_start(1);
	terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	table = must(cuckoo_table_new(&shim_account, WORDS));
	shim_memory.least = table_array_bytes(
		FIRST_WAY_BUCKETS * CUCKOO_WAYS * CUCKOO_SLOTS, WORDS);
	help();
	do {
		if (terminal)
			printf("> ");
		fflush(stdout);
	} while (getline(&line, &size, stdin) >= 0 && obey(line));
	free(line);
	cuckoo_table_free(table);
	return 0;
}
