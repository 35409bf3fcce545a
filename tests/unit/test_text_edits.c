/* Edits of YAML and of .env files, which must read back as meant and keep what is around them. */
#include "base/rng.h"
#include "fixture.h"
#include "input/dotenv.h"
#include "patch/compose_project.h"
#include "patch/yaml_edit.h"

#define HEAD "# Größe\nfirst: 'é'  # stays\nlist:"
#define TAIL "\n# stays too\nlast: 1\n"

static const char *const lists[] = {
	"\n  - a  # one\n\n  # two\n  - \"b\\tc\"\n  - 'd''e'\n  - f",
	" &name !!seq\n- a\n-\n  b\n- &x c\n- >-\n  d e\n  f\n- |\n  g\n    h\n\n  i",
	" [a, 'b',\"c\" , d e]",
	" [\n    a, b,  # one\n    c,\n    # two\n    d\n  ]",
	" [\n  \"a\",\n  \"b\n   c\",\n  ]",
	" []",
};

static char *random_text(struct rng *rng)
{
	static const char *const pieces[] = { "a", "--b", " ", " ",  "\n", "'",  "\"", "#",
		                              ":", "1",   "é", "\\", ",",  "{}", "no", "$" };
	struct buf text = { 0 };

	for (uint64_t left = rng_below(rng, 6); left; left--)
		buf_adds(&text, pieces[rng_below(rng, ARRAY_LEN(pieces))]);
	return buf_detach(&text);
}

static void edit_both(struct yaml_text *y, cJSON *expected, struct rng *rng)
{
	size_t list = yaml_get(y, y->nodes->first, "list"), count = y->nodes[list].count;
	uint64_t kind = count ? rng_below(rng, 3) : 0, index = rng_below(rng, count + !kind);
	char *value = random_text(rng);
	bool is_done = kind == 0   ? yaml_insert(y, list, index, NULL, value)
	               : kind == 1 ? yaml_set(y, yaml_child(y, list, index), value)
	                           : yaml_remove(y, yaml_child(y, list, index));

	if (!is_done)
		fail_msg("edit %d of item %d to '%s' in:\n%s", (int)kind, (int)index, value,
		         y->text.data);
	if (kind < 2)
		json_push(expected, json_new_string(value));
	if (kind)
		cJSON_DeleteItemFromArray(expected, (int)index);
	/* Those that follow it move behind it. */
	for (size_t i = index + kind; kind < 2 && i < count; i++)
		json_push(expected, cJSON_DetachItemFromArray(expected, (int)index));
	free(value);
}

TEST(any_edits_of_a_list_read_back_and_keep_the_rest)
{
	struct rng rng = { 1 };

	for (size_t round = 0; round < 3000; round++) {
		char *text = xasprintf(HEAD "%s" TAIL, lists[round % ARRAY_LEN(lists)]);
		cJSON *expected = yaml(text);
		struct yaml_text y = { 0 };

		assert_true(yaml_text_set(&y, text));
		for (int step = 0; step < 6; step++) {
			xreplace(&text, y.text.data);
			edit_both(&y, json_get(expected, "list"), &rng);

			cJSON *got = yaml(y.text.data);

			if (!json_equal(got, expected) || !text_starts(y.text.data, HEAD) ||
			    !text_ends(y.text.data, TAIL))
				fail_msg("%s\nbecame\n%s\nfor %s", text, y.text.data,
				         json_text(expected));
			cJSON_Delete(got);
		}
		yaml_text_release(&y);
		cJSON_Delete(expected);
		free(text);
	}
}

