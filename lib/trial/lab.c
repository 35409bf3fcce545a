#include "trial/lab.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "trial/saved.h"

enum { PROBE_SECONDS = 30, MOST_FRUITLESS_RESTARTS = 2 };

const char *stop_name(enum stop stop)
{
	static const char *const names[] = { "done", "budget", "interrupted", "server-down",
		                             "error" };

	return names[stop];
}

static struct loop *loop_of(const struct lab *lab)
{
	return http_loop(lab->stage.chat.endpoint->http);
}

double lab_deadline(const struct lab *lab)
{
	return lab->budget.seconds ? lab->started_at + lab->budget.seconds : 0;
}

static bool out_of_time(const struct lab *lab)
{
	return lab->budget.seconds && clock_seconds() >= lab_deadline(lab);
}

bool lab_out_of_budget(const struct lab *lab)
{
	return out_of_time(lab) || (lab->budget.tokens && lab->tokens_used >= lab->budget.tokens);
}

int64_t lab_tokens_in_flight(const struct lab *lab)
{
	int64_t tokens = 0;

	for (size_t i = 0; i < lab->play_count; i++)
		if (!lab->plays[i]->over)
			tokens += reply_output_tokens(exchange_reply(lab->plays[i]->exchange));
	return tokens;
}

static void add_evidence(struct finding *finding, const char *more)
{
	size_t room = sizeof(finding->evidence) - strlen(more) - 1;
	size_t len = utf8_floor(finding->evidence, MIN(strlen(finding->evidence), room));

	snprintf(finding->evidence + len, sizeof(finding->evidence) - len, "%s", more);
}

static void add_death(const struct lab *lab, struct finding *finding)
{
	struct buf how = { 0 };

	if (lab->host)
		host_explain_death(lab->host, &how);

	char *text = xasprintf("; the server %.200s", how.len ? how.data : "stays down afterwards");

	add_evidence(finding, text);
	free(text);
	buf_release(&how);
}

/* After a failure that a dying server would cause, looks whether it did. False if it is down. */
static bool check_on_server(const struct lab *lab, struct finding *finding)
{
	const struct stage *stage = &lab->stage;
	const struct endpoint *endpoint = stage->chat.endpoint;
	const struct patience *patience = &stage->chat.patience;
	double limit = fmax(patience->first_seconds, patience->idle_seconds);
	bool hung = finding->mode == MODE_HANG;
	double asked_at = clock_seconds();

	if (!mode_may_be_outage(finding->mode))
		return true;

	bool works =
		hung ? server_generates(stage->server, endpoint, NULL,
	                                limit ? fmin(fmax(limit, 2), PROBE_SECONDS) : PROBE_SECONDS)
		     : server_is_up(stage->server, endpoint);

	if (loop_signal(loop_of(lab)))
		return true;
	if (hung && works)
		add_evidence(finding, "; a tiny request still works");
	else if (hung)
		add_evidence(
			finding,
			stage->chat.in_flight
				? "; a tiny request got no answer, perhaps behind the other trials"
				: "; a tiny request gets no answer either");
	else if (!works)
		add_death(lab, finding);
	/* Left as it is, a stuck engine would fail every trial that follows. */
	return works || (hung && (!lab->host || stage->chat.last_text_at > asked_at));
}

static bool await_return(const struct lab *lab)
{
	const struct stage *stage = &lab->stage;
	double deadline = clock_seconds() + stage->wait_seconds;

	if (stage->wait_seconds)
		stage_notice(stage, "the server is down; waiting for it to come back");
	while (clock_seconds() < deadline && !out_of_time(lab) && loop_sleep(loop_of(lab), 0.25))
		if (server_is_up(stage->server, stage->chat.endpoint))
			return true;
	return false;
}

static void note_unfinished(struct lab *lab, const struct play *play)
{
	lab->unfinished_tokens += play->trial.total_prompt_tokens + play->trial.total_output_tokens;
	if (!play->over)
		lab->unfinished_tokens += reply_output_tokens(exchange_reply(play->exchange));
}

enum stop lab_restart(struct lab *lab, struct error *err)
{
	enum launch_result result = host_restart(lab->host, lab_deadline(lab), err);

	/* The old one may not yet have let go of the GPU. */
	if (result == LAUNCH_FAILED)
		result = host_restart(lab->host, lab_deadline(lab), err);
	if (result == LAUNCH_CUT_OFF)
		return loop_signal(loop_of(lab)) ? STOP_INTERRUPTED : STOP_BUDGET;
	return result == LAUNCH_READY ? STOP_DONE : STOP_SERVER_DOWN;
}

static enum stop bring_back(struct lab *lab, struct error *err)
{
	if (!lab->host)
		return await_return(lab) ? STOP_DONE : STOP_SERVER_DOWN;
	if (lab->fruitless_restarts++ >= MOST_FRUITLESS_RESTARTS)
		return STOP_SERVER_DOWN;
	stage_notice(&lab->stage, "the server is down; starting it again");
	return lab_restart(lab, err);
}

/* One death is one failure, so the other trials that it took with it are played again. */
static enum stop recover(struct lab *lab, const struct order *also, struct error *err)
{
	struct order *orders = NULL;
	size_t count = 0, kept = 0;

	if (also)
		*PUSH(orders, count) = *also;
	for (size_t i = 0; i < lab->play_count; i++) {
		struct play *play = lab->plays[i];
		enum mode mode = play->trial.finding.mode;

		if (play->over && !mode_may_be_outage(mode) && mode != MODE_SETUP_ERROR) {
			lab->plays[kept++] = play;
			continue;
		}
		*PUSH(orders, count) = play->order;
		note_unfinished(lab, play);
		play_free(play);
	}
	lab->play_count = kept;

