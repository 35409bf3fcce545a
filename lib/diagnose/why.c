#include "diagnose/why.h"

#include "base/text.h"
#include "chat/assembler.h"
#include "chat/live.h"
#include "chat/request.h"

enum {
	SCENARIO_CAP = 16384,
	LEAST_SAVED_CAP = 8192,
	LEAST_DECAY_CAP =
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
	return w->lab->stage.server;
}

/* Room for a failure to come again, though somewhat later. */
static int64_t room_for(const struct reply *reply, enum mode mode)
{
	return MAX(2 * reply_output_tokens(reply),
	           mode_is_decay(mode) ? LEAST_DECAY_CAP : LEAST_SAVED_CAP);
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
	cJSON *request = play_preview(&w->lab->stage, (struct order){ task, 1 });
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
	stage_notice(&w->lab->stage, "the server refuses to give raw tokens; going on without");
}

/* Fills a sample from an exchange that is over, all but its finding. */
static void take_sample(const struct why *w, struct sample *s, const cJSON *request,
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
		tokens_read(&s->tokens, &body, reply, server_of(w), w->lab->stage.chat.endpoint);
	buf_release(&body);
}

static bool is_recurrence(const struct why *w, const struct sample *s)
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
		return mode & MODES_FAILING & w->lab->stage.settings->fail_on;
	return mode & (original & SILENCES ? SILENCES : original) & MODES_FAILING;
}

static void inspect(void *arg, const struct play *play)
{
	struct why *w = arg;
	struct sample s = { .finding = play->trial.finding };
	enum mode mode = s.finding.mode;

	take_sample(w, &s, play->request, play->exchange);
	/* A NaN that the server cannot write as JSON is an error only because we asked to see it.
	 */
	if (w->saved && s.reply.error && reply_shows_nan(&s.reply))
		s.finding = w->original;
	w->replays++;
	if (w->asks_raw && play->order.variant == &w->whole && !reply_shows_nan(&s.reply) &&
	    text_mentions(s.reply.error, "logprob|token_ids|not JSON compliant")) {
		w->was_refused = true;
	} else if (mode == MODE_TOKEN_LIMIT && w->cap && !reply_shows_nan(&s.reply) &&
	           reply_output_tokens(&s.reply) >= w->cap) {
		w->capped++;
	} else {
		w->counts[mode]++;
		if (mode >= MODE_WRONG_ANSWER)
			hazard_add(&w->hazard, &s.tokens, &s.reply, &w->sampler);
		if (!w->ruling.layer && is_recurrence(w, &s)) {
			w->latest = s;
			w->latest_facts = facts_to_json(&play->facts);
			return;
		}
	}
	sample_release(&s);
}

static bool is_settled(const struct why *w)
{
	return w->ruling.layer && (w->ruling.layer != LAYER_MODEL || !w->ruling.by_eos ||
	                           w->hazard.replies || !w->failure.tokens.count);
}

static bool is_streams_turn(const struct why *w, int64_t number)
{
	mode_set need_streams =
		MODE_BIT(MODE_STREAM_CUT) | MODE_BIT(MODE_HANG) | MODE_BIT(MODE_BAD_CALL_STREAM);

	if (!w->streams || w->ruling.layer)
		return false;
	/* While the failure is not known a stream goes first, because garbage in it is cut short.
	 */
	if (!w->saved)
		return w->most_replays >= STREAM_EVERY && number % STREAM_EVERY == 1;
	if (MODE_BIT(w->original.mode) & need_streams)
		return number % STREAM_EVERY != 0;
	return number % STREAM_EVERY == 0;
}

