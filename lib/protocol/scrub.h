/* Hiding a secret that a model repeats a token at a time, where no search of bytes finds it. */
#ifndef PROTOCOL_SCRUB_H
#define PROTOCOL_SCRUB_H

#include "base/buf.h"

/*
 * Rewrites the frames of a raw reply whose texts add up to a secret: its bytes
 * become asterisks, and the raw tokens go. Any other reply stays as it is.
 */
void scrub_reply(struct buf *raw);

#endif
