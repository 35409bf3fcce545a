/* Loading scenarios, and playing them without a server. */
#include "fixture.h"

#include "protocol/request.h"
#include "scenario/conversation.h"

#define BODY "{\"messages\":[{\"role\":\"user\",\"content\":\"Hi\"}]}"
#define CURL "curl http://box:8000/v1/chat/completions"

static struct scenario *parse(const char *text)
{
	struct error err;
	struct scenario *s = scenario_parse("f.yaml", text, strlen(text), &err);

	if (!s)
		fail_msg("%s", err.message);
	return s;
}

static void speak(const cJSON *step, struct reply *reply)
{
	cJSON *body = yaml("choices: [{finish_reason: stop, message: {}}]");
	cJSON *message = json_at(body, "choices.0.message");

	assert_non_null(step);
	json_set_string(message, "reasoning", json_string(step, "think"));
	json_set_string(message, "content", json_string(step, "say"));
	json_foreach(call, json_get(step, "calls")) {
		char *text = json_get(call, "arguments") ? json_text(json_get(call, "arguments"))
		                                         : xstrdup("{}");

		message_add_call(message, "", json_string(call, "name"), text);
		free(text);
	}
	reply_absorb(reply, body);
	cJSON_Delete(body);
}

/* Plays the scenario's solution up to the first reply that is not ok, and frees the scenario. */
static void assert_plays(struct scenario *s, const char *mode)
{
	struct conversation c;
	struct finding finding;
	const cJSON *step = NULL;

	assert_non_null(s);
	conversation_init(&c, s, NULL, dialect_named("vllm"));
	do {
		struct reply reply = { 0 };
		cJSON *request = conversation_request(&c);
		struct facts facts = { &reply, request };

		step = step && step->next ? step->next : json_at(c.turn, "solution.0");
		speak(step, &reply);
		conversation_take(&c, &facts);
		classify(&facts, &finding);
		cJSON_Delete(request);
		reply_release(&reply);
	} while (finding.mode == MODE_OK && conversation_advance(&c));
	if (!text_equal(modes[finding.mode].name, mode))
		fail_msg("%s: %s, not %s: %s", s->name, modes[finding.mode].name, mode,
		         finding.evidence);
	conversation_release(&c);
	scenario_free(s);
}

TEST(bundled_scenarios_are_solved_by_their_solutions)
{
	struct strlist names = { 0 };
	struct error err;

	scenario_bundled_names(&names);
	assert_true(names.count >= 9);
	for (size_t i = 0; i < names.count; i++)
		assert_plays(scenario_bundled(names.items[i], &err), "ok");
	strlist_release(&names);
}

TEST(the_ledger_adds_up_to_the_expected_total)
{
	struct error err;
	struct scenario *s = scenario_bundled("long-reasoning", &err);
	const cJSON *regex = json_at(s->doc, "turns.0.expect.answer.0");
	const char *p = json_at(s->doc, "turns.0.user")->valuestring;
	long total = 0;

	while ((p = strstr(p, ". north "))) {
		p += strlen(". north ");
		if (!text_starts(p, "plums"))
			total += strtol(p + strcspn(p, " "), NULL, 10);
	}
	for (long guess = total - 1; guess <= total + 1; guess++) {
		char *answer = xasprintf("TOTAL: %ld", guess);

		assert_int_equal(scenario_matches(s, regex, answer), guess == total);
		free(answer);
	}
	scenario_free(s);
}

#define WRITE(text) "{calls: [{name: write_file, arguments: {path: a, content: " text "}}]}, "

TEST(expectations)
{
	/* What is expected, what is done before the answer "Done.", and the outcome. */
	static const char *const rows[][3] = {
		{ "answer: Done", "", "ok" },
		{ "answer: [Done, Paris]", "", "wrong-answer" },
		{ "files: {a: new}", "", "stop-mid-task" },
		{ "files: {a: new}", WRITE("new"), "ok" },
		{ "files: {a: new}", WRITE("bad"), "wrong-answer" },
		{ "calls: [write_file, write_file]", WRITE("x"), "stop-mid-task" },
		{ "calls: [{name: write_file, match: {content: y}}]", WRITE("x"), "wrong-answer" },
		{ "calls: [write_file, {name: write_file, match: {content: x}}]",
		  WRITE("x") WRITE("y"), "ok" },
		{ "calls: [{name: write_file, arguments: {content: ' x'}}]", WRITE("x"),
		  "bad-call-args" },
		{ "", WRITE("x") WRITE("y") WRITE("z"), "tool-loop" },
	};

	EACH(row, rows)
	{
		char *text =
			xasprintf("workspace: {a: old}\nmax_steps: 3\n"
		                  "turns: [{user: Go., expect: {%s}, solution: [%s{say: Done.}]}]",
		                  (*row)[0], (*row)[1]);

		assert_plays(parse(text), (*row)[2]);
		free(text);
	}
}

