/* The HTML report: one page that runs no script and fetches nothing. */
#include <stdlib.h>

#include "base/bundled.h"
#include "base/text.h"
#include "base/units.h"
#include "report/html_parts.h"
#include "report/phrase.h"
#include "run/summary.h"

enum { MOST_ROWS = 200, MOST_SCENARIOS = 40, MOST_COMPARED = 40, MOST_DIFFERENCES = 12 };

static const char *const verdict_titles[] = {
	[VERDICT_PASS] = "Passed",
	[VERDICT_FAIL] = "Failed",
	[VERDICT_INCONCLUSIVE] = "Inconclusive",
	[VERDICT_ERROR] = "Could not test",
};

/* To be freed. */
static char *outcome(const struct stored_run *run)
{
	const struct summary *s = &run->summary;
	enum verdict verdict = summary_verdict(s);

	if (run->bisect)
		return phrase_sentence(run->bisect->verdict);
	return xasprintf("%s%s: %s of %s trial%s failed.", verdict_titles[verdict],
	                 s->gated && verdict <= VERDICT_FAIL ? " the gate" : "",
	                 format_count(s->totals.failed).s, format_count(s->totals.trials).s,
	                 plural(s->totals.trials));
}

static bool leads_with_failure(const struct stored_run *run, const struct opening *opening)
{
	return opening->mode != MODE_OK && stored_run_verdict(run) == VERDICT_FAIL;
}

/* A bisect that has found a fix has changed nothing, so it too is headed by its failure. */
static char *headline(const struct stored_run *run, enum verdict *tone)
{
	struct opening opening = phrase_opening(run);
	char *text = leads_with_failure(run, &opening) ? xstrdup(mode_text(opening.mode, "meaning"))
	                                               : outcome(run);

	*tone = run->bisect && !leads_with_failure(run, &opening) ? run->bisect->tone
	                                                          : stored_run_verdict(run);
	opening_release(&opening);
	return text;
}

static void add_opening(struct buf *out, const struct stored_run *run)
{
	struct opening opening = phrase_opening(run);

	if (leads_with_failure(run, &opening)) {
		char *result = run->bisect || run->summary.gated ? outcome(run) : NULL;

		html_element_take(out, "p class=lead",
		                  xasprintf("%s %s", opening.how_often, text_or(result, "")));
		free(result);
	} else if (opening.how_often) {
		html_element_take(
			out, "p class=lead",
			xasprintf("%s %s", mode_text(opening.mode, "meaning"), opening.how_often));
	}
	if (opening.to_do)
		html_element(out, "p class=lead", opening.to_do);
	opening_release(&opening);
}

static void add_server(struct buf *out, const struct summary *s)
{
	const struct server_record *server = &s->dir->manifest.server;
	const char *version = server->version;

	/* Reached by its URL, `qwendiag sim` gives itself away only by its version. */
	if (server->simulated || text_equal(version, "simulated")) {
		buf_adds(out, "<p class=simulated>Built-in simulation, not a real server</p>\n");
		return;
	}
	html_element_take(out, "p class=server",
	                  xasprintf("%s%s%s · %s · %s", phrase_dialect(server), version ? " " : "",
	                            version ? version : "", text_or(server->model, "any model"),
	                            text_or(server->url, "")));
}

static void add_header(struct buf *out, const struct stored_run *run)
{
	const struct summary *s = &run->summary;
	const struct manifest *manifest = &run->dir.manifest;
	enum verdict tone;
	char *title = headline(run, &tone), *rescue = phrase_rescue(s, &s->totals);

	buf_addf(out, "<header class=%s>", verdict_name(tone));
	html_element_take(out, "p class=note",
	                  xasprintf("qwendiag %s · %s · %.10s", text_or(manifest->command, "run"),
	                            run->label, text_or(manifest->started, "")));
	html_element_take(out, "h1 class=verdict", title);
	add_opening(out, run);
	if (s->totals.ended_early)
		html_element_take(out, "p", phrase_ended_early(s, &s->totals));
	if (rescue)
		html_element_take(out, "p", xasprintf("These are first attempts; %s.", rescue));
	free(rescue);
	add_server(out, s);
	if (run->bisect) {
		char *names = strlist_join(&run->bisect->scenarios, ", ");

		html_element_take(out, "p class=note", xasprintf("Scenarios played: %s", names));
		free(names);
	}

	char *streams = phrase_streams(s->settings), *servers = phrase_servers(s);

	buf_addf(out, "<p class=note>%s prompt and %s output tokens in %s · %s</p>\n</header>\n",
	         format_count(s->totals.prompt_tokens).s, format_count(s->totals.output_tokens).s,
	         format_seconds(summary_seconds(s)).s, streams);
	free(streams);
	if (servers)
		html_element_take(out, "p class=note", servers);
	if (phrase_stop(s))
		html_element_take(out, "p class=warning",
		                  xasprintf("Not finished: %s", phrase_stop(s)));
}

