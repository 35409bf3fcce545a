/*
 * A document that a person wrote, in YAML or JSON, held as a JSON tree that
 * remembers its lines; and checks on it whose messages say where to look.
 */
#ifndef INPUT_DOC_H
#define INPUT_DOC_H

#include "base/error.h"
#include "base/json.h"

/* A request is copied several times on its way out, and these keep that well within 512 MiB. */
enum {
	DOC_MAX_BYTES = 32 << 20, /* of a file, and of its text with aliases expanded */
	DOC_MAX_NODES = 500000,   /* likewise */
	DOC_MAX_DEPTH = 64,       /* of YAML */
	DOC_MAX_KEYS = 10000,     /* in one mapping */
};

/* The program that a file is written for. What that program accepts is not refused. */
enum doc_reader {
	DOC_FOR_QWENDIAG,
	DOC_FOR_COMPOSE,
	DOC_FOR_PYYAML, /* of a key given twice, the last wins */
	DOC_FOR_SHELL,  /* any bytes but NUL */
};

/* Where complaints about a tree go. */
struct doc {
	const char *path;
	struct error *err;
	enum doc_reader reader;
};

/* Reads the file as file_read_text() does, but refuses what is not UTF-8 text then. */
int doc_read(const struct doc *doc, struct buf *text);

/*
 * Parses one YAML document, with anchors and merge keys; an empty one is null.
 * A plain scalar that reads as a number or a boolean keeps its spelling, in
 * case text is wanted. For Compose, which takes several documents, gives their list.
 */
cJSON *doc_parse_yaml(const struct doc *doc, const char *text, size_t len);
cJSON *doc_parse_json(const struct doc *doc, const char *text, size_t len);

/*
 * A scenario or a saved request: as YAML, JSON or a Python dictionary, perhaps wrapped by a paste;
 * or in a curl command or a raw HTTP request, whose URL goes unchecked to *url, to be freed.
 */
cJSON *doc_parse_scenario(const struct doc *doc, const char *text, size_t len, char **url);
bool doc_is_request(const cJSON *root);

/* 1 for true and for a bare yes or on, 0 for their opposites, and otherwise -1. */
int doc_truth(const cJSON *node);

/* Sets the error to "path:line: message", and returns -1. */
PRINTF(3) int doc_fail_at(const struct doc *doc, int line, const char *format, ...);
#define doc_fail(doc, node, ...) doc_fail_at(doc, json_line(node), __VA_ARGS__)

/* The same for libyaml's parser, once it has failed on the text, with a cause and a remedy. */
struct yaml_parser_s;
int doc_explain_yaml(const struct doc *doc, const struct yaml_parser_s *p, const char *text,
                     size_t len);

enum doc_type {
	DOC_TEXT = 1 << 0,
	DOC_COUNT = 1 << 1, /* a whole number, 0 or more */
	DOC_BOOL = 1 << 2,
	DOC_LIST = 1 << 3,
	DOC_MAP = 1 << 4,
	DOC_REQUIRED = 1 << 5,
};

struct doc_key {
	const char *name; /* NULL ends a table */
	unsigned types;
};

/*
 * Fails unless the node has one of the types. what names it in the message.
 * A scalar such as 1.10 becomes a string if only text will do.
 */
int doc_expect(const struct doc *doc, cJSON *node, unsigned types, const char *what);

/* Fails unless the node is a mapping with only these keys. A key left empty is removed. */
int doc_check(const struct doc *doc, cJSON *node, const struct doc_key *keys, const char *what);

/*
 * The first own_count members are the mapping's own, and win over the merged ones that follow,
 * of which the earlier win. Fails if an own key is there twice, unless the reader allows that.
 */
int doc_drop_repeated_keys(const struct doc *doc, cJSON *map, size_t own_count);

/*
 * An agent may send a key twice. As in the servers, the last value takes the first one's place.
 * Sets a NULL *warning, to be freed, at the first such key.
 */
void doc_keep_last_values(const struct doc *doc, cJSON *node, char **warning);

/* Holds JSON to the rules that YAML is loaded by: no key twice, and the limits above. */
int doc_check_tree(const struct doc *doc, cJSON *root, int most_keys);

/* Removes the keys that start with "x-", which are there to hold anchors. */
void doc_drop_extensions(cJSON *root);

/*
 * For fields whose types only the server knows: fails at a bare word such as no or
 * 010, which one version of YAML reads as text and another does not.
 */
int doc_check_fields(const struct doc *doc, cJSON *fields);

/* The same for a JSON Schema, whose keywords mostly tell what such a word means. */
int doc_check_schema(const struct doc *doc, cJSON *schema);

#endif
