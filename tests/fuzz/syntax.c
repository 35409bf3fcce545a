/* Any bytes, read as JSON, as each shell's words and as a file of text. */
#include "fuzz.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/pasted.h"
#include "input/shell.h"
#include "input/text_file.h"

/* cJSON takes whatever the guard lets through, or else json_parse() ends the program. */
static void check_json(const struct buf *input)
{
	char *text = memcpy(xmalloc(input->len), input->data, input->len);
	struct json_error problem;
	struct paste_error mistake;
	cJSON *strict = json_parse(text, input->len, JSON_STRICT, NULL);
	cJSON *lenient = json_parse_with_lines(text, input->len, &problem);

	REQUIRE(lenient || (!strict && problem.why && problem.offset <= input->len));
	if (strict)
		require_same_json("the lenient reading", strict, lenient);
	if (lenient)
		require_json_round_trip(lenient);
	if (lenient && is_among(*text, "{["))
		REQUIRE(pasted_scan_json(input->data, input->len, &mistake) ==
		        json_extent(text, input->len));
	if (!lenient)
		REQUIRE(pasted_explain_json(input->data, input->len, &problem).offset <=
		        input->len);
	cJSON_Delete(strict);
	cJSON_Delete(lenient);
	free(text);
}

static void check_words(const char *text, const char *(*read)(const char *, struct shell_text *))
{
	const char *end = text + strlen(text);

	for (const char *p = text, *next; p && p < end; p = next ? next + 1 : NULL) {
		struct shell_text word = { 0 };

		next = read(p, &word);
		REQUIRE(!next || (next >= p && next <= end));
		for (size_t i = 0; i < word.variable_count; i++)
			REQUIRE(word.variables[i] >= p && word.variables[i] < end);
		shell_windows_unescape(&word.value);
		buf_release(&word.value);
	}
}

static void check_script(const char *text)
{
	struct script script = script_read(text);

	for (size_t i = 1; i < script.count; i++)
		REQUIRE(script.tokens[i].start >= script.tokens[i - 1].end);
	REQUIRE(script.tokens[script.count - 1].kind == TOKEN_BREAK &&
	        script.tokens[script.count - 1].end == strlen(text));
	script_release(&script);
	for (const char *line = text; *line; line = shell_past_line(line))
		REQUIRE(shell_past_line(line) >= shell_next_line(line));
}

/* Whatever follows a mark of UTF-16 or UTF-32 becomes valid UTF-8. */
static void check_decoding(const struct buf *input)
{
	struct buf bytes = { 0 }, text = { 0 };

	buf_adds(&bytes, "\xFF\xFE");
	buf_add(&bytes, input->data, input->len);
	fuzz_write("text", bytes.data, bytes.len);
	REQUIRE(file_read_text("text", &text, &(struct error){ 0 }) == 0);
	REQUIRE(!encoding_fault(text.data, text.len));
	buf_release(&bytes);
	buf_release(&text);
}

void fuzz_syntax(const struct buf *input)
{
	check_json(input);
	check_words(input->data, shell_posix_word);
	check_words(input->data, shell_powershell_word);
	check_words(input->data, shell_cmd_word);
	check_script(input->data);
	check_decoding(input);
}
