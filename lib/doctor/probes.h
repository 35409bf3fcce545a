/* Doctor's probes: a few short requests that show what a live server really does. */
#ifndef DOCTOR_PROBES_H
#define DOCTOR_PROBES_H

#include "doctor/finding.h"
#include "server/server.h"

/*
 * The server must have been identified. What is sound, or could not be told, gets a note; a
 * request that fails is a problem.
 * Fails only if the server stops answering or a signal comes; the findings so far stand.
 */
int probes_run(const struct endpoint *endpoint, const struct server *server,
               const struct protocol *api, struct doctor_findings *findings, struct error *err);

#endif
