#include "store/manifest.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "scenario/scenario.h"
#include "stats/fleet.h"
#include "stats/gate.h"

enum { FILLER_MAX_BYTES = 8 * CONTEXT_SIZE_MAX };

const char *const stop_names[] = { "done", "budget", "interrupted", "server-down", "error", NULL };

void map_server(struct mapper *m, void *record)
{
	struct server_record *server = record;

	map_text(m, "url", &server->url, NULL);
	map_text(m, "dialect", &server->dialect, NULL);
	map_text(m, "version", &server->version, NULL);
	map_text(m, "model", &server->model, NULL);
	map_api(m, &server->api);
	map_integer(m, "context", &server->context, 0);
	map_bool(m, "simulated", &server->simulated);
	map_bool(m, "discovered", &server->discovered);
	map_text(optional(m), "command", &server->command, NULL);
	map_text(m, "ca_file", &server->ca_file, NULL);
	map_texts(m, "headers", &server->headers);
	if (map_has(m, "sent_key", &server->has_sent_key))
		map_bool(m, "sent_key", &server->sent_key);
}

int server_record_check_same(const struct server_record *before, const struct server_record *now,
                             struct error *err)
{
	static const char *const keys[] = { "dialect", "version", "context" };
	cJSON *old = record_write(map_server, before), *new = record_write(map_server, now);
	int rc = 0;

	for (size_t i = 0; i < ARRAY_LEN(keys) && rc == 0; i++) {
		char *was = json_text(json_get(old, keys[i])),
		     *is = json_text(json_get(new, keys[i]));

		if (!text_equal(was, is))
			rc = error_input(
				err,
				"the server's %s was %s and is now %s, so the trials would "
				"not be alike; start a new run",
				keys[i], was, is);
		free(was);
		free(is);
	}
	cJSON_Delete(old);
	cJSON_Delete(new);
	return rc;
}

static void map_slot(struct mapper *m, void *record)
{
	struct slot_record *slot = record;

	map_bounded(m, "port", &slot->port, 0, UINT16_MAX);
	map_bool(m, "in_use", &slot->in_use);
	map_texts(optional(m), "edits", &slot->edits);
	map_text(optional(m), "job_name", &slot->job_name, NULL);
	map_text(optional(m), "job", &slot->job, NULL);
	map_text(optional(m), "cluster", &slot->cluster, NULL);
	map_text(optional(m), "node", &slot->node, NULL);
}

void map_launch_spec(struct mapper *m, void *record)
{
	struct launch_spec *spec = record;

	map_text(optional(m), "script", &spec->script, NULL);
	map_text(optional(m), "command", &spec->command, NULL);
	map_bool(optional(m), "slurm", &spec->slurm);
	map_texts(optional(m), "compose", &spec->compose);
	map_text(optional(m), "service", &spec->service, NULL);
	map_text(optional(m), "systemd", &spec->systemd, NULL);
	map_text(optional(m), "start", &spec->start, NULL);
	map_text(optional(m), "stop", &spec->stop, NULL);
	map_text(optional(m), "engine", &spec->engine, NULL);
	map_text(optional(m), "container", &spec->container, NULL);
	if (map_when(m, spec->is_found))
		map_bool(m, "found", &spec->is_found);
	map_bool(m, "from_config", &spec->from_config);
	map_text(m, "folder", &spec->folder, ".");
	map_bool(m, "gives_url", &spec->gives_url);
	map_text(optional(m), "url", &spec->url, NULL);
	map_list(optional(m), "slots", spec->slots, spec->slot_count, map_slot);
	map_bool(m, "found_running", &spec->found_running);
	map_bool(m, "in_use", &spec->in_use);
	map_tree(optional(m), "project", &spec->project);
	if (map_when(m, spec->service_command || spec->image)) {
		struct mapper setup = map_object(m, "setup");

		map_text(&setup, "command", &spec->service_command, NULL);
		map_text(&setup, "image", &spec->image, NULL);
	}
	if (map_when(m, spec->in_use))
		map_texts(m, "edits", &spec->edits);
	map_integer(optional(m), "put_back_at", &spec->put_back_at, -1);
}

