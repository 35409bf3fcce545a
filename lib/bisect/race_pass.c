/* The quick pass on several servers (stats/race.h), after which the search goes on with one. */
#include <stdlib.h>

#include "base/text.h"
#include "bisect/state.h"

struct race_pass {
	struct race_plan plan;
	struct dispatch dispatch;
};

static bool order(void *arg, const struct fleet_view *view, int slot, struct fleet_order *next)
{
	struct bisect *b = arg;
	bool goes_on = race_order(&b->race->plan, view, slot, next);

	/* Announcing looks at the trials anew, so `view` is of no use after it. */
	bisect_announce(b);
	return goes_on;
}

static uint32_t number_of(void *arg, const char *label)
{
	return text_equal(label, SURVEY_LABEL) ? FLEET_OTHER : bisect_flags_of(arg, label);
}

static struct configuration *configuration(void *arg, uint32_t config)
{
	return &bisect_combination(arg, config)->config;
}

static void cannot_run(void *arg, uint32_t config, const char *why)
{
	const struct bisect *b = arg;

	if (!(b->race->plan.barred & config))
		bisect_note_unrunnable(b, config, why);
	b->race->plan.barred |= config;
}

static enum stop started(void *arg, uint32_t config, struct runner *runner, struct error *err)
{
	struct bisect *b = arg;

	(void)err;
	bisect_check_arrival(b, runner, config & b->launch_flags);
	return STOP_DONE;
}

static const struct director director = { order, number_of, configuration, cannot_run,
	                                  .started = started };

/* Once it is over, it is always seen as it was at its end. */
static struct fleet_view view_of(const struct bisect *b)
{
	const struct race_record *over = b->manifest->quick->race;
	struct dispatch *d = &b->race->dispatch;
	struct fleet_view view = dispatch_view(d);

	if (!over)
		return view;
	view.count = MIN(view.count, (size_t)over->begun);
	for (size_t i = 0; i < view.count; i++)
		if (d->trials[i].ended > over->ended || d->trials[i].state == FLEET_RUNNING)
			d->trials[i] = (struct fleet_trial){ FLEET_LOST };
	for (int slot = 0; slot < view.slot_count; slot++)
		d->slots[slot].is_retired = over->retired >> slot & 1;
	return view;
}

void race_pass_begin(struct bisect *b, const struct quick_plan *plan)
{
	b->race = xmalloc(sizeof(*b->race));
	*b->race = (struct race_pass){ { .flag_count = plan->flag_count,
		                         .launch_flags = plan->launch_flags,
		                         .stops_at_first = b->params->first },
		                       { b->step, &b->log, &director, b } };
	memcpy(b->race->plan.order, plan->order, sizeof(plan->order));
	for (int i = 0; i < b->count; i++)
		b->race->plan.barred |=
			bisect_unrunnable_part(b, FLAG_BIT(i), b->log.count + TRIALS_MAX);
}

void race_pass_free(struct race_pass *race)
{
	if (race)
		dispatch_release(&race->dispatch);
	free(race);
}

static void note_end(struct bisect *b)
{
	struct fleet_view view = view_of(b);
	struct race_record *over = b->manifest->quick->race = xmalloc(sizeof(*over));

	*over = (struct race_record){ (int64_t)b->log.count, (int64_t)b->log.recorded,
		                      race_best_slot(&view) };
	for (int slot = 0; slot < view.slot_count; slot++)
		over->retired |= (int64_t)view.slots[slot].is_retired << slot;
}

static void keep_one_server(struct bisect *b)
{
	struct fleet *fleet = &b->step->session->target.fleet;
	struct fleet_server *kept = &fleet->servers[b->manifest->quick->race->slot % fleet->count];

	fleet_follow(fleet, &b->step->runner);
	step_keep_one_server(b->step, kept);
	b->runner = b->log.runner = kept->runner;
	for (int i = 0; i < b->count; i++)
		if (b->launch_flags & FLAG_BIT(i) &&
		    strlist_equal(&configuration(b, FLAG_BIT(i))->launch_edits,
		                  &b->runner->managed->edits))
			b->served = FLAG_BIT(i);
}

enum stop race_pass_run(struct bisect *b, struct error *err)
{
	const struct quick_record *record = b->manifest->quick;

	if (b->race && !record->race) {
		enum stop stop = dispatch_run(&b->race->dispatch, err);

		if (stop != STOP_DONE)
			return stop;
		note_end(b);
	}
	if (record && record->race && b->step->settings.servers > 1)
		keep_one_server(b);
	return STOP_DONE;
}

void race_pass_status(const struct bisect *b, struct race_status *status)
{
	struct fleet_view view = view_of(b);

	race_status(&b->race->plan, &view, status);
}

void race_pass_teach(struct bisect *b)
{
	struct race_status status;

	race_pass_status(b, &status);

	struct fleet_view view = view_of(b);
	int slot = (int)(b->manifest->quick->race->slot % view.slot_count);

	race_teach(&view, &status, slot, b->search);
	b->next_entry = b->seen_working_at = view.count;
	for (const struct logged_trial *e = b->log.entries; e < b->log.entries + view.count; e++) {
		b->read_launch = e->slot == slot ? MAX(b->read_launch, e->launch) : b->read_launch;
		b->read_trials += logged_trial_counts(e);
		b->read_seconds += e->seconds;
	}
}

void race_pass_describe(const struct bisect *b, struct buf *line)
{
	dispatch_describe(&b->race->dispatch, line);
}

void race_pass_add_findings(const struct bisect *b, struct strlist *findings)
{
	const struct race_record *over = b->manifest->quick->race;
	struct fleet_view view = view_of(b);

	dispatch_add_findings(&view, fleet_odd_slot(&view), findings);
	if (over && (int64_t)b->log.recorded > over->ended)
		strlist_addf(findings,
		             "The %d servers tried each flag alone. The search that followed used "
		             "only server %d.",
		             view.slot_count, (int)over->slot);
}
