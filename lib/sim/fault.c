#include "sim/fault.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/format.h"
#include "protocol/request.h"
#include "sim/obey.h"
#include "sim/tokenizer.h"

#define SPARE_THOUGHT "Before going on, I should work out what the last result means for the task."

/*
 * Two faults take several replies to show. They end a call's id with a mark,
 * which no hexadecimal id has, and know it again when the client replays it.
 */
#define LOOP_MARK "loop"
#define WRONG_ANSWER_MARK "slip"

/* So that rounding cannot let a trial escape a rate of 1. */
#define ROUNDING 1e-9

enum {
	RUN_ON_TOKENS = 8000, /* without max_tokens */
	RUN_ON_MAX_TOKENS = 1 << 20,
	SALAD_WORDS = 400,
	SWALLOWED_TOKENS = 200,
};

/* What a reply must have for a fault to be possible. */
enum need {
	NEED_TOOLS = 1 << 0,
	NEED_THINKING = 1 << 1,
	NEED_THINKING_OFF = 1 << 2,
	NEED_STREAM = 1 << 3,
	NEED_USAGE = 1 << 4,
	NEED_CHECKED_WORK = 1 << 5,
	NEED_BREAKABLE_ARGUMENTS = 1 << 6,
	NEED_FORMAT = 1 << 7,
	NEED_BARRED_TOOL = 1 << 8,
};

/* Shared steps */

static void set_text(struct buf *field, const char *text)
{
	buf_truncate(field, 0);
	buf_adds(field, text);
}

static void drop_calls(struct reply *r, const char *finish_reason)
{
	sim_reply_keep_calls(r, 0);
	xreplace(&r->finish_reason, finish_reason);
}

/* Leaves the field that the model writes first, and returns it. */
static struct buf *keep_opening(const struct fault_context *ctx, struct reply *r)
{
	struct buf *field = ctx->thinking ? &r->reasoning : &r->content;

	drop_calls(r, "stop");
	buf_truncate(&r->content, 0);
	if (text_is_blank(buf_str(field), field->len))
		set_text(field, SPARE_THOUGHT);
	return field;
}

static void break_off(const struct fault_context *ctx, struct reply *r)
{
	struct buf *field = keep_opening(ctx, r);
	size_t blank = (size_t)(text_skip_space(field->data) - field->data);
	uint64_t tokens = (uint64_t)sim_count_tokens(field->data + blank);
	uint64_t kept = tokens - tokens / 2 + rng_below(ctx->rng, tokens / 2);

	buf_truncate(field, blank + sim_token_bytes(field->data + blank, (int64_t)kept));
}

/* The reply's last call. If it has none, its answer gives way to a call to the first tool. */
static struct call *need_call(const struct fault_context *ctx, struct reply *r)
{
	struct request_view view = request_view(ctx->request);

	return r->call_count
	               ? &r->calls[r->call_count - 1]
	               : sim_call_instead(r, view.offers_tools ? json_first(view.tools) : NULL);
}

static cJSON *parse_arguments(const struct call *call)
{
	return json_parse(buf_str(&call->arguments), call->arguments.len, JSON_STRICT, NULL);
}

static void mark_call(const struct fault_context *ctx, struct call *call, const char *mark)
{
	char *id = wire_call_id(ctx->wire->dialect, ctx->rng);

	call->id = xasprintf("%.*s%s", (int)(strlen(id) - strlen(mark)), id, mark);
	free(id);
}

/* Text that degenerates */

static void run_on(const struct fault_context *ctx, struct reply *r, const char *unit)
{
	struct buf *field = keep_opening(ctx, r);
	int64_t cap = request_view(ctx->request).max_tokens;
	int64_t tokens = cap ? MIN(cap, RUN_ON_MAX_TOKENS) : RUN_ON_TOKENS;

	/* Twice as much as needed, because tokens merge across the joins. */
	for (int64_t n = 2 * tokens / sim_count_tokens(unit); n >= 0; n--)
		buf_adds(field, unit);
	sim_reply_truncate(r, tokens);
	xreplace(&r->finish_reason, "length");
}

