/* A YAML text with the place of each node in it, so that an edit can leave the rest as typed. */
#ifndef INPUT_YAML_TEXT_H
#define INPUT_YAML_TEXT_H

#include "base/buf.h"

/*
 * Nodes are known by their numbers, in the order of the text. So an edit keeps the numbers of all
 * that start before it. Node 0 is the list of documents, and also stands for "none".
 */
struct yaml_node {
	enum { NODE_NONE, NODE_SCALAR, NODE_LIST, NODE_MAP, NODE_ALIAS } kind;
	char style;        /* its opening quote, bracket, '|' or '>'; else 0 */
	char *key, *value; /* in a mapping; of a scalar */
	char *anchor;
	size_t head;       /* where its entry starts: at the key, the dash, or else the node */
	size_t start, end; /* after any anchor and tag */
	bool has_properties;
	size_t parent, first, next, previous, count;
	size_t target; /* of an alias */
};

/* Starts as { 0 }. */
struct yaml_text {
	struct buf text; /* with LF line ends */
	struct yaml_node *nodes;
	size_t count;
};

/* Takes a new text. If that is not YAML, it has no documents, and the result is false. */
bool yaml_text_set(struct yaml_text *y, const char *text);
void yaml_text_release(struct yaml_text *y);

#define yaml_foreach(child, y, node)                                                               \
	for (size_t child = (node) ? (y)->nodes[node].first : 0; (child);                          \
	     (child) = (y)->nodes[child].next)

size_t yaml_resolve(const struct yaml_text *y, size_t node); /* past an alias */
size_t yaml_child(const struct yaml_text *y, size_t node, size_t index);

/* A member that is written in this very mapping. */
size_t yaml_own(const struct yaml_text *y, size_t map, const char *key);

/* A member as a reader finds it, through aliases and merge keys. It may be an alias itself. */
size_t yaml_member(const struct yaml_text *y, size_t map, const char *key);

/* The same, resolved. */
size_t yaml_get(const struct yaml_text *y, size_t map, const char *key);

/* Of a scalar or its alias; else NULL. Lasts until the next edit. */
const char *yaml_value(const struct yaml_text *y, size_t node);

#endif
