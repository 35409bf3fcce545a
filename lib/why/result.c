/* What `why` found, as JSON. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "why/why.h"

enum { ALTERNATIVES_SHOWN = 5 };

#define LEAST_ALTERNATIVE 1e-3

static cJSON *received_json(const struct reply *reply)
{
	cJSON *json = json_new_object();

	json_set_string(json, "reasoning", buf_str(&reply->reasoning));
	json_set_string(json, "content", buf_str(&reply->content));

	cJSON *calls = json_set(json, "calls", json_new_array());

	for (size_t i = 0; i < reply->call_count; i++) {
		cJSON *call = json_push(calls, json_new_object());

		json_set_string(call, "name", buf_str(&reply->calls[i].name));
		json_set_string(call, "arguments", buf_str(&reply->calls[i].arguments));
	}
	json_set_string(json, "finish_reason", reply->finish_reason);
	json_set_string(json, "error", reply->error);
	json_set_bool(json, "streamed", reply->streamed);
	return json;
}

/* The float that the server computed has no more digits than this. */
static double rounded(double probability)
{
	return probability < LEAST_ALTERNATIVE ? probability : round(probability * 1e4) / 1e4;
}

static void add_eos(cJSON *json, const struct why *w)
{
	const struct tokens *t = &w->failure.tokens;
	const struct raw_token *last = w->verdict.by_eos && t->eos == EOS_SHOWN && t->count
	                                       ? &t->items[t->count - 1]
	                                       : NULL;
	bool models_own = !t->tempered || (w->sampler.temperature == 1 && !w->sampler.assumed);
	bool placed = w->verdict.by_eos && w->verdict.layer == LAYER_MODEL;

	json_set_number(json, "eos_probability",
	                last && models_own ? rounded(last->probability) : NAN);
	json_set(json, "thinking_open",
	         xcheck(placed ? cJSON_CreateBool(w->verdict.thinking_open) : cJSON_CreateNull()));

	cJSON *list = json_set(json, "alternatives", json_new_array());

	for (size_t i = 0; last && i < MIN(last->choice_count, ALTERNATIVES_SHOWN); i++) {
		const struct token_choice *choice = &last->choices[i];

		if (choice->probability < LEAST_ALTERNATIVE)
			break;

		cJSON *entry = json_push(list, json_new_object());

		json_set_string(entry, "token",
		                !choice->is_eos || *choice->text ? choice->text
		                : t->eos_text                    ? t->eos_text
		                                                 : "EOS");
		json_set_number(entry, "probability", rounded(choice->probability));
	}
}

/* A saved reply has no raw tokens, but a cut connection or a spent max_tokens needs none. */
static void add_saved_hint(struct buf *evidence, const struct why *w)
{
	struct replay saved = { w->saved->request, w->saved->reply, w->original };
	struct layer_verdict verdict = layer_find(
		&(struct layer_evidence){ &saved, .dialect = w->runner->ctx.server->dialect });

	if (verdict.layer)
		buf_addf(evidence, "; the saved reply by itself points to the %s: %s",
		         layer_name(verdict.layer),
		         verdict.layer == LAYER_TRANSPORT ? w->original.evidence
		                                          : verdict.evidence.data);
	buf_release(&verdict.evidence);
}

static void add_no_recurrence(cJSON *json, const struct why *w)
{
	struct buf evidence = { 0 };
	int64_t lost =
		w->counts[MODE_HANG] + w->counts[MODE_STREAM_CUT] + w->counts[MODE_SERVER_ERROR];

	buf_addf(&evidence, "%s in %s replay%s",
	         w->saved ? "the failure did not recur"
	         : lost   ? "nothing else failed"
	                  : "nothing failed",
	         format_count(w->replays).s, plural(w->replays));
	if (lost)
		buf_addf(&evidence, ", of which %s hung, broke off or met an error",
		         format_count(lost).s);
	if (w->replays > 1 && trials_may_be_copies(&w->runner->ctx, plan_pick(w->plan, 0), NULL))
		buf_adds(&evidence,
		         "; with greedy sampling or one seed, those are one observation");
	if (w->saved)
		add_saved_hint(&evidence, w);
	json_set_string(json, "evidence", evidence.data);
	json_set_string(
		json, "advice",
		w->capped ? "Some replays were cut off at the cap; raise it with --max-tokens."
			  : "Allow more replays with -n, or add load with -j if it failed "
			    "under load.");
	buf_release(&evidence);
}

cJSON *why_result(const struct why *w)
{
	bool recurred = w->failure.request != NULL;
	const struct tokens *raw = &w->failure.tokens;
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "mode",
	                recurred   ? modes[w->failure.finding.mode].name
	                : w->saved ? modes[w->original.mode].name
	                           : NULL);
	json_set_string(json, "layer", layer_name(w->verdict.layer));
	json_set_bool(json, "reproduced", recurred);
	json_set_string(json, "evidence", buf_str(&w->verdict.evidence));
	json_set_string(json, "advice", w->verdict.advice);
	if (!recurred)
		add_no_recurrence(json, w);
	add_eos(json, w);
	json_set_string(json, "eos_token", raw->eos ? raw->eos_text ? raw->eos_text : "EOS" : NULL);
	json_set_string(json, "raw", raw->complete ? buf_str(&raw->text) : NULL);
	json_set(json, "received",
	         recurred ? received_json(&w->failure.reply) : xcheck(cJSON_CreateNull()));
	json_set(json, "hazard", eos_risk_to_json(&w->eos_risk, &w->sampler));
	json_set_integer(json, "trials", w->replays);
	json_set(json, "modes", mode_counts_to_json(w->counts));
	json_set_integer(json, "capped", w->capped);
	json_set_integer(json, "tokens", w->runner->tokens_used + w->runner->unfinished_tokens);
	json_set_number(json, "seconds", clock_seconds() - w->runner->started_at);
	return json;
}
