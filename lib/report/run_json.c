/* Runs as JSON. */
#include <math.h>

#include "report/report.h"
#include "report/streams.h"
#include "run/share.h"
#include "stats/interval.h"

static cJSON *range_json(struct range range)
{
	return json_new_pair((double)range.low, (double)range.high);
}

static cJSON *reasons_json(const struct finish_reasons *reasons)
{
	cJSON *json = json_new_object();

	for (size_t i = 0; i < reasons->count; i++)
		json_set_integer(json, reasons->items[i].name, reasons->items[i].count);
	return json;
}

static void add_rate(cJSON *json, int64_t failed, int64_t trials, bool has_rate)
{
	struct interval interval = wilson_interval(failed, has_rate ? trials : 0);

	json_set_number(json, "rate", trials ? (double)failed / (double)trials : NAN);
	json_set(json, "interval", json_new_pair(interval.low, interval.high));
}

static void add_delivered(cJSON *json, const struct totals *totals, bool has_rate)
{
	json_set_integer(json, "failed", totals->failed_after_rescue);
	add_rate(json, totals->failed_after_rescue, totals->trials, has_rate);
	json_set(json, "modes", mode_counts_to_json(totals->delivered));
}

static cJSON *nudging_json(const struct totals *totals, bool has_rate)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "nudges", totals->nudges);
	add_delivered(json, totals, has_rate);
	return json;
}

static cJSON *recovery_json(const struct totals *totals, bool has_rate)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "calls", totals->recovered_calls);
	json_set_integer(json, "replies", totals->recovered_replies);
	add_delivered(json, totals, has_rate);
	return json;
}

static cJSON *depths_json(const struct totals *totals)
{
	cJSON *list = json_new_array();

	for (int bin = 0; bin < DEPTH_RANGES; bin++) {
		if (!totals->trials_at[bin])
			continue;

		cJSON *json = json_push(list, json_new_object());

		json_set_integer(json, "from", bin ? (int64_t)SHALLOWEST_BIN << (bin - 1) : 0);
		json_set_integer(json, "trials", totals->trials_at[bin]);
		json_set_integer(json, "failed", totals->failed_at[bin]);
	}
	return list;
}

static void add_totals(cJSON *json, const struct summary *s, const struct totals *totals,
                       bool has_rate)
{
	json_set_integer(json, "trials", totals->trials);
	json_set_integer(json, "failed", totals->failed);
	json_set_integer(json, "ended_early", totals->ended_early);
	add_rate(json, totals->failed, totals->trials, has_rate);
	json_set(json, "modes", mode_counts_to_json(totals->modes));
	json_set(json, "finish_reasons", reasons_json(&totals->finish_reasons));
	json_set_integer(json, "prompt_tokens", totals->prompt_tokens);
	json_set_integer(json, "output_tokens", totals->output_tokens);
	if (s->settings->nudges)
		json_set(json, "after_nudging", nudging_json(totals, has_rate));
	if (s->settings->recovers_calls)
		json_set(json, "after_recovery", recovery_json(totals, has_rate));
	if (summary_is_of_traffic(s))
		json_set(json, "depths", depths_json(totals));
}

static cJSON *group_json(const struct summary *s, enum mode mode, const struct group *group)
{
	cJSON *json = json_new_object();

	json_set_string(json, "mode", modes[mode].name);
	json_set_integer(json, "count", group->count);
	json_set_bool(json, "fails", summary_counts_as_failure(s, mode));
	json_set_bool(json, "ends_early", summary_ends_early(s, mode));
	json_set(json, "finish_reasons", reasons_json(&group->finish_reasons));
	json_set(json, "turn", range_json(group->turn));
	json_set(json, "step", range_json(group->step));
	json_set(json, "prompt_tokens", range_json(group->prompt_tokens));
	json_set(json, "output_tokens", range_json(group->output_tokens));
	json_set(json, "example", trial_to_json(&group->example));
	return json;
}

static cJSON *row_json(const struct summary *s, const struct row *row)
{
	int64_t fails_from = row->trend.kind == TREND_WENT_BAD ? row->trend.from : 0;
	cJSON *json = json_new_object();

	json_set_string(json, "name", row->name);
	if (row->sweep) {
		json_set_string(json, "config", row->config);
		map_dict(&(struct mapper){ MAP_WRITE, json }, "values",
		         (struct dict *)&row->sweep->values);
	}
	json_set_string(json, "verdict", verdict_name(row_verdict(s, row)));
	add_totals(json, s, &row->totals, row_has_rate(row));
	if (s->gated)
		json_set(json, "gate", gating_json(s, row));
	json_set_number(json, "fails_from", fails_from ? (double)fails_from : NAN);
	json_set(json, "kept_failing", trend_json(row));
	json_set_string(json, "skipped", row_skipped(row));
	json_set_bool(json, "may_be_copies", row_may_be_copies(row));

	cJSON *findings = json_set(json, "findings", json_new_array());

	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (row->groups[mode])
			json_push(findings, group_json(s, mode, row->groups[mode]));
	return json;
}

static void add_servers(cJSON *json, const struct summary *s)
{
	cJSON *list = json_set(json, "servers", json_new_array());
	int odd = share_odd_slot(s);

	for (int slot = 0; slot < s->servers; slot++) {
		cJSON *server = json_push(list, json_new_object());
		struct tally total = share_total(s, slot);

		json_set_integer(server, "slot", slot);
		json_set_integer(server, "trials", total.trials);
		json_set_integer(server, "failed", total.failed);
		json_set_bool(server, "fails_more", slot == odd);
	}
}

static cJSON *run_json(const struct stored_run *run, const struct comparison *comparison)
{
	if (run->bisect)
		return bisect_view_json(run->bisect);

	const struct summary *s = &run->summary;
	const struct advice *advice = &run->advice;
	cJSON *json = json_new_object();
	bool has_rate = true;

	for (size_t i = 0; i < s->count; i++)
		has_rate &= row_has_rate(&s->rows[i]);
	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "verdict", verdict_name(summary_verdict(s)));
	add_totals(json, s, &s->totals, has_rate);
	if (!summary_is_of_traffic(s))
		report_streams_json(json, s->settings);
	if (s->servers > 1)
		add_servers(json, s);
	json_set_number(json, "seconds", summary_seconds(s));
	json_set(json, "stopped", record_write(map_stop, run->dir.manifest.stopped));
	json_set(json, "server", record_write(map_server, &run->dir.manifest.server));

	cJSON *scenarios = json_set(json, "scenarios", json_new_array());
	cJSON *next = json_set(json, "next", json_new_array());

	for (size_t i = 0; i < s->count; i++)
		json_push(scenarios, row_json(s, &s->rows[i]));
	for (size_t i = 0; i < advice->count; i++)
		json_push(next, json_new_string(advice->steps[i].command));
	json_set(json, "differences", comparison_json(comparison));
	json_set_string(json, "dir", s->dir->path);
	return json;
}

cJSON *report_runs_json(const struct run_set *set)
{
	if (set->count == 1)
		return run_json(set->runs, &set->comparison);

	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);

	cJSON *runs = json_set(json, "runs", json_new_array());

	for (size_t i = 0; i < set->count; i++)
		json_set_string(json_push(runs, run_json(&set->runs[i], &(struct comparison){ 0 })),
		                "label", set->runs[i].label);
	json_set(json, "differences", comparison_json(&set->comparison));
	return json;
}
