#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "report/bisect_report.h"
#include "report/phrase.h"
#include "report/run_report.h"

enum { LABEL_COLUMN = 11, INDENT = 2, DETAIL_COLUMN = 11 };

static void label(struct page *page, int indent, const char *name)
{
	page_add(page, indent ? COLOUR_DIM : COLOUR_BOLD, "%*s%s", indent, "", name);
	page_pad(page, LABEL_COLUMN);
}

/* Not indented, since a line of a script or of YAML may not bear that. */
static void add_to_paste(struct page *page, const char *caption, const char *text)
{
	if (!text)
		return;
	page_add(page, COLOUR_DIM, "%*s%s\n", INDENT, "", caption);
	page_add(page, COLOUR_PLAIN, "%s%s", text, text_ends(text, "\n") ? "" : "\n");
}

void bisect_report_change(struct page *page, const cJSON *change)
{
	label(page, INDENT, "change");
	page_wrap(page, COLOUR_PLAIN, DETAIL_COLUMN, json_string_or(change, "change", ""));
	json_foreach(line, json_array(change, "diff")) {
		const char *text = cJSON_IsString(line) ? line->valuestring : "";

		page_pad(page, DETAIL_COLUMN);
		page_add_line(page, *text == '+' ? COLOUR_GREEN : COLOUR_RED, text);
		page_add(page, COLOUR_PLAIN, "\n");
	}
	add_to_paste(page,
	             command_is_excerpt(json_string_or(change, "command", ""))
	                     ? "the server's part of your script:"
	                     : "the whole command:",
	             json_string(change, "command"));
	add_to_paste(page, "as a file to give compose with a last -f, after all of your own:",
	             json_string(change, "compose_override"));
}

static void add_rate(struct page *page, const char *name, const cJSON *side)
{
	label(page, INDENT, name);
	report_rate_interval(page, json_integer(side, "failed", 0),
	                     json_integer(side, "trials", 0));
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_side_effects(struct page *page, const cJSON *before, const cJSON *after)
{
	double speeds[] = { json_number(before, "tokens_per_second", NAN),
		            json_number(after, "tokens_per_second", NAN) };
	double right[] = { json_number(before, "right_answers", NAN),
		           json_number(after, "right_answers", NAN) };

	label(page, INDENT, "speed");
	if (isnan(speeds[0] + speeds[1])) {
		page_add(page, COLOUR_PLAIN,
		         "unknown, as are right answers: too few trials ran to their end\n");
		return;
	}
	page_add(page, COLOUR_PLAIN, "%s → %s tokens/s · %s → %s a trial\n",
	         format_count(llround(speeds[0])).s, format_count(llround(speeds[1])).s,
	         format_seconds(json_number(before, "seconds_per_trial", 0)).s,
	         format_seconds(json_number(after, "seconds_per_trial", 0)).s);
	label(page, INDENT, "answers");
	page_add(page, COLOUR_PLAIN, "%s → %s right\n", format_percent(right[0]).s,
	         format_percent(right[1]).s);
}

static void add_findings(struct page *page, int indent, const char *name, enum colour colour,
                         const cJSON *texts)
{
	json_foreach(text, texts) {
		label(page, indent, name);
		page_wrap(page, colour, DETAIL_COLUMN,
		          cJSON_IsString(text) ? text->valuestring : "");
	}
}

static void add_fix(struct page *page, const cJSON *fix)
{
	char *names = phrase_list(json_get(fix, "flags"), " and ");

	page_add(page, COLOUR_PLAIN, "\n");
	label(page, 0, "fix");
	page_add(page, COLOUR_GREEN, "%s%s\n", names, json_at(fix, "flags.1") ? " together" : "");
	add_rate(page, "before", json_get(fix, "before"));
	add_rate(page, "after", json_get(fix, "after"));
	json_foreach(scenario, json_at(fix, "scenarios.1") ? json_array(fix, "scenarios") : NULL) {
		char *text = phrase_fix_scenario(scenario);

		label(page, INDENT, "in");
		page_wrap(page, COLOUR_PLAIN, DETAIL_COLUMN, text);
		free(text);
	}
	add_side_effects(page, json_get(fix, "before"), json_get(fix, "after"));
	add_findings(page, INDENT, "warning", COLOUR_YELLOW, json_get(fix, "warnings"));
	add_findings(page, INDENT, "note", COLOUR_PLAIN, json_get(fix, "notes"));
	bisect_report_change(page, fix);
	free(names);
}

static void add_verdict(struct page *page, const cJSON *report)
{
	enum verdict tone;
	char *verdict = phrase_bisect_verdict(report, &tone);
	char *scenarios = phrase_list(json_get(report, "scenarios"), ", ");

	page_add(page, COLOUR_BOLD,
	         "\n%s: ", json_at(report, "scenarios.3") ? "all scenarios" : scenarios);
	page_add(page, report_colour(tone), "%s", verdict);
	page_add(page, COLOUR_PLAIN, "\n");
	free(scenarios);
	free(verdict);
}

static void add_names(struct page *page, const char *name, const cJSON *names, const char *remark)
{
	char *list = phrase_list(names, ", "), *text = xasprintf("%s%s", list, remark);

	if (*list) {
		label(page, 0, name);
		page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text);
	}
	free(text);
	free(list);
}

