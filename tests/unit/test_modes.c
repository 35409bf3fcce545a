/* Each mode, and its look-alikes. Decay is in the tests of decay.h, and wording in test_prose.c. */
#include "fixture.h"

#include "classify/schema.h"
#include "protocol/assembler.h"
#include "protocol/request.h"

#define CALL(name, text) .tool = (name), .arguments = (text), .request = TOOLS
#define NO_THINKING "chat_template_kwargs: {enable_thinking: false}"

#define DELTA(fields) "data: {'choices':[{'delta':{" fields "}}]}\n\n"
#define PIECE(index, fields) DELTA("'tool_calls':[{'index':" #index "," fields "}]")
#define OPEN(index, id) PIECE(index, "'id':'" id "','function':{'name':'now','arguments':'{'}")
#define MORE(index, text) PIECE(index, "'function':{'arguments':'" text "'}")
#define TEXT DELTA("'content':'Hello.'")
#define END(reason) "data: {'choices':[{'delta':{},'finish_reason':'" reason "'}]}\n\n"

TEST(whole_replies)
{
	static const struct sample samples[] = {
		{ "garbage", "Hi", .choice = "matched_stop: NaN happened" },
		{ "garbage", "Hi", .choice = "logprobs: {content: [{token: Hi, logprob: null}]}" },
		{ "loop", "Hi", .finish = "repetition" },
		{ "server-error", "Hi", .finish = "abort" },
		{ "token-limit", .think = "Hm", .finish = "length" },
		{ "token-limit", "Hi", .usage = "completion_tokens: 9",
		  .request = "max_tokens: 9" },
		{ "ok", "Hi", .usage = "completion_tokens: 8", .request = "max_tokens: 9" },
		{ "bad-call-name", CALL("read", "{}") },
		{ "bad-call-name", .tool = "now</function>", .arguments = "{}" },
		{ "ok", .tool = "anything", .arguments = "{}" },
		{ "bad-call-json", CALL("read_file", "{\"path\": \"a\"") },
		{ "bad-call-json", CALL("read_file", "{'path': 'a'}") },
		{ "bad-call-json", CALL("read_file", "{\"path\": \"a\nb\"}") },
		{ "bad-call-json", CALL("read_file", "") },
		{ "ok", CALL("now", "") },
		{ "bad-call-args", CALL("read_file", "{}") },
		{ "bad-call-args", CALL("now", "\"{}\"") },
		{ "bad-call-args", CALL("read_file", "{\"path\": \"a\", \"limit\": 1.5}") },
		{ "ok", CALL("read_file", "{\"path\": \"a\", \"limit\": 1.0}") },
		{ "ok", .think = "Hm", CALL("now", "{}"), .finish = "tool_calls" },
		{ "finish-mismatch", "Hi", .finish = "tool_calls" },
		{ "stop-string", .think = "Hm", .choice = "stop_reason: END" },
		{ "ok", "Hi", .choice = "stop_reason: END" },
		{ "stop-in-thinking", .think = "Hm", .choice = "stop_reason: 248044" },
		{ "stop-in-thinking", .think = "Hm", .choice = "matched_stop: <|im_end|>" },
		{ "output-swallowed", "Hi", .usage = "completion_tokens: 900" },
		{ "ok", "Hi",
		  .usage = "{completion_tokens: 900, completion_tokens_details: {reasoning_tokens: "
		           "890}}" },
		{ "ok", "Hi", .usage = "completion_tokens: 900",
		  .request = "include_reasoning: false" },
		{ "answer-in-thinking", .think = "Paris.", .request = NO_THINKING },
		{ "answer-in-thinking", .think = "Paris.", .request = "reasoning_effort: none" },
		{ "stop-in-thinking", "\n\n", "Hm" },
		{ "stop-in-thinking", "<think>\nHm" },
		{ "stop-in-thinking", "[THINK]Hm" },
		{ "empty-turn" },
		{ "empty-turn", " \n" },
		{ "empty-turn", "<think>Hm</think>\n" },
		{ "empty-turn", .think = "Hm",
		  .choice = "logprobs: {content: [{token: </think>, logprob: 0}]}" },
		{ "stop-mid-task", "Paris.", .request = TOOLS "tool_choice: required" },
		{ "ok", "Let me check.", .request = TOOLS "tool_choice: none" },
		{ "content-filter", .finish = "content_filter" },
	};

	EACH(sample, samples)
	assert_sample(sample);
}

