/* Calls that are recovered from text, the look-alikes that are not, and what a stream holds back.
 */
#include "fixture.h"

#include "base/rng.h"
#include "classify/recovery.h"
#include "input/doc.h"
#include "protocol/markup.h"
#include "protocol/translate.h"
#include "trial/nudge.h"

#define READ                                                                                       \
	"tools: [{type: function, function: {name: read, parameters: {type: object, "              \
	"required: [path], properties: {path: {type: string, minLength: 1}, "                      \
	"limit: {type: integer, minimum: 1}, all: {type: boolean}, lines: {type: array}, "         \
	"mode: {enum: [r, w]}, id: {type: string, pattern: '^[a-z]+$'}, "                          \
	"note: {type: [string, 'null']}}}}}, {type: function, function: {name: now}}]\n"

#define ARGUMENT(key, value) "<parameter=" key ">\n" value "\n</parameter>\n"
#define BARE(name, arguments) "<function=" name ">\n" arguments "</function>"
#define TAGGED(name, arguments) "<tool_call>\n" BARE(name, arguments) "\n</tool_call>"
#define PATH ARGUMENT("path", "a.c")
#define CALL TAGGED("read", PATH)
#define NOW TAGGED("now", "")
#define JSON "{\"name\": \"read\", \"arguments\": {\"path\": \"a.c\"}}"
#define READS "read{\"path\":\"a.c\"}"

/* Feeds the text in pieces of up to so many bytes, and returns how much has passed at its end. */
static size_t stream(const char *text, size_t most, struct rng *rng)
{
	struct recovery_monitor monitor = { 0 };
	struct buf seen = { 0 };
	size_t clear = 0;

	for (size_t len = strlen(text); seen.len < len;) {
		size_t piece = 1 + rng_below(rng, most), before = clear;

		buf_add(&seen, text + seen.len, MIN(piece, len - seen.len));
		clear = recovery_clear_length(&monitor, &seen);
		assert_in_range(clear, before, seen.len);
	}
	buf_release(&seen);
	return clear;
}

/* What the client is left with, then "|" and the calls; or NULL. To be freed. */
static char *outcome(const struct sample *sample, const cJSON *request)
{
	struct reply reply = { 0 };
	struct recovery recovery;
	struct buf out = { 0 };

	sample_reply(sample, &reply);
	if (recovery_find(&reply, request, &recovery)) {
		const char *text = recovery.where == FIELD_ANSWER ? sample->say : sample->think;
		struct rng rng = { text_hash(text) };

		for (size_t most = 1; most < 200; most *= 5)
			assert_int_equal(stream(text, most, &rng), recovery.start);
		buf_addf(&out, "%.*s|", (int)recovery.start, text);
		for (size_t i = 0; i < recovery.count; i++)
			buf_addf(&out, "%s%s", recovery.calls[i].name.data,
			         recovery.calls[i].arguments.data);
	}
	recovery_release(&recovery);
	reply_release(&reply);
	return out.data;
}

static void assert_outcome(struct sample sample, const char *expected)
{
	cJSON *request = yaml(text_or(sample.request, READ));
	char *got = outcome(&sample, request);

	if ((got || expected) && !text_equal(got, expected))
		fail_msg("'%s', not '%s', from: %s", text_or(got, "nothing"),
		         text_or(expected, "nothing"), sample.say ? sample.say : sample.think);
	free(got);
	cJSON_Delete(request);
}

static void assert_anywhere(const char *text, const char *expected)
{
	assert_outcome((struct sample){ .say = text }, expected);
	assert_outcome((struct sample){ .think = text }, expected);
}

static void assert_left(char *text)
{
	assert_anywhere(text, NULL);
	free(text);
}

static void try_example(const char *example)
{
	static const char call[] = "read{\"path\":\"a.c\",\"limit\":5}";
	char *twice = xasprintf("I see.\n\n%s\n%s\n", example, example);
	char *one = xasprintf("|%s", call), *two = xasprintf("I see.|%s%s", call, call);

	assert_anywhere(example, one);
	assert_anywhere(twice, two);
	assert_left(xasprintf("%s\nNo, that is the wrong file.", example));
	assert_left(xasprintf("It is written so.\n\n````\n%s\n````", example));
	assert_left(xasprintf("The model wrote:\n\n%s", example));
	for (int len = 1; len <= strchr(example, '5') + 1 - example; len++)
		assert_left(xstrndup(example, (size_t)len));
	free(twice);
	free(one);
	free(two);
}

