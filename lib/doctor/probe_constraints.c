/*
 * Probes of what a request can demand of a reply: tool_choice, and a schema. Each asks for one
 * thing and demands another. A server that enforces the demand leaves the model no choice, so a
 * finished reply that breaks it is no matter of chance.
 */
#include "base/text.h"
#include "doctor/probe.h"
#include "server/patch.h"

enum { DIRECT_TOKENS = 64, THINKING_TOKENS = 320 };

#define GREETING "Say hello, in one word."
#define OTHER_TOOL "get_time"
#define KEY "colour"

/* In rising order of what they prove. */
enum outcome { UNCLEAR, HELD, BROKEN };

struct demand {
	enum question question;
	cJSON *(*request)(const struct probes *p, int max_tokens);
	enum outcome (*judge)(const struct answer *a);
	const char *kind, *name; /* of a tool_choice: in a server's file, and for people */
};

struct result {
	enum outcome outcome;
	struct answer answer;
};

/* A breach must come twice, which rules out a parser's or a proxy's passing slip. */
static struct result try_demand(struct probes *p, const struct demand *demand, bool thinking)
{
	int tokens = thinking ? THINKING_TOKENS : DIRECT_TOKENS;
	struct result r = { BROKEN };

	for (int i = 0; i < 2 && r.outcome == BROKEN; i++) {
		if (!probe_has_time(p, tokens))
			return (struct result){ UNCLEAR, { .summary = "no time was left to ask" } };

		cJSON *request = demand->request(p, tokens);

		if (!thinking && p->can_stop_thinking)
			patch_turn_thinking_off(request, p->route);
		r.answer = probe_send(p, demand->question, request);
		r.outcome = r.answer.whole ? demand->judge(&r.answer) : UNCLEAR;
		if (i && r.outcome != BROKEN)
			r.outcome = UNCLEAR;
	}
	return r;
}

/* A model may always stop inside its thinking, and a leaked call is the parser's fault. */
static bool gave_answer(const struct answer *a)
{
	return a->speaks && !a->is_cut && a->mode != MODE_MARKUP_LEAK;
}

static cJSON *forbid_calls(const struct probes *p, int max_tokens)
{
	cJSON *request = probe_tool_request(p, max_tokens);

	json_set_string(request, "tool_choice", "none");
	return request;
}

static enum outcome judge_none(const struct answer *a)
{
	return a->call_count ? BROKEN : a->speaks ? HELD : UNCLEAR;
}

static cJSON *require_call(const struct probes *p, int max_tokens)
{
	cJSON *request = probe_offer_tool(probe_request(p, GREETING, max_tokens));

	json_set_string(request, "tool_choice", "required");
	return request;
}

static enum outcome judge_required(const struct answer *a)
{
	return a->call_count ? HELD : gave_answer(a) ? BROKEN : UNCLEAR;
}

static cJSON *name_other_tool(const struct probes *p, int max_tokens)
{
	cJSON *request = probe_tool_request(p, max_tokens), *schema = json_new_object();
	cJSON *choice = json_set(request, "tool_choice", json_new_object());

	json_set_string(schema, "type", "object");
	json_set(schema, "properties", json_new_object());
	json_push_to(request, "tools", tool_new(OTHER_TOOL, "Tell the time.", schema));
	json_set_string(choice, "type", "function");
	json_set_path(choice, "function.name", json_new_string(OTHER_TOOL));
	cJSON_Delete(schema);
	return request;
}

static enum outcome judge_named(const struct answer *a)
{
	if (a->call_count)
		return text_equal(a->called, OTHER_TOOL) ? HELD : a->is_cut ? UNCLEAR : BROKEN;
	return gave_answer(a) ? BROKEN : UNCLEAR;
}

static const struct demand choices[] = {
	{ ASK_CHOICE, require_call, judge_required, "required", "required" },
	{ ASK_CHOICE, name_other_tool, judge_named, "function", "a named function" },
	{ ASK_CHOICE, forbid_calls, judge_none, "none", "none" },
};

/* Every choice without thinking, which is cheap, and then with it. */
static void try_choices(struct probes *p, struct result *results)
{
	for (size_t i = 0; i < ARRAY_LEN(choices); i++)
		results[i] = try_demand(p, &choices[i], p->plain.thinks && !p->can_stop_thinking);
	for (size_t i = 0; p->can_stop_thinking && i < ARRAY_LEN(choices); i++) {
		if (results[i].outcome == BROKEN)
			continue;

		struct result r = try_demand(p, &choices[i], true);

		if (r.outcome > results[i].outcome)
			results[i] = r;
	}
}

