/*
 * A baseline: for each scenario, what it is and how its trials ended in launch
 * order, a letter each. It is JSON, small enough to commit:
 *
 *	{"format": 1, "baseline": true, "server": {...}, "letters": {".": "ok", ...},
 *	 "scenarios": [{"name", "fingerprint", "size", "outcomes": "..a.."}]}
 */
#ifndef STORE_BASELINE_H
#define STORE_BASELINE_H

#include "store/rundir.h"

/* Both return NULL on error. A path is a run directory or a baseline file. */
cJSON *baseline_from_run(const struct rundir *dir, struct error *err);
cJSON *baseline_load(const char *path, struct error *err);

/* The scenario with this fingerprint and size; NULL if there is none. */
const cJSON *baseline_scenario(const cJSON *baseline, const char *fingerprint, int64_t size);

/*
 * Those of its letters that are separate observations of the counted modes: none for a trial that
 * ended early, and one for a poisoning or for copies. To be freed. If any are left out, *why says
 * why; why may be NULL.
 */
char *baseline_evidence(const cJSON *baseline, const cJSON *scenario, mode_set counted,
                        const char **why);

/* MODE_COUNT for a letter that means nothing. */
enum mode baseline_mode(const cJSON *baseline, char letter);

#endif
