#include "why/why.h"

#include "base/text.h"
#include "protocol/assembler.h"
#include "protocol/request.h"
#include "server/live.h"

enum {
	SCENARIO_CAP = 16384,
	LEAST_SAVED_CAP = 8192,
	LEAST_DEGENERATION_CAP =
		1024, /* garbage and loops use all of it, and a whole reply cannot be cut */
	/* Streams lack raw tokens, but have a parser and a connection of their own. */
	STREAM_EVERY = 3,
	HEALTHY_TRIES = 4,  /* after a stop is explained, to see how near a healthy reply comes */
	HOPELESS_TRIES = 6, /* after a recurrence that settles nothing */
};

/* Without raw tokens these look alike, so a replay may rename one as another. */
#define SILENCES                                                                                   \
	(MODE_BIT(MODE_STOP_IN_THINKING) | MODE_BIT(MODE_EMPTY_TURN) |                             \
	 MODE_BIT(MODE_STOP_STRING) | MODE_BIT(MODE_OUTPUT_SWALLOWED))

static const struct server *server_of(const struct why *w)
{
	return w->runner->ctx.server;
}

/* Room for a failure to come again, though somewhat later. */
static int64_t room_for(const struct reply *reply, enum mode mode)
{
	return MAX(2 * reply_output_tokens(reply),
	           mode_is_degenerate(mode) ? LEAST_DEGENERATION_CAP : LEAST_SAVED_CAP);
}

static int64_t choose_cap(const struct why *w, const struct task *task, const cJSON *request)
{
	int64_t own = request_max_tokens(request), context = server_of(w)->context;
	int64_t cap = w->max_tokens ? w->max_tokens
	              : w->saved    ? room_for(&w->saved->reply, w->original.mode)
	                            : SCENARIO_CAP;
	int64_t prompt = MAX(task->prompt_tokens, w->saved ? w->saved->reply.usage.prompt : 0);

	/* A request may be refused for its own cap, and would not be under ours. */
	if (!w->max_tokens &&
	    (w->saved ? w->saved->reply.status / 100 == 4 : context && prompt + own > context))
		return 0;
	/* vLLM refuses a cap that does not fit, and a context that is nearly full is a cap itself.
	 */
	if (!w->max_tokens && context && server_of(w)->dialect->id != DIALECT_OLLAMA &&
	    prompt + prompt / 2 + cap > context)
		return 0;
	return own && own <= cap ? 0 : cap;
}

static void set_cap(const struct why *w, cJSON *patch, const cJSON *request, int64_t cap)
{
	if (!cap)
		return;
	json_set_integer(patch, server_of(w)->dialect->max_tokens_field, cap);
	if (json_get(request, "max_completion_tokens"))
		json_set_integer(patch, "max_completion_tokens", cap);
}

void why_prepare(struct why *w)
{
	const struct server *server = server_of(w);
	struct task *task = plan_pick(w->plan, 0);
	cJSON *request = trial_first_request(&w->runner->ctx, (struct trial_spec){ task, 1 });
	struct strlist no_edits = { 0 };
	int64_t own = request_max_tokens(request);

	if (w->saved)
		classify(&w->saved->facts, &w->original);
	w->streams = json_true(request, "stream");
	w->cap = choose_cap(w, task, request);
	w->asks_raw = true;
	w->wanted_replays = w->most_replays;
	variant_init(&w->whole, "whole", &no_edits);
	variant_init(&w->streamed, "streamed", &no_edits);
	tokens_ask(w->whole.patch, server->dialect, w->cap ? w->cap : own ? own : server->context);
	json_set_path(w->streamed.patch, "stream_options.include_usage", cJSON_CreateTrue());
	set_cap(w, w->whole.patch, request, w->cap);
	set_cap(w, w->streamed.patch, request, w->cap);
	cJSON_Delete(request);
}

static void stop_asking_raw(struct why *w)
{
	cJSON *fields = json_new_object();

	tokens_ask(fields, server_of(w)->dialect, 1);
	json_remove(fields, "stream");
	json_foreach(field, fields)
		json_remove(w->whole.patch, field->string);
	cJSON_Delete(fields);
	w->asks_raw = false;
	trial_notice(&w->runner->ctx, "the server refuses to give raw tokens; going on without");
}

/* Fills a sample from an exchange that is over, all but its finding. */
static void take_sample(const struct why *w, struct replay *s, const cJSON *request,
                        struct exchange *x)
{
	const struct reply *reply = exchange_reply(x);
	struct assembler assembler = { .reply = &s->reply };
	struct buf body = { 0 };

	s->request = json_copy(request);
	s->reply.status = reply->status;
	exchange_received(x, &body);
	assembler_feed(&assembler, buf_str(&body), body.len);
	assembler_finish(&assembler);
	s->reply.ending = reply->ending;
	s->reply.ending_detail = xstrdup(reply->ending_detail);
	if (!reply->streamed)
		tokens_read(&s->tokens, &body, reply, server_of(w), w->runner->ctx.pool.endpoint);
	buf_release(&body);
}

