#include "bisect/dispatch.h"

#include <stdlib.h>

#include "base/rng.h"
#include "base/text.h"
#include "stats/streak.h"

enum { PROBE_SECONDS = 60, MOST_OUTAGES = 2 };

/* Ends the fleet's work if the search is over. */
static bool ask(struct lane *lane, struct fleet_order *order)
{
	struct dispatch *d = lane->dispatch;
	struct fleet_view view = dispatch_view(d);

	if (!dispatch_fleet(d)->is_ending &&
	    d->director->order(d->arg, &view, lane->server->slot, order))
		return true;
	fleet_end(dispatch_fleet(d));
	return false;
}

static bool is_on_launch(const struct lane *lane, const struct logged_trial *entry)
{
	return entry->state != LOGGED_LOST &&
	       entry->launch == lane->server->runner->managed->launch;
}

static bool needs_start(const struct lane *lane, const struct fleet_order *order)
{
	const struct dispatch *d = lane->dispatch;

	for (size_t i = 0; i < d->log->count && order->fresh; i++)
		if (is_on_launch(lane, &d->log->entries[i]))
			return true;
	return !configuration_is_served(d->director->configuration(d->arg, order->config),
	                                lane->server->runner);
}

static struct trial_counts count_own(const struct lane *lane)
{
	return trial_log_count(lane->dispatch->log,
	                       (struct trial_filter){ lane_configuration(lane)->label });
}

/* The launch's latest trials, none of which got a reply. If told to, sets them aside. */
static int64_t count_silent(const struct lane *lane, bool sets_aside)
{
	struct trial_log *log = lane->dispatch->log;
	int64_t silent = 0;

	for (size_t i = log->count; i-- > lane->seen_working_at;) {
		if (!is_on_launch(lane, &log->entries[i]) || !logged_trial_counts(&log->entries[i]))
			continue;
		if (logged_trial_had_reply(&log->entries[i]))
			break;
		silent++;
		if (sets_aside)
			trial_log_set_aside(log, i, i + 1);
	}
	return silent;
}

static bool has_replied(const struct lane *lane)
{
	const struct trial_log *log = lane->dispatch->log;

	for (size_t i = 0; i < log->count; i++)
		if (is_on_launch(lane, &log->entries[i]) &&
		    logged_trial_had_reply(&log->entries[i]))
			return true;
	return false;
}

/* Tells a server that fails its requests from one that has died behind a live gateway. */
static enum stop check_outage(struct lane *lane, struct error *err)
{
	struct runner *runner = lane->server->runner;
	bool works = server_generates(runner->ctx.server, runner->ctx.pool.endpoint, NULL,
	                              PROBE_SECONDS);

	if (loop_signal(dispatch_fleet(lane->dispatch)->loop))
		return STOP_INTERRUPTED;
	if (works) {
		lane->seen_working_at = lane->dispatch->log->count;
		return STOP_DONE;
	}
	runner->managed->needs_restart = true;
	/* It has died in these trials, which are one failure. */
	if (has_replied(lane))
		return STOP_DONE;
	error_setup(err, "it gave no reply in %lld trials, nor to a tiny request",
	            (long long)count_silent(lane, true));
	return ++lane->outages < MOST_OUTAGES
	               ? STOP_DONE
	               : lane_give_up(lane, count_own(lane).replied > 0, err);
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct lane *lane = arg;
	struct dispatch *d = lane->dispatch;
	const struct runner *runner = lane->server->runner;
	struct trial_counts counts = count_own(lane);
	struct fleet_order order;

	if (!ask(lane, &order) || order.config != lane->config ||
	    (int64_t)runner->active_count >= order.running || needs_start(lane, &order) ||
	    count_silent(lane, false) >= STREAK_SHORT || counts_mostly_ended_early(&counts) ||
	    !plan_runnable(d->log->plan))
		return false;

	struct configuration *config = lane_configuration(lane);
	int64_t number = trial_log_next_number(d->log, config->label);
	uint64_t pick = d->director->takes_tasks_in_turn
	                        ? (uint64_t)number - 1
	                        : rng_next(&(struct rng){ (uint64_t)number });

	*spec = (struct trial_spec){ plan_pick(d->log->plan, pick), number, config };
	trial_log_begin_on(d->log, spec, runner);
	d->changes++;
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct lane *lane = arg;

