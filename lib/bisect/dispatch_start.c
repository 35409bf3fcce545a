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

/* A survey's label is that of whichever version it is on, and so shows nothing. */
static bool is_known_to_start(const struct lane *lane)
{
	const struct configuration *config = lane_configuration(lane);
	const struct fleet *fleet = dispatch_fleet(lane->dispatch);

	for (int slot = 0; slot < fleet->count; slot++)
		if (configuration_is_served(config, fleet->servers[slot].runner))
			return true;
	return !config->launch_edits.count || (!text_equal(config->label, SURVEY_LABEL) &&
	                                       has_been_ready(lane->dispatch, -1, config->label));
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
	/* On the last server, to go on would give up one good configuration after another. */
	if (works_elsewhere)
		return lane_retire(lane, err) ? STOP_DONE : STOP_SERVER_DOWN;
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

/* Of the others whose first start has failed, one whose configuration this has yet to try. */
static const struct lane *find_doubter(const struct lane *lane, uint64_t tried)
{
	const struct dispatch *d = lane->dispatch;

	for (int slot = 0; slot < dispatch_fleet(d)->count; slot++)
		if (d->lanes[slot].is_doubting && d->lanes[slot].doubted != lane->doubted &&
		    !(tried >> slot & 1))
			return &d->lanes[slot];
	return NULL;
}

/* Until any server has started, those that failed try one another's configurations. */
static enum stop seek_first_start(struct lane *lane, struct error *err)
{
	struct dispatch *d = lane->dispatch;
	enum stop stop = STOP_SERVER_DOWN;
	uint64_t tried = 0;

	lane->is_doubting = true;
	while (!d->has_started && stop == STOP_SERVER_DOWN) {
		const struct lane *other = find_doubter(lane, tried);

		if (other) {
			tried |= UINT64_C(1) << other->server->slot;
			lane->config = other->doubted;
			stop = start(lane, err);
		} else if (!count_others(lane, true)) {
			break;
		} else if (!loop_turn(dispatch_fleet(d)->loop)) {
			stop = STOP_INTERRUPTED;
		}
	}
	lane->is_doubting = false;
	return stop;
}

/*
 * A slot that has never had a server may be the one at fault, as when it names a GPU that is not
 * there. So it is given something that has started on another.
 */
static enum stop blame_first_start(struct lane *lane, struct error *err)
{
	struct dispatch *d = lane->dispatch;
	struct error why = *err;

	lane->doubted = lane->config;

	enum stop stop = seek_first_start(lane, err);

	if (stop == STOP_SERVER_DOWN && d->has_started) {
		lane->config = d->last_started;
		stop = d->last_started == lane->doubted ? STOP_SERVER_DOWN : start(lane, err);
		if (stop == STOP_SERVER_DOWN)
			return lane_give_up(lane, true, err);
	}
	if (stop != STOP_DONE && stop != STOP_SERVER_DOWN)
		return stop;

	uint32_t served = lane->config;

	lane->config = lane->doubted;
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
	return is_known_to_start(lane) || has_been_ready(d, lane->server->slot, NULL)
	               ? lane_give_up(lane, is_known_to_start(lane), err)
	               : blame_first_start(lane, err);
}
