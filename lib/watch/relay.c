#include "watch/relay.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "http/inflate.h"
#include "protocol/exchange.h"
#include "protocol/protocol.h"
#include "protocol/stream_join.h"
#include "trial/nudge.h"
#include "watch/traffic_judge.h"

/* With so much unsent to the client, the upstream is made to wait. */
enum { BACKLOG_BYTES = 256 << 10 };

/* These describe one connection, and not the message. */
static const char hop_headers[] =
	"connection keep-alive proxy-connection proxy-authorization proxy-authenticate te "
	"trailer transfer-encoding upgrade";

/* These describe the bytes of the client's body, and not those of a nudge. */
static const char body_headers[] = "content-encoding content-md5 content-digest repr-digest digest";

struct head {
	int status;
	struct strlist headers;
};

struct relay {
	const struct proxy_config *config;
	struct response *response;
	struct transfer *transfer;
	char *method, *url;
	struct strlist headers;
	struct buf body, unpacked_body, nudge_body;
	bool begun, paused;

	const struct protocol *protocol; /* NULL for traffic that is not judged */
	struct traffic_judge judge;

	enum {
		PASSING,  /* every byte goes on as it comes */
		JOINING,  /* a stream whose finish is held back */
		HOLDING,  /* a whole reply, of which the client has nothing yet */
		IGNORING, /* a nudge that the server has refused */
	} state;
	struct stream_join join;
	struct buf shown; /* the answer that a streaming client has had */
	struct head head, earlier_head;
	struct buf whole, earlier_whole;
};

static void relay_free(struct relay *r)
{
	http_cancel(r->transfer);
	if (r->protocol)
		traffic_judge_release(&r->judge);
	stream_join_release(&r->join);
	strlist_release(&r->headers);
	strlist_release(&r->head.headers);
	strlist_release(&r->earlier_head.headers);
	buf_release(&r->body);
	buf_release(&r->unpacked_body);
	buf_release(&r->nudge_body);
	buf_release(&r->shown);
	buf_release(&r->whole);
	buf_release(&r->earlier_whole);
	free(r->method);
	free(r->url);
	free(r);
}

static bool has_header(const struct strlist *headers, const char *name, const char *holding)
{
	for (size_t i = 0; i < headers->count; i++)
		if (header_is_one_of(headers->items[i], name) &&
		    text_mentions(headers->items[i], holding))
			return true;
	return false;
}

static void begin(struct relay *r, const struct head *head)
{
	bool length_holds =
		r->state != JOINING && !has_header(&head->headers, "transfer-encoding", "chunked");

	for (size_t i = 0; i < head->headers.count; i++) {
		const char *header = head->headers.items[i];

		if (!header_is_one_of(header, hop_headers) &&
		    (length_holds || !header_is_one_of(header, "content-length")))
			response_add_header(r->response, header);
	}
	response_begin(r->response, head->status, NULL);
	r->begun = true;
}

/* Releases the bytes. */
static void deliver(struct relay *r, struct buf *bytes)
{
	if (bytes->len)
		response_write(r->response, bytes->data, bytes->len);
	buf_release(bytes);
}

static bool may_nudge_again(struct relay *r)
{
	return r->protocol && r->protocol->join_event && r->judge.attempts < r->config->nudges;
}

/* Holding back a stream that is labelled as something else would keep all of it from the client. */
static bool could_be_rescued(struct relay *r, bool is_stream)
{
	if (!may_nudge_again(r))
		return false;

	struct request_view view = request_view(traffic_judge_request(&r->judge));

	return view.choices == 1 && view.streams == is_stream;
}

static void on_head(void *arg, int status, const struct strlist *headers)
{
	struct relay *r = arg;
	bool is_stream = has_header(headers, "content-type", "text/event-stream");
	bool is_compressed =
		has_header(headers, "content-encoding", "zip|br|deflate|zstd|compress");

	r->head.status = status;
	strlist_extend(&r->head.headers, headers);
	r->judge.reply.status = status;
	if (r->protocol && r->judge.attempts) {
		if (status != 200 || is_compressed || is_stream != (r->state == JOINING))
			r->state = IGNORING;
		return;
	}
	if (r->protocol && is_compressed) {
		r->config->warn(r->config->arg,
		                "a reply came compressed, though it was asked for plain; such "
		                "replies pass, but are not judged or counted");
		traffic_judge_release(&r->judge);
		r->protocol = NULL;
	}
	if (status == 200 && could_be_rescued(r, is_stream))
		r->state = is_stream ? JOINING : HOLDING;
	if (r->state != HOLDING)
		begin(r, &r->head);
}

/* A reply too large to judge is passed on all the same. */
static void give_up_holding(struct relay *r)
{
	struct buf rest = { 0 };

	if (r->state == HOLDING)
		begin(r, &r->head);
	stream_join_finish(&r->join, &rest);
	deliver(r, &rest);
	deliver(r, &r->whole);
	r->state = PASSING;
}

