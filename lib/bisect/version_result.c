/* What a bisect over versions has found so far. Reports are made from the stored result. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "bisect/records.h"
#include "bisect/survey.h"
#include "bisect/versions.h"
#include "session/remedy.h"

static const char *label_of(const struct versions *v, int version)
{
	return v->configs[version].label;
}

static int good_side(const struct boundary_status *status)
{
	return status->is_broken ? status->low : status->high;
}

static struct sides sides_of(const struct versions *v, const struct boundary_status *status)
{
	return (struct sides){ &v->log, label_of(v, status->low + status->high - good_side(status)),
		               label_of(v, good_side(status)), status->stays_bad };
}

static bool is_of_images(const struct versions *v)
{
	return text_starts(v->configs->edits.items[0], "image:");
}

/*
 * The forms to paste wait for versions_add_patch(). Asking compose for them turns the loop, in
 * which the search would go on and replace the result that is being made.
 */
static struct change describe_pin(const struct versions *v, int version)
{
	if (!v->record->repository)
		return (struct change){ edits_describe(&v->configs[version].edits) };

	char *name = versions_name(v, version);
	struct change change = { xasprintf("build commit %s", name) };
	struct buf command = { 0 };

	buf_adds(&command, "git -C");
	quote_argument(&command, v->record->repository);
	buf_addf(&command, " checkout %s", label_of(v, version));
	change.command = buf_detach(&command);
	free(name);
	return change;
}

static void add_boundary(struct bisect_record *result, const struct versions *v,
                         const struct boundary_status *status)
{
	struct boundary_record *boundary = result->versions->boundary = xmalloc(sizeof(*boundary));
	struct fix_record *fix = PUSH(result->fixes, result->fix_count);

	*boundary =
		(struct boundary_record){ xstrdup(label_of(v, status->low)),
		                          xstrdup(label_of(v, status->high)),
		                          status->is_broken ? DIRECTION_BROKE : DIRECTION_FIXED };
	for (int i = status->low + 1; i < status->high; i++)
		strlist_add(&boundary->between, label_of(v, i));
	*fix = sides_describe(sides_of(v, status), status->bad, status->good);
	fix->change = describe_pin(v, good_side(status));
	strlist_add(&fix->flags, "version");
}

static void add_versions(struct bisect_record *result, const struct versions *v, bool stays_bad)
{
	struct versions_result *found = result->versions;
	bool *was_played = xcalloc((size_t)v->search.count, sizeof(*was_played));

	for (size_t i = 0; i < v->log.count; i++)
		if (v->dispatch.trials[i].state != FLEET_LOST &&
		    v->dispatch.trials[i].config != FLEET_OTHER)
			was_played[v->dispatch.trials[i].config] = true;
	records_add_configuration(result, &v->log, SURVEY_LABEL, stays_bad);
	for (int i = 0; i < v->search.count; i++) {
		const struct version_record *version = &v->record->versions[i];

		if (was_played[i])
			records_add_configuration(result, &v->log, version->name, stays_bad);
		if (version->subject && (was_played[i] || version->skipped))
			dict_set(&found->subjects, version->name, version->subject);
	}
	free(was_played);
}

static bool are_copies(const struct versions *v)
{
	struct trial_counts all = trial_log_count(&v->log, (struct trial_filter){ 0 });

	return counts_are_copies(&all);
}

static enum bisect_verdict verdict_of(const struct versions *v,
                                      const struct boundary_status *status,
                                      const struct bisect_record *result)
{
	if (are_copies(v))
		return BISECT_INCONCLUSIVE;
	if (v->step->dir.manifest.choose_scenario)
		return survey_count(&v->log).tally.trials >= 2 * (int64_t)SEARCH_CLEAN_TRIALS
		               ? BISECT_NOT_REPRODUCED
		               : BISECT_INCONCLUSIVE;
	return status->phase == BOUNDARY_BOTH_WAYS        ? BISECT_BOTH_WAYS
	       : result->fix_count                        ? BISECT_FIXED
	       : status->phase == BOUNDARY_ENDS_ALIKE     ? BISECT_ENDS_ALIKE
	       : status->phase == BOUNDARY_NOT_REPRODUCED ? BISECT_NOT_REPRODUCED
	                                                  : BISECT_INCONCLUSIVE;
}

