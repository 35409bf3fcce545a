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
	} else if (row->course.kind == COURSE_INHERITED) {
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
	if (!s->settings.nudges || !totals->trials)
		return NULL;
	return xasprintf("after nudging, %lld/%lld failed", (long long)totals->failed_after_nudges,
	                 (long long)totals->trials);
}

char *phrase_list(const cJSON *names, const char *separator)
{
	struct strlist list = { 0 };

	json_strings(names, &list);

	char *text = strlist_join(&list, separator);

	strlist_release(&list);
	return text;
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
		course_describe(row),
		row_may_be_copies(row) ? xstrdup(PHRASE_COPIES) : NULL,
	};
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		if (parts[i])
			buf_addf(&text, "%s%s", text.len ? " " : "", parts[i]);
		free(parts[i]);
	}
	return text.data;
}

static const char *explain_inconclusive(const cJSON *report)
{
	const char *reason = json_string(json_get(report, "stopped"), "reason");

	if (text_equal(reason, "budget"))
		return "the budget ran out first";
	if (!text_equal(reason, "done"))
		return "the search was stopped";
	return json_at(report, "cleared.0") || json_at(report, "undecided.0")
	               ? "what can still be run would not decide it"
	               : "no flag could be tested";
}

char *phrase_bisect_verdict(const cJSON *report, enum verdict *tone)
{
	const char *verdict = json_string(report, "verdict");
	int fixes = cJSON_GetArraySize(json_get(report, "fixes"));

	*tone = text_equal(verdict, "fixed")             ? VERDICT_PASS
	        : text_equal(verdict, "no-flag-matters") ? VERDICT_FAIL
	                                                 : VERDICT_INCONCLUSIVE;
	if (*tone == VERDICT_PASS)
		return xasprintf(fixes > 1 ? "fixed, by any one of %d changes"
		                           : "fixed, by %d change",
		                 fixes);
	if (*tone == VERDICT_FAIL)
		return xasprintf("no flag matters%s: none accounts for most of the failures",
		                 json_at(report, "untested.0") ? " among those that could be tested"
		                                               : "");
	if (text_equal(verdict, "not-reproduced"))
		return xstrdup("not reproduced: the failure rate is below 5% (95% sure)");
	return xasprintf("inconclusive: %s%s", explain_inconclusive(report),
	                 fixes ? ", but what follows is proved" : "");
}

char *phrase_bisect(const cJSON *report)
{
	const cJSON *fixes = json_array(report, "fixes");
	enum verdict tone;
	char *verdict = phrase_bisect_verdict(report, &tone);
	struct buf text = { 0 };

	if (tone != VERDICT_PASS)
		buf_adds(&text, verdict);
	json_foreach(fix, fixes) {
		char *flags = phrase_list(json_array(fix, "flags"), " together with ");

		if (fix == json_first(fixes)) {
			buf_separate(&text, ": ");
			buf_addf(&text, "the failures are fixed by changing %s", flags);
		} else {
			buf_addf(&text, ", or %s", flags);
		}
		free(flags);
	}
	free(verdict);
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
