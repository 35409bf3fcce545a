#include "diagnose/tape.h"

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
static struct take *place_of(struct tape *t, int64_t sequence)
{
	size_t place = (size_t)sequence;

	if (!place || place > WIDEST_GAP + 2 * t->recorded ||
	    (place <= t->count && t->takes[place - 1].state > TAKE_RUNNING))
		place = t->count + 1;
	while (t->count < place)
		(void)PUSH(t->takes, t->count);
	return &t->takes[place - 1];
}

void tape_record(struct tape *t, const struct trial *trial)
{
	mode_set counted = t->lab->stage.settings->fail_on;
	struct take *take = place_of(t, trial->sequence);

	free(take->config);
	*take = (struct take){
		.state = counted & MODE_BIT(trial->finding.mode) ? TAKE_FAILED
		         : ended_early(&trial->finding, counted) ? TAKE_ENDED_EARLY
		                                                 : TAKE_PASSED,
		.config = xstrdup(trial->config),
		.task = plan_find(t->plan, trial->task),
		.mode = trial->finding.mode,
		.number = trial->number,
		.launch = trial->launch,
		.overlap = MIN(trial->overlap, take - t->takes),
		.output_tokens = trial->total_output_tokens,
		.seconds = trial->seconds,
		.thought = trial->thought,
		.may_be_copy = trial->may_be_copy,
	};
	t->recorded++;
}

static void record_stored(void *tape, const struct trial *trial)
{
	tape_record(tape, trial);
}

static void mark_set_aside(struct tape *t, int64_t first, int64_t last)
{
	for (int64_t i = MAX(first, 1) - 1; i < MIN(last, (int64_t)t->count); i++)
		if (t->takes[i].state > TAKE_RUNNING)
			t->takes[i].state = TAKE_SET_ASIDE;
}

int tape_load(struct tape *t, struct error *err)
{
	if (rundir_each_trial(t->lab->dir, record_stored, t, err) < 0)
		return -1;
	json_foreach(range, json_array(t->lab->dir->manifest, SET_ASIDE))
		mark_set_aside(t, json_integer(range, "first", 1), json_integer(range, "last", 0));
	return 0;
}

void tape_set_aside(struct tape *t, size_t first)
{
	cJSON *range = json_push_to(t->lab->dir->manifest, SET_ASIDE, json_new_object());

	json_set_integer(range, "first", (int64_t)first + 1);
	json_set_integer(range, "last", (int64_t)t->count);
	mark_set_aside(t, (int64_t)first + 1, (int64_t)t->count);
}

void tape_release(struct tape *t)
{
	for (size_t i = 0; i < t->count; i++)
		free(t->takes[i].config);
	free(t->takes);
}

int64_t tape_next_number(const struct tape *t, const char *config)
{
	int64_t last = 0;

	for (size_t i = 0; i < t->count; i++)
		if (text_equal(t->takes[i].config, config))
			last = MAX(last, t->takes[i].number);
	return last + 1;
}

void tape_begin(struct tape *t, struct order *order)
{
	tape_note_losses(t);

	size_t oldest = 0;

	while (oldest < t->count && t->takes[oldest].state != TAKE_RUNNING)
		oldest++;
	order->overlap = (int64_t)(t->count - oldest);
	*PUSH(t->takes, t->count) = (struct take){ TAKE_RUNNING, xstrdup(order->variant->label),
		                                   .number = order->number };
	order->sequence = (int64_t)t->count;
}

static bool is_in_play(const struct lab *lab, int64_t sequence)
{
	for (size_t i = 0; i < lab->play_count; i++)
		if (lab->plays[i]->order.sequence == sequence)
			return true;
	return false;
}

void tape_note_losses(struct tape *t)
{
	for (size_t i = 0; i < t->count; i++)
		if (t->takes[i].state == TAKE_RUNNING && !is_in_play(t->lab, (int64_t)i + 1))
			t->takes[i].state = TAKE_LOST;
	/* A resumed run would know nothing of these either. */
	while (t->count && t->takes[t->count - 1].state == TAKE_LOST) {
		struct take *last = &t->takes[--t->count];

		free(last->config);
		*last = (struct take){ 0 };
	}
}

bool take_is_judged(const struct take *take)
{
	return take->state == TAKE_PASSED || take->state == TAKE_FAILED;
}

bool take_counts(const struct take *take)
{
	return take_is_judged(take) || take->state == TAKE_ENDED_EARLY;
}

bool take_had_reply(const struct take *take)
{
	return take_counts(take) && !mode_may_be_outage(take->mode);
}

bool tape_is_biased(const struct tape *t, size_t index)
{
	for (size_t i = index - (size_t)t->takes[index].overlap; i < index; i++)
		if (t->takes[i].state == TAKE_LOST)
			return true;
	return false;
}

static void add_take(struct sums *s, const struct take *take)
{
	s->trials++;
	s->tally.trials += take_is_judged(take);
	s->tally.failed += take->state == TAKE_FAILED;
	s->ended_early += take->state == TAKE_ENDED_EARLY;
	s->replied += take_had_reply(take);
	s->thought += take->thought;
	s->copies += take->may_be_copy;
	s->modes[take->mode]++;
	s->seconds += take->seconds;
	if (take->mode == MODE_OK || take->mode == MODE_WRONG_ANSWER) {
		s->completed_tokens += take->output_tokens;
		s->completed_seconds += take->seconds;
	}
}

struct sums tape_sum(const struct tape *t, struct selection selection)
{
	struct sums sums = { 0 };
	int64_t failing_launch = -1;

	for (size_t i = 0; i < t->count; i++) {
		const struct take *take = &t->takes[i];
		bool is_repeat = take->state == TAKE_FAILED && take->launch == failing_launch;

		if (take_is_judged(take))
			failing_launch = take->state == TAKE_FAILED ? take->launch : -1;
		if (take_counts(take) && !(selection.separate && is_repeat) &&
		    (!selection.task || take->task == selection.task) &&
		    (!selection.config || text_equal(take->config, selection.config)))
			add_take(&sums, take);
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

bool sums_are_void(const struct sums *s)
{
	return s->ended_early >= FEWEST_VOID && s->ended_early >= VOID_PER_JUDGED * s->tally.trials;
}

void sums_explain_void(const struct sums *s, mode_set counted, struct error *err)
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
