/* The record of one trial: a line of trials.jsonl. */
#ifndef STORE_TRIAL_H
#define STORE_TRIAL_H

#include "classify/classify.h"

#define FINISH_NONE "none"           /* the server gave no reason */
#define FINISH_CUT_SHORT "cut-short" /* qwendiag did not wait for one */

/* Holds no pointers, so it can be copied. */
struct trial {
	char task[96];
	char config[320]; /* its configuration's label, or "" */
	int64_t number;   /* from 1, within its task; in a bisect, within its configuration */
	int64_t launch;   /* of the server, if qwendiag started that */
	int64_t slot;     /* of that server, among those of --servers */
	int64_t sequence; /* in a bisect: its place in the launch order of all trials, from 1 */
	int64_t overlap;  /* how far back in that order a trial was still running when it began */
	bool may_be_copy;

	/* About the reply that decided it: the first that failed, or else the last. */
	struct finding finding;
	char finish_reason[32];
	int64_t turn, step;
	int64_t prompt_tokens, output_tokens;

	/* About all of its replies. */
	int64_t total_prompt_tokens, total_output_tokens;
	double seconds;
	bool thought;

	/* After a rescue the finding is the first failure, and this is how the trial ended. */
	int64_t nudges;
	enum mode delivered;
	int64_t recovered; /* calls that watch took from the text, and delivered */

	char saved[200]; /* the folder of its exchange, within the run directory; or "" */
};

/* A server that cannot be reached is a setup-error, unless the trial had begun. */
extern const struct finding server_went_away;

/* Takes its finish reason and output tokens, and whether it thought. */
void trial_note_reply(struct trial *t, const struct reply *reply, const cJSON *request);

cJSON *trial_to_json(const struct trial *t);

/* False if this is no trial's record. */
bool trial_from_json(struct trial *t, const cJSON *json);

#endif
