#include "http/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "http/url.h"

enum { CONNECT_TIMEOUT_SECONDS = 20, MOST_HEADERS = 1000, FETCH_MAX_BYTES = 16 << 20 };

struct http {
	struct loop *loop;
	CURLM *multi;
	struct timer *timer;
};

struct transfer {
	struct http *http;
	CURL *easy;
	struct curl_slist *headers;
	struct http_receiver receiver;
	struct strlist head;
	struct timer *ending; /* see http_pause() */
	bool stopped, head_seen;
	char error[CURL_ERROR_SIZE];
};

static int status_of(const struct transfer *t)
{
	long status = 0;

	curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
	return (int)status;
}

static enum http_outcome outcome_of(const struct transfer *t, CURLcode code)
{
	long sent = 0;

	switch (code) {
	case CURLE_OK:
		return HTTP_DONE;
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
		return HTTP_BAD_TLS;
	default:
		/* A server without TLS may just wait for the handshake to turn into HTTP. */
		if (code == CURLE_OPERATION_TIMEDOUT && text_starts(t->error, "SSL"))
			return HTTP_BAD_TLS;
		curl_easy_getinfo(t->easy, CURLINFO_REQUEST_SIZE, &sent);
		return t->stopped ? HTTP_DONE : sent ? HTTP_BROKEN : HTTP_UNREACHABLE;
	}
}

static void explain(const struct transfer *t, CURLcode code, struct http_result *result)
{
	const char *detail = t->error[0] ? t->error : curl_easy_strerror(code);
	long cause = 0;

	curl_easy_getinfo(t->easy, CURLINFO_OS_ERRNO, &cause);

	/* Where IPv6 is off, the last error for "localhost" may be that of ::1. */
	bool refused = cause == ECONNREFUSED || cause == EADDRNOTAVAIL;

	if (code == CURLE_COULDNT_CONNECT)
		detail = refused ? "nothing is listening there"
		         : cause ? strerror((int)cause)
		                 : "no socket could be opened (see 'ulimit -n')";
	snprintf(result->detail, sizeof(result->detail), "%s", detail);
	result->server_absent = result->outcome == HTTP_UNREACHABLE &&
	                        (refused || cause == ECONNRESET || cause == EPIPE ||
	                         cause == EHOSTUNREACH || code == CURLE_OPERATION_TIMEDOUT);
}

static void finish(struct transfer *t, CURLcode code)
{
	struct http_result result = { .outcome = outcome_of(t, code), .status = status_of(t) };
	struct http_receiver receiver = t->receiver;
	curl_off_t retry_after = 0;

	curl_easy_getinfo(t->easy, CURLINFO_RETRY_AFTER, &retry_after);
	result.retry_after_seconds = (double)retry_after;
	if (result.outcome != HTTP_DONE)
		explain(t, code, &result);
	http_cancel(t);
	receiver.done(receiver.arg, &result);
}

static void drive(struct http *http, curl_socket_t fd, int events)
{
	const CURLMsg *message;
	int left;

	curl_multi_socket_action(http->multi, fd, events, &left);
	while ((message = curl_multi_info_read(http->multi, &left))) {
		char *transfer = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		if (message->msg == CURLMSG_DONE)
			finish((struct transfer *)transfer, message->data.result);
	}
}