static void map_settings(struct mapper *m, void *record)
{
	struct settings *s = record;

	map_bounded(m, "trials", &s->trials, 1, TRIALS_MAX);
	map_bounded(m, "concurrency", &s->concurrency, 1, CONCURRENCY_MAX);
	map_bool(optional(m), "fills_slots", &s->fills_slots);
	map_bounded(optional(m), "slots", &s->slots, 0, CONCURRENCY_MAX);
	map_bounded(optional(m), "servers", &s->servers, 0, FLEET_MAX);
	map_api(m, &s->api);
	map_tree(m, "set", &s->set);
	map_integer(optional(m), "seed", &s->seed, -1);
	map_bool(m, "no_abort", &s->no_abort);
	map_bool(m, "save_all", &s->save_all);
	map_mode_set(optional(m), "fail_on", &s->fail_on, MODES_FAILING);
	map_bounded(optional(m), "nudges", &s->nudges, 0, NUDGES_MAX);
	map_bool(optional(m), "recover_calls", &s->recovers_calls);
	map_number(m, "timeout", &s->timeouts.first_seconds, 0);
	map_number(m, "idle_timeout", &s->timeouts.idle_seconds, 0);
}

void settings_copy(struct settings *to, const struct settings *from)
{
	record_copy(map_settings, to, from);
}

static void map_varied(struct mapper *m, unsigned *varied)
{
	struct strlist names = { 0 };

	if (*varied & VARIED_SEED)
		strlist_add(&names, "seed");
	if (*varied & VARIED_PROMPT)
		strlist_add(&names, "prompt");
	map_texts(m, "varied", &names);
	*varied = (strlist_has(&names, "seed") ? VARIED_SEED : 0) |
	          (strlist_has(&names, "prompt") ? VARIED_PROMPT : 0);
	strlist_release(&names);
}

static void map_task(struct mapper *m, void *record)
{
	struct task_record *task = record;

	map_text(m, "name", &task->name, "");
	map_bool(m, "recorded", &task->is_recorded);
	map_api(m, &task->api);
	if (!map_has(m, "source", &task->has_source))
		return;
	map_text(m, "source", &task->source, NULL);
	map_text(m, "file", &task->file, "");
	map_text(m, "fingerprint", &task->fingerprint, NULL);
	map_number(m, "max_fail_rate", &task->max_fail_rate, NAN);
	map_integer(m, "size", &task->size, 0);
	map_bounded(m, "filler_bytes", &task->filler_bytes, 0, FILLER_MAX_BYTES);
	map_integer(m, "prompt_tokens", &task->prompt_tokens, 0);
	map_number(m, "bytes_per_token", &task->bytes_per_token, 1);
	map_bool(m, "measured", &task->measured);
	map_bool(m, "may_be_copies", &task->may_be_copies);
	map_text(m, "skipped", &task->skipped, NULL);
	if (map_has(m, "varied", &task->has_varied)) {
		map_varied(m, &task->varied);
		map_bool(m, "replies_differ", &task->replies_differ);
	}
	if (map_has(m, "replies_identical", &task->has_replies)) {
		map_bool(m, "replies_identical", &task->replies_identical);
		map_bool(m, "may_be_greedy", &task->may_be_greedy);
	}
}

void map_sweep(struct mapper *m, void *record)
{
	struct sweep_record *config = record;

	map_text(m, "name", &config->name, "");
	map_dict(m, "values", &config->values);
	map_texts(m, "edits", &config->edits);
	map_bool(m, "may_be_copies", &config->may_be_copies);
	map_text(optional(m), "skipped", &config->skipped, NULL);
	map_text(optional(m), "error", &config->error, NULL);
}

static void map_launch(struct mapper *m, void *record)
{
	struct launch_record *launch = record;

	map_text(m, "config", &launch->config, NULL);
	map_text(m, "log", &launch->log, NULL);
	map_bounded(optional(m), "slot", &launch->slot, 0, FLEET_MAX - 1);
	map_bool(optional(m), "first", &launch->is_first);
	map_text(optional(m), "outcome", &launch->outcome, NULL);
	if (map_when(m, launch->outcome))
		map_number(m, "seconds", &launch->seconds, 0);
	map_number(optional(m), "queued_seconds", &launch->queued_seconds, 0);
	map_text(optional(m), "job", &launch->job, NULL);
	map_text(optional(m), "node", &launch->node, NULL);
	map_text(optional(m), "evicted", &launch->evicted, NULL);
	map_text(optional(m), "error", &launch->error, NULL);
	map_text(optional(m), "died", &launch->died, NULL);
}

