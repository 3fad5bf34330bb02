// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include "io/fetch.h"
#include "io/input.h"
#include "io/lines.h"
#include "io/url.h"

#define DIGITS "0123456789"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "+-"

bool is_url(const char *text)
{
	size_t length = strspn(text, WORD);

	return length && !strncmp(text + length, "://", 3);
}

static bool add_origin(struct buffer *out, const char *url)
{
	const char *start = strstr(url, "://") + 3,
		   *end = start + strcspn(start, "/?#");
	const char *at = memrchr(start, '@', end - start),
		   *host = at ? at + 1 : start;
	const char *bracket = *host == '[' ? memchr(host, ']', end - host) :
					     NULL;
	const char *port = bracket ? bracket + 1 : host + strcspn(host, ":/?#");

	/* In "user:pass/word@host", what passes for the host is a secret. */
	if (port == host ||
	    (port < end &&
	     (*port != ':' || port + 1 + strspn(port + 1, DIGITS) != end)))
		return false;
	buffer_put(out, url, start - url);
	buffer_put(out, host, port - host);
	return true;
}

const char *url_check(const char *url, struct buffer *origin)
{
	struct span text = span_of(url);

	if (!add_origin(origin, url))
		return "it has no host, or a bad port; check it, and write %XX for any of /?# in a password";
	if (!span_starts(text, "http://") && !span_starts(text, "https://"))
		return "only http and https are fetched; download the file first";
	if (span_length(text) > FETCH_URL_MAX)
		return "the URL is longer than the limit of 4,096 bytes; download the file first";
	for (; *url; url++)
		if ((unsigned char)*url <= ' ')
			return "the URL has a blank or a control character; write it as %XX";
	return NULL;
}

static bool is_header(const char *text)
{
	size_t length = strspn(text, WORD "_.");

	return length && text[length] == ':' &&
	       !span_empty(span_trim(span_of(text + length + 1))) &&
	       !strpbrk(text, "\r\n");
}

const char *header_check(const char *text)
{
	if (is_header(text) || (*text == '@' && text[1]))
		return NULL;
	return "--header takes 'NAME: VALUE', in quotes, or @FILE";
}

static bool add_header(struct buffer *lines, const char *text,
		       struct buffer *fault)
{
	buffer_printf(lines, "%s\n", text);
	if (lines->length < lines->size - 1)
		return true;
	buffer_add(
		fault,
		"the headers are longer than the limit of 8 KiB; check them");
	return false;
}

static bool read_headers(struct buffer *lines, FILE *file, const char *path,
			 struct buffer *fault)
{
	char error[LINES_ERROR_SIZE];
	struct lines *in = lines_open(file, path, error);
	size_t before = lines->length;
	struct text_line line;
	bool good = in;

	while (good && lines_next(in, &line)) {
		const char *text = line.text + strspn(line.text, " \t");

		if (*text && *text != '#')
			good = is_header(text) ?
				       add_header(lines, text, fault) :
				       lines_fail(
					       in,
					       "the line is no header; write NAME: VALUE");
	}
	if (good && !*error && lines->length == before)
		lines_fail(in, "the file has no header; write NAME: VALUE");
	lines_close(in);
	buffer_add(fault, error);
	return good && !*error;
}

bool header_read(struct buffer *lines, const char *text, const char *directory,
		 struct buffer *fault)
{
	DECLARE_BUFFER(path, PATH_MAX);
	FILE *file;
	bool good;

	if (*text != '@')
		return add_header(lines, text, fault);
	input_path(&path, text + 1, directory);
	file = fopen(path.text, "re");
	if (!file) {
		buffer_printf(
			fault,
			"cannot read the headers in '%s': %s; check the path",
			path.text, strerror(errno));
		return false;
	}
	good = read_headers(lines, file, path.text, fault);
	fclose(file);
	return good;
}