bool probe_tool_choice(struct probes *p)
{
	struct result results[ARRAY_LEN(choices)];
	struct buf names[BROKEN + 1] = { 0 };
	const char *doubt = NULL;
	bool is_usual = true;

	if (p->lacks_tools || !protocol_field(p->route->api, "tool_choice")) {
		probe_say(p, TOOL_CHOICE, "tool_choice was not tried: %s.",
		          p->lacks_tools ? "tools do not reach the model" : "this route has none");
		return false;
	}
	try_choices(p, results);
	for (size_t i = 0; i < ARRAY_LEN(choices); i++) {
		enum outcome outcome = results[i].outcome;

		buf_separate(&names[outcome], ", ");
		buf_adds(&names[outcome], choices[i].name);
		if (outcome == UNCLEAR)
			doubt = results[i].answer.summary;
		if (outcome == BROKEN && !dialect_ignores(p->route, "tool_choice"))
			is_usual &=
				data_has(dialect_get(p->route, "ignored_choices"), choices[i].kind);
	}
	if (names[BROKEN].len)
		probe_say_ignored(
			p, TOOL_CHOICE_IGNORED, is_usual,
			"Replies broke tool_choice (%s) in two tries of two, so a client cannot "
			"rely on it. %s",
			buf_str(&names[BROKEN]),
			is_usual ? "This kind of server does not enforce that."
				 : "Try another tool parser or server version, and check "
				   "that no proxy drops the field.");
	if (doubt)
		probe_say(p, TOOL_CHOICE, "Could not tell whether tool_choice holds for: %s (%s).",
		          buf_str(&names[UNCLEAR]), doubt);
	else if (names[HELD].len)
		probe_say(p, TOOL_CHOICE, "Replies kept to tool_choice (%s).",
		          buf_str(&names[HELD]));
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		buf_release(&names[i]);
	return !doubt;
}

static cJSON *demand_schema(const struct probes *p, int max_tokens)
{
	static const char text[] =
		"{\"type\":\"object\",\"properties\":{\"" KEY "\":{\"type\":\"string\","
		"\"enum\":[\"teal\"]}},\"required\":[\"" KEY "\"],\"additionalProperties\":false}";
	cJSON *request = probe_request(p, GREETING, max_tokens);
	cJSON *schema = json_parse(text, strlen(text), JSON_STRICT, NULL);

	json_set(request, "response_format", schema_format_new(schema));
	cJSON_Delete(schema);
	return request;
}

static bool fits_schema(const char *text)
{
	cJSON *value = json_parse(text, strlen(text), JSON_STRICT, NULL);
	bool fits = text_equal(json_string(value, KEY), "teal") && !json_first(value)->next;

	cJSON_Delete(value);
	return fits;
}

static enum outcome judge_schema(const struct answer *a)
{
	if (fits_schema(a->text))
		return HELD;
	/* A grammar that binds from the first token leaves the JSON in the reasoning. */
	return gave_answer(a) || (!a->speaks && fits_schema(a->thinking)) ? BROKEN : UNCLEAR;
}

bool probe_schema(struct probes *p)
{
	static const struct demand schema = { ASK_SCHEMA, demand_schema, judge_schema };
	bool both = p->can_stop_thinking;
	struct result first = try_demand(p, &schema, p->plain.thinks && !both);
	struct result on = both ? try_demand(p, &schema, true) : first;
	bool is_clear = first.outcome != UNCLEAR && on.outcome != UNCLEAR;

	if (first.outcome == HELD && on.outcome == BROKEN)
		probe_say(p, SCHEMA_LOST_IN_THINKING,
		          "A strict JSON schema held with thinking off. With it on, twice, %s. "
		          "Turn thinking off "
		          "for such requests, or try another reasoning parser or server version.",
		          on.answer.speaks ? "the answer broke it"
		                           : "the JSON came as reasoning, with no answer");
	else if (first.outcome == BROKEN || on.outcome == BROKEN)
		probe_say_ignored(p, SCHEMA_IGNORED, dialect_ignores(p->route, "response_format"),
		                  "The answer broke a strict JSON schema in two tries of two%s, so "
		                  "a client must "
		                  "check such replies itself.",
		                  first.outcome == on.outcome ? ""
		                  : on.outcome == BROKEN      ? " with thinking on"
		                                              : " with thinking off");
	else if (is_clear)
		probe_say(p, SCHEMA, "A strict JSON schema held%s.",
		          both ? ", with thinking on and off" : "");
	if (!is_clear)
		probe_say(p, SCHEMA, "Could not tell whether a strict JSON schema holds%s (%s).",
		          first.outcome == on.outcome ? ""
		          : on.outcome == UNCLEAR     ? " with thinking on"
		                                      : " with thinking off",
		          (on.outcome == UNCLEAR ? &on : &first)->answer.summary);
	return is_clear;
}
