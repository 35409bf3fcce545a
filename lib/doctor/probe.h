/* The probes. Each adds its findings, and returns whether it came to a result. */
#ifndef DOCTOR_PROBE_H
#define DOCTOR_PROBE_H

#include "doctor/probe_request.h"

bool probe_identity(struct probes *p);
bool probe_truncation(struct probes *p);

/* This one shows that a plain request works, so it goes before any other that asks. */
bool probe_thinking(struct probes *p);
bool probe_replay(struct probes *p);
bool probe_budget(struct probes *p);

bool probe_template(struct probes *p);
bool probe_calls(struct probes *p);
bool probe_tool_choice(struct probes *p);
bool probe_schema(struct probes *p);
bool probe_drafts(struct probes *p);

#endif
