#include "bisect/bisect.h"

#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "base/units.h"
#include "server/live.h"
#include "stats/streak.h"

#define STUCK_LAUNCH "failures_stuck_in_launch"

/* That a flip's trials end early more often than the user's own, by chance. */
#define VOID_CHANCE 0.01

enum {
	GUESSED_RESTART_SECONDS = 180,
	TRIALS_FOR_ESTIMATE = 5,
};

static cJSON *manifest_of(const struct bisect *b)
{
	return b->runner->dir->manifest;
}

static void save_manifest(const struct bisect *b)
{
	struct error next_trial_reports_it;

	json_set(manifest_of(b), "flags", flag_list_to_json(b->flags));
	json_set(manifest_of(b), "result", bisect_result(b));
	rundir_save_manifest(b->runner->dir, &next_trial_reports_it);
}

/* From the trials that the search has read, and the launches up to theirs, so that a replay sees
 * the same. */
static struct search_costs costs_of(const struct bisect *b)
{
	double seconds = 0;
	int64_t number = 0, count = 0;

	if (b->fixed_costs.trial_seconds)
		return b->fixed_costs;
	json_foreach(launch, json_array(manifest_of(b), "launches")) {
		if (++number <= b->read_launch &&
		    text_equal(json_string(launch, "outcome"), "ready")) {
			seconds += json_number(launch, "seconds", 0);
			count++;
		}
	}
	return (struct search_costs){
		b->read_seconds /
			(double)(MAX(b->read_trials, 1) * b->runner->ctx.settings->concurrency),
		count ? seconds / (double)count : GUESSED_RESTART_SECONDS,
	};
}

/* The part of a configuration that was known not to run, this far into the tape; or 0. */
static flag_set unrunnable_part(const struct bisect *b, flag_set config)
{
	json_foreach(entry, json_array(manifest_of(b), UNRUNNABLE)) {
		flag_set part = bisect_config(b, json_string_or(entry, "config", ""));

		if (part && (config & part) == part &&
		    json_integer(entry, "after", 0) <= (int64_t)b->next_entry)
			return part;
	}
	return 0;
}

static void read_entry(struct bisect *b, size_t index)
{
	const struct logged_trial *entry = &b->trial_log->entries[index];
	bool is_survey = text_equal(entry->config, SURVEY_LABEL);

	if (!logged_trial_is_judged(entry) || trial_log_is_biased(b->trial_log, index) ||
	    (is_survey && (!entry->task || entry->task->skipped)) ||
	    (entry->launch < b->read_launch && bisect_stays_bad(b)))
		return;
	if (entry->launch > b->read_launch && b->read_launch >= 0)
		search_restarted(b->search);
	b->read_launch = MAX(b->read_launch, entry->launch);
	if (is_survey) {
		search_recall(b->search, entry->state == LOGGED_FAILED);
		return;
	}
	search_record(b->search, bisect_config(b, entry->config), entry->state == LOGGED_FAILED);
	b->read_trials++;
	b->read_seconds += entry->seconds;
}

/* Gives the search all that is at hand. */
static void feed(struct bisect *b)
{
	const struct trial_log *trial_log = b->trial_log;
	struct search_step step;

	for (b->wanted = NULL; !b->wanted && search_next(b->search, costs_of(b), &step);) {
		flag_set part = unrunnable_part(b, step.config);

		if (part) {
			search_cannot_run(b->search, part);
		} else if (b->next_entry < trial_log->count &&
		           trial_log->entries[b->next_entry].state != LOGGED_RUNNING) {
			read_entry(b, b->next_entry++);
		} else {
			b->wanted = bisect_arm(b, step.config);
			b->wants_fresh = step.fresh;
		}
	}
}

void bisect_replay(struct bisect *b)
{
	bool can_restart = b->runner->managed || json_first(json_array(manifest_of(b), "launches"));

	if (!b->count)
		return;
	search_free(b->search);
	b->search = search_new(b->count, b->launch_flags, can_restart);
	b->next_entry = b->announced = 0;
	b->read_trials = 0;
	b->read_seconds = 0;
	b->read_launch = -1;
	feed(b);
	save_manifest(b);
}

void bisect_begin(struct bisect *b)
{
	for (size_t i = 0; i < b->flags->count && b->count < SEARCH_MAX_FLAGS; i++) {
		struct flag *flag = &b->flags->flags[i];

		if (flag->untested)
			continue;
		b->launch_flags |= edits_need_restart(&flag->edits) ? FLAG_BIT(b->count) : 0;
		b->tested[b->count++] = flag;
	}
	bisect_arm(b, 0);
	for (size_t i = 0; i < b->trial_log->count; i++)
		if (b->trial_log->entries[i].config)
			bisect_arm(b, bisect_config(b, b->trial_log->entries[i].config));
	b->is_down = b->restart_first && b->launch_flags;
	bisect_replay(b);
}