static void garbage(const struct fault_context *ctx, struct reply *r)
{
	int64_t most = json_integer(dialect_get(ctx->wire->dialect, "sim"), "most_repeats", 0);

	if (!most) {
		run_on(ctx, r, "!");
		return;
	}

	struct buf *field = keep_opening(ctx, r);

	for (int64_t i = 0; i < most; i++)
		buf_addc(field, '!');
	xreplace(&r->finish_reason, NULL);
}

static void loop(const struct fault_context *ctx, struct reply *r)
{
	run_on(ctx, r, " Wait, I should check that once more before I go on.");
}

static void word_salad(const struct fault_context *ctx, struct reply *r)
{
	static const char *const parts[][12] = {
		{ "re", "un", "pre", "de", "over", "inter", "sub", "trans", "co", "mis", "out",
		  "" },
		{ "form", "act", "port", "press", "struct", "tract", "sign", "lect", "vent", "ject",
		  "duct", "fend" },
		{ "ing", "ed", "ive", "ively", "ion", "ions", "able", "ably", "ment", "ness", "ors",
		  "ual" },
	};
	struct buf *field = keep_opening(ctx, r);

	buf_adds(field, "\n\nThat is the way to go on with it");
	for (int n = 0; n < SALAD_WORDS; n++) {
		buf_addc(field, ' ');
		for (size_t i = 0; i < ARRAY_LEN(parts); i++)
			buf_adds(field, parts[i][rng_below(ctx->rng, ARRAY_LEN(parts[i]))]);
	}
}

/* Replies that an error or a limit ends */

static void drop_all(const struct fault_context *ctx, struct reply *r)
{
	(void)ctx;
	sim_reply_truncate(r, 0);
}

static void drop_rest(const struct fault_context *ctx, struct reply *r)
{
	keep_opening(ctx, r);
}

/* Where a route does not tell of a limit, only the count of tokens shows it. */
static void token_limit(const struct fault_context *ctx, struct reply *r)
{
	int64_t cap = request_view(ctx->request).max_tokens;

	break_off(ctx, r);
	if (!(wire_signs(ctx->wire) & SIGN_CAP))
		r->usage.completion = cap ? cap : ctx->context;
}

/* Calls that are lost or broken */

static void lose_call(const struct fault_context *ctx, struct reply *r, struct buf *field)
{
	const struct call *call = need_call(ctx, r);
	cJSON *arguments = parse_arguments(call);

	buf_separate(field, "\n\n");
	buf_addf(field, "<tool_call>\n<function=%s>\n", buf_str(&call->name));
	json_foreach(argument, arguments) {
		buf_addf(field, "<parameter=%s>\n", argument->string);
		if (cJSON_IsString(argument))
			buf_adds(field, argument->valuestring);
		else
			json_write(field, argument);
		buf_adds(field, "\n</parameter>\n");
	}
	buf_adds(field, "</function>\n</tool_call>");
	cJSON_Delete(arguments);
	drop_calls(r, "stop");
}

static void call_in_thinking(const struct fault_context *ctx, struct reply *r)
{
	lose_call(ctx, r, &r->reasoning);
	buf_truncate(&r->content, 0);
}

static void call_in_answer(const struct fault_context *ctx, struct reply *r)
{
	lose_call(ctx, r, &r->content);
}

static void bad_call_stream(const struct fault_context *ctx, struct reply *r)
{
	struct call *call = need_call(ctx, r), last = *call;
	char *arguments = xstrdup(buf_str(&last.arguments));

	/* Only in chat completions can a second call take the place of the first. */
	if (ctx->wire->protocol == protocol_default())
		sim_add_call(r, buf_str(&last.name), arguments)->index = last.index;
	else
		buf_adds(&call->arguments, arguments);
	free(arguments);
}

static void bad_call_name(const struct fault_context *ctx, struct reply *r)
{
	buf_adds(&need_call(ctx, r)->name, "\n</function");
}

static void bad_call_json(const struct fault_context *ctx, struct reply *r)
{
	struct buf *arguments = &need_call(ctx, r)->arguments;

	buf_truncate(arguments, arguments->len - 1);
}

/* The first tool that cannot be called without arguments, or NULL. */
static const cJSON *find_demanding_tool(const cJSON *request)
{
	json_foreach(tool, request_view(request).tools)
		if (json_first(json_array(tool_schema(tool), "required")))
			return tool;
	return NULL;
}

