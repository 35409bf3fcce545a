#include "report/advice.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "flags/flag.h"
#include "report/next_command.h"

enum { TRIALS_FOR_5_PERCENT = 60 };

static void add_step(struct advice *advice, struct buf *line, char *reason)
{
	*PUSH(advice->steps, advice->count) = (struct suggestion){ buf_detach(line), reason };
}

/* The suspects for a mode, split by whether this run could try them. */
static void sort_suspects(const struct summary *s, const struct row *row, enum mode mode,
                          struct buf *within_reach, struct buf *beyond)
{
	bool can_restart = s->dir->manifest.launcher || s->dir->manifest.server.command ||
	                   s->dir->manifest.server.simulated;
	struct strlist flags = { 0 };

	mode_suspects(mode, &flags);
	for (size_t i = 0; i < flags.count; i++) {
		const struct flag_info *info = flag_info(flags.items[i]);
		struct buf *list = can_restart || info->per_request ? within_reach : beyond;

		/* What becomes of earlier turns cannot matter in the first. */
		bool is_moot = text_equal(info->name, "preserve-thinking") &&
		               row->groups[mode]->turn.high <= 1;

		if (!info->needs_value && !is_moot)
			buf_addf(list, "%s%s", list->len ? "," : "", info->name);
	}
	strlist_release(&flags);
}

static void advise_bisect(struct advice *advice, const struct summary *s, const struct row *row,
                          const char *program)
{
	enum mode mode = summary_commonest(s, &row->totals);
	struct buf flags = { 0 }, beyond = { 0 }, reason = { 0 };

	sort_suspects(s, row, mode, &flags, &beyond);

	struct buf line = next_command_begin(program, flags.len ? "bisect" : "explain");

	if (flags.len) {
		next_command_add_scenario(&line, s->dir, row->task);
		next_command_add_server(&line, rundir_access(s->dir));
		next_command_add(&line, "--flags", flags.data);
	} else {
		quote_argument(&line, modes[mode].name);
	}
	buf_addf(&reason, "%s %s", flags.len ? "find what fixes" : "read about", modes[mode].name);
	if (beyond.len)
		buf_addf(&reason, "; to try %s%s, give bisect --server, --compose or --systemd",
		         beyond.data, flags.len ? " too" : "");
	add_step(advice, &line, buf_detach(&reason));
	buf_release(&flags);
	buf_release(&beyond);
}

/* Of the scenarios that mostly fail in this mode, the one that gives failures fastest. */
static const struct row *best_control(const struct summary *s, enum mode mode)
{
	const struct row *best = NULL;

	for (const struct row *row = s->rows; row < s->rows + s->count; row++)
		if (summary_commonest(s, &row->totals) == mode &&
		    row->trend.kind != TREND_INHERITED &&
		    (!best || (double)row->totals.failed * best->totals.seconds >
		                      (double)best->totals.failed * row->totals.seconds))
			best = row;
	return best;
}

static bool may_be_copies(const struct summary *s)
{
	for (size_t i = 0; i < s->count; i++)
		if (row_may_be_copies(&s->rows[i]))
			return true;
	return false;
}

static void advise_more_trials(struct advice *advice, const struct summary *s, const char *program)
{
	struct buf line = next_command_begin(program, "run");

	if (s->totals.trials && s->settings->trials < TRIALS_FOR_5_PERCENT && !may_be_copies(s)) {
		next_command_add_resume(&line, s->dir);
		buf_addf(&line, " -n %d", TRIALS_FOR_5_PERCENT);
		add_step(advice, &line, xstrdup("rule out a rate of 5%"));
	} else {
		quote_argument(&line, "--all");
		next_command_add_server(&line, rundir_access(s->dir));
		add_step(advice, &line, xstrdup("try every scenario that fits this server"));
	}
}

/* Resuming keeps the error bound; starting again until it passes would not. */
static void advise_longer_gate(struct advice *advice, const struct summary *s, const char *program)
{
	int64_t cap = 0;

	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		int64_t played = row->gate.early.trials;
		int64_t most =
			row->baseline ? row->gate.rule.pairs + row->gate.early.hits : TRIALS_MAX;

		if (row->gate.verdict != GATE_OPEN || row_skipped(row) || played >= most)
			continue;

		/* A rate that sits on the limit may yet move off it. */
		int64_t more = gate_trials_needed(&row->gate);

		cap = MAX(cap, MIN(played + 2 * (more ? more : played), most));
	}
	if (!cap)
		return;

	struct buf line = next_command_begin(program, "run");

	next_command_add_resume(&line, s->dir);
	buf_addf(&line, " -n %lld", (long long)cap);
	add_step(advice, &line, xstrdup("let the gate go on"));
}

