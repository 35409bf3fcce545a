/* YAML to a tree, from libyaml's events: its loader neither types scalars nor bounds aliases. */
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/doc.h"
#include "base/text.h"

/* What a subtree would cost to copy. */
struct weight {
	size_t nodes, bytes;
	int depth;
};

struct anchor {
	char *name;
	cJSON *node;
};

struct loader {
	const struct doc *doc;
	const char *text;
	size_t len;
	yaml_parser_t parser;
	yaml_event_t event;
	struct anchor *anchors;
	size_t anchor_count;
	struct weight total;
};

static int event_line(const struct loader *l)
{
	return (int)l->event.start_mark.line + 1;
}

static int fail(const struct loader *l, const char *message)
{
	return error_input(l->doc->err, "%s:%d: %s", l->doc->path, event_line(l), message);
}

static const char *remedy(const yaml_parser_t *p, const char *line)
{
	size_t len = strcspn(line, "\n");

	if (memchr(line, '\t', strspn(line, " \t")))
		return "indent with spaces, not tabs";
	if (text_find(line, len, "“") || text_find(line, len, "‘"))
		return "replace the curly quotes with straight ones";
	if (text_mentions(p->problem, "escape|hexdecimal"))
		return "use single quotes, in which a backslash stands for itself";
	if (text_mentions(p->context, "quoted scalar"))
		return "close the quote";
	if (text_mentions(p->context, "flow"))
		return "close the bracket, or put text that has one in quotes";
	return "check the indentation, and put text with ': ', '#' or a leading symbol in quotes";
}

static int syntax_error(const struct loader *l)
{
	const yaml_parser_t *p = &l->parser;
	const char *problem = p->problem ? p->problem : "it cannot be read", *line = l->text;

	if (p->error == YAML_READER_ERROR)
		return error_input(l->doc->err,
		                   "%s:%d: this is not YAML text: %s; save it as UTF-8",
		                   l->doc->path,
		                   text_line_at(l->text, MIN(p->problem_offset, l->len)), problem);
	/* One looks like a space, and is text to YAML, which may stumble only lines later. */
	const char *no_break = strstr(l->text, ":\xC2\xA0");

	if (no_break)
		return error_input(
			l->doc->err, "%s:%d: a no-break space follows the colon; type a plain one",
			l->doc->path, text_line_at(l->text, (size_t)(no_break - l->text)));
	for (size_t i = 0; i < p->problem_mark.line && strchr(line, '\n'); i++)
		line = strchr(line, '\n') + 1;
	error_input(l->doc->err, "%s:%zu:%zu: invalid YAML: %s", l->doc->path,
	            p->problem_mark.line + 1, p->problem_mark.column + 1, problem);
	if (p->context && p->context_mark.line != p->problem_mark.line)
		error_append(l->doc->err, " (%s from line %zu)", p->context,
		             p->context_mark.line + 1);
	return error_append(l->doc->err, "; %s", remedy(p, line));
}

static int advance(struct loader *l)
{
	yaml_event_delete(&l->event);
	return yaml_parser_parse(&l->parser, &l->event) ? 0 : syntax_error(l);
}

static void weigh(const cJSON *node, int depth, struct weight *w)
{
	w->nodes++;
	w->bytes += (node->valuestring ? strlen(node->valuestring) : 0) +
	            (node->string ? strlen(node->string) : 0);
	w->depth = MAX(w->depth, depth);
	json_foreach(child, node)
		weigh(child, depth + 1, w);
}

static int check_weight(const struct loader *l)
{
	if (l->total.depth > DOC_MAX_DEPTH)
		return fail(l, "this nests deeper than 64 levels; flatten it");
	if (l->total.nodes > DOC_MAX_NODES || l->total.bytes > DOC_MAX_TEXT)
		return fail(l, "with its aliases expanded, this file passes 500,000 values or "
		               "64 MiB; make it smaller");
	return 0;
}

