/*
 * Going on to the other flags that apply, once the suspects are cleared. Each round is a search of
 * its own, on fresh trials. The manifest keeps what the earlier ones found.
 */
#include <stdlib.h>

#include "bisect/state.h"
#include "trial/suspects.h"

void bisect_forget_search(struct bisect *b)
{
	for (size_t i = 0; i < b->combination_count; i++) {
		configuration_release(&b->combinations[i]->config);
		free(b->combinations[i]->words);
		free(b->combinations[i]);
	}
	free(b->combinations);
	quick_free(b->pass.machine);
	race_pass_free(b->race);
	search_free(b->search);
	*b = (struct bisect){ b->step,          b->runner,
		              b->plan,          b->manifest,
		              b->params,        b->log,
		              b->restart_first, .told_one_stream = b->told_one_stream };
}

/* Suspects that had no room come first. */
static void add_flags(struct bisect *b)
{
	struct flag_context context = step_flag_context(b->step);
	struct trial_counts all = trial_log_count(
		&b->log, (struct trial_filter){ b->count ? CURRENT_LABEL : SURVEY_LABEL });
	struct flag_list *flags = &b->manifest->flags;
	struct strlist names = { 0 };

	suspects_of(all.modes, b->step->settings.fail_on, &names);
	for (const struct flag_info *info = flag_infos(); info->name; info++)
		if (!strlist_has(&names, info->name) && !json_true(info->entry, "suspect_only"))
			strlist_add(&names, info->name);
	suspects_add(flags, &names, &context, b->runner->managed != NULL,
	             flags->count + SUSPECTS_AT_ONCE, NULL);
	strlist_release(&names);
}

static struct round_record *end_round(const struct bisect *b)
{
	const struct bisect_record *found = b->manifest->result;
	struct round_record *round = xcalloc(1, sizeof(*round));

	round->after = (int64_t)b->log.count;
	round->flags = (int64_t)b->manifest->flags.count;
	round->risks = b->search ? search_risks_taken(b->search) : 0;
	round->streams = found->streams;
	strlist_extend(&round->cleared, &found->cleared);
	race_pass_judge_servers(b, &round->findings);
	for (size_t i = 0; i < found->untested.count; i++)
		dict_set(&round->untested, found->untested.items[i],
		         dict_get(&found->untested_reasons, found->untested.items[i]));
	return round;
}

static void free_round(struct round_record *round)
{
	record_release(map_round, round);
	free(round);
}

static void announce(const struct bisect *b)
{
	const struct flag_list *flags = &b->manifest->flags;
	struct buf names = { 0 };

	for (size_t i = (size_t)b->manifest->round->flags; i < flags->count; i++)
		buf_addf(&names, "%s%s", names.len ? ", " : "", flags->flags[i].name);
	progress_note(b->runner->ctx.progress, "no fix so far; going on to less likely flags: %s",
	              names.data);
	buf_release(&names);
}

bool bisect_next_round(struct bisect *b)
{
	struct manifest *manifest = b->manifest;
	struct search_status status;

	bisect_update_result(b);
	bisect_status(b, &status);
	if (!manifest->may_add_flags || manifest->result->undecided.count ||
	    (b->count && status.phase != SEARCH_NO_FLAG_MATTERS))
		return false;

	struct round_record *round = end_round(b);

	add_flags(b);
	if ((int64_t)manifest->flags.count == round->flags) {
		free_round(round);
		return false;
	}
	free_round(manifest->round);
	manifest->round = round;
	/* The server still has a flip that the new search knows nothing of. */
	if (b->served)
		b->runner->managed->needs_restart = true;
	bisect_forget_search(b);
	announce(b);
	return true;
}

size_t bisect_first_flag(const struct bisect *b)
{
	const struct round_record *round = b->manifest->round;

	return round ? MIN((size_t)round->flags, b->manifest->flags.count) : 0;
}
