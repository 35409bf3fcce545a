/* Files as people save and paste them give the clean file's result, or say what is wrong. */
#include "fixture.h"

#include <unistd.h>

#include "base/file.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "input/quantity.h"
#include "input/text_file.h"
#include "protocol/reply_reader.h"
#include "scenario/conversation.h"

#define NBSP "\u00A0"
#define BYTES(literal) { (literal), sizeof(literal) - 1 }
#define TURN "turns: [user: Hi]\n"
#define TOOL(parameters) "tools: [{name: a, parameters: {" parameters "}}]"
#define URL "http://box:8000/v1/chat/completions"
#define SAYING(text) "{\"messages\":[{\"role\":\"user\",\"content\":\"" text "\"}]}"

static char *text_of_file(const char *bytes, size_t len)
{
	char path[] = "/tmp/qwendiag-test-XXXXXX";
	int fd = mkstemp(path);
	struct buf text = { 0 };

	assert_int_equal(file_write_fd(fd, bytes, len), 0);
	close(fd);
	assert_int_equal(file_read_text(path, &text, &(struct error){ 0 }), 0);
	unlink(path);
	return buf_detach(&text);
}

/* After the mark, some pair lies across each boundary between the blocks that are read. */
TEST(a_long_file_is_decoded_across_blocks)
{
	struct buf bytes = { 0 }, wanted = { 0 };

	buf_adds(&bytes, "\xFF\xFE");
	add_times(&bytes, "\x3D\xD8\x01\xDE", 50000);
	add_times(&wanted, "😁", 50000);
	buf_adds(&bytes, "\x3D\xD8\xE5\x65");
	buf_adds(&wanted, "\uFFFD日");
	assert_text(text_of_file(bytes.data, bytes.len), wanted.data);
	buf_release(&bytes);
	buf_release(&wanted);
}

TEST(encodings)
{
	static const struct span saved[] = {
		BYTES("日本\nab\n"),
		BYTES("\xEF\xBB\xBF日本\r\n\xEF\xBB\xBF"
		      "ab\r\n"),
		BYTES("日本\r\r\nab\r\r\n"),
		BYTES("日本\rab\n"),
		BYTES("\xFF\xFE\xE5\x65\x2C\x67\r\0\n\0a\0b\0\n\0"),
		BYTES("\xFE\xFF\x65\xE5\x67\x2C\0\n\0a\0b\0\n"),
		BYTES("\xE5\x65\x2C\x67\n\0a\0b\0\n\0"),
		BYTES("\x65\xE5\x67\x2C\0\n\0a\0b\0\n"),
		BYTES("\xFF\xFE\0\0\xE5\x65\0\0\x2C\x67\0\0\n\0\0\0a\0\0\0b\0\0\0\n\0\0\0"),
	};
	static const char windows[] = "日 caf\xE9 ";

	EACH(bytes, saved)
	assert_text(text_of_file(bytes->text, bytes->len), "日本\nab\n");
	assert_ptr_equal(encoding_fault(windows, strlen(windows)), strchr(windows, '\xE9'));
}

TEST(counts)
{
	static const struct {
		const char *text;
		int64_t count; /* 0 if refused */
	} rows[] = {
		{ "8K", 8000 },
		{ "8" NBSP "K Tokens", 8000 },
		{ "8,192", 8192 },
		{ "1_000_000", 1000000 },
		{ "1.500k", 1500 },
		{ "1.000" },
		{ "1,5" },
		{ "1,500k" },
		{ "0,500" },
		{ "100,000tok", 100000 },
		{ "8,192 Tokens", 8192 },
		{ "8,1920" },
	};

	EACH(row, rows)
	{
		int64_t count;

		assert_int_equal(parse_count(row->text, &count) ? count : 0, row->count);
	}
}

TEST(lists_of_quantities)
{
	static const char *const rows[][2] = {
		{ "8,192", "8,192" },
		{ "8,192,32,000", "8,192|32,000" },
		{ "8,192, 128,000,", "8,192|128,000" },
		{ "8,192,128k,1,000,000", "8,192|128k|1,000,000" },
		{ "8000,500,4096", "8000|500|4096" },
		{ "1h,100,000tok", "1h|100,000tok" },
		{ "100,000 tok,120s", "100,000 tok|120s" },
	};

	EACH(row, rows)
	{
		struct strlist parts = { 0 };

		split_quantities(&parts, (*row)[0]);
		assert_text(strlist_join(&parts, "|"), (*row)[1]);
		strlist_release(&parts);
	}
}

