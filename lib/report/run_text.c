/* Runs as text. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/phrase.h"
#include "report/report.h"
#include "report/streams.h"
#include "run/share.h"
#include "stats/interval.h"

enum { STRIP_MAX = 40, LABEL_COLUMN = 8, COUNT_COLUMN = 21, DETAIL_INDENT = 6 };

void report_server(struct page *page, const struct server_record *server)
{
	const char *version = server->version, *api = server->api ? server->api->title : NULL;

	if (server->simulated) {
		page_add(page, COLOUR_YELLOW, "Built-in simulation, not a real server%s%s\n",
		         api ? " · " : "", text_or(api, ""));
		return;
	}
	page_add(page, COLOUR_BOLD, "%s%s", phrase_dialect(server), version ? " " : "");
	page_add_line(page, COLOUR_BOLD, version ? version : "");
	page_add(page, COLOUR_PLAIN, " · ");
	page_add_line(page, COLOUR_PLAIN, text_or(server->model, "any model"));
	page_add(page, COLOUR_PLAIN, " · ");
	page_add_line(page, COLOUR_PLAIN, text_or(server->url, ""));
	page_add(page, COLOUR_PLAIN, "%s%s\n", api ? " · " : "", text_or(api, ""));
}

void report_rate_interval(struct page *page, int64_t failed, int64_t trials)
{
	struct interval interval = wilson_interval(failed, trials);
	struct figure low = format_percent(interval.low);

	page_add(page, failed ? COLOUR_RED : COLOUR_GREEN, "%lld/%lld failed", (long long)failed,
	         (long long)trials);
	page_add(page, COLOUR_PLAIN, " · %s (95%%: %.*s–%s)",
	         format_percent((double)failed / (double)MAX(trials, 1)).s, (int)strlen(low.s) - 1,
	         low.s, format_percent(interval.high).s);
}

void report_row_rate(struct page *page, const struct row *row, int64_t failed)
{
	if (!row->totals.trials)
		page_add(page, COLOUR_YELLOW, "every trial ended early");
	else if (row_has_rate(row))
		report_rate_interval(page, failed, row->totals.trials);
	else
		page_add(page, failed ? COLOUR_RED : COLOUR_YELLOW, "%lld/%lld failed",
		         (long long)failed, (long long)row->totals.trials);
}

static void report_rate(struct page *page, const struct row *row)
{
	int64_t trials = row->totals.trials;

	if (row->totals.failed || !row_has_rate(row)) {
		report_row_rate(page, row, row->totals.failed);
		return;
	}

	/* The bound is rounded up, so that it still holds. */
	double bound = clean_bound(trials), step = bound >= 0.1 ? 100 : bound >= 0.001 ? 1000 : 1e6;

	page_add(page, COLOUR_GREEN, "0/%lld failed", (long long)trials);
	page_add(page, COLOUR_PLAIN, " · below %s (95%% sure)",
	         format_percent(ceil(bound * step) / step).s);
}

