#include "diagnose/checkup_ask.h"

#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "classify/classify.h"

enum { REQUEST_SECONDS = 30 };

static void summarise(struct answer *a, const struct reply *reply)
{
	struct buf raw = { 0 }, text = { 0 };

	if (reply->error)
		buf_addf(&raw, "HTTP %d: %s", reply->status, reply->error);
	else if (a->whole && reply->call_count)
		buf_addf(&raw, "%zu call%s: %s %s", reply->call_count,
		         plural((int64_t)reply->call_count), buf_str(&reply->calls[0].name),
		         buf_str(&reply->calls[0].arguments));
	else if (a->mode == MODE_OK)
		buf_adds(&raw, "a plain answer");
	else if (reply->status >= 300)
		buf_addf(&raw, "HTTP %d", reply->status);
	else
		buf_adds(&raw, modes[a->mode].name);
	secret_redact(&raw); /* before a secret can be cut in two */
	quote_line(&text, buf_str(&raw));
	memcpy(a->summary, text.data, utf8_floor(text.data, MIN(text.len, sizeof(a->summary) - 1)));
	buf_release(&raw);
	buf_release(&text);
}

/* Ids, and the spacing of the arguments, may differ between two sound replies. */
static uint64_t hash_calls(const struct reply *reply)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < reply->call_count; i++) {
		const struct buf *raw = &reply->calls[i].arguments;
		cJSON *arguments = json_parse(buf_str(raw), raw->len, JSON_STRICT, NULL);

		buf_addf(&text, "\n%s ", buf_str(&reply->calls[i].name));
		if (arguments)
			json_write(&text, arguments);
		else
			buf_adds(&text, buf_str(raw));
		cJSON_Delete(arguments);
	}

	uint64_t hash = text_hash(buf_str(&text));

	buf_release(&text);
	return hash;
}

static struct answer digest(const struct reply *reply, const cJSON *request)
{
	struct reply_parts parts = reply_split(reply, request);
	struct finding finding;

	classify(&(struct facts){ .reply = reply, .request = request }, &finding);

	struct answer a = {
		.whole = reply->ending == ENDING_COMPLETE && reply->finish_reason && !reply->error,
		.status = reply->status,
		.mode = finding.mode,
		.usage = reply->usage,
		.thinks = !text_is_blank(parts.thinking.text, parts.thinking.len),
		.speaks = !text_is_blank(parts.answer.text, parts.answer.len),
		.call_count = reply->call_count,
		.calls_hash = hash_calls(reply),
	};

	summarise(&a, reply);
	return a;
}

static void on_done(void *done, struct exchange *exchange)
{
	(void)exchange;
	*(bool *)done = true;
}

static void on_late(void *late)
{
	*(bool *)late = true;
}

struct answer checkup_ask(struct checkup *c, cJSON *request)
{
	struct answer a = { .mode = MODE_HANG, .summary = "no reply in time" };

	if (c->failed || clock_seconds() > c->deadline) {
		cJSON_Delete(request);
		return a;
	}

	const struct endpoint *e = c->chat.endpoint;
	struct loop *loop = http_loop(e->http);
	bool done = false, late = false;
	struct timer *timer = timer_new(loop, on_late, &late);
	struct exchange *x = exchange_start(
		&c->chat, request, (struct exchange_hooks){ .done = on_done, .arg = &done });
	const struct reply *reply = exchange_reply(x);

	timer_start(timer, REQUEST_SECONDS);
	while (!done && !late && loop_turn(loop))
		;
	if (done)
		a = digest(reply, request);
	if (reply->reasoning_field)
		c->written_field = reply->reasoning_field;
	exchange_free(x);
	timer_free(timer);
	cJSON_Delete(request);

	if (loop_signal(loop))
		c->failed = error_setup(c->err, "interrupted") < 0;
	else if (done && !a.whole && a.status / 100 != 4 && !server_is_up(c->server, e))
		c->failed = error_setup(c->err, "the server stopped answering (%s); see its log",
		                        a.summary) < 0;
	return a;
}
