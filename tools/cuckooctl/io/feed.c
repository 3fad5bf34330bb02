// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include "io/feed.h"
#include "io/message.h"
#include "io/url.h"

#define SIDE_BY_SIDE 16

#define for_each_feed(feed) \
	for (struct feed *feed = feeds; feed; feed = feed->next)

static struct feed *feeds;

static const char *parse_every(void *member, const char *text)
{
	return duration_parse(text, member);
}

static const char *parse_header(void *object, const char *text)
{
	struct feed_options *options = object;

	options->headers[options->header_count++ % FEED_HEADERS_MAX] = text;
	return NULL;
}

const struct option_row feed_option_table[] = {
	{ "header", "TEXT", "send 'NAME: VALUE' to a URL, or those in @FILE",
	  parse_header, .traits = OPTION_REPEATS },
	{ "every", "TIME", "ask for a URL only once its copy is this old",
	  parse_every, OPTION_AT(struct feed_options, every) },
	{}
};

const char *feed_options_check(const struct feed_options *options)
{
	if (options->header_count > FEED_HEADERS_MAX)
		return "there are over 8 of --header; put them in a file, and give @FILE";
	for (unsigned int i = 0; i < options->header_count; i++)
		if (header_check(options->headers[i]))
			return header_check(options->headers[i]);
	return NULL;
}

/* Of a file of headers only the path counts, so that the copy outlasts a new key. */
static uint64_t key_of(const char *url, const struct feed_options *options,
		       const char *directory)
{
	uint64_t key = cache_hash(1, url, strlen(url) + 1);

	for (unsigned int i = 0; options && i < options->header_count; i++) {
		const char *header = options->headers[i];
		DECLARE_BUFFER(path, PATH_MAX);

		if (*header == '@')
			input_path(&path, header + 1, directory);
		header = *header == '@' ? path.text : header;
		key = cache_hash(key, header, strlen(header) + 1);
	}
	return key;
}

static void prepare(struct feed *feed, const char *url,
		    const struct feed_options *options, const char *directory)
{
	struct buffer headers =
		buffer_on(feed->fetch.headers, sizeof(feed->fetch.headers));
	struct buffer name = buffer_on(feed->name, sizeof(feed->name));

	feed->fault = buffer_on(feed->fault_bytes, sizeof(feed->fault_bytes));
	buffer_add(&feed->fault, url_check(url, &name) ?: "");
	buffer_add(&name, name.length ? "" : "a URL");
	snprintf(feed->fetch.url, sizeof(feed->fetch.url), "%s", url);
	feed->cached = options;
	if (feed->cached)
		cache_read(&feed->copy);
	for (unsigned int i = 0;
	     options && i < options->header_count && !feed->fault.length; i++)
		header_read(&headers, options->headers[i], directory,
			    &feed->fault);
}

/* A time that lies ahead was written by a clock that was wrong, or this one is. */
static bool is_within(int64_t then, int64_t seconds)
{
	return then && then <= time(NULL) && time(NULL) - then < seconds;
}

struct feed *feed_want(const char *url, const struct feed_options *options,
		       const char *directory)
{
	uint64_t key = key_of(url, options, directory);
	struct feed **link = &feeds;
	struct rlimit files;

	while (*link && (*link)->copy.key != key)
		link = &(*link)->next;
	if (!*link) {
		/* A feed holds two files open. */
		getrlimit(RLIMIT_NOFILE, &files);
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
		*link = allocated(calloc(1, sizeof(**link)));
		(*link)->copy.key = key;
		prepare(*link, url, options, directory);
	}
	(*link)->due |= !options ||
			!is_within((*link)->copy.stamp.time, options->every);
	return *link;
}

static void drop_fresh(struct feed *feed)
{
	if (feed->fresh.file)
		fclose(feed->fresh.file);
	feed->fresh.file = NULL;
}

static int open_output(struct fetch *fetch)
{
	int fd = fetch->unwritten ? -1 : cache_scratch();

	fetch->in_memory = fd < 0;
	return fd < 0 ? memfd_create("download", MFD_CLOEXEC) : fd;
}

