#include "input/doc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "input/quantity.h"

int doc_truth(const cJSON *node)
{
	const char *word = json_is_unquoted(node) ? node->valuestring : NULL;

	if (cJSON_IsTrue(node) || text_is_one_of(word, "yes Yes YES on On ON"))
		return 1;
	return cJSON_IsFalse(node) || text_is_one_of(word, "no No NO off Off OFF") ? 0 : -1;
}

int doc_fail_at(const struct doc *doc, int line, const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	if (line)
		buf_addf(&message, ":%d", line);
	buf_adds(&message, ": ");
	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	error_input(doc->err, "%s%s", doc->path, message.data);
	buf_release(&message);
	return -1;
}

/* Any scalar but null, as it was written. */
static const char *doc_text(const cJSON *node)
{
	return json_present(node) ? node->valuestring : NULL;
}

static unsigned types_of(const cJSON *node)
{
	unsigned types = doc_text(node) ? DOC_TEXT : 0;

	if (cJSON_IsNumber(node) && node->valuedouble >= 0 &&
	    node->valuedouble == floor(node->valuedouble))
		types |= DOC_COUNT;
	if (cJSON_IsBool(node))
		types |= DOC_BOOL;
	if (cJSON_IsArray(node))
		types |= DOC_LIST;
	if (cJSON_IsObject(node))
		types |= DOC_MAP;
	return types;
}

static bool has_leading_zero(const char *s)
{
	s += *s == '-' || *s == '+';
	return s[0] == '0' && is_digit(s[1]);
}

/* Where only a count or a boolean will do, "8K" and "no" can mean just one thing. */
static void read_as_wanted(cJSON *node, unsigned types)
{
	int64_t count;

	if (!json_is_unquoted(node) || types & DOC_TEXT)
		return;
	if (types & DOC_BOOL && doc_truth(node) >= 0) {
		json_retype(node, doc_truth(node) ? cJSON_True : cJSON_False);
	} else if (types & DOC_COUNT && !has_leading_zero(node->valuestring) &&
	           parse_count(node->valuestring, &count)) {
		json_retype(node, cJSON_Number);
		node->valuedouble = (double)count;
	}
}

int doc_expect(const struct doc *doc, cJSON *node, unsigned types, const char *what)
{
	static const char *const names[] = { "text", "a whole number", "true or false", "a list",
		                             "a mapping" };
	/* JSON keeps no spelling, so a number that is wanted as text gets its plainest one. */
	if (cJSON_IsNumber(node) && !node->valuestring && types & DOC_TEXT)
		node->valuestring = json_text(node);
	read_as_wanted(node, types);

	unsigned found = types_of(node);
	struct buf wanted = { 0 };

	if ((found & types) == DOC_TEXT)
		json_retype(node, cJSON_String);
	if (found & types)
		return 0;
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (types >> i & 1) {
			buf_separate(&wanted, " or ");
			buf_adds(&wanted, names[i]);
		}
	}
	doc_fail(doc, node, "%s must be %s, ", what, buf_str(&wanted));
	buf_release(&wanted);
	if (doc_text(node))
		error_append(doc->err, "not '%.40s'", doc_text(node));
	else if (found & (DOC_LIST | DOC_MAP))
		error_append(doc->err, "not %s", found & DOC_LIST ? "a list" : "a mapping");
	else
		error_append(doc->err, json_present(node) ? "not a bare value" : "not empty");

	if (types & (DOC_COUNT | DOC_BOOL) && cJSON_IsString(node))
		return error_append(doc->err, "; write it plainly, without quotes%s",
		                    types & DOC_COUNT ? " or leading zeros" : "");
	if (types & DOC_TEXT)
		return error_append(doc->err, "; put the text in quotes");
	if (types & DOC_LIST)
		return error_append(doc->err, "; start each item on its own line with '- '");
	if (types & DOC_MAP)
		return error_append(doc->err, "; write it as 'key: value' lines");
	return -1;
}

static int unknown_key(const struct doc *doc, const cJSON *member, const struct doc_key *keys,
                       const char *what)
{
	struct strlist names = { 0 };
	struct buf hint = { 0 };

	for (; keys->name; keys++)
		strlist_add(&names, keys->name);
	if (!text_suggest(&hint, member->string, &names)) {
		char *all = strlist_join(&names, ", ");

		buf_addf(&hint, "; %s takes %s", what, all);
		free(all);
	}
	doc_fail(doc, member, "unknown key '%.80s'%s", member->string, buf_str(&hint));
	buf_release(&hint);
	strlist_release(&names);
	return -1;
}

