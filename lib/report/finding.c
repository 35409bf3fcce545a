/* The finding on a single reply, for `classify` and `watch`. */
#include <stdlib.h>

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
		char *text =
			xasprintf("%s Evidence: %s.", mode_text(f->mode, "meaning"), f->evidence);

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
