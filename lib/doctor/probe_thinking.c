/* Probes of thinking: its switch, its replay and its budget. */
#include <stdlib.h>

#include "base/text.h"
#include "doctor/probe.h"
#include "server/patch.h"

enum {
	THINKING_TOKENS = 48,
	REPLAYED_MIN_TOKENS = 10, /* well under the length of EARLIER_REASONING */
	BUDGET_TOKENS = 4,
	PAST_BUDGET_BYTES = 64, /* more than those tokens hold, with a draft's worth beyond them */
};

#define SUM "What is 17 times 23?"
#define EARLIER_REASONING                                                                          \
	"I have been asked for one file and I have a tool that reads files, so I will call it "    \
	"with that name, wait for what comes back, and then say in a few words what it holds."

static struct answer ask_sum(struct probes *p, bool thinking_off)
{
	cJSON *request = probe_request(p, SUM, THINKING_TOKENS);
	enum question question = thinking_off ? ASK_THINKING_OFF : ASK_PLAIN;

	if (thinking_off)
		patch_turn_thinking_off(request, p->route);

	struct answer a = probe_send(p, question, json_copy(request));
	/* A model may write a call though it has no tools, which a server shows or swallows. */
	bool may_be_call = a.mode == MODE_MARKUP_LEAK || a.mode == MODE_STOP_IN_THINKING ||
	                   a.mode == MODE_EMPTY_TURN;

	if (may_be_call && probe_send(p, question, probe_offer_tool(json_copy(request))).call_count)
		probe_forget_failure(p, question, a.mode);
	cJSON_Delete(request);
	return a;
}

/* A plain request must work, since later probes take a refusal for their question's answer. */
static struct answer ask_first(struct probes *p)
{
	struct answer a = ask_sum(p, false);

	for (int i = 1; i < PROBE_ROUNDS && !a.whole && a.mode != MODE_HANG && a.status / 100 != 4;
	     i++)
		a = ask_sum(p, false);
	if (p->failed || a.whole || a.status == 200)
		return a;
	p->failed = error_setup(p->err, "the server fails a plain %s request (%s)",
	                        p->route->api->name, a.summary) < 0;
	if (a.status == 404 && p->route->api != protocol_default()) {
		p->failures[a.mode].count = 0;
		error_append(p->err, "; it may have no %s", p->route->api->route);
	}
	if (a.status == 401 || a.status == 403)
		endpoint_key_remedy(p->pool.endpoint, p->err);
	return a;
}

static bool try_thinking_switch(struct probes *p, const char *setting)
{
	struct answer on = ask_first(p), off = ask_sum(p, true);

	p->plain = on;
	for (int i = 1; i < PROBE_ROUNDS && off.whole && off.thinks; i++)
		off = ask_sum(p, true);

	/* The switch works through the prompt, so the prompt's length shows whether it acted. */
	bool counted = on.usage.prompt && off.usage.prompt;
	bool same_prompt = counted && on.usage.prompt == off.usage.prompt;
	bool whole = on.whole && off.whole;

	if (whole && off.thinks && (same_prompt || !counted)) {
		probe_say(p, THINKING_SWITCH_IGNORED,
		          "With %s the model still thought in %d replies of %d%s. The chat "
		          "template may "
		          "lack the switch, or a proxy may drop it.",
		          setting, PROBE_ROUNDS, PROBE_ROUNDS,
		          same_prompt ? ", and the prompt kept its length" : "");
		return true;
	}
	if (whole && on.thinks && !off.thinks && (off.speaks || (counted && !same_prompt))) {
		probe_say(p, THINKING_SWITCH, "The model thinks by default, and %s turns that off.",
		          setting);
		p->can_stop_thinking = true;
		return true;
	}
	if (!whole)
		probe_say(p, THINKING_SWITCH, "Could not tell whether %s works (%s).", setting,
		          on.whole ? off.summary : on.summary);
	else if (off.thinks)
		probe_say(p, THINKING_SWITCH,
		          "Could not tell whether %s works: it changes the prompt, yet reasoning "
		          "still "
		          "comes, from the model or from a parser that takes the answer for it.",
		          setting);
	else
		probe_say(p, THINKING_SWITCH, "Could not tell whether %s works: %s.", setting,
		          on.thinks ? "the reply was empty" : "no reasoning came even without it");
	return false;
}

bool probe_thinking(struct probes *p)
{
	struct strlist assignments = { 0 };
	cJSON *patch = json_new_object();

	patch_turn_thinking_off(patch, p->route);

	cJSON *spelled = protocol_respell(p->route->api, patch);

	patch_assignments(spelled, &assignments);

	char *setting = strlist_join(&assignments, " with ");
	bool is_answered = try_thinking_switch(p, setting);

	free(setting);
	strlist_release(&assignments);
	cJSON_Delete(spelled);
	cJSON_Delete(patch);
	return is_answered;
}

