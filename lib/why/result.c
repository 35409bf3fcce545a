/* From an investigation that is over to its result. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "why/investigation.h"

#define LEAST_ALTERNATIVE 1e-3

/* The float that the server computed has no more digits than this. */
static double rounded(double probability)
{
	return probability < LEAST_ALTERNATIVE ? probability : round(probability * 1e4) / 1e4;
}

static void add_eos(struct why_result *result)
{
	const struct tokens *t = &result->failure.tokens;
	const struct raw_token *last = result->verdict.by_eos && t->eos == EOS_SHOWN && t->count
	                                       ? &t->items[t->count - 1]
	                                       : NULL;
	bool models_own =
		!t->tempered || (result->sampler.temperature == 1 && !result->sampler.assumed);
	const char *eos_text = text_or(t->eos_text, "EOS");

	result->eos_token = t->eos ? eos_text : NULL;
	result->eos_probability = last && models_own ? rounded(last->probability) : NAN;
	for (size_t i = 0; last && i < MIN(last->choice_count, WHY_ALTERNATIVES); i++) {
		const struct token_choice *choice = &last->choices[i];

		if (choice->probability < LEAST_ALTERNATIVE)
			break;

		result->alternatives[result->alternative_count++] =
			(struct alternative){ !choice->is_eos || *choice->text ? choice->text
			                                                       : eos_text,
			                      rounded(choice->probability) };
	}
}

/* A saved reply has no raw tokens, but a cut connection or a spent max_tokens needs none. */
static void add_saved_hint(struct buf *evidence, const struct investigation *inv)
{
	struct replay saved = { inv->saved->request, inv->saved->reply, inv->original };
	struct layer_verdict verdict = layer_find(
		&(struct layer_evidence){ &saved, .dialect = inv->runner->ctx.server->dialect });

	if (verdict.layer)
		buf_addf(evidence, "; the saved reply by itself points to the %s: %s",
		         layer_name(verdict.layer),
		         verdict.layer == LAYER_TRANSPORT ? inv->original.evidence
		                                          : verdict.evidence.data);
	buf_release(&verdict.evidence);
}

static void explain_no_recurrence(const struct investigation *inv)
{
	struct buf evidence = { 0 };
	int64_t lost = inv->found->modes[MODE_HANG] + inv->found->modes[MODE_STREAM_CUT] +
	               inv->found->modes[MODE_SERVER_ERROR];

	buf_addf(&evidence, "%s in %s replay%s",
	         inv->saved ? "the failure did not recur"
	         : lost     ? "nothing else failed"
	                    : "nothing failed",
	         format_count(inv->found->replays).s, plural(inv->found->replays));
	if (lost)
		buf_addf(&evidence, ", of which %s hung, broke off or met an error",
		         format_count(lost).s);
	if (inv->found->replays > 1 &&
	    trials_may_be_copies(&inv->runner->ctx, plan_pick(inv->plan, 0), NULL))
		buf_adds(&evidence,
		         "; with greedy sampling or one seed, those are one observation");
	if (inv->saved)
		add_saved_hint(&evidence, inv);
	inv->found->verdict.evidence = evidence;
	inv->found->verdict.advice =
		inv->found->capped
			? "Some replays were cut off at the cap; raise it with --max-tokens."
			: "Allow more replays with -n, or add load with -j if it failed under "
			  "load.";
}

void investigation_conclude(const struct investigation *inv)
{
	struct why_result *result = inv->found;

	result->mode = inv->saved ? inv->original.mode : MODE_COUNT;
	if (result->failure.request)
		result->mode = result->failure.finding.mode;
	else
		explain_no_recurrence(inv);
	add_eos(result);
	result->tokens = inv->runner->tokens_used + inv->runner->unfinished_tokens;
	result->seconds = clock_seconds() - inv->runner->started_at;
}

void why_result_release(struct why_result *result)
{
	buf_release(&result->verdict.evidence);
	replay_release(&result->failure);
	eos_risk_release(&result->eos_risk);
}
