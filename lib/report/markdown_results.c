#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/markdown.h"
#include "report/phrase.h"
#include "server/dialect.h"

void md_server(struct buf *out, const struct stored_run *run)
{
	const cJSON *server = json_get(run->dir.manifest, "server");
	const struct dialect *dialect = dialect_named(json_string(server, "dialect"));

	if (json_true(server, "simulated")) {
		buf_adds(out, "qwendiag's built-in simulation (not a real server)");
		return;
	}
	buf_adds(out, dialect ? dialect->title : "Server");
	if (json_string(server, "version")) {
		buf_addc(out, ' ');
		md_code(out, json_string(server, "version"));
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

static void add_modes(struct buf *out, const struct summary *s, const struct row *row)
{
	const char *separator = "";

	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		if (!row->totals.modes[mode])
			continue;
		buf_addf(out, "%s`%s` %lld%s", separator, modes[mode].name,
		         (long long)row->totals.modes[mode],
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

		buf_adds(out, "| ");
		md_cell(out, row->title);
		buf_addf(out, " | %lld/%lld | %s | ", (long long)row->totals.failed,
		         (long long)row->totals.trials, rate);
		add_modes(out, s, row);
		buf_adds(out, " |\n");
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
	char *nudging = phrase_nudging(s, &row->totals), *caveats = phrase_caveats(s, row);

	if (s->gated || (!row->totals.trials && !run->bisect)) {
		char *why = phrase_row(s, row);

		begin_item(out, row->title);
		buf_addf(out, "**%s**, ", verdict_name(row_verdict(s, row)));
		md_prose(out, why);
		buf_adds(out, ".\n");
		free(why);
	}
	add_item(out, row->title, nudging, ".\n");
	add_item(out, row->title, caveats, "\n");
	free(caveats);
	free(nudging);
}

static void add_list(struct buf *out, const char *label, const cJSON *names)
{
	char *text = phrase_list(names, ", ");

	add_paragraph(out, label, text);
	free(text);
}

static void add_fix(struct buf *out, const cJSON *fix)
{
	const cJSON *before = json_get(fix, "before"), *after = json_get(fix, "after");
	char *diff = phrase_list(json_array(fix, "diff"), "\n");

	buf_adds(out, "**Fix:** ");
	md_code(out, json_string_or(fix, "change", ""));
	buf_addf(out, " took the failures from %lld/%lld to %lld/%lld.\n\n",
	         (long long)json_integer(before, "failed", 0),
	         (long long)json_integer(before, "trials", 0),
	         (long long)json_integer(after, "failed", 0),
	         (long long)json_integer(after, "trials", 0));
	if (*diff)
		md_setting(out, "diff", diff);
	json_foreach(scenario, json_at(fix, "scenarios.1") ? json_array(fix, "scenarios") : NULL) {
		char *text = phrase_fix_scenario(scenario);

		add_paragraph(out, "Scenario", text);
		free(text);
	}
	json_foreach(warning, json_array(fix, "warnings"))
		add_paragraph(out, "Warning", cJSON_GetStringValue(warning));
	free(diff);
}

static void add_bisect(struct buf *out, const cJSON *report)
{
	char *verdict = phrase_bisect(report);
	struct strlist not_tried = { 0 };

	add_paragraph(out, "Bisect", verdict);
	json_foreach(fix, json_array(report, "fixes"))
		if (md_has_room(out))
			add_fix(out, fix);
	add_list(out, "Cleared", json_array(report, "cleared"));
	if (!text_equal(json_string(report, "verdict"), "not-reproduced"))
		add_list(out, "Undecided", json_array(report, "undecided"));
	json_foreach(name, json_array(report, "untested")) {
		const char *flag = cJSON_IsString(name) ? name->valuestring : "";
		const char *why = json_string_or(json_get(report, "untested_reasons"), flag, "");
		char *text = xasprintf("%s: %.*s", flag, (int)strcspn(why, "\n"), why);

		add_paragraph(out, "Untested", text);
		free(text);
	}
	phrase_not_tried(report, &not_tried);
	for (size_t i = 0; i < not_tried.count; i++)
		add_paragraph(out, "Not tried", not_tried.items[i]);
	strlist_release(&not_tried);
	json_foreach(finding, json_array(report, "findings"))
		add_paragraph(out, "Note", cJSON_GetStringValue(finding));
	add_paragraph(out, "Note", "the rates are approximate, as the search stops at each proof.");
	free(verdict);
}

void md_results(struct buf *out, const struct stored_run *run)
{
	const struct summary *s = &run->summary;

	if (run->bisect)
		add_bisect(out, run->bisect);
	add_table(out, s);

	size_t before = out->len;

	for (const struct row *row = s->rows; row < s->rows + s->count && md_has_room(out); row++)
		add_findings(out, run, row);
	buf_adds(out, out->len > before ? "\n" : "");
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
		const struct contrast *c = &comparison->contrasts[i];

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

void md_excerpt(struct buf *out, const struct row *row, const struct trial *trial)
{
	const struct finding *finding = &trial->finding;

	buf_addf(out, "**`%s`**: ", modes[finding->mode].name);
	md_prose(out, modes[finding->mode].meaning);
	buf_addf(out, "\n\nTrial %lld of ", (long long)trial->number);
	md_code(out, row->title);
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
