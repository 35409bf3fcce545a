/* The steps of a fix, as far as the proved change. */
#include <stdlib.h>

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "fix/steps.h"
#include "input/text_file.h"
#include "server/live.h"

static int check_resumed(struct fix_result *f, const struct fix_params *params, struct error *err)
{
	if (f->step->dir.is_foreign)
		return error_input(err,
		                   FOREIGN_RUN
		                   ", so it may not choose what to change in your files; "
		                   "start anew with 'qwendiag fix %s'",
		                   f->given->resume);
	if (!f->has_notes && fix_notes_load(f, err) < 0)
		return -1;
	fix_recall_change(f);
	if (params->keep_looking && f->notes.applied)
		return error_input(err,
		                   "this fix has been applied; to look for another, undo it first");
	return params->keep_looking ? fix_check_files(&f->notes, err) : 0;
}

/* The scenarios last as long as `earlier` and `chosen` do. */
static int choose_scenarios(struct fix_result *f, struct earlier_run *earlier,
                            struct strlist *chosen, struct error *err)
{
	struct step *step = f->step;
	const struct strlist *given = &f->given->scenarios;

	if (given->count != 1 || step->params.resume)
		return 0;
	if (earlier_run_open(earlier, given->items[0], err) < 0 ||
	    earlier_run_lend_server(earlier, step, err) < 0 ||
	    fix_take_from(f, earlier, chosen, err) < 0)
		return -1;
	step->params.scenarios = *chosen;
	return 0;
}

static int load(struct fix_result *f, const struct earlier_run *earlier, struct error *err)
{
	struct step *step = f->step;
	struct figure size = format_size(f->notes.context);

	if (f->notes.context && !f->notes.replays_turn && !step->params.context)
		step->params.context = size.s;

	int rc = step_load(step, step->session->params->demo ? "chess" : NULL, err);

	step->params.context = f->given->context;
	if (rc == 0 && f->notes.mode == MODE_OK && step->plan.scenario_count == 1)
		f->notes.mode = step->plan.scenarios[0]->logged_mode;
	if (rc == 0 && earlier->run.path && !f->notes.replays_turn) {
		cJSON *set = json_new_object();

		json_merge(set, earlier->run.manifest.settings.set);
		json_merge(set, step->settings.set);
		cJSON_Delete(step->settings.set);
		step->settings.set = set;
		if (!step->settings.api)
			step->settings.api = earlier->run.manifest.settings.api;
	}
	return rc;
}

static int begin(struct fix_result *f, const struct bisect_params *bisect,
                 const struct fix_params *params, struct error *err)
{
	struct step *step = f->step;
	struct fix_notes *notes = &f->notes;
	struct earlier_run earlier = { 0 };
	struct strlist chosen = { 0 };

	/* If they are missing, opening the run will say why. */
	f->has_notes = step->params.resume && fix_notes_load(f, &(struct error){ 0 }) == 0;
	step->starts_nothing = notes->is_found;

	int rc = choose_scenarios(f, &earlier, &chosen, err) < 0 || load(f, &earlier, err) < 0 ? -1
	         : step->params.resume ? check_resumed(f, params, err)
	                               : bisect_check_flags(step, bisect, err);

	if (rc == 0 && !step->params.resume) {
		strlist_extend(&notes->flags, &bisect->flags);
		notes->no_quick_pass = bisect->no_quick_pass;
	}
	if (bisect->defines.count) {
		strlist_release(&notes->defines);
		strlist_extend(&notes->defines, &bisect->defines);
	}
	notes->is_found &= !params->keep_looking &&
	                   !edits_lost_secret(&notes->change.launch_edits) &&
	                   !edits_lost_secret(&notes->change.client_edits);
	step->starts_nothing = notes->is_found;
	if (rc == 0) {
		bisect_limit(step);
		if (!notes->is_examined)
			fix_announce(f, STAGE_CHECK,
			             "finding the server and checking its settings");
		rc = earlier_run_connect(&earlier, step, err);
	}
	if (rc < 0 && notes->undo && !notes->verified && !step->dir.is_foreign)
		error_append(
			err,
			"\nIf the server will not start with the change, take that back with: %s",
			notes->undo);
	step->server_from = NULL;
	step->params.scenarios = f->given->scenarios;
	strlist_release(&chosen);
	earlier_run_release(&earlier);
	return rc;
}

static char *search_path(const struct fix_result *f)
{
	return path_join(f->step->dir.path, f->notes.replays_turn ? FIX_TURN_SEARCH : FIX_SEARCH);
}