TEST(damaged_yaml_is_refused_or_has_its_nodes_within_it)
{
	struct rng rng = { 2 };
	struct yaml_text y = { 0 };

	for (size_t round = 0; round < 20000; round++) {
		char *text = xasprintf(HEAD "%s" TAIL, lists[round % ARRAY_LEN(lists)]);

		for (int i = 0; i < 2; i++)
			text[rng_below(&rng, strlen(text))] =
				"-:[]{}&*!?|\"\n #"[rng_below(&rng, 15)];
		if (!yaml_text_set(&y, text))
			assert_int_equal(y.nodes->first, 0);
		for (size_t i = 1; y.nodes->first && i < y.count; i++)
			assert_true(y.nodes[i].start <= y.nodes[i].end &&
			            y.nodes[i].end <= y.text.len);
		free(text);
	}
	yaml_text_release(&y);
}

TEST(members_are_found_through_merges_even_in_a_circle)
{
	struct yaml_text y = { 0 };

	yaml_text_set(&y, "a: &a {k: 1, <<: *a}\nb: &b {k: 2, l: 3}\nc: {<<: [*b, *a], m: *b}");

	size_t c = yaml_get(&y, 1, "c");

	assert_string_equal(yaml_value(&y, yaml_get(&y, c, "k")), "2");
	assert_int_equal(yaml_get(&y, c, "m"), yaml_get(&y, 1, "b"));
	assert_int_equal(yaml_get(&y, c, "none"), 0);
	yaml_text_release(&y);
}

TEST(any_value_of_a_variable_reads_back)
{
	static const char *const olds[] = { "", "A=x\n", "export A = 'x y' # c\n", "A=\"x\ny\"\n",
		                            "A=1\nA=x y\n" };
	struct rng rng = { 3 };

	for (size_t round = 0; round < 3000; round++) {
		char *old = xasprintf("# A=0\n%sB=2", olds[round % ARRAY_LEN(olds)]);
		char *plain = random_text(&rng), *value = compose_escape(plain);
		char *text = dotenv_with(old, "A", value);

		assert_text(dotenv_get(text, "A"), value);
		assert_text(dotenv_get(text, "B"), "2");
		assert_text(dotenv_with(old, "A", NULL), "# A=0\nB=2");
		free(old);
		free(plain);
		free(value);
		free(text);
	}
}

TEST(a_value_keeps_the_variables_that_it_does_not_concern)
{
	static const struct {
		const char *written, *value, *expected;
	} rows[] = {
		{ "-a ${QD_A:-2} -b ${QD_B:-2}", "-a 2 -b 3", "-a ${QD_A:-2} -b ${QD_B:-3}" },
		{ "-a ${QD_A:-2} -b ${QD_B:-2}", "-b 2", "-b ${QD_B:-2}" },
		{ "x:v${QD_A:-1}-gpu", "x:v12-gpu", "x:v${QD_A:-12}-gpu" },
		{ "m $QD_A --x -y", "m -y", "m $QD_A -y" },
		{ "echo $$HOME", "echo $HOME $1", "echo $$HOME $$1" },
		{ "${QD_A:-}", "0", "${QD_A:-0}" },
	};
	struct compose_project p = { .folder = "/nonexistent" };

	EACH(row, rows)
	assert_text(compose_respell(&p, row->written, row->value), row->expected);
	draft_release(&p.draft);
}

TEST(json_keeps_its_blanks)
{
	assert_text(json_respaced("{ \"a\": true }", "{\"a\":false,\"b\":1}"),
	            "{ \"a\": false, \"b\": 1 }");
	assert_text(json_respaced("{\"a\":1,\"b\":2}", "{\"b\":2}"), "{\"b\":2}");
	assert_null(json_respaced("fp8", "{}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_edits_of_a_list_read_back_and_keep_the_rest),
		cmocka_unit_test(damaged_yaml_is_refused_or_has_its_nodes_within_it),
		cmocka_unit_test(members_are_found_through_merges_even_in_a_circle),
		cmocka_unit_test(any_value_of_a_variable_reads_back),
		cmocka_unit_test(a_value_keeps_the_variables_that_it_does_not_concern),
		cmocka_unit_test(json_keeps_its_blanks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
