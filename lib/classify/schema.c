#include "classify/schema.h"

#include <math.h>
#include <stdlib.h>

#include "base/pattern.h"
#include "base/text.h"

/* References can form cycles and multiply; past these limits the value is allowed. */
enum { MAX_STEPS = 1000000, MAX_DEPTH = 256 };

struct check {
	const cJSON *root;
	struct buf path, *why;
	int steps, depth;
	bool checks_bounds, is_answer;
};

static bool allows(struct check *c, const cJSON *schema, const cJSON *value);

PRINTF(2) static bool refuse(struct check *c, const char *format, ...)
{
	va_list args;

	buf_truncate(c->why, 0);
	if (c->path.len)
		buf_addf(c->why, "'%s' ", c->path.data);
	else
		buf_adds(c->why, c->is_answer ? "the answer " : "the arguments' value ");
	va_start(args, format);
	buf_vaddf(c->why, format, args);
	va_end(args);
	return false;
}

static bool refuse_value(struct check *c, const cJSON *value, const char *demand,
                         const cJSON *detail)
{
	char *is = json_text(value), *wanted = json_text(detail);

	refuse(c, "is the %s %.60s, but the schema demands %s %.120s", json_type_name(value), is,
	       demand, wanted);
	free(is);
	free(wanted);
	return false;
}

static bool has_type(const cJSON *value, const cJSON *type)
{
	const char *name = cJSON_GetStringValue(type);

	if (cJSON_IsArray(type)) {
		json_foreach(one, type)
			if (has_type(value, one))
				return true;
		return false;
	}
	if (text_equal(name, "integer"))
		return cJSON_IsNumber(value) && value->valuedouble == floor(value->valuedouble);
	return !text_is_one_of(name, "object array string number boolean null") ||
	       text_equal(name, json_type_name(value));
}

static bool is_listed(const cJSON *value, const cJSON *choices)
{
	json_foreach(choice, choices)
		if (json_equal(choice, value))
			return true;
	return !choices;
}

static const cJSON *resolve(const cJSON *root, const char *reference)
{
	struct strlist steps = { 0 };
	struct buf key = { 0 };

	if (!text_starts(reference, "#"))
		return NULL;
	strlist_split(&steps, reference + 1, '/');
	for (size_t i = 0; i < steps.count; i++) {
		buf_adds(&key, steps.items[i]);
		buf_replace(&key, "~1", "/");
		buf_replace(&key, "~0", "~");
		root = cJSON_IsArray(root) ? json_at(root, key.data) : json_get(root, key.data);
		buf_truncate(&key, 0);
	}
	strlist_release(&steps);
	buf_release(&key);
	return root;
}

static bool allows_child(struct check *c, const cJSON *schema, const cJSON *child, int index)
{
	size_t len = c->path.len;

	if (index >= 0)
		buf_addf(&c->path, "[%d]", index);
	else
		buf_addf(&c->path, "%s%.60s", len ? "." : "", child->string);

	bool ok = allows(c, schema, child);

	buf_truncate(&c->path, len);
	return ok;
}

static bool allows_members(struct check *c, const cJSON *schema, const cJSON *object)
{
	const cJSON *others = json_get(schema, "patternProperties")
	                              ? NULL
	                              : json_get(schema, "additionalProperties");

	json_foreach(name, json_array(schema, "required"))
		if (cJSON_IsString(name) && !json_get(object, name->valuestring))
			return refuse(c, "lacks the required '%.60s'", name->valuestring);
	json_foreach(member, object) {
		const cJSON *own = json_get(json_get(schema, "properties"), member->string);

		if (!allows_child(c, own ? own : others, member, -1))
			return false;
	}
	return true;
}

static bool allows_items(struct check *c, const cJSON *schema, const cJSON *array)
{
	const cJSON *leading = json_first(json_array(schema, "prefixItems"));
	int index = 0;

	json_foreach(item, array) {
		if (!allows_child(c, leading ? leading : json_get(schema, "items"), item, index++))
			return false;
		leading = leading ? leading->next : NULL;
	}
	return true;
}

