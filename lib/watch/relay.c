#include "watch/relay.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "http/inflate.h"
#include "protocol/exchange.h"
#include "trial/nudge.h"
#include "watch/headers.h"
#include "watch/rescue.h"
#include "watch/routes.h"
#include "watch/traffic_judge.h"

enum {
	BACKLOG_BYTES = 256 << 10, /* with so much unsent to the client, the upstream must wait */
	KEEP_ALIVE_SECONDS = 2,    /* the longest silence that holding text back may cause */
};

struct head {
	int status;
	struct strlist headers;
};

struct relay {
	const struct proxy_config *config;
	struct response *response;
	struct transfer *transfer;
	char *method, *path, *url;
	struct strlist headers;
	struct buf body, unpacked_body, nudge_body;
	bool begun, paused;
	double held_since; /* text has come and none has gone on; or 0 */

	const struct protocol *protocol; /* NULL for traffic that is not judged */
	struct traffic_judge judge;

	enum {
		PASSING,  /* every byte goes on as it comes */
		JOINING,  /* a stream whose finish is held back */
		HOLDING,  /* a whole reply, of which the client has nothing yet */
		IGNORING, /* a nudge that the server has refused */
	} state;
	struct rescue rescue;
	struct head head, earlier_head;
};

static void relay_free(struct relay *r)
{
	http_cancel(r->transfer);
	if (r->protocol)
		traffic_judge_release(&r->judge);
	rescue_release(&r->rescue);
	strlist_release(&r->headers);
	strlist_release(&r->head.headers);
	strlist_release(&r->earlier_head.headers);
	buf_release(&r->body);
	buf_release(&r->unpacked_body);
	buf_release(&r->nudge_body);
	free(r->method);
	free(r->path);
	free(r->url);
	free(r);
}

static void begin(struct relay *r, const struct head *head)
{
	headers_to_client(r->response, &head->headers);
	response_begin(r->response, head->status, NULL);
	r->begun = true;
}

/* Releases the bytes. */
static void deliver(struct relay *r, struct buf *bytes)
{
	if (bytes->len) {
		response_write(r->response, bytes->data, bytes->len);
		r->held_since = 0;
	}
	buf_release(bytes);
}

/* The same for the last bytes, which are all of a whole reply. That may not be the server's own. */
static void deliver_last(struct relay *r, struct head *head, struct buf *bytes)
{
	if (!r->begun && (r->judge.attempts > 1 || r->judge.trial.recovered)) {
		headers_forget_body(&head->headers);
		strlist_addf(&head->headers, "Content-Length: %zu", bytes->len);
	}
	if (!r->begun)
		begin(r, head);
	deliver(r, bytes);
}

/* warning may be NULL. */
static void stop_judging(struct relay *r, const char *warning)
{
	if (warning)
		r->config->warn(r->config->arg, warning);
	traffic_judge_release(&r->judge);
	r->protocol = NULL;
}

/* Only its body tells of some requests that they are no completions. This parses it. */
static bool is_judged(struct relay *r)
{
	if (!r->protocol)
		return false;

	struct route route = route_of(r->method, r->path, NULL, traffic_judge_request(&r->judge));

	if (!route.protocol)
		stop_judging(r, route.warning);
	return route.protocol;
}

static bool may_nudge_again(const struct relay *r)
{
	return r->judge.attempts < r->config->nudges;
}

/* Holding back a stream that is labelled as something else would keep all of it from the client. */
static void consider_rescue(struct relay *r, bool is_stream)
{
	if ((!r->config->nudges && !r->config->recovers_calls) || !is_judged(r))
		return;

	const cJSON *request = traffic_judge_request(&r->judge);
	struct request_view view = request_view(request);
	bool recovers = r->config->recovers_calls && view.offers_tools;

	if (view.choices != 1 || view.streams != is_stream || !view.history ||
	    (!recovers && !r->config->nudges))
		return;
	rescue_init(&r->rescue, request, is_stream, recovers);
	r->state = is_stream ? JOINING : HOLDING;
	if (is_stream)
		headers_forget_body(&r->head.headers);
}

static void on_head(void *arg, int status, const struct strlist *headers)
{
	struct relay *r = arg;
	bool is_stream = headers_mention(headers, "content-type", "text/event-stream|ndjson|jsonl");
	bool is_compressed =
		headers_mention(headers, "content-encoding", "zip|br|deflate|zstd|compress");

	r->head.status = status;
	strlist_extend(&r->head.headers, headers);
	r->judge.reply.status = status;
	if (r->protocol && r->judge.attempts) {
		if (status != 200 || is_compressed || is_stream != (r->state == JOINING))
			r->state = IGNORING;
		return;
	}
	if (r->protocol && is_compressed)
		stop_judging(r, "a reply came compressed, though it was asked for plain; such "
		                "replies pass, but are not judged or counted");
	if (status == 200)
		consider_rescue(r, is_stream);
	if (r->state != HOLDING)
		begin(r, &r->head);
}

