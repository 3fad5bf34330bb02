// SPDX-License-Identifier: GPL-2.0
/* The format "mmdb": MaxMind's search tree, in which each network has a record. */
#include <errno.h>
#include <sys/mman.h>
#include "list/reader.h"

/* A tree starts with node 0, whose first record is 1, in 24, 28 or 32 bits. */
bool mmdb_test(struct reader *reader, struct span head)
{
	size_t length = strlen(reader->name);

	return span_length(head) > 8 && span_find(head, '\0') &&
	       (!memcmp(head.start, "\0\0\1", 3) ||
		!memcmp(head.start, "\0\0\0\1", 4) ||
		(length > 5 && !strcmp(reader->name + length - 5, ".mmdb")));
}

#ifdef SMALL

bool mmdb_read(struct reader *reader)
{
	return lines_fail(
		reader->lines,
		"the file is a MaxMind database, and this small cuckooctl was built without libmaxminddb; load the CSV edition");
}

#else

#include <maxminddb.h>

#define LARGEST (1ULL << 30)
#define PATH_DEPTH 8

/* Where MaxMind and DB-IP have them, and then IPinfo. */
static const char *const aliases[][2] = {
	{ "country", "country.iso_code" },
	{ "country", "country_code" },
	{ "continent", "continent.code" },
	{ "continent", "continent_code" },
	{ "asn", "autonomous_system_number" },
};

struct walk {
	struct reader *reader;
	MMDB_s database;
	uint64_t nodes; /* visited; no more than it has, unless it has a loop */
	char texts[LIST_CHOICES_MAX + 2][CUCKOO_TEXT_SIZE];
};

static bool refuse_damaged(const struct walk *walk, int error)
{
	return lines_fail(
		walk->reader->lines,
		"the MaxMind database is damaged or cut off (%s); download it again",
		MMDB_strerror(error));
}

/* Writes the value at a path with dots, unless there is none. Returns the library's error. */
static int value_format(MMDB_entry_s *record, struct span path,
			struct buffer *out)
{
	const char *parts[PATH_DEPTH + 1] = {};
	DECLARE_BUFFER(copy, TEXT_MAX);
	char *rest = copy.text;
	MMDB_entry_data_s data;
	int error;

	buffer_put(&copy, path.start, span_length(path));
	for (int i = 0; i < PATH_DEPTH && rest; i++)
		parts[i] = strsep(&rest, ".");
	error = MMDB_aget_value(record, &data, parts);
	if (error || !data.has_data)
		return error == MMDB_LOOKUP_PATH_DOES_NOT_MATCH_DATA_ERROR ||
				       error == MMDB_INVALID_LOOKUP_PATH_ERROR ?
			       0 :
			       error;
	if (data.type == MMDB_DATA_TYPE_UTF8_STRING)
		buffer_put(out, data.utf8_string, data.data_size);
	else if (data.type == MMDB_DATA_TYPE_UINT16 ||
		 data.type == MMDB_DATA_TYPE_UINT32)
		buffer_number(out, data.type == MMDB_DATA_TYPE_UINT16 ?
					   data.uint16 :
					   data.uint32);
	else if (data.type == MMDB_DATA_TYPE_UINT64)
		buffer_number(out, data.uint64);
	else if (data.type == MMDB_DATA_TYPE_INT32)
		buffer_printf(out, "%d", data.int32);
	else if (data.type == MMDB_DATA_TYPE_DOUBLE ||
		 data.type == MMDB_DATA_TYPE_FLOAT)
		buffer_printf(out, "%g",
			      data.type == MMDB_DATA_TYPE_DOUBLE ?
				      data.double_value :
				      data.float_value);
	else if (data.type == MMDB_DATA_TYPE_BOOLEAN)
		buffer_add(out, data.boolean ? "true" : "false");
	return 0;
}

static int add_member(struct walk *walk, struct row *row, MMDB_entry_s *record,
		      struct span name)
{
	struct buffer text =
		buffer_on(walk->texts[row->count], CUCKOO_TEXT_SIZE);
	int error = 0;

	if (span_empty(name))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(aliases) && !error && !text.length;
	     i++)
		if (span_is(name, aliases[i][0]))
			error = value_format(record, span_of(aliases[i][1]),
					     &text);
	if (!error && !text.length)
		error = value_format(record, name, &text);
	if (text.length)
		row_add(row, span_of(text.text), name);
	return error;
}

