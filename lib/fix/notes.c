/* fix.json, and what each step of a fix starts from. */
#include <math.h>
#include <stdlib.h>

#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "fix/steps.h"

static void map_mode(struct mapper *m, enum mode *mode)
{
	mode_set set = MODE_BIT(*mode);

	map_mode_set(m, "mode", &set, 0);
	for (*mode = 0; *mode < MODE_OK && !(set & MODE_BIT(*mode));)
		++*mode;
}

static void map_notes(struct mapper *m, void *record)
{
	struct fix_notes *n = record;

	map_integer(m, "format", &(int64_t){ RUN_FORMAT }, RUN_FORMAT);
	map_texts(m, "flags", &n->flags);
	map_texts(m, "defines", &n->defines);
	map_bool(m, "no_quick_pass", &n->no_quick_pass);
	map_texts(m, "files", &n->files);
	map_texts(m, "hashes", &n->hashes);
	map_number(m, "seconds", &n->seconds, 0);
	map_bool(m, "examined", &n->is_examined);
	map_texts(m, "findings", &n->findings);
	map_texts(m, "early", &n->early);
	map_texts(m, "likely", &n->likely);
	map_texts(m, "warnings", &n->warnings);
	map_mode(m, &n->mode);
	map_record(m, "seen", &n->seen, map_tally);
	map_text(m, "name", &n->name, NULL);
	map_text(m, "scenario", &n->scenario, NULL);
	map_count(m, "context", &n->context);
	map_bool(m, "is_clients", &n->is_clients);
	map_text(m, "failure", &n->failure, NULL);
	map_bool(m, "beyond_model", &n->is_beyond_model);
	map_bool(m, "replays_turn", &n->replays_turn);
	map_text(m, "layer", &n->layer, NULL);
	map_text(m, "evidence", &n->evidence, NULL);
	map_bool(m, "found", &n->is_found);
	map_count(m, "chosen", &n->chosen);
	map_texts(m, "launch_edits", &n->change.launch_edits);
	map_texts(m, "client_edits", &n->change.client_edits);
	map_texts(m, "defaulted", &n->change.defaulted);
	map_bool(m, "applied", &n->applied);
	map_bool(m, "verified", &n->verified);
	map_text(m, "undo", &n->undo, NULL);
	map_texts(m, "changed_files", &n->changed_files);
	map_texts(m, "backups", &n->backups);
	map_texts(m, "new_hashes", &n->new_hashes);
	map_record(m, "checked", &n->checked, map_tally);
}

int fix_notes_load(struct fix_result *f, struct error *err)
{
	cJSON *json = stored_json(f->given->resume, FIX_NOTES, err);

	if (!json)
		return -1;
	record_read(map_notes, &f->notes, json);
	cJSON_Delete(json);
	f->started_at -= f->notes.seconds;
	return 0;
}

void fix_notes_save(struct fix_result *f)
{
	struct error err;

	f->notes.seconds = round((clock_seconds() - f->started_at) * 1000) / 1000;

	cJSON *json = record_write(map_notes, &f->notes);

	if (store_json(f->step->dir.path, FIX_NOTES, json, &err) < 0)
		print_message("warning: %s", err.message);
	cJSON_Delete(json);
}

void fix_notes_release(struct fix_notes *notes)
{
	record_release(map_notes, notes);
}

void fix_announce(const struct fix_result *f, enum fix_stage stage, const char *format, ...)
{
	struct page page = page_for(stderr);
	struct buf text = { 0 };
	va_list args;

	if (f->step->session->params->quiet)
		return;
	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	page_add(&page, COLOUR_BOLD, "Step %d of %d: %s", stage, STAGE_VERIFY, text.data);
	if (stage > STAGE_CHECK)
		page_add(&page, COLOUR_DIM, " (%s so far)",
		         format_seconds(clock_seconds() - f->started_at).s);
	page_add(&page, COLOUR_PLAIN, "\n");
	page_flush(&page);
	buf_release(&text);
}

struct step_params fix_step_params(const struct fix_result *f, const struct settings *like)
{
	const struct runner *first = &f->step->runner;
	struct step_params params = STEP_PARAMS_INIT;
	int64_t tokens = first->budget.tokens;

	for (const struct step *step = f->step->session->steps; step; step = step->earlier)
		tokens -= step->runner.tokens_used;
	/* 0 would be no limit. */
	params.budget.seconds = fmax(runner_deadline(first) - clock_seconds(), 0.001);
	params.budget.tokens = first->budget.tokens ? MAX(tokens, 1) : 0;
	params.like = like;
	params.set = f->given->set;
	params.timeout = f->given->timeout;
	params.idle_timeout = f->given->idle_timeout;
	return params;
}
