/* A bisect on the page: its fixes, its flags, and the path that the search took. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "report/html_parts.h"
#include "report/phrase.h"
#include "report/version_view.h"

enum { MOST_CONFIGURATIONS = 100, MOST_LANES = 200 };

#define ROUGH_INTERVALS                                                                            \
	"The 95% intervals are approximate, since the search chose its counts as it went."

static struct rate rate_in(struct tally tally)
{
	return rate_of_counts(tally.failed, tally.trials);
}

static void add_paragraphs(struct buf *out, const char *tag, const struct strlist *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		html_element(out, tag, texts->items[i]);
}

static void add_to_paste(struct buf *out, const char *caption, const char *text)
{
	if (!text || !*text)
		return;
	html_element_take(out, "h4", xasprintf("%c%s", toupper(*caption), caption + 1));
	html_element(out, "pre", text);
}

static void add_side_effects(struct buf *out, const struct fix_record *fix)
{
	char *speed = fix_speed(fix);

	if (speed)
		buf_addf(out, "<p>%s · %s → %s right answers</p>\n", speed,
		         format_percent(fmax(fix->before.right_answers, 0)).s,
		         format_percent(fmax(fix->after.right_answers, 0)).s);
	else
		buf_adds(out, "<p>Its effect on speed and on right answers is unknown: too few "
		              "trials ran to their end.</p>\n");
	free(speed);
}

/* One plot for all the fixes, so that they can be compared. */
static void add_before_and_after(struct buf *out, const struct bisect_view *view)
{
	const struct bisect_record *found = &view->found;
	const struct fix_record *end = found->fixes + found->fix_count;
	double axis = 0;

	for (const struct fix_record *fix = found->fixes; fix < end; fix++)
		axis = plot_widen(plot_widen(axis, rate_in(fix->before.tally)),
		                  rate_in(fix->after.tally));
	buf_adds(out, "<section class=effects><h2>How often it fails, before and after</h2>\n");
	plot_begin(out, axis);
	for (const struct fix_record *fix = found->fixes; fix < end; fix++) {
		html_element_take(out, "h3", flags_in_words(view->flags, &fix->flags));
		plot_line_begin(out, axis, "before", rate_in(fix->before.tally));
		plot_line_end(out);
		plot_line_begin(out, axis, "after", rate_in(fix->after.tally));
		plot_line_end(out);
	}
	plot_end(out, PHRASE_ROUGH_COUNTS);
	buf_adds(out, "</section>\n");
}

static void add_boundary(struct buf *out, const struct version_view *v)
{
	double axis =
		plot_widen(plot_widen(0, rate_in(v->sides[0].proof)), rate_in(v->sides[1].proof));

	buf_adds(out, "<section class=effects><h2>How often it fails, on either side</h2>\n");
	plot_begin(out, axis);
	for (size_t i = 0; i < ARRAY_LEN(v->sides); i++) {
		plot_line_begin(out, axis, v->sides[i].label, rate_in(v->sides[i].proof));
		html_element_take(out, "p", version_side(v, v->sides[i].version));
		plot_line_end(out);
	}
	plot_end(out, "These are the fresh trials of the proof. " PHRASE_ROUGH_COUNTS);
	buf_adds(out, "</section>\n");
}

static void add_fix(struct buf *out, const struct bisect_view *view, const struct fix_record *fix)
{
	const struct change *change = &fix->change;
	char *title = fix_title(view, fix), *diff = strlist_join(&change->diff, "\n");
	struct strlist scenarios = { 0 };

	buf_adds(out, "<section class=fix>");
	html_element_take(out, "h2", xasprintf("Fix: %s", title));
	if (!view->versions || view->versions->of_images)
		html_element(out, "p", change->description);
	if (*diff)
		html_element(out, "pre", diff);
	fix_scenarios(fix, &scenarios);
	add_paragraphs(out, "p", &scenarios);
	add_side_effects(out, fix);
	add_paragraphs(out, "p class=warning", &fix->warnings);
	add_paragraphs(out, "p", &fix->notes);
	add_to_paste(out, phrase_command_caption(change), change->command);
	add_to_paste(out, "As a file to give compose with a last -f, after all of your own",
	             change->compose_override);
	add_to_paste(out, "As a drop-in, to add with this command before you restart the unit",
	             change->systemd_drop_in);
	buf_adds(out, "</section>\n");
	strlist_release(&scenarios);
	free(diff);
	free(title);
}

