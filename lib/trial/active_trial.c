#include "trial/active_trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "protocol/request.h"
#include "server/patch.h"
#include "trial/nudge.h"

enum {
	BUSY_SECONDS = 30,         /* how long to wait out a rate limit or a loading model */
	LONGEST_RETRY_AFTER = 120, /* but a server may ask for this much, once */

};

/* Estimates the tokens of the next request that the server has not counted yet. */
static int64_t estimate_rest(const struct active_trial *active)
{
	const struct task *task = active->spec.task;
	size_t bytes =
		active->conversation.bytes - (active->previous_prompt ? active->previous_bytes : 0);

	return (active->previous_prompt ? 0 : task->prompt_tokens) +
	       (int64_t)((double)bytes / task->bytes_per_token);
}

static void add_defaults(struct active_trial *active, cJSON *request)
{
	const struct server *server = active->ctx->server;
	const cJSON *set = active->ctx->settings->set;
	int64_t cap = task_output_cap(active->spec.task, server->context, active->previous_prompt,
	                              estimate_rest(active));

	if (!json_get(request, "stream"))
		json_set_bool(request, "stream", true);
	request_ask_usage(request, true);
	active->own_cap = cap && !request_view(request).max_tokens &&
	                  !request_view(set).max_tokens &&
	                  !request_view(active->spec.config->patch).max_tokens &&
	                  !json_get(set, server->dialect->max_tokens_field);
	if (active->own_cap)
		json_set_integer(request, server->dialect->max_tokens_field, cap);
}

static void apply_configuration(const struct active_trial *active, cJSON *request)
{
	const struct configuration *config = active->spec.config;

	request_patch(request, config->patch);
	if (config->system)
		protocol_of_request(request)->add_system_text(request, config->system);
	json_foreach(field, request) {
		if (!text_equal(cJSON_GetStringValue(field), FRESH_VALUE))
			continue;
		xtake(&field->valuestring, xasprintf("qwendiag-%llx-%zx", (long long)time(NULL),
		                                     active->ctx->pool.started));
	}
}

const struct dialect *active_trial_route(const struct active_trial *active)
{
	const struct protocol *api = active->spec.config->api ? active->spec.config->api
	                             : active->ctx->settings->api
	                                     ? active->ctx->settings->api
	                                     : scenario_api(active->spec.task->scenario);

	return dialect_on(active->ctx->server->dialect, api);
}

/* Takes the request. A route that insists on a cap gets the nearest thing to none. */
static cJSON *translate(const struct active_trial *active, cJSON *request)
{
	const struct dialect *route = active_trial_route(active);
	int64_t context = active->ctx->server->context;

	if (protocol_of_request(request) == route->api)
		return request;
	if (route->api->needs_cap && context && !request_view(request).max_tokens)
		request_set_integer(
			request, "max_tokens",
			task_output_room(context, active->previous_prompt, estimate_rest(active)));

	cJSON *translated = dialect_translate(route, request);

	cJSON_Delete(request);
	return translated;
}

static cJSON *draft_request(struct active_trial *active)
{
	const struct server *server = active->ctx->server;
	const struct settings *settings = active->ctx->settings;
	cJSON *request = conversation_request(&active->conversation);
	const char *named = json_string(request, "model");

	if (!named || !server_has_model(server, named))
		json_set_string(request, "model", server->model);
	if (!active->spec.task->scenario->is_request)
		add_defaults(active, request);
	request = translate(active, request);
	if (settings->seed >= 0 && !dialect_ignores(active_trial_route(active), "seed"))
		request_set_integer(request, "seed", variation_seed(active));
	request_patch(request, settings->set);
	apply_configuration(active, request);
	/* vLLM rejects stream_options without stream, but a saved request's own choice stands. */
	if (!json_true(request, "stream") &&
	    (!active->spec.task->scenario->is_request || json_get(settings->set, "stream") ||
	     json_get(active->spec.config->patch, "stream")))
		request_ask_usage(request, false);
	return request;
}

static cJSON *build_request(struct active_trial *active)
{
	cJSON *request = draft_request(active);

	while (variation_apply(active, request)) {
		cJSON_Delete(request);
		request = draft_request(active);
	}
	return request;
}

static bool on_text(void *arg, const struct reply *reply)
{
	struct active_trial *active = arg;

	return active->ctx->settings->no_abort ||
	       !stream_monitor_sees_degeneration(&active->stream_monitor, reply);
}

static void on_reply(void *arg, struct exchange *exchange);

static void send_request(void *arg)
{
	struct active_trial *active = arg;

	exchange_free(active->exchange);
	cJSON_Delete(active->request);
	active->request = build_request(active);
	variation_announce(active);
	if (active->attempts) {
		cJSON *plain = active->request;

		active->request = nudge_request(plain, active->rescuing, buf_str(&active->shown),
		                                active->attempts);
		cJSON_Delete(plain);
	}
	active->stream_monitor = (struct stream_monitor){ 0 };
	active->exchange = exchange_start(&active->ctx->pool, active->request,
	                                  (struct exchange_hooks){ on_text, on_reply, active });
}

