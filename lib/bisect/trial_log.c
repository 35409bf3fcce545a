#include "bisect/trial_log.h"

#include <stdlib.h>

#include "base/text.h"
#include "stats/evidence.h"

enum {
	WIDEST_GAP = 4096, /* of lost trials, before a stored sequence number is disbelieved */
	FEWEST_ENDED_EARLY = 8,
	ENDED_EARLY_PER_JUDGED = 4,
};

/* A reply that goes wrong in its answer has got through its thinking. */
static bool ended_early(const struct finding *f, mode_set counted)
{
	mode_set in_thinking = MODE_BIT(MODE_STOP_IN_THINKING) | MODE_BIT(MODE_ANSWER_IN_THINKING);
	mode_set in_text = modes_with(TRAIT_DEGENERATE) | MODE_BIT(MODE_TOKEN_LIMIT);

	if (!(counted & ~in_thinking) && MODE_BIT(f->mode) & in_text && f->where == FIELD_ANSWER)
		return false;
	return modes_ending_early(counted) & MODE_BIT(f->mode);
}

/* A record of format 1 may have no sequence number, and then goes last. */
static struct logged_trial *place_of(struct trial_log *log, int64_t sequence)
{
	size_t place = (size_t)sequence;

	if (!place || place > WIDEST_GAP + 2 * log->recorded ||
	    (place <= log->count && log->entries[place - 1].state > LOGGED_RUNNING))
		place = log->count + 1;
	while (log->count < place)
		(void)PUSH(log->entries, log->count);
	return &log->entries[place - 1];
}

void trial_log_record(struct trial_log *log, const struct trial *trial)
{
	mode_set counted = log->runner->ctx.settings->fail_on;
	struct logged_trial *entry = place_of(log, trial->sequence);

	free(entry->config);
	*entry = (struct logged_trial){
		.state = counted & MODE_BIT(trial->finding.mode) ? LOGGED_FAILED
		         : ended_early(&trial->finding, counted) ? LOGGED_ENDED_EARLY
		                                                 : LOGGED_PASSED,
		.config = xstrdup(trial->config),
		.task = plan_find(log->plan, trial->task),
		.mode = trial->finding.mode,
		.number = trial->number,
		.launch = trial->launch,
		.slot = trial->slot,
		.ended = (int64_t)log->recorded + 1,
		.overlap = MIN(trial->overlap, entry - log->entries),
		.output_tokens = trial->total_output_tokens,
		.seconds = trial->seconds,
		.thought = trial->thought,
		.may_be_copy = trial->may_be_copy,
	};
	*PUSH(log->ended, log->recorded) = (size_t)(entry - log->entries);
}

static void record_stored(void *log, const struct trial *trial)
{
	trial_log_record(log, trial);
}

static void mark_set_aside(struct trial_log *log, struct outage_record outage)
{
	for (int64_t i = MAX(outage.first, 1) - 1; i < MIN(outage.last, (int64_t)log->count); i++)
		if (log->entries[i].state > LOGGED_RUNNING)
			log->entries[i].state = LOGGED_SET_ASIDE;
}

int trial_log_load(struct trial_log *log, struct error *err)
{
	const struct rundir *dir = log->runner->dir;

	if (rundir_each_trial(dir, record_stored, log, err) < 0)
		return -1;
	for (size_t i = 0; i < dir->manifest.outage_count; i++)
		mark_set_aside(log, dir->manifest.outages[i]);
	return 0;
}

void trial_log_set_aside(struct trial_log *log, size_t first, size_t end)
{
	struct manifest *manifest = &log->runner->dir->manifest;
	struct outage_record outage = { (int64_t)first + 1, (int64_t)end };

	*PUSH(manifest->outages, manifest->outage_count) = outage;
	mark_set_aside(log, outage);
}

void trial_log_release(struct trial_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		free(log->entries[i].config);
	free(log->entries);
	free(log->ended);
}

int64_t trial_log_next_number(const struct trial_log *log, const char *config)
{
	int64_t last = 0;

	for (size_t i = 0; i < log->count; i++)
		if (text_equal(log->entries[i].config, config))
			last = MAX(last, log->entries[i].number);
	return last + 1;
}

int64_t trial_log_first_launch(const struct trial_log *log, const char *label)
{
	for (size_t i = 0; i < log->count; i++)
		if (logged_trial_is_judged(&log->entries[i]) &&
		    text_equal(log->entries[i].config, label))
			return log->entries[i].launch;
	return 0;
}

