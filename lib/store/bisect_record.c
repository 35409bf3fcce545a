#include "store/bisect_record.h"

#include <math.h>
#include <stdlib.h>

#include "stats/interval.h"
#include "store/settings.h"

const char *const fix_effect_names[] = {
	"undecided", "fixed", "unaffected", "fails", "worse", NULL
};

const char *const bisect_verdict_names[] = { "inconclusive",     "fixed",
	                                     "no-flag-matters",  "not-reproduced",
	                                     "cured-by-restart", "ends-alike",
	                                     "both-ways",        NULL };

const char *const boundary_direction_names[] = { "broke", "fixed", NULL };

void map_change(struct mapper *m, void *record)
{
	struct change *change = record;

	map_text(m, "change", &change->description, "");
	map_text(optional(m), "command", &change->command, NULL);
	map_text(optional(m), "compose_override", &change->compose_override, NULL);
	map_text(optional(m), "systemd_drop_in", &change->systemd_drop_in, NULL);
	map_tree(optional(m), "request", &change->request);
	map_text(optional(m), "system", &change->system, NULL);
	map_texts(m, "diff", &change->diff);
}

void map_tally(struct mapper *m, void *record)
{
	struct tally *tally = record;

	map_count(m, "failed", &tally->failed);
	map_count(m, "trials", &tally->trials);
}

/* The rate and its interval are for other programs, and are never read back. */
static void map_rate(struct mapper *m, void *record)
{
	struct tally *tally = record;

	map_tally(m, tally);
	if (m->direction != MAP_WRITE)
		return;

	struct interval interval = wilson_interval(tally->failed, tally->trials);

	json_set_number(m->object, "rate",
	                tally->trials ? (double)tally->failed / (double)tally->trials : NAN);
	json_set(m->object, "interval", json_new_pair(interval.low, interval.high));
}

static void map_fix_trials(struct mapper *m, void *record)
{
	struct fix_trials *trials = record;

	map_rate(m, &trials->tally);
	map_count(m, "completed", &trials->completed);
	map_number(m, "right_answers", &trials->right_answers, NAN);
	map_number(m, "seconds_per_trial", &trials->seconds_per_trial, NAN);
	map_number(m, "tokens_per_second", &trials->tokens_per_second, NAN);
}

static void map_mode_tally(struct mapper *m, void *record)
{
	struct mode_tally *counts = record;

	map_rate(m, &counts->tally);
	map_mode_counts(m, "modes", counts->modes);
}

static void map_fix_scenario(struct mapper *m, void *record)
{
	struct fix_scenario *scenario = record;

	map_text(m, "name", &scenario->name, "");
	map_enum(m, "verdict", scenario->effect, fix_effect_names, EFFECT_UNDECIDED);
	map_record(m, "before", &scenario->before, map_mode_tally);
	map_record(m, "after", &scenario->after, map_mode_tally);
}

static void map_fix(struct mapper *m, void *record)
{
	struct fix_record *fix = record;

	map_texts(m, "flags", &fix->flags);
	map_record(m, "before", &fix->before, map_fix_trials);
	map_record(m, "after", &fix->after, map_fix_trials);
	map_pointer(m, "bank", fix->bank, map_rate);
	map_change(m, &fix->change);
	map_texts(m, "warnings", &fix->warnings);
	map_texts(m, "notes", &fix->notes);
	map_text(optional(m), "patch", &fix->patch, NULL);
	map_text(optional(m), "patch_folder", &fix->patch_folder, NULL);
	map_texts(optional(m), "defaults", &fix->defaults);
	map_texts(optional(m), "client_edits", &fix->client_edits);
	map_list(optional(m), "scenarios", fix->scenarios, fix->scenario_count, map_fix_scenario);
}

static void map_launch_tally(struct mapper *m, void *record)
{
	struct launch_tally *launch = record;

	map_count(m, "launch", &launch->launch);
	map_count(optional(m), "slot", &launch->slot);
	map_tally(m, &launch->tally);
}

static void map_configuration(struct mapper *m, void *record)
{
	struct configuration_record *config = record;

	map_text(m, "name", &config->name, "");
	map_texts(m, "flags", &config->flags);
	map_rate(m, &config->tally);
	map_integer(optional(m), "ended_early", &config->ended_early, -1);
	map_pointer(m, "separate", config->separate, map_rate);
	map_mode_counts(m, "modes", config->modes);
	map_list(m, "launches", config->launches, config->launch_count, map_launch_tally);
}

static void map_boundary(struct mapper *m, void *record)
{
	struct boundary_record *boundary = record;

	map_text(m, "before", &boundary->before, "");
	map_text(m, "after", &boundary->after, "");
	map_enum(m, "direction", boundary->direction, boundary_direction_names, DIRECTION_BROKE);
	map_texts(m, "between", &boundary->between);
}

/* Its keys stand beside the others. */
static void map_versions_result(struct mapper *m, struct versions_result **record)
{
	if (m->direction == MAP_READ && json_get(m->object, "version_count"))
		*record = xcalloc(1, sizeof(**record));

	struct versions_result *found = *record;

	if (!found)
		return;
	map_pointer(m, "boundary", found->boundary, map_boundary);
	if (m->direction == MAP_WRITE && !found->boundary)
		json_set(m->object, "boundary", cJSON_CreateNull());
	map_texts(optional(m), "narrowed", &found->narrowed);
	map_texts(optional(m), "turn", &found->turn);
	map_texts(m, "skipped", &found->skipped);
	map_dict(m, "skipped_reasons", &found->skipped_reasons);
	map_dict(optional(m), "subjects", &found->subjects);
	map_text(optional(m), "image", &found->image, NULL);
	map_integer(optional(m), "odd_slot", &found->odd_slot, -1);
	map_count(m, "version_count", &found->count);
	if (m->direction == MAP_RELEASE) {
		free(found);
		*record = NULL;
	}
}

void map_bisect(struct mapper *m, void *record)
{
	struct bisect_record *result = record;

	map_integer(m, "format", &(int64_t){ RUN_FORMAT }, 0);
	map_enum(m, "verdict", result->verdict, bisect_verdict_names, BISECT_INCONCLUSIVE);
	map_list(m, "fixes", result->fixes, result->fix_count, map_fix);
	map_versions_result(m, &result->versions);
	map_texts(m, "findings", &result->findings);
	map_texts(m, "cleared", &result->cleared);
	map_texts(m, "untested", &result->untested);
	map_texts(m, "undecided", &result->undecided);
	map_dict(m, "untested_reasons", &result->untested_reasons);
	if (map_has(m, "stays_bad", &result->has_caveats)) {
		map_bool(m, "stays_bad", &result->stays_bad);
		map_bool(m, "may_be_greedy", &result->may_be_greedy);
	}
	if (map_when(m, result->streams)) {
		map_count(m, "streams", &result->streams);
		map_bool(m, "stopped_early", &result->stopped_early);
		map_texts(m, "failed_alone", &result->failed_alone);
		map_count(optional(m), "borrowed_trials", &result->borrowed_trials);
	}
	map_count(m, "trials", &result->trials);
	map_count(m, "restarts", &result->restarts);
	map_list(m, "configurations", result->configurations, result->configuration_count,
	         map_configuration);
	map_dict(m, "unrunnable", &result->unrunnable);
	map_dict(optional(m), "not_tried", &result->not_tried);
}
