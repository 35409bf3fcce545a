/* A bisect on the page: its fixes, its flags, and the path that the search took. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "report/html_parts.h"
#include "report/phrase.h"

enum { MOST_CONFIGURATIONS = 100, MOST_LANES = 200 };

static struct rate rate_in(const cJSON *counts)
{
	return rate_of_counts(json_integer(counts, "failed", 0), json_integer(counts, "trials", 0));
}

static void add_paragraphs(struct buf *out, const char *tag, const cJSON *texts)
{
	json_foreach(text, texts)
		if (cJSON_IsString(text))
			html_element(out, tag, text->valuestring);
}

static void add_to_paste(struct buf *out, const char *caption, const char *text)
{
	if (!text || !*text)
		return;
	html_element(out, "h4", caption);
	html_element(out, "pre", text);
}

static void add_side_effects(struct buf *out, const cJSON *before, const cJSON *after)
{
	double was = json_number(before, "tokens_per_second", NAN);
	double is = json_number(after, "tokens_per_second", NAN);

	if (isnan(was + is)) {
		buf_adds(out, "<p>Its effect on speed and on right answers is unknown: too few "
		              "trials ran to their end.</p>\n");
		return;
	}
	buf_addf(out, "<p>%s → %s tokens/s · %s → %s a trial · %s → %s right answers</p>\n",
	         format_count(llround(was)).s, format_count(llround(is)).s,
	         format_seconds(json_number(before, "seconds_per_trial", 0)).s,
	         format_seconds(json_number(after, "seconds_per_trial", 0)).s,
	         format_percent(json_number(before, "right_answers", 0)).s,
	         format_percent(json_number(after, "right_answers", 0)).s);
}

static void add_fix(struct buf *out, const cJSON *fix)
{
	const cJSON *before = json_get(fix, "before"), *after = json_get(fix, "after");
	double axis = plot_widen(plot_widen(0, rate_in(before)), rate_in(after));
	char *names = phrase_list(json_get(fix, "flags"), " and ");
	char *diff = phrase_list(json_get(fix, "diff"), "\n");

	buf_adds(out, "<section class=fix>");
	html_element_take(
		out, "h2",
		xasprintf("Fix: %s%s", names, json_at(fix, "flags.1") ? " together" : ""));
	html_element(out, "p", json_string(fix, "change"));
	if (*diff)
		html_element(out, "pre", diff);
	plot_begin(out, axis);
	plot_line_begin(out, axis, "before", rate_in(before));
	plot_line_end(out);
	plot_line_begin(out, axis, "after", rate_in(after));
	plot_line_end(out);
	plot_end(out, "Approximate: stopping at the proof flatters the difference.");
	json_foreach(scenario, json_at(fix, "scenarios.1") ? json_array(fix, "scenarios") : NULL)
		html_element_take(out, "p", phrase_fix_scenario(scenario));
	add_side_effects(out, before, after);
	add_paragraphs(out, "p class=warning", json_array(fix, "warnings"));
	add_paragraphs(out, "p", json_array(fix, "notes"));
	add_to_paste(out,
	             command_is_excerpt(json_string_or(fix, "command", ""))
	                     ? "The server's part of your script"
	                     : "The whole command",
	             json_string(fix, "command"));
	add_to_paste(out, "As a file to give compose with a last -f, after all of your own",
	             json_string(fix, "compose_override"));
	buf_adds(out, "</section>\n");
	free(diff);
	free(names);
}

static void add_names(struct buf *out, const char *term, const cJSON *names)
{
	if (!json_first(names))
		return;
	html_element(out, "dt", term);
	html_element_take(out, "dd", phrase_list(names, ", "));
}

static void add_reasons(struct buf *out, const char *term, const cJSON *reasons, const cJSON *shown)
{
	json_foreach(reason, cJSON_IsObject(reasons) ? reasons : NULL) {
		if (!cJSON_IsString(reason) || json_get(shown, reason->string))
			continue;
		html_element(out, "dt", term);
		html_element_take(out, "dd",
		                  xasprintf("%s: %s", reason->string, reason->valuestring));
	}
}

static void add_flags(struct buf *out, const cJSON *report)
{
	const cJSON *untested = json_get(report, "untested_reasons");
	struct strlist not_tried = { 0 };
	struct buf list = { 0 };

	add_names(&list, "cleared", json_array(report, "cleared"));
	if (!text_equal(json_string(report, "verdict"), "not-reproduced"))
		add_names(&list, "undecided", json_array(report, "undecided"));
	add_reasons(&list, "untested", untested, NULL);
	add_reasons(&list, "not run", json_get(report, "unrunnable"), untested);
	phrase_not_tried(report, &not_tried);
	for (size_t i = 0; i < not_tried.count; i++) {
		html_element(&list, "dt", "not tried");
		html_element(&list, "dd", not_tried.items[i]);
	}
	strlist_release(&not_tried);
	add_names(&list, "need --server or --compose", json_array(report, "out_of_reach"));
	if (list.len)
		buf_addf(out, "<section class=flags><h2>%s</h2>\n<dl>%s</dl></section>\n",
		         json_at(report, "fixes.0") ? "Other flags" : "Flags", list.data);
	buf_release(&list);
}

static void add_configurations(struct buf *out, const cJSON *list, size_t room)
{
	size_t count = 0;
	double axis = 0;

	if (!json_first(list))
		return;
	json_foreach(entry, list)
		axis = plot_widen(axis, rate_in(entry));
	buf_adds(out, "<section class=rates><h2>Failure rate by configuration</h2>\n");
	plot_begin(out, axis);
	json_foreach(entry, list) {
		if (count++ >= room)
			continue;
		plot_line_begin(out, axis, json_string(entry, "name"), rate_in(entry));
		plot_modes(out, json_get(entry, "modes"));
		plot_line_end(out);
	}
	plot_end(out,
	         "Each configuration is named after the flags that it changes. The 95% intervals "
	         "are approximate, since the search chose its counts as it went.");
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
	if (i == path->count)
		*PUSH(path->lanes, path->count) = (struct lane){ trial->launch, row->config };
	buf_addc(&path->lanes[i].outcomes, (char)trial->finding.mode);
}

/* Launches count from 1; 0 is a server that was running already. */
static void begin_stage(struct buf *out, const cJSON *launches, int64_t number, bool first)
{
	const cJSON *launch = number > 0 && number <= cJSON_GetArraySize(launches)
	                              ? cJSON_GetArrayItem(launches, (int)number - 1)
	                              : NULL;
	const char *config = json_string_or(launch, "config", "");
	bool changed = *config && !text_is_one_of(config, "current survey");

	buf_adds(out, "<li>");
	if (!launch) {
		buf_adds(out, "<p class=note>The server as it was found</p>\n");
		return;
	}
	html_element_take(out, "p class=note",
	                  xasprintf("%s %s%s: %s after %s", first ? "Started" : "Restarted",
	                            changed ? "with " : "as it was", changed ? config : "",
	                            json_string_or(launch, "outcome", "stopped"),
	                            format_seconds(json_number(launch, "seconds", 0)).s));
}

