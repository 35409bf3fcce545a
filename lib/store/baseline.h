/*
 * A baseline: for each scenario, what it is and how its trials ended in launch order, a letter
 * each. Its file is small enough to commit.
 */
#ifndef STORE_BASELINE_H
#define STORE_BASELINE_H

#include "store/record.h"

struct baseline {
	int64_t format;
	bool is_baseline;   /* tells its file from any other JSON */
	bool stopped_early; /* by a gate */
	char *started;
	char *dialect, *version, *model;
	const struct protocol *api; /* NULL for chat completions */
	bool simulated;
	struct dict letters; /* the names of modes, by letter */
	struct baseline_scenario {
		char *name, *fingerprint, *outcomes;
		int64_t size;
		bool may_be_copies;
	} *scenarios;
	size_t count;
};

record_map map_baseline;

struct rundir;

/* Both fill an empty baseline, to be released even on failure. A path is a run or a file. */
int baseline_from_run(struct baseline *baseline, const struct rundir *dir, struct error *err);
int baseline_load(struct baseline *baseline, const char *path, struct error *err);

/* The scenario with this fingerprint and size; NULL if there is none, or no baseline. */
const struct baseline_scenario *baseline_find(const struct baseline *baseline,
                                              const char *fingerprint, int64_t size);

/*
 * Those of its letters that are separate observations of the counted modes: none for a trial that
 * ended early, and one for a poisoning or for copies. To be freed. If any are left out, *why says
 * why; why may be NULL.
 */
char *baseline_evidence(const struct baseline *baseline, const struct baseline_scenario *scenario,
                        mode_set counted, const char **why);

/* MODE_COUNT for a letter that means nothing. */
enum mode baseline_mode(const struct baseline *baseline, char letter);

#endif