static bool allows_one_of(struct check *c, const cJSON *choices, const cJSON *value)
{
	json_foreach(choice, choices)
		if (allows(c, choice, value))
			return true;
	return !json_first(choices) || refuse_value(c, value, "any of", choices);
}

static bool is_between(double x, const cJSON *schema, const char *least, const char *most)
{
	return x >= json_number(schema, least, -INFINITY) &&
	       x <= json_number(schema, most, INFINITY);
}

/* A pattern that cannot be compiled, or whose anchors would match at a line's end, is in doubt. */
static bool has_pattern(const char *text, const char *source, bool in_doubt)
{
	struct error err;
	struct pattern *pattern = source && !strchr(text, '\n') ? pattern_new(source, &err) : NULL;
	bool has = !source || (pattern ? pattern_matches(pattern, text, strlen(text)) : in_doubt);

	pattern_free(pattern);
	return has;
}

static bool is_in_bounds(const struct check *c, const cJSON *schema, const cJSON *value)
{
	const char *text = cJSON_GetStringValue(value);
	double x = value->valuedouble;

	if (cJSON_IsNumber(value))
		return is_between(x, schema, "minimum", "maximum") &&
		       x > json_number(schema, "exclusiveMinimum", -INFINITY) &&
		       x < json_number(schema, "exclusiveMaximum", INFINITY);
	if (cJSON_IsArray(value))
		return is_between(cJSON_GetArraySize(value), schema, "minItems", "maxItems");
	return !text || (is_between((double)utf8_count(text, strlen(text)), schema, "minLength",
	                            "maxLength") &&
	                 has_pattern(text, json_string(schema, "pattern"), c->is_answer));
}

static bool allows_keywords(struct check *c, const cJSON *schema, const cJSON *value)
{
	const cJSON *constant = json_get(schema, "const");

	if (cJSON_IsNull(value) && json_true(schema, "nullable"))
		return true;
	if (!has_type(value, json_get(schema, "type")))
		return refuse_value(c, value, "the type", json_get(schema, "type"));
	if (!is_listed(value, json_array(schema, "enum")))
		return refuse_value(c, value, "one of", json_array(schema, "enum"));
	if (constant && !json_equal(constant, value))
		return refuse_value(c, value, "exactly", constant);
	if (c->checks_bounds && !is_in_bounds(c, schema, value))
		return refuse(c, "is out of the schema's bounds");
	json_foreach(part, json_array(schema, "allOf"))
		if (!allows(c, part, value))
			return false;
	return allows(c, resolve(c->root, json_string(schema, "$ref")), value) &&
	       allows_one_of(c, json_array(schema, "anyOf"), value) &&
	       allows_one_of(c, json_array(schema, "oneOf"), value) &&
	       (!cJSON_IsObject(value) || allows_members(c, schema, value)) &&
	       (!cJSON_IsArray(value) || allows_items(c, schema, value));
}

static bool allows(struct check *c, const cJSON *schema, const cJSON *value)
{
	if (cJSON_IsFalse(schema))
		return refuse(c, "is not in the schema");
	if (!cJSON_IsObject(schema) || c->steps >= MAX_STEPS || c->depth >= MAX_DEPTH)
		return true;
	c->steps++;
	c->depth++;

	bool ok = allows_keywords(c, schema, value);

	c->depth--;
	return ok;
}

static bool check(struct check c, const cJSON *part, const cJSON *value)
{
	struct buf unwanted = { 0 };

	c.why = c.why ? c.why : &unwanted;

	bool ok = allows(&c, part, value);

	buf_release(&c.path);
	buf_release(&unwanted);
	return ok;
}

bool schema_allows(const cJSON *schema, const cJSON *value, struct buf *why)
{
	return check((struct check){ .root = schema, .why = why }, schema, value);
}

bool schema_part_allows(const cJSON *root, const cJSON *part, const cJSON *value)
{
	return check((struct check){ .root = root }, part, value);
}

bool schema_is_met(const cJSON *schema, const cJSON *value)
{
	return check((struct check){ .root = schema, .checks_bounds = true }, schema, value);
}

bool schema_allows_answer(const cJSON *schema, const cJSON *value, struct buf *why)
{
	struct check c = { .root = schema, .why = why, .checks_bounds = true, .is_answer = true };

	return check(c, schema, value);
}
