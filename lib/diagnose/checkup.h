/* Doctor's probes: a few short requests that show what a live server really does. */
#ifndef DIAGNOSE_CHECKUP_H
#define DIAGNOSE_CHECKUP_H

#include "chat/server.h"
#include "launch/remark.h"

/*
 * The server must have been identified. What is sound, or could not be told, gets a note; a
 * request that fails is a problem.
 * Fails only if the server stops answering or a signal comes; the remarks so far stand.
 */
int checkup_probe(const struct endpoint *endpoint, const struct server *server,
                  struct remarks *remarks, struct error *err);

#endif
