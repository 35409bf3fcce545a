#include "doctor/probes.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "doctor/probe_request.h"
#include "protocol/protocol.h"
#include "server/patch.h"

enum {
	PROBES_SECONDS = 60, /* no request starts later than this */
	THINKING_TOKENS = 48,
	CALL_TOKENS = 384,
	ROUNDS = 4, /* how often a fault must repeat before the server gets the blame */
	AGENT_MIN_CONTEXT = 8192,
	PREFILL_MAX_TOKENS = 16384,
	FILLER_MAX_TOKENS = 1 << 20,
	FILLER_EXCESS_TOKENS = 256,
	REPLAYED_MIN_TOKENS = 10, /* well under the length of EARLIER_REASONING */
};

#define TOOL "read_file"
#define TOOL_TASK "Call " TOOL " on config.ini. Do nothing else."
#define EARLIER_REASONING                                                                          \
	"I have been asked for one file and I have a tool that reads files, so I will call it "    \
	"with that name, wait for what comes back, and then say in a few words what it holds."

enum probe_rule {
	DIALECT,
	CONTEXT,
	SMALL_CONTEXT,
	THINKING_SWITCH,
	THINKING_SWITCH_IGNORED,
	REASONING_REPLAY,
	REASONING_DROPPED,
	TOOL_CALLS,
	TOOLS_REFUSED,
	STREAM_MISMATCH,
	GARBAGE,
	OVERFLOW,
	SILENT_TRUNCATION,
	PROBE_FAILED,
};

/* Each probe has a note, for a sound or unclear result, and then its warnings and problems. */
static const struct rule rules[] = {
	[DIALECT] = { "dialect", SEVERITY_NOTE, BASIS_FACT },
	[CONTEXT] = { "context", SEVERITY_NOTE, BASIS_FACT },
	[SMALL_CONTEXT] = { "context-too-small", SEVERITY_WARNING, BASIS_FACT },
	[THINKING_SWITCH] = { "thinking-switch", SEVERITY_NOTE, BASIS_FACT },
	[THINKING_SWITCH_IGNORED] = { "thinking-switch-ignored", SEVERITY_WARNING, BASIS_FACT,
	                              "template" },
	[REASONING_REPLAY] = { "reasoning-replay", SEVERITY_NOTE, BASIS_FACT },
	[REASONING_DROPPED] = { "reasoning-dropped", SEVERITY_WARNING, BASIS_FACT, "template" },
	[TOOL_CALLS] = { "tool-calls", SEVERITY_NOTE, BASIS_FACT },
	[TOOLS_REFUSED] = { "tools-refused", SEVERITY_PROBLEM, BASIS_FACT },
	[STREAM_MISMATCH] = { "stream-mismatch", SEVERITY_PROBLEM, BASIS_FACT,
	                      "stream tool-parser spec" },
	[GARBAGE] = { "garbage", SEVERITY_PROBLEM, BASIS_FACT, "dtype kv-cache attention spec" },
	[OVERFLOW] = { "overflow", SEVERITY_NOTE, BASIS_FACT },
	[SILENT_TRUNCATION] = { "silent-truncation", SEVERITY_WARNING, BASIS_FACT },
	[PROBE_FAILED] = { "probe-failed", SEVERITY_PROBLEM, BASIS_FACT },
};

/* What each probe is about, by its note. */
static const char *const subjects[] = {
	[CONTEXT] = "the context size",
	[THINKING_SWITCH] = "the thinking switch",
	[REASONING_REPLAY] = "replayed reasoning",
	[TOOL_CALLS] = "tool calls",
	[OVERFLOW] = "overlong prompts",
};

#define SAY(p, rule, ...)                                                                          \
	((p)->failed ? (void)0 : doctor_findings_add((p)->findings, &rules[rule], __VA_ARGS__))

