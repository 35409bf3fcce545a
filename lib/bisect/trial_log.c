#include "bisect/trial_log.h"

#include <stdlib.h>

#include "base/text.h"
#include "stats/evidence.h"

#define SET_ASIDE "set_aside"

enum {
	WIDEST_GAP = 4096, /* of lost trials, before a stored sequence number is disbelieved */
	FEWEST_VOID = 8,
	VOID_PER_JUDGED = 4,
};

/* A reply that goes wrong in its answer has got through its thinking. */
static bool ended_early(const struct finding *f, mode_set counted)
{
	mode_set in_thinking = MODE_BIT(MODE_STOP_IN_THINKING) | MODE_BIT(MODE_ANSWER_IN_THINKING);
	mode_set in_text = MODE_BIT(MODE_GARBAGE) | MODE_BIT(MODE_LOOP) |
	                   MODE_BIT(MODE_WORD_SALAD) | MODE_BIT(MODE_TOKEN_LIMIT);

	if (!(counted & ~in_thinking) && MODE_BIT(f->mode) & in_text && f->where == FIELD_ANSWER)
		return false;
	return modes_ending_early(counted) & MODE_BIT(f->mode);
}

/* A record of format 1 may have no sequence number, and then its line stands in. */
static struct logged_trial *place_of(struct trial_log *t, int64_t sequence)
{
	size_t place = (size_t)sequence;

	if (!place || place > WIDEST_GAP + 2 * t->recorded ||
	    (place <= t->count && t->entries[place - 1].state > LOGGED_RUNNING))
		place = t->count + 1;
	while (t->count < place)
		(void)PUSH(t->entries, t->count);
	return &t->entries[place - 1];
}

void trial_log_record(struct trial_log *t, const struct trial *trial)
{
	mode_set counted = t->runner->ctx.settings->fail_on;
	struct logged_trial *entry = place_of(t, trial->sequence);

	free(entry->config);
	*entry = (struct logged_trial){
		.state = counted & MODE_BIT(trial->finding.mode) ? LOGGED_FAILED
		         : ended_early(&trial->finding, counted) ? LOGGED_ENDED_EARLY
		                                                 : LOGGED_PASSED,
		.config = xstrdup(trial->config),
		.task = plan_find(t->plan, trial->task),
		.mode = trial->finding.mode,
		.number = trial->number,
		.launch = trial->launch,
		.overlap = MIN(trial->overlap, entry - t->entries),
		.output_tokens = trial->total_output_tokens,
		.seconds = trial->seconds,
		.thought = trial->thought,
		.may_be_copy = trial->may_be_copy,
	};
	t->recorded++;
}

static void record_stored(void *trial_log, const struct trial *trial)
{
	trial_log_record(trial_log, trial);
}

static void mark_set_aside(struct trial_log *t, int64_t first, int64_t last)
{
	for (int64_t i = MAX(first, 1) - 1; i < MIN(last, (int64_t)t->count); i++)
		if (t->entries[i].state > LOGGED_RUNNING)
			t->entries[i].state = LOGGED_SET_ASIDE;
}

int trial_log_load(struct trial_log *t, struct error *err)
{
	if (rundir_each_trial(t->runner->dir, record_stored, t, err) < 0)
		return -1;
	json_foreach(range, json_array(t->runner->dir->manifest, SET_ASIDE))
		mark_set_aside(t, json_integer(range, "first", 1), json_integer(range, "last", 0));
	return 0;
}

void trial_log_set_aside(struct trial_log *t, size_t first)
{
	cJSON *range = json_push_to(t->runner->dir->manifest, SET_ASIDE, json_new_object());

	json_set_integer(range, "first", (int64_t)first + 1);
	json_set_integer(range, "last", (int64_t)t->count);
	mark_set_aside(t, (int64_t)first + 1, (int64_t)t->count);
}

void trial_log_release(struct trial_log *t)
{
	for (size_t i = 0; i < t->count; i++)
		free(t->entries[i].config);
	free(t->entries);
}

int64_t trial_log_next_number(const struct trial_log *t, const char *config)
{
	int64_t last = 0;

	for (size_t i = 0; i < t->count; i++)
		if (text_equal(t->entries[i].config, config))
			last = MAX(last, t->entries[i].number);
	return last + 1;
}

