/* Each family's calls as text: whole, without the opener, stripped, broken off, and quoted. */
#include "fixture.h"

#define ARGS "{\"path\": \"a.c\"}"

/* All that a server may strip is between « and », and the first such token is the opener. */
static const char *const calls[] = {
	"«<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>»function«<｜tool▁sep｜>»read_file\n```"
	"json\n" ARGS "\n```«<｜tool▁call▁end｜><｜tool▁calls▁end｜>»",
	"«<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>»read_file«<｜tool▁sep｜>»" ARGS
	"«<｜tool▁call▁end｜><｜tool▁calls▁end｜>»",
	"«<｜DSML｜function_calls>\n»<«｜DSML｜»invoke name=\"read_file\">\n<«｜DSML｜»parameter "
	"name=\"path\" string=\"true\">a.c</«｜DSML｜»parameter>\n</«｜DSML｜»invoke>",
	"«<|tool_calls_section_begin|><|tool_call_begin|>»functions.read_file:0"
	"«<|tool_call_argument_begin|>»" ARGS "«<|tool_call_end|><|tool_calls_section_end|>»",
	"«<|tool_call_begin|>» functions.now:0 «<|tool_call_argument_begin|>» {} "
	"«<|tool_call_end|><|tool_call_begin|>» functions.read_file:1 "
	"«<|tool_call_argument_begin|>» " ARGS " «<|tool_call_end|>»",
	"«<|open|>tools<|sep|><|open|>»call tool=\"read_file\" "
	"index=\"1\"«<|sep|><|open|>»argument "
	"key=\"path\" "
	"type=\"string\"«<|sep|>»a.c«<|close|>»argument«<|sep|><|close|>»call«<|sep|>»",
	"«<tool_call>»read_file\n<arg_key>path</arg_key>\n<arg_value>a.c</arg_value>\n"
	"<arg_key>limit</arg_key>\n<arg_value>5</arg_value>\n«</tool_call>»",
	"«<start_function_call>»call:read_file{path:«<escape>»a.c«<escape>»}«<end_function_call>»",
	"«<|tool_call>»call:read_file{path:«<|\"|>»a}.c«<|\"|>»,limit:5}«<tool_call|>»",
	"«[TOOL_CALLS]»read_file«[ARGS]»" ARGS,
	"«[TOOL_CALLS]»now«[ARGS]»{}«[TOOL_CALLS]»read_file«[ARGS]»" ARGS "«</s>»",
	"«[TOOL_CALLS]»[{\"name\": \"read_file\", \"arguments\": " ARGS ", \"id\": \"a1b2c3d4e\"}]",
	"«<|python_tag|>»{\"type\": \"function\", \"name\": \"read_file\", \"parameters\": " ARGS
	"}«<|eom_id|>»",
	"«<|python_tag|>»{\"name\": \"now\", \"parameters\": {}}; {\"name\": \"read_file\", "
	"\"parameters\": " ARGS "}",
	"«<|python_start|>»[now(), read_file(path='a).c')]«<|python_end|>»",
	"«<|python_start|>»[read_file(path=\"a.c\")]«<|python_end|><|eot|>»",
	"«<|start|>assistant<|channel|>»commentary to=functions.read_file «<|constrain|>»json"
	"«<|message|>»" ARGS "«<|call|>»",
	"«<|start|>»assistant to=functions.read_file«<|channel|>»commentary json«<|message|>»" ARGS
	"«<|call|>»",
	"«<|channel|>»commentary to=functions.read_file«<|constrain|>»json«<|message|>»" ARGS,
	"```tool_code\nprint(default_api.read_file(path=\"a.c\"))\n```",
	"```tool_call\n{\"name\": \"read_file\", \"parameters\": " ARGS "}\n```",
};

enum { KEEP_ALL = 0, DROP_OPENER = 1, DROP_ALL = 99 };

static void add_call(struct buf *out, const char *call, int drops)
{
	const char *open;

	while ((open = strstr(call, "«"))) {
		const char *token = open + strlen("«"), *close = strstr(token, "»");

		buf_add(out, call, (size_t)(open - call));
		if (drops-- <= 0)
			buf_add(out, token, (size_t)(close - token));
		call = close + strlen("»");
	}
	buf_adds(out, call);
}

