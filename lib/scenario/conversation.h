/*
 * One pass through a scenario, as an agent would hold it. No I/O:
 *
 *	do {
 *		request = conversation_request(c);
 *		... send it ...
 *		conversation_take(c, &facts);
 *		classify(&facts, &finding);
 *	} while (all is well && conversation_advance(c));
 */
#ifndef SCENARIO_CONVERSATION_H
#define SCENARIO_CONVERSATION_H

#include "classify/classify.h"
#include "scenario/expect.h"
#include "server/dialect.h"

struct conversation {
	const struct scenario *scenario;
	const struct dialect *dialect;
	const cJSON *turn;
	int turn_number, step; /* of the next reply, both from 1; the step within its turn */
	size_t bytes;          /* of text added to the opening messages */

	cJSON *messages;
	cJSON *pending; /* the last reply and its results, until conversation_advance() */
	struct workspace workspace;
	struct expectation expectation;
	struct buf undone, wrong, garbled;
	int calls_made;
};

/* filler is a list of messages to put before the first turn, or NULL. */
void conversation_init(struct conversation *c, const struct scenario *s, const cJSON *filler,
                       const struct dialect *dialect);
void conversation_release(struct conversation *c);

/*
 * The next request: the messages, the tools and the scenario's own fields. To
 * be freed; it refers to the conversation, so use it only until that advances.
 */
cJSON *conversation_request(const struct conversation *c);

/* Runs the calls of facts->reply, and adds to the facts what the scenario has against it. */
void conversation_take(struct conversation *c, struct facts *facts);

/* False if that was the last reply. */
bool conversation_advance(struct conversation *c);

#endif
