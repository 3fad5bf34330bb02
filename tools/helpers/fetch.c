// SPDX-License-Identifier: GPL-2.0
/* cuckoo-fetch: gets one URL, as io/fetch.h describes. No message has any part of it. */
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include "helper.h"
#include "io/fetch.h"
#include "io/lines.h"

#define STALL_SECONDS 20L
#define TOTAL_SECONDS 600L
#define LARGEST (fetch->in_memory ? 64LL << 20 : 1LL << 30)
#define REDIRECTS_MAX 10
#define TRIES 3
/* No try starts later than this after the first. */
#define RETRY_SECONDS 5
#define WAIT_MAX (7 * 24 * 3600)

static struct fetch *fetch;
static CURL *curl;

/* Of one request. */
static struct transfer {
	long status;
	int64_t size;
	size_t line; /* the bytes since the last newline */
	bool has_lines; /* it starts as text does, and not as JSON */
	const char *refusal;
	int error; /* in writing the body */
} transfer;

static bool line_is_endless(const char *bytes, size_t length)
{
	const char *end = memrchr(bytes, '\n', length) ?:
				  memrchr(bytes, '\r', length);

	if (!transfer.size)
		transfer.has_lines = is_letter(*bytes) || is_digit(*bytes);
	transfer.line = end ? (size_t)(bytes + length - end) :
			      transfer.line + length;
	/* bzip2 and zip start with a letter too, but go on with newlines by chance. */
	return transfer.has_lines && transfer.line > 256 * LINES_LONGEST;
}

static size_t take_body(char *bytes, size_t one, size_t length, void *unused)
{
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.status);
	if (transfer.status != 200 || !length)
		return 0;
	if (line_is_endless(bytes, length))
		transfer.refusal =
			"the download has a line longer than the limit of 64 KiB; check the URL";
	transfer.size += length;
	if (transfer.refusal || transfer.size > LARGEST)
		return 0;
	if (fwrite(bytes, length, 1, stdout) && !fflush(stdout))
		return length;
	transfer.error = errno;
	return 0;
}

static const char *header(const char *name)
{
	struct curl_header *found;

	return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &found) ?
		       "" :
		       found->value;
}

static void keep_validator(char *to, size_t size, const char *value)
{
	snprintf(to, size, "%s", strlen(value) < size ? value : "");
}

static void take_headers(void)
{
	struct validators *kept = &fetch->validators;
	time_t date = curl_getdate(header("Date"), NULL);
	curl_off_t length;
	long version;

	keep_validator(kept->etag, sizeof(kept->etag), header("ETag"));
	keep_validator(kept->modified, sizeof(kept->modified),
		       header("Last-Modified"));
	/* The list may change again within that second (RFC 9110, 8.8.2.2). */
	if (date > 0 && curl_getdate(kept->modified, NULL) >= date)
		*kept->modified = '\0';
	curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
	curl_easy_getinfo(curl, CURLINFO_HTTP_VERSION, &version);
	fetch->unmarked = length < 0 && version < CURL_HTTP_VERSION_2_0 &&
			  !strcasestr(header("Transfer-Encoding"), "chunked");
}

static struct curl_slist *add_header(struct curl_slist *list, const char *name,
				     struct span value)
{
	char line[FETCH_HEADERS_MAX + 64];

	snprintf(line, sizeof(line), "%s%.*s", name, (int)span_length(value),
		 value.start);
	return span_empty(value) ? list : curl_slist_append(list, line);
}

static struct curl_slist *request_headers(bool trusted)
{
	struct span line = span_of(trusted ? fetch->headers : ""), rest;
	struct curl_slist *list = NULL;

	for (; span_cut(&line, '\n', &rest); line = rest)
		list = add_header(list, "", line);
	list = add_header(list,
			  "If-None-Match: ", span_of(fetch->validators.etag));
	return add_header(list, "If-Modified-Since: ",
			  span_of(fetch->validators.modified));
}

/* Empty if the URL has none. It is never freed: the process is short. */
static const char *url_part(CURLU *url, CURLUPart part)
{
	char *text;

	return curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) ? "" : text;
}

static bool same_origin(CURLU *one, CURLU *other)
{
	static const CURLUPart parts[] = { CURLUPART_SCHEME, CURLUPART_HOST,
					   CURLUPART_PORT };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcasecmp(url_part(one, parts[i]),
			       url_part(other, parts[i])))
			return false;
	return true;
}

static CURLcode request(CURLU *first, CURLU *url)
{
	bool trusted = same_origin(first, url);
	struct curl_slist *headers = request_headers(trusted);
	CURLcode code;

	if (trusted && *url_part(first, CURLUPART_USER)) {
		curl_url_set(url, CURLUPART_USER,
			     url_part(first, CURLUPART_USER), 0);
		curl_url_set(url, CURLUPART_PASSWORD,
			     url_part(first, CURLUPART_PASSWORD), 0);
	}
	transfer = (struct transfer){};
	curl_easy_setopt(curl, CURLOPT_URL, url_part(url, CURLUPART_URL));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	code = curl_easy_perform(curl);
	curl_slist_free_all(headers);
	curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &transfer.status);
	if (transfer.status >= 300)
		return CURLE_OK;
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.status);
	/* The body of any other answer is not read. */
	return transfer.status > 200 ? CURLE_OK : code;
}