static void assert_lost(const char *text)
{
	assert_sample(&(struct sample){ "call-in-answer", text });
	assert_sample(&(struct sample){ "call-in-answer", text, .request = TOOLS });
	assert_sample(&(struct sample){ "call-in-thinking", .think = text });
	assert_sample(&(struct sample){ "call-in-thinking", .think = text, .request = TOOLS });
}

TEST(a_call_is_lost_in_any_state)
{
	static const char *const leads[] = { "", "I need that file.\n\n", "I need that file." };
	static const int states[] = { KEEP_ALL, DROP_OPENER, DROP_ALL };

	for (size_t i = 0; i < ARRAY_LEN(calls) * ARRAY_LEN(leads); i++) {
		EACH(drops, states)
		{
			struct buf text = { 0 };

			buf_adds(&text, leads[i % ARRAY_LEN(leads)]);
			add_call(&text, calls[i / ARRAY_LEN(leads)], *drops);
			assert_lost(text.data);
			buf_truncate(&text, (size_t)(text_find_last(text.data, text.len, ".c") -
			                             text.data));
			assert_lost(text.data);
			buf_release(&text);
		}
	}
}

TEST(a_quoted_call_passes)
{
	EACH(call, calls)
	{
		struct buf text = { 0 };

		buf_adds(&text, "The model writes this:\n\n````\n");
		add_call(&text, *call, KEEP_ALL);
		buf_adds(&text, "\n````");
		assert_sample(&(struct sample){ "ok", text.data });
		assert_sample(&(struct sample){ "ok", text.data, .request = TOOLS });
		buf_release(&text);
	}
}

TEST(an_opener_is_enough_where_no_tool_can_be_told)
{
	assert_lost("I need that file.<|tool_calls_section_begin|>");
	assert_lost("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_f");
	assert_lost("<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"re");
	assert_lost("<|tool_call_begin|>call_7<|tool_call_argument_begin|>" ARGS
	            "<|tool_call_end|>");
	assert_lost("[TOOL_CALLS]read_file[ARGS]");
	assert_lost("<|tool_call>call:read_file");
	assert_lost("<|python_tag|>import os\nprint(os.getcwd())");
	assert_lost("<|python_tag|>brave_search.call(query=\"a b\")");
	assert_lost("<|channel|>commentary to=browser.open <|constrain|>json<|mess");
}

TEST(only_the_request_tells_some_calls_from_other_text)
{
	static const char *const texts[] = { "read_file(path=\"a.c\")", "read_filepatha.c",
		                             "I need it.\n\nread_file\npath\na.c",
		                             "```python\n[read_file(path=\"a.c\")]\n```" };

	EACH(text, texts)
	{
		assert_sample(&(struct sample){ "call-in-answer", *text, .request = TOOLS });
		assert_sample(&(struct sample){ "ok", *text });
	}
}

TEST(look_alikes_pass)
{
	static const char *const texts[] = {
		"[Document(page_content=\"a\")]",
		"[f(x) for x in xs]",
		"Write it as point := Point{\"x\": 1}",
		"The call read_file{\"path\": \"a.c\"} returns the text.",
		"read_file{\"path\": \"a.c\"} is what it sent, and nothing ran.",
		"Use [read_file(path=\"a.c\")] for that.",
		"read_file\npath: the file to read",
		"```tool_code\nread_file(path=\"a.c\")\n```\nThat is Gemma's way to call a tool.",
		"{\"name\": \"read_file\", \"description\": \"Reads.\", \"parameters\": {}}",
		"Mistral opens a call with `[TOOL_CALLS]`",
	};

	EACH(text, texts)
	{
		assert_sample(&(struct sample){ "ok", *text });
		assert_sample(&(struct sample){ "ok", *text, .request = TOOLS });
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_is_lost_in_any_state),
		cmocka_unit_test(a_quoted_call_passes),
		cmocka_unit_test(an_opener_is_enough_where_no_tool_can_be_told),
		cmocka_unit_test(only_the_request_tells_some_calls_from_other_text),
		cmocka_unit_test(look_alikes_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