TEST(wrappings)
{
	/* What was pasted, and what is left, less the blanks around it. */
	static const char *const rows[][2] = {
		{ "Mine:\n```yaml\na: 1\n```\nThanks", "a: 1" },
		{ "~~~\na: |\n  ```\n  b\n~~~", "a: |\n  ```\n  b" },
		{ "a: 1\n```\nThanks", "a: 1" },
		{ "> a:\n>   b: 1\n", "a:\n  b: 1" },
		{ "me@box:~/x$ cat a.yaml\na: 1\nme@box:~/x$ ", "a: 1" },
		{ "$ export A=1\n$ serve m \\\n> --port 1", "export A=1\nserve m \\\n--port 1" },
		{ "(venv) [me@box x]$ serve", "serve" },
		{ "PS C:\\My files> serve `\n>> -p 1", "serve `\n-p 1" },
		{ "$ serve m \\\n> server.log", "serve m \\\n> server.log" },
		{ "about: me@box costs $ 5" },
		{ "# serve" },
		{ "C:\\bin\\serve.exe -p 1 > log" },
		{ "$HOME/serve" },
		{ "cat <<E\n```\nb\n```\nE\nserve" },
		{ "```\na\n```\n```\nb\n```" },
	};

	EACH(row, rows)
	{
		struct buf text = { 0 };

		buf_adds(&text, (*row)[0]);
		pasted_unwrap(&text);

		const char *left = text.data;
		size_t len = text.len;

		text_trim(&left, &len);
		assert_text(xstrndup(left, len), (*row)[(*row)[1] != NULL]);
		buf_release(&text);
	}
}

TEST(damaged_arguments)
{
	static const char *const rows[][3] = {
		{ NULL, "–n", "long dash" },
		{ NULL, "chess" NBSP "--demo", "no-break space" },
		{ NULL, " --demo", "line continuation" },
		{ NULL, "%", "like 5%" },
		{ NULL, "chess" },
		{ "model", "m\r", "carriage return" },
		{ "vary", "effort=“low”,“high”", "curly quotes" },
		{ "set", "h=“a”, “b”" },
		{ "set", "" },
	};

	EACH(row, rows)
	{
		struct error err = { 0 };

		assert_int_equal(pasted_check_argument((*row)[0], (*row)[1], &err),
		                 (*row)[2] ? -1 : 0);
		assert_holds(err.message, (*row)[2] ? (*row)[2] : "");
	}
}

static struct scenario *parse(const char *text)
{
	struct error err;
	struct scenario *s = scenario_parse("f", text, strlen(text), &err);

	if (!s)
		fail_msg("%s: %s", text, err.message);
	return s;
}

