/* Reading what may be a tool call, whole or broken, at the end of a text. Private to lib/classify.
 */
#ifndef CLASSIFY_CALL_TEXT_H
#define CLASSIFY_CALL_TEXT_H

#include "classify/prose.h"

/* How many places of one kind are read to the text's end, which keeps the time linear. */
enum { CALL_STARTS_TRIED = 64 };

struct call_search {
	struct span text;     /* trimmed */
	const cJSON *request; /* only its tools count; NULL allows any */
	bool may_be_code;     /* a call without tags would say nothing here */
};

static inline struct span span_until(struct span s, const char *end)
{
	return (struct span){ s.text, (size_t)(end - s.text) };
}

struct span call_name_before(struct span text, const char *end);
struct span call_name_after(struct span rest);

/* The tool that a word names, though its neighbours be glued to it. To be freed; or NULL. */
char *call_tool_named(struct span word, const cJSON *request);

/* Is there nothing here but tags, brackets and white space? */
bool only_markup(struct span s);

/* These two take what follows a tool's name. A sentence that mentions a call goes on with words. */
bool call_markup_follows(struct span rest);
bool call_runs_to_end(struct span rest);

/* In code, or in an indented or quoted block that lasts to the end of the text. */
bool call_is_quoted(struct span text, const char *at);

/* At the start of a line that is not indented, or after a sentence, a tag or another call. */
bool call_stands_apart(struct span text, const char *at);

/* bare_call.c: the tool of a call that has no mark beside its name. To be freed; or NULL. */
char *bare_call(const struct call_search *search);

#endif