static void announce(struct bisect *b)
{
	struct search_status status;

	bisect_status(b, &status);
	if (status.stays_bad && !b->told_stays_bad)
		trial_notice(
			&b->runner->ctx,
			"once it fails, the server goes on failing, as with a poisoned cache%s",
			b->runner->managed ? "; from now on it is restarted after each failure"
					   : "");
	if (status.stays_bad && !json_get(manifest_of(b), STUCK_LAUNCH))
		json_set_integer(manifest_of(b), STUCK_LAUNCH, b->read_launch);
	b->told_stays_bad = status.stays_bad;
	for (; b->announced < status.fix_count; b->announced++) {
		const struct fix *fix = &status.fixes[b->announced];

		if (bisect_doubt_proof(b, fix))
			continue;

		const struct arm *arm = bisect_arm(b, fix->flags);
		char *change = edits_describe(&arm->edits);

		trial_notice(&b->runner->ctx,
		             "proved a fix: %s (%lld/%lld failed before, %lld/%lld after): %s",
		             arm->variant.label, (long long)fix->before.failed,
		             (long long)fix->before.trials, (long long)fix->after.failed,
		             (long long)fix->after.trials, change);
		free(change);
		save_manifest(b);
	}
}

static void announce_estimate(struct bisect *b)
{
	const struct runner *runner = b->runner;

	if (b->estimated || b->read_trials < TRIALS_FOR_ESTIMATE || b->fixed_costs.trial_seconds)
		return;
	b->estimated = true;

	struct tally now = bisect_sum(b, 0, NULL).tally;
	/* Shrunk toward a third, since these are only a few trials. */
	double rate = ((double)now.failed + 0.5) / ((double)now.trials + 1.5);
	struct search_costs costs = costs_of(b);
	double seconds = search_typical_seconds(b->count, b->launch_flags, rate, costs);
	double trials = search_typical_seconds(b->count, 0, rate, (struct search_costs){ 1, 0 });
	double tokens =
		(double)runner->tokens_used / (double)MAX(runner->trials_played, 1) * trials;
	char *restarts = xasprintf(" and %s a restart", format_seconds(costs.restart_seconds).s);

	trial_notice(&runner->ctx,
	             "estimate: at %s a trial%s, finding one culprit takes about %s if %s of "
	             "trials fail",
	             format_seconds(costs.trial_seconds).s, b->launch_flags ? restarts : "",
	             format_seconds(seconds).s, format_percent(rate).s);
	if ((runner->budget.seconds && seconds > runner->budget.seconds) ||
	    (runner->budget.tokens && tokens > (double)runner->budget.tokens))
		trial_notice(&runner->ctx,
		             "warning: the budget will probably not settle this; raise --budget, "
		             "name fewer flags, or carry on later with --resume");
	free(restarts);
}

static bool needs_restart(const struct bisect *b)
{
	int64_t launch = b->runner->managed ? b->runner->managed->launch : 0;

	/* A resumed run may have found a server running, of whose past nothing is known. */
	return b->is_down || (b->wanted->config & b->launch_flags) != b->served ||
	       (b->wants_fresh && launch <= b->read_launch) ||
	       (launch < b->read_launch && (b->runner->managed || bisect_stays_bad(b)));
}

/* Do its trials end before a counted failure could show, so that they cannot be judged? */
static bool is_void(const struct bisect *b, flag_set config)
{
	struct sums sums = bisect_sum(b, config, NULL), own = bisect_sum(b, 0, NULL);
	struct tally early = { sums.ended_early, sums.trials };
	struct tally own_early = { own.ended_early, own.trials };

	if (sums.trials > STREAK_LONG && !sums.replied && own.replied)
		return true;
	return sums_mostly_ended_early(&sums) ||
	       (early.failed > MAX(sums.tally.trials, STREAK_LONG) &&
	        tally_excess_p(early, own_early) < VOID_CHANCE);
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct bisect *b = arg;

	if (!b->wanted || needs_restart(b) || !plan_playable(b->plan) ||
	    is_void(b, b->wanted->config) || bisect_suspects_outage(b))
		return false;

	int64_t number = trial_log_next_number(b->trial_log, b->wanted->variant.label);
	/* The same draw for each configuration, so that paired trials play the same scenario. */
	struct rng rng = { (uint64_t)number };

	*spec = (struct trial_spec){ plan_pick(b->plan, rng_next(&rng)), number,
		                     &b->wanted->variant };
	trial_log_begin(b->trial_log, spec);
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct bisect *b = arg;

	trial_log_record(b->trial_log, trial);
	trial_log_note_losses(b->trial_log);
	feed(b);
	announce_estimate(b);
	announce(b);
	b->step(b->arg);
	return b->wanted != NULL;
}

