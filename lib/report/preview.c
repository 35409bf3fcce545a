/* What a dry run would send, and what it would change. */
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "report/report.h"
#include "report/version_view.h"

enum { REASON_COLUMN = 11, MOST_WHOLE_COMMANDS = 4 };

static void add_request(struct page *page, const cJSON *request)
{
	struct buf text = { 0 };

	json_write_pretty(&text, request);
	page_add(page, COLOUR_PLAIN, "%s", text.data);
	buf_release(&text);
}

static void add_task(struct page *page, const struct preview_task *entry, int64_t trials)
{
	page_add(page, COLOUR_BOLD, "\n%s: ", entry->task->name);
	if (entry->task->skipped) {
		page_add(page, COLOUR_YELLOW, "skipped: %s\n", entry->task->skipped);
		return;
	}
	page_add(page, COLOUR_PLAIN,
	         "%s trial%s, each opening with this request of about %s tokens\n",
	         format_count(trials).s, plural(trials),
	         format_count(entry->task->prompt_tokens).s);
	add_request(page, entry->request);
}

static void add_configuration(struct page *page, const struct preview_change *config)
{
	page_add(page, COLOUR_BOLD, "\n%s\n", config->name);
	if (*config->change.description)
		report_change(page, &config->change, false);
	else
		page_add(page, COLOUR_PLAIN, "  as it is now\n");
}

static void add_flag(struct page *page, const struct preview_change *flag, bool is_brief)
{
	page_add(page, COLOUR_BOLD, "\n%s", flag->name);
	page_add(page, COLOUR_PLAIN, "%s\n",
	         flag->untested        ? ""
	         : flag->needs_restart ? " (takes a restart)"
	                               : " (in the request)");
	if (flag->untested || flag->doubt) {
		page_add(page, COLOUR_YELLOW, "  %s", flag->untested ? "untested" : "doubt");
		page_wrap(page, COLOUR_PLAIN, REASON_COLUMN, text_or(flag->untested, flag->doubt));
	}
	if (!flag->untested)
		report_change(page, &flag->change, is_brief);
}

static void add_version(struct page *page, const struct preview *preview,
                        const struct preview_change *version)
{
	char *title = version_title(preview->history, version->name);
	const char *command = version->change.command;
	bool is_one_line = command && !strchr(command, '\n');

	page_add(page, COLOUR_BOLD, "  %s", title);
	if (!preview->history->repository)
		page_add(page, COLOUR_PLAIN, ": %s",
		         is_one_line ? command : version->change.description);
	page_add(page, COLOUR_PLAIN, "\n");
	free(title);
}

static void add_versions(struct page *page, const struct preview *preview)
{
	const struct history_record *history = preview->history;
	char *text = xasprintf(
		"The search would %s as many as it needs of %zu %s, the ends first. %s",
		history->repository ? "build and start" : "start", history->count,
		history->repository ? "commits" : "versions",
		preview->change_count < history->count ? "The ends are:" : "From the oldest:");

	page_add(page, COLOUR_PLAIN, "\n");
	page_wrap(page, COLOUR_PLAIN, 0, text);
	for (size_t i = 0; i < preview->change_count; i++)
		add_version(page, preview, &preview->changes[i]);
	if (history->repository)
		page_add(page, COLOUR_PLAIN,
		         "\nEach is built in a checkout of its own, with:\n%s\n", history->build);
	free(text);
}

void report_preview_text(struct page *page, const struct preview *preview)
{
	if (preview->server)
		report_server(page, preview->server);
	for (size_t i = 0; i < preview->task_count; i++)
		add_task(page, &preview->tasks[i], preview->trials);
	if (preview->history) {
		add_versions(page, preview);
		return;
	}
	for (size_t i = 0; i < preview->change_count; i++) {
		/* Among many flags, the whole command each time would bury the changes. */
		if (preview->of_flags)
			add_flag(page, &preview->changes[i],
			         preview->change_count > MOST_WHOLE_COMMANDS);
		else
			add_configuration(page, &preview->changes[i]);
	}
}

void report_shrink_preview(struct page *page, const struct preview_task *task)
{
	page_add(page, COLOUR_BOLD, "%s: ", task->task->name);
	page_add(page, COLOUR_PLAIN,
	         "the trials that measure the failure open with this request\n");
	add_request(page, task->request);
}

static cJSON *task_json(const struct preview_task *entry)
{
	cJSON *json = json_new_object();

	json_set_string(json, "name", entry->task->name);
	json_set_string(json, "skipped", entry->task->skipped);
	json_set_integer(json, "prompt_tokens", entry->task->prompt_tokens);
	if (!entry->request)
		return json;
	json_set_string(json, "route", protocol_of_request(entry->request)->route);
	json_set(json, "request", json_copy(entry->request));
	return json;
}

static cJSON *change_json(const struct preview_change *entry, bool is_flag)
{
	cJSON *json = json_new_object();

	json_set_string(json, "name", entry->name);
	if (is_flag)
		json_set_string(json, "untested", entry->untested);
	if (entry->untested)
		return json;
	if (is_flag) {
		json_set_string(json, "doubt", entry->doubt);
		json_set_string(json, "patch", entry->patch);
		json_set_string(json, "no_patch", entry->no_patch);
	}
	json_set_bool(json, "restart", entry->needs_restart);
	map_change(&(struct mapper){ MAP_WRITE, json }, (void *)&entry->change);
	return json;
}

static void add_versions_json(cJSON *json, const struct preview *preview)
{
	const struct history_record *history = preview->history;

	json_set_integer(json, "version_count", (int64_t)history->count);
	json_set_string(json, "build", history->build);
	for (size_t i = 0; i < preview->change_count; i++) {
		const struct preview_change *version = &preview->changes[i];
		cJSON *entry = change_json(version, true);

		json_set_string(entry, "subject",
		                history->versions[version_index(history, version->name)].subject);
		json_push_to(json, "versions", entry);
	}
}

cJSON *report_preview_json(const struct preview *preview)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_bool(json, "dry_run", true);
	if (preview->server)
		json_set(json, "server", record_write(map_server, preview->server));
	if (preview->history) {
		add_versions_json(json, preview);
		return json;
	}
	json_set(json, preview->of_flags ? "flags" : "scenarios", json_new_array());
	for (size_t i = 0; i < preview->task_count; i++)
		json_push_to(json, "scenarios", task_json(&preview->tasks[i]));
	for (size_t i = 0; i < preview->change_count; i++)
		json_push_to(json, preview->of_flags ? "flags" : "configs",
		             change_json(&preview->changes[i], preview->of_flags));
	return json;
}
