/*
 * JSON, as cJSON trees. Parse and print only through this module, which keeps
 * what cJSON alone would lose:
 *
 *  - in a string, U+0000 is held as the bytes C0 80, and a lone surrogate as
 *    its three-byte form;
 *  - a number that a double cannot hold keeps its spelling in valuestring.
 *
 * Every reader here takes NULL, and a node of the wrong type, as "absent".
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

#define JSON_NUL "\xC0\x80"

enum {
	JSON_MAX_DEPTH = 200,
	JSON_MAX_VALUES = 2000000,
};

enum json_rules {
	JSON_STRICT,  /* as an agent's parser would have it */
	JSON_LENIENT, /* NaN and Infinity are null; strings may hold raw control characters */
};

struct json_error {
	size_t offset;
	const char *why;
	bool is_limit; /* the text is too deep or too large, rather than malformed */
};

/* Returns NULL unless the text is exactly one value. problem may be NULL. */
cJSON *json_parse(const char *text, size_t len, enum json_rules rules, struct json_error *problem);

/* The same under JSON_LENIENT, with json_line() set on every node. */
cJSON *json_parse_with_lines(const char *text, size_t len, struct json_error *problem);

/*
 * The length of the object, array or string that starts the text, with any white space before it;
 * 0 if it never closes. Anything else ends at its first byte.
 */
size_t json_extent(const char *text, size_t len);

/* The length of the JSON number that starts the text, or 0. */
size_t json_number_length(const char *text, size_t len);

/* The output is valid UTF-8 and holds no control character that a terminal would act on. */
void json_write(struct buf *out, const cJSON *node);
void json_write_pretty(struct buf *out, const cJSON *node);
void json_write_string(struct buf *out, const char *s);
char *json_text(const cJSON *node);

/*
 * Notes on a node, which its copies keep. cJSON has no field for its user, so json_note.c keeps
 * them in spare bits of `type` and in `valueint`. Change a type only through json_retype().
 */

/* The line of a node in its file, or of its key; 0 if unknown. */
int json_line(const cJSON *node);
void json_set_line(cJSON *node, int line);

/* Was this string written in YAML without quotes? */
bool json_is_unquoted(const cJSON *node);
void json_mark_unquoted(cJSON *string);

/*
 * A lone surrogate is written as U+FFFD, since strict parsers refuse its escape.
 * Within a marked object, or a copy of one, it is written as the escape.
 */
bool json_is_verbatim(const cJSON *node);
void json_mark_verbatim(cJSON *object);

/* A number below 16 that means what its user wishes; 0 until it is set. */
int json_tag(const cJSON *node);
void json_set_tag(cJSON *node, int tag);

void json_retype(cJSON *node, int type);

/* Turns a node into an object with its old value under the key, or into a list for a NULL key. */
void json_wrap(cJSON *node, const char *key);

#define json_foreach(item, container)                                                              \
	for (cJSON * (item) = json_first(container); (item); (item) = (item)->next)

/* The same, where the body may remove the item. */
#define json_foreach_safe(item, container)                                                         \
	for (cJSON * (item) = json_first(container), *item##_next;                                 \
	     (item) && (item##_next = (item)->next, true); (item) = item##_next)

static inline cJSON *json_first(const cJSON *container)
{
	return container ? container->child : NULL;
}

cJSON *json_last(const cJSON *container);
cJSON *json_get(const cJSON *object, const char *key);
cJSON *json_at(const cJSON *node, const char *dotted_path); /* "choices.0.message" */
cJSON *json_array(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key);
const char *json_string_or(const cJSON *object, const char *key, const char *absent);
double json_number(const cJSON *object, const char *key, double absent);
int64_t json_integer(const cJSON *object, const char *key, int64_t absent); /* clamped to ±2^53 */
bool json_true(const cJSON *object, const char *key);
bool json_present(const cJSON *node); /* neither missing nor null */
bool json_equal(const cJSON *a, const cJSON *b);
const char *json_type_name(const cJSON *node); /* as JSON Schema names it */
void json_strings(const cJSON *array, struct strlist *out);

cJSON *json_new_object(void);
cJSON *json_new_array(void);
cJSON *json_new_string(const char *s); /* NULL gives null */
cJSON *json_new_strings(const struct strlist *list);
cJSON *json_new_pair(double first, double second);
cJSON *json_copy(const cJSON *node);

/* These take ownership of value and return it. Setting a key again keeps its place. */
cJSON *json_push(cJSON *array, cJSON *value);
cJSON *json_push_to(cJSON *object, const char *key, cJSON *value); /* makes the array if need be */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
cJSON *json_set_path(cJSON *object, const char *dotted_path, cJSON *value);

void json_set_string(cJSON *object, const char *key, const char *s);
void json_set_number(cJSON *object, const char *key, double value);
void json_set_integer(cJSON *object, const char *key, int64_t value);
void json_set_bool(cJSON *object, const char *key, bool value);
void json_remove(cJSON *object, const char *key);

static inline void json_delete(cJSON *parent, cJSON *item)
{
	cJSON_Delete(cJSON_DetachItemViaPointer(parent, item));
}

/* Copies the members of from over those of into, descending where both hold an object. */
void json_merge(cJSON *into, const cJSON *from);

/* The same, except that a null removes its key (RFC 7396). */
void json_patch(cJSON *into, const cJSON *patch);

#endif