static void bar(struct bisect *b, flag_set part, const char *why)
{
	cJSON *entry = json_push_to(manifest_of(b), UNRUNNABLE, json_new_object());
	char *label = bisect_label(b, part);

	json_set_string(entry, "config", label);
	json_set_string(entry, "reason", why);
	json_set_integer(entry, "after", (int64_t)b->trial_log->count);
	trial_notice(&b->runner->ctx, "%s cannot run, and the search goes on without it: %.*s",
	             label, (int)strcspn(why, "\n"), why);
	free(label);
	feed(b);
	save_manifest(b);
}

/* Entrypoints rewrite arguments, so see whether each flip changed what the server shows. */
static void check_arrival(struct bisect *b, flag_set config)
{
	cJSON *live =
		config ? live_settings(b->runner->ctx.server, b->runner->ctx.pool.endpoint) : NULL;

	for (int i = 0; i < b->count; i++) {
		struct flag *flag = b->tested[i];
		const struct flag_info *info = flag_info(flag->name);
		const char *key =
			info && config & FLAG_BIT(i) && !flag->doubt ? info->live_key : NULL;
		const cJSON *before = key ? json_get(b->live, key) : NULL;

		/* A switch does not show a change of degree, such as spec=2. */
		if (!before ||
		    (flag->value && cJSON_IsBool(before) && text_equal(key, "speculation")) ||
		    !json_equal(before, json_get(live, key)))
			continue;
		flag->doubt = xasprintf(
			"the flip did not arrive: the server shows the same '%s' as before", key);
		trial_notice(&b->runner->ctx, "%s: %s", flag->name, flag->doubt);
		save_manifest(b);
	}
	cJSON_Delete(live);
}

static bool has_served(const struct bisect *b, flag_set launch_part)
{
	for (size_t i = 0; i < b->arm_count; i++)
		if ((b->arms[i]->config & b->launch_flags) == launch_part &&
		    bisect_sum(b, b->arms[i]->config, NULL).trials)
			return true;
	return !launch_part;
}

enum stop bisect_restart(struct bisect *b, flag_set config, struct error *err)
{
	struct runner *runner = b->runner;
	flag_set part = config & b->launch_flags;
	const struct arm *launch = bisect_arm(b, part);

	if (!runner->managed) {
		error_setup(err, "the search needs a restart of the server; allow that with --yes");
		return STOP_ERROR;
	}
	trial_notice(&runner->ctx, "restarting the server %s%s", part ? "with " : "as it was",
	             part ? launch->variant.label : "");
	b->is_down = true;

	enum launch_result result =
		managed_server_start(runner->managed, launch->variant.label, &launch->edits,
	                             runner_deadline(runner), err);

	/* One that has started before may only have met a GPU that was not yet free. */
	if (result == LAUNCH_FAILED && has_served(b, part))
		result = managed_server_restart(runner->managed, runner_deadline(runner), err);
	if (result == LAUNCH_CUT_OFF)
		return loop_signal(runner->managed->launcher->loop) ? STOP_INTERRUPTED
		                                                    : STOP_BUDGET;
	if (result == LAUNCH_HOPELESS || (result == LAUNCH_FAILED && !part))
		return STOP_ERROR;
	if (result == LAUNCH_FAILED) {
		bar(b, part, err->message);
		return STOP_DONE;
	}
	b->is_down = false;
	b->served = part;
	check_arrival(b, part);
	return STOP_DONE;
}

/* The flags whose request fields the refusal names; failing that, the whole configuration. */
static flag_set blame_refusal(const struct bisect *b, flag_set config, const char *message)
{
	flag_set named = 0;

	for (int i = 0; i < b->count; i++) {
		struct variant alone;

		variant_init(&alone, "", &b->tested[i]->edits);
		json_foreach(field, config & FLAG_BIT(i) ? alone.patch : NULL)
			named |= strstr(message, field->string) ? FLAG_BIT(i) : 0;
		variant_release(&alone);
	}
	return named ? named | (config & b->launch_flags) : config;
}