void report_tail(struct page *page, int indent, const char *tail)
{
	size_t len = strlen(tail), room = (size_t)MAX(page->width - indent - 2, 10);
	const char *start = tail + len;

	if (text_is_blank(tail, len))
		return;
	while (start > tail && room--)
		start = tail + utf8_floor(tail, (size_t)(start - tail) - 1);
	page_pad(page, indent);
	page_add(page, COLOUR_DIM, "%s", start > tail ? "…" : "");
	page_add_line(page, COLOUR_DIM, start);
	page_add(page, COLOUR_RED, "▌");
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_range(struct buf *text, struct range range)
{
	buf_adds(text, format_count(range.low).s);
	if (range.high > range.low)
		buf_addf(text, "–%s", format_count(range.high).s);
}

static void add_reasons(struct buf *text, const struct finish_reasons *reasons)
{
	if (reasons->count == 1 && text_equal(reasons->items->name, FINISH_CUT_SHORT)) {
		buf_adds(text, "cut short by qwendiag");
		return;
	}
	buf_adds(text, "finish_reason");
	for (size_t i = 0; i < reasons->count; i++) {
		buf_addf(text, "%s %s", i ? "," : "", reasons->items[i].name);
		if (reasons->count > 1)
			buf_addf(text, " ×%lld", (long long)reasons->items[i].count);
	}
}

static void report_circumstances(struct page *page, const struct group *group)
{
	struct buf text = { 0 };

	add_reasons(&text, &group->finish_reasons);
	buf_adds(&text, " · after ");
	add_range(&text, group->output_tokens);
	buf_addf(&text, " token%s · turn ", plural(group->output_tokens.high));
	add_range(&text, group->turn);
	if (group->step.high > 1) {
		buf_adds(&text, ", step ");
		add_range(&text, group->step);
	}
	buf_adds(&text, " · context ");
	add_range(&text, group->prompt_tokens);
	page_wrap(page, COLOUR_PLAIN, COUNT_COLUMN + 7, text.data);
	buf_release(&text);
}

static void report_group(struct page *page, const struct summary *s, enum mode mode,
                         const struct group *group)
{
	const struct trial *example = &group->example;
	bool fails = summary_counts_as_failure(s, mode);

	page_add(page, fails ? COLOUR_RED : COLOUR_YELLOW, "  %s", modes[mode].name);
	page_pad(page, COUNT_COLUMN);
	page_add(page, COLOUR_BOLD, "%4lld", (long long)group->count);
	if (mode == MODE_WRONG_ANSWER && !fails) {
		char *why = xasprintf("not a server failure: %s", example->finding.evidence);

		page_wrap(page, COLOUR_DIM, COUNT_COLUMN + 7, why);
		free(why);
		return;
	}
	report_circumstances(page, group);
	report_tail(page, DETAIL_INDENT, example->finding.tail);

	char *text = xasprintf("%s%s Trial %lld: %s%s", mode_text(mode, "meaning"),
	                       fails ? "" : " --fail-on leaves it out.", (long long)example->number,
	                       example->finding.evidence,
	                       text_ends(example->finding.evidence, ".") ? "" : ".");

	page_wrap(page, COLOUR_PLAIN, DETAIL_INDENT, text);
	free(text);
}

static void report_strip(struct page *page, const struct summary *s, const struct row *row)
{
	if (row->outcomes.len > STRIP_MAX)
		return;
	for (int64_t number = 1; number <= (int64_t)row->outcomes.len; number++) {
		enum mode mode = row_outcome(row, number);

		if (mode == MODE_COUNT)
			page_add(page, COLOUR_PLAIN, " ");
		else if (summary_counts_as_failure(s, mode))
			page_add(page, COLOUR_RED, "✗");
		else if (summary_ends_early(s, mode))
			page_add(page, COLOUR_YELLOW, "?");
		else
			page_add(page, COLOUR_DIM, "·");
	}
	page_add(page, COLOUR_PLAIN, "   ");
}

/* Commonest first, with what does not fail the run last. */
static enum mode next_mode(const struct summary *s, const struct row *row, mode_set shown)
{
	enum mode best = MODE_OK;
	int64_t top = 0;

	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		int64_t count = row->totals.modes[mode];
		int64_t rank = count + (summary_counts_as_failure(s, mode) ? TRIALS_MAX : 0);

		if (count && !(shown & MODE_BIT(mode)) && rank > top) {
			top = rank;
			best = mode;
		}
	}
	return best;
}

enum colour report_colour(enum verdict verdict)
{
	return verdict == VERDICT_PASS   ? COLOUR_GREEN
	       : verdict == VERDICT_FAIL ? COLOUR_RED
	                                 : COLOUR_YELLOW;
}

/* A gate stops when the count looks right, so only bounds that allow for that are honest. */
static void report_gated_rate(struct page *page, const struct summary *s, const struct row *row)
{
	struct interval bounds = row_bounds(s, row);
	enum verdict verdict = row_verdict(s, row);
	char *why = gating_explain(s, row);

	if (row_has_rate(row)) {
		page_add(page, row->totals.failed ? COLOUR_RED : COLOUR_GREEN, "%lld/%lld failed",
		         (long long)row->totals.failed, (long long)row->totals.trials);
		page_add(page, COLOUR_PLAIN, " · between %s and %s (each 95%% sure)",
		         format_percent(bounds.low).s, format_percent(bounds.high).s);
	} else {
		report_row_rate(page, row, row->totals.failed);
	}
	page_add(page, COLOUR_PLAIN, "\n");
	page_add(page, report_colour(verdict), "  %s: ", verdict_name(verdict));
	page_wrap(page, COLOUR_PLAIN, 2, why);
	free(why);
}

static void report_caveats(struct page *page, const struct summary *s, const struct row *row)
{
	char *caveats = phrase_caveats(s, row);

	if (row_skipped(row)) {
		page_add(page, COLOUR_YELLOW, "  the rest was skipped: ");
		page_wrap(page, COLOUR_YELLOW, 2, row_skipped(row));
	}
	if (caveats)
		page_wrap(page, COLOUR_YELLOW, 2, caveats);
	free(caveats);
}

