#include "doctor/probe_request.h"

#include <stdarg.h>
#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/request.h"

enum { REQUEST_SECONDS = 30, STALL_SECONDS = 10, TOKENS_FOR_PACE = 8 };

const char *question_name(enum question question)
{
	static const char *const names[QUESTION_COUNT] = {
		[ASK_PLAIN] = "a plain question",
		[ASK_THINKING_OFF] = "a question with thinking off",
		[ASK_REPLAY] = "a tool's result",
		[ASK_TOO_MUCH] = "an overlong prompt",
		[ASK_WHOLE_CALL] = "a tool call",
		[ASK_STREAMED_CALL] = "a streamed tool call",
		[ASK_TEMPLATE] = "a conversation for the template",
		[ASK_BUDGET] = "a reasoning budget",
		[ASK_CHOICE] = "a tool_choice",
		[ASK_SCHEMA] = "a schema",
		[ASK_COPY] = "a text to copy",
	};

	return names[question];
}

void probe_say_ignored(struct probes *p, enum probe_rule rule, bool is_usual, const char *format,
                       ...)
{
	struct rule said = probe_rules[rule];
	struct buf message = { 0 };
	va_list args;

	if (p->failed)
		return;
	if (is_usual)
		said = (struct rule){ said.name, SEVERITY_NOTE, said.basis };
	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	doctor_findings_add(p->findings, &said, "%s", buf_str(&message));
	buf_release(&message);
}

static int64_t least_cap(const struct probes *p)
{
	return json_integer(p->route->file, "least_cap", 1);
}

cJSON *probe_request(const struct probes *p, const char *text, int max_tokens)
{
	const struct dialect *dialect = p->server->dialect;
	cJSON *request = json_new_object();

	json_set_string(request, "model", p->server->model);
	protocol_default()->add_message(request, ROLE_USER, text);
	json_set_integer(request, dialect->max_tokens_field, MAX(max_tokens, least_cap(p)));
	if (!dialect_has(dialect, "sampling.refuses_temperature"))
		json_set_integer(request, "temperature", 0);
	return request;
}

cJSON *probe_offer_tool(cJSON *request)
{
	static const char tools[] =
		"[{\"type\":\"function\",\"function\":{\"name\":\"" PROBE_TOOL "\","
		"\"description\":\"Read a file.\",\"parameters\":{\"type\":\"object\","
		"\"properties\":{\"path\":{\"type\":\"string\"}},\"required\":[\"path\"]}}}]";

	json_set(request, "tools", json_parse(tools, strlen(tools), JSON_STRICT, NULL));
	return request;
}

cJSON *probe_tool_request(const struct probes *p, int max_tokens)
{
	return probe_offer_tool(probe_request(
		p, "Call " PROBE_TOOL " on config.ini. Do nothing else.", max_tokens));
}

bool probe_has_time(const struct probes *p, int tokens)
{
	return p->token_seconds * tokens < MIN(p->deadline - clock_seconds(), REQUEST_SECONDS);
}

/* The room is zeroed. */
static void keep_start(char *room, size_t size, const char *text, size_t len)
{
	if (!len)
		return;
	text_trim(&text, &len);
	memcpy(room, text, MIN(len, size - 1));
}

/* A template's error, like a traceback, ends in its cause. */
static const char *last_line(const char *text)
{
	const char *line = text;

	for (const char *end = text; (end = strchr(end, '\n')) && *(end = text_skip_space(end));)
		line = end;
	return line;
}

