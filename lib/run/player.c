#include "run/player.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "run/share.h"
#include "run/sweep.h"

static struct fleet *fleet_of(const struct run *run)
{
	return &run->step->session->target.fleet;
}

static const struct row *current_row(const struct player *p)
{
	return &p->run->summary.rows[p->first_row + p->task];
}

static void begin_task(struct player *p, size_t task)
{
	p->task = task;
	p->number = p->slot + 1;
	p->early = (struct streak){ 0 };
}

/* A gate takes trials in order, so none count once the player of its next has given up. */
static bool is_gate_stuck(const struct player *p)
{
	const struct summary *s = &p->run->summary;
	const struct player *owner =
		&p->run->players[share_slot(s, current_row(p)->gate.early.trials + 1)];

	return s->gated && (owner->state == PLAYER_DONE || owner->task > p->task ||
	                    (owner->task == p->task && streak_is_hopeless(owner->early)));
}

static bool wants_more(const struct player *p)
{
	return !p->run->step->plan.tasks[p->task].skipped && !streak_is_hopeless(p->early) &&
	       !is_gate_stuck(p) && row_trials_left(&p->run->summary, current_row(p));
}

/* The first trial of its share, from this one on, that the row lacks; or 0. */
static int64_t next_lacking(const struct player *p, const struct row *row, int64_t number)
{
	const struct summary *s = &p->run->summary;

	while (row_outcome(row, number) != MODE_COUNT)
		number += s->servers;
	return number <= row_last_trial(s, row) ? number : 0;
}

/* One task after another, so that repeats meet a warm prefix cache as an agent's do. */
static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct player *p = arg;
	struct plan *plan = &p->run->step->plan;

	for (;; begin_task(p, p->task + 1)) {
		int64_t number = wants_more(p) ? next_lacking(p, current_row(p), p->number) : 0;

		if (number) {
			*spec = (struct trial_spec){ &plan->tasks[p->task], number, p->config };
			p->number = number + p->run->summary.servers;
			return true;
		}
		/* The trials in flight may yet make a gate want more of this task. */
		if (p->task + 1 == plan->count || recheck_is_needed(&p->recheck) ||
		    (p->run->summary.gated && wants_more(p)))
			return false;
	}
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct player *p = arg;
	struct summary *s = &p->run->summary;

	summary_add(s, trial);
	recheck_note(&p->recheck, trial);
	if (summary_row_of(s, trial) == current_row(p))
		streak_add(&p->early, summary_ends_early(s, trial->finding.mode));
	p->run->after_trial(p->run);
	return summary_trials_left(s) > 0;
}

static bool has_trials_left(const struct player *p)
{
	const struct summary *s = &p->run->summary;
	const struct row *rows = &s->rows[p->first_row];

	for (const struct row *row = rows; row < rows + p->run->step->plan.count; row++)
		if (row_trials_left(s, row) && (s->gated || next_lacking(p, row, p->slot + 1)))
			return summary_trials_left(s) > 0;
	return false;
}

/* Lets the other players get on. */
static enum stop wait_a_turn(const struct player *p)
{
	if (runner_out_of_budget(p->runner))
		return STOP_BUDGET;
	return fleet_wait(fleet_of(p->run), p->server) ? STOP_DONE : STOP_INTERRUPTED;
}

/* Other servers' trials may yet make the row's gate want more of this one. */
static bool is_gate_pending(const struct player *p)
{
	const struct summary *s = &p->run->summary;

	return p->server && s->gated && wants_more(p) && summary_trials_left(s);
}

static enum stop play(struct player *p, struct error *err)
{
	p->state = PLAYER_PLAYING;

	enum stop stop = runner_run(p->runner, (struct schedule){ next_spec, take_trial, p }, err);

	p->state = PLAYER_BETWEEN;
	if (p->server && fleet_may_go_on(fleet_of(p->run), p->server) && stop == STOP_INTERRUPTED)
		return STOP_DONE;
	return stop;
}

static enum stop play_rows(struct player *p, struct error *err)
{
	enum stop stop = STOP_DONE;