/* Sends the request again later, if the server only asks for time and has not had too much. */
static bool wait_for_server(struct active_trial *active, const struct reply *reply)
{
	double limit = active->ctx->wait_seconds, asked = reply->retry_after_seconds;

	if (reply_says_wait(reply))
		limit = fmax(limit, BUSY_SECONDS);
	else if (reply->ending != ENDING_UNREACHABLE || (reply->server_absent && active->replies))
		return false;
	if (active->waited_seconds >= limit || asked > fmax(limit, LONGEST_RETRY_AFTER))
		return false;

	double pause = asked > 0 ? asked : fmin(fmax(active->waited_seconds / 2, 0.25), 5);

	if (!active->waited_seconds)
		progress_note(active->ctx->progress, "waiting for the server: %s",
		              active->trial.finding.evidence);
	active->waited_seconds += pause;
	active->started_at += pause;
	timer_start(active->retry, pause);
	return true;
}

/* qwendiag's own cap, on top of the prompt, may be what did not fit. */
static bool drop_own_cap(struct active_trial *active, const struct reply *reply)
{
	if (!active->own_cap || reply->text_bytes ||
	    !mode_has(active->trial.finding.mode, TRAIT_REFUSAL) ||
	    !text_mentions(reply->error,
	                   "max_tokens|completion|output_tokens|output tokens|in the output"))
		return false;
	if (!active->spec.task->uncapped)
		progress_note(active->ctx->progress,
		              "%s: the server refuses our max_tokens, so none is sent from now on",
		              active->spec.task->name);
	active->spec.task->uncapped = true;
	send_request(active);
	return true;
}

static void judge(struct active_trial *active, const struct reply *reply)
{
	const struct trial_context *ctx = active->ctx;
	const struct configuration *config = active->spec.config;
	const struct task *task = active->spec.task;
	struct finding *finding = &active->trial.finding;

	active->facts = (struct facts){
		.reply = reply,
		.request = active->request,
		.context = ctx->server->context,
		.previous_prompt = active->previous_prompt,
		.expected_prompt = task->measured && task->size ? task->prompt_tokens : 0,
		.thinks_inline = config->inline_replies >= REPLIES_TO_KNOW_HABIT &&
		                 config->inline_replies > config->other_replies,
	};
	classify(&active->facts, finding);
	/* The tools run only for a reply that an agent could act on. */
	if (finding->mode < MODE_BAD_CALL_ARGS || finding->mode == MODE_SETUP_ERROR)
		return;
	conversation_take(&active->conversation, &active->facts);
	classify(&active->facts, finding);
}

static void begin_conversation(struct active_trial *active)
{
	conversation_init(&active->conversation, active->spec.task->scenario,
	                  task_filler(active->spec.task), active->ctx->server->dialect);
	active->varied = 0;
}

/* Sends the request again. The reply is not counted, and its calls are undone. */
static void send_anew(struct active_trial *active, const struct reply *reply)
{
	active->trial.total_prompt_tokens += reply->usage.prompt;
	active->trial.total_output_tokens += reply_output_tokens(reply);
	if (!active->replies) {
		conversation_release(&active->conversation);
		begin_conversation(active);
	}
	send_request(active);
}

static void record(struct active_trial *active, const struct reply *reply)
{
	struct trial *t = &active->trial;
	struct reply_parts parts = reply_split(reply, active->request);

	trial_note_reply(t, reply, active->request);
	t->turn = active->conversation.turn_number;
	t->step = active->conversation.step;
	t->prompt_tokens = reply->usage.prompt ? reply->usage.prompt
	                                       : active->previous_prompt + estimate_rest(active);
	t->total_prompt_tokens += t->prompt_tokens;
	t->total_output_tokens += t->output_tokens;
	t->seconds = round((clock_seconds() - active->started_at) * 1e4) / 1e4;

	active->replies++;
	active->waited_seconds = 0;
	/* A nudge's prompt has words that the next will lack. */
	active->previous_prompt = active->attempts ? 0 : reply->usage.prompt;
	if (!reply->finish_reason || request_view(active->request).thinking_off)
		return;
	if (parts.opener_in_prompt)
		active->spec.config->inline_replies++;
	else
		active->spec.config->other_replies++;
}

struct raw_exchange active_trial_raw_exchange(struct active_trial *active)
{
	struct raw_exchange raw = active->stall_exchange;
	const struct buf *sent = exchange_sent(active->exchange);

	active->stall_exchange = (struct raw_exchange){ 0 };
	if (raw.facts)
		return raw;
	buf_add(&raw.request, sent->data, sent->len);
	exchange_received(active->exchange, &raw.reply);
	raw.facts = facts_to_json(&active->facts);
	raw.streamed = exchange_reply(active->exchange)->streamed;
	return raw;
}