static bool sees_degeneration(struct relay *r)
{
	struct traffic_judge *j = &r->judge;

	return may_nudge_again(r) && !j->reply.call_count && !j->reply.finish_reason &&
	       !j->reply.error && stream_monitor_sees_degeneration(&j->stream_monitor, &j->reply) &&
	       json_first(request_view(traffic_judge_request(j)).history);
}

/* Once the last event is complete, or plainly never will be. */
static bool stream_is_over(const struct relay *r)
{
	size_t unfinished = r->join.event.len;

	return r->judge.reply.done && (!unfinished || unfinished > BACKLOG_BYTES);
}

static bool on_data(void *arg, int status, const char *bytes, size_t len)
{
	struct relay *r = arg;
	struct traffic_judge *j = &r->judge;
	size_t text_before = j->reply.text_bytes;
	struct buf out = { 0 };

	(void)status;
	if (r->state == IGNORING)
		return false;
	if (r->state == PASSING)
		response_write(r->response, bytes, len);
	else if (r->state == HOLDING)
		buf_add(&r->whole, bytes, len);
	if (r->state == JOINING)
		stream_join_feed(&r->join, &j->assembler, bytes, len, &out);
	else if (r->protocol)
		assembler_feed(&j->assembler, bytes, len);
	deliver(r, &out);
	if (r->protocol)
		traffic_judge_note(j, bytes, len, text_before);
	if (r->state != PASSING && j->reply.ending == ENDING_TOO_LARGE)
		give_up_holding(r);

	if (r->state == JOINING && sees_degeneration(r))
		j->reply.ending = ENDING_CUT_SHORT;
	if (r->state == JOINING && (j->reply.ending == ENDING_CUT_SHORT || stream_is_over(r)))
		return false;
	if (r->begun && !r->paused && response_backlog(r->response) > BACKLOG_BYTES) {
		r->paused = true;
		http_pause(r->transfer, true);
	}
	return true;
}

static void on_drained(void *arg)
{
	struct relay *r = arg;

	if (!r->paused || !r->transfer)
		return;
	r->paused = false;
	r->judge.last_text_at = clock_seconds();
	http_pause(r->transfer, false);
}

static void on_client_gone(void *arg)
{
	struct relay *r = arg;
	enum mode before = r->judge.finding.mode;

	/* A stream that was paused for a slow client is no hang of the server. */
	if (r->paused)
		r->judge.last_text_at = clock_seconds();
	if (r->protocol && traffic_judge_abandoned(&r->judge)) {
		/* A nudge that was never finished has rescued nothing. */
		if (r->judge.attempts > 1 && !r->judge.reply.finish_reason)
			r->judge.finding.mode = before;
		traffic_judge_report(&r->judge);
	}
	relay_free(r);
}

static void on_done(void *arg, const struct http_result *result);

static void send_upstream(struct relay *r, const struct buf *body)
{
	bool has_body = body->len || text_is_one_of(r->method, "POST PUT PATCH");
	struct http_request request = { r->url, &r->headers, r->config->upstream->ca_file,
		                        has_body ? body : NULL, .method = r->method };

	r->paused = false;
	r->transfer = http_start(r->config->upstream->http, &request,
	                         (struct http_receiver){ on_data, on_done, r, on_head });
}

static void drop_headers(struct strlist *headers, const char *names)
{
	struct strlist kept = { 0 };

	for (size_t i = 0; i < headers->count; i++)
		if (!header_is_one_of(headers->items[i], names))
			strlist_add(&kept, headers->items[i]);
	strlist_release(headers);
	*headers = kept;
}

static void nudge(struct relay *r)
{
	struct traffic_judge *j = &r->judge;
	struct buf last_text = { 0 };

	if (r->state == JOINING) {
		stream_join_retry(&r->join, &j->reply, &last_text);
		deliver(r, &last_text);
		nudge_note_answer(&r->shown, j->request, &j->reply);
	}
	strlist_release(&r->earlier_head.headers);
	buf_release(&r->earlier_whole);
	r->earlier_head = r->head;
	r->earlier_whole = r->whole;
	r->head = (struct head){ 0 };
	r->whole = (struct buf){ 0 };

	cJSON *request =
		nudge_request(j->request, j->finding.mode, buf_str(&r->shown), j->attempts);

	buf_truncate(&r->nudge_body, 0);
	json_write(&r->nudge_body, request);
	cJSON_Delete(request);
	traffic_judge_next_attempt(j);
	drop_headers(&r->headers, body_headers);
	send_upstream(r, &r->nudge_body);
}

/* The client gets the stall that it would have had without the proxy. */
static void fall_back(struct relay *r)
{
	struct buf ending = { 0 };

	if (!r->begun)
		begin(r, &r->earlier_head);
	stream_join_fall_back(&r->join, &ending);
	deliver(r, &ending);
	deliver(r, &r->earlier_whole);
	response_end(r->response);
}

