/* The finding on a single reply, for `classify` and `watch`. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "report/next_command.h"
#include "report/report.h"

enum { DETAIL_INDENT = 4 };

void report_finding_text(struct page *page, const char *source, const char *finish_reason,
                         const struct finding *f)
{
	page_add_line(page, COLOUR_PLAIN, source);
	page_add(page, COLOUR_PLAIN, ": ");
	page_add(page, f->mode == MODE_OK ? COLOUR_GREEN : COLOUR_RED, "%s", modes[f->mode].name);
	if (f->where)
		page_add(page, COLOUR_PLAIN, " · in the %s", field_name(f->where));
	if (finish_reason) {
		page_add(page, COLOUR_PLAIN, " · finish_reason ");
		page_add_line(page, COLOUR_PLAIN, finish_reason);
	}
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (f->also & MODE_BIT(mode))
			page_add(page, COLOUR_PLAIN, " · also %s", modes[mode].name);
	page_add(page, COLOUR_PLAIN, "\n");
	if (f->mode != MODE_OK) {
		char *text = xasprintf("%s Evidence: %s%s", mode_text(f->mode, "meaning"),
		                       f->evidence, text_ends(f->evidence, ".") ? "" : ".");

		report_tail(page, DETAIL_INDENT, f->tail);
		page_wrap(page, COLOUR_PLAIN, DETAIL_INDENT, text);
		free(text);
	}
}

cJSON *report_finding_json(const char *source, const char *finish_reason, const struct finding *f)
{
	cJSON *json = json_new_object();

	json_set_string(json, "source", source);
	json_set_string(json, "mode", modes[f->mode].name);
	json_set_string(json, "where", field_name(f->where));
	json_set_string(json, "finish_reason", finish_reason);
	json_set(json, "also", mode_set_to_json(f->also));
	json_set_string(json, "evidence", f->evidence);
	json_set_string(json, "tail", f->tail);
	return json;
}

void report_stall_text(struct page *page, const struct agent_log *log, const struct stall *stall)
{
	struct buf place = { 0 };

	buf_addf(&place, "%s:%d: turn %lld", log->name, stall->line, (long long)stall->turn);
	if (stall->prompt_tokens)
		buf_addf(&place, ", context %s", format_count(stall->prompt_tokens).s);
	report_finding_text(page, place.data, stall->finish_reason, &stall->finding);
	buf_release(&place);
}

cJSON *report_stall_json(const struct agent_log *log, const struct stall *stall)
{
	char *source = xasprintf("%s:%d", log->name, stall->line);
	cJSON *json = report_finding_json(source, stall->finish_reason, &stall->finding);

	json_set_string(json, "agent", log->agent);
	json_set_integer(json, "turn", stall->turn);
	json_set(json, "prompt_tokens",
	         stall->prompt_tokens ? cJSON_CreateNumber((double)stall->prompt_tokens)
	                              : cJSON_CreateNull());
	free(source);
	return json;
}

cJSON *report_healthy_json(const struct agent_log *log)
{
	cJSON *json = report_finding_json(log->name, NULL, &(struct finding){ MODE_OK });

	json_set_string(json, "agent", log->agent);
	json_set_integer(json, "replies", log->healthy);
	return json;
}

void report_log_totals(struct page *page, const struct log_totals *t, const char *program)
{
	int64_t judged = t->stalls + t->healthy;

	page_add(page,
	         t->stalls    ? COLOUR_RED
	         : t->healthy ? COLOUR_GREEN
	                      : COLOUR_PLAIN,
	         "%s%s stall%s in %s repl%s", t->stalls || t->setup_errors ? "\n" : "",
	         t->stalls ? format_count(t->stalls).s : "No", plural(t->stalls),
	         format_count(judged).s, judged == 1 ? "y" : "ies");
	if (t->logs > 1)
		page_add(page, COLOUR_PLAIN, " from %s logs", format_count(t->logs).s);
	if (t->setup_errors)
		page_add(page, COLOUR_PLAIN, " · %s setup error%s", format_count(t->setup_errors).s,
		         plural(t->setup_errors));
	if (t->unjudged)
		page_add(page, COLOUR_PLAIN, " · %s more interrupted or not fully logged",
		         format_count(t->unjudged).s);
	page_add(page, COLOUR_PLAIN, "\n");
	if (t->may_hide_caps)
		page_wrap(
			page, COLOUR_DIM, 0,
			"The agent keeps no finish reasons, so a token cap may look like a stop.");
	if (t->replayable) {
		struct buf line = next_command_begin(program, "run");

		quote_argument(&line, t->replayable);
		page_add(page, COLOUR_DIM, "Replay the last: ");
		page_add_line(page, COLOUR_PLAIN, line.data);
		page_add(page, COLOUR_PLAIN, "\n");
		buf_release(&line);
	}
}

static void report_rescue(struct page *page, const struct trial *trial)
{
	long long nudges = trial->nudges;

	if (trial->recovered) {
		page_add(page, COLOUR_GREEN, " · %lld call%s recovered",
		         (long long)trial->recovered, plural(trial->recovered));
		if (nudges)
			page_add(page, COLOUR_GREEN, " after %lld nudge%s", nudges, plural(nudges));
	} else if (nudges && trial->delivered == MODE_OK) {
		page_add(page, COLOUR_GREEN, " · rescued by %lld nudge%s", nudges, plural(nudges));
	} else if (nudges && trial->delivered == trial->finding.mode) {
		page_add(page, COLOUR_YELLOW, " · not rescued by %lld nudge%s", nudges,
		         plural(nudges));
	} else if (nudges) {
		page_add(page, COLOUR_YELLOW, " · %s after %lld nudge%s",
		         modes[trial->delivered].name, nudges, plural(nudges));
	}
}

void report_watched_failure(struct page *page, const struct rundir *dir, const struct trial *trial,
                            const char *program)
{
	page_add(page, COLOUR_RED, "%s", modes[trial->finding.mode].name);
	page_add(page, COLOUR_PLAIN, " · request %lld · context %s", (long long)trial->number,
	         format_count(trial->prompt_tokens).s);
	report_rescue(page, trial);
	page_add(page, COLOUR_PLAIN, " · ");
	if (trial->saved[0]) {
		struct buf line = next_command_begin(program, "run");

		next_command_add_saved(&line, dir, trial);
		next_command_add_server(&line, rundir_access(dir));
		page_add(page, COLOUR_DIM, "repeat it: ");
		page_add_line(page, COLOUR_PLAIN, line.data);
		buf_release(&line);
	} else {
		page_add_line(page, COLOUR_PLAIN, trial->finding.evidence);
	}
	page_add(page, COLOUR_PLAIN, "\n");
}
