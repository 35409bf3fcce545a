/* A bisect as text. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "report/next_command.h"
#include "report/phrase.h"
#include "report/remedy.h"
#include "report/report.h"
#include "report/streams.h"
#include "report/version_view.h"

enum { LABEL_COLUMN = 11, INDENT = 2, DETAIL_COLUMN = 11, NARROWEST = 4 };

#define HOW_TO_RESTART                                                                             \
	". To allow that, add --yes, and if need be --server, --compose or --systemd."

static void label(struct page *page, int indent, const char *name)
{
	page_add(page, indent ? COLOUR_DIM : COLOUR_BOLD, "%*s%s", indent, "", name);
	page_pad(page, LABEL_COLUMN);
}

/* The text is not indented, since that could change the meaning of a script or of YAML. */
static void add_to_paste(struct page *page, const char *caption, const char *text)
{
	if (!text)
		return;
	page_add(page, COLOUR_DIM, "%*s%s:\n", INDENT, "", caption);
	page_add(page, COLOUR_PLAIN, "%s%s", text, text_ends(text, "\n") ? "" : "\n");
}

void report_change(struct page *page, const struct change *change, bool is_brief)
{
	label(page, INDENT, "change");
	page_wrap(page, COLOUR_PLAIN, DETAIL_COLUMN, change->description);
	for (size_t i = 0; i < change->diff.count; i++) {
		const char *line = change->diff.items[i];

		page_pad(page, DETAIL_COLUMN);
		page_add_line(page,
		              *line == '+'   ? COLOUR_GREEN
		              : *line == '-' ? COLOUR_RED
		                             : COLOUR_DIM,
		              line);
		page_add(page, COLOUR_PLAIN, "\n");
	}
	if (is_brief)
		return;
	add_to_paste(page, phrase_command_caption(change), change->command);
	add_to_paste(page, "as a file to give compose with a last -f, after all of your own",
	             change->compose_override);
	add_to_paste(page, "as a drop-in, to add with this command before you restart the unit",
	             change->systemd_drop_in);
}

static void add_rate(struct page *page, const char *name, struct tally tally)
{
	label(page, INDENT, name);
	report_rate_interval(page, tally.failed, tally.trials);
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_boundary(struct page *page, const struct version_view *v)
{
	page_add(page, COLOUR_PLAIN, "\n");
	for (size_t i = 0; i < ARRAY_LEN(v->sides); i++) {
		char *text = version_side(v, v->sides[i].version);

		label(page, 0, v->sides[i].label);
		page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text);
		add_rate(page, "", v->sides[i].proof);
		free(text);
	}
}

static void add_side_effects(struct page *page, const struct fix_record *fix)
{
	char *speed = fix_speed(fix);

	label(page, INDENT, "speed");
	page_add(page, COLOUR_PLAIN, "%s\n",
	         text_or(speed, "unknown, as are right answers: too few trials ran to their end"));
	if (speed) {
		label(page, INDENT, "answers");
		page_add(page, COLOUR_PLAIN, "%s → %s right\n",
		         format_percent(fix->before.right_answers).s,
		         format_percent(fix->after.right_answers).s);
	}
	free(speed);
}

static void add_paragraphs(struct page *page, int indent, const char *name, enum colour colour,
                           const struct strlist *texts)
{
	for (size_t i = 0; i < texts->count; i++) {
		label(page, indent, name);
		page_wrap(page, colour, DETAIL_COLUMN, texts->items[i]);
	}
}

/* The path and the folder of a stranger's run could be any. */
static bool add_patch(struct page *page, const struct fix_record *fix, const struct rundir *dir)
{
	struct buf diff = { 0 };
	bool has = fix->patch && fix->patch_folder && !dir->is_foreign &&
	           stored_text(dir->path, path_base(fix->patch), &diff, &(struct error){ 0 }) == 0;

	if (has) {
		char *command = remedy_patch_command(fix->patch, fix->patch_folder);

		remedy_add_diff(page, buf_str(&diff));
		label(page, INDENT, "apply");
		page_add_line(page, COLOUR_PLAIN, command);
		page_add(page, COLOUR_PLAIN, "\n");
		free(command);
	}
	buf_release(&diff);
	return has;
}

