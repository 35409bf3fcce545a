#include "why/investigation.h"

#include "base/text.h"
#include "protocol/assembler.h"
#include "protocol/protocol.h"
#include "protocol/request.h"
#include "server/live.h"

enum {
	SCENARIO_CAP = 16384,
	LEAST_SAVED_CAP = 8192,
	/* Garbage and loops use up any cap, and a whole reply cannot be cut short. */
	LEAST_DEGENERATION_CAP = 1024,
	/* Streams and other routes lack raw tokens, but have code of their own that may fail. */
	STREAM_EVERY = 3,
	HEALTHY_TRIES = 4,  /* after a stop is explained, to see how near a healthy reply comes */
	HOPELESS_TRIES = 6, /* after a recurrence that settles nothing */
};

static const struct server *server_of(const struct investigation *inv)
{
	return inv->runner->ctx.server;
}

/* Room for a failure to come again, though somewhat later. */
static int64_t room_for(const struct reply *reply, enum mode mode)
{
	return MAX(2 * reply_output_tokens(reply),
	           mode_has(mode, TRAIT_DEGENERATE) ? LEAST_DEGENERATION_CAP : LEAST_SAVED_CAP);
}

/* On Messages, vLLM refuses with a 500. */
static bool was_refused(const struct investigation *inv)
{
	return inv->saved->reply.status / 100 == 4 || mode_has(inv->original.mode, TRAIT_REFUSAL);
}

static int64_t choose_cap(const struct investigation *inv, const struct task *task,
                          const cJSON *request)
{
	int64_t own = request_view(request).max_tokens, context = server_of(inv)->context;
	int64_t cap = inv->max_tokens ? inv->max_tokens
	              : inv->saved    ? room_for(&inv->saved->reply, inv->original.mode)
	                              : SCENARIO_CAP;
	int64_t prompt = MAX(task->prompt_tokens, inv->saved ? inv->saved->reply.usage.prompt : 0);

	/* A request may be refused for its own cap, and would not be under qwendiag's. */
	if (!inv->max_tokens && (inv->saved ? was_refused(inv) : context && prompt + own > context))
		return 0;
	/* vLLM refuses a cap that does not fit, and a nearly full context is a cap itself. */
	if (!inv->max_tokens && context &&
	    !dialect_has(server_of(inv)->dialect, "truncates_prompts") &&
	    prompt + prompt / 2 + cap > context)
		return 0;
	return own && own <= cap ? 0 : cap;
}

static void set_cap(const struct investigation *inv, cJSON *patch, const cJSON *request,
                    int64_t cap)
{
	if (!cap)
		return;
	json_set_integer(patch, server_of(inv)->dialect->max_tokens_field, cap);
	if (json_get(request, "max_completion_tokens"))
		json_set_integer(patch, "max_completion_tokens", cap);
}

void investigation_prepare(struct investigation *inv)
{
	const struct server *server = server_of(inv);
	struct task *task = plan_pick(inv->plan, 0);
	cJSON *request = trial_first_request(&inv->runner->ctx, (struct trial_spec){ task, 1 });
	int64_t own = request_view(request).max_tokens;

	if (inv->saved)
		classify(&inv->saved->facts, &inv->original);
	inv->streams = request_view(request).streams;
	inv->found->route.api = protocol_unless_default(protocol_of_request(request));
	inv->cap = choose_cap(inv, task, request);
	inv->asks_raw = true;
	inv->wanted_replays = inv->most_replays;
	configuration_init(&inv->whole, "whole", NULL);
	configuration_init(&inv->streamed, "streamed", NULL);
	inv->whole.api = protocol_default();
	tokens_ask(inv->whole.patch, server->dialect,
	           inv->cap ? inv->cap
	           : own    ? own
	                    : server->context);
	request_ask_usage(inv->streamed.patch, true);
	set_cap(inv, inv->whole.patch, request, inv->cap);
	set_cap(inv, inv->streamed.patch, request, inv->cap);
	cJSON_Delete(request);
}

