/* The YAML files of data/, which the build compiles in. */
#ifndef INPUT_DATA_H
#define INPUT_DATA_H

#include "base/error.h"
#include "base/json.h"

/*
 * The tree of data/NAME.yaml, for a name such as "markup" or "servers/vllm". It is parsed at first
 * use and lasts as long as the process. A missing or broken file is a bug, and aborts.
 */
const cJSON *data_file(const char *name);

/* Reports a fault in one of these files, and aborts. */
_Noreturn void data_bug(const struct error *err);

/* A text, or a list's words separated by spaces; otherwise NULL. It lasts as long as the process.
 */
const char *data_text(const cJSON *node);

/* Is the word in the list? Does the text hold one of its phrases, in either case? Take NULL. */
bool data_has(const cJSON *list, const char *word);
bool data_mentions(const cJSON *list, const char *text);

/* The first of the regexes in a list or a mapping that matches the text, or NULL. */
const cJSON *data_first_match(const cJSON *regexes, const char *text, size_t len);

#endif