static bool is_recurrence(const struct why *w, const struct replay *s)
{
	mode_set mode = MODE_BIT(s->finding.mode), original = MODE_BIT(w->original.mode);
	bool unstreamed = w->streams && !json_true(s->request, "stream");

	if (reply_shows_nan(&s->reply) && (mode & MODES_FAILING))
		return true;
	/* A whole reply is a long silence, which a gateway may end where it would not a stream. */
	if (unstreamed && (s->finding.mode == MODE_HANG || s->finding.mode == MODE_STREAM_CUT ||
	                   s->reply.status == 504))
		return false;
	if (!w->saved)
		return mode & MODES_FAILING & w->runner->ctx.settings->fail_on;
	return mode & (original & SILENCES ? SILENCES : original) & MODES_FAILING;
}

static void inspect(void *arg, const struct active_trial *active)
{
	struct why *w = arg;
	struct replay s = { .finding = active->trial.finding };
	enum mode mode = s.finding.mode;

	take_sample(w, &s, active->request, active->exchange);
	/* A NaN that the server cannot write as JSON is an error only because we asked to see it.
	 */
	if (w->saved && s.reply.error && reply_shows_nan(&s.reply))
		s.finding = w->original;
	w->replays++;
	if (w->asks_raw && active->spec.variant == &w->whole && !reply_shows_nan(&s.reply) &&
	    text_mentions(s.reply.error, "logprob|token_ids|not JSON compliant")) {
		w->was_refused = true;
	} else if (mode == MODE_TOKEN_LIMIT && w->cap && !reply_shows_nan(&s.reply) &&
	           reply_output_tokens(&s.reply) >= w->cap) {
		w->capped++;
	} else {
		w->counts[mode]++;
		if (mode >= MODE_WRONG_ANSWER)
			eos_risk_add(&w->eos_risk, &s.tokens, &s.reply, &w->sampler);
		if (!w->verdict.layer && is_recurrence(w, &s)) {
			w->latest = s;
			w->latest_facts = facts_to_json(&active->facts);
			return;
		}
	}
	replay_release(&s);
}

static bool is_settled(const struct why *w)
{
	return w->verdict.layer && (w->verdict.layer != LAYER_MODEL || !w->verdict.by_eos ||
	                            w->eos_risk.replies || !w->failure.tokens.count);
}

static bool is_streams_turn(const struct why *w, int64_t number)
{
	mode_set need_streams =
		MODE_BIT(MODE_STREAM_CUT) | MODE_BIT(MODE_HANG) | MODE_BIT(MODE_BAD_CALL_STREAM);

	if (!w->streams || w->verdict.layer)
		return false;
	/* While the failure is not known a stream goes first, because garbage in it is cut short.
	 */
	if (!w->saved)
		return w->most_replays >= STREAM_EVERY && number % STREAM_EVERY == 1;
	if (MODE_BIT(w->original.mode) & need_streams)
		return number % STREAM_EVERY != 0;
	return number % STREAM_EVERY == 0;
}

static bool next(void *arg, struct trial_spec *spec)
{
	struct why *w = arg;
	int64_t done = w->replays + (int64_t)w->runner->active_count;

	if (done >= w->wanted_replays || is_settled(w) || !plan_playable(w->plan))
		return false;

	int64_t number = ++w->ordered;
	bool streamed = is_streams_turn(w, number);

	*spec = (struct trial_spec){ plan_pick(w->plan, (uint64_t)number - 1), number,
		                     streamed ? &w->streamed : &w->whole };
	json_remove(spec->variant->patch, "seed");
	if (number == 1 && w->own_seed >= 0)
		json_set_integer(spec->variant->patch, "seed", w->own_seed);
	return true;
}

static bool take(void *arg, const struct trial *trial)
{
	struct why *w = arg;

	(void)trial;
	w->step(w->arg);
	return !w->latest.request && !w->was_refused && !is_settled(w);
}

static void on_done(void *done, struct exchange *x)
{
	(void)x;
	*(bool *)done = true;
}

static void wake(void *arg)
{
	(void)arg;
}

/* Takes a variation on the latest request and sends it. False if the budget or a signal forbids. */
static bool compare(struct why *w, cJSON *request, struct replay *s)
{
	struct runner *runner = w->runner;
	struct loop *loop = http_loop(runner->ctx.pool.endpoint->http);
	struct timer *deadline = timer_new(loop, wake, NULL);
	bool done = false;
	struct exchange *x =
		runner_out_of_budget(runner)
			? NULL
			: exchange_start(&runner->ctx.pool, request,
	                                 (struct exchange_hooks){ NULL, on_done, &done });

	if (runner_deadline(runner))
		timer_start(deadline, MAX(runner_deadline(runner) - clock_seconds(), 0) + 0.01);
	while (x && !done && !runner_out_of_budget(runner) && loop_turn(loop))
		;
	if (done) {
		struct facts facts = { exchange_reply(x), request };
		struct reply unused = { 0 };

		take_sample(w, s, request, x);
		facts_from_json(&facts, &unused, w->latest_facts);
		classify(&facts, &s->finding);
		reply_release(&unused);
		runner->tokens_used += s->reply.usage.prompt + reply_output_tokens(&s->reply);
	}
	exchange_free(x);
	timer_free(deadline);
	cJSON_Delete(request);
	return done;
}

