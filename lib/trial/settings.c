#include "trial/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"

enum { KEY_MAX_BYTES = 200 };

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
	json_set_number(json, "timeout", s->patience.first_seconds);
	json_set_number(json, "idle_timeout", s->patience.idle_seconds);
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
		.no_abort = json_true(json, "no_abort"),
		.save_all = json_true(json, "save_all"),
		.fail_on = fail_on ? mode_set_from_json(fail_on) : MODES_FAILING,
		.patience = { json_number(json, "timeout", 0),
		              json_number(json, "idle_timeout", 0) },
	};
}

void settings_release(struct settings *s)
{
	cJSON_Delete(s->set);
	s->set = NULL;
}

/* As a string, Python's False would switch a thing on, and .5 would be ignored or refused. */
static cJSON *parse_value(const char *text)
{
	char *leading_zero = xasprintf("0%s", text);
	const char *json = *text == '.' ? leading_zero : text;

	if (text_is_one_of(text, "True TRUE False FALSE"))
		json = *text == 'T' ? "true" : "false";

	cJSON *value = json_parse(json, strlen(json), JSON_STRICT, NULL);

	free(leading_zero);
	return value || (*text && strchr("{[", *text)) ? value : json_new_string(text);
}

void patch_hide_secrets(const cJSON *patch)
{
	json_foreach(member, patch) {
		if (member->string && secret_is_named(member->string))
			secret_add(cJSON_GetStringValue(member));
		patch_hide_secrets(member);
	}
}

int patch_assign(cJSON *patch, const char *assignment, struct error *err)
{
	const char *key = assignment, *equals = strchr(assignment, '=');
	size_t len = equals ? (size_t)(equals - assignment) : 0;

	text_trim(&key, &len);
	if (!len || len > KEY_MAX_BYTES || *key == '.' || key[len - 1] == '.' ||
	    text_find(key, len, ".."))
		return error_input(err, "'%s' is not KEY=VALUE, as in temperature=0.6", assignment);

	cJSON *value = parse_value(equals + 1);

	if (!value)
		return error_input(err,
		                   "the value in '%s' is not valid JSON; put it in single quotes, "
		                   "so that the shell keeps its double ones",
		                   assignment);

	char *path = xstrndup(key, len);

	if (secret_is_named(path))
		secret_add(cJSON_GetStringValue(value));
	patch_hide_secrets(value);
	json_set_path(patch, path, value);
	free(path);
	return 0;
}

static void add_assignments(const cJSON *patch, const char *prefix, struct strlist *out)
{
	json_foreach(member, patch) {
		char *path = xasprintf("%s%s%s", prefix, *prefix ? "." : "", member->string);
		cJSON *reread = cJSON_IsString(member) ? parse_value(member->valuestring) : NULL;
		char *text = json_equal(reread, member) ? xstrdup(member->valuestring)
		                                        : json_text(member);

		if (cJSON_IsObject(member) && member->child)
			add_assignments(member, path, out);
		else
			strlist_take(out, xasprintf("%s=%s", path, text));
		cJSON_Delete(reread);
		free(text);
		free(path);
	}
}

void patch_assignments(const cJSON *patch, struct strlist *out)
{
	add_assignments(patch, "", out);
}
