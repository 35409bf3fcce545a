#include "trial/manifest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "input/text_file.h"

enum { FILLER_MAX_BYTES = 8 * CONTEXT_SIZE_MAX };

cJSON *manifest_describe_server(const struct server *server, const struct endpoint *endpoint,
                                bool simulated)
{
	cJSON *json = json_new_object(), *headers = json_new_array();
	char *url = url_show(&endpoint->url);

	json_set_string(json, "url", url);
	json_set_string(json, "dialect", server->dialect->name);
	json_set_string(json, "version", server->version);
	json_set_string(json, "model", server->model);
	json_set_integer(json, "context", server->context);
	json_set_bool(json, "simulated", simulated);
	json_set_bool(json, "discovered", endpoint->discovered);
	json_set_string(json, "ca_file", endpoint->ca_file);
	for (size_t i = 0; i < endpoint->given_headers; i++) {
		const char *header = endpoint->headers.items[i];
		char *hidden = xasprintf("%.*s: " REDACTED, (int)strcspn(header, ":"), header);

		json_push(headers, json_new_string(header_is_secret(header) ? hidden : header));
		free(hidden);
	}
	json_set(json, "headers", headers);
	free(url);
	return json;
}

static cJSON *describe_task(struct trial_context *ctx, struct task *task, const char *file,
                            bool is_swept)
{
	cJSON *json = json_new_object();
	char *fingerprint = scenario_fingerprint(task->scenario);

	json_set_string(json, "name", task->name);
	json_set_string(json, "source", task->scenario->source);
	json_set_string(json, "file", file);
	json_set_string(json, "fingerprint", fingerprint);
	json_set_bool(json, "recorded", task->scenario->is_request);
	json_set_number(json, "max_fail_rate", scenario_max_fail_rate(task->scenario, NAN));
	json_set_integer(json, "size", task->size);
	json_set_integer(json, "filler_bytes", (int64_t)task->filler_bytes);
	json_set_integer(json, "prompt_tokens", task->prompt_tokens);
	json_set_number(json, "bytes_per_token", task->bytes_per_token);
	json_set_bool(json, "measured", task->measured);
	/* In a sweep it depends on the configuration, which says so itself. */
	json_set_bool(json, "may_be_copies",
	              !task->skipped && !is_swept && trials_may_be_copies(ctx, task, NULL));
	json_set_string(json, "skipped", task->skipped);
	free(fingerprint);
	return json;
}

int manifest_add_plan(struct rundir *dir, const struct plan *plan, struct trial_context *ctx,
                      struct error *err)
{
	cJSON *list = json_set(dir->manifest, "scenarios", json_new_array());
	bool is_swept = json_get(dir->manifest, "configs") != NULL;
	int rc = 0;

	for (size_t i = 0; i < plan->count && rc == 0; i++) {
		struct task *task = &plan->tasks[i];
		char *file = xasprintf("scenarios/%s.json", task->name);

		json_push(list, describe_task(ctx, task, file, is_swept));
		rc = store_json(dir->path, file, task->scenario->doc, err);
		free(file);
	}
	return rc;
}

void manifest_update_plan(struct rundir *dir, const struct plan *plan)
{
	json_foreach(entry, json_array(dir->manifest, "scenarios")) {
		const struct task *task = plan_find(plan, json_string(entry, "name"));

		if (!task)
			continue;
		json_set_string(entry, "skipped", task->skipped);
		json_set(entry, "varied", varied_to_json(task->varied));
		json_set_bool(entry, "replies_differ", task->repeats.differ);
		if (task->repeats.replies > 1) {
			json_set_bool(entry, "replies_identical", !task->repeats.has_changed);
			json_set_bool(entry, "may_be_greedy", task_may_be_greedy(task));
		}
		if (task->has_copies || task->repeats.differ)
			json_set_bool(entry, "may_be_copies", !task->repeats.differ);
	}
}

static int load_task(const struct rundir *dir, const cJSON *entry, struct plan *plan,
                     struct error *err)
{
	const char *name = json_string_or(entry, "name", "");

	/* Directories get passed around, and the name becomes part of paths. */
	if (!is_alnum(*name) || strchr(name, '/') ||
	    strlen(name) >= sizeof((struct trial){ 0 }.task))
		return error_input(err, "%s/run.json: '%.100s' is not a scenario's name", dir->path,
		                   name);

	char *path = xasprintf("%s/scenarios/%s.json", dir->path, name);
	struct buf text = { 0 };
	struct scenario *scenario = file_read_text(path, &text, err) < 0
	                                    ? NULL
	                                    : scenario_parse(path, buf_str(&text), text.len, err);

	buf_release(&text);
	free(path);
	if (!scenario)
		return -1;
	scenario->source = xstrdup(json_string_or(entry, "source", name));
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(plan->scenarios, plan->scenario_count) = scenario;
	*PUSH(plan->tasks, plan->count) = (struct task){
		.scenario = scenario,
		.name = xstrdup(name),
		.size = json_integer(entry, "size", 0),
		.skipped = xstrdup(json_string(entry, "skipped")),
		.filler_bytes = (size_t)MIN(MAX(json_integer(entry, "filler_bytes", 0), 0),
		                            FILLER_MAX_BYTES),
		.prompt_tokens = json_integer(entry, "prompt_tokens", 0),
		.bytes_per_token = fmax(json_number(entry, "bytes_per_token", 1), 0.5),
		.measured = json_true(entry, "measured"),
		.varied = varied_from_json(json_array(entry, "varied")),
		.repeats.differ = json_true(entry, "replies_differ"),
	};
	return 0;
}

int manifest_load_plan(const struct rundir *dir, struct plan *plan, struct error *err)
{
	json_foreach(entry, json_array(dir->manifest, "scenarios"))
		if (load_task(dir, entry, plan, err) < 0)
			return -1;
	return 0;
}
