/*
 * Failure rate against context depth. A trial's record has only the depth of its deciding reply,
 * so passing trials gather at their last step, and a plain rate by depth would blame every step
 * before that. As in a life table, a trial therefore counts at each depth that it lived through.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/html_parts.h"
#include "report/phrase.h"

enum {
	/* Each bin ends at twice the last, which puts 8k, 16k and 32k in the middle of theirs. */
	FIRST_EDGE = 375,
	DEPTH_BINS = 16,
	MOST_CURVES = 12,
};

/* One scenario in one configuration, at all of its sizes. */
struct curve {
	const struct row *row; /* the first */
	int64_t failures;
	struct bin {
		int64_t at_risk, failed;
		bool has_prompt; /* trials may have leapt over the others */
	} bins[DEPTH_BINS];
};

struct depths {
	const struct summary *summary;
	struct curve *curves;
	size_t count;
	struct origin {
		size_t curve;
		int64_t tokens;
	} *origins; /* one for each row */
};

static int64_t edge_after(int bin)
{
	return (int64_t)FIRST_EDGE << bin;
}

static int bin_of(int64_t tokens)
{
	int bin = 0;

	while (bin < DEPTH_BINS - 1 && tokens >= edge_after(bin))
		bin++;
	return bin;
}

/* The manifest's size may be an estimate, so a trial that ended at its first step is better. */
static int64_t first_prompt_tokens(const struct row *row)
{
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		const struct group *group = row->groups[mode];

		if (group && group->turn.low <= 1 && group->step.low <= 1 &&
		    group->prompt_tokens.low > 0)
			return group->prompt_tokens.low;
	}
	return row->task->prompt_tokens;
}

/* Less its size: "chess" of "chess@8k". */
static size_t scenario_length(const struct row *row)
{
	return strcspn(row->name, "@");
}

static size_t curve_for(struct depths *d, const struct row *row)
{
	size_t len = scenario_length(row);

	for (size_t i = 0; i < d->count; i++) {
		const struct row *other = d->curves[i].row;

		if (text_equal(other->config, row->config) && scenario_length(other) == len &&
		    memcmp(other->name, row->name, len) == 0)
			return i;
	}
	PUSH(d->curves, d->count)->row = row;
	return d->count - 1;
}

static void add_trial(void *arg, const struct trial *trial)
{
	struct depths *d = arg;
	const struct row *row = summary_row_of(d->summary, trial);

	if (!row || trial->prompt_tokens <= 0)
		return;

	const struct origin *origin = &d->origins[row - d->summary->rows];
	struct curve *curve = &d->curves[origin->curve];
	bool failed = summary_counts_as_failure(d->summary, trial->finding.mode);
	int last = bin_of(trial->prompt_tokens);
	int first = trial->turn > 1 || trial->step > 1 ? MIN(bin_of(origin->tokens), last) : last;

	for (int bin = first; bin <= last; bin++)
		curve->bins[bin].at_risk++;
	curve->bins[first].has_prompt = curve->bins[last].has_prompt = true;
	curve->bins[last].failed += failed;
	curve->failures += failed;
}

static bool is_worth_plotting(const struct curve *curve)
{
	int depths = 0;

	for (int i = 0; i < DEPTH_BINS; i++)
		depths += curve->bins[i].has_prompt;
	return curve->failures && depths > 1;
}

static char *name_bin(int bin)
{
	if (!bin)
		return xasprintf("under %d tokens", FIRST_EDGE);
	if (bin == DEPTH_BINS - 1)
		return xasprintf("from %s tokens", format_count(edge_after(bin - 1)).s);
	return xasprintf("%s–%s tokens", format_count(edge_after(bin - 1)).s,
	                 format_count(edge_after(bin)).s);
}

static void add_curve(struct buf *out, const struct manifest *manifest, const struct curve *curve)
{
	const struct row *row = curve->row;
	const struct bin *bins = curve->bins;
	char *config = row->sweep ? xstrdup(row->config) : phrase_config(manifest, row->config);
	double axis = 0;

	html_element_take(out, "h3",
	                  xasprintf("%.*s%s%s", (int)scenario_length(row), row->name,
	                            *row->config ? " · " : "", config));
	free(config);
	for (int i = 0; i < DEPTH_BINS; i++)
		if (bins[i].has_prompt)
			axis = plot_widen(axis, rate_of_counts(bins[i].failed, bins[i].at_risk));
	plot_begin(out, axis);
	for (int i = 0; i < DEPTH_BINS; i++) {
		if (!bins[i].has_prompt)
			continue;

		char *name = name_bin(i);

		plot_line_begin(out, axis, name, rate_of_counts(bins[i].failed, bins[i].at_risk));
		plot_line_end(out);
		free(name);
	}
	plot_end(out, NULL);
}

static void add_curves(struct buf *out, const struct depths *d, size_t room)
{
	size_t count = 0;

	for (size_t i = 0; i < d->count; i++) {
		if (!is_worth_plotting(&d->curves[i]))
			continue;
		if (!count)
			buf_adds(
				out,
				"<section class=depth><h2>Failure rate against context depth</h2>\n"
				"<p class=note>Of the trials that reached a range of prompt sizes, "
				"the share that failed there, with its 95% interval. A trial "
				"counts in every range from its first prompt to that of its "
				"deciding reply, and a wider range may hold more of its steps. "
				"Left out are ranges in which no trial began or ended, and "
				"scenarios with one range or no failure.</p>\n");
		if (count++ < room)
			add_curve(out, &d->summary->dir->manifest, &d->curves[i]);
	}
	html_left_out(out, count - MIN(count, room), "plot");
	if (count)
		buf_adds(out, "</section>\n");
}

void html_depth(struct buf *out, const struct summary *s, size_t share)
{
	struct depths d = { .summary = s };
	struct error err;

	if (!s->totals.failed)
		return;
	d.origins = xcalloc(s->count, sizeof(*d.origins));
	for (size_t i = 0; i < s->count; i++)
		d.origins[i] = (struct origin){ curve_for(&d, &s->rows[i]),
			                        first_prompt_tokens(&s->rows[i]) };
	if (rundir_each_trial(s->dir, add_trial, &d, &err) == 0)
		add_curves(out, &d, MAX(MOST_CURVES / share, 1));
	free(d.origins);
	free(d.curves);
}