static bool start(struct feed *feed)
{
	static char *const words[] = { "cuckoo-fetch", NULL };
	const struct stamp *stamp = &feed->copy.stamp;

	feed->asked = true;
	if (is_within(stamp->refused, stamp->wait)) {
		buffer_printf(
			&feed->fault,
			"the server asked to be left alone for %s more; try again then",
			duration_format(TEXT_BUFFER, stamp->refused +
							     stamp->wait -
							     time(NULL)));
		return false;
	}
	feed->fetch.validators = stamp->validators;
	feed->exchange = memfd_create("fetch", MFD_CLOEXEC);
	feed->fresh.file = fdopen(open_output(&feed->fetch), "r");
	if (!feed->fresh.file ||
	    write(feed->exchange, &feed->fetch, sizeof(feed->fetch)) !=
		    sizeof(feed->fetch))
		buffer_printf(&feed->fault,
			      "cannot begin the download: %s; free some memory",
			      strerror(errno));
	else if (helper_start(&feed->fetcher, words, feed->exchange,
			      fileno(feed->fresh.file), &feed->fault))
		return true;
	close(feed->exchange);
	drop_fresh(feed);
	return false;
}

static void finish(struct feed *feed)
{
	bool fetched = helper_end(&feed->fetcher, false, &feed->fault);
	struct stamp *stamp = &feed->copy.stamp;
	struct fetch *fetch = &feed->fetch;

	if (pread(feed->exchange, fetch, sizeof(*fetch), 0) != sizeof(*fetch))
		*fetch = (struct fetch){};
	close(feed->exchange);
	feed->fresh.unmarked = fetch->unmarked;
	if (fetched && !(fetch->unchanged && feed->copy.body.file))
		return;
	drop_fresh(feed);
	if (fetch->unwritten && !fetch->in_memory) {
		buffer_cut(&feed->fault, 0);
		start(feed);
		return;
	}
	if (fetched) {
		stamp->time = time(NULL);
	} else if (fetch->wait) {
		stamp->refused = time(NULL);
		stamp->wait = fetch->wait + 1; /* this second is partly over */
	}
	if (feed->cached && (fetched || fetch->wait))
		cache_write(&feed->copy, NULL);
	if (!fetched && feed->copy.damaged)
		buffer_add(&feed->fault, ". Its copy in the cache is damaged");
}

static void finish_one(void)
{
	siginfo_t child = {};

	waitid(P_ALL, 0, &child, WEXITED | WNOWAIT);
	for_each_feed(feed) {
		if (feed->fetcher.pid && feed->fetcher.pid == child.si_pid) {
			finish(feed);
			return;
		}
	}
	/* The process had this child before it became the tool. */
	waitpid(child.si_pid, NULL, 0);
}

static unsigned int running(void)
{
	unsigned int count = 0;

	for_each_feed(feed)
		count += !!feed->fetcher.pid;
	return count;
}

void feeds_fetch(void)
{
	for_each_feed(feed) {
		if (!feed->due || feed->asked || feed->fault.length ||
		    !start(feed))
			continue;
		while (running() == SIDE_BY_SIDE)
			finish_one();
	}
	while (running())
		finish_one();
}

void feeds_judge(bool good)
{
	for_each_feed(feed) {
		feed->proven |= feed->taken;
		feed->refused |= feed->taken && !good;
		feed->taken = false;
	}
}

void feeds_end(bool keep)
{
	while (feeds) {
		struct feed *feed = feeds;

		if (keep && feed->cached && feed->proven && !feed->refused) {
			feed->copy.stamp = (struct stamp){
				feed->fetch.validators, time(NULL) ?: 1,
				.unmarked = feed->fresh.unmarked
			};
			cache_write(&feed->copy, &feed->fresh);
		}
		drop_fresh(feed);
		if (feed->copy.body.file)
			fclose(feed->copy.body.file);
		feeds = feed->next;
		free(feed);
	}
}