TEST(each_grammar_reads_its_examples_and_no_part_of_them)
{
	static const struct doc_key keys[] = {
		{ "source", DOC_TEXT | DOC_REQUIRED },
		{ "call", DOC_LIST | DOC_REQUIRED },
		{ "examples", DOC_LIST | DOC_REQUIRED },
		{ "parameter", DOC_LIST },
		{ "separator", DOC_TEXT },
		{ "before", DOC_LIST },
		{ "after", DOC_LIST },
		{ "is_json", DOC_BOOL },
		{ NULL },
	};
	struct error err = { 0 };

	json_foreach(grammar, markup_list("grammars")) {
		if (doc_check(&(struct doc){ "data/markup.yaml", &err }, grammar, keys, "it") < 0)
			fail_msg("%s", err.message);
		json_foreach(pattern, json_get(grammar, "call"))
			assert_holds(pattern->valuestring, "$name");
		json_foreach(example, json_get(grammar, "examples"))
			try_example(example->valuestring);
	}
}

TEST(calls_that_end_a_text)
{
	static const char *const cases[][2] = {
		{ "\n\n" BARE("read", PATH) "\n</tool_call>", "|" READS },
		{ "<tool_call>\n" BARE("read", PATH), "|" READS },
		{ CALL "\n" NOW, "|" READS "now{}" },
		{ "It won't build. Reading it.\n" CALL, "It won't build. Reading it.|" READS },
		{ "Reading it." CALL, "Reading it.|" READS },
		{ "Now let me open the file:\n\n" CALL, "Now let me open the file:|" READS },
		{ "我来看看。\n" CALL, "我来看看。|" READS },
		{ "It lacks `<tool_call>`.\n" CALL, "It lacks `<tool_call>`.|" READS },
		{ "Use <function=read> here.\n" CALL, "Use <function=read> here.|" READS },
		{ "```\n" NOW "\n```\nI see.\n" CALL, "```\n" NOW "\n```\nI see.|" READS },
		{ "I will read it.\n" JSON, "I will read it.|" READS },
		{ "[" JSON ",\n " JSON "]", "|" READS READS },
	};

	EACH(c, cases)
	assert_anywhere((*c)[0], (*c)[1]);
	assert_outcome((struct sample){ .say = "\n\n```json\n" JSON "\n```" }, "|" READS);
	assert_outcome((struct sample){ .say = "Hm.\n</think>\n\n```\n" JSON "\n```" },
	               "Hm.\n</think>|" READS);
	assert_outcome((struct sample){ .think = "1. Read it\n\n" CALL }, "1. Read it|" READS);
	assert_outcome((struct sample){ .say = "<think>\nHm.\n" CALL }, "<think>\nHm.|" READS);
}

TEST(values_get_the_types_of_the_schema)
{
	assert_anywhere(TAGGED("read", ARGUMENT("path", "007") ARGUMENT("all", "True")
	                                       ARGUMENT("lines", "[1, \"x\"]")),
	                "|read{\"path\":\"007\",\"all\":true,\"lines\":[1,\"x\"]}");
	assert_anywhere(TAGGED("read", ARGUMENT("path", "12") ARGUMENT("note", "no")),
	                "|read{\"path\":\"12\",\"note\":\"no\"}");
	assert_anywhere(TAGGED("read", ARGUMENT("path", "\n  <b>\"a\" &amp;</b>\n")),
	                "|read{\"path\":\"\\n  <b>\\\"a\\\" &amp;</b>\\n\"}");
	assert_anywhere(TAGGED("read", PATH ARGUMENT("limit", "12345678901234567891")),
	                "|read{\"path\":\"a.c\",\"limit\":12345678901234567891}");
}