static void add_fix(struct page *page, const struct bisect_view *view, const struct fix_record *fix)
{
	const struct rundir *dir = view->summary->dir;
	char *title = fix_title(view, fix);
	struct lasting_change lasting = { .defaulted = fix->defaults };
	struct strlist scenarios = { 0 };

	page_add(page, COLOUR_PLAIN, "\n");
	label(page, 0, "fix");
	page_add(page, COLOUR_GREEN, "%s\n", title);
	if (!view->versions) {
		add_rate(page, "before", fix->before.tally);
		add_rate(page, "after", fix->after.tally);
	}
	fix_scenarios(fix, &scenarios);
	add_paragraphs(page, INDENT, "in", COLOUR_PLAIN, &scenarios);
	add_side_effects(page, fix);
	add_paragraphs(page, INDENT, "warning", COLOUR_YELLOW, &fix->warnings);
	if (!fix->defaults.count)
		add_paragraphs(page, INDENT, "note", COLOUR_PLAIN, &fix->notes);
	if (view->versions && !view->versions->of_images)
		add_to_paste(page, phrase_command_caption(&fix->change), fix->change.command);
	else if (!add_patch(page, fix, dir))
		report_change(page, &fix->change, false);
	if (!dir->is_foreign)
		lasting.client_edits = fix->client_edits;
	remedy_add_client(page, &lasting, &dir->manifest.server);
	strlist_release(&scenarios);
	free(title);
}

static void add_opening(struct page *page, const struct stored_run *run)
{
	const struct bisect_view *view = run->bisect;
	struct opening opening = phrase_opening(run);
	char *verdict = phrase_sentence(view->verdict);

	page_add(page, COLOUR_PLAIN, "\n");
	if (opening.how_often) {
		char *symptom =
			xasprintf("%s %s", mode_text(opening.mode, "meaning"), opening.how_often);

		page_wrap(page, COLOUR_BOLD, 0, symptom);
		free(symptom);
	}
	page_wrap(page, report_colour(view->tone), 0, verdict);
	if (opening.to_do)
		page_wrap(page, COLOUR_PLAIN, 0, opening.to_do);
	opening_release(&opening);
	free(verdict);
}

/* What follows a reason's first line is a log's tail, which is not wrapped. */
void report_flag_line(struct page *page, const struct bisect_view *view,
                      const struct flag_line *line, const char *name)
{
	bool has_reason = line->fate == FATE_UNTESTED || line->fate == FATE_NOT_RUN ||
	                  line->fate == FATE_SKIPPED;
	char *words = phrase_flag_line(view, line);
	const char *rest = words + strcspn(words, has_reason ? "\n" : "");
	char *text = xasprintf("%s: %.*s%s", phrase_fates[line->fate], (int)(rest - words), words,
	                       line->fate == FATE_OUT_OF_REACH ? HOW_TO_RESTART : "");

	if (name)
		label(page, 0, name);
	page_wrap(page, COLOUR_PLAIN, name ? LABEL_COLUMN : 0, text);
	if (has_reason)
		page_add(page, COLOUR_DIM, "%s%s", rest + (*rest != '\0'), *rest ? "\n" : "");
	free(text);
	free(words);
}

static void add_flags(struct page *page, const struct bisect_view *view)
{
	if (view->line_count || view->found.findings.count)
		page_add(page, COLOUR_PLAIN, "\n");
	for (size_t i = 0; i < view->line_count; i++)
		if (!view->lines[i].has_untested_part)
			report_flag_line(page, view, &view->lines[i], NULL);
	add_paragraphs(page, 0, "note", COLOUR_YELLOW, &view->found.findings);
}

static void add_cell(struct page *page, const char *heading, const int64_t *count)
{
	int width = MAX((int)strlen(heading), NARROWEST);

	if (count)
		page_add(page, COLOUR_PLAIN, "%*lld  ", width, (long long)*count);
	else
		page_add(page, COLOUR_DIM, "%*s  ", width, "-");
}