	trial_log_record(lane->dispatch->log, trial);
	lane->dispatch->changes++;
	if (!mode_has(trial->finding.mode, TRAIT_OUTAGE))
		lane->outages = 0;
	return ask(lane, &(struct fleet_order){ 0 });
}

static enum stop play(struct lane *lane, struct error *err)
{
	struct runner *runner = lane->server->runner;
	struct trial_counts counts = count_own(lane);

	if (!plan_runnable(lane->dispatch->log->plan))
		return step_check_runnable(lane->dispatch->step, err) < 0 ? STOP_ERROR : STOP_DONE;
	if (count_silent(lane, false) >= STREAK_SHORT)
		return check_outage(lane, err);
	if (counts_mostly_ended_early(&counts)) {
		counts_explain_early_endings(&counts, runner->ctx.settings->fail_on, err);
		return lane_give_up(lane, false, err);
	}
	lane->state = LANE_PLAYING;

	enum stop stop = runner_run(runner, (struct schedule){ next_spec, take_trial, lane }, err);

	trial_log_lose_slot(lane->dispatch->log, lane->server->slot);
	if (configuration_blame(runner, stop) == BLAME_REQUEST)
		return lane_give_up(lane, false, err);
	if (stop != STOP_SERVER_DOWN)
		return stop;
	runner->managed->needs_restart = true;
	return lane_give_up(lane, count_own(lane).replied > 0, err);
}

static bool are_all_waiting(const struct dispatch *d)
{
	for (const struct lane *lane = d->lanes; lane < d->lanes + dispatch_fleet(d)->count; lane++)
		if (!lane->server->is_retired &&
		    (lane->state != LANE_WAITING || lane->waits_for != d->changes))
			return false;
	return true;
}

static void await_change(struct lane *lane)
{
	struct dispatch *d = lane->dispatch;

	lane->state = LANE_WAITING;
	lane->waits_for = d->changes;
	if (are_all_waiting(d))
		fleet_end(dispatch_fleet(d));
	while (lane->waits_for == d->changes && !runner_out_of_budget(lane->server->runner) &&
	       fleet_wait(dispatch_fleet(d), lane->server))
		continue;
}

static enum stop obey_orders(void *arg, struct fleet_server *server, struct error *err)
{
	struct dispatch *d = arg;
	struct lane *lane = &d->lanes[server->slot];
	enum stop stop = STOP_DONE;
	struct fleet_order order;

	while ((stop == STOP_DONE || stop == STOP_INTERRUPTED) && !server->is_retired) {
		lane->state = LANE_DECIDING;
		if (!fleet_may_go_on(dispatch_fleet(d), server) || !ask(lane, &order))
			return STOP_DONE;
		if (runner_out_of_budget(server->runner))
			return STOP_BUDGET;
		if (!order.running) {
			await_change(lane);
			continue;
		}
		lane->config = order.config;
		d->changes++;
		stop = needs_start(lane, &order) ? lane_start(lane, err) : play(lane, err);
		if (stop == STOP_ERROR && server->runner->managed->launcher->has_lost_node)
			stop = lane_retire(lane, err) ? STOP_DONE : stop;
		d->changes++;
	}
	return stop;
}

/* A server that is busy does not ask for orders, so it must be told when its work is of no use. */
static void watch(void *arg)
{
	struct dispatch *d = arg;
	struct fleet_order order;

	if (d->watched == d->changes)
		return;
	d->watched = d->changes;
	for (struct lane *lane = d->lanes; lane < d->lanes + dispatch_fleet(d)->count; lane++)
		if (lane->state >= LANE_LOADING && !lane->server->is_retired && ask(lane, &order) &&
		    order.cancels)
			fleet_interrupt(lane->server);
}

enum stop dispatch_run(struct dispatch *d, struct error *err)
{
	struct fleet *fleet = dispatch_fleet(d);

	fleet_follow(fleet, &d->step->runner);
	for (int slot = 0; slot < fleet->count; slot++) {
		struct fleet_server *server = &fleet->servers[slot];

		d->lanes[slot] =
			(struct lane){ d, server, server->job ? LANE_LOADING : LANE_DECIDING,
			               d->served };
	}

	enum stop stop = fleet_run(fleet, obey_orders, watch, d, err);

	for (int slot = 0; slot < fleet->count; slot++)
		d->lanes[slot].state = LANE_DECIDING;
	return stop;
}

void dispatch_release(struct dispatch *d)
{
	free(d->trials);
}
