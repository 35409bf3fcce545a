/* Facts in, one finding out. No I/O and no state: every command judges replies through here. */
#ifndef CLASSIFY_CLASSIFY_H
#define CLASSIFY_CLASSIFY_H

#include "classify/degeneration.h"
#include "classify/mode.h"
#include "protocol/reply.h"

enum field { FIELD_NONE, FIELD_THINKING, FIELD_ANSWER, FIELD_CALL };

const char *field_name(enum field field); /* NULL for FIELD_NONE */
enum field field_named(const char *name);

/* All is borrowed. Only the reply is required; what is 0 or NULL is not known. */
struct facts {
	const struct reply *reply;
	const cJSON *request;

	int64_t context;         /* the server's, in tokens */
	int64_t previous_prompt; /* prompt_tokens of the request that this one extends */
	int64_t expected_prompt; /* an estimate, by the model's own tokenizer */
	bool thinks_inline;      /* its replies usually have their thinking in the content */
	bool out_of_steps;       /* this is the last reply that the turn allows */

	/* What the scenario has against the reply, as evidence. */
	const char *work_undone, *wrong_answer, *wrong_arguments;
};

/* All but the request and the reply's body, so that a saved failure is judged the same again. */
cJSON *facts_to_json(const struct facts *facts);
void facts_from_json(struct facts *facts, struct reply *reply, const cJSON *json);
const struct protocol *facts_api(const cJSON *json);

struct finding {
	enum mode mode;
	enum field where;
	mode_set also;
	char evidence[480];
	char tail[240]; /* the end of the text at fault; may be empty */
	size_t choice;  /* the one at fault, for reply_choice(); not stored */
};

/* Of several choices, the one with the gravest mode gives the finding. */
void classify(const struct facts *facts, struct finding *finding);

struct span {
	const char *text;
	size_t len;
};

/* The thinking and the answer, also where the server left both in the content. */
struct reply_parts {
	struct span thinking, answer;
	bool inline_closed, inline_open; /* a think block in the content ends, or never does */
	bool opener_in_prompt;           /* it has no <think> of its own */
};

struct reply_parts reply_split(const struct reply *reply, const cJSON *request);

/* Is it a setup-error that waiting may cure: a rate limit, or a server that is loading? */
bool reply_says_wait(const struct reply *reply);

/* Watches a reply as it streams. Starts as { 0 }. */
struct stream_monitor {
	struct degeneration_monitor reasoning, content, arguments;
	size_t call_count;
};

/* True if the reply has degenerated beyond doubt; classify() is then sure to say so. */
bool stream_monitor_sees_degeneration(struct stream_monitor *stream_monitor,
                                      const struct reply *reply);

#endif