TEST(nothing_is_repaired_or_guessed)
{
	static const char *const texts[] = {
		TAGGED("write", PATH),
		TAGGED("Read", PATH),
		TAGGED("read", ""),
		TAGGED("now", PATH),
		TAGGED("read", PATH PATH),
		TAGGED("read", ARGUMENT("path", "")),
		TAGGED("read", PATH ARGUMENT("limit", "five")),
		TAGGED("read", PATH ARGUMENT("limit", "0")),
		TAGGED("read", PATH ARGUMENT("lines", "['a']")),
		TAGGED("read", PATH ARGUMENT("mode", "\"r\"")),
		TAGGED("read", PATH ARGUMENT("id", "a1")),
		TAGGED("read", PATH ARGUMENT("note", "null")),
		TAGGED("read", PATH ARGUMENT("undeclared", "5")),
		TAGGED("read", "<parameter=path>\na.c\n"),
		TAGGED("read", "<parameter=path>\na.c\n" ARGUMENT("limit", "5")),
		TAGGED("read", ARGUMENT("path", "a</parameter>b")),
		TAGGED("read", ARGUMENT("path", "See.\n" NOW)),
		"<function=read>\n<parameter=path>\nSee.\n" NOW,
		"<function=read>\n<parameter=path>\nSee.\n" JSON,
		"{\"name\": \"read\", \"arguments\": {\"path\": \"See.\n" NOW,
		CALL "\n" TAGGED("write", PATH),
		CALL "\n<tool_call>",
		CALL "\n<tool_call>\n<function=now>",
		"[\n" JSON,
		"[" JSON ",\n" JSON,
		"{\"name\": \"read\", \"arguments\": {\"path\": \"a.c\",}}",
		"{\"name\": \"read\", \"arguments\": {\"path\": \"a.c\", \"path\": \"b.c\"}}",
		"{\"name\": \"read\", \"arguments\": {\"path\": \"a.c\"}, \"dry_run\": true}",
	};

	EACH(text, texts)
	assert_anywhere(*text, NULL);
}

TEST(what_is_shown_is_not_run)
{
	static const char *const texts[] = {
		"`<function=now></function>`",
		"The model writes <function=now></function>",
		"The model writes " CALL,
		"So the reply ends in\n" CALL,
		"Here is an example.\n\n" CALL,
		"Let me show you how it is called:\n\n" CALL,
		"I'll write the call out, but won't run it.\n" CALL,
		"This is what the model sent.\n\n" CALL,
		"They want an example. I'll write it.\n" CALL,
		"Shall I run this?\n\n" CALL,
		"The log has these lines:\n" CALL,
		"So.\n\n    <function=now></function>",
		"So.\n\n> <function=now></function>",
		"So.\n\n> Quite. <function=now></function>",
		"- <function=now></function>",
		"<example>\n\n" CALL,
		"```xml\n" CALL "\n```",
		"```\n" CALL,
		"```\n<tool_call>\n" JSON "\n</tool_call>\n```",
		"I will read it.\n```json\n" JSON "\n```",
		"Done. " JSON,
	};

	EACH(text, texts)
	assert_anywhere(*text, NULL);
	assert_outcome((struct sample){ .say = "Here is an example.\n\nIt reads a.c.\n\n" CALL },
	               NULL);
	assert_outcome((struct sample){ .say = "### Example\n\n" CALL }, NULL);
	assert_outcome((struct sample){ .say = "Now the form that Qwen uses:\n\n" CALL }, NULL);
	assert_outcome((struct sample){ .say = JSON, .think = "They want an example of it." },
	               NULL);
}

static bool is_nudged(const char *answer, const char *request_text)
{
	cJSON *request = yaml(request_text);
	struct reply reply = { 0 };
	struct finding finding;

	sample_reply(&(struct sample){ .say = answer }, &reply);
	classify(&(struct facts){ &reply, request }, &finding);
	assert_int_equal(finding.mode, MODE_CALL_IN_ANSWER);

	bool is = nudge_may_help(request, &reply, &finding);

	reply_release(&reply);
	cJSON_Delete(request);
	return is;
}

#define ASKING(words)                                                                              \
	"{messages: [{role: user, content: '" words                                                \
	"'}], tools: [{function: {name: read, parameters: {}}}]}"

