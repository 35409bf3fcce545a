#include "trial/active_trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "config/edit.h"
#include "protocol/request.h"
#include "server/patch.h"
#include "trial/nudge.h"

enum {
	BUSY_SECONDS = 30,         /* how long to wait out a rate limit or a loading model */
	LONGEST_RETRY_AFTER = 120, /* but a server may ask for this much, once */
	REPLIES_TO_KNOW_HABIT = 3,
};

void variant_init(struct variant *v, const char *label, const struct strlist *edits)
{
	struct buf system = { 0 };

	*v = (struct variant){ .label = xstrdup(label), .patch = json_new_object() };
	edits_for_request(edits, v->patch, &system);
	v->system = system.data;

	/* With its parser taken away, thinking that breaks off must not pass for an answer. */
	if (strlist_has(edits, "drop-args:--reasoning-parser") ||
	    strlist_has(edits, "request:reasoning_format=none"))
		v->inline_replies = REPLIES_TO_KNOW_HABIT - 1;
}

void variant_release(struct variant *v)
{
	free(v->label);
	cJSON_Delete(v->patch);
	free(v->system);
}

void trial_notice(const struct trial_context *ctx, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	if (ctx->notice)
		ctx->notice(ctx->notice_arg, buf_str(&text));
	buf_release(&text);
}

/* Of the next request, in tokens: what the server has counted, and an estimate of the rest. */
static int64_t estimate_rest(const struct active_trial *p)
{
	const struct task *task = p->spec.task;
	size_t bytes = p->conversation.bytes - (p->previous_prompt ? p->previous_bytes : 0);

	return (p->previous_prompt ? 0 : task->prompt_tokens) +
	       (int64_t)((double)bytes / task->bytes_per_token);
}

static void add_defaults(struct active_trial *p, cJSON *request)
{
	const struct server *server = p->ctx->server;
	const cJSON *set = p->ctx->settings->set;
	int64_t cap = task_output_cap(p->spec.task, server->context, p->previous_prompt,
	                              estimate_rest(p));

	if (!json_get(request, "stream"))
		json_set_bool(request, "stream", true);
	if (!json_get(request, "stream_options"))
		json_set_path(request, "stream_options.include_usage", cJSON_CreateTrue());
	p->own_cap = cap && !request_max_tokens(request) && !request_max_tokens(set) &&
	             !request_max_tokens(p->spec.variant->patch) &&
	             !json_get(set, server->dialect->max_tokens_field);
	if (p->own_cap)
		json_set_integer(request, server->dialect->max_tokens_field, cap);
}

/* Templates take one system message, and only in first place. */
static void add_system_text(cJSON *request, const char *text)
{
	cJSON *messages = json_new_array();
	const cJSON *rest = json_first(json_array(request, "messages"));
	bool has_one = message_is(rest, "system") || message_is(rest, "developer");
	struct buf content = { 0 };

	message_text(&content, has_one ? rest : NULL);
	buf_separate(&content, "\n\n");
	buf_adds(&content, text);
	json_push(messages,
	          message_new(has_one ? json_string(rest, "role") : "system", content.data));
	for (rest = has_one ? rest->next : rest; rest; rest = rest->next)
		json_push(messages, json_copy(rest));
	json_set(request, "messages", messages);
	buf_release(&content);
}

static void apply_variant(const struct active_trial *p, cJSON *request)
{
	const struct variant *variant = p->spec.variant;

	json_patch(request, variant->patch);
	if (variant->system)
		add_system_text(request, variant->system);
	json_foreach(field, request) {
		if (!text_equal(cJSON_GetStringValue(field), FRESH_VALUE))
			continue;
		free(field->valuestring);
		field->valuestring =
			xasprintf("qwendiag-%llx-%zx", (long long)time(NULL), p->ctx->pool.started);
	}
}

