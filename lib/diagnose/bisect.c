#include "diagnose/bisect.h"

#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "base/units.h"
#include "chat/live.h"

enum {
	GUESSED_RESTART_SECONDS = 180,
	TRIALS_FOR_ESTIMATE = 5,
};

static cJSON *manifest_of(const struct bisect *b)
{
	return b->lab->dir->manifest;
}

static void save_manifest(const struct bisect *b)
{
	struct error next_trial_reports_it;

	json_set(manifest_of(b), "flags", flag_list_to_json(b->flags));
	json_set(manifest_of(b), "result", bisect_result(b));
	rundir_save_manifest(b->lab->dir, &next_trial_reports_it);
}

void bisect_names(const struct bisect *b, flag_set config, struct strlist *names)
{
	for (int i = 0; i < b->count; i++)
		if (config & FLAG_BIT(i))
			strlist_add(names, b->tested[i]->name);
}

static char *label_of(const struct bisect *b, flag_set config)
{
	struct strlist names = { 0 };

	bisect_names(b, config, &names);

	char *label = config ? strlist_join(&names, "+") : xstrdup(CURRENT_LABEL);

	strlist_release(&names);
	return label;
}

static flag_set config_of(const struct bisect *b, const char *label)
{
	struct strlist names = { 0 };
	flag_set config = 0;

	strlist_split(&names, label, '+');
	for (int i = 0; i < b->count; i++)
		config |= strlist_has(&names, b->tested[i]->name) ? FLAG_BIT(i) : 0;
	strlist_release(&names);
	return config;
}

struct arm *bisect_find_arm(const struct bisect *b, flag_set config)
{
	for (size_t i = 0; i < b->arm_count; i++)
		if (b->arms[i]->config == config)
			return b->arms[i];
	return NULL;
}

static struct arm *arm_for(struct bisect *b, flag_set config)
{
	struct arm *arm = bisect_find_arm(b, config);
	struct strlist edits = { 0 };

	if (arm)
		return arm;
	for (int i = 0; i < b->count; i++)
		if (config & FLAG_BIT(i))
			strlist_extend(&edits, &b->tested[i]->edits);

	char *label = label_of(b, config);

	arm = arm_new(config, label, &edits);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(b->arms, b->arm_count) = arm;
	free(label);
	strlist_release(&edits);
	return arm;
}

void bisect_status(const struct bisect *b, struct search_status *status)
{
	*status = (struct search_status){ SEARCH_REPRODUCING };
	if (b->search)
		search_status(b->search, status);
}

/* Where failures stick until a restart, each configuration needs a server of its own. -1 if they do
 * not. */
static int64_t stuck_launch(const struct bisect *b)
{
	return b->lab->host ? json_integer(manifest_of(b), STUCK_LAUNCH, -1) : -1;
}

static flag_set restart_flags(const struct bisect *b)
{
	return stuck_launch(b) >= 0 ? FLAG_BIT(b->count) - 1 : b->launch_flags;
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
			(double)(MAX(b->read.trials, 1) * b->lab->stage.settings->concurrency),
		count ? seconds / (double)count : GUESSED_RESTART_SECONDS,
	};
}

/* The part of a configuration that is known not to run, or 0. */
static flag_set unrunnable_part(const struct bisect *b, flag_set config)
{
	json_foreach(entry, json_array(manifest_of(b), UNRUNNABLE)) {
		flag_set part = config_of(b, json_string_or(entry, "config", ""));

		if (part && (config & part) == part)
			return part;
	}
	return 0;
}

/* Gives the search all that it asks for and that is at hand. */
static void feed(struct bisect *b)
{
	flag_set config;

	for (b->wanted = NULL; !b->wanted && search_next(b->search, costs_of(b), &config);) {
		struct arm *arm = arm_for(b, config);
		const struct slot *slot = arm->used < arm->count ? &arm->slots[arm->used] : NULL;

		if (slot && slot->state == SLOT_DONE) {
			arm->used++;
			if (slot->launch <= stuck_launch(b))
				continue;
			search_record(b->search, slot->failed);
			b->read.trials++;
			b->read.failed += slot->failed;
			b->read_seconds += slot->seconds;
			b->read_launch = MAX(b->read_launch, slot->launch);
		} else if (unrunnable_part(b, config)) {
			search_cannot_run(b->search, unrunnable_part(b, config));
		} else {
			b->wanted = arm;
		}
	}
}

static void start_search(struct bisect *b)
{
	search_free(b->search);
	b->search = search_new(b->count, restart_flags(b));
	b->read = (struct tally){ 0 };
	b->read_seconds = 0;
	b->read_launch = 0;
	b->announced = 0;
	for (size_t i = 0; i < b->arm_count; i++)
		b->arms[i]->used = 0;
	feed(b);
}

static struct arm *record(struct bisect *b, const struct trial *trial)
{
	struct arm *arm = arm_for(b, config_of(b, trial->config));

	arm_record(arm, trial, b->lab->stage.settings->fail_on & MODE_BIT(trial->finding.mode));
	return arm;
}

