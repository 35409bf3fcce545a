/* Holding one turn to its expectations, and choosing a simulated tool's reply. */
#ifndef SCENARIO_EXPECT_H
#define SCENARIO_EXPECT_H

#include "scenario/scenario.h"
#include "scenario/workspace.h"

struct expectation {
	const struct scenario *scenario;
	const cJSON *expect; /* the turn's; may be NULL */
	cJSON *made;         /* the turn's calls so far, as {name, arguments} */
};

void expect_begin(struct expectation *x, const struct scenario *s, const cJSON *turn);
void expect_release(struct expectation *x);

/* Notes a call. If it garbles an exact value that is still awaited, says how in why. */
void expect_call(struct expectation *x, const char *name, const cJSON *arguments, struct buf *why);

/* At the final answer: says what was never done, and what was done wrongly. */
void expect_finish(const struct expectation *x, const struct workspace *w, const char *answer,
                   struct buf *undone, struct buf *wrong);

/* What a tool of the scenario's own returns. Borrowed. */
const char *expect_tool_reply(const struct scenario *s, const cJSON *tool,
                              const struct workspace *w, const cJSON *arguments);

#endif