static int open_search(struct fix_result *f, struct error *err)
{
	char *path = search_path(f);

	rundir_release(&f->search);

	int rc = rundir_open(&f->search, path, err);

	if (rc == 0 && !f->search.is_foreign && f->search.manifest.result)
		f->verdict = f->search.manifest.result->verdict;
	else if (rc == 0)
		rc = error_input(err, "'%s' is not the search that this fix made", path);
	free(path);
	return rc;
}

/* A search's flags are settled when it begins, so one that may now restart begins anew. */
static void set_aside(const char *path)
{
	char *other = xasprintf("%s-without-restarts", path);

	rename(path, other);
	free(other);
}

/* The run that it came from may be deleted before the fix is checked. */
static int keep_scenario(struct fix_result *f, struct error *err)
{
	struct fix_notes *notes = &f->notes;
	const char *folder = f->step->dir.path;

	if (!notes->replays_turn || text_starts(notes->scenario, folder))
		return 0;

	char *name = path_join("whole", path_base(notes->scenario));
	struct buf text = { 0 };
	int rc = file_read_text(notes->scenario, &text, err) < 0
	                 ? -1
	                 : store_bytes(folder, name, &text, err);

	xtake(&notes->scenario, path_join(folder, name));
	buf_release(&text);
	free(name);
	return rc;
}

static int search(struct fix_result *f, const int64_t counts[MODE_COUNT], bool keep_looking,
                  struct error *err)
{
	const struct fix_notes *notes = &f->notes;
	struct settings like = f->step->settings;
	struct step_params params = fix_step_params(f, &like);
	struct bisect_params bisect = {
		.first = !keep_looking,
		.leaves_remedy = true,
		.defines = notes->defines,
		.modes = counts,
		.control = &f->step->dir,
		.early = notes->early,
		.likely = notes->likely,
	};
	char *path = search_path(f), *manifest = path_join(path, "run.json");
	char *scenario = notes->replays_turn ? notes->failure : notes->scenario;
	struct figure size = format_size(notes->context);
	struct bisect_result result;

	/* With the same seeds, the search would only see again the failures that chose its
	 * scenario. */
	like.seed += like.seed >= 0;
	if (file_exists(manifest) && open_search(f, err) == 0 &&
	    f->search.manifest.out_of_reach.count && f->step->session->target.may_restart)
		set_aside(path);
	if (file_exists(manifest)) {
		params.resume = path;
	} else {
		path_remove(path);
		params.out = path;
		params.scenarios = (struct strlist){ &scenario, 1 };
		params.context = notes->context && !notes->replays_turn ? size.s : NULL;
		bisect.flags = notes->flags;
		bisect.no_quick_pass = notes->no_quick_pass;
	}
	for (const struct flag_info *info = flag_infos(); info->name; info++)
		if (json_true(info->entry, "last_resort"))
			strlist_add(&bisect.late, info->name);
	fix_announce(f, STAGE_SEARCH, "trying settings%s",
	             notes->replays_turn ? ", on the one turn in which it fails" : "");

	int rc = bisect_run(f->step->session, &params, &bisect, &result, err);

	if (rc == 0)
		f->stop = result.stop;
	strlist_release(&bisect.late);
	free(manifest);
	free(path);
	return rc < 0 ? -1 : open_search(f, err);
}

static bool is_last_resort(const struct fix_record *fix)
{
	for (size_t i = 0; i < fix->flags.count; i++)
		if (flag_info(fix->flags.items[i]) &&
		    json_true(flag_info(fix->flags.items[i])->entry, "last_resort"))
			return true;
	return false;
}

static bool is_cheaper(const struct fix_record *a, const struct fix_record *b)
{
	if (a->warnings.count != b->warnings.count)
		return a->warnings.count < b->warnings.count;
	if (is_last_resort(a) != is_last_resort(b))
		return is_last_resort(b);
	return a->after.seconds_per_trial < b->after.seconds_per_trial;
}

static void copy_change(struct lasting_change *to, const struct lasting_change *from)
{
	lasting_change_release(to);
	strlist_extend(&to->launch_edits, &from->launch_edits);
	strlist_extend(&to->client_edits, &from->client_edits);
	strlist_extend(&to->defaulted, &from->defaulted);
}