/* Encodes the arguments twice, which breaks any schema. If they must be an object, it is empty. */
static void bad_call_args(const struct fault_context *ctx, struct reply *r)
{
	struct call *call = need_call(ctx, r);
	char *once = buf_detach(&call->arguments);

	if (wire_signs(ctx->wire) & SIGN_ARGUMENT_TEXT) {
		json_write_string(&call->arguments, once);
	} else {
		set_text(&call->name, tool_name(find_demanding_tool(ctx->request)));
		set_text(&call->arguments, "{}");
	}
	free(once);
}

static void finish_mismatch(const struct fault_context *ctx, struct reply *r)
{
	(void)ctx;
	drop_calls(r, "tool_calls");
}

/* The first tool that tool_choice rules out, or NULL. */
static const cJSON *find_barred_tool(const cJSON *request)
{
	json_foreach(tool, request_view(request).tools)
		if (!request_choice_allows(request, tool_name(tool)))
			return tool;
	return NULL;
}

static void tool_choice_ignored(const struct fault_context *ctx, struct reply *r)
{
	sim_call_instead(r, find_barred_tool(ctx->request));
}

static void tool_loop(const struct fault_context *ctx, struct reply *r)
{
	mark_call(ctx, need_call(ctx, r), LOOP_MARK);
}

/* Replies that end cleanly, but are not what they should be */

static void stop_string(const struct fault_context *ctx, struct reply *r)
{
	break_off(ctx, r);
	buf_truncate(&r->content, 0);
	xreplace(&r->stop_string, "\n\n");
}

static void output_swallowed(const struct fault_context *ctx, struct reply *r)
{
	r->usage.completion = (int64_t)keep_opening(ctx, r)->len + SWALLOWED_TOKENS;
}

static void answer_in_thinking(const struct fault_context *ctx, struct reply *r)
{
	(void)ctx;
	set_text(&r->reasoning, r->content.len ? r->content.data : SPARE_THOUGHT);
	buf_truncate(&r->content, 0);
	drop_calls(r, "stop");
}

static void markup_leak(const struct fault_context *ctx, struct reply *r)
{
	char *answer = buf_detach(&r->content);

	(void)ctx;
	buf_addf(&r->content, "<|im_start|>assistant\n%s", answer);
	free(answer);
}

static void bad_format(const struct fault_context *ctx, struct reply *r)
{
	char *answer = buf_detach(&r->content);

	(void)ctx;
	buf_addf(&r->content, "Here is the JSON: %s", *answer ? answer : "{}");
	drop_calls(r, "stop");
	free(answer);
}

static void stop_mid_task(const struct fault_context *ctx, struct reply *r)
{
	(void)ctx;
	set_text(&r->content, "Let me check the files now:");
	drop_calls(r, "stop");
}

static void context_truncated(const struct fault_context *ctx, struct reply *r)
{
	r->usage.prompt = ctx->context;
}

/* The argument that holds the text which a workspace tool writes, or NULL. */
static const char *written_argument(const char *tool)
{
	return text_equal(tool, "write_file")  ? "content"
	       : text_equal(tool, "edit_file") ? "new_text"
	                                       : NULL;
}

static bool writes_a_file(const cJSON *step)
{
	return written_argument(json_string(json_last(json_array(step, "calls")), "name")) != NULL;
}

/* Is this the answer that its turn checks, or else the last write to the files that it checks? */
static bool is_checked(const struct solution_reply *planned)
{
	if (json_at(planned->turn, "expect.answer"))
		return !planned->step->next;
	if (!json_at(planned->turn, "expect.files") || !writes_a_file(planned->step))
		return false;
	for (const cJSON *later = planned->step->next; later; later = later->next)
		if (writes_a_file(later))
			return false;
	return true;
}

static void wrong_answer(const struct fault_context *ctx, struct reply *r)
{
	if (!r->call_count) {
		set_text(&r->content, "That cannot be known.");
		return;
	}

	struct call *call = need_call(ctx, r);
	cJSON *arguments = parse_arguments(call);

	json_set_string(arguments, written_argument(call->name.data), "To be written.\n");
	buf_truncate(&call->arguments, 0);
	json_write(&call->arguments, arguments);
	cJSON_Delete(arguments);
	mark_call(ctx, call, WRONG_ANSWER_MARK);
}