/* Copies a subtree to the given depth, if the limits allow. */
static cJSON *copy_within_limits(struct loader *l, const cJSON *node, int depth)
{
	weigh(node, depth, &l->total);
	return check_weight(l) < 0 ? NULL : json_copy(node);
}

static char *scalar_text(const yaml_event_t *event)
{
	struct buf text = { 0 };
	const char *s = (const char *)event->data.scalar.value,
		   *end = s + event->data.scalar.length;

	for (; s < end; s += strlen(s) + 1) {
		buf_adds(&text, s);
		if (s + strlen(s) < end)
			buf_adds(&text, JSON_NUL);
	}
	return buf_detach(&text);
}

static bool is_number(const char *s)
{
	size_t len = strlen(s);
	char *end;

	if (!len || strspn(s, "0123456789+-.eE") != len || (s[0] == '0' && is_digit(s[1])))
		return false;
	strtod(s, &end);
	return !*end;
}

static cJSON *load_scalar(const yaml_event_t *event)
{
	char *text = scalar_text(event);
	bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag;
	cJSON *node;

	if (plain && (!*text || text_is_one_of(text, "~ null Null NULL")))
		node = cJSON_CreateNull();
	else if (plain && text_is_one_of(text, "true True TRUE false False FALSE"))
		node = cJSON_CreateBool(to_lower(*text) == 't');
	else if (plain && is_number(text))
		node = cJSON_CreateNumber(strtod(text, NULL));
	else
		node = cJSON_CreateString("");
	node = xcheck(node);
	free(node->valuestring);
	node->valuestring = text;
	return node;
}

static cJSON *load_alias(struct loader *l, int depth)
{
	const char *name = (const char *)l->event.data.alias.anchor;

	for (size_t i = l->anchor_count; i-- > 0;)
		if (text_equal(l->anchors[i].name, name))
			return copy_within_limits(l, l->anchors[i].node, depth);
	fail(l, "");
	error_append(l->doc->err,
	             "'*%s' names no complete anchor above it; if it is text, put it in quotes",
	             name);
	return NULL;
}

static cJSON *load_node(struct loader *l, int depth);

static int load_sequence(struct loader *l, cJSON *list, int depth)
{
	while (advance(l) == 0) {
		if (l->event.type == YAML_SEQUENCE_END_EVENT)
			return 0;

		cJSON *item = load_node(l, depth + 1);

		if (!item)
			break;
		json_push(list, item);
	}
	return -1;
}

/* A mapping's own keys win over merged ones, and earlier merges over later ones. */
static int merge(const struct loader *l, cJSON *map, cJSON *from)
{
	if (cJSON_IsArray(from)) {
		json_foreach(item, from)
			if (merge(l, map, item) < 0)
				return -1;
		return 0;
	}
	if (doc_expect(l->doc, from, DOC_MAP, "what '<<' merges") < 0)
		return -1;
	if (json_first(from) && cJSON_GetArraySize(map) > DOC_MAX_KEYS)
		return fail(l, "this mapping merges over 10,000 keys; split it");
	json_foreach(member, from)
		if (!json_get(map, member->string))
			json_set(map, member->string, json_copy(member));
	return 0;
}

static int load_member(struct loader *l, cJSON *map, cJSON *merges, int depth)
{
	if (l->event.type != YAML_SCALAR_EVENT)
		return fail(
			l,
			"a key must be plain text; put text that starts with '{' or '[' in quotes");

	char *key = scalar_text(&l->event);
	bool is_merge = text_equal(key, "<<") && l->event.data.scalar.plain_implicit;
	const cJSON *twin = json_get(map, key);
	int line = event_line(l);
	cJSON *value = NULL;

	if (twin)
		error_input(l->doc->err, "%s:%d: the key '%.80s' is on line %d too; keep one",
		            l->doc->path, line, key, doc_line(twin));
	else if (advance(l) == 0)
		value = load_node(l, depth + 1);
	if (value) {
		value->valueint = line;
		cJSON_AddItemToObject(is_merge ? merges : map, key, value);
	}
	free(key);
	return value ? 0 : -1;
}

