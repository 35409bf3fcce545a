#include "input/yaml_text.h"

#include <stdlib.h>
#include <yaml.h>

#include "base/text.h"
#include "input/doc.h"

/* Merges of merges multiply, so the search for one key is bounded. */
enum { MOST_MERGES = 1000 };

struct reader {
	struct yaml_text *y;
	yaml_parser_t parser;
	yaml_event_t event;
	size_t character, byte; /* one place in the text, counted both ways */
};

static bool advance(struct reader *r)
{
	yaml_event_delete(&r->event);
	return yaml_parser_parse(&r->parser, &r->event);
}

/* libyaml counts characters. */
static size_t offset_of(struct reader *r, yaml_mark_t mark)
{
	const struct buf *text = &r->y->text;
	uint32_t code;

	for (; r->character > mark.index; r->character--)
		r->byte = utf8_floor(text->data, r->byte - 1);
	for (; r->character < mark.index && r->byte < text->len; r->character++)
		r->byte += utf8_decode(text->data + r->byte, text->len - r->byte, &code);
	return r->byte;
}

static const char *skip_comments(const char *p)
{
	while (*(p = text_skip_space(p)) == '#')
		p += strcspn(p, "\n");
	return p;
}

static void take_properties(struct yaml_node *node, const char *text, const yaml_char_t *anchor,
                            const yaml_char_t *tag)
{
	const char *p = text + node->start;

	for (int left = !!anchor + !!tag; left > 0; left--)
		p = skip_comments(p + strcspn(p, " \t\n"));
	node->anchor = xstrdup((const char *)anchor);
	node->has_properties = anchor || tag;
	node->start = MIN((size_t)(p - text), node->end);
}

static struct yaml_node node_of_event(struct reader *r)
{
	const yaml_event_t *e = &r->event;
	const char *text = buf_str(&r->y->text);
	struct yaml_node node = { .head = offset_of(r, e->start_mark) };
	bool has_style = false;

	node.start = node.head;
	node.end = offset_of(r, e->end_mark);
	if (e->type == YAML_SCALAR_EVENT) {
		node.kind = NODE_SCALAR;
		node.value = xstrdup((const char *)e->data.scalar.value);
		has_style = e->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
		take_properties(&node, text, e->data.scalar.anchor, e->data.scalar.tag);
		while (node.end > node.start && is_space(text[node.end - 1]))
			node.end--;
	} else if (e->type == YAML_SEQUENCE_START_EVENT) {
		node.kind = NODE_LIST;
		has_style = e->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
		take_properties(&node, text, e->data.sequence_start.anchor,
		                e->data.sequence_start.tag);
	} else if (e->type == YAML_MAPPING_START_EVENT) {
		node.kind = NODE_MAP;
		has_style = e->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
		take_properties(&node, text, e->data.mapping_start.anchor,
		                e->data.mapping_start.tag);
	} else {
		node.kind = NODE_ALIAS;
		for (size_t i = r->y->count; !node.target && --i > 0;)
			if (text_equal(r->y->nodes[i].anchor, (const char *)e->data.alias.anchor))
				node.target = i;
	}
	if (has_style)
		node.style = text[node.start];
	return node;
}

