/* The requests that recent releases of Claude Code record in a session. Private to lib/agent. */
#ifndef AGENT_CLAUDE_CODE_REQUESTS_H
#define AGENT_CLAUDE_CODE_REQUESTS_H

#include "agent/agent.h"
#include "agent/id_table.h"

/* Starts as { 0 }. */
struct recorded_requests {
	struct id_table messages, shapes; /* by their digests */
	struct id_table histories;        /* by the request's id */
	const struct entry **undigested;
	size_t undigested_count;

	/* The latest. Its history is NULL if that could not be put together. */
	char *id;
	struct logged_request request;
};

/* A message of the session itself, to which a later request may refer. It may still grow. */
void recorded_requests_offer(struct recorded_requests *all, const struct entry *entry);

/* False if the record is not about requests. */
bool recorded_requests_read(struct recorded_requests *all, struct history *history, cJSON *record);
void recorded_requests_release(struct recorded_requests *all);

#endif