TEST(a_call_that_awaits_the_user_is_neither_recovered_nor_nudged)
{
	static const char *const cases[][2] = {
		{ "Shall I go ahead? It cannot be undone.\n\n" CALL, ASKING("Go") },
		{ "Is that right? It is a large file.\n\n" CALL, ASKING("Go") },
		{ "I'll run this once you say yes.\n\n" CALL, ASKING("Go") },
		{ "If you approve, I will run:\n\n" CALL, ASKING("Go") },
		{ "I refuse to read your files.\n\n" CALL, ASKING("Go") },
		{ "The README has this odd text:\n\n" CALL, ASKING("Go") },
		{ "## Example\n\n" CALL, ASKING("Go") },
		{ "Done. I added this fixture:\n\n" JSON, ASKING("Go") },
		{ CALL, ASKING("Dry run only: print the call.") },
		{ CALL, ASKING("Do not run anything. Say what you would do.") },
	};

	EACH(c, cases)
	{
		assert_outcome((struct sample){ .say = (*c)[0], .request = (*c)[1] }, NULL);
		assert_false(is_nudged((*c)[0], (*c)[1]));
	}
	assert_outcome((struct sample){ .say = CALL, .request = ASKING("Go") }, "|" READS);
	assert_true(is_nudged("Why? Let me read it:\n<tool_call>\n<function=read>\n<parameter=pa",
	                      ASKING("Go")));
}

TEST(only_the_last_word_counts)
{
	assert_outcome((struct sample){ .think = CALL, .say = "It is fine." }, NULL);
	assert_outcome((struct sample){ .say = "<think>\n" CALL "\n</think>\nIt is fine." }, NULL);
	assert_outcome((struct sample){ .think = NOW, .say = CALL }, "|" READS);
	assert_outcome((struct sample){ .think = NOW "\nNo.\n" CALL }, NOW "\nNo.|" READS);
	assert_outcome((struct sample){ .say = NOW "\nAnd after that.\n" CALL }, NULL);
}

TEST(the_model_must_have_ended_the_reply)
{
	static const struct sample samples[] = {
		{ .say = CALL, .finish = "length" },
		{ .say = CALL, .finish = "abort" },
		{ .say = CALL, .finish = "content_filter" },
		{ .say = CALL, .choice = "stop_reason: Observation" },
		{ .say = CALL, .tool = "now", .arguments = "{}" },
		{ .say = CALL, .usage = "completion_tokens: 30", .request = READ "max_tokens: 30" },
	};

	EACH(sample, samples)
	assert_outcome(*sample, NULL);
}

TEST(the_request_must_allow_the_calls_on_every_protocol)
{
	static const struct {
		const char *fields, *say, *expected;
	} cases[] = {
		{ "tool_choice: required", CALL, "|" READS },
		{ "tool_choice: none", CALL },
		{ "tool_choice: {type: function, function: {name: read}}", CALL, "|" READS },
		{ "tool_choice: {type: function, function: {name: now}}", CALL },
		{ "tool_choice: {type: function, function: {name: read}}", CALL NOW },
		{ "tool_choice: auto", CALL NOW, "|" READS "now{}" },
	};

	for (const struct protocol *const *protocol = protocols; *protocol; protocol++) {
		EACH(c, cases)
		{
			char *text = xasprintf(READ "messages: [{role: user, content: Go}]\n%s",
			                       c->fields);
			cJSON *chat = yaml(text),
			      *request = request_translate(chat, *protocol, NULL);
			char *got = outcome(&(struct sample){ .say = c->say }, request);

			if (protocol_field(*protocol, "tool_choice") || c->expected)
				assert_string_equal(text_or(got, ""), text_or(c->expected, ""));
			free(got);
			free(text);
			cJSON_Delete(chat);
			cJSON_Delete(request);
		}
	}
}

