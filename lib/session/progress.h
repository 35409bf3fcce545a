/* Progress on standard error: one line that is redrawn on a terminal, plain lines otherwise. */
#ifndef SESSION_PROGRESS_H
#define SESSION_PROGRESS_H

#include "base/buf.h"
#include "base/loop.h"

struct progress;

/* describe adds the present state as one line. A quiet one shows nothing. */
struct progress *progress_new(struct loop *loop, bool quiet,
                              void (*describe)(void *arg, struct buf *line), void *arg);

/* Erases the live line. */
void progress_free(struct progress *p);

/* A line that stays. The signature suits a stage's notice hook. */
void progress_note(void *progress, const char *text);

/* Something has finished: show the state, unless that was done a moment ago. */
void progress_step(struct progress *p);

#endif