/* The search's step has the edits whole, where the directory may have lost a secret of theirs. */
static void choose_remedy(struct fix_result *f)
{
	struct session *s = f->step->session;
	const struct bisect_record *found = f->search.manifest.result;
	struct fix_notes *notes = &f->notes;

	for (size_t i = 0; i < found->fix_count && !notes->is_found; i++)
		if (!i || is_cheaper(&found->fixes[i], &found->fixes[notes->chosen]))
			notes->chosen = (int64_t)i;
	if ((size_t)notes->chosen >= found->fix_count)
		return;
	f->fix = &found->fixes[notes->chosen];
	f->verdict = BISECT_FIXED;
	flags_add_edits(notes->is_found ? &f->search.manifest.flags : &s->steps->dir.manifest.flags,
	                &f->fix->flags, &f->edits);
	if (notes->is_found) {
		copy_change(&f->remedy.change, &notes->change);
		if (!notes->applied)
			remedy_make_patch(&f->remedy, s);
	} else {
		remedy_plan(&f->remedy, s->steps, &f->edits, notes->is_clients);
		copy_change(&notes->change, &f->remedy.change);
	}
	notes->is_found = true;
	f->patch = remedy_save(&f->remedy, &f->step->dir, FIX_PATCH);
	f->can_apply = !notes->applied && notes->change.launch_edits.count && s->target.spec &&
	               (f->remedy.patch.count || s->target.launcher->kind->hand_over);
}

static int find(struct fix_result *f, bool keep_looking, struct error *err)
{
	struct step *step = f->step;
	struct fix_notes *notes = &f->notes;
	int64_t counts[MODE_COUNT] = { 0 };

	/* Whoever must answer will soon have walked away. */
	if (step_check_runnable(step, err) < 0 || step_allow_restarts(step, NULL, err) < 0 ||
	    step_widen(step, err) < 0)
		return -1;
	step->live = live_settings(&step->session->target.server, &step->session->target.endpoint);
	if (step_open_dir(step, err) < 0 || keep_scenario(f, err) < 0)
		return -1;
	if (!notes->is_examined) {
		fix_note_files(f);
		fix_examine(f);
	}
	fix_notes_save(f);
	f->stop = fix_reproduce(f, counts, err);
	if (step_record_stop(step, f->stop, err) < 0)
		return -1;
	if (f->stop == STOP_DONE && !notes->failure)
		f->verdict = BISECT_NOT_REPRODUCED;
	if (f->stop != STOP_DONE || !notes->failure)
		return 0;
	if (!notes->layer) {
		fix_rank_suspects(notes);
		fix_notes_save(f);
		fix_announce(f, STAGE_LAYER, "seeing which part of the server is at fault");
		fix_name_layer(f);
	}
	fix_notes_save(f);
	if (session_signal(step->session)) {
		f->stop = STOP_INTERRUPTED;
		return 0;
	}

	int rc = search(f, counts, keep_looking, err);

	if (rc == 0 && f->verdict == BISECT_NOT_REPRODUCED && notes->replays_turn) {
		notes->replays_turn = false;
		fix_notes_save(f);
		rc = search(f, counts, keep_looking, err);
	}
	return rc;
}

int fix_find(struct session *s, const struct step_params *step_params,
             const struct bisect_params *bisect, const struct fix_params *params,
             struct fix_result *f, struct error *err)
{
	*f = (struct fix_result){ .notes.mode = MODE_OK,
		                  .given = step_params,
		                  .started_at = clock_seconds() };
	if (s->params->dry_run) {
		struct bisect_result result;
		int rc = bisect_run(s, step_params, bisect, &result, err);

		f->preview = rc == 0 ? result.preview : NULL;
		return rc;
	}
	f->step = step_new(s, "fix", step_params);
	if (step_params->concurrency < 0 && !step_params->resume && !s->params->demo)
		f->step->params.concurrency = CONCURRENCY_AUTO;
	f->step->finds_owner = f->step->leads_others = true;
	if (begin(f, bisect, params, err) < 0 ||
	    (f->notes.is_found ? open_search(f, err) : find(f, params->keep_looking, err)) < 0)
		return -1;
	if (s->target.launcher)
		s->target.launcher->known_files = &f->notes.files;
	if (f->search.path)
		choose_remedy(f);
	if (s->target.launcher)
		s->target.launcher->known_files = NULL;
	fix_notes_save(f);
	return 0;
}

void fix_result_release(struct fix_result *f)
{
	fix_notes_release(&f->notes);
	rundir_release(&f->search);
	strlist_release(&f->edits);
	remedy_release(&f->remedy);
	free(f->patch);
}
