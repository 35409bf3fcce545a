#include "report/phrase.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "run/gating.h"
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
		trend_describe(row),
		row_may_be_copies(row) ? xstrdup(PHRASE_COPIES) : NULL,
		json_true(row->entry, "may_be_greedy") && !json_get(s->dir->manifest, "result")
			? xstrdup(GREEDY_CAVEAT)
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

/* Adds which scenarios a fix leaves failing, or may. Returns whether it does leave one. */
static bool add_exceptions_of(struct buf *text, const cJSON *fix, bool by_name)
{
	char *flags = phrase_list(json_array(fix, "flags"), " and ");
	bool fails = false;

	json_foreach(scenario, json_array(fix, "scenarios")) {
		const char *verdict = json_string(scenario, "verdict");

		if (text_is_one_of(verdict, "fixed unaffected"))
			continue;
		fails |= !text_equal(verdict, "undecided");
		buf_addf(text, "; %s %s with %s", json_string_or(scenario, "name", ""),
		         text_equal(verdict, "worse")   ? "gets worse"
		         : text_equal(verdict, "fails") ? "fails"
		                                        : "had too few trials",
		         by_name ? flags : "it");
	}
	free(flags);
	return fails;
}

/* The same for all fixes. Returns whether each of them leaves one. */
static bool add_exceptions(struct buf *text, const cJSON *report)
{
	bool all_fail = true;

	json_foreach(fix, json_array(report, "fixes"))
		all_fail &= add_exceptions_of(text, fix, json_at(report, "fixes.1") != NULL);
	return all_fail;
}

/* Then it may have gone bad before the first trial. */
static bool never_passed_or_restarted(const cJSON *report)
{
	json_foreach(row, json_array(report, "configurations"))
		if (json_integer(row, "failed", 0) < json_integer(row, "trials", 0))
			return false;
	return !json_integer(report, "restarts", 0);
}

static char *phrase_fixed(const cJSON *report, int fixes)
{
	struct buf exceptions = { 0 };
	bool in_part = add_exceptions(&exceptions, report);
	char *text = xasprintf("fixed%s, by %s%d change%s%s", in_part ? " in part" : "",
	                       fixes > 1 ? "any one of " : "", fixes, plural(fixes),
	                       buf_str(&exceptions));

	buf_release(&exceptions);
	return text;
}

char *phrase_fix_scenario(const cJSON *scenario)
{
	struct buf text = { 0 };

	buf_addf(&text, "%s: %s,", json_string_or(scenario, "name", ""),
	         json_string_or(scenario, "verdict", ""));
	for (int after = 0; after <= 1; after++) {
		const cJSON *side = json_get(scenario, after ? "after" : "before");
		struct buf kinds = { 0 };

		for (enum mode m = 0; m < MODE_COUNT; m++) {
			if (MODE_BIT(m) & MODES_FAILING &&
			    json_get(json_get(side, "modes"), modes[m].name)) {
				buf_separate(&kinds, ", ");
				buf_addf(&kinds, "%lld %s",
				         (long long)json_integer(json_get(side, "modes"),
				                                 modes[m].name, 0),
				         modes[m].name);
			}
		}
		buf_addf(&text, "%s %lld/%lld", after ? " →" : "",
		         (long long)json_integer(side, "failed", 0),
		         (long long)json_integer(side, "trials", 0));
		if (kinds.len)
			buf_addf(&text, " (%s)", kinds.data);
		buf_release(&kinds);
	}
	return buf_detach(&text);
}

void phrase_not_tried(const cJSON *report, struct strlist *lines)
{
	const cJSON *reasons = json_get(report, "not_tried");
	struct strlist told = { 0 };

	json_foreach(first, cJSON_IsObject(reasons) ? reasons : NULL) {
		struct buf names = { 0 };

		if (!cJSON_IsString(first) || strlist_has(&told, first->valuestring))
			continue;
		for (const cJSON *entry = first; entry; entry = entry->next) {
			if (text_equal(cJSON_GetStringValue(entry), first->valuestring)) {
				buf_separate(&names, ", ");
				buf_adds(&names, entry->string);
			}
		}
		strlist_add(&told, first->valuestring);
		buf_addf(&names, ": %s", first->valuestring);
		strlist_take(lines, buf_detach(&names));
	}
	strlist_release(&told);
}

static char *phrase_bare_verdict(const cJSON *report, enum verdict *tone)
{
	const char *verdict = json_string(report, "verdict");
	int fixes = cJSON_GetArraySize(json_get(report, "fixes"));

	*tone = text_equal(verdict, "fixed")             ? VERDICT_PASS
	        : text_equal(verdict, "no-flag-matters") ? VERDICT_FAIL
	                                                 : VERDICT_INCONCLUSIVE;
	if (*tone == VERDICT_PASS)
		return phrase_fixed(report, fixes);
	if (*tone == VERDICT_FAIL) {
		char *tried = phrase_list(json_array(report, "cleared"), ", ");
		char *text = xasprintf("no flag matters among those tried (%s): %s", tried,
		                       never_passed_or_restarted(report)
		                               ? "every trial failed, but a restart was not tried"
		                               : "none accounts for most of the failures");

		free(tried);
		return text;
	}
	if (text_equal(verdict, "cured-by-restart"))
		return xstrdup("a restart cures it: no flag was shown to matter");
	if (text_equal(verdict, "not-reproduced"))
		return xstrdup("not reproduced: the failure rate is below 5% (95% sure)");
	return xasprintf("inconclusive: %s%s", explain_inconclusive(report),
	                 fixes ? ", but what follows is proved" : "");
}

static const char *greedy_doubt(const cJSON *report)
{
	return json_true(report, "may_be_greedy") ? "; but this may rest on one observation" : "";
}

char *phrase_bisect_verdict(const cJSON *report, enum verdict *tone)
{
	char *bare = phrase_bare_verdict(report, tone);
	char *text = xasprintf("%s%s", bare, greedy_doubt(report));

	free(bare);
	return text;
}

char *phrase_bisect(const cJSON *report)
{
	const cJSON *fixes = json_array(report, "fixes");
	enum verdict tone;
	char *verdict = phrase_bare_verdict(report, &tone);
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
	add_exceptions(&text, report);
	buf_adds(&text, greedy_doubt(report));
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