static cJSON *unstreamed(const struct why *w, const struct replay *streamed)
{
	cJSON *request = json_copy(streamed->request), *patch = json_copy(w->whole.patch);
	int64_t room = room_for(&streamed->reply, streamed->finding.mode);

	json_remove(patch, "seed");
	json_patch(request, patch);
	json_remove(request, "stream_options");
	if (mode_is_degenerate(streamed->finding.mode) && room < request_max_tokens(request))
		set_cap(w, request, request, room);
	cJSON_Delete(patch);
	return request;
}

static void rule_with_cold(struct why *w, struct layer_evidence *d, struct layer_verdict *verdict)
{
	cJSON *request = json_copy(d->failure->request);
	struct replay cold = { 0 };

	if (!tokens_ask_cold(request, d->dialect)) {
		cJSON_Delete(request);
	} else if (compare(w, request, &cold)) {
		d->cold = &cold;
		buf_release(&verdict->evidence);
		*verdict = layer_find(d);
		d->cold = NULL;
	}
	replay_release(&cold);
}

/* Batching alone can make one reply differ, so the cache is blamed only if a second does too. */
static void check_cache(struct why *w, struct layer_evidence *d, struct layer_verdict *verdict)
{
	rule_with_cold(w, d, verdict);
	if (verdict->layer != LAYER_ENGINE)
		return;
	buf_release(&verdict->evidence);
	*verdict = layer_find(d);
	rule_with_cold(w, d, verdict);
}

/* Rules on the latest recurrence, and keeps it unless an earlier one told more. */
static void investigate(struct why *w)
{
	const struct server *server = server_of(w);
	struct replay whole = { 0 };
	struct layer_evidence d = { &w->latest, .dialect = server->dialect, .sampler = w->sampler };

	d.server_down = !w->latest.reply.finish_reason &&
	                !server_is_up(server, w->runner->ctx.pool.endpoint);
	if (json_true(w->latest.request, "stream") && !d.server_down &&
	    compare(w, unstreamed(w, &w->latest), &whole)) {
		if (is_recurrence(w, &whole) && !whole.reply.error) {
			replay_release(&w->latest);
			w->latest = whole;
			whole = (struct replay){ 0 };
		} else {
			d.whole = &whole;
			d.same_generation = replay_adopt_tokens(&w->latest, &whole);
		}
	}

	struct layer_verdict verdict = layer_find(&d);

	if (w->latest.tokens.count && !d.whole && (!verdict.layer || verdict.layer == LAYER_MODEL))
		check_cache(w, &d, &verdict);
	if (verdict.layer || !w->failure.tokens.complete) {
		/* A stream says too little by itself, so that alone is no reason to give up. */
		int64_t more = d.server_down                   ? 0
		               : verdict.layer                 ? HEALTHY_TRIES
		               : d.whole && !d.same_generation ? w->most_replays
		                                               : HOPELESS_TRIES;

		w->wanted_replays =
			MIN(verdict.layer ? w->most_replays : w->wanted_replays, w->replays + more);
		replay_release(&w->failure);
		buf_release(&w->verdict.evidence);
		w->failure = w->latest;
		w->verdict = verdict;
		w->latest = (struct replay){ 0 };
	} else {
		replay_release(&w->latest);
		buf_release(&verdict.evidence);
	}
	replay_release(&whole);
	cJSON_Delete(w->latest_facts);
	w->latest_facts = NULL;
}

enum stop why_run(struct why *w, struct error *err)
{
	struct trial_context *ctx = &w->runner->ctx;
	cJSON *request = trial_first_request(ctx, (struct trial_spec){ plan_pick(w->plan, 0), 1 });
	cJSON *defaults = live_settings(ctx->server, ctx->pool.endpoint);

	w->sampler = sampler_of(request, defaults, ctx->server->dialect);
	cJSON_Delete(defaults);
	cJSON_Delete(request);
	for (;;) {
		enum stop stop =
			runner_run(w->runner, (struct schedule){ next, take, w, inspect }, err);
		bool refused =
			w->was_refused || (stop == STOP_ERROR && w->runner->refused == &w->whole);

		if (refused && w->asks_raw) {
			w->replays -= w->was_refused;
			w->was_refused = false;
			stop_asking_raw(w);
		} else if (w->latest.request) {
			investigate(w);
		} else {
			return stop;
		}
	}
}

void why_release(struct why *w)
{
	variant_release(&w->whole);
	variant_release(&w->streamed);
	eos_risk_release(&w->eos_risk);
	replay_release(&w->failure);
	buf_release(&w->verdict.evidence);
}