TEST(scenarios_that_mean_the_same)
{
	static const char *const rows[][2] = {
		{ "x-a: &a {p: 1, q: 1}\nx-b: &b {q: 2, r: 2}\nrequest: {<<: [*a, *b], p: 3}",
		  "request: {p: 3, q: 1, r: 2}" },
		{ "x-a: &a {p: {q: 1}}\nx-b: &b {<<: *a, r: 1}\nrequest: {p: {s: 2}, <<: *b}",
		  "request: {p: {s: 2}, r: 1}" },
		{ "x-a: &a 1\nx-b: &a 2\nrequest: {p: *a, '<<': 3}", "request: {p: 2, '<<': 3}" },
		{ "request: {max_tokens: 1e3}", "request: {max_tokens: 1000}" },
		{ "request: {p: !!int '5', q: !!str 5, r: !!bool false, s: !!str no}",
		  "request: {p: 5, q: '5', r: false, s: 'no'}" },
		{ "system: no\nworkspace: {on: 010}", "system: 'no'\nworkspace: {'on': '010'}" },
		{ "tools: [{name: a, strict: Yes}]", "tools: [{name: a, strict: true}]" },
		{ "fit_max_tokens: 8K", "fit_max_tokens: 8000" },
		{ "preset: Coding-Agent\nhistory: [role: User]",
		  "preset: coding-agent\nhistory: [role: user]" },
		{ "system: Ça va" NBSP "? “Oui”, #  1", "system: 'Ça va" NBSP "? “Oui”,'" },
		{ "system: “明月光”的下一句是“地上霜”", "system: '“明月光”的下一句是“地上霜”'" },
		{ "system: ‘a’ or ‘b’\nabout: ”", "system: '‘a’ or ‘b’'\nabout: '”'" },
		{ "system: Note:" NBSP "a" NBSP, "system: 'Note:" NBSP "a" NBSP "'" },
		{ "about: Two cards #2 GPUs\nsystem: 'a' #b\nrequest:\n  user: me #c",
		  "about: Two cards\nsystem: a\nrequest: {user: me}" },
		{ "system: C# or F# # why", "system: 'C# or F#'" },
		{ TOOL("additionalProperties: no, properties: {enum: {type: boolean, default: "
		       "no}}"),
		  TOOL("additionalProperties: false, properties: {enum: {type: boolean, default: "
		       "false}}") },
		{ TOOL("anyOf: [{type: [boolean, 'null'], enum: [on], nullable: yes}]"),
		  TOOL("anyOf: [{type: [boolean, 'null'], enum: [true], nullable: true}]") },
		{ TOOL("required: [on], items: {type: string, default: no}, enum: [yes, 010]"),
		  TOOL("required: ['on'], items: {type: string, default: 'no'}, enum: ['yes', "
		       "'010']") },
		{ "system: |\n  a\n# curl -d x\n", "system: \"a\\n\"" },
	};

	EACH(row, rows)
	{
		char *messy = xasprintf(TURN "%s", (*row)[0]),
		     *clean = xasprintf(TURN "%s", (*row)[1]);
		struct scenario *got = parse(messy), *wanted = parse(clean);
		char *text = json_text(wanted->doc);

		assert_text(json_text(got->doc), text);
		scenario_free(got);
		scenario_free(wanted);
		free(text);
		free(messy);
		free(clean);
	}
}

