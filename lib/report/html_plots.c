/* The two kinds of plot: rates with their intervals, and trials in order. */
#include <math.h>

#include "base/units.h"
#include "report/html_parts.h"

enum {
	AXIS_STEPS = 5, /* as many as the style sheet draws */
	MOST_CELLS = 120,
	BINS = 60,
	LOWEST_BAR_PERCENT = 5, /* so that one failure among thousands still shows */
};

struct rate rate_of_counts(int64_t failed, int64_t trials)
{
	trials = MAX(trials, 0);
	failed = MIN(MAX(failed, 0), trials);
	return (struct rate){ failed, trials, wilson_interval(failed, trials) };
}

struct rate rate_of_row(const struct summary *s, const struct row *row)
{
	struct rate rate = rate_of_counts(row->totals.failed, row->totals.trials);

	rate.bounds = row_bounds(s, row);
	if (s->gated)
		rate.limit = row->gate.rule.limit;
	return rate;
}

double plot_widen(double axis, struct rate rate)
{
	static const double ends[] = { 0.01, 0.05, 0.1, 0.25, 0.5 };
	double needed = rate.trials ? fmax(axis, fmax(rate.bounds.high, rate.limit)) : axis;

	for (size_t i = 0; i < ARRAY_LEN(ends); i++)
		if (needed <= ends[i])
			return ends[i];
	return 1;
}

void plot_begin(struct buf *out, double axis)
{
	buf_adds(out, "<figure><div class=axis aria-hidden=true><div class=ticks>");
	for (int i = 0; i <= AXIS_STEPS; i++)
		buf_addf(out, "<span>%g%%</span>", 100 * axis * i / AXIS_STEPS);
	buf_adds(out, "</div></div>\n");
}

static void add_rate(struct buf *out, double axis, struct rate rate)
{
	double point = (double)rate.failed / (double)rate.trials, scale = 100 / axis;

	buf_addf(out,
	         "<span class=figures>%s/%s · <b>%s</b> <small>(%s–%s)</small></span>\n"
	         "<div class=\"track %s\" aria-hidden=true>"
	         "<i class=bounds style=\"left:%.1f%%;width:%.1f%%\"></i>",
	         format_count(rate.failed).s, format_count(rate.trials).s, format_percent(point).s,
	         format_percent(rate.bounds.low).s, format_percent(rate.bounds.high).s,
	         rate.failed ? "fail" : "pass", rate.bounds.low * scale,
	         (rate.bounds.high - rate.bounds.low) * scale);
	if (rate.limit > 0)
		buf_addf(out, "<i class=limit style=\"left:%.1f%%\"></i>", rate.limit * scale);
	buf_addf(out, "<i class=point style=\"left:%.1f%%\"></i></div>\n", point * scale);
}

void plot_line_begin(struct buf *out, double axis, const char *label, struct rate rate)
{
	buf_adds(out, "<div class=line>");
	html_element(out, "span class=label", label);
	if (rate.trials && rate.bounds.low == 0 && rate.bounds.high == 1)
		buf_addf(out, "<span class=figures>%s/%s · no rate</span>\n",
		         format_count(rate.failed).s, format_count(rate.trials).s);
	else if (rate.trials)
		add_rate(out, axis, rate);
	else
		buf_adds(out, "<span class=figures>no trials</span>\n");
}

void plot_line_end(struct buf *out)
{
	buf_adds(out, "</div>\n");
}

void plot_end(struct buf *out, const char *caption)
{
	if (caption)
		html_element(out, "figcaption", caption);
	buf_adds(out, "</figure>\n");
}

void plot_modes(struct buf *out, const int64_t counts[MODE_COUNT])
{
	struct buf list = { 0 };

	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (counts[mode])
			buf_addf(&list, "<span>%s ×%s</span> ", modes[mode].name,
			         format_count(counts[mode]).s);
	if (list.len)
		buf_addf(out, "<p class=modes>%s</p>\n", list.data);
	buf_release(&list);
}

void plot_row_begin(struct buf *out, double axis, const char *label, const struct summary *s,
                    const struct row *row)
{
	plot_line_begin(out, axis, label, rate_of_row(s, row));
	plot_modes(out, row->totals.modes);
}

static enum mode outcome_at(const struct buf *outcomes, size_t index)
{
	return (enum mode)outcomes->data[index];
}

static void add_cells(struct buf *out, const struct summary *s, const struct buf *outcomes)
{
	buf_adds(out, "<div class=strip>");
	for (size_t i = 0; i < outcomes->len; i++) {
		enum mode mode = outcome_at(outcomes, i);

		if (mode == MODE_COUNT)
			buf_adds(out, "<i class=n title=unfinished></i>");
		else if (summary_counts_as_failure(s, mode))
			buf_addf(out, "<i class=x title=\"%zu: %s\"></i>", i + 1, modes[mode].name);
		else if (summary_ends_early(s, mode))
			buf_addf(out, "<i class=n title=\"%zu: %s\"></i>", i + 1, modes[mode].name);
		else if (mode != MODE_OK)
			buf_addf(out, "<i class=w title=\"%zu: %s\"></i>", i + 1, modes[mode].name);
		else
			buf_adds(out, "<i class=o></i>");
	}
	buf_adds(out, "</div>");
}

static void add_bins(struct buf *out, const struct summary *s, const struct buf *outcomes)
{
	size_t size = (outcomes->len + BINS - 1) / BINS;

	buf_adds(out, "<div><div class=bins>");
	for (size_t from = 0; from < outcomes->len; from += size) {
		size_t to = MIN(from + size, outcomes->len), failed = 0, ended = 0;

		for (size_t i = from; i < to; i++) {
			ended += outcome_at(outcomes, i) != MODE_COUNT &&
			         !summary_ends_early(s, outcome_at(outcomes, i));
			failed += summary_counts_as_failure(s, outcome_at(outcomes, i));
		}
		buf_addf(out, "<i style=\"height:%zu%%\" title=\"%zu–%zu: %zu failed\"></i>",
		         failed && ended ? MAX(100 * failed / ended, LOWEST_BAR_PERCENT) : 0,
		         from + 1, to, failed);
	}
	buf_addf(out,
	         "</div><div class=ends><span>1</span>"
	         "<span>share failed, of %s trials a bar</span><span>%s</span></div></div>",
	         format_count((int64_t)size).s, format_count((int64_t)outcomes->len).s);
}

void plot_strip(struct buf *out, const char *label, const struct summary *s,
                const struct buf *outcomes)
{
	buf_adds(out, "<div class=lane>");
	html_element(out, "span class=label", label);
	if (outcomes->len <= MOST_CELLS)
		add_cells(out, s, outcomes);
	else
		add_bins(out, s, outcomes);
	buf_adds(out, "</div>\n");
}

void plot_strip_key(struct buf *out)
{
	buf_adds(out, "<p class=\"note key\"><i class=x></i> failed &ensp;<i class=o></i> passed "
	              "&ensp;<i class=w></i> wrong, but not counted as a failure</p>\n");
}
