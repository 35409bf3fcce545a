#include "trial/runner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "store/saved.h"

enum { PROBE_SECONDS = 30, MOST_FRUITLESS_RESTARTS = 2 };

static struct loop *loop_of(const struct runner *runner)
{
	return http_loop(runner->ctx.pool.endpoint->http);
}

static struct runner *account(struct runner *runner)
{
	return runner->first ? runner->first : runner;
}

double runner_deadline(const struct runner *runner)
{
	runner = runner->first ? runner->first : runner;
	return runner->budget.seconds ? runner->started_at + runner->budget.seconds : 0;
}

static bool out_of_time(const struct runner *runner)
{
	return runner_deadline(runner) && clock_seconds() >= runner_deadline(runner);
}

bool runner_out_of_budget(const struct runner *runner)
{
	runner = runner->first ? runner->first : runner;
	return out_of_time(runner) ||
	       (runner->budget.tokens && runner->tokens_used >= runner->budget.tokens);
}

int64_t runner_tokens_in_flight(const struct runner *runner)
{
	int64_t tokens = 0;

	for (size_t i = 0; i < runner->active_count; i++)
		if (!runner->active[i]->over)
			tokens += reply_output_tokens(exchange_reply(runner->active[i]->exchange));
	return tokens;
}

static void add_evidence(struct finding *finding, const char *more)
{
	size_t room = sizeof(finding->evidence) - strlen(more) - 1;
	size_t len = utf8_floor(finding->evidence, MIN(strlen(finding->evidence), room));

	snprintf(finding->evidence + len, sizeof(finding->evidence) - len, "%s", more);
}

static void add_death(const struct runner *runner, struct finding *finding)
{
	struct buf how = { 0 };

	if (runner->managed)
		managed_server_explain_death(runner->managed, &how);

	char *text = xasprintf("; the server %.200s", how.len ? how.data : "stays down afterwards");

	add_evidence(finding, text);
	free(text);
	buf_release(&how);
}

/* After a failure that a dying server would cause, checks the server. False if it is down. */
static bool check_on_server(const struct runner *runner, struct finding *finding)
{
	const struct trial_context *ctx = &runner->ctx;
	const struct endpoint *endpoint = ctx->pool.endpoint;
	const struct timeouts *timeouts = &ctx->pool.timeouts;
	double limit = fmax(timeouts->first_seconds, timeouts->idle_seconds);
	bool hung = finding->mode == MODE_HANG;
	double asked_at = clock_seconds();

	if (!mode_has(finding->mode, TRAIT_OUTAGE))
		return true;

	bool works =
		hung ? server_generates(ctx->server, endpoint, NULL,
	                                limit ? fmin(fmax(limit, 2), PROBE_SECONDS) : PROBE_SECONDS)
		     : server_is_up(ctx->server, endpoint);

	if (loop_signal(loop_of(runner)))
		return true;
	if (hung && works)
		add_evidence(finding, "; a tiny request still works");
	else if (hung)
		add_evidence(
			finding,
			ctx->pool.in_flight
				? "; a tiny request got no answer, perhaps behind the other trials"
				: "; a tiny request gets no answer either");
	else if (!works)
		add_death(runner, finding);
	/* Left as it is, a stuck engine would fail every trial that follows. */
	return works || (hung && (!runner->managed || ctx->pool.last_text_at > asked_at));
}

static bool await_return(const struct runner *runner)
{
	const struct trial_context *ctx = &runner->ctx;
	double deadline = clock_seconds() + ctx->wait_seconds;

	if (ctx->wait_seconds)
		progress_note(ctx->progress, "the server is down; waiting for it to come back");
	while (clock_seconds() < deadline && !out_of_time(runner) &&
	       loop_sleep(loop_of(runner), 0.25))
		if (server_is_up(ctx->server, ctx->pool.endpoint))
			return true;
	return false;
}

static void note_unfinished(struct runner *runner, const struct active_trial *active)
{
	account(runner)->unfinished_tokens +=
		active->trial.total_prompt_tokens + active->trial.total_output_tokens;
	if (!active->over)
		account(runner)->unfinished_tokens +=
			reply_output_tokens(exchange_reply(active->exchange));
}

enum stop runner_restart(struct runner *runner, struct error *err)
{
	/* The old server may not yet have let go of the GPU at the first try. */
	enum stop stop = managed_server_start(runner->managed, true, runner_deadline(runner), err);

	/* What keeps a job from running is no fault of the server's setup. */
	return stop == STOP_ERROR && !launcher_queues(runner->managed->launcher) ? STOP_SERVER_DOWN
	                                                                         : stop;
}

static enum stop bring_back(struct runner *runner, struct error *err)
{
	if (!runner->managed)
		return await_return(runner) ? STOP_DONE : STOP_SERVER_DOWN;
	if (runner->managed->evictions)
		return runner_restart(runner, err);
	if (runner->fruitless_restarts++ >= MOST_FRUITLESS_RESTARTS)
		return STOP_SERVER_DOWN;
	progress_note(runner->ctx.progress, "the server is down; starting it again");
	return runner_restart(runner, err);
}

