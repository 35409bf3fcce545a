/* The failures that the user has seen, by which findings and suspects are put in order. */
#ifndef DOCTOR_SYMPTOM_H
#define DOCTOR_SYMPTOM_H

#include "classify/mode.h"
#include "doctor/finding.h"

/* Starts as { 0 }, which changes no order. */
struct symptom {
	struct strlist modes;    /* the commonest first */
	struct strlist suspects; /* the flags of each in turn, as `explain` lists them */
};

void symptom_add(struct symptom *symptom, enum mode mode);

/* Adds the failures among these counts. */
void symptom_add_counts(struct symptom *symptom, const int64_t counts[MODE_COUNT]);
void symptom_release(struct symptom *symptom);

/*
 * First come the findings whose rules name one of its modes, then those with a suspected flag, in
 * that flag's order. Equals keep their order.
 */
void symptom_rank_findings(const struct symptom *symptom, struct doctor_findings *findings);

/* Puts the suspected flags first, in their order. A flag may have "=VALUE" after it. */
void symptom_rank_flags(const struct symptom *symptom, struct strlist *flags);

#endif