static int check_member(const struct doc *doc, cJSON *member, const struct doc_key *keys,
                        const char *what)
{
	const struct doc_key *key = keys;

	while (key->name && !text_equal(key->name, member->string))
		key++;
	if (!key->name)
		return unknown_key(doc, member, keys, what);
	if (cJSON_IsNull(member) && !(key->types & DOC_REQUIRED))
		return 0;

	char *quoted = xasprintf("'%s'", key->name);
	int rc = doc_expect(doc, member, key->types, quoted);

	free(quoted);
	return rc;
}

int doc_check(const struct doc *doc, cJSON *node, const struct doc_key *keys, const char *what)
{
	if (doc_expect(doc, node, DOC_MAP, what) < 0)
		return -1;
	json_foreach(member, node)
		if (check_member(doc, member, keys, what) < 0)
			return -1;
	for (; keys->name; keys++) {
		if (json_present(json_get(node, keys->name)))
			continue;
		if (keys->types & DOC_REQUIRED)
			return doc_fail(doc, node, "%s needs the key '%s'", what, keys->name);
		json_remove(node, keys->name);
	}
	return 0;
}

struct member {
	cJSON *node;
	size_t place;
};

static int by_key_then_place(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = strcmp(a->node->string, b->node->string);

	return order ? order : (a->place > b->place) - (a->place < b->place);
}

/* Ends with a NULL node. To be freed. */
static struct member *sorted_members(const cJSON *map)
{
	struct member *members = xcalloc((size_t)cJSON_GetArraySize(map) + 1, sizeof(*members));
	size_t count = 0;

	for (cJSON *node = map->child; node; node = node->next, count++)
		members[count] = (struct member){ node, count };
	qsort(members, count, sizeof(*members), by_key_then_place);
	return members;
}

int doc_drop_repeated_keys(const struct doc *doc, cJSON *map, size_t own_count)
{
	struct member *members = sorted_members(map);
	cJSON *winner = NULL;
	int rc = 0;

	for (const struct member *m = members; m->node && rc == 0; m++) {
		if (!winner || !text_equal(winner->string, m->node->string)) {
			winner = m->node;
		} else if (m->place >= own_count) {
			json_delete(map, m->node);
		} else if (doc->reader == DOC_FOR_PYYAML) {
			json_delete(map, winner);
			winner = m->node;
		} else {
			rc = doc_fail(doc, m->node, "the key '%.80s' is on line %d too; keep one",
			              m->node->string, json_line(winner));
		}
	}
	free(members);
	return rc;
}

void doc_keep_last_values(const struct doc *doc, cJSON *node, char **warning)
{
	json_foreach(child, node)
		doc_keep_last_values(doc, child, warning);
	if (!cJSON_IsObject(node) || !node->child)
		return;

	struct member *members = sorted_members(node);

	for (const struct member *m = members + 1; m->node; m++) {
		cJSON *earlier = m[-1].node, *later = m->node;

		if (!text_equal(earlier->string, later->string))
			continue;
		if (!*warning)
			*warning = xasprintf("%s:%d: the key '%.80s' is on line %d too; only its "
			                     "last value is sent",
			                     doc->path, json_line(later), later->string,
			                     json_line(earlier));
		cJSON_ReplaceItemViaPointer(node, earlier, cJSON_DetachItemViaPointer(node, later));
	}
	free(members);
}

static int check_subtree(const struct doc *doc, cJSON *node, int most_keys, size_t *nodes)
{
	if (++*nodes > DOC_MAX_NODES)
		return doc_fail(doc, node, "here the file passes 500,000 values; make it smaller");
	json_foreach(child, node)
		if (check_subtree(doc, child, most_keys, nodes) < 0)
			return -1;
	if (!cJSON_IsObject(node))
		return 0;
	if (cJSON_GetArraySize(node) > most_keys)
		return doc_fail(doc, node, "this mapping has over %s keys; split it",
		                format_count(most_keys).s);
	return doc_drop_repeated_keys(doc, node, SIZE_MAX);
}

int doc_check_tree(const struct doc *doc, cJSON *root, int most_keys)
{
	return check_subtree(doc, root, most_keys, &(size_t){ 0 });
}

void doc_drop_extensions(cJSON *root)
{
	json_foreach_safe(member, root) {
		if (text_starts(member->string, "x-"))
			json_delete(root, member);
	}
}