TEST(streams)
{
	static const struct {
		const char *mode, *body; /* with ' for " */
		enum ending ending;
	} rows[] = {
		{ "ok", TEXT END("stop") },
		{ "ok", ": ping\n\n" TEXT "data: [DONE]\n\n" },
		{ "ok", "event: status\ndata: {'message':'queued'}\n\n" TEXT END("stop") },
		{ "ok", "data: {'error':'','choices':[]}\n\n" TEXT END("stop") },
		{ "ok", "data: {'choices':\ndata: [{'delta':{'content':'Hi'}}]}\n\n" END("stop") },
		{ "ok", TEXT END("stop"), ENDING_TIMEOUT },
		{ "ok", TEXT, ENDING_CUT_SHORT },
		{ "hang", TEXT ": ping\n\n", ENDING_TIMEOUT },
		{ "hang", "", ENDING_TIMEOUT },
		{ "stream-cut", TEXT },
		{ "stream-cut", TEXT "data: {'choi", ENDING_BROKEN },
		{ "stream-cut", "{'choices':[{'mess" },
		{ "setup-error", "", ENDING_UNREACHABLE },
		{ "setup-error", "<!DOCTYPE html><title>Chat</title>" },
		{ "server-error", TEXT "data: {'error':{'message':'boom'}}\n\ndata: [DONE]\n\n" },
		{ "server-error", TEXT "event: error\ndata: boom\n\n" },
		{ "server-error", "data: [DONE]\n\n" },
		{ "server-parse-error", TEXT "error: {'message':'Invalid diff: x'}\n\n" },
		{ "ok", OPEN(0, "a") OPEN(1, "b") MORE(0, "}") MORE(1, "}") END("tool_calls") },
		{ "ok", OPEN(0, "a") PIECE(0, "'id':'a','function':{'name':'now','arguments':'}'}")
		                END("stop") },
		{ "bad-call-stream",
		  OPEN(0, "a") MORE(0, "}") OPEN(0, "b") MORE(0, "}") END("stop") },
		{ "bad-call-stream", MORE(0, "{}") END("tool_calls") },
		{ "bad-call-stream", OPEN(0, "a") MORE(0, "}") MORE(0, "{}") END("tool_calls") },
	};

	EACH(row, rows)
	{
		struct reply reply = { .status = 200, .ending = row->ending };
		struct buf body = { 0 };

		buf_adds(&body, row->body);
		buf_replace(&body, "'", "\"");
		assemble(&reply, buf_str(&body));
		if (!text_equal(mode_of(&reply, NULL), row->mode))
			fail_msg("%s, not %s: %s", mode_of(&reply, NULL), row->mode, row->body);
		reply_release(&reply);
		buf_release(&body);
	}
}