/* The attempt stands. One that is too large to judge is passed on all the same. */
static void stop_holding(struct relay *r)
{
	struct buf rest = { 0 };

	rescue_finish(&r->rescue, &r->judge.reply, &rest);
	if (r->transfer && !r->begun)
		begin(r, &r->head);
	deliver_last(r, &r->head, &rest);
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
	size_t unfinished = stream_join_unfinished(r->rescue.join);

	return r->judge.reply.done && (!unfinished || unfinished > BACKLOG_BYTES);
}

/* The wait for a reply's first text is the server's doing, so it is not counted. */
static void keep_alive(struct relay *r, struct buf *out)
{
	if (!r->held_since)
		r->held_since = clock_seconds();
	if (clock_seconds() - r->held_since >= KEEP_ALIVE_SECONDS)
		stream_join_keep_alive(r->rescue.join, out);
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
	if (r->state != PASSING)
		rescue_feed(&r->rescue, &j->assembler, bytes, len, &out);
	else if (r->protocol)
		assembler_feed(&j->assembler, bytes, len);
	if (r->state == JOINING && !out.len && j->reply.text_bytes > text_before)
		keep_alive(r, &out);
	deliver(r, &out);
	if (r->protocol)
		traffic_judge_note(j, bytes, len, text_before);
	if (r->state != PASSING && j->reply.ending == ENDING_TOO_LARGE)
		stop_holding(r);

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
	if (is_judged(r) && traffic_judge_abandoned(&r->judge)) {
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

static void nudge(struct relay *r)
{
	struct traffic_judge *j = &r->judge;
	struct buf last_text = { 0 };

	rescue_retry(&r->rescue, &j->reply, j->finding.mode, &last_text);
	deliver(r, &last_text);
	strlist_release(&r->earlier_head.headers);
	r->earlier_head = r->head;
	r->head = (struct head){ 0 };

	cJSON *request =
		nudge_request(j->request, j->finding.mode, buf_str(&r->rescue.shown), j->attempts);

	buf_truncate(&r->nudge_body, 0);
	json_write(&r->nudge_body, request);
	cJSON_Delete(request);
	traffic_judge_next_attempt(j);
	headers_forget_body(&r->headers);
	send_upstream(r, &r->nudge_body);
}

/* The client gets the stall that it would have had without the proxy. */
static void fall_back(struct relay *r)
{
	struct buf ending = { 0 };

	rescue_fall_back(&r->rescue, &ending);
	deliver_last(r, &r->earlier_head, &ending);
	response_end(r->response);
}

static bool recover_calls(struct relay *r)
{
	struct buf rest = { 0 };
	size_t count = rescue_recover(&r->rescue, &r->judge.reply, &rest);

	if (!count)
		return false;
	traffic_judge_recovered(&r->judge, count);
	deliver_last(r, &r->head, &rest);
	response_end(r->response);
	return true;
}

static void send_bad_gateway(struct relay *r, const char *detail)
{
	char *message = xasprintf("qwendiag watch got no answer from its upstream: %s", detail);
	const struct protocol *protocol = protocol_at(r->path);

	if (protocol && protocol->join->error_body)
		response_send_json(r->response, 502, protocol->join->error_body(message));
	else
		response_send_error(r->response, 502, message);
	free(message);
}

static void conclude(struct relay *r, const struct http_result *result)
{
	if (!r->head.status) {
		send_bad_gateway(r, result->detail);
		return;
	}
	if (r->state != PASSING)
		stop_holding(r);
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
	if (is_judged(r))
		traffic_judge_attempt(j, ending_of(result->outcome), result->detail);

	bool is_held = (r->state == JOINING || r->state == HOLDING) && r->head.status;

	if (is_held && recover_calls(r)) {
		/* That costs no tokens, so it comes before a nudge. */
	} else if (is_held && j->attempts <= r->config->nudges &&
	           nudge_may_help(j->request, &j->reply, &j->finding)) {
		nudge(r);
		return;
	} else if (r->state != PASSING && j->attempts > 1 &&
	           (!is_held || nudge_came_to_nothing(&j->reply, &j->finding))) {
		j->finding = before;
		fall_back(r);
	} else {
		conclude(r, result);
	}
	if (r->protocol)
		traffic_judge_report(j);
	relay_free(r);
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
	struct route route = route_of(in->method, in->path, incoming_header(in, "Upgrade"), NULL);

	r->config = config;
	r->response = response;
	r->method = xstrdup(in->method);
	r->url = url_at(&config->upstream->url, in->target);
	r->path = xstrdup(in->path);
	r->protocol = route.protocol;
	buf_add(&r->body, in->body, in->body_len);
	headers_for_upstream(&r->headers, in, &config->upstream->headers, r->protocol);
	if (route.warning)
		config->warn(config->arg, route.warning);
	if (r->protocol)
		traffic_judge_init(&r->judge, config, r->protocol,
		                   readable_body(r, incoming_header(in, "Content-Encoding")));
	response_watch(response, (struct response_hooks){ on_drained, on_client_gone, r });
	send_upstream(r, &r->body);
}