TEST(mistakes_are_named_with_their_line)
{
	static const char *const rows[][3] = {
		{ TURN "request:\n" NBSP NBSP "a: 1", "f:3:", "no-break space" },
		{ TURN "request: {a: false" NBSP "}", "f:2:", "no-break space" },
		{ TURN "request:\n  a:\n    b:" NBSP "false", "f:4:", "no-break space" },
		{ "turns:\n– user: Hi", "f:2:", "long dash" },
		{ "turns：\n- user: Hi", "f:1:", "full-width" },
		{ "turns:\n- user: Hi\n  expect: {answer: “Hello”}", "f:3:", "curly quotes" },
		{ "about: 日本\nturns:\n- user: Fix bug #5", "f:3:", "cuts this text short" },
		{ "turns:\n- user: Issue #12 is back", "f:2:", "cuts this text short" },
		{ "turns:\n- user: What\n    does  #include do?", "f:3:", "cuts this text short" },
		{ TURN "system: #1 rule", "f:2:", "cuts this text short" },
		{ TURN "workspace:\n  a.css: color #fff", "f:3:", "cuts this text short" },
		{ "x-a: &a Fix #12\nturns: [user: *a]", "f:1:", "cuts this text short" },
		{ "messages:\n- role: user\n  content: 5 #a", "f:3:", "cuts this text short" },
		{ "turns:\n- user: “It’s ‘here’”", "f:2:", "curly quotes" },
		{ "turns:\n- user: ‘It’s here’", "f:2:", "curly quotes" },
		{ "system: |\n  Note:" NBSP "x\nturns:\n  - user: a\n   bad: 1",
		  "f:5:", "invalid YAML" },
		{ "system: |\n  Note：x\n bad: 1", "f:3:", "invalid YAML" },
		{ "system: 注意：a\nabout：b\n" TURN, "f:2:", "full-width" },
		{ "system: a:" NBSP "b\nturns:\n- user:" NBSP "a\n\n  tools: no",
		  "f:3:", "no-break" },
		{ TURN TOOL("default: no"), "f:2:", "write false" },
		{ TURN TOOL("type: integer, default: 010"), "f:2:", "plain number" },
		{ TURN TOOL("items: {maximum: 1_000}"), "f:2:", "plain number" },
		{ TURN "request: {a: {enable_thinking: no}}", "f:2:", "write false" },
		{ "messages: [role: user]\nstream: off", "f:2:", "write false" },
		{ "tools: [name: a]\nturns:\n- user: Hi\n  expect: {calls: [{name: a, arguments: "
		  "{b: yes}}]}",
		  "f:4:", "write true" },
		{ TURN "request: {a: None}", "f:2:", "write null" },
		{ TURN "request: {seed: 010}", "f:2:", "plain number" },
		{ TURN "request: {seed: 0x10}", "f:2:", "plain number" },
		{ TURN "request:\n  temperature: 0,6", "f:3:", "plain number" },
		{ TURN "request: {a: 1e999}", "f:2:", "plain number" },
		{ TURN "request: {enable_thinking:false}", "f:2:", "space after the colon" },
		{ TURN "request:\n  chat_template_kwargs:\n    a:false",
		  "f:3:", "must be a mapping" },
		{ TURN "max_steps: 010", "f:2:", "leading zeros" },
		{ TURN "context: [8,192]", "f:2:", "from 1k" },
		{ TURN "system: !include prompt.txt", "f:2:", "'!include' means nothing" },
		{ TURN "x-a: &a {}\nrequest:\n  <<: *a\n  <<: *a", "f:5:", "twice" },
		{ TURN "about: a\nabout: b", "f:3:", "on line 2 too" },
		{ TURN "---\n" TURN, "f:3:", "second document" },
		{ "{\"turns\": [\n{\"user\": \"a\\\"]\"},\n{\"usr\": 1}]}", "f:3:", "'user'?" },
		{ "{\"turns\": [],\n\"seed\": 1,\n\"seed\": 2}", "f:3:", "on line 2 too" },
		{ "{\"messages\": [1,\n]}", "f:1:", "comma follows the last" },
		{ "{\n“messages”: []}", "f:2:", "curly quotes" },
		{ "{\n" NBSP "\"messages\": []}", "f:2:", "no-break space" },
		{ "{\n// mine\n\"messages\": []}", "f:2:", "comment" },
		{ "{'messages': [{'role': 'user', 'content': <object>}]}", "f:1:", "json.dumps" },
		{ SAYING("a") "\n" SAYING("b"), "f:2:", "keep one" },
		{ "[{\"role\": \"user\"}]", "f:1:", "'messages' at its top" },
		{ "curl " URL " \\\n -d '" SAYING("'\"$TEXT\"'") "'", "f:2:", "'$TEXT'" },
		{ "curl " URL " -d @- <<EOF\n" SAYING("$TEXT") "\nEOF", "f:2:", "'$TEXT'" },
		{ "curl " URL " -d @- <<EOF\n{\n\"messages\": [,]}\nEOF", "f:3:", "comma" },
		{ "curl " URL " -d $'" SAYING("caf\\xe9") "'", "f:1:", "not UTF-8" },
		{ "curl " URL " -d '{\n\"messages\": [\n5]}'", "f:3:", "a message must be" },
		{ "curl " URL " -d '{\"prompt\": \"a\"}'", "f:1:", "no 'messages'" },
		{ "curl " URL "\n –d @body.json", "f:2:", "long dash" },
		{ "curl -d '" SAYING("a") "'\ncurl -d '" SAYING("b") "'",
		  "f:2:", "second request" },
	};

	EACH(row, rows)
	{
		struct error err;

		if (scenario_parse("f", (*row)[0], strlen((*row)[0]), &err))
			fail_msg("%s loads", (*row)[0]);
		assert_holds(err.message, (*row)[1]);
		assert_holds(err.message, (*row)[2]);
	}
}

TEST(another_programs_file_is_held_to_its_rules)
{
	static const struct {
		enum doc_reader reader;
		const char *text, *json; /* NULL if refused */
	} rows[] = {
		{ DOC_FOR_COMPOSE, "user: a b #2\nname: “Lab”",
		  "[{\"user\":\"a b\",\"name\":\"“Lab”\"}]" },
		{ DOC_FOR_COMPOSE, "a: !override [1]\n---\nb: 2", "[{\"a\":[1]},{\"b\":2}]" },
		{ DOC_FOR_COMPOSE, "a: 1\na: 2" },
		{ DOC_FOR_PYYAML, "a: 1\na: 2\n<<: {a: 4}\na: 3", "{\"a\":3}" },
		{ DOC_FOR_PYYAML, "<<: {a: 1}\n<<: {a: 2}", "{\"a\":2}" },
		{ DOC_FOR_PYYAML, "a: !include b" },
		{ DOC_FOR_PYYAML, "a: 1\n---\nb: 2" },
	};

	EACH(row, rows)
	{
		struct error err;
		cJSON *root = doc_parse_yaml(&(struct doc){ "f", &err, row->reader }, row->text,
		                             strlen(row->text));

		if (row->json)
			assert_json(root, row->json);
		else
			assert_null(root);
	}
}