static cJSON *draft_request(struct active_trial *p)
{
	const struct server *server = p->ctx->server;
	const struct settings *settings = p->ctx->settings;
	cJSON *request = conversation_request(&p->conversation);
	const char *named = json_string(request, "model");

	if (!named || !server_has_model(server, named))
		json_set_string(request, "model", server->model);
	if (!p->spec.task->scenario->is_request)
		add_defaults(p, request);
	if (settings->seed >= 0)
		json_set_integer(request, "seed", variation_seed(p));
	json_patch(request, settings->set);
	apply_variant(p, request);
	/* vLLM rejects one without the other, but a saved request's own choice stands. */
	if (!json_true(request, "stream") &&
	    (!p->spec.task->scenario->is_request || json_get(settings->set, "stream") ||
	     json_get(p->spec.variant->patch, "stream")))
		json_remove(request, "stream_options");
	return request;
}

static cJSON *build_request(struct active_trial *p)
{
	cJSON *request = draft_request(p);

	while (variation_apply(p, request)) {
		cJSON_Delete(request);
		request = draft_request(p);
	}
	return request;
}

static bool on_text(void *arg, const struct reply *reply)
{
	struct active_trial *p = arg;

	return p->ctx->settings->no_abort ||
	       !stream_monitor_sees_degeneration(&p->stream_monitor, reply);
}

static void on_reply(void *arg, struct exchange *exchange);

static void send_request(void *arg)
{
	struct active_trial *p = arg;

	exchange_free(p->exchange);
	cJSON_Delete(p->request);
	p->request = build_request(p);
	variation_announce(p);
	if (p->attempts) {
		cJSON *plain = p->request;

		p->request = nudge_request(plain, p->rescuing, buf_str(&p->shown), p->attempts);
		cJSON_Delete(plain);
	}
	p->stream_monitor = (struct stream_monitor){ 0 };
	p->exchange = exchange_start(&p->ctx->pool, p->request,
	                             (struct exchange_hooks){ on_text, on_reply, p });
}

/* Sends the request again later, if the server only asks for time and has not had too much. */
static bool wait_for_server(struct active_trial *p, const struct reply *reply)
{
	double limit = p->ctx->wait_seconds, asked = reply->retry_after_seconds;

	if (reply_says_wait(reply))
		limit = fmax(limit, BUSY_SECONDS);
	else if (reply->ending != ENDING_UNREACHABLE || (reply->server_absent && p->replies))
		return false;
	if (p->waited_seconds >= limit || asked > fmax(limit, LONGEST_RETRY_AFTER))
		return false;

	double pause = asked > 0 ? asked : fmin(fmax(p->waited_seconds / 2, 0.25), 5);

	if (!p->waited_seconds)
		trial_notice(p->ctx, "waiting for the server: %s", p->trial.finding.evidence);
	p->waited_seconds += pause;
	p->started_at += pause;
	timer_start(p->retry, pause);
	return true;
}

/* Our own cap, on top of the prompt, may be what did not fit. */
static bool drop_own_cap(struct active_trial *p, const struct reply *reply)
{
	mode_set refusals = MODE_BIT(MODE_CONTEXT_OVERFLOW) | MODE_BIT(MODE_REQUEST_REJECTED) |
	                    MODE_BIT(MODE_SETUP_ERROR);

	if (!p->own_cap || reply->text_bytes || !(MODE_BIT(p->trial.finding.mode) & refusals) ||
	    !text_mentions(reply->error, "max_tokens|completion|output tokens|in the output"))
		return false;
	if (!p->spec.task->uncapped)
		trial_notice(p->ctx,
		             "%s: the server refuses our max_tokens, so none is sent from now on",
		             p->spec.task->name);
	p->spec.task->uncapped = true;
	send_request(p);
	return true;
}

