/* Reading and building trees. */
#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

cJSON *json_last(const cJSON *container)
{
	/* cJSON links a list's first item back to its last. */
	return json_first(container) ? container->child->prev : NULL;
}

cJSON *json_get(const cJSON *object, const char *key)
{
	if (!object || !key || (object->type & 0xFF) != cJSON_Object)
		return NULL;
	/* Most keys that are asked for are absent, and the first byte shows it. */
	json_foreach(member, object)
		if (member->string[0] == key[0] && strcmp(member->string, key) == 0)
			return member;
	return NULL;
}

static cJSON *step_into(const cJSON *node, const char *key, size_t len)
{
	if (cJSON_IsArray(node))
		return is_digit(*key) ? cJSON_GetArrayItem(node, (int)strtol(key, NULL, 10)) : NULL;
	json_foreach(member, node)
		if (strncmp(member->string, key, len) == 0 && !member->string[len])
			return member;
	return NULL;
}

cJSON *json_at(const cJSON *node, const char *dotted_path)
{
	for (;;) {
		size_t len = strcspn(dotted_path, ".");
		cJSON *next = step_into(node, dotted_path, len);

		if (!next || !dotted_path[len])
			return next;
		node = next;
		dotted_path += len + 1;
	}
}

cJSON *json_array(const cJSON *object, const char *key)
{
	cJSON *node = json_get(object, key);

	return cJSON_IsArray(node) ? node : NULL;
}

const char *json_string(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_get(object, key));
}

const char *json_string_or(const cJSON *object, const char *key, const char *absent)
{
	const char *s = json_string(object, key);

	return s ? s : absent;
}

double json_number(const cJSON *object, const char *key, double absent)
{
	const cJSON *node = json_get(object, key);

	return node && cJSON_IsNumber(node) ? node->valuedouble : absent;
}

int64_t json_integer(const cJSON *object, const char *key, int64_t absent)
{
	double value = json_number(object, key, NAN);

	return isnan(value) ? absent : (int64_t)fmax(-0x1p53, fmin(0x1p53, value));
}

bool json_true(const cJSON *object, const char *key)
{
	return cJSON_IsTrue(json_get(object, key));
}

bool json_present(const cJSON *node)
{
	return node && !cJSON_IsNull(node);
}

bool json_equal(const cJSON *a, const cJSON *b)
{
	/* cJSON_Compare() visits each member twice, which is exponential in the depth. */
	if (!a || !b || (a->type & 0xFF) != (b->type & 0xFF) ||
	    cJSON_GetArraySize(a) != cJSON_GetArraySize(b))
		return false;
	if (cJSON_IsNumber(a))
		return a->valuedouble == b->valuedouble;
	if (cJSON_IsString(a))
		return strcmp(a->valuestring, b->valuestring) == 0;

	const cJSON *other = b->child;

	for (const cJSON *item = a->child; item && other; item = item->next, other = other->next) {
		bool in_step = cJSON_IsArray(a) || text_equal(item->string, other->string);

		if (!json_equal(item, in_step ? other : json_get(b, item->string)))
			return false;
	}
	return true;
}

const char *json_type_name(const cJSON *node)
{
	if (cJSON_IsObject(node))
		return "object";
	if (cJSON_IsArray(node))
		return "array";
	if (cJSON_IsString(node))
		return "string";
	if (cJSON_IsNumber(node))
		return "number";
	return cJSON_IsBool(node) ? "boolean" : "null";
}

void json_strings(const cJSON *array, struct strlist *out)
{
	json_foreach(item, array)
		if (cJSON_IsString(item))
			strlist_add(out, item->valuestring);
}

cJSON *json_new_object(void)
{
	return xcheck(cJSON_CreateObject());
}

cJSON *json_new_array(void)
{
	return xcheck(cJSON_CreateArray());
}

cJSON *json_new_string(const char *s)
{
	return xcheck(s ? cJSON_CreateString(s) : cJSON_CreateNull());
}

cJSON *json_push_to(cJSON *object, const char *key, cJSON *value)
{
	cJSON *array = json_array(object, key);

	return json_push(array ? array : json_set(object, key, json_new_array()), value);
}

