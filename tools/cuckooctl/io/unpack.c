// SPDX-License-Identifier: GPL-2.0
/*
 * Compressed lists, known by their first bytes.
 *
 * libarchive is loaded only when it is needed: with libxml2 and ICU behind it, it
 * maps over 30 MB, which every "add" would pay for. gzip goes straight to zlib,
 * since libarchive does not check its CRC, and so would pass a damaged list.
 */
#include <errno.h>
#include <stdlib.h>
#include "io/stream.h"
#include "text/span.h"

#ifndef SMALL
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <zlib.h>
#endif

#define MAGIC_MAX 6

struct unpack {
	FILE *in;
	struct buffer *fault;
	const char *format; /* NULL for plain text */
	char head[MAGIC_MAX];
	struct span unread; /* of @head */
#ifndef SMALL
	bool whole; /* the input may end here */
	z_stream gzip;
	struct archive *archive;
	unsigned char packed[64 * 1024];
#endif
};

static const char *format_of(struct span head)
{
	static const char *const magics[][2] = {
		{ "gzip", "\x1f\x8b" },
		{ "xz", "\3757zXZ" },
		{ "zstd", "\x28\xb5\x2f\xfd" },
		{ "zstd", "\x50\x2a\x4d\x18" }, /* as pzstd starts a file */
		{ "bzip2", "BZh" },
		{ "zip", "PK\3\4" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (span_search(head, magics[i][1]) == head.start)
			return magics[i][0];
	return NULL;
}

static ssize_t read_plain(void *cookie, char *to, size_t size)
{
	struct unpack *unpack = cookie;
	size_t got = 0;

	while (got < size && !span_empty(unpack->unread))
		to[got++] = *unpack->unread.start++;
	got += fread(to + got, 1, size - got, unpack->in);
	if (ferror(unpack->in))
		return stream_fail(unpack->fault, "cannot read the file: %s",
				   strerror(errno));
	return got;
}

#ifdef SMALL

static cookie_read_function_t *unpacker_start(struct unpack *unpack)
{
	stream_fail(
		unpack->fault,
		"the file is packed by %s, and this small cuckooctl was built without libarchive and zlib; unpack it first",
		unpack->format);
	return NULL;
}

static void unpacker_end(struct unpack *unpack)
{
}

#else

static int refuse_damaged(struct unpack *unpack, const char *detail)
{
	return stream_fail(
		unpack->fault,
		"the %s file is damaged or cut off (%s); download it again",
		unpack->format, detail ?: "it ends too soon");
}

static ssize_t read_gzip(void *cookie, char *to, size_t size)
{
	struct unpack *unpack = cookie;
	z_stream *gzip = &unpack->gzip;

	gzip->next_out = (Bytef *)to;
	gzip->avail_out = size;
	while (gzip->avail_out == size) {
		int result;

		if (!gzip->avail_in) {
			ssize_t got = read_plain(unpack, (char *)unpack->packed,
						 sizeof(unpack->packed));

			if (got < 0 || (!got && unpack->whole))
				return got;
			gzip->next_in = unpack->packed;
			gzip->avail_in = got;
		}
		/* Files may be joined, and the result is one of gzip too. */
		if (unpack->whole)
			inflateReset(gzip);
		result = inflate(gzip, Z_NO_FLUSH);
		unpack->whole = result == Z_STREAM_END;
		if (result != Z_OK && !unpack->whole)
			return refuse_damaged(unpack, gzip->msg);
	}
	return size - gzip->avail_out;
}

static void *libarchive;

/* Calls archive_NAME(). Each of these is in every libarchive since 3.3.3. */
#define ARCHIVE(name) \
	((typeof(archive_##name) *)dlsym(libarchive, "archive_" #name))

static la_ssize_t feed_archive(struct archive *archive, void *cookie,
			       const void **block)
{
	struct unpack *unpack = cookie;

	*block = unpack->packed;
	return read_plain(unpack, (char *)unpack->packed,
			  sizeof(unpack->packed));
}

/* Goes to the next file that a user would see. Returns 1, 0 at the end, or -1. */
static int next_member(struct unpack *unpack)
{
	for (;;) {
		struct archive_entry *entry;
		int result = ARCHIVE(read_next_header)(unpack->archive, &entry);
		struct span name;

		if (result == ARCHIVE_EOF)
			return 0;
		/* A name that is not ASCII gets a warning. */
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return refuse_damaged(
				unpack, ARCHIVE(error_string)(unpack->archive));
		name = span_of(ARCHIVE(entry_pathname)(entry) ?: "");
		if (span_is(name, "[Content_Types].xml") ||
		    span_is(name, "mimetype") || span_starts(name, "_rels/") ||
		    span_starts(name, "docProps/") || span_starts(name, "xl/"))
			return stream_fail(
				unpack->fault,
				"the file is a workbook or a document; save it as CSV or plain text");
		if (ARCHIVE(entry_filetype)(entry) != AE_IFDIR &&
		    !span_starts(name, "__MACOSX/"))
			return 1;
	}
}

static ssize_t read_archive(void *cookie, char *to, size_t size)
{
	struct unpack *unpack = cookie;
	ssize_t got;

	if (unpack->whole)
		return 0;
	got = ARCHIVE(read_data)(unpack->archive, to, size);
	if (got < 0)
		return refuse_damaged(unpack,
				      ARCHIVE(error_string)(unpack->archive));
	if (got)
		return got;
	if (next_member(unpack))
		return stream_fail(
			unpack->fault,
			"the zip holds several files; unpack it, and name those to load");
	unpack->whole = true;
	return 0;
}

static int open_archive(struct unpack *unpack)
{
	bool zip = !strcmp(unpack->format, "zip");
	struct archive *archive;

	libarchive = libarchive ?: dlopen("libarchive.so.13", RTLD_LAZY);
	archive = libarchive ? ARCHIVE(read_new)() : NULL;
	if (!archive)
		return stream_fail(
			unpack->fault,
			"the file is packed by %s, and libarchive cannot be loaded; install it, or unpack the file first",
			unpack->format);
	unpack->archive = archive;
	if (zip) {
		ARCHIVE(read_support_format_zip_streamable)(archive);
	} else {
		ARCHIVE(read_support_filter_xz)(archive);
		ARCHIVE(read_support_filter_zstd)(archive);
		ARCHIVE(read_support_filter_bzip2)(archive);
		ARCHIVE(read_support_format_raw)(archive);
		ARCHIVE(read_support_format_empty)(archive);
	}
	if (ARCHIVE(read_open)(archive, unpack, NULL, feed_archive, NULL))
		return refuse_damaged(unpack, ARCHIVE(error_string)(archive));
	if (!zip && ARCHIVE(filter_code)(archive, 0) == ARCHIVE_FILTER_NONE)
		return refuse_damaged(unpack, "its header is bad");
	return next_member(unpack);
}

static cookie_read_function_t *unpacker_start(struct unpack *unpack)
{
	int found;

	/* The 16 asks for gzip's header and trailer. */
	if (!strcmp(unpack->format, "gzip"))
		return inflateInit2(&unpack->gzip, 16 + MAX_WBITS) ? NULL :
								     read_gzip;
	found = open_archive(unpack);
	unpack->whole = !found;
	return found < 0 ? NULL : read_archive;
}

static void unpacker_end(struct unpack *unpack)
{
	inflateEnd(&unpack->gzip);
	if (unpack->archive)
		ARCHIVE(read_free)(unpack->archive);
}

#endif

static int unpack_close(void *unpack)
{
	unpacker_end(unpack);
	free(unpack);
	return 0;
}

FILE *unpack_open(FILE *in, struct buffer *fault)
{
	cookie_io_functions_t functions = { .close = unpack_close };
	struct unpack *unpack = calloc(1, sizeof(*unpack));
	FILE *stream = NULL;

	if (unpack) {
		unpack->in = in;
		unpack->fault = fault;
		unpack->unread.start = unpack->head;
		unpack->unread.end =
			unpack->head + fread(unpack->head, 1, MAGIC_MAX, in);
		unpack->format = format_of(unpack->unread);
		functions.read = unpack->format ? unpacker_start(unpack) :
						  read_plain;
		if (functions.read)
			stream = fopencookie(unpack, "r", functions);
		if (stream)
			return stream;
		unpack_close(unpack);
	}
	stream_fail(fault, "there is no memory to read the file");
	return NULL;
}