/* Adds the node that starts at the current event, and all within it. Returns its number, or 0. */
static size_t read_node(struct reader *r, size_t parent, size_t previous, int depth)
{
	struct yaml_text *y = r->y;
	struct yaml_node node = node_of_event(r);
	size_t self = y->count, last = 0;

	node.parent = parent;
	node.previous = previous;
	*PUSH(y->nodes, y->count) = node;
	*(previous ? &y->nodes[previous].next : &y->nodes[parent].first) = self;
	y->nodes[parent].count++;
	if (node.kind == NODE_SCALAR || node.kind == NODE_ALIAS)
		return self;
	while (depth < DOC_MAX_DEPTH && advance(r)) {
		if (r->event.type == YAML_SEQUENCE_END_EVENT ||
		    r->event.type == YAML_MAPPING_END_EVENT) {
			y->nodes[self].end =
				node.style ? offset_of(r, r->event.end_mark) : y->nodes[last].end;
			if (!node.style)
				y->nodes[self].start = y->nodes[y->nodes[self].first].head;
			return self;
		}
		if (node.kind == NODE_MAP && r->event.type != YAML_SCALAR_EVENT)
			break;

		const char *text = y->text.data;
		size_t head = offset_of(r, r->event.start_mark);
		char *key =
			node.kind == NODE_MAP ? xstrdup((char *)r->event.data.scalar.value) : NULL;

		/* Only blanks and comments stand between one item and the dash of the next. */
		if (!key && !node.style)
			head = (size_t)(skip_comments(text +
			                              (last ? y->nodes[last].end : node.start)) -
			                text);
		last = !key || advance(r) ? read_node(r, self, last, depth + 1) : 0;
		if (!last) {
			free(key);
			break;
		}
		y->nodes[last].key = key;
		y->nodes[last].head = head;
	}
	return 0;
}

static bool read_documents(struct reader *r)
{
	for (size_t last = 0; advance(r);) {
		if (r->event.type == YAML_STREAM_END_EVENT)
			return true;
		if (r->event.type == YAML_DOCUMENT_START_EVENT &&
		    !(advance(r) && (last = read_node(r, 0, last, 0))))
			break;
	}
	return false;
}

bool yaml_text_set(struct yaml_text *y, const char *text)
{
	struct yaml_text fresh = { 0 };
	struct reader r = { &fresh };

	buf_adds(&fresh.text, text);
	*PUSH(fresh.nodes, fresh.count) = (struct yaml_node){ NODE_NONE };
	if (!yaml_parser_initialize(&r.parser))
		xcheck(NULL);
	yaml_parser_set_input_string(&r.parser, (const unsigned char *)text, fresh.text.len);

	bool is_yaml = read_documents(&r);

	if (!is_yaml)
		fresh.nodes->first = fresh.nodes->count = 0;
	yaml_event_delete(&r.event);
	yaml_parser_delete(&r.parser);
	yaml_text_release(y);
	*y = fresh;
	return is_yaml;
}

void yaml_text_release(struct yaml_text *y)
{
	for (size_t i = 0; i < y->count; i++) {
		free(y->nodes[i].key);
		free(y->nodes[i].value);
		free(y->nodes[i].anchor);
	}
	free(y->nodes);
	buf_release(&y->text);
	*y = (struct yaml_text){ 0 };
}

size_t yaml_resolve(const struct yaml_text *y, size_t node)
{
	return y->nodes[node].kind == NODE_ALIAS ? y->nodes[node].target : node;
}

size_t yaml_child(const struct yaml_text *y, size_t node, size_t index)
{
	yaml_foreach(child, y, node)
		if (!index--)
			return child;
	return 0;
}

size_t yaml_own(const struct yaml_text *y, size_t map, const char *key)
{
	size_t found = 0;

	yaml_foreach(child, y, map)
		if (text_equal(y->nodes[child].key, key))
			found = child;
	return found;
}

static size_t merged_member(const struct yaml_text *y, size_t node, const char *key, int *left)
{
	size_t from = yaml_resolve(y, node), found = yaml_own(y, from, key);

	if (found || !from || --*left < 0)
		return found;
	if (y->nodes[from].kind == NODE_MAP)
		return merged_member(y, yaml_own(y, from, "<<"), key, left);
	yaml_foreach(item, y, from)
		found = found ? found : merged_member(y, item, key, left);
	return found;
}

size_t yaml_member(const struct yaml_text *y, size_t map, const char *key)
{
	return y->nodes[yaml_resolve(y, map)].kind == NODE_MAP
	               ? merged_member(y, map, key, &(int){ MOST_MERGES })
	               : 0;
}

size_t yaml_get(const struct yaml_text *y, size_t map, const char *key)
{
	return yaml_resolve(y, yaml_member(y, map, key));
}

const char *yaml_value(const struct yaml_text *y, size_t node)
{
	return y->nodes[yaml_resolve(y, node)].value;
}