static void add_flags(struct buf *out, const struct bisect_view *view)
{
	if (!view->line_count)
		return;
	buf_addf(out, "<section class=flags><h2>%s</h2>\n<dl>",
	         view->versions          ? "What this leaves out"
	         : view->found.fix_count ? "Other changes"
	                                 : "Changes");
	for (size_t i = 0; i < view->line_count; i++) {
		html_element(out, "dt", phrase_fates[view->lines[i].fate]);
		html_element_take(out, "dd", phrase_flag_line(view, &view->lines[i]));
	}
	buf_adds(out, "</dl></section>\n");
}

static struct rate rate_of_line(const struct rate_line *line)
{
	return line->config ? rate_in(line->config->tally) : rate_of_counts(0, 0);
}

static void add_rate(struct buf *out, double axis, const struct rate_line *line)
{
	char *label =
		line->mark ? xasprintf("%s · %s", line->name, line->mark) : xstrdup(line->name);

	if (line->follows_change)
		buf_adds(out, "<p class=boundary>the rate has changed by here</p>\n");
	plot_line_begin(out, axis, label, rate_of_line(line));
	if (line->subject)
		html_element(out, "p", line->subject);
	if (line->config)
		plot_modes(out, line->config->modes);
	plot_line_end(out);
	free(label);
}

static void add_rates(struct buf *out, const struct bisect_view *view, size_t room)
{
	size_t count = view->rate_count;
	double axis = 0;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		axis = plot_widen(axis, rate_of_line(&view->rates[i]));
	if (view->versions)
		buf_addf(out, "<section class=rates><h2>Failure rate by %s</h2>\n",
		         view->versions->noun);
	else
		buf_adds(out, "<section class=rates><h2>Everything that was tried</h2>\n");
	plot_begin(out, axis);
	for (size_t i = 0; i < MIN(count, room); i++)
		add_rate(out, axis, &view->rates[i]);
	plot_end(out,
	         view->versions
	                 ? "The oldest comes first. " ROUGH_INTERVALS
	                 : "Each line is named after the change that was tried. " ROUGH_INTERVALS);
	html_left_out(out, count - MIN(count, room), "configuration");
	buf_adds(out, "</section>\n");
}

/* Configurations that share a launch take turns, so each gets a lane within it. */
struct path {
	const struct summary *summary;
	struct lane {
		int64_t launch;
		const char *config;
		struct buf outcomes;
	} *lanes;
	size_t count, room;
	size_t trials_left_out;
};

static void follow(void *arg, const struct trial *trial)
{
	struct path *path = arg;
	const struct row *row = summary_row_of(path->summary, trial);
	size_t i = 0;

	if (!row)
		return;
	while (i < path->count && (path->lanes[i].launch != trial->launch ||
	                           !text_equal(path->lanes[i].config, row->config)))
		i++;
	if (i == path->room) {
		path->trials_left_out++;
		return;
	}
	if (i == path->count) {
		/* With several servers, a later launch may finish a trial first. */
		(void)PUSH(path->lanes, path->count);
		for (; i && path->lanes[i - 1].launch > trial->launch; i--)
			path->lanes[i] = path->lanes[i - 1];
		path->lanes[i] = (struct lane){ trial->launch, row->config };
	}
	buf_addc(&path->lanes[i].outcomes, (char)trial->finding.mode);
}

