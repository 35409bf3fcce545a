#include "trial/variation.h"

#include <stdlib.h>

#include "base/rng.h"
#include "base/text.h"
#include "server/sampling.h"
#include "trial/active_trial.h"
#include "trial/nudge.h"

enum { MARKERS = 1 << 24 };

int64_t variation_seed(const struct active_trial *p)
{
	struct variation *v = &p->ctx->variation;
	int64_t given = p->ctx->settings->seed;

	if (!v->salt)
		v->salt = 1 + sampling_fresh_seed();

	struct rng rng = { (uint64_t)(given >= 0 ? given : v->salt) };

	rng.state = rng_next(&rng) + text_hash(p->trial.task);
	rng.state = rng_next(&rng) + text_hash(p->trial.config);
	rng.state = rng_next(&rng) + (uint64_t)p->spec.number;
	rng.state = rng_next(&rng) + (uint64_t)p->replies;
	return (int64_t)rng_below(&rng, INT32_MAX);
}

/* Even a null is a choice: that the field is to be left out. */
static bool is_users_choice(const struct active_trial *p, const char *field)
{
	return json_get(p->ctx->settings->set, field) || json_get(p->spec.variant->patch, field);
}

/* Not always: some APIs refuse one, and in vLLM it picks another sampler than the one under test.
 */
static bool needs_seed(const struct active_trial *p, const cJSON *request)
{
	const struct variation *v = &p->ctx->variation;

	return !json_present(json_get(request, "seed")) && !is_users_choice(p, "seed") &&
	       !v->refuses_seeds &&
	       (sampling_seed(p->ctx->server, request) >= 0 || v->has_repeated);
}

static bool needs_marker(const struct active_trial *p)
{
	const struct trial_context *ctx = p->ctx;
	bool may_be_greedy = ctx->variation.has_repeated && !ctx->server->shows_sampling;

	return (p->is_deterministic || may_be_greedy) && !p->replies &&
	       !(p->varied & VARIED_PROMPT) && !p->spec.task->scenario->is_request &&
	       !is_users_choice(p, "messages");
}

/* It ends the first turn's prompt, so that the server's cache holds all that comes before. */
static void add_marker(struct active_trial *p)
{
	char *marker = xasprintf("trace id: %06x", (unsigned)(variation_seed(p) % MARKERS));

	nudge_add_note(protocol_default(), json_last(p->conversation.messages), marker);
	p->varied |= VARIED_PROMPT;
	free(marker);
}

bool variation_apply(struct active_trial *p, cJSON *request)
{
	const struct server *server = p->ctx->server;

	p->varied &= ~(unsigned)VARIED_SEED;
	if (needs_seed(p, request)) {
		json_set_integer(request, "seed", variation_seed(p));
		p->varied |= VARIED_SEED;
	}
	if (p->replies)
		return false;

	int64_t seed = sampling_seed(server, request);
	bool is_greedy = sampling_is_greedy(server, request);

	p->is_deterministic = is_greedy || (seed >= 0 && seed != variation_seed(p));
	/* One seed draws the same numbers whatever the prompt, so there a marker may change
	 * nothing. */
	p->may_be_copy = p->is_deterministic && !(is_greedy && (p->varied & VARIED_PROMPT));
	if (!needs_marker(p))
		return false;
	add_marker(p);
	return true;
}

void variation_announce(struct active_trial *p)
{
	struct variation *v = &p->ctx->variation;
	struct task *task = p->spec.task;
	unsigned news = p->varied & ~v->told;
	bool is_copy = p->may_be_copy && !task->repeats.differ;

	if (news & VARIED_SEED)
		trial_notice(p->ctx, "%s, so each request gets a seed of its own",
		             v->has_repeated ? "the server repeats itself word for word"
		                             : "the server has a fixed seed");
	if (news & VARIED_PROMPT)
		trial_notice(p->ctx, "%s, so each trial's prompt ends in a short id of its own",
		             !p->is_deterministic ? "sampling may be greedy"
		             : p->may_be_copy     ? "every request has the same seed"
		                                  : "sampling is greedy");
	if (is_copy && !v->told_of_copies)
		trial_notice(
			p->ctx,
			"%s: trials may be copies, and are one observation while their replies "
			"are the same; %s",
			task->name,
			sampling_is_greedy(p->ctx->server, p->request)
				? "sampling is greedy, and the request is sent as it stands"
				: "they all have one seed");
	v->told |= news;
	v->told_of_copies |= is_copy;
	task->varied |= p->varied;
	task->hides_sampling |= task->scenario->is_request && !p->ctx->server->shows_sampling &&
	                        !json_present(json_get(p->request, "temperature"));
	task->has_copies |= p->may_be_copy && p->spec.variant == &p->ctx->plain;
}

static bool drop_seeds(struct active_trial *p, const struct reply *reply)
{
	if (!(p->varied & VARIED_SEED) || (reply->status != 400 && reply->status != 422) ||
	    !text_mentions(reply->error, "seed"))
		return false;
	if (!p->ctx->variation.refuses_seeds)
		trial_notice(p->ctx, "the server refuses a seed, so none is sent from now on");
	p->ctx->variation.refuses_seeds = true;
	p->spec.task->varied &= ~(unsigned)VARIED_SEED;
	return true;
}

/* A server that shows its sampling to be random is believed, even if a model has few replies. */
static bool is_telling(const struct active_trial *p, enum repeat repeat)
{
	return repeat == REPEAT_PREVIOUS
	               ? !p->ctx->server->shows_sampling
	               : repeat == REPEAT_FIRST && p->ctx->server->dialect->seeds_once;
}

static bool can_vary_more(const struct active_trial *p)
{
	return needs_seed(p, p->request) || needs_marker(p);
}

bool variation_learn(struct active_trial *p, const struct reply *reply)
{
	struct variation *v = &p->ctx->variation;
	struct repeats *repeats = &p->spec.task->repeats;

	if (drop_seeds(p, reply))
		return true;
	if (p->replies || !repeats_can_compare(reply))
		return false;
	if (p->may_be_copy)
		repeats_note_copy(repeats, p->trial.config, reply);
	if (p->is_deterministic)
		return false;
	/* It was in flight when the repeat came. All such go again, whatever their outcome. */
	if (v->has_repeated && can_vary_more(p))
		return true;

	bool failed = MODE_BIT(p->trial.finding.mode) & MODES_FAILING;

	v->has_repeated |=
		is_telling(p, repeats_note_sampled(repeats, p->trial.config, reply, failed));
	/* A copy must not count: two failures are enough for a gate. A short one may be chance. */
	return v->has_repeated && repeats_is_long(reply) && can_vary_more(p);
}

cJSON *varied_to_json(unsigned varied)
{
	cJSON *list = json_new_array();

	if (varied & VARIED_SEED)
		json_push(list, json_new_string("seed"));
	if (varied & VARIED_PROMPT)
		json_push(list, json_new_string("prompt"));
	return list;
}

unsigned varied_from_json(const cJSON *list)
{
	unsigned varied = 0;

	json_foreach(name, list) {
		if (text_equal(cJSON_GetStringValue(name), "seed"))
			varied |= VARIED_SEED;
		if (text_equal(cJSON_GetStringValue(name), "prompt"))
			varied |= VARIED_PROMPT;
	}
	return varied;
}