static void add_doubts(struct strlist *findings, const struct versions *v,
                       const struct boundary_status *status)
{
	const char *oldest = v->record->versions[status->first].reported;

	if (status->stays_bad)
		strlist_add(findings, "Once it failed, the server went on failing until it was "
		                      "restarted. Each such spell counts as one failure.");
	if (!status->is_proved && status->first < status->last && !v->record->repository &&
	    text_equal(oldest, v->record->versions[status->last].reported))
		strlist_addf(findings,
		             "The servers of both ends call themselves version %s. See that the "
		             "command really starts another build for each.",
		             oldest);
}

void versions_update_result(struct versions *v)
{
	struct manifest *manifest = &v->step->dir.manifest;
	struct fleet_view view = dispatch_view(&v->dispatch);
	struct bisect_record *result = records_begin(manifest, &v->log);
	struct boundary_status status;

	boundary_status(&v->search, &view, &status);

	const char *doubt = status.is_proved ? sides_doubt(sides_of(v, &status)) : NULL;

	result->streams = view.streams;
	result->stays_bad = status.stays_bad;
	result->stopped_early = status.is_proved && v->search.stops_at_first;
	result->versions = versions_result_new(v->record);
	result->versions->odd_slot = fleet_odd_slot(&view);
	if (is_of_images(v))
		result->versions->image =
			xstrdup(launch_config_image(&v->step->session->target.launcher->base));
	if (doubt) {
		strlist_addf(&result->findings,
		             "Fewer trials failed with %s, but that proves nothing: %s.",
		             label_of(v, good_side(&status)), doubt);
	} else if (status.is_proved) {
		add_boundary(result, v, &status);
	} else if (status.phase == BOUNDARY_NARROWING || status.phase == BOUNDARY_PROVING) {
		strlist_add(&result->versions->narrowed, label_of(v, status.low));
		strlist_add(&result->versions->narrowed, label_of(v, status.high));
	}
	for (size_t i = 0; i < ARRAY_LEN(status.turn) && status.phase == BOUNDARY_BOTH_WAYS; i++)
		strlist_add(&result->versions->turn, label_of(v, status.turn[i]));
	result->verdict = verdict_of(v, &status, result);
	add_versions(result, v, status.stays_bad);
	add_doubts(&result->findings, v, &status);
	records_add_findings(result, manifest, &v->log, are_copies(v));
	dispatch_add_findings(&view, (int)result->versions->odd_slot, &result->findings);
}

static void add_patch(struct fix_record *fix, struct step *step, const struct strlist *edits)
{
	struct remedy remedy = { 0 };

	strlist_extend(&remedy.change.launch_edits, edits);
	remedy_make_patch(&remedy, step->session);
	if (remedy.diff && *remedy.diff)
		fix->patch = remedy_save(&remedy, &step->dir, FIX_PATCH);
	if (fix->patch)
		fix->patch_folder = file_patch_folder(&remedy.patch);
	remedy_release(&remedy);
}

void versions_add_patch(struct versions *v)
{
	struct session *s = v->step->session;
	struct fix_record *fix = v->step->dir.manifest.result->fixes;
	struct fleet_view view = dispatch_view(&v->dispatch);
	struct boundary_status status;

	if (!fix || v->record->repository)
		return;
	boundary_status(&v->search, &view, &status);

	const struct strlist *edits = &v->configs[good_side(&status)].edits;

	record_release(map_change, &fix->change);
	fix->change = change_describe(edits, step_api(v->step), session_launch_config(s),
	                              s->target.launcher);
	/* Only a tag is in the user's own files. A launch with {version} in it never ran as it is.
	 */
	if (is_of_images(v))
		add_patch(fix, v->step, edits);
	else
		strlist_release(&fix->change.diff);
}
