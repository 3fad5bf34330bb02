// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>
#include "output/message.h"
#include "output/replace.h"
#include "text/buffer.h"

#define LINKS_MAX 40 /* as in the kernel */
#define TEMPORARY_MARK ".saving-"
#define LOCK_TRIES 100
#define LOCK_PAUSE_US 20000

struct target {
	char path[PATH_MAX]; /* with no link at its end */
	char folder[PATH_MAX];
	bool in_proc; /* it names an open descriptor */
	struct stat old; /* zero if there is none */
};

static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
				     SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ };
static char temporary[PATH_MAX + sizeof(TEMPORARY_MARK "XXXXXX")];

int fail_write(const char *name)
{
	return fail(
		"cannot write '%s': %s; check the path, and that there is room",
		name, strerror(errno));
}

/* realpath() gives up at a link to nothing, and goes through /proc/self/fd. */
static bool follow_links(struct target *target, const char *path)
{
	char link[PATH_MAX], copy[PATH_MAX];

	snprintf(target->path, sizeof(target->path), "%s", path);
	for (int i = 0; i < LINKS_MAX; i++) {
		ssize_t length = readlink(target->path, link, sizeof(link));
		struct buffer next;
		struct statfs system;

		memcpy(copy, target->path, sizeof(copy));
		snprintf(target->folder, sizeof(target->folder), "%s",
			 dirname(copy));
		target->in_proc = !statfs(target->folder, &system) &&
				  system.f_type == PROC_SUPER_MAGIC;
		if (length < 0 || target->in_proc)
			return !stat(target->path, &target->old) ||
			       errno == ENOENT;
		next = buffer_on(target->path, sizeof(target->path));
		if (*link != '/')
			buffer_printf(&next, "%s/", target->folder);
		buffer_put(&next, link, length);
	}
	errno = ELOOP;
	return false;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int write_in_place(const struct target *target, const char *name,
			  int (*fill)(FILE *out, const char *name))
{
	struct stat output;
	FILE *out;
	int status;

	if (!fstat(STDOUT_FILENO, &output) && same_file(&output, &target->old))
		return fill(stdout, name);
	out = fopen(target->path, "ae");
	if (!out)
		return fail_write(name);
	status = fill(out, name);
	fclose(out);
	return status;
}

/* Whoever may read the folder can hold its lock, so the wait has an end. */
static void lock_folder(DIR *folder)
{
	for (int i = 0;
	     i < LOCK_TRIES && flock(dirfd(folder), LOCK_EX | LOCK_NB) &&
	     errno == EWOULDBLOCK;
	     i++)
		usleep(LOCK_PAUSE_US);
}

/* A writer holds a lock on its temporary file, so one with none was left by a kill. */
static void remove_orphans(DIR *folder)
{
	const char *slash = strrchr(temporary, '/'),
		   *pattern = slash ? slash + 1 : temporary;
	size_t length = strlen(pattern);

	for (struct dirent *entry; (entry = readdir(folder));) {
		int file;

		if (strlen(entry->d_name) != length ||
		    strncmp(entry->d_name, pattern, length - strlen("XXXXXX")))
			continue;
		file = openat(dirfd(folder), entry->d_name,
			      O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
		if (file < 0)
			continue;
		if (!flock(file, LOCK_SH | LOCK_NB))
			unlinkat(dirfd(folder), entry->d_name, 0);
		close(file);
	}
}

static void remove_and_die(int number)
{
	unlink(temporary);
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_signals(void (*handler)(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (signal(fatal_signals[i], handler) == SIG_IGN)
			signal(fatal_signals[i], SIG_IGN);
}

static bool is_later(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec :
					a->tv_nsec > b->tv_nsec;
}

/* A file is dated by when its writer began. One that was there before may have any date. */
static bool is_overtaken(const struct target *target,
			 const struct timespec *begun)
{
	struct stat now;

	return !stat(target->path, &now) && is_later(&now.st_mtim, begun) &&
	       memcmp(&now.st_mtim, &target->old.st_mtim, sizeof(now.st_mtim));
}

/* Sets errno when it fails. */
static bool put_in_place(const struct target *target, DIR *folder, int file,
			 const struct timespec *begun)
{
	const struct timespec times[] = { *begun, *begun };
	const struct stat *old = &target->old;

	/* Only root may give a file away, and a user namespace may lack the owner. */
	if (old->st_mode && fchown(file, old->st_uid, old->st_gid) &&
	    errno != EPERM && errno != EINVAL)
		return false;
	if ((old->st_mode && fchmod(file, old->st_mode & 0777)) ||
	    futimens(file, times) || fsync(file))
		return false;
	lock_folder(folder);
	if (is_overtaken(target, begun))
		return !unlink(temporary);
	if (rename(temporary, target->path))
		return false;
	/* The rename is on disk only when its folder is. */
	fsync(dirfd(folder));
	return true;
}

static int write_aside(const struct target *target, DIR *folder,
		       const char *name,
		       int (*fill)(FILE *out, const char *name))
{
	struct timespec begun;
	int file, status;
	FILE *out;

	snprintf(temporary, sizeof(temporary), "%s" TEMPORARY_MARK "XXXXXX",
		 target->path);
	lock_folder(folder);
	remove_orphans(folder);
	file = mkostemp(temporary, O_CLOEXEC);
	if (file < 0)
		return fail_write(name);
	flock(file, LOCK_EX);
	flock(dirfd(folder), LOCK_UN);

	out = allocated(fdopen(file, "w"));
	clock_gettime(CLOCK_REALTIME, &begun);
	status = fill(out, name);
	if (!status && !put_in_place(target, folder, file, &begun))
		status = fail_write(name);
	if (status)
		unlink(temporary);
	fclose(out);
	return status;
}

int file_replace(const char *path, int (*fill)(FILE *out, const char *name))
{
	struct target target = {};
	DIR *folder;
	int status;

	if (!follow_links(&target, path))
		return fail_write(path);
	if (target.in_proc ||
	    (target.old.st_mode && !S_ISREG(target.old.st_mode)))
		return write_in_place(&target, path, fill);
	folder = opendir(target.folder);
	if (!folder)
		return fail_write(path);
	catch_signals(remove_and_die);
	status = write_aside(&target, folder, path, fill);
	catch_signals(SIG_DFL);
	closedir(folder);
	return status;
}
