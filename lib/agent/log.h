/* A conversation that a coding agent has stored: its stalls, and the requests that led to them. */
#ifndef AGENT_LOG_H
#define AGENT_LOG_H

#include "agent/history.h"
#include "classify/classify.h"

enum { LOG_MAX_REPLIES = 100000 };

/* What a log keeps of a request. The log owns it all, and any of it may be NULL. */
struct logged_request {
	const struct entry *last; /* of its history */
	const cJSON *fields, *system, *tools;
	bool has_own_setup;   /* those three are the agent's, so what they lack was not there */
	bool has_own_history; /* it is as it was sent, with all that the agent adds or leaves out */
};

/* A reply that failed, or an error in the place of one. */
struct stall {
	int line;
	int64_t turn;          /* how many prompts the user had given */
	int64_t prompt_tokens; /* 0 if not known */
	char *finish_reason;   /* NULL if not known */
	struct finding finding;
	struct logged_request request;
};

/* Starts as { 0 }. */
struct agent_log {
	const char *name;  /* of its file; borrowed */
	const char *agent; /* its name */
	struct stall *stalls;
	size_t stall_count;
	int64_t healthy;
	int64_t unjudged;    /* interrupted, cut off, or failed for a reason that was not kept */
	bool lacks_finishes; /* so that a token cap may pass for a stop */
	int damaged_line;    /* the first that could not be read, or 0 */

	const struct agent *kind;
	struct history history;
	cJSON *calls_seen; /* see inferred_tools.h */
};

/*
 * Returns 1 for a log, 0 for any other text, and -1 for a log that is too long. Time is linear in
 * the text's length. given_request, if it is not NULL, stands for every reply's own.
 */
int agent_log_read(struct agent_log *log, const char *name, const struct buf *text,
                   const cJSON *given_request, struct error *err);
void agent_log_release(struct agent_log *log);

/*
 * The request that led to the last stall, marked with the agent's protocol; NULL if there is no
 * stall. *account, to be freed, says which one it is and what had to be rebuilt.
 */
cJSON *agent_log_replay(const struct agent_log *log, enum mode *mode, char **account,
                        struct error *err);

#endif