static void stop_asking_raw(struct investigation *inv)
{
	cJSON *fields = json_new_object();

	tokens_ask(fields, server_of(inv)->dialect, 1);
	json_remove(fields, "stream");
	json_foreach(field, fields)
		json_remove(inv->whole.patch, field->string);
	cJSON_Delete(fields);
	inv->asks_raw = false;
	progress_note(inv->runner->ctx.progress,
	              "the server refuses to give raw tokens; going on without");
}

/* Fills a replay from an exchange that is over, all but its finding. */
static void fill_replay(const struct investigation *inv, struct replay *replay,
                        const cJSON *request, struct exchange *exchange)
{
	const struct reply *reply = exchange_reply(exchange);
	struct assembler assembler = { .reply = &replay->reply };
	struct buf body = { 0 };

	replay->request = json_copy(request);
	replay->reply.status = reply->status;
	exchange_received(exchange, &body);
	assembler_feed(&assembler, buf_str(&body), body.len);
	assembler_finish(&assembler);
	replay->reply.ending = reply->ending;
	replay->reply.ending_detail = xstrdup(reply->ending_detail);
	if (!reply->streamed)
		tokens_read(&replay->tokens, &body, reply, server_of(inv),
		            inv->runner->ctx.pool.endpoint);
	buf_release(&body);
}

static bool is_recurrence(const struct investigation *inv, const struct replay *replay)
{
	mode_set mode = MODE_BIT(replay->finding.mode), original = MODE_BIT(inv->original.mode);
	bool unstreamed = inv->streams && !request_view(replay->request).streams;

	if (reply_shows_nan(&replay->reply) && (mode & MODES_FAILING))
		return true;
	/* A gateway may time out on a whole reply, where a stream would have kept it open. */
	if (unstreamed && (replay->finding.mode == MODE_HANG ||
	                   replay->finding.mode == MODE_STREAM_CUT || replay->reply.status == 504))
		return false;
	if (!inv->saved)
		return mode & MODES_FAILING & inv->runner->ctx.settings->fail_on;
	return mode & (original & modes_with(TRAIT_SILENT) ? modes_with(TRAIT_SILENT) : original) &
	       MODES_FAILING;
}

static void count_on_route(struct investigation *inv, const struct replay *replay)
{
	struct why_route *route = &inv->found->route;
	struct tally *tally =
		protocol_of_request(replay->request) == route->api ? &route->own : &route->chat;

	tally->trials++;
	tally->failed += is_recurrence(inv, replay);
}

static void inspect(void *arg, const struct active_trial *active)
{
	struct investigation *inv = arg;
	struct replay replay = { .finding = active->trial.finding };
	enum mode mode = replay.finding.mode;

	fill_replay(inv, &replay, active->request, active->exchange);
	/* A NaN that cannot be written as JSON is an error only because raw tokens are on. */
	if (inv->saved && replay.reply.error && reply_shows_nan(&replay.reply))
		replay.finding = inv->original;
	inv->found->replays++;
	if (inv->asks_raw && active->spec.config == &inv->whole &&
	    !reply_shows_nan(&replay.reply) &&
	    text_mentions(replay.reply.error, "logprob|token_ids|not JSON compliant")) {
		inv->was_refused = true;
	} else if (mode == MODE_TOKEN_LIMIT && inv->cap && !reply_shows_nan(&replay.reply) &&
	           reply_output_tokens(&replay.reply) >= inv->cap) {
		inv->found->capped++;
	} else {
		inv->found->modes[mode]++;
		count_on_route(inv, &replay);
		if (mode_has(mode, TRAIT_HEALTHY))
			eos_risk_add(&inv->found->eos_risk, &replay.tokens, &replay.reply,
			             &inv->found->sampler);
		if (!inv->found->verdict.layer && is_recurrence(inv, &replay)) {
			inv->latest = replay;
			inv->latest_facts = facts_to_json(&active->facts);
			return;
		}
	}
	replay_release(&replay);
}

static bool is_settled(const struct investigation *inv)
{
	return inv->found->verdict.layer &&
	       (inv->found->verdict.layer != LAYER_MODEL || !inv->found->verdict.by_eos ||
	        inv->found->eos_risk.replies || !inv->found->failure.tokens.count);
}