/* Nudges a stalled reply as `watch --nudge` would. True if a nudge is now on its way. */
static bool nudge(struct active_trial *active, const struct reply *reply)
{
	/* A broken connection keeps its own mode, by which a crash is noticed. */
	bool refused = active->attempts && reply->ending == ENDING_COMPLETE &&
	               nudge_came_to_nothing(reply, &active->trial.finding);

	if (refused)
		active->trial.finding.mode = active->rescuing;
	if (refused || active->attempts >= active->ctx->settings->nudges ||
	    !nudge_may_help(active->request, reply, &active->trial.finding)) {
		active->attempts = 0;
		buf_truncate(&active->shown, 0);
		return false;
	}
	if (!active->trial.nudges++) {
		active->stall = active->trial;
		active->stall_exchange = active_trial_raw_exchange(active);
	}
	if (nudge_keeps_answer(reply, active->trial.finding.mode))
		nudge_note_answer(&active->shown, active->request, reply);
	active->rescuing = active->trial.finding.mode;
	active->attempts++;
	active->previous_prompt = 0;
	send_request(active);
	return true;
}

void active_trial_settle(struct active_trial *active)
{
	struct trial last = active->trial;

	active->trial.may_be_copy = active->stall.may_be_copy =
		active->may_be_copy && !active->spec.task->repeats.differ;
	active->trial.delivered = last.finding.mode;
	if (!last.nudges)
		return;
	active->trial = active->stall;
	active->trial.delivered = last.finding.mode;
	active->trial.nudges = last.nudges;
	active->trial.launch = last.launch;
	active->trial.total_prompt_tokens = last.total_prompt_tokens;
	active->trial.total_output_tokens = last.total_output_tokens;
	active->trial.seconds = last.seconds;
}

static void on_reply(void *arg, struct exchange *exchange)
{
	struct active_trial *active = arg;
	const struct reply *reply = exchange_reply(exchange);
	struct finding *finding = &active->trial.finding;
	size_t bytes_sent = active->conversation.bytes;

	judge(active, reply);
	if (finding->mode == MODE_SETUP_ERROR && wait_for_server(active, reply))
		return;
	if (drop_own_cap(active, reply))
		return;
	if (variation_learn(active, reply)) {
		send_anew(active, reply);
		return;
	}
	if (reply->server_absent && active->replies)
		*finding = server_went_away;
	record(active, reply);
	active->previous_bytes = bytes_sent;
	if (nudge(active, reply))
		return;

	/* A wrong answer does not stop an agent, and a later turn may yet fail. */
	bool goes_on = finding->mode == MODE_OK ||
	               (finding->mode == MODE_WRONG_ANSWER &&
	                !(active->ctx->settings->fail_on & MODE_BIT(MODE_WRONG_ANSWER)));

	if (finding->mode == MODE_WRONG_ANSWER && active->wrong_answer.mode != MODE_WRONG_ANSWER)
		active->wrong_answer = *finding;
	if (goes_on && conversation_advance(&active->conversation)) {
		send_request(active);
		return;
	}
	if (goes_on && active->wrong_answer.mode == MODE_WRONG_ANSWER)
		*finding = active->wrong_answer;
	active->over = true;
}

static struct active_trial *active_trial_new(struct trial_context *ctx, struct trial_spec spec)
{
	struct active_trial *active = xcalloc(1, sizeof(*active));

	active->ctx = ctx;
	active->spec = spec;
	if (!spec.config)
		active->spec.config = &ctx->plain;
	else if (spec.config != &ctx->plain) /* as it is for a trial that is played again */
		snprintf(active->trial.config, sizeof(active->trial.config), "%s",
		         spec.config->label);
	active->trial.number = spec.number;
	active->trial.sequence = spec.sequence;
	active->trial.overlap = spec.overlap;
	snprintf(active->trial.task, sizeof(active->trial.task), "%s", spec.task->name);
	begin_conversation(active);
	return active;
}

struct active_trial *active_trial_start(struct trial_context *ctx, struct trial_spec spec)
{
	struct active_trial *active = active_trial_new(ctx, spec);

	active->retry = timer_new(http_loop(ctx->pool.endpoint->http), send_request, active);
	active->started_at = clock_seconds();
	send_request(active);
	return active;
}

void active_trial_free(struct active_trial *active)
{
	exchange_free(active->exchange);
	timer_free(active->retry);
	cJSON_Delete(active->request);
	raw_exchange_release(&active->stall_exchange);
	buf_release(&active->shown);
	conversation_release(&active->conversation);
	free(active);
}

cJSON *trial_first_request(struct trial_context *ctx, struct trial_spec spec)
{
	struct active_trial *active = active_trial_new(ctx, spec);

	active->request = build_request(active);

	cJSON *copy = json_copy(active->request);

	active_trial_free(active);
	return copy;
}

bool trials_may_be_copies(struct trial_context *ctx, struct task *task,
                          struct configuration *config)
{
	struct active_trial *active = active_trial_new(ctx, (struct trial_spec){ task, 1, config });

	active->request = build_request(active);

	bool copies = active->may_be_copy && !task->repeats.differ;

	active_trial_free(active);
	return copies;
}