/* libcurl would follow a redirect itself, but with the user's headers, wherever it led. */
static CURLcode follow(void)
{
	CURLU *first = curl_url(), *url;
	CURLcode code;

	if (curl_url_set(first, CURLUPART_URL, fetch->url, 0))
		return CURLE_URL_MALFORMAT;
	url = curl_url_dup(first);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	for (int hops = 0; hops <= REDIRECTS_MAX; hops++) {
		if (!strcmp(url_part(url, CURLUPART_SCHEME), "https"))
			curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
		code = request(first, url);
		if (code || transfer.status / 100 != 3 ||
		    transfer.status == 304 || !*header("Location"))
			return code;
		if (curl_url_set(url, CURLUPART_URL, header("Location"),
				 CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE))
			return CURLE_URL_MALFORMAT;
	}
	return CURLE_TOO_MANY_REDIRECTS;
}

static bool is_cut(CURLcode code)
{
	return code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING ||
	       code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR ||
	       code == CURLE_HTTP2_STREAM;
}

static bool may_pass(CURLcode code)
{
	if (!code)
		return transfer.status >= 500 || transfer.status == 408 ||
		       fetch->wait;
	return is_cut(code) || code == CURLE_COULDNT_CONNECT ||
	       code == CURLE_COULDNT_RESOLVE_HOST;
}

static const char *code_reason(CURLcode code)
{
	if (is_cut(code))
		return "the transfer was cut short; try again";
	if (code == CURLE_FILESIZE_EXCEEDED || transfer.size > LARGEST)
		return fetch->in_memory ?
			       "the download is larger than the limit of 64 MiB for one that the cache has no room for; check the URL and the cache" :
			       "the download is larger than the limit of 1 GiB; check the URL, or download the file first";
	switch (code) {
	case CURLE_UNSUPPORTED_PROTOCOL:
		return "the server speaks no HTTP, or redirects to a scheme that is not allowed; http may lead to https, and to nothing else";
	case CURLE_URL_MALFORMAT:
		return "the URL, or one that it redirects to, is malformed; check it";
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
		return "the name of the host or proxy does not resolve; check the URL and the network";
	case CURLE_COULDNT_CONNECT:
		return "cannot connect to the server; check the URL and the network";
	case CURLE_OPERATION_TIMEDOUT:
		return "the transfer stalled, or took too long; try again, or download the file first";
	case CURLE_SSL_CONNECT_ERROR:
		return "the TLS handshake failed; check the URL";
	case CURLE_TOO_MANY_REDIRECTS:
		return "the server redirects too many times; check the URL";
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return "the server's certificate is not trusted; install its authority's, or name that in CURL_CA_BUNDLE";
	default:
		return transfer.refusal ?: curl_easy_strerror(code);
	}
}

static const char *status_advice(long status)
{
	if (status == 401 || status == 403)
		return "check the key or password";
	if (status == 407)
		return "give the proxy's user and password in its variable";
	if (status == 429)
		return "ask less often, with --every";
	return status >= 500 ? "try again later" : "check the URL";
}

static void explain(CURLcode code)
{
	fetch->unwritten = transfer.error;
	if (transfer.error)
		fprintf(stderr,
			"cannot keep the download: %s; free some memory",
			strerror(transfer.error));
	else if (code)
		fputs(code_reason(code), stderr);
	else
		fprintf(stderr,
			"the %s answered with HTTP status %ld, and no list; %s",
			transfer.status == 407 ? "proxy" : "server",
			transfer.status, status_advice(transfer.status));
}

static void set_options(void)
{
	const char *authorities = getenv("CURL_CA_BUNDLE");

	curl_easy_setopt(curl, CURLOPT_USERAGENT, "cuckooctl/" RELEASE);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, TOTAL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)LARGEST);
	if (authorities)
		curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
	/* The body stays packed, since cuckoo-unpack notices a cut or a bomb. */
	curl_easy_setopt(curl, CURLOPT_HTTP_CONTENT_DECODING, 0L);
#ifndef SMALL
	curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
#endif
}

static bool get(void)
{
	bool conditional = *fetch->validators.etag ||
			   *fetch->validators.modified;
	time_t last_start = time(NULL) + RETRY_SECONDS;

	for (int try = 1;; try++) {
		CURLcode code = follow();
		curl_off_t wait = 0;

		fetch->unchanged = !code && conditional &&
				   transfer.status == 304;
		if (!code && transfer.status == 200)
			take_headers();
		if (fetch->unchanged || (!code && transfer.status == 200))
			return true;
		curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &wait);
		fetch->wait = wait < 0 ? 0 : wait < WAIT_MAX ? wait : WAIT_MAX;
		if (try == TRIES || !may_pass(code) ||
		    time(NULL) + fetch->wait > last_start ||
		    fseek(stdout, 0, SEEK_SET) || ftruncate(STDOUT_FILENO, 0)) {
			explain(code);
			return false;
		}
		usleep(fetch->wait * 1000000 + try * try * 100000);
	}
}

int main(void)
{
	struct stat input;

	fetch = mmap(NULL, sizeof(*fetch), PROT_READ | PROT_WRITE, MAP_SHARED,
		     STDIN_FILENO, 0);
	curl = helper_confine() ? curl_easy_init() : NULL;
	if (!curl || fetch == MAP_FAILED || fstat(STDIN_FILENO, &input) ||
	    input.st_size != sizeof(*fetch)) {
		fputs("cuckoo-fetch is for the cuckooctl of its own release to run\n",
		      stderr);
		return EXIT_FAILURE;
	}
	set_options();
	return get() ? EXIT_SUCCESS : EXIT_FAILURE;
}
