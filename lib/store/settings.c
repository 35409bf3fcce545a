#include "store/settings.h"

cJSON *settings_to_json(const struct settings *s)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "trials", s->trials);
	json_set_integer(json, "concurrency", s->concurrency);
	json_set(json, "set", json_copy(s->set));
	if (s->seed >= 0)
		json_set_integer(json, "seed", s->seed);
	json_set_bool(json, "no_abort", s->no_abort);
	json_set_bool(json, "save_all", s->save_all);
	if (s->fail_on != MODES_FAILING)
		json_set(json, "fail_on", mode_set_to_json(s->fail_on));
	if (s->nudges)
		json_set_integer(json, "nudges", s->nudges);
	json_set_number(json, "timeout", s->timeouts.first_seconds);
	json_set_number(json, "idle_timeout", s->timeouts.idle_seconds);
	return json;
}

static int64_t clamped(const cJSON *json, const char *key, int64_t most)
{
	return MIN(MAX(json_integer(json, key, 1), 1), most);
}

void settings_from_json(struct settings *s, const cJSON *json)
{
	const cJSON *fail_on = json_array(json, "fail_on"), *set = json_get(json, "set");

	*s = (struct settings){
		.trials = clamped(json, "trials", TRIALS_MAX),
		.concurrency = clamped(json, "concurrency", CONCURRENCY_MAX),
		.set = cJSON_IsObject(set) ? json_copy(set) : json_new_object(),
		.seed = json_integer(json, "seed", -1),
		.nudges = MIN(MAX(json_integer(json, "nudges", 0), 0), NUDGES_MAX),
		.no_abort = json_true(json, "no_abort"),
		.save_all = json_true(json, "save_all"),
		.fail_on = fail_on ? mode_set_from_json(fail_on) : MODES_FAILING,
		.timeouts = { json_number(json, "timeout", 0),
		              json_number(json, "idle_timeout", 0) },
	};
}

void settings_release(struct settings *s)
{
	cJSON_Delete(s->set);
	s->set = NULL;
}
