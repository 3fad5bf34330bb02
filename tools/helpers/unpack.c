// SPDX-License-Identifier: GPL-2.0
/*
 * usage: cuckoo-unpack FORMAT HEAD
 * Unpacks standard input, whose first bytes the tool has taken and gives as HEAD, in
 * hexadecimal. An archive must hold one list.
 */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include "helper.h"
#include "text/span.h"
#include "util.h"

/* Lists pack by 3 to 30. Deflate can do 1,000, and the others far more. */
#define BOMB_RATIO 400
#define BOMB_FROM (64ULL << 20)

static struct archive *archive;
static const char *format, *head;
static uint64_t packed, unpacked;
static int said = STDERR_FILENO;

static __printf(1, 2) _Noreturn void refuse(const char *sentence, ...)
{
	va_list arguments;

	va_start(arguments, sentence);
	vdprintf(said, sentence, arguments);
	va_end(arguments);
	_exit(EXIT_FAILURE);
}

static _Noreturn void refuse_damaged(void)
{
	const char *detail = archive_error_string(archive) ?:
							     "it ends too soon";

	if (strstr(detail, "unable to run program"))
		refuse("the file is packed by %s, which cannot be run; install it",
		       format);
	refuse("the %s file is damaged or cut off (%s); download it again",
	       format, detail);
}

static la_ssize_t read_input(struct archive *unused, void *context,
			     const void **start)
{
	static char block[64 * 1024];
	ssize_t length = 0, got;

	for (; *head; head += 2)
		block[length++] = hex_digit(head[0]) * 16 + hex_digit(head[1]);
	got = read(STDIN_FILENO, block + length, sizeof(block) - length);
	if (got < 0)
		refuse("cannot read the file: %m");
	*start = block;
	packed += length + got;
	return length + got;
}

static void write_member(void)
{
	static char block[64 * 1024];
	la_ssize_t got;

	while ((got = archive_read_data(archive, block, sizeof(block))) > 0) {
		unpacked += got;
		if (unpacked > BOMB_FROM + BOMB_RATIO * packed)
			refuse("the %s file unpacks to over %d times its size, as no list does; check it, or unpack it first",
			       format, BOMB_RATIO);
		if (!fwrite(block, got, 1, stdout))
			refuse("cannot pass on the list: %m");
	}
	if (got < 0)
		refuse_damaged();
}

static bool is_list(struct archive_entry *entry)
{
	struct span name = span_of(archive_entry_pathname(entry) ?: "");
	const char *slash = strrchr(name.start, '/');
	struct span base = span_of(slash ? slash + 1 : name.start);

	if (span_among(name, "[Content_Types].xml mimetype ") ||
	    span_starts(name, "_rels/") || span_starts(name, "docProps/") ||
	    span_starts(name, "xl/"))
		refuse("the file is a workbook or a document; save it as CSV or plain text");
	/* What macOS adds, and what MaxMind packs with a database. */
	return archive_entry_filetype(entry) != AE_IFDIR &&
	       !span_starts(name, "__MACOSX/") && !span_starts(base, "._") &&
	       !span_among(base, "COPYRIGHT.txt LICENSE.txt README.txt ");
}

static void open_archive(void)
{
	archive = archive_read_new();
	if (!archive)
		refuse("there is no memory to unpack the file");
	/* Its own filters ignore gzip's CRC, and refuse what "zstd --long" packs. */
	archive_read_support_filter_program_signature(archive, "gzip -d",
						      "\x1f\x8b", 2);
	archive_read_support_filter_program_signature(
		archive, "zstd -dq --long=31", "\x28\xb5\x2f\xfd", 4);
	archive_read_support_filter_program_signature(
		archive, "zstd -dq --long=31", "\x50\x2a\x4d\x18", 4);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_zip_streamable(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	/* To read on to the checksum of a packed tar, which follows its end. */
	archive_read_set_options(archive, "tar:read_concatenated_archives");
	if (archive_read_open(archive, NULL, NULL, read_input, NULL))
		refuse_damaged();
}

int main(int argc, char **argv)
{
	struct archive_entry *entry;
	bool found = false;
	int result;

	if (argc != 3 || strlen(argv[2]) % 2 || strlen(argv[2]) > 64 ||
	    !helper_confine())
		refuse("cuckoo-unpack is for cuckooctl to run\n");
	format = argv[1];
	head = argv[2];
	/* The filters' own complaints would garble the sentence. */
	said = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	/* A filter that stops at damage must not end this process unheard. */
	signal(SIGPIPE, SIG_IGN);
	open_archive();
	while ((result = archive_read_next_header(archive, &entry)) !=
	       ARCHIVE_EOF) {
		/* A name that is not ASCII gets a warning. */
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			refuse_damaged();
		if (archive_format(archive) == ARCHIVE_FORMAT_RAW &&
		    archive_filter_count(archive) == 1)
			refuse_damaged();
		if (!is_list(entry))
			continue;
		if (found)
			refuse("the archive holds several files; unpack it, and name those to load");
		found = true;
		write_member();
	}
	if (fflush(stdout))
		refuse("cannot pass on the list: %m");
	return EXIT_SUCCESS;
}