	for (begin_task(p, 0);
	     stop == STOP_DONE && p->task < p->run->step->plan.count && has_trials_left(p);
	     begin_task(p, p->task + 1)) {
		stop = play(p, err);
		while (stop == STOP_DONE && is_gate_pending(p))
			stop = next_lacking(p, current_row(p), p->number) ? play(p, err)
			                                                  : wait_a_turn(p);
		if (stop == STOP_DONE)
			stop = recheck_row(&p->recheck, current_row(p), err);
	}
	return stop;
}

static bool has_started_elsewhere(const struct player *p)
{
	const struct summary *s = &p->run->summary;

	for (int slot = 0; slot < s->servers; slot++) {
		const struct player *other = &p->run->players[slot];

		if (other == p)
			continue;
		if (configuration_is_served(p->config, other->runner))
			return true;
		for (size_t i = 0; i < p->run->step->plan.count; i++)
			if (s->rows[p->first_row + i].shares[slot].trials)
				return true;
	}
	return false;
}

/* Will another server try this setting, and has none been refused it too? */
static bool awaits_second_opinion(const struct player *p)
{
	const struct run *run = p->run;
	bool is_coming = false;

	for (const struct player *o = run->players; o < run->players + run->summary.servers; o++) {
		if (o != p && o->state == PLAYER_REFUSED && o->first_row == p->first_row)
			return false;
		is_coming |= o != p && o->state != PLAYER_DONE && o->first_row <= p->first_row;
	}
	return is_coming && has_trials_left(p);
}

/*
 * A start has failed. STOP_SERVER_DOWN if that is the setting's fault. If it is the slot's, the run
 * stops, since the later rows would lack a machine that the earlier ones had.
 */
static enum stop blame_start(struct player *p, struct error *err)
{
	bool has_ever_started = p->runner->ctx.server->dialect != NULL;
	bool may_be_setting = has_ever_started && p->config && p->config->launch_edits.count;
	enum stop stop = STOP_DONE;

	p->state = PLAYER_REFUSED;
	while (stop == STOP_DONE && may_be_setting && !has_started_elsewhere(p) &&
	       awaits_second_opinion(p))
		stop = wait_a_turn(p);
	p->state = PLAYER_BETWEEN;
	if (stop != STOP_DONE)
		return stop;
	if (may_be_setting && !has_started_elsewhere(p))
		return STOP_SERVER_DOWN;
	error_prefix(err, "it cannot start %s, though another server can: ",
	             may_be_setting ? p->config->label : "as you gave it");
	error_append(err, "\n  mend it and carry on with --resume, or run with fewer --servers");
	return STOP_ERROR;
}

static enum stop start(struct player *p, struct error *err)
{
	const struct configuration *config = p->config ? p->config : &p->runner->ctx.plain;

	if (runner_out_of_budget(p->runner))
		return STOP_BUDGET;
	if (configuration_is_served(config, p->runner))
		return STOP_DONE;
	if (p->config)
		progress_note(p->runner->ctx.progress, "restarting %s for %s", p->recheck.name,
		              config->label);
	p->state = PLAYER_LOADING;

	enum stop stop =
		configuration_switch(config, p->runner, p->config && has_started_elsewhere(p), err);

	p->state = PLAYER_BETWEEN;
	return stop == STOP_SERVER_DOWN && p->server ? blame_start(p, err) : stop;
}

static void skip(const struct player *p, struct sweep_record *record, const char *why)
{
	if (record->skipped)
		return;
	xtake(&record->skipped, xstrndup(why, strcspn(why, "\n")));
	xreplace(&record->error, why);
	progress_note(p->runner->ctx.progress, "skipping %s: %s", record->name, record->skipped);
}

/* A configuration that the server will not start with, or not take, is skipped. */
static enum stop play_setting(struct player *p, struct sweep_record *record, struct error *err)
{
	struct runner *runner = p->runner;
	struct plan *plan = &p->run->step->plan;
	enum stop stop = start(p, err);