TEST(error_messages)
{
	static const struct {
		const char *mode;
		int status;
		const char *message;
		bool wait;
	} rows[] = {
		{ "context-overflow", 400, "This model's maximum context length is 8192 tokens." },
		{ "context-overflow", 400, "max_tokens must be at least 1, got -212." },
		{ "context-overflow", 400,
		  "The input (9000 tokens) is longer than the model's context length (8192 "
		  "tokens)." },
		{ "context-overflow", 400,
		  "request (9000 tokens) exceeds the available context size" },
		{ "context-overflow", 500, "Context size has been exceeded." },
		{ "context-overflow", 200, "Your input exceeds the context window of this model." },
		{ "server-parse-error", 0, "expected element type <function> but have <argument>" },
		{ "server-parse-error", 500, "failed to parse XML: EOF" },
		{ "server-parse-error", 500,
		  "Unexpected EOS while waiting for message header to complete" },
		{ "request-rejected", 400, "invalid tool call arguments" },
		{ "request-rejected", 400, "No user query found in messages." },
		{ "request-rejected", 500,
		  "Jinja Exception: System message must be at the beginning." },
		{ "request-rejected", 500, "Failed to parse tool call arguments as JSON" },
		{ "request-rejected", 400, "Expecting value: line 1 column 1 (char 0)" },
		{ "request-rejected", 400, "Unknown parameter: 'messages[2].reasoning'." },
		{ "request-rejected", 400,
		  "reasoning_content is missing in the assistant message at index 2" },
		{ "server-parse-error", 500,
		  "Failed to parse input at pos 9: the context length is" },
		{ "server-parse-error", 500,
		  "error parsing tool call: raw='{', err=unexpected end" },
		{ "server-parse-error", 500, "XML syntax error on line 3: unexpected EOF" },
		{ "server-parse-error", 500,
		  "Unexpected token 12606 while expecting start token 200006" },
		{ "server-error", 500,
		  "EngineCore encountered an issue. See stack trace (above)." },
		{ "server-error", 500, "model runner has unexpectedly stopped" },
		{ "server-error", 502, "Provider returned error" },
		{ "server-error", 408, "Request timed out" },
		{ "setup-error", 401, "Invalid API Key" },
		{ "setup-error", 402, "Insufficient credits" },
		{ "setup-error", 404, "The model `qwen` does not exist." },
		{ "setup-error", 404, "No endpoints found that support tool use." },
		{ "setup-error", 400, "qwen is not a valid model ID" },
		{ "setup-error", 400, "\"auto\" tool choice requires --enable-auto-tool-choice" },
		{ "setup-error", 400, "Unrecognized request argument supplied: top_k" },
		{ "setup-error", 400,
		  "The min_p and logit_bias sampling parameters are not yet supported" },
		{ "setup-error", 429, "You exceeded your current quota" },
		{ "setup-error", 500, "llama runner process has terminated: error loading model" },
		{ "setup-error", 429, "Rate limit reached", true },
		{ "setup-error", 503, "Loading model", true },
	};
	static const char *const places[] = { "error.message", "error", "message", "detail" };
	cJSON *request = yaml("{min_p: 0.1, max_tokens: 99, reasoning: {effort: low}}");

	EACH(row, rows)
	{
		EACH(place, places)
		{
			struct reply reply = { .status = row->status };
			cJSON *body = json_new_object();

			json_set_path(body, *place, json_new_string(row->message));
			reply_absorb(&reply, body);
			if (!text_equal(mode_of(&reply, request), row->mode))
				fail_msg("%s: %s", mode_of(&reply, request), row->message);
			assert_int_equal(reply_says_wait(&reply), row->wait);
			reply_release(&reply);
			cJSON_Delete(body);
		}
	}
	cJSON_Delete(request);
}

TEST(a_routed_error_is_read_in_the_providers_words)
{
	struct reply reply = { .status = 200 };

	assemble(&reply, "{\"error\":{\"code\":400,\"message\":\"Provider returned error\","
	                 "\"metadata\":{\"raw\":\"prompt is too long\"}}}");
	assert_string_equal(mode_of(&reply, NULL), "context-overflow");
	reply_release(&reply);
}

TEST(tool_loops)
{
	/* Letters are calls, each followed by its result; the last is the reply's. */
	static const char *const rows[][2] = {
		{ "a1a1a", "tool-loop" }, { "a1b2a1b", "tool-loop" }, { "a1a", "ok" },
		{ "a1a2a", "ok" },        { "a1b1c1d", "ok" },        { "a1t2b1t", "ok" },
		{ "a1b2a3b", "ok" },
	};

	EACH(row, rows)
	{
		cJSON *request = yaml(TOOLS "messages: [{role: user, content: Go.}]");
		cJSON *messages = json_get(request, "messages");
		char arguments[] = "{\"path\":\"?\"}", *letter = strchr(arguments, '?');
		struct reply reply = { 0 };

		for (const char *p = (*row)[0]; *letter = *p, p[1]; p += 2) {
			message_add_call(json_push(messages, message_new("assistant", "")), "c",
			                 "read_file", arguments);
			json_push(messages, message_new_result("c", (char[]){ p[1], 0 }));
		}
		sample_reply(&(struct sample){ CALL("read_file", arguments) }, &reply);
		assert_string_equal(mode_of(&reply, request), (*row)[1]);
		reply_release(&reply);
		cJSON_Delete(request);
	}
}

