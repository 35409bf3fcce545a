/* The fuzz targets without a fuzzer: on the kept inputs, and on seeded mutations of real files. */
#include "fixture.h"

#include <glob.h>
#include <stdio.h>

#include "../fuzz/fuzz.h"
#include "base/file.h"

#define CAPTURES "tests/data/captures/*/*.*"
#define ROUTE_CAPTURES "tests/data/captures/routes/*/*/*"

static const char *current_path;

static void show_input(const struct buf *input)
{
	fprintf(stderr, "the input, from %s:\n", current_path);
	fwrite(input->data, 1, input->len, stderr);
}

static struct buf read_bytes(const char *path)
{
	FILE *file = fopen(path, "rb");
	struct buf bytes = { 0 };
	char block[4096];

	assert_non_null(file);
	while (!feof(file) && !ferror(file))
		buf_add(&bytes, block, fread(block, 1, sizeof(block), file));
	fclose(file);
	return bytes;
}

/* Each file as it is, and then with ever more damage. */
static void try_files(const char *name, const char *pattern, int mutations)
{
	const struct fuzz_target *target = fuzz_targets;
	glob_t found;

	while (!text_equal(target->name, name))
		target++;
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct rng rng = { text_hash(current_path = found.gl_pathv[i]) };
		struct buf text = read_bytes(current_path);

		for (int round = 0; round <= mutations; round++) {
			fuzz_run(target, text.data, text.len);
			if (round % 2 || !mutate_value(&text, &rng))
				mutate_bytes(&text, &rng);
		}
		buf_release(&text);
	}
	globfree(&found);
}

TEST(kept_inputs)
{
	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		char *pattern = xasprintf("tests/fuzz/inputs/%s/*", target->name);

		try_files(target->name, pattern, 5);
		free(pattern);
	}
}

TEST(any_chunking_of_a_damaged_capture_gives_the_same_finding)
{
	try_files("sse", "tests/data/captures/*/*.sse", 1);
	try_files("reply", CAPTURES, 8);
	try_files("reply", ROUTE_CAPTURES, 4);
}

TEST(damaged_captures_can_be_joined)
{
	try_files("join", "tests/data/captures/routes/*/*/[eh]*-[ac]*", 3);
	try_files("join", "tests/data/captures/*/healthy-*", 3);
}

TEST(damaged_captures_can_be_pasted)
{
	try_files("paste", CAPTURES, 3);
	try_files("paste", "tests/data/pasted/*", 8);
	try_files("paste", ROUTE_CAPTURES, 2);
}

TEST(a_damaged_scenario_is_refused_or_can_be_played)
{
	try_files("scenario", "scenarios/*.yaml", 5);
	try_files("scenario", "tests/data/pasted/request.*", 8);
	try_files("scenario", "tests/data/captures/request*.json", 5);
	try_files("scenario", "tests/fuzz/inputs/translate/*", 5);
}

TEST(a_damaged_launch_file_is_refused_or_read)
{
	try_files("launch_file", "tests/data/launch/*.*", 8);
}

TEST(a_damaged_log_of_an_agent_is_read_as_far_as_it_can_be)
{
	try_files("agent_log", "tests/data/agents/*.json*", 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kept_inputs),
		cmocka_unit_test(a_damaged_log_of_an_agent_is_read_as_far_as_it_can_be),
		cmocka_unit_test(any_chunking_of_a_damaged_capture_gives_the_same_finding),
		cmocka_unit_test(damaged_captures_can_be_joined),
		cmocka_unit_test(damaged_captures_can_be_pasted),
		cmocka_unit_test(a_damaged_scenario_is_refused_or_can_be_played),
		cmocka_unit_test(a_damaged_launch_file_is_refused_or_read),
	};

	fuzz_on_failure = show_input;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