static void map_recheck(struct mapper *m, void *record)
{
	struct recheck_record *recheck = record;

	map_text(m, "scenario", &recheck->scenario, NULL);
	map_text(optional(m), "config", &recheck->config, "");
	map_integer(m, "from", &recheck->from, 0);
	map_count(optional(m), "tokens", &recheck->tokens);
	map_text(optional(m), "control", &recheck->control, NULL);
	if (map_when(m, recheck->control))
		map_bool(m, "control_passed", &recheck->control_passed);
	map_integer(optional(m), "passed_after_restart", &recheck->passed_after_restart, -1);
}

static void map_gate(struct mapper *m, void *record)
{
	struct gate_record *gate = record;

	map_number(optional(m), "margin", &gate->margin, 0);
	map_number(optional(m), "max_fail_rate", &gate->max_fail_rate, GATE_NO_LIMIT);
	map_pointer(m, "baseline", gate->baseline, map_baseline);
}

void map_stop(struct mapper *m, void *record)
{
	struct stop_record *stop = record;

	map_enum(m, "reason", stop->reason, stop_names, STOP_ERROR);
	map_text(optional(m), "message", &stop->message, NULL);
}

/* A flag's edits are read as they are: a bisect checks them when it is resumed. */
void map_flag(struct mapper *m, void *record)
{
	struct flag *flag = record;

	map_text(m, "name", &flag->name, "");
	map_text(m, "value", &flag->value, NULL);
	map_texts(m, "edits", &flag->edits);
	map_text(m, "untested", &flag->untested, NULL);
	map_text(m, "doubt", &flag->doubt, NULL);
	map_text(m, "note", &flag->note, NULL);
}

static void map_unrunnable(struct mapper *m, void *record)
{
	struct unrunnable_record *unrunnable = record;

	map_text(m, "config", &unrunnable->config, "");
	map_text(m, "reason", &unrunnable->reason, NULL);
	map_integer(m, "after", &unrunnable->after, 0);
}

static void map_outage(struct mapper *m, void *record)
{
	struct outage_record *outage = record;

	map_integer(m, "first", &outage->first, 1);
	map_integer(m, "last", &outage->last, 0);
}

static void map_sitting(struct mapper *m, void *record)
{
	static const char *const servers[] = { "found", "started", "same", NULL };
	struct sitting_record *sitting = record;

	map_count(m, "after", &sitting->after);
	map_enum(m, "server", sitting->server, servers, SITTING_FOUND);
}

static void map_race(struct mapper *m, void *record)
{
	struct race_record *race = record;

	map_count(m, "begun", &race->begun);
	map_count(m, "ended", &race->ended);
	map_bounded(m, "slot", &race->slot, 0, FLEET_MAX - 1);
	map_integer(optional(m), "retired", &race->retired, 0);
}

static void map_version(struct mapper *m, void *record)
{
	struct version_record *version = record;

	map_text(m, "name", &version->name, "");
	map_text(optional(m), "subject", &version->subject, NULL);
	map_text(optional(m), "reported", &version->reported, NULL);
	map_text(optional(m), "skipped", &version->skipped, NULL);
}

static void map_proof(struct mapper *m, void *record)
{
	struct boundary_proof *proof = record;

	map_count(m, "bad", &proof->bad);
	map_count(m, "good", &proof->good);
	map_count(m, "after", &proof->from);
}

static void map_history(struct mapper *m, void *record)
{
	struct history_record *history = record;

	map_list(m, "versions", history->versions, history->count, map_version);
	map_text(optional(m), "repository", &history->repository, NULL);
	map_text(optional(m), "build", &history->build, NULL);
	map_list(m, "proofs", history->proofs, history->proof_count, map_proof);
}

static void map_quick(struct mapper *m, void *record)
{
	struct quick_record *quick = record;

	map_texts(m, "order", &quick->order);
	map_bool(m, "can_restart", &quick->can_restart);
	map_count(optional(m), "borrowed", &quick->borrowed);
	map_mode_set(optional(m), "expected", &quick->expected, 0);
	map_list(m, "sittings", quick->sittings, quick->sitting_count, map_sitting);
	map_pointer(optional(m), "race", quick->race, map_race);
}

void map_round(struct mapper *m, void *record)
{
	enum { MOST_RISKS = 100 };
	struct round_record *round = record;

	map_count(m, "after", &round->after);
	map_count(m, "flags", &round->flags);
	map_bounded(m, "risks", &round->risks, 0, MOST_RISKS);
	map_bounded(m, "streams", &round->streams, 1, CONCURRENCY_MAX);
	map_texts(m, "cleared", &round->cleared);
	map_dict(m, "untested", &round->untested);
	map_texts(optional(m), "findings", &round->findings);
	map_pointer(optional(m), "race", round->race, map_race);
}

