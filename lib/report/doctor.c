/* What `doctor` found, and the bisect that would settle it. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "report/next_command.h"
#include "report/report.h"

enum {
	LABEL_COLUMN = 9,
	VALUE_COLUMN = 27,
	LONGEST_LIST = 1000, /* in bytes; SGLang logs hundreds of arguments */
};

static const struct {
	const char *name;
	enum colour colour;
} severities[] = {
	[SEVERITY_PROBLEM] = { "problem", COLOUR_RED },
	[SEVERITY_WARNING] = { "warning", COLOUR_YELLOW },
	[SEVERITY_NOTE] = { "note", COLOUR_PLAIN },
};

static const char *const bases[] = {
	[BASIS_FACT] = "fact",
	[BASIS_REPORTED] = "reported",
	[BASIS_SUSPECTED] = "suspected",
};

static bool names_already(const struct doctor_result *result, const char *option)
{
	return (result->server.url && text_equal(option, "--url")) ||
	       (result->server.model && text_equal(option, "--model"));
}

static char *bisect_command(const struct doctor_result *result, const char *program)
{
	struct buf line = next_command_begin(program, "bisect");
	char *flags = strlist_join(&result->suspects, ",");

	next_command_add_server(
		&line, doctor_follows_run(result)
			       ? rundir_access(&result->run)
			       : (struct server_access){ &result->server, result->launcher });
	if (result->chosen && result->chosen->option &&
	    !names_already(result, result->chosen->option))
		next_command_add(&line, result->chosen->option, result->chosen->value);
	next_command_add(&line, "--flags", *flags ? flags : NULL);
	free(flags);
	return buf_detach(&line);
}

static void label(struct page *page, enum colour colour, const char *text)
{
	page_add(page, colour, "%s", text);
	page_pad(page, LABEL_COLUMN);
}

static void add_setting(struct page *page, const char *title, const char *value)
{
	page_add(page, COLOUR_DIM, "%*s%s", LABEL_COLUMN, "", title);
	page_pad(page, VALUE_COLUMN);
	page_wrap(page, text_equal(value, "unknown") ? COLOUR_YELLOW : COLOUR_PLAIN, VALUE_COLUMN,
	          value);
}

static void add_words(struct page *page, const char *title, const struct strlist *words)
{
	struct buf line = { 0 };
	size_t shown = 0;

	while (shown < words->count && line.len < LONGEST_LIST)
		quote_argument(&line, words->items[shown++]);
	if (shown < words->count)
		buf_adds(&line, " … (--json has all)");
	if (shown)
		add_setting(page, title, line.data);
	buf_release(&line);
}