static void add_row(struct page *page, const struct rate_line *line, mode_set seen)
{
	const struct configuration_record *row = line->config;
	int64_t trials = row ? row->tally.trials + MAX(row->ended_early, 0) : 0;

	add_cell(page, "trials", row ? &trials : NULL);
	add_cell(page, "failed", row ? &row->tally.failed : NULL);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (seen & MODE_BIT(mode))
			add_cell(page, modes[mode].name, row ? &row->modes[mode] : NULL);
	page_add(page, COLOUR_PLAIN, "%s", line->name);
	if (line->subject)
		page_add(page, COLOUR_DIM, " %s", line->subject);
	if (line->mark)
		page_add(page, COLOUR_BOLD, "  ← %s", line->mark);
	page_add(page, COLOUR_PLAIN, "\n");
}

/* The name comes last, since it may be long. */
static void add_table(struct page *page, const struct bisect_view *view)
{
	const struct bisect_record *found = &view->found;
	mode_set seen = 0;

	for (size_t i = 0; i < found->configuration_count; i++)
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			seen |= found->configurations[i].modes[mode] ? MODE_BIT(mode) : 0;
	page_add(page, COLOUR_BOLD, "\ntrials  failed");
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (seen & MODE_BIT(mode))
			page_add(page, COLOUR_BOLD, "  %*s", NARROWEST, modes[mode].name);
	page_add(page, COLOUR_BOLD, "  %s\n", view->versions ? view->versions->noun : "change");
	for (size_t i = 0; i < view->rate_count; i++)
		add_row(page, &view->rates[i], seen);
}

static void add_footer(struct page *page, const struct bisect_view *view)
{
	const struct summary *s = view->summary;
	int64_t trials = view->found.trials, restarts = view->found.restarts;
	struct settings settings = *s->settings;
	char *scenarios = strlist_join(&view->scenarios, ", ");

	page_add(page, COLOUR_PLAIN, "\n");
	label(page, 0, "played");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, scenarios);
	settings.concurrency = view->found.streams ? view->found.streams : settings.concurrency;
	report_streams(page, LABEL_COLUMN, &settings);
	label(page, 0, "used");
	page_add(page, COLOUR_PLAIN,
	         "%s trial%s, %s restart%s, %s prompt and %s output tokens in %s\n",
	         format_count(trials).s, plural(trials), format_count(restarts).s, plural(restarts),
	         format_count(s->totals.prompt_tokens).s, format_count(s->totals.output_tokens).s,
	         format_seconds(summary_seconds(s)).s);
	report_queue(page, LABEL_COLUMN, &s->dir->manifest);
	label(page, 0, "saved");
	page_add_line(page, COLOUR_PLAIN, s->dir->path);
	page_add(page, COLOUR_PLAIN, "\n");
	if (view->check) {
		label(page, 0, "verify");
		if (view->before_check) {
			page_add(page, COLOUR_DIM, "# ");
			page_add_line(page, COLOUR_DIM, view->before_check);
			page_add(page, COLOUR_DIM, "; and then:\n");
			page_pad(page, LABEL_COLUMN);
		}
		page_add(page, COLOUR_PLAIN, "%s\n", view->check);
	}
	if (view->next) {
		label(page, 0, "next");
		if (view->found.stopped_early) {
			page_add(page, COLOUR_DIM, "# to look on for %s\n",
			         view->versions ? "a second change" : "other fixes");
			page_pad(page, LABEL_COLUMN);
		}
		page_add(page, COLOUR_PLAIN, "%s\n", view->next);
	}
	free(scenarios);
}

void report_bisect_text(struct page *page, const struct stored_run *run)
{
	const struct bisect_view *view = run->bisect;
	const struct bisect_record *found = &view->found;

	report_server(page, &view->summary->dir->manifest.server);
	add_opening(page, run);
	if (view->versions && found->fix_count)
		add_boundary(page, view->versions);
	for (size_t i = 0; i < found->fix_count; i++)
		add_fix(page, view, &found->fixes[i]);
	if (found->fix_count) {
		page_add(page, COLOUR_PLAIN, "\n");
		page_wrap(page, COLOUR_DIM, 0, PHRASE_ROUGH_COUNTS);
	}
	add_flags(page, view);
	if (view->rate_count)
		add_table(page, view);
	add_footer(page, view);
}