/* Launches count from 1; 0 is a server that was running already. */
static void begin_launch(struct buf *out, const struct manifest *manifest, int64_t number,
                         bool first)
{
	const struct launch_record *launch = number > 0 && number <= (int64_t)manifest->launch_count
	                                             ? &manifest->launches[number - 1]
	                                             : NULL;
	const char *config = launch ? text_or(launch->config, "") : "";
	bool changed = *config && !text_is_one_of(config, CURRENT_LABEL " " SURVEY_LABEL);

	buf_adds(out, "<li>");
	if (!launch) {
		buf_adds(out, "<p class=note>The server as it was found</p>\n");
		return;
	}

	char *change = phrase_config(manifest, config);

	if (manifest->settings.servers > 1)
		buf_addf(out, "<p class=note><b>Server %lld</b></p>", (long long)launch->slot);
	html_element_take(
		out, "p class=note",
		xasprintf("%s %s%s (%s after %s)",
	                  first || (launch->is_first && launch->slot) ? "Started" : "Restarted",
	                  changed             ? "to try: "
	                  : manifest->history ? "for a first look"
	                                      : "as it was",
	                  changed ? change : "", text_or(launch->outcome, "stopped"),
	                  format_seconds(launch->seconds).s));
	free(change);
}

static void add_launches(struct buf *out, const struct path *path)
{
	const struct manifest *manifest = &path->summary->dir->manifest;
	int64_t last = (int64_t)MIN(manifest->launch_count, path->room), shown = 0;

	for (size_t i = 0; i < path->count; i++) {
		const struct lane *lane = &path->lanes[i];

		if (!i || lane->launch != lane[-1].launch) {
			buf_adds(out, i ? "</li>\n" : "");
			/* A launch that failed has no trials, but is part of the path. */
			for (; shown + 1 < MIN(lane->launch, last + 1); shown++) {
				begin_launch(out, manifest, shown + 1, !i && !shown);
				buf_adds(out, "</li>\n");
			}
			begin_launch(out, manifest, lane->launch, !i && !shown);
			shown = MAX(shown, lane->launch);
		}

		char *name = phrase_config(manifest, lane->config);

		plot_strip(out, name, path->summary, &lane->outcomes);
		free(name);
	}
	buf_adds(out, "</li>\n");
	while (shown < last && !path->trials_left_out) {
		begin_launch(out, manifest, ++shown, false);
		buf_adds(out, "</li>\n");
	}
}

static void add_path(struct buf *out, const struct summary *s, size_t room)
{
	struct path path = { .summary = s, .room = room };
	struct error err;

	if (rundir_each_trial(s->dir, follow, &path, &err) == 0 && path.count) {
		buf_adds(out, "<section class=search><h2>The path of the search</h2>\n"
		              "<ol class=path>\n");
		add_launches(out, &path);
		buf_adds(out, "</ol>\n");
		plot_strip_key(out);
		html_left_out(out, path.trials_left_out, "trial");
		buf_adds(out, "</section>\n");
	}
	for (size_t i = 0; i < path.count; i++)
		buf_release(&path.lanes[i].outcomes);
	free(path.lanes);
}

void html_bisect(struct buf *out, const struct bisect_view *view, size_t share)
{
	size_t room = MAX(MOST_CONFIGURATIONS / share, 1);

	add_paragraphs(out, "p class=warning", &view->found.findings);
	if (view->found.fix_count && view->versions)
		add_boundary(out, view->versions);
	else if (view->found.fix_count)
		add_before_and_after(out, view);
	if (view->versions)
		add_rates(out, view, room);
	for (size_t i = 0; i < view->found.fix_count; i++)
		add_fix(out, view, &view->found.fixes[i]);
	add_flags(out, view);
	if (!view->versions)
		add_rates(out, view, room);
	add_path(out, view->summary, MAX(MOST_LANES / share, 1));
}
