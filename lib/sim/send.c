#include "sim/send.h"

#include <stdlib.h>

#include "sim/tokenizer.h"

/* Far more often than a real server, so that a test with a short timeout sees keep-alives too. */
#define KEEP_ALIVE_SECONDS 0.25

enum { BURST_BYTES = 8192 };

struct sender {
	struct response *response;
	struct wire wire;
	struct pace pace;
	struct timer *timer;
	bool stalled;
};

static void sender_free(void *arg)
{
	struct sender *s = arg;

	timer_free(s->timer);
	wire_release(&s->wire);
	free(s);
}

static void write_and_release(struct sender *s, struct buf *out)
{
	if (out->len)
		response_write(s->response, out->data, out->len);
	buf_release(out);
}

static void send_whole(void *arg)
{
	struct sender *s = arg;
	const struct reply *reply = &s->wire.reply;
	struct buf body = { 0 };

	wire_whole(&s->wire, &body);
	if (reply->ending == ENDING_BROKEN) {
		response_begin(s->response, 200, "application/json");
		response_write(s->response, body.data, body.len / 2);
		response_cut(s->response);
	} else {
		response_send(s->response, reply->error ? reply->status : 200, "application/json",
		              &body);
	}
	buf_release(&body);
	sender_free(s);
}

/* Adds the events to send now. False once the text has run out. */
static bool add_burst(struct sender *s, struct buf *out)
{
	do {
		if (!wire_next(&s->wire, s->pace.tokens, out))
			return false;
	} while (s->pace.delay_seconds <= 0 && out->len < BURST_BYTES);
	return true;
}

static void send_events(void *arg)
{
	struct sender *s = arg;
	enum ending ending = s->wire.reply.ending;
	struct buf out = { 0 };
	bool more = add_burst(s, &out);

	s->stalled = !more && ending == ENDING_TIMEOUT;
	if (s->stalled && !s->wire.protocol->streams_lines &&
	    dialect_has(s->wire.dialect, "sim.keeps_alive"))
		buf_adds(&out, ":\n\n");
	if (!more && ending == ENDING_COMPLETE)
		wire_close(&s->wire, &out);
	write_and_release(s, &out);
	if (more || s->stalled)
		return;
	if (ending == ENDING_BROKEN)
		response_cut(s->response);
	else
		response_end(s->response);
	sender_free(s);
}

static void on_drained(void *arg)
{
	struct sender *s = arg;

	timer_start(s->timer, s->stalled ? KEEP_ALIVE_SECONDS : s->pace.delay_seconds);
}

void sim_send(struct loop *loop, struct response *response, struct wire *wire, struct pace pace)
{
	struct sender *s = xmalloc(sizeof(*s));
	bool streams = wire->streamed && !wire_is_refusal(wire);
	double chunks = (double)sim_reply_tokens(&wire->reply) / pace.tokens;

	*s = (struct sender){ response, *wire, pace,
		              timer_new(loop, streams ? send_events : send_whole, s) };
	*wire = (struct wire){ 0 };
	response_watch(response, (struct response_hooks){ on_drained, sender_free, s });
	if (streams) {
		struct buf out = { 0 };

		response_begin(response, 200,
		               s->wire.protocol->streams_lines ? "application/x-ndjson"
		                                               : "text/event-stream");
		wire_open(&s->wire, &out);
		if (!out.len)
			timer_start(s->timer, pace.delay_seconds);
		write_and_release(s, &out);
	} else if (s->wire.reply.ending != ENDING_TIMEOUT) {
		timer_start(s->timer, chunks * pace.delay_seconds);
	}
}
