#include "base/doc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void forget_lines(cJSON *node)
{
	node->valueint = 0;
	json_foreach(child, node)
		forget_lines(child);
}

cJSON *doc_parse_json(const struct doc *doc, const char *text, size_t len)
{
	struct json_error problem;
	cJSON *root = json_parse(text, len, JSON_LENIENT, &problem);

	if (root)
		forget_lines(root);
	else
		error_input(doc->err, "%s:%d: this is not valid JSON: %s", doc->path,
		            text_line_at(text, problem.offset), problem.why);
	return root;
}

void doc_unwrap(struct buf *text)
{
	bool fenced = false;

	for (char *p = text->data; p; p += strcspn(p, "\n")) {
		p += strspn(p, " \t\n");
		if (!text_starts(p, "//") && (fenced || !text_starts(p, "```")))
			break;
		fenced |= *p == '`';
		memset(p, ' ', strcspn(p, "\n"));
	}

	const char *close = fenced ? text_find_last(text->data, text->len, "\n```") : NULL;

	if (close)
		buf_truncate(text, (size_t)(close - text->data) + 1);
}

int doc_line(const cJSON *node)
{
	return node ? node->valueint : 0;
}

int doc_fail(const struct doc *doc, const cJSON *node, const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	if (doc_line(node))
		buf_addf(&message, ":%d", doc_line(node));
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

int doc_expect(const struct doc *doc, cJSON *node, unsigned types, const char *what)
{
	static const char *const names[] = { "text", "a whole number", "true or false", "a list",
		                             "a mapping" };
	/* JSON keeps no spelling, so a number that is wanted as text gets its plainest one. */
	if (cJSON_IsNumber(node) && !node->valuestring && types & DOC_TEXT)
		node->valuestring = json_text(node);

	unsigned found = types_of(node);
	struct buf wanted = { 0 };

	if ((found & types) == DOC_TEXT)
		node->type = cJSON_String;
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
		return error_append(doc->err, "; write it plainly, without quotes or units");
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