TEST(truncated_context)
{
	static const struct {
		const char *mode, *usage;
		int64_t previous, expected;
	} rows[] = {
		{ "context-truncated", "prompt_tokens: 4096", 4096 },
		{ "context-truncated", "prompt_tokens: 4096", 0, 32000 },
		{ "ok", "prompt_tokens: 4200", 4096, 4500 },
		{ "ok", "{prompt_tokens: 90, prompt_tokens_details: {cached_tokens: 4096}}", 4096,
		  4200 },
		{ "ok", NULL, 4096, 32000 },
	};
	cJSON *request = yaml("messages: [{role: tool, content: ok}]");

	EACH(row, rows)
	{
		struct reply reply = { 0 };
		struct facts facts = { &reply, request, .previous_prompt = row->previous,
			               .expected_prompt = row->expected };
		struct finding finding;

		sample_reply(&(struct sample){ .say = "Hi", .usage = row->usage }, &reply);
		classify(&facts, &finding);
		assert_string_equal(modes[finding.mode].name, row->mode);
		reply_release(&reply);
	}
	cJSON_Delete(request);
}

TEST(schemas)
{
	/* A schema, a value that it allows, one that it refuses, and why. */
	static const char *const rows[][4] = {
		{ "type: [string, 'null']", "null", "1", "demands the type" },
		{ "enum: [a, 2]", "2.0", "b", "one of" },
		{ "items: {type: integer}", "[1]", "[1, x]", "'[1]'" },
		{ "anyOf: [{type: integer}, {type: 'null'}]", "null", "'null'", "any of" },
		{ "{$ref: '#/$defs/a', $defs: {a: {required: [x]}}}", "x: 1", "y: 1",
		  "required 'x'" },
		{ "{$ref: '#', type: string}", "a", "1", "demands the type" },
		{ "{properties: {x: {}}, additionalProperties: false}", "x: 1", "y: 1",
		  "'y' is not" },
	};

	EACH(row, rows)
	{
		cJSON *schema = yaml((*row)[0]), *good = yaml((*row)[1]), *bad = yaml((*row)[2]);
		struct buf why = { 0 };

		assert_true(schema_allows(schema, good, &why));
		assert_false(schema_allows(schema, bad, &why));
		assert_holds(why.data, (*row)[3]);
		buf_release(&why);
		cJSON_Delete(schema);
		cJSON_Delete(good);
		cJSON_Delete(bad);
	}
}

TEST(an_endless_line_is_cut_off)
{
	struct reply reply = { 0 };
	struct assembler assembler = { .reply = &reply };
	struct buf block = { 0 };
	size_t fed = 0;

	add_times(&block, "data: xx", 1 << 17);
	while (fed <= REPLY_MAX_BYTES && assembler_feed(&assembler, block.data, block.len))
		fed += block.len;
	assembler_finish(&assembler);
	assert_int_equal(fed, REPLY_MAX_BYTES);
	assert_string_equal(mode_of(&reply, NULL), "server-error");
	reply_release(&reply);
	buf_release(&block);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_replies),
		cmocka_unit_test(streams),
		cmocka_unit_test(error_messages),
		cmocka_unit_test(a_routed_error_is_read_in_the_providers_words),
		cmocka_unit_test(tool_loops),
		cmocka_unit_test(truncated_context),
		cmocka_unit_test(schemas),
		cmocka_unit_test(an_endless_line_is_cut_off),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
