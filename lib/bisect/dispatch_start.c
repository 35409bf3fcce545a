/* Starting a server of the fleet, and telling a broken configuration from a broken slot. */
#include <stdlib.h>

#include "base/text.h"
#include "bisect/dispatch.h"

/* On the slot, or with a negative one on any; with this label, or with NULL in any way. */
static bool has_been_ready(const struct dispatch *d, int slot, const char *label)
{
	const struct manifest *manifest = &d->step->dir.manifest;

	for (size_t i = 0; i < manifest->launch_count; i++) {
		const struct launch_record *launch = &manifest->launches[i];

		if (text_equal(launch->outcome, "ready") && (slot < 0 || launch->slot == slot) &&
		    (!label || text_equal(launch->config, label)))
			return true;
	}
	return false;
}

static bool is_known_to_start(const struct lane *lane)
{
	const struct configuration *config = lane_configuration(lane);

	return !config->launch_edits.count || has_been_ready(lane->dispatch, -1, config->label);
}

static int count_others(const struct lane *lane, bool must_be_loading)
{
	const struct dispatch *d = lane->dispatch;
	int count = 0;

	for (const struct lane *other = d->lanes; other < d->lanes + dispatch_fleet(d)->count;
	     other++)
		count += other != lane && !other->server->is_retired &&
		         (!must_be_loading || other->state == LANE_LOADING);
	return count;
}

bool lane_retire(struct lane *lane, const struct error *err)
{
	struct runner *runner = lane->server->runner;

	if (!count_others(lane, false))
		return false;
	progress_note(runner->ctx.progress, "going on without server %d: %s", lane->server->slot,
	              err->message);
	lane->server->is_retired = true;
	launcher_stop(runner->managed->launcher);
	return true;
}

enum stop lane_give_up(struct lane *lane, bool works_elsewhere, struct error *err)
{
	struct dispatch *d = lane->dispatch;

	lane->outages = 0;
	if (works_elsewhere && lane_retire(lane, err))
		return STOP_DONE;
	if (!lane_configuration(lane)->edits.count)
		return STOP_ERROR;
	d->director->cannot_run(d->arg, lane->config, err->message);
	return STOP_DONE;
}

static enum stop start(struct lane *lane, struct error *err)
{
	struct dispatch *d = lane->dispatch;
	struct runner *runner = lane->server->runner;
	const struct configuration *config = lane_configuration(lane);

	progress_note(runner->ctx.progress, "%sstarting %s",
	              fleet_prefix(dispatch_fleet(d), lane->server).s,
	              config->launch_edits.count ? config->label : "it as you gave it");
	lane->state = LANE_LOADING;

	enum stop stop = configuration_switch(config, runner, is_known_to_start(lane), err);

	lane->state = LANE_DECIDING;
	if (stop != STOP_DONE)
		return stop;
	d->has_started = true;
	d->last_started = lane->config;
	return d->director->started ? d->director->started(d->arg, lane->config, runner, err)
	                            : STOP_DONE;
}

/*
 * A slot that has never had a server may be the one at fault, as when it names a GPU that is not
 * there. So it is given something that has started on another.
 */
static enum stop blame_first_start(struct lane *lane, struct error *err)
{
	struct dispatch *d = lane->dispatch;
	uint32_t doubted = lane->config;
	struct error why = *err;
	enum stop stop = STOP_DONE;

	while (!d->has_started && count_others(lane, true))
		if (!loop_turn(dispatch_fleet(d)->loop))
			return STOP_INTERRUPTED;
	if (d->has_started && !is_known_to_start(lane)) {
		lane->config = d->last_started;
		stop = start(lane, err);
	}
	if (stop != STOP_DONE)
		return stop == STOP_SERVER_DOWN ? lane_give_up(lane, true, err) : stop;

	uint32_t served = lane->config;

	lane->config = doubted;
	*err = why;
	stop = lane_give_up(lane, is_known_to_start(lane), err);
	lane->config = served;
	return stop;
}

enum stop lane_start(struct lane *lane, struct error *err)
{
	struct dispatch *d = lane->dispatch;

	lane->state = LANE_LOADING;

	enum stop stop =
		d->director->prepare ? d->director->prepare(d->arg, lane->config, err) : STOP_DONE;

	if (stop != STOP_DONE) {
		lane->server->runner->managed->needs_restart = true;
		return stop == STOP_SERVER_DOWN ? lane_give_up(lane, false, err) : stop;
	}
	stop = start(lane, err);
	if (stop != STOP_SERVER_DOWN)
		return stop;
	return has_been_ready(d, lane->server->slot, NULL)
	               ? lane_give_up(lane, is_known_to_start(lane), err)
	               : blame_first_start(lane, err);
}