static void report_rescue(struct page *page, const struct settings *settings, const struct row *row)
{
	const struct totals *totals = &row->totals;

	if (settings->recovers_calls) {
		char *recovered = phrase_recovered(totals);

		page_label(page, COUNT_COLUMN, "  recovered");
		page_add(page, COLOUR_PLAIN, "%s\n", recovered);
		free(recovered);
	}
	page_pad(page, 2);
	page_label(page, COUNT_COLUMN, phrase_after_rescue(settings));
	report_row_rate(page, row, totals->failed_after_rescue);
	if (settings->nudges)
		page_add(page, COLOUR_PLAIN, " · %s nudge%s", format_count(totals->nudges).s,
		         plural(totals->nudges));
	page_add(page, COLOUR_PLAIN, "\n");
}

static void report_depths(struct page *page, const struct totals *totals)
{
	for (int bin = 0; bin < DEPTH_RANGES; bin++) {
		int64_t limit = (int64_t)SHALLOWEST_BIN << bin;

		if (!totals->trials_at[bin])
			continue;
		page_add(page, COLOUR_PLAIN, "  context %s%s%s", format_size(bin ? limit / 2 : 0).s,
		         bin + 1 < DEPTH_RANGES ? "–" : "+",
		         bin + 1 < DEPTH_RANGES ? format_size(limit).s : "");
		page_pad(page, COUNT_COLUMN);
		report_rate_interval(page, totals->failed_at[bin], totals->trials_at[bin]);
		page_add(page, COLOUR_PLAIN, "\n");
	}
}

static void report_row(struct page *page, const struct summary *s, const struct row *row,
                       int name_width)
{
	mode_set shown = 0;

	page_add(page, COLOUR_PLAIN, "\n");
	page_add_line(page, COLOUR_BOLD, row->title);
	page_pad(page, name_width);
	if (!row->outcomes.len) {
		char *why = xasprintf("skipped: %s", row_skipped(row) ? row_skipped(row) : "");

		page_wrap(page, COLOUR_YELLOW, name_width,
		          row_skipped(row) ? why : "no trial finished");
		free(why);
		return;
	}
	report_strip(page, s, row);
	if (s->gated) {
		report_gated_rate(page, s, row);
	} else {
		report_rate(page, row);
		page_add(page, COLOUR_PLAIN, "\n");
	}
	for (enum mode mode; (mode = next_mode(s, row, shown)) != MODE_OK; shown |= MODE_BIT(mode))
		report_group(page, s, mode, row->groups[mode]);
	if (summary_is_of_traffic(s))
		report_depths(page, &row->totals);
	if (phrase_after_rescue(s->settings))
		report_rescue(page, s->settings, row);
	report_caveats(page, s, row);
}

static void report_servers(struct page *page, const struct summary *s)
{
	char *servers = phrase_servers(s);

	if (servers) {
		page_label(page, LABEL_COLUMN, "servers");
		page_wrap(page, share_odd_slot(s) < 0 ? COLOUR_PLAIN : COLOUR_YELLOW, LABEL_COLUMN,
		          servers);
	}
	free(servers);
}

static void report_footer(struct page *page, const struct summary *s, const struct advice *advice)
{
	const struct totals *totals = &s->totals;
	int64_t unfinished = s->dir->manifest.unfinished_tokens + s->surplus_tokens;
	const char *stop = phrase_stop(s);
	struct buf reasons = { 0 };
	int64_t rechecking = 0;

	for (size_t i = 0; i < s->dir->manifest.recheck_count; i++)
		rechecking += s->dir->manifest.rechecks[i].tokens;
	page_add(page, COLOUR_PLAIN, "\n");
	if (s->gated) {
		page_label(page, LABEL_COLUMN, "gate");
		page_add(page, report_colour(summary_verdict(s)), "%s\n",
		         verdict_name(summary_verdict(s)));
	}
	if (!s->gated && !stop && summary_verdict(s) == VERDICT_ERROR) {
		page_label(page, LABEL_COLUMN, "result");
		page_add(page, COLOUR_YELLOW, "could not test: too many trials ended early\n");
	}
	if (stop) {
		page_label(page, LABEL_COLUMN, "stopped");
		page_wrap(page, COLOUR_YELLOW, LABEL_COLUMN, stop);
	}
	if (totals->trials) {
		add_reasons(&reasons, &totals->finish_reasons);
		page_label(page, LABEL_COLUMN, "ended");
		page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, reasons.data);
		buf_release(&reasons);
	}
	if (!summary_is_of_traffic(s))
		report_streams(page, LABEL_COLUMN, s->settings);
	report_servers(page, s);
	page_label(page, LABEL_COLUMN, "used");
	page_add(page, COLOUR_PLAIN, "%s prompt and %s output tokens in %s",
	         format_count(totals->prompt_tokens).s, format_count(totals->output_tokens).s,
	         format_seconds(summary_seconds(s)).s);
	if (rechecking)
		page_add(page, COLOUR_PLAIN, ", and %s on rechecking the server",
		         format_count(rechecking).s);
	if (unfinished)
		page_add(page, COLOUR_PLAIN, ", and %s on unfinished trials",
		         format_count(unfinished).s);
	page_add(page, COLOUR_PLAIN, "\n");
	report_queue(page, LABEL_COLUMN, &s->dir->manifest);
	page_label(page, LABEL_COLUMN, "saved");
	page_add_line(page, COLOUR_PLAIN, s->dir->path);
	page_add(page, COLOUR_PLAIN, "\n");
	for (size_t i = 0; i < advice->count; i++) {
		page_label(page, LABEL_COLUMN, i ? "" : "next");
		page_add(page, COLOUR_DIM, "# %s", advice->steps[i].reason);
		page_add(page, COLOUR_PLAIN, "\n%*s%s\n", LABEL_COLUMN, "",
		         advice->steps[i].command);
	}
}

