/* A model's output, with nothing of the server's around it. */
#ifndef CLASSIFY_BARE_TEXT_H
#define CLASSIFY_BARE_TEXT_H

#include "classify/classify.h"

/* Fills an empty reply, which has no finish reason. */
void bare_text_reply(struct reply *reply, const char *text, size_t len);

/*
 * For text that nobody has said is a model's: does it show a failure that a log, a program or a
 * person writing about one would not?
 */
bool bare_text_plainly_fails(const struct reply *reply);

#endif
