#include "report/phrase.h"

#include <stdlib.h>

#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "run/summary.h"
#include "stats/interval.h"
#include "trial/variation.h"

char *phrase_rate(const struct summary *s, int64_t failed, int64_t trials)
{
	struct interval range =
		s->gated ? anytime_bounds(failed, trials) : wilson_interval(failed, trials);

	if (s->gated)
		return xasprintf("between %s and %s (each 95%% sure)", format_percent(range.low).s,
		                 format_percent(range.high).s);
	return xasprintf("%s (95%%: %s to %s)",
	                 format_percent((double)failed / (double)MAX(trials, 1)).s,
	                 format_percent(range.low).s, format_percent(range.high).s);
}

char *phrase_row(const struct summary *s, const struct row *row)
{
	struct buf text = { 0 };

	if (!row->totals.trials && row->totals.ended_early)
		return xstrdup("every trial ended before a counted failure could show");
	if (!row->totals.trials)
		return row_skipped(row) ? xasprintf("it was skipped: %s", row_skipped(row))
		                        : xstrdup("no trial finished");
	buf_addf(&text, "%lld/%lld failed", (long long)row->totals.failed,
	         (long long)row->totals.trials);
	if (s->gated) {
		char *why = gating_explain(s, row);

		buf_addf(&text, "; %s", why);
		free(why);
	} else if (row->trend.kind == TREND_INHERITED) {
		buf_adds(&text, "; the server had gone bad");
	} else if (row_verdict(s, row) == VERDICT_ERROR) {
		buf_adds(&text, "; too many trials ended before a counted failure could show");
	} else if (row_verdict(s, row) == VERDICT_INCONCLUSIVE) {
		buf_adds(&text, "; the run stopped before the other trials");
	}
	return buf_detach(&text);
}

char *phrase_nudging(const struct summary *s, const struct totals *totals)
{
	if (!s->settings->nudges || !totals->trials)
		return NULL;
	return xasprintf("after nudging, %lld/%lld failed", (long long)totals->failed_after_nudges,
	                 (long long)totals->trials);
}

char *phrase_ended_early(const struct summary *s, const struct totals *totals)
{
	struct buf list = { 0 };

	if (!totals->ended_early)
		return NULL;
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!totals->modes[mode] || !summary_ends_early(s, mode))
			continue;
		buf_separate(&list, ", ");
		buf_addf(&list, "%s ×%lld", modes[mode].name, (long long)totals->modes[mode]);
	}

	char *text = xasprintf("Left out: %lld trial%s that ended early (%s), before a counted "
	                       "failure could show.",
	                       (long long)totals->ended_early, plural(totals->ended_early),
	                       buf_str(&list));

	buf_release(&list);
	return text;
}

char *phrase_caveats(const struct summary *s, const struct row *row)
{
	char *parts[] = {
		phrase_ended_early(s, &row->totals),
		row_is_untestable(row) ? xstrdup("That is too many for a pass or a rate.") : NULL,
		trend_describe(row),
		row_may_be_copies(row) ? xstrdup(PHRASE_COPIES) : NULL,
		row->task->may_be_greedy && !s->dir->manifest.result ? xstrdup(GREEDY_CAVEAT)
								     : NULL,
	};
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		if (parts[i])
			buf_addf(&text, "%s%s", text.len ? " " : "", parts[i]);
		free(parts[i]);
	}
	return text.data;
}

const char *phrase_stop(const struct summary *s)
{
	const struct stop_record *stopped = s->dir->manifest.stopped;

	if (!stopped)
		return "the run was killed, or is still going";
	if (stopped->reason == STOP_BUDGET)
		return "the budget ran out";
	if (stopped->reason == STOP_INTERRUPTED)
		return "the run was interrupted";
	return stopped->reason == STOP_DONE
	               ? NULL
	               : text_or(stopped->message, stop_names[stopped->reason]);
}

const char *phrase_dialect(const struct server_record *server)
{
	const struct dialect *dialect = dialect_named(server->dialect);

	return dialect ? dialect->title : "Server";
}

enum verdict stored_run_verdict(const struct stored_run *run)
{
	if (!run->bisect)
		return summary_verdict(&run->summary);
	if (run->bisect->found.verdict == BISECT_NOT_REPRODUCED)
		return VERDICT_PASS;
	if (run->summary.totals.failed)
		return VERDICT_FAIL;
	return summary_verdict(&run->summary) == VERDICT_ERROR ? VERDICT_ERROR
	                                                       : VERDICT_INCONCLUSIVE;
}

struct buf redacted(const char *text)
{
	struct buf copy = { 0 };

	buf_adds(&copy, text_or(text, ""));
	secret_redact(&copy);
	return copy;
}