void trial_log_begin(struct trial_log *t, struct trial_spec *spec)
{
	trial_log_note_losses(t);

	size_t oldest = 0;

	while (oldest < t->count && t->entries[oldest].state != LOGGED_RUNNING)
		oldest++;
	spec->overlap = (int64_t)(t->count - oldest);
	*PUSH(t->entries, t->count) =
		(struct logged_trial){ LOGGED_RUNNING, xstrdup(spec->variant->label),
		                       .number = spec->number };
	spec->sequence = (int64_t)t->count;
}

static bool is_in_play(const struct runner *runner, int64_t sequence)
{
	for (size_t i = 0; i < runner->active_count; i++)
		if (runner->active[i]->spec.sequence == sequence)
			return true;
	return false;
}

void trial_log_note_losses(struct trial_log *t)
{
	for (size_t i = 0; i < t->count; i++)
		if (t->entries[i].state == LOGGED_RUNNING && !is_in_play(t->runner, (int64_t)i + 1))
			t->entries[i].state = LOGGED_LOST;
	/* A resumed run would know nothing of these either. */
	while (t->count && t->entries[t->count - 1].state == LOGGED_LOST) {
		struct logged_trial *last = &t->entries[--t->count];

		free(last->config);
		*last = (struct logged_trial){ 0 };
	}
}

bool logged_trial_is_judged(const struct logged_trial *entry)
{
	return entry->state == LOGGED_PASSED || entry->state == LOGGED_FAILED;
}

bool logged_trial_counts(const struct logged_trial *entry)
{
	return logged_trial_is_judged(entry) || entry->state == LOGGED_ENDED_EARLY;
}

bool logged_trial_had_reply(const struct logged_trial *entry)
{
	return logged_trial_counts(entry) && !mode_may_be_outage(entry->mode);
}

bool trial_log_is_biased(const struct trial_log *t, size_t index)
{
	for (size_t i = index - (size_t)t->entries[index].overlap; i < index; i++)
		if (t->entries[i].state == LOGGED_LOST)
			return true;
	return false;
}

static void add_entry(struct sums *s, const struct logged_trial *entry)
{
	s->trials++;
	s->tally.trials += logged_trial_is_judged(entry);
	s->tally.failed += entry->state == LOGGED_FAILED;
	s->ended_early += entry->state == LOGGED_ENDED_EARLY;
	s->replied += logged_trial_had_reply(entry);
	s->thought += entry->thought;
	s->copies += entry->may_be_copy;
	s->modes[entry->mode]++;
	s->seconds += entry->seconds;
	if (entry->mode == MODE_OK || entry->mode == MODE_WRONG_ANSWER) {
		s->completed_tokens += entry->output_tokens;
		s->completed_seconds += entry->seconds;
	}
}

struct sums trial_log_sum(const struct trial_log *t, struct selection selection)
{
	struct sums sums = { 0 };
	int64_t failing_launch = -1;

	for (size_t i = 0; i < t->count; i++) {
		const struct logged_trial *entry = &t->entries[i];
		bool is_repeat = entry->state == LOGGED_FAILED && entry->launch == failing_launch;

		if (logged_trial_is_judged(entry))
			failing_launch = entry->state == LOGGED_FAILED ? entry->launch : -1;
		if (logged_trial_counts(entry) && !(selection.separate && is_repeat) &&
		    (!selection.task || entry->task == selection.task) &&
		    (!selection.config || text_equal(entry->config, selection.config)))
			add_entry(&sums, entry);
	}
	return sums;
}

bool sums_are_copies(const struct sums *s)
{
	return 2 * s->copies > s->trials;
}

static double share(int64_t count, const struct sums *s)
{
	return (double)count / (double)MAX(s->trials, 1);
}

bool sums_hide_failures(const struct sums *before, const struct sums *after)
{
	double rise = share(after->ended_early, after) - share(before->ended_early, before);
	double drop = share(before->tally.failed, before) - share(after->tally.failed, after);

	return after->ended_early > 1 && rise > 0 && 2 * rise >= drop;
}

bool sums_mostly_ended_early(const struct sums *s)
{
	return s->ended_early >= FEWEST_VOID && s->ended_early >= VOID_PER_JUDGED * s->tally.trials;
}

void sums_explain_early_endings(const struct sums *s, mode_set counted, struct error *err)
{
	enum mode commonest = mode_commonest(s->modes, modes_ending_early(counted));

	error_setup(
		err,
		"%lld of %lld trials ended before a counted failure could show, most of them in %s",
		(long long)s->ended_early, (long long)s->trials, modes[commonest].name);
}

double tally_excess_p(struct tally first, struct tally second)
{
	return first.trials && second.trials
	               ? fisher_p(first.failed, first.trials, second.failed, second.trials)
	               : 1;
}