/* Runs a probe, which returns whether it came to a result, and enters it in the verdict's scope. */
static void run_probe(struct probes *p, enum probe_rule note, bool (*probe)(struct probes *p))
{
	if (probe(p) && !p->failed)
		strlist_add(&p->answered, subjects[note]);
	else if (p->failed)
		unchecked(p->findings, "%s: the server failed first", subjects[note]);
	else
		unchecked(p->findings, "%s: the note '%s' says why", subjects[note],
		          rules[note].name);
}

static cJSON *new_request(const struct probes *p, const char *text, int max_tokens)
{
	const struct dialect *dialect = p->server->dialect;
	cJSON *request = json_new_object();

	json_set_string(request, "model", p->server->model);
	protocol_default()->add_message(request, ROLE_USER, text);
	json_set_integer(request, dialect->max_tokens_field, max_tokens);
	if (!dialect_has(dialect, "sampling.refuses_temperature"))
		json_set_integer(request, "temperature", 0);
	return request;
}

static cJSON *with_tool(cJSON *request)
{
	static const char tools[] =
		"[{\"type\":\"function\",\"function\":{\"name\":\"" TOOL "\","
		"\"description\":\"Read a file.\",\"parameters\":{\"type\":\"object\","
		"\"properties\":{\"path\":{\"type\":\"string\"}},\"required\":[\"path\"]}}}]";

	json_set(request, "tools", json_parse(tools, strlen(tools), JSON_STRICT, NULL));
	return request;
}

static cJSON *new_tool_request(const struct probes *p, int max_tokens)
{
	return with_tool(new_request(p, TOOL_TASK, max_tokens));
}

static void forget_failure(struct probes *p, enum question question, enum mode mode)
{
	p->failures[mode].questions &= ~(1U << question);
	p->failures[mode].count--;
}

static bool probe_identity(struct probes *p)
{
	const struct server *s = p->server;

	if (s->dialect->is_generic)
		SAY(p, DIALECT,
		    "The server is of no known kind, so it is taken as plain OpenAI-compatible.");
	else
		SAY(p, DIALECT, "The server is %s%s%.80s.", s->dialect->title,
		    s->version ? " " : "", s->version ? s->version : "");

	if (s->context <= 0)
		SAY(p, CONTEXT, "Could not tell the context size: the server does not give it.");
	else if (s->context < AGENT_MIN_CONTEXT)
		SAY(p, SMALL_CONTEXT,
		    "A request may use only %s tokens, which an agent's instructions and tools can "
		    "fill by themselves. Raise the context size.",
		    format_count(s->context).s);
	else
		SAY(p, CONTEXT, "A request may use %s tokens.", format_count(s->context).s);
	return s->context > 0;
}

static struct answer ask_sum(struct probes *p, bool thinking_off)
{
	cJSON *request = new_request(p, "What is 17 times 23?", THINKING_TOKENS);
	enum question question = thinking_off ? ASK_THINKING_OFF : ASK_PLAIN;

	if (thinking_off)
		patch_turn_thinking_off(request, p->route);

	struct answer a = probe_send(p, question, json_copy(request));
	/* A model may write a call though it has no tools, which a server shows or swallows. */
	bool may_be_call = a.mode == MODE_MARKUP_LEAK || a.mode == MODE_STOP_IN_THINKING ||
	                   a.mode == MODE_EMPTY_TURN;

	if (may_be_call && probe_send(p, question, with_tool(json_copy(request))).call_count)
		forget_failure(p, question, a.mode);
	cJSON_Delete(request);
	return a;
}

/* A plain request must work, since later probes take a refusal for their question's answer. */
static struct answer ask_first(struct probes *p)
{
	struct answer a = ask_sum(p, false);

	for (int i = 1; i < ROUNDS && !a.whole && a.mode != MODE_HANG && a.status / 100 != 4; i++)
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

	for (int i = 1; i < ROUNDS && off.whole && off.thinks; i++)
		off = ask_sum(p, true);