	/* Its rates would pass for those of a setting that the server never had. */
	char *lack = stop == STOP_DONE && runner->managed
	                     ? managed_server_lacks(runner->managed, &p->config->launch_edits)
	                     : NULL;

	if (lack) {
		skip(p, record, lack);
		free(lack);
		return STOP_DONE;
	}
	if (stop == STOP_DONE) {
		sweep_note_copies(plan, &runner->ctx, record, p->config);
		stop = play_rows(p, err);
		sweep_note_copies(plan, &runner->ctx, record, p->config);

		enum blame blame = configuration_blame(runner, stop);

		if (!blame || (blame == BLAME_REQUEST && !json_first(p->config->patch)))
			return stop;
		if (p->server)
			error_prefix(err, "%s: ", p->recheck.name);
	} else if (stop != STOP_SERVER_DOWN) {
		return stop;
	}
	skip(p, record, err->message);
	return STOP_DONE;
}

static enum stop play_all(struct player *p, struct error *err)
{
	const struct manifest *manifest = &p->run->step->dir.manifest;
	enum stop stop = STOP_DONE;

	p->state = PLAYER_BETWEEN;
	if (!manifest->sweep_count) {
		stop = p->server && has_trials_left(p) ? start(p, err) : STOP_DONE;
		return stop == STOP_DONE ? play_rows(p, err) : stop;
	}
	for (size_t i = 0; i < manifest->sweep_count && stop == STOP_DONE; i++) {
		struct configuration config;

		configuration_init(&config, manifest->sweep[i].name, &manifest->sweep[i].edits);
		p->config = &config;
		p->first_row = i * p->run->step->plan.count;
		if (has_trials_left(p))
			stop = play_setting(p, &manifest->sweep[i], err);
		p->config = NULL;
		configuration_release(&config);
	}
	return stop;
}

static enum stop play_in_fleet(void *arg, struct fleet_server *server, struct error *err)
{
	struct run *run = arg;
	struct player *p = &run->players[server->slot];
	enum stop stop = play_all(p, err);

	p->state = PLAYER_DONE;
	if (stop == STOP_INTERRUPTED && fleet_may_go_on(fleet_of(run), server))
		stop = summary_trials_left(&run->summary) ? STOP_BUDGET : STOP_DONE;
	if (stop >= STOP_SERVER_DOWN)
		error_prefix(err, "%s: ", p->recheck.name);
	/* A limit on tokens lets the other servers finish their trials too. */
	run->is_out_of_budget |= stop == STOP_BUDGET;
	return stop == STOP_BUDGET ? STOP_DONE : stop;
}

/* Nobody should wait for a load or a trial that is of no use any more. */
static void cut_short(void *arg)
{
	struct run *run = arg;
	bool is_over = !summary_trials_left(&run->summary);
	bool is_spent = runner_out_of_budget(&run->step->runner);

	for (struct player *p = run->players; p < run->players + run->summary.servers; p++)
		if ((p->state == PLAYER_LOADING && (is_over || is_spent)) ||
		    (p->state == PLAYER_PLAYING && is_over))
			fleet_interrupt(p->server);
}

void players_init(struct run *run)
{
	int count = run->summary.servers;

	run->players = xcalloc((size_t)count, sizeof(*run->players));
	if (count > 1)
		fleet_follow(fleet_of(run), &run->step->runner);
	for (int slot = 0; slot < count; slot++) {
		struct fleet_server *server = count > 1 ? &fleet_of(run)->servers[slot] : NULL;
		struct player *p = &run->players[slot];

		*p = (struct player){ run, slot, server ? server->runner : &run->step->runner,
			              server };
		recheck_init(&p->recheck, run->step, &run->summary, p->runner, slot);
	}
}

enum stop players_play(struct run *run, struct error *err)
{
	if (!run->players->server)
		return play_all(run->players, err);

	enum stop stop = fleet_run(fleet_of(run), play_in_fleet, cut_short, run, err);

	return stop == STOP_DONE && run->is_out_of_budget ? STOP_BUDGET : stop;
}
