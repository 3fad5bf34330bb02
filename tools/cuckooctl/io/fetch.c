// SPDX-License-Identifier: GPL-2.0
/*
 * A URL, through a curl child. The URL goes to it by a pipe, where ps cannot see
 * a password, and its own messages are not used, as they may quote one.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "io/lines.h"
#include "io/stream.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* With every byte escaped and the settings, it still fits in an empty pipe. */
#define URL_MAX 1900
#define STALL_SECONDS 20
#define TOTAL_MINUTES 10

/* The ends of a pipe. */
enum {
	READER,
	WRITER
};

struct fetch {
	struct buffer *fault;
	pid_t child; /* 0 once it has ended */
	int pipes[3][2]; /* for its settings, the body and the HTTP status */
};

bool is_url(const char *text)
{
	size_t length = strspn(text, LETTERS DIGITS "+-");

	return length && !strncmp(text + length, "://", 3);
}

bool url_origin(struct buffer *out, const char *url)
{
	const char *start = strstr(url, "://") + 3;
	struct span rest = { start, start + strcspn(start, "/?#") };
	const char *at = memrchr(start, '@', span_length(rest));
	struct span host = { at ? at + 1 : start };

	if (*host.start == '[')
		host.end =
			(span_find(span_between(host.start, rest.end), ']') ?:
				 host.start - 1) +
			1;
	else
		host.end = host.start + strcspn(host.start, ":/?#");
	/* In "user:pass/word@host", what passes for the host is a secret. */
	if (span_empty(host) ||
	    (host.end < rest.end &&
	     (*host.end != ':' ||
	      host.end + 1 + strspn(host.end + 1, DIGITS) != rest.end)))
		return false;
	buffer_put(out, url, start - url);
	buffer_put(out, host.start, span_length(host));
	return true;
}

/* For the exit codes in curl(1). */
static const char *curl_reason(int code)
{
	switch (code) {
	case 1:
		return "the server redirects to a scheme that is not allowed; http may lead to https, and to nothing else";
	case 3:
		return "the URL, or one that it redirects to, is malformed; check it";
	case 5:
	case 6:
		return "the name of the host or proxy does not resolve; check the URL and the network";
	case 7:
		return "cannot connect to the server; check the URL and the network";
	case 18:
	case 52:
	case 56:
	case 92:
		return "the transfer was cut short; try again";
	case 28:
		return "the transfer stalled, or took too long; try again, or download the file first";
	case 35:
		return "the TLS handshake failed; check the URL";
	case 47:
		return "the server redirects too many times; check the URL";
	case 60:
	case 77:
		return "the server's certificate is not trusted; install its authority's, or name that in CURL_CA_BUNDLE";
	case 63:
		return LINES_TOO_LARGE;
	}
	return NULL;
}

static int fetch_finish(struct fetch *fetch)
{
	char answer[sizeof("200")] = "";
	int status = -1, code;

	if (read(fetch->pipes[STDERR_FILENO][READER], answer, 3) != 3 ||
	    strspn(answer, DIGITS) != 3)
		*answer = '\0';
	waitpid(fetch->child, &status, 0);
	fetch->child = 0;
	code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	if (curl_reason(code))
		return stream_fail(fetch->fault, "%s", curl_reason(code));
	if (!code && !strcmp(answer, "200"))
		return 0;
	if (!code || code == 22)
		return stream_fail(
			fetch->fault,
			"the server answered with HTTP status %s, and no list; check the URL",
			answer);
	return stream_fail(
		fetch->fault,
		"curl failed with status %d; try the URL with curl itself",
		code);
}

static ssize_t fetch_read(void *cookie, char *to, size_t size)
{
	struct fetch *fetch = cookie;
	ssize_t got;

	if (!fetch->child)
		return fetch->fault->length ? -1 : 0;
	got = read(fetch->pipes[STDOUT_FILENO][READER], to, size);
	return got ?: fetch_finish(fetch);
}

