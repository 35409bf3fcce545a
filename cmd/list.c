/* qwendiag list and explain: the built-in tables. */
#include <stdlib.h>

#include "base/text.h"
#include "commands.h"
#include "session/project.h"

enum { ABOUT_COLUMN = 21, LABEL_COLUMN = 11 };

static cJSON *mode_json(enum mode mode)
{
	struct strlist flags = { 0 };
	cJSON *json = json_new_object();

	mode_suspects(mode, &flags);
	json_set_string(json, "name", modes[mode].name);
	json_set_string(json, "about", mode_text(mode, "meaning"));
	json_set_bool(json, "failure", MODES_FAILING & MODE_BIT(mode));
	json_set_string(json, "evidence", mode_text(mode, "evidence"));
	json_set_string(json, "not_this", mode_text(mode, "not_this"));
	json_set_string(json, "advice", mode_text(mode, "advice"));
	json_set(json, "flags", json_new_strings(&flags));
	strlist_release(&flags);
	return json;
}

static int list_modes(cJSON *rows, struct error *err)
{
	(void)err;
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		json_push(rows, mode_json(mode));
	return 0;
}

void list_add_row(cJSON *rows, const char *name, const char *about)
{
	cJSON *row = json_push(rows, json_new_object());

	json_set_string(row, "name", name);
	json_set_string(row, "about", about);
}

static int list_scenarios(cJSON *rows, struct error *err)
{
	struct strlist names = { 0 };
	int rc = 0;

	scenario_bundled_names(&names);
	for (size_t i = 0; i < names.count && rc == 0; i++) {
		struct scenario *scenario = scenario_bundled(names.items[i], err);

		list_add_row(rows, names.items[i],
		             scenario ? json_string(scenario->doc, "about") : NULL);
		rc = scenario ? 0 : -1;
		scenario_free(scenario);
	}
	strlist_release(&names);
	return rc;
}

static int list_flags(cJSON *rows, struct error *err)
{
	struct flag_list defined = { 0 };
	cJSON *project = project_load(err);
	int rc = project && project_flags(&defined, &(struct strlist){ 0 }, project, err) >= 0 ? 0
	                                                                                       : -1;

	for (const struct flag_info *info = flag_infos(); info->name; info++)
		if (!flag_find(&defined, info->name))
			list_add_row(rows, info->name, info->change);
	for (size_t i = 0; i < defined.count; i++) {
		char *change = edits_describe(&defined.flags[i].edits);

		list_add_row(rows, defined.flags[i].name, change);
		free(change);
	}
	flag_list_release(&defined);
	cJSON_Delete(project);
	return rc;
}

static const struct table {
	const char *name;
	int (*fill)(cJSON *rows, struct error *err);
} tables[] = {
	{ "scenarios", list_scenarios },
	{ "flags", list_flags },
	{ "modes", list_modes },
};

int list_rows(const char *name, cJSON *rows, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		if (text_equal(tables[i].name, name))
			return tables[i].fill(rows, err);
	return error_input(err, "list takes one word: scenarios, flags or modes");
}

int cmd_list(const struct options *o, struct error *err)
{
	struct page page = page_for(stdout);
	cJSON *rows = json_new_array();
	int rc = list_rows(o->arguments.count == 1 ? o->arguments.items[0] : NULL, rows, err);

	if (rc == 0 && o->publish.json) {
		print_json(stdout, rows);
		return EXIT_OK;
	}
	json_foreach(row, rc == 0 ? rows : NULL) {
		page_add(&page, COLOUR_BOLD, "%s", json_string(row, "name"));
		page_wrap(&page, COLOUR_PLAIN, ABOUT_COLUMN, json_string_or(row, "about", ""));
	}
	page_flush(&page);
	cJSON_Delete(rows);
	return rc;
}

static void add_section(struct page *page, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	page_add(page, COLOUR_PLAIN, "\n");
	page_add(page, COLOUR_BOLD, "%s", label);
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text);
}

int cmd_explain(const struct options *o, struct error *err)
{
	enum mode mode = MODE_OK;

	if (o->arguments.count != 1)
		return error_input(err, "explain takes one mode; see 'qwendiag list modes'");
	if (mode_parse(o->arguments.items[0], &mode, err) < 0)
		return -1;
	if (o->publish.json) {
		print_json(stdout, mode_json(mode));
		return EXIT_OK;
	}

	struct page page = page_for(stdout);
	struct buf flags = { 0 };

	buf_adds(&flags, text_or(mode_text(mode, "flags"), ""));
	buf_replace(&flags, " ", ", ");
	buf_replace(&flags, "image",
	            "image (another version of the server; bisect --versions searches several)");
	page_add(&page, COLOUR_BOLD, "%s: ", modes[mode].name);
	page_wrap(&page, COLOUR_PLAIN, 0, mode_text(mode, "meaning"));
	add_section(&page, "Evidence", mode_text(mode, "evidence"));
	add_section(&page, "Not this", mode_text(mode, "not_this"));
	add_section(&page, "Advice", mode_text(mode, "advice"));
	add_section(&page, "Suspects", flags.data);
	page_flush(&page);
	buf_release(&flags);
	return EXIT_OK;
}