cJSON *json_new_strings(const struct strlist *list)
{
	cJSON *array = json_new_array();

	for (size_t i = 0; i < list->count; i++)
		json_push(array, json_new_string(list->items[i]));
	return array;
}

cJSON *json_new_pair(double first, double second)
{
	return xcheck(cJSON_CreateDoubleArray((double[]){ first, second }, 2));
}

cJSON *json_copy(const cJSON *node)
{
	return xcheck(node ? cJSON_Duplicate(node, true) : cJSON_CreateNull());
}

cJSON *json_push(cJSON *array, cJSON *value)
{
	cJSON_AddItemToArray(array, xcheck(value));
	return value;
}

/* In the place of the old member of that key, if there is one. */
static cJSON *put(cJSON *object, cJSON *old, const char *key, cJSON *value)
{
	if (!old) {
		cJSON_AddItemToObject(object, key, value);
		return value;
	}
	xreplace(&value->string, key);
	cJSON_ReplaceItemViaPointer(object, old, value);
	return value;
}

cJSON *json_set(cJSON *object, const char *key, cJSON *value)
{
	return put(object, json_get(object, key), key, xcheck(value));
}

cJSON *json_set_path(cJSON *object, const char *dotted_path, cJSON *value)
{
	const char *dot;

	for (; (dot = strchr(dotted_path, '.')); dotted_path = dot + 1) {
		char *key = xstrndup(dotted_path, (size_t)(dot - dotted_path));
		cJSON *inner = json_get(object, key);

		object = cJSON_IsObject(inner) ? inner : json_set(object, key, json_new_object());
		free(key);
	}
	return json_set(object, dotted_path, value);
}

void json_set_string(cJSON *object, const char *key, const char *s)
{
	json_set(object, key, json_new_string(s));
}

void json_set_number(cJSON *object, const char *key, double value)
{
	json_set(object, key, isfinite(value) ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

void json_set_integer(cJSON *object, const char *key, int64_t value)
{
	json_set_number(object, key, (double)value);
}

void json_set_bool(cJSON *object, const char *key, bool value)
{
	json_set(object, key, cJSON_CreateBool(value));
}

void json_remove(cJSON *object, const char *key)
{
	if (cJSON_IsObject(object))
		cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}

/* An object's members by key. A logit_bias can have so many that json_get() would be quadratic. */
struct member_index {
	struct slot {
		const char *key;
		cJSON *member; /* NULL if the object has none of that key */
	} *slots;
	size_t size;
};

/* The slot borrows the key from now on. */
static struct slot *slot_for(const struct member_index *index, const char *key)
{
	size_t i = text_hash(key) % index->size;

	while (index->slots[i].key && !text_equal(index->slots[i].key, key))
		i = (i + 1) % index->size;
	index->slots[i].key = key;
	return &index->slots[i];
}

static struct member_index index_members(const cJSON *object, size_t more_keys)
{
	size_t size = 2 * ((size_t)cJSON_GetArraySize(object) + more_keys) + 1;
	struct member_index index = { xcalloc(size, sizeof(struct slot)), size };

	json_foreach(member, object) {
		struct slot *slot = slot_for(&index, member->string);

		if (!slot->member)
			slot->member = member;
	}
	return index;
}

static void overlay(cJSON *into, const cJSON *from, bool null_removes)
{
	if (!cJSON_IsObject(into) || !cJSON_IsObject(from) || !from->child)
		return;

	struct member_index index = index_members(into, (size_t)cJSON_GetArraySize(from));

	json_foreach(member, from) {
		struct slot *slot = slot_for(&index, member->string);
		bool descends = cJSON_IsObject(member);

		if (null_removes && cJSON_IsNull(member)) {
			json_delete(into, slot->member);
			slot->member = NULL;
		} else if (!descends || !cJSON_IsObject(slot->member)) {
			slot->member = put(into, slot->member, member->string,
			                   descends ? json_new_object() : json_copy(member));
		}
		overlay(slot->member, member, null_removes);
	}
	free(index.slots);
}

void json_merge(cJSON *into, const cJSON *from)
{
	overlay(into, from, false);
}

void json_patch(cJSON *into, const cJSON *patch)
{
	overlay(into, patch, true);
}
