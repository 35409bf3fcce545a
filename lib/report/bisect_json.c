#include "base/quote.h"
#include "base/text.h"
#include "report/bisect_report.h"
#include "report/invocation.h"

static void add_usage(void *report, const struct trial *trial)
{
	json_set_integer(report, "prompt_tokens",
	                 json_integer(report, "prompt_tokens", 0) + trial->total_prompt_tokens);
	json_set_integer(report, "output_tokens",
	                 json_integer(report, "output_tokens", 0) + trial->total_output_tokens);
}

static void add_next(cJSON *next, struct buf *line)
{
	json_push(next, json_new_string(line->data));
	buf_release(line);
}

static void advise(cJSON *next, const struct rundir *dir, const cJSON *report, const char *program)
{
	const char *reason = json_string(json_get(report, "stopped"), "reason");
	const cJSON *modes_seen = json_at(report, "configurations.0.modes"), *commonest = NULL;

	if (!text_equal(reason, "done")) {
		struct buf line = invocation_begin(program, "bisect");

		invocation_add_resume(&line, dir);
		add_next(next, &line);
		return;
	}
	json_foreach(mode, modes_seen)
		if (!text_is_one_of(mode->string, "ok wrong-answer") &&
		    (!commonest || mode->valuedouble > commonest->valuedouble))
			commonest = mode;
	if (commonest && !json_at(report, "fixes.0")) {
		struct buf line = invocation_begin(program, "explain");

		quote_argument(&line, commonest->string);
		add_next(next, &line);
	}
}

cJSON *bisect_report_json(const struct rundir *dir, const char *program)
{
	const cJSON *manifest = dir->manifest;
	cJSON *report = json_new_object();
	struct error counts_stay_short;

	json_merge(report, json_get(manifest, "result"));
	json_set(report, "out_of_reach",
	         json_array(manifest, "out_of_reach")
	                 ? json_copy(json_get(manifest, "out_of_reach"))
	                 : json_new_array());

	cJSON *scenarios = json_set(report, "scenarios", json_new_array());

	json_foreach(entry, json_array(manifest, "scenarios"))
		if (!json_string(entry, "skipped"))
			json_push(scenarios, json_new_string(json_string(entry, "name")));
	add_usage(report, &(struct trial){ 0 });
	rundir_each_trial(dir, add_usage, report, &counts_stay_short);
	json_set_number(report, "seconds", json_number(manifest, "seconds", 0));
	json_set(report, "stopped", json_copy(json_get(manifest, "stopped")));
	json_set(report, "server", json_copy(json_get(manifest, "server")));
	advise(json_set(report, "next", json_new_array()), dir, report, program);
	json_set_string(report, "dir", dir->path);
	return report;
}
