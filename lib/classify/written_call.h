/* Reading calls exactly as a model wrote them, by the grammars of data/markup.yaml. */
#ifndef CLASSIFY_WRITTEN_CALL_H
#define CLASSIFY_WRITTEN_CALL_H

#include "classify/classify.h"

/* The characters with which a grammar, or a fence around its calls, can begin. */
#define WRITTEN_CALL_STARTS "<[{`"

enum placement { PLACED_MID_LINE, PLACED_LINE_START, PLACED_FIRST /* in the answer */ };

/* A run of whole calls in one grammar, with its tags. It points into the text. */
struct written_calls {
	size_t length; /* 0 if the text starts with none */
	size_t count;
	bool is_open;   /* more text could change any of this, or none follows yet */
	bool is_broken; /* a further call got as far as an argument, and is not whole */

	struct slot *slots;
	size_t slot_count;
};

/* Reads those that start the text. The result is to be released. */
struct written_calls written_calls_read(struct span text, enum placement placement);
void written_calls_release(struct written_calls *calls);

/* These take a call's number, from 0. The text is without the tags that may be missing. */
struct span written_call_text(const struct written_calls *calls, size_t number);
struct span written_call_name(const struct written_calls *calls, size_t number);

/* An object, to be freed. NULL if it is malformed, or could be read in two ways. */
cJSON *written_call_arguments(const struct written_calls *calls, size_t number,
                              const cJSON *schema);

/* Without the line break that Qwen's template puts on either side of a value. */
struct span written_value_unwrap(struct span value);

/*
 * The value of an argument that is written without quotes, so that only the tool's schema tells a
 * string from JSON. To be freed. *is_sure is false where servers' parsers would disagree.
 */
cJSON *written_value(struct span value, const cJSON *schema, const char *key, bool *is_sure);

bool is_tool_name_char(char c);

#endif
