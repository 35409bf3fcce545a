/* Telling an announcement of the next action from a final answer, by data/announcements.yaml. */
#ifndef CLASSIFY_ANNOUNCEMENT_H
#define CLASSIFY_ANNOUNCEMENT_H

#include "classify/classify.h"

enum announcement {
	ANNOUNCES_NOTHING,
	ANNOUNCES_MORE,   /* "Now the second file:" */
	ANNOUNCES_ACTION, /* "Let me open it." */
};

/* Does the text end by saying what the model is about to do? If so, in which sentence. */
enum announcement announcement_find(struct span text, struct span *sentence);

/* Do its last words ask the user something, or wait for them? */
bool announcement_hands_over(struct span text);

#endif
