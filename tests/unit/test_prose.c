/* What is read from a reply's words: lost calls, leaked markup and announcements. */
#include "fixture.h"

#define PATH "{\"path\": \"a.c\"}"

static const struct {
	const char *opener, *start, *rest;
} families[] = {
	{ "<tool_call>\n", "<function=read_file>\n<parameter=path>\na",
	  ".c\n</parameter>\n</function>\n</tool_call>" },
	{ "<tool_call>\n", "{\"name\": \"read_file\", \"arguments\": {\"path\": \"a",
	  ".c\"}}\n</tool_call>" },
	{ "<tool_call>", "read_file<arg_key>path</arg_key><arg_value>a",
	  ".c</arg_value></tool_call>" },
	{ "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>", "read_file<｜tool▁sep｜>{\"path\": \"a",
	  ".c\"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>" },
	{ "<｜DSML｜function_calls>\n",
	  "<｜DSML｜invoke name=\"read_file\">\n<｜DSML｜parameter name=\"path\">a",
	  ".c</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>" },
	{ "<|tool_calls_section_begin|><|tool_call_begin|>",
	  "functions.read_file:0<|tool_call_argument_begin|>{\"path\": \"a",
	  ".c\"}<|tool_call_end|><|tool_calls_section_end|>" },
	{ "[TOOL_CALLS]", "read_file[ARGS]{\"path\": \"a", ".c\"}" },
	{ "<|channel|>commentary ",
	  "to=functions.read_file <|constrain|>json<|message|>{\"path\": \"a", ".c\"}<|call|>" },
	{ "<|tool_call>", "call:read_file{path:<|\"|>a", ".c<|\"|>}<tool_call|>" },
	{ "<minimax:tool_call>\n", "<invoke name=\"read_file\">\n<parameter name=\"path\">a",
	  ".c</parameter>\n</invoke>\n</minimax:tool_call>" },
};

static void assert_answer(const char *mode, const char *say)
{
	assert_sample(&(struct sample){ mode, say, .request = TOOLS });
}

static void assert_lost(char *text)
{
	assert_answer("call-in-answer", text);
	assert_sample(&(struct sample){ "call-in-answer", text });
	assert_sample(&(struct sample){ "call-in-thinking", .think = text, .request = TOOLS });
	assert_sample(&(struct sample){ "ok", .think = text, .tool = "read_file", .arguments = PATH,
	                                .request = TOOLS });
	free(text);
}

static void assert_quoted(char *text)
{
	assert_answer("ok", text);
	assert_sample(&(struct sample){ "ok", text });
	free(text);
}

TEST(lost_calls_in_every_family)
{
	EACH(f, families)
	{
		assert_lost(xasprintf("%s%s%s", f->opener, f->start, f->rest));
		assert_lost(
			xasprintf("The bug is there.\n\n%s%s%s\n", f->opener, f->start, f->rest));
		assert_lost(xasprintf("The bug is there.\n\n%s%s", f->start, f->rest));
		assert_lost(xasprintf("The bug is there.\n\n%s%s", f->opener, f->start));
	}
}

TEST(lost_calls_in_other_shapes)
{
	static const char *const answers[] = {
		"{\"name\": \"read_file\", \"parameters\": " PATH "}",
		"<|python_tag|>{\"name\": \"read_file\", \"parameters\": " PATH "}",
		"[TOOL_CALLS] [{\"name\": \"read_file\", \"arguments\": " PATH "}]",
		"[TOOL_CALLS]read_file{}",
		"<function=read_file>" PATH "</function>",
		"<function=read_file>\n<parameter=path>\na.c\n</parameter>\n</func",
		"<tool_call>\n    <function=now>\n    </function>\n</tool_call>",
		"<｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n" PATH
		"\n```<｜tool▁call▁end｜>",
		"```json\n{\"name\": \"read_file\", \"arguments\": " PATH "}\n```",
		"[read_file(path=\"a.c\")]",
	};

	EACH(answer, answers)
	assert_answer("call-in-answer", *answer);
}

TEST(quoted_calls_are_not_lost)
{
	EACH(f, families)
	{
		struct buf call = { 0 };

		buf_addf(&call, "%s%s%s", f->opener, f->start, f->rest);
		assert_quoted(xasprintf("A call looks like this:\n\n```\n%s\n```", call.data));
		assert_quoted(xasprintf("~~~xml\n%s\n~~~\nThat is the format.", call.data));
		buf_replace(&call, "\n", "");
		assert_quoted(xasprintf("The model writes `%s`", call.data));
		buf_release(&call);
	}
}