/* As in 010, 0x1F, 1_000, 0,6, 1e999 and .inf. */
static bool is_doubtful_number(const char *s)
{
	s += *s == '-' || *s == '+';
	if (text_equal_nocase(s, ".inf") || text_equal_nocase(s, ".nan"))
		return true;
	if (text_starts(s, "0x") || text_starts(s, "0o"))
		return s[2] && !s[2 + strspn(s + 2, "0123456789abcdefABCDEF")];
	return is_digit(*s) && (!s[strspn(s, "0123456789_,")] || isinf(strtod(s, NULL)));
}

static int check_field(const struct doc *doc, cJSON *node)
{
	bool is_text = text_is_one_of(node->string, "content description");
	const char *bare = json_is_unquoted(node) && !is_text ? node->valuestring : NULL;
	const char *meant = text_equal(bare, "None")       ? "null"
	                    : bare && doc_truth(node) == 1 ? "true"
	                    : bare && doc_truth(node) == 0 ? "false"
	                    : bare && is_doubtful_number(bare)
	                            ? "a plain number, such as 1000 or 0.6"
	                            : NULL;

	if (meant)
		return doc_fail(doc, node,
		                "'%.40s' would be taken as text; write %s, or put it in quotes",
		                bare, meant);
	if (cJSON_IsNull(node) && text_equal(node->valuestring, "") && node->string &&
	    strchr(node->string, ':'))
		return doc_fail(doc, node, "'%.80s' is all one key; put a space after the colon",
		                node->string);
	if (text_equal(node->string, "chat_template_kwargs") && json_present(node))
		return doc_expect(doc, node, DOC_MAP, "'chat_template_kwargs'");
	/* Sent as it is spelled, 1e3 is no integer to a strict server. */
	if (cJSON_IsNumber(node) && text_mentions(node->valuestring, "e"))
		xreplace(&node->valuestring, NULL);
	return 0;
}

int doc_check_fields(const struct doc *doc, cJSON *fields)
{
	json_foreach(node, fields)
		if (check_field(doc, node) < 0 || doc_check_fields(doc, node) < 0)
			return -1;
	return 0;
}

static bool allows_type(const cJSON *schema, const char *name)
{
	json_foreach(type, json_array(schema, "type"))
		if (text_equal(type->valuestring, name))
			return true;
	return text_equal(json_string(schema, "type"), name);
}

/* A value of the type that the schema describes, or a list of such. */
static int check_instance(const struct doc *doc, const cJSON *schema, cJSON *value)
{
	bool is_text = allows_type(schema, "string"), is_bool = allows_type(schema, "boolean");

	if (cJSON_IsArray(value)) {
		const cJSON *items = json_get(schema, "items");

		json_foreach(item, value)
			if (check_instance(doc, items ? items : schema, item) < 0)
				return -1;
		return 0;
	}
	if (is_bool && !is_text)
		read_as_wanted(value, DOC_BOOL);
	/* Among the choices of an enum without a type, yes and no are words like the others. */
	if (json_is_unquoted(value) && !is_bool &&
	    (is_text || (!value->string && !json_get(schema, "type"))))
		return 0;
	return check_field(doc, value) < 0 ? -1 : doc_check_fields(doc, value);
}

static int check_keyword(const struct doc *doc, const cJSON *schema, cJSON *node)
{
	static const char switches[] =
		"additionalProperties additionalItems unevaluatedProperties unevaluatedItems "
		"uniqueItems nullable deprecated readOnly writeOnly required";
	static const char bounds[] =
		"minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength "
		"minItems maxItems minProperties maxProperties";

	if (text_is_one_of(node->string, "default const enum examples"))
		return check_instance(doc, schema, node);
	if (text_is_one_of(node->string, bounds))
		return check_field(doc, node);
	if (text_is_one_of(node->string, switches))
		read_as_wanted(node, DOC_BOOL);
	if (!text_is_one_of(node->string, "properties patternProperties definitions $defs"))
		return doc_check_schema(doc, node);
	/* These keys are names, even if they look like keywords. */
	json_foreach(named, node)
		if (doc_check_schema(doc, named) < 0)
			return -1;
	return 0;
}

int doc_check_schema(const struct doc *doc, cJSON *schema)
{
	json_foreach(node, schema)
		if (check_keyword(doc, schema, node) < 0)
			return -1;
	return 0;
}