/* A sweep's table has the counts, so a row is spelled out only if it shows something new. */
static bool is_in_table(const struct row *row, const struct comparison *comparison, mode_set *shown)
{
	mode_set before = *shown;

	for (enum mode mode = 0; mode < MODE_SETUP_ERROR; mode++)
		*shown |= row->groups[mode] ? MODE_BIT(mode) : 0;
	return row->sweep && comparison_has(comparison, row) && *shown == before &&
	       !row_skipped(row);
}

static void report_run(struct page *page, const struct summary *s, const struct advice *advice,
                       const struct comparison *comparison)
{
	int name_width = LABEL_COLUMN;
	mode_set shown = 0;

	report_server(page, &s->dir->manifest.server);
	for (size_t i = 0; i < s->count; i++)
		name_width = MAX(name_width, (int)MIN(strlen(s->rows[i].title), STRIP_MAX) + 3);
	for (const struct row *row = s->rows; row < s->rows + s->count; row++)
		if (!is_in_table(row, comparison, &shown))
			report_row(page, s, row, name_width);
	if (!s->count)
		page_add(page, COLOUR_YELLOW, "\nNo chat completion passed through.\n");
	report_comparison(page, comparison);
	report_footer(page, s, advice);
}

static void add_caveats(struct page *page, const struct summary *s, const struct row *row)
{
	char *caveats = phrase_caveats(s, row);

	if (!caveats)
		return;
	page_add(page, COLOUR_YELLOW, "  ");
	page_add_line(page, COLOUR_YELLOW, row->title);
	page_add(page, COLOUR_YELLOW, ": ");
	page_wrap(page, COLOUR_YELLOW, 2, caveats);
	free(caveats);
}

static void add_runs(struct page *page, const struct run_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		page_add_line(page, COLOUR_BOLD, set->runs[i].label);
		page_add(page, COLOUR_PLAIN, ": ");
		report_server(page, &set->runs[i].dir.manifest.server);
		if (!summary_is_of_traffic(&set->runs[i].summary))
			report_streams(page, LABEL_COLUMN, &set->runs[i].dir.manifest.settings);
		report_servers(page, &set->runs[i].summary);
		for (const struct row *row = set->runs[i].summary.rows;
		     row < set->runs[i].summary.rows + set->runs[i].summary.count; row++) {
			if (!row->outcomes.len || comparison_has(&set->comparison, row))
				continue;
			page_add(page, COLOUR_PLAIN, "  only here: ");
			page_add_line(page, COLOUR_PLAIN, row->title);
			page_add(page, COLOUR_PLAIN, "  ");
			report_row_rate(page, row, row->totals.failed);
			page_add(page, COLOUR_PLAIN, "\n");
			add_caveats(page, &set->runs[i].summary, row);
		}
	}
	if (!set->comparison.count)
		page_add(page, COLOUR_YELLOW,
		         "\nThese runs share no scenario, so there is nothing to compare.\n");
	report_comparison(page, &set->comparison);
}

void report_runs_text(struct page *page, const struct run_set *set)
{
	if (set->count > 1)
		add_runs(page, set);
	else if (set->runs->bisect)
		report_bisect_text(page, set->runs);
	else
		report_run(page, &set->runs->summary, &set->runs->advice, &set->comparison);
}
