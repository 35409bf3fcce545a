/* YAML to a tree, from libyaml's events: its loader neither types scalars nor bounds aliases. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/text.h"
#include "input/doc.h"
#include "input/pasted_chars.h"

enum { ANCHOR_BUCKETS = 1024 };

/* What a subtree would cost to copy. */
struct weight {
	size_t nodes, bytes;
	int depth;
};

struct anchor {
	char *name;
	cJSON *node;
	bool is_cut;            /* see is_cut_short() */
	struct anchor *earlier; /* in its bucket */
};

struct loader {
	const struct doc *doc;
	const char *text;
	size_t len;
	yaml_parser_t parser;
	yaml_event_t event;
	struct anchor *anchors[ANCHOR_BUCKETS];
	size_t anchor_count;
	size_t character, byte;      /* one place in the text, counted both ways */
	const char *key, *outer_key; /* of the value being loaded, and of its mapping */
	struct weight total;
};

static int event_line(const struct loader *l)
{
	return (int)l->event.start_mark.line + 1;
}

static int fail(const struct loader *l, const char *message)
{
	return doc_fail_at(l->doc, event_line(l), "%s", message);
}

static int advance(struct loader *l)
{
	yaml_event_delete(&l->event);
	if (yaml_parser_parse(&l->parser, &l->event))
		return 0;
	return doc_explain_yaml(l->doc, &l->parser, l->text, l->len);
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
	if (l->total.nodes > DOC_MAX_NODES || l->total.bytes > DOC_MAX_BYTES)
		return fail(l, "with its aliases expanded, this file passes 500,000 values or "
		               "32 MiB; make it smaller");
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
	const char *digits = s + (*s == '-' || *s == '+');
	char *end;

	if (!*s || s[strspn(s, "0123456789+-.eE")] || (digits[0] == '0' && is_digit(digits[1])))
		return false;
	return isfinite(strtod(s, &end)) && !*end;
}

/* libyaml counts characters. Events come in order, so the count only moves on. */
static const char *text_after_event(struct loader *l)
{
	uint32_t code;

	for (; l->character < l->event.end_mark.index && l->byte < l->len; l->character++)
		l->byte += utf8_decode(l->text + l->byte, l->len - l->byte, &code);
	return l->text + l->byte;
}

static bool ends_in(const char *s, size_t (*kind)(const char *))
{
	return *s && kind(s + utf8_floor(s, strlen(s) - 1));
}

/* Is the value being loaded a text for the model? */
static bool is_prose(const struct loader *l)
{
	if (l->doc->reader != DOC_FOR_QWENDIAG ||
	    text_is_one_of(l->outer_key, "request headers flags match"))
		return false;
	return text_equal(l->outer_key, "workspace") ||
	       text_is_one_of(l->key, "system user content text reasoning reasoning_content think "
	                              "say reply description line old_text new_text");
}

