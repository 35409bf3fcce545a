/* The results of a run in Markdown, for the bug report and the job summary. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "launch/server_log.h"
#include "report/markdown.h"
#include "report/phrase.h"

void md_server(struct buf *out, const struct stored_run *run)
{
	const struct server_record *server = &run->dir.manifest.server;

	if (server->simulated) {
		buf_adds(out, "qwendiag's built-in simulation (not a real server)");
		return;
	}
	buf_adds(out, phrase_dialect(server));
	if (server->version) {
		buf_addc(out, ' ');
		md_code(out, server->version);
	}
}

static void add_paragraph(struct buf *out, const char *label, const char *text)
{
	if (!text || !*text || !md_has_room(out))
		return;
	buf_addf(out, "**%s:** ", label);
	md_prose(out, text);
	buf_adds(out, "\n\n");
}

void md_opening(struct buf *out, const struct stored_run *run)
{
	struct opening opening = phrase_opening(run);
	char *problem = opening.how_often ? xasprintf("%s %s", mode_text(opening.mode, "meaning"),
	                                              opening.how_often)
	                                  : NULL;
	char *found = run->bisect ? phrase_sentence(run->bisect->sentence) : NULL;

	add_paragraph(out, "What goes wrong", problem);
	add_paragraph(out, "What the search found", found);
	add_paragraph(out, "What to do", opening.to_do);
	free(found);
	free(problem);
	opening_release(&opening);
}

void md_modes(struct buf *out, const struct summary *s, const int64_t counts[MODE_COUNT])
{
	const char *separator = "";

	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		if (!counts[mode])
			continue;
		buf_addf(out, "%s`%s` %lld%s", separator, modes[mode].name, (long long)counts[mode],
		         summary_counts_as_failure(s, mode) ? "" : " (not counted)");
		separator = ", ";
	}
}

static void add_table(struct buf *out, const struct summary *s)
{
	if (!s->totals.trials || !md_has_room(out))
		return;
	buf_adds(out, "| Scenario | Failed | Rate | Modes |\n|---|--:|---|---|\n");
	for (const struct row *row = s->rows; row < s->rows + s->count && md_has_room(out); row++) {
		if (!row->totals.trials)
			continue;

		char *rate = row_has_rate(row)
		                     ? phrase_rate(s, row->totals.failed, row->totals.trials)
		                     : xstrdup("unknown");

		char *title = phrase_title(s, row);

		buf_adds(out, "| ");
		md_cell(out, title);
		buf_addf(out, " | %lld/%lld | %s | ", (long long)row->totals.failed,
		         (long long)row->totals.trials, rate);
		md_modes(out, s, row->totals.modes);
		buf_adds(out, " |\n");
		free(title);
		free(rate);
	}
	buf_addc(out, '\n');
}

static void begin_item(struct buf *out, const char *name)
{
	buf_adds(out, "- ");
	md_code(out, name);
	buf_adds(out, ": ");
}

static void add_item(struct buf *out, const char *name, const char *text, const char *end)
{
	if (!text)
		return;
	begin_item(out, name);
	buf_addf(out, "%s%s", text, end);
}

static void add_findings(struct buf *out, const struct stored_run *run, const struct row *row)
{
	const struct summary *s = &run->summary;
	char *rescue = phrase_rescue(s, &row->totals), *caveats = phrase_caveats(s, row);
	char *title = phrase_title(s, row);

	if (s->gated || (!row->totals.trials && !run->bisect)) {
		char *why = phrase_row(s, row);

		begin_item(out, title);
		buf_addf(out, "**%s**, ", verdict_name(row_verdict(s, row)));
		md_prose(out, why);
		buf_adds(out, ".\n");
		free(why);
	}
	add_item(out, title, rescue, ".\n");
	add_item(out, title, caveats, "\n");
	free(title);
	free(caveats);
	free(rescue);
}

static void add_paragraphs(struct buf *out, const char *label, const struct strlist *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		add_paragraph(out, label, texts->items[i]);
}

static void add_change(struct buf *out, const struct bisect_view *view,
                       const struct fix_record *fix)
{
	struct tally before = fix->before.tally, after = fix->after.tally;
	char *diff = strlist_join(&fix->change.diff, "\n"),
	     *flags = flags_in_words(view->flags, &fix->flags);

	buf_adds(out, "**Fix:** ");
	md_prose(out, flags);
	buf_adds(out, " (");
	md_code(out, fix->change.description);
	buf_addf(out,
	         "). Without this change %lld of %lld trials failed, and with it %lld of %lld.\n\n",
	         (long long)before.failed, (long long)before.trials, (long long)after.failed,
	         (long long)after.trials);
	if (*diff)
		md_setting(out, "diff", diff);
	free(flags);
	free(diff);
}

static void add_fix(struct buf *out, const struct bisect_view *view, const struct fix_record *fix)
{
	struct strlist scenarios = { 0 };

	if (view->versions)
		md_version_proof(out, view);
	else
		add_change(out, view, fix);
	fix_scenarios(fix, &scenarios);
	add_paragraphs(out, "Scenario", &scenarios);
	add_paragraphs(out, "Warning", &fix->warnings);
	strlist_release(&scenarios);
}

static void add_bisect(struct buf *out, const struct bisect_view *view)
{
	for (size_t i = 0; i < view->found.fix_count && md_has_room(out); i++)
		add_fix(out, view, &view->found.fixes[i]);
	if (view->found.fix_count)
		add_paragraph(out, "Note", PHRASE_ROUGH_COUNTS);
	for (const struct flag_line *line = view->lines; line < view->lines + view->line_count;
	     line++) {
		char *text = phrase_flag_line(view, line);

		text[reason_length(text)] = '\0';
		if (!line->has_untested_part)
			add_paragraph(out, phrase_fates[line->fate], text);
		free(text);
	}
	add_paragraphs(out, "Note", &view->found.findings);
	if (view->summary->totals.trials)
		add_paragraph(
			out, "Note",
			"The rates below are approximate, since the search chose its counts as "
			"it went.");
}

void md_results(struct buf *out, const struct stored_run *run)
{
	const struct summary *s = &run->summary;

	if (run->bisect)
		add_bisect(out, run->bisect);
	if (stored_run_versions(run))
		md_version_table(out, run->bisect);
	else
		add_table(out, s);

	size_t before = out->len;

	for (const struct row *row = s->rows; row < s->rows + s->count && md_has_room(out); row++)
		add_findings(out, run, row);
	buf_adds(out, out->len > before ? "\n" : "");

	char *servers = phrase_servers(s);

	add_paragraph(out, "Servers", servers);
	free(servers);
	add_paragraph(out, "Stopped early", phrase_stop(s));
}

void md_comparison(struct buf *out, const struct comparison *comparison)
{
	size_t found = 0;

	if (!comparison->count)
		return;
	buf_adds(out,
	         "Differences beyond chance (Fisher's test with Holm's correction, at 5%):\n\n");
	for (size_t i = 0; i < comparison->count; i++) {
		const struct scenario_comparison *c = &comparison->scenarios[i];

		found += c->difference_count;
		for (size_t k = 0; k < c->difference_count && md_has_room(out); k++) {
			char *text = difference_describe(c, &c->differences[k]);

			begin_item(out, c->scenario);
			md_prose(out, text);
			buf_adds(out,
			         c->scenario_differs ? " (but the scenario was changed)\n" : "\n");
			free(text);
		}
	}
	buf_adds(out, found ? "\n" : "- none at these counts\n\n");
}

void md_excerpt(struct buf *out, const struct summary *s, const struct row *row,
                const struct trial *trial)
{
	const struct finding *finding = &trial->finding;
	char *title = phrase_title(s, row);

	buf_addf(out, "**`%s`**: ", modes[finding->mode].name);
	md_prose(out, mode_text(finding->mode, "meaning"));
	buf_addf(out, "\n\nTrial %lld of ", (long long)trial->number);
	md_code(out, title);
	free(title);
	buf_addf(out, " (turn %lld, step %lld, %s prompt tokens) ", (long long)trial->turn,
	         (long long)trial->step, format_count(trial->prompt_tokens).s);
	if (text_equal(trial->finish_reason, FINISH_CUT_SHORT)) {
		buf_adds(out, "was cut short by qwendiag");
	} else if (text_equal(trial->finish_reason, FINISH_NONE)) {
		buf_adds(out, "ended with no finish reason");
	} else {
		buf_adds(out, "ended with the finish reason ");
		md_code(out, trial->finish_reason);
	}
	buf_addf(out, " after %s token%s. The evidence:\n\n", format_count(trial->output_tokens).s,
	         plural(trial->output_tokens));
	md_block(out, "text", finding->evidence);
	if (text_is_blank(finding->tail, strlen(finding->tail)))
		return;
	buf_addf(out, "The end of the %s:\n\n",
	         field_name(finding->where) ? field_name(finding->where) : "text");
	md_block(out, "text", finding->tail);
}
