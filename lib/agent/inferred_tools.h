/* Declarations for tools of which a log has only the calls. Private to lib/agent. */
#ifndef AGENT_INFERRED_TOOLS_H
#define AGENT_INFERRED_TOOLS_H

#include "agent/agent.h"

/* Adds a reply's calls to an object of the form {tool: {argument: schema}}. */
void inferred_tools_note(cJSON *calls_seen, const struct reply *reply);

/* Those tools, if calls_seen is not NULL, and the agent's shell, as its protocol declares them. */
cJSON *inferred_tools(const struct agent *agent, const cJSON *calls_seen);

#endif
