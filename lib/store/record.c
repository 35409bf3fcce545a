#include "store/record.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

void record_read(record_map *map, void *record, const cJSON *json)
{
	map(&(struct mapper){ MAP_READ, (cJSON *)json }, record);
}

cJSON *record_write(record_map *map, const void *record)
{
	cJSON *json = record ? json_new_object() : json_copy(NULL);

	if (record)
		map(&(struct mapper){ MAP_WRITE, json }, (void *)record);
	return json;
}

void record_release(record_map *map, void *record)
{
	if (record)
		map(&(struct mapper){ MAP_RELEASE }, record);
}

void record_copy(record_map *map, void *to, const void *from)
{
	cJSON *json = record_write(map, from);

	record_release(map, to);
	record_read(map, to, json);
	cJSON_Delete(json);
}

static struct dict_entry *dict_find(const struct dict *dict, const char *name)
{
	for (size_t i = 0; i < dict->count; i++)
		if (text_equal(dict->entries[i].name, name))
			return &dict->entries[i];
	return NULL;
}

const char *dict_get(const struct dict *dict, const char *name)
{
	const struct dict_entry *entry = dict_find(dict, name);

	return entry ? entry->text : NULL;
}

void dict_set(struct dict *dict, const char *name, const char *text)
{
	struct dict_entry *entry = dict_find(dict, name);

	if (entry)
		xreplace(&entry->text, text);
	else
		*PUSH(dict->entries, dict->count) =
			(struct dict_entry){ xstrdup(name), xstrdup(text) };
}

static bool writes(const struct mapper *m, bool is_absent)
{
	return m->direction == MAP_WRITE && !(m->omits_absent && is_absent);
}

bool map_has(struct mapper *m, const char *key, bool *has)
{
	if (m->direction == MAP_READ)
		*has = json_get(m->object, key) != NULL;
	return map_when(m, *has);
}

void map_bool(struct mapper *m, const char *key, bool *value)
{
	if (m->direction == MAP_READ)
		*value = json_true(m->object, key);
	else if (writes(m, !*value))
		json_set_bool(m->object, key, *value);
}

void map_number(struct mapper *m, const char *key, double *value, double absent)
{
	if (m->direction == MAP_READ)
		*value = json_number(m->object, key, absent);
	else if (writes(m, *value == absent || isnan(*value)))
		json_set_number(m->object, key, *value);
}

void map_integer(struct mapper *m, const char *key, int64_t *value, int64_t absent)
{
	if (m->direction == MAP_READ)
		*value = json_integer(m->object, key, absent);
	else if (writes(m, *value == absent))
		json_set_integer(m->object, key, *value);
}

void map_bounded(struct mapper *m, const char *key, int64_t *value, int64_t least, int64_t most)
{
	map_integer(m, key, value, least);
	if (m->direction == MAP_READ)
		*value = MIN(MAX(*value, least), most);
}

void map_count(struct mapper *m, const char *key, int64_t *value)
{
	map_bounded(m, key, value, 0, INT32_MAX);
}

void map_text(struct mapper *m, const char *key, char **text, const char *absent)
{
	if (m->direction == MAP_READ)
		*text = xstrdup(json_string_or(m->object, key, absent));
	else if (m->direction == MAP_RELEASE)
		xreplace(text, NULL);
	else if (writes(m, !*text || text_equal(*text, absent)))
		json_set_string(m->object, key, *text);
}

void map_sized_text(struct mapper *m, const char *key, char *text, size_t size)
{
	if (m->direction == MAP_READ)
		snprintf(text, size, "%s", json_string_or(m->object, key, ""));
	else if (writes(m, !*text))
		json_set_string(m->object, key, text);
}

int map_name(struct mapper *m, const char *key, int value, const char *const *names, int absent)
{
	if (writes(m, value == absent))
		json_set_string(m->object, key, names[value]);
	if (m->direction != MAP_READ)
		return value;
	for (int i = 0; names[i]; i++)
		if (text_equal(json_string(m->object, key), names[i]))
			return i;
	return absent;
}

