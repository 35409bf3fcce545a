/* Writing the change to the user's files, and checking it on fresh trials of their own setup. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "fix/steps.h"
#include "input/text_file.h"
#include "run/run.h"
#include "server/patch.h"
#include "session/launch_spec.h"

#define FIX_FLAG "the-fix"

/* That a change which does nothing passes the check. */
#define CHANCE 0.05

enum { FEWEST_CHECKS = 10, MOST_CHECKS = 100 };

static char *hash_of(const char *path)
{
	struct buf text = { 0 };

	file_read_text(path, &text, &(struct error){ 0 });

	char *hash = xasprintf("%016llx", (unsigned long long)text_hash(buf_str(&text)));

	buf_release(&text);
	return hash;
}

void fix_note_files(struct fix_result *f)
{
	const struct target *t = &f->step->session->target;
	struct fix_notes *notes = &f->notes;

	file_patch_sources(t->launcher, t->spec, &notes->files);
	for (size_t i = 0; i < notes->files.count; i++)
		strlist_take(&notes->hashes, hash_of(notes->files.items[i]));
}

int fix_check_files(const struct fix_notes *notes, struct error *err)
{
	int rc = 0;

	for (size_t i = 0; i < notes->files.count && rc == 0; i++) {
		char *hash = hash_of(notes->files.items[i]);

		if (i >= notes->hashes.count || !text_equal(hash, notes->hashes.items[i]))
			rc = error_input(
				err,
				"'%s' has changed since the search began; make the change by "
				"hand, or start anew",
				notes->files.items[i]);
		free(hash);
	}
	return rc;
}

/* A change that is in no file is gone once the user has started the server their own way. */
static bool runs_with_change(const struct fix_result *f)
{
	const struct launch_config *now = session_launch_config(f->step->session);
	struct launch_config changed;
	struct strlist diff = { 0 };

	launch_config_copy(&changed, now);
	edits_apply(&f->notes.change.launch_edits, &changed, &(struct error){ 0 });
	launch_config_diff(now, &changed, &diff);

	bool runs = !diff.count;

	launch_config_release(&changed);
	strlist_release(&diff);
	return runs;
}

static void forget_change(struct fix_notes *notes)
{
	notes->applied = notes->verified = false;
	notes->checked = (struct tally){ 0 };
	xreplace(&notes->undo, NULL);
	strlist_release(&notes->changed_files);
	strlist_release(&notes->backups);
	strlist_release(&notes->new_hashes);
}

void fix_recall_change(struct fix_result *f)
{
	struct fix_notes *notes = &f->notes;
	size_t count = notes->changed_files.count;
	struct error err;
	bool is_intact = notes->backups.count == count && notes->new_hashes.count == count;

	if (!notes->applied)
		return;
	if (count ? fix_check_files(notes, &err) == 0
	          : f->step->session->target.launcher && !runs_with_change(f)) {
		forget_change(notes);
		return;
	}
	for (size_t i = 0; i < count && is_intact; i++) {
		const char *path = notes->changed_files.items[i], *backup = notes->backups.items[i];
		char *hash = hash_of(path);

		is_intact = text_equal(hash, notes->new_hashes.items[i]) &&
		            file_patch_recall(&f->remedy.patch, path, *backup ? backup : NULL,
		                              &err) == 0;
		free(hash);
	}
	if (is_intact)
		return;
	file_patch_release(&f->remedy.patch);
	strlist_add(&notes->warnings, "The file or its backup has changed since the fix was made, "
	                              "so what is said here may no longer hold.");
}

/* The reason is in not_applied. */
static void take_back(struct fix_result *f)
{
	struct fix_notes *notes = &f->notes;
	struct error err;

	if (file_patch_undo(&f->remedy.patch, &err) < 0) {
		error_append(&f->not_applied, "\nThe change could not be taken back: %s",
		             err.message);
		return;
	}
	launch_spec_read_again(f->step->session->target.spec, &err);
	forget_change(notes);
	fix_notes_save(f);
}