	/* The switch works through the prompt, so the prompt's length shows whether it acted. */
	bool counted = on.usage.prompt && off.usage.prompt;
	bool same_prompt = counted && on.usage.prompt == off.usage.prompt;
	bool whole = on.whole && off.whole;

	if (whole && off.thinks && (same_prompt || !counted)) {
		SAY(p, THINKING_SWITCH_IGNORED,
		    "With %s the model still thought in %d replies of %d%s. The chat template may "
		    "lack the switch, or a proxy may drop it.",
		    setting, ROUNDS, ROUNDS, same_prompt ? ", and the prompt kept its length" : "");
		return true;
	}
	if (whole && on.thinks && !off.thinks && (off.speaks || (counted && !same_prompt))) {
		SAY(p, THINKING_SWITCH, "The model thinks by default, and %s turns that off.",
		    setting);
		p->can_stop_thinking = true;
		return true;
	}
	if (!whole)
		SAY(p, THINKING_SWITCH, "Could not tell whether %s works (%s).", setting,
		    on.whole ? off.summary : on.summary);
	else if (off.thinks)
		SAY(p, THINKING_SWITCH,
		    "Could not tell whether %s works: it changes the prompt, yet reasoning still "
		    "comes, from the model or from a parser that takes the answer for it.",
		    setting);
	else
		SAY(p, THINKING_SWITCH, "Could not tell whether %s works: %s.", setting,
		    on.thinks ? "the reply was empty" : "no reasoning came even without it");
	return false;
}

static bool probe_thinking(struct probes *p)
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
	cJSON *request = new_tool_request(p, 1), *messages = request_view(request).history;
	cJSON *turn = json_push(messages, message_new("assistant", ""));

	if (field)
		json_set_string(turn, field, EARLIER_REASONING);
	message_add_call(turn, id, TOOL, "{\"path\":\"config.ini\"}");
	json_push(messages, message_new_result(id, "port = 80"));
	return probe_send(p, ASK_REPLAY, request);
}

static bool probe_replay(struct probes *p)
{
	static const char *const fields[] = { "reasoning", "reasoning_content" };
	struct answer bare = ask_replay(p, NULL);
	bool kept[ARRAY_LEN(fields)];

	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		struct answer a = bare.usage.prompt ? ask_replay(p, fields[i]) : bare;

		if (!a.usage.prompt) {
			SAY(p, REASONING_REPLAY,
			    "Could not tell which reasoning field survives replay (%s).",
			    a.whole ? "the server counts no tokens" : a.summary);
			return false;
		}
		kept[i] = a.usage.prompt >= bare.usage.prompt + REPLAYED_MIN_TOKENS;
	}

	const char *good = fields[kept[1]], *lost = fields[!kept[1]];

	/* Either name translates to the one place that another protocol has for reasoning. */
	if (p->route->api != protocol_default())
		SAY(p, REASONING_REPLAY, "Reasoning that is replayed over %s %s",
		    p->route->api->title,
		    kept[0] ? "reaches the model."
		            : "does not reach the model. Some chat templates mean that; "
		              "Qwen's keep it between tool calls.");
	else if (kept[0] && kept[1])
		SAY(p, REASONING_REPLAY,
		    "Replayed reasoning reaches the model under either name, `%s` or `%s`.",
		    fields[0], fields[1]);
	else if (!kept[0] && !kept[1])
		SAY(p, REASONING_REPLAY,
		    "Replayed reasoning reaches the model under neither name. Some chat templates "
		    "mean that; Qwen's keep it between tool calls.");
	else if (text_equal(p->written_field, lost))
		SAY(p, REASONING_DROPPED,
		    "The server writes `%s` but reads only `%s`, so a client that sends replies "
		    "back as they came loses the reasoning between tool calls. Have it send both.",
		    lost, good);
	else
		SAY(p, REASONING_REPLAY,
		    "Replayed reasoning reaches the model as `%s`; `%s` is dropped without a word.",
		    good, lost);
	return true;
}

