/* Progress on standard error: one line that is redrawn on a terminal, plain lines otherwise. */
#ifndef TRIAL_PROGRESS_H
#define TRIAL_PROGRESS_H

#include "base/buf.h"
#include "base/loop.h"

struct progress;

/* describe adds the present state as one line. prefix is borrowed. */
struct progress *progress_new(struct loop *loop, const char *prefix,
                              void (*describe)(void *arg, struct buf *line), void *arg);

/* Erases the live line. This and the following take NULL, which shows nothing. */
void progress_free(struct progress *p);

/* A line that stays. */
PRINTF(2) void progress_note(struct progress *p, const char *format, ...);

/* Something has finished: show the state, unless that was done a moment ago. */
void progress_tick(struct progress *p);

#endif