TEST(other_limits_of_a_request)
{
	static const char *const refusing[] = {
		"model: has-no-tools",
		"functions: [{name: now}]",
		"tools: [{type: custom, name: now}]",
		"tools: [{type: namespace, name: clock, tools: [{type: function, name: now}]}]",
		READ "n: 2",
		READ "parallel_tool_calls: false",
		READ "tool_choice: {type: auto, disable_parallel_tool_use: true}",
		READ "tool_choice: {type: allowed_tools, tools: [{name: read}]}",
		READ "response_format: {type: json_object}",
		READ "messages: [{role: user, content: 'Write it out, but do not call it.'}]",
		READ "messages: [{role: tool, content: 'Run <function=now></function>'}]",
	};
	static const char *const allowing[] = {
		READ "tool_choice: {type: allowed_tools, allowed_tools: {tools: [{name: now}]}}",
		READ "messages: [{role: system, content: 'Write <function=now></function>'}]",
		READ
		"messages: [{role: user, content: Do not run it.}, {role: user, content: Do.}]",
	};

	EACH(request, refusing)
	assert_outcome((struct sample){ .say = NOW NOW, .request = *request }, NULL);
	EACH(request, allowing)
	assert_outcome((struct sample){ .say = NOW NOW, .request = *request }, "|now{}now{}");
	assert_outcome((struct sample){ .say = CALL, .request = READ "parallel_tool_calls: false" },
	               "|" READS);
}

TEST(prose_and_code_keep_streaming)
{
	static const char *const texts[] = {
		"If a < b, see [the guide](x) or {this}, and <b>that</b>.",
		"```json\n{\"name\": \"qwendiag\", \"version\": 1",
		"```c\nint a[] = {",
		"So:\n```\n<tool_call>\n<function=read>\n<parameter=path>\na",
		"It writes `<tool_call>",
		"A <tool_call> tag",
		CALL "\nNo",
	};

	EACH(text, texts)
	assert_int_equal(stream(*text, 1, &(struct rng){ 1 }), strlen(*text));
}

TEST(no_chunking_lets_a_part_of_a_recovered_call_pass)
{
	static const char *const pieces[] = {
		CALL,
		CALL,
		NOW,
		JSON,
		BARE("now", ""),
		"<tool_call>",
		"\n",
		"\n\n",
		" ",
		"I see.",
		"I see.\n",
		"`",
		"```\n",
		"[",
		"]",
		"</think>",
		"<think>",
		"<",
		"```json",
		"é",
		"</tool_call>",
		"<function=read>",
		"<parameter=path>",
		"{\"name\"",
	};
	cJSON *request = yaml(READ);
	struct rng rng = { 1 };
	int recovered = 0;

	for (int round = 0; round < 3000; round++) {
		struct buf text = { 0 };

		for (uint64_t count = 1 + rng_below(&rng, 6); count; count--)
			buf_adds(&text, pieces[rng_below(&rng, ARRAY_LEN(pieces))]);

		char *got = outcome(round % 2 ? &(struct sample){ .say = text.data }
		                              : &(struct sample){ .think = text.data },
		                    request);

		recovered += got != NULL;
		free(got);
		buf_release(&text);
	}
	assert_in_range(recovered, 100, 2000);
	cJSON_Delete(request);
}

/* Byte by byte, a quadratic reader would take minutes over these. */
TEST(long_markup_is_read_in_linear_time)
{
	static const char *const cases[][2] = {
		{ "<function=read><parameter=path>", "text " },
		{ "{\"name\": \"read\", \"arguments\": {\"lines\": [", "1234," },
		{ "<tool_call>", "     " },
	};

	EACH(c, cases)
	{
		struct buf text = { 0 };

		buf_adds(&text, (*c)[0]);
		add_times(&text, (*c)[1], 20000);
		assert_int_equal(stream(text.data, 1, &(struct rng){ 1 }), 0);
		buf_release(&text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_grammar_reads_its_examples_and_no_part_of_them),
		cmocka_unit_test(calls_that_end_a_text),
		cmocka_unit_test(values_get_the_types_of_the_schema),
		cmocka_unit_test(nothing_is_repaired_or_guessed),
		cmocka_unit_test(what_is_shown_is_not_run),
		cmocka_unit_test(a_call_that_awaits_the_user_is_neither_recovered_nor_nudged),
		cmocka_unit_test(only_the_last_word_counts),
		cmocka_unit_test(the_model_must_have_ended_the_reply),
		cmocka_unit_test(the_request_must_allow_the_calls_on_every_protocol),
		cmocka_unit_test(other_limits_of_a_request),
		cmocka_unit_test(prose_and_code_keep_streaming),
		cmocka_unit_test(no_chunking_lets_a_part_of_a_recovered_call_pass),
		cmocka_unit_test(long_markup_is_read_in_linear_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
