#include "why/eos_risk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/request.h"

enum { BEFORE_BYTES = 48 };

#define LEAST_SHOWN 1e-4
#define MILD_REPETITION_PENALTY 1.05

static double setting(const cJSON *request, const cJSON *defaults, const char *key, double absent)
{
	return json_number(request, key, json_number(defaults, key, absent));
}

static bool forces_tokens(const cJSON *request)
{
	json_foreach(field, request)
		if (json_present(field) &&
		    (text_starts(field->string, "guided_") ||
		     text_is_one_of(
			     field->string,
			     "response_format grammar json_schema structured_outputs regex ebnf "
			     "bad_words allowed_token_ids thinking_token_budget "
			     "thinking_budget_tokens custom_logit_processor")))
			return true;
	return false;
}

struct sampler sampler_of(const cJSON *request, const cJSON *defaults,
                          const struct dialect *dialect)
{
	const cJSON *extras = dialect_has(dialect, "sampling.only_openai_fields") ? NULL : request;
	double repetition = json_number(extras, dialect_field(dialect, "repetition_penalty"),
	                                json_number(defaults, "repetition_penalty", 1));
	double frequency = setting(request, defaults, "frequency_penalty", 0);
	struct sampler s = {
		.temperature = setting(request, defaults, "temperature", 1),
		.top_p = setting(request, defaults, "top_p", 1),
		.min_p = setting(extras, defaults, "min_p", 0),
		.top_k = (int64_t)fmin(fmax(setting(extras, defaults, "top_k", 0), 0), INT32_MAX),
		.temperature_last = dialect_has(dialect, "sampling.temperature_last"),
		.assumed = isnan(setting(request, defaults, "temperature", NAN)),
		.penalised = repetition != 1 || frequency != 0 ||
		             setting(request, defaults, "presence_penalty", 0) != 0,
	};

	s.bent = s.temperature > 1 || repetition > MILD_REPETITION_PENALTY || frequency > 0 ||
	         json_first(json_get(request, "logit_bias")) ||
	         request_view(request).requires_call ||
	         setting(request, defaults, "xtc_probability", 0) > 0 ||
	         setting(request, defaults, "dry_multiplier", 0) > 0 || forces_tokens(request);
	return s;
}

/* Turns probabilities, likeliest first, into those at a temperature. Their sum is kept. */
static void temper(double *p, size_t count, double temperature)
{
	double best = p[0], before = 0, after = 0;

	for (size_t i = 0; i < count; i++) {
		before += p[i];
		p[i] = temperature > 0 ? pow(p[i] / best, 1 / temperature) : i == 0;
		after += p[i];
	}
	/* Below 1 the tail that is not listed shrinks to next to nothing. */
	for (size_t i = 0; i < count; i++)
		p[i] *= (temperature < 1 ? 1 : before) / after;
}

/* How many of the choices the sampler keeps. */
static size_t survivors(const double *p, size_t count, const struct sampler *s)
{
	size_t kept = 1;
	double mass = p[0];

	while (kept < count && (int64_t)kept != s->top_k && mass < s->top_p &&
	       p[kept] >= s->min_p * p[0])
		mass += p[kept++];
	return kept;
}

static double sampled_eos(const struct raw_token *token, const struct sampler *s, bool tempered)
{
	double p[TOKEN_CHOICES_MAX] = { 0 }, eos = 0, mass = 0;

	for (size_t i = 0; i < token->choice_count; i++)
		p[i] = token->choices[i].probability;
	if (p[0] <= 0)
		return 0;
	if (!s->temperature_last && (!tempered || s->temperature <= 0))
		temper(p, token->choice_count, s->temperature);

	size_t kept = survivors(p, token->choice_count, s);

	if (s->temperature_last)
		temper(p, kept, s->temperature);
	for (size_t i = 0; i < kept; i++) {
		mass += p[i];
		eos += token->choices[i].is_eos ? p[i] : 0;
	}
	return kept < token->choice_count ? eos / mass : fmin(eos, 1);
}

bool sampler_bars_eos(const struct sampler *s, const struct raw_token *eos, bool tempered)
{
	bool listed = false;

	for (size_t i = 0; i < eos->choice_count; i++)
		listed |= eos->choices[i].is_eos;
	/* At a tie the order of the choices is not the sampler's. */
	return listed && !s->assumed && !s->penalised && !s->bent &&
	       eos->probability < eos->choices[0].probability && sampled_eos(eos, s, tempered) == 0;
}

static void note_position(struct eos_risk *risk, const struct tokens *t, size_t index,
                          double probability, double sampled)
{
	const char *text = buf_str(&t->text);
	size_t end = t->items[index].offset, place = 0;
	size_t start = utf8_floor(text, end - MIN(end, BEFORE_BYTES));
	char *before = xstrndup(text + start, end - start);
	bool known = false;

	for (size_t i = 0; i < risk->position_count; i++) {
		known |= text_equal(risk->positions[i].before, before);
		place += risk->positions[i].probability >= probability;
	}
	if (known || place == EOS_RISK_POSITIONS) {
		free(before);
		return;
	}
	if (risk->position_count == EOS_RISK_POSITIONS)
		free(risk->positions[--risk->position_count].before);
	memmove(&risk->positions[place + 1], &risk->positions[place],
	        (risk->position_count++ - place) * sizeof(*risk->positions));
	risk->positions[place] =
		(struct eos_position){ (int64_t)index + 1, before, probability, sampled };
}

void eos_risk_add(struct eos_risk *risk, const struct tokens *t, const struct reply *reply,
                  const struct sampler *sampler)
{
	const char *text = buf_str(&t->text), *after = tokens_after_thinking(t);
	const char *answer = after ? after : text + MIN(reply->reasoning.len, t->text.len);
	size_t limit = (size_t)(text_skip_space(answer) - text);
	double survives = 1;
	bool measured = false;

	/* A hidden EOS or a draft's unmeasured tokens must not read as no risk. */
	if (!t->eos || !tokens_mostly_measured(t))
		return;
	for (size_t i = 0; i < t->count && t->items[i].offset <= limit; i++) {
		const struct raw_token *token = &t->items[i];
		double eos = 0, sampled = sampled_eos(token, sampler, t->tempered);

		for (size_t j = 0; j < token->choice_count; j++)
			eos += token->choices[j].is_eos ? token->choices[j].probability : 0;
		measured |= t->eos == EOS_SHOWN ? token->choice_count > 0 : eos > 0;
		risk->unmeasured += !token->choice_count;
		survives *= 1 - sampled;
		if (eos >= LEAST_SHOWN)
			note_position(risk, t, i, fmin(eos, 1), sampled);
	}
	/* Once EOS has shown among the choices, a reply without it is a measurement too. */
	risk->replies += measured || (risk->replies && t->eos == EOS_COUNTED);
	risk->rate_sum += 1 - survives;
}

void eos_risk_release(struct eos_risk *risk)
{
	for (size_t i = 0; i < risk->position_count; i++)
		free(risk->positions[i].before);
}