static int load_mapping(struct loader *l, cJSON *map, int depth)
{
	cJSON *merges = json_new_object();
	int rc, keys = 0;

	while ((rc = advance(l)) == 0 && l->event.type != YAML_MAPPING_END_EVENT) {
		rc = ++keys > DOC_MAX_KEYS ? fail(l, "this mapping has over 10,000 keys; split it")
		                           : load_member(l, map, merges, depth);
		if (rc < 0)
			break;
	}
	json_foreach(from, merges)
		if (rc == 0)
			rc = merge(l, map, from);
	cJSON_Delete(merges);
	return rc;
}

static int remember(struct loader *l, const char *name, const cJSON *node)
{
	if (l->anchor_count >= DOC_MAX_KEYS)
		return fail(l, "this file has over 10,000 anchors; use fewer");

	cJSON *copy = copy_within_limits(l, node, 0);

	if (!copy)
		return -1;
	*PUSH(l->anchors, l->anchor_count) = (struct anchor){ xstrdup(name), copy };
	return 0;
}

/* Loads the node that starts at the current event. */
static cJSON *load_node(struct loader *l, int depth)
{
	int line = event_line(l), rc = 0;
	char *anchor;
	cJSON *node;

	l->total.nodes++;
	l->total.depth = MAX(l->total.depth, depth);
	if (check_weight(l) < 0)
		return NULL;
	if (l->event.type == YAML_ALIAS_EVENT)
		return load_alias(l, depth);

	if (l->event.type == YAML_SCALAR_EVENT) {
		anchor = xstrdup((const char *)l->event.data.scalar.anchor);
		node = load_scalar(&l->event);
	} else if (l->event.type == YAML_SEQUENCE_START_EVENT) {
		anchor = xstrdup((const char *)l->event.data.sequence_start.anchor);
		node = json_new_array();
		rc = load_sequence(l, node, depth);
	} else {
		anchor = xstrdup((const char *)l->event.data.mapping_start.anchor);
		node = json_new_object();
		rc = load_mapping(l, node, depth);
	}
	node->valueint = line;
	if (rc == 0 && anchor)
		rc = remember(l, anchor, node);
	free(anchor);
	if (rc == 0)
		return node;
	cJSON_Delete(node);
	return NULL;
}

/* Reads to the end of the stream. An empty document, such as a last '---' makes, is ignored. */
static int load_stream(struct loader *l, cJSON **root)
{
	while (advance(l) == 0) {
		if (l->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (l->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (advance(l) < 0)
			break;
		if (l->event.type == YAML_SCALAR_EVENT && !l->event.data.scalar.length)
			continue;
		if (*root)
			return fail(l, "a second document starts here; give it a file of its own");
		*root = load_node(l, 0);
		if (!*root)
			break;
	}
	return -1;
}

cJSON *doc_parse_yaml(const struct doc *doc, const char *text, size_t len)
{
	struct loader l = { .doc = doc, .text = text, .len = len };
	cJSON *root = NULL;

	if (!yaml_parser_initialize(&l.parser))
		xcheck(NULL);
	yaml_parser_set_input_string(&l.parser, (const unsigned char *)text, len);
	if (load_stream(&l, &root) < 0) {
		cJSON_Delete(root);
		root = NULL;
	} else if (!root) {
		root = json_new_string(NULL);
		root->valueint = 1;
	}
	for (size_t i = 0; i < l.anchor_count; i++) {
		free(l.anchors[i].name);
		cJSON_Delete(l.anchors[i].node);
	}
	free(l.anchors);
	yaml_event_delete(&l.event);
	yaml_parser_delete(&l.parser);
	return root;
}