static bool is_streams_turn(const struct investigation *inv, int64_t number)
{
	if ((!inv->streams && !inv->found->route.api) || inv->found->verdict.layer)
		return false;
	/* For an unknown failure a stream goes first, because garbage in it is cut short. */
	if (!inv->saved)
		return inv->most_replays >= STREAM_EVERY && number % STREAM_EVERY == 1;
	if (mode_has(inv->original.mode, TRAIT_STREAMED))
		return number % STREAM_EVERY != 0;
	return number % STREAM_EVERY == 0;
}

static bool next(void *arg, struct trial_spec *spec)
{
	struct investigation *inv = arg;
	int64_t done = inv->found->replays + (int64_t)inv->runner->active_count;

	if (done >= inv->wanted_replays || is_settled(inv) || !plan_runnable(inv->plan))
		return false;

	int64_t number = ++inv->started;
	bool streamed = is_streams_turn(inv, number);

	*spec = (struct trial_spec){ plan_pick(inv->plan, (uint64_t)number - 1), number,
		                     streamed ? &inv->streamed : &inv->whole };
	json_remove(spec->config->patch, "seed");
	if (number == 1 && inv->own_seed >= 0)
		json_set_integer(spec->config->patch, "seed", inv->own_seed);
	return true;
}

static bool take(void *arg, const struct trial *trial)
{
	struct investigation *inv = arg;

	(void)trial;

	return !inv->latest.request && !inv->was_refused && !is_settled(inv);
}

static void on_done(void *done, struct exchange *exchange)
{
	(void)exchange;
	*(bool *)done = true;
}

/* Sends a changed copy of the latest request, and frees it. False if it was cut off. */
static bool compare(struct investigation *inv, cJSON *request, struct replay *replay)
{
	struct runner *runner = inv->runner;
	struct loop *loop = http_loop(runner->ctx.pool.endpoint->http);
	struct timer *deadline = runner_wake_at_deadline(runner);
	bool done = false;
	struct exchange *exchange =
		runner_out_of_budget(runner)
			? NULL
			: exchange_start(&runner->ctx.pool, request,
	                                 (struct exchange_hooks){ NULL, on_done, &done });

	while (exchange && !done && !runner_out_of_budget(runner) && loop_turn(loop))
		;
	if (done) {
		struct facts facts = { exchange_reply(exchange), request };
		struct reply unused = { 0 };

		fill_replay(inv, replay, request, exchange);
		facts_from_json(&facts, &unused, inv->latest_facts);
		classify(&facts, &replay->finding);
		reply_release(&unused);
		runner->tokens_used +=
			replay->reply.usage.prompt + reply_output_tokens(&replay->reply);
	}
	exchange_free(exchange);
	timer_free(deadline);
	cJSON_Delete(request);
	return done;
}

static cJSON *unstreamed(const struct investigation *inv, const struct replay *streamed)
{
	cJSON *request = json_copy(streamed->request), *patch = json_copy(inv->whole.patch);
	int64_t room = room_for(&streamed->reply, streamed->finding.mode);

	json_remove(patch, "seed");
	json_patch(request, patch);
	request_ask_usage(request, false);
	if (mode_has(streamed->finding.mode, TRAIT_DEGENERATE) &&
	    room < request_view(request).max_tokens)
		set_cap(inv, request, request, room);
	cJSON_Delete(patch);
	return request;
}

static void judge_with_cold_cache(struct investigation *inv, struct layer_evidence *evidence,
                                  struct layer_verdict *verdict)
{
	cJSON *request = json_copy(evidence->failure->request);
	struct replay cold = { 0 };

	if (!tokens_ask_cold(request, evidence->dialect)) {
		cJSON_Delete(request);
	} else if (compare(inv, request, &cold)) {
		evidence->cold = &cold;
		buf_release(&verdict->evidence);
		*verdict = layer_find(evidence);
		evidence->cold = NULL;
	}
	replay_release(&cold);
}