/* A configuration that holds an untested flag needs no reason of its own. */
static bool is_explained(const char *config, const cJSON *reasons)
{
	struct strlist names = { 0 };
	bool explained = false;

	strlist_split(&names, config, '+');
	for (size_t i = 0; i < names.count; i++)
		explained |= json_get(reasons, names.items[i]) != NULL;
	strlist_release(&names);
	return explained;
}

/* Only a reason's first line: the rest is a log's tail. */
static void add_reasons(struct page *page, const char *name, const cJSON *reasons,
                        const cJSON *shown)
{
	json_foreach(reason, cJSON_IsObject(reasons) ? reasons : NULL) {
		const char *why = json_string_or(reasons, reason->string, ""),
			   *rest = why + strcspn(why, "\n");
		char *text = xasprintf("%s: %.*s", reason->string, (int)(rest - why), why);

		if (!is_explained(reason->string, shown)) {
			label(page, 0, name);
			page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text);
			page_add(page, COLOUR_DIM, "%s%s", rest + (*rest != '\0'),
			         *rest ? "\n" : "");
		}
		free(text);
	}
}

static void add_flags(struct page *page, const cJSON *report)
{
	bool searched = !text_equal(json_string(report, "verdict"), "not-reproduced");
	struct strlist not_tried = { 0 };
	size_t before = page->text.len;

	page_add(page, COLOUR_PLAIN, "\n");
	add_names(page, "cleared", json_get(report, "cleared"), "");
	add_names(page, "undecided", searched ? json_get(report, "undecided") : NULL, "");
	add_reasons(page, "untested", json_get(report, "untested_reasons"), NULL);
	add_reasons(page, "not run", json_get(report, "unrunnable"),
	            json_get(report, "untested_reasons"));
	phrase_not_tried(report, &not_tried);
	for (size_t i = 0; i < not_tried.count; i++) {
		label(page, 0, "not tried");
		page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, not_tried.items[i]);
	}
	strlist_release(&not_tried);
	add_names(page, "also try", json_get(report, "out_of_reach"),
	          ": these take restarts, so add --server 'COMMAND', or --compose FILE with --yes");
	add_findings(page, 0, "note", COLOUR_YELLOW, json_get(report, "findings"));
	if (page->text.len == before + 1)
		buf_truncate(&page->text, before);
}

/* The modes that any configuration ended in, in their usual order. */
static void list_columns(const cJSON *configurations, struct strlist *columns)
{
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		json_foreach(row, configurations)
			if (json_get(json_get(row, "modes"), modes[mode].name) &&
			    !strlist_has(columns, modes[mode].name))
				strlist_add(columns, modes[mode].name);
}

static void add_table(struct page *page, const cJSON *configurations)
{
	enum { NARROWEST = 4 };
	struct strlist columns = { 0 };
	int width = (int)strlen("configuration");

	list_columns(configurations, &columns);
	json_foreach(row, configurations)
		width = MAX(width, (int)strlen(json_string_or(row, "name", "")));
	page_add(page, COLOUR_BOLD, "\n%-*s  trials  failed", width, "configuration");
	for (size_t i = 0; i < columns.count; i++)
		page_add(page, COLOUR_BOLD, "  %*s", NARROWEST, columns.items[i]);
	json_foreach(row, configurations) {
		page_add(page, COLOUR_PLAIN, "\n%-*s  %6lld  %6lld", width,
		         json_string_or(row, "name", ""),
		         (long long)json_integer(row, "trials", 0) +
		                 json_integer(row, "ended_early", 0),
		         (long long)json_integer(row, "failed", 0));
		for (size_t i = 0; i < columns.count; i++)
			page_add(page, COLOUR_PLAIN, "  %*lld",
			         MAX((int)strlen(columns.items[i]), NARROWEST),
			         (long long)json_integer(json_get(row, "modes"), columns.items[i],
			                                 0));
	}
	page_add(page, COLOUR_PLAIN, "\n");
	strlist_release(&columns);
}

static void add_footer(struct page *page, const cJSON *report)
{
	int64_t trials = json_integer(report, "trials", 0),
		restarts = json_integer(report, "restarts", 0);

	page_add(page, COLOUR_PLAIN, "\n");
	label(page, 0, "used");
	page_add(page, COLOUR_PLAIN,
	         "%s trial%s, %s restart%s, %s prompt and %s output tokens in %s\n",
	         format_count(trials).s, plural(trials), format_count(restarts).s, plural(restarts),
	         format_count(json_integer(report, "prompt_tokens", 0)).s,
	         format_count(json_integer(report, "output_tokens", 0)).s,
	         format_seconds(json_number(report, "seconds", 0)).s);
	label(page, 0, "saved");
	page_add_line(page, COLOUR_PLAIN, json_string_or(report, "dir", ""));
	page_add(page, COLOUR_PLAIN, "\n");
	json_foreach(command, json_array(report, "next")) {
		label(page, 0, "next");
		page_add(page, COLOUR_PLAIN, "%s\n", command->valuestring);
	}
}

void bisect_report_text(struct page *page, const cJSON *report)
{
	report_server(page, json_get(report, "server"));
	add_verdict(page, report);
	json_foreach(fix, json_array(report, "fixes"))
		add_fix(page, fix);
	if (json_at(report, "fixes.0"))
		page_add(page, COLOUR_DIM,
		         "\nBefore and after are approximate: stopping at the proof flatters the "
		         "difference.\n");
	add_flags(page, report);
	if (json_at(report, "configurations.0"))
		add_table(page, json_get(report, "configurations"));
	add_footer(page, report);
}
