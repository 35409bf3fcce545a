/*
 * Trials before the search begins, on the server as it is. They show which
 * scenario to use and which modes occur. The search itself never counts them.
 */
#ifndef DIAGNOSE_SURVEY_H
#define DIAGNOSE_SURVEY_H

#include "diagnose/arm.h"
#include "trial/lab.h"

#define SURVEY_LABEL "survey"

struct survey {
	struct lab *lab;
	struct plan *plan;
	struct arm *arm;
	struct yield {
		int64_t trials, failed;
		double seconds;
	} *yields;               /* for each task */
	void (*step)(void *arg); /* after each trial; may be NULL */
	void *arg;
};

void survey_init(struct survey *s, struct lab *lab, struct plan *plan);
void survey_release(struct survey *s);

/* For the stored trials of a resumed run. */
void survey_record(struct survey *s, const struct trial *trial);

/* Plays the tasks in turn until a few trials have failed, or until enough have not. */
enum stop survey_run(struct survey *s, struct error *err);

/* The task with the most failures a minute; NULL if none has failed. */
struct task *survey_best_task(const struct survey *s);

/* The names of the flags to suspect for the modes seen, likeliest first. */
void survey_suspects(const struct survey *s, struct strlist *names);

#endif
