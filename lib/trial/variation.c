#include "trial/variation.h"

#include <stdlib.h>

#include "base/rng.h"
#include "base/text.h"
#include "server/sampling.h"
#include "trial/active_trial.h"
#include "trial/nudge.h"

enum { MARKERS = 1 << 24 };

/* Servers with one seed are copies of each other, as a server's launches are. */
static struct variation *variation_of(const struct active_trial *active)
{
	return &(active->ctx->first ? active->ctx->first : active->ctx)->variation;
}

int64_t variation_seed(const struct active_trial *active)
{
	struct variation *v = variation_of(active);
	int64_t given = active->ctx->settings->seed;

	if (!v->salt)
		v->salt = 1 + sampling_fresh_seed();

	struct rng rng = { (uint64_t)(given >= 0 ? given : v->salt) };

	rng.state = rng_next(&rng) + text_hash(active->trial.task);
	rng.state = rng_next(&rng) + text_hash(active->trial.config);
	rng.state = rng_next(&rng) + (uint64_t)active->spec.number;
	rng.state = rng_next(&rng) + (uint64_t)active->replies;
	return (int64_t)rng_below(&rng, INT32_MAX);
}

/* Has the user set the field? A null counts too: it says to leave the field out. */
static bool is_users_choice(const struct active_trial *active, const char *field)
{
	return json_get(active->ctx->settings->set, field) ||
	       json_get(active->spec.config->patch, field);
}

/* Only at need: some APIs refuse a seed, and vLLM changes its sampler for one. */
static bool needs_seed(const struct active_trial *active, const cJSON *request)
{
	const struct variation *v = variation_of(active);

	return !json_present(request_field(request, "seed")) && !is_users_choice(active, "seed") &&
	       !v->refuses_seeds && !dialect_ignores(active_trial_route(active), "seed") &&
	       (sampling_seed(active->ctx->server, request) >= 0 || v->has_repeated);
}

static bool needs_marker(const struct active_trial *active)
{
	const struct trial_context *ctx = active->ctx;
	bool may_be_greedy = variation_of(active)->has_repeated && !ctx->server->shows_sampling;

	return (active->is_deterministic || may_be_greedy) && !active->replies &&
	       !(active->varied & VARIED_PROMPT) && !active->spec.task->scenario->is_request &&
	       !is_users_choice(active, "messages");
}

/* The marker ends the first prompt, so that the server's cache holds all that comes before. */
static void add_marker(struct active_trial *active)
{
	char *marker = xasprintf("trace id: %06x", (unsigned)(variation_seed(active) % MARKERS));

	nudge_add_note(protocol_default(), json_last(active->conversation.messages), marker);
	active->varied |= VARIED_PROMPT;
	free(marker);
}

bool variation_apply(struct active_trial *active, cJSON *request)
{
	const struct server *server = active->ctx->server;

	active->varied &= ~(unsigned)VARIED_SEED;
	if (needs_seed(active, request)) {
		request_set_integer(request, "seed", variation_seed(active));
		active->varied |= VARIED_SEED;
	}
	if (active->replies)
		return false;

	int64_t seed = sampling_seed(server, request);
	bool is_greedy = sampling_is_greedy(server, request);

	active->is_deterministic = is_greedy || (seed >= 0 && seed != variation_seed(active));
	/* One seed draws the same numbers for any prompt, so a marker may change nothing. */
	active->may_be_copy =
		active->is_deterministic && !(is_greedy && (active->varied & VARIED_PROMPT));
	if (!needs_marker(active))
		return false;
	add_marker(active);
	return true;
}

void variation_announce(struct active_trial *active)
{
	struct variation *v = variation_of(active);
	struct task *task = active->spec.task;
	unsigned news = active->varied & ~v->told;
	bool is_copy = active->may_be_copy && !task->repeats.differ;

	if (news & VARIED_SEED)
		progress_note(active->ctx->progress, "%s, so each request gets a seed of its own",
		              v->has_repeated ? "the server repeats itself word for word"
		                              : "the server has a fixed seed");
	if (news & VARIED_PROMPT)
		progress_note(active->ctx->progress,
		              "%s, so each trial's prompt ends in a short id of its own",
		              !active->is_deterministic ? "sampling may be greedy"
		              : active->may_be_copy     ? "every request has the same seed"
		                                        : "sampling is greedy");
	if (is_copy && !v->told_of_copies)
		progress_note(
			active->ctx->progress,
			"%s: trials may be copies, and are one observation while their replies "
			"are the same; %s",
			task->name,
			sampling_is_greedy(active->ctx->server, active->request)
				? "sampling is greedy, and the request is sent as it stands"
				: "they all have one seed");
	v->told |= news;
	v->told_of_copies |= is_copy;
	task->varied |= active->varied;
	task->hides_sampling |= task->scenario->is_request &&
	                        !active->ctx->server->shows_sampling &&
	                        !json_present(request_field(active->request, "temperature"));
	task->has_copies |= active->may_be_copy && active->spec.config == &active->ctx->plain;
}

static bool drop_seeds(struct active_trial *active, const struct reply *reply)
{
	if (!(active->varied & VARIED_SEED) || (reply->status != 400 && reply->status != 422) ||
	    !text_mentions(reply->error, "seed"))
		return false;
	if (!variation_of(active)->refuses_seeds)
		progress_note(active->ctx->progress,
		              "the server refuses a seed, so none is sent from now on");
	variation_of(active)->refuses_seeds = true;
	active->spec.task->varied &= ~(unsigned)VARIED_SEED;
	return true;
}

/* A server that shows its sampling to be random is believed, even if a model has few replies. */
static bool is_telling(const struct active_trial *active, enum repeat repeat)
{
	return repeat == REPEAT_PREVIOUS
	               ? !active->ctx->server->shows_sampling
	               : repeat == REPEAT_FIRST && active->ctx->server->dialect->seeds_once;
}

static bool can_vary_more(const struct active_trial *active)
{
	return needs_seed(active, active->request) || needs_marker(active);
}

bool variation_learn(struct active_trial *active, const struct reply *reply)
{
	struct variation *v = variation_of(active);
	struct repeats *repeats = &active->spec.task->repeats;

	if (drop_seeds(active, reply))
		return true;
	if (active->replies || !repeats_can_compare(reply))
		return false;
	if (active->may_be_copy)
		repeats_note_copy(repeats, active->trial.config, reply);
	if (active->is_deterministic)
		return false;
	/* Each request that was in flight when the repeat came is sent again, however it ended. */
	if (v->has_repeated && can_vary_more(active))
		return true;

	bool failed = MODE_BIT(active->trial.finding.mode) & MODES_FAILING;

	v->has_repeated |= is_telling(
		active, repeats_note_sampled(repeats, active->trial.config, reply, failed));
	/* A copy is sent again, or two would fail a gate. A short repeat may be chance. */
	return v->has_repeated && repeats_is_long(reply) && can_vary_more(active);
}
