/* What stream_join.h does to a stream, for a reply that comes whole. No I/O. */
#ifndef PROTOCOL_WHOLE_JOIN_H
#define PROTOCOL_WHOLE_JOIN_H

#include "protocol/join_rules.h"

/*
 * Rewrites the body from which the reply was read. Its answer comes to follow lead, which may be
 * empty, and its counts to include the earlier ones. found may be NULL. False if the body is no
 * whole reply, and stays as it is.
 */
bool whole_join(struct buf *body, const struct reply *reply, const char *lead, struct usage earlier,
                const struct text_calls *found);

#endif
