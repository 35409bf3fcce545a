/*
 * The quick pass on several servers (stats/race.h), after which the search goes on with one. Each
 * round of flags has its own.
 */
#include <stdlib.h>

#include "base/text.h"
#include "bisect/state.h"

struct race_pass {
	struct race_plan plan;
	struct dispatch dispatch;
};

struct race_record **race_pass_record(struct manifest *run)
{
	return run->round ? &run->round->race : &run->quick->race;
}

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
	const struct race_record *over = *race_pass_record(b->manifest);
	struct dispatch *d = &b->race->dispatch;
	struct fleet_view view = dispatch_view(d);

	if (!over)
		return view;
	view.count = MIN(view.count, MAX((size_t)over->begun, d->first) - d->first);
	for (size_t i = d->first; i < d->first + view.count; i++)
		if (d->trials[i].ended > over->ended || d->trials[i].state == FLEET_RUNNING)
			d->trials[i] = (struct fleet_trial){ FLEET_LOST };
	for (int slot = 0; slot < view.slot_count; slot++)
		d->slots[slot].is_retired = over->retired >> slot & 1;
	return view;
}

void race_pass_begin(struct bisect *b, const struct quick_plan *plan)
{
	const struct round_record *round = b->manifest->round;
	size_t first = round ? MIN((size_t)round->after, b->log.count) : 0;

	b->race = xmalloc(sizeof(*b->race));
	*b->race = (struct race_pass){ { .flag_count = plan->flag_count,
		                         .launch_flags = plan->launch_flags,
		                         .stops_at_first = b->params->first,
		                         .risks = round ? round->risks : 0 },
		                       { b->step, &b->log, &director, b, .first = first } };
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

/* A race may be over before such a server has had all its tries. */
static bool has_only_failed_to_start(const struct manifest *run, int slot)
{
	bool has_failed = false;

	for (const struct launch_record *l = run->launches; l < run->launches + run->launch_count;
	     l++) {
		if (l->slot == slot && text_equal(l->outcome, "ready"))
			return false;
		has_failed |= l->slot == slot && l->is_first && l->error;
	}
	return has_failed;
}

static void note_end(struct bisect *b)
{
	struct fleet_view view = view_of(b);
	struct race_record *over = *race_pass_record(b->manifest) = xmalloc(sizeof(*over));

	*over = (struct race_record){ (int64_t)b->log.count, (int64_t)b->log.recorded };
	for (int slot = 0; slot < view.slot_count; slot++)
		if (view.slots[slot].is_retired || has_only_failed_to_start(b->manifest, slot))
			over->retired |= INT64_C(1) << slot;
	view = view_of(b);
	over->slot = race_best_slot(&view);
}

static void keep_one_server(struct bisect *b)
{
	struct fleet *fleet = &b->step->session->target.fleet;
	struct fleet_server *kept =
		&fleet->servers[(*race_pass_record(b->manifest))->slot % fleet->count];

	fleet_follow(fleet, &b->step->runner);
	step_keep_one_server(b->step, kept);
	b->runner = b->log.runner = kept->runner;
	for (int i = 0; i < b->count; i++)
		if (b->launch_flags & FLAG_BIT(i) &&
		    strlist_equal(&configuration(b, FLAG_BIT(i))->launch_edits,
		                  &b->runner->managed->edits))
			b->served = FLAG_BIT(i);
}

/* Those that the last round's search did without, unless the first race found them broken. */
static void recall_servers(const struct bisect *b)
{
	const struct race_record *first = b->manifest->quick->race;
	struct fleet *fleet = &b->step->session->target.fleet;

	for (int slot = 0; first && slot < fleet->count; slot++)
		fleet->servers[slot].is_retired = first->retired >> slot & 1;
}

enum stop race_pass_run(struct bisect *b, struct error *err)
{
	if (!b->race)
		return STOP_DONE;
	if (!*race_pass_record(b->manifest)) {
		recall_servers(b);

		enum stop stop = dispatch_run(&b->race->dispatch, err);

		if (stop != STOP_DONE)
			return stop;
		note_end(b);
	}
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
	int slot = (int)((*race_pass_record(b->manifest))->slot % view.slot_count);
	size_t first = b->race->dispatch.first, end = first + view.count;

	race_teach(&view, &status, slot, b->search);
	b->next_entry = b->seen_working_at = end;
	for (const struct logged_trial *e = b->log.entries + first; e < b->log.entries + end; e++) {
		b->read_launch = e->slot == slot ? MAX(b->read_launch, e->launch) : b->read_launch;
		b->read_trials += logged_trial_counts(e);
		b->read_seconds += e->seconds;
	}
}

void race_pass_describe(const struct bisect *b, struct buf *line)
{
	dispatch_describe(&b->race->dispatch, line);
}

void race_pass_judge_servers(const struct bisect *b, struct strlist *findings)
{
	struct strlist all = { 0 };

	if (b->manifest->round)
		strlist_extend(&all, &b->manifest->round->findings);
	if (b->race) {
		struct fleet_view view = view_of(b);

		dispatch_add_findings(&view, fleet_odd_slot(&view), &all);
	}
	strlist_merge(findings, &all);
	strlist_release(&all);
}

void race_pass_add_findings(const struct bisect *b, struct strlist *findings)
{
	const struct race_record *over = b->race ? *race_pass_record(b->manifest) : NULL;

	race_pass_judge_servers(b, findings);
	if (over && (int64_t)b->log.recorded > over->ended)
		strlist_addf(
			findings,
			"After each flag had been tried alone, the search used only server %d.",
			(int)over->slot);
}
