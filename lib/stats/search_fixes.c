/* The fixes that the search has proved, and the proofs that it has begun. */
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/search_state.h"

/*
 * A proof's threshold grows with the number of unfinished ones when it begins.
 * A proof of a false claim stays unfinished, so the n-th such faces at least
 * the n-th threshold, and 1/25 + 1/125 + 1/625 + ... = 5%.
 */
#define FIRST_THRESHOLD 25.0

/* Fixes */

static bool has_fix_within(const struct search *s, flag_set flags)
{
	for (size_t i = 0; i < s->fix_count; i++)
		if (flag_set_has(flags, s->fixes[i].flags))
			return true;
	return false;
}

void search_add_fix(struct search *s, const struct fix *fix)
{
	size_t kept = 0;

	for (size_t i = 0; i < s->fix_count; i++)
		if (!flag_set_has(s->fixes[i].flags, fix->flags))
			s->fixes[kept++] = s->fixes[i];
	s->fixes[kept] = *fix;
	s->fix_count = kept + 1;
	if (s->fix_count == SEARCH_MAX_FIXES)
		s->phase = SEARCH_FIXED;
}

flag_set search_unproved(const struct search *s, const struct answer *answer)
{
	flag_set flags = answer->flags;

	if (answer->together)
		return has_fix_within(s, flags) ? 0 : flags;
	for (size_t i = 0; i < s->fix_count; i++)
		if (flag_set_size(s->fixes[i].flags) == 1)
			flags &= ~s->fixes[i].flags;
	return flags;
}

double search_settled_mass(const struct search *s)
{
	size_t count;
	const struct answer *answers = posterior_answers(s->posterior, &count);
	double mass = answers[0].mass;

	for (size_t a = 1; s->fix_count && a < count; a++)
		if (!search_unproved(s, &answers[a]))
			mass += answers[a].mass;
	return mass;
}

flag_set search_untested(const struct search *s)
{
	flag_set flags = 0;

	for (int j = 0; j < s->flag_count; j++)
		if (s->barred[FLAG_BIT(j)] && !has_fix_within(s, FLAG_BIT(j)))
			flags |= FLAG_BIT(j);
	return flags;
}

/* Proofs */

static struct proof *new_proof(const struct search *s, const struct answer *answer)
{
	flag_set flags = search_unproved(s, answer);
	double unfinished = (double)search_risks_taken(s);
	int order[SEARCH_MAX_FLAGS], count = 0;

	/* Request-level flags come first: they cost no restart. */
	for (int launch = 0; launch <= 1; launch++)
		for (int j = 0; j < s->flag_count; j++)
			if (flags & FLAG_BIT(j) && (int)(s->launch_flags >> j & 1) == launch)
				order[count++] = j;
	return proof_new(answer->together, order, count,
	                 FIRST_THRESHOLD * pow(SEARCH_RISK_STEP, unfinished), &s->outlook);
}

void search_start_proving(struct search *s, const struct answer *answer)
{
	size_t i = 0;

	while (i < s->proof_count && s->proofs[i].answer != answer)
		i++;
	if (i == s->proof_count) {
		struct open_proof open = { answer, new_proof(s, answer) };

		s->proofs = xrealloc(s->proofs, ++s->proof_count * sizeof(*s->proofs));
		s->proofs[i] = open;
	}
	s->current = s->proofs[i];
	s->phase = SEARCH_CONFIRMING;
}

void search_stop_proving(struct search *s)
{
	s->current = (struct open_proof){ 0 };
	if (s->phase == SEARCH_CONFIRMING)
		s->phase = SEARCH_EXPLORING;
}

void search_close_proofs(struct search *s)
{
	for (size_t i = s->proof_count; i-- > 0;) {
		struct proof *proof = s->proofs[i].proof;

		while (!proof_done(proof) && has_fix_within(s, proof_subject(proof)))
			proof_skip(proof);
		if (!proof_done(proof) && (proof_begun(proof) || !s->barred[proof_subject(proof)]))
			continue;
		if (proof == s->current.proof)
			search_stop_proving(s);
		proof_free(proof);
		s->proofs[i] = s->proofs[--s->proof_count];
	}
}

void search_rule_out_barred(struct search *s)
{
	size_t count;
	const struct answer *answers = posterior_answers(s->posterior, &count);
	flag_set dead = search_untested(s);

	for (size_t a = 1; a < count; a++) {
		flag_set needed = search_unproved(s, &answers[a]);

		if (answers[a].together ? s->barred[needed] : (needed & dead) != 0)
			posterior_rule_out(s->posterior, &answers[a]);
	}
}