/* What only a flip brings on is a finding about that flip, and no reason to stop. */
static enum stop absorb(struct bisect *b, enum stop stop, const struct error *err)
{
	flag_set refused = stop == STOP_ERROR && b->runner->refused
	                           ? bisect_config(b, b->runner->refused->label)
	                           : 0;
	flag_set dying = stop == STOP_SERVER_DOWN && !b->is_down ? b->served : 0;

	b->is_down |= dying != 0;
	b->runner->fruitless_restarts = 0;
	if (!refused && !dying)
		return stop;
	bar(b, dying ? dying : blame_refusal(b, refused, err->message), err->message);
	return STOP_DONE;
}

static enum stop give_up_on(struct bisect *b, flag_set config, struct error *err)
{
	struct sums sums = bisect_sum(b, config, NULL);

	if (!sums.ended_early)
		error_setup(err, "none of its %lld trials got a reply", (long long)sums.trials);
	else
		sums_explain_early_endings(&sums, b->runner->ctx.settings->fail_on, err);
	if (!config)
		return STOP_ERROR;
	bar(b, config, err->message);
	return STOP_DONE;
}

static enum stop advance(struct bisect *b, struct error *err)
{
	if (runner_out_of_budget(b->runner))
		return STOP_BUDGET;
	if (bisect_suspects_outage(b))
		return bisect_check_outage(b, err);
	if (is_void(b, b->wanted->config)) {
		enum stop stop = b->wanted->config ? STOP_DONE : bisect_check_outage(b, err);

		return stop == STOP_DONE && b->wanted && is_void(b, b->wanted->config)
		               ? give_up_on(b, b->wanted->config, err)
		               : stop;
	}
	if (needs_restart(b))
		return bisect_restart(b, b->wanted->config, err);

	enum stop stop = runner_run(b->runner, (struct schedule){ next_spec, take_trial, b }, err);

	trial_log_note_losses(b->trial_log);
	b->next_entry = MIN(b->next_entry, b->trial_log->count);
	feed(b);
	return absorb(b, stop, err);
}

enum stop bisect_run(struct bisect *b, struct error *err)
{
	enum stop stop = STOP_DONE;
	struct search_status status;

	announce(b);
	while (stop == STOP_DONE && b->wanted && plan_playable(b->plan)) {
		stop = advance(b, err);
		bisect_status(b, &status);
		/* A server that is gone fails every configuration alike. */
		if (!b->wanted && !status.fix_count)
			stop = bisect_check_outage(b, err);
	}
	return b->wanted ? stop : STOP_DONE;
}

static void describe_suspects(const struct bisect *b, const struct search_status *status,
                              struct buf *line)
{
	enum { SHOWN = 3 };
	flag_set left = FLAG_BIT(b->count) - 1;

	for (int shown = 0; shown < SHOWN; shown++) {
		int top = -1;

		for (int i = 0; i < b->count; i++)
			if (left & FLAG_BIT(i) &&
			    status->suspicion[i] > (top < 0 ? 0.05 : status->suspicion[top]))
				top = i;
		if (top < 0)
			return;
		left &= ~FLAG_BIT(top);
		buf_addf(line, "%s%s %.0f%%", shown ? ", " : " · suspects: ", b->tested[top]->name,
		         100 * status->suspicion[top]);
	}
}

void bisect_describe(const struct bisect *b, struct buf *line)
{
	struct search_status status;
	int64_t trials = (int64_t)b->trial_log->recorded;

	bisect_status(b, &status);
	buf_addf(line, "%s · %s trial%s", format_seconds(clock_seconds() - b->runner->started_at).s,
	         format_count(trials).s, plural(trials));
	if (!b->wanted) {
		if (!b->search)
			buf_addf(line, " · surveying %s",
			         b->runner->active_count ? b->runner->active[0]->trial.task : "");
		return;
	}

	char *fix = bisect_label(b, status.confirming);
	struct tally tally = bisect_sum(b, b->wanted->config, NULL).tally;

	buf_addf(line, " · %s %s (%lld/%lld failed)", needs_restart(b) ? "starting" : "trying",
	         b->wanted->variant.label, (long long)tally.failed, (long long)tally.trials);
	if (status.phase == SEARCH_CONFIRMING)
		buf_addf(line, " to confirm %s", fix);
	if (status.phase != SEARCH_REPRODUCING)
		describe_suspects(b, &status, line);
	free(fix);
}

void bisect_release(struct bisect *b)
{
	for (size_t i = 0; i < b->arm_count; i++) {
		strlist_release(&b->arms[i]->edits);
		variant_release(&b->arms[i]->variant);
		free(b->arms[i]);
	}
	free(b->arms);
	search_free(b->search);
}
