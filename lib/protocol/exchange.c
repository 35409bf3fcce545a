#include "protocol/exchange.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/spool.h"
#include "base/units.h"
#include "protocol/assembler.h"
#include "protocol/protocol.h"

#define LAST_LOOK_SECONDS 0.1

enum {
	PREFILL_SECONDS = 10 * 60,
	WHOLE_REPLY_SECONDS = 60 * 60,
	IDLE_SECONDS = 2 * 60,
	USAGE_SECONDS = 5, /* for what follows the finish reason */
	/* A request is not merely queued once so many later ones per stream have overtaken it. */
	QUEUE_OVERTAKES = 8,
};

struct exchange {
	struct exchange_pool *pool;
	struct exchange_hooks hooks;
	struct transfer *transfer;
	struct timer *timer;
	bool running, stream, offers_tools, has_text, finishing;
	size_t number;
	int64_t choices;
	double last_text_at; /* or its start */
	bool overdue;

	struct buf sent;
	struct spool received;
	struct assembler assembler;
	struct reply reply;
};

static double allowed_silence(const struct exchange *x)
{
	const struct timeouts *limits = &x->pool->timeouts;
	double first = limits->first_seconds ? limits->first_seconds
	               : x->stream           ? PREFILL_SECONDS
	                                     : WHOLE_REPLY_SECONDS;

	if (x->finishing)
		return fmin(first, USAGE_SECONDS);
	if (!x->has_text)
		return first;
	if (limits->idle_seconds)
		return limits->idle_seconds;
	/* A server may hold a whole call back, or stall everyone for another request's prefill. */
	if (x->offers_tools || x->pool->awaiting_text)
		return first;
	return fmin(first, IDLE_SECONDS);
}

static double silent_since(const struct exchange *x)
{
	const struct exchange_pool *pool = x->pool;
	bool may_be_queued =
		!x->has_text && pool->started - x->number <= QUEUE_OVERTAKES * pool->in_flight;

	return may_be_queued ? fmax(x->last_text_at, pool->last_text_at) : x->last_text_at;
}

static void stop(struct exchange *x)
{
	if (!x->running)
		return;
	x->running = false;
	x->pool->in_flight--;
	x->pool->awaiting_text -= !x->has_text;
	http_cancel(x->transfer);
	timer_stop(x->timer);
	assembler_finish(&x->assembler);
}

static void conclude(struct exchange *x, enum ending ending, const char *detail)
{
	if (x->reply.ending == ENDING_COMPLETE && ending != ENDING_COMPLETE && !x->finishing) {
		x->reply.ending = ending;
		x->reply.ending_detail = xstrdup(detail);
	}
	stop(x);
	/* A slot is free now, so whatever was queued starts its own wait. */
	x->pool->last_text_at = clock_seconds();
	x->hooks.done(x->hooks.arg, x);
}

static void on_timer(void *arg)
{
	struct exchange *x = arg;
	double allowed = allowed_silence(x), left = silent_since(x) + allowed - clock_seconds();

	if (left <= 0 && x->overdue) {
		conclude(x, ENDING_TIMEOUT, format_seconds(allowed).s);
		return;
	}
	/* After Ctrl-Z or a blocked write, text may be waiting in the socket: look once more. */
	x->overdue = left <= 0;
	timer_start(x->timer, x->overdue ? LAST_LOOK_SECONDS : fmin(left, IDLE_SECONDS));
}

static bool has_just_finished(const struct exchange *x)
{
	return !x->finishing && reply_is_finished(&x->reply, x->choices);
}

static void note_progress(struct exchange *x)
{
	bool first = !x->has_text, finishing = has_just_finished(x);

	x->last_text_at = x->pool->last_text_at = clock_seconds();
	x->pool->awaiting_text -= first;
	x->has_text = true;
	x->overdue = false;
	x->finishing |= finishing;
	/* Otherwise the timer finds out about new text when it fires. */
	if (first || finishing)
		timer_start(x->timer, fmin(allowed_silence(x), IDLE_SECONDS));
}

static bool on_data(void *arg, int status, const char *bytes, size_t len)
{
	struct exchange *x = arg;
	size_t before = x->reply.text_bytes;

	x->reply.status = status;
	spool_add(&x->received, bytes, len);

	bool more = assembler_feed(&x->assembler, bytes, len), grew = x->reply.text_bytes > before;

	if (grew || has_just_finished(x))
		note_progress(x);
	if (more && grew && !x->finishing && x->hooks.text &&
	    !x->hooks.text(x->hooks.arg, &x->reply)) {
		x->reply.ending = ENDING_CUT_SHORT;
		return false;
	}
	return more;
}

enum ending ending_of(enum http_outcome outcome)
{
	static const enum ending endings[] = {
		[HTTP_DONE] = ENDING_COMPLETE,
		[HTTP_UNREACHABLE] = ENDING_UNREACHABLE,
		[HTTP_BAD_TLS] = ENDING_UNREACHABLE,
		[HTTP_BROKEN] = ENDING_BROKEN,
	};

	return endings[outcome];
}

static void on_done(void *arg, const struct http_result *result)
{
	struct exchange *x = arg;

	x->transfer = NULL;
	x->reply.status = result->status;
	x->reply.retry_after_seconds = result->retry_after_seconds;
	x->reply.server_absent = result->server_absent;
	conclude(x, ending_of(result->outcome), result->detail);
}

static bool has_header_like(const struct strlist *headers, const char *header)
{
	for (size_t i = 0; i < headers->count; i++)
		if (strncasecmp(headers->items[i], header, strcspn(header, ":") + 1) == 0)
			return true;
	return false;
}

struct exchange *exchange_start(struct exchange_pool *pool, const cJSON *request,
                                struct exchange_hooks hooks)
{
	const struct endpoint *e = pool->endpoint;
	struct exchange *x = xmalloc(sizeof(*x));
	struct request_view view = request_view(request);
	char *url = protocol_url(view.protocol, &e->url);
	struct strlist headers = { 0 };

	*x = (struct exchange){
		.pool = pool,
		.hooks = hooks,
		.timer = timer_new(http_loop(e->http), on_timer, x),
		.running = true,
		.stream = view.streams,
		.offers_tools = view.offers_tools,
		.choices = view.choices,
		.number = ++pool->started,
		.last_text_at = clock_seconds(),
		.assembler = { .reply = &x->reply },
		.reply = { .protocol = view.protocol },
	};
	pool->in_flight++;
	pool->awaiting_text++;
	json_write(&x->sent, request);
	strlist_extend(&headers, &e->headers);
	if (view.protocol->header && !has_header_like(&headers, view.protocol->header))
		strlist_add(&headers, view.protocol->header);
	x->transfer =
		http_start(e->http, &(struct http_request){ url, &headers, e->ca_file, &x->sent },
	                   (struct http_receiver){ on_data, on_done, x });
	timer_start(x->timer, allowed_silence(x));
	strlist_release(&headers);
	free(url);
	return x;
}

void exchange_free(struct exchange *x)
{
	if (!x)
		return;
	stop(x);
	timer_free(x->timer);
	buf_release(&x->sent);
	spool_release(&x->received);
	reply_release(&x->reply);
	free(x);
}

const struct reply *exchange_reply(const struct exchange *x)
{
	return &x->reply;
}

const struct buf *exchange_sent(const struct exchange *x)
{
	return &x->sent;
}

void exchange_received(struct exchange *x, struct buf *out)
{
	spool_read(&x->received, out);
}
