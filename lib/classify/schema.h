/* The part of JSON Schema that tool definitions use to say what shape arguments have. */
#ifndef CLASSIFY_SCHEMA_H
#define CLASSIFY_SCHEMA_H

#include "base/json.h"

/*
 * Checks type, nullable, required, properties, additionalProperties, enum,
 * const, items, anyOf, oneOf, allOf and local $ref. Whatever it does not
 * understand, it allows. On false, why says where and how the value is wrong;
 * it may be NULL.
 */
bool schema_allows(const cJSON *schema, const cJSON *value, struct buf *why);

/* The same for a part of a schema, whose references lead into the root. */
bool schema_part_allows(const cJSON *root, const cJSON *part, const cJSON *value);

/* The same, but it also checks the bounds on numbers and lengths, and patterns. */
bool schema_is_met(const cJSON *schema, const cJSON *value);

/* As schema_allows(), for a whole answer: with bounds, and those patterns that can be judged. */
bool schema_allows_answer(const cJSON *schema, const cJSON *value, struct buf *why);

#endif