void fix_apply(struct fix_result *f)
{
	struct step *step = f->step;
	const struct launcher *launcher = step->session->target.launcher;
	struct fix_notes *notes = &f->notes;
	struct file_patch *patch = &f->remedy.patch;
	struct error *err = &f->not_applied;

	/* Whoever asks for this at a terminal has agreed to the restart that is part of it. */
	if (step->session->params->terminal && !launcher->mismatch)
		step->session->target.may_restart = true;
	if (fix_check_files(notes, err) < 0 ||
	    (launcher->found_running && step_allow_restarts(step, "the fix", err) < 0))
		return;
	if (file_patch_apply(patch, err) < 0) {
		f->is_unwritable = geteuid() != 0 && access(patch->files->path, W_OK) < 0;
		return;
	}
	fix_announce(f, STAGE_VERIFY, "making the change, restarting the server and checking it");
	notes->applied = true;
	notes->undo = patch->count ? file_patch_undo_command(patch) : NULL;
	for (const struct patched_file *file = patch->files; file < patch->files + patch->count;
	     file++) {
		strlist_add(&notes->changed_files, file->path);
		strlist_add(&notes->backups, text_or(file->backup, ""));
		strlist_take(&notes->new_hashes, hash_of(file->path));
	}
	fix_notes_save(f);
	if (step_hand_over(step, &notes->change.launch_edits, err) < 0)
		take_back(f);
	else
		*err = (struct error){ 0 };
}

/* The quick pass's clean run (docs/statistics.md), for one flag and any number of failures. */
static int64_t trials_to_check(struct tally seen)
{
	double failed = (double)MAX(seen.failed, 1);
	double trials = (pow(1 / CHANCE, 1 / failed) - 1) * ((double)seen.trials - failed / 2);

	return (int64_t)fmin(fmax(ceil(trials), FEWEST_CHECKS), MOST_CHECKS);
}

static char *unused_path(const char *folder)
{
	char *path = path_join(folder, "check");

	for (int number = 2; dir_exists(path); number++)
		xtake(&path, xasprintf("%s/check-%d", folder, number));
	return path;
}

/* What the server now has as its default must be left to it. */
static void settle_fields(struct settings *settings, const struct fix_notes *notes)
{
	for (size_t i = 0; i < notes->change.defaulted.count && notes->applied; i++) {
		char *assignment = xasprintf("%s=null", notes->change.defaulted.items[i]);

		patch_assign(settings->set, assignment, &(struct error){ 0 });
		free(assignment);
	}
}

static bool failed_to_start(const struct step *step)
{
	const struct manifest *manifest = &step->dir.manifest;

	return manifest->launch_count && !manifest->has_plan &&
	       text_equal(manifest->launches->outcome, "failed");
}

void fix_verify(struct fix_result *f)
{
	struct session *s = f->step->session;
	struct fix_notes *notes = &f->notes;
	const struct strlist *edits = notes->applied ? &notes->change.client_edits : &f->edits;
	struct settings like = { 0 };
	struct step_params params = fix_step_params(f, &like);
	struct figure size = format_size(notes->context);
	char *path = unused_path(f->step->dir.path);
	struct run_params run = { 0 };
	struct run_result result = { 0 };
	struct error err = { 0 };

	session_narrow(s);
	settings_copy(&like, &f->step->settings);
	/* Several streams have hidden the failure. */
	if (f->search.manifest.result->streams == 1 && like.concurrency > 1) {
		like.concurrency = 1;
		like.fills_slots = false;
	}
	like.seed += like.seed >= 0 ? 2 : 0;
	settle_fields(&like, notes);
	params.scenarios = (struct strlist){ &notes->scenario, 1 };
	params.context = notes->context ? size.s : NULL;
	params.trials =
		trials_to_check(f->fix->bank && !notes->replays_turn ? *f->fix->bank : notes->seen);
	params.out = path;
	for (size_t i = 0; i < edits->count; i++)
		strlist_addf(&run.defines, FIX_FLAG "=%s", edits->items[i]);
	if (edits->count)
		strlist_add(&run.vary, FIX_FLAG "=on");
	if (!notes->applied)
		fix_announce(f, STAGE_VERIFY, "checking the fix on fresh trials");

	int rc = run_scenarios(s, &params, &run, &result, &err);
	const struct totals *totals = &result.summary.totals;

	notes->checked = (struct tally){ totals->failed, totals->trials };
	notes->verified = rc == 0 && result.verdict == VERDICT_PASS && !totals->failed &&
	                  totals->trials >= params.trials &&
	                  !row_may_be_copies(result.summary.rows);
	if (rc < 0 && f->remedy.patch.count && notes->applied && failed_to_start(s->steps)) {
		f->not_applied = err;
		take_back(f);
	} else if (rc < 0) {
		print_message("%s", err.message);
	}
	fix_notes_save(f);
	run_result_release(&result);
	strlist_release(&run.defines);
	strlist_release(&run.vary);
	cJSON_Delete(like.set);
	free(path);
}
