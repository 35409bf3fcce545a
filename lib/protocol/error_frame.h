/* Errors, which each server writes in its own shape on every route. Private to lib/protocol. */
#ifndef PROTOCOL_ERROR_FRAME_H
#define PROTOCOL_ERROR_FRAME_H

#include "protocol/reply.h"

/* Is it plainly an error, even amid other JSON? */
bool error_frame_is(const cJSON *json);

/* The part of a reply's frame that describes an error; or NULL. */
const cJSON *error_frame_find(const cJSON *frame);

/* Takes that part, or NULL. The first error stands. */
void error_frame_absorb(struct reply *reply, const cJSON *error);

#endif