/* Batching alone can make one reply differ, so the cache is blamed only if a second does too. */
static void check_cache(struct investigation *inv, struct layer_evidence *evidence,
                        struct layer_verdict *verdict)
{
	judge_with_cold_cache(inv, evidence, verdict);
	if (verdict->layer != LAYER_ENGINE)
		return;
	buf_release(&verdict->evidence);
	*verdict = layer_find(evidence);
	judge_with_cold_cache(inv, evidence, verdict);
}

/* Judges the latest recurrence, and keeps it unless an earlier one told more. */
static void investigate(struct investigation *inv)
{
	const struct server *server = server_of(inv);
	struct replay whole = { 0 };
	struct layer_evidence evidence = { &inv->latest, .dialect = server->dialect,
		                           .sampler = inv->found->sampler };
	/* Another route builds its own prompt, and may take no seed, so no reply is had twice. */
	bool is_rerouted = protocol_of_request(inv->latest.request) != protocol_default();

	/* It may be the stream that fails, and not the route; chat's can be had whole as well. */
	if (is_rerouted && inv->streams)
		inv->streamed.api = protocol_default();
	evidence.server_down = !inv->latest.reply.finish_reason &&
	                       !server_is_up(server, inv->runner->ctx.pool.endpoint);
	if (!is_rerouted && json_true(inv->latest.request, "stream") && !evidence.server_down &&
	    compare(inv, unstreamed(inv, &inv->latest), &whole)) {
		if (is_recurrence(inv, &whole) && !whole.reply.error) {
			replay_release(&inv->latest);
			inv->latest = whole;
			whole = (struct replay){ 0 };
		} else {
			evidence.whole = &whole;
			evidence.same_generation = replay_adopt_tokens(&inv->latest, &whole);
		}
	}

	struct layer_verdict verdict = layer_find(&evidence);

	if (inv->latest.tokens.count && !evidence.whole &&
	    (!verdict.layer || verdict.layer == LAYER_MODEL))
		check_cache(inv, &evidence, &verdict);
	if (verdict.layer || !inv->found->failure.tokens.complete) {
		/* A stream says too little by itself, so that alone is no reason to give up. */
		int64_t more = evidence.server_down ? 0
		               : verdict.layer      ? HEALTHY_TRIES
		               : is_rerouted || (evidence.whole && !evidence.same_generation)
		                       ? inv->most_replays
		                       : HOPELESS_TRIES;

		inv->wanted_replays = MIN(verdict.layer ? inv->most_replays : inv->wanted_replays,
		                          inv->found->replays + more);
		replay_release(&inv->found->failure);
		buf_release(&inv->found->verdict.evidence);
		inv->found->failure = inv->latest;
		inv->found->verdict = verdict;
		inv->latest = (struct replay){ 0 };
	} else {
		replay_release(&inv->latest);
		buf_release(&verdict.evidence);
	}
	replay_release(&whole);
	cJSON_Delete(inv->latest_facts);
	inv->latest_facts = NULL;
}

enum stop investigation_run(struct investigation *inv, struct error *err)
{
	struct trial_context *ctx = &inv->runner->ctx;
	cJSON *request = trial_first_request(
		ctx, (struct trial_spec){ plan_pick(inv->plan, 0), 1, &inv->whole });
	cJSON *defaults = live_settings(ctx->server, ctx->pool.endpoint);

	inv->found->sampler = sampler_of(request, defaults, ctx->server->dialect);
	cJSON_Delete(defaults);
	cJSON_Delete(request);
	for (;;) {
		enum stop stop =
			runner_run(inv->runner, (struct schedule){ next, take, inv, inspect }, err);
		bool refused = inv->was_refused ||
		               (stop == STOP_ERROR && inv->runner->refused == &inv->whole);

		if (refused && inv->asks_raw) {
			inv->found->replays -= inv->was_refused;
			inv->was_refused = false;
			stop_asking_raw(inv);
		} else if (inv->latest.request) {
			investigate(inv);
		} else {
			return stop;
		}
	}
}

void investigation_release(struct investigation *inv)
{
	configuration_release(&inv->whole);
	configuration_release(&inv->streamed);
}
