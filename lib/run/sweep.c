#include "run/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"

enum { NAME_MAX_BYTES = 200 };

/* These flags name something that the setup has: on is as it stands, and off is their flip. */
static const char removable_flags[] = "spec patches chunked-prefill";

int sweep_read_axis(const char *text, char **key, struct strlist *values, struct error *err)
{
	const char *name = text, *p = strchr(text, '=');
	size_t len = p ? (size_t)(p - text) : 0;

	text_trim(&name, &len);
	*key = xstrndup(name, len);
	while (p && *p) {
		const char *value = text_skip_space(p + 1);

		p = value +
		    (*value && strchr("{[\"", *value) ? json_extent(value, strlen(value)) : 0);
		p += strcspn(p, ",");
		len = (size_t)(p - value);
		text_trim(&value, &len);

		char *copy = xstrndup(value, len);
		bool repeats = strlist_has(values, copy);

		strlist_take(values, copy);
		if (!len || repeats)
			return error_input(err, "'%s' has %s value", text,
			                   len ? "a repeated" : "an empty");
	}
	return **key ? 0
	             : error_input(err, "'%s' is not KEY=A,B,C, as in temperature=0.6,1.0", text);
}

/* The flag that a key names, in either spelling; or NULL for a plain request field. To be freed. */
static char *flag_named(const char *key, const struct flag_list *defined)
{
	struct buf name = { 0 };

	buf_adds(&name, key);
	buf_replace(&name, "_", "-");
	if (flag_info(name.data) || flag_find(defined, name.data))
		return name.data;
	buf_release(&name);
	return NULL;
}

static int work_out(struct flag *flag, const char *key, const char *value,
                    const struct flag_list *defined, const struct scene *scene, struct error *err)
{
	flag->name = flag_named(key, defined);

	const struct flag *own = flag_find(defined, flag->name);
	bool removable = !own && text_is_one_of(flag->name, removable_flags);
	bool flipped = text_equal(value, "flipped") || text_equal(value, own         ? "on"
	                                                                 : removable ? "off"
	                                                                             : NULL);

	if (text_equal(value, "current") || text_equal(value, own         ? "off"
	                                                      : removable ? "on"
	                                                                  : NULL))
		return 0;
	if (!flag->name && text_is_one_of(key, "concurrency trials"))
		return error_input(err,
		                   "'%s' is an option of the run, not a request field; make a run "
		                   "for each value, and compare them with report",
		                   key);
	if (!flag->name || (text_equal(value, "null") && flag_info(flag->name) &&
	                    flag_info(flag->name)->per_request)) {
		char *text = xasprintf("request:%s=%s", key, value), *edit = edit_parse(text, err);

		free(text);
		if (edit)
			strlist_take(&flag->edits, edit);
		return edit ? 0 : -1;
	}
	if (own && !flipped)
		return error_input(err, "'%s' is defined by you, so its values are on and off",
		                   key);
	if (!own && flipped && flag_info(flag->name)->needs_value)
		return error_input(err, "'%s' has no flip of its own; name its values", key);
	if (own)
		strlist_extend(&flag->edits, &own->edits);
	flag->value = flipped ? NULL : xstrdup(value);
	flag_resolve(flag, &scene->flag_context);
	/* A value that holds already is as good a point of the sweep as any. */
	return flag->untested && (flipped || !flag->holds_already)
	               ? error_input(err, "%s=%s cannot be tried: %s", key, value, flag->untested)
	               : 0;
}

static cJSON *extended(const cJSON *config, const char *key, const char *value,
                       const struct strlist *edits)
{
	cJSON *copy = json_copy(config);
	struct buf name = { 0 };

	buf_adds(&name, json_string_or(config, "name", ""));
	buf_addf(&name, "%s%s=%s", name.len ? " " : "", key, value);
	secret_redact(&name);
	if (name.len > NAME_MAX_BYTES) {
		unsigned hash = (unsigned)(text_hash(name.data) >> 32);

		buf_truncate(&name, utf8_floor(name.data, NAME_MAX_BYTES / 2));
		buf_addf(&name, "…%08x", hash);
	}
	json_set_string(copy, "name", name.data);
	json_set_string(json_get(copy, "values"), key, value);
	for (size_t i = 0; i < edits->count; i++)
		json_push(json_get(copy, "edits"), json_new_string(edits->items[i]));
	buf_release(&name);
	return copy;
}

static int multiply(cJSON **configs, const char *key, const struct strlist *values,
                    const struct flag_list *defined, const struct scene *scene, struct error *err)
{
	if ((size_t)cJSON_GetArraySize(*configs) * values->count > SWEEP_MAX_CONFIGS)
		return error_input(err, "that makes over %d settings; name fewer values",
		                   SWEEP_MAX_CONFIGS);
	if (json_get(json_get(json_first(*configs), "values"), key))
		return error_input(err, "'%s' is varied twice; give its values in one list", key);

	struct flag_list points = { xcalloc(values->count, sizeof(struct flag)), values->count };
	cJSON *grid = json_new_array();
	int rc = 0;

	for (size_t i = 0; i < values->count && rc == 0; i++)
		rc = work_out(&points.flags[i], key, values->items[i], defined, scene, err);
	json_foreach(config, *configs)
		for (size_t i = 0; i < values->count; i++)
			json_push(grid,
			          extended(config, key, values->items[i], &points.flags[i].edits));
	cJSON_Delete(*configs);
	*configs = grid;
	flag_list_release(&points);
	return rc;
}

void sweep_launch_edits(const cJSON *config, struct strlist *edits)
{
	json_foreach(edit, json_array(config, "edits"))
		if (edit_needs_restart(edit->valuestring))
			strlist_add(edits, edit->valuestring);
}

static char *launch_key(const cJSON *config)
{
	struct strlist edits = { 0 };

	sweep_launch_edits(config, &edits);

	char *key = strlist_join(&edits, "\n");

	strlist_release(&edits);
	return key;
}

/* Each launch once, starting with the one that is running. */
static cJSON *grouped_by_launch(cJSON *configs)
{
	cJSON *grouped = json_new_array();

	for (char *wanted = xstrdup(""); wanted;) {
		for (cJSON *config = configs->child, *next; config; config = next) {
			char *key = launch_key(config);

			next = config->next;
			if (text_equal(key, wanted))
				json_push(grouped, cJSON_DetachItemViaPointer(configs, config));
			free(key);
		}
		free(wanted);
		wanted = configs->child ? launch_key(configs->child) : NULL;
	}
	cJSON_Delete(configs);
	return grouped;
}

cJSON *sweep_plan(const struct strlist *axes, const struct flag_list *defined,
                  const struct scene *scene, struct error *err)
{
	cJSON *configs = json_new_array(), *empty = json_push(configs, json_new_object());
	int rc = 0;

	json_set(empty, "name", json_new_string(""));
	json_set(empty, "values", json_new_object());
	json_set(empty, "edits", json_new_array());
	for (size_t i = 0; i < axes->count && rc == 0; i++) {
		struct strlist values = { 0 };
		char *key;

		rc = sweep_read_axis(axes->items[i], &key, &values, err);
		if (rc == 0 && !text_equal(key, "context"))
			rc = multiply(&configs, key, &values, defined, scene, err);
		strlist_release(&values);
		free(key);
	}
	if (rc == 0 && json_first(json_get(configs->child, "values")))
		return grouped_by_launch(configs);
	cJSON_Delete(configs);
	return rc < 0 ? NULL : json_new_array();
}
