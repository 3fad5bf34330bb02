// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include "io/cache.h"

#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

static const char *directory(void)
{
	return getenv("CUCKOO_CACHE") ?: "/var/cache/cuckoo";
}

static void copy_path(struct buffer *out, const struct copy *copy)
{
	buffer_printf(out, "%s/%016" PRIx64, directory(), copy->key);
}

uint64_t cache_hash(uint64_t hash, const void *bytes, size_t size)
{
	for (const unsigned char *at = bytes; size--; at++)
		hash = (hash ^ *at) * FNV_PRIME;
	return hash;
}

static uint64_t body_digest(int fd, off_t at)
{
	uint64_t hash = FNV_BASIS;
	char block[64 * 1024];

	for (ssize_t got; (got = pread(fd, block, sizeof(block), at)) > 0;
	     at += got)
		hash = cache_hash(hash, block, got);
	return hash;
}

static uint64_t copy_digest(const struct copy *copy)
{
	return cache_hash(copy->digest, &copy->stamp,
			  offsetof(struct stamp, digest));
}

static int open_draft(struct buffer *path)
{
	mkdir(directory(), 0700);
	buffer_printf(path, "%s/new.XXXXXX", directory());
	return mkostemp(path->text, O_CLOEXEC);
}

int cache_scratch(void)
{
	DECLARE_BUFFER(path, PATH_MAX);
	int fd = open_draft(&path);

	if (fd >= 0)
		unlink(path.text);
	return fd;
}

void cache_read(struct copy *copy)
{
	DECLARE_BUFFER(path, PATH_MAX);
	struct stat status;
	int fd;

	copy_path(&path, copy);
	fd = open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	fd = fd >= 0 ? fd :
		       open(path.text,
			    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return;
	/* In a folder that others can write, a file of theirs would be a list of theirs. */
	copy->damaged = fstat(fd, &status) || !S_ISREG(status.st_mode) ||
			status.st_uid != geteuid() ||
			read(fd, &copy->stamp, sizeof(copy->stamp)) !=
				sizeof(copy->stamp);
	if (!copy->damaged) {
		copy->digest = body_digest(fd, sizeof(copy->stamp));
		copy->damaged = copy_digest(copy) != copy->stamp.digest;
	}
	if (copy->damaged)
		copy->stamp = (struct stamp){};
	if (copy->stamp.time)
		copy->body = (struct body){ fdopen(fd, "r"),
					    sizeof(copy->stamp),
					    copy->stamp.unmarked };
	if (!copy->body.file)
		close(fd);
}

static bool write_stamp(struct copy *copy, int fd)
{
	copy->stamp.digest = copy_digest(copy);
	return pwrite(fd, &copy->stamp, sizeof(copy->stamp), 0) ==
	       sizeof(copy->stamp);
}

static bool write_copy(struct copy *copy, const struct body *body, int fd)
{
	off_t at = 0;
	ssize_t sent = 0;

	lseek(fd, sizeof(copy->stamp), SEEK_SET);
	while (body &&
	       (sent = sendfile(fd, fileno(body->file), &at, 1 << 30)) > 0)
		;
	copy->digest = body_digest(fd, sizeof(copy->stamp));
	return !sent && write_stamp(copy, fd) && !fsync(fd);
}

void cache_write(struct copy *copy, const struct body *body)
{
	DECLARE_BUFFER(path, PATH_MAX);
	DECLARE_BUFFER(draft, PATH_MAX);
	int fd;

	if (!body && copy->body.file) {
		write_stamp(copy, fileno(copy->body.file));
		return;
	}
	copy_path(&path, copy);
	fd = open_draft(&draft);
	if (fd < 0)
		return;
	if (!write_copy(copy, body, fd) || rename(draft.text, path.text))
		unlink(draft.text);
	close(fd);
}