/* One death is one failure, so the other trials that it took with it are played again. */
static enum stop recover(struct runner *runner, const struct trial_spec *also, struct error *err)
{
	struct trial_spec *specs = NULL;
	size_t count = 0, kept = 0;

	if (also)
		*PUSH(specs, count) = *also;
	for (size_t i = 0; i < runner->active_count; i++) {
		struct active_trial *active = runner->active[i];
		enum mode mode = active->trial.finding.mode;

		if (active->over && !mode_has(mode, TRAIT_OUTAGE) && mode != MODE_SETUP_ERROR) {
			runner->active[kept++] = active;
			continue;
		}
		*PUSH(specs, count) = active->spec;
		note_unfinished(runner, active);
		active_trial_free(active);
	}
	runner->active_count = kept;

	enum stop stop = bring_back(runner, err);

	for (size_t i = 0; i < count && stop == STOP_DONE; i++)
		runner->active[runner->active_count++] = active_trial_start(&runner->ctx, specs[i]);
	free(specs);
	return stop;
}

static void explain_setup_error(const struct runner *runner, const struct active_trial *active,
                                struct error *err)
{
	const struct endpoint *endpoint = runner->ctx.pool.endpoint;
	const struct reply *reply = exchange_reply(active->exchange);
	const char *evidence = active->trial.finding.evidence;
	const struct protocol *api = reply_protocol(reply);
	char *url = url_show(&endpoint->url);

	error_setup(err, "cannot test %s: %s", url, evidence);
	free(url);
	if (reply->server_absent)
		error_append(err, "; check that the server runs, or add --wait 15m");
	else if (reply->ending == ENDING_UNREACHABLE)
		error_append(err, "; mend that, or add --wait 15m if it will pass");
	else if (reply_says_wait(reply) && reply->retry_after_seconds > 0)
		error_append(err,
		             "; it asks for a pause of %s, so lower -j or allow that with --wait",
		             format_seconds(reply->retry_after_seconds).s);
	else if (reply_says_wait(reply))
		error_append(err, "; lower -j, or allow more time with --wait 15m");
	else if (reply->status == 402 || text_mentions(evidence, "quota|credit"))
		error_append(err, "; add credit to the account");
	else if (reply->status == 401 || reply->status == 403 ||
	         text_mentions(evidence, "api key|unauthorized"))
		endpoint_key_remedy(endpoint, err);
	else if (text_mentions(evidence, "tool choice|tool-choice|support tools|jinja"))
		error_append(err, "; start the server with tool calling on, or choose a scenario "
		                  "without tools, such as chess");
	else if ((reply->status == 404 || reply->status == 405) && api != protocol_default() &&
	         !text_mentions(evidence, "model"))
		error_append(err, "; this server may have no %s, or only in a later release",
		             api->route);
	else if (reply->status == 400 || reply->status == 422)
		error_append(err, "; change that field with --set FIELD=VALUE, or drop it with "
		                  "--set FIELD=null");
	else
		error_append(err, "; check --url and --model");
	if (reply->status == 404 && active->spec.task->scenario->pasted_url)
		error_append(err, "; the pasted command used --url %s",
		             active->spec.task->scenario->pasted_url);
}

/* qwendiag chose this context size, so an overflow is not the server's failure. */
static bool proves_too_large(const struct runner *runner, const struct active_trial *active)
{
	return active->trial.finding.mode == MODE_CONTEXT_OVERFLOW && active->spec.task->size &&
	       !runner->ctx.server->context && active->replies == 1;
}

/* Returns 1 if only the exchange could not be stored. */
static int store_trial(const struct runner *runner, struct active_trial *active, struct error *err)
{
	const struct settings *settings = runner->ctx.settings;
	bool failed = MODE_BIT(active->trial.finding.mode) & (MODES_FAILING | settings->fail_on);
	int rc = 0;

	if (!runner->dir)
		return 0;
	if (failed || settings->save_all) {
		struct raw_exchange raw = active_trial_raw_exchange(active);

		rc = saved_exchange_store(runner->dir, failed ? "failures" : "replies",
		                          &active->trial, &raw, err);
	}
	/* The record is small and matters most, so it is tried even when the disk is full. */
	return rundir_append(runner->dir, &active->trial, err) < 0 ? -1 : rc < 0 ? 1 : 0;
}

/* Could a scheduler have ended the trial? A server that is being stopped may give any error. */
static bool may_be_evicted(const struct runner *runner, const struct trial *trial)
{
	return runner->managed && launcher_queues(runner->managed->launcher) &&
	       mode_has(trial->finding.mode, TRAIT_OUTAGE | TRAIT_UNSERVED);
}

/* Deals with a trial that is over. *more is cleared if the schedule has had enough. */
static enum stop conclude(struct runner *runner, struct active_trial *active,
                          struct schedule schedule, bool *more, struct error *err)
{
	struct trial *trial = &active->trial;

