#include "preview.h"

#include "base/units.h"
#include "bisect/change.h"
#include "report/bisect_report.h"
#include "report/run_report.h"

enum { REASON_COLUMN = 11 };

static cJSON *preview(struct session *s, struct task *task)
{
	cJSON *json = json_new_object();

	json_set_string(json, "name", task->name);
	json_set_string(json, "skipped", task->skipped);
	json_set_integer(json, "prompt_tokens", task->prompt_tokens);
	if (!task->skipped)
		json_set(json, "request",
		         trial_first_request(&s->runner.ctx, (struct trial_spec){ task, 1 }));
	return json;
}

static cJSON *preview_configs(struct session *s, const cJSON *configs)
{
	cJSON *list = json_new_array();

	json_foreach(config, configs) {
		cJSON *entry = json_push(list, json_new_object());
		struct strlist edits = { 0 };

		json_strings(json_get(config, "edits"), &edits);
		json_set_string(entry, "name", json_string(config, "name"));
		json_set_bool(entry, "restart", edits_need_restart(&edits));
		change_describe(entry, &edits, session_launch_config(s), s->target.launcher);
		strlist_release(&edits);
	}
	return list;
}

static void print_previews(const struct session *s, const cJSON *json)
{
	struct page page = page_for(stdout);

	if (json_get(json, "server"))
		report_server(&page, json_get(json, "server"));
	json_foreach(task, json_get(json, "scenarios")) {
		page_add(&page, COLOUR_BOLD, "\n%s: ", json_string(task, "name"));
		if (json_string(task, "skipped")) {
			page_add(&page, COLOUR_YELLOW, "skipped: %s\n",
			         json_string(task, "skipped"));
			continue;
		}
		page_add(&page, COLOUR_PLAIN,
		         "%s trial%s, each opening with this request of about %s tokens\n",
		         format_count(s->settings.trials).s, plural(s->settings.trials),
		         format_count(json_integer(task, "prompt_tokens", 0)).s);

		struct buf request = { 0 };

		json_write_pretty(&request, json_get(task, "request"));
		page_add(&page, COLOUR_PLAIN, "%s", request.data);
		buf_release(&request);
	}
	json_foreach(config, json_get(json, "configs")) {
		page_add(&page, COLOUR_BOLD, "\n%s\n", json_string(config, "name"));
		if (*json_string(config, "change"))
			bisect_report_change(&page, config);
		else
			page_add(&page, COLOUR_PLAIN, "  as it is now\n");
	}
	page_flush(&page);
}

static cJSON *begin_preview(const struct session *s)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_bool(json, "dry_run", true);
	if (s->target.endpoint.url.host)
		json_set(json, "server", target_describe(&s->target));
	return json;
}

void preview_requests(struct session *s, const cJSON *configs)
{
	cJSON *json = begin_preview(s);
	cJSON *tasks = json_set(json, "scenarios", json_new_array());

	for (size_t i = 0; i < s->plan.count; i++)
		json_push(tasks, preview(s, &s->plan.tasks[i]));
	if (json_first(configs))
		json_set(json, "configs", preview_configs(s, configs));
	if (s->options->json) {
		print_json(stdout, json);
		return;
	}
	print_previews(s, json);
	cJSON_Delete(json);
}

static void print_flags(const cJSON *json)
{
	struct page page = page_for(stdout);

	if (json_get(json, "server"))
		report_server(&page, json_get(json, "server"));
	json_foreach(flag, json_get(json, "flags")) {
		const char *untested = json_string(flag, "untested"),
			   *doubt = json_string(flag, "doubt");

		page_add(&page, COLOUR_BOLD, "\n%s", json_string(flag, "name"));
		page_add(&page, COLOUR_PLAIN, "%s\n",
		         untested                     ? ""
		         : json_true(flag, "restart") ? " (takes a restart)"
		                                      : " (in the request)");
		if (untested || doubt) {
			page_add(&page, COLOUR_YELLOW, "  %s", untested ? "untested" : "doubt");
			page_wrap(&page, COLOUR_PLAIN, REASON_COLUMN, untested ? untested : doubt);
		}
		/* Among many flags, the whole command each time would bury the changes. */
		if (json_at(json, "flags.4")) {
			json_remove(flag, "command");
			json_remove(flag, "compose_override");
		}
		if (!untested)
			bisect_report_change(&page, flag);
	}
	page_flush(&page);
}

void preview_flags(struct session *s, const struct flag_list *flags,
                   const struct launch_config *launch)
{
	cJSON *json = begin_preview(s), *list = json_set(json, "flags", json_new_array());

	for (const struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		cJSON *entry = json_push(list, json_new_object());

		json_set_string(entry, "name", flag->name);
		json_set_string(entry, "untested", flag->untested);
		if (flag->untested)
			continue;
		json_set_string(entry, "doubt", flag->doubt);
		json_set_bool(entry, "restart", edits_need_restart(&flag->edits));
		change_describe(entry, &flag->edits, launch, s->target.launcher);
	}
	if (s->options->json) {
		print_json(stdout, json);
		return;
	}
	print_flags(json);
	cJSON_Delete(json);
}
