/* Gives the quick pass of stats/quick.h its order, and the log's trials as they ended. */
#include "base/text.h"
#include "bisect/state.h"

static int place_in(const struct strlist *names, const char *name)
{
	size_t i = 0;

	while (i < names->count && !text_equal(names->items[i], name))
		i++;
	return (int)i;
}

/* The lower, the sooner it is tried. */
static int rank(const struct bisect *b, int index)
{
	enum { EARLY, REQUEST, LAUNCH, LATE_REQUEST, LATE_LAUNCH, PLACES = 1 << 16 };
	const struct bisect_params *params = b->params;
	const char *name = b->tested[index]->name;
	bool restarts = b->launch_flags & FLAG_BIT(index);

	if (strlist_has(&params->early, name))
		return EARLY * PLACES + place_in(&params->early, name);
	if (strlist_has(&params->late, name))
		return (restarts ? LATE_LAUNCH : LATE_REQUEST) * PLACES;
	return (restarts ? LAUNCH : REQUEST) * PLACES + place_in(&params->likely, name);
}

static void choose_order(const struct bisect *b, struct strlist *order)
{
	int sorted[SEARCH_MAX_FLAGS];

	for (int i = 0; i < b->count; i++) {
		int place = i;

		for (; place && rank(b, sorted[place - 1]) > rank(b, i); place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = i;
	}
	for (int i = 0; i < b->count; i++)
		strlist_add(order, b->tested[sorted[i]]->name);
}

bool bisect_owns_launch(const struct bisect *b)
{
	const struct target *t = &b->step->session->target;

	return t->simulated || (t->launcher && t->launcher->touched);
}

void quick_pass_add_sitting(struct bisect *b, enum sitting_server server)
{
	struct quick_record *record = b->manifest->quick;

	*PUSH(record->sittings, record->sitting_count) =
		(struct sitting_record){ (int64_t)b->log.count, server };
}

static struct quick_plan make_plan(const struct bisect *b)
{
	const struct quick_record *record = b->manifest->quick;
	struct quick_plan plan = { .launch_flags = b->launch_flags,
		                   .streams = b->step->settings.concurrency,
		                   .can_restart = record->can_restart,
		                   .was_surveyed = survey_count(&b->log).tally.failed > 0 };
	flag_set left = FLAG_BIT(b->count) - 1;

	/* A stored order may name anything, so the flags that it leaves out come last. */
	for (size_t place = 0; place <= record->order.count; place++) {
		for (int i = 0; i < b->count; i++) {
			if (!(left & FLAG_BIT(i)) ||
			    place_in(&record->order, b->tested[i]->name) != (int)place)
				continue;
			left &= ~FLAG_BIT(i);
			plan.order[plan.flag_count++] = i;
		}
	}
	return plan;
}

int quick_pass_begin(struct bisect *b, struct error *err)
{
	struct quick_record *record = b->manifest->quick;
	int is_same_launch = 0;

	if (!record || !b->count || (b->manifest->round && b->step->settings.servers <= 1))
		return 0;
	if (!record->order.count) {
		choose_order(b, &record->order);
		record->can_restart = b->runner->managed != NULL;
		if (b->step->settings.servers <= 1)
			is_same_launch = bisect_borrow_control(b, err);
	}
	if (b->step->settings.servers > 1) {
		if (!strlist_has(&record->order, b->tested[0]->name))
			choose_order(b, &record->order);

		struct quick_plan plan = make_plan(b);

		race_pass_begin(b, &plan);
		return 0;
	}
	if (is_same_launch < 0)
		return -1;
	if (!is_same_launch)
		quick_pass_add_sitting(b, bisect_owns_launch(b) ? SITTING_STARTED : SITTING_FOUND);
	return 0;
}

void quick_pass_rewind(struct bisect *b)
{
	struct quick_plan plan = make_plan(b);

	quick_free(b->pass.machine);
	b->pass = (struct quick_pass){ quick_new(&plan) };
}

/* Tells it what happened before the trial at this index of the log began, on this launch. */
static void catch_up(struct bisect *b, size_t index, int64_t launch)
{
	const struct quick_record *record = b->manifest->quick;
	struct quick_pass *pass = &b->pass;

	for (; pass->next_sitting < record->sitting_count; pass->next_sitting++) {
		struct sitting_record sitting = record->sittings[pass->next_sitting];

		if (sitting.after > (int64_t)index)
			break;
		quick_interrupted(pass->machine);
		if (sitting.server != SITTING_SAME)
			quick_restarted(pass->machine, sitting.server == SITTING_STARTED);
		pass->launch = 0;
	}
	for (int i = 0; i < b->count; i++)
		if (bisect_unrunnable_part(b, FLAG_BIT(i), index))
			quick_cannot_run(pass->machine, FLAG_BIT(i));
	if (launch > pass->launch)
		quick_restarted(pass->machine, true);
	pass->launch = MAX(pass->launch, launch);
}

static void read_entry(struct bisect *b, size_t index)
{
	const struct logged_trial *entry = &b->log.entries[index];
	flag_set flags = bisect_flags_of(b, entry->config);

	b->next_entry = MAX(b->next_entry, index + 1);
	if (text_equal(entry->config, SURVEY_LABEL))
		return;
	if (entry->state == LOGGED_SET_ASIDE && flags)
		quick_interrupted(b->pass.machine);
	b->pass.wants_the_rest = quick_record(b->pass.machine, flags, entry->number,
	                                      entry->state == LOGGED_PASSED   ? SEEN_PASS
	                                      : entry->state == LOGGED_FAILED ? SEEN_FAILURE
	                                                                      : SEEN_NOTHING);
	b->read_launch = MAX(b->read_launch, entry->launch);
	b->read_trials++;
	b->read_seconds += entry->seconds;
}

bool quick_pass_feed(struct bisect *b, struct quick_step *step)
{
	const struct managed_server *server = b->runner->managed;
	struct quick_pass *pass = &b->pass;

	while (quick_next(pass->machine, step) && pass->next_ended < b->log.recorded) {
		size_t index = b->log.ended[pass->next_ended++];

		catch_up(b, index, b->log.entries[index].launch);
		if (quick_next(pass->machine, step))
			read_entry(b, index);
	}
	if (quick_next(pass->machine, step) && !b->runner->active_count)
		catch_up(b, b->log.count, server && !server->needs_restart ? server->launch : 0);
	return quick_next(pass->machine, step);
}

void quick_pass_status(const struct bisect *b, struct quick_status *status)
{
	const struct round_record *round = b->manifest->round;
	int64_t most = b->step->settings.concurrency;
	struct race_status race;

	*status = (struct quick_status){ .streams = round ? MIN(round->streams, most) : most };
	if (b->pass.machine)
		quick_status(b->pass.machine, status);
	if (!b->race)
		return;
	race_pass_status(b, &race);
	status->is_proved = race.fix_count > 0;
	status->failed = race.failed;
}

struct tally *quick_pass_bank(const struct bisect *b, flag_set fix)
{
	struct race_status race = { 0 };
	struct quick_status quick = { 0 };
	const struct tally *bank = NULL;

	if (b->race)
		race_pass_status(b, &race);
	else
		quick_pass_status(b, &quick);
	if (quick.is_proved && quick.fix.flags == fix)
		bank = &quick.bank;
	for (size_t i = 0; i < race.fix_count; i++)
		bank = race.fixes[i].flags == fix ? &race.banks[i] : bank;
	return bank ? memcpy(xmalloc(sizeof(*bank)), bank, sizeof(*bank)) : NULL;
}
