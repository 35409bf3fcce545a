/* run.json as a struct. */
#include "fixture.h"

#include "store/rundir.h"

static cJSON *read_and_write(const cJSON *json)
{
	struct manifest manifest = { 0 };

	record_read(map_manifest, &manifest, json);

	cJSON *written = record_write(map_manifest, &manifest);

	record_release(map_manifest, &manifest);
	return written;
}

TEST(what_the_first_release_stored_gains_and_loses_nothing)
{
	static const char *const kinds[] = { "run", "gate", "sweep", "bisect", "watch" };

	EACH(kind, kinds)
	{
		char *folder = xasprintf("tests/data/format-1/%s", *kind);
		cJSON *stored = stored_json(folder, "run.json", &(struct error){ 0 });
		cJSON *written = read_and_write(stored);

		assert_true(json_equal(written, stored));
		cJSON_Delete(written);
		cJSON_Delete(stored);
		free(folder);
	}
}

TEST(a_value_of_the_wrong_type_counts_as_absent)
{
	cJSON *odd = yaml("{command: bisect, launcher: 5, launches: {a: 1}, scenarios: [7], "
	                  "settings: {trials: many, set: [1]}, gate: [], stopped: done, "
	                  "flags: [{edits: x}], result: {fixes: [[]], unrunnable: {a: 1}}}");
	cJSON *bare =
		yaml("{command: bisect, scenarios: [{}], flags: [{}], result: {fixes: [{}]}}");
	cJSON *from_odd = read_and_write(odd), *from_bare = read_and_write(bare);

	assert_true(json_equal(from_odd, from_bare));
	cJSON_Delete(from_odd);
	cJSON_Delete(from_bare);
	cJSON_Delete(odd);
	cJSON_Delete(bare);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_the_first_release_stored_gains_and_loses_nothing),
		cmocka_unit_test(a_value_of_the_wrong_type_counts_as_absent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
