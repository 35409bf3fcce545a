#include "report/doctor_report.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/next_command.h"

enum { LABEL_COLUMN = 9, MOST_FLAGS = 8 };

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

/* The remarks' flags that would change something here, the gravest remark's first. */
struct suspects {
	struct strlist per_request, per_launch;
};

static void add_suspect(struct suspects *s, const char *word, const struct flag_context *at)
{
	const char *equals = strchr(word, '=');
	struct flag flag = { xstrndup(word, strcspn(word, "=")),
		             xstrdup(equals ? equals + 1 : NULL) };
	const struct flag_info *info = flag_info(flag.name);
	/* From a log alone, nothing is known that would rule a flag out. */
	bool blind = at->launch->kind == CONFIG_UNSEEN && !at->live;

	if (info && !blind)
		flag_resolve(&flag, at);

	bool restarts = blind ? info && !info->per_request : edits_need_restart(&flag.edits);
	struct strlist *list = restarts ? &s->per_launch : &s->per_request;

	if (info && !flag.untested && !strlist_has(list, word) &&
	    s->per_request.count + s->per_launch.count < MOST_FLAGS)
		strlist_add(list, word);
	flag_release(&flag);
}

static struct suspects suspects_of(const struct doctor_report *report)
{
	struct suspects suspects = { 0 };
	struct strlist words = { 0 };

	for (size_t i = 0; i < report->findings->count; i++)
		if (report->findings->items[i].rule.flags)
			strlist_split(&words, report->findings->items[i].rule.flags, ' ');
	for (size_t i = 0; i < words.count; i++)
		add_suspect(&suspects, words.items[i], report->flag_context);
	strlist_release(&words);
	return suspects;
}

/* Flags that take a restart go into out_of_reach, unless the bisect can start the server. */
static char *bisect_command(const struct doctor_report *report, struct strlist *out_of_reach)
{
	struct suspects suspects = suspects_of(report);
	struct buf line = next_command_begin(report->program, "bisect");
	bool can_restart = json_get(report->manifest, "launcher") ||
	                   json_true(json_get(report->manifest, "server"), "simulated");

	strlist_extend(can_restart ? &suspects.per_request : out_of_reach, &suspects.per_launch);

	char *flags = strlist_join(&suspects.per_request, ",");

	next_command_add_server(&line, &(struct rundir){ .manifest = report->manifest });
	next_command_add(&line, "--flags", *flags ? flags : NULL);
	free(flags);
	strlist_release(&suspects.per_request);
	strlist_release(&suspects.per_launch);
	return buf_detach(&line);
}

static void label(struct page *page, enum colour colour, const char *text)
{
	page_add(page, colour, "%s", text);
	page_pad(page, LABEL_COLUMN);
}

static void add_remark(struct page *page, const struct doctor_finding *r)
{
	label(page, severities[r->rule.severity].colour, severities[r->rule.severity].name);
	page_add(page, COLOUR_BOLD, "%s", r->rule.name);
	page_add(page, COLOUR_DIM, " · %s\n", bases[r->rule.basis]);
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, r->message);
	if (r->rule.link)
		page_wrap(page, COLOUR_DIM, LABEL_COLUMN, r->rule.link);
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_totals(struct page *page, const struct doctor_report *report)
{
	const struct doctor_findings *findings = report->findings;
	const struct strlist *gaps = &findings->unchecked;
	int64_t problems = (int64_t)doctor_findings_count(findings, SEVERITY_PROBLEM),
		warnings = (int64_t)doctor_findings_count(findings, SEVERITY_WARNING);

	label(page, COLOUR_DIM, "found");
	if (problems || warnings)
		page_add(page, COLOUR_PLAIN, "%s problem%s and %s warning%s",
		         format_count(problems).s, plural(problems), format_count(warnings).s,
		         plural(warnings));
	else if (report->unfinished)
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

static void add_next(struct page *page, const struct doctor_report *report)
{
	struct strlist out_of_reach = { 0 };
	char *command = bisect_command(report, &out_of_reach),
	     *more = strlist_join(&out_of_reach, ", ");

	label(page, COLOUR_DIM, "next");
	page_add(page, COLOUR_DIM, "# if replies fail, measure which setting is to blame\n");
	if (*more)
		page_add(page, COLOUR_DIM,
		         "%*s# to try %s too, add --compose FILE or --server 'COMMAND'\n",
		         LABEL_COLUMN, "", more);
	if (report->lacks_url)
		page_add(page, COLOUR_DIM,
		         "%*s# add --url, since the server's port cannot be told\n", LABEL_COLUMN,
		         "");
	page_add(page, COLOUR_PLAIN, "%*s%s\n", LABEL_COLUMN, "", command);
	free(more);
	free(command);
	strlist_release(&out_of_reach);
}

void doctor_report_text(struct page *page, const struct doctor_report *report)
{
	for (size_t i = 0; i < report->findings->checked.count; i++) {
		label(page, COLOUR_DIM, i ? "" : "checked");
		page_add_line(page, COLOUR_PLAIN, report->findings->checked.items[i]);
		page_add(page, COLOUR_PLAIN, "\n");
	}
	page_add(page, COLOUR_PLAIN, "\n");
	for (size_t i = 0; i < report->findings->count; i++)
		add_remark(page, &report->findings->items[i]);
	add_totals(page, report);
	add_next(page, report);
}

cJSON *doctor_report_json(const struct doctor_report *report)
{
	cJSON *json = json_new_object();
	struct strlist out_of_reach = { 0 };
	char *command = bisect_command(report, &out_of_reach);

	json_set_integer(json, "format", RUN_FORMAT);
	json_set(json, "checked", json_new_strings(&report->findings->checked));
	json_set(json, "unchecked", json_new_strings(&report->findings->unchecked));

	cJSON *findings = json_set(json, "findings", json_new_array());

	for (size_t i = 0; i < report->findings->count; i++) {
		const struct doctor_finding *r = &report->findings->items[i];
		cJSON *finding = json_push(findings, json_new_object());

		json_set_string(finding, "rule", r->rule.name);
		json_set_string(finding, "severity", severities[r->rule.severity].name);
		json_set_string(finding, "basis", bases[r->rule.basis]);
		json_set_string(finding, "message", r->message);
		json_set_string(finding, "link", r->rule.link);
	}
	json_set_string(json, "bisect_command", command);
	json_set(json, "out_of_reach", json_new_strings(&out_of_reach));
	free(command);
	strlist_release(&out_of_reach);
	return json;
}
