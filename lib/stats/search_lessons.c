/* What the search learns from trials that were played before it began. */
#include "stats/search_state.h"

void search_recall(struct search *s, bool failed)
{
	poison_record(&s->monitor, 0, failed);
	/* The launch may have been bad for long. */
	s->monitor.configs[0].failed_launches = 0;
}

static void note_in_batches(struct search *s, flag_set config, bool failed)
{
	search_note_trial(s, config, failed);
	if (++s->batch_left == POSTERIOR_MAX_BATCH)
		search_end_batch(s);
}

void search_learn(struct search *s, struct search_lesson lesson)
{
	/* Failures end sooner than passes, so cancelling leaves streaks that never were. */
	bool is_false_repeat = lesson.failed && lesson.is_biased && s->monitor.streak;

	if (s->stays_bad && s->running == SERVER_DOWN && !s->is_fresh)
		return;
	s->is_fresh = false;
	if (!is_false_repeat)
		poison_record(&s->monitor, lesson.config, lesson.failed);
	if (!s->stays_bad && poison_is_evident(&s->monitor)) {
		search_accept_that_it_stays_bad(s, lesson.failed ? SERVER_DOWN : lesson.config);
		return;
	}
	s->learnt |= lesson.config;
	s->running = s->stays_bad && lesson.failed ? SERVER_DOWN : lesson.config & s->launch_flags;
	/* For the rates, a trial that had not failed when it was cancelled is most like a pass. */
	for (int64_t i = 0; i < lesson.cancelled; i++)
		note_in_batches(s, lesson.config, false);
	note_in_batches(s, lesson.config, lesson.failed);
}

int64_t search_risks_taken(const struct search *s)
{
	return (int64_t)(s->proof_count + s->abandoned);
}

void search_inherit_risks(struct search *s, int64_t count)
{
	s->abandoned += (size_t)count;
}

void search_take_over(struct search *s, const struct fix *fixes, size_t count)
{
	s->abandoned++;
	/* The pass never looked whether a flag had met a healthy server. */
	s->flipped |= count ? s->learnt : poison_flipped_separately(&s->monitor);
	for (size_t i = 0; i < count; i++)
		search_add_fix(s, &fixes[i]);
	s->clearing_until = count ? 2 * s->all.trials : 0;
	if (s->phase == SEARCH_STUCK)
		s->phase = count ? SEARCH_FIXED : SEARCH_STUCK;
	else if (search_is_too_rare(s))
		s->phase = SEARCH_NOT_REPRODUCED;
	else if (s->all.failed || count)
		s->phase = SEARCH_EXPLORING;
	search_end_batch(s);
	search_review(s);
}