static void judge(struct active_trial *p, const struct reply *reply)
{
	const struct trial_context *ctx = p->ctx;
	const struct variant *variant = p->spec.variant;
	const struct task *task = p->spec.task;
	struct finding *finding = &p->trial.finding;

	p->facts = (struct facts){
		.reply = reply,
		.request = p->request,
		.context = ctx->server->context,
		.previous_prompt = p->previous_prompt,
		.expected_prompt = task->measured && task->size ? task->prompt_tokens : 0,
		.thinks_inline = variant->inline_replies >= REPLIES_TO_KNOW_HABIT &&
		                 variant->inline_replies > variant->other_replies,
	};
	classify(&p->facts, finding);
	/* The tools run only for a reply that an agent could act on. */
	if (finding->mode < MODE_BAD_CALL_ARGS || finding->mode == MODE_SETUP_ERROR)
		return;
	conversation_take(&p->conversation, &p->facts);
	classify(&p->facts, finding);
}

static void begin_conversation(struct active_trial *p)
{
	conversation_init(&p->conversation, p->spec.task->scenario, task_filler(p->spec.task),
	                  p->ctx->server->dialect);
	p->varied = 0;
}

/* The reply counts for nothing, and what its calls did to the workspace is undone. */
static void send_anew(struct active_trial *p, const struct reply *reply)
{
	p->trial.total_prompt_tokens += reply->usage.prompt;
	p->trial.total_output_tokens += reply_output_tokens(reply);
	if (!p->replies) {
		conversation_release(&p->conversation);
		begin_conversation(p);
	}
	send_request(p);
}

static void record(struct active_trial *p, const struct reply *reply)
{
	struct trial *t = &p->trial;
	struct reply_parts parts = reply_split(reply, p->request);

	trial_note_reply(t, reply, p->request);
	t->turn = p->conversation.turn_number;
	t->step = p->conversation.step;
	t->prompt_tokens =
		reply->usage.prompt ? reply->usage.prompt : p->previous_prompt + estimate_rest(p);
	t->total_prompt_tokens += t->prompt_tokens;
	t->total_output_tokens += t->output_tokens;
	t->seconds = round((clock_seconds() - p->started_at) * 1e4) / 1e4;

	p->replies++;
	p->waited_seconds = 0;
	/* A nudge's prompt has words that the next will lack. */
	p->previous_prompt = p->attempts ? 0 : reply->usage.prompt;
	if (!reply->finish_reason || request_thinking_off(p->request))
		return;
	if (parts.opener_in_prompt)
		p->spec.variant->inline_replies++;
	else
		p->spec.variant->other_replies++;
}

struct raw_exchange active_trial_raw_exchange(struct active_trial *p)
{
	struct raw_exchange raw_exchange = p->stall_exchange;
	const struct buf *sent = exchange_sent(p->exchange);

	p->stall_exchange = (struct raw_exchange){ 0 };
	if (raw_exchange.facts)
		return raw_exchange;
	buf_add(&raw_exchange.request, sent->data, sent->len);
	exchange_received(p->exchange, &raw_exchange.reply);
	raw_exchange.facts = facts_to_json(&p->facts);
	raw_exchange.streamed = exchange_reply(p->exchange)->streamed;
	return raw_exchange;
}

/* As the proxy would, for an agent that played this scenario through it. */
static bool nudge(struct active_trial *p, const struct reply *reply)
{
	/* A broken connection keeps its own mode, by which a crash is noticed. */
	bool refused = p->attempts && reply->ending == ENDING_COMPLETE &&
	               nudge_came_to_nothing(reply, &p->trial.finding);

	if (refused)
		p->trial.finding.mode = p->rescuing;
	if (refused || p->attempts >= p->ctx->settings->nudges ||
	    !nudge_may_help(p->request, reply, &p->trial.finding)) {
		p->attempts = 0;
		buf_truncate(&p->shown, 0);
		return false;
	}
	if (!p->trial.nudges++) {
		p->stall = p->trial;
		p->stall_exchange = active_trial_raw_exchange(p);
	}
	if (reply->streamed)
		nudge_note_answer(&p->shown, p->request, reply);
	p->rescuing = p->trial.finding.mode;
	p->attempts++;
	p->previous_prompt = 0;
	send_request(p);
	return true;
}

