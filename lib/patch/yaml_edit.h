/*
 * Edits of a YAML text that keep every other byte. What is new is laid out and quoted like its
 * neighbours. Each says whether it could, and otherwise leaves the text as it was.
 */
#ifndef PATCH_YAML_EDIT_H
#define PATCH_YAML_EDIT_H

#include "input/yaml_text.h"

/* Gives a scalar another value, and touches only the words that differ. An alias is replaced. */
bool yaml_set(struct yaml_text *y, size_t node, const char *value);

/* Puts YAML text in the place of a node. */
bool yaml_replace(struct yaml_text *y, size_t node, const char *source);

/* With its key or dash. A collection that loses its last entry becomes [] or {}. */
bool yaml_remove(struct yaml_text *y, size_t node);

/* Adds a scalar at an index. key is NULL in a list; a NULL value is null. */
bool yaml_insert(struct yaml_text *y, size_t parent, size_t index, const char *key,
                 const char *value);

/* Adds a member to a mapping: a list of one scalar. Returns the list, or 0. */
size_t yaml_add_list(struct yaml_text *y, size_t map, const char *key, const char *item);

/* Gives a mapping a copy of a node, which may be of the same text, as its own member. */
bool yaml_copy(struct yaml_text *y, size_t map, const char *key, const struct yaml_text *from,
               size_t node);

#endif
