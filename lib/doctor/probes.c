#include "doctor/probes.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "doctor/probe.h"

enum { PROBES_SECONDS = 60 }; /* no request starts later than this */
enum { MARKER_SECONDS = 2 };

static bool speculates(const struct probes *p)
{
	return json_true(p->live, "speculation") || p->drafts.drafted > 0;
}

/* A slow server runs out of time, so the cheap ones and those that matter most come first. */
static const struct probe {
	const char *subject;
	enum probe_rule note;
	bool (*run)(struct probes *p);
	enum probe_scope scope;
	bool (*applies)(const struct probes *p); /* NULL if it always does */
} order[] = {
	{ "the context size", CONTEXT, probe_identity },
	{ "the thinking switch", THINKING_SWITCH, probe_thinking },
	{ "replayed reasoning", REASONING_REPLAY, probe_replay },
	{ "the chat template", TEMPLATE, probe_template },
	{ "overlong prompts", OVERFLOW, probe_truncation },
	{ "tool calls", TOOL_CALLS, probe_calls },
	{ "the reasoning budget", REASONING_BUDGET, probe_budget, PROBE_EVERYTHING },
	{ "draft acceptance", DRAFTS, probe_drafts, PROBE_BASICS, speculates },
	{ "schemas", SCHEMA, probe_schema, PROBE_EVERYTHING },
	{ "tool_choice", TOOL_CHOICE, probe_tool_choice, PROBE_EVERYTHING },
};

/* Enters it in the verdict's scope too. */
static void run_probe(struct probes *p, const struct probe *probe)
{
	if (probe->applies && !probe->applies(p))
		return;
	if (probe->run(p) && !p->failed)
		strlist_add(&p->answered, probe->subject);
	else if (p->failed)
		unchecked(p->findings, "%s: the server failed first", probe->subject);
	else
		unchecked(p->findings, "%s: the note '%s' says why", probe->subject,
		          probe_rules[probe->note].name);
}

static void report_failures(const struct probes *p, enum mode mode)
{
	const struct failures *failures = &p->failures[mode];
	const char *evidence = failures->first.evidence;
	struct rule rule = probe_rules[PROBE_FAILED];
	struct buf asked = { 0 };

	for (enum question question = 0; question < QUESTION_COUNT; question++) {
		if (failures->questions & 1U << question) {
			buf_separate(&asked, ", ");
			buf_adds(&asked, question_name(question));
		}
	}
	rule.flags = mode_text(mode, "flags");
	doctor_findings_add(
		p->findings, &rule,
		"%d of %d probe request%s ended in %s (%s). %s Evidence: %s%s `qwendiag run` "
		"measures how often it happens.",
		failures->count, p->sent, plural(p->sent), modes[mode].name, buf_str(&asked),
		mode_text(mode, "meaning"), evidence, text_ends(evidence, ".") ? "" : ".");
	buf_release(&asked);
}

static void mark_log(const struct probes *p, const char *path)
{
	const struct endpoint *e = p->pool.endpoint;

	if (!p->failed && dialect_has(p->server->dialect, "render"))
		cJSON_Delete(endpoint_fetch(e, server_url(p->server, e, path), NULL, MARKER_SECONDS,
		                            NULL));
}

int probes_run(const struct endpoint *endpoint, const struct server *server, const cJSON *live,
               const struct protocol *api, enum probe_scope scope, struct doctor_findings *findings,
               struct error *err)
{
	struct probes p = {
		.server = server,
		.live = live,
		.route = dialect_on(server->dialect, api),
		.pool = { .endpoint = endpoint },
		.findings = findings,
		.err = err,
		.deadline = clock_seconds() + PROBES_SECONDS,
	};

	mark_log(&p, PROBES_BEGIN);
	for (size_t i = 0; i < ARRAY_LEN(order); i++)
		if (order[i].scope <= scope)
			run_probe(&p, &order[i]);
	mark_log(&p, PROBES_END);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (p.failures[mode].count)
			report_failures(&p, mode);

	char *answered = strlist_join(&p.answered, ", ");
	bool other = api != protocol_default();

	if (*answered)
		strlist_addf(&findings->checked, "probes%s%s · %s", other ? " of " : "",
		             other ? api->title : "", answered);
	free(answered);
	strlist_release(&p.answered);
	return p.failed ? -1 : 0;
}