/* Does a comment such as "#12" or "#include" end the current event? */
static bool is_cut_short(struct loader *l)
{
	if (l->event.type != YAML_SCALAR_EVENT ||
	    l->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return false;

	const char *rest = text_after_event(l);

	rest += strspn(rest, " \t");
	return rest[0] == '#' && rest[1] && !is_space(rest[1]);
}

static int fail_as_cut(const struct loader *l, int line)
{
	return doc_fail_at(l->doc, line,
	                   "' #' starts a comment, which cuts this text short; put the "
	                   "text in quotes, or a space after the '#'");
}

/* Refuses unquoted text that is valid YAML, but does not mean what it looks like. */
static int check_bare_text(struct loader *l, bool is_key)
{
	const char *s = (const char *)l->event.data.scalar.value, *word_end = s + strcspn(s, ": ");

	if (l->doc->reader != DOC_FOR_QWENDIAG ||
	    l->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return 0;
	if (is_key ? pasted_quote(s) : pasted_in_curly_quotes(s, strlen(s)))
		return fail(l, "curly quotes are text to YAML; type straight ones, or put straight "
		               "ones around these");
	if (!is_key && is_prose(l))
		return is_cut_short(l) ? fail_as_cut(l, (int)l->event.end_mark.line + 1) : 0;
	if (pasted_space(s + (*s == '-')) || ends_in(s, pasted_space) ||
	    (is_key && pasted_has_space(s)) || (*word_end == ':' && pasted_space(word_end + 1)))
		return fail(l, "a no-break space is text to YAML; type a plain one");
	if (is_key && pasted_dash(s))
		return fail(l, "a long dash starts no item of a list; type '-'");
	return 0;
}

static cJSON *load_scalar(struct loader *l, const char *tag)
{
	if (check_bare_text(l, false) < 0)
		return NULL;

	char *text = scalar_text(&l->event);
	bool is_typed = text_is_one_of(tag, YAML_NULL_TAG " " YAML_BOOL_TAG " " YAML_INT_TAG
	                                                  " " YAML_FLOAT_TAG);
	bool bare = is_typed || (!tag && l->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE);
	cJSON *node;

	l->total.bytes += l->event.data.scalar.length;
	if (bare && (!*text || text_is_one_of(text, "~ null Null NULL")))
		node = cJSON_CreateNull();
	else if (bare && text_is_one_of(text, "true True TRUE false False FALSE"))
		node = cJSON_CreateBool(to_lower(*text) == 't');
	else if (bare && is_number(text))
		node = cJSON_CreateNumber(strtod(text, NULL));
	else
		node = cJSON_CreateString("");
	node = xcheck(node);
	if (cJSON_IsString(node) && bare)
		json_mark_unquoted(node);
	xtake(&node->valuestring, text);
	return node;
}

static struct anchor **bucket_for(struct loader *l, const char *name)
{
	return &l->anchors[text_hash(name) % ANCHOR_BUCKETS];
}

static cJSON *load_alias(struct loader *l, int depth)
{
	const char *name = (const char *)l->event.data.alias.anchor;
	const struct anchor *a = *bucket_for(l, name);

	while (a && !text_equal(a->name, name))
		a = a->earlier;
	if (a && a->is_cut && is_prose(l)) {
		fail_as_cut(l, json_line(a->node));
		return NULL;
	}
	if (a)
		return copy_within_limits(l, a->node, depth);
	doc_fail_at(l->doc, event_line(l),
	            "'*%.80s' names no complete anchor above it; if it is text, put it in quotes",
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

/* Moves members to the end of the mapping. */
static int merge(const struct loader *l, cJSON *map, cJSON *from)
{
	if (cJSON_IsArray(from)) {
		json_foreach(item, from)
			if (merge(l, map, item) < 0)
				return -1;
		return 0;
	}
	if (!cJSON_IsObject(from))
		return doc_fail(l->doc, from,
		                "what '<<' merges must be a mapping; write '<<: *name' or "
		                "'<<: [*one, *other]'");
	while (from->child)
		json_push(map, cJSON_DetachItemViaPointer(from, from->child));
	return 0;
}

static cJSON *load_value(struct loader *l, const char *key, int depth)
{
	const char *outer_key = l->outer_key;

	l->outer_key = l->key;
	l->key = key;

	cJSON *value = advance(l) == 0 ? load_node(l, depth + 1) : NULL;

	l->key = l->outer_key;
	l->outer_key = outer_key;
	return value;
}

static int load_member(struct loader *l, cJSON *map, cJSON *merged, int depth)
{
	if (l->event.type != YAML_SCALAR_EVENT)
		return fail(
			l,
			"a key must be plain text; put text that starts with '{' or '[' in quotes");
	if (check_bare_text(l, true) < 0)
		return -1;

	char *key = scalar_text(&l->event);
	bool is_merge = text_equal(key, "<<") && l->event.data.scalar.plain_implicit;
	int line = event_line(l);
	cJSON *value = NULL;

	/* Parsers differ on which of two would win. */
	if (is_merge && merged->child && l->doc->reader != DOC_FOR_PYYAML)
		fail(l, "this mapping has '<<' twice; write '<<: [*one, *other]', where the first "
		        "wins");
	else
		value = load_value(l, key, depth);
	if (value)
		json_set_line(value, line);
	if (value && is_merge)
		cJSON_InsertItemInArray(merged, 0, value); /* in PyYAML the last wins */
	else if (value)
		cJSON_AddItemToObject(map, key, value);
	free(key);
	return value ? 0 : -1;
}

static int load_mapping(struct loader *l, cJSON *map, int depth)
{
	cJSON *merged = json_new_array();
	int rc;

	while ((rc = advance(l)) == 0 && l->event.type != YAML_MAPPING_END_EVENT)
		if ((rc = load_member(l, map, merged, depth)) < 0)
			break;

	size_t own_count = (size_t)cJSON_GetArraySize(map);

	if (rc == 0)
		rc = merge(l, map, merged);
	cJSON_Delete(merged);
	if (rc < 0 || doc_drop_repeated_keys(l->doc, map, own_count) < 0)
		return -1;
	if (cJSON_GetArraySize(map) > DOC_MAX_KEYS)
		return doc_fail(l->doc, map->child, "this mapping has over 10,000 keys; split it");
	return 0;
}

static int remember(struct loader *l, const char *name, const cJSON *node)
{
	if (l->anchor_count++ >= DOC_MAX_KEYS)
		return fail(l, "this file has over 10,000 anchors; use fewer");

	cJSON *copy = copy_within_limits(l, node, 0);

	if (!copy)
		return -1;

	struct anchor *anchor = xmalloc(sizeof(*anchor)), **bucket = bucket_for(l, name);

	*anchor = (struct anchor){ xstrdup(name), copy, is_cut_short(l), *bucket };
	*bucket = anchor;
	return 0;
}

static void forget_anchors(struct loader *l)
{
	for (size_t i = 0; i < ANCHOR_BUCKETS; i++) {
		for (struct anchor *a = l->anchors[i], *earlier; a; a = earlier) {
			earlier = a->earlier;
			free(a->name);
			cJSON_Delete(a->node);
			free(a);
		}
	}
}

struct properties {
	const yaml_char_t *anchor, *tag;
};

static struct properties properties_of(const yaml_event_t *e)
{
	if (e->type == YAML_SCALAR_EVENT)
		return (struct properties){ e->data.scalar.anchor, e->data.scalar.tag };
	if (e->type == YAML_SEQUENCE_START_EVENT)
		return (struct properties){ e->data.sequence_start.anchor,
			                    e->data.sequence_start.tag };
	return (struct properties){ e->data.mapping_start.anchor, e->data.mapping_start.tag };
}

/* Passing over a tag such as !include would leave a file's name for its text. */
static int check_tag(const struct loader *l, const char *tag)
{
	static const char standard[] = "tag:yaml.org,2002:";
	bool is_standard = text_starts(tag, standard);
	const char *name = is_standard ? tag + strlen(standard) : tag;

	if (!tag || text_is_one_of(name, "str int float bool null seq map !") ||
	    l->doc->reader == DOC_FOR_COMPOSE || (l->doc->reader == DOC_FOR_PYYAML && is_standard))
		return 0;
	return doc_fail_at(l->doc, event_line(l),
	                   "the tag '%s%.80s' means nothing here; write the value itself, and put "
	                   "text that starts with '!' in quotes",
	                   is_standard ? "!!" : "", name);
}

/* Loads the node that starts at the current event. */
static cJSON *load_node(struct loader *l, int depth)
{
	l->total.nodes++;
	l->total.depth = MAX(l->total.depth, depth);
	if (check_weight(l) < 0)
		return NULL;
	if (l->event.type == YAML_ALIAS_EVENT)
		return load_alias(l, depth);

	struct properties given = properties_of(&l->event);

	if (check_tag(l, (const char *)given.tag) < 0)
		return NULL;

	char *anchor = xstrdup((const char *)given.anchor);
	int line = event_line(l), rc;
	cJSON *node;

	if (l->event.type == YAML_SCALAR_EVENT) {
		node = load_scalar(l, (const char *)given.tag);
		rc = node ? check_weight(l) : -1;
	} else if (l->event.type == YAML_SEQUENCE_START_EVENT) {
		node = json_new_array();
		rc = load_sequence(l, node, depth);
	} else {
		node = json_new_object();
		rc = load_mapping(l, node, depth);
	}
	if (rc == 0)
		json_set_line(node, line);
	if (rc == 0 && anchor)
		rc = remember(l, anchor, node);
	free(anchor);
	if (rc == 0)
		return node;
	cJSON_Delete(node);
	return NULL;
}

/* Reads to the end of the stream. An empty document, such as a last '---' makes, is ignored. */
static int load_stream(struct loader *l, cJSON *documents)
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
		if (documents->child && l->doc->reader != DOC_FOR_COMPOSE)
			return fail(l, "a second document starts here; give it a file of its own");

		cJSON *root = load_node(l, 0);

		if (!root)
			break;
		json_push(documents, root);
	}
	return -1;
}

cJSON *doc_parse_yaml(const struct doc *doc, const char *text, size_t len)
{
	struct loader l = { .doc = doc, .text = text, .len = len };
	cJSON *documents = json_new_array(), *root;

	if (!yaml_parser_initialize(&l.parser))
		xcheck(NULL);
	yaml_parser_set_input_string(&l.parser, (const unsigned char *)text, len);
	if (load_stream(&l, documents) < 0) {
		root = NULL;
	} else if (doc->reader == DOC_FOR_COMPOSE) {
		root = documents;
		documents = NULL;
	} else if (!(root = cJSON_DetachItemFromArray(documents, 0))) {
		root = json_new_string(NULL);
		json_set_line(root, 1);
	}
	cJSON_Delete(documents);
	forget_anchors(&l);
	yaml_event_delete(&l.event);
	yaml_parser_delete(&l.parser);
	return root;
}
