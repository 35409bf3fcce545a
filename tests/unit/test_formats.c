/* JSON and YAML, as they are read and written. */
#include "fixture.h"

#include "input/doc.h"

static cJSON *parse(const char *text, enum json_rules rules)
{
	return json_parse(text, strlen(text), rules, NULL);
}

TEST(json_round_trips_exactly)
{
	static const char *const texts[] = {
		"\"a\\u0000b\"",
		"\"é日😀\\n\\\"\\\\\\u001b\\u009b\"",
		"9007199254740991",
		"18446744073709551615",
		"[-9223372036854775808,1000000000000000]",
		"0.30000000000000004",
		"1e+300",
		"{\"a\":[],\"A\":{},\"\":[null,true]}",
	};

	EACH(text, texts)
	assert_json(parse(*text, JSON_STRICT), *text);
}

TEST(json_surrogates)
{
	assert_json(parse("\"\\ud83d\\ude00\"", JSON_STRICT), "\"😀\"");

	cJSON *lone = parse("\"a\\ud83dz\"", JSON_STRICT);

	assert_string_equal(lone->valuestring, "a\xED\xA0\xBDz");
	assert_json(lone, "\"a\uFFFDz\"");

	cJSON *request = parse("{\"a\":[\"\\ude00\\ud83d\"]}", JSON_STRICT);

	json_mark_verbatim(request);
	assert_json(json_copy(request), "{\"a\":[\"\\ude00\\ud83d\"]}");
	cJSON_Delete(request);
}

TEST(json_strictness)
{
	static const char *const never[] = {
		"",      "007",  "1.",          "+1",
		"-",     "[1,]", "{\"a\":1,}",  "{} x",
		"{}{}",  "'a'",  "\"\\uZZZZ\"", "\"\\x\"",
		"\"a\\", "tru",  "[1",          "{12345678901234567890:1}",
	};

	EACH(text, never)
	{
		if (parse(*text, JSON_STRICT) || parse(*text, JSON_LENIENT))
			fail_msg("accepted %s", *text);
	}
	assert_null(parse("[NaN]", JSON_STRICT));
	assert_null(parse("\"a\nb\"", JSON_STRICT));
	assert_json(parse("[NaN,-Infinity,\"a\nb\"]", JSON_LENIENT), "[null,null,\"a\\nb\"]");
}

TEST(json_depth)
{
	for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
		struct buf text = { 0 };

		add_times(&text, "{\"a\":", depth);
		buf_addc(&text, '1');
		add_times(&text, "}", depth);

		cJSON *node = parse(text.data, JSON_STRICT);

		assert_int_equal(json_equal(node, node), depth == JSON_MAX_DEPTH);
		assert_int_equal(json_extent(text.data, text.len), text.len);
		cJSON_Delete(node);
		buf_release(&text);
	}
}

TEST(json_extent_passes_leading_space)
{
	assert_int_equal(json_extent(" \n[1] x", 7), 5);
	assert_int_equal(json_extent(" {\"a\":", 6), 0);
	assert_int_equal(json_extent("  ", 2), 0);
}

TEST(yaml_values)
{
	static const char *const rows[][2] = {
		{ "", "null" },
		{ "[1, '1', !!str 1, 1.10, 007, no, true, ~]",
		  "[1,\"1\",\"1\",1.10,\"007\",\"no\",true,null]" },
		{ "[.5, +1, 12345678901234567890]", "[0.5,1,12345678901234567890]" },
		{ "\"a\\0b\"", "\"a\\u0000b\"" },
		{ "[&a {x: 1}, *a]", "[{\"x\":1},{\"x\":1}]" },
		{ "{<<: [{x: 1, y: 1}, {y: 2, z: 2}], x: 0}", "{\"x\":0,\"y\":1,\"z\":2}" },
		{ "'<<': 1", "{\"<<\":1}" },
		{ "---\na: |\n  x\n---\n", "{\"a\":\"x\\n\"}" },
	};

	EACH(row, rows)
	assert_json(yaml((*row)[0]), (*row)[1]);
}

static void assert_refused(const char *text, const char *place, const char *remedy)
{
	struct error err;

	assert_null(doc_parse_yaml(&(struct doc){ "f", &err }, text, strlen(text)));
	assert_holds(err.message, place);
	assert_holds(err.message, remedy);
}

TEST(yaml_errors)
{
	assert_refused("a: 1\nb: 2\na: 3", "f:3:", "on line 1 too");
	assert_refused("a: 1\nb: &x [*x]", "f:2:", "no complete anchor");
	assert_refused("a: 1\n---\nb: 2", "f:3:", "second document");
	assert_refused("a:\n\tb: 1", "f:2:", "not tabs");
	assert_refused("a: 1\nb: \"\\d\"", "f:2:", "single quotes");
	assert_refused("a: 1\nb: \xFF", "f:2:", "UTF-8");
	assert_refused("a: 1\n<<: 2", "f:2:", "must be a mapping");
}

TEST(yaml_limits)
{
	struct buf text = { 0 };

	add_times(&text, "[", 50000);
	assert_refused(text.data, "f:1:", "64 levels");
	buf_truncate(&text, 0);
	buf_adds(&text, "- &a0 x\n");
	for (int i = 0; i < 40; i++)
		buf_addf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
	assert_refused(text.data, "f:", "aliases expanded");
	buf_release(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_round_trips_exactly),
		cmocka_unit_test(json_surrogates),
		cmocka_unit_test(json_strictness),
		cmocka_unit_test(json_depth),
		cmocka_unit_test(json_extent_passes_leading_space),
		cmocka_unit_test(yaml_values),
		cmocka_unit_test(yaml_errors),
		cmocka_unit_test(yaml_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
