/* One trial in flight: request after request, until a reply fails or the scenario ends. */
#ifndef TRIAL_ACTIVE_TRIAL_H
#define TRIAL_ACTIVE_TRIAL_H

#include "scenario/conversation.h"
#include "store/raw_exchange.h"
#include "store/trial.h"
#include "trial/configuration.h"
#include "trial/progress.h"
#include "trial/task.h"
#include "trial/variation.h"

/* After so many replies with their thinking in the content, that is how the server answers. */
enum { REPLIES_TO_KNOW_HABIT = 3 };

/* What the trials on one server share. */
struct trial_context {
	struct exchange_pool pool;
	const struct server *server;
	const struct settings *settings;
	double wait_seconds; /* for a server that is down or loading */

	struct configuration plain; /* for a trial without one */
	struct variation variation;
	struct trial_context *first; /* of a fleet, whose variation serves all; or NULL */

	struct progress *progress; /* may be NULL */
};

struct trial_spec {
	struct task *task;
	int64_t number;
	struct configuration *config; /* may be NULL */
	int64_t sequence, overlap;    /* see struct trial */
};

struct active_trial {
	struct trial_context *ctx;
	struct trial_spec spec;

	/* Once it is over these are the result. A setup-error means that it was no trial. */
	bool over;
	struct trial trial;
	struct exchange *exchange; /* the last one */
	struct facts facts;

	struct conversation conversation;
	cJSON *request;
	bool own_cap; /* the request's max_tokens is qwendiag's choice */
	struct stream_monitor stream_monitor;
	struct finding wrong_answer; /* an earlier turn's */
	int64_t replies, previous_prompt;
	size_t previous_bytes;
	struct timer *retry;
	double started_at, waited_seconds;

	unsigned varied;       /* in the present request, without being asked to */
	bool is_deterministic; /* the first request is greedy, or has the seed of all the others */
	bool may_be_copy;      /* in spite of what was varied */

	/* With nudges: the first failure, and the rescue of the present reply. */
	struct trial stall;
	struct raw_exchange stall_exchange;
	enum mode rescuing;
	int attempts;
	struct buf shown;
};

struct active_trial *active_trial_start(struct trial_context *ctx, struct trial_spec spec);
/* Its server, on the route that its requests take. */
const struct dialect *active_trial_route(const struct active_trial *active);

void active_trial_free(struct active_trial *active); /* cancels it if it is not over */

/* Once it is over: makes its record that of the first failure, if nudges got past one. */
void active_trial_settle(struct active_trial *active);

/* The exchange that its trial is about. */
struct raw_exchange active_trial_raw_exchange(struct active_trial *active);

/* The first request that such a trial would send. To be freed. */
cJSON *trial_first_request(struct trial_context *ctx, struct trial_spec spec);

/*
 * Are such trials one observation, on the server as it now runs? So they are if
 * they have one seed, or are greedy with one prompt, until their replies have
 * been seen to differ.
 */
bool trials_may_be_copies(struct trial_context *ctx, struct task *task,
                          struct configuration *config);

#endif