/* The rows to show, in their order. If there is no room for all, failing ones are preferred. */
struct shortlist {
	const struct row **rows;
	size_t count;
};

static struct shortlist shortlist(const struct summary *s, size_t room)
{
	struct shortlist list = { xcalloc(room, sizeof(const struct row *)) };
	size_t spare = room;

	for (size_t i = 0; i < s->count && spare; i++)
		spare -= s->rows[i].totals.failed > 0;
	for (size_t i = 0; i < s->count && list.count < room; i++) {
		if (!s->rows[i].totals.failed && !spare)
			continue;
		spare -= !s->rows[i].totals.failed;
		list.rows[list.count++] = &s->rows[i];
	}
	return list;
}

static void add_findings(struct buf *out, const struct summary *s, const struct row *row)
{
	if (row_skipped(row))
		html_element_take(out, "p class=note", xasprintf("Skipped: %s", row_skipped(row)));
	if (s->gated && row->outcomes.len) {
		char *why = gating_explain(s, row);
		enum verdict verdict = row_verdict(s, row);

		buf_addf(out, "<p class=\"gate %s\"><b class=verdict>%s:</b> ",
		         verdict_name(verdict), verdict_name(verdict));
		html_text(out, why);
		buf_adds(out, "</p>\n");
		free(why);
	}
	if (row->totals.ended_early)
		html_element_take(out, "p class=warning", phrase_ended_early(s, &row->totals));
	if (row_may_be_copies(row))
		html_element(out, "p class=warning", PHRASE_COPIES);
}

static void add_rates(struct buf *out, const struct summary *s, struct shortlist list)
{
	double axis = 0;

	if (!list.count)
		return;
	for (size_t i = 0; i < list.count; i++)
		axis = plot_widen(axis, rate_of_row(s, list.rows[i]));
	buf_addf(out, "<section class=rates><h2>Failure rate by %s</h2>\n",
	         s->rows->sweep ? "configuration" : "scenario");
	plot_begin(out, axis);
	for (size_t i = 0; i < list.count; i++) {
		plot_row_begin(out, axis, list.rows[i]->title, s, list.rows[i]);
		add_findings(out, s, list.rows[i]);
		plot_line_end(out);
	}
	plot_end(out,
	         s->gated ? "The dot is the rate seen, and a dashed line the gate's limit. Each "
	                    "end of a bar is 95% sure, wherever the gate stopped."
	                  : "The dot is the rate seen, and the bar its 95% interval.");
	html_left_out(out, s->count - list.count, "row");
	buf_adds(out, "</section>\n");
}

static void add_order(struct buf *out, const struct summary *s, struct shortlist list)
{
	if (!s->totals.failed)
		return;
	buf_adds(out, "<section class=order><h2>Failures in trial order</h2>\n");
	for (size_t i = 0; i < list.count; i++) {
		const struct row *row = list.rows[i];
		char *cluster = trend_describe(row);

		if (row->totals.failed)
			plot_strip(out, row->title, s, &row->outcomes);
		if (cluster)
			html_element_take(out, "p class=warning", cluster);
	}
	plot_strip_key(out);
	buf_adds(out, "</section>\n");
}

static void add_meanings(struct buf *out, const struct summary *s)
{
	if (s->totals.modes[MODE_OK] == s->totals.trials + s->totals.ended_early)
		return;
	buf_adds(out, "<section class=meanings><h2>What went wrong</h2>\n<dl>\n");
	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		bool fails = summary_counts_as_failure(s, mode);

		if (!s->totals.modes[mode])
			continue;
		buf_addf(out, "<dt>%s ×%s</dt><dd>", modes[mode].name,
		         format_count(s->totals.modes[mode]).s);
		html_text(out, mode_text(mode, "meaning"));
		html_element(out, "div class=note",
		             fails ? mode_text(mode, "advice") : "Not counted as a failure.");
		buf_adds(out, "</dd>\n");
	}
	buf_adds(out, "</dl></section>\n");
}

static void add_compared_rows(struct buf *out, const struct scenario_comparison *c)
{
	size_t count = MIN(c->count, MOST_COMPARED);
	double axis = 0;

	for (const struct compared_row *entry = c->rows; entry < c->rows + count; entry++)
		axis = plot_widen(axis, rate_of_row(entry->summary, entry->row));
	plot_begin(out, axis);
	for (const struct compared_row *entry = c->rows; entry < c->rows + count; entry++) {
		plot_row_begin(out, axis, entry->label, entry->summary, entry->row);
		plot_line_end(out);
	}
	plot_end(out, NULL);
	html_left_out(out, c->count - count, "row");
}

