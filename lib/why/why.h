/* The driver of `why`: replays a failure with raw tokens on, and names the layer at fault. */
#ifndef WHY_WHY_H
#define WHY_WHY_H

#include "session/step.h"
#include "stats/search.h"
#include "why/layer.h"

/* The step's trials are the most replays, and its scenarios are not used. */
struct why_params {
	const char *subject; /* a run, a saved failure or a scenario */
	int64_t max_tokens;  /* for one reply; a default unless it is positive */
};

enum { WHY_ALTERNATIVES = 5 };

/* Only chat completions gives raw tokens, so most replays of another route's request go over that.
 */
struct why_route {
	const struct protocol *api; /* the request's own; NULL if that is chat completions */
	struct tally own, chat;     /* how often the failure came on each */
};

/* Starts as { 0 }. Borrows from the session. Its texts are not redacted. */
struct why_result {
	const struct preview *preview; /* all that a dry run gives; otherwise NULL */

	enum stop stop;
	enum mode mode; /* MODE_COUNT if there is no failure, saved or new */
	struct layer_verdict verdict;
	struct replay failure; /* its request is NULL if it never recurred */

	/* How its raw tokens end. */
	const char *eos_token;  /* NULL if none was seen */
	double eos_probability; /* NAN if that is not known */
	struct alternative {
		const char *token;
		double probability;
	} alternatives[WHY_ALTERNATIVES];
	size_t alternative_count;

	struct why_route route;
	struct eos_risk eos_risk;
	struct sampler sampler;
	int64_t replays, capped, modes[MODE_COUNT], tokens;
	double seconds;

	/* What a bisect would play, unless the request or the connection is at fault; else NULL. */
	const char *scenario_to_bisect, *context;
	struct server_access access;
};

int why_run(struct session *s, const struct step_params *step_params,
            const struct why_params *params, struct why_result *result, struct error *err);
void why_result_release(struct why_result *result);

#endif