static struct answer ask_call(struct probes *p, bool stream)
{
	cJSON *request = new_tool_request(p, CALL_TOKENS);

	if (stream) {
		json_set_bool(request, "stream", true);
		request_ask_usage(request, true);
	}
	if (p->calls_without_thinking)
		patch_turn_thinking_off(request, p->route);
	return probe_send(p, stream ? ASK_STREAMED_CALL : ASK_WHOLE_CALL, request);
}

/* Did the model, as far as can be seen, write the same both times? Some streams omit the EOS. */
static bool same_output(const struct answer *a, const struct answer *b)
{
	return a->whole && b->whole && a->mode != MODE_TOKEN_LIMIT && b->mode != MODE_TOKEN_LIMIT &&
	       a->usage.completion && b->usage.completion &&
	       llabs(a->usage.completion - b->usage.completion) <= 1;
}

static bool mismatch_repeats(struct probes *p, const struct answer first[2])
{
	if (first[0].calls_hash == first[1].calls_hash || !same_output(&first[0], &first[1]))
		return false;
	/* Whole and streamed take turns to go first, so an alternating model is no mismatch. */
	for (int i = 2; i < 2 * ROUNDS; i++) {
		bool stream = (i + i / 2) % 2;
		struct answer again = ask_call(p, stream);

		if (again.calls_hash != first[stream].calls_hash ||
		    !same_output(&again, &first[stream]))
			return false;
	}
	return true;
}

/* qwendiag chose this cap, so reaching it is a failure only if no thinking used it up. */
static void check_cap(struct probes *p, enum question question, const struct answer *a)
{
	static const struct finding ran_on = {
		MODE_TOKEN_LIMIT,
		.evidence =
			"asked for one short call and not thinking, the model used all its tokens",
	};

	if (a->mode == MODE_TOKEN_LIMIT && !a->thinks && p->can_stop_thinking &&
	    a->usage.completion >= CALL_TOKENS / 2)
		probe_count_failure(p, question, &ran_on);
}

static bool probe_calls(struct probes *p)
{
	struct answer pair[2];
	const struct answer *whole = &pair[0], *streamed = &pair[1];

	pair[0] = ask_call(p, false);
	if ((whole->status == 400 || whole->status == 422) &&
	    whole->mode != MODE_CONTEXT_OVERFLOW && whole->mode != MODE_SERVER_PARSE_ERROR) {
		SAY(p, TOOLS_REFUSED,
		    "The server refuses a request that offers a tool (%s). No agent can work until "
		    "it has a tool parser and a chat template with tools.",
		    whole->summary);
		/* That failure needs no second finding. */
		forget_failure(p, ASK_WHOLE_CALL, whole->mode);
		return true;
	}
	if (whole->mode == MODE_TOKEN_LIMIT && whole->thinks && p->can_stop_thinking) {
		p->calls_without_thinking = true;
		pair[0] = ask_call(p, false);
	}
	pair[1] = ask_call(p, true);
	check_cap(p, ASK_WHOLE_CALL, whole);
	check_cap(p, ASK_STREAMED_CALL, streamed);

	if (whole->mode == MODE_GARBAGE && streamed->mode == MODE_GARBAGE) {
		SAY(p, GARBAGE,
		    "A short request gave garbage, both whole and streamed. "
		    "`qwendiag why` can tell whether the model's numbers are NaN.");
		p->failures[MODE_GARBAGE].count = 0;
	} else if (whole->whole && streamed->whole && whole->call_count &&
	           whole->calls_hash == streamed->calls_hash) {
		SAY(p, TOOL_CALLS, "Streamed and whole replies gave the same tool call%s.",
		    p->calls_without_thinking ? ", with thinking off" : "");
	} else if (mismatch_repeats(p, pair)) {
		SAY(p, STREAM_MISMATCH,
		    "From output of the same length, %d times of %d, the whole reply gave one "
		    "thing (%s) and the stream another (%s). Try another tool parser or server "
		    "version.",
		    ROUNDS, ROUNDS, whole->summary, streamed->summary);
	} else {
		SAY(p, TOOL_CALLS,
		    "Could not tell whether streamed and whole tool calls agree (whole: %s; "
		    "streamed: %s). `qwendiag run` measures how often calls fail.",
		    whole->summary, streamed->summary);
		return false;
	}
	if (p->calls_without_thinking)
		unchecked(p->findings, "tool calls after thinking: the model thought for longer "
		                       "than the probe allows");
	return true;
}