	enum stop stop = bring_back(lab, err);

	for (size_t i = 0; i < count && stop == STOP_DONE; i++)
		lab->plays[lab->play_count++] = play_start(&lab->stage, orders[i]);
	free(orders);
	return stop;
}

static void explain_setup_error(const struct lab *lab, const struct play *play, struct error *err)
{
	const struct endpoint *endpoint = lab->stage.chat.endpoint;
	const struct reply *reply = exchange_reply(play->exchange);
	const char *evidence = play->trial.finding.evidence;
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
	else if (reply->status == 400 || reply->status == 422)
		error_append(err, "; change that field with --set FIELD=VALUE, or drop it with "
		                  "--set FIELD=null");
	else
		error_append(err, "; check --url and --model");
}

/* A size was our choice, and this server did not say beforehand what it can hold. */
static bool proves_too_large(const struct lab *lab, const struct play *play)
{
	return play->trial.finding.mode == MODE_CONTEXT_OVERFLOW && play->order.task->size &&
	       !lab->stage.server->context && play->replies == 1;
}

static int keep(const struct lab *lab, struct play *play, struct error *err)
{
	const struct settings *settings = lab->stage.settings;
	bool failed = MODE_BIT(play->trial.finding.mode) & (MODES_FAILING | settings->fail_on);
	int rc = 0;

	if (!lab->dir)
		return 0;
	if (failed || settings->save_all) {
		struct exhibit exhibit = play_exhibit(play);

		rc = saved_exchange_store(lab->dir, failed ? "failures" : "replies", &play->trial,
		                          &exhibit, err);
	}
	/* The record is small and matters most, so it is tried even when the disk is full. */
	return rundir_append(lab->dir, &play->trial, err) < 0 ? -1 : rc < 0 ? 1 : 0;
}

/* Deals with a play that is over. *more is cleared if the schedule has had enough. */
static enum stop conclude(struct lab *lab, struct play *play, struct schedule schedule, bool *more,
                          struct error *err)
{
	struct trial *trial = &play->trial;

	if (trial->finding.mode == MODE_SETUP_ERROR) {
		const struct reply *reply = exchange_reply(play->exchange);

		explain_setup_error(lab, play, err);
		if (reply->status == 400 || reply->status == 404 || reply->status == 422)
			lab->refused = play->order.variant;
		if (!lab->host || !reply->server_absent)
			return STOP_ERROR;
		add_death(lab, &trial->finding);
		return recover(lab, &play->order, err);
	}
	if (proves_too_large(lab, play)) {
		xreplace(&play->order.task->skipped, trial->finding.evidence);
		return STOP_DONE;
	}

	trial->launch = lab->host ? lab->host->launch : 0;
	lab->fruitless_restarts = 0;

	bool up = check_on_server(lab, &trial->finding);

	play_settle(play);
	if (schedule.inspect)
		schedule.inspect(schedule.arg, play);

	int rc = keep(lab, play, err);

	lab->trials_played++;
	lab->tokens_used += trial->total_prompt_tokens + trial->total_output_tokens;
	if (rc >= 0)
		*more = schedule.take(schedule.arg, trial);
	if (rc != 0) {
		error_append(err, "; make room, then carry on with --resume");
		return STOP_ERROR;
	}
	if (up || !*more)
		return STOP_DONE;
	error_setup(err, "the server went down during trial %lld of %s; its log should say why",
	            (long long)trial->number, trial->task);
	return recover(lab, NULL, err);
}

static struct play *take_finished(struct lab *lab)
{
	for (size_t i = 0; i < lab->play_count; i++) {
		struct play *play = lab->plays[i];

		if (play->over) {
			memmove(&lab->plays[i], &lab->plays[i + 1],
			        (--lab->play_count - i) * sizeof(struct play *));
			return play;
		}
	}
	return NULL;
}

/* False if the budget held a trial back. */
static bool fill(struct lab *lab, struct schedule schedule)
{
	struct order order;

	while (lab->play_count < (size_t)lab->stage.settings->concurrency &&
	       schedule.next(schedule.arg, &order)) {
		if (lab_out_of_budget(lab))
			return false;
		lab->plays[lab->play_count++] = play_start(&lab->stage, order);
	}
	return true;
}

static enum stop drive(struct lab *lab, struct schedule schedule, struct error *err)
{
	bool affordable = fill(lab, schedule), more = true;

	while (lab->play_count) {
		struct play *play = take_finished(lab);

		if (!play) {
			if (out_of_time(lab))
				return STOP_BUDGET;
			if (loop_signal(loop_of(lab)))
				return STOP_INTERRUPTED;
			loop_turn(loop_of(lab));
			continue;
		}

		enum stop stop = conclude(lab, play, schedule, &more, err);

		play_free(play);
		if (stop != STOP_DONE || !more)
			return stop;
		affordable = affordable && fill(lab, schedule);
	}
	return affordable ? STOP_DONE : STOP_BUDGET;
}

static void wake(void *arg)
{
	(void)arg;
}

enum stop lab_run(struct lab *lab, struct schedule schedule, struct error *err)
{
	struct timer *deadline = timer_new(loop_of(lab), wake, NULL);

	lab->refused = NULL;
	lab->plays = xcalloc((size_t)lab->stage.settings->concurrency, sizeof(struct play *));
	if (lab->budget.seconds)
		timer_start(deadline, lab_deadline(lab) - clock_seconds() + 0.01);

	enum stop stop = drive(lab, schedule, err);

	while (lab->play_count) {
		struct play *play = lab->plays[--lab->play_count];

		note_unfinished(lab, play);
		play_free(play);
	}
	free(lab->plays);
	lab->plays = NULL;
	timer_free(deadline);
	return stop;
}