	if (may_be_evicted(runner, trial)) {
		bool was_evicted = managed_server_was_evicted(runner->managed);

		/* After a signal it is not known, and the trial must not count then either. */
		if (was_evicted || loop_signal(loop_of(runner))) {
			note_unfinished(runner, active);
			runner->managed->needs_restart |= !was_evicted;
			return was_evicted ? recover(runner, &active->spec, err) : STOP_INTERRUPTED;
		}
	}
	if (runner->managed)
		runner->managed->evictions = 0;
	if (trial->finding.mode == MODE_SETUP_ERROR) {
		const struct reply *reply = exchange_reply(active->exchange);

		explain_setup_error(runner, active, err);
		if (reply->status == 400 || reply->status == 404 || reply->status == 422)
			runner->refused = active->spec.config;
		if (!runner->managed || !reply->server_absent)
			return STOP_ERROR;
		add_death(runner, &trial->finding);
		return recover(runner, &active->spec, err);
	}
	if (proves_too_large(runner, active)) {
		xreplace(&active->spec.task->skipped, trial->finding.evidence);
		return STOP_DONE;
	}

	trial->launch = runner->managed ? runner->managed->launch : 0;
	trial->slot = runner->managed ? runner->managed->launcher->slot : 0;
	runner->fruitless_restarts = 0;

	bool up = check_on_server(runner, &trial->finding);

	active_trial_settle(active);
	if (schedule.inspect)
		schedule.inspect(schedule.arg, active);

	int rc = store_trial(runner, active, err);

	account(runner)->trials_run++;
	account(runner)->tokens_used += trial->total_prompt_tokens + trial->total_output_tokens;
	if (rc >= 0)
		*more = schedule.take(schedule.arg, trial);
	progress_tick(runner->ctx.progress);
	if (rc != 0) {
		error_append(err, "; make room, then carry on with --resume");
		return STOP_ERROR;
	}
	if (up || !*more)
		return STOP_DONE;
	error_setup(err, "the server went down during trial %lld of %s; its log should say why",
	            (long long)trial->number, trial->task);
	return recover(runner, NULL, err);
}

static struct active_trial *take_finished(struct runner *runner)
{
	for (size_t i = 0; i < runner->active_count; i++) {
		struct active_trial *active = runner->active[i];

		if (active->over) {
			memmove(&runner->active[i], &runner->active[i + 1],
			        (--runner->active_count - i) * sizeof(struct active_trial *));
			return active;
		}
	}
	return NULL;
}

/* False if the budget held a trial back. */
static bool fill(struct runner *runner, struct schedule schedule)
{
	struct trial_spec spec;

	while (runner->active_count < (size_t)runner->ctx.settings->concurrency &&
	       schedule.next(schedule.arg, &spec)) {
		if (runner_out_of_budget(runner))
			return false;
		runner->active[runner->active_count++] = active_trial_start(&runner->ctx, spec);
	}
	return true;
}

static enum stop drive(struct runner *runner, struct schedule schedule, struct error *err)
{
	bool affordable = fill(runner, schedule), more = true;

	while (runner->active_count) {
		struct active_trial *active = take_finished(runner);

		if (!active) {
			if (out_of_time(runner))
				return STOP_BUDGET;
			if (loop_signal(loop_of(runner)))
				return STOP_INTERRUPTED;
			loop_turn(loop_of(runner));
			continue;
		}

		enum stop stop = conclude(runner, active, schedule, &more, err);

		active_trial_free(active);
		if (stop != STOP_DONE || !more)
			return stop;
		affordable = affordable && fill(runner, schedule);
	}
	return affordable ? STOP_DONE : STOP_BUDGET;
}

static void wake(void *arg)
{
	(void)arg;
}

struct timer *runner_wake_at_deadline(const struct runner *runner)
{
	struct timer *timer = timer_new(loop_of(runner), wake, NULL);

	if (runner_deadline(runner))
		timer_start(timer, fmax(runner_deadline(runner) - clock_seconds(), 0) + 0.01);
	return timer;
}

enum stop runner_run(struct runner *runner, struct schedule schedule, struct error *err)
{
	if (runner->managed && runner->managed->gave_way) {
		enum stop stop = runner_restart(runner, err);

		runner->managed->needs_restart = stop != STOP_DONE;
		if (stop != STOP_DONE)
			return stop;
	}

	struct timer *deadline = runner_wake_at_deadline(runner);

	runner->refused = NULL;
	runner->active =
		xcalloc((size_t)runner->ctx.settings->concurrency, sizeof(struct active_trial *));

	enum stop stop = drive(runner, schedule, err);

	while (runner->active_count) {
		struct active_trial *active = runner->active[--runner->active_count];

		note_unfinished(runner, active);
		active_trial_free(active);
	}
	free(runner->active);
	runner->active = NULL;
	timer_free(deadline);
	return stop;
}
