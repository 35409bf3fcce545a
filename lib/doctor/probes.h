/* Doctor's probes: a few short requests that show what a live server really does. */
#ifndef DOCTOR_PROBES_H
#define DOCTOR_PROBES_H

#include "doctor/finding.h"
#include "server/server.h"

/* Asked for around the template's probes, so that a log shows which refusals they provoked. */
#define PROBES_PATH "/qwendiag-probes-"
#define PROBES_BEGIN PROBES_PATH "begin"
#define PROBES_END PROBES_PATH "end"

enum probe_scope {
	PROBE_BASICS,     /* what any conversation with tools depends on */
	PROBE_EVERYTHING, /* and the fields that only some requests have */
};

/*
 * The server must have been identified, and live has its live_settings(). What is sound, or could
 * not be told, gets a note; a request that fails is a problem.
 * Fails only if the server stops answering or a signal comes; the findings so far stand.
 */
int probes_run(const struct endpoint *endpoint, const struct server *server, const cJSON *live,
               const struct protocol *api, enum probe_scope scope, struct doctor_findings *findings,
               struct error *err);

#endif