TEST(workspace_calls)
{
	/* In order: each sees what the earlier ones did. */
	static const char *const rows[][3] = {
		{ "read_file", "{path: /workspace/src/a, offset: 2, limit: 1}", "two\n" },
		{ "read_file", "{path: src/a, offset: 9}",
		  "[nothing there: the file has 3 lines]" },
		{ "read_file", "path: ../b", "error: there is no file" },
		{ "edit_file", "{path: src/a, old_text: t, new_text: x}",
		  "error: old_text occurs more" },
		{ "edit_file", "{path: src/a, old_text: six, new_text: x}",
		  "error: old_text is not" },
		{ "edit_file", "{path: ./src/a, old_text: two, new_text: '2'}", "Edited src/a." },
		{ "search_files", "pattern: '^\\d'", "src/a:2:2\n" },
		{ "search_files", "pattern: (", "error: bad regex" },
		{ "write_file", "{path: src/, content: x}", "error: the path must name a file" },
		{ "write_file", "{path: src2/b, content: abc}", "Wrote 3 bytes to src2/b." },
		{ "list_files", "path: .", "src/a\nsrc2/b\n" },
		{ "list_files", "path: sr", "There are no files" },
		{ "bash", "{}", "error: there is no tool" },
	};
	cJSON *files = yaml("src/a: \"one\\ntwo\\nthree\\n\"");
	struct workspace w;

	workspace_init(&w, files);
	EACH(row, rows)
	{
		cJSON *arguments = yaml((*row)[1]);
		struct buf result = { 0 };

		workspace_call(&w, (*row)[0], arguments, &result);
		if (!text_ends((*row)[2], "\n"))
			buf_truncate(&result, MIN(result.len, strlen((*row)[2])));
		assert_text(buf_detach(&result), (*row)[2]);
		cJSON_Delete(arguments);
	}
	workspace_release(&w);
	cJSON_Delete(files);
}

TEST(bad_scenarios_say_where_and_what_to_do)
{
	static const char *const rows[][3] = {
		{ "", "f.yaml:1:", "needs at least 'turns'" },
		{ "name: a\ntruns: []", "f.yaml:2:", "did you mean 'turns'?" },
		{ "name: a\nturns: hello", "f.yaml:2:", "start each item" },
		{ "turns:\n- user: {a: b}", "f.yaml:2:", "in quotes" },
		{ "turns:\n- user: a\n  expect:\n    answer: (", "f.yaml:4:", "backslash" },
		{ "turns:\n- user: a\n  expect: {files: {a: b}}",
		  "f.yaml:3:", "add 'workspace: {}'" },
		{ "workspace: {}\nturns:\n- user: a\n  expect: {calls: [read_fil]}",
		  "f.yaml:4:", "did you mean 'read_file'?" },
		{ "turns: [user: a]\nrequest: {model: x}", "f.yaml:2:", "use --model" },
		{ "turns: [user: a]\ncontext: huge", "f.yaml:2:", "like 32k" },
		{ "turns: [user: a]\ngenerate: {g: {lines: 1, line: x}}",
		  "f.yaml:2:", "write {{g}}" },
		{ "\n" CURL " -d @body.json", "f.yaml:2:", "give that file" },
		{ CURL, "f.yaml:1:", "posts no data" },
		{ CURL " -d '{“messages”:[]}'", "f.yaml:1:", "curly quotes" },
	};

	EACH(row, rows)
	{
		struct error err;

		assert_null(scenario_parse("f.yaml", (*row)[0], strlen((*row)[0]), &err));
		assert_holds(err.message, (*row)[1]);
		assert_holds(err.message, (*row)[2]);
	}
}

TEST(pasted_curl_commands)
{
	static const char *const pastes[] = {
		CURL " \\\n  -H 'Content-Type: application/json' \\\n  -d '" BODY "'",
		"$ " CURL "\n  -H 'A: b'\n  --data-raw '" BODY "'\n{\"choices\":[]}",
		"I ran:\n```sh\n" CURL " --json='" BODY "' | jq .\n```\nIt's broken.",
		CURL " -d @- <<'EOF'\n" BODY "\nEOF",
		CURL " -d $'{\"messages\":[{\"role\":\"user\",\"content\":\"\\x48i\"}]}'",
		"curl -sd '" BODY "' box:8000/v1/chat/completions",
	};

	EACH(paste, pastes)
	{
		struct scenario *s = parse(*paste);

		assert_true(s->is_request);
		assert_text(json_text(s->doc), BODY);
		assert_string_equal(s->pasted_url, "http://box:8000/v1");
		scenario_free(s);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bundled_scenarios_are_solved_by_their_solutions),
		cmocka_unit_test(the_ledger_adds_up_to_the_expected_total),
		cmocka_unit_test(expectations),
		cmocka_unit_test(workspace_calls),
		cmocka_unit_test(bad_scenarios_say_where_and_what_to_do),
		cmocka_unit_test(pasted_curl_commands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
