/* --max-fail-rate, --baseline and --margin. */
#ifndef CMD_GATE_OPTIONS_H
#define CMD_GATE_OPTIONS_H

#include "session.h"

/*
 * Refuses a gate that could never pass, before any server is started. *gate is
 * the manifest's "gate", or stays NULL if none is asked for.
 */
int gate_options_read(cJSON **gate, struct session *s, struct error *err);

#endif