static void add_differences(struct buf *out, const struct scenario_comparison *c)
{
	size_t count = MIN(c->difference_count, MOST_DIFFERENCES);

	if (c->scenario_differs)
		buf_adds(out,
		         "<p class=warning>The scenario itself differs between these runs.</p>\n");
	for (size_t i = 0; i < MIN(c->count, MOST_COMPARED); i++)
		if (c->rows[i].caveat)
			html_element_take(out, "p class=warning",
			                  xasprintf("%s: %s", c->rows[i].label, c->rows[i].caveat));
	if (!count) {
		buf_adds(out, "<p>No difference is beyond chance.</p>\n");
		return;
	}
	buf_adds(out, "<p>Real differences (95% sure, all together):</p>\n<ul>\n");
	for (size_t i = 0; i < count; i++)
		html_element_take(out, "li", difference_describe(c, &c->differences[i]));
	buf_adds(out, "</ul>\n");
	html_left_out(out, c->difference_count - count, "difference");
}

/* A lone run's rates stand just above, so only several runs need plots here. */
static void add_comparison(struct buf *out, const struct run_set *set)
{
	const struct comparison *comparison = &set->comparison;
	size_t count = MIN(comparison->count, MOST_SCENARIOS);

	if (!count)
		return;
	buf_adds(out, "<section class=comparison><h2>Which differences are real</h2>\n");
	for (const struct scenario_comparison *c = comparison->scenarios;
	     c < comparison->scenarios + count; c++) {
		html_element(out, "h3", c->scenario);
		if (set->count > 1)
			add_compared_rows(out, c);
		add_differences(out, c);
	}
	html_left_out(out, comparison->count - count, "scenario");
	buf_adds(out, "</section>\n");
}

static void add_next(struct buf *out, const struct stored_run *run)
{
	const char *command = run->bisect ? run->bisect->next : NULL;

	if (!run->advice.count && !command)
		return;
	buf_adds(out, "<section class=next><h2>What to try next</h2>\n");
	for (size_t i = 0; i < run->advice.count; i++) {
		html_element(out, "h4", run->advice.steps[i].reason);
		html_element(out, "pre", run->advice.steps[i].command);
	}
	if (command)
		html_element(out, "pre", command);
	buf_adds(out, "</section>\n");
}

static void add_run(struct buf *out, const struct run_set *set, const struct stored_run *run)
{
	const struct summary *s = &run->summary;

	buf_adds(out, "<article>\n");
	add_header(out, run);
	if (run->bisect) {
		html_bisect(out, run->bisect, set->count);
	} else {
		struct shortlist list = shortlist(s, MAX(MOST_ROWS / set->count, 1));

		add_rates(out, s, list);
		if (set->count == 1)
			add_comparison(out, set);
		add_order(out, s, list);
		free(list.rows);
	}
	html_depth(out, s, set->count);
	add_meanings(out, s);
	html_transcripts(out, s, set->count);
	add_next(out, run);
	buf_adds(out, "</article>\n");
}

/* To be freed. */
static char *overview_headline(const struct run_set *set)
{
	int64_t real = 0;

	for (size_t i = 0; i < set->comparison.count; i++)
		real += (int64_t)set->comparison.scenarios[i].difference_count;
	if (!set->comparison.count)
		return xasprintf("%zu runs that share no scenario", set->count);
	if (!real)
		return xasprintf("%zu runs, and no difference beyond chance", set->count);
	return xasprintf("%zu runs, with %s real difference%s", set->count, format_count(real).s,
	                 plural(real));
}

static void add_overview(struct buf *out, const struct run_set *set)
{
	buf_adds(out, "<header><p class=note>qwendiag report</p>\n");
	html_element_take(out, "h1", overview_headline(set));
	buf_adds(out, "</header>\n<section class=runs><dl>\n");
	for (const struct stored_run *run = set->runs; run < set->runs + set->count; run++) {
		enum verdict tone;
		char *title = headline(run, &tone);

		html_element(out, "dt", run->label);
		buf_addf(out, "<dd class=%s>", verdict_name(tone));
		html_element_take(out, "div class=verdict", title);
		add_server(out, &run->summary);
		buf_adds(out, "</dd>\n");
	}
	buf_adds(out, "</dl></section>\n");
	add_comparison(out, set);
}

void render_html(struct buf *out, const struct run_set *set)
{
	enum verdict tone;
	char *title = set->count > 1 ? overview_headline(set) : headline(set->runs, &tone);

	buf_adds(out, "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
	              "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
	              "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
	              "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n");
	html_element_take(out, "title", xasprintf("%s · qwendiag", title));
	buf_addf(out, "<style>\n%s</style>\n", (const char *)bundled_styles[0].data);
	buf_adds(out, "</head>\n<body>\n");
	if (set->count > 1)
		add_overview(out, set);
	for (size_t i = 0; i < set->count; i++)
		add_run(out, set, &set->runs[i]);
	buf_adds(out, "</body>\n</html>\n");
	free(title);
}