static void summarise(struct answer *a, const struct reply *reply)
{
	struct buf raw = { 0 }, text = { 0 };

	if (reply->error)
		buf_addf(&raw, "HTTP %d: %s", reply->status, last_line(reply->error));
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

static struct answer digest(const struct reply *reply, const cJSON *request, enum mode mode)
{
	struct reply_parts parts = reply_split(reply, request);
	struct answer a = {
		.whole = reply->ending == ENDING_COMPLETE && reply->finish_reason && !reply->error,
		.status = reply->status,
		.mode = mode,
		.usage = reply->usage,
		.thinks = !text_is_blank(parts.thinking.text, parts.thinking.len),
		.speaks = !text_is_blank(parts.answer.text, parts.answer.len),
		.is_cut = reply_finish(reply) == FINISH_LENGTH ||
		          reply->usage.completion >= request_view(request).max_tokens,
		.call_count = reply->call_count,
		.calls_hash = hash_calls(reply),
	};

	keep_start(a.thinking, sizeof(a.thinking), parts.thinking.text, parts.thinking.len);
	keep_start(a.text, sizeof(a.text), parts.answer.text, parts.answer.len);
	if (reply->call_count)
		keep_start(a.called, sizeof(a.called), reply->calls[0].name.data,
		           reply->calls[0].name.len);
	summarise(&a, reply);
	return a;
}

/* A refusal may be the answer that a probe is after, and a token limit may be the probe's own. */
static bool is_failure(const struct probes *p, enum question question, const struct answer *a,
                       const cJSON *request)
{
	int64_t cap = request_view(request).max_tokens;
	bool is_refusal = a->status == 400 || a->status == 413 || a->status == 422;

	if (a->mode == MODE_OK || (a->whole && cap == least_cap(p) && a->mode != MODE_SERVER_ERROR))
		return false;
	/* A template's refusal may come as a 500. */
	if (question == ASK_TEMPLATE)
		return a->status > 500 || !a->status;
	/* These force a model off its course, so only the server's own failure counts. */
	if (question == ASK_BUDGET || question == ASK_CHOICE || question == ASK_SCHEMA)
		return !a->whole && a->status / 100 != 4 && a->mode != MODE_SERVER_PARSE_ERROR;
	if (a->mode == MODE_TOKEN_LIMIT)
		return a->usage.completion && a->usage.completion < cap / 2;
	if (question == ASK_TOO_MUCH)
		return !is_refusal && a->mode != MODE_CONTEXT_OVERFLOW;
	if (question == ASK_THINKING_OFF || question == ASK_REPLAY || question == ASK_COPY)
		return !is_refusal || a->mode == MODE_SERVER_PARSE_ERROR;
	return true;
}

void probe_count_failure(struct probes *p, enum question question, const struct finding *finding)
{
	struct failures *failures = &p->failures[finding->mode];

	if (!failures->count++)
		failures->first = *finding;
	failures->questions |= 1U << question;
}

void probe_forget_failure(struct probes *p, enum question question, enum mode mode)
{
	p->failures[mode].questions &= ~(1U << question);
	p->failures[mode].count--;
}

struct wait {
	bool done, late;
	double last_text_at; /* 0 before any */
};

static bool on_text(void *arg, const struct reply *reply)
{
	(void)reply;
	((struct wait *)arg)->last_text_at = clock_seconds();
	return true;
}

static void on_done(void *arg, struct exchange *exchange)
{
	(void)exchange;
	((struct wait *)arg)->done = true;
}

static void on_late(void *arg)
{
	((struct wait *)arg)->late = true;
}

/* Could a sound server have needed longer than the time allowed? */
static bool is_only_slow(const struct probes *p, enum question question, const cJSON *request,
                         const struct wait *wait)
{
	if (json_true(request, "stream"))
		return wait->last_text_at && clock_seconds() - wait->last_text_at < STALL_SECONDS;
	return question == ASK_TOO_MUCH ||
	       p->token_seconds * (double)request_view(request).max_tokens > REQUEST_SECONDS / 2.0;
}

static void count_drafts(struct probes *p, struct exchange *x)
{
	struct buf body = { 0 };

	exchange_received(x, &body);
	drafts_add_reply(&p->drafts, p->route, &body);
	buf_release(&body);
}

struct answer probe_send(struct probes *p, enum question question, cJSON *chat)
{
	double start = clock_seconds();
	cJSON *request = dialect_translate(p->route, chat);

	cJSON_Delete(chat);
	if (p->failed || start > p->deadline) {
		cJSON_Delete(request);
		return (struct answer){ .mode = MODE_HANG, .summary = "no time was left to ask" };
	}

	const struct endpoint *e = p->pool.endpoint;
	struct loop *loop = http_loop(e->http);
	struct wait wait = { 0 };
	struct timer *timer = timer_new(loop, on_late, &wait);
	struct exchange *x = exchange_start(&p->pool, request,
	                                    (struct exchange_hooks){ on_text, on_done, &wait });
	const struct reply *reply = exchange_reply(x);
	struct answer a = { .mode = MODE_HANG, .summary = "no reply in time" };
	struct finding finding = {
		MODE_HANG, .evidence = "the reply did not come, or stood still, in the 30 s allowed"
	};

	p->sent++;
	timer_start(timer, REQUEST_SECONDS);
	while (!wait.done && !wait.late && loop_turn(loop))
		;
	if (wait.done) {
		classify(&(struct facts){ .reply = reply, .request = request }, &finding);
		a = digest(reply, request, finding.mode);
		count_drafts(p, x);
	}
	if (wait.done ? is_failure(p, question, &a, request)
	              : !is_only_slow(p, question, request, &wait))
		probe_count_failure(p, question, &finding);
	if (a.usage.completion >= TOKENS_FOR_PACE)
		p->token_seconds = (clock_seconds() - start) / (double)a.usage.completion;
	if (reply->reasoning_field)
		p->written_field = reply->reasoning_field;
	exchange_free(x);
	timer_free(timer);
	cJSON_Delete(request);

	if (loop_signal(loop))
		p->failed = error_setup(p->err, "interrupted") < 0;
	else if (wait.done && !a.whole && a.status / 100 != 4 && !server_is_up(p->server, e))
		p->failed = error_setup(p->err, "the server stopped answering (%s); see its log",
		                        a.summary) < 0;
	return a;
}
