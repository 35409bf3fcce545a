/* Reading a model's prose: what is quoted as code, and its last sentence. */
#ifndef CLASSIFY_PROSE_H
#define CLASSIFY_PROSE_H

#include "classify/classify.h"

/* Walks a text. Starts as { .rest = text }. */
struct prose_reader {
	struct span rest;
	bool mid_line;
};

/* The next stretch, within one line, that is in neither a code fence nor inline code. */
bool prose_next(struct prose_reader *r, struct span *plain);

bool prose_is_code(struct span text, const char *at);

/* The code fence that is open, if its width is not 0. Starts as { 0 }. */
struct fence {
	char mark;
	size_t width;
};

/* Takes each line of a text in turn. */
void prose_follow_fence(struct fence *fence, struct span line);

struct span span_trim(struct span s);
bool span_starts(struct span s, const char *prefix);
bool span_ends(struct span s, const char *suffix);

/* From a place inside the span to its end. */
static inline struct span span_from(struct span s, const char *at)
{
	return (struct span){ at, s.len - (size_t)(at - s.text) };
}

enum { SENTENCE_MAX = 400 }; /* in bytes; a longer one is taken for something else */

struct span prose_last_sentence(struct span text);

/* The length of the '|'-separated phrase that starts s as whole words, in either case; or 0. */
size_t prose_phrase_at(const char *s, const char *phrases);

/* Does it open like a model thinking aloud, and break off in the middle of a sentence? */
bool prose_is_broken_thought(struct span text);

#endif