static const struct fault {
	void (*damage)(const struct fault_context *ctx, struct reply *r);
	unsigned needs;
	unsigned signs; /* without which no client could tell */

	/* How the reply then ends, where that is given. */
	const char *finish_reason;
	enum ending ending;
	struct {
		int status;
		const char *type, *message;
	} error;
} faults[MODE_OK] = {
	[MODE_GARBAGE] = { garbage },
	[MODE_LOOP] = { loop },
	[MODE_WORD_SALAD] = { word_salad },
	[MODE_CONTEXT_OVERFLOW] = { drop_all,
	                            .error = { 400, "invalid_request_error",
	                                       "The prompt exceeds the model's context length." } },
	[MODE_REQUEST_REJECTED] = { drop_all,
	                            .error = { 400, "invalid_request_error",
	                                       "Jinja Exception: Unexpected message role." } },
	[MODE_SERVER_PARSE_ERROR] = { drop_rest,
	                              .error = { 500, "server_error",
	                                         "Failed to parse input at pos 0: <tool_call>" } },
	[MODE_SERVER_ERROR] = { break_off, .error = { 500, "server_error",
	                                              "The engine encountered an issue." } },
	[MODE_HANG] = { break_off, .ending = ENDING_TIMEOUT },
	[MODE_STREAM_CUT] = { break_off, .ending = ENDING_BROKEN },
	[MODE_TOKEN_LIMIT] = { token_limit, .finish_reason = "length" },
	[MODE_CALL_IN_THINKING] = { call_in_thinking, NEED_THINKING },
	[MODE_CALL_IN_ANSWER] = { call_in_answer, NEED_TOOLS },
	[MODE_BAD_CALL_STREAM] = { bad_call_stream, NEED_STREAM, SIGN_ARGUMENT_TEXT },
	[MODE_BAD_CALL_NAME] = { bad_call_name },
	[MODE_BAD_CALL_JSON] = { bad_call_json, NEED_TOOLS, SIGN_ARGUMENT_TEXT },
	[MODE_BAD_CALL_ARGS] = { bad_call_args, NEED_TOOLS | NEED_BREAKABLE_ARGUMENTS },
	[MODE_FINISH_MISMATCH] = { finish_mismatch, .signs = SIGN_CALLS },
	[MODE_STOP_STRING] = { stop_string, .signs = SIGN_STOP_STRING },
	[MODE_OUTPUT_SWALLOWED] = { output_swallowed, NEED_USAGE },
	[MODE_ANSWER_IN_THINKING] = { answer_in_thinking, NEED_THINKING_OFF },
	[MODE_STOP_IN_THINKING] = { break_off, NEED_THINKING },
	[MODE_EMPTY_TURN] = { drop_all, .finish_reason = "stop" },
	[MODE_TOOL_CHOICE_IGNORED] = { tool_choice_ignored, NEED_BARRED_TOOL },
	[MODE_MARKUP_LEAK] = { markup_leak },
	[MODE_BAD_FORMAT] = { bad_format, NEED_FORMAT },
	[MODE_TOOL_LOOP] = { tool_loop, NEED_TOOLS },
	[MODE_STOP_MID_TASK] = { stop_mid_task, NEED_TOOLS },
	[MODE_CONTEXT_TRUNCATED] = { context_truncated, NEED_USAGE },
	[MODE_CONTENT_FILTER] = { break_off, .signs = SIGN_FILTER,
	                          .finish_reason = "content_filter" },
	[MODE_SETUP_ERROR] = { drop_all, .error = { 402, "insufficient_quota",
	                                            "The account has insufficient credit." } },
	[MODE_WRONG_ANSWER] = { wrong_answer, NEED_CHECKED_WORK },
};

/* Choosing one */

bool fault_can_show(enum mode mode, const struct wire *wire)
{
	return !(faults[mode].signs & ~wire_signs(wire));
}