static void map_bisect_state(struct mapper *m, struct manifest *run)
{
	map_list(m, "flags", run->flags.flags, run->flags.count, map_flag);
	map_bool(m, "choose_scenario", &run->choose_scenario);
	map_bool(m, "choose_flags", &run->choose_flags);
	map_bool(optional(m), "may_add_flags", &run->may_add_flags);
	map_pointer(optional(m), "round", run->round, map_round);
	map_texts(optional(m), "out_of_reach", &run->out_of_reach);
	map_pointer(m, "quick_pass", run->quick, map_quick);
	map_pointer(optional(m), "history", run->history, map_history);
	map_list(optional(m), "unrunnable", run->unrunnable, run->unrunnable_count, map_unrunnable);
	map_list(optional(m), "set_aside", run->outages, run->outage_count, map_outage);
	map_integer(optional(m), "failures_stuck_in_launch", &run->stuck_launch, -1);
	map_pointer(m, "result", run->result, map_bisect);
}

void map_manifest(struct mapper *m, void *record)
{
	struct manifest *run = record;

	map_integer(m, "format", &run->format, 0);
	map_text(m, "command", &run->command, NULL);
	map_text(m, "qwendiag", &run->version, NULL);
	map_text(m, "started", &run->started, NULL);
	map_pointer(m, "launcher", run->launcher, map_launch_spec);
	map_list(optional(m), "launches", run->launches, run->launch_count, map_launch);
	if (m->direction == MAP_READ)
		run->has_plan = json_array(m->object, "scenarios") != NULL;
	if (!map_when(m, run->has_plan)) {
		struct mapper server = map_object(m, "server");

		map_text(&server, "url", &run->server.url, NULL);
		return;
	}
	map_record(m, "server", &run->server, map_server);
	map_record(m, "settings", &run->settings, map_settings);
	map_pointer(m, "gate", run->gate, map_gate);
	map_list(optional(m), "configs", run->sweep, run->sweep_count, map_sweep);
	map_list(m, "scenarios", run->tasks, run->task_count, map_task);
	map_list(optional(m), "rechecks", run->rechecks, run->recheck_count, map_recheck);
	if (map_when(m, manifest_is_of(run, "bisect")))
		map_bisect_state(m, run);
	/* Without a reason, the run is not known to have stopped. */
	if (m->direction != MAP_READ || json_string(json_get(m->object, "stopped"), "reason"))
		map_pointer(m, "stopped", run->stopped, map_stop);
	map_number(optional(m), "seconds", &run->seconds, NAN);
	if (map_when(m, !isnan(run->seconds)))
		map_integer(m, "unfinished_tokens", &run->unfinished_tokens, 0);
}

bool launch_spec_outlives(const struct launch_spec *spec)
{
	return spec->start || spec->compose.count || spec->systemd || spec->container ||
	       spec->slurm;
}

int version_index(const struct history_record *history, const char *version)
{
	for (size_t i = 0; i < history->count; i++)
		if (text_equal(history->versions[i].name, version))
			return (int)i;
	return -1;
}

struct versions_result *versions_result_new(const struct history_record *history)
{
	struct versions_result *result = xcalloc(1, sizeof(*result));

	result->count = (int64_t)history->count;
	for (size_t i = 0; i < history->count; i++) {
		const struct version_record *version = &history->versions[i];

		if (!version->skipped)
			continue;
		strlist_add(&result->skipped, version->name);
		dict_set(&result->skipped_reasons, version->name, version->skipped);
	}
	return result;
}

double manifest_start_seconds(const struct manifest *manifest, int64_t launches)
{
	enum { GUESSED_SECONDS = 180 };
	double seconds = 0;
	int64_t count = 0;

	for (int64_t i = 0; i < MIN((int64_t)manifest->launch_count, launches); i++) {
		if (text_equal(manifest->launches[i].outcome, "ready")) {
			seconds += manifest->launches[i].seconds +
			           manifest->launches[i].queued_seconds;
			count++;
		}
	}
	return count ? seconds / (double)count : GUESSED_SECONDS;
}

double manifest_queued_seconds(const struct manifest *manifest)
{
	double seconds = 0;

	for (size_t i = 0; i < manifest->launch_count; i++)
		seconds += manifest->launches[i].queued_seconds;
	return seconds;
}

bool manifest_is_of(const struct manifest *manifest, const char *command)
{
	return text_equal(manifest->command, command);
}
