/* The details of reading JSON and event streams. test_formats.c has JSON's round trips. */
#include <string.h>

#include "fixture.h"
#include "http/sse.h"

TEST(errors_name_the_first_fault)
{
	static const struct {
		const char *text, *why;
		size_t offset;
	} rows[] = {
		{ "{\"a\": [1, 2", "it ends before its last bracket", 11 },
		{ "{\"a\": \"b", "a string is never closed", 8 },
		{ "{\"a\": \"b\\", "a string is never closed", 8 },
		{ "{\"a\": \"\\d\"}", "a string has an invalid escape", 7 },
		{ "{\"a\": \"\\u12g4\"}", "a string has an invalid escape", 7 },
		{ "{\"a\": \"\t\"}", "a string has an unescaped control character", 7 },
		{ "{\"a\": \x01}", "it holds a control character", 6 },
		{ "{\"a\": 1.}", "a number is malformed", 6 },
		{ "{a: 1}", "a key is not in quotes", 1 },
		{ "{\"a\" 1}", "a value, comma or quote is missing or misplaced", 5 },
		{ "[1 2, \"b", "a value, comma or quote is missing or misplaced", 3 },
		{ "[1}", "a value, comma or quote is missing or misplaced", 2 },
		{ "[\"\\u0000\", True]", "a value, comma or quote is missing or misplaced", 11 },
		{ "{}}", "more text follows the value", 2 },
	};

	EACH(row, rows)
	{
		struct json_error problem;

		assert_null(json_parse(row->text, strlen(row->text), JSON_STRICT, &problem));
		assert_string_equal(problem.why, row->why);
		assert_int_equal(problem.offset, row->offset);
	}
}

TEST(escapes_and_numbers)
{
	static const char text[] = "[\"\\b\\f\\/\\ud83d\\u0041\\ude00\", -12, 25e-1, 3000000000]";
	cJSON *array = json_parse(text, strlen(text), JSON_STRICT, NULL);

	assert_string_equal(json_at(array, "0")->valuestring, "\b\f/\xED\xA0\xBD"
	                                                      "A\xED\xB8\x80");
	assert_true(json_at(array, "1")->valuedouble == -12);
	assert_true(json_at(array, "2")->valuedouble == 2.5);
	assert_true(json_last(array)->valuedouble == 3e9);
	cJSON_Delete(array);
}

TEST(notes_survive_copying_and_leave_values_alone)
{
	static const char text[] = "{\"a\nb\":\n7,\n\"c\": [\n12345678901234567890]}";
	cJSON *root = json_parse_with_lines(text, strlen(text), NULL), *copy = json_copy(root);

	assert_int_equal(json_line(json_get(copy, "a\nb")), 1);
	assert_int_equal(json_line(json_get(copy, "c")), 4);
	assert_int_equal(json_line(json_at(copy, "c.0")), 5);
	json_wrap(json_get(copy, "a\nb"), NULL);
	assert_json(copy, "{\"a\\nb\":[7],\"c\":[12345678901234567890]}");
	cJSON_Delete(root);
	root = json_parse("7", 1, JSON_STRICT, NULL);
	assert_int_equal(json_line(root), 0);
	cJSON_Delete(root);
}

TEST(patches_apply_in_order)
{
	static const char *const rows[][3] = {
		{ "{\"a\":1,\"b\":2}", "{\"c\":3,\"a\":4}", "{\"a\":4,\"b\":2,\"c\":3}" },
		{ "{}", "{\"a\":1,\"a\":2,\"b\":null}", "{\"a\":2}" },
		{ "{\"a\":1,\"b\":2}", "{\"a\":null,\"a\":3}", "{\"b\":2,\"a\":3}" },
		{ "{\"a\":1}", "{\"a\":{\"b\":null,\"c\":[null]}}", "{\"a\":{\"c\":[null]}}" },
		{ "{\"a\":{\"b\":1}}", "{\"a\":{\"c\":2}}", "{\"a\":{\"b\":1,\"c\":2}}" },
	};

	EACH(row, rows)
	{
		cJSON *into = json_parse((*row)[0], strlen((*row)[0]), JSON_STRICT, NULL);
		cJSON *patch = json_parse((*row)[1], strlen((*row)[1]), JSON_STRICT, NULL);

		json_patch(into, patch);
		assert_text(json_text(into), (*row)[2]);
		cJSON_Delete(into);
		cJSON_Delete(patch);
	}
}

TEST(event_lines_of_any_length_and_ending)
{
	static const char *const endings[] = { "\n", "\r", "\r\n" };

	EACH(ending, endings)
	{
		struct buf stream = { 0 };
		struct sse_reader reader = { 0 };
		struct sse_line line;
		size_t count = 0;

		for (size_t size = 0; size < 1100; size++) {
			add_times(&stream, "x", size);
			buf_adds(&stream, *ending);
		}

		const char *bytes = stream.data;

		for (size_t len = stream.len; sse_next(&reader, &bytes, &len, &line); count++)
			assert_int_equal(line.len, count);
		assert_int_equal(count, 1100);
		sse_release(&reader);
		buf_release(&stream);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(errors_name_the_first_fault),
		cmocka_unit_test(escapes_and_numbers),
		cmocka_unit_test(notes_survive_copying_and_leave_values_alone),
		cmocka_unit_test(patches_apply_in_order),
		cmocka_unit_test(event_lines_of_any_length_and_ending),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