TEST(commands_of_every_shell)
{
	static const char body[] = SAYING("it's \\\"$5\\\"!\\n😀");
	static const char *const pastes[] = {
		/* Chrome's three, and Firefox's. */
		"curl '" URL
		"' \\\n  --data-raw $'" SAYING("it\\'s \\\\\"$5\\\\\"\\u0021\\\\n😀") "'",
		"curl ^\"" URL
		"^\" ^\n  -H ^\"a: b^\" ^\n  --data-raw ^\"^{^\\^\"messages^\\^\":^[^{"
		"^\\^\"role^\\^\":^\\^\"user^\\^\",^\\^\"content^\\^\":^\\^\"it's ^\\^\\^\\^\"^$5"
		"^\\^\\^\\^\"^!^\\^\\n😀^\\^\"^}^]^}^\" ^\n  --insecure",
		"$session = New-Object Session\nInvoke-WebRequest -Uri \"" URL "\" `\n-Headers @{\n"
		"\"a\"=\"b\"\n} `\n-Body "
		"([System.Text.Encoding]::UTF8.GetBytes(\"{`\"messages`\":[{"
		"`\"role`\":`\"user`\",`\"content`\":`\"it's \\`\"`$5\\`\"!\\n$([char]55357)"
		"$([char]56832)`\"}]}\"))",
		"curl '" URL
		"' --data-raw $'" SAYING("it\\'s \\\\\"$5\\\\\"\\041\\\\n\\ud83d\\ude00") "'",

		"PS C:\\> curl.exe " URL " `\n>> -d '" SAYING("it''s \\\"$5\\\"!\\n😀") "'",
		"curl.exe " URL
		" -d '{\\\"messages\\\":[{\\\"role\\\":\\\"user\\\",\\\"content\\\":"
		"\\\"it''s \\\\\\\"$5\\\\\\\"!\\n😀\\\"}]}'",
		"C:\\Users\\me>curl " URL " ^\n -d \"{\"\"messages\"\":[{\"\"role\"\":\"\"user\"\","
		"\"\"content\"\":\"\"it's \\\\\\\"$5\\\\\\\"!\\n😀\"\"}]}\"",
		"$body = @'\n" SAYING("it's \\\"$5\\\"!\\n😀") "\n'@\n$r = irm " URL " -Body $body",
		"Look:\nroot@box:/# time Curl " URL " \\\n> -fsSd '{\n> \"messages\": [{\"role\": "
		"\"user\",\n> \"content\": \"it'\\''s \\\"$5\\\"!\\n😀\"}]}'",
		"# curl " URL " –d" NBSP "‘" SAYING("it's \\\"$5\\\"!\\n😀") "’",
	};

	EACH(paste, pastes)
	{
		struct scenario *s = parse(*paste);

		assert_text(json_text(s->doc), body);
		assert_string_equal(s->pasted_url, "http://box:8000/v1");
		scenario_free(s);
	}
	scenario_free(parse("C:\\>curl -d \"{\\\"messages\\\":[{\\\"role\\\":\\\"$a\\\"}]}\""));
	scenario_free(parse("curl -d '{\"model\":\"'$M'\",\"messages\":[{\"role\":\"$USER\"}]}'"));
}

#define STALL "{\"choices\":[{\"message\":{\"reasoning\":\"Let me\"},\"finish_reason\":\"stop\"}]}"
#define TEXT_FRAME "data: {\"choices\":[{\"delta\":{\"content\":\"Hello.\"}}]}"
#define LAST_FRAME "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}"
#define STREAM(lead, end) lead TEXT_FRAME end lead LAST_FRAME end lead "data: [DONE]" end