static void add_stages(struct buf *out, const struct path *path)
{
	const cJSON *launches = json_array(path->summary->dir->manifest, "launches");
	int64_t last = MIN(cJSON_GetArraySize(launches), (int64_t)path->room), shown = 0;

	for (size_t i = 0; i < path->count; i++) {
		const struct lane *lane = &path->lanes[i];

		if (!i || lane->launch != lane[-1].launch) {
			buf_adds(out, i ? "</li>\n" : "");
			/* A launch that failed has no trials, but is part of the path. */
			for (; shown + 1 < MIN(lane->launch, last + 1); shown++) {
				begin_stage(out, launches, shown + 1, !i && !shown);
				buf_adds(out, "</li>\n");
			}
			begin_stage(out, launches, lane->launch, !i && !shown);
			shown = MAX(shown, lane->launch);
		}
		plot_strip(out, lane->config, path->summary, &lane->outcomes);
	}
	buf_adds(out, "</li>\n");
	while (shown < last && !path->trials_left_out) {
		begin_stage(out, launches, ++shown, false);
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
		add_stages(out, &path);
		buf_adds(out, "</ol>\n");
		plot_strip_key(out);
		html_left_out(out, path.trials_left_out, "trial");
		buf_adds(out, "</section>\n");
	}
	for (size_t i = 0; i < path.count; i++)
		buf_release(&path.lanes[i].outcomes);
	free(path.lanes);
}

void html_bisect(struct buf *out, const struct stored_run *run, size_t share)
{
	const cJSON *report = run->bisect;

	add_paragraphs(out, "p class=warning", json_array(report, "findings"));
	json_foreach(fix, json_array(report, "fixes"))
		add_fix(out, fix);
	add_flags(out, report);
	add_configurations(out, json_array(report, "configurations"),
	                   MAX(MOST_CONFIGURATIONS / share, 1));
	add_path(out, &run->summary, MAX(MOST_LANES / share, 1));
}