void map_texts(struct mapper *m, const char *key, struct strlist *texts)
{
	if (m->direction == MAP_READ) {
		json_foreach(item, json_array(m->object, key))
			strlist_add(texts, text_or(cJSON_GetStringValue(item), ""));
	} else if (m->direction == MAP_RELEASE) {
		strlist_release(texts);
	} else if (writes(m, !texts->count)) {
		json_set(m->object, key, json_new_strings(texts));
	}
}

struct mapper map_object(struct mapper *m, const char *key)
{
	cJSON *object = m->direction == MAP_WRITE ? json_set(m->object, key, json_new_object())
	                                          : json_get(m->object, key);

	return (struct mapper){ m->direction, cJSON_IsObject(object) ? object : NULL };
}

void map_record(struct mapper *m, const char *key, void *record, record_map *map)
{
	struct mapper inner = map_object(m, key);

	map(&inner, record);
}

void map_dict(struct mapper *m, const char *key, struct dict *dict)
{
	if (m->direction == MAP_WRITE && !writes(m, !dict->count))
		return;

	struct mapper inner = map_object(m, key);

	if (m->direction == MAP_READ) {
		json_foreach(member, inner.object)
			if (cJSON_IsString(member))
				*PUSH(dict->entries, dict->count) =
					(struct dict_entry){ xstrdup(member->string),
					                     xstrdup(member->valuestring) };
		return;
	}
	for (size_t i = 0; i < dict->count; i++) {
		map_text(&inner, dict->entries[i].name, &dict->entries[i].text, NULL);
		if (m->direction == MAP_RELEASE)
			free(dict->entries[i].name);
	}
	if (m->direction == MAP_RELEASE) {
		free(dict->entries);
		*dict = (struct dict){ 0 };
	}
}

void map_tree(struct mapper *m, const char *key, cJSON **object)
{
	if (m->direction == MAP_READ) {
		const cJSON *stored = map_object(m, key).object;

		*object = stored ? json_copy(stored) : NULL;
	} else if (m->direction == MAP_RELEASE) {
		cJSON_Delete(*object);
		*object = NULL;
	} else if (writes(m, !*object)) {
		json_set(m->object, key, *object ? json_copy(*object) : json_new_object());
	}
}

void map_api(struct mapper *m, const struct protocol **api)
{
	if (m->direction == MAP_READ)
		*api = protocol_named(json_string(m->object, "api"));
	else if (m->direction == MAP_WRITE && *api)
		json_set_string(m->object, "api", (*api)->name);
}

void map_mode_set(struct mapper *m, const char *key, mode_set *set, mode_set absent)
{
	const cJSON *names = json_array(m->object, key);

	if (m->direction == MAP_READ)
		*set = names ? mode_set_from_json(names) : absent;
	else if (writes(m, *set == absent))
		json_set(m->object, key, mode_set_to_json(*set));
}

void map_mode_counts(struct mapper *m, const char *key, int64_t counts[MODE_COUNT])
{
	struct mapper inner = map_object(m, key);

	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		map_count(optional(&inner), modes[mode].name, &counts[mode]);
}

void *map_allocated(struct mapper *m, const char *key, void *record, size_t size, record_map *map)
{
	if (m->direction == MAP_READ)
		record = map_object(m, key).object ? xcalloc(1, size) : NULL;
	if (record)
		map_record(m, key, record, map);
	if (m->direction != MAP_RELEASE)
		return record;
	free(record);
	return NULL;
}

void *map_array(struct mapper *m, const char *key, void *items, size_t *count, size_t size,
                record_map *map)
{
	if (m->direction == MAP_READ) {
		json_foreach(item, json_array(m->object, key)) {
			items = array_grow(items, *count, size);
			record_read(map, (char *)items + (*count)++ * size, item);
		}
	} else if (m->direction == MAP_RELEASE) {
		while (*count)
			record_release(map, (char *)items + --*count * size);
		free(items);
		items = NULL;
	} else if (writes(m, !*count)) {
		cJSON *array = json_set(m->object, key, json_new_array());

		for (size_t i = 0; i < *count; i++)
			json_push(array, record_write(map, (char *)items + i * size));
	}
	return items;
}