/* An old message that alone exceeds the context: no tokenizer joins words into one token. */
static struct answer ask_too_much(struct probes *p)
{
	static const char *const words[] = { "river ", "stone ", "cloud ", "field ", "light " };
	struct buf filler = { 0 };

	for (size_t i = 0; i < (size_t)p->server->context + FILLER_EXCESS_TOKENS; i++)
		buf_adds(&filler, words[i % ARRAY_LEN(words)]);

	cJSON *request = new_request(p, buf_str(&filler), 1);

	buf_release(&filler);
	protocol_default()->add_message(request, ROLE_ASSISTANT, "Noted.");
	protocol_default()->add_message(request, ROLE_USER, "What was the first word?");
	return probe_send(p, ASK_TOO_MUCH, request);
}

static bool probe_truncation(struct probes *p)
{
	int64_t context = p->server->context;
	/* A server that drops whole messages skips the long one; others read a full context. */
	bool drops = dialect_has(p->server->dialect, "truncates_prompts");
	int64_t most = drops ? FILLER_MAX_TOKENS : PREFILL_MAX_TOKENS;

	if (context <= 0 || context > most) {
		SAY(p, OVERFLOW, "Silent truncation was not tried: %s.",
		    context <= 0 ? "the context size is not known"
		                 : "filling so large a context could take minutes");
		return false;
	}

	struct answer a = ask_too_much(p);

	if (a.mode == MODE_CONTEXT_OVERFLOW && !a.whole)
		SAY(p, OVERFLOW,
		    "A prompt longer than the context is refused, as it should be. The server's "
		    "log may now show that refusal.");
	else if (a.usage.prompt > context)
		SAY(p, OVERFLOW,
		    "The server read a prompt of %s tokens, more than the context that it claims.",
		    format_count(a.usage.prompt).s);
	else if (a.whole && a.usage.prompt)
		SAY(p, SILENT_TRUNCATION,
		    "Sent more than its %s tokens of context, the server read %s and answered with "
		    "no error. In a long session the model loses earlier messages, and the task "
		    "with them. Raise the context size, and keep the agent's own limit below it.",
		    format_count(context).s, format_count(a.usage.prompt).s);
	else
		SAY(p, OVERFLOW,
		    "Could not tell whether a prompt longer than the context is cut (%s).",
		    a.whole ? "the server counts no tokens" : a.summary);
	return a.whole ? a.usage.prompt > 0 : a.mode == MODE_CONTEXT_OVERFLOW;
}

static void report_failures(const struct probes *p, enum mode mode)
{
	const struct failures *failures = &p->failures[mode];
	const char *evidence = failures->first.evidence;
	struct rule rule = rules[PROBE_FAILED];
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

int probes_run(const struct endpoint *endpoint, const struct server *server,
               const struct protocol *api, struct doctor_findings *findings, struct error *err)
{
	struct probes p = {
		.server = server,
		.route = dialect_on(server->dialect, api),
		.pool = { .endpoint = endpoint },
		.findings = findings,
		.err = err,
		.deadline = clock_seconds() + PROBES_SECONDS,
	};

	run_probe(&p, CONTEXT, probe_identity);
	run_probe(&p, THINKING_SWITCH, probe_thinking);
	run_probe(&p, REASONING_REPLAY, probe_replay);
	run_probe(&p, OVERFLOW, probe_truncation);
	run_probe(&p, TOOL_CALLS, probe_calls); /* last, since it takes the most time */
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