/* Replays reasoning within a tool loop, which even templates that drop older reasoning keep. */
static struct answer ask_replay(struct probes *p, const char *field)
{
	static const char id[] = "call00001"; /* Mistral's template wants nine letters or digits */
	cJSON *request = probe_tool_request(p, 1), *messages = request_view(request).history;
	cJSON *turn = json_push(messages, message_new("assistant", ""));

	if (field)
		json_set_string(turn, field, EARLIER_REASONING);
	message_add_call(turn, id, PROBE_TOOL, "{\"path\":\"config.ini\"}");
	json_push(messages, message_new_result(id, "port = 80"));
	return probe_send(p, ASK_REPLAY, request);
}

bool probe_replay(struct probes *p)
{
	static const char *const fields[] = { "reasoning", "reasoning_content" };
	struct answer bare = ask_replay(p, NULL);
	bool kept[ARRAY_LEN(fields)];

	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		struct answer a = bare.usage.prompt ? ask_replay(p, fields[i]) : bare;

		if (!a.usage.prompt) {
			probe_say(p, REASONING_REPLAY,
			          "Could not tell which reasoning field survives replay (%s).",
			          a.whole ? "the server counts no tokens" : a.summary);
			return false;
		}
		kept[i] = a.usage.prompt >= bare.usage.prompt + REPLAYED_MIN_TOKENS;
	}

	const char *good = fields[kept[1]], *lost = fields[!kept[1]];

	/* Either name translates to the one place that another protocol has for reasoning. */
	if (p->route->api != protocol_default())
		probe_say(p, REASONING_REPLAY, "Reasoning that is replayed over %s %s",
		          p->route->api->title,
		          kept[0] ? "reaches the model."
		                  : "does not reach the model. Some chat templates mean that; "
		                    "Qwen's keep it between tool calls.");
	else if (kept[0] && kept[1])
		probe_say(p, REASONING_REPLAY,
		          "Replayed reasoning reaches the model under either name, `%s` or `%s`.",
		          fields[0], fields[1]);
	else if (!kept[0] && !kept[1])
		probe_say(p, REASONING_REPLAY,
		          "Replayed reasoning reaches the model under neither name. Some chat "
		          "templates "
		          "mean that; Qwen's keep it between tool calls.");
	else if (text_equal(p->written_field, lost))
		probe_say(p, REASONING_DROPPED,
		          "The server writes `%s` but reads only `%s`, so a client that sends "
		          "replies "
		          "back as they came loses the reasoning between tool calls. Have it send "
		          "both.",
		          lost, good);
	else
		probe_say(p, REASONING_REPLAY,
		          "Replayed reasoning reaches the model as `%s`; `%s` is dropped without a "
		          "word.",
		          good, lost);
	return true;
}

static struct answer ask_within_budget(struct probes *p, const cJSON *fields)
{
	cJSON *request = probe_request(p, SUM, THINKING_TOKENS);

	json_foreach(field, fields)
		json_set_path(request, field->valuestring,
		              xcheck(cJSON_CreateNumber(BUDGET_TOKENS)));
	return probe_send(p, ASK_BUDGET, request);
}

/* Length alone would not tell, since a server may end the thinking with a message of its own. */
static bool thinks_alike(const struct answer *a, const struct answer *b)
{
	return strlen(a->thinking) >= PAST_BUDGET_BYTES &&
	       !strncmp(a->thinking, b->thinking, PAST_BUDGET_BYTES);
}

bool probe_budget(struct probes *p)
{
	const cJSON *fields = dialect_get(p->route, "reasoning_budget.fields");
	const char *needs = dialect_text(p->route, "reasoning_budget.needs");

	if (!fields || p->route->api != protocol_default()) {
		probe_say(p, REASONING_BUDGET,
		          "A reasoning budget was not tried: no field for one is known on this "
		          "server and route.");
		return false;
	}
	if (!p->written_field || strlen(p->plain.thinking) < PAST_BUDGET_BYTES) {
		probe_say(p, REASONING_BUDGET,
		          "A reasoning budget was not tried: the server showed too little "
		          "reasoning.");
		return false;
	}

	const char *field = json_first(fields)->valuestring;
	struct answer a = ask_within_budget(p, fields);

	if (thinks_alike(&a, &p->plain)) {
		probe_say_ignored(
			p, REASONING_BUDGET_IGNORED, needs != NULL,
			"With `%s` at %d, the model thought on just as without it, so a client "
			"cannot bound its thinking that way. %s.",
			field, BUDGET_TOKENS,
			text_or(needs, dialect_text(p->route, "reasoning_budget.causes")));
		return true;
	}
	if (a.whole && (a.speaks || a.call_count) &&
	    strlen(a.thinking) < strlen(p->plain.thinking)) {
		probe_say(p, REASONING_BUDGET, "`%s` cuts the thinking short.", field);
		return true;
	}
	probe_say(p, REASONING_BUDGET, "Could not tell whether `%s` bounds the thinking (%s).",
	          field, a.summary);
	return false;
}