void active_trial_settle(struct active_trial *p)
{
	struct trial last = p->trial;

	p->trial.may_be_copy = p->stall.may_be_copy =
		p->may_be_copy && !p->spec.task->repeats.differ;
	p->trial.delivered = last.finding.mode;
	if (!last.nudges)
		return;
	p->trial = p->stall;
	p->trial.delivered = last.finding.mode;
	p->trial.nudges = last.nudges;
	p->trial.launch = last.launch;
	p->trial.total_prompt_tokens = last.total_prompt_tokens;
	p->trial.total_output_tokens = last.total_output_tokens;
	p->trial.seconds = last.seconds;
}

static void on_reply(void *arg, struct exchange *exchange)
{
	struct active_trial *p = arg;
	const struct reply *reply = exchange_reply(exchange);
	struct finding *finding = &p->trial.finding;
	size_t bytes_sent = p->conversation.bytes;

	judge(p, reply);
	if (finding->mode == MODE_SETUP_ERROR && wait_for_server(p, reply))
		return;
	if (drop_own_cap(p, reply))
		return;
	if (variation_learn(p, reply)) {
		send_anew(p, reply);
		return;
	}
	if (reply->server_absent && p->replies)
		*finding = server_went_away;
	record(p, reply);
	p->previous_bytes = bytes_sent;
	if (nudge(p, reply))
		return;

	/* A wrong answer does not stop an agent, and a later turn may yet fail. */
	bool goes_on = finding->mode == MODE_OK ||
	               (finding->mode == MODE_WRONG_ANSWER &&
	                !(p->ctx->settings->fail_on & MODE_BIT(MODE_WRONG_ANSWER)));

	if (finding->mode == MODE_WRONG_ANSWER && p->wrong_answer.mode != MODE_WRONG_ANSWER)
		p->wrong_answer = *finding;
	if (goes_on && conversation_advance(&p->conversation)) {
		send_request(p);
		return;
	}
	if (goes_on && p->wrong_answer.mode == MODE_WRONG_ANSWER)
		*finding = p->wrong_answer;
	p->over = true;
}

static struct active_trial *active_trial_new(struct trial_context *ctx, struct trial_spec spec)
{
	struct active_trial *p = xcalloc(1, sizeof(*p));

	p->ctx = ctx;
	p->spec = spec;
	if (!spec.variant)
		p->spec.variant = &ctx->plain;
	else
		snprintf(p->trial.config, sizeof(p->trial.config), "%s", spec.variant->label);
	p->trial.number = spec.number;
	p->trial.sequence = spec.sequence;
	p->trial.overlap = spec.overlap;
	snprintf(p->trial.task, sizeof(p->trial.task), "%s", spec.task->name);
	begin_conversation(p);
	return p;
}

struct active_trial *active_trial_start(struct trial_context *ctx, struct trial_spec spec)
{
	struct active_trial *p = active_trial_new(ctx, spec);

	p->retry = timer_new(http_loop(ctx->pool.endpoint->http), send_request, p);
	p->started_at = clock_seconds();
	send_request(p);
	return p;
}

void active_trial_free(struct active_trial *p)
{
	exchange_free(p->exchange);
	timer_free(p->retry);
	cJSON_Delete(p->request);
	raw_exchange_release(&p->stall_exchange);
	buf_release(&p->shown);
	conversation_release(&p->conversation);
	free(p);
}

cJSON *trial_first_request(struct trial_context *ctx, struct trial_spec spec)
{
	struct active_trial *p = active_trial_new(ctx, spec);

	p->request = build_request(p);

	cJSON *copy = json_copy(p->request);

	active_trial_free(p);
	return copy;
}

bool trials_may_be_copies(struct trial_context *ctx, struct task *task, struct variant *variant)
{
	struct active_trial *p = active_trial_new(ctx, (struct trial_spec){ task, 1, variant });

	p->request = build_request(p);

	bool copies = p->may_be_copy && !task->repeats.differ;

	active_trial_free(p);
	return copies;
}