static void record_stored(void *arg, const struct trial *trial)
{
	if (!text_equal(trial->config, SURVEY_LABEL))
		record(arg, trial);
}

int bisect_begin(struct bisect *b, struct error *err)
{
	for (size_t i = 0; i < b->flags->count && b->count < SEARCH_MAX_FLAGS; i++) {
		struct flag *flag = &b->flags->flags[i];

		if (flag->untested)
			continue;
		b->launch_flags |= edits_need_restart(&flag->edits) ? FLAG_BIT(b->count) : 0;
		b->tested[b->count++] = flag;
	}
	if (!b->count)
		return 0;
	if (rundir_each_trial(b->lab->dir, record_stored, b, err) < 0)
		return -1;
	b->served = b->restart_first && b->launch_flags ? NULL : arm_for(b, 0);
	start_search(b);
	save_manifest(b);
	return 0;
}

static void announce_fixes(struct bisect *b)
{
	struct search_status status;

	bisect_status(b, &status);
	for (; b->announced < status.fix_count; b->announced++) {
		const struct fix *fix = &status.fixes[b->announced];
		const struct arm *arm = arm_for(b, fix->flags);
		char *change = edits_describe(&arm->edits);

		stage_notice(&b->lab->stage,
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
	const struct lab *lab = b->lab;
	const struct tally *now = &arm_for(b, 0)->tally;

	if (b->estimated || b->read.trials < TRIALS_FOR_ESTIMATE || b->fixed_costs.trial_seconds)
		return;
	b->estimated = true;

	/* Shrunk toward a third, since these are only a few trials. */
	double rate = ((double)now->failed + 0.5) / ((double)now->trials + 1.5);
	struct search_costs costs = costs_of(b);
	double seconds = search_typical_seconds(b->count, restart_flags(b), rate, costs);
	double trials = search_typical_seconds(b->count, 0, rate, (struct search_costs){ 1, 0 });
	double tokens = (double)lab->tokens_used / (double)MAX(lab->trials_played, 1) * trials;
	char *restarts = xasprintf(" and %s a restart", format_seconds(costs.restart_seconds).s);

	stage_notice(&lab->stage,
	             "estimate: at %s a trial%s, finding one culprit takes about %s if %s of "
	             "trials fail",
	             format_seconds(costs.trial_seconds).s, restart_flags(b) ? restarts : "",
	             format_seconds(seconds).s, format_percent(rate).s);
	if ((lab->budget.seconds && seconds > lab->budget.seconds) ||
	    (lab->budget.tokens && tokens > (double)lab->budget.tokens))
		stage_notice(&lab->stage,
		             "warning: the budget will probably not settle this; raise --budget, "
		             "name fewer flags, or carry on later with --resume");
	free(restarts);
}

/* On a server gone bad, every configuration fails, and any restart would look like a fix. */
static void watch_for_sticking(struct bisect *b, const struct arm *arm, int64_t launch)
{
	if (json_get(manifest_of(b), STUCK_LAUNCH) || !arm_turned_bad(arm, launch))
		return;
	json_set_integer(manifest_of(b), STUCK_LAUNCH, launch);
	stage_notice(&b->lab->stage,
	             "the server was healthy and then kept failing, as with a poisoned cache%s",
	             b->lab->host ? "; searching anew, with a restart for each configuration" : "");
	if (b->lab->host) {
		b->served = NULL;
		start_search(b);
	}
	save_manifest(b);
}

/*
 * The search leaves a configuration at its first failure, and so would never see that one stay bad.
 * After an unlikely run of failures, this is the one to ask again; or NULL.
 */
static struct arm *witness_for(struct bisect *b, const struct trial *trial)
{
	bool failed = b->lab->stage.settings->fail_on & MODE_BIT(trial->finding.mode);

	b->streak = failed ? 1 + (trial->launch == b->streak_launch ? b->streak : 0) : 0;
	b->streak_launch = trial->launch;
	for (size_t i = 0; i < b->arm_count && !json_get(manifest_of(b), STUCK_LAUNCH); i++)
		if (arm_belies_streak(b->arms[i], trial->launch, b->streak) &&
		    !unrunnable_part(b, b->arms[i]->config))
			return b->arms[i];
	return NULL;
}

static bool needs_restart(const struct bisect *b)
{
	return !b->served || (b->wanted->config ^ b->served->config) & restart_flags(b);
}

static bool next_order(void *arg, struct order *order)
{
	struct bisect *b = arg;

	if (!b->wanted || needs_restart(b) || !plan_playable(b->plan))
		return false;

	int64_t number = arm_claim(b->wanted);
	/* The same draw for each configuration, so that paired trials play the same scenario. */
	struct rng rng = { (uint64_t)number };

	*order = (struct order){ plan_pick(b->plan, rng_next(&rng)), number, &b->wanted->variant };
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct bisect *b = arg;

	watch_for_sticking(b, record(b, trial), trial->launch);
	feed(b);

	struct arm *witness = witness_for(b, trial);

	if (witness && b->served && !((witness->config ^ b->served->config) & b->launch_flags))
		b->wanted = witness;
	announce_estimate(b);
	announce_fixes(b);
	if (b->step)
		b->step(b->arg);
	return b->wanted != NULL;
}

static void bar(struct bisect *b, flag_set part, const char *why)
{
	cJSON *list = json_array(manifest_of(b), UNRUNNABLE);
	cJSON *entry =
		json_push(list ? list : json_set(manifest_of(b), UNRUNNABLE, json_new_array()),
	                  json_new_object());
	char *label = label_of(b, part);

	json_set_string(entry, "config", label);
	json_set_string(entry, "reason", why);
	stage_notice(&b->lab->stage, "%s cannot run, and the search goes on without it: %.*s",
	             label, (int)strcspn(why, "\n"), why);
	free(label);
	feed(b);
	save_manifest(b);
}

/* Entrypoints rewrite arguments, so see whether each flip changed what the server shows. */
static void check_arrival(struct bisect *b, flag_set config)
{
	cJSON *live =
		config ? live_settings(b->lab->stage.server, b->lab->stage.chat.endpoint) : NULL;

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
		stage_notice(&b->lab->stage, "%s: %s", flag->name, flag->doubt);
		save_manifest(b);
	}
	cJSON_Delete(live);
}

static bool has_served(const struct bisect *b, flag_set launch_part)
{
	for (size_t i = 0; i < b->arm_count; i++)
		if ((b->arms[i]->config & b->launch_flags) == launch_part &&
		    b->arms[i]->tally.trials)
			return true;
	return !launch_part;
}

static enum stop restart(struct bisect *b, struct error *err)
{
	struct lab *lab = b->lab;
	flag_set part = b->wanted->config & b->launch_flags;
	const struct arm *launch = arm_for(b, part);

	stage_notice(&lab->stage, "restarting the server %s%s", part ? "with " : "as it was",
	             part ? launch->variant.label : "");
	b->served = NULL;

	enum launch_result result = host_start(lab->host, launch->variant.label, &launch->edits,
	                                       lab_deadline(lab), err);

	/* One that has started before may only have met a GPU that was not yet free. */
	if (result == LAUNCH_FAILED && has_served(b, part))
		result = host_restart(lab->host, lab_deadline(lab), err);
	if (result == LAUNCH_CUT_OFF)
		return loop_signal(lab->host->launcher->loop) ? STOP_INTERRUPTED : STOP_BUDGET;
	if (result == LAUNCH_HOPELESS || (result == LAUNCH_FAILED && !part))
		return STOP_ERROR;
	if (result == LAUNCH_FAILED) {
		bar(b, part, err->message);
		return STOP_DONE;
	}
	b->served = b->wanted;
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
	flag_set refused =
		stop == STOP_ERROR && b->lab->refused ? config_of(b, b->lab->refused->label) : 0;
	flag_set dying =
		stop == STOP_SERVER_DOWN && b->served ? b->served->config & b->launch_flags : 0;

	if (dying)
		b->served = NULL;
	b->lab->fruitless_restarts = 0;
	if (!refused && !dying)
		return stop;
	bar(b, dying ? dying : blame_refusal(b, refused, err->message), err->message);
	return STOP_DONE;
}

enum stop bisect_run(struct bisect *b, struct error *err)
{
	const struct arm *survey = b->survey->arm;
	enum stop stop = STOP_DONE;

	if (b->search && survey->count)
		watch_for_sticking(b, survey, survey->slots[survey->count - 1].launch);
	announce_fixes(b);
	while (stop == STOP_DONE && b->wanted && plan_playable(b->plan)) {
		if (lab_out_of_budget(b->lab))
			return STOP_BUDGET;
		if (needs_restart(b)) {
			stop = restart(b, err);
			continue;
		}
		stop = lab_run(b->lab, (struct schedule){ next_order, take_trial, b }, err);
		for (size_t i = 0; i < b->arm_count; i++)
			arm_unclaim(b->arms[i]);
		stop = absorb(b, stop, err);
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
	int64_t trials = b->survey->arm->tally.trials;

	bisect_status(b, &status);
	for (size_t i = 0; i < b->arm_count; i++)
		trials += b->arms[i]->tally.trials;
	buf_addf(line, "%s · %s trial%s", format_seconds(clock_seconds() - b->lab->started_at).s,
	         format_count(trials).s, plural(trials));
	if (!b->wanted) {
		if (!b->search)
			buf_addf(line, " · surveying %s",
			         b->lab->play_count ? b->lab->plays[0]->trial.task : "");
		return;
	}

	char *fix = label_of(b, status.confirming);

	buf_addf(line, " · %s %s (%lld/%lld failed)", needs_restart(b) ? "starting" : "trying",
	         b->wanted->variant.label, (long long)b->wanted->tally.failed,
	         (long long)b->wanted->tally.trials);
	if (status.phase == SEARCH_CONFIRMING)
		buf_addf(line, " to confirm %s", fix);
	if (status.phase != SEARCH_REPRODUCING)
		describe_suspects(b, &status, line);
	free(fix);
}

void bisect_release(struct bisect *b)
{
	for (size_t i = 0; i < b->arm_count; i++)
		arm_free(b->arms[i]);
	free(b->arms);
	search_free(b->search);
}