/* The modes of the replies, and then any complaint. */
static char *findings_in(const char *text)
{
	struct reply_reader reader = { text, strlen(text) };
	struct buf out = { 0 };

	for (struct reply reply = { 0 }; reply_reader_next(&reader, &reply); reply_release(&reply))
		buf_addf(&out, "%s ", mode_of(&reply, NULL));
	if (reader.broken_line && !reader.broken_amid_words)
		buf_addf(&out, "%d: %s ", reader.broken_line, reader.broken_why);
	buf_truncate(&out, out.len - 1);
	reply_reader_release(&reader);
	return buf_detach(&out);
}

TEST(replies_among_other_text)
{
	static const char *const rows[][2] = {
		{ STREAM("api-1  | ", "\n") STREAM("10:15:00 ", "\n"), "ok ok" },
		{ STREAM("b'", "\\n\\n'\n"), "ok" },
		{ STREAM("", " "), "ok" },
		{ "100  512 " STREAM("", "\n\n"), "ok" },
		{ "x " TEXT_FRAME "\n", "stream-cut" },
		{ "POST /v1/chat/completions \"HTTP/1.1 200 OK\"\nDEBUG: " STALL "\n",
		  "stop-in-thinking" },
		{ "POST /v1/chat/completions \"HTTP/1.1 500 Oops\"\nretrying\ngot " STALL,
		  "server-error stop-in-thinking" },
		{ "{'port': 1}\ngot " STALL, "stop-in-thinking" },
		{ "It has {\"choices\": [...]}, like " STALL, "stop-in-thinking" },
		{ STALL "\n  {\"choices\":[{\"mess\n" STALL,
		  "stop-in-thinking stop-in-thinking 2: it ends before its last bracket" },
		{ STALL "\n{“choices”:[]}", "stop-in-thinking 2: it has curly quotes" },
		{ TEXT_FRAME "\n" LAST_FRAME "\ndata:" NBSP "[DONE]\n",
		  "3: it has a no-break space" },
		{ "data: {\"choices\":[{\"delta\":{\"con\ntent\":\"a\"}}]}\n\n" LAST_FRAME,
		  "1: its lines are wrapped" },
		{ "{\"choices\":[{\"message\":{\"con\ntent\":\"a\"}}]}",
		  "1: its lines are wrapped" },
		{ "> {\n> \"choices\": []\n> }", "2: its lines start with '>'" },
		{ "{\n\033[34m\"choices\"\033[0m: []}", "2: it has a terminal's colour codes" },
		{ "{'choices': [{'message': ...}]}", "1: a part is left out at '...'" },
	};
	struct buf log = { 0 };

	EACH(row, rows)
	assert_text(findings_in((*row)[0]), (*row)[1]);

	/* Loggers cut long lines short, and each such line leaves brackets open. */
	add_times(&log, "DEBUG {\"prompt\": [{\"text\": \"cut he\n", 5000);
	buf_adds(&log, STALL);
	assert_text(findings_in(log.data), "stop-in-thinking");
	buf_release(&log);
}

TEST(a_runaway_regex_is_not_the_servers_fault)
{
	struct scenario *s =
		parse("workspace: {a: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!}\n"
	              "turns: [{user: Hi, expect: {files: {a: '^(a|aa)+$|!'}}}]");
	struct conversation c;
	struct buf undone = { 0 }, wrong = { 0 };

	conversation_init(&c, s, NULL, dialect_named("vllm"));
	expect_finish(&c.expectation, &c.workspace, "Done.", &undone, &wrong);
	assert_int_equal(undone.len, 0);
	assert_holds(buf_str(&wrong), "backtracks too much");
	buf_release(&wrong);
	conversation_release(&c);
	scenario_free(s);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(encodings),
		cmocka_unit_test(a_long_file_is_decoded_across_blocks),
		cmocka_unit_test(damaged_arguments),
		cmocka_unit_test(counts),
		cmocka_unit_test(lists_of_quantities),
		cmocka_unit_test(wrappings),
		cmocka_unit_test(scenarios_that_mean_the_same),
		cmocka_unit_test(mistakes_are_named_with_their_line),
		cmocka_unit_test(another_programs_file_is_held_to_its_rules),
		cmocka_unit_test(commands_of_every_shell),
		cmocka_unit_test(replies_among_other_text),
		cmocka_unit_test(a_runaway_regex_is_not_the_servers_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