/* `why` comes first, since it needs no restart and may spare a bisect. */
static void advise_why(struct advice *advice, const struct summary *s, const char *program)
{
	if (!(MODE_BIT(summary_commonest(s, &s->totals)) & MODES_FAILING))
		return;

	struct buf line = next_command_begin(program, "why");

	next_command_add_run(&line, s->dir);
	add_step(advice, &line, xstrdup("see whether the model, the parser or the engine did it"));
}

static void advise_on_traffic(struct advice *advice, const struct summary *s, const char *program)
{
	enum mode mode = summary_commonest(s, &s->totals);
	const struct trial *example =
		mode == MODE_OK ? NULL : &best_control(s, mode)->groups[mode]->example;

	if (!example || !example->saved[0])
		return;

	struct buf shrink = next_command_begin(program, "shrink"),
		   bisect = next_command_begin(program, "bisect");

	advise_why(advice, s, program);
	next_command_add_saved(&shrink, s->dir, example);
	next_command_add_server(&shrink, rundir_access(s->dir));
	buf_addf(&shrink, " -o small-%s.json", modes[mode].name);
	add_step(advice, &shrink,
	         xasprintf("make a small request that shows %s", modes[mode].name));
	next_command_add_saved(&bisect, s->dir, example);
	next_command_add_server(&bisect, rundir_access(s->dir));
	add_step(advice, &bisect,
	         xstrdup("find the setting that fixes it; quicker on the small one"));
}

static void advise_fix(struct advice *advice, const struct summary *s, const char *program)
{
	if (!advice->count || !s->totals.failed ||
	    !(MODE_BIT(summary_commonest(s, &s->totals)) & MODES_FAILING))
		return;

	struct buf line = next_command_begin(program, "fix");

	next_command_add_run(&line, s->dir);
	add_step(advice, &line, xstrdup("or do all of that in one go, and mend your launch file"));
}

static void advise_recovery(struct advice *advice, const struct summary *s, const char *program)
{
	if (s->settings->recovers_calls ||
	    mode_commonest(s->totals.modes, modes_with(TRAIT_CALL_AS_TEXT)) == MODE_OK)
		return;

	struct buf line = next_command_watch(program, rundir_access(s->dir));

	quote_argument(&line, "--recover-calls");
	add_step(advice, &line,
	         xstrdup("meanwhile, have your agent run the whole calls that are left as text"));
}

struct advice advise(const struct summary *s, const char *program)
{
	struct advice advice = { 0 };
	int64_t left = summary_trials_left(s);

	if (summary_is_of_traffic(s)) {
		advise_on_traffic(&advice, s, program);
		advise_fix(&advice, s, program);
		advise_recovery(&advice, s, program);
		return advice;
	}
	if (left) {
		struct buf line = next_command_begin(program, "run");

		next_command_add_resume(&line, s->dir);
		add_step(&advice, &line,
		         xasprintf("play the %s trial%s left", format_count(left).s, plural(left)));
	} else if (s->gated && summary_verdict(s) == VERDICT_INCONCLUSIVE)
		advise_longer_gate(&advice, s, program);
	/* A sweep is its own answer, and a gate that has not failed needs no diagnosis. */
	if (s->dir->manifest.sweep_count || (s->gated && summary_verdict(s) != VERDICT_FAIL))
		return advice;
	advise_why(&advice, s, program);
	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (best_control(s, mode))
			advise_bisect(&advice, s, best_control(s, mode), program);
	advise_fix(&advice, s, program);
	advise_recovery(&advice, s, program);
	if (!advice.count && !s->gated && summary_verdict(s) != VERDICT_ERROR)
		advise_more_trials(&advice, s, program);
	return advice;
}

void advice_release(struct advice *advice)
{
	for (size_t i = 0; i < advice->count; i++) {
		free(advice->steps[i].command);
		free(advice->steps[i].reason);
	}
	free(advice->steps);
	*advice = (struct advice){ 0 };
}
