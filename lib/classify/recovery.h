/*
 * Recovering the calls that a server has left as text. Nothing is ever completed, repaired or
 * guessed: a call is taken only if it is whole, ends the reply, and is one that the request allows.
 */
#ifndef CLASSIFY_RECOVERY_H
#define CLASSIFY_RECOVERY_H

#include "classify/prose.h"

/* Starts as { 0 }. */
struct recovery {
	enum field where; /* FIELD_THINKING: in reply->reasoning; FIELD_ANSWER: in reply->content */
	size_t start;     /* of the markup in that text, with the white space before it */
	struct call *calls; /* each with a name, and its arguments as a JSON object; no id */
	size_t count;
};

/* For a reply that has ended, and a request of any protocol. False if there is none to recover. */
bool recovery_find(const struct reply *reply, const cJSON *request, struct recovery *recovery);
void recovery_release(struct recovery *recovery);

/*
 * For a reply with a call as text, whole or broken. Do the words around it show that it is not to
 * run yet, as with an example, a refusal or a request for approval?
 */
bool recovery_is_only_shown(const struct reply *reply, const cJSON *request);

/* Follows one text of a reply as it streams. Starts as { 0 }. */
struct recovery_monitor {
	size_t clear;
	size_t next;         /* the first byte not yet passed; only white space lies between them */
	size_t line, answer; /* where each starts */
	size_t held;         /* the length from next on, when that last read as unfinished markup */
	struct fence fence;
	bool in_backticks, passed_call, gave_up;
};

/*
 * How much of the text so far can be no part of any markup that recovery_find() would take, however
 * the reply goes on. It never goes back. All calls for one text together take linear time.
 */
size_t recovery_clear_length(struct recovery_monitor *monitor, const struct buf *text);

#endif
