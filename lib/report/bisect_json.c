#include "base/quote.h"
#include "base/text.h"
#include "report/bisect_report.h"
#include "report/next_command.h"

static void add_count(cJSON *object, const char *key, int64_t count)
{
	json_set_integer(object, key, json_integer(object, key, 0) + count);
}

/* A search that was killed stored its result some trials ago, or never. */
static void recount(cJSON *report, const struct summary *s)
{
	cJSON *list = json_set(report, "configurations", json_new_array());

	json_set_integer(report, "format", RUN_FORMAT);
	json_set_string(report, "verdict", "inconclusive");
	json_set_integer(report, "trials", s->totals.trials);
	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		cJSON *entry = json_first(list), *counts = mode_counts_to_json(row->totals.modes);

		while (entry && !text_equal(json_string(entry, "name"), row->config))
			entry = entry->next;
		if (!entry) {
			entry = json_push(list, json_new_object());
			json_set_string(entry, "name", row->config);
			json_set(entry, "modes", json_new_object());
		}
		add_count(entry, "failed", row->totals.failed);
		add_count(entry, "trials", row->totals.trials);
		json_foreach(count, counts)
			add_count(json_get(entry, "modes"), count->string,
			          (int64_t)count->valuedouble);
		cJSON_Delete(counts);
	}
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
		struct buf line = next_command_begin(program, "bisect");

		next_command_add_resume(&line, dir);
		add_next(next, &line);
		return;
	}
	json_foreach(mode, modes_seen)
		if (!text_is_one_of(mode->string, "ok wrong-answer") &&
		    (!commonest || mode->valuedouble > commonest->valuedouble))
			commonest = mode;
	if (commonest && !json_at(report, "fixes.0")) {
		struct buf line = next_command_begin(program, "explain");

		quote_argument(&line, commonest->string);
		add_next(next, &line);
	}
}

cJSON *bisect_report_json(const struct summary *s, const char *program)
{
	const struct rundir *dir = s->dir;
	const cJSON *manifest = dir->manifest;
	cJSON *report = json_new_object();

	json_merge(report, json_get(manifest, "result"));
	if (!json_get(manifest, "stopped"))
		recount(report, s);
	json_set(report, "out_of_reach",
	         json_array(manifest, "out_of_reach")
	                 ? json_copy(json_get(manifest, "out_of_reach"))
	                 : json_new_array());

	cJSON *scenarios = json_set(report, "scenarios", json_new_array());

	json_foreach(entry, json_array(manifest, "scenarios"))
		if (!json_string(entry, "skipped"))
			json_push(scenarios, json_new_string(json_string(entry, "name")));
	json_set_integer(report, "prompt_tokens", s->totals.prompt_tokens);
	json_set_integer(report, "output_tokens", s->totals.output_tokens);
	json_set_number(report, "seconds", json_number(manifest, "seconds", s->totals.seconds));
	json_set(report, "stopped", json_copy(json_get(manifest, "stopped")));
	json_set(report, "server", json_copy(json_get(manifest, "server")));
	advise(json_set(report, "next", json_new_array()), dir, report, program);
	json_set_string(report, "dir", dir->path);
	return report;
}