static void conclude(struct relay *r, const struct http_result *result)
{
	if (!r->head.status) {
		char *message = xasprintf("qwendiag watch got no answer from its upstream: %s",
		                          result->detail);

		response_send_error(r->response, 502, message);
		free(message);
		return;
	}
	if (r->state != PASSING)
		give_up_holding(r);
	if (result->outcome == HTTP_DONE)
		response_end(r->response);
	else
		response_cut(r->response);
}

static void on_done(void *arg, const struct http_result *result)
{
	struct relay *r = arg;
	struct traffic_judge *j = &r->judge;
	struct finding before = j->finding;

	r->transfer = NULL;
	j->reply.retry_after_seconds = result->retry_after_seconds;
	if (r->protocol)
		traffic_judge_attempt(j, ending_of(result->outcome), result->detail);
	if (r->protocol && (r->state == JOINING || r->state == HOLDING) && r->head.status &&
	    j->attempts <= r->config->nudges &&
	    nudge_may_help(j->request, &j->reply, &j->finding)) {
		nudge(r);
		return;
	}

	bool nudge_failed = r->protocol && j->attempts > 1 && r->state != PASSING &&
	                    (r->state == IGNORING || nudge_came_to_nothing(&j->reply, &j->finding));

	if (nudge_failed) {
		j->finding = before;
		fall_back(r);
	} else {
		conclude(r, result);
	}
	if (r->protocol)
		traffic_judge_report(j);
	relay_free(r);
}

/* Of "a=b&c=d" or "a=b; c=d". A server may echo any one of the values. */
static void note_secret_pairs(const char *text, char separator)
{
	struct strlist pairs = { 0 };

	strlist_split(&pairs, text, separator);
	for (size_t i = 0; i < pairs.count; i++) {
		char *value = strchr(pairs.items[i], '=');

		if (!value)
			continue;
		*value++ = '\0';
		if (secret_is_named(pairs.items[i]) || text_mentions(pairs.items[i], "sess"))
			secret_add_foreign(value);
	}
	strlist_release(&pairs);
}

static void note_secret_header(const char *header, const char *value)
{
	const char *after_scheme = strchr(value, ' ');

	if (header_is_one_of(header, "cookie")) {
		secret_add_foreign(value);
		note_secret_pairs(value, ';');
	} else {
		secret_add_foreign(after_scheme ? text_skip_space(after_scheme) : value);
	}
}

static void add_client_header(void *arg, const char *name, const char *value)
{
	struct relay *r = arg;
	/* To libcurl, "Name:" removes a header and "Name;" sends it empty. */
	char *header = xasprintf(*value ? "%s: %s" : "%s;%s", name, value);

	/* An idempotency key is new each time, and would use up the room for real ones. */
	if (header_is_secret(header) && !text_mentions(name, "idempotency"))
		note_secret_header(header, value);
	if (!header_is_one_of(header, hop_headers) &&
	    !header_is_one_of(header, "host content-length expect") &&
	    !(r->protocol && header_is_one_of(header, "accept-encoding")))
		strlist_add(&r->headers, header);
	free(header);
}

static void collect_headers(struct relay *r, const struct incoming *in)
{
	const struct strlist *own = &r->config->upstream->headers;

	incoming_each_header(in, add_client_header, r);
	/* A compressed completion could not be read on its way. */
	if (r->protocol)
		strlist_add(&r->headers, "Accept-Encoding: identity");
	for (size_t i = 0; i < own->count; i++) {
		char *name = xstrndup(own->items[i], strcspn(own->items[i], ":"));

		if (!incoming_header(in, name))
			strlist_add(&r->headers, own->items[i]);
		free(name);
	}
}

/* The request as the server will read it; empty if it cannot be unpacked here. */
static const struct buf *readable_body(struct relay *r, const char *codings)
{
	struct error err;

	if (!codings)
		return &r->body;
	if (inflate_body(&r->unpacked_body, &r->body, codings, LISTENER_MAX_BODY, &err) < 0) {
		char *message = xasprintf("cannot read a request: %s; such requests pass and their "
		                          "replies are judged alone, but never nudged or saved",
		                          err.message);

		r->config->warn(r->config->arg, message);
		free(message);
	}
	return &r->unpacked_body;
}

void relay_start(const struct proxy_config *config, const struct incoming *in,
                 struct response *response)
{
	struct relay *r = xcalloc(1, sizeof(*r));

	r->config = config;
	r->response = response;
	r->method = xstrdup(in->method);
	r->url = url_at(&config->upstream->url, in->target);
	r->protocol = text_equal(in->method, "POST") ? protocol_at(in->path) : NULL;
	buf_add(&r->body, in->body, in->body_len);
	collect_headers(r, in);
	if (strchr(in->target, '?'))
		note_secret_pairs(strchr(in->target, '?') + 1, '&');
	if (r->protocol)
		traffic_judge_init(&r->judge, config, r->protocol,
		                   readable_body(r, incoming_header(in, "Content-Encoding")));
	response_watch(response, (struct response_hooks){ on_drained, on_client_gone, r });
	send_upstream(r, &r->body);
}