static void on_socket_ready(evutil_socket_t fd, short what, void *http)
{
	drive(http, fd,
	      (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(void *http)
{
	drive(http, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *arg, void *old_event)
{
	struct http *http = arg;
	struct event *event = NULL;

	(void)easy;
	if (old_event)
		event_free(old_event);
	if (what != CURL_POLL_REMOVE) {
		int flags =
			(what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);

		event = xcheck(event_new(loop_base(http->loop), fd, (short)(flags | EV_PERSIST),
		                         on_socket_ready, http));
		event_add(event, NULL);
	}
	curl_multi_assign(http->multi, fd, event);
	return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *arg)
{
	struct http *http = arg;

	(void)multi;
	if (milliseconds < 0)
		timer_stop(http->timer);
	else
		timer_start(http->timer, (double)milliseconds / 1000);
	return 0;
}

struct http *http_new(struct loop *loop)
{
	struct http *http = xmalloc(sizeof(*http));

	curl_global_init(CURL_GLOBAL_DEFAULT);
	*http = (struct http){ loop, xcheck(curl_multi_init()), timer_new(loop, on_timer, http) };
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
	curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
	return http;
}

void http_free(struct http *http)
{
	if (!http)
		return;
	curl_multi_cleanup(http->multi);
	timer_free(http->timer);
	free(http);
	curl_global_cleanup();
}

struct loop *http_loop(const struct http *http)
{
	return http->loop;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *arg)
{
	struct transfer *t = arg;

	/* More may come before http_pause() has ended a transfer that was refused. */
	if (!t->stopped)
		t->stopped = !t->receiver.data(t->receiver.arg, status_of(t), bytes, size * count);
	return t->stopped ? 0 : size * count;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *arg)
{
	struct transfer *t = arg;
	const char *line = bytes;
	size_t len = size * count;

	text_trim(&line, &len);
	/* Trailers come this way too, and so does the head of a "100 Continue". */
	if (t->head_seen || (len > 5 && memcmp(line, "HTTP/", 5) == 0)) {
		strlist_release(&t->head);
	} else if (len) {
		strlist_take(&t->head, xstrndup(line, len));
	} else if (status_of(t) >= 200) {
		t->head_seen = true;
		t->receiver.head(t->receiver.arg, status_of(t), &t->head);
	}
	return t->head.count > MOST_HEADERS ? 0 : size * count;
}

bool header_is_one_of(const char *header, const char *names)
{
	char *name = xstrndup(header, strcspn(header, ":;"));

	for (char *p = name; *p; p++)
		*p = to_lower(*p);

	bool is = text_is_one_of(name, names);

	free(name);
	return is;
}

/* To libcurl, a header without a value is one not to send. */
static void pass_verbatim(struct transfer *t, const struct http_request *request)
{
	static const char *const own[] = { "accept", "user-agent", "content-type" };

	for (size_t i = 0; i < ARRAY_LEN(own); i++) {
		char *removal = xasprintf("%s:", own[i]);
		bool given = false;

		for (size_t k = 0; request->headers && k < request->headers->count; k++)
			given |= header_is_one_of(request->headers->items[k], own[i]);
		if (!given)
			t->headers = xcheck(curl_slist_append(t->headers, removal));
		free(removal);
	}
	curl_easy_setopt(t->easy, CURLOPT_NOBODY, (long)text_equal(request->method, "HEAD"));
	if (request->body && !text_equal(request->method, "HEAD"))
		curl_easy_setopt(t->easy, CURLOPT_POST, 1L);
	curl_easy_setopt(t->easy, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(t->easy, CURLOPT_PATH_AS_IS, 1L);
	/* A paused HTTP/2 transfer goes on filling memory. */
	curl_easy_setopt(t->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
}

static void set_headers(struct transfer *t, const struct http_request *request)
{
	bool typed = false;

	/* Otherwise a body over 1 MiB waits a second for "100 Continue". */
	t->headers = xcheck(curl_slist_append(NULL, "Expect:"));
	for (size_t i = 0; request->headers && i < request->headers->count; i++) {
		const char *header = request->headers->items[i];

		typed |= header_is_one_of(header, "content-type");
		t->headers = xcheck(curl_slist_append(t->headers, header));
	}
	if (request->method)
		pass_verbatim(t, request);
	else if (request->body && !typed)
		t->headers =
			xcheck(curl_slist_append(t->headers, "Content-Type: application/json"));
	curl_easy_setopt(t->easy, CURLOPT_HTTPHEADER, t->headers);
}

struct transfer *http_start(struct http *http, const struct http_request *request,
                            struct http_receiver receiver)
{
	struct transfer *t = xmalloc(sizeof(*t));
	CURL *easy = xcheck(curl_easy_init());

	*t = (struct transfer){ .http = http, .easy = easy, .receiver = receiver };
	curl_easy_setopt(easy, CURLOPT_URL, request->url);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "qwendiag/" QWENDIAG_VERSION);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, t);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, t->error);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, t);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(request->timeout_seconds * 1000));
	/* A long prefill is silent, and routers forget silent connections. */
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	/* A reused connection lets libcurl resend the POST and hide a crash. */
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
	if (url_is_loopback(request->url))
		curl_easy_setopt(easy, CURLOPT_PROXY, "");
	if (request->ca_file)
		curl_easy_setopt(easy, CURLOPT_CAINFO, request->ca_file);
	if (request->body) {
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buf_str(request->body));
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len);
	}
	if (receiver.head) {
		curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
		curl_easy_setopt(easy, CURLOPT_HEADERDATA, t);
		curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	}
	set_headers(t, request);
	curl_multi_add_handle(http->multi, easy);
	return t;
}

static void end_failed_resume(void *transfer)
{
	finish(transfer, CURLE_WRITE_ERROR);
}

void http_pause(struct transfer *t, bool paused)
{
	CURLcode code = curl_easy_pause(t->easy, paused ? CURLPAUSE_RECV : CURLPAUSE_CONT);

	/* If the receiver refuses what was held, libcurl neither goes on nor ends the transfer. */
	if (paused || code == CURLE_OK || t->ending)
		return;
	t->ending = timer_new(t->http->loop, end_failed_resume, t);
	timer_start(t->ending, 0);
}

void http_cancel(struct transfer *t)
{
	if (!t)
		return;
	curl_multi_remove_handle(t->http->multi, t->easy);
	curl_easy_cleanup(t->easy);
	curl_slist_free_all(t->headers);
	strlist_release(&t->head);
	timer_free(t->ending);
	free(t);
}

struct fetch {
	struct transfer *transfer; /* NULL once it is over */
	struct buf *body;
	struct http_result result;
};

static bool fetch_data(void *arg, int status, const char *bytes, size_t len)
{
	struct fetch *f = arg;

	(void)status;
	buf_add(f->body, bytes, len);
	return f->body->len < FETCH_MAX_BYTES;
}

static void fetch_done(void *arg, const struct http_result *result)
{
	struct fetch *f = arg;

	f->transfer = NULL;
	f->result = *result;
}

struct http_result http_fetch(struct http *http, const struct http_request *request,
                              struct buf *body)
{
	struct fetch f = { .body = body, .result = { HTTP_BROKEN, .detail = "interrupted" } };

	f.transfer =
		http_start(http, request, (struct http_receiver){ fetch_data, fetch_done, &f });
	while (f.transfer && loop_turn(http->loop))
		;
	http_cancel(f.transfer);
	return f.result;
}
