// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "io/message.h"
#include "io/replace.h"
#include "text/span.h"

#define DRAFT ".saving"

int fail_write(const char *name)
{
	return fail(
		"cannot write '%s': %s; check the path, and that there is room",
		name, strerror(errno));
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int write_in_place(const char *path, const struct stat *file,
			  file_fill_fn *fill)
{
	struct stat output;
	FILE *out;
	int status;

	if (!fstat(STDOUT_FILENO, &output) && same_file(&output, file))
		return fill(stdout, path);
	out = fopen(path, "ae");
	if (!out)
		return fail_write(path);
	status = fill(out, path);
	fclose(out);
	return status;
}

/* Writers take turns by the draft's lock. One that is there unlocked was left by a kill. */
static int draft_open(const char *draft)
{
	for (;;) {
		int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				0600);
		bool own = file >= 0, current;
		struct stat held, named;

		if (!own && errno != EEXIST)
			return -1;
		if (!own)
			file = open(draft, O_WRONLY | O_NOFOLLOW | O_NONBLOCK |
						   O_CLOEXEC);
		if (file < 0 && errno != ENOENT)
			return -1;
		flock(file, LOCK_EX);
		current = !fstat(file, &held) && !lstat(draft, &named) &&
			  same_file(&held, &named);
		if (current && own)
			return file;
		current = current && unlink(draft);
		close(file);
		if (current)
			return -1;
	}
}

/* Sets errno when it fails. */
static bool draft_publish(int file, char *draft, const char *path)
{
	struct stat old;
	int folder;

	/* Only root may give a file away, and a user namespace may lack the owner. */
	if (!stat(path, &old) && ((fchown(file, old.st_uid, old.st_gid) &&
				   errno != EPERM && errno != EINVAL) ||
				  fchmod(file, old.st_mode & 0777)))
		return false;
	if (fsync(file) || rename(draft, path))
		return false;
	/* The rename is on disk only when its folder is. */
	folder = open(dirname(draft), O_RDONLY | O_CLOEXEC);
	fsync(folder);
	close(folder);
	return true;
}

int file_replace(const char *name, file_fill_fn *fill)
{
	char real[PATH_MAX], draft[PATH_MAX + sizeof(DRAFT)];
	struct span text = span_of(name);
	const char *path;
	struct stat old;
	int file, status;
	FILE *out;

	if (!stat(name, &old) &&
	    (!S_ISREG(old.st_mode) || span_starts(text, "/dev/std") ||
	     span_starts(text, "/dev/fd/") || span_starts(text, "/proc/")))
		return write_in_place(name, &old, fill);
	/* realpath() gives up at a link to nothing. */
	if (stat(name, &old) && !lstat(name, &old))
		close(open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	path = realpath(name, real) ?: name;
	snprintf(draft, sizeof(draft), "%s" DRAFT, path);
	file = draft_open(draft);
	if (file < 0)
		return fail_write(name);
	out = allocated(fdopen(file, "w"));
	status = fill(out, name);
	if (!status && !draft_publish(file, draft, path))
		status = fail_write(name);
	if (status)
		unlink(draft);
	fclose(out);
	return status;
}