static void close_end(int *end)
{
	if (*end >= 0)
		close(*end);
	*end = -1;
}

static int fetch_close(void *cookie)
{
	struct fetch *fetch = cookie;

	if (fetch->child) {
		kill(fetch->child, SIGKILL);
		waitpid(fetch->child, NULL, 0);
	}
	for (int i = 0; i < 3; i++) {
		close_end(&fetch->pipes[i][READER]);
		close_end(&fetch->pipes[i][WRITER]);
	}
	free(fetch);
	return 0;
}

static void write_settings(int to, const char *url)
{
	DECLARE_BUFFER(quoted, 2 * URL_MAX + 1);

	for (const char *at = url; *at; at++) {
		if (*at == '"' || *at == '\\')
			buffer_char(&quoted, '\\');
		buffer_char(&quoted, *at);
	}
	dprintf(to,
		"silent\nfail\ngloboff\nlocation\nmax-redirs 10\nproto \"=%s\"\n"
		"connect-timeout %d\nspeed-time %d\nspeed-limit 100\nmax-time %d\n"
		"max-filesize %llu\nwrite-out %%{stderr}%%{http_code}\nurl \"%s\"\n",
		span_starts(span_of(url), "https") ? "https" : "http,https",
		STALL_SECONDS, STALL_SECONDS, 60 * TOTAL_MINUTES, LINES_LARGEST,
		quoted.text);
}

/* Returns an errno. */
static int spawn_curl(struct fetch *fetch, const char *url)
{
	/* --disable keeps out a .curlrc, which may say "insecure". */
	static char *const words[] = { "curl", "--disable", "--config", "-",
				       NULL };
	posix_spawn_file_actions_t actions;
	int error = 0;
	pid_t child;

	for (int i = 0; i < 3; i++)
		if (pipe2(fetch->pipes[i], O_CLOEXEC))
			return errno;
	write_settings(fetch->pipes[STDIN_FILENO][WRITER], url);

	/* If our parent ignores it, the child's exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3 && !error; i++)
		error = posix_spawn_file_actions_adddup2(
			&actions, fetch->pipes[i][i ? WRITER : READER], i);
	error = error ?:
			posix_spawnp(&child, *words, &actions, NULL, words,
				     environ);
	posix_spawn_file_actions_destroy(&actions);
	for (int i = 0; i < 3; i++)
		close_end(&fetch->pipes[i][WRITER]);
	fetch->child = error ? 0 : child;
	return error;
}

static const char *url_check(const char *url)
{
	struct span text = span_of(url);

	if (!span_starts(text, "http://") && !span_starts(text, "https://"))
		return "only http and https are fetched; download the file first";
	if (span_length(text) > URL_MAX)
		return "the URL is longer than the limit of 1,900 bytes; download the file first";
	for (; *url; url++)
		if ((unsigned char)*url <= ' ')
			return "the URL has a blank or a control character; write it as %XX";
	return NULL;
}

FILE *fetch_open(const char *url, struct buffer *fault)
{
	cookie_io_functions_t functions = { .read = fetch_read,
					    .close = fetch_close };
	struct fetch *fetch;
	FILE *stream = NULL;
	int error = ENOMEM;

	if (url_check(url)) {
		stream_fail(fault, "%s", url_check(url));
		return NULL;
	}
	fetch = calloc(1, sizeof(*fetch));
	if (fetch) {
		fetch->fault = fault;
		memset(fetch->pipes, -1, sizeof(fetch->pipes));
		error = spawn_curl(fetch, url);
		stream = error ? NULL : fopencookie(fetch, "r", functions);
		if (stream)
			return stream;
		fetch_close(fetch);
	}
	stream_fail(
		fault,
		"cannot run curl, which fetches URLs: %s; install it, or download the file first",
		strerror(error ?: ENOMEM));
	return NULL;
}
