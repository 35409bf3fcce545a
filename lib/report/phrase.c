#include "report/phrase.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "report/gating.h"
#include "stats/interval.h"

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

	if (!row->totals.trials)
		return row_skipped(row) ? xasprintf("it was skipped: %s", row_skipped(row))
		                        : xstrdup("no trial finished");
	buf_addf(&text, "%lld/%lld failed", (long long)row->totals.failed,
	         (long long)row->totals.trials);
	if (s->gated) {
		char *why = gating_explain(s, row);

		buf_addf(&text, "; %s", why);
		free(why);
	} else if (row_verdict(s, row) == VERDICT_INCONCLUSIVE) {
		buf_adds(&text, "; the run stopped before the other trials");
	}
	return buf_detach(&text);
}

char *phrase_nudging(const struct summary *s, const struct totals *totals)
{
	if (!s->settings.nudges || !totals->trials)
		return NULL;
	return xasprintf("after nudging, %lld/%lld failed", (long long)totals->failed_after_nudges,
	                 (long long)totals->trials);
}

char *phrase_bisect(const cJSON *report)
{
	const char *verdict = json_string(report, "verdict");
	struct buf fixes = { 0 }, text = { 0 };

	json_foreach(fix, json_array(report, "fixes")) {
		struct strlist flags = { 0 };

		json_strings(json_array(fix, "flags"), &flags);
		buf_separate(&fixes, ", or ");
		for (size_t i = 0; i < flags.count; i++)
			buf_addf(&fixes, "%s%s", i ? " together with " : "", flags.items[i]);
		strlist_release(&flags);
	}
	if (text_equal(verdict, "no-flag-matters"))
		buf_adds(&text, "none of the flags cleared accounts for most of the failures");
	else if (text_equal(verdict, "not-reproduced"))
		buf_adds(&text, "not reproduced: the failure rate is below 5% (95% sure)");
	else if (!text_equal(verdict, "fixed"))
		buf_adds(&text, "the search was inconclusive");
	if (fixes.len) {
		buf_separate(&text, ", but ");
		buf_addf(&text, "the failures are fixed by changing %s", fixes.data);
	}
	buf_release(&fixes);
	return buf_detach(&text);
}

const char *phrase_stop(const struct summary *s)
{
	const cJSON *stopped = json_get(s->dir->manifest, "stopped");
	const char *reason = json_string(stopped, "reason");

	if (!reason)
		return "the run was killed, or is still going";
	if (text_equal(reason, "budget"))
		return "the budget ran out";
	if (text_equal(reason, "interrupted"))
		return "the run was interrupted";
	return text_equal(reason, "done") ? NULL : json_string_or(stopped, "message", reason);
}

enum verdict stored_run_verdict(const struct stored_run *run)
{
	if (!run->bisect)
		return summary_verdict(&run->summary);
	if (text_equal(json_string(run->bisect, "verdict"), "not-reproduced"))
		return VERDICT_PASS;
	if (run->summary.totals.failed)
		return VERDICT_FAIL;
	return summary_verdict(&run->summary) == VERDICT_ERROR ? VERDICT_ERROR
	                                                       : VERDICT_INCONCLUSIVE;
}
