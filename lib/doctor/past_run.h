/* What a run directory tells doctor. Nothing that it names is started or contacted. */
#ifndef DOCTOR_PAST_RUN_H
#define DOCTOR_PAST_RUN_H

#include "doctor/subjects.h"
#include "doctor/symptom.h"
#include "store/rundir.h"

/* Opens it, and adds its failures to the symptom. */
int past_run_open(struct rundir *run, const char *path, struct symptom *symptom, struct error *err);

/* Adds the server that it ran on, if it stored that one's command. */
void past_run_add_subject(const struct rundir *run, struct subjects *subjects);

/* The log of its first start, which had the user's own settings: its name, or NULL. Borrowed. */
const char *past_run_log(const struct rundir *run, struct buf *text);

#endif