static bool take_record(struct walk *walk, MMDB_entry_s *record,
			struct address address)
{
	struct reader *reader = walk->reader;
	const struct list_options *options = reader->options;
	struct row *row = row_start(reader, span_of("a network"));
	int error = add_member(walk, row, record, options->comment_column) ?:
			    add_member(walk, row, record, options->mark_column);

	for (unsigned int i = 0; i < options->where_count && !error; i++)
		error = add_member(walk, row, record, options->where[i].column);
	if (error)
		return refuse_damaged(walk, error);
	if (where_passes(reader, row) > 0)
		return row_emit_network(reader, row,
					&(struct network){ address, address });
	reader->report->passed_over++;
	return true;
}

/* IPv4 is at ::/96. Links to it from ::ffff:0:0/96, 2001::/32 and 2002::/16 give no keys. */
static bool walk_node(struct walk *walk, uint32_t number,
		      struct address address)
{
	static const __u8 zeros[12];
	bool leftmost = !memcmp(address.bytes, zeros, sizeof(zeros));
	MMDB_s *database = &walk->database;
	MMDB_search_node_s node;
	unsigned int depth;
	int error;

	if (address.family == 6 && address.host_bits == 32 && leftmost)
		address.family = 4;
	else if (address.family == 6 && !leftmost &&
		 database->ipv4_start_node.netmask == 96 &&
		 number == database->ipv4_start_node.node_value)
		return true;
	error = MMDB_read_node(database, number, &node);
	if (!error && (!address.host_bits ||
		       ++walk->nodes > database->metadata.node_count))
		error = MMDB_CORRUPT_SEARCH_TREE_ERROR;
	if (error)
		return refuse_damaged(walk, error);
	depth = address_bits(&address) - address.host_bits--;
	for (int right = 0; right < 2; right++) {
		int type = right ? node.right_record_type :
				   node.left_record_type;

		address.bytes[depth / 8] |= right << (7 - depth % 8);
		if (type == MMDB_RECORD_TYPE_INVALID)
			return refuse_damaged(walk,
					      MMDB_CORRUPT_SEARCH_TREE_ERROR);
		if (type == MMDB_RECORD_TYPE_SEARCH_NODE &&
		    !walk_node(walk,
			       right ? node.right_record : node.left_record,
			       address))
			return false;
		if (type == MMDB_RECORD_TYPE_DATA &&
		    !take_record(walk,
				 right ? &node.right_record_entry :
					 &node.left_record_entry,
				 address))
			return false;
	}
	return true;
}

/* The library maps a file, and this may be a pipe or a download. */
static FILE *copy_to_file(struct reader *reader)
{
	FILE *copy = fdopen(memfd_create("mmdb", MFD_CLOEXEC), "w");
	uint64_t size = 0;
	struct span block;

	while (copy && size <= LARGEST && lines_take(reader->lines, &block))
		size += fwrite(block.start, 1, span_length(block), copy);
	if (size > LARGEST)
		lines_fail(
			reader->lines,
			"the database is larger than the limit of 1 GiB; check the download");
	else if (!copy || fflush(copy) || ferror(copy))
		lines_fail(reader->lines,
			   "cannot hold the database in memory: %s; free some",
			   strerror(errno));
	if (!*reader->report->error)
		return copy;
	if (copy)
		fclose(copy);
	return NULL;
}

bool mmdb_read(struct reader *reader)
{
	struct walk walk = { reader };
	FILE *copy = copy_to_file(reader);
	DECLARE_BUFFER(path, TEXT_MAX);
	bool good, v6;
	int error;

	if (!copy)
		return false;
	buffer_printf(&path, "/proc/self/fd/%d", fileno(copy));
	error = MMDB_open(path.text, MMDB_MODE_MMAP, &walk.database);
	fclose(copy);
	if (error)
		return refuse_damaged(&walk, error);
	v6 = walk.database.metadata.ip_version == 6;
	good = walk_node(&walk, 0,
			 (struct address){ .family = v6 ? 6 : 4,
					   .host_bits = v6 ? 128 : 32 });
	MMDB_close(&walk.database);
	return good;
}

#endif
