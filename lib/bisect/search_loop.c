/* Gives the quick pass and the search the trials and the restarts that they ask for. */
#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "bisect/state.h"
#include "server/live.h"
#include "stats/streak.h"

/* The p-value below which a flip's trials end early more often than the user's own. */
#define EARLY_ENDINGS_CHANCE 0.01

/* The demo's trials take no time, so it searches as if they took a real server's. */
static const struct search_costs demo_costs = { 20, 180 };

struct search_costs bisect_costs(const struct bisect *b)
{
	struct quick_status quick;

	if (b->step->session->target.simulated)
		return demo_costs;
	quick_pass_status(b, &quick);
	return (struct search_costs){
		b->read_seconds / (double)(MAX(b->read_trials, 1) * quick.streams),
		manifest_start_seconds(b->manifest, b->read_launch),
	};
}

flag_set bisect_unrunnable_part(const struct bisect *b, flag_set flags, size_t index)
{
	for (size_t i = 0; i < b->manifest->unrunnable_count; i++) {
		const struct unrunnable_record *record = &b->manifest->unrunnable[i];
		flag_set part = bisect_flags_of(b, record->config);

		if (part && (flags & part) == part && record->after <= (int64_t)index)
			return part;
	}
	return 0;
}

static void read_entry(struct bisect *b, size_t index)
{
	const struct logged_trial *entry = &b->log.entries[index];
	bool is_survey = text_equal(entry->config, SURVEY_LABEL);

	if (!logged_trial_is_judged(entry) || trial_log_is_biased(&b->log, index) ||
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
	search_record(b->search, bisect_flags_of(b, entry->config), entry->state == LOGGED_FAILED);
	b->read_trials++;
	b->read_seconds += entry->seconds;
}

static bool has_fix(const struct bisect *b)
{
	struct search_status status;

	if (!search_has_fix(b->search))
		return false;
	bisect_status(b, &status);
	for (size_t i = 0; i < status.fix_count; i++)
		if (!bisect_doubt_proof(b, &status.fixes[i]))
			return true;
	return false;
}

static void start_search(struct bisect *b)
{
	bool can_restart = b->runner->managed || b->manifest->launch_count;
	int64_t launch = b->read_launch;
	struct quick_status quick;

	quick_pass_status(b, &quick);
	b->most_running = quick.streams;
	b->search = search_new(b->count, b->launch_flags, can_restart);
	if (b->manifest->round)
		search_inherit_risks(b->search, b->manifest->round->risks);
	if (b->race)
		race_pass_teach(b);
	if (!b->pass.machine)
		return;
	b->read_launch = -1;
	for (size_t i = 0; i < b->next_entry; i++)
		if (text_equal(b->log.entries[i].config, SURVEY_LABEL))
			read_entry(b, i);
	if (b->read_launch >= 0 && trial_log_first_launch(&b->log, CURRENT_LABEL) > b->read_launch)
		search_restarted(b->search);
	b->read_launch = launch;
	quick_teach(b->pass.machine, b->search);
}

/* Gives the pass, and then the search, the trials that have ended, until a new one is wanted. */
static void feed(struct bisect *b)
{
	const struct trial_log *log = &b->log;
	struct quick_step quick;
	struct search_step step;

	if (!b->search && b->pass.machine && quick_pass_feed(b, &quick)) {
		b->wanted = bisect_combination(b, quick.config);
		b->wants_fresh = quick.fresh;
		b->most_running = quick.running;
		return;
	}
	if (!b->search)
		start_search(b);
	for (b->wanted = NULL; !b->wanted && search_next(b->search, bisect_costs(b), &step);) {
		flag_set part = bisect_unrunnable_part(b, step.config, b->next_entry);

		if (part) {
			search_cannot_run(b->search, part);
		} else if (b->next_entry < log->count &&
		           log->entries[b->next_entry].state != LOGGED_RUNNING) {
			read_entry(b, b->next_entry++);
		} else {
			b->wanted = bisect_combination(b, step.config);
			b->wants_fresh = step.fresh;
		}
	}
	b->stopped_early = b->wanted && b->params->first && has_fix(b);
	if (b->stopped_early)
		b->wanted = NULL;
}

void bisect_replay(struct bisect *b)
{
	struct round_record *round = b->manifest->round;

	if (!b->count)
		return;
	search_free(b->search);
	b->search = NULL;
	if (b->manifest->quick && !round && !b->race)
		quick_pass_rewind(b);
	/* Trials that were running at a kill are not in the log. */
	if (round)
		round->after = MIN(round->after, (int64_t)b->log.count);
	b->next_entry = round ? (size_t)round->after : 0;
	b->read_trials = 0;
	b->read_seconds = 0;
	b->read_launch = -1;
	feed(b);
	bisect_save_result(b);
}

static int begin(struct bisect *b, struct error *err)
{
	for (size_t i = bisect_first_flag(b);
	     i < b->manifest->flags.count && b->count < SEARCH_MAX_FLAGS; i++) {
		struct flag *flag = &b->manifest->flags.flags[i];

		if (flag->untested)
			continue;
		b->launch_flags |= edits_need_restart(&flag->edits) ? FLAG_BIT(b->count) : 0;
		b->tested[b->count++] = flag;
	}
	bisect_combination(b, 0);
	for (size_t i = 0; i < b->log.count; i++)
		if (b->log.entries[i].config)
			bisect_combination(b, bisect_flags_of(b, b->log.entries[i].config));
	return quick_pass_begin(b, err);
}

bool bisect_needs_restart(const struct bisect *b)
{
	const struct managed_server *server = b->runner->managed;
	int64_t launch = server ? server->launch : 0;

	/* A resumed run may have found a server running, of whose past nothing is known. */
	return (server && server->needs_restart) ||
	       (b->wanted->flags & b->launch_flags) != b->served ||
	       (b->wants_fresh && (!b->search || launch <= b->read_launch)) ||
	       (b->search && b->restart_first && b->launch_flags && !launch) ||
	       (launch < b->read_launch && (server || bisect_stays_bad(b)));
}

/* Do its trials end before a counted failure could show, so that they cannot be judged? */
static bool cannot_be_judged(const struct bisect *b, flag_set flags)
{
	struct trial_counts counts = bisect_count(b, flags, NULL), own = bisect_count(b, 0, NULL);
	struct tally early = { counts.ended_early, counts.trials };
	struct tally own_early = { own.ended_early, own.trials };

	if (counts.trials > STREAK_LONG && !counts.replied && own.replied)
		return true;
	return counts_mostly_ended_early(&counts) ||
	       (early.failed > MAX(counts.tally.trials, STREAK_LONG) &&
	        tally_excess_p(early, own_early) < EARLY_ENDINGS_CHANCE);
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct bisect *b = arg;

	if (!b->wanted || b->is_cancelling || (int64_t)b->runner->active_count >= b->most_running ||
	    bisect_needs_restart(b) || !plan_runnable(b->plan) ||
	    cannot_be_judged(b, b->wanted->flags) || bisect_suspects_outage(b))
		return false;

	int64_t number = trial_log_next_number(&b->log, b->wanted->config.label);
	/* The same draw for each configuration, so that paired trials play the same scenario. */
	struct rng rng = { (uint64_t)number };

	*spec = (struct trial_spec){ plan_pick(b->plan, rng_next(&rng)), number,
		                     &b->wanted->config };
	trial_log_begin(&b->log, spec);
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct bisect *b = arg;
	bool was_quick = !b->search, was_cancelling = b->is_cancelling;

	trial_log_record(&b->log, trial);
	trial_log_note_losses(&b->log);
	feed(b);
	bisect_announce(b);
	b->is_cancelling |= was_quick && !b->pass.wants_the_rest;

	/* Only a runner that goes on brings back a server that this trial has taken down. */
	return b->wanted && !was_cancelling &&
	       (!b->is_cancelling || mode_has(trial->finding.mode, TRAIT_OUTAGE));
}

void bisect_note_unrunnable(const struct bisect *b, flag_set part, const char *why)
{
	char *label = bisect_label(b, part);

	*PUSH(b->manifest->unrunnable, b->manifest->unrunnable_count) =
		(struct unrunnable_record){ label, xstrdup(why), (int64_t)b->log.count };
	progress_note(b->runner->ctx.progress,
	              "%s cannot run, and the search goes on without it: %.*s", label,
	              reason_length(why), why);
}

static void mark_unrunnable(struct bisect *b, flag_set part, const char *why)
{
	bisect_note_unrunnable(b, part, why);
	feed(b);
	bisect_save_result(b);
}

static char *unchanged_live(const struct bisect *b, const struct flag *flag, const cJSON *live)
{
	const struct flag_info *info = flag_info(flag->name);
	const char *key = info ? info->live_key : NULL;
	const cJSON *before = key ? json_get(b->step->live, key) : NULL;

	/* A switch does not show a change of degree, such as spec=2. */
	if (!before || (flag->value && cJSON_IsBool(before) && text_equal(key, "speculation")) ||
	    !json_equal(before, json_get(live, key)))
		return NULL;
	return xasprintf("the flip did not arrive: the server shows the same '%s' as before", key);
}

/* Entrypoints rewrite arguments, so see whether each flip changed the process and what it shows. */
void bisect_check_arrival(struct bisect *b, const struct runner *runner, flag_set flags)
{
	cJSON *live = flags ? live_settings(runner->ctx.server, runner->ctx.pool.endpoint) : NULL;

	for (int i = 0; i < b->count; i++) {
		struct flag *flag = b->tested[i];

		if (!(flags & FLAG_BIT(i)) || flag->doubt)
			continue;
		flag->doubt = managed_server_lacks(runner->managed, &flag->edits);
		if (!flag->doubt)
			flag->doubt = unchanged_live(b, flag, live);
		if (!flag->doubt)
			continue;
		progress_note(b->runner->ctx.progress, "%s: %s", flag->name, flag->doubt);
		bisect_save_result(b);
	}
	cJSON_Delete(live);
}

static bool has_started_before(const struct bisect *b, flag_set launch_part)
{
	for (size_t i = 0; i < b->combination_count; i++)
		if ((b->combinations[i]->flags & b->launch_flags) == launch_part &&
		    bisect_count(b, b->combinations[i]->flags, NULL).trials)
			return true;
	return !launch_part;
}

enum stop bisect_restart(struct bisect *b, flag_set flags, struct error *err)
{
	struct runner *runner = b->runner;
	flag_set part = flags & b->launch_flags;
	const struct combination *launch = bisect_combination(b, part);

	if (!runner->managed) {
		error_setup(err, "the search needs a restart of the server; allow that with --yes");
		return STOP_ERROR;
	}
	progress_note(runner->ctx.progress, "restarting the server%s%s",
	              part ? ", to " : " as it was", part ? launch->words : "");

	enum stop stop =
		configuration_switch(&launch->config, runner, has_started_before(b, part), err);

	if (stop == STOP_SERVER_DOWN && !part)
		return STOP_ERROR;
	if (stop == STOP_SERVER_DOWN) {
		mark_unrunnable(b, part, err->message);
		return STOP_DONE;
	}
	if (stop != STOP_DONE)
		return stop;
	b->served = part;
	bisect_check_arrival(b, runner, part);
	if (b->pass.machine)
		feed(b);
	return STOP_DONE;
}

/* The flags whose request fields the refusal names; failing that, the whole configuration. */
static flag_set blame_refusal(const struct bisect *b, flag_set flags, const char *message)
{
	flag_set named = 0;

	for (int i = 0; i < b->count; i++) {
		struct configuration alone;

		configuration_init(&alone, "", &b->tested[i]->edits);
		json_foreach(field, flags & FLAG_BIT(i) ? alone.patch : NULL)
			named |= strstr(message, field->string) ? FLAG_BIT(i) : 0;
		configuration_release(&alone);
	}
	return named ? named | (flags & b->launch_flags) : flags;
}

static enum stop give_up_on(struct bisect *b, flag_set flags, struct error *err)
{
	struct trial_counts counts = bisect_count(b, flags, NULL);

	if (!counts.ended_early)
		error_setup(err, "none of its %lld trials got a reply", (long long)counts.trials);
	else
		counts_explain_early_endings(&counts, b->runner->ctx.settings->fail_on, err);
	if (!flags)
		return STOP_ERROR;
	mark_unrunnable(b, flags, err->message);
	return STOP_DONE;
}

static enum stop advance(struct bisect *b, struct error *err)
{
	if (runner_out_of_budget(b->runner))
		return STOP_BUDGET;
	if (bisect_suspects_outage(b))
		return bisect_check_outage(b, err);
	if (cannot_be_judged(b, b->wanted->flags)) {
		enum stop stop = b->wanted->flags ? STOP_DONE : bisect_check_outage(b, err);

		return stop == STOP_DONE && b->wanted && cannot_be_judged(b, b->wanted->flags)
		               ? give_up_on(b, b->wanted->flags, err)
		               : stop;
	}
	if (bisect_needs_restart(b))
		return bisect_restart(b, b->wanted->flags, err);

	enum stop stop = runner_run(b->runner, (struct schedule){ next_spec, take_trial, b }, err);

	b->is_cancelling = false;
	trial_log_note_losses(&b->log);
	b->next_entry = MIN(b->next_entry, b->log.count);
	feed(b);

	enum blame blame = configuration_blame(b->runner, stop);

	if (blame == BLAME_LAUNCH)
		mark_unrunnable(b, b->served, err->message);
	else if (blame == BLAME_REQUEST)
		mark_unrunnable(b,
		                blame_refusal(b, bisect_flags_of(b, b->runner->refused->label),
		                              err->message),
		                err->message);
	return blame ? STOP_DONE : stop;
}

enum stop bisect_search(struct bisect *b, struct error *err)
{
	struct search_status status;

	if (begin(b, err) < 0)
		return STOP_ERROR;

	enum stop stop = race_pass_run(b, err);

	if (stop != STOP_DONE)
		return stop;
	bisect_replay(b);
	bisect_announce(b);
	while (stop == STOP_DONE && b->wanted && plan_runnable(b->plan)) {
		stop = advance(b, err);
		bisect_announce(b);
		bisect_status(b, &status);
		/* A server that is gone fails every configuration alike. */
		if (!b->wanted && !status.fix_count)
			stop = bisect_check_outage(b, err);
	}
	return b->wanted ? stop : STOP_DONE;
}