TEST(talk_about_markup_is_healthy)
{
	static const char *const answers[] = {
		"It starts <function=read_file><parameter=path>a.c</parameter> and so on.",
		"The <function=read_file> line names the tool.",
		"For example:\n\n    <function=read_file>\n    </function>",
		"For example:\n\n> <function=read_file>\n> </function>",
		"The record is:\n{\"name\": \"Ada\", \"arguments\": 3}",
		"{\"name\": \"read_file\", \"description\": \"Reads.\", \"parameters\": {}}",
		"Qwen wraps its reasoning in <think> and </think>.",
		"The template appends <|im_end|> after every message.",
		"| Token | Use |\n|---|---|\n| <|im_end|> | ends a turn |",
		"Strip the \"</think>\" first.",
		"In Elm, f <| x |> g chains calls.",
		"<think>\nEasy.\n</think>\n\nParis.",
		"Easy.\n</think>\n\nParis.",
	};

	EACH(answer, answers)
	assert_answer("ok", *answer);
}

TEST(leaked_markup)
{
	static const char *const answers[] = {
		"Paris.<|im_end|>",
		"Paris.\n</think>\n\nParis.",
		"Paris. </think> It is Paris.",
		"Paris.<|im_start|>user\nThanks",
		"Paris.<｜end▁of▁sentence｜>",
		"Done.\n</tool_call>",
	};

	EACH(answer, answers)
	assert_sample(&(struct sample){ "markup-leak", *answer, "Easy." });
}

TEST(announcements)
{
	static const char *const answers[] = {
		"Let me read the file.",
		"Now let me check the tests:",
		"I found the cause. I'll fix it now.",
		"I’ll update the config accordingly.",
		"Next, I will run the test suite.",
		"Let's start by looking at the project structure.",
		"Good, that passes. Now I need to update the README.",
		"I'm going to search for other callers.",
		"First, let me take a look at `main.c`",
		"That failed, so let me try a different approach.",
		"Let me see if the build passes.",
		"Let me verify if it compiles.",
		"The import is missing — let me add it.",
		"Perfect! Now let's create the migration.",
		"I'll go ahead and apply the patch.",
		"Let me quickly grep for the symbol...",
		"Now the second file:",
		"To fix this I need to edit the Makefile.",
		"**Let me examine the logs.**",
		"I will now write the module.",
		"Let me confirm that nothing else uses it.",
		"Let me dig into the parser.",
		"I see the problem: I need to change the default.",
		"Let me re-read the function.",
		"Okay let me run it again",
		"Step 3 is done.\n\nI'll continue with step 4.",
		"Let me also remove the unused import.",
		"I'll use the read_file tool to open it.",
		"Let me rebuild and rerun the tests.",
		"让我先查看一下这个文件。",
	};

	EACH(answer, answers)
	{
		assert_answer("stop-mid-task", *answer);
		assert_sample(&(struct sample){ "ok", *answer, .request = "model: no-tools" });
	}
}

TEST(closing_sentences)
{
	static const char *const answers[] = {
		"All 14 tests pass.",
		"Let me know if you'd like any changes.",
		"Let me know and I'll add more tests.",
		"Shall I run the migration?",
		"If you want, I'll update the docs too.",
		"I'll leave the rest as it is.",
		"I'll wait for your go-ahead.",
		"Once you share the log, I'll take a look.",
		"Should you need it, I'll write a script.",
		"This will let us add more backends.",
		"The stack trace let me find the bug quickly.",
		"The changes simplify the loop and let us run it in parallel.",
		"Let me verify: 17 * 3 = 51.",
		"Let me double-check: the total is 3497.",
		"Let's call it done.",
		"I must add that the old API still works.",
		"I will continue to follow that convention.",
		"I need to run it on Windows, which I cannot do here.",
		"It printed 'Let me check' and stopped.",
		"The prompt ends in “I'll read the file”.",
		"The reply was \"Let me look.\"",
		"I'll use the new name from now on.",
		"Next, run `make test` to check it.",
		"You can now start the server.",
		"I read the file and fixed the bug.",
		"Let me check the file. It is fine as it stands.",
		"I'll be happy to help further.",
		"I'll try to keep it short.",
		"Run this:\n\n```sh\n# let me check\nmake\n```",
		"Now it works.",
		"Tell me which one and I'll implement it.",
		"如果需要，让我来继续。",
	};

	EACH(answer, answers)
	assert_answer("ok", *answer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lost_calls_in_every_family),
		cmocka_unit_test(lost_calls_in_other_shapes),
		cmocka_unit_test(quoted_calls_are_not_lost),
		cmocka_unit_test(talk_about_markup_is_healthy),
		cmocka_unit_test(leaked_markup),
		cmocka_unit_test(announcements),
		cmocka_unit_test(closing_sentences),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