void trial_log_begin_on(struct trial_log *log, struct trial_spec *spec, const struct runner *runner)
{
	const struct managed_server *server = runner->managed;
	size_t oldest = 0;

	while (oldest < log->count && log->entries[oldest].state != LOGGED_RUNNING)
		oldest++;
	spec->overlap = (int64_t)(log->count - oldest);
	*PUSH(log->entries, log->count) = (struct logged_trial){
		LOGGED_RUNNING, xstrdup(spec->config->label), .number = spec->number,
		.launch = server ? server->launch : 0, .slot = server ? server->launcher->slot : 0
	};
	spec->sequence = (int64_t)log->count;
}

void trial_log_begin(struct trial_log *log, struct trial_spec *spec)
{
	trial_log_note_losses(log);
	trial_log_begin_on(log, spec, log->runner);
}

static bool is_running(const struct runner *runner, int64_t sequence)
{
	for (size_t i = 0; i < runner->active_count; i++)
		if (runner->active[i]->spec.sequence == sequence)
			return true;
	return false;
}

/* Lost trials at the end are forgotten, as they would be in a resumed run. */
static void forget_last_losses(struct trial_log *log)
{
	while (log->count && log->entries[log->count - 1].state == LOGGED_LOST) {
		struct logged_trial *last = &log->entries[--log->count];

		free(last->config);
		*last = (struct logged_trial){ 0 };
	}
}

void trial_log_note_losses(struct trial_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		if (log->entries[i].state == LOGGED_RUNNING &&
		    !is_running(log->runner, (int64_t)i + 1))
			log->entries[i].state = LOGGED_LOST;
	forget_last_losses(log);
}

void trial_log_lose_slot(struct trial_log *log, int slot)
{
	for (size_t i = 0; i < log->count; i++)
		if (log->entries[i].state == LOGGED_RUNNING && log->entries[i].slot == slot)
			log->entries[i].state = LOGGED_LOST;
	forget_last_losses(log);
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
	return logged_trial_counts(entry) && !mode_has(entry->mode, TRAIT_OUTAGE);
}

bool trial_log_is_biased(const struct trial_log *log, size_t index)
{
	for (size_t i = index - (size_t)log->entries[index].overlap; i < index; i++)
		if (log->entries[i].state == LOGGED_LOST)
			return true;
	return false;
}

static void add_entry(struct trial_counts *s, const struct logged_trial *entry)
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

struct trial_counts trial_log_count(const struct trial_log *log, struct trial_filter filter)
{
	struct trial_counts counts = { 0 };
	/* Each slot's launch plus 1, if its last trial failed. */
	int64_t failing[FLEET_MAX] = { 0 };

	for (size_t i = 0; i < log->count; i++) {
		const struct logged_trial *entry = &log->entries[i];
		bool is_repeat =
			entry->state == LOGGED_FAILED && entry->launch + 1 == failing[entry->slot];

		if (logged_trial_is_judged(entry))
			failing[entry->slot] =
				entry->state == LOGGED_FAILED ? entry->launch + 1 : 0;
		if (logged_trial_counts(entry) && !(filter.separate && is_repeat) &&
		    (!filter.task || entry->task == filter.task) &&
		    (!filter.config || text_equal(entry->config, filter.config)))
			add_entry(&counts, entry);
	}
	return counts;
}

bool counts_are_copies(const struct trial_counts *s)
{
	return 2 * s->copies > s->trials;
}

static double share(int64_t count, const struct trial_counts *s)
{
	return (double)count / (double)MAX(s->trials, 1);
}

bool counts_hide_failures(const struct trial_counts *before, const struct trial_counts *after)
{
	double rise = share(after->ended_early, after) - share(before->ended_early, before);
	double drop = share(before->tally.failed, before) - share(after->tally.failed, after);

	return after->ended_early > 1 && rise > 0 && 2 * rise >= drop;
}

bool counts_mostly_ended_early(const struct trial_counts *s)
{
	return s->ended_early >= FEWEST_ENDED_EARLY &&
	       s->ended_early >= ENDED_EARLY_PER_JUDGED * s->tally.trials;
}

void counts_explain_early_endings(const struct trial_counts *s, mode_set counted, struct error *err)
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