static bool next(void *arg, struct order *order)
{
	struct why *w = arg;
	int64_t done = w->replays + (int64_t)w->lab->play_count;

	if (done >= w->wanted_replays || is_settled(w) || !plan_playable(w->plan))
		return false;

	int64_t number = ++w->ordered;
	bool streamed = is_streams_turn(w, number);

	*order = (struct order){ plan_pick(w->plan, (uint64_t)number - 1), number,
		                 streamed ? &w->streamed : &w->whole };
	json_remove(order->variant->patch, "seed");
	if (number == 1 && w->own_seed >= 0)
		json_set_integer(order->variant->patch, "seed", w->own_seed);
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
static bool compare(struct why *w, cJSON *request, struct sample *s)
{
	struct lab *lab = w->lab;
	struct loop *loop = http_loop(lab->stage.chat.endpoint->http);
	struct timer *deadline = timer_new(loop, wake, NULL);
	bool done = false;
	struct exchange *x =
		lab_out_of_budget(lab)
			? NULL
			: exchange_start(&lab->stage.chat, request,
	                                 (struct exchange_hooks){ NULL, on_done, &done });

	if (lab_deadline(lab))
		timer_start(deadline, MAX(lab_deadline(lab) - clock_seconds(), 0) + 0.01);
	while (x && !done && !lab_out_of_budget(lab) && loop_turn(loop))
		;
	if (done) {
		struct facts facts = { exchange_reply(x), request };
		struct reply unused = { 0 };

		take_sample(w, s, request, x);
		facts_from_json(&facts, &unused, w->latest_facts);
		classify(&facts, &s->finding);
		reply_release(&unused);
		lab->tokens_used += s->reply.usage.prompt + reply_output_tokens(&s->reply);
	}
	exchange_free(x);
	timer_free(deadline);
	cJSON_Delete(request);
	return done;
}

static cJSON *unstreamed(const struct why *w, const struct sample *streamed)
{
	cJSON *request = json_copy(streamed->request), *patch = json_copy(w->whole.patch);
	int64_t room = room_for(&streamed->reply, streamed->finding.mode);

	json_remove(patch, "seed");
	json_patch(request, patch);
	json_remove(request, "stream_options");
	if (mode_is_decay(streamed->finding.mode) && room < request_max_tokens(request))
		set_cap(w, request, request, room);
	cJSON_Delete(patch);
	return request;
}

static void rule_with_cold(struct why *w, struct dispute *d, struct ruling *ruling)
{
	cJSON *request = json_copy(d->failure->request);
	struct sample cold = { 0 };

	if (!tokens_ask_cold(request, d->dialect)) {
		cJSON_Delete(request);
	} else if (compare(w, request, &cold)) {
		d->cold = &cold;
		buf_release(&ruling->evidence);
		*ruling = layer_find(d);
		d->cold = NULL;
	}
	sample_release(&cold);
}

/* Batching alone can make one reply differ, so the cache is blamed only if a second does too. */
static void check_cache(struct why *w, struct dispute *d, struct ruling *ruling)
{
	rule_with_cold(w, d, ruling);
	if (ruling->layer != LAYER_ENGINE)
		return;
	buf_release(&ruling->evidence);
	*ruling = layer_find(d);
	rule_with_cold(w, d, ruling);
}

/* Rules on the latest recurrence, and keeps it unless an earlier one told more. */
static void investigate(struct why *w)
{
	const struct server *server = server_of(w);
	struct sample whole = { 0 };
	struct dispute d = { &w->latest, .dialect = server->dialect, .sampler = w->sampler };

	d.server_down = !w->latest.reply.finish_reason &&
	                !server_is_up(server, w->lab->stage.chat.endpoint);
	if (json_true(w->latest.request, "stream") && !d.server_down &&
	    compare(w, unstreamed(w, &w->latest), &whole)) {
		if (is_recurrence(w, &whole) && !whole.reply.error) {
			sample_release(&w->latest);
			w->latest = whole;
			whole = (struct sample){ 0 };
		} else {
			d.whole = &whole;
			d.same_generation = sample_adopt_tokens(&w->latest, &whole);
		}
	}

	struct ruling ruling = layer_find(&d);

	if (w->latest.tokens.count && !d.whole && (!ruling.layer || ruling.layer == LAYER_MODEL))
		check_cache(w, &d, &ruling);
	if (ruling.layer || !w->failure.tokens.complete) {
		/* A stream says too little by itself, so that alone is no reason to give up. */
		int64_t more = d.server_down                   ? 0
		               : ruling.layer                  ? HEALTHY_TRIES
		               : d.whole && !d.same_generation ? w->most_replays
		                                               : HOPELESS_TRIES;

		w->wanted_replays =
			MIN(ruling.layer ? w->most_replays : w->wanted_replays, w->replays + more);
		sample_release(&w->failure);
		buf_release(&w->ruling.evidence);
		w->failure = w->latest;
		w->ruling = ruling;
		w->latest = (struct sample){ 0 };
	} else {
		sample_release(&w->latest);
		buf_release(&ruling.evidence);
	}
	sample_release(&whole);
	cJSON_Delete(w->latest_facts);
	w->latest_facts = NULL;
}

enum stop why_run(struct why *w, struct error *err)
{
	struct stage *stage = &w->lab->stage;
	cJSON *request = play_preview(stage, (struct order){ plan_pick(w->plan, 0), 1 });
	cJSON *defaults = live_settings(stage->server, stage->chat.endpoint);

	w->sampler = sampler_of(request, defaults, stage->server->dialect);
	cJSON_Delete(defaults);
	cJSON_Delete(request);
	for (;;) {
		enum stop stop = lab_run(w->lab, (struct schedule){ next, take, w, inspect }, err);
		bool refused =
			w->was_refused || (stop == STOP_ERROR && w->lab->refused == &w->whole);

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
	hazard_release(&w->hazard);
	sample_release(&w->failure);
	buf_release(&w->ruling.evidence);
}