/* Another turn's request is known only by what its scenario says. */
static bool asks_for_format(const struct fault_context *ctx, size_t reply)
{
	const struct solution_reply *replies = ctx->solution->replies;
	bool own = json_at(replies[ctx->solution->current].turn, "request.response_format") != NULL;

	if (reply != ctx->solution->current &&
	    json_at(replies[reply].turn, "request.response_format"))
		return true;
	return (reply == ctx->solution->current || !own) && format_asked(ctx->request).is_json;
}

static bool is_possible(const struct fault_context *ctx, enum mode mode, size_t reply)
{
	const struct solution_reply *planned = &ctx->solution->replies[reply];
	const struct wire *w = ctx->wire;
	bool can_think = dialect_has(w->dialect, "sim.reasoning_field");
	bool can_break = wire_signs(w) & SIGN_ARGUMENT_TEXT || find_demanding_tool(ctx->request);
	unsigned met = (planned->has_tools ? NEED_TOOLS : 0) | (ctx->thinking ? NEED_THINKING : 0) |
	               (!ctx->thinking && can_think ? NEED_THINKING_OFF : 0) |
	               (w->streamed ? NEED_STREAM : 0) | (w->with_usage ? NEED_USAGE : 0) |
	               (can_break ? NEED_BREAKABLE_ARGUMENTS : 0) |
	               (asks_for_format(ctx, reply) ? NEED_FORMAT : 0) |
	               (find_barred_tool(ctx->request) ? NEED_BARRED_TOOL : 0) |
	               (is_checked(planned) ? NEED_CHECKED_WORK : 0);

	return !(faults[mode].needs & ~met) && fault_can_show(mode, w);
}

/*
 * A mode's rate is shared evenly among the replies where it is possible. The
 * current reply's shares are then drawn from the trials that have come this far.
 */
static enum mode draw(const struct fault_context *ctx, const double rates[MODE_COUNT])
{
	const struct solution *solution = ctx->solution;
	double shares[MODE_OK] = { 0 }, total = 0, ended = 0;

	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		size_t possible = 0, past = 0;

		for (size_t i = 0; rates[mode] > 0 && i < solution->count; i++) {
			possible += is_possible(ctx, mode, i);
			past += i < solution->current && is_possible(ctx, mode, i);
		}
		if (!possible)
			continue;
		total += rates[mode];
		ended += rates[mode] * (double)past / (double)possible;
		if (is_possible(ctx, mode, solution->current))
			shares[mode] = rates[mode] / (double)possible;
	}

	double lot = rng_uniform(ctx->rng) * (MAX(total, 1) - ended) * (1 - ROUNDING);

	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		if (shares[mode] > 0 && lot < shares[mode])
			return mode;
		lot -= shares[mode];
	}
	return MODE_OK;
}

/* A call of this turn that has the mark, or NULL. */
static const cJSON *find_marked(const cJSON *request, const char *mark)
{
	struct request_view view = request_view(request);
	for (struct message m = solution_turn_so_far(&view); m.node; m = message_after(&view, &m))
		json_foreach(call, m.calls)
			if (text_ends(json_string(call, "id"), mark))
				return call;
	return NULL;
}

static void repeat_call(const cJSON *call, struct reply *r)
{
	sim_reply_truncate(r, 0);
	set_text(&r->content, "I'll try that again.");
	sim_add_call(r, tool_name(call), json_string_or(tool_function(call), "arguments", "{}"));
	xreplace(&r->finish_reason, "tool_calls");
}

static void inflict(const struct fault *fault, const struct fault_context *ctx, struct reply *r)
{
	fault->damage(ctx, r);
	if (fault->finish_reason)
		xreplace(&r->finish_reason, fault->finish_reason);
	if (fault->ending)
		r->ending = fault->ending;
	if (fault->error.status)
		sim_set_error(r, fault->error.status, fault->error.type, fault->error.message);
}

void fault_inject(const struct fault_context *ctx, const double rates[MODE_COUNT])
{
	struct reply *reply = &ctx->wire->reply;
	const cJSON *looping = find_marked(ctx->request, LOOP_MARK);

	if (looping) {
		repeat_call(looping, reply);
	} else if (!find_marked(ctx->request, WRONG_ANSWER_MARK)) {
		enum mode mode = draw(ctx, rates);

		if (mode != MODE_OK)
			inflict(&faults[mode], ctx, reply);
	}
}