static void add_settings(struct page *page, const struct subject *subject)
{
	const struct doctor_settings *settings = &subject->settings;

	label(page, COLOUR_DIM, "settings");
	if (subject->name && subject->origin) {
		page_add_line(page, COLOUR_BOLD, subject->name);
		page_add(page, COLOUR_DIM, " · ");
	}
	page_add(page, COLOUR_PLAIN, "from ");
	page_add_line(page, COLOUR_PLAIN, settings->source);
	page_add(page, COLOUR_PLAIN, "\n");
	for (size_t i = 0; i < MAIN_SETTINGS; i++)
		if (settings->main[i].value)
			add_setting(page, settings->main[i].title, settings->main[i].value);
	add_words(page, "arguments", &settings->arguments);
	add_words(page, "variables", &settings->variables);
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_finding(struct page *page, const struct doctor_result *result,
                        const struct doctor_finding *finding)
{
	struct strlist about = { 0 };

	doctor_finding_subjects(result, finding, &about);
	label(page, severities[finding->rule.severity].colour,
	      severities[finding->rule.severity].name);
	page_add(page, COLOUR_BOLD, "%s", finding->rule.name);
	page_add(page, COLOUR_DIM, " · %s", bases[finding->rule.basis]);
	for (size_t i = 0; i < about.count; i++) {
		page_add(page, COLOUR_DIM, "%s", i ? ", " : " · ");
		page_add_line(page, COLOUR_PLAIN, about.items[i]);
	}
	strlist_release(&about);
	page_add(page, COLOUR_PLAIN, "\n");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, finding->message);
	if (finding->rule.link)
		page_wrap(page, COLOUR_DIM, LABEL_COLUMN, finding->rule.link);
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_totals(struct page *page, const struct doctor_result *result)
{
	const struct doctor_findings *findings = &result->findings;
	const struct strlist *gaps = &findings->unchecked;
	int64_t problems = (int64_t)doctor_findings_count(findings, SEVERITY_PROBLEM),
		warnings = (int64_t)doctor_findings_count(findings, SEVERITY_WARNING);

	label(page, COLOUR_DIM, "found");
	if (problems || warnings)
		page_add(page, COLOUR_PLAIN, "%s problem%s and %s warning%s",
		         format_count(problems).s, plural(problems), format_count(warnings).s,
		         plural(warnings));
	else if (result->unfinished)
		page_add(page, COLOUR_PLAIN, "nothing so far, but the server could not be checked");
	else
		page_add(page, gaps->count ? COLOUR_PLAIN : COLOUR_GREEN,
		         "no known trouble in what was checked");
	page_add(page, COLOUR_PLAIN, "\n");
	if (gaps->count) {
		label(page, COLOUR_DIM, "");
		page_add(page, COLOUR_YELLOW, "not checked:\n");
	}
	for (size_t i = 0; i < gaps->count; i++) {
		page_add(page, COLOUR_PLAIN, "%*s- ", LABEL_COLUMN, "");
		page_add_line(page, COLOUR_PLAIN, gaps->items[i]);
		page_add(page, COLOUR_PLAIN, "\n");
	}
}

static void add_next(struct page *page, const struct doctor_result *result, const char *program)
{
	const struct subject *chosen = result->chosen;
	char *command = bisect_command(result, program),
	     *more = strlist_join(&result->out_of_reach, ", ");

	label(page, COLOUR_DIM, "next");
	page_add(page, COLOUR_DIM, "# if replies fail, measure which setting is to blame\n");
	if (result->subjects.count > 1) {
		page_add(page, COLOUR_DIM, "%*s# this is for ", LABEL_COLUMN, "");
		page_add_line(page, COLOUR_DIM, subject_title(chosen));
		page_add(page, COLOUR_DIM, "%s\n",
		         chosen->name && chosen->origin ? "; --service NAME chooses another" : "");
	}
	if (chosen && chosen->instead)
		page_add(page, COLOUR_DIM, "%*s# %s\n", LABEL_COLUMN, "", chosen->instead);
	if (*more)
		page_add(page, COLOUR_DIM,
		         "%*s# to try %s too, add --server, --compose or --systemd\n", LABEL_COLUMN,
		         "", more);
	if (chosen && chosen->lacks_url)
		page_add(page, COLOUR_DIM,
		         "%*s# add --url, since the server's port cannot be told\n", LABEL_COLUMN,
		         "");
	page_add(page, COLOUR_PLAIN, "%*s%s\n", LABEL_COLUMN, "", command);
	free(more);
	free(command);
}

static void add_symptom(struct page *page, const struct symptom *symptom)
{
	char *names = strlist_join(&symptom->modes, ", ");

	label(page, COLOUR_DIM, "symptom");
	page_add(page, COLOUR_PLAIN, "%s", names);
	page_add(page, COLOUR_DIM, " · what may bear on it comes first\n");
	free(names);
}

void report_doctor_text(struct page *page, const struct doctor_result *result, const char *program)
{
	for (size_t i = 0; i < result->findings.checked.count; i++) {
		label(page, COLOUR_DIM, i ? "" : "checked");
		page_add_line(page, COLOUR_PLAIN, result->findings.checked.items[i]);
		page_add(page, COLOUR_PLAIN, "\n");
	}
	if (result->symptom.modes.count)
		add_symptom(page, &result->symptom);
	page_add(page, COLOUR_PLAIN, "\n");
	for (size_t i = 0; i < result->subjects.count; i++)
		if (result->subjects.items[i].settings.source)
			add_settings(page, &result->subjects.items[i]);
	for (size_t i = 0; i < result->findings.count; i++)
		add_finding(page, result, &result->findings.items[i]);
	add_totals(page, result);
	add_next(page, result, program);
}

static cJSON *settings_json(const struct subject *subject)
{
	const struct doctor_settings *settings = &subject->settings;
	cJSON *json = json_new_object();

	json_set_string(json, "name", subject_title(subject));
	json_set_string(json, "source", settings->source);
	json_set_string(json, "dialect", subject->launch.dialect->name);
	for (size_t i = 0; i < MAIN_SETTINGS; i++)
		json_set_string(json, settings->main[i].key, settings->main[i].value);
	json_set(json, "arguments", json_new_strings(&settings->arguments));
	json_set(json, "variables", json_new_strings(&settings->variables));
	return json;
}

cJSON *report_doctor_json(const struct doctor_result *result, const char *program)
{
	cJSON *json = json_new_object();
	char *command = bisect_command(result, program);

	json_set_integer(json, "format", RUN_FORMAT);
	json_set(json, "checked", json_new_strings(&result->findings.checked));
	json_set(json, "unchecked", json_new_strings(&result->findings.unchecked));
	json_set(json, "symptoms", json_new_strings(&result->symptom.modes));

	cJSON *settings = json_set(json, "settings", json_new_array()),
	      *findings = json_set(json, "findings", json_new_array());

	for (size_t i = 0; i < result->subjects.count; i++)
		if (result->subjects.items[i].settings.source)
			json_push(settings, settings_json(&result->subjects.items[i]));
	for (size_t i = 0; i < result->findings.count; i++) {
		const struct doctor_finding *finding = &result->findings.items[i];
		cJSON *entry = json_push(findings, json_new_object());
		struct strlist about = { 0 };

		doctor_finding_subjects(result, finding, &about);
		json_set_string(entry, "rule", finding->rule.name);
		json_set_string(entry, "severity", severities[finding->rule.severity].name);
		json_set_string(entry, "basis", bases[finding->rule.basis]);
		json_set_string(entry, "message", finding->message);
		json_set_string(entry, "link", finding->rule.link);
		json_set(entry, "about", json_new_strings(&about));
		strlist_release(&about);
	}
	json_set_string(json, "bisect_command", command);
	json_set_string(json, "bisect_needs", result->chosen ? result->chosen->instead : NULL);
	json_set(json, "out_of_reach", json_new_strings(&result->out_of_reach));
	free(command);
	return json;
}
